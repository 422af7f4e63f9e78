//! Has `kernels/bzip2_samples.cu` list a batch's samples, and drives the rounds of `kernels/bzip2_sort.cu`.

use gpu::primitives::{Scan, Sort};
use gpu::{Buffer, Device, Kernel, Module, Pointer, Result};

use super::{Supply, grown};
use crate::layout::{
    KEY_BYTES, PIECE, PlainBatch, RANK_BITS, RotationArguments, SMALL_GROUP, SMALL_TILE, THREADS,
    WARP_SHARE,
};

pub(super) static SAMPLES: Module = gpu::module!("bzip2_samples");
static SORT: Module = gpu::module!("bzip2_sort");

/// How many bits the numbers below `count` need.
fn bits_for(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

/// The arrays of [`RotationArguments`] that a lane does not need. A pair is this round's and the next's.
struct Lists {
    sort: Sort<u64>,
    piece_samples: Buffer<u32>,
    ranks: Buffer<u32>,
    keys: Buffer<u64>,
    numbers: [Buffer<u32>; 2],
    groups: Buffer<u32>,
    shifts: [Buffer<u32>; 2],
    large_tallies: Buffer<u32>,
    small_tallies: Buffer<u32>,
    members: [Buffer<u64>; 2],
    small_keys: Buffer<u32>,
}

impl Lists {
    /// Every position may be a sample.
    fn new(device: &Device, positions: usize) -> Result<Self> {
        let words = |each: u32| Buffer::new(device, positions.div_ceil(each as usize));
        Ok(Self {
            sort: Sort::new(device, positions)?,
            piece_samples: Buffer::new(device, positions / PIECE as usize + 1)?,
            ranks: words(1)?,
            keys: Buffer::new(device, positions)?,
            numbers: [words(1)?, words(1)?],
            groups: words(1)?,
            shifts: [words(SMALL_GROUP)?, words(SMALL_GROUP)?],
            large_tallies: words(WARP_SHARE)?,
            small_tallies: words(WARP_SHARE)?,
            members: [Buffer::new(device, positions)?, Buffer::new(device, positions)?],
            small_keys: words(1)?,
        })
    }
}

pub struct SampleSort {
    count_samples: Kernel<RotationArguments>,
    first_keys: Kernel<RotationArguments>,
    large_keys: Kernel<RotationArguments>,
    small_keys: Kernel<RotationArguments>,
    tally_ties: Kernel<RotationArguments>,
    rank_samples: Kernel<RotationArguments>,
    part_groups: Kernel<RotationArguments>,
    scan: Scan,
    large_count: Buffer<u32>,
    small_count: Buffer<u32>,
    most_positions: usize,
    lists: Option<Lists>,
}

impl SampleSort {
    /// Its device memory, for batches of at most `positions`.
    pub fn bytes(positions: usize) -> usize {
        /// Those of the other lists, with one for all that are short.
        const POSITION_BYTES: usize = 45;
        POSITION_BYTES * positions + Sort::<u64>::bytes(positions)
    }

    /// Sets up for batches of at most `positions`.
    pub(super) fn new(supply: Supply<'_>, positions: usize) -> Result<Self> {
        let device = supply.device;
        let kernel = |module, name| Kernel::load(device, module, name, THREADS);
        Ok(Self {
            count_samples: kernel(&SAMPLES, "bzip2_count_samples")?,
            first_keys: kernel(&SAMPLES, "bzip2_first_keys")?,
            large_keys: kernel(&SORT, "bzip2_large_keys")?,
            small_keys: kernel(&SORT, "bzip2_small_keys")?,
            tally_ties: kernel(&SORT, "bzip2_tally_ties")?,
            rank_samples: kernel(&SORT, "bzip2_rank_samples")?,
            part_groups: kernel(&SORT, "bzip2_part_groups")?,
            scan: Scan::new(device, positions.div_ceil(WARP_SHARE as usize))?,
            large_count: Buffer::new(device, 1)?,
            small_count: Buffer::new(device, 1)?,
            most_positions: positions,
            lists: supply.at_once.then(|| Lists::new(device, positions)).transpose()?,
        })
    }

    /// Fills in `sorted_samples` and what the blocks say of their samples, and waits for that. It
    /// overwrites `samples`.
    ///
    /// # Safety
    /// The batch describes its blocks truly, the three arrays have an item for each position, and
    /// no other stream is still at work on any of them.
    pub unsafe fn run(
        &mut self,
        batch: PlainBatch,
        text: Pointer<u8>,
        samples: Pointer<u32>,
        sorted_samples: Pointer<u32>,
    ) -> Result<()> {
        let positions = (batch.count * batch.stride) as usize;
        let pieces = positions / PIECE as usize;
        let threads = THREADS as usize;
        let kept = self.lists.take().filter(|lists| lists.keys.len() >= positions);
        let new = || Lists::new(self.large_count.device(), grown(positions, self.most_positions));
        let lists = self.lists.insert(kept.map_or_else(new, Ok)?);
        let next_count = self.small_count.pointer();
        let common_arguments = |lists: &Lists| RotationArguments {
            batch,
            text,
            piece_samples: lists.piece_samples.pointer(),
            samples,
            ranks: lists.ranks.pointer(),
            sorted_samples,
            keys: lists.keys.pointer(),
            numbers: lists.numbers[0].pointer(),
            next_numbers: lists.numbers[1].pointer(),
            groups: lists.groups.pointer(),
            shifts: lists.shifts[0].pointer(),
            next_shifts: lists.shifts[1].pointer(),
            large_tallies: lists.large_tallies.pointer(),
            small_tallies: lists.small_tallies.pointer(),
            members: lists.members[0].pointer(),
            next_members: lists.members[1].pointer(),
            small_keys: lists.small_keys.pointer(),
            next_count,
            count: 0,
            small_count: 0,
            depth: 0,
            group_shift: 8 * KEY_BYTES,
        };

        lists.piece_samples.zero(pieces..pieces + 1)?;
        // SAFETY: the caller vouches for its arrays, and the lists have room for all positions.
        unsafe {
            self.count_samples.launch(pieces, &common_arguments(lists))?;
            self.scan.exclusive_sums(
                &mut lists.piece_samples,
                pieces + 1,
                &mut self.large_count,
            )?;
            self.first_keys.launch(pieces, &common_arguments(lists))?;
        }
        let mut count = self.large_count.get(0)? as usize;
        let mut small = 0usize;
        let mut depth = 0;
        while count + small > 0 {
            let mut arguments = RotationArguments {
                count: count as u32,
                small_count: small as u32,
                depth,
                ..common_arguments(lists)
            };
            let shares = count.div_ceil(WARP_SHARE as usize);
            // SAFETY: the lists have room for all positions, and the last round filled them in.
            unsafe {
                let mut groups = batch.count as usize;
                if depth > 0 {
                    self.large_keys.launch(count.div_ceil(threads), &arguments)?;
                    self.small_keys.launch(small.div_ceil(threads), &arguments)?;
                    arguments.group_shift = RANK_BITS;
                    groups = count / SMALL_GROUP as usize;
                }
                depth = (2 * depth).max(1);
                arguments.depth = depth;
                if count > 0 {
                    let bits = arguments.group_shift + bits_for(groups);
                    lists.sort.sort((&mut lists.keys, &mut lists.numbers[0]), count, bits)?;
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
                    self.rank_samples.launch(shares.div_ceil(threads / 32), &arguments)?;
                } else {
                    self.small_count.zero(0..1)?;
                }
                self.part_groups.launch(small.div_ceil(SMALL_TILE as usize), &arguments)?;
            }
            if count > 0 {
                count = self.large_count.get(0)? as usize;
            }
            small = self.small_count.get(0)? as usize;
            lists.numbers.swap(0, 1);
            lists.shifts.swap(0, 1);
            lists.members.swap(0, 1);
        }
        Ok(())
    }
}
