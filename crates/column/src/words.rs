//! Reads some rows of an array as plain integers that have the order of its values, so that a loop can
//! compare many at once.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_schema::{DataType, TimeUnit};

use crate::Number;
use crate::arrays::{first_of_consecutive, form_of};
use crate::layout::{DAY_MICROS, FIRST_TIME, KIND_DOUBLE, LAST_TIME, MOST_PLACES, SECOND_MICROS};

/// A word for each row. Those of missing values mean nothing.
#[derive(Debug, Default)]
pub struct Words {
    words: Vec<i64>,
    /// The kind that each value has as a [`Number`].
    kind: u32,
}

/// The bits of a double, changed so that they order as `f64::total_cmp` does.
#[inline(always)]
fn ordered(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Words {
    /// The words, in the order of the rows.
    pub fn all(&self) -> &[i64] {
        &self.words
    }

    /// How many places its values have, or [`KIND_DOUBLE`].
    pub fn kind(&self) -> u32 {
        self.kind
    }

    /// The word that stands for a number among these, if one does.
    pub fn word_of(&self, number: Number) -> Option<i64> {
        if !number.is_present() {
            return None;
        }
        if self.kind == KIND_DOUBLE {
            return Some(ordered(number.to_f64().to_bits() as i64));
        }
        let more_places = self.kind.checked_sub(number.kind)?;
        number.bits.checked_mul(Number::power_of_ten(more_places))
    }

    /// Reads these rows. It gives nothing unless they are numbers that words hold.
    #[inline(always)]
    pub fn read_numbers(&mut self, array: &dyn Array, rows: &[u32]) -> Option<()> {
        self.kind = match *array.data_type() {
            DataType::Float64 => KIND_DOUBLE,
            DataType::Decimal64(_, places) | DataType::Decimal128(_, places) => {
                u32::try_from(places).ok().filter(|&places| places <= MOST_PLACES)?
            }
            _ => 0,
        };
        let mut all_fit = true;
        match array.data_type() {
            DataType::Int8 => self.read::<Int8Type>(array, rows, i64::from),
            DataType::Int16 => self.read::<Int16Type>(array, rows, i64::from),
            DataType::Int32 => self.read::<Int32Type>(array, rows, i64::from),
            DataType::Int64 => self.read::<Int64Type>(array, rows, i64::from),
            DataType::Decimal64(..) => self.read::<Decimal64Type>(array, rows, i64::from),
            DataType::Decimal128(..) => self.read::<Decimal128Type>(array, rows, |digits| {
                all_fit &= i64::try_from(digits).is_ok();
                digits as i64
            }),
            DataType::Float64 => {
                self.read::<Float64Type>(array, rows, |value| ordered(Number::stored(value).bits))
            }
            _ => return None,
        }
        all_fit.then_some(())
    }

    /// The same for times, as microseconds. It gives nothing if [`crate::arrays::times`] would refuse any.
    #[inline(always)]
    pub fn read_times(&mut self, array: &dyn Array, rows: &[u32], forms: u32) -> Option<()> {
        if forms & form_of(array) == 0 {
            return None;
        }
        self.kind = 0;
        let unit_micros = match array.data_type() {
            DataType::Date32 => {
                self.read::<Date32Type>(array, rows, i64::from);
                DAY_MICROS
            }
            DataType::Timestamp(TimeUnit::Second, _) => {
                self.read::<TimestampSecondType>(array, rows, i64::from);
                SECOND_MICROS
            }
            DataType::Timestamp(TimeUnit::Millisecond, _) => {
                self.read::<TimestampMillisecondType>(array, rows, i64::from);
                1000
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                self.read::<TimestampMicrosecondType>(array, rows, i64::from);
                1
            }
            _ => return None,
        };
        let least = FIRST_TIME / unit_micros;
        let greatest = LAST_TIME / unit_micros;
        let mut all_fit = true;
        for word in &mut self.words {
            all_fit &= (least <= *word) & (*word <= greatest);
            *word = word.wrapping_mul(unit_micros);
        }
        all_fit.then_some(())
    }

    #[inline(always)]
    fn read<T: ArrowPrimitiveType>(
        &mut self,
        array: &dyn Array,
        rows: &[u32],
        mut word: impl FnMut(T::Native) -> i64,
    ) {
        let values = &array.as_primitive::<T>().values()[..];
        self.words.resize(rows.len(), 0);
        if let Some(first) = first_of_consecutive(rows) {
            for (place, &value) in self.words.iter_mut().zip(&values[first..]) {
                *place = word(value);
            }
        } else {
            for (place, &row) in self.words.iter_mut().zip(rows) {
                *place = word(values[row as usize]);
            }
        }
    }
}
