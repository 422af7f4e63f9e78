//! What is asked of a join.

/// A join of two tables that must stay as it is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    /// All pairs, and the rows of the left that have no partner.
    Left,
    /// The same for the right.
    Right,
    /// The same for both.
    Full,
    /// The rows of the left that have a partner.
    Semi,
    /// Those that have none.
    Anti,
    /// Each row of the left that has partners, with the nearest.
    AsOf,
    /// The same, and those that have none.
    LeftAsOf,
}

/// What is wanted of a join.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    /// Whether a column is.
    pub has_column: &'a (dyn Fn(&str) -> bool + Sync),
    /// Whether its rows must follow the first table, then the second, and so on.
    pub is_ordered: bool,
}

/// Which of its partners a row on the left wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    All,
    /// Any one will do.
    Any,
    /// The nearest by the join's one inequality.
    Nearest,
}

impl JoinKind {
    pub(super) fn wanted(self) -> Wanted {
        match self {
            Self::Semi | Self::Anti => Wanted::Any,
            Self::AsOf | Self::LeftAsOf => Wanted::Nearest,
            _ => Wanted::All,
        }
    }

    /// Whether the rows of the left that have no partner are in its result.
    pub(crate) fn keeps_lone_left(self) -> bool {
        matches!(self, Self::Left | Self::Full | Self::LeftAsOf | Self::Anti)
    }

    /// The same for the right.
    pub fn keeps_lone_right(self) -> bool {
        matches!(self, Self::Right | Self::Full)
    }
}
