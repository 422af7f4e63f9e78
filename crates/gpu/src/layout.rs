// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! Tile shapes and arguments of the device-wide primitives.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]

pub const SCAN_THREADS: u32 = 256;
pub const SCAN_ITEMS: u32 = 32;
pub const SCAN_TILE: u32 = SCAN_THREADS * SCAN_ITEMS;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ScanArguments {
    /// `count` values, aligned to 16 bytes, which become the sums.
    pub values: crate::Pointer<u32>,
    pub total: crate::Pointer<u32>,
    /// A zeroed chain with a link per tile.
    pub chain: crate::Pointer<u64>,
    pub count: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct CompactArguments {
    /// As many words as `count` points at.
    pub words: crate::Pointer<u32>,
    pub count: crate::Pointer<u32>,
    /// Room for an index per word.
    pub indices: crate::Pointer<u32>,
    pub kept: crate::Pointer<u32>,
    /// A zeroed chain with a link per tile.
    pub chain: crate::Pointer<u64>,
    /// A word is kept if its bits under `mask` equal `wanted`.
    pub mask: u32,
    pub wanted: u32,
}

pub const DIGIT_BITS: u32 = 8;
pub const DIGITS: u32 = 1 << DIGIT_BITS;
/// A thread of the sort looks after one digit.
pub const SORT_THREADS: u32 = DIGITS;
pub const SORT_ITEMS_32: u32 = 20;
pub const SORT_ITEMS_64: u32 = 16;
/// A count shares its word with two flags.
pub const MOST_SORTED: u32 = (1 << 30) - 1;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SortArguments {
    /// `count` keys and values, and room for as many.
    pub keys: crate::Pointer<u8>,
    pub values: crate::Pointer<u32>,
    pub sorted_keys: crate::Pointer<u8>,
    pub sorted_values: crate::Pointer<u32>,
    /// How many keys have each digit, for each pass.
    pub histograms: crate::Pointer<u32>,
    /// Zeros: two words that hand out tile numbers, then a word per digit and tile.
    pub links: crate::Pointer<u32>,
    pub count: u32,
    /// The pass to run, or for the histograms how many there are.
    pub pass: u32,
}
