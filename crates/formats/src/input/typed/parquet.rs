//! Parquet files. A thread decodes a row group, or a share of a large one.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, BooleanArray};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use column::arrays::value_type;
use column::cell_text::Fallible;
use expr::bounds::Bounds;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::arrow_reader::{
    ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::basic::{SortOrder, Type as Physical};
use parquet::file::metadata::{
    FileMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};

use super::npy::nans_as_missing;
use super::pages::{Chunk, ColumnReader, PageList, Storage, column_reader};
use super::row_group::{RowGroupReader, RowGroups};
use super::{
    Decoded, Group, MOST_DEPTH, Pages, Run, Selection, Shared, Sieve, Stretch, Stretches, Table,
    int96, too_deep,
};

pub const FORMAT: &str = "Parquet";

/// A batch has at most so many rows, and about so many bytes.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 8 << 20;
/// How many rows a thread takes of a row group. Each share decodes the dictionaries again, so they
/// are small only where threads would otherwise idle.
const STRETCH_ROWS: Range<usize> = 1 << 17..1 << 20;
/// The footer's parser recurses for each level of a type, before the depth can be checked.
const FOOTER_STACK_BYTES: usize = 256 << 20;

pub(in crate::input) struct Parquet {
    file: Shared,
    /// Its footer, with the types to decode to.
    footer: ArrowReaderMetadata,
    /// The same with the index of its pages, once that has been asked for.
    indexed: OnceLock<Option<ParquetMetaData>>,
    schema: SchemaRef,
    /// For each column, the chunks that hold it in a row group.
    leaves: Vec<Vec<usize>>,
    /// One for each column of each row group.
    page_lists: Vec<PageList>,
}

/// Gives the columns that Parquet calls UUIDs Arrow's type for those.
fn with_uuids(schema: &Schema, tops: &[parquet::schema::types::TypePtr]) -> SchemaRef {
    let mut fields = Vec::new();
    for (field, top) in schema.fields().iter().zip(tops) {
        let mut field = Field::clone(field);
        if top.get_basic_info().logical_type_ref() == Some(&parquet::basic::LogicalType::Uuid) {
            field.metadata_mut().insert(
                arrow_schema::extension::EXTENSION_TYPE_NAME_KEY.to_owned(),
                "arrow.uuid".to_owned(),
            );
        }
        fields.push(field);
    }
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

impl Parquet {
    pub fn open(file: Shared) -> Fallible<Self> {
        let metadata = Arc::new(stacker::grow(FOOTER_STACK_BYTES, || read_footer(&file))?);
        let stated = ArrowReaderMetadata::try_new(metadata.clone(), ArrowReaderOptions::new())?;
        let schema = int96::with_fitting_units(stated.schema(), &metadata, &file)?;
        let tops = metadata.file_metadata().schema_descr().root_schema().get_fields();
        let schema = with_uuids(&schema, tops);
        let of_other_widths = HashSet::<&str>::from_iter(
            tops.iter()
                .filter(|top| !top.is_primitive() || top.get_physical_type() != Physical::INT64)
                .map(|top| top.name()),
        );
        let has_64_bits = |name: &str| !of_other_widths.contains(name);
        // Views of texts point into the pages and dictionaries, so nothing is copied.
        let as_decoded = |field: &FieldRef| match field.data_type() {
            // Most decimals are stored in 64 bits, and expressions take them so.
            &DataType::Decimal128(digits @ 10..=18, places) if has_64_bits(field.name()) => {
                Field::clone(field).with_data_type(DataType::Decimal64(digits, places))
            }
            DataType::Utf8 | DataType::LargeUtf8 => {
                Field::clone(field).with_data_type(DataType::Utf8View)
            }
            DataType::Binary | DataType::LargeBinary => {
                Field::clone(field).with_data_type(DataType::BinaryView)
            }
            _ => Field::clone(field),
        };
        let decoded = Schema::new(Vec::from_iter(schema.fields().iter().map(as_decoded)));
        let options = ArrowReaderOptions::new().with_schema(decoded.into());
        let footer = ArrowReaderMetadata::try_new(metadata, options)?;

        let mut leaves = vec![Vec::new(); footer.parquet_schema().root_schema().get_fields().len()];
        for leaf in 0..footer.parquet_schema().num_columns() {
            leaves[footer.parquet_schema().get_column_root_idx(leaf)].push(leaf);
        }
        if leaves.len() != schema.fields().len() {
            Err("it has a struct with no members")?;
        }
        let page_lists = vec![PageList::new(); footer.metadata().num_row_groups() * leaves.len()];
        Ok(Self { file, footer, indexed: OnceLock::new(), schema, leaves, page_lists })
    }

    fn row_groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    fn read_index(&self) -> Fallible<ParquetMetaData> {
        let metadata = ParquetMetaData::clone(self.footer.metadata());
        let mut reader = ParquetMetaDataReader::new_with_metadata(metadata)
            .with_page_index_policy(PageIndexPolicy::Optional);
        reader.read_page_indexes(&self.file)?;
        Ok(reader.finish()?)
    }

    /// How many rows of these columns make a batch.
    fn batch_rows(&self, group: usize, columns: &[usize]) -> usize {
        let row_group = &self.row_groups()[group];
        let leaf_bytes = |&leaf: &usize| {
            let stored = row_group.column(leaf).uncompressed_size().max(0) as usize;
            stored / row_group.num_rows() as usize + size_of::<u64>()
        };
        let row_bytes: usize =
            columns.iter().flat_map(|&column| &self.leaves[column]).map(leaf_bytes).sum();
        (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
    }

    /// Decodes those batches of some rows of a row group that the sieve needs.
    fn decode(
        self: &Arc<Self>,
        group: usize,
        rows: Range<usize>,
        columns: &[usize],
        sieve: Option<&Sieve>,
    ) -> Fallible<Decoded> {
        let batch_rows = self.batch_rows(group, columns);
        let end = rows.end;
        let runs = rows.step_by(batch_rows).map(move |start| start..end.min(start + batch_rows));
        let all =
            |columns| RowGroupReader::new(self.clone(), group, columns, runs.clone().collect());
        let Some(needed) = sieve.and_then(|sieve| sieve.needed(|| all(&sieve.columns))) else {
            return Ok(Box::new(all(columns)?.map(|batch| batch.map(Run::Decoded))));
        };
        // Whole batches are left out, so each one that is read has consecutive rows.
        let runs = runs.zip(needed);
        let kept = runs.clone().filter_map(|(run, is_needed)| is_needed.then_some(run));
        let mut batches = RowGroupReader::new(self.clone(), group, columns, kept.collect())?;
        Ok(Box::new(runs.map_while(move |(run, is_needed)| match is_needed {
            true => Some(batches.next()?.map(Run::Decoded)),
            false => Some(Ok(Run::Skipped(run.len()))),
        })))
    }

    /// A column's chunks in some row groups, if our own decoders can give them this type.
    pub(super) fn chunks(
        &self,
        column: usize,
        data_type: &DataType,
        groups: impl Iterator<Item = usize>,
    ) -> Option<Vec<Chunk>> {
        let &[leaf] = &self.leaves[column][..] else { return None };
        let storage = Storage::of(&self.footer.parquet_schema().column(leaf), data_type)?;
        let chunk = |group: usize| {
            let group = &self.row_groups()[group];
            Chunk::new(&self.file, group.column(leaf), group.num_rows() as usize, storage)
        };
        groups.map(chunk).collect()
    }

    /// What reads a column's bounds, if all writers give them the same order.
    fn with_converter<R>(
        &self,
        column: usize,
        read: impl FnOnce(usize, &StatisticsConverter<'_>) -> Option<R>,
    ) -> Option<R> {
        let &[leaf] = &self.leaves[column][..] else { return None };
        let field = self.schema.field(column);
        let data_type = value_type(field.data_type());
        let is_int96 = self.footer.parquet_schema().column(leaf).physical_type() == Physical::INT96;
        if data_type.is_nested() || field.extension_type_name().is_some() || is_int96 {
            return None;
        }
        let field = field.clone().with_data_type(data_type.clone());
        read(
            leaf,
            &StatisticsConverter::from_column_index(leaf, &field, self.footer.parquet_schema())
                .ok()?,
        )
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
        let sum = if group.num_rows() < 0 { None } else { rows.checked_add(group.num_rows()) };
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

impl RowGroups for Parquet {
    fn own_reader(&self, group: usize, column: usize) -> Option<Box<dyn ColumnReader>> {
        let data_type = self.footer.schema().field(column).data_type();
        let chunk = self.chunks(column, data_type, std::iter::once(group))?.pop()?;
        column_reader(chunk, &self.page_lists[group * self.leaves.len() + column], data_type)
    }

    fn general_reader(
        &self,
        group: usize,
        columns: &[usize],
        batches: &[Range<usize>],
    ) -> Fallible<ParquetRecordBatchReader> {
        let group_rows = self.row_groups()[group].num_rows() as usize;
        let leaves = columns.iter().flat_map(|&column| &self.leaves[column]);
        let mask = ProjectionMask::leaves(self.footer.parquet_schema(), leaves.copied());
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.file.clone(),
            self.footer.clone(),
        )
        .with_row_groups(vec![group])
        .with_projection(mask)
        .with_batch_size(batches.first().map_or(1, Range::len));
        if batches.iter().map(Range::len).sum::<usize>() < group_rows {
            let chosen = RowSelection::from_consecutive_ranges(batches.iter().cloned(), group_rows);
            builder = builder.with_row_selection(chosen);
        }
        Ok(builder.build()?)
    }
}

impl Table for Parquet {
    fn format(&self) -> &'static str {
        FORMAT
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn as_parquet(&self) -> Option<&Self> {
        Some(self)
    }

    fn decoded_schema(&self) -> SchemaRef {
        self.footer.schema().clone()
    }

    fn counts_its_bytes(&self) -> bool {
        true
    }

    fn stretches(self: Arc<Self>, selection: Selection) -> Fallible<Stretches> {
        let Selection { columns, groups, sieve, threads } = selection;
        let columns: Arc<[usize]> = columns.into();
        let all_rows = self.footer.metadata().file_metadata().num_rows() as usize;
        let most_rows = all_rows.div_ceil(threads).clamp(STRETCH_ROWS.start, STRETCH_ROWS.end);

        let mut chosen = Vec::new();
        let mut first_row = 0;
        for (group, row_group) in self.row_groups().iter().enumerate() {
            let rows = row_group.num_rows() as usize;
            let read = groups.get(group).cloned().unwrap_or(0..rows);
            let row_bytes = row_group.compressed_size().max(0) as f64 / rows as f64;
            let share_rows = read.len().div_ceil(read.len().div_ceil(most_rows).max(1)).max(1);
            chosen.push((group, first_row, read, share_rows, row_bytes));
            first_row += rows as u64;
        }
        Ok(Box::new(chosen.into_iter().flat_map(
            move |(group, first_row, read, share_rows, row_bytes)| {
                let file = self.clone();
                let columns = columns.clone();
                let sieve = sieve.clone();
                read.clone().step_by(share_rows).map(move |start| {
                    let end = read.end.min(start + share_rows);
                    let file = file.clone();
                    let columns = columns.clone();
                    let sieve = sieve.clone();
                    Ok(Stretch {
                        rows: first_row + start as u64..first_row + end as u64,
                        bytes: (row_bytes * (end - start) as f64) as usize,
                        decode: Box::new(move || {
                            file.decode(group, start..end, &columns, sieve.as_deref())
                        }),
                    })
                })
            },
        )))
    }

    fn groups(&self) -> Vec<Group> {
        let size = |group: &RowGroupMetaData| Group {
            rows: group.num_rows() as usize,
            bytes: group.compressed_size().max(1) as u64,
        };
        self.row_groups().iter().map(size).collect()
    }

    fn pages(&self, group: usize, column: usize) -> Option<Pages> {
        let index = self.indexed.get_or_init(|| self.read_index().ok()).as_ref()?;
        self.with_converter(column, |leaf, converter| {
            let index = index.page_index()?.as_ref();
            let locations = index.page_locations(group, leaf)?;
            let first_rows =
                Vec::from_iter(locations.iter().map(|page| page.first_row_index as usize));
            let least = converter.data_page_mins(index, [&group]).ok()?;
            let mut greatest = converter.data_page_maxes(index, [&group]).ok()?;
            // NaN is the greatest float, and bounds leave it out.
            if greatest.data_type().is_floating() {
                greatest = forget(&greatest, vec![true; greatest.len()])?;
            }
            let is_sound = first_rows.first() == Some(&0)
                && first_rows.is_sorted()
                && least.len() == first_rows.len();
            is_sound.then(|| Pages {
                first_rows,
                bounds: Bounds { least: nans_as_missing(least), greatest },
            })
        })
    }

    fn bounds(&self, column: usize) -> Option<Bounds> {
        let (leaf, least, greatest) = self.with_converter(column, |leaf, converter| {
            let least = converter.row_group_mins(self.row_groups()).ok()?;
            Some((leaf, least, converter.row_group_maxes(self.row_groups()).ok()?))
        })?;
        let descriptor = self.footer.parquet_schema().column(leaf);
        let data_type = least.data_type();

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
