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

/// Rows of values, which are not empty. All places and distances count values, not bytes.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Rows {
    pub values: gpu::Pointer<u8>,
    pub coding: Coding,
    /// So many rows, from the one with this number on.
    pub first: u64,
    pub count: u64,
    /// Each row's start and its length. If this is null, the rows are evenly spaced and of one
    /// length.
    pub extents: gpu::Pointer<u64>,
    /// Row r then starts at r / inner_count * outer_stride + r % inner_count * inner_stride.
    pub inner_count: u64,
    pub outer_stride: i64,
    pub inner_stride: i64,
    /// The distance from one value of a row to the next.
    pub step: i64,
    /// That of the longest row. It is below 2^31.
    pub length: u64,
}

/// How many keys each thread has while its team sorts.
pub const SORTED_ITEMS: u32 = 8;
/// The threads of a block that sorts keys of 4 bytes, and of 8. Its keys fill its shared memory.
pub const ROW_THREADS_32: u32 = 512;
pub const ROW_THREADS_64: u32 = 256;
/// The threads of a block whose warps or threads work alone.
pub const LOOSE_THREADS: u32 = 256;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RowArguments {
    pub rows: Rows,
    /// For each row, `width` slots. For top-k they get the indices. Otherwise each has a rank from
    /// 0, and gets the key of that rank.
    pub slots: gpu::Pointer<u64>,
    /// For top-k, room for as many values. Otherwise it is null.
    pub top: gpu::Pointer<u8>,
    /// If it is not null, it has for each value of the rows the index that top-k gives for it.
    pub origins: gpu::Pointer<u64>,
    pub width: u64,
    /// How many keys of a row are sorted at most: a power of two, from SORTED_ITEMS to a team's
    /// share.
    pub sorted: u32,
    /// Each row is cut into so many, which each have slots of their own.
    pub pieces: u32,
}

/// A block counts keys by so many of their bits at a time.
pub const BLOCK_DIGIT_BITS: u32 = 11;
pub const PIECE_THREADS: u32 = 512;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct DigitArguments {
    pub rows: Rows,
    /// For each row `width` slots, which start with a rank. They get the digits of its key, one a
    /// pass.
    pub slots: gpu::Pointer<u64>,
    /// For each slot, its rank among the keys that start with those digits.
    pub ranks: gpu::Pointer<u32>,
    /// For each slot, a count for each digit. They are zero between passes.
    pub counts: gpu::Pointer<u32>,
    pub width: u32,
    pub pieces: u32,
    /// How many of a key's bits are not known before this pass, and after it.
    pub unknown_bits: u32,
    pub later_bits: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct WinnerArguments {
    pub rows: Rows,
    /// For each row its k-th key, and how many equal keys come before that one.
    pub bounds: gpu::Pointer<u64>,
    pub ties: gpu::Pointer<u32>,
    /// For each piece of each row, how many keys are below the bound, and how many are at it.
    pub tallies: gpu::Pointer<u32>,
    /// For each row, k of each. A key has its row's number above it, if there is room. A place is
    /// the row's number times the longest length, and the index.
    pub keys: gpu::Pointer<u64>,
    pub places: gpu::Pointer<u32>,
    /// For each row, k values and indices.
    pub top: gpu::Pointer<u8>,
    pub indices: gpu::Pointer<u64>,
    pub k: u32,
    pub pieces: u32,
}

/// How many ranks or fractions the arguments of one launch hold.
pub const MOST_ASKED: u32 = 32;
/// How many values of a row one thread looks at, when NaNs are counted.
pub const NAN_ITEMS: u32 = 64;

/// Where a quantile's place comes from. The first is for all methods that have an alpha and a beta.
pub const PLACE_BY_CONSTANTS: u32 = 0;
pub const PLACE_LINEAR: u32 = 1;
pub const PLACE_LOWER: u32 = 2;
pub const PLACE_HIGHER: u32 = 3;
pub const PLACE_MIDPOINT: u32 = 4;
pub const PLACE_NEAREST: u32 = 5;
pub const PLACE_INVERTED_CDF: u32 = 6;
pub const PLACE_AVERAGED_INVERTED_CDF: u32 = 7;
pub const PLACE_CLOSEST_OBSERVATION: u32 = 8;
/// What is asked for is no fraction, but a rank from 0.
pub const PLACE_GIVEN: u32 = 9;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct NanArguments {
    pub rows: Rows,
    /// For each row a count, which is added to.
    pub nans: gpu::Pointer<u32>,
    /// How many threads share a row.
    pub row_threads: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct AskArguments {
    pub rows: Rows,
    /// For each row, its count of NaNs. If it is null, they count as any value does.
    pub nans: gpu::Pointer<u32>,
    /// For each row, `width` slots. Each question has `sides` of them.
    pub slots: gpu::Pointer<u64>,
    /// For each question and row, a double if there are two sides, and else a value.
    pub answers: gpu::Pointer<u8>,
    /// How far apart a row's answers are. The rows may be a batch of those that have answers.
    pub answer_stride: u64,
    /// If it is not null, it has each row's values in order, and the slots are not used.
    pub sorted: gpu::Pointer<u8>,
    /// The `count` questions from number `first` on. A fraction is the bits of a double.
    pub asked: [u64; 32],
    pub first: u32,
    pub count: u32,
    pub width: u32,
    pub sides: u32,
    pub place: u32,
    /// Hyndman and Fan's constants, in 24ths.
    pub alpha: u32,
    pub beta: u32,
    pub skips_nans: u32,
}
