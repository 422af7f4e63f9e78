// Selection in many segments at once. A warp sorts a short one by counting, for each key, those
// that come before it. A block finds each rank of a longer one a byte at a time.
#include "tiles.cuh"

using namespace selection;

namespace {

constexpr u32 SEGMENT_WARPS = SEGMENT_THREADS / WARP;

DEVICE bool is_nan_key(const Coding& coding, u64 key) {
    return coding.magnitude != 0 && key == coding.nan;
}

// Visits this thread's share of a block's segment. It asks for several before it waits for one.
template <class Visit>
DEVICE void each_key(const Array& array, u64 start, u32 length, Visit visit) {
    constexpr u32 AHEAD = 8;
    for (u32 first = threadIdx.x; first < length; first += AHEAD * SEGMENT_THREADS) {
        u64 bits[AHEAD];
        UNROLL
        for (u32 step = 0; step < AHEAD; step++)
            bits[step] =
                load_bits(array, start + lesser(first + step * SEGMENT_THREADS, length - 1));
        UNROLL
        for (u32 step = 0; step < AHEAD; step++) {
            if (first + step * SEGMENT_THREADS < length)
                visit(key_of_any<u64>(array.coding, bits[step]));
        }
    }
}

struct Ranked {
    u64 key;
    // How many keys are less, and how many are not greater.
    u32 below, through;
};

// The whole block calls it, and every thread gets the answer.
DEVICE Ranked radix_select(const Array& array, u64 start, u32 length, u32 rank) {
    static_assert(SEGMENT_THREADS == 256, "a thread looks after one digit");
    __shared__ u32 counts[SEGMENT_THREADS];
    __shared__ Ranked shared;
    Ranked found = {0, 0, 0};
    for (i32 shift = i32(array.coding.width - 1) * 8; shift >= 0; shift -= 8) {
        counts[threadIdx.x] = 0;
        __syncthreads();
        each_key(array, start, length, [&](u64 key) {
            if (u64 digit = (key ^ found.key) >> shift; digit < 256) atomicAdd(&counts[digit], 1u);
        });
        __syncthreads();
        u32 own = counts[threadIdx.x];
        u32 below = found.below + block_scan<Sum, SEGMENT_THREADS>(own).before;
        if (rank >= below && rank < below + own)
            shared = {found.key | u64(threadIdx.x) << shift, below, below + own};
        __syncthreads();
        found = shared;
    }
    return found;
}

}  // namespace

KERNEL(select_short, SegmentArguments, SEGMENT_THREADS, 4) {
    __shared__ u64 all_keys[SEGMENT_WARPS][SHORT_SEGMENT];
    __shared__ u8 all_orders[SEGMENT_WARPS][SHORT_SEGMENT];
    u64 number = u64(blockIdx.x) * SEGMENT_WARPS + warp();
    if (number >= arguments.count) return;
    u64* row = arguments.rows + number * (ROW_HEAD + arguments.slots);
    u64 *slots = row + ROW_HEAD, *keys = all_keys[warp()];
    u8* order = all_orders[warp()];
    u32 length = u32(row[1]), nans = 0;
    for (u32 at = lane(); at < length; at += WARP) {
        keys[at] = load_key<u64>(arguments.array, arguments.array.first + row[0] + at);
        nans += is_nan_key(arguments.array.coding, keys[at]);
    }
    __syncwarp();
    for (u32 at = lane(); at < length; at += WARP) {
        u64 own = keys[at];
        u32 rank = 0;
        for (u32 other = 0; other < length; other++)
            rank += other < at ? keys[other] <= own : keys[other] < own;
        order[rank] = u8(at);
    }
    __syncwarp();
    for (u32 slot = lane(); slot < arguments.slots; slot += WARP) {
        u32 at = order[arguments.top ? slot / 2 : slots[slot]];
        slots[slot] = arguments.top && slot % 2 ? at : keys[at];
    }
    nans = warp_scan<Sum>(nans);
    if (lane() == WARP - 1) row[1] = nans;
}

// The least keys come in the order of their indices.
KERNEL(select_medium, SegmentArguments, SEGMENT_THREADS, 4) {
    const Array& array = arguments.array;
    u64* row = arguments.rows + u64(blockIdx.x) * (ROW_HEAD + arguments.slots);
    u64 *slots = row + ROW_HEAD, start = array.first + row[0];
    u32 length = u32(row[1]);
    if (arguments.top) {
        u32 wanted = arguments.slots / 2, less = 0, equal = 0;
        Ranked bound = radix_select(array, start, length, wanted - 1);
        u32 ties = wanted - bound.below;
        for (u32 at = threadIdx.x; less + lesser(equal, ties) < wanted; at += SEGMENT_THREADS) {
            u64 key = at < length ? load_key<u64>(array, start + at) : ~0ull;
            bool is_less = key < bound.key, is_equal = at < length && key == bound.key;
            auto scanned = block_scan<Sum, SEGMENT_THREADS>(u32(is_less) | u32(is_equal) << 16);
            u32 equal_before = equal + (scanned.before >> 16);
            if (is_less || (is_equal && equal_before < ties)) {
                u32 place = less + (scanned.before & 0xFFFF) + lesser(equal_before, ties);
                slots[2 * place] = key;
                slots[2 * place + 1] = at;
            }
            less += scanned.total & 0xFFFF;
            equal += scanned.total >> 16;
        }
        return;
    }
    Ranked found = {0, 0, 0};
    for (u32 slot = 0; slot < arguments.slots; slot++) {
        u32 rank = block_broadcast(threadIdx.x == 0 ? u32(slots[slot]) : 0);
        if (rank < found.below || rank >= found.through)
            found = radix_select(array, start, length, rank);
        if (threadIdx.x == 0) slots[slot] = found.key;
    }
    u32 nans = 0;
    if (array.coding.magnitude != 0)
        each_key(array, start, length, [&](u64 key) { nans += is_nan_key(array.coding, key); });
    nans = block_scan<Sum, SEGMENT_THREADS>(nans).total;
    if (threadIdx.x == 0) row[1] = nans;
}
