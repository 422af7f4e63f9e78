//! Queues top-k and ranks of many rows, by the kernels that suit their shape. Nothing here waits for the GPU.
//!
//! | Shape | Kernels |
//! |---|---|
//! | Short rows, or most of each is wanted | A block sorts several rows. |
//! | Many middling rows | A warp searches each. |
//! | Long rows | A block searches each. |
//! | A few very long rows | Blocks share each, as `pieces`. |
//! | More is wanted than a block can sort | `pieces` lists it for the device-wide sort. |

use gpu::{Buffer, Pointer, Result};

use super::pieces;
use super::rows::{DeviceRows, FEWEST_PIECES, Route, WARP_KEYS, Winners};
use crate::layout::{RowArguments, Rows};

/// Up to this length a sort beats a search.
pub const SHORT_ROW: usize = 128;
/// A block reads a longer row faster than a warp does.
pub const MIDDLING_ROW: usize = 8192;
/// A warp is done with a row of this length in about the time of a launch.
const QUICK_ROW: usize = 2048;
/// A merge searches every piece for each winner, so with more pieces a second selection is faster.
const MOST_MERGED: usize = 8;
/// A block's search for all that it can sort, in a row of this length, takes as long as the device-wide sort.
const CROWDED_ROW: usize = 1 << 16;
/// A search for so many ranks of a row takes as long as a block's sort of it.
const SEARCHES_IN_A_SORT: usize = 6;

impl DeviceRows<'_> {
    fn suits_warps(&self) -> bool {
        self.length() <= if self.are_many() { MIDDLING_ROW } else { QUICK_ROW }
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
        let finalists = Self { rows, ..*self };
        // SAFETY: each piece has room for its winners. Those follow the order of their indices where they
        // are equal, so the earlier still wins.
        unsafe {
            self.top_at_once(k, pieces, Pointer::NULL, of_pieces)?;
            if k > WARP_KEYS && pieces <= MOST_MERGED {
                finalists.merge(k, of_pieces.indices, winners)
            } else {
                finalists.top_at_once(k, 1, of_pieces.indices, winners)
            }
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
