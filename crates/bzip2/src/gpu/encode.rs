//! Codes a batch of blocks.

use std::sync::{Arc, Weak};

use bytemuck::Zeroable;
use gpu::{Device, Kernel, Module, Result, Staging};
use parking_lot::Mutex;

use super::sort::{SAMPLES, SampleSort};
use super::symbols::Symbols;
use super::{Room, STAGING_BYTES, Supply};
use crate::encoder::{Block, Coded};
use crate::layout::{
    CODING_THREADS, CodingArguments, INDUCING_THREADS, InducingArguments, LONGEST_CODE,
    MOST_SYMBOLS, MOST_TABLES, PIECE, PackArguments, PlainBatch, PlainBlock, RUN_THREADS,
};
use crate::runs::most_unpacked;
use exec::BatchSize;

pub(super) static RUNS: Module = gpu::module!("bzip2_runs");
static TABLES: Module = gpu::module!("bzip2_tables");
static BITS: Module = gpu::module!("bzip2_bits");

const LANES: usize = 6;
/// More positions than this make a batch no faster, and only cost memory on both sides.
const MOST_POSITIONS: usize = 48 << 20;
/// A block's number is a byte of its keys.
const MOST_BLOCKS: usize = 256;
/// A lane's device memory for a position: its text, two rows, last byte and symbol, and their ranking.
const POSITION_BYTES: usize = 12 + Symbols::POSITION_BYTES;
/// That for all that is small.
const OTHER_BYTES: usize = 64 << 10;

/// Room for the longest block and its end.
fn stride_for(length: usize) -> usize {
    (length + 1).next_multiple_of(PIECE as usize)
}

/// The most that a block can take, in whole words: each symbol with the longest code and less than
/// a bit of its selector, each length of each table as far as can be from the last, and a header.
fn out_bytes(stride: usize) -> usize {
    let tables = MOST_TABLES * MOST_SYMBOLS * 2 * LONGEST_CODE;
    (stride * (LONGEST_CODE as usize + 1) + tables as usize + 1024) / 32 * 4
}

/// The most input of a batch, with each block at a multiple of 8.
fn raw_bytes(tasks: usize, weight: usize, block_bytes: usize) -> usize {
    weight.max(most_unpacked(block_bytes)) + 8 * tasks
}

/// The sort fills a GPU and takes most of the memory, so the lanes have one, and take turns at it. It
/// lasts as long as they do.
#[derive(Default)]
pub struct SharedSort(Mutex<Weak<Mutex<SampleSort>>>);

impl SharedSort {
    /// Its device memory, for batches of so many blocks.
    pub fn memory(tasks: usize, block_bytes: usize) -> usize {
        SampleSort::bytes(tasks * stride_for(block_bytes))
    }

    fn get(&self, supply: Supply<'_>, positions: usize) -> Result<Arc<Mutex<SampleSort>>> {
        let mut shared = self.0.lock();
        if let Some(sort) = shared.upgrade() {
            return Ok(sort);
        }
        let device = &supply.device.fork()?;
        let sort = Arc::new(Mutex::new(SampleSort::new(Supply { device, ..supply }, positions)?));
        *shared = Arc::downgrade(&sort);
        Ok(sort)
    }
}

pub struct BatchEncoder {
    pack_runs: Kernel<PackArguments>,
    sort: Arc<Mutex<SampleSort>>,
    induce_rows: Kernel<InducingArguments>,
    ranking: Symbols,
    choose_tables: Kernel<CodingArguments>,
    write_blocks: Kernel<CodingArguments>,
    staging: Staging,
    blocks: Room<PlainBlock>,
    raw: Room<u8>,
    text: Room<u8>,
    rows: Room<u32>,
    sorted_samples: Room<u32>,
    last: Room<u8>,
    symbols: Room<u16>,
    out: Room<u8>,
}

impl BatchEncoder {
    pub fn lanes(block_bytes: usize) -> (usize, usize) {
        (LANES, MOST_BLOCKS.min(MOST_POSITIONS / stride_for(block_bytes)))
    }

    pub fn batch(tasks: usize, block_bytes: usize) -> BatchSize {
        let stride = stride_for(block_bytes);
        let weight = tasks * block_bytes * 3 / 2;
        let each = POSITION_BYTES * stride + out_bytes(stride) + size_of::<PlainBlock>();
        let memory = tasks * each + raw_bytes(tasks, weight, block_bytes) + OTHER_BYTES;
        BatchSize { tasks, weight, memory, is_certain: false }
    }

    pub fn new(
        device: &Device,
        BatchSize { tasks, weight, is_certain, .. }: BatchSize,
        block_bytes: usize,
        sort: &SharedSort,
    ) -> Result<Self> {
        let supply = Supply { device, at_once: is_certain };
        let stride = stride_for(block_bytes);
        let positions = tasks * stride;
        let out = out_bytes(stride);
        Ok(Self {
            pack_runs: Kernel::load(device, &RUNS, "bzip2_pack_runs", RUN_THREADS)?,
            sort: sort.get(supply, positions)?,
            induce_rows: Kernel::load(device, &SAMPLES, "bzip2_induce_rows", INDUCING_THREADS)?,
            ranking: Symbols::new(supply, positions)?,
            choose_tables: Kernel::load(device, &TABLES, "bzip2_choose_tables", CODING_THREADS)?,
            write_blocks: Kernel::load(device, &BITS, "bzip2_write_blocks", CODING_THREADS)?,
            staging: Staging::new(device, weight.min(STAGING_BYTES).max(out))?,
            blocks: supply.room(tasks)?,
            raw: supply.room(raw_bytes(tasks, weight, block_bytes))?,
            text: supply.room(positions)?,
            rows: supply.room(positions)?,
            sorted_samples: supply.room(positions)?,
            last: supply.room(positions)?,
            symbols: supply.room(positions)?,
            out: supply.room(tasks * out)?,
        })
    }

    /// Sends the blocks' bytes, and describes them.
    fn send(&mut self, blocks: &[Block]) -> Result<Vec<PlainBlock>> {
        let raw = self.raw.of(blocks.iter().map(|block| block.lengths.raw + 8).sum())?;
        let mut described = Vec::new();
        let mut sent = 0usize;
        for block in blocks {
            sent = sent.next_multiple_of(8);
            described.push(PlainBlock {
                raw_start: sent as u32,
                raw_length: block.lengths.raw as u32,
                length: block.lengths.packed as u32,
                parted_at: 1,
                ..PlainBlock::zeroed()
            });
            for part in block.parts() {
                self.staging.send(raw, sent, part)?;
                sent += part.len();
            }
        }
        Ok(described)
    }

    /// Codes a batch that is no larger than the one that it was set up for.
    pub fn encode(&mut self, blocks: &[Block]) -> Result<Vec<Coded>> {
        assert!((1..=MOST_BLOCKS).contains(&blocks.len()));
        let lengths = blocks.iter().map(|block| block.lengths.packed);
        let stride = stride_for(lengths.max().unwrap_or(0));
        let positions = blocks.len() * stride;
        let out_bytes = out_bytes(stride);
        let described = self.send(blocks)?;
        let described = self.blocks.holding(&described)?;
        let batch = PlainBatch {
            blocks: described.pointer(),
            count: blocks.len() as u32,
            stride: stride as u32,
        };
        let raw = self.raw.of(0)?.pointer();
        let text = self.text.of(positions)?.pointer();
        let rows = self.rows.of(positions)?.pointer();
        let sorted_samples = self.sorted_samples.of(positions)?.pointer();
        let last = self.last.of(positions)?.pointer();
        let out = self.out.of(blocks.len() * out_bytes)?;
        out.zero(0..blocks.len() * out_bytes)?;
        let arguments = CodingArguments {
            batch,
            symbols: self.symbols.of(positions)?.pointer(),
            // The text is no longer needed by then.
            selectors: text,
            out: bytemuck::cast(out.pointer()),
            out_words: out_bytes as u64 / 4,
        };
        // SAFETY: the arrays were just sized as the layout says, and the cutter has counted what
        // each block packs to. `run` waits, so the lane's stream is idle while the sort works.
        unsafe {
            self.pack_runs.run(blocks.len(), &PackArguments { batch, raw, text })?;
            // The rows hold the samples until those are sorted.
            self.sort.lock().run(batch, text, rows, sorted_samples)?;
            let inducing = InducingArguments { batch, text, sorted_samples, rows, last };
            self.induce_rows.run(blocks.len(), &inducing)?;
            self.ranking.run(batch, last, arguments.symbols)?;
            self.choose_tables.run(blocks.len(), &arguments)?;
            self.write_blocks.run(blocks.len(), &arguments)?;
        }
        let fetch = |(number, block): (usize, PlainBlock)| {
            let start = number * out_bytes;
            let bits = block.bits as usize;
            let bytes = self.staging.fetch(out, start..start + bits.div_ceil(8))?.to_vec();
            Ok(Coded { bytes, bits, crc: block.crc })
        };
        described.to_vec(0..blocks.len())?.into_iter().enumerate().map(fetch).collect()
    }
}
