// The arguments of the kernels that drop the rows which cannot be among the best.
#pragma once
#include "expr/kernels/layout.h"

constexpr u32 TOP_THREADS = 256;
constexpr u32 TOP_BLOCKS = 4;

// A key is in one of so many slots from that of its hash on, or in none.
constexpr u32 FLOOR_PROBES = 8;
// What closes each cell of a key. UTF-8 never has it.
constexpr u8 CELL_CLOSE = 0xFF;

// What a row of one group must reach. It only rises, so an old one is never wrong.
struct Floor {
    // Zero in a free slot, and else half of the key's hash over the round in which it came.
    u64 tag;
    // The word of the group's last value, with its sign inverted.
    u64 word;
    // In a chunk whose spot is past this one, a row that only equals that value is too late.
    u64 since;
    // The key's cells, each closed, and then zeros.
    u64 key[5];
};

struct Floors {
    Floor* slots;
    // Their count, which is a power of two, less one.
    u64 mask;
};

struct RaiseArguments {
    Floors floors;
    const Floor* raised;
    u32 count;
    // It is not zero, and differs from launch to launch.
    u32 round;
};

// A floor for the group that has this slot.
struct SlotFloor {
    u64 slot;
    u64 word;
    u64 since;
};

struct RaiseSlotArguments {
    Floors floors;
    const SlotFloor* raised;
    u64 count;
};

// The group of a record that only the CPU can judge, or whose key has no slot. No slot is so high.
constexpr u32 NO_GROUP = 0xFFFFFF;

// What is known of the listed records, besides where they are.
struct Standings {
    // The slot of each one's floor, or 0 where there are no keys. These two are sorted together.
    u32* groups;
    u32* places;
    // The word of each one's first value, by its place in the list, and then in the sorted order.
    i64* words;
    i64* sorted_words;
};

struct GatherWordArguments {
    Standings standings;
    u64 count;
};

// What becomes of a row that lacks a value.
constexpr u32 MISSING_IS_DROPPED = 0;
constexpr u32 MISSING_IS_WORST = 1;
constexpr u32 MISSING_IS_BEST = 2;

// One of the values that rows are ranked by.
struct RankedValue {
    Span program;
    // A value's word is that of its nearest double or of its first bytes, with these bits inverted.
    i64 flip;
    u32 is_text;
    u32 missing;
};

// What the last of the best rows has, where there are no groups.
struct Bound {
    // The least word that is wanted.
    i64 word;
    // The start of what settles a tie with that word, as `Scores::write` in `src/top/scores.rs`
    // gives it.
    u8 rest[120];
    u64 rest_length;
};

struct BestArguments {
    Table table;
    // Two zeros, which count the records that are listed and the blank rows. If the first passes
    // the room, neither is whole.
    u32* counts;
    Span* listed;
    Standings standings;
    // Empty if all rows count.
    Span filter;
    // There are `value_count` of them. The later ones settle ties.
    const RankedValue* values;
    u64 value_count;
    Bound bound;
    // If there are keys: their slots, their groups' floors, and the chunk's spot.
    const u32* key_slots;
    Floors floors;
    u64 spot;
    u32 room;
    u32 key_count;
};
