//! Parquet files. A thread decodes a row group, or a share of a large one.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use column::arrays::{kind_of, value_type};
use column::cell_text::Fallible;
use expr::bounds::Bounds;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReaderBuilder, RowSelection};
use parquet::basic::{SortOrder, Type as Physical};
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};

use super::npy::nans_as_missing;
use super::{Decoded, MOST_DEPTH, Selection, Shared, Stretch, Stretches, Table, int96, too_deep};

pub const FORMAT: &str = "Parquet";

/// A batch has at most so many rows, and about so many bytes.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 8 << 20;
/// How many rows a thread takes of a row group. Each share decodes the dictionaries again, so they
/// are small only where threads would otherwise idle.
const STRETCH_ROWS: Range<usize> = 1 << 17..1 << 20;
/// The footer's parser recurses for each level of a type, before the depth can be checked.
const FOOTER_STACK_BYTES: usize = 256 << 20;

pub(super) struct Parquet {
    file: Shared,
    /// Its footer, with the types to decode to.
    footer: ArrowReaderMetadata,
    schema: SchemaRef,
    /// For each column, the chunks that hold it in a row group.
    leaves: Vec<Vec<usize>>,
}

impl Parquet {
    pub fn open(file: Shared) -> Fallible<Self> {
        let metadata = Arc::new(stacker::grow(FOOTER_STACK_BYTES, || read_footer(&file))?);
        let stated = ArrowReaderMetadata::try_new(metadata.clone(), ArrowReaderOptions::new())?;
        let schema = int96::with_fitting_units(stated.schema(), &metadata, &file)?;
        // Views of texts point into the pages and dictionaries, so nothing is copied.
        let as_view = |field: &FieldRef| match field.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 => {
                Field::clone(field).with_data_type(DataType::Utf8View)
            }
            DataType::Binary | DataType::LargeBinary => {
                Field::clone(field).with_data_type(DataType::BinaryView)
            }
            _ => Field::clone(field),
        };
        let decoded = Schema::new(Vec::from_iter(schema.fields().iter().map(as_view)));
        let options = ArrowReaderOptions::new().with_schema(decoded.into());
        let footer = ArrowReaderMetadata::try_new(metadata, options)?;

        let mut leaves = vec![Vec::new(); footer.parquet_schema().root_schema().get_fields().len()];
        for leaf in 0..footer.parquet_schema().num_columns() {
            leaves[footer.parquet_schema().get_column_root_idx(leaf)].push(leaf);
        }
        if leaves.len() != schema.fields().len() {
            Err("it has a struct with no members")?;
        }
        Ok(Self { file, footer, schema, leaves })
    }

    fn row_groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    /// Decodes some columns of some rows of a row group.
    fn decode(&self, group: usize, rows: Range<usize>, columns: &[usize]) -> Fallible<Decoded> {
        let row_group = &self.row_groups()[group];
        let group_rows = row_group.num_rows() as usize;
        let leaves = columns.iter().flat_map(|&column| &self.leaves[column]);
        let leaf_bytes = |&leaf: &usize| {
            let stored = row_group.column(leaf).uncompressed_size().max(0) as usize;
            stored / group_rows + size_of::<u64>()
        };
        let row_bytes: usize = leaves.clone().map(leaf_bytes).sum();
        let mask = ProjectionMask::leaves(self.footer.parquet_schema(), leaves.copied());

        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.file.clone(),
            self.footer.clone(),
        )
        .with_row_groups(vec![group])
        .with_projection(mask)
        .with_batch_size((BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS));
        if rows.len() < group_rows {
            let chosen = RowSelection::from_consecutive_ranges(std::iter::once(rows), group_rows);
            builder = builder.with_row_selection(chosen);
        }
        Ok(Box::new(builder.build()?.map(|batch| Ok(batch?))))
    }
}

/// The footer, with the count of rows that its row groups have. Some writers leave the total 0.
fn read_footer(file: &Shared) -> Fallible<ParquetMetaData> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(file)?;
    let stated = metadata.file_metadata();
    // A list takes two of the levels here.
    if stated
        .schema_descr()
        .columns()
        .iter()
        .any(|leaf| leaf.path().parts().len() > 2 * MOST_DEPTH + 1)
    {
        Err(too_deep())?;
    }
    let mut rows: i64 = 0;
    for group in metadata.row_groups() {
        let sum = rows.checked_add(group.num_rows()).filter(|_| group.num_rows() >= 0);
        rows = sum.ok_or("a row group has an impossible count of rows")?;
    }
    if rows == stated.num_rows() {
        return Ok(metadata);
    }
    let counted = FileMetaData::new(
        stated.version(),
        rows,
        stated.created_by().map(String::from),
        stated.key_value_metadata().cloned(),
        stated.schema_descr_ptr(),
        stated.column_orders().cloned(),
    );
    Ok(ParquetMetaData::new(counted, metadata.row_groups().to_vec()))
}

impl Table for Parquet {
    fn format(&self) -> &'static str {
        FORMAT
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn decoded_schema(&self) -> SchemaRef {
        self.footer.schema().clone()
    }

    fn counts_its_bytes(&self) -> bool {
        true
    }

    fn stretches(self: Arc<Self>, selection: Selection) -> Fallible<Stretches> {
        let Selection { columns, groups, threads } = selection;
        let columns: Arc<[usize]> = columns.into();
        let all_rows = self.footer.metadata().file_metadata().num_rows() as usize;
        let most_rows = all_rows.div_ceil(threads).clamp(STRETCH_ROWS.start, STRETCH_ROWS.end);

        let mut chosen = Vec::new();
        let mut first_row = 0;
        for (group, row_group) in self.row_groups().iter().enumerate() {
            let rows = row_group.num_rows() as usize;
            if groups.get(group) != Some(&false) {
                chosen.push((group, first_row, rows, row_group.compressed_size().max(0) as usize));
            }
            first_row += rows as u64;
        }
        Ok(Box::new(chosen.into_iter().flat_map(move |(group, first_row, rows, bytes)| {
            let shares = rows.div_ceil(most_rows).max(1);
            let share_rows = rows.div_ceil(shares).max(1);
            let (file, columns) = (self.clone(), columns.clone());
            (0..rows).step_by(share_rows).map(move |start| {
                let end = rows.min(start + share_rows);
                let (file, columns) = (file.clone(), columns.clone());
                Ok(Stretch {
                    rows: first_row + start as u64..first_row + end as u64,
                    bytes: bytes / shares,
                    decode: Box::new(move || file.decode(group, start..end, &columns)),
                })
            })
        })))
    }

    fn groups(&self) -> usize {
        self.row_groups().len()
    }

    fn bounds(&self, column: usize) -> Option<Bounds> {
        let &[leaf] = &self.leaves[column][..] else { return None };
        let descriptor = self.footer.parquet_schema().column(leaf);
        let field = self.schema.field(column);
        let data_type = value_type(field.data_type());
        // Digits past a number's would be rounded, and the others have no order that all writers keep.
        let is_rounded = data_type.is_decimal() && kind_of(field).is_none();
        if is_rounded
            || data_type.is_nested()
            || field.extension_type_name().is_some()
            || descriptor.physical_type() == Physical::INT96
        {
            return None;
        }
        let field = field.clone().with_data_type(data_type.clone());
        let converter =
            StatisticsConverter::from_column_index(leaf, &field, self.footer.parquet_schema())
                .ok()?;
        let least = converter.row_group_mins(self.row_groups()).ok()?;
        let greatest = converter.row_group_maxes(self.row_groups()).ok()?;

        // Old writers ordered everything as signed, byte by byte.
        let is_signed_number = descriptor.sort_order() == SortOrder::SIGNED
            && ![Physical::BYTE_ARRAY, Physical::FIXED_LEN_BYTE_ARRAY]
                .contains(&descriptor.physical_type());
        let statistics = || self.row_groups().iter().map(|group| group.column(leaf).statistics());
        let is_old = Vec::from_iter(statistics().map(|stated| {
            !is_signed_number && stated.is_none_or(|stated| stated.is_min_max_deprecated())
        }));
        // NaN is the greatest float, and bounds leave it out.
        let may_exceed = statistics().zip(&is_old).map(|(stated, &is_old)| {
            is_old
                || data_type.is_floating()
                    && stated.and_then(|stated| stated.nan_count_opt()) != Some(0)
        });
        let greatest = forget(&greatest, may_exceed.collect())?;
        // Old writers gave NaN as a bound, which says nothing.
        let least = forget(&nans_as_missing(least), is_old)?;
        Some(Bounds { least, greatest })
    }
}

/// The bounds with those that are `unknown` missing.
fn forget(bounds: &ArrayRef, unknown: Vec<bool>) -> Option<ArrayRef> {
    arrow_select::nullif::nullif(bounds, &BooleanArray::from(unknown)).ok()
}
