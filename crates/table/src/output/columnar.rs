//! Writes Parquet and Arrow files. Batches of any size are cut into groups whose ends depend on
//! the rows alone, and each group is put together and encoded on one thread of a pool.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{Receiver, sync_channel};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, DataType, SchemaRef};
use arrow_select::concat::{concat, concat_batches};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::{Encoding, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::{Compression, Format};

/// A group ends at this many rows, or with the row that takes it to this many bytes.
const GROUP: (usize, usize) = (1 << 18, 32 << 20);
/// A column with more distinct values than fit this gains little from a dictionary.
const DICTIONARY_BYTES: usize = 128 << 10;

const WRITTEN_ROWS: usize = 4096;
/// Each column's encoder takes about 90 kB, so the groups in flight have at most this many in all.
pub(super) const MOST_PARQUET_COLUMNS: usize = 10_000;

type Out<'a> = BufWriter<&'a mut (dyn Write + Send)>;

enum File<'a> {
    Parquet(Box<SerializedFileWriter<Out<'a>>>, ArrowRowGroupWriterFactory),
    Arrow(Box<FileWriter<Out<'a>>>),
}

enum Group {
    Encoded(Vec<ArrowColumnChunk>),
    Whole(RecordBatch),
}

pub(super) struct ColumnarWriter<'a> {
    file: File<'a>,
    schema: SchemaRef,
    pool: rayon::ThreadPool,
    open: Vec<RecordBatch>,
    /// The rows and bytes of the open group.
    size: (usize, usize),
    groups: usize,
    encoding: VecDeque<Receiver<io::Result<Group>>>,
}

/// The system's own error, if that is the cause, so that a closed pipe is still known as one.
fn of_parquet(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => {
            cause.downcast().map_or_else(io::Error::other, |error| *error)
        }
        other => io::Error::other(other),
    }
}

fn of_arrow(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, error) => error,
        other => io::Error::other(other),
    }
}

fn properties(schema: &SchemaRef, compression: Compression) -> WriterProperties {
    let compression = match compression {
        Compression::None => parquet::basic::Compression::UNCOMPRESSED,
        Compression::Snappy => parquet::basic::Compression::SNAPPY,
        Compression::Zstd => parquet::basic::Compression::ZSTD(ZstdLevel::default()),
    };
    // Integers that outgrow their dictionary are smaller as differences, and faster to compress.
    let integers = schema
        .fields()
        .iter()
        .filter(|field| matches!(field.data_type(), DataType::Int64 | DataType::Timestamp(..)));
    integers
        .fold(WriterProperties::builder(), |builder, field| {
            builder.set_column_encoding(field.name().as_str().into(), Encoding::DELTA_BINARY_PACKED)
        })
        .set_compression(compression)
        .set_created_by(concat!("warpmill version ", env!("CARGO_PKG_VERSION")).into())
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .set_data_page_row_count_limit(1 << 16)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .build()
}

fn encode(writers: Vec<ArrowColumnWriter>, batches: &[RecordBatch]) -> Result<Group, ParquetError> {
    let encode_column = |(column, mut writer): (usize, ArrowColumnWriter)| {
        // Pages end where writes do, so those have one size. It also keeps them in the cache.
        let (mut slices, mut rows) = (Vec::new(), 0);
        for (index, batch) in batches.iter().enumerate() {
            let mut rest = batch.column(column).clone();
            while !rest.is_empty() {
                let taken = rest.len().min(WRITTEN_ROWS - rows);
                slices.push(rest.slice(0, taken));
                (rest, rows) = (rest.slice(taken, rest.len() - taken), rows + taken);
                if rows == WRITTEN_ROWS || rest.is_empty() && index + 1 == batches.len() {
                    let whole = concat(&Vec::from_iter(slices.iter().map(|slice| &**slice)))?;
                    compute_leaves(batch.schema_ref().field(column), &whole)?
                        .iter()
                        .try_for_each(|leaf| writer.write(leaf))?;
                    (slices, rows) = (Vec::new(), 0);
                }
            }
        }
        writer.close()
    };
    writers.into_iter().enumerate().map(encode_column).collect::<Result<_, _>>().map(Group::Encoded)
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
        let out = BufWriter::with_capacity(1 << 20, out);
        let file = match format {
            &Format::Parquet(compression) => {
                let writer = ArrowWriter::try_new(
                    out,
                    schema.clone(),
                    Some(properties(&schema, compression)),
                );
                let (file, factory) =
                    writer.and_then(ArrowWriter::into_serialized_writer).map_err(of_parquet)?;
                File::Parquet(file.into(), factory)
            }
            _ => File::Arrow(FileWriter::try_new(out, &schema).map_err(of_arrow)?.into()),
        };
        Ok(Self {
            file,
            schema,
            pool: crate::job::thread_pool(threads).map_err(io::Error::other)?,
            open: Vec::new(),
            size: (0, 0),
            groups: 0,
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
        let writers = match &self.file {
            File::Parquet(_, factory) => {
                Some(factory.create_column_writers(self.groups).map_err(of_parquet)?)
            }
            File::Arrow(_) => None,
        };
        let (sender, receiver) = sync_channel(1);
        self.pool.spawn_fifo(move || {
            let _ = sender.send(match writers {
                Some(writers) => encode(writers, &batches).map_err(of_parquet),
                None => concat_batches(&schema, &batches).map(Group::Whole).map_err(of_arrow),
            });
        });
        self.encoding.push_back(receiver);
        (self.size, self.groups) = ((0, 0), self.groups + 1);
        let affordable = MOST_PARQUET_COLUMNS / self.schema.fields().len().max(1);
        self.write_groups((self.pool.current_num_threads() + 1).min(affordable.saturating_sub(1)))
    }

    /// Writes the groups that are ready, and waits for others until at most `ahead` are left.
    fn write_groups(&mut self, ahead: usize) -> io::Result<()> {
        while let Some(first) = self.encoding.front() {
            let group =
                if self.encoding.len() > ahead { first.recv().ok() } else { first.try_recv().ok() };
            let Some(group) = group else { break };
            self.encoding.pop_front();
            match (group?, &mut self.file) {
                (Group::Encoded(chunks), File::Parquet(file, _)) => {
                    let mut group = file.next_row_group().map_err(of_parquet)?;
                    chunks
                        .into_iter()
                        .try_for_each(|chunk| chunk.append_to_row_group(&mut group))
                        .map_err(of_parquet)?;
                    group.close().map_err(of_parquet)?;
                }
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
            File::Parquet(file, _) => file.into_inner().map_err(of_parquet)?.flush(),
            File::Arrow(file) => file.into_inner().map_err(of_arrow)?.flush(),
        }
    }
}
