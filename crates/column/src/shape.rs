//! Where a job's cells are in the rows of an input.

use std::sync::Arc;

use crate::Grammar;
use crate::json::Keys;
use crate::layout::Slot;

/// How many cells a part's rows have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Widths {
    /// The count of most rows, for which the CPU has a fast path.
    pub usual: usize,
    /// The least count. The cells that a row lacks are missing.
    pub least: usize,
    /// The greatest count.
    pub most: usize,
    /// How many may hold text. Any after those stand for the delimiter that ends a row.
    pub filled: usize,
}

impl Widths {
    /// So many cells in every row.
    pub fn exactly(cells: usize) -> Self {
        Self { usual: cells, least: cells, most: cells, filled: cells }
    }
}

/// All that a device must know to find a job's cells in a part.
#[derive(Debug, Clone)]
pub struct Shape {
    /// The part's grammar.
    pub grammar: Grammar,
    /// How many cells its rows have.
    pub widths: Widths,
    /// The columns that the job uses.
    pub slots: Vec<Slot>,
    /// The cell that all rows have in each column from `CONSTANT_COLUMN` on.
    pub constants: Vec<Vec<u8>>,
    /// What its columns are, if its rows are objects of JSON.
    pub keys: Option<Arc<Keys>>,
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|shape| bytemuck::cast_slice::<_, u32>(&shape.slots));
        self.grammar.dialect == other.grammar.dialect
            && self.widths == other.widths
            && own == others
            && self.constants == other.constants
            && self.keys == other.keys
    }
}
