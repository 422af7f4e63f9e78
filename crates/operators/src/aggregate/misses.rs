//! The rows of a block that a probe of the table did not find, on their way to their groups.

use column::Cells;

use crate::aggregate::groups::Groups;
use crate::aggregate::key::{Hasher, Inline};

/// A key that was built: where it ends among the others, and its hash.
#[derive(Clone, Copy, Default)]
struct Built {
    end: usize,
    hash: u64,
}

#[derive(Default)]
pub struct Misses {
    /// They are in order.
    rows: Vec<u32>,
    built: Vec<Built>,
    words: Vec<u64>,
}

impl Misses {
    /// Lists the rows whose starts are 0, after it has zeroed those of empty texts. As a rule they are few, so it
    /// tests 64 at a time.
    #[inline(always)]
    pub fn list(&mut self, columns: &[Cells<'_>], starts: &mut [u32]) {
        // A short key takes an empty text for a missing one.
        for &row in columns.iter().flat_map(|cells| cells.empty_texts()) {
            starts[row as usize] = 0;
        }

        self.rows.clear();
        let (chunks, rest) = starts.as_chunks::<64>();
        for (first, chunk) in (0..).step_by(64).zip(chunks) {
            let mut zeros = column::bits_of_flags(chunk.map(|start| u8::from(start == 0)));
            while zeros != 0 {
                self.rows.push(first + zeros.trailing_zeros());
                zeros &= zeros - 1;
            }
        }
        for (row, &start) in (64 * chunks.len() as u32..).zip(rest) {
            if start == 0 {
                self.rows.push(row);
            }
        }
    }

    /// How many rows it has.
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// Finds or adds the groups of the rows for which `key_of` has a short key, and keeps the other rows. The
    /// probe has left their slots in the cache.
    #[inline(always)]
    pub fn settle_short_keys(
        &mut self,
        hasher: Hasher,
        groups: &mut Groups,
        starts: &mut [u32],
        key_of: impl Fn(usize) -> Option<Inline>,
    ) {
        let mut kept = 0;
        for at in 0..self.rows.len() {
            let row = self.rows[at];
            if let Some(key) = key_of(row as usize) {
                starts[row as usize] = groups.start_of(hasher.short(key), &key);
            } else {
                self.rows[kept] = row;
                kept += 1;
            }
        }
        self.rows.truncate(kept);
    }

    /// Has `build` append each row's key, and asks for their slots in the table that will be searched.
    #[inline(always)]
    pub fn build_keys(
        &mut self,
        hasher: Hasher,
        searched: Option<&Groups>,
        build: impl Fn(usize, &mut Vec<u64>),
    ) {
        self.words.clear();
        self.built.resize(self.rows.len(), Built::default());
        for (built, &row) in self.built.iter_mut().zip(&self.rows) {
            build(row as usize, &mut self.words);
            built.end = self.words.len();
        }

        let mut start = 0;
        for built in &mut self.built {
            built.hash = hasher.words(&self.words[start..built.end]);
            if let Some(groups) = searched {
                groups.prefetch_slot(built.hash);
            }
            start = built.end;
        }
    }

    /// Each row, with the hash and the words of the key that was built for it.
    #[inline(always)]
    pub fn keys(&self) -> impl Iterator<Item = (usize, u64, &[u64])> {
        let mut start = 0;
        self.rows.iter().zip(&self.built).map(move |(&row, &Built { end, hash })| {
            let key = &self.words[start..end];
            start = end;
            (row as usize, hash, key)
        })
    }
}
