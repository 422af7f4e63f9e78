//! The counted texts, sorted into their columns.

use rayon::prelude::*;

use crate::aggregate::groups::{Group, Groups};
use crate::aggregate::key;
use crate::aggregate::layout::ROWS_WORD;

/// Fewer texts than this are not worth sharing among threads.
pub const PIECE_TEXTS: usize = 4096;

/// All counted texts.
pub struct Counts {
    shards: Vec<Groups>,
    /// The groups of each column.
    columns: Vec<Vec<Group>>,
}

/// Distinct texts of one column, each with its count.
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    shards: &'a [Groups],
    groups: &'a [Group],
}

impl Counts {
    pub fn new(shards: Vec<Groups>, columns: usize) -> Self {
        let all = || {
            shards.iter().zip(0..).flat_map(|(groups, shard)| {
                (1..=groups.count() as u32).map(move |number| {
                    let column = groups.key(number).last().expect("a key ends with its column");
                    (*column as usize, Group(shard, number))
                })
            })
        };
        let mut sizes = vec![0; columns];
        all().for_each(|(column, _)| sizes[column] += 1);
        let mut columns = Vec::from_iter(sizes.into_iter().map(Vec::with_capacity));
        all().for_each(|(column, group)| columns[column].push(group));
        Self { shards, columns }
    }

    pub fn of(&self, column: usize) -> Texts<'_> {
        Texts { shards: &self.shards, groups: &self.columns[column] }
    }
}

impl<'a> Texts<'a> {
    pub fn count(self) -> usize {
        self.groups.len()
    }

    /// Those that are not missing.
    pub fn present(self) -> impl Iterator<Item = (&'a [u8], u64)> {
        self.iter().filter_map(|(text, count)| Some((text?, count)))
    }

    /// How many rows have them.
    pub fn rows(self) -> u64 {
        self.iter().map(|(_, count)| count).sum()
    }

    fn iter(self) -> impl Iterator<Item = (Option<&'a [u8]>, u64)> {
        self.groups.iter().map(move |&Group(shard, number)| {
            let groups = &self.shards[shard as usize];
            let text = key::cells(groups.key(number)).next().expect("a key starts with its cell");
            (text, groups.entry(number)[ROWS_WORD as usize])
        })
    }

    /// Runs of [`PIECE_TEXTS`], for threads to take.
    pub fn pieces(self) -> impl IndexedParallelIterator<Item = Self> {
        self.groups.par_chunks(PIECE_TEXTS).map(move |groups| Self { groups, ..self })
    }
}
