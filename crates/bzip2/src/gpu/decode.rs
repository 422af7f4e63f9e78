//! Decodes and checks a batch of candidate blocks.

use std::sync::Arc;
use std::sync::mpsc::Receiver;

use bytemuck::Zeroable;
use gpu::{Device, Kernel, Module, Staging};
use parking_lot::Mutex;

use super::header::{Headers, MOST_SELECTORS};
use super::text::{Lease, Resident, Text};
use super::unsort::Unsort;
use super::{Room, STAGING_BYTES, Supply};
use crate::Fault;
use crate::decoder::Candidate;
use crate::format::{GROUP, MOST_BLOCK_BYTES, MOST_TABLES};
use crate::layout::{
    CodeTable, CodedBlock, DecodingArguments, INPUT_SLACK_WORDS, LINK_TILE, PIECE, PIECE_THREADS,
    THREADS, VERDICT_CUT, VERDICT_READ,
};
use exec::BatchSize;

type Result<T, E = gpu::Error> = std::result::Result<T, E>;

static MODULE: Module = gpu::module!("bzip2_decode");

const MOST_ROWS: usize = MOST_BLOCK_BYTES.next_multiple_of(LINK_TILE as usize);
const MOST_PIECES: usize = (MOST_SELECTORS * GROUP).div_ceil(PIECE as usize);
/// The device memory for a block: its rows, and less than a byte each for all else.
const BLOCK_BYTES: usize = (Text::ROW_BYTES + Unsort::ROW_BYTES) * MOST_ROWS + MOST_ROWS / 3;
/// A block's share of a batch's input. Most take less, and those of random bytes over twice this.
const INPUT_SHARE: usize = 384 << 10;

/// The most input of a batch: from its first candidate to its last, and on to the end of that span.
fn input_bytes(weight: usize, span_bytes: usize) -> usize {
    weight + 2 * span_bytes + 4 * INPUT_SLACK_WORDS as usize
}

pub struct BatchDecoder {
    read_symbols: Kernel<DecodingArguments>,
    permute_pieces: Kernel<DecodingArguments>,
    compose_lists: Kernel<DecodingArguments>,
    spell_pieces: Kernel<DecodingArguments>,
    unsort: Unsort,
    headers: Headers,
    staging: Staging,
    input: Room<u8>,
    selectors: Room<u8>,
    tables: Room<CodeTable>,
    marks: Room<u32>,
    lists: Room<u8>,
    text: Arc<Mutex<Text>>,
    /// It is closed once no result needs the text.
    lent: Option<Receiver<()>>,
}

impl BatchDecoder {
    /// Reading a block's codes takes milliseconds and one warp, so about a thousand are in flight.
    pub const LANES: (usize, usize) = (6, 160);

    pub fn batch(tasks: usize, span_bytes: usize) -> BatchSize {
        let weight = tasks * INPUT_SHARE;
        BatchSize {
            tasks,
            weight,
            memory: tasks * BLOCK_BYTES + input_bytes(weight, span_bytes),
            is_certain: false,
        }
    }

    pub fn new(
        device: &Device,
        BatchSize { tasks, weight, is_certain, .. }: BatchSize,
        span_bytes: usize,
    ) -> Result<Self> {
        let supply = Supply { device, at_once: is_certain };
        let kernel = |name, threads| Kernel::load(device, &MODULE, name, threads);
        Ok(Self {
            read_symbols: kernel("bzip2_read_symbols", 32)?,
            permute_pieces: kernel("bzip2_permute_pieces", PIECE_THREADS)?,
            compose_lists: kernel("bzip2_compose_lists", THREADS)?,
            spell_pieces: kernel("bzip2_spell_pieces", 32)?,
            unsort: Unsort::new(supply, tasks * MOST_ROWS)?,
            headers: Headers::default(),
            staging: Staging::new(device, weight.min(STAGING_BYTES))?,
            input: supply.room(input_bytes(weight, span_bytes))?,
            selectors: supply.room(tasks * MOST_SELECTORS)?,
            tables: supply.room(tasks * MOST_TABLES)?,
            marks: supply.room(tasks * MOST_PIECES)?,
            lists: supply.room(tasks * MOST_PIECES * 256)?,
            text: Arc::new(Text::new(supply, tasks, tasks * MOST_ROWS)?.into()),
            lent: None,
        })
    }

    /// Waits until all blocks of the last batch have been dropped.
    pub fn rest(&mut self) {
        let _ = self.lent.take().map(|lent| lent.recv());
    }

    /// Gives each candidate's block, or whether it is damaged or only runs past its span. They are
    /// in order, and there is at least one.
    pub fn decode(&mut self, candidates: &[Candidate]) -> Result<Vec<Result<Resident, Fault>>> {
        self.rest();
        let base = 8 * self.send(candidates)?;
        self.headers.clear();
        let numbers = Vec::from_iter(candidates.iter().map(|one| self.headers.add(one, base)));
        let blocks = self.run()?;
        let (lease, lent) = Lease::new(&self.text);
        self.lent = Some(lent);
        let result = |(candidate, number): (&Candidate, Result<usize, Fault>)| {
            let block: &CodedBlock = &blocks[number?];
            match block.verdict {
                VERDICT_READ => {
                    let bits = base + u64::from(block.bit) - candidate.start;
                    Ok(Resident::new(block, candidate, bits as usize, &lease))
                }
                VERDICT_CUT => Err(Fault::Cut),
                _ => Err(Fault::Damaged("it breaks a rule")),
            }
        };
        Ok(candidates.iter().zip(numbers).map(result).collect())
    }

    /// Sends the input from the first candidate on, and gives the offset at which that is.
    fn send(&mut self, candidates: &[Candidate]) -> Result<u64> {
        let base = candidates[0].start / 8;
        let end = candidates[candidates.len() - 1].span.end();
        let input = self.input.of((end - base) as usize + 4 * INPUT_SLACK_WORDS as usize)?;
        let mut sent = base;
        for Candidate { span, .. } in candidates {
            let start = sent.max(span.start);
            let bytes = &span.bytes[(start - span.start) as usize..];
            self.staging.send(input, (start - base) as usize, bytes)?;
            sent = span.end();
        }
        Ok(base)
    }

    /// Leaves the blocks in the text, and describes them.
    fn run(&mut self) -> Result<Vec<CodedBlock>> {
        let Headers { selectors, tables, blocks } = &self.headers;
        let Some(groups) = blocks.iter().map(|block| block.selectors as usize).max() else {
            return Ok(Vec::new());
        };
        let count = blocks.len();
        let each = (groups * GROUP).div_ceil(PIECE as usize);
        let pieces = count * each;
        let text = &mut *self.text.lock();
        let described = text.blocks.holding(blocks)?;
        let scratch = text.scratch.of(3 * PIECE as usize * pieces)?;
        let mut arguments = DecodingArguments {
            blocks: described.pointer(),
            input: bytemuck::cast(self.input.of(0)?.pointer()),
            selectors: self.selectors.holding(selectors)?.pointer(),
            tables: self.tables.holding(tables)?.pointer(),
            symbols: bytemuck::cast(scratch.pointer()),
            first_ranks: scratch.pointer_at(2 * PIECE as usize * pieces),
            marks: self.marks.of(pieces)?.pointer(),
            lists: self.lists.of(256 * pieces)?.pointer(),
            count: count as u32,
            pieces: each as u32,
            ..Zeroable::zeroed()
        };
        // SAFETY: the arrays were just sized as the layout says, and these do not use `last`.
        unsafe {
            self.read_symbols.run(count, &arguments)?;
            self.permute_pieces.launch(pieces.div_ceil(PIECE_THREADS as usize), &arguments)?;
            self.compose_lists.launch(count, &arguments)?;
        }

        let blocks = described.to_vec(0..count)?;
        let Some(longest @ 1..) = blocks.iter().map(|block| block.length).max() else {
            return Ok(blocks);
        };
        let stride = longest.next_multiple_of(LINK_TILE) as usize;
        arguments.last = text.bytes.of(count * stride)?.pointer();
        arguments.stride = stride as u64;
        // SAFETY: as above, and each block's length and origin have been checked. If the scratch
        // grows, freeing it waits for the kernel that reads the symbols.
        unsafe {
            self.spell_pieces.launch(pieces, &arguments)?;
            let links = bytemuck::cast(text.scratch.of(4 * count * stride)?.pointer());
            self.unsort.run(arguments.blocks, count, stride, arguments.last, links)?;
            text.check(count, stride)
        }
    }
}
