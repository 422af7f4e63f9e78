//! Writes arrays as a job does, and reads files back with the arrow and parquet crates.

use std::collections::HashMap;
use std::io::Cursor;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{Field, SchemaRef};
use column::Names;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use warpmill_formats::output::*;

pub const PARQUET: Format = Format::Parquet(Compression::Snappy);

/// A field that suits an array.
pub fn field_of(name: &str, array: &dyn Array) -> Field {
    Field::new(name, array.data_type().clone(), true)
}

/// Sends pieces, each with an array for each field.
pub fn send(
    destination: Destination<'_>,
    fields: &[Field],
    pieces: &[Vec<ArrayRef>],
    threads: usize,
) -> column::Result<()> {
    let names = Names::new(fields.iter().map(|field| field.name().clone()).collect());
    let types = Vec::from_iter(fields.iter().map(|field| OutputType::Arrow(field.clone().into())));
    let mut writer = Writer::new(destination.style(), &names)?;
    writer.set_types(&types, vec![false; types.len()]);
    writer.set_metadata(HashMap::from([("pandas".into(), "{}".into())]));
    let mut sink = Sink::new(&writer, destination, None, threads)?;
    for arrays in pieces {
        let mut piece = Piece { rows: arrays[0].len(), ..Piece::new(&types) };
        for (column, array) in piece.columns.iter_mut().zip(arrays) {
            column.push_array(array.clone());
        }
        sink.push(writer.prepare(piece))?;
    }
    sink.finish()
}

/// The bytes of one column that comes in these parts.
pub fn write(format: &Format, field: &Field, parts: &[ArrayRef]) -> column::Result<Vec<u8>> {
    let pieces = Vec::from_iter(parts.iter().map(|part| vec![part.clone()]));
    let style = Style::new(format.clone());
    let mut out = Vec::new();
    send(Destination::Bytes(&mut out, &style), std::slice::from_ref(field), &pieces, 2)?;
    Ok(out)
}

pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

pub fn read(format: &Format, file: Vec<u8>) -> Table {
    if *format == Format::Arrow {
        let reader = arrow_ipc::reader::FileReader::try_new(Cursor::new(file), None).unwrap();
        let schema = RecordBatchReader::schema(&reader);
        return Table { schema, batches: reader.map(Result::unwrap).collect() };
    }
    let builder = ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(file)).unwrap();
    let schema = builder.schema().clone();
    // The reader spells out a dictionary in each batch that spans two groups, so they are short.
    let builder = builder.with_batch_size(16);
    Table { schema, batches: builder.build().unwrap().map(Result::unwrap).collect() }
}

/// Each row as Arrow shows it.
pub fn shown(array: &dyn Array) -> Vec<String> {
    let options = FormatOptions::new().with_null("NULL");
    let formatter = ArrayFormatter::try_new(array, &options).unwrap();
    (0..array.len()).map(|row| formatter.value(row).to_string()).collect()
}

impl Table {
    pub fn shown(&self, column: usize) -> Vec<String> {
        self.batches.iter().flat_map(|batch| shown(batch.column(column))).collect()
    }
}
