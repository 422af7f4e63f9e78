// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! Tile shapes and arguments of selection.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]

/// How a value's bits become an unsigned key that sorts as the value does.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Coding {
    /// The bits that are inverted in every value.
    pub flip: u64,
    /// A float's bits below the sign, which are inverted if it is negative. Zero for integers.
    pub magnitude: u64,
    /// A magnitude above this one is a NaN's.
    pub infinity: u64,
    /// The key of every NaN.
    pub nan: u64,
    /// The bytes of a value: 1, 2, 4 or 8. Keys have 8 bytes for 8, and otherwise 4.
    pub width: u64,
}

/// The values from index `first` up to `end` of an array that is aligned to 16 bytes.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Array {
    pub bytes: gpu::Pointer<u8>,
    pub first: u64,
    pub end: u64,
    pub coding: Coding,
}

pub const SIFT_THREADS: u32 = 512;
/// A thread's share of a tile, as keys.
pub const SIFT_BYTES: u32 = 64;
/// A launch takes no more values than this, so that its counts fit 32 bits.
pub const LAUNCH_VALUES: u64 = 1 << 31;

/// So many windows are compared with each key in turn. More are searched.
pub const FEW_WINDOWS: u32 = 4;
/// Slot 0 stands for the keys below all windows, and the windows follow it.
pub const WINDOW_SLOTS: u32 = 256;
pub const MOST_BINS: u32 = 6144;

/// The keys from `low` to `low + span` are counted in bins of 2^shift keys from `first_bin` on, and
/// those from there to the next window in `gap_bin`. A window is kept unless its shift is zero.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Window {
    pub low: u64,
    pub span: u64,
    pub first_bin: u32,
    pub gap_bin: u32,
    pub shift: u64,
}

/// The places in a pass's totals.
pub const TOTAL_NANS: u32 = 0;
pub const TOTAL_KEPT: u32 = 1;
/// The least index that was gathered, inverted.
pub const TOTAL_FIRST: u32 = 2;
/// For each of a few windows, the keys below it. They stand in for the bins of the gaps.
pub const TOTAL_BELOW: u32 = 3;
pub const TOTAL_BINS: u32 = TOTAL_BELOW + FEW_WINDOWS;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SiftArguments {
    pub array: Array,
    /// Slots 0 to `window_count`.
    pub windows: gpu::Pointer<Window>,
    /// TOTAL_BINS counts and one for each bin, which are added to.
    pub totals: gpu::Pointer<u64>,
    /// Room for `room` keys. With no room, none are counted as kept.
    pub kept: gpu::Pointer<u8>,
    pub room: u64,
    pub window_count: u32,
    pub bin_count: u32,
}

pub const GRID_STRETCHES: u32 = 4096;
/// A stretch's form is a number to add to a bin above this many bits of its shift.
pub const FORM_SHIFT_BITS: u32 = 6;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct GridArguments {
    pub array: Array,
    /// For each of `stretches` stretches of 2^shift keys from `low` on. A key is first brought
    /// within `low` to `high`.
    pub forms: gpu::Pointer<u32>,
    /// For each of `bin_count` bins, whether its keys are kept. Counting does not read them.
    pub wanted: gpu::Pointer<u8>,
    /// As for a sift.
    pub totals: gpu::Pointer<u64>,
    pub kept: gpu::Pointer<u8>,
    pub room: u64,
    pub low: u64,
    pub high: u64,
    pub shift: u64,
    pub stretches: u32,
    pub bin_count: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct GatherArguments {
    pub array: Array,
    /// TOTAL_BINS counts, which are added to.
    pub totals: gpu::Pointer<u64>,
    /// Room for `room` keys, each followed by its index.
    pub pairs: gpu::Pointer<u64>,
    pub room: u64,
    /// The index that the array's first value is given.
    pub first_index: u64,
    pub low: u64,
    pub span: u64,
}

pub const SAMPLE_THREADS: u32 = 256;
pub const SAMPLE_MIXER: u64 = 0x9E3779B97F4A7C15;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SampleArguments {
    pub array: Array,
    /// Room for `size` keys.
    pub sample: gpu::Pointer<u8>,
    pub size: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PickArguments {
    pub array: Array,
    /// `count` indices into the array, which are replaced by the keys there.
    pub places: gpu::Pointer<u64>,
    pub count: u64,
}

pub const SEGMENT_THREADS: u32 = 256;
/// A warp takes a segment up to this long, and a block a longer one.
pub const SHORT_SEGMENT: u32 = 256;
/// A segment's row has its start, its length, and then its slots.
pub const ROW_HEAD: u32 = 2;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SegmentArguments {
    pub array: Array,
    /// `count` rows of segments that are not empty. A length is replaced by a count of NaNs.
    pub rows: gpu::Pointer<u64>,
    pub count: u64,
    /// A slot has a rank, which is replaced by the key of that rank.
    pub slots: u32,
    /// If not zero, the slots get the least keys instead, each followed by its index.
    pub top: u32,
}
