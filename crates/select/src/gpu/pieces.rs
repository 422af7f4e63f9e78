//! The host side of `kernels/pieces.cu`: ranks of rows that several blocks share, and top-k for a large k.

use gpu::primitives::Sort;
use gpu::{Buffer, Device, Kernel, Module, Pointer, Result};

use super::quantiles::{Asked, Questions};
use super::rows::{DeviceRows, Winners};
use crate::layout::*;

static MODULE: Module = gpu::module!("pieces");

const DIGITS: usize = 1 << BLOCK_DIGIT_BITS;
/// The bytes that a winner takes while it is sorted.
pub const WINNER_BYTES: usize = 24;
/// A sort of more winners at once is no faster for each.
const BATCH_WINNERS: usize = 1 << 25;

pub fn load_kernels(device: &Device) -> Result<()> {
    Kernel::<DigitArguments>::load(device, &MODULE, "choose_digits", PIECE_THREADS).map(drop)
}

/// The memory of a search for some ranks of each row.
pub struct Search {
    /// After the search, how many equal keys come before each slot's.
    ranks: Buffer<u32>,
    counts: Buffer<u32>,
}

impl Search {
    pub fn new(rows: &DeviceRows<'_>, width: usize) -> Result<Self> {
        let slots = rows.count() * width;
        Ok(Self {
            ranks: Buffer::new(rows.device, slots)?,
            counts: Buffer::zeroed(rows.device, slots * DIGITS)?,
        })
    }

    /// # Safety
    /// As for [`DeviceRows::ranks`]. It was made for at least so many slots.
    pub unsafe fn run(
        &self,
        rows: &DeviceRows<'_>,
        slots: Pointer<u64>,
        width: usize,
    ) -> Result<()> {
        let name = format!("count_piece_{}", rows.key_bits());
        let count_piece = Kernel::load(rows.device, &MODULE, &name, PIECE_THREADS)?;
        let choose_digits = Kernel::load(rows.device, &MODULE, "choose_digits", PIECE_THREADS)?;
        let pieces = rows.pieces(1);
        let mut unknown_bits = 8 * rows.rows.coding.width as u32;
        while unknown_bits > 0 {
            let arguments = DigitArguments {
                rows: rows.rows,
                slots,
                ranks: self.ranks.pointer(),
                counts: self.counts.pointer(),
                width: width as u32,
                pieces: pieces as u32,
                unknown_bits,
                later_bits: unknown_bits.saturating_sub(BLOCK_DIGIT_BITS),
            };
            // SAFETY: the caller vouches for the slots, and each pass leaves the counts at zero.
            unsafe {
                count_piece.launch(rows.count() * pieces * width, &arguments)?;
                choose_digits.launch(rows.count() * width, &arguments)?;
            }
            unknown_bits = arguments.later_bits;
        }
        Ok(())
    }
}

/// The memory that sorts the winners of a batch of rows.
pub struct WinnerSort {
    search: Search,
    bounds: Buffer<u64>,
    tallies: Buffer<u32>,
    keys: Buffer<u64>,
    places: Buffer<u32>,
    sort: Sort<u64>,
}

impl WinnerSort {
    pub fn new(rows: &DeviceRows<'_>, k: usize) -> Result<Self> {
        let device = rows.device;
        // A last batch of fewer rows cuts them into more pieces, but no more than one row alone would have.
        let alone = DeviceRows { rows: Rows { count: 1, ..rows.rows }, ..*rows };
        Ok(Self {
            search: Search::new(rows, 1)?,
            bounds: Buffer::new(device, rows.count())?,
            tallies: Buffer::new(device, 2 * rows.count() * alone.pieces(1))?,
            keys: Buffer::new(device, rows.count() * k)?,
            places: Buffer::new(device, rows.count() * k)?,
            sort: Sort::new(device, rows.count() * k)?,
        })
    }

    /// # Safety
    /// As for [`DeviceRows::top`]. It was made for at least so many rows.
    pub unsafe fn run(&mut self, rows: &DeviceRows<'_>, k: usize, winners: Winners) -> Result<()> {
        let kernel = |name: &str, threads| Kernel::load(rows.device, &MODULE, name, threads);
        let typed_kernel =
            |name: &str| kernel(&format!("{name}_{}", rows.key_bits()), PIECE_THREADS);
        let pieces = rows.pieces(1);
        let arguments = WinnerArguments {
            rows: rows.rows,
            bounds: self.bounds.pointer(),
            ties: self.search.ranks.pointer(),
            tallies: self.tallies.pointer(),
            keys: self.keys.pointer(),
            places: self.places.pointer(),
            top: winners.values,
            indices: winners.indices,
            k: k as u32,
            pieces: pieces as u32,
        };
        let last_rank = [k as u64 - 1];
        // SAFETY: there is a bound for each row, and room for its tallies and its winners.
        unsafe {
            Questions::new(rows, Asked::Ranks(&last_rank))?.choose_ranks(arguments.bounds)?;
            self.search.run(rows, arguments.bounds, 1)?;
            typed_kernel("tally_winners")?.launch(rows.count() * pieces, &arguments)?;
            typed_kernel("list_winners")?.launch(rows.count() * pieces, &arguments)?;
        }

        let count = rows.count() * k;
        let blocks = count.div_ceil(LOOSE_THREADS as usize);
        let value_bits = 8 * rows.rows.coding.width as u32;
        let row_bits = rows.count().next_power_of_two().ilog2();
        let mut sort = |bits| self.sort.sort((&mut self.keys, &mut self.places), count, bits);
        sort((value_bits + row_bits).min(u64::BITS))?;
        if value_bits + row_bits > u64::BITS {
            // SAFETY: the winners are listed.
            unsafe { kernel("key_winners_by_row", LOOSE_THREADS)?.launch(blocks, &arguments)? };
            sort(row_bits)?;
        }
        // SAFETY: they are sorted, and the caller vouches for their room.
        unsafe { kernel("write_winners", LOOSE_THREADS)?.launch(blocks, &arguments) }
    }
}

/// How many rows to sort the `k` winners of at once.
pub fn batch_rows(all: &DeviceRows<'_>, k: usize) -> usize {
    let affordable = (all.device.capacity() / 4 / WINNER_BYTES).min(BATCH_WINNERS);
    // A winner's place among a batch's values has 32 bits.
    (affordable / k).clamp(1, u32::MAX as usize / all.length()).min(all.count())
}

/// # Safety
/// As for [`DeviceRows::top`]. `k` is below 2^30.
pub unsafe fn sort_winners(all: &DeviceRows<'_>, k: usize, winners: Winners) -> Result<()> {
    let batch = batch_rows(all, k);
    let mut sort = WinnerSort::new(&all.part(0, batch), k)?;
    for first in (0..all.count()).step_by(batch) {
        let before = (first * k) as u64;
        let own = Winners {
            values: Pointer::at(winners.values.address() + before * all.rows.coding.width),
            indices: Pointer::at(winners.indices.address() + before * 8),
        };
        // SAFETY: that is those rows' share of the room.
        unsafe { sort.run(&all.part(first, batch), k, own)? };
    }
    Ok(())
}
