//! The host side of `kernels/rows.cu`: rows on a device, and the launches that give each a warp or a block.

use gpu::{Device, Kernel, Module, Pointer, Result};

use crate::layout::*;

static MODULE: Module = gpu::module!("rows");

const WARP: usize = 32;
/// How many keys a warp can sort.
pub const WARP_KEYS: usize = WARP * SORTED_ITEMS as usize;
/// So many blocks keep a multiprocessor busy, and leave little idle time at the end.
const BLOCKS: usize = 8;
/// Cutting rows takes more launches, so it must give at least so many pieces.
pub const FEWEST_PIECES: usize = 4;

pub fn load_kernels(device: &Device) -> Result<()> {
    Kernel::<RowArguments>::load(device, &MODULE, "sort_rows_32", ROW_THREADS_32).map(drop)
}

#[derive(Clone, Copy)]
pub enum Route {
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

    /// Whether a warp for each row would keep the GPU busy.
    pub fn are_many(&self) -> bool {
        self.count() >= BLOCKS * self.device.info().multiprocessors as usize
    }

    /// Queues one launch, which sorts about `kept` keys of each piece unless it sorts them all.
    ///
    /// # Safety
    /// `answers` leads to the room that [`RowArguments`] asks for, and the route can hold what is kept.
    pub unsafe fn launch(&self, route: Route, kept: usize, answers: RowArguments) -> Result<()> {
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

    pub fn arguments(&self, slots: Pointer<u64>, width: usize) -> RowArguments {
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

    /// Queues the merging of each row's sorted pieces, as far as its first `k` values. A piece has so many.
    ///
    /// # Safety
    /// There is an origin for each value, and the winners lead to room for `k` of each row.
    pub unsafe fn merge(&self, k: usize, origins: Pointer<u64>, winners: Winners) -> Result<()> {
        let kernel = Kernel::load(self.device, &MODULE, "merge_pieces", LOOSE_THREADS)?;
        let blocks = (self.count() * self.length()).div_ceil(LOOSE_THREADS as usize);
        let arguments = self.arguments(winners.indices, k);
        // SAFETY: the caller vouches for both.
        unsafe {
            kernel.launch(blocks, &RowArguments { top: winners.values, origins, ..arguments })
        }
    }
}
