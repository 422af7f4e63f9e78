//! Drives `kernels/bzip2_symbols.cu`.

use gpu::primitives::Scan;
use gpu::{Buffer, Kernel, Module, Pointer, Result};

use super::{Room, Supply};
use crate::layout::{PIECE, PIECE_ROOM, PIECE_THREADS, PlainBatch, SymbolArguments, THREADS};

static MODULE: Module = gpu::module!("bzip2_symbols");

pub struct Symbols {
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
    /// The device memory for a position.
    pub const POSITION_BYTES: usize = 3;

    /// Sets up for batches of at most `positions`.
    pub(super) fn new(supply: Supply<'_>, positions: usize) -> Result<Self> {
        let device = supply.device;
        let kernel = |name, threads| Kernel::load(device, &MODULE, name, threads);
        let pieces = positions / PIECE as usize;
        Ok(Self {
            stamp_pieces: kernel("bzip2_stamp_pieces", THREADS)?,
            carry_stamps: kernel("bzip2_carry_stamps", THREADS)?,
            list_pieces: kernel("bzip2_list_pieces", THREADS)?,
            rank_pieces: kernel("bzip2_rank_pieces", PIECE_THREADS)?,
            join_pieces: kernel("bzip2_join_pieces", PIECE_THREADS)?,
            scan: Scan::new(device, pieces + 1)?,
            total: Buffer::new(device, 1)?,
            stamps: supply.room(256 * pieces)?,
            lists: supply.room(256 * pieces)?,
            run_starts: supply.room(pieces)?,
            staged: supply.room(PIECE_ROOM as usize * pieces)?,
            counts: supply.room(pieces + 1)?,
        })
    }

    /// # Safety
    /// The batch describes its blocks truly, and both arrays have an item for each position.
    pub unsafe fn run(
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
            self.rank_pieces.run(pieces.div_ceil(PIECE_THREADS as usize), &arguments)?;
            self.scan.exclusive_sums(counts, pieces + 1, &mut self.total)?;
            self.join_pieces.launch(pieces, &arguments)
        }
    }
}
