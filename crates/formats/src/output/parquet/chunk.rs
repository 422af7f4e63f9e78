//! Encodes one column of a row group: with a dictionary if all its values fit one, in pages.
//!
//! Other values are plain. The format has tighter encodings, but not every reader knows them, and
//! fastparquet misreads wide differences with no error.

use std::hash::BuildHasher;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::DataType;
use foldhash::fast::RandomState;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::packing::{put_runs, width_of};
use super::stored::{Double, Short, Stored};
use crate::output::Compression;

/// A column with more distinct values than fit this gains little from a dictionary.
const DICTIONARY_BYTES: usize = 128 << 10;
/// The most rows in a page, and about the most bytes that its values take in the plain encoding.
const PAGE: (usize, usize) = (1 << 16, 1 << 20);

/// A column's pages. Their offsets in the file are not known yet.
pub struct Chunk {
    pub bytes: Vec<u8>,
    /// How many of the bytes are the dictionary's, which come first.
    pub dictionary_bytes: usize,
    pub metadata: ColumnChunkMetaDataBuilder,
}

struct Dictionary<T> {
    entries: Vec<T>,
    numbers: Vec<u16>,
}

impl<T: Stored> Dictionary<T> {
    /// Numbers the values in the order in which they first come, if they fit.
    fn of(values: &[T]) -> Option<Self> {
        // At most half of the slots are taken, each by an entry's number and one more.
        let mut slots =
            vec![0u16; (2 * values.len()).next_power_of_two().min(DICTIONARY_BYTES / 2)];
        let (hasher, mask, mut room) = (RandomState::default(), slots.len() - 1, DICTIONARY_BYTES);
        let (mut entries, mut numbers) = (Vec::new(), vec![0; values.len()]);
        for (value, number) in values.iter().zip(&mut numbers) {
            let mut at = hasher.hash_one(value) as usize & mask;
            while slots[at] != 0 && entries[usize::from(slots[at] - 1)] != *value {
                at = (at + 1) & mask;
            }
            if slots[at] == 0 {
                room = room.checked_sub(value.size())?;
                entries.push(*value);
                slots[at] = entries.len() as u16;
            }
            *number = slots[at] - 1;
        }
        Some(Self { entries, numbers })
    }
}

/// Compresses pages and gives them their headers.
struct Pages {
    out: TrackedWrite<Vec<u8>>,
    compression: Compression,
    plain_bytes: usize,
    encodings: Vec<Encoding>,
}

impl Pages {
    /// Adds the page that `make` makes around a body once that is compressed.
    fn add(&mut self, body: &[u8], make: impl FnOnce(bytes::Bytes) -> Page) -> Result<()> {
        let compressed = match self.compression {
            Compression::None => body.to_vec(),
            Compression::Snappy => snap::raw::Encoder::new().compress_vec(body)?,
            Compression::Zstd => zstd::bulk::compress(body, 1)?,
        };
        let page = CompressedPage::new(make(compressed.into()), body.len());
        self.encodings.push(page.encoding());
        self.plain_bytes +=
            SerializedPageWriter::new(&mut self.out).write_page(page)?.uncompressed_size;
        Ok(())
    }
}

/// The values that are not null, and each row's definition level: 1 if it has a value.
fn gather<A: Array, T>(
    arrays: impl Iterator<Item = A>,
    rows: usize,
    stored: impl Fn(&A, usize) -> T,
) -> (Vec<T>, Vec<u16>) {
    let (mut values, mut levels) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
    for array in arrays {
        let value = |row| stored(&array, row);
        if let Some(nulls) = array.nulls() {
            values.extend(nulls.valid_indices().map(value));
            levels.extend(nulls.iter().map(u16::from));
        } else {
            values.extend((0..array.len()).map(value));
            levels.resize(levels.len() + array.len(), 1);
        }
    }
    (values, levels)
}

fn encode_values<T: Stored>(
    (values, levels): (Vec<T>, Vec<u16>),
    (column, compression): (ColumnDescPtr, Compression),
) -> Result<Chunk> {
    let (out, encodings) = (TrackedWrite::new(Vec::new()), vec![Encoding::RLE]);
    let (mut pages, mut body) = (Pages { out, compression, plain_bytes: 0, encodings }, Vec::new());
    let dictionary =
        (T::IS_LISTED && !values.is_empty()).then(|| Dictionary::of(&values)).flatten();
    let mut page_rows = PAGE.0;
    if let Some(Dictionary { entries, .. }) = &dictionary {
        T::put_plain(entries, &mut body);
        let (num_values, encoding) = (entries.len() as u32, Encoding::PLAIN);
        pages.add(&body, |buf| Page::DictionaryPage {
            buf,
            num_values,
            encoding,
            is_sorted: false,
        })?;
    } else {
        let size = values.iter().map(|value| value.size()).sum::<usize>();
        page_rows = (levels.len() * PAGE.1 / size.max(1)).clamp(1, PAGE.0);
    }

    let (dictionary_bytes, mut range) = (pages.out.bytes_written(), 0..0);
    for levels in levels.chunks(page_rows) {
        range =
            range.end..range.end + levels.iter().map(|&one| u32::from(one)).sum::<u32>() as usize;
        body.clear();
        body.extend([0; 4]);
        put_runs(levels, 1, &mut body);
        let level_bytes = body.len() as u32 - 4;
        body[..4].copy_from_slice(&level_bytes.to_le_bytes());
        let encoding = match &dictionary {
            Some(Dictionary { entries, numbers }) => {
                let width = width_of(entries.len() as u64 - 1).max(1);
                body.push(width as u8);
                put_runs(&numbers[range.clone()], width, &mut body);
                Encoding::RLE_DICTIONARY
            }
            None => {
                T::put_plain(&values[range.clone()], &mut body);
                Encoding::PLAIN
            }
        };
        pages.add(&body, |buf| Page::DataPage {
            buf,
            num_values: levels.len() as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
    }

    let distinct = dictionary.as_ref().map_or(&values, |dictionary| &dictionary.entries);
    let metadata = ColumnChunkMetaData::builder(column)
        .set_encodings(pages.encodings)
        .set_num_values(levels.len() as i64)
        .set_total_uncompressed_size(pages.plain_bytes as i64)
        .set_statistics(T::describe(&values, distinct, (levels.len() - values.len()) as u64));
    Ok(Chunk { bytes: pages.out.into_inner()?, dictionary_bytes, metadata })
}

/// Encodes consecutive arrays, of which there is at least one. The bytes depend on the rows alone.
pub fn encode(arrays: &[&ArrayRef], how: (ColumnDescPtr, Compression)) -> Result<Chunk> {
    fn numbers<P: ArrowPrimitiveType, T>(
        (arrays, rows): (&[&ArrayRef], usize),
        stored: impl Fn(P::Native) -> T,
    ) -> (Vec<T>, Vec<u16>) {
        gather(arrays.iter().map(|array| array.as_primitive::<P>()), rows, |array, row| {
            stored(array.values()[row])
        })
    }
    let rows = arrays.iter().map(|array| array.len()).sum();
    let all = (arrays, rows);
    match arrays[0].data_type() {
        DataType::Utf8 => {
            let texts = arrays.iter().map(|array| array.as_string::<i32>());
            let longest = |texts: &StringArray| {
                let ends = texts.value_offsets();
                ends.iter().zip(&ends[1..]).map(|(start, end)| end - start).fold(0, i32::max)
            };
            if texts.clone().any(|texts| longest(texts) > Short::MOST_BYTES) {
                return encode_values(
                    gather(texts, rows, |texts, row| texts.value(row).as_bytes()),
                    how,
                );
            }
            let short = |texts: &&StringArray, row: usize| {
                let ends = &texts.value_offsets()[row..row + 2];
                Short::new(&texts.value_data()[ends[0] as usize..], (ends[1] - ends[0]) as usize)
            };
            encode_values(gather(texts, rows, short), how)
        }
        DataType::Boolean => {
            let truths = arrays.iter().map(|array| array.as_boolean());
            encode_values(gather(truths, rows, |truths, row| truths.value(row)), how)
        }
        DataType::Int64 => encode_values(numbers::<Int64Type, _>(all, i64::from), how),
        DataType::Float64 => encode_values(numbers::<Float64Type, _>(all, Double::new), how),
        DataType::Date32 => encode_values(numbers::<Date32Type, _>(all, i32::from), how),
        DataType::Timestamp(..) => {
            encode_values(numbers::<TimestampMicrosecondType, _>(all, i64::from), how)
        }
        DataType::Decimal128(..) => {
            encode_values(numbers::<Decimal128Type, _>(all, i128::from), how)
        }
        other => unreachable!("no result has the type {other}"),
    }
}
