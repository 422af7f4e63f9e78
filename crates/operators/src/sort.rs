//! Puts the rows of a table in order. Ties keep the order that they had.

use std::cmp::Ordering;

use column::Result;
use expr::Expr;
use rayon::prelude::*;

use crate::Executor;
use crate::keys::Key;
use crate::table::Table;

/// How many rows a thread selects the best of at a time, at the least.
const SHARE: usize = 1 << 16;

/// Which way a key goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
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

impl Direction {
    /// Compares the values of two rows of a key, or of a pair of keys.
    #[inline(always)]
    pub(crate) fn compare(self, key: &Key, row: u32, other: &Key, other_row: u32) -> Ordering {
        let (ordering, is_reversed) = match (key.is_null(row), other.is_null(other_row)) {
            (false, false) => (key.compare(row, other, other_row), self.is_descending),
            (left, right) => (left.cmp(&right), self.nulls_first),
        };
        if is_reversed { ordering.reverse() } else { ordering }
    }

    fn prefix(self, key: &Key, row: u32) -> u64 {
        match (key.is_null(row), self.is_descending) {
            (true, _) if self.nulls_first => 0,
            (true, _) => u64::MAX,
            (false, true) => !key.prefix(row),
            (false, false) => key.prefix(row),
        }
    }
}

/// Compares two rows by all keys.
#[inline(always)]
pub(crate) fn compare_rows(keys: &[(Key, Direction)], left: u32, right: u32) -> Ordering {
    let mut orderings =
        keys.iter().map(|(key, direction)| direction.compare(key, left, key, right));
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

/// The numbers of so many rows in their order, as far as the first `limit`.
pub(crate) fn order(keys: &[(Key, Direction)], rows: usize, limit: usize) -> Vec<u32> {
    let Some((first, direction)) = keys.first() else {
        return (0..rows.min(limit) as u32).collect();
    };
    // Most comparisons end at the first key's prefix, which is at hand.
    let item = |row: usize| (direction.prefix(first, row as u32), row as u32);
    let compare = |a: &(u64, u32), b: &(u64, u32)| {
        a.0.cmp(&b.0).then_with(|| compare_rows(keys, a.1, b.1)).then(a.1.cmp(&b.1))
    };
    let share = SHARE.max(limit.saturating_mul(8));
    let best_of_share = |start: usize| {
        let mut items = Vec::from_iter((start..rows.min(start + share)).map(item));
        if limit < items.len() {
            items.select_nth_unstable_by(limit, compare);
            items.truncate(limit);
            items.shrink_to_fit();
        }
        items
    };
    let mut items: Vec<(u64, u32)> = match share < rows {
        true => (0..rows).into_par_iter().step_by(share).flat_map_iter(best_of_share).collect(),
        false => (0..rows).into_par_iter().map(item).collect(),
    };
    items.par_sort_unstable_by(compare);
    items.par_iter().take(limit).map(|&(_, row)| row).collect()
}

/// The values of these keys on a table's rows.
pub(crate) fn keys_of(
    executor: &Executor<'_>,
    table: &Table,
    keys: &[SortKey],
) -> Result<Vec<(Key, Direction)>> {
    let columns = executor.evaluate(table, &Vec::from_iter(keys.iter().map(|key| &key.expr)))?;
    Ok(Key::of_all(&columns)?.into_iter().zip(keys.iter().map(|key| key.direction)).collect())
}

/// The numbers of a table's first `limit` rows by these keys.
pub fn sorted_rows(
    executor: &Executor<'_>,
    table: &Table,
    keys: &[SortKey],
    limit: usize,
) -> Result<Vec<u32>> {
    Ok(order(&keys_of(executor, table, keys)?, table.rows, limit))
}
