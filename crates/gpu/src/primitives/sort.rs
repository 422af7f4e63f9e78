//! Stable radix sort of unsigned keys, each with a 32-bit value.

use bytemuck::Pod;

use crate::layout::{
    DIGIT_BITS, DIGITS, MOST_SORTED, SORT_ITEMS_32, SORT_ITEMS_64, SORT_THREADS, SortArguments,
};
use crate::{Buffer, Device, Kernel, Module, Pointer, Result};

pub(super) static MODULE: Module = crate::module!("sort");

/// A short sort waits for its launches. So up to this many words, it has links for all passes, and
/// zeroes them at once.
const FEW_LINK_WORDS: usize = 1 << 15;

/// An integer type that can be sorted.
pub trait Key: Pod {
    /// How many keys a block sorts at a time.
    const TILE: usize;
}

impl Key for u32 {
    const TILE: usize = (SORT_THREADS * SORT_ITEMS_32) as usize;
}

impl Key for u64 {
    const TILE: usize = (SORT_THREADS * SORT_ITEMS_64) as usize;
}

/// A sort and its working memory, which is as large as its input.
pub struct Sort<K> {
    count_digits: Kernel<SortArguments>,
    pass: Kernel<SortArguments>,
    keys: Buffer<K>,
    values: Buffer<u32>,
    /// The histograms, and then the links of as many passes as fit.
    counters: Buffer<u32>,
    resident_blocks: usize,
}

impl<K: Key> Sort<K> {
    const BITS: u32 = size_of::<K>() as u32 * 8;
    const HISTOGRAM_WORDS: usize = size_of::<K>() * DIGITS as usize;

    /// Sets up for at most `capacity` pairs, which is less than 2^30.
    pub fn new(device: &Device, capacity: usize) -> Result<Self> {
        assert!(capacity <= MOST_SORTED as usize);
        let kernel =
            |name| Kernel::load(device, &MODULE, &format!("{name}_{}", Self::BITS), SORT_THREADS);
        Ok(Self {
            count_digits: kernel("count_digits")?,
            pass: kernel("sort_pass")?,
            keys: Buffer::new(device, capacity)?,
            values: Buffer::new(device, capacity)?,
            counters: Buffer::new(device, Self::counter_words(capacity))?,
            resident_blocks: device.info().multiprocessors as usize * 8,
        })
    }

    /// The device memory that it takes for at most `capacity` pairs.
    pub fn bytes(capacity: usize) -> usize {
        let pair = size_of::<K>() + size_of::<u32>();
        capacity * pair + Self::counter_words(capacity) * size_of::<u32>()
    }

    fn counter_words(capacity: usize) -> usize {
        let one_pass = Self::link_words(capacity);
        Self::HISTOGRAM_WORDS + one_pass.max(FEW_LINK_WORDS.min(size_of::<K>() * one_pass))
    }

    fn link_words(count: usize) -> usize {
        2 + count.div_ceil(K::TILE) * DIGITS as usize
    }

    /// Sorts the first `count` pairs by key. No key may have a bit set above its lowest `bits`.
    pub fn sort(
        &mut self,
        (keys, values): (&mut Buffer<K>, &mut Buffer<u32>),
        count: usize,
        bits: u32,
    ) -> Result<()> {
        assert!(count <= keys.len().min(values.len()).min(self.keys.len()) && bits <= Self::BITS);
        let tiles = count.div_ceil(K::TILE);
        let passes = bits.div_ceil(DIGIT_BITS);
        let link_words = Self::link_words(count);
        let room = (self.counters.len() - Self::HISTOGRAM_WORDS) / link_words;
        let passes_at_once = room.min(passes as usize);
        let links = Self::HISTOGRAM_WORDS..Self::HISTOGRAM_WORDS + passes_at_once * link_words;
        self.counters.zero(0..links.end)?;
        let mut arguments = SortArguments {
            keys: bytemuck::cast(keys.pointer()),
            values: values.pointer(),
            sorted_keys: bytemuck::cast(self.keys.pointer()),
            sorted_values: self.values.pointer(),
            histograms: self.counters.pointer(),
            links: Pointer::NULL,
            count: count as u32,
            pass: passes,
        };
        // SAFETY: all four arrays hold `count` items, and there is a histogram per key byte.
        unsafe { self.count_digits.launch(tiles.min(self.resident_blocks), &arguments)? };
        for pass in 0..passes {
            let turn = pass as usize % passes_at_once;
            if turn == 0 && pass > 0 {
                self.counters.zero(links.clone())?;
            }
            arguments.links = self.counters.pointer_at(links.start + turn * link_words);
            // SAFETY: as above, and no pass has used these links since they were zeroed.
            unsafe { self.pass.launch(tiles, &SortArguments { pass, ..arguments })? };
            std::mem::swap(&mut arguments.keys, &mut arguments.sorted_keys);
            std::mem::swap(&mut arguments.values, &mut arguments.sorted_values);
        }
        if passes % 2 == 1 {
            keys.copy_from(&self.keys, count)?;
            values.copy_from(&self.values, count)?;
        }
        Ok(())
    }
}
