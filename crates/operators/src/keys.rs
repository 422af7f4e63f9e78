//! Columns in a form that is quick to hash and to compare.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, BinaryViewArray, Int64Array, new_null_array};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_data::MAX_INLINE_VIEW_LEN;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, TimeUnit};
use column::arrays::kind_of;
use column::names::without_number;
use column::{Error, Kind, Result, prefetch, quoted};
use foldhash::fast::RandomState;
use rayon::prelude::*;

use crate::table::{Column, bits, concatenate_with, gather, of_arrow, take_views};

/// How many values a thread casts at a time.
const SHARE: usize = 1 << 15;

#[derive(Clone)]
enum Values {
    /// Integers that order as the values do.
    Words(ScalarBuffer<i64>),
    /// Bytes that do.
    Bytes(BinaryViewArray),
}

/// One column's values. It compares only with itself, and with the other of a [pair](Key::pair).
#[derive(Clone)]
pub struct Key {
    values: Values,
    nulls: Option<NullBuffer>,
}

pub(crate) fn cast(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    // A float32 stands for its shortest decimal, as it does in expressions. Arrow would round a long
    // decimal twice.
    let goes_by_text =
        matches!(array.data_type(), DataType::Float32 | DataType::Decimal128(19.., _));
    if goes_by_text && *data_type == DataType::Float64 {
        return cast(&cast(array, &DataType::Utf8View)?, data_type);
    }
    if array.logical_null_count() == array.len() {
        return Ok(new_null_array(data_type, array.len()));
    }
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    let cast = |part: &ArrayRef| cast_with_options(part, data_type, &strictly).map_err(of_arrow);
    if array.len() <= SHARE || array.data_type() == data_type || !data_type.is_primitive() {
        return cast(array);
    }
    let starts = (0..array.len()).step_by(SHARE);
    let parts = starts.map(|start| array.slice(start, SHARE.min(array.len() - start)));
    concatenate_with(&Vec::from_iter(parts), data_type, &cast)
}

/// The words of an array whose type stores each value in one.
pub(crate) fn words_of(array: &ArrayRef) -> Result<Int64Array> {
    let words = array.to_data().into_builder().data_type(DataType::Int64).build();
    Ok(words.map_err(of_arrow)?.into())
}

/// NaN is one value and the greatest, and both zeros are equal.
fn word_of_double(value: f64) -> i64 {
    let bits = if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits() as i64;
    bits ^ ((bits >> 63) & i64::MAX)
}

/// The places of an integer or a decimal.
pub(crate) fn places_of(data_type: &DataType) -> Option<i8> {
    match *data_type {
        DataType::Decimal32(_, places)
        | DataType::Decimal64(_, places)
        | DataType::Decimal128(_, places)
        | DataType::Decimal256(_, places) => Some(places),
        DataType::Boolean => Some(0),
        ref other => other.is_integer().then_some(0),
    }
}

/// The unit of a date or a timestamp.
fn unit_of(data_type: &DataType) -> Option<TimeUnit> {
    match *data_type {
        DataType::Date32 | DataType::Date64 => Some(TimeUnit::Millisecond),
        DataType::Timestamp(unit, _) => Some(unit),
        _ => None,
    }
}

/// A type that holds the values of two, if they can be compared.
pub(crate) fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    let both = |test: fn(&DataType) -> bool| test(left) && test(right);
    Some(match (places_of(left).zip(places_of(right)), unit_of(left).zip(unit_of(right))) {
        _ if left == right => left.clone(),
        _ if both(|own| {
            *own == DataType::Boolean || own.is_integer() && *own != DataType::UInt64
        }) =>
        {
            DataType::Int64
        }
        (Some((left, right)), _) => DataType::Decimal256(76, left.max(right)),
        (_, Some((left, right))) => DataType::Timestamp(left.max(right), None),
        _ if both(DataType::is_numeric) => DataType::Float64,
        _ if both(|own| own.is_string() || own.is_binary()) => DataType::BinaryView,
        _ if both(|own| matches!(own, DataType::Duration(_))) => {
            DataType::Duration(TimeUnit::Nanosecond)
        }
        _ => return None,
    })
}

fn not_comparable(left: &Column, right: &Column) -> Error {
    let kind = |column: &Column| kind_of(&column.field).unwrap_or(Kind::Number);
    // Text beside a time is most likely a time too.
    let wanted = [kind(left), kind(right)].into_iter().find(|kind| kind.is_time());
    let wanted = wanted.unwrap_or(Kind::Text).name();
    let [left, right] = [left, right].map(|column| {
        let noun = kind(column).noun();
        if column.name().starts_with('#') {
            return noun.into();
        }
        let name = without_number(column.name());
        format!("{} ({noun})", quoted(name.as_bytes()))
    });
    Error::Usage(format!(
        "{left} cannot be compared with {right}; cast one of them, as in x::{wanted}"
    ))
}

impl Key {
    pub fn of(column: &Column) -> Result<Self> {
        Self::of_array(&column.values)
    }

    /// That of a column's values in another type.
    pub fn in_type(column: &Column, data_type: &DataType) -> Result<Self> {
        Self::of_array(&cast(&column.values, data_type)?)
    }

    pub fn of_all(columns: &[Column]) -> Result<Vec<Self>> {
        columns.iter().map(Self::of).collect()
    }

    pub fn of_words(words: Vec<i64>) -> Self {
        Self { values: Values::Words(words.into()), nulls: None }
    }

    fn of_array(array: &ArrayRef) -> Result<Self> {
        let words =
            |array: ArrayRef| Values::Words(array.as_primitive::<Int64Type>().values().clone());
        let values = match array.data_type() {
            DataType::Utf8View => Values::Bytes(array.as_string_view().clone().to_binary_view()),
            DataType::BinaryView => Values::Bytes(array.as_binary_view().clone()),
            DataType::Int64
            | DataType::Decimal64(..)
            | DataType::Timestamp(..)
            | DataType::Duration(_) => Values::Words(words_of(array)?.values().clone()),
            &DataType::Decimal128(digits @ ..=18, places) => {
                return Self::of_array(&cast(array, &DataType::Decimal64(digits, places))?);
            }
            floating if floating.is_floating() => {
                let doubles = cast(array, &DataType::Float64)?;
                let doubles = doubles.as_primitive::<Float64Type>().values();
                Values::Words(
                    Vec::from_par_iter(doubles.par_iter().copied().map(word_of_double)).into(),
                )
            }
            DataType::Null | DataType::Boolean | DataType::Date32 => {
                words(cast(array, &DataType::Int64)?)
            }
            other if other.is_integer() && *other != DataType::UInt64 => {
                words(cast(array, &DataType::Int64)?)
            }
            other => {
                let converter =
                    RowConverter::new(vec![SortField::new(other.clone())]).map_err(of_arrow)?;
                let rows =
                    converter.convert_columns(std::slice::from_ref(array)).map_err(of_arrow)?;
                Values::Bytes(BinaryViewArray::from_iter_values(rows.iter().map(|row| row.data())))
            }
        };
        Ok(Self { values, nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0) })
    }

    /// The keys of two columns that are compared with each other.
    pub fn pair(left: &Column, right: &Column) -> Result<(Self, Self)> {
        let is_empty = |column: &Column| column.values.logical_null_count() == column.values.len();
        let [left_type, right_type] = [left, right].map(|column| column.values.data_type());
        // A column with no values has no type that its cells could have shown.
        let common = match common_type(left_type, right_type) {
            _ if is_empty(left) => right_type.clone(),
            _ if is_empty(right) => left_type.clone(),
            Some(common) => common,
            None => {
                return Err(not_comparable(left, right));
            }
        };
        // A cast to a timestamp without a zone keeps the instant.
        Ok((Self::in_type(left, &common)?, Self::in_type(right, &common)?))
    }

    #[inline(always)]
    pub fn is_null(&self, row: u32) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row as usize))
    }

    /// Compares two values that are not missing.
    #[inline(always)]
    pub fn compare(&self, row: u32, other: &Self, other_row: u32) -> Ordering {
        match (&self.values, &other.values) {
            (Values::Words(own), Values::Words(others)) => {
                own[row as usize].cmp(&others[other_row as usize])
            }
            (Values::Bytes(own), Values::Bytes(others)) => {
                own.value(row as usize).cmp(others.value(other_row as usize))
            }
            _ => unreachable!("a pair has one form"),
        }
    }

    /// Whether two values are equal, or both missing.
    #[inline(always)]
    pub fn is_same(&self, row: u32, other: &Self, other_row: u32) -> bool {
        match (self.is_null(row), other.is_null(other_row)) {
            (false, false) => self.is_equal(row, other, other_row),
            (left, right) => left && right,
        }
    }

    #[inline(always)]
    fn is_equal(&self, row: u32, other: &Self, other_row: u32) -> bool {
        // A short text lies within its view.
        if let (Values::Bytes(own), Values::Bytes(others)) = (&self.values, &other.values)
            && self.length(row) <= MAX_INLINE_VIEW_LEN as usize
            && own.views()[row as usize] == others.views()[other_row as usize]
        {
            return true;
        }
        self.compare(row, other, other_row).is_eq()
    }

    /// Whether any value is missing.
    pub fn has_nulls(&self) -> bool {
        self.nulls.is_some()
    }

    /// Its values, if each is one word. A missing one is any word.
    pub fn words(&self) -> Option<&[i64]> {
        match &self.values {
            Values::Words(words) => Some(words),
            Values::Bytes(_) => None,
        }
    }

    /// How many bytes a value has.
    #[inline(always)]
    pub fn length(&self, row: u32) -> usize {
        match &self.values {
            Values::Words(_) => size_of::<i64>(),
            Values::Bytes(bytes) => bytes.views()[row as usize] as u32 as usize,
        }
    }

    /// One of a value's words, which are filled up with zeros. Values order as their words do, and then as
    /// their lengths.
    #[inline(always)]
    pub fn word(&self, row: u32, at: usize) -> u64 {
        let bytes = match &self.values {
            Values::Words(words) => return words[row as usize] as u64 ^ 1 << 63,
            Values::Bytes(bytes) => bytes.value(row as usize),
        };
        let rest = bytes.get(8 * at..).unwrap_or_default();
        match rest.first_chunk() {
            Some(word) => u64::from_be_bytes(*word),
            None => {
                (0..).zip(rest).fold(0, |word, (at, &byte)| word | u64::from(byte) << (56 - 8 * at))
            }
        }
    }

    /// Asks for the memory of a value, or of the start of a text.
    #[inline(always)]
    pub fn prefetch(&self, row: u32) {
        match &self.values {
            Values::Words(words) => prefetch(&words[row as usize]),
            Values::Bytes(bytes) => prefetch(&bytes.views()[row as usize]),
        }
    }

    /// The values of some rows.
    pub fn take(&self, rows: &[u32]) -> Self {
        let values = match &self.values {
            Values::Words(words) => Values::Words(gather(words, rows).into()),
            Values::Bytes(bytes) => Values::Bytes(take_views(bytes, rows, None)),
        };
        let taken = |nulls: &NullBuffer| bits(rows.len(), |at| nulls.is_valid(rows[at] as usize));
        Self { values, nulls: self.nulls.as_ref().map(taken).map(NullBuffer::new) }
    }

    /// The hash of the keys before it, with this one's value mixed in.
    #[inline(always)]
    pub fn hash(&self, row: u32, before: u64, hasher: &RandomState) -> u64 {
        match &self.values {
            // As it is, this would be the hash of a zero.
            _ if self.is_null(row) => !hasher.hash_one(before),
            Values::Words(words) => hasher.hash_one((before, words[row as usize])),
            Values::Bytes(bytes) => hasher.hash_one((before, bytes.value(row as usize))),
        }
    }

    /// Mixes the values of consecutive rows into their hashes, as [`Key::hash`] does.
    pub fn hash_all(&self, first_row: usize, hashes: &mut [u64], hasher: &RandomState) {
        if let (Values::Words(words), None) = (&self.values, &self.nulls) {
            for (hash, word) in hashes.iter_mut().zip(&words[first_row..]) {
                *hash = hasher.hash_one((*hash, *word));
            }
            return;
        }
        for (row, hash) in (first_row as u32..).zip(hashes) {
            *hash = self.hash(row, *hash, hasher);
        }
    }
}
