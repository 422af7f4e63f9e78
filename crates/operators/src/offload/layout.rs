// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! The arguments of the kernels that sort the rows of whole tables, and find them by their keys.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]

pub const OFFLOAD_THREADS: u32 = 256;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct NumberArguments {
    /// Room for `count` numbers.
    pub numbers: gpu::Pointer<u32>,
    pub count: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct GatherArguments {
    /// A digit for each of the `count` rows.
    pub digits: gpu::Pointer<u32>,
    /// Each row once.
    pub rows: gpu::Pointer<u32>,
    /// Room for the digits in that order.
    pub gathered: gpu::Pointer<u32>,
    pub count: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct MixArguments {
    /// `count` words of keys, which become their hashes.
    pub words: gpu::Pointer<u64>,
    pub count: u64,
}

/// The entries are in the order of their hashes, and those with equal hashes in that of their
/// places.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct HashIndex {
    /// A hash and a place for each of the `count` entries.
    pub hashes: gpu::Pointer<u64>,
    pub places: gpu::Pointer<u32>,
    /// Where each bucket starts, and where the last ends.
    pub starts: gpu::Pointer<u32>,
    pub count: u32,
    /// So many of a hash's highest bits are its bucket. It is from 1 to 30.
    pub bucket_bits: u32,
}

/// An inequality between a value of the entries and one of the probing rows.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Inequality {
    /// A value for each place. They do not fall as the places rise.
    pub values: gpu::Pointer<i64>,
    /// One for each probing row.
    pub limits: gpu::Pointer<i64>,
    /// Whether the partners' values lie below the limit, and not above it.
    pub is_upper: u32,
    /// Whether they may equal it.
    pub is_inclusive: u32,
}

/// Which of its partners a row wants.
pub const ALL_PARTNERS: u32 = 0;
pub const FIRST_PARTNER: u32 = 1;
pub const LAST_PARTNER: u32 = 2;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ProbeArguments {
    pub index: HashIndex,
    /// The word of each of the `count` probing rows.
    pub words: gpu::Pointer<u64>,
    /// Room for each row's first partner among the entries, and for how many it has.
    pub firsts: gpu::Pointer<u32>,
    pub counts: gpu::Pointer<u32>,
    /// A zero, which becomes the sum of those counts.
    pub total: gpu::Pointer<u64>,
    /// The first `inequality_count` of them must hold.
    pub inequalities: [Inequality; 2],
    pub inequality_count: u64,
    pub count: u32,
    pub wanted: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ListArguments {
    /// Those of the index.
    pub places: gpu::Pointer<u32>,
    /// For each of the `rows` that have probed, its first partner, and the pairs before its own.
    pub firsts: gpu::Pointer<u32>,
    pub pairs_before: gpu::Pointer<u32>,
    /// Room for the row and the place of `count` pairs, from `first_pair` on.
    pub left: gpu::Pointer<u32>,
    pub right: gpu::Pointer<u32>,
    pub rows: u64,
    pub first_pair: u32,
    pub count: u32,
}
