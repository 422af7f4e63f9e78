//! Finishes a job whose groups or values did not fit the memory. Each wave of groups gets its
//! `distinct` counts and its `ranks`, and is saved again until the `answer` puts all in order.

mod distinct;
mod ranks;

use std::sync::Arc;

use column::Result;
use exec::Memory;
use formats::input::Source;
use rayon::prelude::*;

use crate::aggregate::answer::{AllGroups, SavedTotals, Totals};
use crate::aggregate::groups::{Group, Groups};
use crate::aggregate::layout::ROWS_WORD;
use crate::aggregate::plan::{Outline, Plan};
use crate::aggregate::saved::SavedShard;
use crate::aggregate::shards;
use crate::aggregate::waves::{Wave, plan_waves};

/// What a scan has saved: the shards of its table, and those of each side table.
pub struct Spilled {
    pub main: Vec<SavedShard>,
    pub sides: Vec<Vec<SavedShard>>,
}

impl Spilled {
    /// All groups with all their values. It runs on the threads of the current pool.
    pub fn finish(
        self,
        mut plan: Plan,
        outline: &Outline,
        seen: &[u32],
        source: &Source,
        memory: &Memory,
    ) -> Result<AllGroups> {
        let Self { mut main, sides } = self;
        let counting = plan.for_counting_keys();
        let mut counts = Vec::new();
        if !plan.distinct.is_empty() {
            plan.keys.pop();
            let side_plans = std::mem::take(&mut plan.side_tables);
            let tables = [(&plan, &main)].into_iter().chain(side_plans.iter().zip(&sides));
            for (index, (own_plan, fine)) in tables.enumerate() {
                let table =
                    distinct::Fine { plan: own_plan, saved: fine, keys: plan.keys.len(), memory };
                counts.push(table.count(&plan, index, source)?);
            }
            main = distinct::Fine { plan: &plan, saved: &main, keys: plan.keys.len(), memory }
                .roll_up()?;
        }
        drop(sides);

        let plan = Arc::new(plan);
        let waves = plan_waves(&plan, &main, memory)?;
        let mut all = AllGroups::of(Totals::empty(plan.clone(), outline, seen));
        for shards in &waves {
            source.options().interrupt.check()?;
            let Wave { groups, numbers, .. } = Wave::load(&plan, &main, shards.clone(), memory)?;
            let mut totals = all.held.with_groups(groups);
            for counts in &counts {
                let counted = Wave::load(&counting, counts, shards.clone(), memory)?.groups;
                totals.distinct.push(look_up_counts(&totals, &counted));
            }
            for held in 0..plan.held.len() {
                let words = ranks::pick(&totals, held, shards.clone(), &main, &numbers, memory)?;
                totals.picked.push(words);
            }
            if waves.len() == 1 {
                return Ok(AllGroups::of(totals));
            }
            let groups = Vec::from_par_iter(totals.groups());
            all.saved.push(SavedTotals::new(&totals, &groups, memory)?);
            main[shards.clone()].fill_with(SavedShard::default);
        }
        Ok(all)
    }
}

/// For each group, the count that its key has in another table.
fn look_up_counts(totals: &Totals, counted: &[Groups]) -> Vec<u64> {
    let count = |index| {
        let Group(shard, number) = totals.numbering.group(index);
        let key = totals.shards[shard as usize].key(number);
        let found = shards::find(counted, totals.plan.hasher.words(key), key);
        found.map_or(0, |Group(shard, number)| {
            counted[shard as usize].entry(number)[ROWS_WORD as usize]
        })
    };
    (0..totals.numbering.count()).into_par_iter().map(count).collect()
}
