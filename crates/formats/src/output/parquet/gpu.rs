//! The host side of `kernels/encode.cu`. A thread sends a group's plain pages, the GPU makes their
//! dictionaries and compresses them, and the thread gives them their headers.

use std::hash::BuildHasher;
use std::io;
use std::time::Duration;

use bytemuck::{Pod, Zeroable, cast_slice};
use gpu::{Buffer, Device, Event, Kernel, Module, Pointer, Result, Staging, Stream};

use super::bounds::Bounds;
use super::chunk::{Chunk, ChunkWriter, Contents};
use super::dictionary::{room_for, slots_for};
use super::packing::put_varint;
use super::plain::{FlatColumn, Page, Physical};
use super::snappy::most_compressed;
use crate::layout::*;

static MODULE: Module = gpu::module!("encode");

const KERNELS: [(&str, u32); 5] = [
    ("hash_values", ENCODE_THREADS),
    ("list_entries", ENCODE_THREADS),
    ("pack_numbers", ENCODE_THREADS),
    ("compress_fragments", 32),
    ("join_fragments", ENCODE_THREADS),
];
/// It holds a page with its levels and starts, unless that ends with a very long text.
const STAGING_BYTES: usize = 2 << 20;
/// Each part of a buffer starts at a multiple of this, and the kernels may read so far past its end.
const ALIGNMENT: usize = 8;
/// Only dictionaries of long texts give a group more, and those would mostly be sent in vain.
const MOST_PLAIN_BYTES: usize = 128 << 20;
/// A thread that waits in the driver keeps its core busy, so it sleeps and looks.
const NAP: Duration = Duration::from_micros(200);

/// Loads the module, so that an engine is made at once.
pub fn load_kernels(device: &Device) -> Result<Vec<Kernel<EncodeArguments>>> {
    KERNELS.iter().map(|&(name, threads)| Kernel::load(device, &MODULE, name, threads)).collect()
}

/// The memory for one group at a time, with a stream of its own.
pub struct GpuEncoder {
    kernels: Vec<Kernel<EncodeArguments>>,
    staging: Staging,
    done: Event,
    page: Page,
    plain: Buffer<u8>,
    slots: Buffer<u32>,
    work: Buffer<u8>,
    columns: Buffer<WrittenColumn>,
    pages: Buffer<WrittenPage>,
    bodies: Buffer<Body>,
    fragments: Buffer<BodyFragment>,
    sizes: Buffer<u32>,
}

/// A column that has been sent.
struct SentColumn {
    /// Its place among those that were offered.
    place: usize,
    bounds: Bounds,
    /// How many of its rows are not null.
    count: usize,
    /// The rows of each page.
    page_rows: Vec<usize>,
}

/// A group that the GPU works on. Until the launch, pointers are places in the buffers.
#[derive(Default)]
pub struct SentGroup {
    sent: Vec<SentColumn>,
    columns: Vec<WrittenColumn>,
    pages: Vec<WrittenPage>,
    /// Each column's dictionary, and then its pages.
    bodies: Vec<Body>,
    fragments: Vec<BodyFragment>,
    plain_bytes: usize,
    slots: usize,
    work_bytes: usize,
    /// Where the joined fragments start among those.
    joined: usize,
}

/// Makes sure that a buffer has so many items. It leaves some room, since groups differ a little.
fn reserve<T: Pod>(buffer: &mut Buffer<T>, count: usize) -> Result<()> {
    if buffer.len() < count {
        let device = buffer.device().clone();
        *buffer = Buffer::new(&device, 0)?;
        *buffer = Buffer::new(&device, count + count / 8)?;
    }
    Ok(())
}

fn upload<T: Pod>(staging: &mut Staging, buffer: &mut Buffer<T>, items: &[T]) -> Result<()> {
    reserve(buffer, items.len())?;
    staging.send(buffer, 0, items)
}

/// Turns a place in a buffer into a pointer.
fn locate<T: Pod, U: Pod>(pointer: &mut Pointer<T>, buffer: &Buffer<U>) {
    *pointer = buffer.pointer_at(pointer.address() as usize).cast();
}

/// The most bytes that a column's pages take among the plain ones.
fn most_sent_bytes(column: &FlatColumn<'_>) -> usize {
    // A text's start is counted in its size. Pages have 1 MiB or `PAGE_ROWS`, and a few bytes besides.
    let pages = column.rows / PAGE_ROWS as usize + (column.plain_bytes >> 20) + 1;
    column.plain_bytes + column.rows / 4 + 8 * ALIGNMENT * pages
}

impl SentGroup {
    /// Takes so many bytes of the working memory.
    fn take<T>(&mut self, bytes: usize) -> Pointer<T> {
        let start = self.work_bytes;
        self.work_bytes += bytes.next_multiple_of(ALIGNMENT) + ALIGNMENT;
        Pointer::at(start as u64)
    }

    /// Adds a body that may grow to so many bytes, and gives its number.
    fn add_body(&mut self, body: Body, most_bytes: usize) -> u32 {
        let number = self.bodies.len() as u32;
        self.bodies.push(body);
        for start in (0..most_bytes).step_by(FRAGMENT_BYTES as usize) {
            let length = (most_bytes - start).min(FRAGMENT_BYTES as usize);
            let elements = self.take(most_compressed(length));
            self.fragments.push(BodyFragment { elements, body: number, start: start as u32 });
        }
        number
    }

    fn add_column(&mut self, column: &FlatColumn<'_>, sent: SentColumn, pages: Vec<WrittenPage>) {
        let slots = slots_for(sent.count);
        let room = room_for(column).min(column.plain_bytes);
        let entries = Body { bytes: self.take(room), length: 0 };
        let written = WrittenColumn {
            slots: Pointer::at(self.slots as u64),
            entry_numbers: self.take(2 * slots),
            slot_mask: slots as u32 - 1,
            width: column.physical.width().unwrap_or(0) as u32,
            first_page: self.pages.len() as u32,
            body: self.add_body(entries, room),
            room: room as u32,
            is_plain: (sent.count == 0).into(),
            ..Zeroable::zeroed()
        };
        for page in pages {
            // A number has at most two bytes, and a run's header at most three.
            let count = page.count as usize;
            let runs = count.div_ceil(RUN_VALUES as usize);
            let numbered =
                (page.values - page.levels) as usize + 1 + 2 * count.next_multiple_of(8) + 3 * runs;
            let plain = Body {
                bytes: Pointer::at(page.levels.into()),
                length: (page.end - page.levels).into(),
            };
            let page = WrittenPage {
                slots: self.take(2 * count),
                numbered: self.take(numbered),
                column: self.columns.len() as u32,
                body: self.add_body(plain, numbered.max(plain.length as usize)),
                ..page
            };
            self.pages.push(page);
        }
        self.slots += slots;
        self.columns.push(written);
        self.sent.push(sent);
    }

    /// Whether the GPU has the column at this place among those that were offered.
    pub fn has(&self, place: usize) -> bool {
        self.sent.binary_search_by_key(&place, |sent| sent.place).is_ok()
    }

    /// How many pages the GPU has.
    pub fn pages(&self) -> usize {
        self.pages.len()
    }
}

impl GpuEncoder {
    pub fn new(device: &Device) -> Result<Self> {
        let device = &device.fork()?;
        Ok(Self {
            kernels: load_kernels(device)?,
            staging: Staging::new(device, STAGING_BYTES)?,
            done: Event::new(device)?,
            page: Page::default(),
            plain: Buffer::new(device, 0)?,
            slots: Buffer::new(device, 0)?,
            work: Buffer::new(device, 0)?,
            columns: Buffer::new(device, 0)?,
            pages: Buffer::new(device, 0)?,
            bodies: Buffer::new(device, 0)?,
            fragments: Buffer::new(device, 0)?,
            sizes: Buffer::new(device, 0)?,
        })
    }

    /// Sends those of a group's columns that it can encode, and starts on them.
    pub fn start(&mut self, columns: &[Option<FlatColumn<'_>>]) -> Result<SentGroup> {
        let mut chosen = Vec::new();
        let mut bytes = 0;
        for (place, column) in columns.iter().enumerate() {
            let Some(column) = column else { continue };
            let fits = bytes + most_sent_bytes(column) <= MOST_PLAIN_BYTES;
            if fits && column.physical != Physical::Bool && !column.is_ordered {
                bytes += most_sent_bytes(column);
                chosen.push((place, column));
            }
        }
        reserve(&mut self.plain, bytes)?;

        let mut group = SentGroup::default();
        for (place, column) in chosen {
            self.send_column(place, column, &mut group)?;
        }
        if !group.sent.is_empty() {
            self.launch(&mut group)?;
        }
        Ok(group)
    }

    /// Adds a column to the group, unless one of its pages is too large.
    fn send_column(
        &mut self,
        place: usize,
        column: &FlatColumn<'_>,
        group: &mut SentGroup,
    ) -> Result<()> {
        let bounds = Bounds::new(column.physical);
        let mut sent = SentColumn { place, bounds, count: 0, page_rows: Vec::new() };
        let mut written = Vec::new();
        let mut levels = Vec::new();
        let mut pages = column.pages();
        while pages.read(&mut self.page) {
            levels.clear();
            column.put_levels(&mut self.page, &mut levels);
            let Some(page) = self.send_page(&levels, &mut group.plain_bytes)? else {
                return Ok(());
            };
            written.push(page);
            sent.bounds.add(&self.page);
            sent.count += self.page.count;
            sent.page_rows.push(self.page.rows);
        }
        group.add_column(column, sent, written);
        Ok(())
    }

    /// Sends the page at hand to follow the bytes that are `used`, if it fits the staging memory.
    fn send_page(&mut self, levels: &[u8], used: &mut usize) -> Result<Option<WrittenPage>> {
        let starts: &[u8] = cast_slice(&self.page.starts);
        let parts = [starts, levels, self.page.values()];
        let length: usize = parts.iter().map(|part| part.len()).sum();
        if length > STAGING_BYTES {
            return Ok(None);
        }
        let first = *used;
        self.staging.fill(&self.plain, first..first + length, |mut room| {
            for part in parts {
                room.split_off_mut(..part.len())
                    .expect("it has their length")
                    .copy_from_slice(part);
            }
        })?;
        *used += length.next_multiple_of(ALIGNMENT) + ALIGNMENT;
        Ok(Some(WrittenPage {
            starts: first as u32,
            levels: (first + starts.len()) as u32,
            values: (first + starts.len() + levels.len()) as u32,
            end: (first + length) as u32,
            count: self.page.count as u32,
            ..Zeroable::zeroed()
        }))
    }

    fn launch(&mut self, group: &mut SentGroup) -> Result<()> {
        // The joined fragments take no more than all the rest.
        group.joined = group.work_bytes;
        reserve(&mut self.work, 2 * group.work_bytes)?;
        reserve(&mut self.slots, group.slots)?;
        reserve(&mut self.sizes, group.fragments.len())?;
        for column in &mut group.columns {
            locate(&mut column.slots, &self.slots);
            locate(&mut column.entry_numbers, &self.work);
            locate(&mut group.bodies[column.body as usize].bytes, &self.work);
        }
        for page in &mut group.pages {
            locate(&mut page.slots, &self.work);
            locate(&mut page.numbered, &self.work);
            locate(&mut group.bodies[page.body as usize].bytes, &self.plain);
        }
        for fragment in &mut group.fragments {
            locate(&mut fragment.elements, &self.work);
        }
        upload(&mut self.staging, &mut self.columns, &group.columns)?;
        upload(&mut self.staging, &mut self.pages, &group.pages)?;
        upload(&mut self.staging, &mut self.bodies, &group.bodies)?;
        upload(&mut self.staging, &mut self.fragments, &group.fragments)?;
        self.slots.zero(0..group.slots)?;

        let most_values = group.pages.iter().map(|page| page.count).max().unwrap_or(0);
        let page_blocks = most_values.div_ceil(ENCODE_THREADS);
        let arguments = EncodeArguments {
            plain: self.plain.pointer(),
            columns: self.columns.pointer(),
            pages: self.pages.pointer(),
            bodies: self.bodies.pointer(),
            fragments: self.fragments.pointer(),
            sizes: self.sizes.pointer(),
            joined: self.work.pointer_at(group.joined),
            page_blocks,
            // No byte of the file depends on it, and no file can be built to make its values collide.
            seed: foldhash::fast::RandomState::default().hash_one(0) as u32,
        };
        let pages = group.pages.len();
        let fragments = group.fragments.len();
        let blocks =
            [pages * page_blocks as usize, group.columns.len(), pages, fragments, fragments];
        for (kernel, blocks) in self.kernels.iter().zip(blocks) {
            // SAFETY: the pages are whole, and the group has taken the room that each kernel may fill.
            unsafe { kernel.launch(blocks, &arguments)? };
        }
        self.done.record(Stream::Compute)
    }

    /// Waits for a group, and gives the chunk of each column that it has, with that column's place.
    pub fn finish(
        &mut self,
        group: SentGroup,
        columns: &[Option<FlatColumn<'_>>],
    ) -> Result<Vec<(usize, io::Result<Chunk>)>> {
        while !self.done.has_passed()? {
            std::thread::sleep(NAP);
        }
        let written = self.columns.to_vec(0..group.columns.len())?;
        let bodies = self.bodies.to_vec(0..group.bodies.len())?;
        let mut sizes = vec![0; bodies.len()];
        for (fragment, size) in
            group.fragments.iter().zip(self.sizes.to_vec(0..group.fragments.len())?)
        {
            sizes[fragment.body as usize] += size as usize;
        }

        let mut next = group.joined;
        let mut chunks = Vec::new();
        for (sent, written) in group.sent.into_iter().zip(written) {
            let entries = Contents::Entries(written.entries as usize);
            let contents =
                [entries].into_iter().chain(sent.page_rows.into_iter().map(Contents::Rows));
            let pages = Vec::from_iter(
                (written.body as usize..).zip(contents).skip(written.is_plain as usize),
            );
            let mut chunk = ChunkWriter::default();
            chunk.bytes.reserve(pages.iter().map(|&(body, _)| sizes[body] + 40).sum());
            for (body, contents) in pages {
                // Snappy starts with the length.
                let mut opening = Vec::new();
                put_varint(bodies[body].length, &mut opening);
                let begun = chunk.begin_page(
                    contents,
                    bodies[body].length as usize,
                    opening.len() + sizes[body],
                );
                begun.expect("the GPU has no large pages");
                chunk.bytes.extend(opening);
                self.staging.fetch_onto(&self.work, next..next + sizes[body], &mut chunk.bytes)?;
                next += sizes[body];
            }
            let column = columns[sent.place].as_ref().expect("it was sent");
            chunks.push((sent.place, chunk.finish(column, sent.count, sent.bounds)));
        }
        Ok(chunks)
    }
}
