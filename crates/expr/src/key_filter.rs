//! The keys of one side of a join, as a filter for the scan of the other. Most rows without a partner are
//! then never built. `may_have_key` in `kernels/evaluate.cuh` must agree.

use std::fmt;

use column::Number;

/// So many bits to a key make few wrong hits. Dense keys, which most are, then make none.
const BITS_PER_KEY: usize = 64;
const LEAST_BITS: usize = 1 << 16;
const MOST_BITS: usize = 1 << 27;

/// A bit for each integer modulo its size, which is a power of two.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct KeyFilter {
    words: Vec<u64>,
}

impl KeyFilter {
    /// One with room for so many keys, and none yet.
    pub fn new(keys: usize) -> Self {
        let bits = (keys * BITS_PER_KEY).next_power_of_two().clamp(LEAST_BITS, MOST_BITS);
        Self { words: vec![0; bits / 64] }
    }

    #[inline(always)]
    fn place_of(&self, key: i64) -> (usize, u64) {
        ((key as usize / 64) & (self.words.len() - 1), 1 << (key as u64 % 64))
    }

    /// Adds a key.
    pub fn insert(&mut self, key: i64) {
        let (word, bit) = self.place_of(key);
        self.words[word] |= bit;
    }

    /// Whether a value that is present may equal one of its keys. It rules out only integers.
    #[inline(always)]
    pub(crate) fn may_have(&self, value: Number) -> bool {
        let (word, bit) = self.place_of(value.bits);
        (value.kind != 0) | (self.words[word] & bit != 0)
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }
}

impl fmt::Debug for KeyFilter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("KeyFilter").finish_non_exhaustive()
    }
}
