//! One thread's loops over a piece of an array, with a grid. The twin of `kernels/grid.cuh`.

use super::sift::{BLOCK, Tally};
use crate::coding::{Bits, Key};
use crate::grid::Grid;
use crate::layout::Coding;

/// Counts the keys in their bins, or else keeps those of the `wanted` bins.
#[inline(always)]
pub fn sift<B: Bits>(
    values: &[B],
    coding: &Coding,
    grid: &Grid,
    wanted: Option<&[bool]>,
    tally: &mut Tally<B::Key>,
) {
    let mut keys = [Key::narrow(0); BLOCK];
    let mut bins = [0; BLOCK];
    let low: B::Key = Key::narrow(grid.low);
    let high: B::Key = Key::narrow(grid.high);
    let forms = &grid.forms[..];
    let shift = grid.shift;
    let last = forms.len().checked_sub(1).expect("a grid has a stretch");
    for block in values.chunks(BLOCK) {
        let keys = tally.read(block, coding, &mut keys);
        for (bin, &key) in bins.iter_mut().zip(&*keys) {
            let offset: u64 = key.max(low).min(high).minus(low).into();
            *bin = Grid::bin_at(forms[last.min((offset >> shift) as usize)], offset);
        }
        let bins = bins[..block.len()].iter().map(|&bin| bin as usize);
        match wanted {
            None => bins.for_each(|bin| tally.bins[bin] += 1),
            Some(wanted) => {
                let mut kept = 0;
                for (at, bin) in bins.enumerate() {
                    keys[kept] = keys[at];
                    kept += usize::from(wanted[bin]);
                }
                tally.kept.extend_from_slice(&keys[..kept]);
            }
        }
    }
}
