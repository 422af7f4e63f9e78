//! The passes over one long array, shared among threads a piece at a time.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use gpu::Result;
use rayon::prelude::*;

use super::sift::{Sieve, Tally, gather};
use crate::coding::Bits;
use crate::grid::Grid;
use crate::layout::Coding;
use crate::passes::{Gathered, Passes, Sifted, Tuning, sample_index};
use crate::windows::Windows;

pub struct Threads<'a, B: Bits> {
    values: &'a [B],
    coding: Coding,
    tuning: Tuning,
    /// Each level of kept keys, as the threads left them.
    levels: Vec<Vec<Vec<B::Key>>>,
}

impl<'a, B: Bits> Threads<'a, B> {
    pub fn new(values: &'a [B], coding: Coding, tuning: Tuning) -> Self {
        Self { values, coding, tuning, levels: Vec::new() }
    }

    /// Has threads `sift` the pieces, and tells it to keep keys while there is `room`.
    fn sift_pieces<V: Sync>(
        &self,
        pieces: &[&[V]],
        bin_count: usize,
        room: u64,
        sift: impl Fn(&[V], bool, &mut Tally<B::Key>) + Sync,
    ) -> Vec<Tally<B::Key>> {
        let next = AtomicUsize::new(0);
        let kept = AtomicU64::new(0);
        let threads = rayon::current_num_threads().min(pieces.len()).max(1);
        let work = |_| {
            let mut tally = Tally::new(bin_count);
            while let Some(piece) = pieces.get(next.fetch_add(1, Relaxed)) {
                let keep = room > 0 && kept.load(Relaxed) <= room;
                let before = tally.kept.len();
                self.tuning.vectors.run(
                    #[inline(always)]
                    || sift(piece, keep, &mut tally),
                );
                kept.fetch_add((tally.kept.len() - before) as u64, Relaxed);
            }
            tally
        };
        (0..threads).into_par_iter().map(work).collect()
    }

    fn sift_windows<V: Bits<Key = B::Key>>(
        &self,
        pieces: &[&[V]],
        coding: Coding,
        windows: &Windows,
        room: u64,
    ) -> Vec<Tally<B::Key>> {
        let sieve = Sieve::new(windows, coding);
        self.sift_pieces(
            pieces,
            windows.bin_count,
            room,
            #[inline(always)]
            |piece, keep, tally| sieve.sift(piece, keep, tally),
        )
    }

    fn sift_grid(&mut self, grid: &Grid, wanted: Option<&[bool]>) -> Sifted {
        let pieces = Vec::from_iter(self.values.chunks(self.tuning.piece));
        let coding = self.coding;
        let room = if wanted.is_some() { self.room() } else { 0 };
        let tallies = self.sift_pieces(
            &pieces,
            grid.bin_count(),
            room,
            #[inline(always)]
            |piece, _, tally| super::grid::sift(piece, &coding, grid, wanted, tally),
        );
        self.add_up(tallies, room)
    }

    /// The kept keys become a level, if there was `room` for them.
    fn add_up(&mut self, tallies: Vec<Tally<B::Key>>, room: u64) -> Sifted {
        let mut sifted = Sifted { bins: vec![0; tallies[0].bins.len()], nans: 0, kept: None };
        let mut level = Vec::new();
        for tally in tallies {
            sifted.bins.iter_mut().zip(tally.bins).for_each(|(total, count)| *total += count);
            sifted.nans += tally.nans;
            level.push(tally.kept);
        }
        let kept = level.iter().map(|keys| keys.len() as u64).sum();
        if room > 0 && kept <= room {
            sifted.kept = Some(kept);
            self.levels.push(level);
        }
        sifted
    }
}

impl<B: Bits> Passes for Threads<'_, B> {
    fn sketch(&mut self, size: usize, places: &[u64]) -> Result<Vec<u64>> {
        Ok(sketch(self.values, &self.coding, size, places))
    }

    fn room(&self) -> u64 {
        (self.values.len() as u64 / 16).max(self.tuning.few_keys)
    }

    fn sift(&mut self, windows: &Windows, keep: bool) -> Result<Sifted> {
        let room = if keep { self.room() } else { 0 };
        let piece = self.tuning.piece;
        let mut tallies = match self.levels.last() {
            None => {
                let pieces = Vec::from_iter(self.values.chunks(piece));
                self.sift_windows(&pieces, self.coding, windows, room)
            }
            Some(level) => {
                let pieces = Vec::from_iter(level.iter().flat_map(|keys| keys.chunks(piece)));
                let coding = Coding::plain(size_of::<B::Key>());
                self.sift_windows(&pieces, coding, windows, room)
            }
        };
        if windows.sparse {
            for tally in &mut tallies {
                windows.fill_gaps(&mut tally.bins, &tally.below, tally.count);
            }
        }
        Ok(self.add_up(tallies, room))
    }

    fn count_grid(&mut self, grid: &Grid) -> Result<Sifted> {
        Ok(self.sift_grid(grid, None))
    }

    fn keep_grid(&mut self, grid: &Grid, wanted: &[bool]) -> Result<Option<u64>> {
        Ok(self.sift_grid(grid, Some(wanted)).kept)
    }

    fn fetch(&mut self) -> Result<Vec<u64>> {
        Ok(self.levels.last().into_iter().flatten().flatten().map(|&key| key.into()).collect())
    }

    fn release(&mut self) {
        self.levels.pop();
    }

    fn pair_room(&self) -> u64 {
        u64::MAX
    }

    fn gather(
        &mut self,
        indices: Range<u64>,
        keys: &RangeInclusive<u64>,
        room: u64,
    ) -> Result<Gathered> {
        let values = &self.values[indices.start as usize..indices.end as usize];
        let piece = self.tuning.piece;
        // Pieces are taken in order and always finished, so the least index is among those found.
        let next = AtomicUsize::new(0);
        let found = AtomicU64::new(0);
        let work = |_| {
            let mut pairs = Vec::new();
            while found.load(Relaxed) <= room {
                let number = next.fetch_add(1, Relaxed);
                let Some(values) = values.chunks(piece).nth(number) else { break };
                let first = indices.start + (number * piece) as u64;
                let before = pairs.len();
                self.tuning.vectors.run(
                    #[inline(always)]
                    || gather(values, &self.coding, keys, first, &mut pairs),
                );
                found.fetch_add((pairs.len() - before) as u64, Relaxed);
            }
            pairs
        };
        let threads = rayon::current_num_threads().min(values.len().div_ceil(piece));
        let pairs = Vec::from_par_iter((0..threads).into_par_iter().map(work)).concat();
        Ok(match pairs.iter().map(|pair| pair[1]).min() {
            Some(first) if pairs.len() as u64 > room => Gathered::TooMany(first),
            _ => Gathered::All(pairs),
        })
    }
}

/// The keys at `places` in a sorted sample of `values`.
pub fn sketch<B: Bits>(values: &[B], coding: &Coding, size: usize, places: &[u64]) -> Vec<u64> {
    let key = |number| coding.key(values[sample_index(number, size, values.len() as u64) as usize]);
    let mut sample: Vec<_> = (0..size).into_par_iter().with_min_len(1 << 12).map(key).collect();
    sample.par_sort_unstable();
    places.iter().map(|&place| sample[place as usize].into()).collect()
}
