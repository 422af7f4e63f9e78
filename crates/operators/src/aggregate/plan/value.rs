//! The values that each group has.

use column::Kind;
use expr::Typed;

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

/// A value that each group has.
#[derive(Debug, Clone, Copy)]
pub enum GroupValue {
    /// A key, and the type that its text stands for.
    Key(usize, Kind),
    Rows,
    /// Of a measure, whose argument has this type.
    Aggregate(Function, usize, Kind),
    /// Of the measures of x with y, and of y with x.
    Correlation(usize, usize),
    /// The same.
    Covariance(usize, usize),
    /// One of the plan's extremes of text.
    TextExtreme(usize),
    /// Of one of the plan's held arguments: one of its ranks, and the type of that.
    Rank(usize, usize, Kind),
    /// One of the plan's distinct counts.
    Distinct(usize),
    /// An expression over others, which is one of the plan's programs over groups.
    Computed(Typed),
}

impl GroupValue {
    /// The type of its values.
    pub fn kind(self) -> Kind {
        match self {
            Self::Key(_, kind) | Self::Rank(.., kind) | Self::Computed(Typed { kind, .. }) => kind,
            Self::Rows
            | Self::Distinct(_)
            | Self::Aggregate(Function::Count | Function::Present, ..) => Kind::Integer,
            Self::Aggregate(Function::Sum, _, kind) => Kind::Integer.max(kind),
            Self::Aggregate(Function::Min | Function::Max, _, kind) => kind,
            Self::Aggregate(..) | Self::Correlation(..) | Self::Covariance(..) => Kind::Float,
            Self::TextExtreme(_) => Kind::Text,
        }
    }
}
