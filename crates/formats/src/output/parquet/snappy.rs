//! Compresses with Snappy. The twin of `kernels/compress.cuh`, so it tries places in rounds of 32.
//!
//! Whether a place starts a match cannot be predicted, and each try waits for the one before it. So a try has
//! no branch, and several fragments take turns. Their elements are written once all matches are listed.

use std::hint::select_unpredictable;

use bytemuck::{Zeroable, zeroed_box};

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

/// How many fragments take turns.
const TOGETHER: usize = 4;
/// A power of two that no fragment's count of matches reaches.
const MATCH_PLACES: usize = PLACES / WORD;

/// How far apart the places of each round without a match are. What has not compressed so far is hurried over.
const STEPS: [usize; 32] = {
    let mut steps = [1; 32];
    let mut round = 1;
    while round < steps.len() {
        steps[round] = steps[round - 1] + 1 + steps[round - 1] / 2;
        round += 1;
    }
    steps
};

/// Memory for one thread's work. A vector fits at any place in its buffers, so that the remainder by a
/// constant stands in for each check of their bounds.
pub struct Compressor {
    fragments: Box<[Fragment; TOGETHER]>,
    elements: Box<[u8; ELEMENT_PLACES + VECTOR]>,
}

impl Default for Compressor {
    fn default() -> Self {
        Self { fragments: zeroed_box(), elements: zeroed_box() }
    }
}

impl Compressor {
    pub fn compress(&mut self, body: &[u8], out: &mut Vec<u8>) {
        put_varint(body.len() as u64, out);
        for bytes in body.chunks(TOGETHER * PLACES) {
            for (fragment, own) in self.fragments.iter_mut().zip(bytes.chunks(PLACES)) {
                fragment.load(own);
            }
            let count = bytes.len().div_ceil(PLACES);
            let searches = if count == TOGETHER {
                search_together(&mut self.fragments)
            } else {
                Default::default()
            };
            for (fragment, mut search) in self.fragments[..count].iter_mut().zip(searches) {
                while fragment.has_word_at(search.place) {
                    fragment.try_place(&mut search);
                }
                let length = fragment.write_elements(search.matches, &mut self.elements);
                out.extend_from_slice(&self.elements[..length]);
            }
        }
    }
}

/// How far the search of a fragment has come.
#[derive(Clone, Copy, Default)]
struct Search {
    place: usize,
    /// How many places were tried since the last match.
    misses: usize,
    matches: usize,
}

/// Searches all fragments until one has ended.
#[inline(never)]
fn search_together(fragments: &mut [Fragment; TOGETHER]) -> [Search; TOGETHER] {
    let mut searches = [Search::default(); TOGETHER];
    while fragments.iter().zip(&searches).all(|(own, search)| own.has_word_at(search.place)) {
        for (fragment, search) in fragments.iter_mut().zip(&mut searches) {
            fragment.try_place(search);
        }
    }
    searches
}

/// Bytes that have come before. Their length may reach past the fragment's end.
#[derive(Clone, Copy, Zeroable)]
struct Match {
    place: u16,
    earlier: u16,
    length: u32,
}

/// What is compressed by itself.
#[derive(Zeroable)]
struct Fragment {
    /// Any bytes may follow its `length`.
    bytes: [u8; PLACES + VECTOR],
    length: usize,
    /// For each hash, the last place that had it.
    table: [u16; 1 << HASH_BITS],
    matches: [Match; MATCH_PLACES],
}

impl Fragment {
    fn load(&mut self, bytes: &[u8]) {
        self.bytes[..bytes.len()].copy_from_slice(bytes);
        self.length = bytes.len();
        self.table.fill(0);
    }

    #[inline(always)]
    fn has_word_at(&self, place: usize) -> bool {
        place + WORD <= self.length
    }

    #[inline(always)]
    fn window<const N: usize>(&self, place: usize) -> [u8; N] {
        *self.bytes[place % PLACES..].first_chunk().expect("a vector fits at any place")
    }

    /// How many bytes are alike at the start of the vectors at two places.
    #[inline(always)]
    fn alike(&self, earlier: usize, place: usize) -> usize {
        let difference =
            u128::from_le_bytes(self.window(earlier)) ^ u128::from_le_bytes(self.window(place));
        difference.trailing_zeros() as usize / 8
    }

    /// The length of a match whose first vectors are alike. The first place only matches itself.
    #[inline(always)]
    fn long_match(&self, earlier: usize, place: usize) -> usize {
        if earlier == place {
            return 0;
        }
        let mut length = VECTOR;
        loop {
            let more = self.alike(earlier + length, place + length);
            length += more;
            if more < VECTOR || place + length >= self.length {
                return length;
            }
        }
    }

    /// Lists a match if the word at the search's place has come before, and moves on.
    #[inline(always)]
    fn try_place(&mut self, search: &mut Search) {
        let place = search.place;
        let word = u32::from_le_bytes(self.window(place));
        let hash = word.wrapping_mul(HASH_FACTOR) >> (32 - HASH_BITS);
        let earlier = std::mem::replace(&mut self.table[hash as usize], place as u16);
        let mut length = self.alike(earlier.into(), place);
        if length == VECTOR {
            length = self.long_match(earlier.into(), place);
        }

        // The next try overwrites what is no match.
        self.matches[search.matches % MATCH_PLACES] =
            Match { place: place as u16, earlier, length: length as u32 };
        let is_match = length >= WORD;
        let step = STEPS[search.misses / ROUND % STEPS.len()];
        search.matches += usize::from(is_match);
        search.place += select_unpredictable(is_match, length, step);
        search.misses = select_unpredictable(is_match, 0, search.misses + 1);
    }

    /// Writes so many matches and the bytes between them, and gives the length of that.
    #[inline(never)]
    fn write_elements(&self, matches: usize, room: &mut [u8; ELEMENT_PLACES + VECTOR]) -> usize {
        let mut out = Elements { bytes: room, length: 0 };
        let mut done = 0;
        for found in &self.matches[..matches] {
            let place = usize::from(found.place);
            let length = (found.length as usize).min(self.length - place);
            out.literal(self, done, place - done);
            out.copy(place - usize::from(found.earlier), length);
            done = place + length;
        }
        out.literal(self, done, self.length - done);
        out.length
    }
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
    fn literal(&mut self, fragment: &Fragment, start: usize, length: usize) {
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
        let tag = select_unpredictable(is_short, short_tag, long_tag(length));
        self.tag(tag, 3 - usize::from(is_short));
    }
}
