//! Narrows a group of rows to those whose pages' bounds leave a filter something.

use std::ops::Range;

use arrow_array::UInt32Array;
use arrow_select::take::take;
use expr::Programs;
use expr::bounds::{Bounds, may_pass};
use expr::layout::Span;

use super::Pages;

/// The rows from the first that may pass to the last, among so many. `pages` has those of each slot
/// that the filter reads, if they are known.
pub(super) fn passing_rows(
    programs: &Programs,
    filter: Span,
    rows: usize,
    pages: &[(u32, Pages)],
) -> Range<usize> {
    // Each column has its own pages, so the rows are cut wherever any page starts.
    let mut cuts = vec![0, rows];
    cuts.extend(pages.iter().flat_map(|(_, pages)| &pages.first_rows).map(|&row| row.min(rows)));
    cuts.sort_unstable();
    cuts.dedup();
    let starts = &cuts[..cuts.len() - 1];

    let bounds = &mut |slot: u32| {
        let (_, Pages { first_rows, bounds }) = pages.iter().find(|(own, _)| *own == slot)?;
        let page_of = |start: &usize| first_rows.partition_point(|first| first <= start) as u32 - 1;
        let indices = UInt32Array::from_iter_values(starts.iter().map(page_of));
        let least = take(&bounds.least, &indices, None).ok()?;
        let greatest = take(&bounds.greatest, &indices, None).ok()?;
        Some(Bounds { least, greatest })
    };
    let passes = may_pass(programs, filter, starts.len(), bounds);
    let first = passes.iter().position(|&passes| passes);
    let last = passes.iter().rposition(|&passes| passes);
    first.zip(last).map_or(0..0, |(first, last)| cuts[first]..cuts[last + 1])
}
