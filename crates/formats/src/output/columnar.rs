//! Writes Parquet and Arrow files. Batches of any size are cut into groups whose ends depend on
//! the rows alone, and each group is put together and encoded on one thread of a pool.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{Receiver, sync_channel};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, DataType, SchemaRef};
use arrow_select::concat::concat_batches;

use super::{Format, parquet};

/// A group ends at this many rows, or with the row that takes it to this many bytes.
const GROUP: (usize, usize) = (1 << 18, 32 << 20);
/// The footer is held until the end, and has an entry for each column of each group.
pub(super) const MOST_PARQUET_COLUMNS: usize = 10_000;

type Out<'a> = BufWriter<&'a mut (dyn Write + Send)>;

enum File<'a> {
    Parquet(parquet::File<Out<'a>>),
    Arrow(Box<FileWriter<Out<'a>>>),
}

enum Group {
    Encoded(parquet::Group),
    Whole(RecordBatch),
}

pub(super) struct ColumnarWriter<'a> {
    file: File<'a>,
    schema: SchemaRef,
    pool: rayon::ThreadPool,
    open: Vec<RecordBatch>,
    /// The rows and bytes of the open group.
    size: (usize, usize),
    encoding: VecDeque<Receiver<io::Result<Group>>>,
}

/// The system's own error, if that is the cause, so that a closed pipe is still known as one.
fn of_arrow(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, error) => error,
        other => io::Error::other(other),
    }
}

/// How many bytes the first rows of a batch take.
fn bytes_of(batch: &RecordBatch, rows: usize) -> usize {
    let texts = batch.columns().iter().filter(|array| *array.data_type() == DataType::Utf8);
    let offsets = texts.map(|array| array.as_string::<i32>().value_offsets());
    8 * rows * batch.num_columns()
        + offsets.map(|offsets| (offsets[rows] - offsets[0]) as usize).sum::<usize>()
}

impl<'a> ColumnarWriter<'a> {
    pub fn new(
        format: &Format,
        schema: SchemaRef,
        threads: usize,
        out: &'a mut (dyn Write + Send),
    ) -> io::Result<Self> {
        let out = BufWriter::with_capacity(128 << 10, out);
        let file = match format {
            &Format::Parquet(compression) => {
                File::Parquet(parquet::File::new(out, &schema, compression)?)
            }
            _ => File::Arrow(FileWriter::try_new(out, &schema).map_err(of_arrow)?.into()),
        };
        Ok(Self {
            file,
            schema,
            pool: exec::thread_pool(threads).map_err(io::Error::other)?,
            open: Vec::new(),
            size: (0, 0),
            encoding: VecDeque::new(),
        })
    }

    pub fn push(&mut self, mut batch: RecordBatch) -> io::Result<()> {
        while batch.num_rows() > 0 {
            let (mut too_few, mut rows) = (0, batch.num_rows().min(GROUP.0 - self.size.0));
            while too_few + 1 < rows {
                let middle = too_few.midpoint(rows);
                if self.size.1 + bytes_of(&batch, middle) < GROUP.1 {
                    too_few = middle
                } else {
                    rows = middle
                }
            }
            self.size = (self.size.0 + rows, self.size.1 + bytes_of(&batch, rows));
            self.open.push(batch.slice(0, rows));
            batch = batch.slice(rows, batch.num_rows() - rows);
            if self.size.0 == GROUP.0 || self.size.1 >= GROUP.1 {
                self.close_group()?;
            }
        }
        Ok(())
    }

    fn close_group(&mut self) -> io::Result<()> {
        let (batches, schema) = (std::mem::take(&mut self.open), self.schema.clone());
        let encoder = match &self.file {
            File::Parquet(file) => Some(file.encoder.clone()),
            File::Arrow(_) => None,
        };
        let (sender, receiver) = sync_channel(1);
        self.pool.spawn_fifo(move || {
            let _ = sender.send(match encoder {
                Some(encoder) => encoder.encode(&batches).map(Group::Encoded),
                None => concat_batches(&schema, &batches).map(Group::Whole).map_err(of_arrow),
            });
        });
        self.encoding.push_back(receiver);
        self.size = (0, 0);
        self.write_groups(self.pool.current_num_threads() + 1)
    }

    /// Writes the groups that are ready, and waits for others until at most `ahead` are left.
    fn write_groups(&mut self, ahead: usize) -> io::Result<()> {
        while let Some(first) = self.encoding.front() {
            let group =
                if self.encoding.len() > ahead { first.recv().ok() } else { first.try_recv().ok() };
            let Some(group) = group else { break };
            self.encoding.pop_front();
            match (group?, &mut self.file) {
                (Group::Encoded(group), File::Parquet(file)) => file.write(group)?,
                (Group::Whole(batch), File::Arrow(file)) => file.write(&batch).map_err(of_arrow)?,
                _ => unreachable!("a group is made for its file"),
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.size.0 > 0 {
            self.close_group()?;
        }
        self.write_groups(0)?;
        match self.file {
            File::Parquet(file) => file.finish()?.flush(),
            File::Arrow(file) => file.into_inner().map_err(of_arrow)?.flush(),
        }
    }
}
