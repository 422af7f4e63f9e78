//! Joins of tables in memory. `matching` finds the pairs of two sides, and `tuples` holds the rows of a
//! join so far. The columns of all tables have different names.

mod matching;
mod tuples;

use column::Result;
use expr::Expr;
use rayon::prelude::*;

use crate::Executor;
use crate::keys::Key;
use crate::sort::{Direction, order};
use crate::table::{NO_ROW, Table, check_rows};
use matching::{Pairs, Wanted, count_pairs, find_pairs, is_equality};
use tuples::Tuples;

/// How many rows of the join so far, and of another table, stand for all when the next is chosen.
const SAMPLES: (usize, usize) = (4000, 500_000);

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

impl Output<'_> {
    fn of(self, mut tuples: Tuples<'_>) -> Result<Table> {
        if self.is_ordered {
            tuples.members.sort_by_key(|member| member.place);
            let rows =
                Vec::from_iter(tuples.members.iter().filter_map(|member| member.rows.as_deref()));
            let tuple = |at: usize| rows.iter().map(move |rows| rows[at]);
            if !(1..tuples.count).into_par_iter().all(|at| tuple(at - 1).le(tuple(at))) {
                let key = |rows: &&[u32]| {
                    (
                        Key::of_words(rows.par_iter().map(|&row| row.into()).collect()),
                        Direction::default(),
                    )
                };
                let sorted = order(&Vec::from_iter(rows.iter().map(key)), tuples.count, usize::MAX);
                tuples = tuples.select(&sorted);
            }
        }
        tuples.gather(self.has_column)
    }
}

/// The rows among so many that are in no pair.
fn without_partner(paired: &[u32], rows: usize) -> Vec<u32> {
    let mut has_partner = vec![false; rows];
    for &row in paired.iter().filter(|&&row| row != NO_ROW) {
        has_partner[row as usize] = true;
    }
    (0..rows as u32).filter(|&row| !has_partner[row as usize]).collect()
}

/// Joins two tables.
pub fn join_two(
    executor: &Executor<'_>,
    kind: JoinKind,
    [left, right]: &[Table; 2],
    conditions: &[Expr],
    output: Output<'_>,
) -> Result<Table> {
    let left = Tuples::of(0, left);
    let right = Tuples::of(1, right);
    let wanted = match kind {
        JoinKind::Semi | JoinKind::Anti => Wanted::Any,
        JoinKind::AsOf | JoinKind::LeftAsOf => Wanted::Nearest,
        _ => Wanted::All,
    };
    let mut pairs = find_pairs(executor, &left, &right, conditions, wanted)?;
    match kind {
        JoinKind::Semi => return output.of(left.select(&pairs.left)),
        JoinKind::Anti => return output.of(left.select(&without_partner(&pairs.left, left.count))),
        _ => {}
    }
    if matches!(kind, JoinKind::Left | JoinKind::Full | JoinKind::LeftAsOf) {
        pairs.left.extend(without_partner(&pairs.left, left.count));
        pairs.right.resize(pairs.left.len(), NO_ROW);
    }
    if matches!(kind, JoinKind::Right | JoinKind::Full) {
        pairs.right.extend(without_partner(&pairs.right, right.count));
        pairs.left.resize(pairs.right.len(), NO_ROW);
    }
    check_rows(pairs.left.len())?;
    output.of(left.select(&pairs.left).beside(right.select(&pairs.right)))
}

/// At most so many tuples, spread over all without a period.
fn sample<'a>(tuples: &Tuples<'a>, most: usize) -> Tuples<'a> {
    if tuples.count <= most {
        return tuples.clone();
    }
    let mut random = fastrand::Rng::with_seed(tuples.count as u64);
    let stride = tuples.count / most;
    tuples
        .select(&Vec::from_iter((0..most).map(|at| (at * stride + random.usize(..stride)) as u32)))
}

/// Whether two sides have all the columns of a condition between them.
fn is_ready(condition: &Expr, joined: &Tuples<'_>, other: &Tuples<'_>) -> bool {
    condition.columns().iter().all(|name| joined.has(name) || other.has(name))
}

/// Which of the waiting tables to join next: the one that leaves the fewest rows, by a sample. One
/// that no equality ties to the join so far comes last.
fn choose_next(
    executor: &Executor<'_>,
    joined: &Tuples<'_>,
    waiting: &[Tuples<'_>],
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
            let smallest =
                |among: Vec<usize>| among.into_iter().min_by_key(|&at| waiting[at].count);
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
        let estimate = pairs * waiting[at].count as f64 / part.count.max(1) as f64;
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
) -> Result<Table> {
    let mut waiting =
        Vec::from_iter(tables.iter().enumerate().map(|(place, table)| Tuples::of(place, table)));
    let largest =
        (0..waiting.len()).rev().max_by_key(|&at| waiting[at].count).expect("a join has tables");
    let mut joined = waiting.remove(largest);
    let mut conditions = conditions.to_vec();
    while !waiting.is_empty() {
        executor.interrupt.check()?;
        let next = waiting.remove(choose_next(executor, &joined, &waiting, &conditions)?);
        let ready = Vec::from_iter(
            conditions.extract_if(.., |condition| is_ready(condition, &joined, &next)),
        );
        let Pairs { left, right } = find_pairs(executor, &joined, &next, &ready, Wanted::All)?;
        joined = joined.select(&left).beside(next.select(&right));
    }
    output.of(joined)
}
