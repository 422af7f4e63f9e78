//! A table for people: columns line up, and numbers stand to the right.

use std::io::{self, Write};

use comfy_table::{Cell, CellAlignment, ContentLineStyle, Table, presets};

use super::cell::CellWriter;
use super::{Rows, Value};

/// A longer result is several tables, so that memory stays bounded and output starts at once.
const PAGE_ROWS: usize = 10_000;
const BARS: ContentLineStyle = ContentLineStyle::new('│', '│', '│');

pub(super) fn write(rows: &dyn Rows, cells: &CellWriter, out: &mut dyn Write) -> io::Result<()> {
    let text = |value: &Value<'_>| {
        let mut text = Vec::new();
        cells.write(value, &mut text);
        Cell::new(String::from_utf8_lossy(&text))
    };
    for start in (0..rows.count().max(1)).step_by(PAGE_ROWS) {
        let names = rows.names().all();
        let mut table = Table::new();
        table.load_style(presets::UTF8_FULL_CONDENSED.header_lines(BARS).content_lines(BARS));
        table.set_header(names.iter().map(|name| text(&Value::Text(name))));
        for row in start..rows.count().min(start + PAGE_ROWS) {
            let values = Vec::from_iter((0..names.len()).map(|column| rows.value(row, column)));
            table.add_row(values.iter().map(text));
            for (column, value) in table.column_iter_mut().zip(values) {
                if let Value::Number(_) = value {
                    column.set_cell_alignment(CellAlignment::Right);
                }
            }
        }
        writeln!(out, "{table}")?;
    }
    out.flush()
}
