//! Writes prepared rows, in order.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use column::{Error, Result, Value};

use super::aligned::Pager;
use super::columnar::ColumnarWriter;
use super::{Format, Prepared, Style, Writer};

/// Where a result goes.
pub enum Destination<'a> {
    /// To a file or a stream, in this style.
    Bytes(&'a mut (dyn Write + Send), &'a Style),
    /// To a function, as Arrow's batches. The first has no rows.
    Batches(&'a mut dyn FnMut(RecordBatch) -> io::Result<()>),
}

impl<'a> Destination<'a> {
    /// The style for its writer.
    pub fn style(&self) -> &'a Style {
        static BATCHES: Style = Style::new(Format::Arrow);
        if let Self::Bytes(_, style) = self { style } else { &BATCHES }
    }
}

enum Outlet<'a> {
    /// With whether the opening has been written, and how many bytes are still to be left out.
    Lines(&'a mut (dyn Write + Send), bool, usize),
    Aligned(&'a mut (dyn Write + Send), Box<Pager<'a>>),
    Columnar(Box<ColumnarWriter<'a>>),
    Batches(&'a mut dyn FnMut(RecordBatch) -> io::Result<()>),
}

/// The end of a job. Unless it is finished, what it wrote is not whole.
pub struct Sink<'a> {
    writer: &'a Writer,
    outlet: Outlet<'a>,
    /// How many more rows it takes, if it has a limit.
    left: Option<usize>,
}

fn failed(error: io::Error) -> Error {
    Error::Io { file: "the output".into(), error }
}

impl<'a> Sink<'a> {
    /// With a `limit` it counts rows, so they must come as [`Prepared::Piece`].
    pub fn new<'b: 'a>(
        writer: &'a Writer,
        destination: Destination<'b>,
        limit: Option<usize>,
        threads: usize,
    ) -> Result<Self> {
        let schema = writer.schema.clone();
        let outlet = match (destination, &writer.lines) {
            (Destination::Batches(take), _) => {
                take(RecordBatch::new_empty(schema)).map(|()| Outlet::Batches(take))
            }
            (Destination::Bytes(out, _), Some(lines)) => {
                Ok(Outlet::Lines(out, false, lines.between))
            }
            (Destination::Bytes(out, _), None) if writer.format.is_columnar() => {
                ColumnarWriter::new(&writer.format, schema, threads, out)
                    .map(|file| Outlet::Columnar(file.into()))
            }
            (Destination::Bytes(out, style), None) => {
                let pager = Pager::new(&writer.names, &writer.cells, style.table_width);
                Ok(Outlet::Aligned(out, pager.into()))
            }
        };
        Ok(Self { writer, outlet: outlet.map_err(failed)?, left: limit })
    }

    /// Whether it takes more rows.
    pub fn wants_more(&self) -> bool {
        self.left != Some(0)
    }

    /// Adds one row to an aligned table.
    pub(super) fn push_row<'b>(&mut self, value: impl Fn(usize) -> Value<'b>) -> Result<()> {
        let Outlet::Aligned(out, pager) = &mut self.outlet else {
            unreachable!("other formats are prepared")
        };
        pager.push(value, out).map_err(failed)
    }

    /// Writes the next rows.
    pub fn push(&mut self, mut rows: Prepared) -> Result<()> {
        if let Prepared::Piece(mut piece) = rows {
            piece.truncate(self.left.unwrap_or(usize::MAX));
            self.left = self.left.map(|left| left - piece.rows);
            rows = self.writer.prepare(piece);
        }
        let written = match (rows, &mut self.outlet) {
            (Prepared::Text(text), _) if text.is_empty() => Ok(()),
            (Prepared::Text(text), _) => self.write_text(&text),
            (Prepared::Piece(piece), _) => {
                return (0..piece.rows)
                    .try_for_each(|row| self.push_row(|column| piece.columns[column].value(row)));
            }
            (Prepared::Batch(batch), Outlet::Columnar(file)) => file.push(batch),
            (Prepared::Batch(batch), Outlet::Batches(take)) if batch.num_rows() > 0 => take(batch),
            (Prepared::Batch(_), _) => Ok(()),
        };
        written.map_err(failed)
    }

    /// The opening waits for the first rows, so that a job that fails at once writes nothing.
    fn write_text(&mut self, text: &[u8]) -> io::Result<()> {
        let (Outlet::Lines(out, opened, left_out), Some(lines)) =
            (&mut self.outlet, &self.writer.lines)
        else {
            unreachable!("only lines are prepared as text")
        };
        if !std::mem::replace(opened, true) {
            out.write_all(&lines.opening)?;
        }
        out.write_all(&text[std::mem::take(left_out).min(text.len())..])
    }

    /// Writes what comes after the rows.
    pub fn finish(mut self) -> Result<()> {
        if let (Outlet::Lines(_, _, left_out), Some(lines)) = (&mut self.outlet, &self.writer.lines)
        {
            *left_out = 0;
            self.write_text(lines.closing).map_err(failed)?;
        }
        let finished = match self.outlet {
            Outlet::Lines(out, ..) => out.flush(),
            Outlet::Aligned(out, pager) if !self.writer.names.all().is_empty() => {
                pager.finish(out).and(out.flush())
            }
            Outlet::Columnar(file) => file.finish(),
            _ => Ok(()),
        };
        finished.map_err(failed)
    }
}
