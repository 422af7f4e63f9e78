//! Long lists of constants, as in `x in (…)` and `case x when … end`, as one look-up in a table.
//!
//! Each test is first compiled as it would be on its own, so a long list means what a short one does.

use std::cmp::Ordering;
use std::collections::HashMap;

use column::{Exact, Kind, Number, Result};

use crate::layout::*;
use crate::{Compiler, Expr};

/// Shorter lists are tested item by item, which the GPU can do too.
const LEAST_ITEMS: usize = 33;

/// Constants, each with the instruction that pushes its result.
#[derive(Debug, Clone)]
pub(crate) struct Lookup {
    /// Equal numbers have the same nearest double, so they are found by its bits.
    numbers: HashMap<u64, Vec<(Number, Instruction)>>,
    texts: HashMap<Vec<u8>, Instruction>,
    /// The result for any other value.
    otherwise: Instruction,
}

impl Lookup {
    /// Whether the values that it is asked for are texts.
    pub fn takes_texts(&self) -> bool {
        !self.texts.is_empty()
    }

    #[inline]
    pub fn of_number(&self, value: Number) -> &Instruction {
        let mut alike = self.numbers.get(&value.to_f64().to_bits()).into_iter().flatten();
        let found = alike.find(|(constant, _)| constant.compare(value).is_eq());
        found.map_or(&self.otherwise, |(_, result)| result)
    }

    pub fn of_exact(&self, value: &Exact) -> &Instruction {
        let mut alike = self.numbers.get(&value.to_f64().to_bits()).into_iter().flatten();
        let is_equal =
            |constant: Number| value.compare(&constant.into()).is_some_and(Ordering::is_eq);
        alike
            .find(|(constant, _)| is_equal(*constant))
            .map_or(&self.otherwise, |(_, result)| result)
    }

    #[inline]
    pub fn of_text(&self, text: &[u8]) -> &Instruction {
        self.texts.get(text).unwrap_or(&self.otherwise)
    }
}

/// Tests that each say that one value equals a constant.
struct Equalities {
    /// The instructions that give the value.
    value: Vec<Instruction>,
    /// The instruction that pushes each test's constant.
    constants: Vec<Instruction>,
    /// The slot whose cells must be UTF-8 for the tests to mean anything, if any.
    checked_slot: Option<u32>,
}

fn constant(Number { bits, kind }: Number) -> Instruction {
    Instruction { operation: PUSH_CONSTANT, slot: 0, operand: kind, test: 0, bits }
}

/// The tests that `or` joins.
fn alternatives<'a>(expr: &'a Expr, all: &mut Vec<&'a Expr>) {
    match expr {
        Expr::Binary(OR, _, left, right) => {
            alternatives(left, all);
            alternatives(right, all);
        }
        test => all.push(test),
    }
}

impl Compiler<'_> {
    /// Emits tests that `or` joins as a look-up, and says whether they are such a list.
    pub(super) fn emit_membership(&mut self, expr: &Expr) -> Result<bool> {
        let mut tests = Vec::new();
        alternatives(expr, &mut tests);
        let Some(equalities) = self.equalities(&tests)? else { return Ok(false) };
        self.push_membership(&equalities);
        Ok(true)
    }

    /// Emits the arms of a choice, above its last resort, as look-ups, and says whether they are such
    /// a list. Later arms win.
    pub(super) fn emit_arms(&mut self, arms: &[Expr], kind: Kind) -> Result<bool> {
        let tests = Vec::from_iter(arms.iter().step_by(2).rev());
        let Some(equalities) = self.equalities(&tests)? else { return Ok(false) };
        let mut results = Vec::new();
        for result in arms.iter().skip(1).step_by(2).rev() {
            match self.instructions_of(result, kind)?[..] {
                [only] if [PUSH_CONSTANT, PUSH_LITERAL].contains(&only.operation) => {
                    results.push(only)
                }
                _ => return Ok(false),
            }
        }
        self.push_membership(&equalities);
        self.push_lookup(&equalities, results, Number::MISSING);
        self.push(CHOOSE, 0, 0, 0);
        Ok(true)
    }

    /// An expression's instructions, which are left out of the program.
    fn instructions_of(&mut self, expr: &Expr, kind: Kind) -> Result<Vec<Instruction>> {
        let start = self.programs.instructions.len();
        self.emit(expr, kind)?;
        Ok(self.programs.instructions.split_off(start))
    }

    fn equalities(&mut self, tests: &[&Expr]) -> Result<Option<Equalities>> {
        let is_equality = |test: &&Expr| matches!(test, Expr::Binary(TEST, EQUAL, ..));
        if tests.len() < LEAST_ITEMS || !tests.iter().all(is_equality) {
            return Ok(None);
        }
        let mut all = Equalities { value: Vec::new(), constants: Vec::new(), checked_slot: None };
        for test in tests {
            let (value, pushed) = match &self.instructions_of(test, Kind::Number)?[..] {
                &[Instruction { operation: PUSH_TEXT_TEST, slot, operand, bits, .. }] => {
                    all.checked_slot = all.checked_slot.or((bits != 0).then_some(slot));
                    let cell =
                        Instruction { operation: PUSH_TEXT, slot, ..constant(Number::integer(0)) };
                    (vec![cell], Instruction { operation: PUSH_LITERAL, operand, ..cell })
                }
                [value @ .., pushed, _] if pushed.operation == PUSH_LITERAL => {
                    (value.to_vec(), *pushed)
                }
                [value @ .., pushed, _]
                    if pushed.operation == PUSH_CONSTANT && pushed.operand <= KIND_DOUBLE =>
                {
                    (value.to_vec(), *pushed)
                }
                _ => return Ok(None),
            };
            match all.constants.first() {
                None => all.value = value,
                Some(first) if first.operation == pushed.operation && all.value == value => {}
                Some(_) => return Ok(None),
            }
            all.constants.push(pushed);
        }
        Ok(Some(all))
    }

    fn push_membership(&mut self, equalities: &Equalities) {
        let results = vec![constant(Number::truth(true)); equalities.constants.len()];
        self.push_lookup(equalities, results, Number::truth(false));
    }

    /// Pushes the result of the first constant that the value equals.
    fn push_lookup(
        &mut self,
        equalities: &Equalities,
        results: Vec<Instruction>,
        otherwise: Number,
    ) {
        let mut lookup = Lookup {
            numbers: HashMap::new(),
            texts: HashMap::new(),
            otherwise: constant(otherwise),
        };
        for (pushed, result) in equalities.constants.iter().zip(results) {
            if pushed.operation == PUSH_LITERAL {
                let text = self.programs.texts[pushed.operand as usize].clone();
                lookup.texts.entry(text).or_insert(result);
            } else {
                let number = Number { bits: pushed.bits, kind: pushed.operand };
                lookup.numbers.entry(number.to_f64().to_bits()).or_default().push((number, result));
            }
        }
        self.programs.instructions.extend(&equalities.value);
        let slot = equalities.checked_slot.unwrap_or(NO_SLOT);
        self.push(LOOK_UP, slot, self.programs.lookups.len() as u32, 0);
        self.programs.lookups.push(lookup);
    }
}
