// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! The pages of Parquet's flat columns, as the kernels get them.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]
pub use resident::layout::*;

/// A warp takes a page, or a fragment of one.
pub const PAGE_THREADS: u32 = 128;
pub const PAGE_BLOCKS: u32 = 12;

/// How a page has its values.
pub const AS_PLAIN: u32 = 0;
pub const AS_INDICES: u32 = 1;
pub const AS_DELTAS: u32 = 2;
pub const AS_PLAIN_BITS: u32 = 3;
pub const AS_RUNS_OF_BITS: u32 = 4;
/// It is a dictionary of numbers, which other pages read where it is.
pub const AS_NOTHING: u32 = 5;

/// Where its definition levels are.
pub const NO_LEVELS: u32 = 0;
pub const LEVELS_IN_BODY: u32 = 1;
pub const LEVELS_APART: u32 = 2;

pub const NOT_STATED: u32 = 0xFFFFFFFF;

/// Snappy's usual compressors take so many bytes at a time, and no copy reaches into an earlier
/// piece. Warps can then inflate the pieces at once.
pub const FRAGMENT_BYTES: u32 = 65536;
/// The start of a fragment that the page's first has taken over.
pub const NOT_APART: u32 = 0xFFFFFFFF;

/// So many bytes of a compressed page's body.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Fragment {
    pub page: u32,
    /// Where its elements start among the compressed bytes.
    pub start: u32,
}

/// All its bytes can be read up to 32 past their end.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Page {
    /// Its body as Snappy, or null if that is not compressed.
    pub compressed: gpu::Pointer<u8>,
    pub body: gpu::Pointer<u8>,
    pub levels: gpu::Pointer<u8>,
    pub dictionary: gpu::Pointer<u8>,
    /// Room for a word or a code for each of its rows, or null for a dictionary. Those that are
    /// present come first.
    pub values: gpu::Pointer<u8>,
    /// For each row its place among the column's values, or null if none may be missing.
    pub rows: gpu::Pointer<u32>,
    /// Room for its own texts.
    pub texts: gpu::Pointer<StoredText>,
    /// Its fragments, of which it has at least one if it is compressed.
    pub fragments: gpu::Pointer<Fragment>,
    pub compressed_bytes: u32,
    pub body_bytes: u32,
    pub level_bytes: u32,
    pub level_place: u32,
    pub dictionary_count: u32,
    /// The code of its own first text, or of its dictionary's.
    pub first_code: u32,
    pub first_row: u32,
    pub count: u32,
    pub encoding: u32,
    /// How many bytes a stored value has, or 0 for texts.
    pub stored_width: u32,
    pub is_big_endian: u32,
    pub width: u32,
    /// How many of its rows its header says to be missing, or NOT_STATED.
    pub stated_nulls: u32,
    pub padding: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PageArguments {
    pub pages: gpu::Pointer<Page>,
    pub fragments: gpu::Pointer<Fragment>,
    /// It becomes 1 if anything is amiss. The CPU then reads the file, and says what.
    pub is_damaged: gpu::Pointer<u32>,
    /// How many of the two the kernel takes.
    pub count: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct TextCheckArguments {
    pub texts: gpu::Pointer<StoredText>,
    pub is_damaged: gpu::Pointer<u32>,
    pub count: u64,
}
