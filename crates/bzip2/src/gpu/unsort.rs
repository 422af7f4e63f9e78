//! Drives `kernels/bzip2_unsort.cu`.

use gpu::{Buffer, Kernel, Module, Pointer, Result};

use super::{Room, Supply};
use crate::cpu::GAPS;
use crate::layout::{CodedBlock, LINK_TILE, SPACING, STRETCH_THREADS, THREADS, UnsortArguments};

static MODULE: Module = gpu::module!("bzip2_unsort");

pub struct Unsort {
    count_bytes: Kernel<UnsortArguments>,
    place_bytes: Kernel<UnsortArguments>,
    link_rows: Kernel<UnsortArguments>,
    measure_stretches: Kernel<UnsortArguments>,
    place_stretches: Kernel<UnsortArguments>,
    spell_stretches: Kernel<UnsortArguments>,
    complete_blocks: Kernel<UnsortArguments>,
    gaps: Buffer<u16>,
    counts: Room<u32>,
    stretches: Room<u64>,
    places: Room<u32>,
}

impl Unsort {
    /// The device memory for a row.
    pub const ROW_BYTES: usize = 1;

    /// Sets up for batches of at most `rows`.
    pub(super) fn new(supply: Supply<'_>, rows: usize) -> Result<Self> {
        let device = supply.device;
        let kernel = |name, threads| Kernel::load(device, &MODULE, name, threads);
        let spacing = SPACING as usize;
        Ok(Self {
            count_bytes: kernel("bzip2_count_bytes", 32)?,
            place_bytes: kernel("bzip2_place_bytes", THREADS)?,
            link_rows: kernel("bzip2_link_rows", 32)?,
            measure_stretches: kernel("bzip2_measure_stretches", STRETCH_THREADS)?,
            place_stretches: kernel("bzip2_place_stretches", THREADS)?,
            spell_stretches: kernel("bzip2_spell_stretches", STRETCH_THREADS)?,
            complete_blocks: kernel("bzip2_complete_blocks", THREADS)?,
            gaps: Buffer::from_slice(device, &GAPS)?,
            counts: supply.room(rows / LINK_TILE as usize * 256)?,
            stretches: supply.room(rows / spacing)?,
            places: supply.room(rows / spacing)?,
        })
    }

    /// Turns the last columns in `bytes` into the blocks.
    ///
    /// # Safety
    /// There are `count` blocks, each no longer than `stride` and with its origin within it. That
    /// is a multiple of `LINK_TILE`, and both arrays have as many items for each.
    pub unsafe fn run(
        &mut self,
        blocks: Pointer<CodedBlock>,
        count: usize,
        stride: usize,
        bytes: Pointer<u8>,
        links: Pointer<u32>,
    ) -> Result<()> {
        let spacing = SPACING as usize;
        let tiles = count * stride / LINK_TILE as usize;
        let stretches = count * stride / spacing;
        let arguments = UnsortArguments {
            blocks,
            bytes,
            links,
            counts: self.counts.of(256 * tiles)?.pointer(),
            stretches: self.stretches.of(stretches)?.pointer(),
            places: self.places.of(stretches)?.pointer(),
            gaps: self.gaps.pointer(),
            stride: stride as u64,
        };
        // SAFETY: the other arrays were just sized as the layout says.
        unsafe {
            self.count_bytes.launch(tiles, &arguments)?;
            self.place_bytes.launch(count, &arguments)?;
            self.link_rows.launch(tiles, &arguments)?;
            self.measure_stretches.launch(stretches / STRETCH_THREADS as usize, &arguments)?;
            self.place_stretches.launch(count, &arguments)?;
            self.spell_stretches.launch(stretches / STRETCH_THREADS as usize, &arguments)?;
            self.complete_blocks.launch(count, &arguments)
        }
    }
}
