//! Writes prepared rows, in order.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::RecordBatch;
use column::array_access::{MOST_DEPTH, is_too_deep};
use column::{Error, Result, Value};
use exec::Job;

use super::aligned::Pager;
use super::arrow_file::of_arrow;
use super::columnar::ColumnarWriter;
use super::parquet::Devices;
use super::partition::PartitionWriter;
use super::{Batch, Format, Piece, Prepared, Style, Writer};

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
    Partitions(Box<PartitionWriter>),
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
    match error.downcast::<gpu::Error>() {
        Ok(error) => error.into(),
        Err(error) => Error::Io { file: "the output".into(), error },
    }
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
        if let Some(field) = schema.fields().iter().find(|field| is_too_deep(field.data_type())) {
            let name = column::quoted(field.name().as_bytes());
            let cause = format!("the column {name} nests more than {MOST_DEPTH} deep");
            return Err(failed(io::Error::other(cause)));
        }
        let outlet = match (destination, &writer.lines) {
            (Destination::Batches(take), _) => {
                take(RecordBatch::new_empty(schema)).map(|()| Outlet::Batches(take))
            }
            (Destination::Bytes(_, Style { partitioning: Some(partitioning), format, .. }), _) => {
                let &Format::Parquet(compression) = format else {
                    return Err(Error::Usage("only Parquet can be partitioned".into()));
                };
                let keys = partitioning.keys(&writer.names)?;
                PartitionWriter::new(partitioning.root.clone(), schema, keys, compression, threads)
                    .map(|folders| Outlet::Partitions(folders.into()))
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

    /// Lets it encode on a job's cores, and on its GPU if its format can. The job is changed so that its scan
    /// gives way, so that the two share the GPU's budget, and so that the devices learn how far it is.
    pub fn share_devices(&mut self, job: &mut Job) -> Option<Arc<Devices>> {
        if let Outlet::Columnar(file) = &mut self.outlet { file.share_devices(job) } else { None }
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
    pub fn push(&mut self, rows: Prepared) -> Result<()> {
        match rows {
            Prepared::Text(text) if text.is_empty() => Ok(()),
            Prepared::Text(text) => self.write_text(&text).map_err(failed),
            Prepared::Batches(batches) => {
                batches.into_iter().try_for_each(|batch| self.write_batch(batch)).map_err(failed)
            }
            Prepared::Piece(mut piece) => {
                if let Some(left) = self.left {
                    piece.truncate(left);
                    self.left = Some(left - piece.rows);
                }
                self.write_piece(piece)
            }
        }
    }

    fn write_piece(&mut self, piece: Piece) -> Result<()> {
        if piece.is_too_large() {
            let middle = piece.rows / 2;
            self.write_piece(piece.slice(0..middle))?;
            return self.write_piece(piece.slice(middle..piece.rows));
        }
        if self.writer.format != Format::Aligned {
            return self.push(self.writer.prepare(piece));
        }
        let rendered = self.writer.render(&piece);
        for row in 0..piece.rows {
            self.push_row(|column| match &rendered[column] {
                Some(rendered) => rendered.column.value(row),
                None => piece.columns[column].value(row),
            })?;
        }
        Ok(())
    }

    fn write_batch(&mut self, batch: Batch) -> io::Result<()> {
        match &mut self.outlet {
            Outlet::Columnar(file) => file.push(batch),
            Outlet::Partitions(folders) => folders.push(batch),
            Outlet::Batches(take) => {
                take(batch.into_record_batch(&self.writer.schema).map_err(of_arrow)?)
            }
            _ => unreachable!("only columnar formats are prepared as batches"),
        }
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
            Outlet::Partitions(folders) => folders.finish(),
            _ => Ok(()),
        };
        finished.map_err(failed)
    }
}
