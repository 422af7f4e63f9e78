// What the host and the kernels agree on about programs and scanned text.
#pragma once
#include "column/kernels/layout.h"

// The labels that the grammar of lists emits.
constexpr u32 LIST_OPEN = 1;
constexpr u32 LIST_CLOSE = 2;
constexpr u32 LIST_COMMA = 3;

// How many values a program may hold at once.
constexpr u32 STACK_VALUES = 32;

// The range of the table of powers of five.
constexpr i32 LEAST_POWER = -342;
constexpr i32 GREATEST_POWER = 308;
// Stands for a quote, comment or escape byte that the dialect does not have.
constexpr u32 NO_BYTE = 256;

// How many characters a table of cases has, and the one from which no character has a case.
constexpr u32 CASE_CODES = 0x10000;
constexpr u32 FIRST_CASELESS = 0x1F000;

// In a table of states: the verdicts, of which the last leaves the text to the CPU, and the start.
constexpr u32 STATE_FAILS = 0;
constexpr u32 STATE_MATCHES = 1;
constexpr u32 STATE_UNDECIDED = 2;
constexpr u32 FIRST_STATE = 256;

// In the column of a partner: the word of a missing value, and what stands for a number's kind if
// the values are texts.
constexpr u64 MISSING_WORD = 0x8000000000000000;
constexpr u32 OF_TEXTS = 0xFF;
// What a key's hash is multiplied by. It is 2^64 over the golden ratio.
constexpr u64 KEY_MIXER = 0x9E3779B97F4A7C15;

struct Span {
    u32 start;
    u32 length;
};

struct Instruction {
    u32 operation;
    u32 slot;
    // A constant's kind, the index of a text, or as the operation says.
    u32 operand;
    u32 test;
    // A constant's digits or bits.
    i64 bits;
};

// A batch of text after the scan, and the job's programs.
struct Table {
    // Whole records, and 64 bytes of padding.
    const u8* text;
    // As large as the text. A cell whose quotes must be undone is written at its own offset.
    u8* scratch;
    // Where programs build texts. It has `room_per_byte` bytes for each of the text, or none.
    u8* rooms;
    // The machine's marks, and for each record the index of its last.
    const u32* marks;
    const u32* record_ends;
    const u32* records;
    const Slot* slots;
    const Instruction* instructions;
    // The texts that mean missing, then the programs' texts and tables, as spans of `strings`.
    const Span* texts;
    const u8* strings;
    // Powers of ten that fit 64 bits, then two words for each power of five.
    const u64* powers;
    // The grammar of lists: for each state and byte, the next state over the label.
    const u8* list_steps;
    // The programs that must refuse no row, even one that a filter leaves out.
    const Span* checks;
    // If the rows are JSON: for each record the value of each key, counted back from this address.
    Span* json_values;
    // For each slot, what was seen in it.
    u32* seen;
    // As the host's `Widths`.
    u32 usual_cells;
    u32 least_cells;
    u32 most_cells;
    u32 filled_cells;
    u32 null_texts;
    u32 quote;
    u32 comment;
    u32 trim_leading;
    u32 trim_trailing;
    u32 escape;
    u32 delimiter;
    u32 keep_blank;
    // How many items of its own a list's item must have, or 0 if it is not split.
    u32 parts;
    u32 room_per_byte;
    u32 check_count;
    // How many keys a row of JSON has values for, or 0 for delimited text.
    u32 json_keys;
};

constexpr u32 JSON_THREADS = 256;
constexpr u32 JSON_BLOCKS = 4;
// In the start of a value of JSON, it says that the text is in the scratch.
constexpr u32 IN_SCRATCH = 0x80000000;

// As the host's `Key`. Its name is a span of all keys' names.
struct JsonKey {
    Span name;
    u32 parent;
    u32 end;
    u32 is_read;
    u32 is_presumed;
};

struct JsonArguments {
    Table table;
    // Those of the table. Each record's one mark gets its kind as its label.
    u32* marks;
    const JsonKey* keys;
    const u8* names;
    // How many words the ends of the records and their values have together.
    u32 room;
    u32 is_closed;
};

constexpr u32 LINE_THREADS = 256;
constexpr u32 LINE_BYTES = 64;

// The whole records at the start of some text.
struct Whole {
    u32 bytes;
    u32 lines;
};

struct LineArguments {
    // As in a table, but the text goes on for a byte after what was scanned.
    const u8* text;
    const u32* marks;
    const u32* record_ends;
    const u32* records;
    // Zeros.
    Whole* whole;
};

constexpr u32 SIFT_THREADS = 256;
constexpr u32 SIFT_BLOCKS = 4;

struct SiftCounts {
    u32 listed;
    u32 blank_rows;
};

struct SiftArguments {
    Table table;
    // The sides of an `and` that the GPU can test, or else the whole filter.
    const Span* tests;
    // Zeros.
    SiftCounts* counts;
    // It takes `room` records, in any order.
    Span* listed;
    u32 test_count;
    u32 is_whole_filter;
    u32 room;
    u32 padding;
};
