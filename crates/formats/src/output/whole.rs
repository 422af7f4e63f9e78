//! Writes a result that is worked out already. Pieces of rows are prepared on all threads.

use std::ops::Range;

use arrow_schema::{DataType, Field};
use column::{Kind, Result, Value};
use rayon::prelude::*;

use super::result_arrays::{array_from, types_of};
use super::{
    Batch, Destination, Format, OutputType, Parts, Prepared, ResultRows, Sink, Style, Writer,
};

/// How many cells a thread prepares at a time.
const PIECE_CELLS: usize = 16 << 10;

/// Writes all rows, with the threads of `pool` to prepare them.
pub fn write_rows(
    parts: &dyn Parts,
    pool: &rayon::ThreadPool,
    destination: Destination<'_>,
) -> Result<()> {
    let style = destination.style();
    let mut writer = Writer::new(style, parts.column_names())?;
    let mut types = Vec::new();
    if style.format.is_columnar() {
        types = pool.install(|| types_of(parts, style.round))?;
        let fields = types.iter().map(|(_, data_type)| Field::new("", data_type.clone(), true));
        let output_types = Vec::from_iter(fields.map(|field| OutputType::Arrow(field.into())));
        // The arrays are rounded as they are made.
        writer.set_types(&output_types, vec![false; types.len()]);
    }
    let mut sink = Sink::new(&writer, destination, None, pool.current_num_threads())?;
    parts.each(true, &mut |rows| write_part(rows, &writer, style, &types, pool, &mut sink))?;
    sink.finish()
}

/// Sends some rows to the sink. Only a columnar format has `types`.
fn write_part(
    rows: &dyn ResultRows,
    writer: &Writer,
    style: &Style,
    types: &[(Kind, DataType)],
    pool: &rayon::ThreadPool,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let computed =
        Vec::from_iter((0..rows.names().all().len()).map(|column| rows.is_computed(column)));
    let is_typed = writer.is_typed();
    let cell = |row, column| match is_typed {
        true => rows.value(row, column),
        false => rows.spelled(row, column),
    };
    let in_full = |row, column: usize| match (!computed[column]).then(|| cell(row, column)) {
        Some(Value::Number(number)) if number.to_f64().is_finite() => Some(number.to_string()),
        _ => None,
    };
    if style.format == Format::Aligned {
        return (0..rows.count()).try_for_each(|row| {
            sink.push_row(|column| {
                in_full(row, column)
                    .map_or_else(|| cell(row, column), |text| Value::Text(text.into()))
            })
        });
    }

    let prepare = |piece: Range<usize>| {
        let Some(lines) = &writer.lines else {
            let array = |column: usize| {
                let (kind, data_type) = &types[column];
                let places = match style.round {
                    Some(places) if computed[column] => Some(places),
                    _ => None,
                };
                array_from(rows, piece.clone(), column, *kind, data_type, places)
            };
            let arrays = (0..types.len()).map(array).collect();
            return Prepared::Batches(vec![Batch::new(&writer.schema, piece.len(), arrays)]);
        };
        let mut text =
            Vec::with_capacity(12 * PIECE_CELLS.min(piece.len() * lines.row.fixed.len()));
        let mut quick = vec![None; computed.len()];
        for row in piece {
            rows.prefetch(row);
            if !is_typed {
                rows.quick_texts(row, &mut quick);
            }
            lines.row.write(&mut text, |column, out| {
                if let Some(own) = quick[column]
                    && !own.is_empty()
                    && writer.cells.is_plain(own)
                {
                    out.extend_from_slice(own);
                } else if let Some(digits) = in_full(row, column) {
                    out.extend(digits.bytes());
                } else {
                    writer.cells.write(&cell(row, column), out);
                }
            });
        }
        Prepared::Text(text)
    };
    let piece = (PIECE_CELLS / rows.names().all().len().max(1)).max(1);
    let wave = 4 * pool.current_num_threads();
    let mut ready = Vec::new();
    let mut next = Vec::new();
    for start in (0..rows.count()).step_by(wave * piece) {
        let starts = (start..rows.count().min(start + wave * piece)).into_par_iter().step_by(piece);
        // The next wave is prepared while this thread writes the last.
        pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                starts
                    .map(|start| prepare(start..(start + piece).min(rows.count())))
                    .collect_into_vec(&mut next)
            });
            ready.drain(..).try_for_each(|rows| sink.push(rows))
        })?;
        std::mem::swap(&mut ready, &mut next);
    }
    ready.into_iter().try_for_each(|rows| sink.push(rows))
}
