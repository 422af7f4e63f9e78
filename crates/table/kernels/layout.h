// What the host and the kernels agree on about rows, numbers and expressions.
#pragma once
#include "prelude.cuh"

// The labels that the grammar emits.
constexpr u32 CELL_END = 1;
constexpr u32 RECORD_END = 2;

// A number's kind is its count of decimal places, up to this, or one of the four below.
constexpr u32 MOST_PLACES = 18;
constexpr u32 KIND_DOUBLE = 19;
constexpr u32 KIND_MISSING = 20;
// Text where a number was needed. It spreads as a missing value does, and holds the cell's slot.
constexpr u32 KIND_BAD = 21;
// A value that only the CPU can work out.
constexpr u32 KIND_HARD = 22;

// What a run has seen in a column that was taken for numbers: text, and words such as NA.
constexpr u32 SAW_TEXT = 1;
constexpr u32 SAW_WORD = 2;

// Instructions that push a value. A slot is an index into the columns that a job uses.
constexpr u32 PUSH_NUMBER = 0;
// As above, but text counts as zero and is noted.
constexpr u32 PUSH_GUESSED = 1;
constexpr u32 PUSH_CONSTANT = 2;
constexpr u32 PUSH_IS_EMPTY = 3;
constexpr u32 PUSH_TEXT_TEST = 4;
constexpr u32 PUSH_CELLS_TEST = 5;
// Instructions that replace the top value.
constexpr u32 NEGATE = 6;
constexpr u32 NOT = 7;
constexpr u32 IS_MISSING = 8;
// Instructions that replace the top two values.
constexpr u32 ADD = 9;
constexpr u32 SUBTRACT = 10;
constexpr u32 MULTIPLY = 11;
constexpr u32 DIVIDE = 12;
constexpr u32 REMAINDER = 13;
constexpr u32 TEST = 14;
constexpr u32 AND = 15;
constexpr u32 OR = 16;

// A test is the set of outcomes that pass it.
constexpr u32 LESS = 1;
constexpr u32 EQUAL = 2;
constexpr u32 GREATER = 4;

// How many values a program may hold at once.
constexpr u32 STACK_VALUES = 32;

// The range of the table of powers of five.
constexpr i32 LEAST_POWER = -342;
constexpr i32 GREATEST_POWER = 308;
// Stands for a quote or comment byte that the dialect does not have.
constexpr u32 NO_BYTE = 256;

struct Span {
    u32 start;
    u32 length;
};

struct Instruction {
    u32 operation;
    u32 slot;
    // A second slot, a constant's kind, or the index of a text.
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
    // The machine's marks, and for each record the index of its last.
    const u32* marks;
    const u32* record_ends;
    const u32* records;
    // For each slot, its column.
    const u32* positions;
    const Instruction* instructions;
    // The texts that mean missing, then the programs' texts, as spans of `strings`.
    const Span* texts;
    const u8* strings;
    // Powers of ten that fit 64 bits, then two words for each power of five.
    const u64* powers;
    // For each slot, what was seen in it.
    u32* seen;
    u32 columns;
    u32 null_texts;
    u32 quote;
    u32 comment;
    u32 trim_leading;
    u32 trim_trailing;
};
