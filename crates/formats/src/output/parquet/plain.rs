//! Reads a flat column's arrays as pages in Parquet's plain encoding. Both devices start from those.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::ArrowNativeType;
use arrow_data::MAX_INLINE_VIEW_LEN;
use arrow_schema::{DataType, Field};
use column::array_access::ByteValues;
use parquet::basic::Type;
use parquet::schema::types::ColumnDescPtr;

use super::packing::{put_run, put_runs};
use crate::layout::PAGE_ROWS;
use crate::output::arrays::{Picks, size_of_values};

/// A page of texts ends with the one that takes it to this size.
const PAGE_BYTES: usize = 1 << 20;
/// So many bytes are copied and compared as one vector.
pub const VECTOR: usize = 16;
/// For each count of bytes, the mask that keeps so many of a little-endian vector. It is faster than a shift.
pub const FIRST_BYTES: [u128; VECTOR + 1] = {
    let mut masks = [0; VECTOR + 1];
    let mut bytes = 1;
    while bytes <= VECTOR {
        masks[bytes] = u128::MAX >> (8 * (VECTOR - bytes));
        bytes += 1;
    }
    masks
};
/// A text's length comes before it.
pub const LENGTH_BYTES: usize = 4;

/// How a column's values are stored and ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Physical {
    /// A byte each in a [`Page`], and a bit each in the file.
    Bool,
    Int32,
    UInt32,
    Float32,
    Int64,
    UInt64,
    Float64,
    /// Big-endian.
    Int128,
    Text,
}

fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_text(values),
        DataType::FixedSizeBinary(_) => false,
        other => other.is_string() || other.is_binary(),
    }
}

impl Physical {
    /// Gives `None` for a type that is left to the general encoder.
    fn of(data_type: &DataType, descriptor: &ColumnDescPtr) -> Option<Self> {
        use DataType::*;
        Some(match (data_type, descriptor.physical_type()) {
            (text, _) if is_text(text) => Self::Text,
            (Boolean, _) => Self::Bool,
            (UInt8 | UInt16 | UInt32, _) => Self::UInt32,
            (UInt64, _) => Self::UInt64,
            (Float32, _) => Self::Float32,
            (Float64, _) => Self::Float64,
            (Int8 | Int16 | Int32 | Date32 | Time32(_) | Decimal32(..), _) => Self::Int32,
            (Int64 | Timestamp(..) | Time64(_) | Duration(_), _) => Self::Int64,
            // A decimal is stored in the narrowest type that holds its precision.
            (Decimal128(..), Type::INT32) => Self::Int32,
            (Decimal64(..) | Decimal128(..), Type::INT64) => Self::Int64,
            (Decimal128(..), _) if descriptor.type_length() == 16 => Self::Int128,
            _ => return None,
        })
    }

    /// The bytes of each value, unless they are texts.
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Bool => Some(1),
            Self::Int32 | Self::UInt32 | Self::Float32 => Some(4),
            Self::Int64 | Self::UInt64 | Self::Float64 => Some(8),
            Self::Int128 => Some(16),
            Self::Text => None,
        }
    }
}

/// Some rows of a column. One page serves again and again, so that it stays in the cache.
#[derive(Default)]
pub struct Page {
    pub rows: usize,
    /// How many of them are not null.
    pub count: usize,
    /// Where each text's length starts.
    pub starts: Vec<u32>,
    /// The values, and then at least a vector of room.
    bytes: Vec<u8>,
    length: usize,
    /// Each row's definition level, which is 1 if it has a value. The last ones may be left out.
    levels: Vec<u16>,
}

impl Page {
    fn clear(&mut self) {
        self.rows = 0;
        self.count = 0;
        self.length = 0;
        self.starts.clear();
        self.levels.clear();
    }

    pub fn values(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// The vector at a place among the values. Its end may lie past theirs.
    #[inline(always)]
    pub fn vector_at(&self, place: usize) -> [u8; VECTOR] {
        *self.bytes[place..].first_chunk().expect("there is room after the values")
    }

    /// The place of the text that starts there, with its length.
    #[inline(always)]
    pub fn text_at(&self, start: u32) -> Range<usize> {
        let start = start as usize;
        let length = self.bytes[start..].first_chunk().expect("a text has a length");
        start..start + LENGTH_BYTES + u32::from_le_bytes(*length) as usize
    }

    /// Adds so many bytes to the values, and gives them with the room that follows.
    #[inline(always)]
    fn extend(&mut self, bytes: usize) -> &mut [u8] {
        let start = self.length;
        self.length += bytes;
        if self.length + VECTOR > self.bytes.len() {
            self.grow();
        }
        &mut self.bytes[start..]
    }

    #[cold]
    fn grow(&mut self) {
        self.bytes.resize(self.length + self.length.min(PAGE_BYTES / 4) + VECTOR, 0);
    }

    /// Adds a value that is in the plain encoding already.
    pub fn push_plain(&mut self, value: &[u8]) {
        self.starts.push(self.length as u32);
        self.extend(value.len())[..value.len()].copy_from_slice(value);
        self.count += 1;
        self.rows += 1;
    }

    fn push_null(&mut self) {
        self.levels.resize(self.rows, 1);
        self.levels.push(0);
        self.rows += 1;
    }

    /// Adds the first `length` of some bytes.
    #[inline(always)]
    fn push_text(&mut self, from: &[u8], length: usize) {
        self.starts.push(self.length as u32);
        let (stated, room) = self.extend(LENGTH_BYTES + length).split_at_mut(LENGTH_BYTES);
        stated.copy_from_slice(&(length as u32).to_le_bytes());
        match from.first_chunk::<VECTOR>() {
            // The next text overwrites the excess.
            Some(vector) if length <= VECTOR => room[..VECTOR].copy_from_slice(vector),
            _ => room[..length].copy_from_slice(&from[..length]),
        }
        self.count += 1;
        self.rows += 1;
    }

    fn is_full(&self) -> bool {
        self.rows == PAGE_ROWS as usize || self.length >= PAGE_BYTES && !self.starts.is_empty()
    }

    /// Adds the texts of the first of these rows, for as long as `plain` gives each with its length in one
    /// vector. It stops before the page is full, and gives the rows that are left.
    #[inline(always)]
    fn push_short_texts(
        &mut self,
        rows: Range<usize>,
        plain: impl Fn(usize) -> Option<u128>,
    ) -> Range<usize> {
        let most = rows.len().min((PAGE_BYTES - 1).saturating_sub(self.length) / VECTOR);
        let mut length = self.length;
        let mut count = 0;
        self.extend(most * VECTOR);
        self.starts.resize(self.count + most, 0);
        let bytes = &mut self.bytes[..];
        for (start, row) in self.starts[self.count..].iter_mut().zip(rows.clone()) {
            let Some(vector) = plain(row) else { break };
            // The next text overwrites the excess.
            bytes[length..][..VECTOR].copy_from_slice(&vector.to_le_bytes());
            *start = length as u32;
            length += LENGTH_BYTES + vector as u32 as usize;
            count += 1;
        }
        self.length = length;
        self.count += count;
        self.rows += count;
        self.starts.truncate(self.count);
        rows.start + count..rows.end
    }

    /// Has `push` add the texts of these rows until the page is full.
    #[inline(always)]
    fn push_texts(&mut self, rows: Range<usize>, push: impl Fn(&mut Self, usize)) {
        for row in rows {
            push(self, row);
            if self.length >= PAGE_BYTES {
                break;
            }
        }
    }

    /// Adds the values of these rows, each as the bytes that `plain` gives.
    fn push_fixed<const WIDTH: usize>(
        &mut self,
        array: &dyn Array,
        rows: Range<usize>,
        plain: impl Fn(usize) -> [u8; WIDTH],
    ) {
        let nulls = array.nulls().map(|nulls| nulls.slice(rows.start, rows.len()));
        let count = rows.len() - nulls.as_ref().map_or(0, |nulls| nulls.null_count());
        let room = self.extend(count * WIDTH)[..count * WIDTH].as_chunks_mut().0;
        if let Some(nulls) = &nulls {
            for (to, row) in room.iter_mut().zip(nulls.valid_indices()) {
                *to = plain(rows.start + row);
            }
            self.levels.resize(self.rows, 1);
            self.levels.extend(nulls.iter().map(u16::from));
        } else {
            for (to, row) in room.iter_mut().zip(rows.clone()) {
                *to = plain(row);
            }
        }
        self.count += count;
        self.rows += rows.len();
    }

    fn push_numbers<N: ArrowNativeType, const WIDTH: usize>(
        &mut self,
        array: &dyn Array,
        rows: Range<usize>,
        plain: impl Fn(N) -> [u8; WIDTH],
    ) {
        let data = array.to_data();
        let numbers = &data.buffer::<N>(0)[..rows.end];
        self.push_fixed(array, rows, |row| plain(numbers[row]));
    }

    /// Writes what a page's body starts with, in a column that may have nulls.
    fn put_levels(&mut self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([0; 4]);
        if self.count == self.rows {
            put_run(1, self.rows, 1, out);
        } else {
            self.levels.resize(self.rows, 1);
            put_runs(&self.levels, 1, out);
        }
        let bytes = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&bytes.to_le_bytes());
    }
}

/// A column's arrays in one row group.
pub struct ColumnArrays<'a> {
    pub arrays: Vec<&'a dyn Array>,
    /// The [`size_of_values`] of them all.
    pub size: usize,
}

impl<'a> ColumnArrays<'a> {
    pub fn of_one(array: &'a dyn Array) -> Self {
        Self { arrays: vec![array], size: size_of_values(array) }
    }
}

/// Those of a flat column, and how it is stored.
pub struct FlatColumn<'a> {
    arrays: &'a [&'a dyn Array],
    pub physical: Physical,
    pub descriptor: ColumnDescPtr,
    /// Whether it is a dictionary whose order counts.
    pub is_ordered: bool,
    pub rows: usize,
    /// About how many bytes its values take in the plain encoding, and no fewer.
    pub plain_bytes: usize,
}

impl<'a> FlatColumn<'a> {
    /// Gives `None` for a type that is left to the general encoder, and for arrays that need a cast.
    pub fn new(
        field: &Field,
        column: &'a ColumnArrays<'a>,
        descriptor: ColumnDescPtr,
    ) -> Option<Self> {
        let arrays = &column.arrays;
        let physical = Physical::of(field.data_type(), &descriptor)?;
        let fits = |array: &&dyn Array| match physical {
            Physical::Text => is_text(array.data_type()),
            _ => array.data_type() == field.data_type(),
        };
        if !arrays.iter().all(fits) {
            return None;
        }
        let rows = arrays.iter().map(|array| array.len()).sum();
        let plain_bytes = match physical.width() {
            Some(width) => width * rows,
            None => column.size,
        };
        let is_ordered = field.dict_is_ordered() == Some(true);
        Some(Self { arrays, physical, descriptor, is_ordered, rows, plain_bytes })
    }

    /// The values that its dictionary starts with, whether or not a row has them. Readers take the
    /// order of an ordered dictionary from there.
    pub fn first_entries(&self) -> Page {
        let mut entries = Page::default();
        if !self.is_ordered {
            return entries;
        }
        let mut last = None;
        for &array in self.arrays {
            let Some(dictionary) = Picks::new(array, Vec::new()).dictionary else { continue };
            if last.replace(dictionary).is_some_and(|last| std::ptr::addr_eq(last, dictionary)) {
                continue;
            }
            let picks = Picks::all(dictionary);
            let Some(texts) = ByteValues::of(picks.array) else { continue };
            for row in picks.present() {
                entries.push_text(texts.get(row), texts.get(row).len());
            }
        }
        entries
    }

    pub fn pages(&self) -> Pages<'_> {
        Pages { column: self, arrays: self.arrays, row: 0, picks: None }
    }

    /// Writes what a page's body starts with.
    pub fn put_levels(&self, page: &mut Page, out: &mut Vec<u8>) {
        if self.descriptor.max_def_level() > 0 {
            page.put_levels(out);
        }
    }
}

/// A place among a column's rows. Where pages end depends on the rows alone.
pub struct Pages<'a> {
    column: &'a FlatColumn<'a>,
    /// The arrays that have rows left, and the first such row.
    arrays: &'a [&'a dyn Array],
    row: usize,
    /// The rows of the first of those, if it is a dictionary.
    picks: Option<Picks<'a>>,
}

impl<'a> Pages<'a> {
    /// Fills a page with the next rows, unless there are none.
    pub fn read(&mut self, page: &mut Page) -> bool {
        page.clear();
        while let Some(&array) = self.arrays.first()
            && !page.is_full()
        {
            let before = page.rows;
            let rows = self.row..array.len().min(self.row + PAGE_ROWS as usize - before);
            match self.column.physical {
                Physical::Text => self.read_texts(array, rows, page),
                physical => read_numbers(array, rows, physical, page),
            }
            self.row += page.rows - before;
            if self.row == array.len() {
                self.arrays = &self.arrays[1..];
                self.row = 0;
                self.picks = None;
            }
        }
        page.rows > 0
    }

    fn read_texts(&mut self, array: &'a dyn Array, rows: Range<usize>, page: &mut Page) {
        let nulls = array.nulls();
        let is_null = |row| nulls.is_some_and(|nulls| nulls.is_null(row));
        let rows = if array.null_count() == 0 { read_short_texts(array, rows, page) } else { rows };
        match ByteValues::of(array) {
            Some(ByteValues::Offsets(ends, bytes)) => page.push_texts(rows, |page, row| {
                if is_null(row) {
                    return page.push_null();
                }
                page.push_text(&bytes[ends[row] as usize..], (ends[row + 1] - ends[row]) as usize)
            }),
            Some(texts @ ByteValues::Views(views, _)) => page.push_texts(rows, |page, row| {
                let length = views[row] as u32;
                if is_null(row) {
                    page.push_null();
                } else if length <= MAX_INLINE_VIEW_LEN {
                    page.push_text(&(views[row] >> 32).to_le_bytes(), length as usize);
                } else {
                    page.push_text(texts.get(row), length as usize);
                }
            }),
            _ => {
                let picks = self.picks.get_or_insert_with(|| Picks::all(array));
                let texts = ByteValues::of(picks.array);
                page.push_texts(rows, |page, row| match texts.zip(picks.rows[row]) {
                    Some((texts, row)) => page.push_text(texts.get(row), texts.get(row).len()),
                    None => page.push_null(),
                });
            }
        }
    }
}

/// Reads the first of these rows while their texts are short, and gives the rest. None may be null.
fn read_short_texts(array: &dyn Array, rows: Range<usize>, page: &mut Page) -> Range<usize> {
    match ByteValues::of(array) {
        Some(ByteValues::Offsets(ends, bytes)) => page.push_short_texts(rows, |row| {
            let length = (ends[row + 1] - ends[row]) as u32;
            let vector = u128::from_le_bytes(*bytes[ends[row] as usize..].first_chunk()?);
            (length <= MAX_INLINE_VIEW_LEN).then_some(vector << 32 | u128::from(length))
        }),
        // The view of a short text is its plain encoding.
        Some(ByteValues::Views(views, _)) => page.push_short_texts(rows, |row| {
            (views[row] as u32 <= MAX_INLINE_VIEW_LEN).then_some(views[row])
        }),
        _ => rows,
    }
}

fn read_numbers(array: &dyn Array, rows: Range<usize>, physical: Physical, page: &mut Page) {
    let Some(width) = array.data_type().primitive_width() else {
        let truths = array.as_boolean();
        return page.push_fixed(array, rows, |row| [u8::from(truths.value(row))]);
    };
    match (width, physical) {
        (1, Physical::Int32) => page.push_numbers(array, rows, |n: i8| i32::from(n).to_le_bytes()),
        (2, Physical::Int32) => page.push_numbers(array, rows, |n: i16| i32::from(n).to_le_bytes()),
        (1, _) => page.push_numbers(array, rows, |n: u8| u32::from(n).to_le_bytes()),
        (2, _) => page.push_numbers(array, rows, |n: u16| u32::from(n).to_le_bytes()),
        (4, _) => page.push_numbers(array, rows, u32::to_le_bytes),
        (8, _) => page.push_numbers(array, rows, u64::to_le_bytes),
        (_, Physical::Int32) => page.push_numbers(array, rows, |n: i128| (n as i32).to_le_bytes()),
        (_, Physical::Int64) => page.push_numbers(array, rows, |n: i128| (n as i64).to_le_bytes()),
        _ => page.push_numbers(array, rows, i128::to_be_bytes),
    }
}
