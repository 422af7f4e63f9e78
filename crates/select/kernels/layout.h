// Tile shapes and arguments of selection.
#pragma once
#include "prelude.cuh"

// How a value's bits become an unsigned key that sorts as the value does.
struct Coding {
    // The bits that are inverted in every value.
    u64 flip;
    // A float's bits below the sign, which are inverted if it is negative. Zero for integers.
    u64 magnitude;
    // A magnitude above this one is a NaN's.
    u64 infinity;
    // The key of every NaN.
    u64 nan;
    // The bytes of a value: 1, 2, 4 or 8. Keys have 8 bytes for 8, and otherwise 4.
    u64 width;
};

// The values from index `first` up to `end` of an array that is aligned to 16 bytes.
struct Array {
    const u8* bytes;
    u64 first;
    u64 end;
    Coding coding;
};

constexpr u32 SIFT_THREADS = 512;
// A thread's share of a tile, as keys.
constexpr u32 SIFT_BYTES = 64;
// A launch takes no more values than this, so that its counts fit 32 bits.
constexpr u64 LAUNCH_VALUES = 1ull << 31;

// So many windows are compared with each key in turn. More are searched.
constexpr u32 FEW_WINDOWS = 4;
// Slot 0 stands for the keys below all windows, and the windows follow it.
constexpr u32 WINDOW_SLOTS = 256;
constexpr u32 MOST_BINS = 6144;

// The keys from `low` to `low + span` are counted in bins of 2^shift keys from `first_bin` on, and
// those from there to the next window in `gap_bin`. A window is kept unless its shift is zero.
struct Window {
    u64 low;
    u64 span;
    u32 first_bin;
    u32 gap_bin;
    u64 shift;
};

// The places in a pass's totals.
constexpr u32 TOTAL_NANS = 0;
constexpr u32 TOTAL_KEPT = 1;
// The least index that was gathered, inverted.
constexpr u32 TOTAL_FIRST = 2;
// For each of a few windows, the keys below it. They stand in for the bins of the gaps.
constexpr u32 TOTAL_BELOW = 3;
constexpr u32 TOTAL_BINS = TOTAL_BELOW + FEW_WINDOWS;

struct SiftArguments {
    Array array;
    // Slots 0 to `window_count`.
    const Window* windows;
    // TOTAL_BINS counts and one for each bin, which are added to.
    u64* totals;
    // Room for `room` keys. With no room, none are counted as kept.
    u8* kept;
    u64 room;
    u32 window_count;
    u32 bin_count;
};

constexpr u32 GRID_STRETCHES = 4096;
// A stretch's form is a number to add to a bin above this many bits of its shift.
constexpr u32 FORM_SHIFT_BITS = 6;

struct GridArguments {
    Array array;
    // For each of `stretches` stretches of 2^shift keys from `low` on. A key is first brought
    // within `low` to `high`.
    const u32* forms;
    // For each of `bin_count` bins, whether its keys are kept. Counting does not read them.
    const u8* wanted;
    // As for a sift.
    u64* totals;
    u8* kept;
    u64 room;
    u64 low;
    u64 high;
    u64 shift;
    u32 stretches;
    u32 bin_count;
};

struct GatherArguments {
    Array array;
    // TOTAL_BINS counts, which are added to.
    u64* totals;
    // Room for `room` keys, each followed by its index.
    u64* pairs;
    u64 room;
    // The index that the array's first value is given.
    u64 first_index;
    u64 low;
    u64 span;
};

constexpr u32 SAMPLE_THREADS = 256;
constexpr u64 SAMPLE_MIXER = 0x9E3779B97F4A7C15ull;

struct SampleArguments {
    Array array;
    // Room for `size` keys.
    u8* sample;
    u64 size;
};

struct PickArguments {
    Array array;
    // `count` indices into the array, which are replaced by the keys there.
    u64* places;
    u64 count;
};

// Rows of values, which are not empty. All places and distances count values, not bytes.
struct Rows {
    const u8* values;
    Coding coding;
    // So many rows, from the one with this number on.
    u64 first;
    u64 count;
    // Each row's start and its length. If this is null, the rows are evenly spaced and of one
    // length.
    const u64* extents;
    // Row r then starts at r / inner_count * outer_stride + r % inner_count * inner_stride.
    u64 inner_count;
    i64 outer_stride;
    i64 inner_stride;
    // The distance from one value of a row to the next.
    i64 step;
    // That of the longest row. It is below 2^31.
    u64 length;
};

// How many keys each thread has while its team sorts.
constexpr u32 SORTED_ITEMS = 8;
// The threads of a block that sorts keys of 4 bytes, and of 8. Its keys fill its shared memory.
constexpr u32 ROW_THREADS_32 = 512;
constexpr u32 ROW_THREADS_64 = 256;
// The threads of a block whose warps or threads work alone.
constexpr u32 LOOSE_THREADS = 256;

struct RowArguments {
    Rows rows;
    // For each row, `width` slots. For top-k they get the indices. Otherwise each has a rank from
    // 0, and gets the key of that rank.
    u64* slots;
    // For top-k, room for as many values. Otherwise it is null.
    u8* top;
    // If it is not null, it has for each value of the rows the index that top-k gives for it.
    const u64* origins;
    u64 width;
    // How many keys of a row are sorted at most: a power of two, from SORTED_ITEMS to a team's
    // share.
    u32 sorted;
    // Each row is cut into so many, which each have slots of their own.
    u32 pieces;
};

// A block counts keys by so many of their bits at a time.
constexpr u32 BLOCK_DIGIT_BITS = 11;
constexpr u32 PIECE_THREADS = 512;

struct DigitArguments {
    Rows rows;
    // For each row `width` slots, which start with a rank. They get the digits of its key, one a
    // pass.
    u64* slots;
    // For each slot, its rank among the keys that start with those digits.
    u32* ranks;
    // For each slot, a count for each digit. They are zero between passes.
    u32* counts;
    u32 width;
    u32 pieces;
    // How many of a key's bits are not known before this pass, and after it.
    u32 unknown_bits;
    u32 later_bits;
};

struct WinnerArguments {
    Rows rows;
    // For each row its k-th key, and how many equal keys come before that one.
    const u64* bounds;
    const u32* ties;
    // For each piece of each row, how many keys are below the bound, and how many are at it.
    u32* tallies;
    // For each row, k of each. A key has its row's number above it, if there is room. A place is
    // the row's number times the longest length, and the index.
    u64* keys;
    u32* places;
    // For each row, k values and indices.
    u8* top;
    u64* indices;
    u32 k;
    u32 pieces;
};

// How many ranks or fractions the arguments of one launch hold.
constexpr u32 MOST_ASKED = 32;
// How many values of a row one thread looks at, when NaNs are counted.
constexpr u32 NAN_ITEMS = 64;

// Where a quantile's place comes from. The first is for all methods that have an alpha and a beta.
constexpr u32 PLACE_BY_CONSTANTS = 0;
constexpr u32 PLACE_LINEAR = 1;
constexpr u32 PLACE_LOWER = 2;
constexpr u32 PLACE_HIGHER = 3;
constexpr u32 PLACE_MIDPOINT = 4;
constexpr u32 PLACE_NEAREST = 5;
constexpr u32 PLACE_INVERTED_CDF = 6;
constexpr u32 PLACE_AVERAGED_INVERTED_CDF = 7;
constexpr u32 PLACE_CLOSEST_OBSERVATION = 8;
// What is asked for is no fraction, but a rank from 0.
constexpr u32 PLACE_GIVEN = 9;

struct NanArguments {
    Rows rows;
    // For each row a count, which is added to.
    u32* nans;
    // How many threads share a row.
    u64 row_threads;
};

struct AskArguments {
    Rows rows;
    // For each row, its count of NaNs. If it is null, they count as any value does.
    const u32* nans;
    // For each row, `width` slots. Each question has `sides` of them.
    u64* slots;
    // For each question and row, a double if there are two sides, and else a value.
    u8* answers;
    // How far apart a row's answers are. The rows may be a batch of those that have answers.
    u64 answer_stride;
    // If it is not null, it has each row's values in order, and the slots are not used.
    const u8* sorted;
    // The `count` questions from number `first` on. A fraction is the bits of a double.
    u64 asked[32];
    u32 first;
    u32 count;
    u32 width;
    u32 sides;
    u32 place;
    // Hyndman and Fan's constants, in 24ths.
    u32 alpha;
    u32 beta;
    u32 skips_nans;
};
