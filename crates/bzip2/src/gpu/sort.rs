//! Drives the rounds of `kernels/bzip2_sort.cu`.

use gpu::primitives::Scan;
use gpu::{Buffer, Device, Kernel, Module, Pointer, Result};

use super::{Room, SortRoom, bits_for};
use crate::layout::{FIRST_DEPTH, PlainBatch, RANK_BITS, RotationArguments, THREADS, WARP_SHARE};

static MODULE: Module = gpu::module!("bzip2_sort");
const WARPS: usize = THREADS as usize / 32;

pub struct RotationSort {
    first_keys: Kernel<RotationArguments>,
    tally_ties: Kernel<RotationArguments>,
    rank_rotations: Kernel<RotationArguments>,
    next_keys: Kernel<RotationArguments>,
    sort: SortRoom<u64>,
    scan: Scan,
    total: Buffer<u32>,
    keys: Room<u64>,
    /// Positions and rows, twice, then groups and tallies.
    lists: [Room<u32>; 6],
}

impl RotationSort {
    /// Sets up for batches of at most `positions`.
    pub fn new(device: &Device, positions: usize) -> Result<Self> {
        let kernel = |name| Kernel::load(device, &MODULE, name, THREADS);
        Ok(Self {
            first_keys: kernel("bzip2_first_keys")?,
            tally_ties: kernel("bzip2_tally_ties")?,
            rank_rotations: kernel("bzip2_rank_rotations")?,
            next_keys: kernel("bzip2_next_keys")?,
            sort: SortRoom(device.clone(), None),
            scan: Scan::new(device, positions.div_ceil(WARP_SHARE as usize))?,
            total: Buffer::new(device, 1)?,
            keys: Room::new(device),
            lists: std::array::from_fn(|_| Room::new(device)),
        })
    }

    /// Sorts a batch whose blocks have `count` bytes in all, and fills in `ranks` and `last`.
    ///
    /// # Safety
    /// The batch describes its blocks truly, and the three arrays have an item for each position.
    pub unsafe fn run(
        &mut self,
        (batch, mut count): (PlainBatch, usize),
        text: Pointer<u8>,
        (ranks, last): (Pointer<u32>, Pointer<u8>),
    ) -> Result<()> {
        let shares = |count: usize| count.div_ceil(WARP_SHARE as usize);
        let [positions, rows, tied_positions, tied_rows, groups, tallies] = &mut self.lists;
        let mut list = (positions.of(count)?, rows.of(count)?);
        let mut tied = (tied_positions.of(count)?, tied_rows.of(count)?);
        let (groups, tallies) = (groups.of(count)?.pointer(), tallies.of(shares(count))?);
        let (keys, sort) = (self.keys.of(count)?, self.sort.of(count)?);
        let mut depth = FIRST_DEPTH;
        let mut bits = 8 * FIRST_DEPTH + bits_for(batch.count as usize);
        for round in 0.. {
            let mut arguments = RotationArguments {
                batch,
                text,
                ranks,
                last,
                keys: keys.pointer(),
                positions: list.0.pointer(),
                rows: list.1.pointer(),
                tied_positions: tied.0.pointer(),
                tied_rows: tied.1.pointer(),
                groups,
                tallies: tallies.pointer(),
                count: count as u32,
                depth,
            };
            // SAFETY: the lists have room for the first count, and later ones are no greater.
            unsafe {
                if round == 0 {
                    let blocks = batch.count * batch.stride / THREADS;
                    self.first_keys.launch(blocks as usize, &arguments)?;
                } else {
                    self.next_keys.launch(count.div_ceil(THREADS as usize), &arguments)?;
                    depth *= 2;
                }
                arguments.depth = depth;
                sort.sort((keys, list.0), count, bits)?;
                self.tally_ties.launch(shares(count).div_ceil(WARPS), &arguments)?;
                self.scan.exclusive_sums(tallies, shares(count), &mut self.total)?;
                self.rank_rotations.launch(shares(count).div_ceil(WARPS), &arguments)?;
            }
            count = self.total.get(0)? as usize;
            if count == 0 {
                break;
            }
            std::mem::swap(&mut list, &mut tied);
            bits = RANK_BITS + bits_for(count);
        }
        Ok(())
    }
}
