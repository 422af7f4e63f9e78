//! A table for people: columns line up, and numbers stand to the right.
//!
//! The [`Pager`] holds the bare text of a page of rows. `layout` gives its columns their widths,
//! and the page is then padded and written a line at a time.

mod layout;

use std::io::{self, BufWriter, Write};

use column::{Names, Value};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::cell::CellWriter;
use layout::{Measure, Placed};

/// A page ends at this many rows, or with the row that takes it to this many bytes. So memory stays
/// bounded, and output starts at once.
const PAGE_ROWS: usize = 10_000;
const PAGE_BYTES: usize = 16 << 20;

/// A horizontal line of a table's frame.
struct Rule {
    left: &'static str,
    line: &'static str,
    joint: &'static str,
    right: &'static str,
}

const TOP: Rule = Rule { left: "┌", line: "─", joint: "┬", right: "┐" };
const UNDER_HEADER: Rule = Rule { left: "╞", line: "═", joint: "╪", right: "╡" };
const BOTTOM: Rule = Rule { left: "└", line: "─", joint: "┴", right: "┘" };

impl Rule {
    fn write(&self, columns: &[Placed], out: &mut impl Write) -> io::Result<()> {
        let lines = Vec::from_iter(columns.iter().map(|column| self.line.repeat(column.width + 2)));
        writeln!(out, "{}{}{}", self.left, lines.join(self.joint), self.right)
    }
}

/// The rows that have yet to be written.
pub(super) struct Pager<'a> {
    names: &'a Names,
    cells: &'a CellWriter,
    /// The most that a line may take, as on a terminal.
    line_width: Option<usize>,
    /// The cells of the page, row after row. The first row is the header.
    text: String,
    /// Where each cell starts in the text, and where the last ends.
    offsets: Vec<usize>,
    measures: Vec<Measure>,
    /// How many rows the page has under its header.
    rows: usize,
    has_written: bool,
}

fn is_numeric(value: &Value<'_>) -> bool {
    match value {
        Value::Text(text) => column::Cell::parse(text.as_bytes()) != column::Cell::Text,
        Value::Number(_) | Value::Missing => true,
        Value::Bool(_) | Value::Time(..) => false,
    }
}

/// The longest start of a text that is no wider than `width`. An accent stays with its letter.
fn start_of(text: &str, width: usize) -> &str {
    let mut used = 0;
    for (at, grapheme) in text.grapheme_indices(true) {
        used += grapheme.width();
        if used > width {
            return &text[..at];
        }
    }
    text
}

impl<'a> Pager<'a> {
    pub fn new(names: &'a Names, cells: &'a CellWriter, line_width: Option<usize>) -> Self {
        let mut pager = Self {
            names,
            cells,
            line_width,
            text: String::new(),
            offsets: Vec::new(),
            measures: Vec::new(),
            rows: 0,
            has_written: false,
        };
        pager.start_page();
        pager
    }

    fn start_page(&mut self) {
        self.text.clear();
        self.offsets = vec![0];
        self.measures.clear();
        self.rows = 0;
        for name in self.names.all() {
            let width = self.add_cell(&Value::Text(name.into()));
            self.measures.push(Measure::of_header(width));
        }
    }

    /// Keeps a cell's text, and gives its width.
    fn add_cell(&mut self, value: &Value<'_>) -> usize {
        let mut bytes = Vec::new();
        self.cells.write(value, &mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        self.text.push_str(&text);
        self.offsets.push(self.text.len());
        text.width()
    }

    /// Adds a row, given a function from each column to its cell.
    pub fn push<'b>(
        &mut self,
        value: impl Fn(usize) -> Value<'b>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        for column in 0..self.measures.len() {
            let value = value(column);
            let width = self.add_cell(&value);
            self.measures[column].add(width, is_numeric(&value));
        }
        self.rows += 1;
        let bytes = self.text.len() + size_of_val(&self.offsets[..]);
        if self.rows == PAGE_ROWS || bytes >= PAGE_BYTES {
            self.write_page(out)?;
            self.start_page();
        }
        Ok(())
    }

    fn write_page(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let tables = match self.line_width {
            Some(line_width) => layout::within(&self.measures, line_width),
            None => vec![layout::unbounded(&self.measures)],
        };
        let mut out = BufWriter::with_capacity(64 << 10, out);
        for columns in tables {
            TOP.write(&columns, &mut out)?;
            self.write_row(0, &columns, &mut out)?;
            UNDER_HEADER.write(&columns, &mut out)?;
            for row in 1..=self.rows {
                self.write_row(row, &columns, &mut out)?;
            }
            BOTTOM.write(&columns, &mut out)?;
        }
        self.has_written = true;
        out.flush()
    }

    fn write_row(&self, row: usize, columns: &[Placed], out: &mut impl Write) -> io::Result<()> {
        for &Placed { column, width } in columns {
            let cell = row * self.measures.len() + column;
            let mut text = &self.text[self.offsets[cell]..self.offsets[cell + 1]];
            let mut mark = "";
            // Where lines have no bound nothing is cut, and a long cell runs past its column.
            if self.line_width.is_some() && text.width() > width {
                mark = "…";
                text = start_of(text, width - mark.width());
            }
            let padding = " ".repeat(width.saturating_sub(text.width() + mark.width()));
            if self.measures[column].is_numeric && self.rows > 0 {
                write!(out, "│ {padding}{text}{mark} ")?;
            } else {
                write!(out, "│ {text}{mark}{padding} ")?;
            }
        }
        writeln!(out, "│")
    }

    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        // A result with no rows still shows its header.
        if self.rows > 0 || !self.has_written {
            self.write_page(out)?;
        }
        Ok(())
    }
}
