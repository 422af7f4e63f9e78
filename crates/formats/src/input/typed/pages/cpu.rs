//! Decodes a flat column's chunk on one thread, a batch of rows at a time.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DataType;

use super::chunk::{Chunk, Codec, StoredPage};
use super::plain::{Item, Values};
use super::runs::Runs;
use super::{deltas, snappy};
use crate::layout::*;

/// How many rows are decoded at a time only to be passed over.
const SKIPPED_ROWS: usize = 8192;

/// A chunk's pages, once one of its readers has listed them. A large chunk has a reader for each thread's share.
pub type PageList = OnceLock<Option<Arc<[StoredPage]>>>;

/// Gives the arrays of a chunk's rows.
pub trait ColumnReader: Send {
    /// That of some rows, which come after all that it has read. If it gives none, it has met damage, and must
    /// not be used again.
    fn read(&mut self, rows: Range<usize>) -> Option<ArrayRef>;
}

/// A reader of a chunk, if its values are stored in the width that its arrays have.
pub fn column_reader(
    chunk: Chunk,
    list: &PageList,
    data_type: &DataType,
) -> Option<Box<dyn ColumnReader>> {
    let stored_width = chunk.storage.stored_width as usize;
    match data_type.primitive_width() {
        None if chunk.storage.is_text() => Reader::<u128>::boxed(chunk, list, data_type),
        _ if chunk.storage.is_big_endian() => None,
        Some(4) if stored_width == 4 => Reader::<u32>::boxed(chunk, list, data_type),
        Some(8) if stored_width == 8 => Reader::<u64>::boxed(chunk, list, data_type),
        _ => None,
    }
}

struct Reader<T> {
    pages: PageCursor,
    dictionary: Values<T>,
    data_type: DataType,
}

/// A place among the rows of a chunk.
struct PageCursor {
    chunk: Chunk,
    pages: Arc<[StoredPage]>,
    /// The first of those that has not been opened or passed over.
    next_page: usize,
    open: OpenPage,
    next_row: usize,
}

/// What is left of a page.
#[derive(Default)]
struct OpenPage {
    rows: usize,
    /// They are 1 for each row that has a value. It has none if all do.
    levels: Option<Runs>,
    /// Its values are either places in the dictionary, or plain. Deltas are made plain at once.
    indices: Option<Runs>,
    plain: Buffer,
    /// How many more rows its header says to be missing.
    stated_nulls: Option<usize>,
}

impl<T: Item> Reader<T> {
    fn boxed(chunk: Chunk, list: &PageList, data_type: &DataType) -> Option<Box<dyn ColumnReader>> {
        let pages = PageCursor::new(chunk, list)?;
        Some(Box::new(Self { pages, dictionary: Values::default(), data_type: data_type.clone() }))
    }

    /// The values of the next rows, and which rows have them unless all do.
    fn decode(&mut self, rows: usize) -> Option<(Values<T>, Option<NullBuffer>)> {
        let buffers = self.dictionary.buffers.clone();
        let mut values = Values { items: Vec::with_capacity(rows), buffers };
        let mut levels = Vec::new();
        let mut done = 0;
        while done < rows {
            let (rows_in_page, present) = self.pages.take_levels(rows - done, done, &mut levels)?;
            let page = &mut self.pages.open;
            match &mut page.indices {
                Some(indices) => {
                    look_up(indices, present, &self.dictionary.items, &mut values.items)?
                }
                None => T::take_plain(&mut page.plain, present, &mut values)?,
            }
            done += rows_in_page;
        }
        let nulls = (values.items.len() < rows).then(|| nulls_of(levels, rows));
        Some((values, nulls))
    }
}

impl<T: Item> ColumnReader for Reader<T> {
    fn read(&mut self, rows: Range<usize>) -> Option<ArrayRef> {
        if let Some(page) = self.pages.take_page_if(|page| page.is_dictionary) {
            let (_, mut body) = self.pages.load(&page)?;
            T::take_plain(&mut body, page.count as usize, &mut self.dictionary)?;
        }
        while self.pages.skip_pages_before(rows.start) {
            let skipped = (rows.start - self.pages.next_row).min(SKIPPED_ROWS);
            self.decode(skipped)?;
        }

        let (mut values, nulls) = self.decode(rows.len())?;
        if let Some(nulls) = &nulls {
            let mut spread = vec![T::default(); rows.len()];
            for (row, item) in nulls.valid_indices().zip(values.items) {
                spread[row] = item;
            }
            values.items = spread;
        }
        // SAFETY: the items are plain values or the dictionary's, whose buffers come first, or zero where missing.
        unsafe { T::into_array(values, nulls, &self.data_type) }
    }
}

/// Appends the entries that the next indices name, if the dictionary has them all.
fn look_up<T: Item>(
    indices: &mut Runs,
    count: usize,
    entries: &[T],
    out: &mut Vec<T>,
) -> Option<()> {
    let mut has_all = true;
    indices.take(count, |indices| {
        let entry = |&index: &u32| {
            entries.get(index as usize).copied().unwrap_or_else(|| {
                has_all = false;
                T::default()
            })
        };
        out.extend(indices.iter().map(entry));
    })?;
    has_all.then_some(())
}

/// The nulls of so many rows. Those past the levels have values.
fn nulls_of(mut levels: Vec<u8>, rows: usize) -> NullBuffer {
    levels.resize(rows, 1);
    NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| levels[row] != 0))
}

impl PageCursor {
    fn new(chunk: Chunk, list: &PageList) -> Option<Self> {
        let pages = list.get_or_init(|| chunk.pages().map(Arc::from)).clone()?;
        Some(Self { chunk, pages, next_page: 0, open: OpenPage::default(), next_row: 0 })
    }

    fn take_page_if(&mut self, accept: impl Fn(&StoredPage) -> bool) -> Option<StoredPage> {
        let page = self.pages.get(self.next_page).cloned().filter(accept)?;
        self.next_page += 1;
        Some(page)
    }

    /// Passes over the pages that end before this row, and says whether more rows come before it.
    fn skip_pages_before(&mut self, row: usize) -> bool {
        if self.next_row + self.open.rows <= row {
            self.next_row += std::mem::take(&mut self.open).rows;
            let mut rows_before = row - self.next_row;
            while let Some(page) = self.take_page_if(|page| page.count as usize <= rows_before) {
                rows_before -= page.count as usize;
            }
            self.next_row = row - rows_before;
        }
        self.next_row < row
    }

    /// Takes up to `most` rows of one page, and gives their count and how many of them have values. Unless that
    /// is all of them, their levels follow those of `earlier` rows.
    fn take_levels(
        &mut self,
        most: usize,
        earlier: usize,
        out: &mut Vec<u8>,
    ) -> Option<(usize, usize)> {
        if self.open.rows == 0 {
            let page = self.take_page_if(|_| true)?;
            self.open = self.open_page(&page)?;
        }
        let rows = most.min(self.open.rows);
        let mut present = rows;
        if let Some(levels) = &mut self.open.levels {
            let mut any_bits = 0;
            out.resize(earlier, 1);
            levels.take(rows, |levels| {
                any_bits |= levels.iter().fold(0, |bits, level| bits | level);
                out.extend(levels.iter().map(|&level| level as u8));
            })?;
            if any_bits > 1 {
                return None;
            }
            present = out[earlier..].iter().map(|&level| usize::from(level)).sum();
        }

        self.next_row += rows;
        self.open.rows -= rows;
        if let Some(nulls) = &mut self.open.stated_nulls {
            *nulls = nulls.checked_sub(rows - present)?;
            if *nulls > self.open.rows {
                return None;
            }
        }
        Some((rows, present))
    }

    fn open_page(&self, page: &StoredPage) -> Option<OpenPage> {
        let rows = page.count as usize;
        let (mut level_bytes, mut body) = self.load(page)?;
        if page.level_place == LEVELS_IN_BODY {
            let (length, rest) = body.split_first_chunk()?;
            let levels = rest.get(..u32::from_le_bytes(*length) as usize)?;
            level_bytes = levels.into();
            body.advance(length.len() + levels.len());
        }
        let mut levels = Runs::new(level_bytes, 1)?;
        let has_all_values = page.level_place == NO_LEVELS || levels.starts_with_ones(rows);

        let mut indices = None;
        if page.encoding == AS_INDICES {
            let &width = body.first()?;
            indices = Some(Runs::new(body.slice(1), width.into())?);
        }
        if page.encoding == AS_DELTAS {
            body = match self.chunk.storage.stored_width {
                4 => Buffer::from_vec(deltas::decode(&body, rows, |number| number as u32)?),
                _ => Buffer::from_vec(deltas::decode(&body, rows, |number| number)?),
            };
        }
        Some(OpenPage {
            rows,
            levels: (!has_all_values).then_some(levels),
            indices,
            plain: body,
            stated_nulls: (page.stated_nulls != NOT_STATED).then_some(page.stated_nulls as usize),
        })
    }

    /// Reads a page from the file. It gives the levels that lie apart from its body, and that body inflated.
    fn load(&self, page: &StoredPage) -> Option<(Buffer, Buffer)> {
        let level_bytes = page.level_bytes as usize;
        let start = self.chunk.bytes.start + page.body.start - level_bytes;
        let mut bytes = vec![0; level_bytes + page.body.len()];
        self.chunk.file.read_exact_at(&mut bytes, start).ok()?;
        let (levels, stored) = bytes.split_at(level_bytes);
        let levels = Buffer::from(levels);

        let Some(length) = page.inflated_bytes else {
            return Some((levels, Buffer::from_vec(bytes).slice(level_bytes)));
        };
        let body = match self.chunk.codec {
            Codec::Zstd => zstd::bulk::decompress(stored, length as usize).ok()?,
            _ => snappy::inflate(stored, length as usize)?,
        };
        (body.len() == length as usize).then(|| (levels, Buffer::from_vec(body)))
    }
}
