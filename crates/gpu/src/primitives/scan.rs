//! Prefix sums and compaction.

use crate::layout::{CompactArguments, SCAN_THREADS, SCAN_TILE, ScanArguments};
use crate::{Buffer, Device, Kernel, Module, Pointer, Result};

pub(super) static MODULE: Module = crate::module!("scan");
const TILE: usize = SCAN_TILE as usize;

/// The memory through which a kernel's blocks pass running totals; see `kernels/chain.cuh`.
pub struct Chain(Buffer<u64>);

impl Chain {
    /// Room for `tiles` tiles.
    pub fn new(device: &Device, tiles: usize) -> Result<Self> {
        Buffer::new(device, 1 + tiles).map(Self)
    }

    /// Readies the chain for one launch over at most `tiles` tiles.
    pub fn reset(&mut self, tiles: usize) -> Result<Pointer<u64>> {
        self.0.zero(0..1 + tiles).map(|()| self.0.pointer())
    }

    /// A second chain after a first of `tiles` tiles, if it was readied for twice that and one more.
    pub fn second(&self, tiles: usize) -> Pointer<u64> {
        self.0.pointer_at(1 + tiles)
    }
}

/// Prefix sums and compaction of 32-bit words.
pub struct Scan {
    sums: Kernel<ScanArguments>,
    compact: Kernel<CompactArguments>,
    chain: Chain,
    resident_blocks: usize,
}

impl Scan {
    /// Sets up for at most `capacity` words, which is less than 2^31.
    pub fn new(device: &Device, capacity: usize) -> Result<Self> {
        assert!(capacity < 1 << 31);
        Ok(Self {
            sums: Kernel::load(device, &MODULE, "exclusive_sums", SCAN_THREADS)?,
            compact: Kernel::load(device, &MODULE, "compact", SCAN_THREADS)?,
            chain: Chain::new(device, capacity / TILE + 1)?,
            resident_blocks: device.info().multiprocessors as usize * 4,
        })
    }

    /// Replaces each of the first `count` values by the wrapping sum of those before it, and
    /// writes the sum of all to `total[0]`.
    pub fn exclusive_sums(
        &mut self,
        values: &mut Buffer<u32>,
        count: usize,
        total: &mut Buffer<u32>,
    ) -> Result<()> {
        assert!(count <= values.len() && !total.is_empty());
        let tiles = count / TILE + 1;
        let arguments = ScanArguments {
            values: values.pointer(),
            total: total.pointer(),
            chain: self.chain.reset(tiles)?,
            count: count as u64,
        };
        // SAFETY: the lengths were checked above, and the chain's by `reset`.
        unsafe { self.sums.launch(tiles, &arguments) }
    }

    /// Lists in order the indices of the words whose bits under `mask` equal `wanted`, among the
    /// first `count[0]`, and writes how many there are to `kept[0]`.
    ///
    /// # Safety
    /// `count[0]` is at most `most`.
    pub unsafe fn compact(
        &mut self,
        (words, count): (&Buffer<u32>, &Buffer<u32>),
        most: usize,
        (mask, wanted): (u32, u32),
        (indices, kept): (&mut Buffer<u32>, &mut Buffer<u32>),
    ) -> Result<()> {
        assert!(most <= words.len().min(indices.len()) && !count.is_empty() && !kept.is_empty());
        let tiles = most / TILE + 1;
        let arguments = CompactArguments {
            words: words.pointer(),
            count: count.pointer(),
            indices: indices.pointer(),
            kept: kept.pointer(),
            chain: self.chain.reset(tiles)?,
            mask,
            wanted,
        };
        // SAFETY: everything has room for `most` words, and the caller vouches for the count.
        unsafe { self.compact.launch(tiles.min(self.resident_blocks), &arguments) }
    }
}
