// Tile shapes and arguments of the device-wide primitives.
#pragma once
#include "prelude.cuh"

constexpr u32 SCAN_THREADS = 256;
constexpr u32 SCAN_ITEMS = 32;
constexpr u32 SCAN_TILE = SCAN_THREADS * SCAN_ITEMS;

struct ScanArguments {
    // `count` values, aligned to 16 bytes, which become the sums.
    u32* values;
    u32* total;
    // A zeroed chain with a link per tile.
    u64* chain;
    u64 count;
};

struct CompactArguments {
    // As many words as `count` points at.
    const u32* words;
    const u32* count;
    // Room for an index per word.
    u32* indices;
    u32* kept;
    // A zeroed chain with a link per tile.
    u64* chain;
    // A word is kept if its bits under `mask` equal `wanted`.
    u32 mask;
    u32 wanted;
};

constexpr u32 DIGIT_BITS = 8;
constexpr u32 DIGITS = 1 << DIGIT_BITS;
// A thread of the sort looks after one digit.
constexpr u32 SORT_THREADS = DIGITS;
constexpr u32 SORT_ITEMS_32 = 20;
constexpr u32 SORT_ITEMS_64 = 16;
// A count shares its word with two flags.
constexpr u32 MOST_SORTED = (1 << 30) - 1;

struct SortArguments {
    // `count` keys and values, and room for as many.
    const u8* keys;
    const u32* values;
    u8* sorted_keys;
    u32* sorted_values;
    // How many keys have each digit, for each pass.
    u32* histograms;
    // Zeros: two words that hand out tile numbers, then a word per digit and tile.
    u32* links;
    u32 count;
    // The pass to run, or for the histograms how many there are.
    u32 pass;
};
