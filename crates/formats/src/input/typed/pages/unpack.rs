//! Unpacks numbers whose bits follow each other, lowest first.

use column::Vectors;

/// Numbers are packed in groups of so many, which fill whole bytes.
pub const GROUP: usize = 8;
/// How many bits a number has at the most.
pub const WIDEST: usize = 32;
/// A word is read at any byte of a group.
const WINDOW: usize = WIDEST + size_of::<u64>();

/// Unpacks groups of numbers of this width. Bytes past the end count as zeros.
pub fn unpack(bytes: &[u8], width: usize, groups: &mut [[u32; GROUP]], vectors: Vectors) {
    #[cfg(target_arch = "x86_64")]
    if vectors.has_avx2() && width <= x86::WIDEST {
        // SAFETY: a `Vectors` vouches for its instructions.
        return unsafe { x86::unpack(bytes, width, groups) };
    }
    let _ = vectors;
    let width = width.min(WIDEST);
    let mask = (1 << width) - 1;
    each_group(bytes, width, groups, |window| {
        std::array::from_fn(|place| {
            let bit = place * width;
            let word = window[bit / 8..].first_chunk().expect("the window has a word to spare");
            (u64::from_le_bytes(*word) >> (bit % 8) & mask) as u32
        })
    });
}

/// Has `unpack` make each group of the bytes that start with it.
#[inline(always)]
fn each_group(
    bytes: &[u8],
    width: usize,
    groups: &mut [[u32; GROUP]],
    unpack: impl Fn(&[u8; WINDOW]) -> [u32; GROUP],
) {
    for (number, group) in groups.iter_mut().enumerate() {
        let own = bytes.get(number * width..).unwrap_or_default();
        *group = match own.first_chunk() {
            Some(window) => unpack(window),
            None => unpack(&padded(own)),
        };
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; WINDOW] {
    let mut window = [0; WINDOW];
    window[..bytes.len()].copy_from_slice(bytes);
    window
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{GROUP, each_group};

    /// Such a number lies within four bytes, at whichever bit of the first it starts.
    pub const WIDEST: usize = 25;

    /// Each half of a vector takes the bytes of half a group, and a shuffle gives each number the four that it lies in.
    #[target_feature(enable = "avx2")]
    pub fn unpack(bytes: &[u8], width: usize, groups: &mut [[u32; GROUP]]) {
        let width = width.min(WIDEST);
        let second_half = GROUP / 2 * width / 8;
        let mut sources = [0u32; GROUP];
        let mut shifts = [0u32; GROUP];
        for place in 0..GROUP {
            let half = if place < GROUP / 2 { 0 } else { second_half };
            let first_byte = (place * width / 8 - half) as u32;
            sources[place] = first_byte * 0x0101_0101 + u32::from_le_bytes([0, 1, 2, 3]);
            shifts[place] = (place * width % 8) as u32;
        }
        let mask = _mm256_set1_epi32((1 << width) - 1);
        each_group(bytes, width, groups, |window| {
            let half_at = |start: usize| -> __m128i {
                cast::<[u8; 16], _>(*window[start..].first_chunk().expect("the window is longer"))
            };
            let halves = _mm256_set_m128i(half_at(second_half), half_at(0));
            let words = _mm256_shuffle_epi8(halves, cast(sources));
            cast(_mm256_and_si256(_mm256_srlv_epi32(words, cast(shifts)), mask))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_number_has_its_own_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        let bytes = Vec::from_iter((0..100).map(|_| random.u8(..)));
        let bit = |at: usize| bytes.get(at / 8).map_or(0, |byte| u32::from(byte >> (at % 8) & 1));
        for width in 0..=WIDEST {
            let number = |at: usize| (0..width).map(|own| bit(at * width + own) << own).sum();
            let expected: Vec<u32> = (0..20 * GROUP).map(number).collect();
            for vectors in Vectors::available() {
                let mut groups = [[7; GROUP]; 20];
                unpack(&bytes, width, &mut groups, vectors);
                assert_eq!(groups.concat(), expected, "{width} bits with {}", vectors.name());
            }
        }
    }
}
