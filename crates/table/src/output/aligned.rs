//! A table for people: columns line up, and numbers stand to the right.

use std::io::{self, Write};

use comfy_table::{Cell, CellAlignment, ContentLineStyle, Table, presets};

use super::Value;
use super::cell::CellWriter;
use crate::Names;

/// A longer result is several tables, so that memory stays bounded and output starts at once.
const PAGE_ROWS: usize = 10_000;
const BARS: ContentLineStyle = ContentLineStyle::new('│', '│', '│');

/// The rows that have yet to be written.
pub(super) struct Pager<'a> {
    names: &'a Names,
    cells: &'a CellWriter,
    page: Table,
    /// For each column, whether all its values on this page look like numbers.
    numeric: Vec<bool>,
    written: bool,
}

impl<'a> Pager<'a> {
    pub fn new(names: &'a Names, cells: &'a CellWriter) -> Self {
        Self {
            names,
            cells,
            page: Table::new(),
            numeric: vec![true; names.all().len()],
            written: false,
        }
    }

    fn text(&self, value: &Value<'_>) -> Cell {
        let mut text = Vec::new();
        self.cells.write(value, &mut text);
        Cell::new(String::from_utf8_lossy(&text))
    }

    /// Adds a row, given a function from each column to its cell.
    pub fn push<'b>(
        &mut self,
        value: impl Fn(usize) -> Value<'b>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let values = Vec::from_iter((0..self.numeric.len()).map(value));
        for (numeric, value) in self.numeric.iter_mut().zip(&values) {
            *numeric &= match value {
                Value::Text(text) => crate::Cell::parse(text.as_bytes()) != crate::Cell::Text,
                other => matches!(other, Value::Number(_) | Value::Missing),
            };
        }
        self.page.add_row(Vec::from_iter(values.iter().map(|value| self.text(value))));
        if self.page.row_count() == PAGE_ROWS { self.write_page(out) } else { Ok(()) }
    }

    fn write_page(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let mut page = std::mem::take(&mut self.page);
        page.load_style(presets::UTF8_FULL_CONDENSED.header_lines(BARS).content_lines(BARS));
        page.set_header(self.names.all().iter().map(|name| self.text(&Value::Text(name.into()))));
        let has_rows = page.row_count() > 0;
        for (column, numeric) in page.column_iter_mut().zip(&mut self.numeric) {
            if std::mem::replace(numeric, true) && has_rows {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        self.written = true;
        writeln!(out, "{page}")
    }

    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.page.row_count() > 0 || !self.written { self.write_page(out) } else { Ok(()) }
    }
}
