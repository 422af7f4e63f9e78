//! What a sort goes by.

use expr::Expr;

/// Which way a key goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Direction {
    /// Whether the greatest value comes first.
    pub is_descending: bool,
    /// Whether missing values come before the others, in either direction.
    pub nulls_first: bool,
}

/// One key of an order.
#[derive(Debug, Clone, PartialEq)]
pub struct SortKey {
    /// What is compared.
    pub expr: Expr,
    /// Which way.
    pub direction: Direction,
}
