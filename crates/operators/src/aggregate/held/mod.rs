//! The values that medians and quantiles need. During the scan each goes to a `log`, tagged with
//! its entry. Afterwards the groups' counts give each group a segment of one array, the values are
//! moved there, and the wanted ranks are selected from all segments at once. That happens on the
//! device that has most of the values.

mod log;

use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use column::rank::Rank;
use exec::Report;
use rayon::prelude::*;
use select::{Order, Selector, Values};

pub use log::{Log, Page, Sealed, ranked};

use crate::aggregate::answer::Totals;
use crate::aggregate::distinct::Segments;
use crate::aggregate::gpu::DeviceLogs;
use crate::aggregate::layout::HELD_DOUBLE;
use crate::aggregate::shards::Group;

/// One held measure's values, ready to be moved.
pub struct Column<'a> {
    /// Its number among the held measures.
    pub held: usize,
    /// Segment i runs from bound i to bound i + 1.
    pub bounds: Vec<usize>,
    pub fractional: bool,
    pub ranks: &'a [Rank],
    pub segments: &'a Segments,
}

/// For each held measure, group and rank, the words of the two values that the rank needs.
pub fn pick(
    totals: &Totals,
    segments: &Segments,
    (mut sealed, mut on_gpu): (Vec<Sealed>, Option<DeviceLogs>),
    report: &mut Report,
) -> gpu::Result<Vec<Vec<i64>>> {
    let mut picked = Vec::new();
    for (held, wanted) in totals.plan.held.iter().enumerate() {
        let began = Instant::now();
        let count = |index| totals.count(totals.numbering.group(index), wanted.measure) as usize;
        let mut bounds: Vec<_> = (0..totals.numbering.count()).into_par_iter().map(count).collect();
        bounds.push(0);
        bounds.iter_mut().fold(0, |start, bound| start + std::mem::replace(bound, start));
        let fractional = totals.is_fractional(wanted.measure);
        let column = Column { held, bounds, fractional, ranks: &wanted.ranks, segments };

        let pages = sealed.iter().flat_map(|sealed| &sealed.logs[held].0);
        let on_host: usize = pages.map(|page| page.tags.len()).sum();
        let worth = |_: &&DeviceLogs| 2 * on_host <= column.count();
        match on_gpu.as_ref().filter(worth).map(|logs| logs.pick(&column, &sealed)) {
            None | Some(Err(gpu::Error::OutOfMemory(_))) => {}
            Some(words) => {
                picked.push(words?);
                report.phases.push(("select on the GPU", began.elapsed()));
                continue;
            }
        }
        sealed.extend(on_gpu.take().map(|mut logs| logs.spill()).transpose()?);
        let placed = column.place(&mut sealed);
        picked.push(column.select(&mut Selector::on_cpu(), Values::on_host(&placed))?);
        report.phases.push(("select on the CPU", began.elapsed()));
    }
    report.gpu_memory = report.gpu_memory.max(on_gpu.map_or(0, |logs| logs.device.peak()));
    Ok(picked)
}

impl Column<'_> {
    /// How many values there are.
    pub fn count(&self) -> usize {
        self.bounds[self.bounds.len() - 1]
    }

    /// Moves the values out of their logs and into their segments.
    fn place(&self, sealed: &mut [Sealed]) -> Vec<i64> {
        let mut placed = vec![0; self.count()];
        let cursors = Vec::from_iter(self.bounds.iter().copied().map(AtomicUsize::new));
        // SAFETY: the two types have one size and alignment, and the array is borrowed whole.
        let places = unsafe { &*(std::ptr::from_mut(&mut placed[..]) as *const [AtomicI64]) };
        sealed.par_iter_mut().for_each(|Sealed { groups, logs }| {
            let (Log(pages), mut next) =
                (std::mem::take(&mut logs[self.held]), vec![0; groups.len() + 1]);
            let entry = |tag: u32| (tag & !HELD_DOUBLE) as usize;
            for tags in pages.iter().map(|page| &page.tags) {
                tags.chunk_by(u32::eq).for_each(|run| next[entry(run[0])] += run.len());
            }
            for (next, &group) in next[1..].iter_mut().zip(&*groups).filter(|(next, _)| **next > 0)
            {
                *next = cursors[self.segments.of(group)].fetch_add(*next, Relaxed);
            }
            for Page { tags, words } in pages {
                for (&tag, &word) in tags.iter().zip(&words) {
                    places[next[entry(tag)]].store(ranked(tag, word, self.fractional), Relaxed);
                    next[entry(tag)] += 1;
                }
            }
        });
        placed
    }

    /// For each of a table's entries, the segment of the group that it became.
    pub fn segments_of(&self, groups: &[Group]) -> Vec<u32> {
        let segment =
            |&group: &Group| if group.1 == 0 { 0 } else { self.segments.of(group) as u32 };
        groups.par_iter().with_min_len(1 << 14).map(segment).collect()
    }

    /// Selects from the values once they are in their segments.
    pub fn select(&self, selector: &mut Selector, placed: Values<i64>) -> gpu::Result<Vec<i64>> {
        let choose = |count, _, slots: &mut [u64]| choose(self.ranks, count, slots);
        let placed = placed.divided(select::Segments::Bounds(&self.bounds));
        match placed.and_then(|placed| {
            selector.ranked(placed, Order::Smallest, 2 * self.ranks.len(), &choose)
        }) {
            Err(select::Error::Gpu(error)) => Err(error),
            picked => Ok(picked.expect("the bounds are those of the values").0),
        }
    }
}

/// Puts in `slots` the two ranks from 0 that each of `ranks` needs of `count` values.
pub fn choose(ranks: &[Rank], count: u64, slots: &mut [u64]) {
    for (pair, rank) in slots.chunks_mut(2).zip(ranks) {
        pair.copy_from_slice(&rank.ranks(count).unwrap_or_default());
    }
}
