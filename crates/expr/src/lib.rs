//! Expressions, from their text to their values on each device. Internal: use the `warpmill` crate.
//!
//! `syntax` and `functions` turn what a user types into an [`Expr`], `items` splits lists of them,
//! and `mistakes` and `slips` refuse what cannot have been meant. The [`Compiler`] works out their
//! types (`typing`) from a table's [`Catalog`], and turns them into [`Programs`] (`emit`,
//! `comparisons`). On the CPU a [`Walker`] visits a chunk's blocks and an [`Evaluator`] runs programs
//! over each, or over one group's [`Input`]s, with `wide` for exact values. On the GPU the headers in `kernels/` do so a row to a thread, as set up by [`gpu`].

pub mod bounds;
mod catalog;
mod comparisons;
mod compiler;
mod decimals;
mod emit;
mod evaluate;
mod explode;
mod functions;
pub mod gpu;
mod items;
pub mod layout;
mod list;
mod lookup;
mod mistakes;
pub mod object;
mod program;
mod slips;
mod syntax;
mod text_values;
pub mod texts;
mod typing;
mod walker;
mod wide;

pub use catalog::{Catalog, Timing};
pub use compiler::{Compiler, Typed};
pub use evaluate::Evaluator;
pub use functions::{is_aggregate, unknown_function};
pub use items::{Item, SortItem, choose_columns, exclude, parse_items, parse_sort_items};
pub(crate) use program::arity;
pub use program::{Explosion, Programs};
pub use syntax::{parse, parse_stored, spelled};
pub use walker::{LeftOut, Walker};

use column::{Kind, Number};

/// An expression. Operations, tests and units are those of [`crate::layout`].
#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    /// A name as it was typed.
    Column(String),
    /// `*`, which in a selection is all columns.
    Everything,
    /// A number or `null`.
    Number(Number),
    /// A number with more digits than that holds, as it was typed.
    Wide(String),
    /// `true` or `false`.
    Truth(bool),
    /// A text in single quotes.
    Text(String),
    /// A sign, `not` or `is null`.
    Unary(u32, Box<Expr>),
    /// Arithmetic, `and`, `or`, or a comparison with its test.
    Binary(u32, u32, Box<Expr>, Box<Expr>),
    /// Any other operation, its unit or count of places, and its operands. Those of a choice are
    /// the last resort and then pairs of a condition and a value, of which later ones win.
    Function(u32, i32, Vec<Expr>),
    /// A value as another type.
    Cast(Kind, Box<Expr>),
    /// An aggregate's name in lower case, and its arguments. `*` is no argument.
    Call(String, Vec<Expr>),
    /// What an operator has put in the place of a key or an aggregate.
    Input(Input),
}

/// A value that an operator gives to an expression over its groups.
#[derive(Debug, Clone, PartialEq)]
pub struct Input {
    /// The number by which it is asked for.
    pub index: u32,
    /// Its type.
    pub kind: Kind,
    /// The expression over rows whose values it has, if any. That gives a time its zone, and a text
    /// the pattern of its dates.
    pub origin: Option<Box<Expr>>,
}

impl Expr {
    /// `null`.
    pub const NULL: Self = Self::Number(Number::MISSING);

    /// The name of the call that `count(distinct x)` is.
    pub const COUNT_DISTINCT: &str = "count_distinct";

    /// Applies an operation of one operand.
    pub fn unary(self, operation: u32) -> Self {
        Self::Unary(operation, self.into())
    }

    fn binary(self, operation: u32, test: u32, other: Self) -> Self {
        Self::Binary(operation, test, self.into(), other.into())
    }

    fn function(self, operation: u32, setting: i32) -> Self {
        Self::Function(operation, setting, vec![self])
    }

    /// Visits it and all its parts.
    pub fn each_part<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Unary(_, inner) | Self::Cast(_, inner) => inner.each_part(visit),
            Self::Binary(_, _, left, right) => {
                [left, right].into_iter().for_each(|side| side.each_part(visit))
            }
            Self::Function(_, _, parts) | Self::Call(_, parts) => {
                parts.iter().for_each(|part| part.each_part(visit))
            }
            _ => {}
        }
    }

    /// The same with each outermost part for which `replace` gives another replaced.
    pub fn rewritten<E>(
        &self,
        replace: &mut impl FnMut(&Self) -> Result<Option<Self>, E>,
    ) -> Result<Self, E> {
        if let Some(replacement) = replace(self)? {
            return Ok(replacement);
        }
        let mut each = |parts: &[Self]| {
            parts.iter().map(|part| part.rewritten(replace)).collect::<Result<Vec<_>, E>>()
        };
        Ok(match self {
            Self::Function(operation, setting, parts) => {
                Self::Function(*operation, *setting, each(parts)?)
            }
            Self::Call(name, parts) => Self::Call(name.clone(), each(parts)?),
            Self::Unary(operation, inner) => inner.rewritten(replace)?.unary(*operation),
            Self::Cast(kind, inner) => Self::Cast(*kind, inner.rewritten(replace)?.into()),
            Self::Binary(operation, test, left, right) => {
                left.rewritten(replace)?.binary(*operation, *test, right.rewritten(replace)?)
            }
            leaf => leaf.clone(),
        })
    }

    /// Passes a value that is about to be copied, unless copies of copies would grow without bound.
    fn repeatable(self) -> Result<Self, String> {
        let mut size = 0;
        self.each_part(&mut |_| size += 1);
        match size {
            ..=100 => Ok(self),
            _ => Err(
                "the value that `in`, `between`, `case` or `nullif` tests has more than 100 parts"
                    .into(),
            ),
        }
    }
}
