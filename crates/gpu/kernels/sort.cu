// Stable radix sort of pairs, least significant digit first (Adinets and Merrill's Onesweep).
//
// One kernel counts every pass's digits. A pass then reads and writes each pair once: a tile ranks
// its keys, learns from earlier tiles where each digit's run goes, and writes the runs whole.
#include "chain.cuh"
#include "layout.h"

namespace {

constexpr u32 COUNT_OWN = 1u << 30;
constexpr u32 COUNT_THROUGH = 2u << 30;
constexpr u32 WARPS = SORT_THREADS / WARP;

template <class Key>
DEVICE u32 digit_of(Key key, u32 pass) {
    return u32(key >> pass * DIGIT_BITS) % DIGITS;
}

template <class Key>
DEVICE void count_digits(const SortArguments& arguments) {
    constexpr u32 UNROLLED = 4;
    __shared__ u32 counts[sizeof(Key)][DIGITS];
    for (u32 pass = 0; pass < arguments.pass; pass++) counts[pass][threadIdx.x] = 0;
    __syncthreads();
    const Key* keys = reinterpret_cast<const Key*>(arguments.keys);
    u32 stride = gridDim.x * SORT_THREADS;
    for (u32 first = blockIdx.x * SORT_THREADS + threadIdx.x; first < arguments.count;
         first += UNROLLED * stride) {
        Key own[UNROLLED];
        UNROLL
        for (u32 item = 0; item < UNROLLED; item++) {
            own[item] = keys[lesser(first + item * stride, arguments.count - 1)];
        }
        UNROLL
        for (u32 item = 0; item < UNROLLED; item++) {
            if (first + item * stride >= arguments.count) break;
            UNROLL
            for (u32 pass = 0; pass < sizeof(Key); pass++) {
                if (pass < arguments.pass) atomicAdd(&counts[pass][digit_of(own[item], pass)], 1u);
            }
        }
    }
    __syncthreads();
    for (u32 pass = 0; pass < arguments.pass; pass++) {
        atomicAdd(&arguments.histograms[pass * DIGITS + threadIdx.x], counts[pass][threadIdx.x]);
    }
}

// Where this tile's run of the thread's digit starts in the output. Tile 0 passes that in `start`.
DEVICE u32 run_start(u32* links, u32 tile, u32 own, u32 start) {
    for (u32 other = tile; other-- > 0;) {
        u32 link;
        while ((link = load_fresh(links + other * DIGITS)) == 0) pause();
        start += link & MOST_SORTED;
        if (link & COUNT_THROUGH) break;
    }
    store_fresh(links + tile * DIGITS, COUNT_THROUGH | ((start + own) & MOST_SORTED));
    return start;
}

template <class Key, u32 ITEMS>
DEVICE void sort_pass(const SortArguments& arguments) {
    constexpr u32 TILE = SORT_THREADS * ITEMS;
    __shared__ u32 next_place[WARPS][DIGITS];
    __shared__ u32 shift[DIGITS];  // from a place in the tile to a place in the output
    __shared__ union {
        Key keys[TILE];
        u32 values[TILE];
    } staged;

    for (u32 other = 0; other < WARPS; other++) next_place[other][threadIdx.x] = 0;
    u32 tile = next_tile(reinterpret_cast<u64*>(arguments.links));
    u32* links = arguments.links + 2 + threadIdx.x;
    u32 pass = arguments.pass, count = lesser(TILE, arguments.count - tile * TILE);
    u32 first = warp() * WARP * ITEMS + lane();

    // The last tile is filled with the greatest key, which a stable sort leaves at its end.
    const Key* input = reinterpret_cast<const Key*>(arguments.keys) + tile * TILE + first;
    Key keys[ITEMS];
    UNROLL
    for (u32 item = 0; item < ITEMS; item++) {
        keys[item] = first + item * WARP < count ? input[item * WARP] : ~Key(0);
    }
    UNROLL
    for (u32 item = 0; item < ITEMS; item++) {
        atomicAdd(&next_place[warp()][digit_of(keys[item], pass)], 1u);
    }
    __syncthreads();

    // Counting comes before ranking so that later tiles can have the counts early.
    u32 own = 0, before_warp[WARPS];
    UNROLL
    for (u32 other = 0; other < WARPS; other++) {
        before_warp[other] = own;
        own += next_place[other][threadIdx.x];
    }
    if (tile > 0) store_fresh(links + tile * DIGITS, COUNT_OWN | own);
    u32 in_tile = block_scan<Sum, SORT_THREADS>(own).before;
    UNROLL
    for (u32 other = 0; other < WARPS; other++) {
        next_place[other][threadIdx.x] = in_tile + before_warp[other];
    }
    u32 start = 0;
    if (tile == 0) {
        u32 everywhere = arguments.histograms[pass * DIGITS + threadIdx.x];
        start = block_scan<Sum, SORT_THREADS>(everywhere).before;
    }
    __syncthreads();

    u32 places[ITEMS];
    UNROLL
    for (u32 item = 0; item < ITEMS; item++) {
        u32 digit = digit_of(keys[item], pass), same = lanes_with<DIGIT_BITS>(digit);
        u32 leader = 31 - __clz(same), place = 0;
        if (lane() == leader) place = atomicAdd(&next_place[warp()][digit], u32(__popc(same)));
        places[item] = __shfl_sync(ALL_LANES, place, leader) + __popc(same & lanes_below());
        staged.keys[places[item]] = keys[item];
    }
    const u32* input_values = arguments.values + tile * TILE + first;
    u32 values[ITEMS];
    UNROLL
    for (u32 item = 0; item < ITEMS; item++) {
        values[item] = first + item * WARP < count ? input_values[item * WARP] : 0;
    }
    shift[threadIdx.x] = run_start(links, tile, own, start) - in_tile;
    __syncthreads();

    u32 digits[(ITEMS + 3) / 4] = {};
    UNROLL
    for (u32 item = 0; item < ITEMS; item++) {
        u32 place = item * SORT_THREADS + threadIdx.x;
        Key key = staged.keys[place];
        u32 digit = digit_of(key, pass);
        digits[item / 4] |= digit << item % 4 * DIGIT_BITS;
        if (place < count)
            reinterpret_cast<Key*>(arguments.sorted_keys)[shift[digit] + place] = key;
    }
    __syncthreads();
    UNROLL
    for (u32 item = 0; item < ITEMS; item++) staged.values[places[item]] = values[item];
    __syncthreads();
    UNROLL
    for (u32 item = 0; item < ITEMS; item++) {
        u32 place = item * SORT_THREADS + threadIdx.x;
        u32 digit = digit_of(digits[item / 4], item % 4);
        if (place < count) arguments.sorted_values[shift[digit] + place] = staged.values[place];
    }
}

}  // namespace

KERNEL(count_digits_32, SortArguments, SORT_THREADS, 4) { count_digits<u32>(arguments); }
KERNEL(count_digits_64, SortArguments, SORT_THREADS, 4) { count_digits<u64>(arguments); }
KERNEL(sort_pass_32, SortArguments, SORT_THREADS, 3) { sort_pass<u32, SORT_ITEMS_32>(arguments); }
KERNEL(sort_pass_64, SortArguments, SORT_THREADS, 3) { sort_pass<u64, SORT_ITEMS_64>(arguments); }
