//! Operations on 64 bytes at once, for each set of vector instructions.

pub(crate) const WIDTH: usize = 64;

/// The operations on 64 bytes. They need the instructions that their type is named for.
pub(crate) trait Lanes {
    /// A bit for each byte that equals `byte`.
    unsafe fn equal(bytes: &[u8; WIDTH], byte: u8) -> u64;

    /// Whether any byte is one of these two.
    #[inline(always)]
    unsafe fn has_either(bytes: &[u8; WIDTH], one: u8, other: u8) -> bool {
        // SAFETY: the caller vouches for the instructions.
        unsafe { Self::equal(bytes, one) | Self::equal(bytes, other) != 0 }
    }

    /// See [`odd_prefixes`].
    #[inline(always)]
    unsafe fn odd_prefixes(bits: u64) -> u64 {
        odd_prefixes(bits)
    }

    /// Writes `base` plus the number of each set bit, and then anything up to 64 words in all.
    #[inline(always)]
    unsafe fn write_offsets(bits: u64, base: u32, mut out: *mut u32) {
        for (byte_number, byte) in (0..).zip(bits.to_le_bytes()) {
            let byte_base = base + 8 * byte_number;
            let offsets = SET_BITS[usize::from(byte)].map(|bit| byte_base + bit);
            // SAFETY: the earlier bytes have moved it on by at most 56 words.
            unsafe {
                out.cast::<[u32; 8]>().write(offsets);
                out = out.add(byte.count_ones() as usize);
            }
        }
    }
}

/// For each byte, the numbers of its set bits, and then zeros. With these, the time to list bits does not
/// depend on their count, so no branch is mispredicted.
static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let mut bits = byte as u8;
        let mut found = 0;
        while bits != 0 {
            table[byte][found] = bits.trailing_zeros();
            bits &= bits - 1;
            found += 1;
        }
        byte += 1;
    }
    table
};

pub(crate) struct Portable;

impl Lanes for Portable {
    #[inline(always)]
    unsafe fn equal(bytes: &[u8; WIDTH], byte: u8) -> u64 {
        bits_of_flags(bytes.map(|other| u8::from(other == byte)))
    }
}

/// A bit wherever an odd number of bits is set at or below it.
#[inline(always)]
pub fn odd_prefixes(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

/// A bit for each of 64 flags, which are 0 or 1. A product gathers eight at a time in its top byte.
#[inline(always)]
pub fn bits_of_flags(flags: [u8; WIDTH]) -> u64 {
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080);
    flags.as_chunks().0.iter().fold(0, |bits, eight| bits >> 8 | gather(eight) & 0xFF << 56)
}

#[cfg(target_arch = "x86_64")]
pub(crate) mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Lanes, WIDTH};

    pub struct Avx2;
    pub struct Avx512;

    impl Lanes for Avx2 {
        #[inline(always)]
        unsafe fn equal(bytes: &[u8; WIDTH], byte: u8) -> u64 {
            let [low, high]: [__m256i; 2] = cast(*bytes);
            // SAFETY: the caller vouches for the instructions.
            unsafe {
                let wanted = _mm256_set1_epi8(byte as i8);
                let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) as u32;
                let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) as u32;
                u64::from(high) << 32 | u64::from(low)
            }
        }

        #[inline(always)]
        unsafe fn odd_prefixes(bits: u64) -> u64 {
            // SAFETY: the caller vouches for the instructions.
            let product = unsafe { _mm_clmulepi64_si128(cast([bits, 0]), cast([!0u64, 0]), 0) };
            cast::<_, [u64; 2]>(product)[0]
        }
    }

    impl Lanes for Avx512 {
        #[inline(always)]
        unsafe fn equal(bytes: &[u8; WIDTH], byte: u8) -> u64 {
            // SAFETY: the caller vouches for the instructions.
            unsafe { _mm512_cmpeq_epi8_mask(cast(*bytes), _mm512_set1_epi8(byte as i8)) }
        }

        #[inline(always)]
        unsafe fn odd_prefixes(bits: u64) -> u64 {
            // SAFETY: this set includes that one.
            unsafe { Avx2::odd_prefixes(bits) }
        }

        #[inline(always)]
        unsafe fn write_offsets(bits: u64, base: u32, out: *mut u32) {
            let numbers: [u8; WIDTH] = std::array::from_fn(|at| at as u8);
            // SAFETY: the caller vouches for the instructions, and for room for 64 words.
            unsafe {
                let mut packed = _mm512_maskz_compress_epi8(bits, cast(numbers));
                for written in [0, 16, 32, 48] {
                    let wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
                    let offsets = _mm512_add_epi32(wide, _mm512_set1_epi32(base as i32));
                    _mm512_storeu_si512(out.add(written).cast(), offsets);
                    if bits.count_ones() as usize <= written + 16 {
                        break;
                    }
                    packed = _mm512_alignr_epi32(packed, packed, 4);
                }
            }
        }
    }
}
