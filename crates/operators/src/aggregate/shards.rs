//! All groups of a job, split by hash so that many threads can merge into them at once.
//!
//! A shard that outgrows its part of the memory is `saved`, and starts again with no groups.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use column::{Error, Result};
use exec::Memory;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::aggregate::groups::{Entries, Group, Groups};
use crate::aggregate::incoming::Incoming;
use crate::aggregate::key::{SHARDS, shard_of};
use crate::aggregate::layout::ROWS_WORD;
use crate::aggregate::log::Sealed;
use crate::aggregate::plan::Plan;
use crate::aggregate::saved::{SavedShard, values_by_shard};

pub struct Shards<'a> {
    pub plan: &'a Plan,
    pub memory: Memory,
    shards: Vec<Mutex<Shard>>,
    /// The size at which a shard is saved.
    shard_bytes: usize,
    /// How many entries have been merged, and how many of them were new groups.
    merged: AtomicUsize,
    new: AtomicUsize,
    /// The held values of the entries that have been merged, and their size.
    held: Mutex<(Vec<Sealed>, usize)>,
    has_saved: AtomicBool,
    /// Why something could not be saved. It is then lost, and the job must fail.
    failure: Mutex<Option<Error>>,
    /// Those of each of the plan's side tables.
    pub side_tables: Vec<Shards<'a>>,
}

struct Shard {
    groups: Groups,
    saved: SavedShard,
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

/// The group that has this key among all the shards of a job, if one has.
pub fn find(shards: &[Groups], hash: u64, key: &[u64]) -> Option<Group> {
    let number = shards[shard_of(hash)].find(hash, key)?;
    Some(Group(shard_of(hash) as u32, number))
}

impl<'a> Shards<'a> {
    pub fn new(plan: &'a Plan, memory: &Memory) -> Self {
        Self::with_share(plan, memory, memory.share() / (1 + plan.side_tables.len()))
    }

    fn with_share(plan: &'a Plan, memory: &Memory, bytes: usize) -> Self {
        let shard = |_| Shard { groups: Groups::new(plan, false), saved: SavedShard::default() };
        let side_table = |side| Self::with_share(side, memory, bytes);
        Self {
            plan,
            memory: memory.clone(),
            shards: (0..SHARDS).map(shard).map(Mutex::new).collect(),
            shard_bytes: bytes / SHARDS,
            merged: 0.into(),
            new: 0.into(),
            held: Mutex::default(),
            has_saved: false.into(),
            failure: Mutex::default(),
            side_tables: plan.side_tables.iter().map(side_table).collect(),
        }
    }

    /// How many groups there are so far.
    pub fn count(&self) -> usize {
        self.new.load(Relaxed)
    }

    /// The share of the entries so far that were new groups.
    pub fn share_of_new(&self) -> f64 {
        match self.merged.load(Relaxed) {
            0 => 1.0,
            merged => self.count() as f64 / merged as f64,
        }
    }

    /// How many groups there are, once most of the entries that came were of known ones.
    pub fn settled_count(&self) -> Option<usize> {
        Some(self.count()).filter(|new| 2 * new < self.merged.load(Relaxed))
    }

    /// Merges entries in, and tells which group each became. Those with no rows are left out, and
    /// have the number 0.
    pub fn absorb(&self, entries: Entries<'_>) -> Vec<Group> {
        let mut incoming = Incoming::new(self.plan, entries);
        let mut left = Vec::from_iter((0..SHARDS).filter(|&shard| incoming.has_any_for(shard)));
        let mut new = 0;
        let mut merge = |shard: usize, own: &mut Shard| {
            let before = own.groups.count();
            incoming.merge(shard, &mut own.groups, own.saved.entries);
            new += own.groups.count() - before;
            if own.groups.bytes() > self.shard_bytes {
                self.save_groups(own);
            }
        };
        // Threads start at different shards, and come back to those that were busy.
        let turn = fastrand::usize(..=left.len());
        left.rotate_left(turn);
        left.retain(|&shard| {
            self.shards[shard].try_lock().map(|mut own| merge(shard, &mut own)).is_none()
        });
        left.into_iter().for_each(|shard| merge(shard, &mut self.shards[shard].lock()));
        self.new.fetch_add(new, Relaxed);
        self.merged.fetch_add(incoming.count(), Relaxed);
        incoming.into_groups()
    }

    /// Counts one row for each of these groups, under the key that `rekey` makes of its own. That
    /// gives whether the group counts at all.
    pub fn count_keys(&self, all: &[Groups], rekey: impl Fn(&[u64], &mut Vec<u64>) -> bool + Sync) {
        all.par_iter().filter(|groups| groups.count() > 0).for_each(|groups| {
            let mut counted = Groups::new(self.plan, false);
            let mut key = Vec::new();
            for number in 1..=groups.count() as u32 {
                key.clear();
                if rekey(groups.key(number), &mut key) {
                    let hash = self.plan.hasher.words(&key);
                    let group = counted.find_or_insert(hash, &key);
                    counted.entry_mut(group)[ROWS_WORD as usize] += 1;
                }
            }
            drop(self.absorb(counted.entries()));
        });
    }

    /// Keeps the held values of entries that it has merged.
    pub fn hold(&self, sealed: Sealed) {
        let mut held = self.held.lock();
        let (all, bytes) = &mut *held;
        *bytes += sealed.bytes();
        all.push(sealed);
        if *bytes <= self.memory.share() && !self.has_saved() {
            return;
        }
        // Once anything is saved, all values will have to be.
        self.has_saved.store(true, Relaxed);
        let due = std::mem::take(all);
        drop(held);
        due.into_iter().for_each(|sealed| self.save_values(&sealed));
    }

    fn save_groups(&self, shard: &mut Shard) {
        self.has_saved.store(true, Relaxed);
        self.keep_failure(shard.saved.add_groups(&shard.groups, &self.memory));
        shard.groups.clear();
    }

    fn save_values(&self, sealed: &Sealed) {
        for held in 0..sealed.logs.len() {
            for (page, shard) in values_by_shard(sealed, held, SHARDS).iter().zip(&self.shards) {
                if !page.tags.is_empty() {
                    self.keep_failure(shard.lock().saved.add_values(held, page, &self.memory));
                }
            }
        }
    }

    fn keep_failure(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.failure.lock().get_or_insert(error);
        }
    }

    /// Whether any of its groups or values, or of a side table's, are in temporary files.
    pub fn has_saved(&self) -> bool {
        self.has_saved.load(Relaxed) || self.side_tables.iter().any(Self::has_saved)
    }

    /// Whether it has lost some, so that there is no point in going on.
    pub fn has_failed(&self) -> bool {
        self.has_saved()
            && (self.failure.lock().is_some() || self.side_tables.iter().any(Self::has_failed))
    }

    /// How much memory one shard's groups take.
    pub fn bytes_of(&self, shard: usize) -> usize {
        self.shards[shard].lock().groups.bytes()
    }

    /// The held values, if nothing was saved.
    pub fn take_held(&mut self) -> Vec<Sealed> {
        std::mem::take(&mut self.held.get_mut().0)
    }

    /// The groups, if nothing was saved.
    pub fn into_groups(self) -> Vec<Groups> {
        assert!(!self.has_saved(), "some groups are in temporary files");
        self.shards.into_iter().map(|shard| shard.into_inner().groups).collect()
    }

    /// Saves all that is still in memory, on the threads of the current pool.
    pub fn into_saved(mut self) -> Result<Vec<SavedShard>> {
        self.take_held().into_par_iter().for_each(|sealed| self.save_values(&sealed));
        self.shards.par_iter().for_each(|shard| self.save_groups(&mut shard.lock()));
        match self.failure.into_inner() {
            Some(error) => Err(error),
            None => Ok(self.shards.into_iter().map(|shard| shard.into_inner().saved).collect()),
        }
    }
}
