// The format's limits, the encoder's choices, and the tile shapes and arguments of the kernels.
#pragma once
#include "prelude.cuh"

constexpr u64 BLOCK_MAGIC = 0x314159265359ull;
constexpr u32 MOST_BLOCK_BYTES = 900000;
// Two digits for counts of rank 0, the ranks 1 to 255, and the end of the block.
constexpr u32 MOST_SYMBOLS = 258;
constexpr u32 MOST_TABLES = 6;
// A selector names the table for this many symbols.
constexpr u32 GROUP = 50;
constexpr u32 MOST_CODE_BITS = 20;

// How often groups may change their table.
constexpr u32 TABLE_ROUNDS = 4;
// The longest code that we write, since some decoders know only what bzip2 itself writes.
constexpr u32 LONGEST_CODE = 17;
// A group's cost under one table fits this many bits, so one word adds up all six.
constexpr u32 COST_BITS = 10;
// A block has two tables, and one more for each of these counts that its symbols reach.
constexpr u32 THIRD_TABLE_AT = 200;
constexpr u32 FOURTH_TABLE_AT = 600;
constexpr u32 FIFTH_TABLE_AT = 1200;
constexpr u32 SIXTH_TABLE_AT = 2400;

// Most kernels have a thread for each item, or for each value of a byte.
constexpr u32 THREADS = 256;
// One thread moves to front for a piece of this many bytes or symbols.
constexpr u32 PIECE = 2048;
constexpr u32 PIECE_THREADS = 64;
// A piece's symbols, with the digits of a run that began before it and the end of the block.
constexpr u32 PIECE_ROOM = PIECE + 24;
// These threads choose one block's tables and write its bits.
constexpr u32 CODING_THREADS = 512;

// The first key of a rotation has this many bytes of it, after a byte for the block's number.
constexpr u32 FIRST_DEPTH = 7;
constexpr u32 RANK_BITS = 20;
// A warp looks for ties among this many sorted rotations.
constexpr u32 WARP_SHARE = 512;

// A block on its way to the stream.
struct PlainBlock {
    u32 length;
    // The sum of the lengths of the blocks before it.
    u32 start;
    u32 crc;
    // Kernels fill in the rest.
    u32 symbols;
    u32 tables;
    u32 bits;
    // Which bytes occur, from the highest bit of the first word on.
    u32 used[8];
    // MOST_SYMBOLS code lengths for each table.
    u8 lengths[1548];
};

// An array "by position" has `stride` items for each block, of which the first are in use.
struct PlainBatch {
    PlainBlock* blocks;
    u32 count;
    // A multiple of PIECE, and more than any block's length.
    u32 stride;
};

struct RotationArguments {
    PlainBatch batch;
    // By position: the bytes, each rotation's first row among its equals so far, and the last
    // column.
    const u8* text;
    u32* ranks;
    u8* last;
    // For each of `count` rotations that are still to be placed: its key and its position, which
    // are sorted together, and in order the rows that they will fill, also as positions.
    u64* keys;
    u32* positions;
    u32* rows;
    // The same for those that stay tied, with the first place of each one's group.
    u32* tied_positions;
    u32* tied_rows;
    u32* groups;
    // For each WARP_SHARE: how many stay tied in it, and then before it.
    u32* tallies;
    u32 count;
    // How many bytes of each rotation have been sorted by.
    u32 depth;
};

struct SymbolArguments {
    PlainBatch batch;
    // By position.
    const u8* last;
    u16* symbols;
    // For each piece: 256 times of last use, the list of 256 bytes that it starts with, where the
    // run of rank 0 began that it starts in, and PIECE_ROOM symbols.
    u32* stamps;
    u8* lists;
    u32* run_starts;
    u16* staged;
    // For each piece and one more: how many symbols it has, and then how many are before it.
    u32* counts;
};

struct CodingArguments {
    PlainBatch batch;
    // By position.
    const u32* ranks;
    const u16* symbols;
    // By position too: a block's selectors, and in its second half those of every other round.
    u8* selectors;
    // `out_words` zeros for each block.
    u32* out;
    u64 out_words;
};

// Codes of up to this many bits take one look-up.
constexpr u32 QUICK_BITS = 10;

// One table, made ready for decoding.
struct CodeTable {
    // For each QUICK_BITS: the symbol above five bits of its length, or 0 if the code is longer.
    u16 quick[1024];
    // For each length up to MOST_CODE_BITS and one more: its first code, and its start in `sorted`.
    u32 first[22];
    u32 starts[22];
    // The symbols in the order of their codes.
    u16 sorted[258];
};

constexpr u32 VERDICT_READ = 0;
constexpr u32 VERDICT_CUT = 1;
constexpr u32 VERDICT_DAMAGED = 2;
// A group of symbols, and what is read ahead of it, take less than this.
constexpr u32 INPUT_SLACK_WORDS = 64;
// One row in so many starts a stretch of the walk.
constexpr u32 SPACING = 256;
constexpr u32 GAP_COUNT = 512;

// A block on its way from the stream. The host has read and checked its header.
struct CodedBlock {
    // The bit of the input at which its symbols start, and then that after them.
    u32 bit;
    // The bit at which the input that it may use ends.
    u32 end_bit;
    u32 first_selector;
    u32 selectors;
    u32 first_table;
    u32 tables;
    u32 end_symbol;
    u32 origin;
    u32 is_randomised;
    // Reading the symbols gives these. The counts are 0 unless it was read whole.
    u32 verdict;
    u32 symbols;
    u32 length;
    // The host then adds up the lengths of the blocks before it.
    u32 start;
    // How many bytes the walk from its origin spells before it comes round.
    u32 period;
    // The bytes that occur, in order.
    u8 used[256];
};

struct DecodingArguments {
    CodedBlock* blocks;
    // It goes on for INPUT_SLACK_WORDS after the last end.
    const u32* input;
    const u8* selectors;
    const CodeTable* tables;
    // `pieces` pieces for each block. A piece has PIECE symbols, the count of the bytes before it
    // above five bits for the place of its first digit, and a list of 256 bytes.
    u16* symbols;
    u32* marks;
    u8* lists;
    // The last columns, each at its block's start.
    u8* last;
    u32 count;
    u32 pieces;
};

struct UnsortArguments {
    CodedBlock* blocks;
    // These have an item for each byte, from each block's start. The last columns become the text.
    u8* bytes;
    u32* keys;
    u32* links;
    // `stretch_room` for each block, which is at least its length over SPACING.
    u32* stretches;
    // GAP_COUNT distances between the bytes that a randomised block has flipped.
    const u16* gaps;
    u32 count;
    u32 stretch_room;
};
