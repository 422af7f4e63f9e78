//! Parquet and Arrow files. Their rows are written as CSV on several threads, with only the wanted
//! columns filled, so every engine reads them by its one path and gives the same answers.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader, make_array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_ipc::reader::{FileReaderBuilder, StreamReader};
use arrow_schema::{DataType, SchemaRef, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::{ChunkReader, Length};

use super::pump::Pump;
use crate::Kind;
use crate::output::write_csv_cell;

const BATCH_ROWS: usize = 4096;
/// More threads than this make text faster than one thread can hand it on.
const MOST_THREADS: usize = 12;

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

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
}

/// An open file of columns. A piece of it is a row group, or else the whole.
#[derive(Clone)]
pub(super) struct Columnar {
    file: Shared,
    container: Container,
    parquet: Option<ArrowReaderMetadata>,
    schema: SchemaRef,
}

fn damaged(container: Container) -> impl Fn(Box<dyn Error + Send + Sync>) -> io::Error {
    let format = if container == Container::Parquet { "Parquet" } else { "Arrow" };
    move |error| io::Error::other(format!("cannot read it as {format}: {error}"))
}

impl Columnar {
    pub fn open(file: Shared, container: Container) -> io::Result<Self> {
        let open = || {
            let load = || ArrowReaderMetadata::load(&file, Default::default());
            let parquet = (container == Container::Parquet).then(load).transpose()?;
            let schema = match &parquet {
                Some(metadata) => metadata.schema().clone(),
                None => arrow_batches(&file, container, None)?.schema(),
            };
            Ok(Self { file, container, parquet, schema })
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

    fn pieces(&self) -> usize {
        self.parquet.as_ref().map_or(1, |parquet| parquet.metadata().num_row_groups())
    }

    fn batches(&self, piece: usize, wanted: &[usize]) -> Fallible<Box<dyn RecordBatchReader>> {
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

/// The same instants, shown in UTC whatever zone they name.
fn in_utc(array: &ArrayRef) -> Fallible<ArrayRef> {
    let DataType::Timestamp(unit, Some(_)) = array.data_type() else { return Ok(array.clone()) };
    let data_type = DataType::Timestamp(*unit, Some("+00:00".into()));
    Ok(make_array(array.to_data().into_builder().data_type(data_type).build()?))
}

fn write_rows(
    batch: &RecordBatch,
    wanted: &[usize],
    columns: usize,
    out: &mut dyn Write,
) -> Fallible<()> {
    let arrays = batch.columns().iter().map(in_utc).collect::<Fallible<Vec<_>>>()?;
    let options =
        FormatOptions::new().with_display_error(false).with_null("null").with_quoted_strings(true);
    let mut writers = Vec::new();
    for array in &arrays {
        let bare = options.clone().with_quoted_strings(array.data_type().is_nested());
        writers.push((
            array.logical_nulls(),
            array.as_string_opt::<i32>(),
            ArrayFormatter::try_new(array, &bare)?,
        ));
    }
    let (mut line, mut cell) = (Vec::new(), String::new());
    for row in 0..batch.num_rows() {
        line.clear();
        let mut previous = 0;
        for (&column, (nulls, texts, formatter)) in wanted.iter().zip(&writers) {
            line.resize(line.len() + column - std::mem::replace(&mut previous, column), b',');
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                continue;
            }
            cell.clear();
            match texts {
                Some(texts) => cell.push_str(texts.value(row)),
                None => formatter.value(row).write(&mut cell)?,
            }
            write_csv_cell(cell.as_bytes(), b',', &mut line);
        }
        line.resize(line.len() + columns.saturating_sub(1 + previous), b',');
        line.extend_from_slice(if line.is_empty() { b"\"\"\n" } else { b"\n" });
        out.write_all(&line)?;
    }
    Ok(())
}
