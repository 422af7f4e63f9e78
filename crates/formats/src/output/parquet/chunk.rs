//! Encodes one column of a row group: with a dictionary if all its values fit one, in pages.
//!
//! Other values are plain. The format has tighter encodings, but not every reader knows them, and
//! fastparquet misreads wide differences with no error.

use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::dictionary::Dictionary;
use super::packing::{put_runs, width_of};
use super::stored::Stored;
use crate::output::Compression;

/// The most rows in a page, and about the most bytes that its values take in the plain encoding.
const PAGE: (usize, usize) = (1 << 16, 1 << 20);

/// A column's pages. Their offsets in the file are not known yet.
pub struct Chunk {
    pub bytes: Vec<u8>,
    /// How many of the bytes are the dictionary's, which come first.
    pub dictionary_bytes: usize,
    pub metadata: ColumnChunkMetaDataBuilder,
}

/// The rows of a column.
pub struct Values<T> {
    /// The values that are not null.
    pub present: Vec<T>,
    /// Each row's definition level: 1 if it has a value.
    pub levels: Vec<u16>,
    /// Values that its dictionary starts with, whether or not a row has them. Readers take the
    /// order of an ordered dictionary from there.
    pub first_entries: Vec<T>,
}

impl<T> Values<T> {
    pub fn with_capacity(rows: usize) -> Self {
        Self {
            present: Vec::with_capacity(rows),
            levels: Vec::with_capacity(rows),
            first_entries: Vec::new(),
        }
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

/// Encodes a column that has at least one row. The bytes depend on the rows alone.
pub fn encode<T: Stored>(
    column: Values<T>,
    descriptor: ColumnDescPtr,
    compression: Compression,
) -> Result<Chunk> {
    let Values { present: values, levels, first_entries } = &column;
    let is_nullable = descriptor.max_def_level() > 0;
    if !is_nullable && values.len() < levels.len() {
        let name = column::quoted(descriptor.name().as_bytes());
        let cause = format!("the column {name} is declared to have no missing values, but has one");
        return Err(std::io::Error::other(cause).into());
    }
    let out = TrackedWrite::new(Vec::new());
    let mut pages = Pages { out, compression, plain_bytes: 0, encodings: vec![Encoding::RLE] };
    let mut body = Vec::new();
    let size = values.iter().map(|value| value.size()).sum::<usize>();
    let dictionary = Dictionary::of(first_entries, values, size);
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
        page_rows = (levels.len() * PAGE.1 / size.max(1)).clamp(1, PAGE.0);
    }

    let (dictionary_bytes, mut range) = (pages.out.bytes_written(), 0..0);
    for levels in levels.chunks(page_rows) {
        range =
            range.end..range.end + levels.iter().map(|&one| u32::from(one)).sum::<u32>() as usize;
        body.clear();
        if is_nullable {
            body.extend([0; 4]);
            put_runs(levels, 1, &mut body);
            let level_bytes = body.len() as u32 - 4;
            body[..4].copy_from_slice(&level_bytes.to_le_bytes());
        }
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

    let distinct = match &dictionary {
        Some(dictionary) if first_entries.is_empty() => &dictionary.entries,
        _ => values,
    };
    let metadata = ColumnChunkMetaData::builder(descriptor)
        .set_encodings(pages.encodings)
        .set_num_values(levels.len() as i64)
        .set_total_uncompressed_size(pages.plain_bytes as i64)
        .set_statistics(T::describe(values, distinct, (levels.len() - values.len()) as u64));
    Ok(Chunk { bytes: pages.out.into_inner()?, dictionary_bytes, metadata })
}
