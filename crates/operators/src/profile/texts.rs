//! The counted texts, sorted into their columns.

use rayon::prelude::*;

use crate::aggregate::apart;
use crate::aggregate::groups::Groups;
use crate::aggregate::layout::ROWS_WORD;

/// Fewer texts than this are not worth a task of their own.
const TASK_TEXTS: usize = 4096;

/// All counted texts.
pub struct Counts {
    shards: Vec<Shard>,
}

struct Shard {
    groups: Groups,
    /// The numbers of its groups, column by column.
    numbers: Vec<u32>,
}

/// The distinct texts of one column, in runs for threads to take.
pub struct Texts<'a> {
    runs: Vec<Vec<Piece<'a>>>,
}

/// Those of one shard.
#[derive(Clone, Copy)]
struct Piece<'a> {
    groups: &'a Groups,
    numbers: &'a [u32],
}

/// Some distinct texts of one column, each with its count.
#[derive(Clone, Copy)]
pub struct Run<'t, 'a>(&'t [Piece<'a>]);

impl Shard {
    fn new(groups: Groups) -> Self {
        let mut numbers = Vec::from_iter(1..=groups.count() as u32);
        // A stable sort keeps a column's groups in the order of their memory.
        numbers.sort_by_key(|&number| apart::number_of(groups.key(number)));
        Self { groups, numbers }
    }

    fn piece(&self, column: usize) -> Piece<'_> {
        let Self { groups, numbers } = self;
        let column_of = |number: &u32| apart::number_of(groups.key(*number));
        let start = numbers.partition_point(|number| column_of(number) < column);
        let end = numbers.partition_point(|number| column_of(number) <= column);
        Piece { groups, numbers: &numbers[start..end] }
    }
}

impl Counts {
    pub fn new(shards: Vec<Groups>) -> Self {
        Self { shards: shards.into_par_iter().map(Shard::new).collect() }
    }

    pub fn of(&self, column: usize) -> Texts<'_> {
        let pieces = Vec::from_iter(self.shards.iter().map(|shard| shard.piece(column)));
        let count: usize = pieces.iter().map(|piece| piece.numbers.len()).sum();
        let tasks = count.div_ceil(TASK_TEXTS).max(1);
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
    /// Those that are not missing.
    pub fn present(self) -> impl Iterator<Item = (&'a [u8], u64)> + use<'t, 'a> {
        self.iter().filter_map(|(text, count)| Some((text?, count)))
    }

    /// How many rows have them.
    pub fn rows(self) -> u64 {
        self.iter().map(|(_, count)| count).sum()
    }

    fn iter(self) -> impl Iterator<Item = (Option<&'a [u8]>, u64)> + use<'t, 'a> {
        self.0.iter().flat_map(|&Piece { groups, numbers }| {
            numbers.iter().map(|&number| {
                (apart::text_of(groups.key(number)), groups.entry(number)[ROWS_WORD as usize])
            })
        })
    }
}
