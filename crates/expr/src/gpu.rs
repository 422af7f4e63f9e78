//! Scans a batch on the GPU, and gives an engine's kernel the [`Table`] through which the headers
//! in `kernels/` read its rows.

use column::{Dialect, Grammar, Shape, Spaces};
use fsm::Scanner;
use fsm::layout::LABEL_MASK;
use gpu::primitives::Scan;
use gpu::{Buffer, Device, Feed, Kernel, Module, Result};

use crate::Programs;
use crate::constants::Constants;
use crate::json_gpu::Finder;
use crate::layout::*;

static LINES: Module = gpu::module!("lines");

/// The scan's memory, and a job's programs on the device.
pub struct Reader {
    device: Device,
    scanner: Scanner,
    compaction: Scan,
    scratch: Buffer<u8>,
    rooms: Buffer<u8>,
    room_per_byte: u32,
    record_ends: Buffer<u32>,
    records: Buffer<u32>,
    /// The shape that the device holds.
    loaded: Option<Shape>,
    slots: Buffer<Slot>,
    /// What finds the cells of that shape, if it is JSON.
    finder: Option<Finder>,
    list_steps: Buffer<u8>,
    parts: u32,
    constants: Constants,
    null_texts: u32,
    seen: Buffer<u32>,
    /// What `measure` needs, once it has been called.
    measuring: Option<(Kernel<LineArguments>, Buffer<Whole>)>,
}

impl Reader {
    /// How many bytes of device memory it takes for each byte of a batch, rounded up.
    pub const BYTES_PER_BYTE: usize = 10;

    /// How many more it takes if the programs build texts. A row that needs more is for the CPU.
    pub const ROOM_PER_BYTE: usize = 8;

    /// How many more it takes for these programs.
    pub fn room_per_byte(programs: &Programs) -> usize {
        if programs.needs_room { Self::ROOM_PER_BYTE } else { 0 }
    }

    /// Sets up for batches of at most `capacity` bytes.
    pub fn new(device: &Device, programs: &Programs, capacity: usize) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            scanner: Scanner::new(device, &Grammar::new(Dialect::CSV).machine, capacity)?,
            compaction: Scan::new(device, capacity)?,
            scratch: Buffer::new(device, capacity + Feed::PADDING)?,
            rooms: Buffer::new(device, capacity * Self::room_per_byte(programs) + Feed::PADDING)?,
            room_per_byte: Self::room_per_byte(programs) as u32,
            record_ends: Buffer::new(device, capacity)?,
            records: Buffer::new(device, 1)?,
            loaded: None,
            finder: None,
            list_steps: Buffer::from_slice(device, &crate::list::MACHINE.packed_steps())?,
            parts: programs.explosion.as_ref().map_or(0, |explosion| explosion.parts as u32),
            slots: Buffer::new(device, programs.columns.len())?,
            constants: Constants::new(device, programs)?,
            null_texts: programs.null_texts as u32,
            seen: Buffer::zeroed(device, programs.columns.len())?,
            measuring: None,
        })
    }

    /// Queues the scan of the first `length` bytes of `text`, which are whole records of parts
    /// with this shape. The result is good until the next scan.
    pub fn scan(&mut self, text: &Buffer<u8>, length: usize, shape: &Shape) -> Result<Table> {
        let table = self.mark(text, length, shape)?;
        let Some(finder) = &self.finder else { return Ok(table) };
        // SAFETY: it has just been scanned.
        unsafe { finder.find(table, length, &self.record_ends) }
    }

    /// The same as far as the marks.
    fn mark(&mut self, text: &Buffer<u8>, length: usize, shape: &Shape) -> Result<Table> {
        let dialect = shape.grammar.dialect;
        if self.loaded.as_ref() != Some(shape) {
            self.scanner.set_machine(&self.device, &shape.grammar.machine)?;
            self.slots.write(0, &shape.slots)?;
            self.finder =
                shape.keys.as_ref().map(|keys| Finder::new(&self.device, keys)).transpose()?;
            self.loaded = Some(shape.clone());
        }
        self.scanner.scan(text, length, 0)?;
        let marks = self.scanner.marks();
        let ends = (&mut self.record_ends, &mut self.records);
        // SAFETY: there is at most one mark for each byte.
        unsafe { self.compaction.compact(marks, length, (LABEL_MASK, RECORD_END), ends)? };
        Ok(Table {
            text: text.pointer(),
            scratch: self.scratch.pointer(),
            rooms: self.rooms.pointer(),
            marks: marks.0.pointer(),
            record_ends: self.record_ends.pointer(),
            records: self.records.pointer(),
            slots: self.slots.pointer(),
            list_steps: self.list_steps.pointer(),
            seen: self.seen.pointer(),
            usual_cells: shape.widths.usual as u32,
            least_cells: shape.widths.least as u32,
            most_cells: shape.widths.most as u32,
            filled_cells: shape.widths.filled as u32,
            null_texts: self.null_texts,
            quote: dialect.quote.map_or(NO_BYTE, u32::from),
            comment: dialect.comment.map_or(NO_BYTE, u32::from),
            escape: dialect.escape.map_or(NO_BYTE, u32::from),
            delimiter: dialect.delimiter.into(),
            keep_blank: dialect.keep_blank.into(),
            parts: self.parts,
            room_per_byte: self.room_per_byte,
            trim_leading: (dialect.spaces != Spaces::Kept).into(),
            trim_trailing: (dialect.spaces == Spaces::Both).into(),
            ..self.constants.table()
        })
    }

    /// Finds the whole records in the first `length` bytes of `text`, which start with one. The last
    /// byte ends none by itself, since it may be half of a line end.
    pub fn measure(&mut self, text: &Buffer<u8>, length: usize, shape: &Shape) -> Result<Whole> {
        let Table { text, marks, record_ends, records, .. } = self.mark(text, length - 1, shape)?;
        let load = || {
            let kernel = Kernel::load(&self.device, &LINES, "count_lines", LINE_THREADS)?;
            Ok((kernel, Buffer::new(&self.device, 1)?))
        };
        let kept = self.measuring.take().map_or_else(load, Ok)?;
        let (kernel, whole) = self.measuring.insert(kept);
        whole.zero(0..1)?;
        let arguments = LineArguments { text, marks, record_ends, records, whole: whole.pointer() };
        // SAFETY: the marks are those of all but the last byte.
        unsafe {
            kernel.launch(length.div_ceil((LINE_THREADS * LINE_BYTES) as usize), &arguments)?
        };
        whole.get(0)
    }

    /// The count of the last scan's records.
    pub fn records(&self) -> &Buffer<u32> {
        &self.records
    }

    /// For each slot that was guessed to hold numbers, what else it has held.
    pub fn seen(&self) -> Result<Vec<u32>> {
        self.seen.to_vec(0..self.seen.len())
    }
}
