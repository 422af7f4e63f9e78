// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! What the host and the kernels agree on about cells, values and the operations on them.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]

/// The labels that the grammar emits.
pub const CELL_END: u32 = 1;
pub const RECORD_END: u32 = 2;
/// At text that follows a closing quote. It ends no cell.
pub const STRAY_QUOTE: u32 = 4;

/// A number's kind is its count of decimal places, up to this, or one of the four below.
pub const MOST_PLACES: u32 = 18;
pub const KIND_DOUBLE: u32 = 19;
pub const KIND_MISSING: u32 = 20;
/// A cell that is not what was needed. It spreads as a missing value does. On the CPU it holds the
/// cell's slot and that need.
pub const KIND_BAD: u32 = 21;
/// A value that only the CPU can work out. Within its evaluator, the bits say where that keeps it.
pub const KIND_HARD: u32 = 22;

/// What a run has seen in a column that was taken for numbers: text, and words such as NA.
pub const SAW_TEXT: u32 = 1;
pub const SAW_WORD: u32 = 2;

/// The types of values. A bool is 0 or 1, and the last three count microseconds from 1970.
pub const TYPE_TEXT: u32 = 0;
pub const TYPE_BOOL: u32 = 1;
pub const TYPE_INTEGER: u32 = 2;
/// Integers or not, as the input turns out.
pub const TYPE_NUMBER: u32 = 3;
pub const TYPE_FLOAT: u32 = 4;
pub const TYPE_DATE: u32 = 5;
pub const TYPE_TIMESTAMP: u32 = 6;
pub const TYPE_UTC: u32 = 7;

/// Instructions that push a value. A slot is an index into the columns that a job uses.
/// With a type as its operand, it refuses what that type would not keep whole, and a decimal of
/// which a double makes worse than its test. With bits, it refuses all but integers without a point.
pub const PUSH_NUMBER: u32 = 0;
/// Text counts as zero and is noted.
pub const PUSH_GUESSED: u32 = 1;
pub const PUSH_CONSTANT: u32 = 2;
pub const PUSH_TEXT: u32 = 3;
/// With bits, it refuses a cell that is not UTF-8, which might be the text in another encoding.
pub const PUSH_TEXT_TEST: u32 = 4;
pub const PUSH_LITERAL: u32 = 5;
/// The number of a list's item.
pub const PUSH_INDEX: u32 = 6;
/// A value that the operator works out on the CPU, such as a group's total. Its slot says which.
pub const PUSH_INPUT: u32 = 7;
/// Instructions that replace the top value. Those that can refuse it blame their slot.
pub const NEGATE: u32 = 8;
pub const NOT: u32 = 9;
pub const IS_MISSING: u32 = 10;
pub const ABS: u32 = 11;
pub const FLOOR: u32 = 12;
/// Its bits are the count of places.
pub const ROUND: u32 = 13;
pub const TO_INTEGER: u32 = 14;
pub const TO_DOUBLE: u32 = 15;
pub const TO_TIME: u32 = 16;
/// The operand of these two is a unit. On the CPU their test is the number of a zone, or 0.
pub const TIME_PART: u32 = 17;
pub const TIME_FLOOR: u32 = 18;
/// These and the next four take text. With a test, this one reads a constant too wide for the GPU.
pub const READ_NUMBER: u32 = 19;
/// In these two, bits say that the type was inferred from other cells. With a test, this one takes
/// only true and false.
pub const READ_BOOL: u32 = 20;
/// Its operand is the pattern's text, and its test the forms that it takes.
pub const READ_TIME: u32 = 21;
pub const TRIM: u32 = 22;
/// It counts characters, unless its operand is OF_BYTES.
pub const LENGTH: u32 = 23;
/// The GPU runs it only as a program's last instruction. It refuses text in a column with decimal
/// commas, since only a column of numbers may be respelled.
pub const UNDO_NOTATION: u32 = 24;
/// Its operand is the value's type. With a test, equal numbers give equal texts.
pub const WRITE_TEXT: u32 = 25;
pub const LOWER: u32 = 26;
pub const UPPER: u32 = 27;
pub const FOLD_CASE: u32 = 28;
/// Tests a text against a constant. Its operand is the number of that test, and its own test is one
/// of the three above, which changes the text first, or 0.
pub const MATCH: u32 = 29;
/// Whether a number may be among the keys of a join's other side. Its operand is their filter's
/// number.
pub const PROBE: u32 = 30;
/// Its operand is the number of a table of constants, which only the CPU has.
pub const LOOK_UP: u32 = 31;
/// The row of a joined table that has a key. Its operand is the number of that partner.
pub const FIND_ROW: u32 = 32;
/// A joined column's value in a row. Its operand is the number of that partner.
pub const FETCH: u32 = 33;
/// Instructions that replace the top two values.
pub const ADD: u32 = 34;
pub const SUBTRACT: u32 = 35;
pub const MULTIPLY: u32 = 36;
pub const DIVIDE: u32 = 37;
pub const REMAINDER: u32 = 38;
pub const TEST: u32 = 39;
pub const AND: u32 = 40;
pub const OR: u32 = 41;
pub const COALESCE: u32 = 42;
pub const TEXT_TEST: u32 = 43;
pub const LIKE: u32 = 44;
/// Whether the first text has the second at the place that its test says.
pub const HAS_PART: u32 = 45;
pub const CONCATENATE: u32 = 46;
/// The member of an object with a name, or the item of a list with a number from 1. Only the CPU has
/// it.
pub const MEMBER: u32 = 47;
/// Instructions that replace the top three. This one gives the third if the second is true, and
/// else the first.
pub const CHOOSE: u32 = 48;
pub const SUBSTRING: u32 = 49;
pub const REPLACE: u32 = 50;
/// A function that only the CPU has. Its operand is its number there.
pub const CALL: u32 = 51;

pub const OF_BYTES: u32 = 1;

/// What a double makes of a decimal, as in `AsDouble`.
pub const AS_SHORTEST: u32 = 0;
pub const AS_PADDED: u32 = 1;
pub const AS_ROUNDED: u32 = 2;

/// Places in a text.
pub const ANYWHERE: u32 = 0;
pub const AT_START: u32 = 1;
pub const AT_END: u32 = 2;

/// Units of time.
pub const YEAR: u32 = 0;
pub const QUARTER: u32 = 1;
pub const MONTH: u32 = 2;
pub const WEEK: u32 = 3;
pub const DAY: u32 = 4;
pub const HOUR: u32 = 5;
pub const MINUTE: u32 = 6;
pub const SECOND: u32 = 7;
pub const SECOND_MICROS: i64 = 1000000;
pub const DAY_MICROS: i64 = 86400 * SECOND_MICROS;
/// Times lie in the years 1 to 9999.
pub const FIRST_TIME: i64 = -719162 * DAY_MICROS;
pub const LAST_TIME: i64 = 2932897 * DAY_MICROS - 1;

/// The forms of a written time: a day alone, with a clock, with an offset too, and finer than
/// microseconds.
pub const FORM_DAY: u32 = 1;
pub const FORM_LOCAL: u32 = 2;
pub const FORM_ZONED: u32 = 4;
pub const FORM_FINE: u32 = 8;

pub const MOST_LIST_DEPTH: u32 = 10000;
/// How deep the arrays and objects of JSON may lie, with the row itself.
pub const MOST_JSON_DEPTH: u32 = 64;
/// In place of a slot's column, and on the CPU only: from this one on, cells that all rows share.
pub const CONSTANT_COLUMN: u32 = 1 << 29;
/// In place of a slot's column: a list's item, its number, and from the last on the item's own
/// items.
pub const ITEM_COLUMN: u32 = 1 << 30;
pub const INDEX_COLUMN: u32 = ITEM_COLUMN + 1;
pub const PART_COLUMN: u32 = ITEM_COLUMN + 2;
/// The most items of its own that a list's item may have on the GPU.
pub const MOST_PARTS: u32 = 14;
/// In an instruction that has no cell to blame.
pub const NO_SLOT: u32 = 0xFFFFFFFF;

/// A test is the set of outcomes that pass it.
pub const LESS: u32 = 1;
pub const EQUAL: u32 = 2;
pub const GREATER: u32 = 4;

/// In a notation: a point is refused too where it might set off thousands, as in 1.234.
pub const DOUBTFUL_POINT: u32 = 2;

/// How a column writes its numbers. A mark is its UTF-8 bytes, the first lowest, or 0 for none.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Notation {
    pub point: u32,
    pub thousands: u32,
    /// A currency sign, which is ignored, or `%`, which divides by a hundred.
    pub unit: u32,
    /// Whether `(12.50)` and `12.50-` are negative numbers.
    pub accounting: u32,
    /// Unless it is 0, one thousands mark with no point is refused, since it might be a decimal
    /// mark.
    pub doubtful: u32,
    /// Whether cells that pass through get a decimal point.
    pub rewritten: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Slot {
    pub column: u32,
    pub notation: Notation,
}
