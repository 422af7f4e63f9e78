//! The statistics of one column of a row group.

use parquet::data_type::ByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::plain::{FIRST_BYTES, LENGTH_BYTES, Page, Physical, VECTOR};

/// Longer texts would swell the footer, so they are not stated as bounds.
const MOST_BOUND_BYTES: usize = 256;

/// The least and the greatest of the values that it has been shown.
pub struct Bounds {
    physical: Physical,
    /// A float is the integer that has IEEE 754's total order.
    numbers: Option<(i128, i128)>,
    texts: Option<(Vec<u8>, Vec<u8>)>,
    nans: u64,
}

/// Turns a float's bits into that integer, or back.
fn flip_32(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

fn flip_64(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

fn range_of<T: Copy + Ord + Into<i128>, const WIDTH: usize>(
    page: &Page,
    number: impl Fn([u8; WIDTH]) -> T,
) -> Option<(i128, i128)> {
    let mut numbers = page.values().as_chunks().0.iter().map(|&bytes| number(bytes));
    let first = numbers.next()?;
    let widen = |(least, most): (T, T), number: T| (least.min(number), most.max(number));
    let (least, most) = numbers.fold((first, first), widen);
    Some((least.into(), most.into()))
}

fn count_of<const WIDTH: usize>(page: &Page, holds: impl Fn([u8; WIDTH]) -> bool) -> u64 {
    page.values().as_chunks().0.iter().filter(|&&bytes| holds(bytes)).count() as u64
}

fn least_and_greatest_text(page: &Page) -> Option<(&[u8], &[u8])> {
    let text_at = |start: u32| &page.values()[page.text_at(start)][LENGTH_BYTES..];
    // Its first bytes as one number, which settles most comparisons.
    let head_at = |start: u32| {
        let place = page.text_at(start);
        let vector = u128::from_le_bytes(page.vector_at(place.start + LENGTH_BYTES));
        (vector & FIRST_BYTES[(place.len() - LENGTH_BYTES).min(VECTOR)]).swap_bytes()
    };
    let &first = page.starts.first()?;
    let mut least = (head_at(first), text_at(first));
    let mut most = least;
    for &start in &page.starts {
        let head = head_at(start);
        if head <= least.0 || head >= most.0 {
            least = least.min((head, text_at(start)));
            most = most.max((head, text_at(start)));
        }
    }
    Some((least.1, most.1))
}

fn between<T, U>(bounds: Option<(T, T)>, stated: fn(T) -> U, nulls: u64) -> ValueStatistics<U> {
    let (least, most) = bounds.unzip();
    ValueStatistics::new(least.map(stated), most.map(stated), None, Some(nulls), false)
}

impl Bounds {
    pub fn new(physical: Physical) -> Self {
        Self { physical, numbers: None, texts: None, nans: 0 }
    }

    pub fn add(&mut self, page: &Page) {
        let range = match self.physical {
            Physical::Text => return self.add_texts(page),
            Physical::Bool => range_of(page, u8::from_le_bytes),
            Physical::Int32 => range_of(page, i32::from_le_bytes),
            Physical::UInt32 => range_of(page, u32::from_le_bytes),
            Physical::Int64 => range_of(page, i64::from_le_bytes),
            Physical::UInt64 => range_of(page, u64::from_le_bytes),
            Physical::Int128 => range_of(page, i128::from_be_bytes),
            Physical::Float32 => {
                self.nans += count_of(page, |bytes| f32::from_le_bytes(bytes).is_nan());
                range_of(page, |bytes| flip_32(i32::from_le_bytes(bytes)))
            }
            Physical::Float64 => {
                self.nans += count_of(page, |bytes| f64::from_le_bytes(bytes).is_nan());
                range_of(page, |bytes| flip_64(i64::from_le_bytes(bytes)))
            }
        };
        if let Some((least, most)) = range {
            let known = self.numbers.get_or_insert((least, most));
            *known = (known.0.min(least), known.1.max(most));
        }
    }

    fn add_texts(&mut self, page: &Page) {
        let Some((least, most)) = least_and_greatest_text(page) else { return };
        let known = self.texts.get_or_insert_with(|| (least.into(), most.into()));
        if least < &known.0[..] {
            known.0 = least.into();
        }
        if most > &known.1[..] {
            known.1 = most.into();
        }
    }

    /// The classic column order says nothing of NaN, and readers disagree on what bounds mean beside
    /// it. So such a column has none.
    fn of_floats<T>(
        &self,
        float: fn(i128) -> f64,
        stated: fn(f64) -> T,
        nulls: u64,
    ) -> ValueStatistics<T> {
        let numbers = if self.nans == 0 { self.numbers } else { None };
        let bounds = numbers.map(|(least, most)| {
            // In that order the two zeros are equal, so a bound of zero must take in both.
            let least = if float(least) == 0.0 { -0.0 } else { float(least) };
            let most = if float(most) == 0.0 { 0.0 } else { float(most) };
            (least, most)
        });
        let statistics = between(bounds, stated, nulls).with_nan_count(Some(self.nans));
        statistics.with_backwards_compatible_min_max(true)
    }

    pub fn into_statistics(self, nulls: u64) -> Statistics {
        let numbers = self.numbers;
        match self.physical {
            Physical::Bool => between(numbers, |n| n != 0, nulls).into(),
            Physical::Int32 => {
                between(numbers, |n| n as i32, nulls).with_backwards_compatible_min_max(true).into()
            }
            Physical::Int64 => {
                between(numbers, |n| n as i64, nulls).with_backwards_compatible_min_max(true).into()
            }
            // Unsigned integers are stored as the signed ones with the same bits.
            Physical::UInt32 => between(numbers, |n| n as i32, nulls).into(),
            Physical::UInt64 => between(numbers, |n| n as i64, nulls).into(),
            Physical::Int128 => {
                let stated = |n: i128| ByteArray::from(n.to_be_bytes().to_vec()).into();
                Statistics::FixedLenByteArray(between(numbers, stated, nulls))
            }
            Physical::Float32 => {
                let float = |n| f32::from_bits(flip_32(n as i32).cast_unsigned()).into();
                self.of_floats(float, |float| float as f32, nulls).into()
            }
            Physical::Float64 => {
                let float = |n| f64::from_bits(flip_64(n as i64).cast_unsigned());
                self.of_floats(float, |float| float, nulls).into()
            }
            Physical::Text => {
                let are_short = |(least, most): &(Vec<u8>, Vec<u8>)| {
                    least.len().max(most.len()) <= MOST_BOUND_BYTES
                };
                between(self.texts.filter(are_short), ByteArray::from, nulls).into()
            }
        }
    }
}
