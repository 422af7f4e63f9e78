//! `lower(x) in ('a', 'b')` has the instructions of `lower(x)` once for each item, and so do `between` and the arms of a
//! `case`. The value that was last tested against a constant is therefore kept, if it comes again.

use std::ops::Range;

use column::Number;

use crate::layout::*;

/// So many instructions may lie between a value and its repeat. Looking further would take quadratic time.
const FARTHEST: usize = 32;

/// That value, within one run of a program.
#[derive(Debug, Default)]
pub(super) struct Tested {
    /// The places of its instructions.
    places: Range<usize>,
    values: Vec<Number>,
}

impl Tested {
    pub fn forget(&mut self) {
        self.places = 0..0;
    }

    /// Keeps the `values` that the instructions at some `places` have given, if they are about to be tested and
    /// will be needed again.
    pub fn offer(&mut self, program: &[Instruction], places: Range<usize>, values: &[Number]) {
        let [constant, test, later @ ..] = &program[places.end..] else { return };
        let is_tested = matches!(constant.operation, PUSH_CONSTANT | PUSH_LITERAL)
            && matches!(test.operation, TEST | TEXT_TEST);
        let own = &program[places.clone()];
        if !is_tested || own == &program[self.places.clone()] {
            return;
        }
        let mut starts = 0..later.len().min(FARTHEST);
        if starts.any(|start| later[start..].starts_with(own)) {
            self.places = places;
            values.clone_into(&mut self.values);
        }
    }

    /// Gives its `values` if its instructions come again at a place, and says how many those are.
    pub fn repeat(
        &self,
        program: &[Instruction],
        place: usize,
        values: &mut Vec<Number>,
    ) -> Option<usize> {
        let own = &program[self.places.clone()];
        if own.is_empty() || !program[place..].starts_with(own) {
            return None;
        }
        values.clone_from(&self.values);
        Some(own.len())
    }
}
