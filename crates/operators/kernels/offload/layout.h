// The arguments of the kernels that sort the rows of whole tables, and find them by their keys.
#pragma once
#include "prelude.cuh"

constexpr u32 OFFLOAD_THREADS = 256;

struct NumberArguments {
    // Room for `count` numbers.
    u32* numbers;
    u64 count;
};

struct GatherArguments {
    // A digit for each of the `count` rows.
    const u32* digits;
    // Each row once.
    const u32* rows;
    // Room for the digits in that order.
    u32* gathered;
    u64 count;
};

struct MixArguments {
    // `count` words of keys, which become their hashes.
    u64* words;
    u64 count;
};

// The entries are in the order of their hashes, and those with equal hashes in that of their
// places.
struct HashIndex {
    // A hash and a place for each of the `count` entries.
    const u64* hashes;
    const u32* places;
    // Where each bucket starts, and where the last ends.
    u32* starts;
    u32 count;
    // So many of a hash's highest bits are its bucket. It is from 1 to 30.
    u32 bucket_bits;
};

// An inequality between a value of the entries and one of the probing rows.
struct Inequality {
    // A value for each place. They do not fall as the places rise.
    const i64* values;
    // One for each probing row.
    const i64* limits;
    // Whether the partners' values lie below the limit, and not above it.
    u32 is_upper;
    // Whether they may equal it.
    u32 is_inclusive;
};

// Which of its partners a row wants.
constexpr u32 ALL_PARTNERS = 0;
constexpr u32 FIRST_PARTNER = 1;
constexpr u32 LAST_PARTNER = 2;

struct ProbeArguments {
    HashIndex index;
    // The word of each of the `count` probing rows.
    const u64* words;
    // Room for each row's first partner among the entries, and for how many it has.
    u32* firsts;
    u32* counts;
    // A zero, which becomes the sum of those counts.
    u64* total;
    // The first `inequality_count` of them must hold.
    Inequality inequalities[2];
    u64 inequality_count;
    u32 count;
    u32 wanted;
};

struct ListArguments {
    // Those of the index.
    const u32* places;
    // For each of the `rows` that have probed, its first partner, and the pairs before its own.
    const u32* firsts;
    const u32* pairs_before;
    // Room for the row and the place of `count` pairs, from `first_pair` on.
    u32* left;
    u32* right;
    u64 rows;
    u32 first_pair;
    u32 count;
};
