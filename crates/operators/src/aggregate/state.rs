//! The groups of some rows as plain bytes. They mean something only beside the plan that made them.

use std::borrow::Cow;

use column::{Error, Result};
use expr::LeftOut;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::aggregate::cpu::Tally;
use crate::aggregate::groups::{Entries, Group, Groups, OwnedEntries};
use crate::aggregate::key;
use crate::aggregate::layout::HELD_DOUBLE;
use crate::aggregate::log::{Log, Page, Sealed, ranked};
use crate::aggregate::plan::Plan;
use crate::aggregate::shards::{Numbering, Shards};

/// One measure's held values. Their tags number the entries of all shards in turn.
#[derive(Default, Serialize, Deserialize)]
pub struct Values {
    tags: Vec<u32>,
    words: Vec<i64>,
}

/// All that a scan found.
#[derive(Serialize, Deserialize)]
pub struct State {
    seen: Vec<u32>,
    fractional: Vec<u32>,
    left_out: [u64; 2],
    pub(crate) notices: Vec<String>,
    shards: Vec<OwnedEntries>,
    side_tables: Vec<Vec<OwnedEntries>>,
    held: Vec<Values>,
}

fn read<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|error| Error::Usage(format!("a state cannot be read: {error}")))
}

fn write(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every list has a length")
}

/// Merges another scan's entries in, and tells which group each became.
fn merge(own: &OwnedEntries, shards: &Shards<'_>) -> Vec<Group> {
    let mut words = Cow::from(&own.words);
    // The entry of a long key holds its hash, which was made with other seeds.
    if !own.arena.is_empty() {
        let entries = words.to_mut().chunks_exact_mut(shards.plan.stride);
        for entry in entries.filter(|entry| key::offset(entry).is_some()) {
            entry[0] = shards.plan.hasher.words(key::words(entry, &own.arena));
        }
    }
    shards.absorb(Entries { words: &words, ..own.entries() })
}

impl Values {
    /// Reads what [`Values::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        read(bytes)
    }

    /// Its bytes, which only this version reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        write(self)
    }

    /// Words that order as the values do, in a column that has non-integers or has none.
    pub fn into_ranked(mut self, fractional: bool) -> Vec<i64> {
        let pairs = self.words.iter_mut().zip(self.tags);
        pairs.for_each(|(word, tag)| *word = ranked(tag, *word, fractional));
        self.words
    }
}

impl State {
    pub(super) fn new(
        plan: &Plan,
        groups: &[Groups],
        side_groups: &[Vec<Groups>],
        sealed: Vec<Sealed>,
        tally: Tally,
        notices: Vec<String>,
    ) -> Self {
        let numbering = Numbering::new(groups);
        let mut held = Vec::from_iter(plan.held.iter().map(|_| Values::default()));
        assert!(held.is_empty() || numbering.count() < HELD_DOUBLE as usize, "tags have 31 bits");
        for Sealed { groups, logs } in sealed {
            let renumber = |tag: u32| {
                let group = groups[(tag & !HELD_DOUBLE) as usize - 1];
                (numbering.index(group) as u32 + 1) | tag & HELD_DOUBLE
            };
            for (values, Log(pages)) in held.iter_mut().zip(logs) {
                for Page { tags, words } in pages {
                    values.tags.extend(tags.into_iter().map(renumber));
                    values.words.extend(words);
                }
            }
        }
        let Tally { seen, fractional, left_out: LeftOut { blank, bad } } = tally;
        let copy = |table: &[Groups]| table.par_iter().map(OwnedEntries::new).collect();
        let shards = copy(groups);
        let side_tables = side_groups.iter().map(|table| copy(table)).collect();
        Self { seen, fractional, left_out: [blank, bad], notices, shards, side_tables, held }
    }

    /// Reads what [`State::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        read(bytes)
    }

    /// Its bytes, which only this version reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        write(self)
    }

    /// Takes out the values of its first held measure. Their count stays.
    pub fn take_values(&mut self) -> Values {
        self.held.first_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Merges it into another scan of the same plan, whose hasher has other seeds.
    pub(crate) fn merge_into(&self, shards: &Shards<'_>, tally: &mut Tally) {
        for (own, shards) in self.side_tables.iter().zip(&shards.side_tables) {
            own.par_iter().for_each(|shard| drop(merge(shard, shards)));
        }
        let groups = self.shards.par_iter().flat_map_iter(|own| merge(own, shards)).collect();
        let log = |Values { tags, words }: &Values| {
            Log(vec![Page { tags: tags.clone(), words: words.clone() }])
        };
        shards.hold(Sealed { groups, logs: self.held.iter().map(log).collect() });
        let [blank, bad] = self.left_out;
        let seen = self.seen.clone();
        let fractional = self.fractional.clone();
        tally.merge(&Tally { seen, fractional, left_out: LeftOut { blank, bad } });
    }
}
