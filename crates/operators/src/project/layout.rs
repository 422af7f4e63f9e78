// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! The arguments of the kernels that select, explode and write rows.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]
pub use expr::layout::*;

pub const ROW_THREADS: u32 = 256;
pub const ROW_BLOCKS: u32 = 4;
/// How many blocks of quick lines fit a multiprocessor, and the most figures that an item of theirs
/// has.
pub const QUICK_BLOCKS: u32 = 6;
pub const QUICK_PARTS: u32 = 8;
/// In place of a list's length: its record is no row. In place of an item's: its list is empty.
pub const ABSENT: u32 = 0xFFFFFFFF;

/// One column of the result.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Output {
    pub program: Span,
    pub value_type: u32,
    /// Its number among the columns of text, or among the others.
    pub place: u32,
}

/// One cell of a line, and the fixed text before it. A line has one more, for the text at its end.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct LineCell {
    /// A span of the fixed texts, and its bytes if there are at most four.
    pub before: Span,
    pub before_bytes: u32,
    pub output: u32,
    /// The slot that it passes on, or NO_SLOT, and whether that is one of an item's own items.
    pub slot: u32,
    pub is_part: u32,
    /// Its number among those, or among the line's other cells.
    pub place: u32,
}

/// What is between a list's brackets, or one of its items.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Stretch {
    pub bytes: gpu::Pointer<u8>,
    pub length: u32,
    pub record: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Status {
    /// How many bytes of text the rows take.
    pub bytes: u64,
    pub blank_rows: u32,
    /// Whether the CPU must take the whole chunk, for a fault, a hard value or want of room.
    pub left_to_cpu: u32,
    /// Whether quick lines were tried, and some line is not one.
    pub is_not_quick: u32,
    /// With a list, how many records there are. Past `most_records`, the result is only a part.
    pub records: u32,
}

/// A unit is what may become a row: a record, or with a list one of its items.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RowArguments {
    pub table: Table,
    pub status: gpu::Pointer<Status>,
    pub units: gpu::Pointer<u32>,
    pub outputs: gpu::Pointer<Output>,
    /// For each record, its list, and how many items that has or the number of its first.
    pub lists: gpu::Pointer<Stretch>,
    pub item_counts: gpu::Pointer<u32>,
    /// Room for `most_units` items.
    pub items: gpu::Pointer<Stretch>,
    /// For each unit, whether it is a row, and for each row, its unit.
    pub verdicts: gpu::Pointer<u32>,
    pub row_units: gpu::Pointer<u32>,
    /// Column by column: the bits and kinds of values, and the lengths or offsets of texts.
    pub bits: gpu::Pointer<i64>,
    pub kinds: gpu::Pointer<u8>,
    pub offsets: gpu::Pointer<u32>,
    pub line: gpu::Pointer<LineCell>,
    pub fixed_text: gpu::Pointer<u8>,
    /// For quick lines, the `record_cell_count` cells that each record gives them.
    pub record_cells: gpu::Pointer<Stretch>,
    /// Room for `most_bytes` of text, and a zeroed chain with a link per tile.
    pub out: gpu::Pointer<u8>,
    pub chain: gpu::Pointer<u64>,
    /// Each is empty if there is none. The probe is a filter for the rows that pass the first.
    pub filter: Span,
    pub probe: Span,
    pub list: Span,
    pub separator: u32,
    pub keep_empty: u32,
    pub most_units: u32,
    pub most_bytes: u32,
    pub rows: u32,
    pub output_count: u32,
    pub line_cells: u32,
    /// The byte that makes a cell need quotes, or NO_BYTE for no quotes at all.
    pub delimiter: u32,
    /// Whether an empty cell is quoted.
    pub alone: u32,
    pub record_cell_count: u32,
    /// With a list, how many records the kernels were launched for.
    pub most_records: u32,
    pub padding: u32,
}
