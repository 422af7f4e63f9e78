//! Gives each group's held values a segment of one array, and selects their ranks from there.

use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};

use column::rank::Rank;
use rayon::prelude::*;
use select::{Order, Selector, Values};

use crate::aggregate::groups::Group;
use crate::aggregate::layout::HELD_DOUBLE;
use crate::aggregate::log::{Log, Page, Sealed, ranked};
use crate::aggregate::shards::Numbering;

/// Which group of the answer each group of the scan belongs to.
pub struct Segments {
    pub numbering: Numbering,
    /// For each fine shard and group. It is empty if nothing was rolled up.
    pub rolled_into: Vec<Vec<Group>>,
}

impl Segments {
    /// The index of that group.
    #[inline]
    pub fn of(&self, fine @ Group(shard, number): Group) -> usize {
        let rolled = self.rolled_into.get(shard as usize).map(|groups| groups[number as usize - 1]);
        self.numbering.index(rolled.unwrap_or(fine))
    }
}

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

impl Column<'_> {
    /// How many values there are.
    pub fn count(&self) -> usize {
        self.bounds[self.bounds.len() - 1]
    }

    /// Moves the values out of their logs and into their segments.
    pub fn place(&self, sealed: &mut [Sealed]) -> Vec<i64> {
        let mut placed = vec![0; self.count()];
        let cursors = Vec::from_iter(self.bounds.iter().copied().map(AtomicUsize::new));
        // SAFETY: the two types have one size and alignment, and the array is borrowed whole.
        let places = unsafe { &*(std::ptr::from_mut(&mut placed[..]) as *const [AtomicI64]) };
        sealed.par_iter_mut().for_each(|Sealed { groups, logs }| {
            let Log(pages) = std::mem::take(&mut logs[self.held]);
            let mut next = vec![0; groups.len() + 1];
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
        select_from(selector, placed, &self.bounds, self.ranks)
    }
}

/// For each segment between these bounds and each rank, the words of the two values that the rank needs.
pub fn select_from(
    selector: &mut Selector,
    placed: Values<i64>,
    bounds: &[usize],
    ranks: &[Rank],
) -> gpu::Result<Vec<i64>> {
    let choose = |count, _, slots: &mut [u64]| choose(ranks, count, slots);
    let placed = placed.divided(select::Segments::Bounds(bounds));
    match placed
        .and_then(|placed| selector.ranked(placed, Order::Smallest, 2 * ranks.len(), &choose))
    {
        Err(select::Error::Gpu(error)) => Err(error),
        picked => Ok(picked.expect("the bounds are those of the values").0),
    }
}

/// Puts in `slots` the two ranks from 0 that each of `ranks` needs of `count` values.
pub fn choose(ranks: &[Rank], count: u64, slots: &mut [u64]) {
    for (pair, rank) in slots.chunks_mut(2).zip(ranks) {
        pair.copy_from_slice(&rank.ranks(count).unwrap_or_default());
    }
}
