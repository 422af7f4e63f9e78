// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! How columns lie in device memory, and the arguments of the kernels that work on them.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]
pub use expr::layout::*;

pub const ROW_THREADS: u32 = 256;
pub const ROW_BLOCKS: u32 = 6;
/// Among the numbers of rows, it stands for one whose values are all missing.
pub const GAP: u32 = 0xFFFFFFFF;

/// A text whose bytes can be read up to 16 past their end.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct StoredText {
    pub address: u64,
    pub length: u64,
}

/// A column. A row leads through `rows` and then `codes` to an entry, which has the value. Those two
/// and the validity may be null.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct View {
    pub rows: gpu::Pointer<u32>,
    pub codes: gpu::Pointer<u8>,
    pub values: gpu::Pointer<u8>,
    /// A bit for each entry that is not missing.
    pub validity: gpu::Pointer<u32>,
    /// What a word is multiplied by in expressions, as a day is to give microseconds.
    pub scale: i64,
    /// In bytes. Values of no width are bits.
    pub code_width: u32,
    pub width: u32,
    /// That of a number, or OF_TEXTS.
    pub kind: u32,
    pub is_unsigned: u32,
}

/// A mask has a bit for each row, in whole words.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct MaskArguments {
    pub mask: gpu::Pointer<u32>,
    /// For each word, how many bits it has set, and later how many those before it have.
    pub counts: gpu::Pointer<u32>,
    pub listed: gpu::Pointer<u32>,
    pub rows: u32,
    /// What the mask is XORed with.
    pub flip: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct MarkArguments {
    pub rows: gpu::Pointer<u32>,
    /// Zeros.
    pub mask: gpu::Pointer<u32>,
    pub count: u64,
}

/// Gives `first + place * step` for each place, or what `from` has there. With `rows`, those are the
/// places.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PickArguments {
    pub from: gpu::Pointer<u32>,
    pub rows: gpu::Pointer<u32>,
    pub picked: gpu::Pointer<u32>,
    pub count: u32,
    pub first: u32,
    pub step: u64,
}

/// What a copy does to a word: nothing, make days of microseconds, or invert it.
pub const UNCHANGED: u32 = 0;
pub const IN_DAYS: u32 = 1;
pub const INVERTED: u32 = 2;

/// Copies values to words of a width, or to bits. A missing one becomes `filler`.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct CopyArguments {
    pub view: View,
    pub values: gpu::Pointer<u8>,
    /// It may be null.
    pub validity: gpu::Pointer<u32>,
    /// It becomes 1 if some value is missing.
    pub has_missing: gpu::Pointer<u32>,
    pub filler: i64,
    pub first: u32,
    pub count: u32,
    pub width: u32,
    pub change: u32,
}

/// Copies rows of another library's array, which has Arrow's layout, to their places in a longer
/// column.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ImportArguments {
    /// It may be null.
    pub validity: gpu::Pointer<u8>,
    /// Words, bits, or the offsets of texts.
    pub values: gpu::Pointer<u8>,
    pub text_bytes: gpu::Pointer<u8>,
    /// Words of at most 8 bytes, bits or texts, and a bit for each row. The bits start as zeros.
    pub own_values: gpu::Pointer<u8>,
    pub own_validity: gpu::Pointer<u32>,
    /// The first row there, and its place here.
    pub offset: u64,
    pub first: u32,
    pub count: u32,
    /// The bytes of a word or an offset. Values of no width are bits.
    pub width: u32,
    pub has_texts: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PackArguments {
    pub view: View,
    /// The texts' lengths, and later their offsets.
    pub offsets: gpu::Pointer<u32>,
    pub total: gpu::Pointer<u64>,
    pub bytes: gpu::Pointer<u8>,
    /// The packed texts. It may be null.
    pub texts: gpu::Pointer<StoredText>,
    pub first: u32,
    pub count: u32,
}

/// Each starts at zero and only grows. The words are ordered as unsigned ones.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Summary {
    pub inverted_least: u64,
    pub greatest: u64,
    pub present: u32,
    pub has_nan: u32,
    /// Of doubles that are not zero: the exponents of their lowest and highest bits, plus BIT_BIAS.
    pub inverted_lowest_bit: u32,
    pub highest_bit: u32,
}

pub const BIT_BIAS: i32 = 1075;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SummaryArguments {
    pub view: View,
    pub summary: gpu::Pointer<Summary>,
    pub count: u64,
}

/// A row passes if its word is present and lies within the bounds, or outside them.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RangeTest {
    pub view: View,
    pub least: i64,
    pub greatest: i64,
    pub is_outside: u64,
}

pub const MOST_TESTS: u32 = 8;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct TestArguments {
    pub tests: [RangeTest; 8],
    pub mask: gpu::Pointer<u32>,
    pub test_count: u32,
    pub rows: u32,
}

pub const MOST_SLOTS: u32 = 16;
pub const EVALUATE_BLOCKS: u32 = 4;
/// In place of a result's kind: a mask of the rows for which it is true.
pub const OF_TRUTHS: u32 = 0xFE;

/// What an evaluation has met.
pub const MET_MISSING: u32 = 1;
pub const MET_VALUE: u32 = 2;
/// A value that the result's kind does not hold, or one that only the CPU can work out.
pub const MET_OTHER: u32 = 4;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct EvaluateArguments {
    /// Only its programs and constants are used.
    pub table: Table,
    pub slots: [View; 16],
    /// Words, texts or a mask.
    pub results: gpu::Pointer<u8>,
    pub validity: gpu::Pointer<u32>,
    pub met: gpu::Pointer<u32>,
    pub program: Span,
    pub rows: u32,
    pub kind: u32,
}

/// A double stands for each decimal of so many digits.
pub const SHORT_DIGITS: u32 = 15;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ShortenArguments {
    pub view: View,
    /// A bit for each count of places with which some double is no short decimal.
    pub misfits: gpu::Pointer<u32>,
    /// Unless it is null, it takes their digits with so many places.
    pub digits: gpu::Pointer<i64>,
    pub places: u32,
    pub rows: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct WidenArguments {
    /// Of float32.
    pub view: View,
    /// As a `Table` has them.
    pub powers: gpu::Pointer<u64>,
    /// The bits of a double for each row.
    pub doubles: gpu::Pointer<u64>,
    pub rows: u64,
}

pub const MOST_KEYS: u32 = 8;

/// With `is_dense`, a key's slot is a number with a digit for each column: 0 if it is missing, and
/// else one more than its distance from the least. Otherwise a hash says where the search starts.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Keys {
    pub views: [View; 8],
    pub least: [i64; 8],
    pub digits: [u64; 8],
    pub count: u32,
    pub is_dense: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct IndexArguments {
    pub keys: Keys,
    /// Those of the rows that are sought.
    pub probes: Keys,
    /// Zeros at first, and then the inverted number of the first row with a key.
    pub slots: gpu::Pointer<u32>,
    /// For each row its slot, and then its first row. For each sought row, the first with its key.
    pub firsts: gpu::Pointer<u32>,
    /// Those that are first, or that are found.
    pub mask: gpu::Pointer<u32>,
    pub seed: u64,
    pub slot_mask: u32,
    pub rows: u32,
    /// Whether a row with a missing key equals no other.
    pub skips_missing: u32,
    pub padding: u32,
    /// It becomes 1 if two rows have a key.
    pub has_repeats: gpu::Pointer<u32>,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PairArguments {
    /// For each indexed row, the first with its key, or a gap.
    pub firsts: gpu::Pointer<u32>,
    /// For each such first row: how many have its key, and where they start among the members.
    pub sizes: gpu::Pointer<u32>,
    pub starts: gpu::Pointer<u32>,
    pub members: gpu::Pointer<u32>,
    /// For each sought row: its first partner, and how many pairs it has or come before it.
    pub partners: gpu::Pointer<u32>,
    pub places: gpu::Pointer<u32>,
    pub total: gpu::Pointer<u64>,
    pub left: gpu::Pointer<u32>,
    pub right: gpu::Pointer<u32>,
    pub rows: u32,
    pub pairs: u32,
}

/// What a total takes of each row that has both its values.
pub const TAKES_ONE: u32 = 0;
pub const TAKES_WORD: u32 = 1;
/// 32 bits of the first value's size with its sign, of its square, or of the product of both.
pub const TAKES_LIMB: u32 = 2;
pub const TAKES_SQUARE_LIMB: u32 = 3;
pub const TAKES_PRODUCT_LIMB: u32 = 4;
/// These keep the greatest of what they take: the word ordered as an unsigned one, or that inverted.
pub const TAKES_GREATEST: u32 = 5;
pub const TAKES_LEAST: u32 = 6;
/// The same for a word of 31 bits, with the row under it.
pub const TAKES_GREATEST_ROW: u32 = 7;
pub const TAKES_LEAST_ROW: u32 = 8;
/// In place of a total's column.
pub const NO_COLUMN: u32 = 0xFF;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Total {
    pub words: gpu::Pointer<u64>,
    /// The exponent of a limb's lowest bit.
    pub exponent: i32,
    pub takes: u8,
    pub x: u8,
    pub y: u8,
    pub padding: u8,
}

pub const MOST_TOTALS: u32 = 16;
pub const TOTAL_THREADS: u32 = 512;
pub const TOTAL_BLOCKS: u32 = 3;
/// How many words of totals a block keeps in shared memory, and for how many slots at most.
pub const CACHED_WORDS: u32 = 4096;
pub const CACHED_SLOTS: u32 = 2048;

/// A row's group is the count of first rows before its own.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Grouping {
    /// Null if there is one group.
    pub firsts: gpu::Pointer<u32>,
    pub mask: gpu::Pointer<u32>,
    pub counts: gpu::Pointer<u32>,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct TotalArguments {
    pub grouping: Grouping,
    pub views: [View; 16],
    pub totals: [Total; 16],
    pub total_count: u32,
    pub rows: u32,
    /// Powers of two.
    pub slots: u32,
    pub copies: u32,
}

/// Joins the limbs of a sum.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct JoinArguments {
    pub low: gpu::Pointer<i64>,
    pub high: gpu::Pointer<i64>,
    pub sums: gpu::Pointer<i64>,
    /// It becomes 1 if some sum needs more than a word.
    pub overflows: gpu::Pointer<u32>,
    pub count: u64,
}

/// What one field of a row's sort key holds: whether its value is missing, that value's distance
/// from the least, or the first bytes of its text.
pub const HOLDS_MISSING: u32 = 0;
pub const HOLDS_DISTANCE: u32 = 1;
pub const HOLDS_PREFIX: u32 = 2;

/// The bits that are left of a field after a shift down, at a place in the word.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SortField {
    pub view: View,
    pub least: i64,
    /// What the field is XORed with, and which bits are left.
    pub flip: u64,
    pub kept: u64,
    pub holds: u32,
    pub down: u32,
    pub up: u64,
}

pub const MOST_FIELDS: u32 = 16;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SortWordArguments {
    pub fields: [SortField; 16],
    /// The rows, unless they are the first ones.
    pub order: gpu::Pointer<u32>,
    pub words: gpu::Pointer<u64>,
    pub field_count: u32,
    pub rows: u32,
}
