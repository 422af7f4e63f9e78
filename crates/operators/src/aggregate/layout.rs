// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! How groups are stored, on the GPU and on the host alike, and the kernels' arguments.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]
pub use expr::layout::*;

/// An entry is words: two of key, the count of rows, then each measure's totals. Totals start at
/// zero, and merge by wide addition or by taking the greater.
pub const ROWS_WORD: u32 = 2;
pub const SUM_WORDS: u32 = 2;
pub const PRODUCT_WORDS: u32 = 3;

/// A key is its cells in whole words, each closed by this byte, which UTF-8 never has, and zeros.
pub const CELL_CLOSE: u64 = 0xFF;
/// A key of more than two words lies in an arena after its length. The entry then holds its hash,
/// and its offset under this top byte.
pub const LONG_KEY: u64 = 0xFE << 56;
pub const OFFSET_MASK: u64 = (1 << 56) - 1;
/// Where keys are counted apart, each is one cell in at least two words. The last word has the key's
/// number from this bit on, and is a word of its own if the cell reaches that far.
pub const KEY_NUMBER_SHIFT: u32 = 40;

/// The parts of a measure: totals of x, x * x and x * y, and x's extremes.
pub const SUM: u32 = 0;
pub const SQUARE: u32 = 1;
pub const PRODUCT: u32 = 2;
pub const LEAST: u32 = 3;
pub const GREATEST: u32 = 4;
pub const PARTS: u32 = 5;

/// A value that aggregates read. It is at home if its digits fit a word when it is written with
/// `places` places, and are not that word's least or greatest.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Argument {
    pub program: Span,
    pub places: u32,
}

/// Totals over the rows that have both arguments, which are the same for most aggregates.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Measure {
    pub x: u32,
    pub y: u32,
    /// The entry's word that counts the other rows.
    pub missing: u32,
    /// For each part, its first word in the entry, or 0 if it is not kept.
    pub words: [u32; 5],
}

/// A term's tag is its part, its decimal places, whether it comes from doubles, and a range of 32
/// binary exponents. For an extreme, the number's kind stands for the places, or for a wide decimal
/// its places plus WIDE_KINDS.
pub const WIDE_KINDS: u32 = 64;
pub const PLACES_SHIFT: u32 = 3;
pub const FROM_DOUBLES: u32 = 1 << 10;
pub const RANGE_SHIFT: u32 = 11;
pub const RANGE_BITS: i32 = 32;
pub const EXPONENT_BIAS: i32 = 68 * RANGE_BITS;
/// Ranges that stand for the infinities.
pub const POSITIVE_INFINITY: u32 = 254;
pub const NEGATIVE_INFINITY: u32 = 255;
/// The measure of a term that was allocated and never used.
pub const UNUSED_TERM: u32 = 0xFFFFFFFF;

/// The total of those values of one group and measure that are not at home and share a tag. A
/// group has only the terms that it turns out to need.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Term {
    pub limbs: [u64; 4],
    pub entry: u32,
    pub measure: u32,
    pub tag: u32,
    /// One more than the index of the next term of this group and measure, or 0.
    pub next: u32,
}

/// What has been seen of an argument: a non-integer, and on the CPU a wide decimal.
pub const SAW_FRACTION: u32 = 1;
pub const SAW_WIDE: u32 = 2;

pub const BLOCK_THREADS: u32 = 512;
pub const RESIDENT_BLOCKS: u32 = 2;
/// Each block caches totals in this many 32-bit words of shared memory, of which it has 48 KiB in
/// all.
pub const CACHE_WORDS: u32 = 9856;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Counts {
    pub arena: u64,
    pub blank_rows: u64,
    pub groups: u32,
    pub terms: u32,
    pub deferred: u32,
    /// Whether some warp stopped before the end of the batch.
    pub stopped: u32,
}

/// The groups on the device. A row is taken whole or not at all, so there is room past each limit
/// for one more row from every thread, and a warp stops once it passes a limit.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Store {
    pub entries: gpu::Pointer<u64>,
    /// Open addressing: the hash's top half over one more than the entry's number, or 0.
    pub index: gpu::Pointer<u64>,
    pub arena: gpu::Pointer<u64>,
    /// For each entry and measure, one more than the index of its first term, or 0.
    pub heads: gpu::Pointer<u32>,
    pub terms: gpu::Pointer<Term>,
    pub counts: gpu::Pointer<Counts>,
    pub seeds: [u64; 3],
    pub arena_words: u64,
    pub stride: u32,
    pub measures: u32,
    pub index_mask: u32,
    pub group_limit: u32,
    pub term_limit: u32,
    /// How many copies of a group a block's cache may hold: a power of two up to a warp.
    pub copies: u32,
    /// How many groups there were before this launch. Their keys can be read through any cache.
    pub settled: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct AggregateArguments {
    pub table: Table,
    pub store: Store,
    /// For each key, its slot, or NO_SLOT if it is computed, and its program.
    pub key_slots: gpu::Pointer<u32>,
    pub key_programs: gpu::Pointer<Span>,
    pub values: gpu::Pointer<Argument>,
    pub measures: gpu::Pointer<Measure>,
    /// For each argument, whether it has been anything but an integer.
    pub fractional: gpu::Pointer<u32>,
    /// For each warp, its next record.
    pub cursors: gpu::Pointer<u32>,
    /// The records left to the CPU, with room for two for every thread.
    pub deferred: gpu::Pointer<Span>,
    /// Empty if all rows count.
    pub filter: Span,
    pub key_count: u32,
    pub value_count: u32,
    /// Whether the cursors are from an earlier launch on this batch.
    pub resume: u32,
    pub cache_slots: u32,
}

/// A held value has a tag and a word. The tag is one more than its group's number, or 0 if there is
/// no value. With this bit the word is a double's, and without it an integer.
pub const HELD_DOUBLE: u32 = 0x80000000;
pub const PLACE_THREADS: u32 = 256;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Holding {
    /// Which of the aggregate's values are held.
    pub held: gpu::Pointer<u32>,
    /// For each of those, `stride` apart, a zero tag and a word for every record of the batch.
    pub tags: gpu::Pointer<u32>,
    pub words: gpu::Pointer<i64>,
    pub count: u32,
    pub stride: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct HoldArguments {
    pub aggregate: AggregateArguments,
    pub holding: Holding,
}

/// A packed row is words: two of key as in an entry, from this one on a byte for each argument's
/// kind, and then each argument's bits. Its long key is in the arena of its chunk.
pub const PACKED_KINDS_WORD: u32 = 2;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PackedChunk {
    /// How many rows of the batch come before it.
    pub first_row: u32,
    /// The words of the batch at which its rows and its arena start.
    pub rows: u32,
    pub arena: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PackedArguments {
    /// Of its table only the powers of ten are used, and no row is deferred.
    pub aggregate: AggregateArguments,
    pub holding: Holding,
    pub bytes: gpu::Pointer<u8>,
    pub chunks: gpu::Pointer<PackedChunk>,
    pub chunk_count: u32,
    pub rows: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PlaceArguments {
    /// `count` held values.
    pub tags: gpu::Pointer<u32>,
    pub words: gpu::Pointer<i64>,
    /// For each group that a tag names, its segment.
    pub segments: gpu::Pointer<u32>,
    /// For each segment, its next free place in `placed`.
    pub cursors: gpu::Pointer<u64>,
    pub placed: gpu::Pointer<i64>,
    pub count: u32,
    /// Whether the values are placed as doubles, and not as integers.
    pub fractional: u32,
}
