//! The texts on an evaluator's stack. Each stands there as its number among those that the run has made.

use std::ops::Range;

use column::{Kind, Number};

use crate::Programs;
use crate::layout::*;

#[derive(Debug, Default)]
pub(crate) struct Texts {
    bytes: Vec<u8>,
    pub ranges: Vec<Range<usize>>,
}

impl Texts {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ranges.clear();
    }

    #[inline]
    pub fn get(&self, value: Number) -> &[u8] {
        if value.is_present() { &self.bytes[self.ranges[value.bits as usize].clone()] } else { &[] }
    }

    /// The text at `range`.
    #[inline]
    pub fn view(&mut self, range: Range<usize>) -> Number {
        self.ranges.push(range);
        Number::integer(self.ranges.len() as i64 - 1)
    }

    #[inline]
    pub fn add(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Number {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.view(start..self.bytes.len())
    }

    /// The result that an instruction's table has for a value.
    #[inline]
    pub fn look_up(
        &mut self,
        programs: &Programs,
        instruction: &Instruction,
        value: Number,
    ) -> Number {
        let lookup = &programs.lookups[instruction.operand as usize];
        let result = if !lookup.takes_texts() {
            lookup.of_number(value)
        } else if instruction.slot != NO_SLOT && str::from_utf8(self.get(value)).is_err() {
            return Number::bad(instruction.slot, Kind::Text);
        } else {
            lookup.of_text(self.get(value))
        };
        self.pushed(programs, result)
    }

    /// The value of an instruction that pushes a constant.
    #[inline]
    pub fn pushed(&mut self, programs: &Programs, constant: &Instruction) -> Number {
        match constant.operation {
            PUSH_LITERAL => {
                self.add(|bytes| bytes.extend(&programs.texts[constant.operand as usize]))
            }
            _ => Number { bits: constant.bits, kind: constant.operand },
        }
    }

    /// The text that `write` makes of others.
    pub fn derive(
        &mut self,
        spare: &mut Vec<u8>,
        write: impl FnOnce(&Self, &mut Vec<u8>),
    ) -> Number {
        spare.clear();
        write(self, spare);
        self.add(|bytes| bytes.extend_from_slice(spare))
    }
}
