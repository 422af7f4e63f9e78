//! Drives the rounds of `kernels/bzip2_sort.cu`.

use gpu::primitives::{Scan, Sort};
use gpu::{Buffer, Device, Kernel, Module, Pointer, Result};

use super::{Supply, grown};
use crate::layout::{
    FIRST_DEPTH, PlainBatch, RANK_BITS, RotationArguments, SMALL_GROUP, SMALL_TILE, THREADS,
    WARP_SHARE,
};

static MODULE: Module = gpu::module!("bzip2_sort");

/// How many bits the numbers below `count` need.
fn bits_for(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

/// The arrays of [`RotationArguments`]. A pair is this round's and the next's.
struct Lists {
    sort: Sort<u64>,
    keys: Buffer<u64>,
    positions: [Buffer<u32>; 2],
    groups: Buffer<u32>,
    shifts: [Buffer<u32>; 2],
    large_tallies: Buffer<u32>,
    small_tallies: Buffer<u32>,
    members: [Buffer<u64>; 2],
    small_keys: Buffer<u32>,
}

impl Lists {
    fn new(device: &Device, positions: usize) -> Result<Self> {
        let words = |each: u32| Buffer::new(device, positions.div_ceil(each as usize));
        Ok(Self {
            sort: Sort::new(device, positions)?,
            keys: Buffer::new(device, positions)?,
            positions: [words(1)?, words(1)?],
            groups: words(1)?,
            shifts: [words(SMALL_GROUP)?, words(SMALL_GROUP)?],
            large_tallies: words(WARP_SHARE)?,
            small_tallies: words(WARP_SHARE)?,
            members: [Buffer::new(device, positions)?, Buffer::new(device, positions)?],
            small_keys: words(1)?,
        })
    }
}

pub struct RotationSort {
    first_keys: Kernel<RotationArguments>,
    large_keys: Kernel<RotationArguments>,
    small_keys: Kernel<RotationArguments>,
    tally_ties: Kernel<RotationArguments>,
    rank_rotations: Kernel<RotationArguments>,
    part_groups: Kernel<RotationArguments>,
    scan: Scan,
    large_count: Buffer<u32>,
    small_count: Buffer<u32>,
    most_positions: usize,
    lists: Option<Lists>,
}

impl RotationSort {
    /// The device memory for a position.
    pub const POSITION_BYTES: usize = 53;

    /// Sets up for batches of at most `positions`.
    pub(super) fn new(supply: Supply<'_>, positions: usize) -> Result<Self> {
        let device = supply.device;
        let kernel = |name| Kernel::load(device, &MODULE, name, THREADS);
        Ok(Self {
            first_keys: kernel("bzip2_first_keys")?,
            large_keys: kernel("bzip2_large_keys")?,
            small_keys: kernel("bzip2_small_keys")?,
            tally_ties: kernel("bzip2_tally_ties")?,
            rank_rotations: kernel("bzip2_rank_rotations")?,
            part_groups: kernel("bzip2_part_groups")?,
            scan: Scan::new(device, positions.div_ceil(WARP_SHARE as usize))?,
            large_count: Buffer::new(device, 1)?,
            small_count: Buffer::new(device, 1)?,
            most_positions: positions,
            lists: supply.at_once.then(|| Lists::new(device, positions)).transpose()?,
        })
    }

    /// Sorts a batch whose blocks have `count` bytes in all, and fills in `ranks` and `last`.
    ///
    /// # Safety
    /// The batch describes its blocks truly, and the three arrays have an item for each position.
    pub unsafe fn run(
        &mut self,
        batch: PlainBatch,
        mut count: usize,
        text: Pointer<u8>,
        ranks: Pointer<u32>,
        last: Pointer<u8>,
    ) -> Result<()> {
        let positions = (batch.count * batch.stride) as usize;
        let threads = THREADS as usize;
        let kept = self.lists.take().filter(|lists| lists.keys.len() >= positions);
        let new = || Lists::new(self.large_count.device(), grown(positions, self.most_positions));
        let lists = self.lists.insert(kept.map_or_else(new, Ok)?);
        let mut depth = 0;
        let mut small = 0usize;
        while count + small > 0 {
            let mut arguments = RotationArguments {
                batch,
                text,
                ranks,
                last,
                keys: lists.keys.pointer(),
                positions: lists.positions[0].pointer(),
                next_positions: lists.positions[1].pointer(),
                groups: lists.groups.pointer(),
                shifts: lists.shifts[0].pointer(),
                next_shifts: lists.shifts[1].pointer(),
                large_tallies: lists.large_tallies.pointer(),
                small_tallies: lists.small_tallies.pointer(),
                members: lists.members[0].pointer(),
                next_members: lists.members[1].pointer(),
                small_keys: lists.small_keys.pointer(),
                next_count: self.small_count.pointer(),
                count: count as u32,
                small_count: small as u32,
                depth,
                group_shift: if depth == 0 { 8 * FIRST_DEPTH } else { RANK_BITS },
            };
            let shares = count.div_ceil(WARP_SHARE as usize);
            // SAFETY: the lists have room for all positions, and the last round filled them in.
            unsafe {
                let bits = if depth == 0 {
                    self.first_keys.launch(positions / threads, &arguments)?;
                    8 * FIRST_DEPTH + bits_for(batch.count as usize)
                } else {
                    self.large_keys.launch(count.div_ceil(threads), &arguments)?;
                    self.small_keys.launch(small.div_ceil(threads), &arguments)?;
                    RANK_BITS + bits_for(count / SMALL_GROUP as usize)
                };
                depth = FIRST_DEPTH.max(2 * depth);
                arguments.depth = depth;
                if count > 0 {
                    lists.sort.sort((&mut lists.keys, &mut lists.positions[0]), count, bits)?;
                    self.tally_ties.launch(shares.div_ceil(threads / 32), &arguments)?;
                    self.scan.exclusive_sums(
                        &mut lists.large_tallies,
                        shares,
                        &mut self.large_count,
                    )?;
                    self.scan.exclusive_sums(
                        &mut lists.small_tallies,
                        shares,
                        &mut self.small_count,
                    )?;
                    self.rank_rotations.launch(shares.div_ceil(threads / 32), &arguments)?;
                } else {
                    self.small_count.zero(0..1)?;
                }
                self.part_groups.launch(small.div_ceil(SMALL_TILE as usize), &arguments)?;
            }
            if count > 0 {
                count = self.large_count.get(0)? as usize;
            }
            small = self.small_count.get(0)? as usize;
            lists.positions.swap(0, 1);
            lists.shifts.swap(0, 1);
            lists.members.swap(0, 1);
        }
        Ok(())
    }
}
