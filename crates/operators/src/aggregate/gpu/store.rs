//! The groups in device memory: how they grow, and how they come back to the host.

use bytemuck::Zeroable;
use gpu::{Buffer, Device, Error, Kernel, Module, Result, StagingPool};
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::aggregate::doubles;
use crate::aggregate::groups::{Entries, Group};
use crate::aggregate::key;
use crate::aggregate::layout::{BLOCK_THREADS, Counts, Store, Term, UNUSED_TERM};
use crate::aggregate::plan::Plan;
use crate::aggregate::shards::Shards;

pub static MODULE: Module = gpu::module!("aggregate/store");

/// Entries and terms are numbered in 32 bits, and the index has up to four slots for each entry.
const MOST_ITEMS: usize = 1 << 30;
/// How many words of entries a thread fetches and merges at a time.
const PIECE_WORDS: usize = 1 << 17;

pub struct DeviceGroups {
    device: Device,
    staging_pool: StagingPool,
    index_groups: Kernel<Store>,
    entries: Buffer<u64>,
    index: Buffer<u64>,
    arena: Buffer<u64>,
    heads: Buffer<u32>,
    terms: Buffer<Term>,
    counts_on_device: Buffer<Counts>,
    /// As they were last fetched.
    counts: Counts,
    seeds: [u64; 3],
    stride: usize,
    measures: usize,
    /// How many groups and terms can be added after a limit is passed.
    group_slack: usize,
    term_slack: usize,
}

fn parts(plan: &Plan) -> usize {
    plan.measures.iter().map(|measure| measure.parts().count()).sum()
}

fn bytes_per_group(plan: &Plan) -> usize {
    8 * plan.stride + 4 * plan.measures.len() + 4 * 8
}

fn empty_index(device: &Device, groups: usize) -> Result<Buffer<u64>> {
    Buffer::zeroed(device, (2 * groups).next_power_of_two())
}

impl DeviceGroups {
    /// The most memory that one row can take, apart from a long key.
    pub fn bytes_per_row(plan: &Plan) -> usize {
        plan.groups_per_row() * bytes_per_group(plan) + parts(plan) * size_of::<Term>() + 16
    }

    /// A store for `threads` threads that starts with about `groups` groups, if `room` allows.
    pub fn new(
        device: &Device,
        plan: &Plan,
        threads: usize,
        room: usize,
        groups: usize,
    ) -> Result<Self> {
        let groups = groups.min((room / 4).min(192 << 20) / bytes_per_group(plan)).max(1);
        let group_slack = threads * plan.groups_per_row();
        let term_slack = threads * parts(plan);
        let capacity = groups + group_slack;
        Ok(Self {
            device: device.clone(),
            staging_pool: StagingPool::new(device),
            index_groups: Kernel::load(device, &MODULE, "index_groups", BLOCK_THREADS)?,
            entries: Buffer::new(device, capacity * plan.stride)?,
            index: empty_index(device, capacity)?,
            arena: Buffer::new(device, 4 * groups)?,
            heads: Buffer::new(device, capacity * plan.measures.len())?,
            terms: Buffer::new(device, groups / 4 + 1 + term_slack)?,
            counts_on_device: Buffer::zeroed(device, 1)?,
            counts: Counts::zeroed(),
            seeds: plan.hasher.seeds,
            stride: plan.stride,
            measures: plan.measures.len(),
            group_slack,
            term_slack,
        })
    }

    fn group_limit(&self) -> usize {
        self.entries.len() / self.stride - self.group_slack
    }

    fn term_limit(&self) -> usize {
        self.terms.len() - self.term_slack
    }

    /// The kernels' view, for blocks that cache this many groups.
    pub fn store(&self, cache_slots: u32) -> Store {
        let copies = cache_slots.checked_div(self.counts.groups).unwrap_or(1).clamp(1, 32);
        Store {
            entries: self.entries.pointer(),
            index: self.index.pointer(),
            arena: self.arena.pointer(),
            heads: self.heads.pointer(),
            terms: self.terms.pointer(),
            counts: self.counts_on_device.pointer(),
            seeds: self.seeds,
            arena_words: self.arena.len() as u64,
            stride: self.stride as u32,
            measures: self.measures as u32,
            index_mask: (self.index.len() - 1) as u32,
            group_limit: self.group_limit() as u32,
            term_limit: self.term_limit() as u32,
            copies: 1 << copies.ilog2(),
            settled: self.counts.groups.into(),
        }
    }

    /// Waits for a launch and gives its counts. Those that are about one launch start again.
    pub fn fetch_counts(&mut self) -> Result<Counts> {
        let counts = self.counts_on_device.get(0)?;
        self.counts = counts;
        if counts.deferred | counts.stopped != 0 {
            self.set_counts(Counts { deferred: 0, stopped: 0, ..counts })?;
        }
        Ok(counts)
    }

    fn set_counts(&mut self, counts: Counts) -> Result<()> {
        self.counts = counts;
        self.counts_on_device.write(0, &[counts])
    }

    /// Sees that the arena has room for so many more words.
    pub fn reserve_arena(&mut self, words: usize) -> Result<()> {
        let used = self.counts.arena as usize;
        if used + words > self.arena.len() {
            self.arena = self.arena.resized(2 * used + words, used)?;
        }
        Ok(())
    }

    /// Grows whatever has passed its limit. If memory runs out, the store is still whole.
    pub fn grow(&mut self) -> Result<()> {
        let Counts { groups, terms, arena, .. } = self.counts;
        let groups = groups as usize;
        let terms = terms as usize;
        let arena = arena as usize;
        let doubled = |count: usize, slack: usize| match 2 * count + slack {
            capacity @ ..=MOST_ITEMS => Ok(capacity),
            capacity => Err(Error::OutOfMemory(capacity)),
        };
        if arena > self.arena.len() {
            self.arena = self.arena.resized(2 * arena, self.arena.len())?;
        }
        if terms > self.term_limit() {
            self.terms = self.terms.resized(doubled(terms, self.term_slack)?, terms)?;
        }
        if groups > self.group_limit() {
            let capacity = doubled(groups, self.group_slack)?;
            (self.entries, self.heads, self.index) = (
                self.entries.resized(capacity * self.stride, groups * self.stride)?,
                self.heads.resized(capacity * self.measures, groups * self.measures)?,
                empty_index(&self.device, capacity)?,
            );
            let blocks = groups.div_ceil(BLOCK_THREADS as usize);
            // SAFETY: the store holds that many entries, and its index is empty and twice as large.
            unsafe { self.index_groups.launch(blocks, &self.store(0))? };
        }
        Ok(())
    }

    /// Fetches the stretch of the arena that has the long keys of these entries, and has them
    /// refer to that. A key gets its place just before its entry does, so neighbours' keys are near.
    fn fetch_keys(&self, words: &mut [u64]) -> Result<Vec<u64>> {
        let offsets = || words.chunks_exact(self.stride).filter_map(key::offset);
        let Some((first, last)) = offsets().min().zip(offsets().max()) else { return Ok(vec![]) };
        let entries = words.chunks_exact_mut(self.stride);
        entries
            .filter(|entry| key::offset(entry).is_some())
            .for_each(|entry| entry[1] -= first as u64);
        self.staging_pool.fetch(&self.arena, first..last + 1 + self.arena.get(last)? as usize)
    }

    /// Merges all groups into the shards, and empties the store. If asked, it tells which group
    /// each entry became.
    pub fn drain(
        &mut self,
        shards: &Shards<'_>,
        pool: &ThreadPool,
        tell: bool,
    ) -> Result<Vec<Group>> {
        let Counts { groups, terms, .. } = self.counts;
        let mut terms = self.terms.to_vec(0..terms as usize)?;
        terms.retain(|term| term.measure != UNUSED_TERM);
        let stride = self.stride;
        let piece = PIECE_WORDS.div_ceil(self.stride);
        let merge_piece = |first: u32, terms: &[Term]| {
            let end = groups.min(first + piece as u32);
            let mut words = self
                .staging_pool
                .fetch(&self.entries, first as usize * stride..end as usize * stride)?;
            let arena = self.fetch_keys(&mut words)?;
            let [from, to] =
                [first, end].map(|entry| terms.partition_point(|term| term.entry < entry));
            let mut own_terms = doubles::take_decimals(shards.plan, &mut words, first);
            own_terms.extend_from_slice(&terms[from..to]);
            let merged = shards.absorb(Entries {
                words: &words,
                first,
                arena: &arena,
                terms: &own_terms,
                texts: &[],
            });
            Ok(if tell { merged } else { Vec::new() })
        };
        let merged: Vec<_> = pool.install(|| {
            terms.par_sort_unstable_by_key(|term| term.entry);
            let firsts = (0..groups).into_par_iter().step_by(piece);
            firsts.map(|first| merge_piece(first, &terms)).collect::<Result<_>>()
        })?;
        self.index.zero(0..self.index.len())?;
        self.set_counts(Counts { blank_rows: self.counts.blank_rows, ..Counts::zeroed() })?;
        Ok(merged.concat())
    }
}
