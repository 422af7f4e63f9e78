// How groups are stored, on the GPU and on the host alike, and the kernels' arguments.
#pragma once
#include "expr/kernels/layout.h"

// An entry is words: two of key, the count of rows, then each measure's totals. Totals start at
// zero, and merge by wide addition or by taking the greater.
constexpr u32 ROWS_WORD = 2;
constexpr u32 SUM_WORDS = 2;
constexpr u32 PRODUCT_WORDS = 3;

// A key is its cells in whole words, each closed by this byte, which UTF-8 never has, and zeros.
constexpr u64 CELL_CLOSE = 0xFF;
// A key of more than two words lies in an arena after its length. The entry then holds its hash,
// and its offset under this top byte.
constexpr u64 LONG_KEY = 0xFEull << 56;
constexpr u64 OFFSET_MASK = (1ull << 56) - 1;
// Where keys are counted apart, each is one cell in at least two words. The last word has the key's
// number from this bit on, and is a word of its own if the cell reaches that far.
constexpr u32 KEY_NUMBER_SHIFT = 40;

// The parts of a measure: totals of x, x * x and x * y, and x's extremes.
constexpr u32 SUM = 0;
constexpr u32 SQUARE = 1;
constexpr u32 PRODUCT = 2;
constexpr u32 LEAST = 3;
constexpr u32 GREATEST = 4;
constexpr u32 PARTS = 5;

// A value that aggregates read. It is at home if its digits fit a word when it is written with
// `places` places, and are not that word's least or greatest.
struct Argument {
    Span program;
    u32 places;
};

// Totals over the rows that have both arguments, which are the same for most aggregates.
struct Measure {
    u32 x;
    u32 y;
    // The entry's word that counts the other rows.
    u32 missing;
    // For each part, its first word in the entry, or 0 if it is not kept.
    u32 words[5];
};

// A term's tag is its part, its decimal places, whether it comes from doubles, and a range of 32
// binary exponents. For an extreme, the number's kind stands for the places, or for a wide decimal
// its places plus WIDE_KINDS.
constexpr u32 WIDE_KINDS = 64;
constexpr u32 PLACES_SHIFT = 3;
constexpr u32 FROM_DOUBLES = 1 << 10;
constexpr u32 RANGE_SHIFT = 11;
constexpr i32 RANGE_BITS = 32;
constexpr i32 EXPONENT_BIAS = 68 * RANGE_BITS;
// Ranges that stand for the infinities.
constexpr u32 POSITIVE_INFINITY = 254;
constexpr u32 NEGATIVE_INFINITY = 255;
// The measure of a term that was allocated and never used.
constexpr u32 UNUSED_TERM = 0xFFFFFFFF;

// The total of those values of one group and measure that are not at home and share a tag. A
// group has only the terms that it turns out to need.
struct Term {
    u64 limbs[4];
    u32 entry;
    u32 measure;
    u32 tag;
    // One more than the index of the next term of this group and measure, or 0.
    u32 next;
};

// What has been seen of an argument: a non-integer, and on the CPU a wide decimal.
constexpr u32 SAW_FRACTION = 1;
constexpr u32 SAW_WIDE = 2;

constexpr u32 BLOCK_THREADS = 512;
constexpr u32 RESIDENT_BLOCKS = 2;
// Each block caches totals in this many 32-bit words of shared memory, of which it has 48 KiB in
// all.
constexpr u32 CACHE_WORDS = 9856;

struct Counts {
    u64 arena;
    u64 blank_rows;
    u32 groups;
    u32 terms;
    u32 deferred;
    // Whether some warp stopped before the end of the batch.
    u32 stopped;
};

// The groups on the device. A row is taken whole or not at all, so there is room past each limit
// for one more row from every thread, and a warp stops once it passes a limit.
struct Store {
    u64* entries;
    // Open addressing: the hash's top half over one more than the entry's number, or 0.
    u64* index;
    u64* arena;
    // For each entry and measure, one more than the index of its first term, or 0.
    u32* heads;
    Term* terms;
    Counts* counts;
    u64 seeds[3];
    u64 arena_words;
    u32 stride;
    u32 measures;
    u32 index_mask;
    u32 group_limit;
    u32 term_limit;
    // How many copies of a group a block's cache may hold: a power of two up to a warp.
    u32 copies;
    // How many groups there were before this launch. Their keys can be read through any cache.
    u64 settled;
};

struct AggregateArguments {
    Table table;
    Store store;
    // For each key, its slot, or NO_SLOT if it is computed, and its program.
    const u32* key_slots;
    const Span* key_programs;
    const Argument* values;
    const Measure* measures;
    // For each argument, whether it has been anything but an integer.
    u32* fractional;
    // For each warp, its next record.
    u32* cursors;
    // The records left to the CPU, with room for two for every thread.
    Span* deferred;
    // Empty if all rows count.
    Span filter;
    u32 key_count;
    u32 value_count;
    // Whether the cursors are from an earlier launch on this batch.
    u32 resume;
    u32 cache_slots;
};

// A held value has a tag and a word. The tag is one more than its group's number, or 0 if there is
// no value. With this bit the word is a double's, and without it an integer.
constexpr u32 HELD_DOUBLE = 0x80000000;
constexpr u32 PLACE_THREADS = 256;

struct Holding {
    // Which of the aggregate's values are held.
    const u32* held;
    // For each of those, `stride` apart, a zero tag and a word for every record of the batch.
    u32* tags;
    i64* words;
    u32 count;
    u32 stride;
};

struct HoldArguments {
    AggregateArguments aggregate;
    Holding holding;
};

// A packed row is words: two of key as in an entry, from this one on a byte for each argument's
// kind, and then each argument's bits. Its long key is in the arena of its chunk.
constexpr u32 PACKED_KINDS_WORD = 2;

struct PackedChunk {
    // How many rows of the batch come before it.
    u32 first_row;
    // The words of the batch at which its rows and its arena start.
    u32 rows;
    u32 arena;
};

struct PackedArguments {
    // Of its table only the powers of ten are used, and no row is deferred.
    AggregateArguments aggregate;
    Holding holding;
    const u8* bytes;
    const PackedChunk* chunks;
    u32 chunk_count;
    u32 rows;
};

struct PlaceArguments {
    // `count` held values.
    const u32* tags;
    const i64* words;
    // For each group that a tag names, its segment.
    const u32* segments;
    // For each segment, its next free place in `placed`.
    u64* cursors;
    i64* placed;
    u32 count;
    // Whether the values are placed as doubles, and not as integers.
    u32 fractional;
};
