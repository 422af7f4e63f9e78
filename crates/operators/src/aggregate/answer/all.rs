//! All finished groups of a job, in memory or in temporary files.

use column::Result;
use exec::{Extent, Memory};
use rayon::prelude::*;

use super::values::Totals;
use crate::aggregate::groups::{Group, Groups};
use crate::aggregate::saved::SavedGroups;

/// How many groups a thread saves or loads at a time.
const PIECE_GROUPS: usize = 1 << 14;

/// If any groups are saved, all are.
pub struct AllGroups {
    pub held: Totals,
    /// Each of them fits the memory.
    pub saved: Vec<SavedTotals>,
    /// How many more there were, which the answer was sure not to have.
    pub left_out: usize,
}

/// Some finished groups, in order.
#[derive(Default)]
pub struct SavedTotals {
    pub count: usize,
    pieces: Vec<Piece>,
}

struct Piece {
    groups: SavedGroups,
    /// As [`Totals`] has them.
    distinct: Vec<Extent>,
    picked: Vec<Extent>,
}

impl AllGroups {
    pub fn of(held: Totals) -> Self {
        Self { held, saved: Vec::new(), left_out: 0 }
    }

    pub fn count(&self) -> usize {
        self.held.numbering.count() + self.saved.iter().map(|part| part.count).sum::<usize>()
    }

    /// Shows `visit` all groups, a part at a time.
    pub fn each(&self, mut visit: impl FnMut(&Totals)) -> Result<()> {
        visit(&self.held);
        for part in &self.saved {
            visit(&load(&[part], &self.held)?);
        }
        Ok(())
    }
}

impl SavedTotals {
    /// Saves these groups, on the threads of the current pool.
    pub fn new(totals: &Totals, groups: &[Group], memory: &Memory) -> Result<Self> {
        let pieces =
            groups.par_chunks(PIECE_GROUPS).map(|groups| Piece::new(totals, groups, memory));
        Ok(Self { count: groups.len(), pieces: pieces.collect::<Result<_>>()? })
    }

    pub fn append(&mut self, later: Self) {
        self.count += later.count;
        self.pieces.extend(later.pieces);
    }
}

impl Piece {
    fn new(totals: &Totals, groups: &[Group], memory: &Memory) -> Result<Self> {
        let mut copies = Groups::new(&totals.plan, false);
        for &Group(shard, number) in groups {
            copies.append_copy(&totals.shards[shard as usize], number);
        }
        let indices = || groups.iter().map(|&group| totals.numbering.index(group));
        let mut distinct = Vec::new();
        for counts in &totals.distinct {
            distinct.push(memory.save(&Vec::from_iter(indices().map(|index| counts[index])))?);
        }
        let mut picked = Vec::new();
        for (words, held) in totals.picked.iter().zip(&totals.plan.held) {
            let width = 2 * held.ranks.len();
            let own = indices().flat_map(|index| &words[index * width..][..width]);
            picked.push(memory.save(&Vec::from_iter(own.copied()))?);
        }
        Ok(Self { groups: SavedGroups::new(&copies, memory)?, distinct, picked })
    }
}

/// The groups of these parts, numbered in their order. They are of the same job as those `like` them.
pub fn load(parts: &[&SavedTotals], like: &Totals) -> Result<Totals> {
    let pieces = Vec::from_iter(parts.iter().flat_map(|part| &part.pieces));
    let shard = |piece: &&Piece| Ok(Groups::of_entries(&like.plan, piece.groups.load()?.entries()));
    let mut totals = like.with_groups(pieces.par_iter().map(shard).collect::<Result<_>>()?);
    totals.distinct = vec![Vec::new(); like.plan.distinct.len()];
    totals.picked = vec![Vec::new(); like.plan.held.len()];
    for piece in pieces {
        for (counts, extent) in totals.distinct.iter_mut().zip(&piece.distinct) {
            counts.extend(extent.load::<u64>()?);
        }
        for (words, extent) in totals.picked.iter_mut().zip(&piece.picked) {
            words.extend(extent.load::<i64>()?);
        }
    }
    Ok(totals)
}
