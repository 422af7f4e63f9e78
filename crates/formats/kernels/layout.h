// The pages of Parquet's flat columns, as the kernels that read and write them get them.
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

// The most rows of a page that is written.
constexpr u32 PAGE_ROWS = 65536;
constexpr u32 MOST_ENTRIES = 32768;
// The shortest repeat that is looked for. It is a whole number of the format's groups of eight.
constexpr u32 RUN_VALUES = 32;
// How Snappy's compressor finds a word again.
constexpr u32 HASH_BITS = 13;
constexpr u32 HASH_FACTOR = 0x9E3779B1;
constexpr u32 ENCODE_THREADS = 256;

// A column that is being written.
struct WrittenColumn {
    // A hash table of `slot_mask + 1` slots. Each is 0, or the inverted place among the plain bytes
    // where a value first comes. Beside it, the number of that value's entry.
    u32* slots;
    u16* entry_numbers;
    u32 slot_mask;
    // How many bytes a value has, or 0 for texts.
    u32 width;
    u32 first_page;
    // Its dictionary's body, and the most bytes of that.
    u32 body;
    u32 room;
    // They start at 0. It is plain if its entries turn out too many.
    u32 entries;
    u32 entry_bytes;
    u32 is_plain;
};

// A page that is being written. Its places are among the plain bytes.
struct WrittenPage {
    // For each value, its slot.
    u16* slots;
    // Room for its body, if that has numbers of entries.
    u8* numbered;
    u32 column;
    u32 body;
    // Where its levels start, where the values follow those, and where they end.
    u32 levels;
    u32 values;
    u32 end;
    // For texts, the place of a word for each that tells how far into the values it starts.
    u32 starts;
    u32 count;
    u32 padding;
};

// A page's bytes before they are compressed. They can be read up to 8 past their end.
struct Body {
    u8* bytes;
    u64 length;
};

// A fragment that a body may have.
struct BodyFragment {
    // Room for its elements.
    u8* elements;
    u32 body;
    u32 start;
};

struct EncodeArguments {
    // They can be read up to 8 past their end.
    const u8* plain;
    WrittenColumn* columns;
    const WrittenPage* pages;
    Body* bodies;
    const BodyFragment* fragments;
    // For each fragment, how many bytes its elements take.
    u32* sizes;
    // Room for the elements of all fragments, one after another.
    u8* joined;
    // How many blocks hash the values of each page.
    u32 page_blocks;
    u32 seed;
};
