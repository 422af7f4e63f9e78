//! Any aggregate of a window's frames, from a group-by in which each frame is a group.

use std::ops::Range;

use column::{Error, Result};
use expr::{Expr, Item};

use super::partitions::Frames;
use crate::relation::{Relation, stack};
use crate::table::{Column, NO_ROW, Table};
use crate::{Executor, Summary, aggregate};

/// The most rows of all different frames together.
const MOST_ROWS: usize = 1 << 32;
const FRAME: &str = "#frame";

/// An aggregate for each place, from a table whose rows are in the window's order.
pub fn of_frames(
    executor: &Executor<'_>,
    sorted: &Table,
    call: &Expr,
    frames: &Frames<'_>,
) -> Result<Column> {
    // Places that share a frame are neighbours, and it is worked out once for them all.
    let mut distinct: Vec<Range<usize>> = Vec::new();
    let mut numbers = Vec::with_capacity(sorted.rows);
    for frame in frames.map(|frame| frame) {
        if distinct.last() != Some(&frame) {
            distinct.push(frame);
        }
        numbers.push(distinct.len() as u32 - 1);
    }
    if distinct.iter().map(Range::len).sum::<usize>() > MOST_ROWS {
        return Err(Error::Usage(format!(
            "the frames of a window have more than {MOST_ROWS} rows in all, which is the limit for \
             aggregates other than count, sum, mean, var, std, min and max"
        )));
    }

    let mut waves = Vec::new();
    let mut rows = Vec::new();
    let mut keys = Vec::new();
    for (number, frame) in (0..).zip(distinct) {
        // An empty frame is still a group, whose one row has no values.
        if frame.is_empty() {
            rows.push(NO_ROW);
        }
        rows.extend(frame.map(|place| place as u32));
        keys.resize(rows.len(), number);
        if rows.len() >= executor.wave_rows {
            waves.push(group(executor, sorted, call, &rows, &keys)?);
            rows.clear();
            keys.clear();
        }
    }
    waves.push(group(executor, sorted, call, &rows, &keys)?);
    let all = stack(&waves, &executor.memory)?;
    all.load(0..all.rows)?.columns[0].take(&numbers)
}

/// The aggregate of these rows for each of their keys, in the order of those.
fn group(
    executor: &Executor<'_>,
    table: &Table,
    call: &Expr,
    rows: &[u32],
    keys: &[u32],
) -> Result<Relation> {
    executor.interrupt.check()?;
    let parsed = aggregate::Parsed {
        keys: vec![Item::column(FRAME)],
        columns: vec![Item::named("#value".into(), call.clone())],
        ..aggregate::Parsed::default()
    };
    let query = aggregate::Query { parsed: Some(parsed.into()), ..aggregate::Query::default() };
    let keyed = table.take(rows)?.with(Column::of_rows(FRAME, keys));
    executor.collect(
        executor.read(&keyed.into()).summary(Summary::Aggregate(query)),
        &|_| false,
        None,
    )
}
