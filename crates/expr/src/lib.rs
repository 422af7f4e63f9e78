//! Expressions, from their text to their values on each device. Internal: use the `warpmill` crate.
//!
//! `syntax`, `convert` and `functions` turn what a user types into an [`Expr`], `items` splits lists of them,
//! and `mistakes` and `lints` refuse what cannot have been meant. The [`Compiler`] works out their
//! types (`typing`, `nested`) from a table's [`Catalog`], and turns them into [`Programs`] (`emit`,
//! `comparisons`). On the CPU a [`Walker`] visits a chunk's blocks and an [`Evaluator`] runs programs
//! over each, or over one group's [`Input`]s, with `wide` for exact values. On the GPU the headers in `kernels/` do so a row to a thread, as set up by [`gpu`].
//! `devices` says what they can run, and `cases` and `states` make their tables. Where they cannot run
//! all of a job, they may still do its [`sifting`].

pub mod bounds;
mod calls;
mod cases;
mod catalog;
mod comparisons;
mod compiler;
mod constants;
mod convert;
mod decimals;
mod devices;
mod dialect;
mod emit;
mod evaluate;
mod explode;
mod functions;
pub mod gpu;
mod interval;
mod items;
mod json_gpu;
mod key_filter;
pub mod layout;
mod lints;
mod list;
mod lookup;
mod matchers;
mod memo;
mod mistakes;
mod natives;
mod nested;
pub mod object;
mod partners;
mod program;
pub mod sifting;
mod states;
mod syntax;
mod text_uses;
mod text_values;
pub mod texts;
mod typed_call;
mod typing;
mod walker;
mod wide;

pub use calls::past_limit;
pub use catalog::{Catalog, Timing};
pub use compiler::{Compiler, Typed};
pub use constants::{Constants, POWERS};
pub use convert::{MOST_DEPTH, Resolver, convert};
pub use dialect::Dialect;
pub use evaluate::{Evaluator, RowCache, Sample};
pub use functions::{FUNCTIONS, Family, Function, call, is_aggregate, unknown_function};
pub use items::{Item, SortItem, choose_columns, exclude, parse_items, parse_sort_items};
pub use key_filter::KeyFilter;
pub use partners::{Partner, PartnerColumn};
pub use program::{Explosion, Programs, arity};
pub use syntax::{
    MOST_RECURSION, check_size, describe, parse, parse_stored, spelled, with_deep_stack,
};
pub use typed_call::TypedCall;
pub use walker::{LeftOut, Walker};

use std::convert::Infallible;

use column::{Kind, Number};
use layout::{AND, CHOOSE, COALESCE, MEMBER, OR, TEST};

/// An expression. Operations, tests and units are those of [`crate::layout`].
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Expr {
    /// A name as it was typed.
    Column(String),
    /// `*`, which in a selection is all columns.
    Everything,
    /// A number or `null`.
    Number(#[serde(with = "NumberFields")] Number),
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

/// The kernels' layout declares a number, so its way to travel stands here.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(remote = "Number")]
struct NumberFields {
    bits: i64,
    kind: u32,
}

/// A value that an operator gives to an expression over its groups.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Input {
    /// The number by which it is asked for.
    pub index: u32,
    /// Its type.
    pub kind: Kind,
    /// The expression over rows whose values it has, if any. That gives a time its zone, and a text
    /// the pattern of its dates and the types of its members. For an aggregate of text it is that call.
    pub origin: Option<Box<Expr>>,
}

impl Input {
    /// Whether it is a key of text, which like a column is whatever its use needs.
    fn is_text_key(&self) -> bool {
        let is_key = self.origin.as_deref().is_some_and(|own| !matches!(own, Expr::Call(..)));
        is_key && self.kind == Kind::Text
    }

    /// The expression over rows of which it is one value.
    fn row_value(&self) -> Option<&Expr> {
        match self.origin.as_deref()? {
            // A key's spelling is the least of its cells as text.
            Expr::Call(_, arguments) => match arguments.first()? {
                Expr::Cast(Kind::Text, cells) => Some(cells),
                argument => Some(argument),
            },
            key => Some(key),
        }
    }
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

    /// An integer.
    pub fn integer(value: i64) -> Self {
        Self::Number(Number::integer(value))
    }

    /// One value where a condition is true, and else another.
    pub fn choice(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::Function(CHOOSE, 0, vec![otherwise, condition, then])
    }

    /// Its value, or another where that is missing.
    pub fn or_else(self, other: Self) -> Self {
        Self::Function(COALESCE, 0, vec![self, other])
    }

    /// Its value, or a missing one where it refuses a cell.
    pub fn attempted(self) -> Self {
        Self::Function(layout::CALL, natives::TRY, vec![self])
    }

    /// The same instant, as if it came from a column with the zone of this name.
    pub fn in_zone(self, name: &str) -> Self {
        let number = natives::Native::number_of("in_zone");
        Self::Function(layout::CALL, number as i32, vec![self, Self::Text(name.into())])
    }

    /// Its comparison with another.
    pub fn test(self, test: u32, other: Self) -> Self {
        self.binary(TEST, test, other)
    }

    /// Whether both are true.
    pub fn and(self, other: Self) -> Self {
        self.binary(AND, 0, other)
    }

    /// Whether a test is true, which is never missing.
    pub fn holds(self) -> Self {
        Self::Cast(Kind::Bool, self.into()).or_else(Self::Truth(false))
    }

    /// Whether any of these is true.
    pub fn any_of(tests: Vec<Self>) -> Self {
        Self::balanced(OR, tests).unwrap_or(Self::Truth(false))
    }

    /// Whether all of these are, if there are any.
    pub fn all_of(tests: Vec<Self>) -> Option<Self> {
        Self::balanced(AND, tests)
    }

    /// Joins operands in halves, so that a long list is not a deep one.
    fn balanced(operation: u32, mut operands: Vec<Self>) -> Option<Self> {
        if operands.len() <= 1 {
            return operands.pop();
        }
        let second_half = operands.split_off(operands.len() / 2);
        let first = Self::balanced(operation, operands)?;
        Some(first.binary(operation, 0, Self::balanced(operation, second_half)?))
    }

    /// The operands of a chain of `and`, or of `or`. Anything else is its own one operand.
    pub fn into_operands(self, operation: u32) -> Vec<Self> {
        match self {
            Self::Binary(own, _, left, right) if own == operation => {
                let mut operands = left.into_operands(operation);
                operands.extend(right.into_operands(operation));
                operands
            }
            other => vec![other],
        }
    }

    /// Its value, if it is an integer as it stands.
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Number(number) if *number == Number::integer(number.bits) => Some(number.bits),
            _ => None,
        }
    }

    /// Whether it has an aggregate.
    pub fn has_call(&self) -> bool {
        let mut has_call = false;
        self.each_part(&mut |part| has_call |= matches!(part, Self::Call(..)));
        has_call
    }

    /// Its member of this name.
    pub fn member(self, name: &str) -> Self {
        Self::Function(MEMBER, 0, vec![self, Self::Text(name.into())])
    }

    /// The same with aggregates that skip the rows for which a condition is not true.
    pub fn filtered(&self, condition: &Self) -> Self {
        self.replaced(&mut |part| {
            let Self::Call(name, arguments) = part else { return None };
            let mut arguments = arguments.clone();
            arguments.resize(arguments.len().max(1), Self::integer(1));
            arguments[0] = Self::choice(condition.clone(), arguments[0].clone(), Self::NULL);
            Some(Self::Call(name.clone(), arguments))
        })
    }

    /// [`Self::rewritten`] for a `replace` that cannot fail.
    pub fn replaced(&self, replace: &mut impl FnMut(&Self) -> Option<Self>) -> Self {
        let Ok(replaced) = self.rewritten(&mut |part| Ok::<_, Infallible>(replace(part)));
        replaced
    }

    /// The names of its columns, with any repeats.
    pub fn columns(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.each_part(&mut |part| {
            if let Self::Column(name) = part {
                names.push(name.as_str());
            }
        });
        names
    }

    /// How many parts it has.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.each_part(&mut |_| size += 1);
        size
    }

    /// How many operations lie within each other, at the most.
    pub fn depth(&self) -> usize {
        match self {
            Self::Unary(_, inner) | Self::Cast(_, inner) => 1 + inner.depth(),
            Self::Binary(_, _, left, right) => 1 + left.depth().max(right.depth()),
            Self::Function(_, _, parts) | Self::Call(_, parts) => {
                1 + parts.iter().map(Self::depth).max().unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// Applies an operation of two operands. Only a comparison has a test.
    pub fn binary(self, operation: u32, test: u32, other: Self) -> Self {
        Self::Binary(operation, test, self.into(), other.into())
    }

    /// Applies an operation of one operand that has a setting.
    pub fn function(self, operation: u32, setting: i32) -> Self {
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
        match self.size() {
            ..=100 => Ok(self),
            _ => Err(
                "the value that `in`, `between`, `case` or `nullif` tests has more than 100 parts"
                    .into(),
            ),
        }
    }
}
