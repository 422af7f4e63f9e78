//! Values as unsigned keys that sort the same way, with -0 before 0 and every NaN last.
//! The twin of `kernels/coding.cuh`.

use std::ops::{BitAnd, BitXor};

use bytemuck::{Pod, Zeroable};

use crate::layout::Coding;

/// Which end of the values counting starts from. NaN is the largest value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The smallest value is the first.
    Smallest,
    /// The largest value is the first.
    Largest,
}

mod sealed {
    use crate::layout::Coding;

    pub trait Sealed: bytemuck::Pod + Send + Sync {
        const SIGNED: bool;
        /// The bits of infinity, or zero for an integer.
        const INFINITY_BITS: u64;
        fn with_bits(bits: u64) -> Self;
        fn double(self) -> f64;
        fn key(self, coding: &Coding) -> u64;
    }
}

/// A type of number that can be selected from: integers of 8 to 64 bits, and floats of 16 to 64.
pub trait Element: sealed::Sealed {}

/// The bits of IEEE 754's float of 16 bits.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct Float16(pub u16);

/// The upper 16 bits of an `f32`.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bfloat16(pub u16);

impl From<Float16> for f32 {
    fn from(value: Float16) -> Self {
        half::f16::from_bits(value.0).to_f32()
    }
}

impl From<Bfloat16> for f32 {
    fn from(value: Bfloat16) -> Self {
        half::bf16::from_bits(value.0).to_f32()
    }
}

macro_rules! elements {
    ($($element:ty as $number:ty: $bits:ty, $signed:expr, $infinity:expr;)*) => {$(
        impl sealed::Sealed for $element {
            const SIGNED: bool = $signed;
            const INFINITY_BITS: u64 = $infinity;
            fn with_bits(bits: u64) -> Self {
                bytemuck::cast(bits as $bits)
            }
            fn double(self) -> f64 {
                <$number>::from(self) as f64
            }
            #[inline(always)]
            fn key(self, coding: &Coding) -> u64 {
                coding.key(bytemuck::cast::<Self, $bits>(self)).into()
            }
        }
        impl Element for $element {}
    )*};
}

elements! {
    u8 as u8: u8, false, 0;
    u16 as u16: u16, false, 0;
    u32 as u32: u32, false, 0;
    u64 as u64: u64, false, 0;
    i8 as i8: u8, true, 0;
    i16 as i16: u16, true, 0;
    i32 as i32: u32, true, 0;
    i64 as i64: u64, true, 0;
    Float16 as f32: u16, true, half::f16::INFINITY.to_bits() as u64;
    Bfloat16 as f32: u16, true, half::bf16::INFINITY.to_bits() as u64;
    f32 as f32: u32, true, f32::INFINITY.to_bits() as u64;
    f64 as f64: u64, true, f64::INFINITY.to_bits();
}

/// The bits of a value, of whatever type.
pub trait Bits: Pod + Send + Sync {
    type Key: Key + From<Self>;
}

/// A key as it is held.
pub trait Key:
    Bits<Key = Self> + Ord + Into<u64> + BitAnd<Output = Self> + BitXor<Output = Self>
{
    /// A key above an index of 32 bits, as one number that sorts in the order of top-k.
    type Indexed: Copy + Ord;

    fn with_index(self, index: u32) -> Self::Indexed;
    fn pair_of(indexed: Self::Indexed) -> [u64; 2];
    fn narrow(key: u64) -> Self;
    fn minus(self, other: Self) -> Self;
    /// The top bit of its lowest `bytes`, in every place.
    fn spread_sign(self, bytes: usize) -> Self;
}

macro_rules! keys {
    ($($key:ty: $signed:ty, $indexed:ty, $($bits:ty),*;)*) => {$(
        $(impl Bits for $bits {
            type Key = $key;
        })*
        impl Key for $key {
            type Indexed = $indexed;

            #[inline(always)]
            fn with_index(self, index: u32) -> $indexed {
                <$indexed>::from(self) << 32 | <$indexed>::from(index)
            }
            #[inline(always)]
            fn pair_of(indexed: $indexed) -> [u64; 2] {
                [(indexed >> 32) as u64, (indexed as u32).into()]
            }
            #[inline(always)]
            fn narrow(key: u64) -> Self {
                key as Self
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn spread_sign(self, bytes: usize) -> Self {
                ((self << (8 * (size_of::<Self>() - bytes))) as $signed >> (Self::BITS - 1)) as Self
            }
        }
    )*};
}

keys! {
    u32: i32, u64, u8, u16, u32;
    u64: i64, u128, u64;
}

impl Coding {
    pub(crate) fn of<T: Element>(order: Order) -> Self {
        let plain = Self::plain(size_of::<T>());
        let ones = plain.last();
        let sign = plain.last() / 2 + 1;
        let reverse = if order == Order::Largest { ones } else { 0 };
        Self {
            flip: reverse ^ if T::SIGNED { sign } else { 0 },
            magnitude: if T::INFINITY_BITS == 0 { 0 } else { sign - 1 },
            infinity: T::INFINITY_BITS,
            nan: ones ^ reverse,
            ..plain
        }
    }

    /// The coding of values that are keys already.
    pub(crate) fn plain(width: usize) -> Self {
        Self { flip: 0, magnitude: 0, infinity: 0, nan: 0, width: width as u64 }
    }

    /// The greatest key.
    pub(crate) fn last(&self) -> u64 {
        u64::MAX >> (64 - 8 * self.width)
    }

    pub(crate) fn key_bytes(&self) -> usize {
        self.width.max(4) as usize
    }

    pub(crate) fn is_nan_key(&self, key: u64) -> bool {
        self.magnitude != 0 && key == self.nan
    }

    #[inline(always)]
    pub(crate) fn is_nan<B: Bits>(&self, bits: B) -> bool {
        B::Key::from(bits) & Key::narrow(self.magnitude) > Key::narrow(self.infinity)
    }

    #[inline(always)]
    pub(crate) fn key<B: Bits>(&self, bits: B) -> B::Key {
        let wide = B::Key::from(bits);
        let if_negative = wide.spread_sign(size_of::<B>()) & Key::narrow(self.magnitude);
        let key = wide ^ Key::narrow(self.flip) ^ if_negative;
        if self.is_nan(bits) { Key::narrow(self.nan) } else { key }
    }

    /// The key of the value that has these bytes.
    pub(crate) fn key_of_bytes(&self, bytes: &[u8]) -> u64 {
        match bytes.len() {
            1 => self.key(bytes[0]).into(),
            2 => self.key(bytemuck::pod_read_unaligned::<u16>(bytes)).into(),
            4 => self.key(bytemuck::pod_read_unaligned::<u32>(bytes)).into(),
            _ => self.key(bytemuck::pod_read_unaligned::<u64>(bytes)),
        }
    }

    /// The value of a key. That of NaN is the usual quiet one.
    pub(crate) fn value<T: Element>(&self, key: u64) -> T {
        let bits = key ^ self.flip;
        T::with_bits(match bits > self.magnitude {
            _ if self.is_nan_key(key) => self.infinity | self.infinity >> 1,
            true => bits ^ self.magnitude,
            false => bits,
        })
    }
}
