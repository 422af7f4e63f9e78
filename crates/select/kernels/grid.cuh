// Reads of an array that find each key's bin with one look-up. The twin of `src/cpu/grid.rs`.
#pragma once
#include "tiles.cuh"

namespace selection {

// All threads construct it, once they have filled in their other shared memory.
template <class Key>
class Grid {
    const GridArguments& arguments;
    const u32* forms;

   public:
    DEVICE explicit Grid(const GridArguments& all) : arguments(all) {
        __shared__ u32 shared[GRID_STRETCHES];
        for (u32 at = threadIdx.x; at < all.stretches; at += SIFT_THREADS)
            shared[at] = all.forms[at];
        __syncthreads();
        forms = shared;
    }

    DEVICE u32 bin_of(Key key) const {
        Key low = Key(arguments.low), offset = lesser(greater(key, low), Key(arguments.high)) - low;
        u32 form = forms[offset >> u32(arguments.shift)];
        u32 within = u32(offset >> form % (8 * sizeof(Key)));
        return (form + (within << FORM_SHIFT_BITS)) >> FORM_SHIFT_BITS;
    }
};

template <class Key>
DEVICE void count_grid(const GridArguments& arguments) {
    __shared__ u32 bins[MOST_BINS];
    for (u32 bin = threadIdx.x; bin < arguments.bin_count; bin += SIFT_THREADS) bins[bin] = 0;
    Grid<Key> grid(arguments);
    const Array& array = arguments.array;
    u32 nans = 0;
    u64 stride = u64(gridDim.x) * Tile<Key>::SIZE;
    for (u64 start = u64(blockIdx.x) * Tile<Key>::SIZE; start < array.end; start += stride) {
        Tile<Key> tile(array, start);
        nans += tile.nans;
        UNROLL
        for (u32 item = 0; item < Tile<Key>::ITEMS; item++) {
            atomicAdd(&bins[grid.bin_of(tile.keys[item])], tile.valid >> item & 1);
        }
    }
    add_warp(arguments.totals + TOTAL_NANS, nans);
    add_bins(arguments.totals + TOTAL_BINS, bins, arguments.bin_count);
}

template <class Key>
DEVICE void keep_grid(const GridArguments& arguments) {
    __shared__ u8 wanted[MOST_BINS];
    for (u32 bin = threadIdx.x; bin < arguments.bin_count; bin += SIFT_THREADS) {
        wanted[bin] = arguments.wanted[bin];
    }
    Grid<Key> grid(arguments);
    const Array& array = arguments.array;
    Key* kept = reinterpret_cast<Key*>(arguments.kept);
    auto store = [=](u64 place, Key key) { kept[place] = key; };
    Outbox<Key, decltype(store)> outbox{arguments.totals + TOTAL_KEPT, arguments.room, store};
    u64 stride = u64(gridDim.x) * Tile<Key>::SIZE;
    for (u64 start = u64(blockIdx.x) * Tile<Key>::SIZE; start < array.end; start += stride) {
        Tile<Key> tile(array, start);
        u32 mask = 0;
        UNROLL
        for (u32 item = 0; item < Tile<Key>::ITEMS; item++) {
            mask += u32(wanted[grid.bin_of(tile.keys[item])]) << item;
        }
        for (mask &= tile.valid; __any_sync(ALL_LANES, mask != 0); mask &= mask - 1) {
            bool has = mask != 0;
            outbox.add(has, has ? load_key<Key>(array, tile.index(__ffs(mask) - 1)) : 0);
        }
    }
    outbox.flush();
}

}  // namespace selection
