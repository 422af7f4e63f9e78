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

constexpr u32 SEGMENT_THREADS = 256;
// A warp takes a segment up to this long, and a block a longer one.
constexpr u32 SHORT_SEGMENT = 256;
// A segment's row has its start, its length, and then its slots.
constexpr u32 ROW_HEAD = 2;

struct SegmentArguments {
    Array array;
    // `count` rows of segments that are not empty. A length is replaced by a count of NaNs.
    u64* rows;
    u64 count;
    // A slot has a rank, which is replaced by the key of that rank.
    u32 slots;
    // If not zero, the slots get the least keys instead, each followed by its index.
    u32 top;
};
