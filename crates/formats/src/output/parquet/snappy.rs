//! Compresses with Snappy. The twin of `kernels/compress.cuh`, so it tries places in rounds of 32.

use bytemuck::zeroed_box;

use super::packing::put_varint;
use crate::layout::{FRAGMENT_BYTES, HASH_BITS, HASH_FACTOR};

const ROUND: usize = 32;
/// A match starts with so many equal bytes.
const WORD: usize = 4;
/// A literal up to this long is copied as one vector.
const VECTOR: usize = 16;
/// Every place in a fragment is less than this.
const PLACES: usize = FRAGMENT_BYTES as usize;

/// The most bytes that a fragment of this length compresses to.
pub const fn most_compressed(length: usize) -> usize {
    length + length / 6 + 2 * VECTOR
}

/// A power of two that no fragment's elements reach.
const ELEMENT_PLACES: usize = most_compressed(PLACES).next_power_of_two();

/// Memory for one thread's work. A vector fits at any place in its buffers, so that the remainder by a
/// constant stands in for each check of their bounds.
pub struct Compressor {
    /// For each hash, the last place that had it.
    table: Box<[u16; 1 << HASH_BITS]>,
    fragment: Box<[u8; PLACES + VECTOR]>,
    elements: Box<[u8; ELEMENT_PLACES + VECTOR]>,
}

impl Default for Compressor {
    fn default() -> Self {
        Self { table: zeroed_box(), fragment: zeroed_box(), elements: zeroed_box() }
    }
}

impl Compressor {
    pub fn compress(&mut self, body: &[u8], out: &mut Vec<u8>) {
        put_varint(body.len() as u64, out);
        for bytes in body.chunks(PLACES) {
            self.table.fill(0);
            self.fragment[..bytes.len()].copy_from_slice(bytes);
            let fragment = Fragment { bytes: &self.fragment, length: bytes.len() };
            let length = compress_fragment(fragment, &mut self.table, &mut self.elements);
            out.extend_from_slice(&self.elements[..length]);
        }
    }
}

/// What is compressed by itself. Any bytes may follow its `length`.
#[derive(Clone, Copy)]
struct Fragment<'a> {
    bytes: &'a [u8; PLACES + VECTOR],
    length: usize,
}

impl Fragment<'_> {
    #[inline(always)]
    fn window<const N: usize>(self, place: usize) -> [u8; N] {
        *self.bytes[place % PLACES..].first_chunk().expect("a vector fits at any place")
    }

    /// The next place from `place` on whose word has come before, and where it came.
    #[inline(always)]
    fn find_match(
        self,
        table: &mut [u16; 1 << HASH_BITS],
        mut place: usize,
    ) -> Option<(usize, usize)> {
        let end = self.length.saturating_sub(WORD - 1);
        let mut step = 1;
        while place < end {
            let end_of_round = end.min(place + ROUND * step);
            while place < end_of_round {
                let word = u32::from_le_bytes(self.window(place));
                let hash = word.wrapping_mul(HASH_FACTOR) >> (32 - HASH_BITS);
                let earlier =
                    usize::from(std::mem::replace(&mut table[hash as usize], place as u16));
                if u32::from_le_bytes(self.window(earlier)) == word && earlier < place {
                    return Some((place, earlier));
                }
                place += step;
            }
            // What has not compressed so far is hurried over.
            step += 1 + step / 2;
        }
        None
    }

    /// How many bytes are alike at two places, whose words are.
    #[inline(always)]
    fn match_length(self, earlier: usize, place: usize) -> usize {
        let longest = self.length - place;
        let mut length = WORD;
        loop {
            let difference = u64::from_le_bytes(self.window(earlier + length))
                ^ u64::from_le_bytes(self.window(place + length));
            length += difference.trailing_zeros() as usize / 8;
            if difference != 0 || length >= longest {
                return length.min(longest);
            }
        }
    }
}

/// Gives the length of the elements.
#[inline(never)]
fn compress_fragment(
    fragment: Fragment<'_>,
    table: &mut [u16; 1 << HASH_BITS],
    room: &mut [u8; ELEMENT_PLACES + VECTOR],
) -> usize {
    let mut out = Elements { bytes: room, length: 0 };
    let mut done = 0;
    while let Some((place, earlier)) = fragment.find_match(table, done) {
        let length = fragment.match_length(earlier, place);
        out.literal(fragment, done, place - done);
        out.copy(place - earlier, length);
        done = place + length;
    }
    out.literal(fragment, done, fragment.length - done);
    out.length
}

/// The literals and copies of one fragment.
struct Elements<'a> {
    bytes: &'a mut [u8; ELEMENT_PLACES + VECTOR],
    length: usize,
}

impl Elements<'_> {
    /// Adds the first `count` of a few bytes. What comes next overwrites the others.
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N], count: usize) {
        self.bytes[self.length % ELEMENT_PLACES..][..N].copy_from_slice(&bytes);
        self.length += count;
    }

    /// Writes the lowest `count` bytes of a tag.
    #[inline(always)]
    fn tag(&mut self, tag: usize, count: usize) {
        self.put((tag as u32).to_le_bytes(), count);
    }

    /// Writes some bytes of the fragment, which may be none.
    #[inline(always)]
    fn literal(&mut self, fragment: Fragment<'_>, start: usize, length: usize) {
        let stated = length.wrapping_sub(1);
        if length <= VECTOR {
            // Whether there is a literal at all is hard to predict, so this does not branch on it.
            self.tag(stated << 2, usize::from(length > 0));
            return self.put(fragment.window::<VECTOR>(start), length);
        }
        match length {
            ..=60 => self.tag(stated << 2, 1),
            61..=256 => self.tag(60 << 2 | stated << 8, 2),
            _ => self.tag(61 << 2 | stated << 8, 3),
        }
        self.bytes[self.length..][..length].copy_from_slice(&fragment.bytes[start..][..length]);
        self.length += length;
    }

    #[inline(always)]
    fn copy(&mut self, distance: usize, mut length: usize) {
        let long_tag = |length: usize| 2 | (length - 1) << 2 | distance << 8;
        // An element has at most 64 bytes, and this leaves at least a word for the last.
        while length > 64 {
            self.tag(long_tag(60), 3);
            length -= 60;
        }
        let is_short = (length < 12) & (distance < 2048);
        let short_tag = 1 | (length - WORD) << 2 | (distance >> 8) << 5 | (distance & 255) << 8;
        let tag = std::hint::select_unpredictable(is_short, short_tag, long_tag(length));
        self.tag(tag, 3 - usize::from(is_short));
    }
}
