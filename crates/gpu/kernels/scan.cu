// Device-wide prefix sums and compaction, each in one pass.
//
// A warp takes consecutive rounds of 32 items, so that loads are coalesced and order is kept.
#include "chain.cuh"
#include "layout.h"

namespace {

DEVICE u32 first_item(u32 tile) { return tile * SCAN_TILE + warp() * WARP * SCAN_ITEMS + lane(); }

// From each warp's total to the sum of all earlier warps of the grid, and the tile's running total.
DEVICE Scanned<u32> across_warps(u64* chain, u32 tile, u32 warp_total) {
    auto block = block_scan<Sum, SCAN_THREADS>(lane() == WARP - 1 ? warp_total : 0);
    u32 earlier = total_before(chain, tile, block.total);
    return {earlier + block.before, earlier + block.total};
}

}  // namespace

// Here a lane's item is four values.
KERNEL(exclusive_sums, ScanArguments, SCAN_THREADS, 4) {
    constexpr u32 ROUNDS = SCAN_ITEMS / 4, STEP = 4 * WARP;
    u32 tile = next_tile(arguments.chain);
    u32 first = first_item(tile) + 3 * lane();
    i32 left = i32(arguments.count - first);
    u32* values = arguments.values + first;
    uint4 items[ROUNDS];
    UNROLL
    for (u32 round = 0; round < ROUNDS; round++) {
        const u32* at = values + round * STEP;
        i32 count = left - i32(round * STEP);
        if (count >= 4) {
            items[round] = *reinterpret_cast<const uint4*>(at);
        } else {
            items[round] = {count > 0 ? at[0] : 0, count > 1 ? at[1] : 0, count > 2 ? at[2] : 0, 0};
        }
    }
    u32 running = 0;
    UNROLL
    for (u32 round = 0; round < ROUNDS; round++) {
        auto [x, y, z, w] = items[round];
        u32 through = warp_scan<Sum>(x + y + z + w), before = running + through - (x + y + z + w);
        items[round] = {before, before + x, before + x + y, before + x + y + z};
        running += __shfl_sync(ALL_LANES, through, WARP - 1);
    }
    auto [before, total] = across_warps(arguments.chain, tile, running);
    UNROLL
    for (u32 round = 0; round < ROUNDS; round++) {
        u32* at = values + round * STEP;
        i32 count = left - i32(round * STEP);
        auto [x, y, z, w] = items[round];
        if (count >= 4) {
            *reinterpret_cast<uint4*>(at) = {before + x, before + y, before + z, before + w};
        } else {
            if (count > 0) at[0] = before + x;
            if (count > 1) at[1] = before + y;
            if (count > 2) at[2] = before + z;
        }
    }
    if (tile == gridDim.x - 1 && threadIdx.x == 0) *arguments.total = total;
}

// The count is on the device, so blocks take tiles until none is left. There is always a tile 0.
KERNEL(compact, CompactArguments, SCAN_THREADS, 4) {
    u32 count = *arguments.count;
    u32 last_tile = count / SCAN_TILE;
    for (u32 tile; (tile = next_tile(arguments.chain)) <= last_tile;) {
        u32 first = first_item(tile);
        u32 keep = 0;
        UNROLL
        for (u32 round = 0; round < SCAN_ITEMS; round++) {
            u32 index = first + round * WARP;
            u32 bits = index < count ? arguments.words[index] & arguments.mask : ~arguments.wanted;
            keep |= u32(bits == arguments.wanted) << round;
        }
        auto kept = across_warps(arguments.chain, tile, warp_scan<Sum>(__popc(keep)));
        u32 place = kept.before;
        UNROLL
        for (u32 round = 0; round < SCAN_ITEMS; round++) {
            bool own = keep >> round & 1;
            u32 votes = __ballot_sync(ALL_LANES, own);
            if (own)
                arguments.indices[place + __popc(votes & lanes_below())] = first + round * WARP;
            place += __popc(votes);
        }
        if (tile == last_tile && threadIdx.x == 0) *arguments.kept = kept.total;
    }
}
