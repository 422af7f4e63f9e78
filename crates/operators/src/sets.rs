//! Tables as sets of rows: distinct rows, and those that two tables share or do not.

use column::Result;
use expr::Expr;

use crate::Executor;
use crate::index::{first_of_each, leading_rows};
use crate::keys::Key;
use crate::table::Table;

/// How the rows of two tables combine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperation {
    /// Those of either.
    Union,
    /// Those of the first that the second has too.
    Intersect,
    /// Those of the first that it lacks.
    Except,
}

/// The numbers of the rows that are the first with their values of these keys.
pub fn distinct_rows(executor: &Executor<'_>, table: &Table, keys: &[Expr]) -> Result<Vec<u32>> {
    let keys = Key::of_all(&executor.evaluate(table, &Vec::from_iter(keys))?)?;
    Ok(leading_rows(&first_of_each(&keys, table.rows)))
}

/// Combines the first `left_rows` of a table with its other rows. Unless it `keeps_repeats`, equal rows
/// count once.
pub fn combine(
    both: Table,
    left_rows: usize,
    operation: SetOperation,
    keeps_repeats: bool,
) -> Result<Table> {
    if operation == SetOperation::Union && keeps_repeats {
        return Ok(both);
    }
    let firsts = first_of_each(&Key::of_all(&both.columns)?, both.rows);
    if operation == SetOperation::Union {
        return both.take(&leading_rows(&firsts));
    }
    let mut in_right = vec![0u32; both.rows];
    for &first in &firsts[left_rows..] {
        in_right[first as usize] += 1;
    }
    let mut kept = Vec::new();
    for (row, &first) in (0..).zip(&firsts[..left_rows]) {
        let partners = &mut in_right[first as usize];
        if (keeps_repeats || row == first)
            && (*partners > 0) == (operation == SetOperation::Intersect)
        {
            kept.push(row);
        }
        // With repeats, each row on the right answers for one on the left.
        *partners = partners.saturating_sub(keeps_repeats.into());
    }
    both.take(&kept)
}
