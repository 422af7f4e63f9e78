//! Codes a batch of blocks.

use bytemuck::Zeroable;
use gpu::primitives::Scan;
use gpu::{Buffer, Device, Kernel, Module, Pointer, Result};

use super::sort::RotationSort;
use super::{Room, blocks_that_fit};
use crate::encoder::Coded;
use crate::layout::{
    CODING_THREADS, CodingArguments, LONGEST_CODE, MOST_SYMBOLS, MOST_TABLES, PIECE, PIECE_ROOM,
    PIECE_THREADS, PlainBatch, PlainBlock, SymbolArguments, THREADS,
};
use crate::runs::Block;

static SYMBOLS: Module = gpu::module!("bzip2_symbols");
static TABLES: Module = gpu::module!("bzip2_tables");
static BITS: Module = gpu::module!("bzip2_bits");

/// More positions than this make a batch no faster, and only cost memory on both sides.
const MOST_POSITIONS: usize = 64 << 20;
/// The device memory for one: 46 bytes to sort it, and the rest for its symbol and bits.
const POSITION_BYTES: usize = 56;

/// Room for the longest block and its end.
fn stride_for(length: usize) -> usize {
    (length + 1).next_multiple_of(PIECE as usize)
}

/// The most words that a block can take: each symbol with the longest code and less than a bit of
/// its selector, each length of each table as far as can be from the last, and a header.
fn out_words(stride: usize) -> usize {
    let tables = MOST_TABLES * MOST_SYMBOLS * 2 * LONGEST_CODE;
    (stride * (LONGEST_CODE as usize + 1) + tables as usize + 1024) / 32
}

/// Drives `kernels/bzip2_symbols.cu`.
struct Symbols {
    stamp_pieces: Kernel<SymbolArguments>,
    carry_stamps: Kernel<SymbolArguments>,
    list_pieces: Kernel<SymbolArguments>,
    rank_pieces: Kernel<SymbolArguments>,
    join_pieces: Kernel<SymbolArguments>,
    scan: Scan,
    total: Buffer<u32>,
    stamps: Room<u32>,
    lists: Room<u8>,
    run_starts: Room<u32>,
    staged: Room<u16>,
    counts: Room<u32>,
}

impl Symbols {
    fn new(device: &Device, positions: usize) -> Result<Self> {
        let kernel = |name, threads| Kernel::load(device, &SYMBOLS, name, threads);
        Ok(Self {
            stamp_pieces: kernel("bzip2_stamp_pieces", THREADS)?,
            carry_stamps: kernel("bzip2_carry_stamps", THREADS)?,
            list_pieces: kernel("bzip2_list_pieces", THREADS)?,
            rank_pieces: kernel("bzip2_rank_pieces", PIECE_THREADS)?,
            join_pieces: kernel("bzip2_join_pieces", PIECE_THREADS)?,
            scan: Scan::new(device, positions / PIECE as usize + 1)?,
            total: Buffer::new(device, 1)?,
            stamps: Room::new(device),
            lists: Room::new(device),
            run_starts: Room::new(device),
            staged: Room::new(device),
            counts: Room::new(device),
        })
    }

    /// # Safety
    /// The batch describes its blocks truly, and both arrays have an item for each position.
    unsafe fn run(
        &mut self,
        batch: PlainBatch,
        last: Pointer<u8>,
        symbols: Pointer<u16>,
    ) -> Result<()> {
        let pieces = (batch.count * batch.stride / PIECE) as usize;
        let counts = self.counts.of(pieces + 1)?;
        counts.zero(pieces..pieces + 1)?;
        let arguments = SymbolArguments {
            batch,
            last,
            symbols,
            stamps: self.stamps.of(256 * pieces)?.pointer(),
            lists: self.lists.of(256 * pieces)?.pointer(),
            run_starts: self.run_starts.of(pieces)?.pointer(),
            staged: self.staged.of(PIECE_ROOM as usize * pieces)?.pointer(),
            counts: counts.pointer(),
        };
        // SAFETY: the arrays were just sized as the layout says.
        unsafe {
            self.stamp_pieces.launch(pieces, &arguments)?;
            self.carry_stamps.launch(batch.count as usize, &arguments)?;
            self.list_pieces.launch(pieces, &arguments)?;
            self.rank_pieces.launch(pieces.div_ceil(PIECE_THREADS as usize), &arguments)?;
            self.scan.exclusive_sums(counts, pieces + 1, &mut self.total)?;
            self.join_pieces.launch(pieces, &arguments)
        }
    }
}

pub struct BatchEncoder {
    /// How many blocks a batch may have.
    pub most_blocks: usize,
    rotations: RotationSort,
    ranking: Symbols,
    choose_tables: Kernel<CodingArguments>,
    write_blocks: Kernel<CodingArguments>,
    blocks: Room<PlainBlock>,
    text: Room<u8>,
    ranks: Room<u32>,
    last: Room<u8>,
    symbols: Room<u16>,
    out: Room<u8>,
}

impl BatchEncoder {
    /// Sets up for up to `wanted` blocks at a time, of at most `block_bytes`.
    pub fn new(device: &Device, wanted: usize, block_bytes: usize) -> Result<Self> {
        let stride = stride_for(block_bytes);
        let bytes = POSITION_BYTES * stride + 4 * out_words(0) + size_of::<PlainBlock>();
        let most_blocks =
            blocks_that_fit(device, wanted.min(MOST_POSITIONS / stride), bytes, 1 << 16)?;
        Ok(Self {
            most_blocks,
            rotations: RotationSort::new(device, most_blocks * stride)?,
            ranking: Symbols::new(device, most_blocks * stride)?,
            choose_tables: Kernel::load(device, &TABLES, "bzip2_choose_tables", CODING_THREADS)?,
            write_blocks: Kernel::load(device, &BITS, "bzip2_write_blocks", CODING_THREADS)?,
            blocks: Room::new(device),
            text: Room::new(device),
            ranks: Room::new(device),
            last: Room::new(device),
            symbols: Room::new(device),
            out: Room::new(device),
        })
    }

    /// Codes some blocks, none of which is empty.
    pub fn encode(&mut self, blocks: &[Block]) -> Result<Vec<Coded>> {
        assert!((1..=self.most_blocks).contains(&blocks.len()));
        let stride = stride_for(blocks.iter().map(|block| block.bytes.len()).max().unwrap_or(0));
        let (positions, out_bytes) = (blocks.len() * stride, 4 * out_words(stride));
        let (text, mut described, mut total) = (self.text.of(positions)?, Vec::new(), 0);
        for (number, Block { bytes, crc }) in blocks.iter().enumerate() {
            text.write(number * stride, bytes)?;
            let (length, start) = (bytes.len() as u32, total as u32);
            described.push(PlainBlock { length, start, crc: *crc, ..PlainBlock::zeroed() });
            total += bytes.len();
        }
        let described = self.blocks.holding(&described)?;
        let batch = PlainBatch {
            blocks: described.pointer(),
            count: blocks.len() as u32,
            stride: stride as u32,
        };
        let (ranks, last) =
            (self.ranks.of(positions)?.pointer(), self.last.of(positions)?.pointer());
        let out = self.out.of(blocks.len() * out_bytes)?;
        out.zero(0..blocks.len() * out_bytes)?;
        let arguments = CodingArguments {
            batch,
            ranks,
            symbols: self.symbols.of(positions)?.pointer(),
            // The text is no longer needed by then.
            selectors: text.pointer(),
            out: bytemuck::cast(out.pointer()),
            out_words: out_bytes as u64 / 4,
        };
        // SAFETY: the arrays were just sized as the layout says.
        unsafe {
            self.rotations.run((batch, total), text.pointer(), (ranks, last))?;
            self.ranking.run(batch, last, arguments.symbols)?;
            self.choose_tables.launch(blocks.len(), &arguments)?;
            self.write_blocks.launch(blocks.len(), &arguments)?;
        }
        let fetch = |(number, block): (usize, PlainBlock)| {
            let (start, bits) = (number * out_bytes, block.bits as usize);
            Ok(Coded { bytes: out.to_vec(start..start + bits.div_ceil(8))?, bits })
        };
        described.to_vec(0..blocks.len())?.into_iter().enumerate().map(fetch).collect()
    }
}
