//! A window's rows in their order, its partitions and ties, and each row's frame. A *place* counts
//! in that order.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use column::Result;
use expr::Expr;
use rayon::prelude::*;

use crate::Executor;
use crate::keys::Key;
use crate::parallel::{picked, rows_where};
use crate::sort::{self, Direction, SortKey, compare_rows};
use crate::table::Table;

/// One end of a frame.
#[derive(Debug, Clone, PartialEq)]
pub enum Bound {
    /// That of the partition.
    Unbounded,
    /// So many rows after the current one, or before it if negative.
    Rows(i64),
    /// That of the rows that tie with the current one.
    Peers,
    /// That of the rows whose one key is this value of the current row.
    Value(Expr),
}

/// Consecutive places that belong together.
struct Runs {
    /// The number of each place's run.
    numbers: Vec<u32>,
    /// Where each starts, and where the last ends.
    starts: Vec<u32>,
}

impl Runs {
    /// The runs of sorted rows that are equal in these keys.
    fn new(rows: &[u32], keys: &[(Key, Direction)]) -> Self {
        let is_start = |at: u32| {
            at == 0 || compare_rows(keys, rows[at as usize - 1], rows[at as usize]).is_ne()
        };
        let mut starts = rows_where(rows.len(), is_start);
        starts.push(rows.len() as u32);
        let numbers_of = |places: Range<usize>| {
            let mut number = starts.partition_point(|&start| start as usize <= places.start) - 1;
            let number_of = |place: usize| {
                number += usize::from(starts[number + 1] as usize == place);
                number as u32
            };
            places.map(number_of).collect()
        };
        let numbers = picked(rows.len(), &numbers_of);
        Self { numbers, starts }
    }

    fn around(&self, place: usize) -> Range<usize> {
        let number = self.numbers[place] as usize;
        self.starts[number] as usize..self.starts[number + 1] as usize
    }
}

pub struct Partitions {
    /// The row at each place.
    pub rows: Vec<u32>,
    partitions: Runs,
    ties: Runs,
}

impl Partitions {
    pub fn new(
        executor: &Executor<'_>,
        table: &Table,
        partition: &[Expr],
        order: &[SortKey],
    ) -> Result<Self> {
        let ascending =
            |expr: &Expr| SortKey { expr: expr.clone(), direction: Direction::default() };
        let keys = Vec::from_iter(partition.iter().map(ascending).chain(order.iter().cloned()));
        let keys = sort::keys_of(executor, table, &keys)?;
        let rows = sort::order(executor, &keys, table.rows, usize::MAX)?;
        Ok(Self {
            partitions: Runs::new(&rows, &keys[..partition.len()]),
            ties: Runs::new(&rows, &keys),
            rows,
        })
    }

    /// The place of each row.
    pub fn places(&self) -> Vec<u32> {
        let places = Vec::from_par_iter(self.rows.par_iter().map(|_| AtomicU32::new(0)));
        let rows = self.rows.par_iter().enumerate();
        rows.for_each(|(place, &row)| places[row as usize].store(place as u32, Relaxed));
        places.into_iter().map(AtomicU32::into_inner).collect()
    }

    /// The number of a place's set of peers, among those of all partitions.
    pub fn tie(&self, place: usize) -> u32 {
        self.ties.numbers[place]
    }

    /// The places that tie with it.
    pub fn peers(&self, place: usize) -> Range<usize> {
        self.ties.around(place)
    }

    /// A value for each place, from that place and those of its partition.
    pub fn map<T: Send>(&self, value: impl Fn(usize, Range<usize>) -> T + Sync) -> Vec<T> {
        (0..self.rows.len())
            .into_par_iter()
            .map(|place| value(place, self.partitions.around(place)))
            .collect()
    }
}

/// The frame of each place.
pub struct Frames<'a> {
    partitions: &'a Partitions,
    bounds: &'a [Bound; 2],
    /// For each bound that is a value, the window's one key and that value.
    limits: [Option<(Key, Key)>; 2],
    direction: Direction,
}

impl<'a> Frames<'a> {
    pub fn new(
        executor: &Executor<'_>,
        table: &Table,
        order: &[SortKey],
        bounds: &'a [Bound; 2],
        partitions: &'a Partitions,
    ) -> Result<Self> {
        let mut limits = [None, None];
        for (limit, bound) in limits.iter_mut().zip(bounds) {
            if let Bound::Value(value) = bound {
                let columns = executor.evaluate(table, &[&order[0].expr, value])?;
                *limit = Some(Key::pair(&columns[0], &columns[1])?);
            }
        }
        let direction = order.first().map(|key| key.direction).unwrap_or_default();
        Ok(Self { partitions, bounds, limits, direction })
    }

    /// The frame's first place, or the one after its last.
    fn edge(&self, place: usize, all: &Range<usize>, is_end: bool) -> usize {
        let edge_of = |places: &Range<usize>| if is_end { places.end } else { places.start };
        match (&self.bounds[usize::from(is_end)], &self.limits[usize::from(is_end)]) {
            (_, Some((key, limit))) => {
                let row = self.partitions.rows[place];
                let is_before = |&other: &u32| {
                    let ordering = self.direction.compare(key, other, limit, row);
                    ordering.is_lt() || is_end && ordering.is_eq()
                };
                all.start + self.partitions.rows[all.clone()].partition_point(is_before)
            }
            (Bound::Rows(rows), _) => (place + usize::from(is_end))
                .saturating_add_signed(*rows as isize)
                .clamp(all.start, all.end),
            (Bound::Peers, _) => edge_of(&self.partitions.peers(place)),
            _ => edge_of(all),
        }
    }

    /// The different frames, and for each place the number of its own. Places that share one are neighbours.
    pub fn distinct(&self) -> (Vec<Range<usize>>, Vec<u32>) {
        let mut distinct = Vec::new();
        let mut numbers = Vec::new();
        for frame in self.map(|frame| frame) {
            if distinct.last() != Some(&frame) {
                distinct.push(frame);
            }
            numbers.push(distinct.len() as u32 - 1);
        }
        (distinct, numbers)
    }

    /// A value for each place, from the places of its frame.
    pub fn map<T: Send>(&self, value: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
        self.partitions.map(|place, all| {
            let start = self.edge(place, &all, false);
            value(start..self.edge(place, &all, true).max(start))
        })
    }
}
