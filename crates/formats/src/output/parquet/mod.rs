//! Writes a Parquet file. Flat columns of the common types go through `flat` to `chunk`, which is
//! several times faster than a general encoder. The `parquet` crate encodes the rest, in `general`,
//! and writes headers and the footer.

mod chunk;
mod dictionary;
mod flat;
mod general;
mod packing;
mod schema;
mod stored;

use std::io::{self, Write};

use arrow_array::Array;
use arrow_schema::{FieldRef, Schema, SchemaRef};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowSchemaConverter, encode_arrow_schema};
use parquet::basic::CompressionCodec;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::schema::types::{ColumnDescPtr, SchemaDescPtr};

use super::arrays::Canonical;
use super::sparse::SparseGroup;
use super::{Batch, Compression};
use chunk::Chunk;
use flat::FlatColumn;

const MAGIC: &[u8] = b"PAR1";

/// The system's own error, if that is the cause, so that a closed pipe is still known as one.
fn of_parquet(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => {
            cause.downcast().map_or_else(io::Error::other, |error| *error)
        }
        other => io::Error::other(other),
    }
}

/// An encoded row group.
pub struct Group {
    rows: usize,
    chunks: Vec<Chunk>,
}

/// Encodes row groups, on any thread.
#[derive(Clone)]
pub struct Encoder {
    /// The columns, in the types in which they are stored.
    fields: SchemaRef,
    schema: SchemaDescPtr,
    compression: Compression,
}

impl Encoder {
    /// Fails if a column has a type that Parquet cannot hold.
    pub fn new(schema: &Schema, compression: Compression) -> io::Result<Self> {
        let fields = schema::stored_schema(schema)?;
        let schema = ArrowSchemaConverter::new().convert(&fields).map_err(of_parquet)?;
        Ok(Self { fields: fields.into(), schema: schema.into(), compression })
    }

    /// How many chunks a group has. A nested column has one for each of its leaves.
    pub fn leaves(&self) -> usize {
        self.schema.num_columns()
    }

    /// Makes one group of batches, which have at least one row.
    pub fn encode(&self, batches: &[Batch]) -> io::Result<Group> {
        let mut chunks = Vec::new();
        for (at, field) in self.fields.fields().iter().enumerate() {
            let arrays = Vec::from_iter(batches.iter().map(|batch| batch.columns[at].as_ref()));
            let first_leaf = self.schema.column(chunks.len());
            chunks.extend(self.encode_column(field, &arrays, first_leaf).map_err(of_parquet)?);
        }
        Ok(Group { rows: batches.iter().map(|batch| batch.rows).sum(), chunks })
    }

    /// The same for a sparse group, of which only one column at a time has a slot for each cell.
    pub(super) fn encode_sparse(&self, group: &SparseGroup) -> io::Result<Group> {
        let mut chunks = Vec::new();
        for (at, field) in self.fields.fields().iter().enumerate() {
            let array = group.column(at).map_err(io::Error::other)?;
            let first_leaf = self.schema.column(chunks.len());
            chunks.extend(self.encode_column(field, &[&array], first_leaf).map_err(of_parquet)?);
        }
        Ok(Group { rows: group.rows(), chunks })
    }

    fn encode_column(
        &self,
        field: &FieldRef,
        arrays: &[&dyn Array],
        first_leaf: ColumnDescPtr,
    ) -> Result<Vec<Chunk>, ParquetError> {
        let compression = self.compression;
        let encode_flat = |arrays: &[&dyn Array]| {
            FlatColumn { field, arrays, descriptor: first_leaf.clone(), compression }.encode()
        };
        if arrays.iter().all(|array| flat::needs_no_cast(array.data_type(), field.data_type()))
            && let Some(chunk) = encode_flat(arrays)
        {
            return Ok(vec![chunk?]);
        }
        let whole = Canonical::new(field).concatenate(arrays)?;
        match encode_flat(&[&whole]) {
            Some(chunk) => Ok(vec![chunk?]),
            None => general::encode(field, whole, compression),
        }
    }

    /// The schema's metadata, and the schema itself for the types that Parquet does not record.
    fn key_values(&self) -> Vec<KeyValue> {
        let mut pairs = Vec::new();
        for (key, value) in self.fields.metadata().iter() {
            pairs.push(KeyValue::new(key.clone(), value.clone()));
        }
        pairs.push(KeyValue::new(ARROW_SCHEMA_META_KEY.into(), encode_arrow_schema(&self.fields)));
        pairs
    }
}

/// A file that is being written.
pub struct File<W> {
    pub encoder: Encoder,
    out: W,
    offset: i64,
    groups: Vec<RowGroupMetaData>,
}

impl<W: Write> File<W> {
    pub fn new(mut out: W, encoder: Encoder) -> io::Result<Self> {
        out.write_all(MAGIC)?;
        Ok(Self { encoder, out, offset: MAGIC.len() as i64, groups: Vec::new() })
    }

    /// What it writes to.
    pub fn out(&mut self) -> &mut W {
        &mut self.out
    }

    /// How many groups it has so far.
    pub fn groups(&self) -> usize {
        self.groups.len()
    }

    pub fn write(&mut self, Group { rows, chunks }: Group) -> io::Result<()> {
        let codec = match self.encoder.compression {
            Compression::None => CompressionCodec::UNCOMPRESSED,
            Compression::Snappy => CompressionCodec::SNAPPY,
            Compression::Zstd => CompressionCodec::ZSTD,
        };
        let (start, mut columns) = (self.offset, Vec::with_capacity(chunks.len()));
        for Chunk { bytes, dictionary_bytes, metadata } in chunks {
            self.out.write_all(&bytes)?;
            let metadata = metadata
                .set_compression_codec(codec)
                .set_dictionary_page_offset((dictionary_bytes > 0).then_some(self.offset))
                .set_data_page_offset(self.offset + dictionary_bytes as i64)
                .set_total_compressed_size(bytes.len() as i64);
            columns.push(metadata.build().map_err(of_parquet)?);
            self.offset += bytes.len() as i64;
        }
        let group = RowGroupMetaData::builder(self.encoder.schema.clone())
            .set_num_rows(rows as i64)
            .set_file_offset(start)
            .set_total_byte_size(columns.iter().map(|column| column.uncompressed_size()).sum())
            .set_column_metadata(columns);
        self.groups.push(group.build().map_err(of_parquet)?);
        Ok(())
    }

    /// Writes the footer.
    pub fn finish(mut self) -> io::Result<W> {
        let rows = self.groups.iter().map(RowGroupMetaData::num_rows).sum();
        let creator = concat!("warpmill version ", env!("CARGO_PKG_VERSION")).to_owned();
        let pairs = self.encoder.key_values();
        let schema = self.encoder.schema;
        let file = FileMetaData::new(1, rows, Some(creator), Some(pairs), schema, None);
        let metadata = ParquetMetaData::new(file, self.groups);
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &metadata).finish().map_err(of_parquet)?;
        use_classic_column_order(
            &mut footer,
            metadata.file_metadata().schema_descr().num_columns(),
        );
        self.out.write_all(&footer)?;
        Ok(self.out)
    }
}

/// Rewrites a footer to say that each column has the order that its type defines.
///
/// The `parquet` crate gives floats IEEE 754's total order, and has no setting for that. Readers
/// that are older than this order refuse the whole file.
fn use_classic_column_order(footer: &mut [u8], columns: usize) {
    // In Thrift's compact form an order is a union: its field's number and type, and two stops.
    const TYPE_DEFINED: [u8; 3] = [0x1C, 0, 0];
    const TOTAL: [u8; 3] = [0x2C, 0, 0];
    // The list of orders is the last field. After it come a stop, the footer's length and the magic.
    let end = footer.len() - 1 - size_of::<u32>() - MAGIC.len();
    let start = end - columns * TYPE_DEFINED.len();
    for order in footer[start..end].as_chunks_mut().0 {
        assert!([TYPE_DEFINED, TOTAL].contains(order), "a footer ends with its column orders");
        *order = TYPE_DEFINED;
    }
}
