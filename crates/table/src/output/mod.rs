//! Writes results as text. Pieces of rows are formatted on all threads, and written in order.

mod aligned;
mod cell;
mod template;

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use template::Template;

use crate::{Error, Exact, Names, Result, Ties};
use cell::CellWriter;

/// How many cells a thread formats at a time.
const PIECE_CELLS: usize = 16 << 10;

/// One cell of a result.
#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    /// No value.
    Missing,
    /// Text from the input.
    Text(&'a str),
    /// A computed number.
    Number(Exact),
}

/// A result, whose cells can be asked for in any order and from any thread.
pub trait Rows: Sync {
    /// The column names.
    fn names(&self) -> &Names;
    /// How many rows there are.
    fn count(&self) -> usize;
    /// One cell.
    fn value(&self, row: usize, column: usize) -> Value<'_>;
    /// Says that the rows from this one on will be asked for in order.
    fn prefetch(&self, _row: usize) {}
}

/// The form of the output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Format {
    /// A header and rows, with this byte between cells.
    Delimited(u8),
    /// A JSON object to a line.
    JsonLines,
    /// Columns that line up, for people.
    Aligned,
    /// The One Billion Row Challenge's `{key=a/b/c, …}`.
    Challenge,
    /// This text for each row, with `{name}` replaced.
    Template(String),
}

/// How to write.
#[derive(Debug, Clone)]
pub struct Style {
    /// The form.
    pub format: Format,
    /// How many places non-integers get.
    pub round: Option<u32>,
    /// Whether text that a spreadsheet would run as a formula gets an apostrophe first.
    pub escape_formulas: bool,
    /// Whether control characters in text are written as escapes.
    pub escape_controls: bool,
}

/// A style, checked against a result's names.
pub struct Writer {
    cells: CellWriter,
    layout: Layout,
}

enum Layout {
    Aligned,
    /// Fixed texts around the cells: before all rows, between rows, within each, and after all.
    Lines {
        opening: Vec<u8>,
        between: &'static [u8],
        row: Template,
        closing: &'static [u8],
    },
}

impl Writer {
    /// Fails if a template names a column that is not there.
    pub fn new(style: &Style, names: &Names) -> Result<Self> {
        let (columns, mut cells) = (names.all().len(), CellWriter::new(style, names.all().len()));
        let (mut opening, mut between, mut closing) = (Vec::new(), &b""[..], &b""[..]);
        let row = match &style.format {
            Format::Aligned => return Ok(Self { cells, layout: Layout::Aligned }),
            Format::Template(text) => Template::parse(text, names).map_err(Error::Usage)?,
            &Format::Delimited(delimiter) => {
                let before = |column| if column == 0 { vec![] } else { vec![delimiter] };
                let row = Template::of_all(columns, before, "\n");
                let name = |column: usize| Value::Text(&names.all()[column]);
                row.write(&mut opening, |column, out| cells.write(&name(column), out));
                row
            }
            Format::JsonLines => {
                let before = |column: usize| {
                    let mut text = vec![if column == 0 { b'{' } else { b',' }];
                    cells.write(&Value::Text(&names.all()[column]), &mut text);
                    [text, vec![b':']].concat()
                };
                Template::of_all(columns, before, "}\n")
            }
            Format::Challenge => {
                cells.rounding = Some((style.round.unwrap_or(1), Ties::Upward));
                (opening, between, closing) = (b"{".into(), b", ", b"}\n");
                Template::of_all(columns, |column| ["", "=", "/"][column.min(2)].into(), "")
            }
        };
        Ok(Self { cells, layout: Layout::Lines { opening, between, row, closing } })
    }

    /// Writes all rows, with the threads of `pool` to format them.
    pub fn write(
        &self,
        rows: &dyn Rows,
        pool: &rayon::ThreadPool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let Layout::Lines { opening, between, row: template, closing } = &self.layout else {
            return aligned::write(rows, &self.cells, out);
        };
        let format = |piece: Range<usize>, text: &mut Vec<u8>| {
            text.clear();
            for row in piece {
                rows.prefetch(row);
                text.extend_from_slice(if row == 0 { b"" } else { between });
                template.write(text, |column, out| self.cells.write(&rows.value(row, column), out));
            }
        };
        let piece = (PIECE_CELLS / rows.names().all().len().max(1)).max(1);
        let wave = 4 * pool.current_num_threads();
        let (mut ready, mut next) = (vec![opening.clone()], Vec::new());
        for start in (0..rows.count()).step_by(wave * piece) {
            next.resize_with(wave.min((rows.count() - start).div_ceil(piece)), Vec::new);
            // The next wave is formatted while this thread writes the last.
            pool.in_place_scope(|scope| {
                scope.spawn(|_| {
                    next.par_iter_mut().enumerate().for_each(|(index, text)| {
                        let start = start + index * piece;
                        format(start..(start + piece).min(rows.count()), text);
                    });
                });
                ready.iter().try_for_each(|text| out.write_all(text))
            })?;
            std::mem::swap(&mut ready, &mut next);
        }
        ready.iter().try_for_each(|text| out.write_all(text))?;
        out.write_all(closing)?;
        out.flush()
    }
}
