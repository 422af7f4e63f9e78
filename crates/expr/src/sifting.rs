//! The GPU's part in a job that it cannot do whole: it tests what it can of the filter, and lists the
//! records that are left for the CPU. This is the host side of `kernels/sift.cu`.

use std::ops::Range;

use column::{Number, Shape};
use gpu::{Buffer, Device, Kernel, Module, Result};

use crate::gpu::Reader;
use crate::layout::*;
use crate::{Catalog, Evaluator, Programs};

static MODULE: Module = gpu::module!("sift");

/// Sifting pays if at most one row in so many is left, since the CPU must copy those.
const LEAST_THINNING: usize = 4;
/// A chunk's list has room for one record in so many of its bytes.
const BYTES_PER_LISTED: usize = 32;

/// The tests by which the GPU can leave rows out.
#[derive(Debug, Clone)]
pub struct Sifting {
    programs: Programs,
    tests: Vec<Span>,
    is_whole_filter: bool,
}

impl Sifting {
    /// Those of a filter, if they leave few of the first rows of a source that has not started.
    pub fn of(source: &dyn Catalog, programs: &Programs, filter: Span) -> Option<Self> {
        // A guess at a column's type is proved by what the CPU sees in all its cells.
        let guesses = programs.program(filter).iter().any(|own| own.operation == PUSH_GUESSED);
        if filter.length == 0 || guesses || programs.explosion.is_some() {
            return None;
        }
        let mut tests = Vec::new();
        find_tests(programs, filter, &mut tests);
        let is_whole_filter = programs.cpu_only_in(filter).is_none();

        let fails = |value: Number| match value.kind {
            KIND_MISSING => is_whole_filter,
            _ => value.is_present() && !value.is_true(),
        };
        let mut is_left = Vec::new();
        for &test in &tests {
            let values = Evaluator::on_sample(source, programs, test).values;
            is_left.resize(values.len(), true);
            for (is_left, value) in is_left.iter_mut().zip(values) {
                *is_left &= !fails(value);
            }
        }
        let left = is_left.iter().filter(|&&is_left| is_left).count();
        let pays = !is_left.is_empty() && left * LEAST_THINNING <= is_left.len();
        pays.then(|| Self { programs: programs.clone(), tests, is_whole_filter })
    }
}

/// Adds a condition if the GPU can test it, and else those sides of its `and` that it can.
fn find_tests(programs: &Programs, condition: Span, tests: &mut Vec<Span>) {
    if programs.cpu_only_in(condition).is_none() {
        return tests.push(condition);
    }
    for side in programs.sides_of_and(condition).into_iter().flatten() {
        find_tests(programs, side, tests);
    }
}

/// What is left of a chunk.
pub struct Sifted {
    /// The records, in order and without their line ends.
    pub records: Vec<Range<usize>>,
    /// How many rows had delimiters but no text.
    pub blank_rows: u64,
}

/// The kernel and the memory for one chunk at a time.
pub struct Sifter {
    kernel: Kernel<SiftArguments>,
    reader: Reader,
    tests: Buffer<Span>,
    is_whole_filter: bool,
    counts: Buffer<SiftCounts>,
    listed: Buffer<Span>,
    blocks: usize,
}

impl Sifter {
    /// How many bytes of device memory it takes for each byte of a chunk, rounded up.
    pub const BYTES_PER_BYTE: usize = Reader::BYTES_PER_BYTE + Reader::ROOM_PER_BYTE + 1;

    /// Sets up for chunks of at most `capacity` bytes.
    pub fn new(device: &Device, sifting: &Sifting, capacity: usize) -> Result<Self> {
        Ok(Self {
            kernel: Kernel::load(device, &MODULE, "sift_records", SIFT_THREADS)?,
            reader: Reader::new(device, &sifting.programs, capacity)?,
            tests: Buffer::from_slice(device, &sifting.tests)?,
            is_whole_filter: sifting.is_whole_filter,
            counts: Buffer::new(device, 1)?,
            listed: Buffer::new(device, capacity / BYTES_PER_LISTED + 1)?,
            blocks: (device.info().multiprocessors * SIFT_BLOCKS) as usize,
        })
    }

    /// Sifts the whole records in the first `length` bytes of `text`, unless too many are left.
    pub fn sift(
        &mut self,
        text: &Buffer<u8>,
        length: usize,
        shape: &Shape,
    ) -> Result<Option<Sifted>> {
        self.counts.zero(0..1)?;
        let arguments = SiftArguments {
            table: self.reader.scan(text, length, shape)?,
            tests: self.tests.pointer(),
            counts: self.counts.pointer(),
            listed: self.listed.pointer(),
            test_count: self.tests.len() as u32,
            is_whole_filter: self.is_whole_filter.into(),
            room: self.listed.len() as u32,
            padding: 0,
        };
        let blocks = self.blocks.min(length.div_ceil(16 * SIFT_THREADS as usize));
        // SAFETY: the table is this chunk's, the counts were just zeroed, and the room is the list's.
        unsafe { self.kernel.launch(blocks, &arguments)? };

        let counts = self.counts.get(0)?;
        if counts.listed > arguments.room {
            return Ok(None);
        }
        let mut spans = self.listed.to_vec(0..counts.listed as usize)?;
        spans.sort_unstable_by_key(|span| span.start);
        let range = |span: Span| span.start as usize..(span.start + span.length) as usize;
        let records = spans.into_iter().map(range).collect();
        Ok(Some(Sifted { records, blank_rows: counts.blank_rows.into() }))
    }
}
