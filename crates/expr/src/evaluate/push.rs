//! The instructions that put a column or a constant on the stack.

use column::{Block, Cell, Cells, Kind, Need, Number, UNPARSED, arrays, parse_short_decimals};

use super::{Evaluator, has_doubles, matcher_of, need_of, read_time, test_texts};
use crate::Programs;
use crate::layout::*;
use crate::wide::WideValues;

/// Puts the exact value in the place of each that is only the nearest to its cell's.
#[inline(always)]
fn widen(values: &mut [Number], cells: Cells<'_>, wide: &mut WideValues) {
    if !has_doubles(values) {
        return;
    }
    for (value, text) in values.iter_mut().zip(cells.iter()) {
        if let Some(exact) = cells.notation().wide(text, *value) {
            *value = wide.store(exact.into());
        }
    }
}

impl Evaluator {
    /// Does the first of the `next` instructions, and any others that go with it in one pass. Gives how
    /// many it has done.
    pub(super) fn push_next(
        &mut self,
        programs: &Programs,
        next: &[Instruction],
        block: &Block<'_>,
        at: usize,
    ) -> usize {
        if let Some((verdicts, done)) = self.direct.first(programs, next, block) {
            verdicts.write_numbers(&mut self.stack[at]);
            return done;
        }
        block.vectors.run(
            #[inline(always)]
            || {
                let typed = self.push_typed(next, block, at);
                if let Some(done) = typed.or_else(|| self.push_in_place(programs, next, block, at))
                {
                    return done;
                }
                self.push(programs, &next[0], block, at);
                1
            },
        )
    }

    /// Does what the first instructions would do with a column's text, if the column has the type
    /// that they read. Gives how many it has done.
    #[inline(always)]
    fn push_typed(&mut self, next: &[Instruction], block: &Block<'_>, at: usize) -> Option<usize> {
        let push = &next[0];
        let reading = next.get(1);
        let reads_a_column = [PUSH_NUMBER, PUSH_GUESSED, PUSH_TEXT].contains(&push.operation);
        let (array, rows) = reads_a_column.then(|| block.array(push.slot))??;
        let values = &mut self.stack[at];
        values.clear();
        match (push.operation, reading) {
            // With an operand, the text shows whether a guessed type keeps the value whole.
            (PUSH_NUMBER | PUSH_GUESSED, _) if push.operand == 0 => {
                let are_numbers = arrays::numbers(array, rows, values);
                if arrays::may_be_wide(array) && has_doubles(values) {
                    for (value, &row) in values.iter_mut().zip(rows) {
                        if value.kind == KIND_DOUBLE
                            && let Some(wide) = arrays::wide(array, row as usize)
                        {
                            *value = self.wide.store(wide.into());
                        }
                    }
                }
                are_numbers.then_some(1)
            }
            (PUSH_TEXT, Some(reading)) if reading.operation == READ_BOOL => {
                arrays::bools(array, rows, values).then_some(2)
            }
            (PUSH_TEXT, Some(reading)) if reading.operation == READ_TIME => {
                let refused = Number::unfit(push.slot, need_of(reading));
                arrays::times(array, rows, reading.test, refused, values).then_some(2)
            }
            _ => None,
        }
    }

    /// Tests a column's cells where they lie, or reads them as times, if the first two instructions do
    /// that. Gives how many it has done.
    #[inline(always)]
    fn push_in_place(
        &mut self,
        programs: &Programs,
        next: &[Instruction],
        block: &Block<'_>,
        at: usize,
    ) -> Option<usize> {
        let [push, second, ..] = next else { return None };
        if push.operation != PUSH_TEXT || ![MATCH, READ_TIME].contains(&second.operation) {
            return None;
        }
        let cells = block.cells(push.slot, &mut self.cells);
        let values = &mut self.stack[at];
        values.clear();
        if second.operation == MATCH {
            let matcher = matcher_of(second, &self.matchers, programs);
            values.extend(cells.texts().map(|text| match text {
                Some(text) => Number::truth(matcher.matches(text, second.test, &mut self.spare)),
                None => Number::MISSING,
            }));
        } else {
            let pattern = &programs.texts[second.operand as usize];
            values.extend(cells.texts().map(|text| match text {
                Some(text) => read_time(text, pattern, second),
                None => Number::MISSING,
            }));
        }
        Some(2)
    }

    #[inline(always)]
    fn push(
        &mut self,
        programs: &Programs,
        instruction: &Instruction,
        block: &Block<'_>,
        at: usize,
    ) {
        let Instruction { operation, slot, operand, test, bits } = *instruction;
        let values = &mut self.stack[at];
        let texts = &mut self.texts;
        values.clear();
        match operation {
            PUSH_CONSTANT | PUSH_LITERAL => {
                return values.resize(block.len(), texts.pushed(programs, instruction));
            }
            PUSH_INDEX => return values.extend(block.item_numbers()),
            _ => {}
        }
        let cells = block.cells(slot, &mut self.cells);
        let notation = cells.notation();
        match operation {
            PUSH_NUMBER => {
                let first = cells.iter().next().map(|text| Self::number(text, notation, slot).kind);
                let places = first.unwrap_or(0);
                let (digits, spare) = &mut self.digits;
                let are_short = parse_short_decimals(cells, places, digits, spare);
                values.extend(digits.iter().enumerate().map(|(row, &bits)| match bits {
                    UNPARSED => Self::number(cells.get(row), notation, slot),
                    _ => Number { bits, kind: places },
                }));
                let fit_their_type = || {
                    are_short && (places == 0 || operand == TYPE_FLOAT) && cells.keep_whole(digits)
                };
                if operand != 0 && !fit_their_type() {
                    let kind = Kind::from_code(operand);
                    for (value, text) in values.iter_mut().zip(cells.iter()) {
                        let is_lost = value.is_present()
                            && (!notation.keeps(kind, text, *value)
                                || notation.as_double(text, *value) as u32 > test);
                        let is_fraction = value.is_present()
                            && (value.whole().is_none() || bits != 0 && value.kind != 0);
                        let kind = if is_lost { Kind::Float } else { kind };
                        if is_lost || value.kind == KIND_BAD || kind == Kind::Integer && is_fraction
                        {
                            *value = Number::unfit(slot, Need::of(kind, true));
                        }
                    }
                }
            }
            PUSH_GUESSED => values.extend(cells.iter().map(|text| {
                let (value, seen) = match notation.parse(text) {
                    Cell::Number(number) => (number, 0),
                    Cell::Word => (Number::MISSING, SAW_WORD),
                    Cell::Text => (Number::integer(0), SAW_TEXT),
                };
                self.seen[slot as usize] |= seen;
                value
            })),
            PUSH_TEXT => values.extend(cells.texts().map(|text| match text {
                Some(text) => texts.add(|bytes| bytes.extend_from_slice(text)),
                None => Number::MISSING,
            })),
            _ => values.extend(cells.texts().map(|text| match text {
                None => Number::MISSING,
                Some(text) if bits != 0 && str::from_utf8(text).is_err() => {
                    Number::bad(slot, Kind::Text)
                }
                Some(text) => test_texts(test, text, &programs.texts[operand as usize]),
            })),
        }
        if let PUSH_NUMBER | PUSH_GUESSED = operation {
            widen(values, cells, &mut self.wide);
        }
    }
}
