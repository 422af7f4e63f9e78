// Reading one long array as keys, and writing out the few that are wanted.
#pragma once
#include "coding.cuh"

namespace selection {

template <class Key>
DEVICE Key load_key(const Array& array, u64 index) {
    return key_of(array.coding, Key(load_bits(array.coding, array.bytes, index)));
}

// One thread's keys in a tile. An item outside the array is not valid, and has the greatest key.
template <class Key>
struct Tile {
    static constexpr u32 VECTOR = 16 / sizeof(Key);
    static constexpr u32 ITEMS = SIFT_BYTES / sizeof(Key);
    static constexpr u32 SIZE = SIFT_THREADS * ITEMS;

    Key keys[ITEMS];
    u64 start;
    u32 valid;
    u32 nans;

    DEVICE u64 index(u32 item) const {
        return start + ((item / VECTOR * SIFT_THREADS + threadIdx.x) * VECTOR + item % VECTOR);
    }

    DEVICE Tile(const Array& array, u64 start) : start(start), valid((1u << ITEMS) - 1), nans(0) {
        bool whole = start >= array.first && start + SIZE <= array.end;
        if (!whole) {
            UNROLL
            for (u32 item = 0; item < ITEMS; item++) {
                bool inside = index(item) >= array.first && index(item) < array.end;
                keys[item] = inside ? Key(load_bits(array.coding, array.bytes, index(item))) : 0;
                valid ^= u32(!inside) << item;
            }
        } else if (sizeof(Key) == 8 || array.coding.width == 4) {
            load_whole<sizeof(Key)>(array);
        } else if (array.coding.width == 2) {
            load_whole<2>(array);
        } else {
            load_whole<1>(array);
        }
        UNROLL
        for (u32 item = 0; item < ITEMS; item++) {
            nans += is_nan(array.coding, keys[item]);
            keys[item] = key_of(array.coding, keys[item]);
        }
        if (!whole) {
            UNROLL
            for (u32 item = 0; item < ITEMS; item++) {
                if (!(valid >> item & 1)) keys[item] = ~Key(0);
            }
        }
    }

    // A bit for each valid key from `low` to `low + span`.
    DEVICE u32 within(Key low, Key span) const {
        u32 mask = 0;
        UNROLL
        for (u32 item = 0; item < ITEMS; item++) mask |= u32(keys[item] - low <= span) << item;
        return mask & valid;
    }

   private:
    template <u32 WIDTH>
    DEVICE void load_whole(const Array& array) {
        UNROLL
        for (u32 item = 0; item < ITEMS; item += VECTOR)
            load_vector<WIDTH>(array.bytes + index(item) * WIDTH, keys + item);
    }
};

// Collects a warp's items, so that it seldom asks the whole grid's count for places. The warp
// makes every call together. Items past the room are counted and lost.
template <class Item, class Store>
struct Outbox {
    static constexpr u32 SLOTS = 128;

    u64* count;
    u64 room;
    Store store;
    u32 held = 0;
    bool overflowed = false;

    DEVICE Item* slots() {
        __shared__ Item all[SIFT_THREADS / WARP][SLOTS];
        return all[warp()];
    }

    DEVICE void add(bool wanted, Item item) {
        u32 votes = __ballot_sync(ALL_LANES, wanted);
        if (wanted) slots()[held + __popc(votes & lanes_below())] = item;
        held += __popc(votes);
        if (held > SLOTS - WARP) flush();
    }

    DEVICE void flush() {
        if (held == 0) return;
        __syncwarp();
        u64 first = __shfl_sync(ALL_LANES, lane() == 0 ? atomicAdd(count, u64(held)) : 0, 0);
        overflowed = first + held > room;
        if (!overflowed) {
            for (u32 at = lane(); at < held; at += WARP) store(first + at, slots()[at]);
        }
        held = 0;
        __syncwarp();
    }
};

// Adds all of a warp's counts to a total.
DEVICE void add_warp(u64* total, u32 count) {
    count = warp_scan<Sum>(count);
    if (lane() == WARP - 1 && count != 0) atomicAdd(total, u64(count));
}

// Waits for the block, and adds its `count` bins to the totals.
DEVICE void add_bins(u64* totals, const u32* bins, u32 count) {
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < count; bin += SIFT_THREADS) {
        if (bins[bin] != 0) atomicAdd(totals + bin, u64(bins[bin]));
    }
}

}  // namespace selection
