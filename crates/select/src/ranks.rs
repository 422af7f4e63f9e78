//! Finds the keys of many ranks in the same passes over one array.
//!
//! Each rank lies in a cell: a range of keys, with exact counts of the keys below it and in it. A
//! pass divides cells into bins, and a rank's bin is its next cell. A cell of one key is an answer.

use std::ops::{Range, RangeInclusive};

use gpu::Result;

use crate::bins::Bins;
use crate::grid::Grid;
use crate::layout::Coding;
use crate::passes::{Passes, Sifted, Tuning};
use crate::sketch::Sketch;
use crate::windows::{MOST_WINDOWS, Windows};

struct Cell {
    keys: RangeInclusive<u64>,
    below: u64,
    count: u64,
    /// Which of the search's ranks lie in it.
    ranks: Range<usize>,
}

struct Search<'a> {
    passes: &'a mut dyn Passes,
    sketch: Sketch,
    last: u64,
    few_keys: u64,
    /// In order, and each once.
    ranks: Vec<u64>,
    keys: Vec<u64>,
}

/// Fills `slots` with keys of the `count` values, and gives the number of NaNs. For that number,
/// or a guess at it, `choose` puts in each slot the rank that is wanted there.
pub fn find(
    passes: &mut dyn Passes,
    coding: &Coding,
    count: u64,
    tuning: &Tuning,
    choose: &dyn Fn(u64, &mut [u64]),
    slots: &mut [u64],
) -> Result<u64> {
    let last = coding.last();
    let (sketch, (windows, expected)) = if count <= tuning.few_keys {
        (Sketch::default(), (Windows::new(&[0..=last], 1.0), count))
    } else {
        let sketch = Sketch::take(passes, count)?;
        choose(if coding.nan == last { sketch.nans(coding, count) } else { 0 }, slots);
        let bracket = sketch.bracket(slots, count, last);
        (sketch, bracket)
    };
    let fits = expected <= passes.room();
    let grid = if fits || windows.sparse { None } else { sketch.grid() };
    let mut sifted = match &grid {
        Some(grid) => passes.count_grid(grid)?,
        None => passes.sift(&windows, fits)?,
    };
    choose(sifted.nans, slots);
    let mut ranks = slots.to_vec();
    ranks.sort_unstable();
    ranks.dedup();
    let whole = Cell { keys: 0..=last, below: 0, count, ranks: 0..ranks.len() };
    let keys = vec![0; ranks.len()];
    let mut search = Search { passes, sketch, last, few_keys: tuning.few_keys, ranks, keys };
    let bins: &dyn Bins = if let Some(grid) = &grid { grid } else { &windows };
    let cells = search.divide(&[whole], bins, &sifted);
    let missed = || cells.iter().any(|cell| !windows.holds(*cell.keys.start()));
    if let Some(grid) = &grid {
        sifted.kept = search.keep(&cells, grid)?;
    } else if sifted.kept.take_if(|_| missed()).is_some() {
        search.passes.release();
    }
    search.settle(cells, count, sifted.kept)?;
    for slot in slots {
        *slot = search.keys[search.ranks.partition_point(|rank| rank < slot)];
    }
    Ok(sifted.nans)
}

impl Search<'_> {
    /// Answers the ranks that a pass has found the very key of, and gives the cells of the others.
    fn divide(&mut self, cells: &[Cell], bins: &dyn Bins, sifted: &Sifted) -> Vec<Cell> {
        let mut divided = Vec::new();
        for cell in cells {
            let mut number = bins.bin_of(*cell.keys.start());
            let mut below = cell.below;
            let mut first = cell.ranks.start;
            while first < cell.ranks.end {
                while below + sifted.bins[number] <= self.ranks[first] {
                    below += sifted.bins[number];
                    number += 1;
                }
                let keys = bins.keys_of(number, self.last);
                let count = sifted.bins[number];
                let end = self.ranks.partition_point(|&rank| rank < below + count);
                if keys.start() == keys.end() {
                    self.keys[first..end].fill(*keys.start());
                } else {
                    divided.push(Cell { keys, below, count, ranks: first..end });
                }
                first = end;
            }
        }
        divided
    }

    /// Keeps the keys of `cells`, which are bins of the grid, and counts them, if they fit.
    fn keep(&mut self, cells: &[Cell], grid: &Grid) -> Result<Option<u64>> {
        if !(1..=self.passes.room()).contains(&cells.iter().map(|cell| cell.count).sum()) {
            return Ok(None);
        }
        let mut wanted = vec![false; grid.bin_count()];
        cells.iter().for_each(|cell| wanted[grid.bin_of(*cell.keys.start())] = true);
        self.passes.keep_grid(grid, &wanted)
    }

    /// Answers the ranks of `cells`. The last pass read `size` keys, and may have kept some.
    fn settle(&mut self, cells: Vec<Cell>, size: u64, kept: Option<u64>) -> Result<()> {
        if kept.is_some_and(|kept| kept <= self.few_keys) && !cells.is_empty() {
            self.sort_kept(&cells)?;
        } else {
            self.refine(&cells, kept.unwrap_or(size))?;
        }
        if kept.is_some() {
            self.passes.release();
        }
        Ok(())
    }

    fn sort_kept(&mut self, cells: &[Cell]) -> Result<()> {
        let mut kept = self.passes.fetch()?;
        kept.retain(|key| {
            let at = cells.partition_point(|cell| cell.keys.end() < key);
            cells.get(at).is_some_and(|cell| cell.keys.start() <= key)
        });
        kept.sort_unstable();
        let mut first = 0;
        for cell in cells {
            for at in cell.ranks.clone() {
                self.keys[at] = kept[(first + self.ranks[at] - cell.below) as usize];
            }
            first += cell.count;
        }
        Ok(())
    }

    /// Makes passes over the top level, of `size` keys, for as many cells at a time as fit.
    fn refine(&mut self, mut cells: &[Cell], size: u64) -> Result<()> {
        // If it takes several passes anyway, each had better be the last over this level.
        let room = self.passes.room();
        let most_keys = if cells.len() > MOST_WINDOWS { room.max(size / 32) } else { u64::MAX };
        while !cells.is_empty() {
            let mut ranges = Vec::new();
            let mut taken = 0;
            let mut count = 0;
            for cell in cells {
                let cut = self.sketch.cut(&cell.keys);
                let fits =
                    ranges.len() + cut.len() <= MOST_WINDOWS && count + cell.count <= most_keys;
                if taken > 0 && !fits {
                    break;
                }
                ranges.extend(cut);
                taken += 1;
                count += cell.count;
            }
            let windows = Windows::new(&ranges, count as f64 / size as f64);
            let keep = count <= room && (count <= size / 2 || count <= self.few_keys);
            let sifted = self.passes.sift(&windows, keep)?;
            let divided = self.divide(&cells[..taken], &windows, &sifted);
            self.settle(divided, size, sifted.kept)?;
            cells = &cells[taken..];
        }
        Ok(())
    }
}
