// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! The arguments of the kernels that drop the rows which cannot be among the best.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]
pub use expr::layout::*;

pub const TOP_THREADS: u32 = 256;
pub const TOP_BLOCKS: u32 = 4;

/// A key is in one of so many slots from that of its hash on, or in none.
pub const FLOOR_PROBES: u32 = 8;
/// What closes each cell of a key. UTF-8 never has it.
pub const CELL_CLOSE: u8 = 0xFF;

/// What a row of one group must reach. It only rises, so an old one is never wrong.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Floor {
    /// Zero in a free slot, and else half of the key's hash over the round in which it came.
    pub tag: u64,
    /// The word of the group's last value, with its sign inverted.
    pub word: u64,
    /// In a chunk whose spot is past this one, a row that only equals that value is too late.
    pub since: u64,
    /// The key's cells, each closed, and then zeros.
    pub key: [u64; 5],
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Floors {
    pub slots: gpu::Pointer<Floor>,
    /// Their count, which is a power of two, less one.
    pub mask: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RaiseArguments {
    pub floors: Floors,
    pub raised: gpu::Pointer<Floor>,
    pub count: u32,
    /// It is not zero, and differs from launch to launch.
    pub round: u32,
}

/// A floor for the group that has this slot.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SlotFloor {
    pub slot: u64,
    pub word: u64,
    pub since: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RaiseSlotArguments {
    pub floors: Floors,
    pub raised: gpu::Pointer<SlotFloor>,
    pub count: u64,
}

/// The group of a record that only the CPU can judge, or whose key has no slot. No slot is so high.
pub const NO_GROUP: u32 = 0xFFFFFF;

/// What is known of the listed records, besides where they are.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Standings {
    /// The slot of each one's floor, or 0 where there are no keys. These two are sorted together.
    pub groups: gpu::Pointer<u32>,
    pub places: gpu::Pointer<u32>,
    /// The word of each one's first value, by its place in the list, and then in the sorted order.
    pub words: gpu::Pointer<i64>,
    pub sorted_words: gpu::Pointer<i64>,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct GatherWordArguments {
    pub standings: Standings,
    pub count: u64,
}

/// What becomes of a row that lacks a value.
pub const MISSING_IS_DROPPED: u32 = 0;
pub const MISSING_IS_WORST: u32 = 1;
pub const MISSING_IS_BEST: u32 = 2;

/// One of the values that rows are ranked by.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RankedValue {
    pub program: Span,
    /// A value's word is that of its nearest double or of its first bytes, with these bits inverted.
    pub flip: i64,
    pub is_text: u32,
    pub missing: u32,
}

/// What the last of the best rows has, where there are no groups.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Bound {
    /// The least word that is wanted.
    pub word: i64,
    /// The start of what settles a tie with that word, as `Scores::write` in `src/top/scores.rs`
    /// gives it.
    pub rest: [u8; 120],
    pub rest_length: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct BestArguments {
    pub table: Table,
    /// Two zeros, which count the records that are listed and the blank rows. If the first passes
    /// the room, neither is whole.
    pub counts: gpu::Pointer<u32>,
    pub listed: gpu::Pointer<Span>,
    pub standings: Standings,
    /// Empty if all rows count.
    pub filter: Span,
    /// There are `value_count` of them. The later ones settle ties.
    pub values: gpu::Pointer<RankedValue>,
    pub value_count: u64,
    pub bound: Bound,
    /// If there are keys: their slots, their groups' floors, and the chunk's spot.
    pub key_slots: gpu::Pointer<u32>,
    pub floors: Floors,
    pub spot: u64,
    pub room: u32,
    pub key_count: u32,
}
