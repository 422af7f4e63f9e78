//! What a scan keeps for each group.

use column::Kind;
use column::rank::Rank;
use expr::Programs;
use expr::layout::Span;

use super::value::GroupValue;
use crate::aggregate::home::{Home, Scale};
use crate::aggregate::key::Hasher;
use crate::aggregate::layout::{Argument, Measure, PRODUCT, ROWS_WORD, SQUARE};
use crate::aggregate::totals::{Merge, merges, width};

/// A measure whose values are all held until the scan is over, and what is wanted of them.
#[derive(Debug)]
pub struct Held {
    pub measure: usize,
    pub ranks: Vec<Rank>,
}

/// What has its distinct values counted: its key's type, and its column if it is one.
#[derive(Debug, Clone, Copy)]
pub struct Distinct {
    pub kind: Kind,
    pub column: Option<usize>,
}

/// What a scan keeps for each group.
#[derive(Debug)]
pub struct Plan {
    pub programs: Programs,
    /// Empty if all rows count.
    pub filter: Span,
    /// The programs that give the keys' texts. During the scan, that of the first distinct count
    /// follows.
    pub keys: Vec<Span>,
    /// Whether each key is a grouping of its own, in which only rows are counted.
    pub are_keys_apart: bool,
    pub distinct: Vec<Distinct>,
    /// For each distinct count after the first, a table that counts rows by the keys and its values.
    /// In one table, their groups would multiply.
    pub side_tables: Vec<Plan>,
    pub held: Vec<Held>,
    /// For each least or greatest text, its program and that part.
    pub text_extremes: Vec<(Span, u32)>,
    pub arguments: Vec<Argument>,
    /// For each argument, its home on the CPU.
    pub homes: Vec<Home>,
    pub measures: Vec<Measure>,
    /// How many words an entry has.
    pub stride: usize,
    pub merges: Vec<Merge>,
    pub hasher: Hasher,
    pub skip_bad: bool,
    /// The expressions over groups, and what their inputs are.
    pub group_programs: Programs,
    pub inputs: Vec<GroupValue>,
}

impl Plan {
    /// Whether any key is more than a column's text.
    pub fn computes_keys(&self) -> bool {
        self.keys.iter().any(|&key| self.programs.plain_slot(key).is_none())
    }

    /// A plan whose entries have only a key and a count of rows.
    pub fn counting(programs: Programs, filter: Span, hasher: Hasher, skip_bad: bool) -> Self {
        let stride = place_words(&mut [], &[]);
        Self {
            programs,
            filter,
            keys: Vec::new(),
            are_keys_apart: false,
            distinct: Vec::new(),
            side_tables: Vec::new(),
            held: Vec::new(),
            text_extremes: Vec::new(),
            arguments: Vec::new(),
            homes: Vec::new(),
            measures: Vec::new(),
            stride,
            merges: merges(&[], &[]),
            hasher,
            skip_bad,
            group_programs: Programs::default(),
            inputs: Vec::new(),
        }
    }

    /// A plan that reads no rows, for [`Shards::count_keys`](crate::aggregate::shards::Shards::count_keys).
    pub fn for_counting_keys(&self) -> Self {
        Self::counting(Programs::default(), Span::EMPTY, self.hasher, false)
    }

    /// Gives its arguments other homes, and its entries the words for those.
    pub fn move_to(&mut self, homes: Vec<Home>) {
        self.stride = place_words(&mut self.measures, &homes);
        self.merges = merges(&self.measures, &homes);
        self.homes = homes;
    }

    /// How many groups one row may make.
    pub fn groups_per_row(&self) -> usize {
        if self.are_keys_apart { self.keys.len().max(1) } else { 1 }
    }

    /// What of its aggregates only the CPU can keep, if anything.
    pub fn cpu_only(&self) -> Option<&'static str> {
        if !self.side_tables.is_empty() {
            Some("more than one count(distinct)")
        } else if !self.text_extremes.is_empty() {
            Some("min() or max() of text")
        } else {
            None
        }
    }

    /// The scale of the words that a part which adds has in an entry.
    pub fn scale(&self, measure: usize, part: u32) -> Scale {
        let Measure { x, y, .. } = self.measures[measure];
        let x = self.homes[x as usize].scale();
        match part {
            SQUARE => x.times(x),
            PRODUCT => x.times(self.homes[y as usize].scale()),
            _ => x,
        }
    }
}

/// Gives each measure's parts their words, and returns the size of an entry.
pub(super) fn place_words(measures: &mut [Measure], homes: &[Home]) -> usize {
    let mut next = ROWS_WORD + 1;
    for measure in measures {
        measure.missing = next;
        next += 1 + u32::from(measure.doubles_word(homes).is_some());
        let has_doubles = measure.has_doubles(homes);
        for (part, word) in (0..).zip(&mut measure.words).filter(|(_, word)| **word != 0) {
            *word = next;
            next += width(part, has_doubles);
        }
    }
    next as usize
}
