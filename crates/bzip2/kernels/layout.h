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
// This many equal bytes are followed by a count, and we let those stand for so many at most.
constexpr u32 SPELLED = 4;
constexpr u32 LONGEST_PIECE = 255;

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
// These threads pack or unpack one block's runs.
constexpr u32 RUN_THREADS = 512;
// Every array goes on for this many bytes after its last item.
constexpr u32 READ_SLACK = 16;

// These threads induce one block's order.
constexpr u32 INDUCING_THREADS = 512;
// The kinds of rotations, as `bzip2_samples.cu` tells them apart. All level ones are samples.
constexpr u32 FALLING = 0;
constexpr u32 FALLING_SAMPLE = 1;
constexpr u32 LEVEL = 2;
constexpr u32 RISING_SAMPLE = 3;
constexpr u32 RISING = 4;
constexpr u32 KINDS = 5;

// The first key of a sample has this many bytes of it, after a byte for the block's number.
constexpr u32 KEY_BYTES = 7;
constexpr u32 RANK_BITS = 20;
// A warp looks for ties among this many sorted samples.
constexpr u32 WARP_SHARE = 256;
// A group of up to this many tied samples is small.
constexpr u32 SMALL_GROUP = 256;
constexpr u32 SMALL_TILE = 1024;

// A block on its way to the stream.
struct PlainBlock {
    // Where its bytes are before their runs are packed. The start is a multiple of 8.
    u32 raw_start;
    u32 raw_length;
    // Its length after that.
    u32 length;
    // The greatest depth at which the sort has parted any of its samples, or 1.
    u32 parted_at;
    // Kernels fill in the rest.
    u32 samples;
    // How many rotations equal each one. It is 1 unless the block is periodic.
    u32 copies;
    // The first row of the rotation that is the block itself.
    u32 origin;
    u32 crc;
    u32 symbols;
    u32 tables;
    u32 bits;
    // Which bytes occur, from the highest bit of the first word on.
    u32 used[8];
    // MOST_SYMBOLS code lengths for each table.
    u8 lengths[1548];
    // For each of the KINDS and each byte: how many such rotations start with it.
    u32 kinds[1280];
};

// An array "by position" has `stride` items for each block, of which the first are in use.
struct PlainBatch {
    PlainBlock* blocks;
    u32 count;
    // A multiple of PIECE, and more than any block's length.
    u32 stride;
};

struct PackArguments {
    PlainBatch batch;
    const u8* raw;
    // By position.
    u8* text;
};

// A round reads the lists of the groups that are tied, and writes the next round's. A sample's
// number is that of its block, above RANK_BITS of its place among the block's samples.
struct RotationArguments {
    PlainBatch batch;
    // By position.
    const u8* text;
    // For each piece and one more: how many samples it has, and then how many are before it.
    u32* piece_samples;
    // By position, for each sample: its offset above its last byte, and its first row among its
    // equals so far.
    u32* samples;
    u32* ranks;
    // The former again, in each block's order.
    u32* sorted_samples;
    // For each of `count` members of large groups: its key and its number, which are sorted
    // together, and its group. That is the place at which the group starts, over SMALL_GROUP.
    u64* keys;
    u32* numbers;
    u32* next_numbers;
    u32* groups;
    // For each large group: what leads from a place in the list to a row. At first a block is one.
    u32* shifts;
    u32* next_shifts;
    // For each WARP_SHARE: how many of it go to groups of each size, and then how many before it.
    u32* large_tallies;
    u32* small_tallies;
    // For each of `small_count` members of small groups: its rank and its index in the group above
    // its number, and its key.
    const u64* members;
    u64* next_members;
    u32* small_keys;
    // How many `next_members` there are so far.
    u32* next_count;
    u32 count;
    u32 small_count;
    // How many keys of each sample its rank stands for: for keys the old rank, else the new.
    u32 depth;
    // How far a key is shifted to give its group.
    u32 group_shift;
};

struct InducingArguments {
    PlainBatch batch;
    // By position: the bytes, the sorted samples, room for all rotations, and the last column.
    const u8* text;
    const u32* sorted_samples;
    u32* rows;
    u8* last;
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
// What is read ahead of a block's last bit takes less than this.
constexpr u32 INPUT_SLACK_WORDS = 1024;
// A warp links this many rows.
constexpr u32 LINK_TILE = 4096;
// One row in so many starts a stretch of the walk.
constexpr u32 SPACING = 32;
constexpr u32 STRETCH_THREADS = 64;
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
    u32 crc;
    // Kernels fill these in. A count is 0 unless the block had broken no rule by then.
    u32 verdict;
    u32 symbols;
    u32 length;
    u32 unpacked;
    // How many bytes the walk from its origin spells before it comes round.
    u64 period;
    // The host then adds up what the blocks before it unpack to.
    u64 start;
    // The bytes that occur, in order.
    u8 used[256];
};

struct DecodingArguments {
    CodedBlock* blocks;
    // It goes on for INPUT_SLACK_WORDS after the last end.
    const u32* input;
    const u8* selectors;
    const CodeTable* tables;
    // `pieces` pieces for each block, with room for all its groups. A piece has PIECE symbols, a
    // mark, and a list of 256 bytes. A symbol's first rank is that of its byte in the list.
    u16* symbols;
    u8* first_ranks;
    u32* marks;
    u8* lists;
    // The last columns, `stride` apart.
    u8* last;
    u32 count;
    u32 pieces;
    u64 stride;
};

struct UnsortArguments {
    CodedBlock* blocks;
    // These have `stride` items for each block. The last columns become the text.
    u8* bytes;
    u32* links;
    // 256 for each LINK_TILE of those.
    u32* counts;
    // For each SPACING of them: a stretch's length above the number of the next, and its place.
    u64* stretches;
    u32* places;
    // GAP_COUNT distances between the bytes that a randomised block has flipped.
    const u16* gaps;
    // A multiple of LINK_TILE.
    u64 stride;
};

struct UnpackArguments {
    CodedBlock* blocks;
    // `stride` bytes for each block.
    const u8* text;
    // RUN_THREADS for each block: where a share's output starts, above three bits of its state.
    u32* shares;
    // A range of the batch's output, with room for one share's on either side.
    u8* window;
    u64 window_start;
    u64 window_end;
    u64 stride;
};
