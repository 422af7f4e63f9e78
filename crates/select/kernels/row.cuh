// One row of many, and how a team of threads reads it. A team is a warp or a whole block.
#pragma once
#include "coding.cuh"

namespace selection {

template <u32 SIZE>
struct Team {
    static constexpr u32 THREADS = SIZE;

    static DEVICE u32 thread() { return threadIdx.x % SIZE; }

    static DEVICE void sync() {
        if (SIZE == WARP) {
            __syncwarp();
        } else {
            __syncthreads();
        }
    }

    // The sum of the values of the earlier threads.
    static DEVICE u32 sum_before(u32 value) {
        if constexpr (SIZE == WARP) {
            return warp_scan<Sum>(value) - value;
        } else {
            return block_scan<Sum, SIZE>(value).before;
        }
    }
};

struct Row {
    const u8* values;
    i64 step;
    u32 length;
    // If it is a piece of a row, the index there of its first value.
    u32 start;
};

DEVICE Row row_at(const Rows& rows, u64 place) {
    u64 number = rows.first + place;
    i64 start = i64(number) * rows.outer_stride;
    u32 length = u32(rows.length);
    if (rows.extents) {
        start = rows.extents[2 * number];
        length = u32(rows.extents[2 * number + 1]);
    } else if (rows.inner_count > 1) {
        u64 outer = number / rows.inner_count;
        u64 inner = number - outer * rows.inner_count;
        start = i64(outer) * rows.outer_stride + i64(inner) * rows.inner_stride;
    }
    return {rows.values + start * i64(rows.coding.width), rows.step, length, 0};
}

// One of so many pieces of a row. The last takes what is left over.
DEVICE Row piece_at(const Rows& rows, u64 number, u32 piece, u32 pieces) {
    Row row = row_at(rows, number);
    u32 share = row.length / pieces;
    u32 start = piece * share;
    u32 length = piece + 1 == pieces ? row.length - start : share;
    return {row.values + start * row.step * i64(rows.coding.width), row.step, length, start};
}

template <class Key>
DEVICE Key bits_at(const Coding& coding, const Row& row, u32 index) {
    if (sizeof(Key) == 8 && coding.width == 8)
        return reinterpret_cast<const Key*>(row.values)[index * row.step];
    return Key(load_bits(coding, row.values, index * row.step));
}

// Visits a row's keys one by one, but for `gap` of them from index `gap_start` on.
template <class Key, class Team, class Visit>
DEVICE void each_loose_key(const Coding& coding, const Row& row, u32 gap_start, u32 gap,
                           Visit visit) {
    // It asks for several before it waits for one.
    constexpr u32 AHEAD = 4;
    u32 count = row.length - gap;
    auto index_of = [&](u32 at) { return at < gap_start ? at : at + gap; };
    for (u32 first = Team::thread(); first < count; first += AHEAD * Team::THREADS) {
        Key bits[AHEAD];
        UNROLL
        for (u32 item = 0; item < AHEAD; item++) {
            u32 at = lesser(first + item * Team::THREADS, count - 1);
            bits[item] = bits_at<Key>(coding, row, index_of(at));
        }
        UNROLL
        for (u32 item = 0; item < AHEAD; item++) {
            u32 at = first + item * Team::THREADS;
            if (at < count) visit(key_of(coding, bits[item]), index_of(at));
        }
    }
}

template <u32 WIDTH, u32 VECTOR_STRIDE, class Key, u32 ITEMS>
DEVICE void load_vectors(const Row& row, u32 first, Key (&bits)[ITEMS]) {
    constexpr u32 VECTOR = 16 / sizeof(Key);
    const u8* from = row.values + u64(first) * WIDTH;
    UNROLL
    for (u32 item = 0; item < ITEMS; item += VECTOR)
        load_vector<WIDTH>(from + item / VECTOR * VECTOR_STRIDE * WIDTH, bits + item);
}

// Visits this thread's share of a row's keys, with their indices. Each call has the same share.
template <class Key, class Team, class Visit>
DEVICE void each_key(const Coding& coding, const Row& row, Visit visit) {
    constexpr u32 VECTOR = 16 / sizeof(Key);
    constexpr u32 ITEMS = 4 * VECTOR;
    constexpr u32 VECTOR_STRIDE = Team::THREADS * VECTOR;
    constexpr u32 TILE = Team::THREADS * ITEMS;

    // Whole tiles are read as vectors, from the first value that is aligned as one.
    u32 to_alignment = u32(0 - reinterpret_cast<u64>(row.values)) >> (__ffs(u32(coding.width)) - 1);
    u32 head = lesser(row.length, to_alignment % VECTOR);
    u32 tiled = row.step == 1 ? (row.length - head) / TILE * TILE : 0;
    ROLLED
    for (u32 start = head; start < head + tiled; start += TILE) {
        u32 first = start + Team::thread() * VECTOR;
        Key bits[ITEMS];
        if (sizeof(Key) == 8 || coding.width == 4) {
            load_vectors<sizeof(Key), VECTOR_STRIDE>(row, first, bits);
        } else if (coding.width == 2) {
            load_vectors<2, VECTOR_STRIDE>(row, first, bits);
        } else {
            load_vectors<1, VECTOR_STRIDE>(row, first, bits);
        }
        UNROLL
        for (u32 item = 0; item < ITEMS; item++)
            visit(key_of(coding, bits[item]),
                  first + item / VECTOR * VECTOR_STRIDE + item % VECTOR);
    }
    each_loose_key<Key, Team>(coding, row, head, tiled, visit);
}

// The digit that has some rank, and the counts of the keys with lower digits and with that one.
struct Digit {
    u32 digit;
    u32 below;
    u32 count;
};

// Has one thread of the team write the digit of a rank, and zeroes the counts.
template <class Team, u32 DIGITS>
DEVICE void find_digit(u32* counts, u32 rank, Digit& found) {
    constexpr u32 EACH = DIGITS / Team::THREADS;
    u32 first = Team::thread() * EACH;
    u32 own[EACH];
    u32 sum = 0;
    UNROLL
    for (u32 at = 0; at < EACH; at++) {
        own[at] = counts[first + at];
        counts[first + at] = 0;
        sum += own[at];
    }
    u32 below = Team::sum_before(sum);
    if (rank - below >= sum) return;
    UNROLL
    for (u32 at = 0; at < EACH; at++) {
        if (rank - below < own[at]) found = {first + at, below, own[at]};
        below += own[at];
    }
}

}  // namespace selection
