//! Merges saved shards again, as many at a time as fit the memory. All entries of a key are in one
//! shard, so each such wave has its groups whole.

use std::ops::Range;

use column::Result;
use exec::Memory;
use rayon::prelude::*;

use crate::aggregate::groups::{Group, Groups};
use crate::aggregate::key::SHARDS;
use crate::aggregate::plan::Plan;
use crate::aggregate::saved::SavedShard;
use crate::aggregate::shards::Shards;

/// The groups of some shards.
pub struct Wave {
    pub shards: Range<usize>,
    /// There is a table for every shard, but only those have groups.
    pub groups: Vec<Groups>,
    /// For each of them and each saved entry, its group's number. Only held values need these.
    pub numbers: Vec<Vec<u32>>,
}

impl Wave {
    /// Merges these shards, on the threads of the current pool.
    pub fn load(
        plan: &Plan,
        saved: &[SavedShard],
        shards: Range<usize>,
        memory: &Memory,
    ) -> Result<Self> {
        let merged = Shards::new(plan, &Memory::unlimited());
        let merge = |shard: usize| {
            let mut numbers = Vec::new();
            for run in &saved[shard].runs {
                let groups = merged.absorb(run.load()?.entries());
                if !plan.held.is_empty() {
                    numbers.extend(groups.into_iter().map(|Group(_, number)| number));
                }
                memory.check("a 256th of the groups", merged.bytes_of(shard))?;
            }
            Ok(numbers)
        };
        let numbers = shards.clone().into_par_iter().map(merge).collect::<Result<_>>()?;
        Ok(Self { shards, groups: merged.into_groups(), numbers })
    }

    fn bytes(&self) -> usize {
        let of_numbers = self.numbers.iter().map(|numbers| size_of_val(&numbers[..]));
        self.groups[self.shards.clone()].iter().map(Groups::bytes).chain(of_numbers).sum()
    }
}

/// The shards of each wave that has any groups.
pub fn plan_waves(plan: &Plan, saved: &[SavedShard], memory: &Memory) -> Result<Vec<Range<usize>>> {
    let has_groups = |shard: &SavedShard| shard.entries > 0;
    let Some(first) = saved.iter().position(has_groups) else { return Ok(Vec::new()) };
    // Hashes spread groups evenly, so one shard stands for all.
    let bytes = Wave::load(plan, saved, first..first + 1, memory)?.bytes();
    let width = (memory.share() / bytes).clamp(1, SHARDS);
    let waves = (0..SHARDS).step_by(width).map(|start| start..SHARDS.min(start + width));
    Ok(waves.filter(|shards| saved[shards.clone()].iter().any(has_groups)).collect())
}

/// Shows `visit` each wave.
pub fn each_wave(
    plan: &Plan,
    saved: &[SavedShard],
    memory: &Memory,
    mut visit: impl FnMut(Wave) -> Result<()>,
) -> Result<()> {
    for shards in plan_waves(plan, saved, memory)? {
        visit(Wave::load(plan, saved, shards, memory)?)?;
    }
    Ok(())
}

impl Shards<'_> {
    /// Shows `visit` all groups, at once if none were saved.
    pub fn into_each(self, mut visit: impl FnMut(&[Groups])) -> Result<()> {
        if !self.has_saved() {
            visit(&self.into_groups());
            return Ok(());
        }
        let plan = self.plan;
        let memory = self.memory.clone();
        each_wave(plan, &self.into_saved()?, &memory, |wave| {
            visit(&wave.groups);
            Ok(())
        })
    }
}
