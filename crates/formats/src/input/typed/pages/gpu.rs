//! Decodes flat columns of Parquet on the GPU. The threads read each page's header, and send each chunk as it is
//! stored. Texts stay where their pages have them.

use std::sync::Arc;

use arrow_schema::DataType;
use bytemuck::Zeroable;
use gpu::{Buffer, Feed, Kernel, Module, Pointer, StagingPool};
use rayon::prelude::*;
use resident::{Column, Entries, Gpu, Result, RowNumbers, Words, decline};

use super::chunk::{Chunk, Storage, StoredPage};
use crate::layout::*;

pub static MODULE: Module = gpu::module!("parquet");
const WARPS_TO_A_BLOCK: usize = PAGE_THREADS as usize / 32;
/// Where an inflated body starts.
const ALIGNMENT: usize = 16;

/// All the pages of a column, in chunks of one storage.
pub struct Paged<'a> {
    chunks: &'a [Chunk],
    pages: Vec<Vec<StoredPage>>,
    data_type: &'a DataType,
}

/// Where a column is decoded.
struct Room {
    stored: Buffer<u8>,
    inflated: Buffer<u8>,
    values: Buffer<u8>,
    rows: Option<Buffer<u32>>,
    texts: Buffer<StoredText>,
}

impl<'a> Paged<'a> {
    /// Reads the headers on the threads of the current pool, and gives nothing if the GPU lacks some page.
    pub fn new(chunks: &'a [Chunk], data_type: &'a DataType) -> Option<Self> {
        let pages = chunks.par_iter().map(Chunk::pages).collect::<Option<_>>()?;
        (!chunks.is_empty()).then_some(Self { chunks, pages, data_type })
    }

    fn storage(&self) -> Storage {
        self.chunks[0].storage
    }

    fn rows(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.rows).sum()
    }

    /// How many texts a page has itself.
    fn texts_of(&self, page: &StoredPage) -> usize {
        if self.storage().is_text() && page.encoding == AS_PLAIN { page.count as usize } else { 0 }
    }

    fn make_room(&self, gpu: &Gpu) -> Result<Room> {
        let pages = || self.pages.iter().flatten();
        let stored: usize = self.chunks.iter().map(|chunk| chunk.bytes.len()).sum();
        let inflated: usize = pages().map(inflated_size).sum();
        let texts: usize = pages().map(|page| self.texts_of(page)).sum();
        if texts > resident::MOST_ROWS {
            return decline("so many texts");
        }
        let has_nulls = self.chunks.iter().any(|chunk| chunk.may_have_nulls);
        let mut values = gpu.buffer(self.rows() * self.storage().width as usize)?;
        // A page with missing values leaves the end of its room unused.
        if has_nulls {
            values.zero(0..values.len())?;
        }
        Ok(Room {
            stored: gpu.buffer(stored + Feed::PADDING)?,
            inflated: gpu.buffer(inflated + Feed::PADDING)?,
            values,
            rows: has_nulls.then(|| gpu.buffer(self.rows())).transpose()?,
            texts: gpu.zeroed(texts)?,
        })
    }

    fn send(&self, gpu: &Gpu, stored: &Buffer<u8>) -> Result<()> {
        let mut pieces = Vec::new();
        let mut start = 0;
        for chunk in self.chunks {
            for offset in chunk.bytes.clone().step_by(StagingPool::MOST_FILLED) {
                let size = StagingPool::MOST_FILLED.min(chunk.bytes.end - offset);
                pieces.push((&chunk.file, offset, start..start + size));
                start += size;
            }
        }
        // Small chunks share a slot, since each slot waits for the GPU once.
        let mut slots = Vec::new();
        let mut rest = &pieces[..];
        while let Some((.., first)) = rest.first() {
            let count =
                rest.partition_point(|(.., own)| own.end - first.start <= StagingPool::MOST_FILLED);
            slots.extend(rest.split_off(..count));
        }
        slots.into_par_iter().try_for_each(|pieces| {
            let all = pieces[0].2.start..pieces[pieces.len() - 1].2.end;
            let read = gpu.staging_pool().fill(stored, all.clone(), |slot| {
                pieces.iter().try_for_each(|(file, offset, own)| {
                    file.read_exact_at(&mut slot[own.start - all.start..][..own.len()], *offset)
                })
            })?;
            read.or(decline("a file that cannot be read"))
        })
    }

    fn describe(&self, room: &Room, all: &mut Vec<Page>) {
        let storage = self.storage();
        let mut stored = 0;
        let mut inflated = 0;
        let mut row = 0;
        let mut text = 0;
        for (chunk, pages) in self.chunks.iter().zip(&self.pages) {
            let mut dictionary = Page::zeroed();
            for page in pages {
                let body = room.stored.pointer_at(stored + page.body.start);
                let mut own = Page {
                    body,
                    levels: room
                        .stored
                        .pointer_at(stored + page.body.start - page.level_bytes as usize),
                    dictionary: dictionary.body,
                    texts: room.texts.pointer_at(text),
                    body_bytes: page.body.len() as u32,
                    level_bytes: page.level_bytes,
                    level_place: page.level_place,
                    dictionary_count: dictionary.count,
                    first_code: if page.encoding == AS_INDICES {
                        dictionary.first_code
                    } else {
                        text as u32
                    },
                    first_row: row as u32,
                    count: page.count,
                    stated_nulls: page.stated_nulls,
                    encoding: page.encoding,
                    stored_width: storage.stored_width,
                    is_big_endian: storage.is_big_endian().into(),
                    width: storage.width,
                    ..Page::zeroed()
                };
                if let Some(bytes) = page.inflated_bytes {
                    own.compressed = body;
                    own.compressed_bytes = own.body_bytes;
                    own.body = room.inflated.pointer_at(inflated);
                    own.body_bytes = bytes;
                }
                if page.is_dictionary {
                    dictionary = own;
                } else {
                    own.values = room.values.pointer_at(row * storage.width as usize);
                    own.rows =
                        room.rows.as_ref().map_or(Pointer::NULL, |rows| rows.pointer_at(row));
                    row += page.count as usize;
                }
                inflated += inflated_size(page);
                text += self.texts_of(page);
                all.push(own);
            }
            stored += chunk.bytes.len();
        }
    }

    fn into_column(self, gpu: &Gpu, room: Room) -> Result<Column> {
        let Room { stored, inflated, values, rows, texts } = room;
        let is_unsigned = self.storage().is_text() || self.data_type.is_unsigned_integer();
        let words = Words { memory: values.into(), width: self.storage().width, is_unsigned };
        let column = if self.storage().is_text() {
            let size = inflated.len().max(stored.len());
            let is_all_inflated =
                self.pages.iter().flatten().all(|page| page.inflated_bytes.is_some());
            let mut bytes = vec![Arc::new(inflated).into()];
            bytes.extend((!is_all_inflated).then(|| stored.into()));
            let entries =
                Entries::new(gpu, texts.len(), Words::signed(texts)).with_texts(bytes, size);
            entries.into_column(self.data_type.clone()).coded(words, self.rows())
        } else {
            Entries::new(gpu, self.rows(), words).into_column(self.data_type.clone())
        };
        check_width(&column)?;
        rows.map_or(Ok(column.clone()), |rows| column.take(gpu, &RowNumbers::new(rows, true)))
    }
}

fn inflated_size(page: &StoredPage) -> usize {
    (page.inflated_bytes.unwrap_or(0) as usize).next_multiple_of(ALIGNMENT)
}

/// Narrow integers are stored in 32 bits, and the CPU would cut off what does not fit their type.
fn check_width(column: &Column) -> Result<()> {
    let range = match column.data_type() {
        DataType::Int8 => i8::MIN.into()..=i8::MAX.into(),
        DataType::Int16 => i16::MIN.into()..=i16::MAX.into(),
        DataType::UInt8 => 0..=u8::MAX.into(),
        DataType::UInt16 => 0..=u16::MAX.into(),
        DataType::Decimal32(..) => i32::MIN.into()..=i32::MAX.into(),
        _ => return Ok(()),
    };
    let bounds = column.bounds()?;
    let fits = |end: i64| range.contains(&end);
    if fits(bounds.least) && fits(bounds.greatest) { Ok(()) } else { decline("a damaged page") }
}

/// Gives each compressed page its fragments, whose starts are not known yet.
fn list_fragments(gpu: &Gpu, pages: &mut [Page]) -> Result<Buffer<Fragment>> {
    let mut fragments = Vec::new();
    let mut firsts = Vec::new();
    for (number, page) in (0..).zip(&*pages) {
        firsts.push(fragments.len());
        if page.compressed.address() != 0 {
            let count = page.body_bytes.div_ceil(FRAGMENT_BYTES).max(1);
            fragments.extend((0..count).map(|_| Fragment { page: number, start: NOT_APART }));
        }
    }
    let fragments = gpu.send(&fragments)?;
    for (page, first) in pages.iter_mut().zip(firsts) {
        page.fragments = fragments.pointer_at(first);
    }
    Ok(fragments)
}

/// Decodes some columns together, so that all their pages are at work at once.
pub fn decode(gpu: &Gpu, columns: Vec<Paged<'_>>) -> Result<Vec<Column>> {
    let rooms: Vec<Room> =
        columns.iter().map(|column| column.make_room(gpu)).collect::<Result<_>>()?;
    columns.par_iter().zip(&rooms).try_for_each(|(column, room)| column.send(gpu, &room.stored))?;
    let mut pages = Vec::new();
    for (column, room) in columns.iter().zip(&rooms) {
        column.describe(room, &mut pages);
    }
    // The longest start first, so that none of those is left to the end.
    pages.sort_by_key(|page| std::cmp::Reverse(page.body_bytes));

    let device = gpu.device();
    let fragments = list_fragments(gpu, &mut pages)?;
    let pages = gpu.send(&pages)?;
    let is_damaged = gpu.zeroed::<u32>(1)?;
    let check = || if is_damaged.get(0)? == 0 { Ok(()) } else { decline("a damaged page") };
    for (name, count) in [
        ("divide_pages", pages.len()),
        ("inflate_fragments", fragments.len()),
        ("decode_pages", pages.len()),
    ] {
        let arguments = PageArguments {
            pages: pages.pointer(),
            fragments: fragments.pointer(),
            is_damaged: is_damaged.pointer(),
            count: count as u64,
        };
        let kernel = Kernel::load(device, &MODULE, name, PAGE_THREADS)?;
        // SAFETY: each page has the room that its header asks for, and the kernels keep to that.
        unsafe { kernel.launch(count.div_ceil(WARPS_TO_A_BLOCK), &arguments)? };
        check()?;
    }
    let check_texts = Kernel::load(device, &MODULE, "check_texts", ROW_THREADS)?;
    for Room { texts, .. } in &rooms {
        let count = texts.len();
        let arguments = TextCheckArguments {
            texts: texts.pointer(),
            is_damaged: is_damaged.pointer(),
            count: count as u64,
        };
        // SAFETY: each text lies in its page, or is empty.
        unsafe { check_texts.launch(count.div_ceil(ROW_THREADS as usize), &arguments)? };
    }
    check()?;
    columns.into_iter().zip(rooms).map(|(column, room)| column.into_column(gpu, room)).collect()
}
