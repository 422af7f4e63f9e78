//! Queues top-k and ranks of many rows, by the kernels that suit their shape. Nothing here waits for the GPU.
//!
//! | Shape | Kernels |
//! |---|---|
//! | Short rows, or most of each is wanted | A block sorts several rows. |
//! | Many middling rows | A warp searches each. |
//! | Long rows | A block searches each. |
//! | A few very long rows | Blocks share each, as `pieces`. |
//! | More is wanted than a block can sort | `pieces` lists it for the device-wide sort. |

use gpu::{Buffer, Device, Kernel, Module, Pointer, Result};

use super::pieces;
use crate::layout::*;

static MODULE: Module = gpu::module!("rows");

const WARP: usize = 32;
/// Up to this length a sort beats a search.
pub const SHORT_ROW: usize = 128;
/// A block reads a longer row faster than a warp does.
pub const MIDDLING_ROW: usize = 8192;
/// A warp is done with a row of this length in about the time of a launch.
const QUICK_ROW: usize = 2048;
/// How many keys a warp can sort.
const WARP_KEYS: usize = WARP * SORTED_ITEMS as usize;
/// So many blocks keep a multiprocessor busy, and leave little idle time at the end.
const BLOCKS: usize = 8;
/// Cutting rows takes more launches, so it must give at least so many pieces.
const FEWEST_PIECES: usize = 4;
/// A block's search for all that it can sort, in a row of this length, takes as long as the device-wide sort.
const CROWDED_ROW: usize = 1 << 16;
/// A search for so many ranks of a row takes as long as a block's sort of it.
const SEARCHES_IN_A_SORT: usize = 6;

pub fn load_kernels(device: &Device) -> Result<()> {
    Kernel::<RowArguments>::load(device, &MODULE, "sort_rows_32", ROW_THREADS_32).map(drop)
}

#[derive(Clone, Copy)]
enum Route {
    Sort,
    Warp,
    Block,
}

/// Rows on a device. All that they lead to stays as it is until the queued work is done.
#[derive(Clone, Copy)]
pub struct DeviceRows<'a> {
    pub device: &'a Device,
    pub rows: Rows,
    /// The fewest values that are worth a block of their own.
    pub piece: usize,
}

/// Where top-k's answers go: k values and k indices for each row.
#[derive(Clone, Copy)]
pub struct Winners {
    pub values: Pointer<u8>,
    pub indices: Pointer<u64>,
}

impl Rows {
    /// So many rows of one length that follow one another.
    pub(crate) fn compact(
        values: Pointer<u8>,
        coding: Coding,
        count: usize,
        length: usize,
    ) -> Self {
        Self {
            values,
            coding,
            first: 0,
            count: count as u64,
            extents: Pointer::NULL,
            inner_count: 1,
            outer_stride: length as i64,
            inner_stride: 0,
            step: 1,
            length: length as u64,
        }
    }
}

impl DeviceRows<'_> {
    pub fn count(&self) -> usize {
        self.rows.count as usize
    }

    pub fn length(&self) -> usize {
        self.rows.length as usize
    }

    /// At most so many of them, from row `first` on.
    pub fn part(&self, first: usize, most: usize) -> Self {
        let count = most.min(self.count() - first) as u64;
        Self { rows: Rows { first: self.rows.first + first as u64, count, ..self.rows }, ..*self }
    }

    pub fn key_bits(&self) -> usize {
        8 * self.rows.coding.key_bytes()
    }

    fn block_threads(&self) -> usize {
        (if self.key_bits() == 64 { ROW_THREADS_64 } else { ROW_THREADS_32 }) as usize
    }

    /// How many keys a block can sort.
    pub fn block_keys(&self) -> usize {
        self.block_threads() * SORTED_ITEMS as usize
    }

    /// Into how many pieces of at least this length each row must be cut, to keep the GPU busy.
    pub fn pieces(&self, least_length: usize) -> usize {
        let blocks = BLOCKS * self.device.info().multiprocessors as usize;
        (blocks / self.count()).min(self.length() / least_length.max(self.piece)).max(1)
    }

    /// Whether its rows are so few and so long that a block for each would leave most of the GPU idle.
    pub fn wants_pieces(&self) -> bool {
        self.pieces(1) >= FEWEST_PIECES
    }

    fn suits_warps(&self) -> bool {
        let are_many = self.count() >= BLOCKS * self.device.info().multiprocessors as usize;
        self.length() <= if are_many { MIDDLING_ROW } else { QUICK_ROW }
    }

    /// Queues one launch, which sorts about `kept` keys of each piece unless it sorts them all.
    ///
    /// # Safety
    /// `answers` leads to the room that [`RowArguments`] asks for, and the route can hold what is kept.
    unsafe fn launch(&self, route: Route, kept: usize, answers: RowArguments) -> Result<()> {
        let teams = self.count() * answers.pieces as usize;
        // One more pass over a row takes as long as sorting this share of it.
        let worth_sorting = self.length() / answers.pieces as usize / 16;
        let searched = kept.max(worth_sorting).max(WARP).next_power_of_two();
        let (name, threads, sorted, blocks) = match route {
            Route::Sort => {
                let sorted = self.length().max(SORTED_ITEMS as usize).next_power_of_two();
                (
                    "sort_rows",
                    self.block_threads(),
                    sorted,
                    teams.div_ceil(self.block_keys() / sorted),
                )
            }
            Route::Warp => {
                let threads = LOOSE_THREADS as usize;
                ("select_by_warp", threads, searched.min(WARP_KEYS), teams.div_ceil(threads / WARP))
            }
            Route::Block => {
                let sorted = searched.clamp(WARP_KEYS, self.block_keys());
                ("select_by_block", self.block_threads(), sorted, teams)
            }
        };
        let is_packed = matches!(route, Route::Sort) && self.rows.coding.width <= 2;
        let bits = if is_packed { 16 } else { self.key_bits() };
        let kernel = Kernel::load(self.device, &MODULE, &format!("{name}_{bits}"), threads as u32)?;
        // SAFETY: the caller vouches for the answers, and the maker of the rows for those.
        unsafe { kernel.launch(blocks, &RowArguments { sorted: sorted as u32, ..answers }) }
    }

    fn arguments(&self, slots: Pointer<u64>, width: usize) -> RowArguments {
        RowArguments {
            rows: self.rows,
            slots,
            top: Pointer::NULL,
            origins: Pointer::NULL,
            width: width as u64,
            sorted: 0,
            pieces: 1,
        }
    }

    /// Queues the search for each row's first `k` values, of which it has enough.
    ///
    /// # Safety
    /// The winners lead to room for those.
    pub unsafe fn top(&self, k: usize, winners: Winners) -> Result<()> {
        // The winners of all pieces are a row that is at most this share as long.
        let pieces = self.pieces(16 * k);
        // One block would take long over that row, with no room to spare.
        let is_crowded = 2 * k > self.block_keys() && pieces * k > CROWDED_ROW;
        if k > self.block_keys() || is_crowded {
            // SAFETY: the caller vouches for the room.
            return unsafe { pieces::sort_winners(self, k, winners) };
        }
        if pieces < FEWEST_PIECES || self.rows.extents.address() != 0 {
            // SAFETY: as above.
            return unsafe { self.top_at_once(k, 1, Pointer::NULL, winners) };
        }

        let Rows { coding, .. } = self.rows;
        let count = self.count() * pieces * k;
        let values = Buffer::<u8>::new(self.device, count * coding.width as usize)?;
        let indices = Buffer::<u64>::new(self.device, count)?;
        let of_pieces = Winners { values: values.pointer(), indices: indices.pointer() };
        let rows = Rows::compact(of_pieces.values, coding, self.count(), pieces * k);
        // SAFETY: each piece has room for its winners. Those follow the order of their indices where they
        // are equal, so the earlier still wins.
        unsafe {
            self.top_at_once(k, pieces, Pointer::NULL, of_pieces)?;
            Self { rows, ..*self }.top_at_once(k, 1, of_pieces.indices, winners)
        }
    }

    /// # Safety
    /// As for [`Self::launch`]. A block can sort `k` keys.
    unsafe fn top_at_once(
        &self,
        k: usize,
        pieces: usize,
        origins: Pointer<u64>,
        winners: Winners,
    ) -> Result<()> {
        // With some room to spare, the search seldom has to find the k-th key itself.
        let kept = k + k / 2;
        // Narrow keys sort so fast that a search must spare more.
        let share_spared = if self.rows.coding.width <= 2 { 4 } else { 2 };
        let fits_block = self.length() <= self.block_keys();
        let route = if pieces > 1 {
            Route::Block
        } else if self.length() <= SHORT_ROW || fits_block && share_spared * kept > self.length() {
            Route::Sort
        } else if k <= WARP_KEYS && self.suits_warps() {
            Route::Warp
        } else if self.length() <= QUICK_ROW {
            Route::Sort
        } else {
            Route::Block
        };
        let arguments = self.arguments(winners.indices, k);
        let arguments =
            RowArguments { top: winners.values, origins, pieces: pieces as u32, ..arguments };
        // SAFETY: the caller vouches for the room.
        unsafe { self.launch(route, kept, arguments) }
    }

    /// Queues the replacement of each row's `width` ranks by their keys.
    ///
    /// # Safety
    /// The slots have those ranks, which their rows have too. There are fewer than 2^22 for a row.
    pub unsafe fn ranks(&self, slots: Pointer<u64>, width: usize) -> Result<()> {
        let has_many_ranks = self.length() <= self.block_keys() && width > SEARCHES_IN_A_SORT;
        let route = if self.length() <= SHORT_ROW || has_many_ranks {
            Route::Sort
        } else if self.suits_warps() {
            Route::Warp
        } else if self.wants_pieces() {
            // SAFETY: the caller vouches for the slots.
            return unsafe { pieces::Search::new(self, width)?.run(self, slots, width) };
        } else {
            Route::Block
        };
        // SAFETY: as above.
        unsafe { self.launch(route, 1, self.arguments(slots, width)) }
    }
}
