//! A column's pages in one row group, as far as our own decoders can read them.

use std::ops::Range;

use arrow_schema::{DataType, TimeUnit};
use parquet::basic::{
    CompressionCodec, ConvertedType, LogicalType, TimeUnit as Unit, Type as Physical,
};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescriptor;

use super::header::Header;
use crate::input::shared::Shared;
use crate::layout::*;

/// How many bytes are read for a header: at first, and if it has long statistics.
const HEADER_BYTES: [usize; 2] = [256, 16 << 10];

/// How a column's values are stored, and how wide they are once decoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Storage {
    physical: Physical,
    pub stored_width: u32,
    pub width: u32,
    is_nullable: bool,
}

fn unit_of(descriptor: &ColumnDescriptor) -> Option<TimeUnit> {
    match (descriptor.logical_type_ref(), descriptor.converted_type()) {
        (_, ConvertedType::TIMESTAMP_MILLIS) => Some(TimeUnit::Millisecond),
        (_, ConvertedType::TIMESTAMP_MICROS) => Some(TimeUnit::Microsecond),
        (Some(LogicalType::Timestamp(timestamp)), _) => Some(match timestamp.unit {
            Unit::MILLIS => TimeUnit::Millisecond,
            Unit::MICROS => TimeUnit::Microsecond,
            Unit::NANOS => TimeUnit::Nanosecond,
        }),
        _ => None,
    }
}

impl Storage {
    /// That of a flat column, if its stored values are those of its type as they are.
    pub fn of(descriptor: &ColumnDescriptor, data_type: &DataType) -> Option<Self> {
        use DataType::*;
        let physical = descriptor.physical_type();
        let is_decimal = match *data_type {
            Decimal32(_, places) | Decimal64(_, places) | Decimal128(..=18, places) => {
                places >= 0 && i32::from(places) == descriptor.type_scale()
            }
            _ => false,
        };
        let (stored_width, width) = match (physical, data_type) {
            _ if descriptor.max_rep_level() > 0 || descriptor.path().parts().len() > 1 => {
                return None;
            }
            (Physical::BOOLEAN, Boolean) => (1, 1),
            (Physical::INT32, Int8 | Int16 | Int32 | UInt8 | UInt16 | UInt32 | Date32) => (4, 4),
            (Physical::INT64, Int64 | UInt64) | (Physical::DOUBLE, Float64) => (8, 8),
            (Physical::INT64, Timestamp(unit, _)) if unit_of(descriptor) == Some(*unit) => (8, 8),
            (Physical::FLOAT, Float32) => (4, 4),
            (Physical::INT32, _) if is_decimal => (4, 4),
            (Physical::INT64, _) if is_decimal => (8, 8),
            (Physical::FIXED_LEN_BYTE_ARRAY, Decimal128(..)) if is_decimal => (
                descriptor
                    .type_length()
                    .try_into()
                    .ok()
                    .filter(|bytes| (1..=16).contains(bytes))?,
                8,
            ),
            (Physical::BYTE_ARRAY, Utf8View) => (0, 4),
            _ => return None,
        };
        Some(Self { physical, stored_width, width, is_nullable: descriptor.max_def_level() > 0 })
    }

    pub fn is_text(&self) -> bool {
        self.stored_width == 0
    }

    pub fn is_big_endian(&self) -> bool {
        self.physical == Physical::FIXED_LEN_BYTE_ARRAY
    }

    /// The kernel's name for one of the format's encodings of data, if it has that for these values.
    fn encoding(&self, number: u32) -> Option<u32> {
        const PLAIN: u32 = 0;
        const PLAIN_DICTIONARY: u32 = 2;
        const DELTA_BINARY_PACKED: u32 = 5;
        const RLE_DICTIONARY: u32 = 8;
        match (number, self.physical) {
            (PLAIN, Physical::BOOLEAN) => Some(AS_PLAIN_BITS),
            (RLE, Physical::BOOLEAN) => Some(AS_RUNS_OF_BITS),
            (_, Physical::BOOLEAN) => None,
            (PLAIN, _) => Some(AS_PLAIN),
            (PLAIN_DICTIONARY | RLE_DICTIONARY, _) => Some(AS_INDICES),
            (DELTA_BINARY_PACKED, Physical::INT32 | Physical::INT64) => Some(AS_DELTAS),
            _ => None,
        }
    }
}

const RLE: u32 = 3;

/// A page as its file has it.
#[derive(Clone)]
pub struct StoredPage {
    /// Where its body is among the chunk's bytes, and the levels that come before that.
    pub body: Range<usize>,
    pub level_bytes: u32,
    pub level_place: u32,
    /// The size of its body, if that is compressed.
    pub inflated_bytes: Option<u32>,
    /// How many rows it has, or entries if it is a dictionary.
    pub count: u32,
    pub stated_nulls: u32,
    pub encoding: u32,
    pub is_dictionary: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    None,
    Snappy,
    Zstd,
}

pub struct Chunk {
    pub file: Shared,
    pub bytes: Range<usize>,
    /// What the footer says that those inflate to. Only forecasts go by it.
    pub inflated_bytes: u32,
    pub rows: usize,
    pub may_have_nulls: bool,
    pub storage: Storage,
    pub codec: Codec,
}

impl Chunk {
    /// That of a row group with so many rows, if its codec is one of ours.
    pub fn new(
        file: &Shared,
        stated: &ColumnChunkMetaData,
        rows: usize,
        storage: Storage,
    ) -> Option<Self> {
        let codec = match stated.compression_codec() {
            CompressionCodec::UNCOMPRESSED => Codec::None,
            CompressionCodec::SNAPPY => Codec::Snappy,
            CompressionCodec::ZSTD => Codec::Zstd,
            _ => return None,
        };
        let start = stated.dictionary_page_offset().unwrap_or(stated.data_page_offset());
        let start = usize::try_from(start).ok()?;
        let end = start.checked_add(stated.compressed_size().try_into().ok()?)?;
        let nulls = stated.statistics().and_then(|statistics| statistics.null_count_opt());
        let may_have_nulls = storage.is_nullable && nulls != Some(0);
        let inflated_bytes = stated.uncompressed_size().clamp(0, u32::MAX.into()) as u32;
        let chunk = Self {
            file: file.clone(),
            bytes: start..end,
            inflated_bytes,
            rows,
            may_have_nulls,
            storage,
            codec,
        };
        (end as u64 <= file.length()).then_some(chunk)
    }

    /// Whether it is stored in fewer bytes than it holds. A codec that finds nothing to save only copies.
    pub fn is_compressed(&self) -> bool {
        self.bytes.len() < self.inflated_bytes as usize
    }

    /// Whether the GPU has its codec.
    pub fn suits_gpu(&self) -> bool {
        self.codec != Codec::Zstd
    }

    fn header_at(&self, offset: usize) -> Option<Header> {
        HEADER_BYTES.into_iter().find_map(|most| {
            let mut bytes = vec![0; most.min(self.bytes.len() - offset)];
            self.file.read_exact_at(&mut bytes, self.bytes.start + offset).ok()?;
            Header::read(&bytes)
        })
    }

    /// The page at an offset. Thrift's fields are known by their numbers in the format's `parquet.thrift`.
    fn page_at(&self, offset: usize) -> Option<StoredPage> {
        const DATA: (u32, usize) = (0, 5);
        const DICTIONARY: (u32, usize) = (2, 7);
        const DATA_V2: (u32, usize) = (3, 8);
        const CHECKSUM: usize = 4;

        let Header { own, of_kind, kind_field, length } = self.header_at(offset)?;
        let kind = (own.get(1)?, kind_field);
        let count = of_kind.get(1)?;
        let storage = self.storage;
        let levels_at = |place| if storage.is_nullable { place } else { NO_LEVELS };
        let mut level_bytes = 0;
        let mut stated_nulls = NOT_STATED;
        let mut is_compressed = self.codec != Codec::None;
        let (encoding, level_place) = match kind {
            _ if own.has(CHECKSUM) => return None,
            DATA if of_kind.get(3)? == RLE || !storage.is_nullable => {
                // Levels that a column lacks still name their encoding: plain, in runs, or packed.
                for field in [3, 4] {
                    of_kind.get(field).filter(|number| matches!(*number, 0 | RLE | 4))?;
                }
                (storage.encoding(of_kind.get(2)?)?, levels_at(LEVELS_IN_BODY))
            }
            DICTIONARY if offset == 0 && matches!(of_kind.get(2)?, 0 | 2) => {
                of_kind.flag(3)?;
                (if storage.is_text() { AS_PLAIN } else { AS_NOTHING }, NO_LEVELS)
            }
            DATA_V2 if of_kind.get(6)? == 0 && of_kind.get(3)? == count => {
                level_bytes = of_kind.get(5)?;
                stated_nulls = of_kind.get(2)?;
                is_compressed &= of_kind.flag(7)?;
                (storage.encoding(of_kind.get(4)?)?, levels_at(LEVELS_APART))
            }
            _ => return None,
        };
        let stored_bytes = own.get(3)?.checked_sub(level_bytes)?;
        let body_bytes = own.get(2)?.checked_sub(level_bytes)?;
        let start = offset + length + level_bytes as usize;
        let body = start..start + stored_bytes as usize;
        // A page of only missing values may have no body at all.
        let inflated_bytes = (is_compressed && stored_bytes + body_bytes > 0).then_some(body_bytes);

        let is_dictionary = kind == DICTIONARY;
        // A text takes at least the four bytes of its length.
        let entry_bytes = if storage.is_text() { 4 } else { storage.stored_width };
        let least_bytes = if is_dictionary { count.checked_mul(entry_bytes)? } else { 0 };
        let is_sound = body.end <= self.bytes.len()
            && (inflated_bytes.is_some() || stored_bytes == body_bytes)
            && least_bytes <= body_bytes
            && (count > 0 || is_dictionary);
        is_sound.then_some(StoredPage {
            body,
            level_bytes,
            level_place,
            inflated_bytes,
            count,
            stated_nulls,
            encoding,
            is_dictionary,
        })
    }

    /// Its pages, if all have encodings that the kernels know.
    pub fn pages(&self) -> Option<Vec<StoredPage>> {
        let mut pages: Vec<StoredPage> = Vec::new();
        let mut offset = 0;
        while offset < self.bytes.len() {
            let page = self.page_at(offset)?;
            if page.encoding == AS_INDICES && !pages.first()?.is_dictionary {
                return None;
            }
            offset = page.body.end;
            pages.push(page);
        }
        let of_data = pages.iter().filter(|page| !page.is_dictionary);
        (of_data.map(|page| page.count as usize).sum::<usize>() == self.rows).then_some(pages)
    }
}
