// The pages of Parquet's flat columns, as the kernels get them.
#pragma once
#include "resident/kernels/layout.h"

// A warp takes a page, or a fragment of one.
constexpr u32 PAGE_THREADS = 128;
constexpr u32 PAGE_BLOCKS = 12;

// How a page has its values.
constexpr u32 AS_PLAIN = 0;
constexpr u32 AS_INDICES = 1;
constexpr u32 AS_DELTAS = 2;
constexpr u32 AS_PLAIN_BITS = 3;
constexpr u32 AS_RUNS_OF_BITS = 4;
// It is a dictionary of numbers, which other pages read where it is.
constexpr u32 AS_NOTHING = 5;

// Where its definition levels are.
constexpr u32 NO_LEVELS = 0;
constexpr u32 LEVELS_IN_BODY = 1;
constexpr u32 LEVELS_APART = 2;

constexpr u32 NOT_STATED = 0xFFFFFFFF;

// Snappy's usual compressors take so many bytes at a time, and no copy reaches into an earlier
// piece. Warps can then inflate the pieces at once.
constexpr u32 FRAGMENT_BYTES = 65536;
// The start of a fragment that the page's first has taken over.
constexpr u32 NOT_APART = 0xFFFFFFFF;

// So many bytes of a compressed page's body.
struct Fragment {
    u32 page;
    // Where its elements start among the compressed bytes.
    u32 start;
};

// All its bytes can be read up to 32 past their end.
struct Page {
    // Its body as Snappy, or null if that is not compressed.
    const u8* compressed;
    u8* body;
    const u8* levels;
    const u8* dictionary;
    // Room for a word or a code for each of its rows, or null for a dictionary. Those that are
    // present come first.
    u8* values;
    // For each row its place among the column's values, or null if none may be missing.
    u32* rows;
    // Room for its own texts.
    StoredText* texts;
    // Its fragments, of which it has at least one if it is compressed.
    Fragment* fragments;
    u32 compressed_bytes;
    u32 body_bytes;
    u32 level_bytes;
    u32 level_place;
    u32 dictionary_count;
    // The code of its own first text, or of its dictionary's.
    u32 first_code;
    u32 first_row;
    u32 count;
    u32 encoding;
    // How many bytes a stored value has, or 0 for texts.
    u32 stored_width;
    u32 is_big_endian;
    u32 width;
    // How many of its rows its header says to be missing, or NOT_STATED.
    u32 stated_nulls;
    u32 padding;
};

struct PageArguments {
    const Page* pages;
    const Fragment* fragments;
    // It becomes 1 if anything is amiss. The CPU then reads the file, and says what.
    u32* is_damaged;
    // How many of the two the kernel takes.
    u64 count;
};

struct TextCheckArguments {
    const StoredText* texts;
    u32* is_damaged;
    u64 count;
};
