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
    /// For each column: the numbers of its groups, in the order of their memory, and their count of rows.
    columns: Vec<(Vec<u32>, u64)>,
}

/// The distinct texts of one column, in runs for threads to take.
pub struct Texts<'a> {
    runs: Vec<Vec<Piece<'a>>>,
    /// How many rows have them, or are missing.
    pub rows: u64,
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
    fn new(groups: Groups, columns: usize) -> Self {
        let mut columns = vec![(Vec::new(), 0); columns];
        for number in 1..=groups.count() as u32 {
            let (numbers, rows) = &mut columns[apart::number_of(groups.key(number))];
            numbers.push(number);
            *rows += groups.entry(number)[ROWS_WORD as usize];
        }
        Self { groups, columns }
    }

    fn piece(&self, column: usize) -> Piece<'_> {
        Piece { groups: &self.groups, numbers: &self.columns[column].0 }
    }
}

impl Counts {
    pub fn new(shards: Vec<Groups>, columns: usize) -> Self {
        Self { shards: shards.into_par_iter().map(|groups| Shard::new(groups, columns)).collect() }
    }

    pub fn of(&self, column: usize) -> Texts<'_> {
        let pieces = Vec::from_iter(self.shards.iter().map(|shard| shard.piece(column)));
        let count: usize = pieces.iter().map(|piece| piece.numbers.len()).sum();
        let tasks = count.div_ceil(TASK_TEXTS).max(1);
        let runs = pieces.chunks(pieces.len().div_ceil(tasks)).map(Vec::from).collect();
        Texts { runs, rows: self.shards.iter().map(|shard| shard.columns[column].1).sum() }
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
        self.0.iter().map(|piece| piece.numbers.len()).sum()
    }

    /// Shows `visit` each one that is not missing, with its count.
    #[inline]
    pub fn each(self, mut visit: impl FnMut(&'a [u8], u64)) {
        for &Piece { groups, numbers } in self.0 {
            for &number in numbers {
                if let Some(text) = apart::text_of(groups.key(number)) {
                    visit(text, groups.entry(number)[ROWS_WORD as usize]);
                }
            }
        }
    }
}
