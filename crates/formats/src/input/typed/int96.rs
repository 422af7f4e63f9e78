//! The unit of Parquet's old INT96 timestamps. They hold nanoseconds in any year, and 64 bits hold
//! those only from 1677 to 2262. Warehouses often write 9999-12-31 for "no end".

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use column::cell_text::Fallible;
use parquet::basic::Type as Physical;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::Int96Type;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::Shared;

/// The Julian days that lie whole within 64 bits of nanoseconds from 1970.
const NANOSECOND_DAYS: RangeInclusive<u32> = 2_333_837..=2_547_338;

/// The schema, with microseconds for each such column that nanoseconds could not hold.
pub(super) fn with_fitting_units(
    schema: &SchemaRef,
    metadata: &ParquetMetaData,
    file: &Shared,
) -> Fallible<SchemaRef> {
    // Spark has nothing finer than microseconds, which spares a look at the values.
    let is_from_spark = schema.metadata().keys().any(|key| key.starts_with("org.apache.spark."));
    let mut is_coarse = Vec::new();
    for (leaf, column) in metadata.file_metadata().schema_descr().columns().iter().enumerate() {
        let is_int96 = column.physical_type() == Physical::INT96;
        is_coarse.push(is_int96 && (is_from_spark || !fits_nanoseconds(metadata, file, leaf)?));
    }
    if !is_coarse.contains(&true) {
        return Ok(schema.clone());
    }
    let mut leaves = is_coarse.into_iter();
    let fields = Vec::from_iter(schema.fields().iter().map(|field| coarsen(field, &mut leaves)));
    Ok(Schema::new_with_metadata(fields, schema.metadata().clone()).into())
}

fn fits_nanoseconds(metadata: &ParquetMetaData, file: &Shared, leaf: usize) -> Fallible<bool> {
    let mut values = Vec::new();
    let mut definitions = Vec::new();
    let mut repetitions = Vec::new();
    for group in metadata.row_groups() {
        let chunk = group.column(leaf);
        let rows = group.num_rows() as usize;
        let pages = SerializedPageReader::new(Arc::new(file.clone()), chunk, rows, None)?;
        let mut reader =
            ColumnReaderImpl::<Int96Type>::new(chunk.column_descr_ptr(), Box::new(pages));
        while reader
            .read_records(8192, Some(&mut definitions), Some(&mut repetitions), &mut values)?
            .0
            > 0
        {
            if values.drain(..).any(|value| !NANOSECOND_DAYS.contains(&value.data()[2])) {
                return Ok(false);
            }
            definitions.clear();
            repetitions.clear();
        }
    }
    Ok(true)
}

/// A field with microseconds in those of its leaves for which `leaves` gives true.
fn coarsen(field: &FieldRef, leaves: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(coarsen(item, leaves)),
        DataType::LargeList(item) => DataType::LargeList(coarsen(item, leaves)),
        DataType::FixedSizeList(item, size) => {
            DataType::FixedSizeList(coarsen(item, leaves), *size)
        }
        DataType::Map(entries, is_sorted) => DataType::Map(coarsen(entries, leaves), *is_sorted),
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|member| coarsen(member, leaves)).collect())
        }
        leaf => match (leaves.next(), leaf) {
            (Some(true), DataType::Timestamp(TimeUnit::Nanosecond, zone)) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            _ => leaf.clone(),
        },
    };
    Field::clone(field).with_data_type(data_type).into()
}
