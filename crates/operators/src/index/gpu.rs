//! The GPU's index, which gives the CPU's pairs in the CPU's order. It is the host side of
//! `kernels/offload/offload.cu`.
//!
//! The GPU compares one word for each row. That is the key itself if it can be, and else a hash of the keys.
//! The threads then check each pair, and if two keys had one hash, the CPU does the work again.

use std::ops::Range;

use bytemuck::Zeroable;
use foldhash::fast::RandomState;
use gpu::primitives::{Scan, Sort};
use gpu::{Buffer, Result};
use rayon::prelude::*;

use super::{Pairs, RowSelection, hash_of, only_words};
use crate::keys::Key;
use crate::offload::layout::{
    self, ALL_PARTNERS, FIRST_PARTNER, HashIndex, LAST_PARTNER, ListArguments, MixArguments,
    ProbeArguments,
};
use crate::offload::{Cost, Gpu, MOST_ROWS, blocks};

/// As many as the kernel has room for.
const MOST_INEQUALITIES: usize = 2;
/// A thread's seconds to send a word or fetch a pair, to hash a key, and to check a key of a pair.
const COPYING: f64 = 3e-9;
const HASHING: f64 = 3e-9;
const CHECKING: f64 = 8e-9;
/// The seconds of a GPU of size 1 to list a row, and to probe with one. The second has the waits of a wave.
const LISTING: f64 = 0.15e-9;
const PROBING: f64 = 0.3e-9;

/// Some rows of a table, and its keys.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub keys: &'a [Key],
    pub rows: &'a RowSelection,
}

/// Which of its partners a row on the left wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Partners {
    All,
    First,
    Last,
}

/// A limit that a row on the left sets for a value of its partners.
pub struct Inequality<'a> {
    /// The rows on the right are listed in the order of these.
    pub values: &'a Key,
    pub limits: &'a Key,
    /// Whether the values must lie below the limit, and not above it.
    pub is_upper: bool,
    /// Whether they may equal it.
    pub is_inclusive: bool,
}

/// What the rows on the left look for among those on the right. Missing keys are equal.
pub struct Lookup<'a> {
    pub left: Side<'a>,
    pub right: Side<'a>,
    pub inequalities: Vec<Inequality<'a>>,
    pub partners: Partners,
}

/// The right side on the device.
struct Index {
    arguments: HashIndex,
    _hashes: Buffer<u64>,
    _places: Buffer<u32>,
    _starts: Buffer<u32>,
    /// Those of each inequality.
    values: Vec<Buffer<i64>>,
}

/// The device's memory for a wave of rows on the left, and for as many pairs.
struct Wave {
    words: Buffer<u64>,
    limits: Vec<Buffer<i64>>,
    firsts: Buffer<u32>,
    counts: Buffer<u32>,
    total: Buffer<u64>,
    scan: Scan,
    wrapped_total: Buffer<u32>,
    left: Buffer<u32>,
    right: Buffer<u32>,
}

/// Sends the values that a key of words has at some places of the rows.
fn send_values(
    gpu: &Gpu,
    to: &Buffer<i64>,
    key: &Key,
    rows: &RowSelection,
    places: Range<usize>,
) -> Result<()> {
    let words = key.words().expect("other inequalities are for the CPU");
    let value = |at: usize| words[rows.at(places.start + at) as usize];
    gpu.send(to, places.len(), &|share| share.map(value).collect())
}

impl Side<'_> {
    /// Whether each row's word can be its key.
    fn has_words(&self) -> bool {
        let is_whole = |key: &Key| !key.has_nulls() || matches!(self.rows, RowSelection::Listed(_));
        self.keys.is_empty() || only_words(self.keys).is_some() && is_whole(&self.keys[0])
    }

    /// Sends the words of the rows at some places. With a hasher, they are hashes.
    fn send(
        &self,
        gpu: &Gpu,
        to: &Buffer<u64>,
        places: Range<usize>,
        hasher: Option<&RandomState>,
    ) -> Result<()> {
        let words_of = |share: Range<usize>| {
            let rows = share.map(|at| self.rows.at(places.start + at));
            match (hasher, only_words(self.keys)) {
                (Some(hasher), _) => {
                    rows.map(|row| hash_of(self.keys, row, hasher) & gpu.hash_mask).collect()
                }
                (None, Some(words)) => rows.map(|row| words[row as usize] as u64).collect(),
                (None, None) => vec![0; rows.len()],
            }
        };
        gpu.send(to, places.len(), &words_of)
    }
}

impl Lookup<'_> {
    fn is_exact(&self) -> bool {
        self.left.has_words() && self.right.has_words()
    }

    /// Its cost if each row on the left has one partner, and one thread alone would take so many seconds.
    pub fn cost(&self, on_cpu: f64) -> Cost {
        let left = self.left.rows.len();
        let right = self.right.rows.len();
        let words = (left + right) * (1 + self.inequalities.len()) + left;
        let hashed_keys = if self.is_exact() { 0.0 } else { self.left.keys.len() as f64 };
        let per_key = (left + right) as f64 * HASHING + left as f64 * CHECKING;
        Cost {
            on_cpu,
            feeding: words as f64 * COPYING + hashed_keys * per_key,
            bytes: words * size_of::<u64>(),
            kernels: right as f64 * LISTING + left as f64 * PROBING,
        }
    }

    /// Gives the pairs to `take` in order, at most `wave_rows` at a time, for as long as that wants more.
    /// It gives false if the CPU must start again, as it must where there are more than `most`.
    pub fn run(
        &self,
        gpu: &Gpu,
        wave_rows: usize,
        most: usize,
        take: &mut dyn FnMut(Pairs) -> bool,
    ) -> Result<bool> {
        let left_rows = self.left.rows.len();
        let has_rows = left_rows > 0 && (1..=MOST_ROWS).contains(&self.right.rows.len());
        let compares_words = self.inequalities.iter().all(|own| own.values.words().is_some());
        if !has_rows || !compares_words || self.inequalities.len() > MOST_INEQUALITIES {
            return Ok(false);
        }
        let hasher = (!self.is_exact()).then(RandomState::default);
        let index = self.build(gpu, hasher.as_ref())?;
        let most_pairs = left_rows.saturating_mul(self.right.rows.len());
        let mut wave = Wave::new(gpu, wave_rows.min(most_pairs), self.inequalities.len())?;
        let wave_rows = wave.words.len();

        let mut total = 0;
        for start in (0..left_rows).step_by(wave_rows) {
            let places = start..left_rows.min(start + wave_rows);
            self.left.send(gpu, &wave.words, places.clone(), hasher.as_ref())?;
            let count = self.probe(gpu, &index, &mut wave, places.clone())?;
            total += count;
            // A wave's pairs are numbered in 32 bits.
            if total > most || count > u32::MAX as usize {
                return Ok(false);
            }
            for first in (0..count).step_by(wave_rows) {
                let mut found =
                    wave.list(gpu, &index, places.len(), first..count.min(first + wave_rows))?;
                found
                    .left
                    .par_iter_mut()
                    .for_each(|at| *at = self.left.rows.at(start + *at as usize));
                found.right = self.right.rows.at_all(found.right);
                if hasher.is_some() && !self.have_equal_keys(&found) {
                    return Ok(false);
                }
                if !take(found) {
                    return Ok(true);
                }
            }
        }
        Ok(true)
    }

    fn build(&self, gpu: &Gpu, hasher: Option<&RandomState>) -> Result<Index> {
        let count = self.right.rows.len();
        let mut hashes = Buffer::new(&gpu.device, count)?;
        let mut places = gpu.numbers(count)?;
        let mut sort = Sort::<u64>::new(&gpu.device, count)?;
        self.right.send(gpu, &hashes, 0..count, hasher)?;
        let mixing = MixArguments { words: hashes.pointer(), count: count as u64 };
        // SAFETY: the buffer has so many words.
        unsafe { gpu.kernels.mix_words.launch(blocks(count), &mixing)? };
        sort.sort((&mut hashes, &mut places), count, u64::BITS)?;
        drop(sort);

        let bucket_bits = count.max(2).ilog2();
        let starts = Buffer::new(&gpu.device, (1 << bucket_bits) + 1)?;
        let arguments = HashIndex {
            hashes: hashes.pointer(),
            places: places.pointer(),
            starts: starts.pointer(),
            count: count as u32,
            bucket_bits,
        };
        // SAFETY: the entries are sorted, and there is a start for each bucket and one more.
        unsafe { gpu.kernels.find_buckets.launch(blocks(starts.len()), &arguments)? };

        let mut values = Vec::new();
        for inequality in &self.inequalities {
            let own = Buffer::new(&gpu.device, count)?;
            send_values(gpu, &own, inequality.values, self.right.rows, 0..count)?;
            values.push(own);
        }
        Ok(Index { arguments, _hashes: hashes, _places: places, _starts: starts, values })
    }

    /// Finds the partners of the rows at some places, whose words the wave has. It gives their count.
    fn probe(
        &self,
        gpu: &Gpu,
        index: &Index,
        wave: &mut Wave,
        places: Range<usize>,
    ) -> Result<usize> {
        let mut inequalities = [layout::Inequality::zeroed(); MOST_INEQUALITIES];
        for (at, own) in self.inequalities.iter().enumerate() {
            send_values(gpu, &wave.limits[at], own.limits, self.left.rows, places.clone())?;
            inequalities[at] = layout::Inequality {
                values: index.values[at].pointer(),
                limits: wave.limits[at].pointer(),
                is_upper: own.is_upper.into(),
                is_inclusive: own.is_inclusive.into(),
            };
        }
        wave.total.zero(0..1)?;
        let arguments = ProbeArguments {
            index: index.arguments,
            words: wave.words.pointer(),
            firsts: wave.firsts.pointer(),
            counts: wave.counts.pointer(),
            total: wave.total.pointer(),
            inequalities,
            inequality_count: self.inequalities.len() as u64,
            count: places.len() as u32,
            wanted: match self.partners {
                Partners::All => ALL_PARTNERS,
                Partners::First => FIRST_PARTNER,
                Partners::Last => LAST_PARTNER,
            },
        };
        // SAFETY: the index is whole, the wave has room for these rows, and the total was just zeroed.
        unsafe { gpu.kernels.probe_index.launch(blocks(places.len()), &arguments)? };
        wave.scan.exclusive_sums(&mut wave.counts, places.len(), &mut wave.wrapped_total)?;
        Ok(wave.total.get(0)? as usize)
    }

    fn have_equal_keys(&self, pairs: &Pairs) -> bool {
        let keys = || self.left.keys.iter().zip(self.right.keys);
        let all = pairs.left.par_iter().zip(&pairs.right);
        all.all(|(&left, &right)| keys().all(|(own, other)| own.is_same(left, other, right)))
    }
}

impl Wave {
    /// Room for at most so many rows, or for as many as fit.
    fn new(gpu: &Gpu, rows: usize, inequalities: usize) -> Result<Self> {
        /// With fewer, the launches would take longer than the CPU.
        const LEAST_ROWS: usize = 1 << 12;
        let device = &gpu.device;
        // One byte is for the scan's own memory.
        let row_bytes = (1 + inequalities) * size_of::<u64>() + 4 * size_of::<u32>() + 1;
        let rows = rows.min((device.room()? / row_bytes).max(LEAST_ROWS));
        Ok(Self {
            words: Buffer::new(device, rows)?,
            limits: (0..inequalities).map(|_| Buffer::new(device, rows)).collect::<Result<_>>()?,
            firsts: Buffer::new(device, rows)?,
            counts: Buffer::new(device, rows)?,
            total: Buffer::new(device, 1)?,
            scan: Scan::new(device, rows)?,
            wrapped_total: Buffer::new(device, 1)?,
            left: Buffer::new(device, rows)?,
            right: Buffer::new(device, rows)?,
        })
    }

    /// Some of the pairs of so many rows that have probed, as numbers in the wave and places on the right.
    fn list(&self, gpu: &Gpu, index: &Index, rows: usize, pairs: Range<usize>) -> Result<Pairs> {
        assert!(pairs.len() <= self.left.len());
        let arguments = ListArguments {
            places: index.arguments.places,
            firsts: self.firsts.pointer(),
            pairs_before: self.counts.pointer(),
            left: self.left.pointer(),
            right: self.right.pointer(),
            rows: rows as u64,
            first_pair: pairs.start as u32,
            count: pairs.len() as u32,
        };
        // SAFETY: the counts were summed, these pairs are among them, and there is room for so many.
        unsafe { gpu.kernels.list_pairs.launch(blocks(pairs.len()), &arguments)? };
        Ok(Pairs {
            left: gpu.fetch(&self.left, pairs.len())?,
            right: gpu.fetch(&self.right, pairs.len())?,
        })
    }
}
