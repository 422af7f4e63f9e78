//! Chooses the groups that pass a condition. Most conditions compare a count, a sum or a mean with a constant, and words
//! mostly hold those. Exact arithmetic takes ten times as long, and is left for all else.

use column::{Number, passes};
use expr::layout::{KIND_DOUBLE, PUSH_CONSTANT, PUSH_INPUT, TEST};
use rayon::prelude::*;

use super::values::Totals;
use crate::aggregate::groups::Group;
use crate::aggregate::home::Home;
use crate::aggregate::layout::{ROWS_WORD, SUM};
use crate::aggregate::plan::{Function, GroupValue, Plan};

/// A value of each group that is quick to find.
#[derive(Clone, Copy)]
enum Operand {
    Rows,
    Distinct(usize),
    Present(usize),
    Sum(Decimals),
    Mean(Decimals),
}

/// A measure whose values at home have so many places.
#[derive(Clone, Copy)]
struct Decimals {
    measure: usize,
    places: u32,
}

/// The test of such a value against a decimal.
#[derive(Clone, Copy)]
struct Comparison {
    operand: Operand,
    test: u32,
    constant: Number,
}

impl Operand {
    fn of(plan: &Plan, value: GroupValue) -> Option<Self> {
        let decimals = |measure: usize| match plan.homes[plan.measures[measure].x as usize] {
            Home::Decimals(places) => Some(Decimals { measure, places }),
            Home::Doubles(_) => None,
        };
        match value {
            GroupValue::Rows => Some(Self::Rows),
            GroupValue::Distinct(index) => Some(Self::Distinct(index)),
            GroupValue::Aggregate(function, measure, _) => match function {
                Function::Present => Some(Self::Present(measure)),
                Function::Count | Function::Sum => decimals(measure).map(Self::Sum),
                Function::Mean => decimals(measure).map(Self::Mean),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Decimals {
    /// A group's sum, if it has values, all of them are at home, and a word holds it.
    fn sum(self, totals: &Totals, group: Group) -> Option<Number> {
        let Group(shard, number) = group;
        let mut terms = totals.shards[shard as usize].terms(number, self.measure);
        if terms.next().is_some() || totals.count(group, self.measure) == 0 {
            return None;
        }
        let &[low, high] = totals.words_at_home(group, self.measure, SUM) else { return None };
        let digits = i128::from(high as i64) << 64 | i128::from(low);
        Some(Number { bits: digits.try_into().ok()?, kind: self.places })
    }
}

impl Comparison {
    fn of(plan: &Plan, condition: GroupValue) -> Option<Self> {
        let GroupValue::Computed(typed) = condition else { return None };
        let [input, pushed, test] = plan.group_programs.program(typed.program) else { return None };
        let operations = [input.operation, pushed.operation, test.operation];
        if operations != [PUSH_INPUT, PUSH_CONSTANT, TEST] || pushed.operand >= KIND_DOUBLE {
            return None;
        }
        Some(Self {
            operand: Operand::of(plan, plan.inputs[input.slot as usize])?,
            test: test.test,
            constant: Number { bits: pushed.bits, kind: pushed.operand },
        })
    }

    /// Whether a group passes, if words are enough to tell.
    fn verdict(self, totals: &Totals, group: Group) -> Option<bool> {
        let of_count = |count: u64| Number::integer(count as i64).compare(self.constant);
        let order = match self.operand {
            Operand::Rows => of_count(totals.entry(group)[ROWS_WORD as usize]),
            Operand::Distinct(index) => {
                of_count(totals.distinct[index][totals.numbering.index(group)])
            }
            Operand::Present(measure) => of_count(totals.count(group, measure)),
            Operand::Sum(values) => values.sum(totals, group)?.compare(self.constant),
            // Multiplying the constant is exact, where dividing the sum would not be.
            Operand::Mean(values) => {
                let count = totals.count(group, values.measure) as i64;
                let bits = self.constant.bits.checked_mul(count)?;
                values.sum(totals, group)?.compare(Number { bits, ..self.constant })
            }
        };
        Some(passes(self.test, order))
    }
}

/// Whether a condition takes next to no time for most groups.
pub fn is_quick(plan: &Plan, condition: GroupValue) -> bool {
    Comparison::of(plan, condition).is_some()
}

/// The groups of which a condition is true.
pub fn passing(totals: &Totals, condition: GroupValue) -> impl ParallelIterator<Item = Group> {
    let comparison = Comparison::of(&totals.plan, condition);
    totals.groups().filter(move |&group| {
        let verdict = comparison.and_then(|comparison| comparison.verdict(totals, group));
        verdict.unwrap_or_else(|| totals.passes(group, condition))
    })
}
