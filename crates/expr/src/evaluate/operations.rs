//! The instructions that work on the topmost columns of the stack.

use std::hint::select_unpredictable;

use column::{Cell, Kind, Need, Number, Wide, time, write_value};

use super::{Evaluator, matcher_of, need_of, read_time, test_texts, unread};
use crate::layout::*;
use crate::nested::AS_WRITTEN;
use crate::{Programs, arity, decimals, texts};

/// Puts the other value in the place of each that is missing. Those follow no pattern, so this does not branch.
fn coalesce(values: &mut [Number], others: &[Number]) {
    for (value, &other) in values.iter_mut().zip(others) {
        *value = select_unpredictable(value.kind == KIND_MISSING, other, *value);
    }
}

/// The same for each value whose condition holds.
fn choose(values: &mut [Number], conditions: &[Number], others: &[Number]) {
    for ((value, &condition), &other) in values.iter_mut().zip(conditions).zip(others) {
        let holds = condition.is_present() & (condition.bits != 0);
        let chosen = select_unpredictable(holds, other, *value);
        *value = if condition.kind == KIND_BAD { condition } else { chosen };
    }
}

impl Evaluator {
    pub(super) fn unary(
        &mut self,
        programs: &Programs,
        instruction: &Instruction,
        slots: &[Slot],
        at: usize,
    ) {
        let exact = if self.wide.is_used() {
            self.exact_results(programs, instruction, at)
        } else {
            Vec::new()
        };
        self.unary_on_numbers(programs, instruction, slots, at);
        for (row, result) in exact {
            self.stack[at][row] = result;
        }
    }

    /// The results of an instruction on the rows where it must be exact. Any other wide value gives
    /// way to its nearest double.
    #[cold]
    fn exact_results(
        &mut self,
        programs: &Programs,
        instruction: &Instruction,
        at: usize,
    ) -> Vec<(usize, Number)> {
        let Self { stack, texts, wide, .. } = self;
        let mut results = Vec::new();
        for (row, place) in stack[at].iter_mut().enumerate() {
            let Some(value) = wide.operand(*place) else { continue };
            let result = match instruction.operation {
                LOOK_UP if place.kind == KIND_HARD => {
                    let lookup = &programs.lookups[instruction.operand as usize];
                    Some(texts.pushed(programs, lookup.of_exact(&value)))
                }
                FIND_ROW if place.kind == KIND_HARD => {
                    let whole = Wide::of_exact(&value).and_then(|own| own.scaled(0));
                    let key = whole.and_then(|whole| whole.try_into().ok()).map(Number::integer);
                    let partner = &programs.partners[instruction.operand as usize];
                    Some(key.map_or(Number::MISSING, |key| partner.row_of_number(key)))
                }
                WRITE_TEXT if (TYPE_INTEGER..=TYPE_FLOAT).contains(&instruction.operand) => {
                    // With a test, equal numbers give equal texts.
                    let is_whole = instruction.test != 0
                        && value.compare(&value.floor()).is_some_and(|order| order.is_eq());
                    let value = if is_whole && instruction.operand != TYPE_FLOAT {
                        value.floor()
                    } else {
                        value
                    };
                    Some(texts.add(|out| value.write(None, out)))
                }
                _ => wide.unary(instruction, value),
            };
            results.extend(result.map(|result| (row, result)));
            *place = if result.is_some() { Number::MISSING } else { wide.nearest(*place) };
        }
        results
    }

    fn unary_on_numbers(
        &mut self,
        programs: &Programs,
        instruction: &Instruction,
        slots: &[Slot],
        at: usize,
    ) {
        let Instruction { operation, slot, operand, test, bits } = *instruction;
        if let FIND_ROW | FETCH = operation {
            let partner = &programs.partners[operand as usize];
            return partner.apply(operation, &mut self.stack[at], &mut self.texts);
        }
        let texts = &mut self.texts;
        let spare = &mut self.spare;
        if operation == IS_MISSING {
            return self.stack[at].iter_mut().for_each(|value| *value = value.unary(IS_MISSING));
        }
        let values = self.stack[at].iter_mut().filter(|value| value.is_present());
        // A loop for each operation, so that none is chosen row by row.
        macro_rules! apply {
            (|$value:ident| $($known:pat => $result:expr,)*) => { match operation {
                $($known => values.for_each(|place| { let $value = *place; *place = $result }),)*
            } };
        }
        apply!(|value|
            NOT => value.unary(NOT),
            FLOOR => value.unary(FLOOR),
            ROUND => value.round(bits as i32),
            TO_INTEGER => value.whole().unwrap_or(Number::bad(slot, Kind::Integer)),
            TO_DOUBLE => Number::stored(value.to_f64()),
            TO_TIME => {
                let time = value.round(0).whole().filter(|time| (FIRST_TIME..=LAST_TIME).contains(&time.bits));
                time.unwrap_or(Number::past_limit(slot, Kind::Timestamp))
            },
            TIME_PART => Number::integer(match programs.zone(test) {
                Some(zone) => time::part(zone.clock(value.bits), operand),
                None => time::part(value.bits, operand),
            }),
            TIME_FLOOR => Number::integer(match programs.zone(test) {
                Some(zone) => zone.floor(value.bits, operand),
                None => time::floor(value.bits, operand),
            }),
            READ_NUMBER => {
                let number = Self::number(texts.get(value), &Notation::PLAIN, slot);
                Notation::PLAIN.wide(texts.get(value), number).map_or(number, |exact| self.wide.store(exact.into()))
            },
            READ_BOOL => match texts::to_bool(texts.get(value)) {
                Some(holds) if test == 0 || column::read_bool(texts.get(value)).is_some() => Number::truth(holds),
                _ => unread(texts.get(value), slot, need_of(instruction)),
            },
            READ_TIME => read_time(texts.get(value), &programs.texts[operand as usize], instruction),
            LOOK_UP => texts.look_up(programs, instruction, value),
            MATCH => {
                let matcher = matcher_of(instruction, &self.matchers, programs);
                Number::truth(matcher.matches(texts.get(value), test, spare))
            },
            PROBE => Number::truth(programs.key_filters[operand as usize].may_have(value)),
            LENGTH => Number::integer(match operand {
                OF_BYTES => texts.get(value).len() as i64,
                _ => texts::length(texts.get(value)),
            }),
            UNDO_NOTATION => match &slots[slot as usize].notation {
                notation if notation.rewritten == 0 => value,
                notation => match notation.parse(texts.get(value)) {
                    Cell::Number(_) => texts.derive(spare, |texts, out| notation.undo(texts.get(value), out)),
                    Cell::Word => value,
                    Cell::Text => Number::unfit(slot, Need::of(Kind::Number, true)),
                },
            },
            WRITE_TEXT => texts.add(|out| write_value(value, Kind::from_code(operand), test != 0, out)),
            TRIM | LOWER | UPPER | FOLD_CASE => texts.derive(spare, |texts, out| texts::build(operation, &[texts.get(value)], out)),
            _ => value.unary(operation),
        );
    }

    pub(super) fn combine(&mut self, programs: &Programs, instruction: &Instruction, at: usize) {
        let Instruction { operation, test, .. } = *instruction;
        let texts = &mut self.texts;
        let spare = &mut self.spare;
        let [first, second, third, ..] = &mut self.stack[at..] else {
            unreachable!("`run` makes room")
        };
        if self.wide.is_used() {
            match operation {
                ADD..=TEST => {
                    for (left, &right) in first.iter_mut().zip(&*second) {
                        *left = self.wide.binary(operation, test, *left, right);
                    }
                    return;
                }
                // An alternative passes through as it is.
                COALESCE => {}
                CALL if instruction.operand == crate::natives::TRY as u32 => {}
                CHOOSE => second.iter_mut().for_each(|value| *value = self.wide.nearest(*value)),
                _ => {
                    let operands =
                        [&mut *first, &mut *second, &mut *third].into_iter().take(arity(operation));
                    operands.flatten().for_each(|value| *value = self.wide.nearest(*value));
                }
            }
        }
        if operation == CALL {
            // A call without a pattern has -1, which wraps to a place past the end of both lists.
            let at = instruction.bits as usize;
            let (regex, memo) = match self.patterns.get_mut(at) {
                Some((own, memo)) => (Some(&own.regex), own.is_fixed.then_some(memo)),
                None => (programs.patterns.get(at).map(|shared| &shared.regex), None),
            };
            let operands = [first, second, third];
            return crate::calls::run(programs, instruction, operands, texts, regex, memo);
        }
        match operation {
            AND | OR => return decimals::logic(operation, first, second),
            COALESCE => return coalesce(first, second),
            CHOOSE => return choose(first, second, third),
            _ => {}
        }
        if decimals::combine(operation, test, first, second) {
            return;
        }
        let pairs = first.iter_mut().zip(&*second);
        macro_rules! arithmetic {
            ($($known:ident)*) => { match operation {
                $($known => return pairs.for_each(|(a, b)| *a = a.binary($known, test, *b)),)*
                _ => {}
            } };
        }
        arithmetic!(ADD SUBTRACT MULTIPLY DIVIDE REMAINDER TEST);
        for (row, (place, &b)) in pairs.enumerate() {
            let a = *place;
            let c = if operation >= CHOOSE { third[row] } else { b };
            *place = match operation {
                _ if a.kind.max(b.kind).max(c.kind) > KIND_DOUBLE => {
                    [c, b, a].into_iter().max_by_key(|value| value.kind).unwrap_or(a)
                }
                TEXT_TEST => test_texts(test, texts.get(a), texts.get(b)),
                MEMBER => {
                    match crate::object::reach(texts.get(a), texts.get(b), test == AS_WRITTEN) {
                        Some(value) => texts.add(|bytes| bytes.extend(value)),
                        None => Number::MISSING,
                    }
                }
                LIKE => Number::truth(texts::like(texts.get(a), texts.get(b))),
                HAS_PART => Number::truth(texts::has_part(texts.get(a), texts.get(b), test)),
                SUBSTRING => {
                    let count_of = |number: Number| number.to_f64().clamp(-1e15, 1e15) as i64;
                    let within = texts::substring(texts.get(a), count_of(b), count_of(c));
                    let from = texts.ranges[a.bits as usize].start;
                    texts.view(from + within.start..from + within.end)
                }
                _ => texts.derive(spare, |texts, out| {
                    texts::build(
                        operation,
                        &[texts.get(a), texts.get(b), texts.get(c)][..arity(operation)],
                        out,
                    )
                }),
            };
        }
    }
}
