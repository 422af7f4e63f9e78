// The arguments of the kernels that select, explode and write rows.
#pragma once
#include "expr/kernels/layout.h"

constexpr u32 ROW_THREADS = 256;
constexpr u32 ROW_BLOCKS = 4;
// How many blocks of quick lines fit a multiprocessor, and the most figures that an item of theirs
// has.
constexpr u32 QUICK_BLOCKS = 6;
constexpr u32 QUICK_PARTS = 8;
// In place of a list's length: its record is no row. In place of an item's: its list is empty.
constexpr u32 ABSENT = 0xFFFFFFFF;

// One column of the result.
struct Output {
    Span program;
    u32 value_type;
    // Its number among the columns of text, or among the others.
    u32 place;
};

// One cell of a line, and the fixed text before it. A line has one more, for the text at its end.
struct LineCell {
    // A span of the fixed texts, and its bytes if there are at most four.
    Span before;
    u32 before_bytes;
    u32 output;
    // The slot that it passes on, or NO_SLOT, and whether that is one of an item's own items.
    u32 slot;
    u32 is_part;
    // Its number among those, or among the line's other cells.
    u32 place;
};

// What is between a list's brackets, or one of its items.
struct Stretch {
    const u8* bytes;
    u32 length;
    u32 record;
};

struct Status {
    // How many bytes of text the rows take.
    u64 bytes;
    u32 blank_rows;
    // Whether the CPU must take the whole chunk, for a fault, a hard value or want of room.
    u32 left_to_cpu;
    // Whether quick lines were tried, and some line is not one.
    u32 is_not_quick;
    // With a list, how many records there are. Past `most_records`, the result is only a part.
    u32 records;
};

// A unit is what may become a row: a record, or with a list one of its items.
struct RowArguments {
    Table table;
    Status* status;
    const u32* units;
    const Output* outputs;
    // For each record, its list, and how many items that has or the number of its first.
    Stretch* lists;
    u32* item_counts;
    // Room for `most_units` items.
    Stretch* items;
    // For each unit, whether it is a row, and for each row, its unit.
    u32* verdicts;
    const u32* row_units;
    // Column by column: the bits and kinds of values, and the lengths or offsets of texts.
    i64* bits;
    u8* kinds;
    u32* offsets;
    const LineCell* line;
    const u8* fixed_text;
    // For quick lines, the `record_cell_count` cells that each record gives them.
    Stretch* record_cells;
    // Room for `most_bytes` of text, and a zeroed chain with a link per tile.
    u8* out;
    u64* chain;
    // Each is empty if there is none. The probe is a filter for the rows that pass the first.
    Span filter;
    Span probe;
    Span list;
    u32 separator;
    u32 keep_empty;
    u32 most_units;
    u32 most_bytes;
    u32 rows;
    u32 output_count;
    u32 line_cells;
    // The byte that makes a cell need quotes, or NO_BYTE for no quotes at all.
    u32 delimiter;
    // Whether an empty cell is quoted.
    u32 alone;
    u32 record_cell_count;
    // With a list, how many records the kernels were launched for.
    u32 most_records;
    u32 padding;
};
