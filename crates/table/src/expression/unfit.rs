//! What to say of a cell of text where an expression needs a number.
//!
//! The usual advice for a cell that does not fit is to keep its column as text. That helps `min(x)`
//! and a column that is only written out, but not `sum(x)`, `x > 5` or `top x`.

use super::Programs;
use crate::input::{Cause, Fault, Shape};
use crate::{Kind, quoted};

impl Programs {
    /// The fault, with advice that suits the use that these programs make of its column.
    pub(crate) fn explain(&self, fault: Fault, shape: &Shape) -> Fault {
        let Cause::Unfit(text, Kind::Number) = &fault.cause else { return fault };
        let is_at_fault = |&slot: &u32| shape.slots[slot as usize].column as usize == fault.column;
        if self.may_be_text.iter().any(is_at_fault) {
            return fault;
        }
        Fault { cause: Cause::Refused(describe(text)), ..fault }
    }
}

fn describe(text: &[u8]) -> String {
    let shown = quoted(text);
    let has_only_figures = text.iter().all(|byte| b"0123456789+-,.' ".contains(byte));
    if has_only_figures && text.iter().any(|byte| b",.".contains(byte)) {
        return format!(
            "{shown} is not a number; --decimal and --thousands say what its marks mean"
        );
    }
    format!(
        "{shown} is not a number; text cannot be summed, ranked or used as one. --null TEXT makes \
         it a missing value, and --skip-bad leaves out such rows"
    )
}
