//! The values of an aggregate's argument in one block.

use column::{Block, Number, UNPARSED, parse_short_decimals};
use expr::Evaluator;
use expr::layout::{KIND_BAD, PUSH_NUMBER};

use super::{AWAY, Steps, Values};
use crate::aggregate::home::{Window, at_home};
use crate::aggregate::layout::{SAW_FRACTION, SAW_WIDE};
use crate::aggregate::totals::Operand;

impl Steps<'_> {
    /// Works out an argument's values. It gives up, and says so, if any is wide.
    #[inline(always)]
    pub(super) fn evaluate(&mut self, index: usize, block: &Block<'_>) -> bool {
        let argument = self.plan.arguments[index];
        let programs = &self.plan.programs;
        let Values { digits, all_at_home, away, .. } = &mut self.values[index];
        let mut fractional = false;
        *all_at_home = true;
        let mut settle = |row: usize, number: Number| {
            fractional |= number.is_present() && number.kind > 0;
            at_home(number, argument.places).unwrap_or_else(|| {
                *all_at_home = false;
                away.resize(away.len().max(block.len()), Number::MISSING);
                away[row] = number;
                if number.kind == KIND_BAD {
                    self.bad.push((row, number));
                }
                AWAY
            })
        };
        let mut settled = block.len();
        match programs.program(argument.program) {
            [only] if only.operation == PUSH_NUMBER && block.array(only.slot).is_none() => {
                let cells = block.cells(only.slot, &mut self.cells);
                settled = 0;
                if !parse_short_decimals(cells, argument.places, digits, &mut self.spare) {
                    for (row, digits) in
                        digits.iter_mut().enumerate().filter(|(_, d)| **d == UNPARSED)
                    {
                        let number = Evaluator::number(cells.get(row), cells.notation(), only.slot);
                        if cells.notation().wide(cells.get(row), number).is_some() {
                            return false;
                        }
                        *digits = settle(row, number);
                        settled += 1;
                    }
                }
            }
            _ => {
                self.evaluator.run(programs, argument.program, block);
                if !self.evaluator.wide_rows().is_empty() {
                    return false;
                }
                let numbers = self.evaluator.values();
                digits.clear();
                // As a rule all have the places of their home, and one pass without a branch shows it.
                let mut are_at_home = true;
                digits.extend(numbers.iter().map(|number| {
                    are_at_home &= (number.kind == argument.places)
                        & (number.bits != i64::MIN)
                        & (number.bits != i64::MAX);
                    number.bits
                }));
                if are_at_home {
                    settled = 0;
                } else {
                    for (row, (digits, &number)) in digits.iter_mut().zip(numbers).enumerate() {
                        *digits = settle(row, number);
                    }
                }
            }
        }
        fractional |= settled < block.len() && argument.places > 0;
        self.tally.fractional[index] |= u32::from(fractional);
        true
    }

    /// As [`Self::evaluate`], for an argument whose home is a window of doubles.
    #[inline(always)]
    pub(super) fn evaluate_doubles(
        &mut self,
        index: usize,
        window: Window,
        block: &Block<'_>,
    ) -> bool {
        let program = self.plan.arguments[index].program;
        self.evaluator.run(&self.plan.programs, program, block);
        if !self.evaluator.wide_rows().is_empty() {
            return false;
        }
        let numbers = self.evaluator.values();
        let Values { digits, all_at_home, away, .. } = &mut self.values[index];
        digits.clear();
        let word = |&number: &Number| if window.holds(number) { number.bits } else { AWAY };
        digits.extend(numbers.iter().map(word));

        self.tally.fractional[index] |= u32::from(numbers.iter().any(Number::has_point));
        *all_at_home = !digits.contains(&AWAY);
        if !*all_at_home {
            numbers.clone_into(away);
            let rows = numbers.iter().copied().enumerate();
            self.bad.extend(rows.filter(|(_, number)| number.kind == KIND_BAD));
        }
        true
    }

    /// The same for a block with wide values, in which all are taken to be away.
    #[cold]
    pub(super) fn evaluate_wide(&mut self, index: usize, block: &Block<'_>) {
        let values = &mut self.values[index];
        let program = self.plan.arguments[index].program;
        self.evaluator.run(&self.plan.programs, program, block).clone_into(&mut values.away);
        self.evaluator.wide_rows().clone_into(&mut values.wide);
        values.digits.clear();
        values.digits.resize(block.len(), AWAY);
        values.all_at_home = false;
        for row in 0..block.len() {
            let Operand(number, wide) = values.operand(row, self.plan.homes[index]);
            if number.kind == KIND_BAD {
                self.bad.push((row, number));
            } else if number.is_present() && wide.map_or(number.kind, |wide| wide.places) > 0 {
                self.tally.fractional[index] |= SAW_FRACTION;
            }
            if wide.is_some() {
                self.tally.fractional[index] |= SAW_WIDE;
            }
        }
    }
}
