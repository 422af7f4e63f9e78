//! The counted texts, sorted into their columns.

use rayon::prelude::*;

use crate::aggregate::apart;
use crate::aggregate::groups::Groups;
use crate::aggregate::layout::ROWS_WORD;
use crate::radix::{self, Entry};

/// Fewer texts than this are not worth a task of their own.
const TASK_TEXTS: usize = 4096;

/// All counted texts.
pub struct Counts {
    shards: Vec<Shard>,
}

struct Shard {
    groups: Groups,
    /// Each group's column and number. A column's groups are in the order of their memory.
    entries: Vec<Entry>,
}

/// The distinct texts of one column, in runs for threads to take.
pub struct Texts<'a> {
    runs: Vec<Vec<Piece<'a>>>,
}

/// Those of one shard.
#[derive(Clone, Copy)]
struct Piece<'a> {
    groups: &'a Groups,
    entries: &'a [Entry],
}

/// Some distinct texts of one column, each with its count.
#[derive(Clone, Copy)]
pub struct Run<'t, 'a>(&'t [Piece<'a>]);

impl Shard {
    fn new(groups: Groups, columns: usize) -> Self {
        let entry_of = |number| Entry::new(apart::number_of(groups.key(number)) as u32, number);
        let mut entries = Vec::from_iter((1..=groups.count() as u32).map(entry_of));
        radix::sort(&mut entries, columns.next_power_of_two().ilog2());
        Self { groups, entries }
    }

    fn piece(&self, column: u32) -> Piece<'_> {
        let Self { groups, entries } = self;
        let start = entries.partition_point(|entry| entry.key() < column);
        let end = entries.partition_point(|entry| entry.key() <= column);
        Piece { groups, entries: &entries[start..end] }
    }
}

impl Counts {
    pub fn new(shards: Vec<Groups>, columns: usize) -> Self {
        Self { shards: shards.into_par_iter().map(|groups| Shard::new(groups, columns)).collect() }
    }

    pub fn of(&self, column: usize) -> Texts<'_> {
        let pieces = Vec::from_iter(self.shards.iter().map(|shard| shard.piece(column as u32)));
        let tasks = Run(&pieces).count().div_ceil(TASK_TEXTS).max(1);
        Texts { runs: pieces.chunks(pieces.len().div_ceil(tasks)).map(Vec::from).collect() }
    }
}

impl<'a> Texts<'a> {
    /// There is at least one.
    pub fn runs(&self) -> impl ParallelIterator<Item = Run<'_, 'a>> {
        self.runs.par_iter().map(|pieces| Run(pieces))
    }
}

impl<'t, 'a> Run<'t, 'a> {
    /// How many there are. One of them may be missing.
    pub fn count(self) -> usize {
        self.0.iter().map(|piece| piece.entries.len()).sum()
    }

    /// Shows `visit` each one that is not missing, with its count. It gives the count of all rows.
    #[inline]
    pub fn each(self, mut visit: impl FnMut(&'a [u8], u64)) -> u64 {
        let mut rows = 0;
        for &Piece { groups, entries } in self.0 {
            for entry in entries {
                let count = groups.entry(entry.row())[ROWS_WORD as usize];
                if let Some(text) = apart::text_of(groups.key(entry.row())) {
                    visit(text, count);
                }
                rows += count;
            }
        }
        rows
    }
}
