//! Decodes a batch of candidate blocks.

use std::sync::Arc;

use bytemuck::Zeroable;
use gpu::{Buffer, Device, Kernel, Module};

use super::{Room, SortRoom, bits_for, blocks_that_fit};
use crate::Fault;
use crate::cpu::{GAPS, Header, Packed};
use crate::decoder::Candidate;
use crate::format::{GROUP, MOST_BLOCK_BYTES};
use crate::layout::{
    CodeTable, CodedBlock, DecodingArguments, INPUT_SLACK_WORDS, PIECE, PIECE_THREADS, SPACING,
    THREADS, UnsortArguments, VERDICT_CUT, VERDICT_READ,
};

type Result<T, E = gpu::Error> = std::result::Result<T, E>;

static DECODE: Module = gpu::module!("bzip2_decode");
static UNSORT: Module = gpu::module!("bzip2_unsort");

/// The device memory for a block, whose rows take 20 bytes each, and for its share of the input.
const BLOCK_BYTES: usize = 20 * MOST_BLOCK_BYTES + INPUT_SHARE;
const INPUT_SHARE: usize = 3 << 19;
/// The host holds a few times a batch's input.
const MOST_INPUT_BYTES: usize = 96 << 20;

/// What the host sends for the candidates whose headers are sound.
#[derive(Default)]
struct Upload {
    input: Vec<u8>,
    selectors: Vec<u8>,
    tables: Vec<CodeTable>,
    blocks: Vec<CodedBlock>,
}

impl Upload {
    /// Adds a block whose symbols start at `bit` of the input so far.
    fn add(&mut self, header: &Header, bit: usize) {
        let mut block = CodedBlock {
            bit: bit as u32,
            end_bit: 8 * self.input.len() as u32,
            first_selector: self.selectors.len() as u32,
            selectors: header.selectors.len() as u32,
            first_table: self.tables.len() as u32,
            tables: header.codes.len() as u32,
            end_symbol: header.used.len() as u32 + 1,
            origin: header.origin as u32,
            is_randomised: header.is_randomised.into(),
            verdict: VERDICT_READ,
            ..CodedBlock::zeroed()
        };
        block.used[..header.used.len()].copy_from_slice(&header.used);
        self.blocks.push(block);
        self.selectors.extend(&header.selectors);
        self.tables.extend(&header.codes);
    }
}

/// Drives `kernels/bzip2_unsort.cu`.
struct Unsort {
    key_columns: Kernel<UnsortArguments>,
    measure_stretches: Kernel<UnsortArguments>,
    place_stretches: Kernel<UnsortArguments>,
    spell_stretches: Kernel<UnsortArguments>,
    complete_blocks: Kernel<UnsortArguments>,
    sort: SortRoom<u32>,
    gaps: Buffer<u16>,
    keys: Room<u32>,
    links: Room<u32>,
    stretches: Room<u32>,
}

impl Unsort {
    fn new(device: &Device) -> Result<Self> {
        let kernel = |name| Kernel::load(device, &UNSORT, name, THREADS);
        Ok(Self {
            key_columns: kernel("bzip2_key_columns")?,
            measure_stretches: kernel("bzip2_measure_stretches")?,
            place_stretches: kernel("bzip2_place_stretches")?,
            spell_stretches: kernel("bzip2_spell_stretches")?,
            complete_blocks: kernel("bzip2_complete_blocks")?,
            sort: SortRoom(device.clone(), None),
            gaps: Buffer::from_slice(device, &GAPS)?,
            keys: Room::new(device),
            links: Room::new(device),
            stretches: Room::new(device),
        })
    }

    /// Turns the last columns in `bytes` into the blocks.
    ///
    /// # Safety
    /// `described` holds `blocks`, which lie in `bytes` without gaps and have their origins within.
    unsafe fn run(
        &mut self,
        (blocks, described): (&[CodedBlock], &Buffer<CodedBlock>),
        bytes: &Buffer<u8>,
    ) -> Result<()> {
        let lengths = || blocks.iter().map(|block| block.length);
        let (total, room) =
            (lengths().sum::<u32>(), lengths().max().unwrap_or(0).div_ceil(SPACING));
        let (total, stretches) = (total as usize, blocks.len() * room as usize);
        let (keys, links) = (self.keys.of(total)?, self.links.of(total)?);
        let arguments = UnsortArguments {
            blocks: described.pointer(),
            bytes: bytes.pointer(),
            keys: keys.pointer(),
            links: links.pointer(),
            stretches: self.stretches.of(stretches)?.pointer(),
            gaps: self.gaps.pointer(),
            count: blocks.len() as u32,
            stretch_room: room,
        };
        // SAFETY: the arrays were just sized as the layout says.
        unsafe {
            self.key_columns.launch(stretches, &arguments)?;
            self.sort.of(total)?.sort((keys, links), total, 8 + bits_for(blocks.len()))?;
            self.measure_stretches.launch(stretches.div_ceil(THREADS as usize), &arguments)?;
            self.place_stretches.launch(blocks.len(), &arguments)?;
            self.spell_stretches.launch(stretches.div_ceil(THREADS as usize), &arguments)?;
            self.complete_blocks.launch(blocks.len(), &arguments)
        }
    }
}

pub struct BatchDecoder {
    /// How many candidates a batch may have, and the size of their spans at which it must end.
    pub most_blocks: usize,
    pub most_input: usize,
    read_symbols: Kernel<DecodingArguments>,
    permute_pieces: Kernel<DecodingArguments>,
    compose_lists: Kernel<DecodingArguments>,
    spell_pieces: Kernel<DecodingArguments>,
    unsort: Unsort,
    blocks: Room<CodedBlock>,
    input: Room<u8>,
    selectors: Room<u8>,
    tables: Room<CodeTable>,
    symbols: Room<u16>,
    marks: Room<u32>,
    lists: Room<u8>,
    bytes: Room<u8>,
}

impl BatchDecoder {
    /// Sets up for up to `wanted` candidates at a time, in spans of at most `span_bytes`.
    pub fn new(device: &Device, wanted: usize, span_bytes: usize) -> Result<Self> {
        let most_blocks = blocks_that_fit(device, wanted, BLOCK_BYTES, span_bytes)?;
        let kernel = |name, threads| Kernel::load(device, &DECODE, name, threads);
        Ok(Self {
            most_blocks,
            most_input: MOST_INPUT_BYTES.min(most_blocks * INPUT_SHARE),
            read_symbols: kernel("bzip2_read_symbols", 32)?,
            permute_pieces: kernel("bzip2_permute_pieces", PIECE_THREADS)?,
            compose_lists: kernel("bzip2_compose_lists", THREADS)?,
            spell_pieces: kernel("bzip2_spell_pieces", PIECE_THREADS)?,
            unsort: Unsort::new(device)?,
            blocks: Room::new(device),
            input: Room::new(device),
            selectors: Room::new(device),
            tables: Room::new(device),
            symbols: Room::new(device),
            marks: Room::new(device),
            lists: Room::new(device),
            bytes: Room::new(device),
        })
    }

    /// Gives each candidate's block, or whether it is damaged or only runs past its span.
    pub fn decode(&mut self, candidates: &[Candidate]) -> Result<Vec<Result<Packed, Fault>>> {
        let (mut upload, mut sent) = (Upload::default(), None);
        let read_header = |candidate: &Candidate| {
            let span = &candidate.span;
            let mut bits = candidate.bits();
            let start = bits.position;
            let header = Header::read(&mut bits);
            let header = if bits.overran() { Err(Fault::Cut) } else { header }?;
            if sent.replace(Arc::as_ptr(span)) != Some(Arc::as_ptr(span)) {
                upload.input.extend_from_slice(&span.bytes);
            }
            let base = 8 * (upload.input.len() - span.bytes.len());
            upload.add(&header, base + bits.position);
            Ok((upload.blocks.len() - 1, base + start, header.crc))
        };
        let headers = Vec::from_iter(candidates.iter().map(read_header));
        let blocks = self.run(upload)?;
        let fetch = |header: Result<(usize, usize, u32), Fault>| {
            let (block, start, crc) = match header {
                Ok((number, start, crc)) => (&blocks[number], start, crc),
                Err(fault) => return Ok(Err(fault)),
            };
            let range = block.start as usize..(block.start + block.length) as usize;
            Ok(match block.verdict {
                VERDICT_READ => {
                    let bytes = self.bytes.of(range.end)?.to_vec(range)?;
                    Ok(Packed { bytes, bits: block.bit as usize - start, crc })
                }
                VERDICT_CUT => Err(Fault::Cut),
                _ => Err(Fault::Damaged("its symbols break a rule")),
            })
        };
        headers.into_iter().map(fetch).collect()
    }

    /// Leaves the blocks' bytes on the device, and says where they are.
    fn run(&mut self, mut upload: Upload) -> Result<Vec<CodedBlock>> {
        let Some(groups) = upload.blocks.iter().map(|block| block.selectors as usize).max() else {
            return Ok(Vec::new());
        };
        // Each symbol but the end stands for a byte or more.
        let pieces_each = MOST_BLOCK_BYTES.min(groups * GROUP).div_ceil(PIECE as usize);
        let (count, pieces) = (upload.blocks.len(), upload.blocks.len() * pieces_each);
        upload.input.resize(upload.input.len() + 4 * INPUT_SLACK_WORDS as usize, 0);
        let described = self.blocks.holding(&upload.blocks)?;
        let mut arguments = DecodingArguments {
            blocks: described.pointer(),
            input: bytemuck::cast(self.input.holding(&upload.input)?.pointer()),
            selectors: self.selectors.holding(&upload.selectors)?.pointer(),
            tables: self.tables.holding(&upload.tables)?.pointer(),
            symbols: self.symbols.of(PIECE as usize * pieces)?.pointer(),
            marks: self.marks.of(pieces)?.pointer(),
            lists: self.lists.of(256 * pieces)?.pointer(),
            last: Zeroable::zeroed(),
            count: count as u32,
            pieces: pieces_each as u32,
        };
        // SAFETY: the arrays were just sized as the layout says, and it does not use `last`.
        unsafe { self.read_symbols.launch(count, &arguments)? };

        let (mut blocks, mut total) = (described.to_vec(0..count)?, 0);
        for block in &mut blocks {
            block.start = total;
            total += block.length;
        }
        if total > 0 {
            described.write(0, &blocks)?;
            let bytes = self.bytes.of(total as usize)?;
            arguments.last = bytes.pointer();
            // SAFETY: as above, and the first kernel checked each block's length and origin.
            unsafe {
                self.permute_pieces.launch(pieces.div_ceil(PIECE_THREADS as usize), &arguments)?;
                self.compose_lists.launch(count, &arguments)?;
                self.spell_pieces.launch(pieces.div_ceil(PIECE_THREADS as usize), &arguments)?;
                self.unsort.run((&blocks, described), bytes)?;
            }
        }
        Ok(blocks)
    }
}
