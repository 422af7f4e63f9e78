//! Tells which blocks of a join by inequalities can have partners in each other. Both sides are sorted by
//! their values in the first, so that a block has a narrow zone of values and meets few others.

use std::cmp::Ordering;
use std::ops::Range;

use column::{Result, passes};
use expr::Expr;

use super::matching::sides_of_inequality;
use super::tuples::Tuples;
use crate::keys::Key;
use crate::relation::Relation;
use crate::sort::{Direction, SortKey, sort};
use crate::table::{Column, NO_ROW, Table};
use crate::{Executor, name_of};

/// The inequalities of a join.
pub struct Zones {
    /// Each is of a value on the right against one on the left.
    tests: Vec<u32>,
    /// Those values on each side, as its columns.
    values: [Vec<Expr>; 2],
}

/// For each inequality, the least and the greatest value of a block.
pub type Zone = Vec<Column>;

impl Zones {
    /// Sorts both sides, unless there is no inequality. Equal values keep their order.
    pub fn new(
        executor: &Executor<'_>,
        sides: &mut [Relation; 2],
        conditions: &[Expr],
    ) -> Result<Self> {
        let headers = sides.each_ref().map(Relation::header);
        let [left, right] = [Tuples::of(0, &headers[0]), Tuples::of(1, &headers[1])];
        let mut zones = Self::none();
        for (test, values) in
            conditions.iter().filter_map(|own| sides_of_inequality(own, &left, &right))
        {
            zones.tests.push(test);
            zones.values.iter_mut().zip(values).for_each(|(all, value)| all.push(value.clone()));
        }
        for (side, (relation, values)) in sides.iter_mut().zip(&mut zones.values).enumerate() {
            *relation = executor.compute(
                std::mem::take(relation),
                &mut *values,
                &format!("#bound {side} "),
            )?;
            if let Some(first) = values.first() {
                let key = SortKey { expr: first.clone(), direction: Direction::default() };
                *relation =
                    sort(executor, std::mem::take(relation), &[key], usize::MAX, &|_| true)?;
            }
        }
        Ok(zones)
    }

    /// Those by which every block meets every other.
    pub fn none() -> Self {
        Self { tests: Vec::new(), values: Default::default() }
    }

    /// The zone of some rows of a side.
    pub fn of(&self, side: usize, relation: &Relation, rows: &Range<usize>) -> Result<Zone> {
        let of_value = |value: &Expr| {
            let Table { rows, columns } =
                relation.only(|name| name == name_of(value)).load(rows.clone())?;
            let key = Key::of(&columns[0])?;
            let present = || (0..rows as u32).filter(|&row| !key.is_null(row));
            let compare = |a: &u32, b: &u32| key.compare(*a, &key, *b);
            let extremes = [present().min_by(compare), present().max_by(compare)];
            Ok(columns[0].take(&extremes.map(|row| row.unwrap_or(NO_ROW)))?.compacted())
        };
        self.values[side].iter().map(of_value).collect()
    }

    /// The blocks of the right in which a block of the left may have partners. If it `wants_nearest` and no
    /// other condition picks among them, one of those whose rows all qualify is enough.
    pub fn met_by(&self, left: &Zone, rights: &[Zone], wants_nearest: bool) -> Result<Vec<usize>> {
        let mut met = Vec::new();
        let mut wholly_met = Vec::new();
        for (block, right) in rights.iter().enumerate() {
            let mut has_any = true;
            let mut has_all = true;
            for ((&test, left), right) in self.tests.iter().zip(left).zip(right) {
                let (left, right) = Key::pair(left, right)?;
                let holds = |own, other| {
                    !(left.is_null(0) || right.is_null(0))
                        && passes(test, right.compare(own, &left, other))
                };
                let outcomes = [holds(0, 1), holds(1, 0)];
                has_any &= outcomes.contains(&true);
                has_all &= !outcomes.contains(&false);
            }
            if wants_nearest && has_all && !self.tests.is_empty() {
                wholly_met.push(block);
            } else if has_any {
                met.push(block);
            }
        }
        let is_last_nearest = self.tests.first().is_some_and(|&test| passes(test, Ordering::Less));
        met.extend(if is_last_nearest { wholly_met.last() } else { wholly_met.first() });
        met.sort_unstable();
        Ok(met)
    }
}
