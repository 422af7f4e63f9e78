//! Encodes a column of any type with the `parquet` crate, which is slower than our own encoders.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{FieldRef, Schema};
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::{self, LogicalType, Type, ZstdLevel};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};

use super::chunk::Chunk;
use crate::output::Compression;

fn properties(compression: Compression) -> WriterProperties {
    let compression = match compression {
        Compression::None => basic::Compression::UNCOMPRESSED,
        Compression::Snappy => basic::Compression::SNAPPY,
        Compression::Zstd => basic::Compression::ZSTD(ZstdLevel::default()),
    };
    // The first version has only plain values and dictionaries, which every reader knows.
    WriterProperties::builder()
        .set_writer_version(WriterVersion::PARQUET_1_0)
        .set_compression(compression)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_max_row_group_row_count(None)
        .build()
}

fn holds_floats(column: &ColumnChunkMetaData) -> bool {
    matches!(column.column_type(), Type::FLOAT | Type::DOUBLE)
        || column.column_descr().logical_type_ref() == Some(&LogicalType::Float16)
}

/// Gives a chunk for each leaf of the field. The crate hands over its pages only as a file, so they
/// are cut from one in memory that has this column alone.
pub fn encode(field: &FieldRef, array: ArrayRef, compression: Compression) -> Result<Vec<Chunk>> {
    let batch = RecordBatch::try_new(Schema::new([field.clone()]).into(), vec![array])?;
    let options = ArrowWriterOptions::new()
        .with_properties(properties(compression))
        .with_skip_arrow_metadata(true);
    let mut file = Vec::new();
    let mut writer = ArrowWriter::try_new_with_options(&mut file, batch.schema(), options)?;
    writer.write(&batch)?;
    let footer = writer.close()?;

    let mut chunks = Vec::new();
    for column in footer.row_group(0).columns() {
        let (start, length) = column.byte_range();
        let mut metadata = column.clone().into_builder();
        // The crate's bounds of floats are in an order that the footer does not declare.
        if holds_floats(column) {
            metadata = metadata.clear_statistics();
        }
        chunks.push(Chunk {
            bytes: file[start as usize..][..length as usize].into(),
            dictionary_bytes: column.data_page_offset() as usize - start as usize,
            metadata,
        });
    }
    Ok(chunks)
}
