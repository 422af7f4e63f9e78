//! Finds the columns that an expression uses as text. There a cell of a text file is what it spells,
//! whatever type its column has.

use column::{Kind, read_bool, time};

use crate::Expr;
use crate::layout::{CALL, CHOOSE, COALESCE, EQUAL, GREATER, LESS, TEST};
use crate::natives::NATIVES;
use crate::typing::{literal_time, operand_kinds};

impl Expr {
    /// The same with each column that is used as text replaced, where `spelling` gives something.
    pub fn with_spellings(&self, spelling: &impl Fn(&str) -> Option<Self>) -> Self {
        let operand = |part: &Self, is_text: bool| match part {
            Self::Column(name) if is_text => spelling(name).unwrap_or_else(|| part.clone()),
            _ => part.with_spellings(spelling),
        };
        self.replaced(&mut |part| match part {
            Self::Function(COALESCE | CHOOSE, ..) => None,
            Self::Function(operation, setting, parts) => {
                let kinds = match *operation {
                    CALL => {
                        NATIVES.get(*setting as usize).map_or(&[][..], |native| native.operands)
                    }
                    _ => operand_kinds(*operation),
                };
                let is_text = |at: usize| kinds.get(at) == Some(&Kind::Text);
                let parts = parts.iter().enumerate().map(|(at, part)| operand(part, is_text(at)));
                Some(Self::Function(*operation, *setting, parts.collect()))
            }
            Self::Cast(Kind::Text, inner) => {
                Some(Self::Cast(Kind::Text, operand(inner, true).into()))
            }
            Self::Binary(TEST, test, left, right) if [EQUAL, LESS | GREATER].contains(test) => {
                Some(
                    operand(left, is_only_text(right))
                        .test(*test, operand(right, is_only_text(left))),
                )
            }
            _ => None,
        })
    }
}

/// Whether it is a constant that no column of times or bools would read as one of its own.
fn is_only_text(expr: &Expr) -> bool {
    let Expr::Text(text) = expr else { return false };
    literal_time(text, time::ISO).is_none() && read_bool(text.as_bytes()).is_none()
}
