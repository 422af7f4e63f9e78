//! The text of a cell of Arrow's. Lists and structs are written as JSON, so that they explode.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::NullBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;

pub type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The same instants, shown in UTC whatever zone they name.
pub fn in_utc(array: &ArrayRef) -> Fallible<ArrayRef> {
    let DataType::Timestamp(unit, Some(_)) = array.data_type() else { return Ok(array.clone()) };
    let data_type = DataType::Timestamp(*unit, Some("+00:00".into()));
    Ok(make_array(array.to_data().into_builder().data_type(data_type).build()?))
}

enum Form<'a> {
    Scalar(ArrayFormatter<'a>),
    List(Box<CellText<'a>>),
    Struct(Vec<(&'a str, CellText<'a>)>),
}

pub struct CellText<'a> {
    array: &'a dyn Array,
    nulls: Option<NullBuffer>,
    form: Form<'a>,
}

fn write_string(text: &str, out: &mut String) {
    out.push_str(&serde_json::Value::from(text).to_string());
}

impl<'a> CellText<'a> {
    pub fn new(array: &'a dyn Array) -> Fallible<Self> {
        // Only a Date64 is shown by this format.
        const OPTIONS: FormatOptions =
            FormatOptions::new().with_display_error(false).with_datetime_format(Some("%Y-%m-%d"));
        let list = |values: &'a dyn Array| Self::new(values).map(|items| Form::List(items.into()));
        let form = match array.data_type() {
            DataType::List(_) => list(array.as_list::<i32>().values())?,
            DataType::LargeList(_) => list(array.as_list::<i64>().values())?,
            DataType::FixedSizeList(..) => list(array.as_fixed_size_list().values())?,
            DataType::Map(..) => list(array.as_map().entries())?,
            DataType::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                Form::Struct(
                    members
                        .map(|(field, member)| Ok((field.name().as_str(), Self::new(member)?)))
                        .collect::<Fallible<_>>()?,
                )
            }
            _ => Form::Scalar(ArrayFormatter::try_new(array, &OPTIONS)?),
        };
        Ok(Self { array, nulls: array.logical_nulls(), form })
    }

    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    fn items(&self, row: usize) -> std::ops::Range<usize> {
        let of_32 = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match self.array.data_type() {
            DataType::List(_) => of_32(self.array.as_list().value_offsets()),
            DataType::Map(..) => of_32(self.array.as_map().value_offsets()),
            &DataType::FixedSizeList(_, length) => {
                row * length as usize..(row + 1) * length as usize
            }
            _ => {
                let offsets = self.array.as_list::<i64>().value_offsets();
                offsets[row] as usize..offsets[row + 1] as usize
            }
        }
    }

    /// Appends a cell. A null has no text.
    pub fn write(&self, row: usize, out: &mut String) -> Fallible<()> {
        match &self.form {
            _ if self.is_null(row) => {}
            Form::Scalar(formatter) => {
                formatter.value(row).write(out)?;
                // The zeros that fill a decimal's scale would count among its digits.
                if self.array.data_type().is_decimal() && out.contains('.') {
                    out.truncate(
                        out.trim_end_matches('0').len()
                            + usize::from(out.trim_end_matches('0').ends_with('.')),
                    );
                }
            }
            Form::List(items) => {
                out.push('[');
                for (at, item) in self.items(row).enumerate() {
                    out.push_str(if at > 0 { ", " } else { "" });
                    items.write_nested(item, out)?;
                }
                out.push(']');
            }
            Form::Struct(members) => {
                out.push('{');
                for (at, (name, member)) in members.iter().enumerate() {
                    out.push_str(if at > 0 { ", " } else { "" });
                    write_string(name, out);
                    out.push_str(": ");
                    member.write_nested(row, out)?;
                }
                out.push('}');
            }
        }
        Ok(())
    }

    fn write_nested(&self, row: usize, out: &mut String) -> Fallible<()> {
        let (mut text, data_type) = (String::new(), self.array.data_type());
        self.write(row, &mut text)?;
        match &self.form {
            _ if self.is_null(row) => out.push_str("null"),
            Form::Scalar(_) if !data_type.is_numeric() && *data_type != DataType::Boolean => {
                write_string(&text, out)
            }
            _ => out.push_str(&text),
        }
        Ok(())
    }
}
