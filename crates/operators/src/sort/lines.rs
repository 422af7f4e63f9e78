//! Sorts rows that are written as text. Each becomes its line as it is read, so that the sort moves
//! one value for a row and not one for each cell.

use arrow_array::cast::AsArray;
use column::{Names, Result, prefetch};
use formats::output::{Destination, Prepared, Sink, Writer};

use super::{Direction, Ranges, SortKey};
use crate::relation::Relation;
use crate::{Executor, table};

/// About how many bytes of lines a thread gathers at a time.
const PIECE_BYTES: usize = 1 << 20;
/// How many lines it asks for at a time. Requests that come together walk the page tables side by side.
const BURST: usize = 32;

/// Sorts and writes rows that have these names. The relation has their lines, and then their keys: see
/// [`Style::keys`](formats::output::Style::keys).
pub fn write_sorted_lines(
    executor: &Executor<'_>,
    relation: Relation,
    directions: &[Direction],
    names: &[String],
    destination: Destination<'_>,
) -> Result<()> {
    let columns = Vec::from_iter(relation.fields().map(|field| field.name().clone()));
    let key = |(name, &direction): (&String, _)| SortKey {
        expr: expr::Expr::Column(name.clone()),
        direction,
    };
    let keys = Vec::from_iter(columns[1..].iter().zip(directions).map(key));
    let is_line = |name: &str| name == columns[0];
    let mut ranges = Ranges(vec![relation]);

    let writer = Writer::new(destination.style(), &Names::distinct(names))?;
    let mut sink = Sink::new(&writer, destination, None, executor.threads())?;
    while let Some(table) =
        executor.install(|| ranges.next(executor, &keys, usize::MAX, &is_line))?
    {
        executor
            .phase("write the lines", || write_lines(executor, &table.columns[0], &mut sink))?;
    }
    sink.finish()
}

fn write_lines(executor: &Executor<'_>, lines: &table::Column, sink: &mut Sink<'_>) -> Result<()> {
    let rows = lines.values.len();
    let row_bytes = table::size_of(&lines.values).div_ceil(rows.max(1));
    let piece_rows = PIECE_BYTES.div_ceil(row_bytes.max(1));
    let lines = lines.values.as_string_view();
    let gather = |piece: usize| {
        executor.interrupt.check()?;
        let own = piece * piece_rows..rows.min((piece + 1) * piece_rows);
        let mut text = Vec::with_capacity(PIECE_BYTES);
        for first in own.clone().step_by(BURST) {
            let next = own.end.min(first + BURST);
            // The lines lie in the order of the input, and most cross a cache line.
            for row in next..own.end.min(next + BURST) {
                let line = lines.value(row).as_bytes();
                line.first().into_iter().chain(line.last()).for_each(prefetch);
            }
            for row in first..next {
                text.extend_from_slice(lines.value(row).as_bytes());
            }
        }
        Ok(Prepared::Text(text))
    };
    exec::each_in_order(executor.threads(), rows.div_ceil(piece_rows), gather, |text| {
        sink.push(text)
    })
}
