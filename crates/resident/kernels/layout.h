// How columns lie in device memory, and the arguments of the kernels that work on them.
#pragma once
#include "expr/kernels/layout.h"

constexpr u32 ROW_THREADS = 256;
constexpr u32 ROW_BLOCKS = 6;
// Among the numbers of rows, it stands for one whose values are all missing.
constexpr u32 GAP = 0xFFFFFFFF;

// A text whose bytes can be read up to 16 past their end.
struct StoredText {
    u64 address;
    u64 length;
};

// A column. A row leads through `rows` and then `codes` to an entry, which has the value. Those two
// and the validity may be null.
struct View {
    const u32* rows;
    const u8* codes;
    const u8* values;
    // A bit for each entry that is not missing.
    const u32* validity;
    // What a word is multiplied by in expressions, as a day is to give microseconds.
    i64 scale;
    // In bytes. Values of no width are bits.
    u32 code_width;
    u32 width;
    // That of a number, or OF_TEXTS.
    u32 kind;
    u32 is_unsigned;
};

// A mask has a bit for each row, in whole words.
struct MaskArguments {
    const u32* mask;
    // For each word, how many bits it has set, and later how many those before it have.
    u32* counts;
    u32* listed;
    u32 rows;
    // What the mask is XORed with.
    u32 flip;
};

struct MarkArguments {
    const u32* rows;
    // Zeros.
    u32* mask;
    u64 count;
};

// Gives `first + place * step` for each place, or what `from` has there. With `rows`, those are the
// places.
struct PickArguments {
    const u32* from;
    const u32* rows;
    u32* picked;
    u32 count;
    u32 first;
    u64 step;
};

// What a copy does to a word: nothing, make days of microseconds, or invert it.
constexpr u32 UNCHANGED = 0;
constexpr u32 IN_DAYS = 1;
constexpr u32 INVERTED = 2;

// Copies values to words of a width, or to bits. A missing one becomes `filler`.
struct CopyArguments {
    View view;
    u8* values;
    // It may be null.
    u32* validity;
    // It becomes 1 if some value is missing.
    u32* has_missing;
    i64 filler;
    u32 first;
    u32 count;
    u32 width;
    u32 change;
};

// Copies rows of another library's array, which has Arrow's layout, to their places in a longer
// column.
struct ImportArguments {
    // It may be null.
    const u8* validity;
    // Words, bits, or the offsets of texts.
    const u8* values;
    const u8* text_bytes;
    // Words of at most 8 bytes, bits or texts, and a bit for each row. The bits start as zeros.
    u8* own_values;
    u32* own_validity;
    // The first row there, and its place here.
    u64 offset;
    u32 first;
    u32 count;
    // The bytes of a word or an offset. Values of no width are bits.
    u32 width;
    u32 has_texts;
};

struct PackArguments {
    View view;
    // The texts' lengths, and later their offsets.
    u32* offsets;
    u64* total;
    u8* bytes;
    // The packed texts. It may be null.
    StoredText* texts;
    u32 first;
    u32 count;
};

// Each starts at zero and only grows. The words are ordered as unsigned ones.
struct Summary {
    u64 inverted_least;
    u64 greatest;
    u32 present;
    u32 has_nan;
    // Of doubles that are not zero: the exponents of their lowest and highest bits, plus BIT_BIAS.
    u32 inverted_lowest_bit;
    u32 highest_bit;
};

constexpr i32 BIT_BIAS = 1075;

struct SummaryArguments {
    View view;
    Summary* summary;
    u64 count;
};

// A row passes if its word is present and lies within the bounds, or outside them.
struct RangeTest {
    View view;
    i64 least;
    i64 greatest;
    u64 is_outside;
};

constexpr u32 MOST_TESTS = 8;

struct TestArguments {
    RangeTest tests[8];
    u32* mask;
    u32 test_count;
    u32 rows;
};

constexpr u32 MOST_SLOTS = 16;
constexpr u32 EVALUATE_BLOCKS = 4;
// In place of a result's kind: a mask of the rows for which it is true.
constexpr u32 OF_TRUTHS = 0xFE;

// What an evaluation has met.
constexpr u32 MET_MISSING = 1;
constexpr u32 MET_VALUE = 2;
// A value that the result's kind does not hold, or one that only the CPU can work out.
constexpr u32 MET_OTHER = 4;

struct EvaluateArguments {
    // Only its programs and constants are used.
    Table table;
    View slots[16];
    // Words, texts or a mask.
    u8* results;
    u32* validity;
    u32* met;
    Span program;
    u32 rows;
    u32 kind;
};

// A double stands for each decimal of so many digits.
constexpr u32 SHORT_DIGITS = 15;

struct ShortenArguments {
    View view;
    // A bit for each count of places with which some double is no short decimal.
    u32* misfits;
    // Unless it is null, it takes their digits with so many places.
    i64* digits;
    u32 places;
    u32 rows;
};

struct WidenArguments {
    // Of float32.
    View view;
    // As a `Table` has them.
    const u64* powers;
    // The bits of a double for each row.
    u64* doubles;
    u64 rows;
};

constexpr u32 MOST_KEYS = 8;

// With `is_dense`, a key's slot is a number with a digit for each column: 0 if it is missing, and
// else one more than its distance from the least. Otherwise a hash says where the search starts.
struct Keys {
    View views[8];
    i64 least[8];
    u64 digits[8];
    u32 count;
    u32 is_dense;
};

struct IndexArguments {
    Keys keys;
    // Those of the rows that are sought.
    Keys probes;
    // Zeros at first, and then the inverted number of the first row with a key.
    u32* slots;
    // For each row its slot, and then its first row. For each sought row, the first with its key.
    u32* firsts;
    // Those that are first, or that are found.
    u32* mask;
    u64 seed;
    u32 slot_mask;
    u32 rows;
    // Whether a row with a missing key equals no other.
    u32 skips_missing;
    u32 padding;
    // It becomes 1 if two rows have a key.
    u32* has_repeats;
};

struct PairArguments {
    // For each indexed row, the first with its key, or a gap.
    const u32* firsts;
    // For each such first row: how many have its key, and where they start among the members.
    u32* sizes;
    u32* starts;
    u32* members;
    // For each sought row: its first partner, and how many pairs it has or come before it.
    const u32* partners;
    u32* places;
    u64* total;
    u32* left;
    u32* right;
    u32 rows;
    u32 pairs;
};

// What a total takes of each row that has both its values.
constexpr u32 TAKES_ONE = 0;
constexpr u32 TAKES_WORD = 1;
// 32 bits of the first value's size with its sign, of its square, or of the product of both.
constexpr u32 TAKES_LIMB = 2;
constexpr u32 TAKES_SQUARE_LIMB = 3;
constexpr u32 TAKES_PRODUCT_LIMB = 4;
// These keep the greatest of what they take: the word ordered as an unsigned one, or that inverted.
constexpr u32 TAKES_GREATEST = 5;
constexpr u32 TAKES_LEAST = 6;
// The same for a word of 31 bits, with the row under it.
constexpr u32 TAKES_GREATEST_ROW = 7;
constexpr u32 TAKES_LEAST_ROW = 8;
// In place of a total's column.
constexpr u32 NO_COLUMN = 0xFF;

struct Total {
    u64* words;
    // The exponent of a limb's lowest bit.
    i32 exponent;
    u8 takes;
    u8 x;
    u8 y;
    u8 padding;
};

constexpr u32 MOST_TOTALS = 16;
constexpr u32 TOTAL_THREADS = 512;
constexpr u32 TOTAL_BLOCKS = 3;
// How many words of totals a block keeps in shared memory, and for how many slots at most.
constexpr u32 CACHED_WORDS = 4096;
constexpr u32 CACHED_SLOTS = 2048;

// A row's group is the count of first rows before its own.
struct Grouping {
    // Null if there is one group.
    const u32* firsts;
    const u32* mask;
    const u32* counts;
};

struct TotalArguments {
    Grouping grouping;
    View views[16];
    Total totals[16];
    u32 total_count;
    u32 rows;
    // Powers of two.
    u32 slots;
    u32 copies;
};

// Joins the limbs of a sum.
struct JoinArguments {
    const i64* low;
    const i64* high;
    i64* sums;
    // It becomes 1 if some sum needs more than a word.
    u32* overflows;
    u64 count;
};

// What one field of a row's sort key holds: whether its value is missing, that value's distance
// from the least, or the first bytes of its text.
constexpr u32 HOLDS_MISSING = 0;
constexpr u32 HOLDS_DISTANCE = 1;
constexpr u32 HOLDS_PREFIX = 2;

// The bits that are left of a field after a shift down, at a place in the word.
struct SortField {
    View view;
    i64 least;
    // What the field is XORed with, and which bits are left.
    u64 flip;
    u64 kept;
    u32 holds;
    u32 down;
    u64 up;
};

constexpr u32 MOST_FIELDS = 16;

struct SortWordArguments {
    SortField fields[16];
    // The rows, unless they are the first ones.
    const u32* order;
    u64* words;
    u32 field_count;
    u32 rows;
};
