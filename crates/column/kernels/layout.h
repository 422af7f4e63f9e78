// What the host and the kernels agree on about cells, values and the operations on them.
#pragma once
#include "prelude.cuh"

// The labels that the grammar emits.
constexpr u32 CELL_END = 1;
constexpr u32 RECORD_END = 2;
// At text that follows a closing quote. It ends no cell.
constexpr u32 STRAY_QUOTE = 4;

// A number's kind is its count of decimal places, up to this, or one of the four below.
constexpr u32 MOST_PLACES = 18;
constexpr u32 KIND_DOUBLE = 19;
constexpr u32 KIND_MISSING = 20;
// A cell that is not what was needed. It spreads as a missing value does. On the CPU it holds the
// cell's slot and that need.
constexpr u32 KIND_BAD = 21;
// A value that only the CPU can work out. Within its evaluator, the bits say where that keeps it.
constexpr u32 KIND_HARD = 22;

// What a run has seen in a column that was taken for numbers: text, and words such as NA.
constexpr u32 SAW_TEXT = 1;
constexpr u32 SAW_WORD = 2;

// The types of values. A bool is 0 or 1, and the last three count microseconds from 1970.
constexpr u32 TYPE_TEXT = 0;
constexpr u32 TYPE_BOOL = 1;
constexpr u32 TYPE_INTEGER = 2;
// Integers or not, as the input turns out.
constexpr u32 TYPE_NUMBER = 3;
constexpr u32 TYPE_FLOAT = 4;
constexpr u32 TYPE_DATE = 5;
constexpr u32 TYPE_TIMESTAMP = 6;
constexpr u32 TYPE_UTC = 7;

// Instructions that push a value. A slot is an index into the columns that a job uses.
// With a type as its operand, it refuses what that type would not keep whole, and a decimal of
// which a double makes worse than its test. With bits, it refuses all but integers without a point.
constexpr u32 PUSH_NUMBER = 0;
// Text counts as zero and is noted.
constexpr u32 PUSH_GUESSED = 1;
constexpr u32 PUSH_CONSTANT = 2;
constexpr u32 PUSH_TEXT = 3;
// With bits, it refuses a cell that is not UTF-8, which might be the text in another encoding.
constexpr u32 PUSH_TEXT_TEST = 4;
constexpr u32 PUSH_LITERAL = 5;
// The number of a list's item.
constexpr u32 PUSH_INDEX = 6;
// A value that the operator works out on the CPU, such as a group's total. Its slot says which.
constexpr u32 PUSH_INPUT = 7;
// Instructions that replace the top value. Those that can refuse it blame their slot.
constexpr u32 NEGATE = 8;
constexpr u32 NOT = 9;
constexpr u32 IS_MISSING = 10;
constexpr u32 ABS = 11;
constexpr u32 FLOOR = 12;
// Its bits are the count of places.
constexpr u32 ROUND = 13;
constexpr u32 TO_INTEGER = 14;
constexpr u32 TO_DOUBLE = 15;
constexpr u32 TO_TIME = 16;
// The operand of these two is a unit. On the CPU their test is the number of a zone, or 0.
constexpr u32 TIME_PART = 17;
constexpr u32 TIME_FLOOR = 18;
// These and the next four take text. With a test, this one reads a constant too wide for the GPU.
constexpr u32 READ_NUMBER = 19;
// In these two, bits say that the type was inferred from other cells. With a test, this one takes
// only true and false.
constexpr u32 READ_BOOL = 20;
// Its operand is the pattern's text, and its test the forms that it takes.
constexpr u32 READ_TIME = 21;
constexpr u32 TRIM = 22;
// It counts characters, unless its operand is OF_BYTES.
constexpr u32 LENGTH = 23;
// The GPU runs it only as a program's last instruction. It refuses text in a column with decimal
// commas, since only a column of numbers may be respelled.
constexpr u32 UNDO_NOTATION = 24;
// Its operand is the value's type. With a test, equal numbers give equal texts.
constexpr u32 WRITE_TEXT = 25;
constexpr u32 LOWER = 26;
constexpr u32 UPPER = 27;
constexpr u32 FOLD_CASE = 28;
// Tests a text against a constant. Its operand is the number of that test, and its own test is one
// of the three above, which changes the text first, or 0.
constexpr u32 MATCH = 29;
// Whether a number may be among the keys of a join's other side. Its operand is their filter's
// number.
constexpr u32 PROBE = 30;
// Its operand is the number of a table of constants, which only the CPU has.
constexpr u32 LOOK_UP = 31;
// The row of a joined table that has a key. Its operand is the number of that partner.
constexpr u32 FIND_ROW = 32;
// A joined column's value in a row. Its operand is the number of that partner.
constexpr u32 FETCH = 33;
// Instructions that replace the top two values.
constexpr u32 ADD = 34;
constexpr u32 SUBTRACT = 35;
constexpr u32 MULTIPLY = 36;
constexpr u32 DIVIDE = 37;
constexpr u32 REMAINDER = 38;
constexpr u32 TEST = 39;
constexpr u32 AND = 40;
constexpr u32 OR = 41;
constexpr u32 COALESCE = 42;
constexpr u32 TEXT_TEST = 43;
constexpr u32 LIKE = 44;
// Whether the first text has the second at the place that its test says.
constexpr u32 HAS_PART = 45;
constexpr u32 CONCATENATE = 46;
// The member of an object with a name, or the item of a list with a number from 1. Only the CPU has
// it.
constexpr u32 MEMBER = 47;
// Instructions that replace the top three. This one gives the third if the second is true, and
// else the first.
constexpr u32 CHOOSE = 48;
constexpr u32 SUBSTRING = 49;
constexpr u32 REPLACE = 50;
// A function that only the CPU has. Its operand is its number there.
constexpr u32 CALL = 51;

constexpr u32 OF_BYTES = 1;

// What a double makes of a decimal, as in `AsDouble`.
constexpr u32 AS_SHORTEST = 0;
constexpr u32 AS_PADDED = 1;
constexpr u32 AS_ROUNDED = 2;

// Places in a text.
constexpr u32 ANYWHERE = 0;
constexpr u32 AT_START = 1;
constexpr u32 AT_END = 2;

// Units of time.
constexpr u32 YEAR = 0;
constexpr u32 QUARTER = 1;
constexpr u32 MONTH = 2;
constexpr u32 WEEK = 3;
constexpr u32 DAY = 4;
constexpr u32 HOUR = 5;
constexpr u32 MINUTE = 6;
constexpr u32 SECOND = 7;
constexpr i64 SECOND_MICROS = 1000000;
constexpr i64 DAY_MICROS = 86400 * SECOND_MICROS;
// Times lie in the years 1 to 9999.
constexpr i64 FIRST_TIME = -719162 * DAY_MICROS;
constexpr i64 LAST_TIME = 2932897 * DAY_MICROS - 1;

// The forms of a written time: a day alone, with a clock, with an offset too, and finer than
// microseconds.
constexpr u32 FORM_DAY = 1;
constexpr u32 FORM_LOCAL = 2;
constexpr u32 FORM_ZONED = 4;
constexpr u32 FORM_FINE = 8;

constexpr u32 MOST_LIST_DEPTH = 10000;
// How deep the arrays and objects of JSON may lie, with the row itself.
constexpr u32 MOST_JSON_DEPTH = 64;
// In place of a slot's column, and on the CPU only: from this one on, cells that all rows share.
constexpr u32 CONSTANT_COLUMN = 1 << 29;
// In place of a slot's column: a list's item, its number, and from the last on the item's own
// items.
constexpr u32 ITEM_COLUMN = 1 << 30;
constexpr u32 INDEX_COLUMN = ITEM_COLUMN + 1;
constexpr u32 PART_COLUMN = ITEM_COLUMN + 2;
// The most items of its own that a list's item may have on the GPU.
constexpr u32 MOST_PARTS = 14;
// In an instruction that has no cell to blame.
constexpr u32 NO_SLOT = 0xFFFFFFFF;

// A test is the set of outcomes that pass it.
constexpr u32 LESS = 1;
constexpr u32 EQUAL = 2;
constexpr u32 GREATER = 4;

// In a notation: a point is refused too where it might set off thousands, as in 1.234.
constexpr u32 DOUBTFUL_POINT = 2;

// How a column writes its numbers. A mark is its UTF-8 bytes, the first lowest, or 0 for none.
struct Notation {
    u32 point;
    u32 thousands;
    // A currency sign, which is ignored, or `%`, which divides by a hundred.
    u32 unit;
    // Whether `(12.50)` and `12.50-` are negative numbers.
    u32 accounting;
    // Unless it is 0, one thousands mark with no point is refused, since it might be a decimal
    // mark.
    u32 doubtful;
    // Whether cells that pass through get a decimal point.
    u32 rewritten;
};

struct Slot {
    u32 column;
    Notation notation;
};
