//! The text of a cell of any Arrow array.
//!
//! A [`CellText`] looks at an array's type once, and then writes any of its rows. `scalar` has the
//! types that hold one value, with `temporal` and `period` for the calendar. Lists, structs and maps
//! are written here, as JSON, so that they explode.

mod period;
mod scalar;
mod temporal;

use arrow_array::cast::AsArray;
use arrow_array::{Array, UnionArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};

use crate::array_access::{ByteValues, Encoded, Lists, child_fields};
use scalar::{Class, Scalar};
pub use temporal::time_of_day;

/// A result with any error.
pub type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

enum Form<'a> {
    Null,
    Text(ByteValues<'a>),
    Scalar(Scalar<'a>),
    Encoded(Encoded<'a>, Box<CellText<'a>>),
    List(Lists<'a>, Box<CellText<'a>>),
    Struct(Vec<(&'a str, CellText<'a>)>),
    /// With each type's id.
    Union(&'a UnionArray, Vec<(i8, CellText<'a>)>),
}

/// How nested values are spelled.
#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    /// With a space after each comma and colon, and with `NaN` and `inf` as bare words.
    InCell,
    /// As JSON has it: with no spaces, and with strings for those.
    Strict,
}

/// Writes the cells of one array.
pub struct CellText<'a> {
    nulls: Option<&'a NullBuffer>,
    form: Form<'a>,
}

/// Makes a JSON string of the text that `out` has from `start` on.
fn quote(start: usize, out: &mut Vec<u8>) {
    let needs_escape = |&byte: &u8| byte < b' ' || byte == b'"' || byte == b'\\';
    if !out[start..].iter().any(needs_escape) {
        out.insert(start, b'"');
        return out.push(b'"');
    }
    let text = out.split_off(start);
    out.extend(serde_json::Value::from(String::from_utf8_lossy(&text)).to_string().bytes());
}

impl<'a> CellText<'a> {
    /// The array must not be [too deep](crate::array_access::is_too_deep). Its field, if given, may
    /// name an extension type, such as pandas' periods.
    pub fn of_checked(array: &'a dyn Array, field: Option<&Field>) -> Self {
        Self { nulls: array.nulls(), form: Self::form_of(array, field) }
    }

    fn form_of(array: &'a dyn Array, field: Option<&Field>) -> Form<'a> {
        // The field says more, since an array that stands in for it may lack its metadata.
        let children = child_fields(field.map_or(array.data_type(), Field::data_type));
        let child = |at: usize| children.get(at).map(|child| child.as_ref());
        if let Some(encoded) = Encoded::of(array) {
            let is_run = field.is_some_and(|field| field.data_type().is_run_ends_type());
            let values = Self::of_checked(encoded.values, if is_run { child(0) } else { field });
            return Form::Encoded(encoded, values.into());
        }
        if let Some(lists) = Lists::of(array) {
            let items = Self::of_checked(lists.items, child(0));
            return Form::List(lists, items.into());
        }
        if array.data_type().is_string()
            && let Some(texts) = ByteValues::of(array)
        {
            return Form::Text(texts);
        }
        match array.data_type() {
            DataType::Struct(fields) => {
                let mut members = Vec::new();
                for (at, values) in array.as_struct().columns().iter().enumerate() {
                    members.push((fields[at].name().as_str(), Self::of_checked(values, child(at))));
                }
                Form::Struct(members)
            }
            DataType::Union(fields, _) => {
                let union = array.as_union();
                let mut variants = Vec::new();
                for (type_id, field) in fields.iter() {
                    variants.push((type_id, Self::of_checked(union.child(type_id), Some(field))));
                }
                Form::Union(union, variants)
            }
            _ => Scalar::of(array, field).map_or(Form::Null, Form::Scalar),
        }
    }

    /// The array and the row that hold a row's value, unless it is null.
    #[inline]
    fn resolve(&self, mut row: usize) -> Option<(&Form<'a>, usize)> {
        let mut cells = self;
        loop {
            if cells.nulls.is_some_and(|nulls| nulls.is_null(row)) {
                return None;
            }
            match &cells.form {
                Form::Null => return None,
                Form::Encoded(encoded, values) => {
                    row = (encoded.index)(row);
                    cells = values;
                }
                Form::Union(union, variants) => {
                    let type_id = union.type_id(row);
                    cells = &variants.iter().find(|(id, _)| *id == type_id)?.1;
                    row = union.value_offset(row);
                }
                form => return Some((form, row)),
            }
        }
    }

    /// Whether a row has no value.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.resolve(row).is_none()
    }

    /// Appends a cell, as UTF-8. A null has no text.
    #[inline]
    pub fn write_bytes(&self, row: usize, out: &mut Vec<u8>) {
        match self.resolve(row) {
            None => {}
            Some((Form::Text(texts), row)) => out.extend_from_slice(texts.get(row)),
            Some((Form::Scalar(scalar), row)) => (scalar.write)(row, out),
            Some(_) => self.write_nested(row, Spelling::InCell, out),
        }
    }

    /// Appends a cell as a value of JSON.
    pub fn write_json(&self, row: usize, out: &mut Vec<u8>) {
        self.write_nested(row, Spelling::Strict, out);
    }

    fn write_nested(&self, row: usize, spelling: Spelling, out: &mut Vec<u8>) {
        let Some((form, row)) = self.resolve(row) else { return out.extend_from_slice(b"null") };
        let start = out.len();
        let separate = |mark: u8, out: &mut Vec<u8>| {
            out.push(mark);
            if spelling == Spelling::InCell {
                out.push(b' ');
            }
        };
        match form {
            Form::Text(texts) => {
                out.extend_from_slice(texts.get(row));
                quote(start, out);
            }
            Form::Scalar(scalar) => {
                (scalar.write)(row, out);
                let is_string = match scalar.class {
                    Class::Literal => false,
                    Class::String => true,
                    Class::Float => {
                        let is_word = out.last().is_some_and(u8::is_ascii_alphabetic);
                        is_word && spelling == Spelling::Strict
                    }
                };
                if is_string {
                    quote(start, out);
                }
            }
            Form::List(lists, items) => {
                out.push(b'[');
                for (at, item) in (lists.range)(row).enumerate() {
                    if at > 0 {
                        separate(b',', out);
                    }
                    items.write_nested(item, spelling, out);
                }
                out.push(b']');
            }
            Form::Struct(members) => {
                out.push(b'{');
                for (at, (name, member)) in members.iter().enumerate() {
                    if at > 0 {
                        separate(b',', out);
                    }
                    let name_start = out.len();
                    out.extend_from_slice(name.as_bytes());
                    quote(name_start, out);
                    separate(b':', out);
                    member.write_nested(row, spelling, out);
                }
                out.push(b'}');
            }
            Form::Null | Form::Encoded(..) | Form::Union(..) => unreachable!("these are resolved"),
        }
    }
}
