//! Takes the values of a flat column from its arrays, in the form that `chunk` encodes.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::ArrowNativeType;
use arrow_data::MAX_INLINE_VIEW_LEN;
use arrow_schema::{DataType, Field};
use column::array_access::ByteValues;
use parquet::basic::Type;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;

use super::chunk::{self, Chunk, Values};
use super::stored::{Double, Short, Single, Stored};
use crate::output::Compression;
use crate::output::arrays::Picks;

/// A column's arrays in one row group, and how it is stored.
pub struct FlatColumn<'a> {
    pub field: &'a Field,
    pub arrays: &'a [&'a dyn Array],
    pub descriptor: ColumnDescPtr,
    pub compression: Compression,
}

fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_text(values),
        DataType::FixedSizeBinary(_) => false,
        other => other.is_string() || other.is_binary(),
    }
}

/// Whether arrays of one type can be encoded for a field of another as they are.
pub fn needs_no_cast(array: &DataType, field: &DataType) -> bool {
    array == field || is_text(array) && is_text(field)
}

/// Whether all of an array's texts are known to fit a [`Short`].
fn has_only_short_texts(array: &dyn Array) -> bool {
    let longest = match ByteValues::of(array) {
        Some(ByteValues::Offsets(ends, _)) => {
            ends.iter().zip(&ends[1..]).map(|(start, end)| (end - start) as u32).fold(0, u32::max)
        }
        Some(ByteValues::Views(views, _)) => {
            views.iter().map(|&view| view as u32).fold(0, u32::max)
        }
        _ => return false,
    };
    longest <= Short::MOST_BYTES
}

/// Adds the values of an array's rows.
#[inline(always)]
fn gather<T>(array: &dyn Array, column: &mut Values<T>, value: impl Fn(usize) -> T) {
    if let Some(nulls) = array.nulls() {
        column.present.extend(nulls.valid_indices().map(value));
        column.levels.extend(nulls.iter().map(u16::from));
    } else {
        column.present.extend((0..array.len()).map(value));
        column.levels.resize(column.levels.len() + array.len(), 1);
    }
}

/// The texts of the rows that are not null.
fn texts_of<'a>(picks: &Picks<'a>) -> impl Iterator<Item = &'a [u8]> {
    let values = ByteValues::of(picks.array);
    picks.present().filter_map(move |row| Some(values?.get(row)))
}

impl FlatColumn<'_> {
    /// Gives `None` for a type that is left to the general encoder.
    pub fn encode(&self) -> Option<Result<Chunk>> {
        let physical = self.descriptor.physical_type();
        Some(match self.field.data_type() {
            text if is_text(text) => self.texts(),
            DataType::Boolean => self.booleans(),
            DataType::Int8 => self.numbers::<i8, _>(i32::from),
            DataType::Int16 => self.numbers::<i16, _>(i32::from),
            DataType::UInt8 => self.numbers::<u8, _>(u32::from),
            DataType::UInt16 => self.numbers::<u16, _>(u32::from),
            DataType::UInt32 => self.numbers::<u32, _>(u32::from),
            DataType::UInt64 => self.numbers::<u64, _>(u64::from),
            DataType::Float32 => self.numbers(Single::new),
            DataType::Float64 => self.numbers(Double::new),
            DataType::Int32 | DataType::Date32 | DataType::Time32(_) | DataType::Decimal32(..) => {
                self.numbers::<i32, _>(i32::from)
            }
            DataType::Int64
            | DataType::Timestamp(..)
            | DataType::Time64(_)
            | DataType::Duration(_) => self.numbers::<i64, _>(i64::from),
            // A decimal is stored in the narrowest type that holds its precision.
            DataType::Decimal64(..) if physical == Type::INT64 => self.numbers::<i64, _>(i64::from),
            DataType::Decimal128(..) => match physical {
                Type::INT32 => self.numbers(|value: i128| value as i32),
                Type::INT64 => self.numbers(|value: i128| value as i64),
                _ if self.descriptor.type_length() == 16 => self.numbers::<i128, _>(i128::from),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn room<T>(&self) -> Values<T> {
        Values::with_capacity(self.arrays.iter().map(|array| array.len()).sum())
    }

    fn finish<T: Stored>(&self, values: Values<T>) -> Result<Chunk> {
        chunk::encode(values, self.descriptor.clone(), self.compression)
    }

    fn booleans(&self) -> Result<Chunk> {
        let mut values = self.room();
        for array in self.arrays {
            let truths = array.as_boolean();
            gather(truths, &mut values, |row| truths.value(row));
        }
        self.finish(values)
    }

    fn numbers<N: ArrowNativeType, T: Stored>(&self, stored: impl Fn(N) -> T) -> Result<Chunk> {
        let mut values = self.room();
        for &array in self.arrays {
            let data = array.to_data();
            let numbers = data.buffer::<N>(0);
            gather(array, &mut values, |row| stored(numbers[row]));
        }
        self.finish(values)
    }

    /// Both forms of text give the same bytes, so the arrays' layout may choose between them.
    fn texts(&self) -> Result<Chunk> {
        if self.arrays.iter().all(|&array| has_only_short_texts(array)) {
            return self.short_texts();
        }
        let is_ordered = self.field.dict_is_ordered() == Some(true);
        let mut values = self.room();
        let mut last_entries = None;
        for &array in self.arrays {
            if let Some(texts) = ByteValues::of(array) {
                gather(array, &mut values, |row| texts.get(row));
                continue;
            }
            let picks = Picks::all(array);
            values.present.extend(texts_of(&picks));
            values.levels.extend(picks.rows.iter().map(|row| u16::from(row.is_some())));
            if is_ordered
                && let Some(entries) = picks.dictionary
                && !last_entries.is_some_and(|last| std::ptr::addr_eq(last, entries))
            {
                values.first_entries.extend(texts_of(&Picks::all(entries)));
                last_entries = Some(entries);
            }
        }
        self.finish(values)
    }

    fn short_texts(&self) -> Result<Chunk> {
        let mut values = self.room();
        for &array in self.arrays {
            match ByteValues::of(array) {
                Some(ByteValues::Offsets(ends, bytes)) => gather(array, &mut values, |row| {
                    Short::new(&bytes[ends[row] as usize..], (ends[row + 1] - ends[row]) as usize)
                }),
                Some(texts @ ByteValues::Views(views, _)) => gather(array, &mut values, |row| {
                    let length = views[row] as u32;
                    if length <= MAX_INLINE_VIEW_LEN {
                        Short::new(&(views[row] >> 32).to_le_bytes(), length as usize)
                    } else {
                        Short::new(texts.get(row), length as usize)
                    }
                }),
                _ => unreachable!("other layouts are not known to be short"),
            }
        }
        self.finish(values)
    }
}
