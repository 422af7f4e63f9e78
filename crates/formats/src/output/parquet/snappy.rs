//! Compresses with Snappy. The twin of `kernels/compress.cuh`, so it tries places in rounds of 32.

use super::packing::put_varint;
use crate::layout::{FRAGMENT_BYTES, HASH_BITS, HASH_FACTOR};

const ROUND: usize = 32;
/// A match starts with so many equal bytes.
const WORD: usize = 4;
/// A literal up to this long is copied as one vector.
const VECTOR: usize = 16;

/// The most bytes that a fragment of this length compresses to.
pub fn most_compressed(length: usize) -> usize {
    length + length / 6 + 2 * VECTOR
}

/// Memory for one thread's work.
pub struct Compressor {
    /// For each hash, the last place that had it.
    table: Box<[u16; 1 << HASH_BITS]>,
    elements: Vec<u8>,
}

impl Default for Compressor {
    fn default() -> Self {
        Self { table: [0; 1 << HASH_BITS].into(), elements: Vec::new() }
    }
}

impl Compressor {
    pub fn compress(&mut self, body: &[u8], out: &mut Vec<u8>) {
        put_varint(body.len() as u64, out);
        for fragment in body.chunks(FRAGMENT_BYTES as usize) {
            let room = most_compressed(fragment.len());
            if self.elements.len() < room {
                self.elements.resize(room, 0);
            }
            self.table.fill(0);
            let mut elements = Elements { bytes: &mut self.elements, length: 0 };
            compress_fragment(fragment, &mut self.table, &mut elements);
            out.extend_from_slice(&elements.bytes[..elements.length]);
        }
    }
}

#[inline(always)]
fn word_at(bytes: &[u8], place: usize) -> u32 {
    u32::from_le_bytes(*bytes[place..place + WORD].first_chunk().expect("it has that length"))
}

/// The next place from `place` on whose word has come before, and where it came.
#[inline(always)]
fn find_match(
    fragment: &[u8],
    table: &mut [u16; 1 << HASH_BITS],
    mut place: usize,
) -> Option<(usize, usize)> {
    let mut step = 1;
    loop {
        for _ in 0..ROUND {
            if place + WORD > fragment.len() {
                return None;
            }
            let word = word_at(fragment, place);
            let slot = &mut table[(word.wrapping_mul(HASH_FACTOR) >> (32 - HASH_BITS)) as usize];
            let earlier = usize::from(std::mem::replace(slot, place as u16));
            if word_at(fragment, earlier) == word && earlier < place {
                return Some((place, earlier));
            }
            place += step;
        }
        // What has not compressed so far is hurried over.
        step += 1 + step / 2;
    }
}

/// How many bytes the two start with alike. The first is the longer.
#[inline(always)]
fn common_length(earlier: &[u8], later: &[u8]) -> usize {
    let mut length = 0;
    for (earlier, later) in earlier.as_chunks().0.iter().zip(later.as_chunks().0) {
        let difference = u64::from_le_bytes(*earlier) ^ u64::from_le_bytes(*later);
        if difference != 0 {
            return length + difference.trailing_zeros() as usize / 8;
        }
        length += size_of::<u64>();
    }
    length + earlier[length..].iter().zip(&later[length..]).take_while(|(a, b)| a == b).count()
}

fn compress_fragment(fragment: &[u8], table: &mut [u16; 1 << HASH_BITS], out: &mut Elements<'_>) {
    let mut done = 0;
    while let Some((place, earlier)) = find_match(fragment, table, done) {
        let length = WORD + common_length(&fragment[earlier + WORD..], &fragment[place + WORD..]);
        out.literal(&fragment[done..], place - done);
        out.copy(place - earlier, length);
        done = place + length;
    }
    out.literal(&fragment[done..], fragment.len() - done);
}

/// The literals and copies of one fragment.
struct Elements<'a> {
    bytes: &'a mut [u8],
    length: usize,
}

impl Elements<'_> {
    /// Writes the lowest `count` bytes of a tag.
    #[inline(always)]
    fn tag(&mut self, tag: usize, count: usize) {
        self.bytes[self.length..self.length + 4].copy_from_slice(&(tag as u32).to_le_bytes());
        self.length += count;
    }

    /// Writes the first `length` of some bytes, which may be none.
    #[inline(always)]
    fn literal(&mut self, from: &[u8], length: usize) {
        let stated = length.wrapping_sub(1);
        match from.first_chunk::<VECTOR>() {
            Some(vector) if length <= VECTOR => {
                // Whether there is a literal at all is hard to predict, so this does not branch on it.
                self.tag(stated << 2, usize::from(length > 0));
                self.bytes[self.length..self.length + VECTOR].copy_from_slice(vector);
            }
            _ => {
                match length {
                    0 => {}
                    1..=60 => self.tag(stated << 2, 1),
                    61..=256 => self.tag(60 << 2 | stated << 8, 2),
                    _ => self.tag(61 << 2 | stated << 8, 3),
                }
                self.bytes[self.length..self.length + length].copy_from_slice(&from[..length]);
            }
        }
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
