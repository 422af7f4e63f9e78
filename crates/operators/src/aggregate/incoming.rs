//! Another table's entries on their way into the shards.
//!
//! A shard is seldom in the cache. So a few dozen entries take each step together: their slots are fetched,
//! then the groups that those lead to, and only then is any of that read.

use column::prefetch;

use crate::aggregate::groups::{Entries, Group, Groups};
use crate::aggregate::key::{self, SHARDS, shard_of};
use crate::aggregate::layout::{ROWS_WORD, UNUSED_TERM};
use crate::aggregate::plan::Plan;
use crate::aggregate::totals::merge_entries;

/// How many entries take each step together.
const BATCH: usize = 64;

/// The place of an entry or a term, and the hash of its key.
#[derive(Clone, Copy, Default)]
struct Item {
    hash: u64,
    index: usize,
}

/// Items in the order of their shards, and where each shard's run starts.
struct ByShard {
    items: Vec<Item>,
    starts: [usize; SHARDS + 1],
}

impl ByShard {
    fn new(unsorted: &[Item]) -> Self {
        let mut starts = [0; SHARDS + 1];
        for item in unsorted {
            starts[shard_of(item.hash) + 1] += 1;
        }
        for shard in 0..SHARDS {
            starts[shard + 1] += starts[shard];
        }
        let mut items = vec![Item::default(); unsorted.len()];
        let mut next = starts;
        for &item in unsorted {
            items[next[shard_of(item.hash)]] = item;
            next[shard_of(item.hash)] += 1;
        }
        Self { items, starts }
    }

    fn of(&self, shard: usize) -> &[Item] {
        &self.items[self.starts[shard]..self.starts[shard + 1]]
    }
}

pub struct Incoming<'a> {
    plan: &'a Plan,
    from: Entries<'a>,
    /// The entries that have rows, and their terms.
    entries: ByShard,
    terms: ByShard,
    /// The group that each entry became. Its number is 0 until then.
    merged_into: Vec<Group>,
}

impl<'a> Incoming<'a> {
    pub fn new(plan: &'a Plan, from: Entries<'a>) -> Self {
        let all = from.words.chunks_exact(plan.stride);
        let mut merged_into = Vec::with_capacity(all.len());
        let mut entries = Vec::with_capacity(all.len());
        for (index, entry) in all.enumerate() {
            let hash = plan.hasher.entry(entry);
            merged_into.push(Group(shard_of(hash) as u32, 0));
            if entry[ROWS_WORD as usize] > 0 {
                entries.push(Item { hash, index });
            }
        }

        let mut terms = Vec::new();
        for (index, term) in from.terms.iter().enumerate() {
            let place = term.entry.wrapping_sub(from.first) as usize;
            if term.measure == UNUSED_TERM || place >= merged_into.len() {
                continue;
            }
            let entry = &from.words[place * plan.stride..];
            if entry[ROWS_WORD as usize] > 0 {
                terms.push(Item { hash: plan.hasher.entry(entry), index });
            }
        }
        Self {
            plan,
            from,
            entries: ByShard::new(&entries),
            terms: ByShard::new(&terms),
            merged_into,
        }
    }

    /// How many of the entries have rows.
    pub fn count(&self) -> usize {
        self.entries.items.len()
    }

    pub fn has_any_for(&self, shard: usize) -> bool {
        !self.entries.of(shard).is_empty()
    }

    /// Merges one shard's entries into its groups, which are numbered after so many `saved` ones.
    pub fn merge(&mut self, shard: usize, groups: &mut Groups, saved: u32) {
        let Self { plan, from, entries, terms, merged_into } = self;
        for batch in entries.of(shard).chunks(BATCH) {
            let mut numbers = [0; BATCH];
            let numbers = &mut numbers[..batch.len()];
            find_or_insert(batch, from, plan.stride, groups, numbers);

            let mut starts = [[0; 2]; BATCH];
            for ((starts, item), &number) in starts.iter_mut().zip(batch).zip(&*numbers) {
                *starts = [number as usize * plan.stride, item.index * plan.stride];
                merged_into[item.index].1 = saved + number;
            }
            merge_entries(&plan.merges, groups.words_mut(), from.words, &starts[..batch.len()]);

            let extremes = plan.text_extremes.len();
            for (extreme, &(_, part)) in plan.text_extremes.iter().enumerate() {
                for (item, &number) in batch.iter().zip(&*numbers) {
                    if let Some(Some(text)) = from.texts.get(item.index * extremes + extreme) {
                        groups.reach_text(number, extreme, part, text);
                    }
                }
            }
        }
        for item in terms.of(shard) {
            let term = &from.terms[item.index];
            let Group(_, number) = merged_into[(term.entry - from.first) as usize];
            groups.add_term(number - saved, term.measure, (term.tag, term.limbs));
        }
    }

    /// The group that each entry became. One with no rows has the number 0.
    pub fn into_groups(self) -> Vec<Group> {
        self.merged_into
    }
}

/// Writes the number of the group that has each item's key.
fn find_or_insert(
    batch: &[Item],
    from: &Entries<'_>,
    stride: usize,
    groups: &mut Groups,
    numbers: &mut [u32],
) {
    let entry_of = |item: &Item| &from.words[item.index * stride..][..stride];
    for item in batch {
        groups.prefetch_slot(item.hash);
        prefetch(&entry_of(item)[0]);
    }
    for (item, number) in batch.iter().zip(&mut *numbers) {
        *number = groups.search(item.hash, |_| true).unwrap_or(0);
        groups.prefetch_entry(*number);
        prefetch(&entry_of(item)[stride - 1]);
    }
    if !from.arena.is_empty() {
        for (item, &number) in batch.iter().zip(&*numbers) {
            groups.prefetch_key(number);
            key::offset(entry_of(item)).inspect(|&offset| prefetch(&from.arena[offset]));
        }
    }
    for (item, number) in batch.iter().zip(numbers) {
        let entry = entry_of(item);
        // As a rule that was the key's group. The two words of a long key prove nothing.
        if groups.entry(*number)[..2] == entry[..2] && key::offset(entry).is_none() {
            continue;
        }
        let key = key::words(entry, from.arena);
        *number = groups.find_or_insert(item.hash, key);
    }
}
