//! Expressions over groups.

use std::sync::Arc;

use column::time::Zone;
use column::{Kind, Number};
use expr::layout::{AND, NEGATE, OR, TEST};

/// An aggregate of one measure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    /// The sum of a measure whose argument is 1 where a value is present.
    Count,
    /// How many rows have the measure's values.
    Present,
    Sum,
    Min,
    Max,
    Mean,
    Variance,
    Deviation,
}

/// A value that each group has. Operations and tests are those of [`expr::layout`].
#[derive(Debug, Clone)]
pub enum Formula {
    /// A key, and the type that its text stands for.
    Key(usize, Kind),
    Rows,
    /// Of a measure, whose argument has this type.
    Aggregate(Function, usize, Kind),
    /// Of the measures of x with y, and of y with x.
    Correlation(usize, usize),
    /// One of the plan's extremes of text.
    TextExtreme(usize),
    /// Of one of the plan's held arguments: one of its ranks, and the type of that.
    Rank(usize, usize, Kind),
    /// One of the plan's distinct counts.
    Distinct(usize),
    Number(Number),
    Text(String),
    Unary(u32, Arc<Formula>),
    Binary(u32, u32, Arc<Formula>, Arc<Formula>),
    /// As the expression of this name, with the type of its result.
    Function(u32, i32, Arc<[Formula]>, Kind),
    /// A part of a time or its floor, with its unit, by the clock of a zone.
    InZone(u32, u32, Zone, Arc<Formula>, Kind),
    /// A number taken as this type, or any value as text.
    As(Kind, Arc<Formula>),
}

impl Formula {
    /// The type of its values.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Key(_, kind)
            | Self::Rank(.., kind)
            | Self::Function(.., kind)
            | Self::InZone(.., kind)
            | Self::As(kind, _) => *kind,
            Self::Rows
            | Self::Distinct(_)
            | Self::Aggregate(Function::Count | Function::Present, ..) => Kind::Integer,
            Self::Aggregate(Function::Sum, _, kind) => Kind::Integer.max(*kind),
            Self::Aggregate(Function::Min | Function::Max, _, kind) => *kind,
            Self::Aggregate(..) | Self::Correlation(..) => Kind::Float,
            Self::TextExtreme(_) | Self::Text(_) => Kind::Text,
            Self::Number(_) | Self::Unary(NEGATE, _) => Kind::Number,
            Self::Unary(..) | Self::Binary(TEST | AND | OR, ..) => Kind::Bool,
            Self::Binary(..) => Kind::Number,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Number(number) if !number.is_present())
    }
}
