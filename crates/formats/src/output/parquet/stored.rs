//! The types of value that are stored: their order, their plain form, and their statistics.

use std::hash::Hash;

use parquet::data_type::ByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};

/// Longer texts would swell the footer, so they are not stated as bounds.
const MOST_BOUND_BYTES: usize = 256;

/// A value that is not null.
pub trait Stored: Copy + Hash + Ord {
    /// Whether a dictionary may hold it.
    const IS_LISTED: bool = true;

    /// How many bytes it takes in the plain encoding.
    fn size(self) -> usize {
        size_of::<Self>()
    }

    /// Whether two are known to be equal without a look at their bytes.
    fn shares_memory(self, _other: Self) -> bool {
        false
    }

    /// Its value, if it is an integer that could index a table.
    fn as_index(self) -> Option<usize> {
        None
    }

    /// Writes values in the plain encoding.
    fn put_plain(values: &[Self], out: &mut Vec<u8>);

    /// Describes a column with these values, of which `distinct` has each at least once.
    fn describe(values: &[Self], distinct: &[Self], nulls: u64) -> Statistics;
}

fn bounds<T: Stored>(values: &[T]) -> Option<(T, T)> {
    let widen = |(least, most): (T, T), &value: &T| (least.min(value), most.max(value));
    values.first().map(|&first| values.iter().fold((first, first), widen))
}

fn between<T, U>(bounds: Option<(T, T)>, stated: fn(T) -> U, nulls: u64) -> ValueStatistics<U> {
    let (least, most) = bounds.unzip();
    ValueStatistics::new(least.map(stated), most.map(stated), None, Some(nulls), false)
}

fn put_each<T: Copy, const N: usize>(
    values: &[T],
    bytes: impl Fn(T) -> [u8; N],
    out: &mut Vec<u8>,
) {
    out.extend(values.iter().flat_map(|&value| bytes(value)));
}

impl Stored for bool {
    const IS_LISTED: bool = false;

    fn put_plain(values: &[Self], out: &mut Vec<u8>) {
        let byte = |eight: &[bool]| eight.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit));
        out.extend(values.chunks(8).map(byte));
    }

    fn describe(_: &[Self], distinct: &[Self], nulls: u64) -> Statistics {
        between(bounds(distinct), Self::from, nulls).into()
    }
}

impl Stored for i32 {
    fn as_index(self) -> Option<usize> {
        self.try_into().ok()
    }

    fn put_plain(values: &[Self], out: &mut Vec<u8>) {
        put_each(values, Self::to_le_bytes, out);
    }

    fn describe(_: &[Self], distinct: &[Self], nulls: u64) -> Statistics {
        between(bounds(distinct), Self::from, nulls).with_backwards_compatible_min_max(true).into()
    }
}

impl Stored for i64 {
    fn as_index(self) -> Option<usize> {
        self.try_into().ok()
    }

    fn put_plain(values: &[Self], out: &mut Vec<u8>) {
        put_each(values, Self::to_le_bytes, out);
    }

    fn describe(_: &[Self], distinct: &[Self], nulls: u64) -> Statistics {
        between(bounds(distinct), Self::from, nulls).with_backwards_compatible_min_max(true).into()
    }
}

/// A decimal that takes 16 bytes.
impl Stored for i128 {
    fn put_plain(values: &[Self], out: &mut Vec<u8>) {
        put_each(values, Self::to_be_bytes, out);
    }

    fn describe(_: &[Self], distinct: &[Self], nulls: u64) -> Statistics {
        let stated = |value: Self| ByteArray::from(value.to_be_bytes().to_vec()).into();
        Statistics::FixedLenByteArray(between(bounds(distinct), stated, nulls))
    }
}

/// Unsigned integers are stored as the signed ones with the same bits, but keep their own order.
macro_rules! stored_unsigned {
    ($unsigned:ty, $signed:ty) => {
        impl Stored for $unsigned {
            fn put_plain(values: &[Self], out: &mut Vec<u8>) {
                put_each(values, Self::to_le_bytes, out);
            }

            fn describe(_: &[Self], distinct: &[Self], nulls: u64) -> Statistics {
                between(bounds(distinct), |value| value as $signed, nulls).into()
            }
        }
    };
}

stored_unsigned!(u32, i32);
stored_unsigned!(u64, i64);

macro_rules! stored_float {
    ($name:ident, $float:ty, $bits:ty) => {
        /// A float as an integer that has IEEE 754's total order.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name($bits);

        impl $name {
            fn flip(bits: $bits) -> $bits {
                bits ^ ((bits >> (<$bits>::BITS - 1)) & <$bits>::MAX)
            }

            pub fn new(value: $float) -> Self {
                Self(Self::flip(value.to_bits().cast_signed()))
            }

            fn get(self) -> $float {
                <$float>::from_bits(Self::flip(self.0).cast_unsigned())
            }
        }

        impl Stored for $name {
            fn put_plain(values: &[Self], out: &mut Vec<u8>) {
                put_each(values, |value| value.get().to_le_bytes(), out);
            }

            /// The classic column order says nothing of NaN, and readers disagree on what bounds
            /// mean beside it. So such a column has none.
            fn describe(values: &[Self], distinct: &[Self], nulls: u64) -> Statistics {
                let nans = values.iter().filter(|value| value.get().is_nan()).count() as u64;
                let bounds = if nans == 0 { bounds(distinct) } else { None };
                let bounds = bounds.map(|(least, most)| {
                    // In that order the two zeros are equal, so a bound of zero must take in both.
                    let least = if least.get() == 0.0 { -0.0 } else { least.get() };
                    let most = if most.get() == 0.0 { 0.0 } else { most.get() };
                    (least, most)
                });
                let statistics = between(bounds, <$float>::from, nulls).with_nan_count(Some(nans));
                statistics.with_backwards_compatible_min_max(true).into()
            }
        }
    };
}

stored_float!(Single, f32, i32);
stored_float!(Double, f64, i64);

impl Stored for &[u8] {
    fn size(self) -> usize {
        4 + self.len()
    }

    fn shares_memory(self, other: Self) -> bool {
        std::ptr::eq(self, other)
    }

    fn put_plain(values: &[Self], out: &mut Vec<u8>) {
        for text in values {
            out.extend((text.len() as u32).to_le_bytes());
            out.extend_from_slice(text);
        }
    }

    fn describe(_: &[Self], distinct: &[Self], nulls: u64) -> Statistics {
        let are_short =
            |(least, most): &(Self, Self)| least.len().max(most.len()) <= MOST_BOUND_BYTES;
        between(bounds(distinct).filter(are_short), ByteArray::from, nulls).into()
    }
}

/// A short text as one integer with the same order: its bytes from the top, and its length last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Short(u128);

impl Short {
    pub const MOST_BYTES: u32 = 15;

    /// The first `length` of some bytes.
    #[inline(always)]
    pub fn new(bytes: &[u8], length: usize) -> Self {
        let window = bytes
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
        Self(u128::from_be_bytes(window) & !(u128::MAX >> (8 * length)) | length as u128)
    }

    fn length(self) -> usize {
        (self.0 as u8).into()
    }
}

impl Stored for Short {
    fn size(self) -> usize {
        4 + self.length()
    }

    /// Each text is copied as one vector, whose excess the next overwrites.
    fn put_plain(values: &[Self], out: &mut Vec<u8>) {
        let mut end = out.len();
        out.resize(end + values.iter().map(|text| text.size()).sum::<usize>() + 16, 0);
        for text in values {
            let room = &mut out[end..end + 20];
            room[..4].copy_from_slice(&(text.length() as u32).to_le_bytes());
            room[4..].copy_from_slice(&text.0.to_be_bytes());
            end += text.size();
        }
        out.truncate(end);
    }

    fn describe(_: &[Self], distinct: &[Self], nulls: u64) -> Statistics {
        let stated = |text: Self| ByteArray::from(&text.0.to_be_bytes()[..text.length()]);
        between(bounds(distinct), stated, nulls).into()
    }
}
