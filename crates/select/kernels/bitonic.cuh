// A bitonic sort of keys with their indices. Each thread has SORTED_ITEMS neighbours in registers.
#pragma once
#include "row.cuh"

namespace selection {

// No two pairs of a row are equal, so any sort of them is stable.
template <class Key>
struct alignas(8) Pair {
    u32 index;
    Key key;

    // One that sorts after all real ones.
    static DEVICE Pair padding() { return {~0u, ~Key(0)}; }
};

DEVICE bool operator<(Pair<u32> a, Pair<u32> b) {
    return (u64(a.key) << 32 | a.index) < (u64(b.key) << 32 | b.index);
}

DEVICE bool operator<(Pair<u64> a, Pair<u64> b) {
    return a.key < b.key || (a.key == b.key && a.index < b.index);
}

// The pair of a key and an index that have at most 16 bits each. One word sorts twice as fast as
// two.
template <>
struct Pair<u16> {
    u32 word;
};

DEVICE bool operator<(Pair<u16> a, Pair<u16> b) { return a.word < b.word; }

template <class Key>
DEVICE Pair<Key> pair_of(u32 index, u64 key) {
    if constexpr (sizeof(Key) == 2) {
        return {u32(key) << 16 | index};
    } else {
        return {index, Key(key)};
    }
}

template <class Key>
DEVICE Pair<Key> unpacked(Pair<Key> pair) {
    return pair;
}

DEVICE Pair<u32> unpacked(Pair<u16> pair) { return {pair.word & 0xFFFF, pair.word >> 16}; }

// The pair of the lane whose number differs from this one's in these bits.
template <class Key>
DEVICE Pair<Key> from_partner(Pair<Key> own, u32 bits) {
    return {__shfl_xor_sync(ALL_LANES, own.index, bits), __shfl_xor_sync(ALL_LANES, own.key, bits)};
}

DEVICE Pair<u16> from_partner(Pair<u16> own, u32 bits) {
    return {__shfl_xor_sync(ALL_LANES, own.word, bits)};
}

// A team's pairs in shared memory.
template <class Key, class Team>
struct Pairs {
    // With this padding, neither neighbouring threads nor neighbouring places share a bank.
    Pair<Key> items[SORTED_ITEMS][Team::THREADS + 2];

    DEVICE Pair<Key>& at(u32 place) { return items[place % SORTED_ITEMS][place / SORTED_ITEMS]; }
};

// The steps of a merge that stay within a thread, for runs of RUN items. Each run is merged in the
// direction that `is_descending` gives for its first item.
template <u32 RUN, class Key, class Direction>
DEVICE void merge_own(Pair<Key> (&own)[SORTED_ITEMS], Direction is_descending) {
    UNROLL
    for (u32 distance = RUN / 2; distance > 0; distance /= 2) {
        UNROLL
        for (u32 item = 0; item < SORTED_ITEMS; item++) {
            if (item & distance) continue;
            Pair<Key> first = own[item];
            Pair<Key> second = own[item + distance];
            bool swaps = (second < first) != is_descending(item);
            own[item] = swaps ? second : first;
            own[item + distance] = swaps ? first : second;
        }
    }
}

// Sorts the pairs of each `run_threads` neighbouring threads, and leaves them in `shared`. The
// whole team calls it, but only the warps of its first `busy_threads` have pairs.
template <class Key, class Team>
DEVICE void sort_runs(Pair<Key> (&own)[SORTED_ITEMS], u32 run_threads, u32 busy_threads,
                      Pairs<Key, Team>& shared) {
    u32 thread = Team::thread();
    bool is_busy = thread / WARP * WARP < busy_threads;
    auto publish = [&] {
        Team::sync();
        UNROLL
        for (u32 item = 0; item < SORTED_ITEMS; item++) {
            if (is_busy) shared.items[item][thread] = own[item];
        }
        Team::sync();
    };

    if (is_busy) {
        merge_own<2>(own, [](u32 item) { return (item & 2) != 0; });
        merge_own<4>(own, [](u32 item) { return (item & 4) != 0; });
    }
    ROLLED
    for (u32 span = 1; span <= run_threads; span *= 2) {
        bool is_descending = span < run_threads && (thread & span) != 0;
        ROLLED
        for (u32 distance = span / 2; distance > 0; distance /= 2) {
            bool keeps_lesser = ((thread & distance) != 0) == is_descending;
            auto keep = [&](u32 item, Pair<Key> other) {
                if ((other < own[item]) == keeps_lesser) own[item] = other;
            };
            if (Team::THREADS > WARP && distance >= WARP) {
                publish();
                if (!is_busy) continue;
                UNROLL
                for (u32 item = 0; item < SORTED_ITEMS; item++)
                    keep(item, shared.items[item][thread ^ distance]);
            } else if (is_busy) {
                UNROLL
                for (u32 item = 0; item < SORTED_ITEMS; item++)
                    keep(item, from_partner(own[item], distance));
            }
        }
        if (is_busy) merge_own<SORTED_ITEMS>(own, [&](u32) { return is_descending; });
    }
    publish();
}

}  // namespace selection
