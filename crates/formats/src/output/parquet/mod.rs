//! Writes a Parquet file. A flat column of a common type is read as `plain` pages, from which the `cpu` and
//! the `gpu` make the same `chunk`, several times faster than a general encoder. The `parquet` crate encodes
//! the rest, in `general`, and writes the footer.

mod bounds;
mod chunk;
mod cpu;
mod devices;
mod dictionary;
mod general;
mod gpu;
mod packing;
mod plain;
mod schema;
mod snappy;

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

use arrow_schema::{Schema, SchemaRef};
use exec::Core;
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
use cpu::CpuEncoder;
pub use devices::{Devices, OVERHEAD_SECONDS};
use plain::{ColumnArrays, FlatColumn};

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
    /// The first leaf of each column.
    first_leaves: Arc<[ColumnDescPtr]>,
    compression: Compression,
}

impl Encoder {
    /// Fails if a column has a type that Parquet cannot hold.
    pub fn new(schema: &Schema, compression: Compression) -> io::Result<Self> {
        let fields = schema::stored_schema(schema)?;
        let schema = ArrowSchemaConverter::new().convert(&fields).map_err(of_parquet)?;
        let is_first = |&leaf: &usize| {
            leaf == 0 || schema.get_column_root_idx(leaf) != schema.get_column_root_idx(leaf - 1)
        };
        let first_leaves =
            (0..schema.num_columns()).filter(is_first).map(|leaf| schema.column(leaf));
        let first_leaves = first_leaves.collect();
        Ok(Self { fields: fields.into(), schema: schema.into(), first_leaves, compression })
    }

    /// How many chunks a group has. A nested column has one for each of its leaves.
    pub fn leaves(&self) -> usize {
        self.schema.num_columns()
    }

    /// Whether a GPU can compress its pages.
    pub fn suits_gpu(&self) -> bool {
        self.compression == Compression::Snappy
    }

    /// Makes one group of batches, which have at least one row.
    pub fn encode(&self, batches: &[Batch]) -> io::Result<Group> {
        let mut cpu = CpuEncoder::new(self.compression);
        let mut chunks = Vec::new();
        for (place, arrays) in self.columns_of(batches).iter().enumerate() {
            chunks.extend(self.encode_column(place, arrays, &mut cpu)?);
        }
        Ok(Group { rows: batches.iter().map(|batch| batch.rows).sum(), chunks })
    }

    /// The same on either device. The core is given up while the thread waits for the GPU.
    pub(super) fn encode_on(
        &self,
        devices: &Devices,
        batches: &[Batch],
        core: Core<'_>,
    ) -> io::Result<Group> {
        let mut core = Some(core);
        let on_gpu = devices.on_gpu(|gpu| {
            let arrays = self.columns_of(batches);
            let flat = |(place, arrays)| self.flat_column(place, arrays);
            let columns = Vec::from_iter(arrays.iter().enumerate().map(flat));
            let sent = gpu.start(&columns)?;
            let pages = sent.pages();

            let mut cpu = CpuEncoder::new(self.compression);
            let mut chunks = Vec::new();
            for (place, arrays) in arrays.iter().enumerate() {
                let is_sent = sent.has(place);
                chunks.push(if is_sent {
                    Ok(Vec::new())
                } else {
                    self.encode_column(place, arrays, &mut cpu)
                });
            }
            core = None;
            for (place, chunk) in gpu.finish(sent, &columns)? {
                chunks[place] = chunk.map(|chunk| vec![chunk]);
            }
            devices.count_gpu_pages(pages);
            Ok(chunks)
        });
        let Some(columns) = on_gpu.map_err(io::Error::other)? else {
            let began = Instant::now();
            return self.encode(batches).inspect(|_| devices.note_cpu_time(began.elapsed()));
        };
        let mut chunks = Vec::new();
        for column in columns {
            chunks.extend(column?);
        }
        Ok(Group { rows: batches.iter().map(|batch| batch.rows).sum(), chunks })
    }

    /// Makes a sparse group, of which only one column at a time has a slot for each cell.
    pub(super) fn encode_sparse(&self, group: &SparseGroup) -> io::Result<Group> {
        let mut cpu = CpuEncoder::new(self.compression);
        let mut chunks = Vec::new();
        for place in 0..self.fields.fields().len() {
            let array = group.column(place).map_err(io::Error::other)?;
            chunks.extend(self.encode_column(place, &ColumnArrays::of_one(&array), &mut cpu)?);
        }
        Ok(Group { rows: group.rows(), chunks })
    }

    /// Each column's arrays.
    fn columns_of<'a>(&self, batches: &'a [Batch]) -> Vec<ColumnArrays<'a>> {
        let column = |place: usize| ColumnArrays {
            arrays: batches.iter().map(|batch| batch.columns[place].as_ref()).collect(),
            size: batches.iter().map(|batch| batch.sizes[place]).sum(),
        };
        (0..self.fields.fields().len()).map(column).collect()
    }

    fn flat_column<'a>(
        &self,
        place: usize,
        arrays: &'a ColumnArrays<'a>,
    ) -> Option<FlatColumn<'a>> {
        FlatColumn::new(self.fields.field(place), arrays, self.first_leaves[place].clone())
    }

    fn encode_column(
        &self,
        place: usize,
        arrays: &ColumnArrays<'_>,
        cpu: &mut CpuEncoder,
    ) -> io::Result<Vec<Chunk>> {
        if let Some(column) = self.flat_column(place, arrays) {
            return Ok(vec![cpu.encode(&column)?]);
        }
        let field = &self.fields.fields()[place];
        let whole = Canonical::new(field).concatenate(&arrays.arrays).map_err(io::Error::other)?;
        match self.flat_column(place, &ColumnArrays::of_one(&whole)) {
            Some(column) => Ok(vec![cpu.encode(&column)?]),
            None => general::encode(field, whole, self.compression).map_err(of_parquet),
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
        let start = self.offset;
        let mut columns = Vec::with_capacity(chunks.len());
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
