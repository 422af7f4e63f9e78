//! Which instructions the GPU can run.

use column::Kind;

use crate::Programs;
use crate::layout::*;
use crate::natives::NATIVES;

impl Programs {
    /// What in a program only the CPU can do, if anything.
    pub fn cpu_only_in(&self, span: Span) -> Option<&'static str> {
        let program = self.program(span);
        let has_quotient = program.iter().any(|own| own.operation == DIVIDE);
        let cause = |(at, own): (usize, &Instruction)| match own.operation {
            CALL => Some(NATIVES.get(own.operand as usize).map_or("try_cast", |own| own.name)),
            TIME_PART | TIME_FLOOR if own.test != 0 => Some("a time zone"),
            READ_NUMBER if own.test != 0 => Some("a constant of over 18 digits"),
            LOOK_UP => Some("a list of more than 32 constants"),
            MEMBER => Some("a member or an item"),
            // Only the CPU prints doubles, which most quotients are.
            WRITE_TEXT if at + 1 < program.len() && own.operand == TYPE_FLOAT && has_quotient => {
                Some("a quotient as text")
            }
            _ => None,
        };
        program.iter().enumerate().find_map(cause)
    }

    /// The kind of values that a program gives, if its last instruction calls a function of the CPU's or
    /// builds text.
    pub fn kind_of_call(&self, span: Span) -> Option<Kind> {
        let last = self.program(span).last()?;
        match last.operation {
            CALL => NATIVES.get(last.operand as usize).map(|own| own.kind()),
            LOOK_UP => Some(Kind::Bool),
            LOWER..=FOLD_CASE | CONCATENATE | REPLACE => Some(Kind::Text),
            _ => None,
        }
    }

    /// Whether they are likely to run on columns in the GPU's memory, where no text is built.
    pub fn runs_on_whole_columns(&self) -> bool {
        self.cpu_only.is_none() && !self.needs_room
    }

    /// The same for one of them.
    pub fn is_for_whole_columns(&self, span: Span) -> bool {
        self.cpu_only_in(span).is_none() && !self.builds_text(span)
    }

    /// Whether the GPU needs room for the texts that a program builds.
    pub(crate) fn builds_text(&self, span: Span) -> bool {
        let program = self.program(span);
        let builds = |(at, own): (usize, &Instruction)| match own.operation {
            LOWER..=FOLD_CASE | CONCATENATE | REPLACE => true,
            // The last one writes where its kernel tells it to.
            WRITE_TEXT => at + 1 < program.len(),
            _ => false,
        };
        program.iter().enumerate().any(builds)
    }
}
