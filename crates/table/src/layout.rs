// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! What the host and the kernels agree on about rows, numbers and expressions.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]

/// The labels that the grammar emits.
pub const CELL_END: u32 = 1;
pub const RECORD_END: u32 = 2;

/// A number's kind is its count of decimal places, up to this, or one of the four below.
pub const MOST_PLACES: u32 = 18;
pub const KIND_DOUBLE: u32 = 19;
pub const KIND_MISSING: u32 = 20;
/// Text where a number was needed. It spreads as a missing value does, and holds the cell's slot.
pub const KIND_BAD: u32 = 21;
/// A value that only the CPU can work out.
pub const KIND_HARD: u32 = 22;

/// What a run has seen in a column that was taken for numbers: text, and words such as NA.
pub const SAW_TEXT: u32 = 1;
pub const SAW_WORD: u32 = 2;

/// Instructions that push a value. A slot is an index into the columns that a job uses.
pub const PUSH_NUMBER: u32 = 0;
/// As above, but text counts as zero and is noted.
pub const PUSH_GUESSED: u32 = 1;
pub const PUSH_CONSTANT: u32 = 2;
pub const PUSH_IS_EMPTY: u32 = 3;
pub const PUSH_TEXT_TEST: u32 = 4;
pub const PUSH_CELLS_TEST: u32 = 5;
/// Instructions that replace the top value.
pub const NEGATE: u32 = 6;
pub const NOT: u32 = 7;
pub const IS_MISSING: u32 = 8;
/// Instructions that replace the top two values.
pub const ADD: u32 = 9;
pub const SUBTRACT: u32 = 10;
pub const MULTIPLY: u32 = 11;
pub const DIVIDE: u32 = 12;
pub const REMAINDER: u32 = 13;
pub const TEST: u32 = 14;
pub const AND: u32 = 15;
pub const OR: u32 = 16;

/// A test is the set of outcomes that pass it.
pub const LESS: u32 = 1;
pub const EQUAL: u32 = 2;
pub const GREATER: u32 = 4;

/// How many values a program may hold at once.
pub const STACK_VALUES: u32 = 32;

/// The range of the table of powers of five.
pub const LEAST_POWER: i32 = -342;
pub const GREATEST_POWER: i32 = 308;
/// Stands for a quote or comment byte that the dialect does not have.
pub const NO_BYTE: u32 = 256;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub length: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Instruction {
    pub operation: u32,
    pub slot: u32,
    /// A second slot, a constant's kind, or the index of a text.
    pub operand: u32,
    pub test: u32,
    /// A constant's digits or bits.
    pub bits: i64,
}

/// A batch of text after the scan, and the job's programs.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Table {
    /// Whole records, and 64 bytes of padding.
    pub text: gpu::Pointer<u8>,
    /// As large as the text. A cell whose quotes must be undone is written at its own offset.
    pub scratch: gpu::Pointer<u8>,
    /// The machine's marks, and for each record the index of its last.
    pub marks: gpu::Pointer<u32>,
    pub record_ends: gpu::Pointer<u32>,
    pub records: gpu::Pointer<u32>,
    /// For each slot, its column.
    pub positions: gpu::Pointer<u32>,
    pub instructions: gpu::Pointer<Instruction>,
    /// The texts that mean missing, then the programs' texts, as spans of `strings`.
    pub texts: gpu::Pointer<Span>,
    pub strings: gpu::Pointer<u8>,
    /// Powers of ten that fit 64 bits, then two words for each power of five.
    pub powers: gpu::Pointer<u64>,
    /// For each slot, what was seen in it.
    pub seen: gpu::Pointer<u32>,
    pub columns: u32,
    pub null_texts: u32,
    pub quote: u32,
    pub comment: u32,
    pub trim_leading: u32,
    pub trim_trailing: u32,
}
