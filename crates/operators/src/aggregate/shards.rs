//! All groups of a job, split by hash so that many threads can merge into them at once.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use column::prefetch;
use parking_lot::Mutex;

use crate::aggregate::groups::{Entries, Group, Groups};
use crate::aggregate::key;
use crate::aggregate::layout::{ROWS_WORD, UNUSED_TERM};
use crate::aggregate::log::Sealed;
use crate::aggregate::plan::Plan;
use crate::aggregate::totals::merge_entry;

const SHARDS: usize = 256;
/// How many entries ahead of its use memory is asked for.
const AHEAD: usize = 8;

pub struct Shards<'a> {
    pub plan: &'a Plan,
    shards: Vec<Mutex<Groups>>,
    /// How many entries have been merged, and how many of them were new groups.
    merged: AtomicUsize,
    new: AtomicUsize,
    /// The held values of the entries that have been merged.
    pub held: Mutex<Vec<Sealed>>,
    /// Those of each of the plan's side tables.
    pub side_tables: Vec<Shards<'a>>,
}

/// Numbers all groups of some shards from 0.
pub struct Numbering(Vec<usize>);

impl Numbering {
    pub fn new(shards: &[Groups]) -> Self {
        let mut starts = vec![0];
        shards.iter().for_each(|shard| starts.push(starts[starts.len() - 1] + shard.count()));
        Self(starts)
    }

    pub fn count(&self) -> usize {
        self.0[self.0.len() - 1]
    }

    #[inline]
    pub fn index(&self, Group(shard, number): Group) -> usize {
        self.0[shard as usize] + number as usize - 1
    }

    #[inline]
    pub fn group(&self, index: usize) -> Group {
        let shard = self.0.partition_point(|&start| start <= index) - 1;
        Group(shard as u32, (index - self.0[shard] + 1) as u32)
    }
}

fn shard(hash: u64) -> usize {
    (hash >> (64 - SHARDS.ilog2())) as usize
}

/// The group that has this key among all the shards of a job, if one has.
pub fn find(shards: &[Groups], hash: u64, key: &[u64]) -> Option<Group> {
    let number = shards[shard(hash)].find(hash, key)?;
    Some(Group(shard(hash) as u32, number))
}

/// Indices of items in the order of their shards, and where each shard's run starts.
struct Sorted {
    items: Vec<u32>,
    starts: [usize; SHARDS + 1],
}

impl Sorted {
    fn new(hashes: impl Iterator<Item = (u32, u64)> + Clone) -> Self {
        let mut starts = [0; SHARDS + 1];
        hashes.clone().for_each(|(_, hash)| starts[shard(hash) + 1] += 1);
        (0..SHARDS).for_each(|shard| starts[shard + 1] += starts[shard]);
        let (mut items, mut next) = (vec![0; starts[SHARDS]], starts);
        for (item, hash) in hashes {
            items[next[shard(hash)]] = item;
            next[shard(hash)] += 1;
        }
        Self { items, starts }
    }

    fn of(&self, shard: usize) -> &[u32] {
        &self.items[self.starts[shard]..self.starts[shard + 1]]
    }
}

impl<'a> Shards<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let shards = (0..SHARDS).map(|_| Groups::new(plan, false).into()).collect();
        let side_tables = plan.side_tables.iter().map(Self::new).collect();
        Self { plan, shards, merged: 0.into(), new: 0.into(), held: Mutex::default(), side_tables }
    }

    /// How many groups there are, once most of the entries that came were of known ones.
    pub fn settled_count(&self) -> Option<usize> {
        Some(self.new.load(Relaxed)).filter(|new| 2 * new < self.merged.load(Relaxed))
    }

    /// Merges entries in, and tells which group each became. Those with no rows are left out, and
    /// have the number 0.
    pub fn absorb(
        &self,
        Entries { words, first, arena, terms, texts }: Entries<'_>,
    ) -> impl Iterator<Item = Group> + use<> {
        let Plan { stride, hasher, merges, text_extremes, .. } = self.plan;
        let entry = |index: usize| &words[index * stride..][..*stride];
        let hashes = Vec::from_iter(words.chunks_exact(*stride).map(|entry| hasher.entry(entry)));
        let hash_of =
            |index: usize| hashes.get(index).filter(|_| entry(index)[ROWS_WORD as usize] > 0);
        let entries_by_shard = Sorted::new(
            (0..hashes.len()).filter_map(|index| Some((index as u32, *hash_of(index)?))),
        );
        let used = (0..).zip(terms).filter(|(_, term)| term.measure != UNUSED_TERM);
        let terms_by_shard = Sorted::new(used.filter_map(|(index, term)| {
            Some((index, *hash_of(term.entry.checked_sub(first)? as usize)?))
        }));

        let (mut merged_into, mut new) = (vec![0; hashes.len()], 0);
        let mut merge = |shard: usize, groups: &mut Groups| {
            let (indices, before) = (entries_by_shard.of(shard), groups.count());
            // Each entry's slot is fetched, then the entry that it leads to, and then it is merged.
            for step in 0..indices.len() + 2 * AHEAD {
                let behind = |steps| indices.get(step.wrapping_sub(steps)).map(|&at| at as usize);
                if let Some(index) = behind(0) {
                    groups.prefetch_slot(hashes[index]);
                    [0, stride - 1].into_iter().for_each(|word| prefetch(&entry(index)[word]));
                }
                if let Some(index) = behind(AHEAD) {
                    groups.prefetch_entry(groups.search(hashes[index], |_| true).unwrap_or(0));
                    key::offset(entry(index)).inspect(|&offset| prefetch(&arena[offset]));
                }
                if let Some(index) = behind(2 * AHEAD) {
                    let (hash, other) = (hashes[index], entry(index));
                    let key = key::words(other, arena);
                    let group = groups.find(hash, key).unwrap_or_else(|| groups.insert(hash, key));
                    merge_entry(merges, groups.entry_mut(group), other);
                    merged_into[index] = group;
                    let texts = texts.get(index * text_extremes.len()..).unwrap_or_default();
                    for (extreme, ((_, part), text)) in text_extremes.iter().zip(texts).enumerate()
                    {
                        if let Some(text) = text {
                            groups.reach_text(group, (extreme, *part), text);
                        }
                    }
                }
            }
            for term in terms_by_shard.of(shard).iter().map(|&index| &terms[index as usize]) {
                let group = merged_into[(term.entry - first) as usize];
                groups.add_term(group, term.measure, (term.tag, term.limbs));
            }
            new += groups.count() - before;
        };
        // Threads start at different shards, and come back to those that were busy.
        let mut left =
            Vec::from_iter((0..SHARDS).filter(|&shard| !entries_by_shard.of(shard).is_empty()));
        let turn = fastrand::usize(..=left.len());
        left.rotate_left(turn);
        left.retain(|&shard| {
            self.shards[shard].try_lock().map(|mut groups| merge(shard, &mut groups)).is_none()
        });
        left.into_iter().for_each(|shard| merge(shard, &mut self.shards[shard].lock()));
        self.new.fetch_add(new, Relaxed);
        self.merged.fetch_add(entries_by_shard.items.len(), Relaxed);
        hashes.into_iter().zip(merged_into).map(|(hash, number)| Group(shard(hash) as u32, number))
    }

    pub fn into_groups(self) -> Vec<Groups> {
        self.shards.into_iter().map(Mutex::into_inner).collect()
    }
}
