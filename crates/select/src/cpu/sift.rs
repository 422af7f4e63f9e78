//! One thread's loops over a piece of an array. They are plain loops over a block of keys, which
//! the compiler makes vector code of. The twin of `kernels/sift.cuh`.

use std::ops::RangeInclusive;

use crate::coding::{Bits, Key};
use crate::layout::{Coding, FEW_WINDOWS, WINDOW_SLOTS, Window};
use crate::passes::Pair;
use crate::windows::Windows;

pub const BLOCK: usize = 256;
/// How many of a key's leading bits, among those that vary, start the search for its window.
const GUIDE_BITS: u32 = 14;

pub struct Tally<K> {
    pub bins: Vec<u64>,
    /// For sparse windows, the keys below each. They stand in for the bins of the gaps.
    pub below: [u64; FEW_WINDOWS as usize],
    pub count: u64,
    pub nans: u64,
    pub kept: Vec<K>,
}

impl<K> Tally<K> {
    pub fn new(bin_count: usize) -> Self {
        let bins = vec![0; bin_count];
        Self { bins, below: Default::default(), count: 0, nans: 0, kept: Vec::new() }
    }

    /// Counts a block of values, and gives their keys.
    #[inline(always)]
    pub fn read<'a, B: Bits<Key = K>>(
        &mut self,
        block: &[B],
        coding: &Coding,
        keys: &'a mut [K; BLOCK],
    ) -> &'a mut [K] {
        let mut nans = 0u32;
        for (key, &bits) in keys.iter_mut().zip(block) {
            *key = coding.key(bits);
            nans += u32::from(coding.is_nan(bits));
        }
        self.count += block.len() as u64;
        self.nans += u64::from(nans);
        &mut keys[..block.len()]
    }
}

pub struct Sieve<'a> {
    windows: &'a Windows,
    coding: Coding,
    /// For equal steps of keys from `base` on, the slot of the step's least key.
    guide: Vec<u8>,
    base: u64,
    shift: u32,
    /// How many halvings find the slot of any key in a step.
    depth: u32,
    /// The greatest key before each slot. Past the last slot it is the greatest of all.
    before: Vec<u64>,
}

impl<'a> Sieve<'a> {
    pub fn new(windows: &'a Windows, coding: Coding) -> Self {
        let lows = Vec::from_iter(windows.windows().iter().map(|window| window.low));
        // The first window may reach far below the data, so the steps start at the second.
        let base = lows[1.min(lows.len() - 1)];
        let shift = (64 - (lows[lows.len() - 1] - base).leading_zeros()).saturating_sub(GUIDE_BITS);
        let slot_of = |key: u64| lows.partition_point(|&low| low <= key) as u8;
        let steps = if windows.sparse { 0 } else { (lows[lows.len() - 1] - base) >> shift };
        let mut guide = Vec::from_iter((0..=steps).map(|step| slot_of(base + (step << shift))));
        guide[0] = slot_of(0);
        let ends = guide[1..].iter().copied().chain([lows.len() as u8]);
        let widest = guide.iter().zip(ends).map(|(start, end)| end - start).max().unwrap_or(0);
        let mut before = vec![u64::MAX; 2 * WINDOW_SLOTS as usize];
        before[1..].iter_mut().zip(&lows).for_each(|(key, low)| *key = low.wrapping_sub(1));
        Self { windows, coding, guide, base, shift, depth: 8 - widest.leading_zeros(), before }
    }

    #[inline(always)]
    pub fn sift<B: Bits>(&self, values: &[B], keep: bool, tally: &mut Tally<B::Key>) {
        let coding = self.coding;
        let mut keys = [Key::narrow(0); BLOCK];
        for block in values.chunks(BLOCK) {
            let keys = tally.read(block, &coding, &mut keys);
            if self.windows.sparse {
                self.compare(keys, keep, tally);
            } else {
                self.search(keys, keep, tally);
            }
        }
    }

    /// Compares all keys with the ends of each window, and bins only those inside.
    #[inline(always)]
    fn compare<K: Key>(&self, keys: &[K], keep: bool, tally: &mut Tally<K>) {
        for (window, total) in self.windows.windows().iter().zip(&mut tally.below) {
            let low = K::narrow(window.low);
            let span = K::narrow(window.span);
            *total += u64::from(keys.iter().fold(0u32, |below, &key| below + u32::from(key < low)));
            if window.span == 0 {
                let equal = keys.iter().fold(0u32, |equal, &key| equal + u32::from(key == low));
                tally.bins[window.first_bin as usize] += u64::from(equal);
                continue;
            }
            for_each_within(keys, low, span, |at| {
                let (bin, wanted) = window.bin(keys[at].into());
                tally.bins[bin] += 1;
                if wanted && keep {
                    tally.kept.push(keys[at]);
                }
            });
        }
    }

    /// Finds the slot of every key, with no branch that depends on it.
    #[inline(always)]
    fn search<K: Key>(&self, keys: &mut [K], keep: bool, tally: &mut Tally<K>) {
        let mut slots = [0u8; BLOCK];
        let last_step = self.guide.len() - 1;
        for (slot, &key) in slots.iter_mut().zip(&*keys) {
            let step = key.into().saturating_sub(self.base) >> self.shift;
            *slot = self.guide[last_step.min(step as usize)];
        }
        for level in (0..self.depth).rev() {
            let before: &[u64; 256] =
                self.before[1 << level..].first_chunk().expect("it is padded");
            for (slot, &key) in slots.iter_mut().zip(&*keys) {
                *slot += u8::from(key.into() > before[usize::from(*slot)]) << level;
            }
        }
        let windows: &[Window] = &self.windows.slots;
        let mut kept = 0;
        for (at, &slot) in slots[..keys.len()].iter().enumerate() {
            let (bin, wanted) = windows[usize::from(slot)].bin(keys[at].into());
            tally.bins[bin] += 1;
            keys[kept] = keys[at];
            kept += usize::from(wanted);
        }
        if keep {
            tally.kept.extend_from_slice(&keys[..kept]);
        }
    }
}

/// Visits the places of the keys from `low` to `low + span`, in a block where they are rare.
#[inline(always)]
pub fn for_each_within<K: Key>(keys: &[K], low: K, span: K, mut visit: impl FnMut(usize)) {
    let mut flags = [0u8; BLOCK];
    flags.iter_mut().zip(keys).for_each(|(flag, key)| *flag = u8::from(key.minus(low) <= span));
    for (number, flags) in flags.as_chunks::<64>().0[..keys.len().div_ceil(64)].iter().enumerate() {
        // Bit 8i + j stands for flag 8j + i, which spares a transposition.
        let words = flags.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        let mut mask = words.enumerate().fold(0, |mask, (at, word)| mask | word << at);
        while mask != 0 {
            let bit = mask.trailing_zeros() as usize;
            visit(number * 64 + bit % 8 * 8 + bit / 8);
            mask &= mask - 1;
        }
    }
}

/// Adds the pairs of the values that have these keys. The first value has index `first`.
#[inline(always)]
pub fn gather<B: Bits>(
    values: &[B],
    coding: &Coding,
    range: &RangeInclusive<u64>,
    first: u64,
    pairs: &mut Vec<Pair>,
) {
    let low = Key::narrow(*range.start());
    let span = Key::narrow(range.end() - range.start());
    let mut keys: [B::Key; BLOCK] = [low; BLOCK];
    for (block, first) in values.chunks(BLOCK).zip((first..).step_by(BLOCK)) {
        keys.iter_mut().zip(block).for_each(|(key, &bits)| *key = coding.key(bits));
        let visit = |at: usize| pairs.push([keys[at].into(), first + at as u64]);
        for_each_within(&keys[..block.len()], low, span, visit);
    }
}
