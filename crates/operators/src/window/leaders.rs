//! Drops most rows that cannot be among the first few of their partition, with no sort.
//!
//! For the first `k`, a partition's rows are hashed into `k` buckets. The best rows of those are `k` different ones,
//! so no row that comes after the worst of them is wanted. About `k ln k` rows are left.

use std::cmp::Ordering;

use column::Result;

use super::whole::{WholePartitions, best_of_each};
use super::{Function, Window};
use crate::Executor;
use crate::parallel::rows_where;
use crate::sort::{compare_rows, keys_of};
use crate::table::{NO_ROW, Table};

/// So many of the first rows tell how large the partitions are.
const SAMPLE_ROWS: usize = 1 << 18;

/// The fewest rows that the average bucket should have.
const LEAST_BUCKET_ROWS: usize = 4;

/// About how many partitions there are, if so many rows have `found` of them.
fn expected_partitions(rows: usize, found: usize) -> usize {
    if 2 * found <= rows {
        return found;
    }
    // As with birthdays, one pair of rows in so many shares a partition, and each repeat is about one such pair.
    let pairs = rows * rows / 2;
    pairs / (rows - found).max(1)
}

/// The bucket of a row, among so many. It is a hash, since a partition may have every tenth row.
fn bucket_of(row: usize, buckets: usize) -> usize {
    let mixed = (row as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
    ((mixed * buckets as u64) >> 32) as usize
}

impl Window {
    /// Whether its value on a row is one more than the count of the rows that beat it.
    pub fn has_leaders(&self) -> bool {
        matches!(self.function, Function::RowNumber | Function::Rank)
    }

    /// Some rows of a table, among which are all whose values are at most `most`. That is at least 1.
    pub fn leaders(&self, executor: &Executor<'_>, table: &Table, most: usize) -> Result<Vec<u32>> {
        let Some(partitions) = self.large_partitions(executor, table, most)? else {
            return Ok((0..table.rows as u32).collect());
        };
        let buckets = partitions.first_rows.len() * most;
        let keys = keys_of(executor, table, &self.order)?;
        let bucket =
            |row: usize| Some(partitions.numbers[row] as usize * most + bucket_of(row, most));
        let best_rows = best_of_each(&keys, Ordering::Less, table.rows, buckets, bucket);

        let compare = |&row: &u32, &other: &u32| match self.function {
            Function::Rank => compare_rows(&keys, row, other),
            _ => compare_rows(&keys, row, other).then(row.cmp(&other)),
        };
        let bound_of = |best_rows: &[u32]| {
            // A partition with an empty bucket keeps all its rows.
            if best_rows.contains(&NO_ROW) {
                return None;
            }
            best_rows.iter().copied().max_by(compare)
        };
        let bounds = Vec::from_iter(best_rows.chunks(most).map(bound_of));
        Ok(rows_where(table.rows, |row| {
            let bound = bounds[partitions.numbers[row as usize] as usize];
            bound.is_none_or(|bound| compare(&row, &bound).is_le())
        }))
    }

    /// A table's partitions, unless they are too small for `most` buckets each. Small ones would lose few rows.
    fn large_partitions<'a>(
        &self,
        executor: &'a Executor<'a>,
        table: &'a Table,
        most: usize,
    ) -> Result<Option<WholePartitions<'a>>> {
        let are_large = |count: usize| count.saturating_mul(most) <= table.rows / LEAST_BUCKET_ROWS;
        // They also take longer to find than to sort, so a long table is judged by its start first.
        if table.rows > SAMPLE_ROWS {
            let sample = table.clone().slice(0, SAMPLE_ROWS);
            let found = WholePartitions::new(executor, &sample, &self.partition)?.first_rows.len();
            if !are_large(expected_partitions(SAMPLE_ROWS, found)) {
                return Ok(None);
            }
        }
        let partitions = WholePartitions::new(executor, table, &self.partition)?;
        Ok(are_large(partitions.first_rows.len()).then_some(partitions))
    }
}
