//! Joins of tables in memory. Each gives nothing if its result would be too large for that.

use column::Result;
use expr::Expr;
use rayon::prelude::*;

use super::kind::{JoinKind, Output, Wanted};
use super::matching::{count_pairs, find_pairs, is_equality};
use super::tuples::Tuples;
use crate::Executor;
use crate::index::Pairs;
use crate::keys::Key;
use crate::parallel::{marks, rows_where};
use crate::relation::spread;
use crate::sort::{Direction, order};
use crate::table::{NO_ROW, Table, check_rows};

/// How many rows of the join so far, and of another table, stand for all when the next is chosen.
pub const SAMPLES: (usize, usize) = (4000, 500_000);

impl Output<'_> {
    fn of(self, executor: &Executor<'_>, mut tuples: Tuples<'_>) -> Result<Table> {
        if self.is_ordered {
            tuples.members.sort_by_key(|member| member.place);
            // A table that has each row once and in order settles all ties, as a stable sort does.
            let rows =
                Vec::from_iter(tuples.members.iter().map_while(|member| member.rows.as_deref()));
            let tuple = |at: usize| rows.iter().map(move |rows| rows[at]);
            if !(1..tuples.count).into_par_iter().all(|at| tuple(at - 1).le(tuple(at))) {
                let key = |rows: &&Vec<u32>| {
                    (
                        Key::of_words(rows.par_iter().map(|&row| row.into()).collect()),
                        Direction::default(),
                    )
                };
                let keys = Vec::from_iter(rows.iter().map(key));
                let sorted = order(executor, &keys, tuples.count, usize::MAX)?;
                tuples = tuples.select(&sorted);
            }
        }
        tuples.gather(self.has_column)
    }
}

/// The rows among so many that are in no pair.
fn without_partner(paired: &[u32], rows: usize) -> Vec<u32> {
    let has_partner = marks(paired, rows);
    rows_where(rows, |row| !has_partner[row as usize])
}

/// How many rows of a join of these tables fit the memory. As many as they have themselves always do.
pub fn most_pairs(executor: &Executor<'_>, tables: &[&Table]) -> usize {
    /// No value takes more in a table, besides the bytes of a text, which are not copied.
    const VALUE_BYTES: usize = 16;
    let columns: usize = tables.iter().map(|table| table.columns.len() + 1).sum();
    let rows = tables.iter().map(|table| table.rows).sum();
    (executor.memory.share() / (columns * VALUE_BYTES)).max(rows)
}

/// Joins two tables.
pub fn join_two(
    executor: &Executor<'_>,
    kind: JoinKind,
    [left, right]: [&Table; 2],
    conditions: &[Expr],
    output: Output<'_>,
) -> Result<Option<Table>> {
    let most = most_pairs(executor, &[left, right]);
    let left = Tuples::of(0, left);
    let right = Tuples::of(1, right);
    let Some(mut pairs) = find_pairs(executor, &left, &right, conditions, kind.wanted(), most)?
    else {
        return Ok(None);
    };
    match kind {
        JoinKind::Semi => return output.of(executor, left.select(&pairs.left)).map(Some),
        JoinKind::Anti => {
            return output
                .of(executor, left.select(&without_partner(&pairs.left, left.count)))
                .map(Some);
        }
        _ => {}
    }
    let lone_left =
        if kind.keeps_lone_left() { without_partner(&pairs.left, left.count) } else { Vec::new() };
    let lone_right = if kind.keeps_lone_right() {
        without_partner(&pairs.right, right.count)
    } else {
        Vec::new()
    };
    if !lone_left.is_empty() || !lone_right.is_empty() {
        let of_left = Pairs { right: vec![NO_ROW; lone_left.len()], left: lone_left };
        let of_right = Pairs { left: vec![NO_ROW; lone_right.len()], right: lone_right };
        pairs = Pairs::concatenate(vec![pairs, of_left, of_right]);
    }
    check_rows(pairs.left.len())?;
    output.of(executor, left.select(&pairs.left).beside(right.select(&pairs.right))).map(Some)
}

/// At most so many tuples, spread over all without a period.
fn sample<'a>(tuples: &Tuples<'a>, most: usize) -> Tuples<'a> {
    if tuples.count <= most {
        return tuples.clone();
    }
    tuples.select(&spread(tuples.count, most))
}

/// Whether two sides have all the columns of a condition between them.
pub fn is_ready(condition: &Expr, joined: &Tuples<'_>, other: &Tuples<'_>) -> bool {
    condition.columns().iter().all(|name| joined.has(name) || other.has(name))
}

/// Which of the waiting tables to join next: the one that leaves the fewest rows, by a sample. One
/// that no equality ties to the join so far comes last. Each may itself be a sample, of so many `rows`.
pub fn choose_next(
    executor: &Executor<'_>,
    joined: &Tuples<'_>,
    waiting: &[Tuples<'_>],
    rows: &[usize],
    conditions: &[Expr],
) -> Result<usize> {
    let tied_by = |test: fn(&Expr, &Tuples<'_>, &Tuples<'_>) -> bool| {
        let is_tied =
            |&at: &usize| conditions.iter().any(|condition| test(condition, joined, &waiting[at]));
        Vec::from_iter((0..waiting.len()).filter(is_tied))
    };
    let tied = tied_by(is_equality);
    match tied[..] {
        [] => {
            let smallest = |among: Vec<usize>| among.into_iter().min_by_key(|&at| rows[at]);
            return Ok(smallest(tied_by(is_ready))
                .or(smallest((0..waiting.len()).collect()))
                .unwrap_or(0));
        }
        [only] => return Ok(only),
        _ => {}
    }
    let probes = sample(joined, SAMPLES.0);
    let mut best = (f64::INFINITY, tied[0]);
    for at in tied {
        let part = sample(&waiting[at], SAMPLES.1);
        let pairs = count_pairs(executor, &part, &probes, conditions)? as f64;
        let estimate = pairs * rows[at] as f64 / part.count.max(1) as f64;
        if estimate < best.0 {
            best = (estimate, at);
        }
    }
    Ok(best.1)
}

/// The inner join of any number of tables. It starts from the largest.
pub fn join_all(
    executor: &Executor<'_>,
    tables: &[Table],
    conditions: &[Expr],
    output: Output<'_>,
) -> Result<Option<Table>> {
    let mut waiting =
        Vec::from_iter(tables.iter().enumerate().map(|(place, table)| Tuples::of(place, table)));
    let largest =
        (0..waiting.len()).rev().max_by_key(|&at| waiting[at].count).expect("a join has tables");
    let mut joined = waiting.remove(largest);
    let mut conditions = conditions.to_vec();
    let most = most_pairs(executor, &Vec::from_iter(tables));
    while !waiting.is_empty() {
        executor.interrupt.check()?;
        let rows = Vec::from_iter(waiting.iter().map(|own| own.count));
        let next = waiting.remove(choose_next(executor, &joined, &waiting, &rows, &conditions)?);
        let ready = Vec::from_iter(
            conditions.extract_if(.., |condition| is_ready(condition, &joined, &next)),
        );
        let Some(Pairs { left, right }) =
            find_pairs(executor, &joined, &next, &ready, Wanted::All, most)?
        else {
            return Ok(None);
        };
        joined = joined.select(&left).beside(next.select(&right));
    }
    output.of(executor, joined).map(Some)
}
