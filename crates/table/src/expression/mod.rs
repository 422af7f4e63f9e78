//! SQL expressions: `syntax` turns what a user types into an [`Expr`], `list` splits lists of
//! them, and `program` compiles those over rows into instructions that both devices run.

mod list;
mod program;
mod syntax;

pub use list::{Item, SortItem, parse_items, parse_sort_items, split_list};
pub use program::{Compiler, Programs};
pub use syntax::parse;

use crate::Number;

/// An expression. Operations and tests are those of [`crate::layout`].
#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    /// A name as it was typed.
    Column(String),
    /// A number, a truth value or `null`.
    Number(Number),
    /// A text in single quotes.
    Text(String),
    /// An operation on one value.
    Unary(u32, Box<Expr>),
    /// An operation on two values, with its test if it is a comparison.
    Binary(u32, u32, Box<Expr>, Box<Expr>),
    /// A function's name in lower case, and its arguments. `*` is no argument.
    Call(String, Vec<Expr>),
}

impl Expr {
    /// Applies an operation of one operand.
    pub fn unary(self, operation: u32) -> Self {
        Self::Unary(operation, self.into())
    }

    fn binary(self, operation: u32, test: u32, other: Self) -> Self {
        Self::Binary(operation, test, self.into(), other.into())
    }
}
