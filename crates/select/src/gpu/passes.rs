//! The host side of `kernels/select.cu`: the passes over one long array.

use std::ops::{Range, RangeInclusive};

use gpu::{Device, Kernel, Module, Result};

use super::Memory;
use super::source::Source;
use crate::cpu;
use crate::grid::Grid;
use crate::layout::*;
use crate::passes::{Gathered, Passes, Sifted};
use crate::values::Place;
use crate::windows::Windows;

pub static MODULE: Module = gpu::module!("select");

/// Each for keys of 32 bits and of 64.
pub struct Kernels {
    sift_few: [Kernel<SiftArguments>; 2],
    sift_many: [Kernel<SiftArguments>; 2],
    count_grid: [Kernel<GridArguments>; 2],
    keep_grid: [Kernel<GridArguments>; 2],
    gather: [Kernel<GatherArguments>; 2],
}

impl Kernels {
    pub fn load(device: &Device) -> Result<Self> {
        fn both<A: bytemuck::NoUninit>(device: &Device, name: &str) -> Result<[Kernel<A>; 2]> {
            let load =
                |bits| Kernel::load(device, &MODULE, &format!("{name}_{bits}"), SIFT_THREADS);
            Ok([load(32)?, load(64)?])
        }
        Ok(Self {
            sift_few: both(device, "sift_few")?,
            sift_many: both(device, "sift_many")?,
            count_grid: both(device, "count_grid")?,
            keep_grid: both(device, "keep_grid")?,
            gather: both(device, "gather_keys")?,
        })
    }
}

pub struct Launches<'a, 'b> {
    memory: &'a mut Memory,
    source: &'a mut Source<'b>,
    range: Range<usize>,
    coding: Coding,
    /// For each level of kept keys, its first word in the arena and its count.
    levels: Vec<(usize, usize)>,
}

impl<'a, 'b> Launches<'a, 'b> {
    pub(super) fn new(
        memory: &'a mut Memory,
        source: &'a mut Source<'b>,
        range: Range<usize>,
        coding: Coding,
    ) -> Self {
        Self { memory, source, range, coding, levels: Vec::new() }
    }

    fn words(&self, first: usize, count: usize) -> Range<usize> {
        first..first + (count * self.coding.key_bytes()).div_ceil(8)
    }

    fn first_free_word(&self) -> usize {
        self.levels.last().map_or(0, |&(first, count)| self.words(first, count).end)
    }

    /// Counts the array's keys in the bins of a grid, or else keeps those of the `wanted` bins.
    fn sift_grid(&mut self, grid: &Grid, wanted: Option<&[bool]>) -> Result<Sifted> {
        assert!(self.levels.is_empty());
        let (room, bins) = if wanted.is_some() { (self.room(), 0) } else { (0, grid.bin_count()) };
        let memory = &mut *self.memory;
        memory.totals.zero(0..TOTAL_BINS as usize + bins)?;
        memory.staging.send(&memory.forms, 0, &grid.forms)?;
        let kernels = match wanted {
            Some(wanted) => {
                memory.staging.send(&memory.wanted, 0, bytemuck::cast_slice(wanted))?;
                &memory.kernels.keep_grid
            }
            None => &memory.kernels.count_grid,
        };
        self.source.for_each_stretch(self.range.clone(), |array, _| {
            let arguments = GridArguments {
                array,
                forms: memory.forms.pointer(),
                wanted: memory.wanted.pointer(),
                totals: memory.totals.pointer(),
                kept: bytemuck::cast(memory.arena.pointer()),
                room,
                low: grid.low,
                high: grid.high,
                shift: grid.shift.into(),
                stretches: grid.forms.len() as u32,
                bin_count: grid.bin_count() as u32,
            };
            let kernel = &kernels[usize::from(array.coding.width == 8)];
            // SAFETY: the source vouches for the array. `Grid` keeps within the stretches and the
            // bins, and the room is the arena's.
            unsafe { kernel.launch(blocks(&memory.device, &array), &arguments) }
        })?;
        Ok(self.add_up(bins, room)?.0)
    }

    /// What a pass with so many bins found, and its other totals. The kept keys become a level, if
    /// there was `room` for them.
    fn add_up(&mut self, bin_count: usize, room: u64) -> Result<(Sifted, Vec<u64>)> {
        let memory = &mut *self.memory;
        let mut totals =
            memory.staging.fetch_all(&memory.totals, 0..TOTAL_BINS as usize + bin_count)?;
        let bins = totals.split_off(TOTAL_BINS as usize);
        let kept = Some(totals[TOTAL_KEPT as usize]).filter(|&kept| room > 0 && kept <= room);
        self.levels.extend(kept.map(|kept| (self.first_free_word(), kept as usize)));
        Ok((Sifted { bins, nans: totals[TOTAL_NANS as usize], kept }, totals))
    }
}

/// Enough blocks to fill the GPU once. Each takes tile after tile.
fn blocks(device: &Device, array: &Array) -> usize {
    let tile = (SIFT_THREADS * SIFT_BYTES) as usize / array.coding.key_bytes();
    (array.end as usize).div_ceil(tile).min(2 * device.info().multiprocessors as usize)
}

impl Passes for Launches<'_, '_> {
    fn sketch(&mut self, size: usize, places: &[u64]) -> Result<Vec<u64>> {
        if let Place::Host(bytes) = self.source.place {
            let width = self.coding.width as usize;
            let bytes = &bytes[self.range.start * width..self.range.end * width];
            return Ok(cpu::sketch(bytes, &self.coding, size, places));
        }
        let array = self.source.array(self.range.clone())?;
        self.memory.samplers.sketch(array, size, places, &mut self.memory.staging)
    }

    fn room(&self) -> u64 {
        let words = self.memory.arena.len() - self.first_free_word();
        LAUNCH_VALUES.min((words * 8 / self.coding.key_bytes()) as u64)
    }

    fn sift(&mut self, windows: &Windows, keep: bool) -> Result<Sifted> {
        let room = if keep { self.room() } else { 0 };
        let first = self.first_free_word();
        let memory = &mut *self.memory;
        let words = TOTAL_BINS as usize + windows.bin_count;
        memory.totals.zero(0..words)?;
        memory.staging.send(&memory.windows, 0, &windows.slots)?;
        let kernels =
            if windows.sparse { &memory.kernels.sift_few } else { &memory.kernels.sift_many };
        let launch = |array: Array, _| {
            let arguments = SiftArguments {
                array,
                windows: memory.windows.pointer(),
                totals: memory.totals.pointer(),
                kept: bytemuck::cast(memory.arena.pointer_at(first)),
                room,
                window_count: windows.windows().len() as u32,
                bin_count: windows.bin_count as u32,
            };
            let kernel = &kernels[usize::from(array.coding.width == 8)];
            // SAFETY: the array is the source's or a level's. `Windows` keeps within the slots and
            // the bins, and the room is what the arena has above the levels.
            unsafe { kernel.launch(blocks(&memory.device, &array), &arguments) }
        };
        let count = match self.levels.last() {
            Some(&(word, count)) => {
                let address = bytemuck::cast(memory.arena.pointer_at(word));
                launch(Array::at(address, count, Coding::plain(self.coding.key_bytes())), 0)?;
                count
            }
            None => {
                self.source.for_each_stretch(self.range.clone(), launch)?;
                self.range.len()
            }
        };
        let (mut sifted, totals) = self.add_up(windows.bin_count, room)?;
        if windows.sparse {
            windows.fill_gaps(&mut sifted.bins, &totals[TOTAL_BELOW as usize..], count as u64);
        }
        Ok(sifted)
    }

    fn count_grid(&mut self, grid: &Grid) -> Result<Sifted> {
        self.sift_grid(grid, None)
    }

    fn keep_grid(&mut self, grid: &Grid, wanted: &[bool]) -> Result<Option<u64>> {
        Ok(self.sift_grid(grid, Some(wanted))?.kept)
    }

    fn fetch(&mut self) -> Result<Vec<u64>> {
        let (first, count) = *self.levels.last().expect("keys were kept");
        let words = self.words(first, count);
        let words = self.memory.staging.fetch_all(&self.memory.arena, words)?;
        Ok(match self.coding.key_bytes() {
            4 => bytemuck::cast_slice::<_, u32>(&words)[..count]
                .iter()
                .map(|&key| key.into())
                .collect(),
            _ => words,
        })
    }

    fn release(&mut self) {
        self.levels.pop();
    }

    fn pair_room(&self) -> u64 {
        self.memory.arena.len() as u64 / 2
    }

    fn gather(
        &mut self,
        indices: Range<u64>,
        keys: &RangeInclusive<u64>,
        room: u64,
    ) -> Result<Gathered> {
        assert!(self.levels.is_empty() && room <= self.pair_room());
        let memory = &mut *self.memory;
        let start = self.range.start;
        memory.totals.zero(0..TOTAL_BINS as usize)?;
        let range = start + indices.start as usize..start + indices.end as usize;
        self.source.for_each_stretch(range, |array, first| {
            let arguments = GatherArguments {
                array,
                totals: memory.totals.pointer(),
                pairs: memory.arena.pointer(),
                room,
                first_index: (first - start) as u64,
                low: *keys.start(),
                span: keys.end() - keys.start(),
            };
            let kernel = &memory.kernels.gather[usize::from(array.coding.width == 8)];
            // SAFETY: the source vouches for the array, and the room was checked above.
            unsafe { kernel.launch(blocks(&memory.device, &array), &arguments) }
        })?;
        let totals = memory.totals.to_vec(0..TOTAL_BINS as usize)?;
        if totals[TOTAL_KEPT as usize] > room {
            return Ok(Gathered::TooMany(!totals[TOTAL_FIRST as usize]));
        }
        let words = memory.arena.to_vec(0..2 * totals[TOTAL_KEPT as usize] as usize)?;
        Ok(Gathered::All(words.as_chunks().0.to_vec()))
    }
}
