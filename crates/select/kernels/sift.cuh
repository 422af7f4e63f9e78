// One read of an array that counts every key in its bin, and keeps the keys of the windows.
// The twin of `src/cpu/sift.rs`.
#pragma once
#include "tiles.cuh"

namespace selection {

// The windows and their bins, in shared memory.
template <class Key>
struct Sieve {
    static constexpr u32 BIN_BITS = 13;
    static constexpr u32 BIN_MASK = (1 << BIN_BITS) - 1;
    static_assert(MOST_BINS <= BIN_MASK);

    // The windows' lows in the order of a heap, so that one level's lie in different banks.
    Key tree[WINDOW_SLOTS];
    Key lows[WINDOW_SLOTS];
    Key spans[WINDOW_SLOTS];
    // From the lowest bits: the first bin, the gap's bin and the shift.
    u32 forms[WINDOW_SLOTS];
    u32 bins[MOST_BINS];

    DEVICE void fill(const SiftArguments& arguments, u32 depth) {
        for (u32 bin = threadIdx.x; bin < arguments.bin_count; bin += SIFT_THREADS) bins[bin] = 0;
        u32 own = threadIdx.x;
        if (own <= arguments.window_count) {
            Window window = arguments.windows[own];
            lows[own] = Key(window.low);
            spans[own] = Key(window.span);
            forms[own] =
                window.first_bin | window.gap_bin << BIN_BITS | u32(window.shift) << 2 * BIN_BITS;
        }
        if (own >= 1 && own < 1u << depth) {
            u32 level = 31 - __clz(own);
            u32 slot = (2 * (own - (1 << level)) + 1) << (depth - 1 - level);
            tree[own] = slot <= arguments.window_count ? Key(arguments.windows[slot].low) : ~Key(0);
        }
    }

    // Counts a key that belongs to `slot`, and tells whether it is to be kept.
    DEVICE bool count(u32 slot, Key key) {
        u32 form = forms[slot], shift = form >> 2 * BIN_BITS;
        Key offset = key - lows[slot];
        bool inside = offset <= spans[slot];
        u32 bin = inside ? (form & BIN_MASK) + u32(offset >> shift) : form >> BIN_BITS & BIN_MASK;
        atomicAdd(&bins[bin], 1u);
        return inside && shift != 0;
    }
};

// With FEW windows, keys are only compared with their ends, and the rare one inside is read again.
template <class Key, bool FEW>
DEVICE void sift(const SiftArguments& arguments) {
    constexpr u32 ITEMS = Tile<Key>::ITEMS;
    __shared__ Sieve<Key> sieve;
    const Array& array = arguments.array;
    u32 windows = arguments.window_count, depth = 32 - __clz(windows);
    sieve.fill(arguments, depth);
    __syncthreads();

    Key* kept = reinterpret_cast<Key*>(arguments.kept);
    auto store = [=](u64 place, Key key) { kept[place] = key; };
    Outbox<Key, decltype(store)> outbox{arguments.totals + TOTAL_KEPT, arguments.room, store};
    u32 nans = 0, below[FEW_WINDOWS] = {}, equal[FEW_WINDOWS] = {};
    u64 stride = u64(gridDim.x) * Tile<Key>::SIZE;
    for (u64 start = u64(blockIdx.x) * Tile<Key>::SIZE; start < array.end; start += stride) {
        Tile<Key> tile(array, start);
        bool keeping = arguments.room != 0 && !outbox.overflowed;
        u32 mask = 0;
        nans += tile.nans;
        if (FEW) {
            UNROLL
            for (u32 window = 0; window < FEW_WINDOWS; window++) {
                if (window >= windows) break;
                Key low = sieve.lows[window + 1], span = sieve.spans[window + 1];
                UNROLL
                for (u32 item = 0; item < ITEMS; item++) below[window] += tile.keys[item] < low;
                u32 inside = tile.within(low, span);
                if (span == 0) {
                    equal[window] += __popc(inside);
                } else {
                    mask |= inside;
                }
            }
        } else {
            u32 nodes[ITEMS];
            UNROLL
            for (u32 item = 0; item < ITEMS; item++) nodes[item] = 1;
            ROLLED
            for (u32 level = 0; level < depth; level++) {
                UNROLL
                for (u32 item = 0; item < ITEMS; item++)
                    nodes[item] = 2 * nodes[item] + (tile.keys[item] >= sieve.tree[nodes[item]]);
            }
            UNROLL
            for (u32 item = 0; item < ITEMS; item++) {
                u32 slot = lesser(nodes[item] - (1 << depth), windows);
                if (tile.valid >> item & 1) mask |= u32(sieve.count(slot, tile.keys[item])) << item;
            }
            if (!keeping) mask = 0;
        }
        for (; __any_sync(ALL_LANES, mask != 0); mask &= mask - 1) {
            bool wanted = mask != 0;
            Key key = wanted ? load_key<Key>(array, tile.index(__ffs(mask) - 1)) : 0;
            if (FEW && wanted) {
                u32 slot = 1;
                while (slot < windows && key >= sieve.lows[slot + 1]) slot++;
                wanted = sieve.count(slot, key);
            }
            if (keeping) outbox.add(wanted, key);
        }
    }

    outbox.flush();
    add_warp(arguments.totals + TOTAL_NANS, nans);
    u64* bins = arguments.totals + TOTAL_BINS;
    UNROLL
    for (u32 window = 0; window < FEW_WINDOWS; window++) {
        if (!FEW || window >= windows) break;
        add_warp(arguments.totals + TOTAL_BELOW + window, below[window]);
        add_warp(bins + arguments.windows[window + 1].first_bin, equal[window]);
    }
    add_bins(bins, sieve.bins, arguments.bin_count);
}

// Lists the keys of one range with their indices. A warp that finds the list full stops, since
// the least index is then all that is asked, and its own is behind it.
template <class Key>
DEVICE void gather(const GatherArguments& arguments) {
    const Array& array = arguments.array;
    auto store = [&](u64 place, u32 index) {
        arguments.pairs[2 * place] = load_key<Key>(array, index);
        arguments.pairs[2 * place + 1] = arguments.first_index + index - array.first;
    };
    Outbox<u32, decltype(store)> outbox{arguments.totals + TOTAL_KEPT, arguments.room, store};
    u32 first = ~0u;
    u64 start = u64(blockIdx.x) * Tile<Key>::SIZE, stride = u64(gridDim.x) * Tile<Key>::SIZE;
    for (; start < array.end && !outbox.overflowed; start += stride) {
        Tile<Key> tile(array, start);
        u32 mask = tile.within(Key(arguments.low), Key(arguments.span));
        for (; __any_sync(ALL_LANES, mask != 0); mask &= mask - 1) {
            u32 index = mask != 0 ? u32(tile.index(__ffs(mask) - 1)) : ~0u;
            first = lesser(first, index);
            outbox.add(mask != 0, index);
        }
    }
    outbox.flush();
    if (first != ~0u)
        atomicMax(arguments.totals + TOTAL_FIRST, ~(arguments.first_index + first - array.first));
}

// The twin of `sample_index` in `src/passes.rs`.
template <class Key>
DEVICE void sample(const SampleArguments& arguments) {
    u64 number = u64(blockIdx.x) * SAMPLE_THREADS + threadIdx.x;
    if (number >= arguments.size) return;
    u64 count = arguments.array.end - arguments.array.first;
    u64 start = number * count / arguments.size, end = (number + 1) * count / arguments.size;
    u64 mixed = (number + 1) * SAMPLE_MIXER;
    u64 index = start + __umul64hi((mixed ^ mixed >> 32) * SAMPLE_MIXER, end - start);
    reinterpret_cast<Key*>(arguments.sample)[number] =
        load_key<Key>(arguments.array, arguments.array.first + index);
}

}  // namespace selection
