//! One column of a row group as the file has it: pages with their headers, and what the footer says.
//!
//! It has a dictionary if all its values fit one, and is plain otherwise. The format has tighter
//! encodings, but not every reader knows them, and fastparquet misreads wide differences with no error.

use std::io;

use parquet::basic::Encoding;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder};

use super::bounds::Bounds;
use super::packing::put_varint;
use super::plain::FlatColumn;

/// The numbers that Parquet's Thrift gives to kinds of page, and to encodings.
const DATA_PAGE: usize = 0;
const DICTIONARY_PAGE: usize = 2;
const PLAIN: usize = 0;
const RLE: usize = 3;
const RLE_DICTIONARY: usize = 8;

/// A column's pages. Their offsets in the file are not known yet.
pub struct Chunk {
    pub bytes: Vec<u8>,
    /// How many of the bytes are the dictionary's, which come first.
    pub dictionary_bytes: usize,
    pub metadata: ColumnChunkMetaDataBuilder,
}

/// What a page holds.
#[derive(Clone, Copy)]
pub enum Contents {
    Entries(usize),
    Rows(usize),
}

/// Puts a chunk together. Its dictionary comes first, if it has one.
#[derive(Default)]
pub struct ChunkWriter {
    pub bytes: Vec<u8>,
    has_dictionary: bool,
    /// Where the first page of rows starts.
    first_rows: Option<usize>,
    /// How many there would be without compression.
    plain_bytes: usize,
}

impl ChunkWriter {
    /// Writes the next fields of a struct in Thrift's compact form, where each is an `i32`.
    fn put_fields(&mut self, fields: &[usize]) {
        for &field in fields {
            self.bytes.push(0x15);
            put_varint(2 * field as u64, &mut self.bytes);
        }
    }

    /// Writes a page's header. Its `stored_bytes` must follow.
    pub fn begin_page(
        &mut self,
        contents: Contents,
        body_bytes: usize,
        stored_bytes: usize,
    ) -> io::Result<()> {
        if i32::try_from(body_bytes.max(stored_bytes)).is_err() {
            return Err(io::Error::other(
                "a value of 2 GiB or more does not fit a page of Parquet",
            ));
        }
        let start = self.bytes.len();
        // The fourth field is a struct, whose tag says how far its number is from the third's.
        match contents {
            Contents::Entries(count) => {
                self.has_dictionary = true;
                self.put_fields(&[DICTIONARY_PAGE, body_bytes, stored_bytes]);
                self.bytes.push(0x4C);
                self.put_fields(&[count, PLAIN]);
            }
            Contents::Rows(count) => {
                self.first_rows.get_or_insert(start);
                self.put_fields(&[DATA_PAGE, body_bytes, stored_bytes]);
                self.bytes.push(0x2C);
                let encoding = if self.has_dictionary { RLE_DICTIONARY } else { PLAIN };
                self.put_fields(&[count, encoding, RLE, RLE]);
            }
        }
        // Both structs end.
        self.bytes.extend([0, 0]);
        self.plain_bytes += self.bytes.len() - start + body_bytes;
        Ok(())
    }

    /// `count` of the column's rows are not null.
    pub fn finish(
        self,
        column: &FlatColumn<'_>,
        count: usize,
        bounds: Bounds,
    ) -> io::Result<Chunk> {
        let nulls = column.rows - count;
        if nulls > 0 && column.descriptor.max_def_level() == 0 {
            let name = column::quoted(column.descriptor.name().as_bytes());
            let cause =
                format!("the column {name} is declared to have no missing values, but has one");
            return Err(io::Error::other(cause));
        }
        let mut encodings = vec![Encoding::RLE, Encoding::PLAIN];
        encodings.extend(self.has_dictionary.then_some(Encoding::RLE_DICTIONARY));
        let metadata = ColumnChunkMetaData::builder(column.descriptor.clone())
            .set_encodings(encodings)
            .set_num_values(column.rows as i64)
            .set_total_uncompressed_size(self.plain_bytes as i64)
            .set_statistics(bounds.into_statistics(nulls as u64));
        let dictionary_bytes = self.first_rows.expect("a group has rows");
        Ok(Chunk { bytes: self.bytes, dictionary_bytes, metadata })
    }
}
