//! Parquet, Arrow and NumPy files. Their rows are written as CSV on several threads, with only the wanted
//! columns filled, so every engine reads them by its one path and gives the same answers.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_ipc::reader::{FileReaderBuilder, StreamReader};
use arrow_schema::{DataType, FieldRef, SchemaRef, TimeUnit};
use column::{Kind, quoted};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::{ChunkReader, Length};

use super::npy::Npy;
use super::pump::Pump;
use crate::output::write_csv_cell;
use column::cell_text::{CellText, Fallible, in_utc};

const BATCH_ROWS: usize = 4096;
/// More threads than this make text faster than one thread can hand it on.
const MOST_THREADS: usize = 12;

/// A place in a file that threads share.
#[derive(Clone)]
pub(super) struct Shared {
    file: Arc<File>,
    length: u64,
    offset: u64,
}

impl Shared {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file: file.into(), offset: 0 })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: usize) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset as u64)
    }
}

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.offset).inspect(|&count| self.offset += count as u64)
    }
}

impl io::Seek for Shared {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        let offset = match to {
            io::SeekFrom::Start(offset) => Some(offset),
            io::SeekFrom::End(distance) => self.length.checked_add_signed(distance),
            io::SeekFrom::Current(distance) => self.offset.checked_add_signed(distance),
        };
        self.offset = offset.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.offset)
    }
}

impl Length for Shared {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for Shared {
    type T = BufReader<Self>;

    fn get_read(&self, offset: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(Self { offset, ..self.clone() }))
    }

    fn get_bytes(&self, offset: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        // A length that the file cannot hold then fails for want of one byte.
        let mut bytes = vec![0; length.min(self.length as usize + 1)];
        self.file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes.into())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Parquet,
    ArrowFile,
    ArrowStream,
    Npy,
}

/// An open file of columns. A piece of it is a row group, some rows of an array, or the whole.
#[derive(Clone)]
pub(super) struct Columnar {
    file: Shared,
    container: Container,
    parquet: Option<ArrowReaderMetadata>,
    npy: Option<Npy>,
    schema: SchemaRef,
}

fn damaged(container: Container) -> impl Fn(Box<dyn Error + Send + Sync>) -> io::Error {
    let format = match container {
        Container::Parquet => "Parquet",
        Container::ArrowFile | Container::ArrowStream => "Arrow",
        Container::Npy => "a NumPy array",
    };
    move |error| io::Error::other(format!("cannot read it as {format}: {error}"))
}

impl Columnar {
    pub fn open(file: Shared, container: Container) -> io::Result<Self> {
        let open = || {
            let load = || ArrowReaderMetadata::load(&file, Default::default());
            let parquet = (container == Container::Parquet).then(load).transpose()?;
            let npy = (container == Container::Npy).then(|| Npy::open(&file)).transpose()?;
            let schema = match (&parquet, &npy) {
                (Some(metadata), _) => metadata.schema().clone(),
                (_, Some(npy)) => npy.schema(),
                _ => arrow_batches(&file, container, None)?.schema(),
            };
            Ok(Self { file, container, parquet, npy, schema })
        };
        open().map_err(damaged(container))
    }

    pub fn names(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().clone()).collect()
    }

    /// Each column's type, unless its values must decide which of ours holds them.
    pub fn kinds(&self) -> Vec<Option<Kind>> {
        fn kind_of(data_type: &DataType) -> Option<Kind> {
            Some(match data_type {
                DataType::Dictionary(_, values) => return kind_of(values),
                DataType::UInt64 | DataType::Timestamp(TimeUnit::Nanosecond, _) => return None,
                DataType::Boolean => Kind::Bool,
                DataType::Date32 | DataType::Date64 => Kind::Date,
                DataType::Timestamp(_, None) => Kind::Timestamp,
                DataType::Timestamp(_, Some(_)) => Kind::Utc,
                other if other.is_integer() => Kind::Integer,
                other if other.is_floating() => Kind::Float,
                other if other.is_numeric() => return None,
                _ => Kind::Text,
            })
        }
        self.schema.fields().iter().map(|field| kind_of(field.data_type())).collect()
    }

    /// For each column whose type is none of ours, what that type is.
    pub fn foreign_types(&self) -> Vec<Option<String>> {
        fn is_ours(data_type: &DataType) -> bool {
            match data_type {
                DataType::Dictionary(_, values) => is_ours(values),
                DataType::Timestamp(..)
                | DataType::Date32
                | DataType::Date64
                | DataType::Boolean
                | DataType::Null => true,
                other => other.is_integer() || other.is_floating() || other.is_string(),
            }
        }
        let foreign = |field: &FieldRef| {
            let plain = (!is_ours(field.data_type())).then(|| field.data_type().to_string());
            field.extension_type_name().map(String::from).or(plain)
        };
        self.schema.fields().iter().map(foreign).collect()
    }

    /// Whether a column's cells are lists of texts, at any depth.
    pub fn lists_texts(&self, column: usize) -> bool {
        fn inner<'a>(data_type: &&'a DataType) -> Option<&'a DataType> {
            match data_type {
                DataType::List(item)
                | DataType::LargeList(item)
                | DataType::FixedSizeList(item, _) => Some(item.data_type()),
                DataType::Dictionary(_, values) if !values.is_string() => Some(values),
                _ => None,
            }
        }
        let items = std::iter::successors(inner(&self.schema.field(column).data_type()), inner);
        items
            .last()
            .is_some_and(|item| item.is_string() || matches!(item, DataType::Dictionary(..)))
    }

    /// A whole column, if this is a NumPy array.
    pub fn array(&self, column: usize) -> Option<io::Result<ArrayRef>> {
        self.npy.as_ref().map(|npy| npy.column(column).map_err(damaged(self.container)))
    }

    fn pieces(&self) -> usize {
        let others = self.npy.as_ref().map_or(1, Npy::pieces);
        self.parquet.as_ref().map_or(others, |parquet| parquet.metadata().num_row_groups())
    }

    fn batches(&self, piece: usize, wanted: &[usize]) -> Fallible<Box<dyn RecordBatchReader>> {
        if let Some(batch) = self.npy.as_ref().map(|npy| npy.batch(piece, wanted)).transpose()? {
            return Ok(Box::new(RecordBatchIterator::new([Ok(batch.clone())], batch.schema())));
        }
        let Some(metadata) = self.parquet.clone() else {
            return arrow_batches(&self.file, self.container, Some(wanted.into()));
        };
        let mask = ProjectionMask::roots(metadata.parquet_schema(), wanted.iter().copied());
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), metadata);
        let builder = builder.with_row_groups(vec![piece]).with_batch_size(BATCH_ROWS);
        Ok(Box::new(builder.with_projection(mask).build()?))
    }

    /// The rows as CSV with no header, in which only the `wanted` columns have text.
    pub fn into_text(self, mut wanted: Vec<usize>, threads: usize) -> Pump {
        wanted.sort_unstable();
        wanted.dedup();
        Pump::new((self.pieces(), threads.min(MOST_THREADS)), move |piece, out| {
            let mut write = || -> Fallible<()> {
                for batch in self.batches(piece, &wanted)? {
                    write_rows(&batch?, &wanted, self.schema.fields().len(), out)?;
                }
                Ok(())
            };
            write().map_err(damaged(self.container))
        })
    }
}

fn arrow_batches(
    file: &Shared,
    container: Container,
    wanted: Option<Vec<usize>>,
) -> Fallible<Box<dyn RecordBatchReader>> {
    Ok(match container {
        Container::ArrowStream => Box::new(StreamReader::try_new_buffered(file.clone(), wanted)?),
        _ => {
            let builder = wanted
                .into_iter()
                .fold(FileReaderBuilder::new(), FileReaderBuilder::with_projection);
            Box::new(builder.build(file.clone())?)
        }
    })
}

fn write_rows(
    batch: &RecordBatch,
    wanted: &[usize],
    columns: usize,
    out: &mut dyn Write,
) -> Fallible<()> {
    let arrays = batch.columns().iter().map(in_utc).collect::<Fallible<Vec<_>>>()?;
    let writers = arrays.iter().map(|array| CellText::new(array)).collect::<Fallible<Vec<_>>>()?;
    let (mut line, mut cell) = (Vec::new(), String::new());
    for row in 0..batch.num_rows() {
        line.clear();
        let mut previous = 0;
        for (at, (&column, writer)) in wanted.iter().zip(&writers).enumerate() {
            line.resize(line.len() + column - std::mem::replace(&mut previous, column), b',');
            cell.clear();
            let name = || quoted(batch.schema_ref().field(at).name().as_bytes());
            writer
                .write(row, &mut cell)
                .map_err(|error| format!("in the column {}: {error}", name()))?;
            write_csv_cell(cell.as_bytes(), b',', &mut line);
        }
        line.resize(line.len() + columns.saturating_sub(1 + previous), b',');
        line.extend_from_slice(if line.is_empty() { b"\"\"\n" } else { b"\n" });
        out.write_all(&line)?;
    }
    Ok(())
}
