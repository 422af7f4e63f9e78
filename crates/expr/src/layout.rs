// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! What the host and the kernels agree on about programs and scanned text.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]
pub use column::layout::*;

/// The labels that the grammar of lists emits.
pub const LIST_OPEN: u32 = 1;
pub const LIST_CLOSE: u32 = 2;
pub const LIST_COMMA: u32 = 3;

/// How many values a program may hold at once.
pub const STACK_VALUES: u32 = 32;

/// The range of the table of powers of five.
pub const LEAST_POWER: i32 = -342;
pub const GREATEST_POWER: i32 = 308;
/// Stands for a quote, comment or escape byte that the dialect does not have.
pub const NO_BYTE: u32 = 256;

/// How many characters a table of cases has, and the one from which no character has a case.
pub const CASE_CODES: u32 = 0x10000;
pub const FIRST_CASELESS: u32 = 0x1F000;

/// In a table of states: the verdicts, of which the last leaves the text to the CPU, and the start.
pub const STATE_FAILS: u32 = 0;
pub const STATE_MATCHES: u32 = 1;
pub const STATE_UNDECIDED: u32 = 2;
pub const FIRST_STATE: u32 = 256;

/// In the column of a partner: the word of a missing value, and what stands for a number's kind if
/// the values are texts.
pub const MISSING_WORD: u64 = 0x8000000000000000;
pub const OF_TEXTS: u32 = 0xFF;
/// What a key's hash is multiplied by. It is 2^64 over the golden ratio.
pub const KEY_MIXER: u64 = 0x9E3779B97F4A7C15;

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
    /// A constant's kind, the index of a text, or as the operation says.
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
    /// Where programs build texts. It has `room_per_byte` bytes for each of the text, or none.
    pub rooms: gpu::Pointer<u8>,
    /// The machine's marks, and for each record the index of its last.
    pub marks: gpu::Pointer<u32>,
    pub record_ends: gpu::Pointer<u32>,
    pub records: gpu::Pointer<u32>,
    pub slots: gpu::Pointer<Slot>,
    pub instructions: gpu::Pointer<Instruction>,
    /// The texts that mean missing, then the programs' texts and tables, as spans of `strings`.
    pub texts: gpu::Pointer<Span>,
    pub strings: gpu::Pointer<u8>,
    /// Powers of ten that fit 64 bits, then two words for each power of five.
    pub powers: gpu::Pointer<u64>,
    /// The grammar of lists: for each state and byte, the next state over the label.
    pub list_steps: gpu::Pointer<u8>,
    /// The programs that must refuse no row, even one that a filter leaves out.
    pub checks: gpu::Pointer<Span>,
    /// If the rows are JSON: for each record the value of each key, counted back from this address.
    pub json_values: gpu::Pointer<Span>,
    /// For each slot, what was seen in it.
    pub seen: gpu::Pointer<u32>,
    /// As the host's `Widths`.
    pub usual_cells: u32,
    pub least_cells: u32,
    pub most_cells: u32,
    pub filled_cells: u32,
    pub null_texts: u32,
    pub quote: u32,
    pub comment: u32,
    pub trim_leading: u32,
    pub trim_trailing: u32,
    pub escape: u32,
    pub delimiter: u32,
    pub keep_blank: u32,
    /// How many items of its own a list's item must have, or 0 if it is not split.
    pub parts: u32,
    pub room_per_byte: u32,
    pub check_count: u32,
    /// How many keys a row of JSON has values for, or 0 for delimited text.
    pub json_keys: u32,
}

pub const JSON_THREADS: u32 = 256;
pub const JSON_BLOCKS: u32 = 4;
/// In the start of a value of JSON, it says that the text is in the scratch.
pub const IN_SCRATCH: u32 = 0x80000000;

/// As the host's `Key`. Its name is a span of all keys' names.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct JsonKey {
    pub name: Span,
    pub parent: u32,
    pub end: u32,
    pub is_read: u32,
    pub is_presumed: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct JsonArguments {
    pub table: Table,
    /// Those of the table. Each record's one mark gets its kind as its label.
    pub marks: gpu::Pointer<u32>,
    pub keys: gpu::Pointer<JsonKey>,
    pub names: gpu::Pointer<u8>,
    /// How many words the ends of the records and their values have together.
    pub room: u32,
    pub is_closed: u32,
}

pub const LINE_THREADS: u32 = 256;
pub const LINE_BYTES: u32 = 64;

/// The whole records at the start of some text.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Whole {
    pub bytes: u32,
    pub lines: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct LineArguments {
    /// As in a table, but the text goes on for a byte after what was scanned.
    pub text: gpu::Pointer<u8>,
    pub marks: gpu::Pointer<u32>,
    pub record_ends: gpu::Pointer<u32>,
    pub records: gpu::Pointer<u32>,
    /// Zeros.
    pub whole: gpu::Pointer<Whole>,
}

pub const SIFT_THREADS: u32 = 256;
pub const SIFT_BLOCKS: u32 = 4;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SiftCounts {
    pub listed: u32,
    pub blank_rows: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SiftArguments {
    pub table: Table,
    /// The sides of an `and` that the GPU can test, or else the whole filter.
    pub tests: gpu::Pointer<Span>,
    /// Zeros.
    pub counts: gpu::Pointer<SiftCounts>,
    /// It takes `room` records, in any order.
    pub listed: gpu::Pointer<Span>,
    pub test_count: u32,
    pub is_whole_filter: u32,
    pub room: u32,
    pub padding: u32,
}
