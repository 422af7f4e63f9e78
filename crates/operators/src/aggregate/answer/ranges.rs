//! Puts saved groups in order. Each part is sorted and cut at the same few groups. What lies between two
//! of those in all parts is a range, which fits the memory and is sorted when its turn comes.

use std::sync::{Arc, OnceLock};

use column::{Names, Result};
use exec::{Interrupt, Memory, ThreadPool};
use formats::output::{Parts, ResultRows};

use super::all::{AllGroups, SavedTotals, load};
use super::columns::Columns;
use super::grouped::Grouped;
use super::order;
use super::values::Totals;

pub struct Ranges {
    /// It has no groups.
    like: Totals,
    ranges: Vec<SavedTotals>,
    columns: Arc<Columns>,
    pool: Arc<ThreadPool>,
    whole: OnceLock<Grouped>,
}

impl Ranges {
    /// It runs on the threads of the current pool.
    pub fn new(
        AllGroups { held: like, saved, .. }: AllGroups,
        columns: Arc<Columns>,
        pool: Arc<ThreadPool>,
        memory: &Memory,
        interrupt: &Interrupt,
    ) -> Result<Self> {
        let Columns { outline, keys, .. } = &*columns;
        let count = saved.len();
        let mut ranges = Vec::from_iter((0..count).map(|_| SavedTotals::default()));
        let mut splitters = None;
        for part in saved {
            interrupt.check()?;
            let totals = load(&[&part], &like)?;
            drop(part);
            let rows = order::arrange(&totals, &columns);
            let groups = Vec::from_iter(rows.into_iter().map(|row| row.group));
            if groups.is_empty() {
                continue;
            }
            // The parts were made by hash, so any of them is a fair sample of all.
            let splitters = match &mut splitters {
                Some(known) => known,
                unknown => {
                    let chosen =
                        Vec::from_iter((1..count).map(|at| groups[at * groups.len() / count]));
                    unknown.insert(load(&[&SavedTotals::new(&totals, &chosen, memory)?], &like)?)
                }
            };
            let mut ends = order::places_of(splitters, &totals, &groups, outline, keys);
            ends.push(groups.len());
            let mut start = 0;
            for (range, end) in ranges.iter_mut().zip(ends) {
                range.append(SavedTotals::new(&totals, &groups[start..end], memory)?);
                start = end;
            }
        }
        Ok(Self { like, ranges, columns, pool, whole: OnceLock::new() })
    }

    /// The first `limit` groups of some ranges. Unless it `needs_order`, they may come in any.
    fn load(&self, ranges: &[&SavedTotals], limit: usize, needs_order: bool) -> Result<Grouped> {
        self.pool.install(|| {
            let totals = load(ranges, &self.like)?;
            let mut rows = order::all_of(&totals);
            if needs_order || limit < rows.len() {
                order::sort_first(&totals, &self.columns, &mut rows, limit);
            }
            Ok(Grouped { totals, columns: self.columns.clone(), rows })
        })
    }
}

impl Parts for Ranges {
    fn column_names(&self) -> &Names {
        &self.columns.outline.names
    }

    fn row_count(&self) -> usize {
        let count: usize = self.ranges.iter().map(|range| range.count).sum();
        count.min(self.columns.outline.limit.unwrap_or(usize::MAX))
    }

    fn each(
        &self,
        needs_order: bool,
        visit: &mut dyn FnMut(&dyn ResultRows) -> Result<()>,
    ) -> Result<()> {
        let mut left = self.row_count();
        for range in &self.ranges {
            let part = self.load(&[range], left, needs_order)?;
            visit(&part)?;
            left -= part.rows.len();
            if left == 0 {
                break;
            }
        }
        Ok(())
    }

    fn whole(&self) -> Result<&dyn ResultRows> {
        if let Some(whole) = self.whole.get() {
            return Ok(whole);
        }
        let whole = self.load(&Vec::from_iter(&self.ranges), self.row_count(), true)?;
        Ok(self.whole.get_or_init(|| whole))
    }
}
