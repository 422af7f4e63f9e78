// Running totals across blocks in one pass (Merrill and Garland's decoupled look-back).
//
// A chain is an array of zeros: word 0 hands out tile numbers, and word 1 + t is tile t's link.
// Tiles are numbered as blocks start, so a block only ever waits for blocks that are running.
#pragma once
#include "collectives.cuh"

constexpr u64 LINK_OWN = 1ull << 32;      // the low half counts this tile alone
constexpr u64 LINK_THROUGH = 2ull << 32;  // it counts this tile and all before it

// The block's next tile. All threads call it and get the same number.
DEVICE u32 next_tile(u64* chain) {
    return block_broadcast(threadIdx.x == 0 ? u32(atomicAdd(chain, 1ull)) : 0);
}

// Lets later tiles go on before this one asks for `total_before`. All threads call it.
DEVICE void post_total(u64* chain, u32 tile, u32 total) {
    if (threadIdx.x == 0) store_fresh(chain + 1 + tile, LINK_OWN | total);
}

// The sum of the totals of all earlier tiles. All threads call it and get the same sum.
DEVICE u32 total_before(u64* chain, u32 tile, u32 total) {
    u64* links = chain + 1;
    u32 before = 0;
    if (warp() == 0) {
        post_total(chain, tile, total);
        for (i32 nearest = i32(tile) - 1;; nearest -= WARP) {
            i32 other = nearest - i32(lane());
            u64 link = LINK_THROUGH;
            if (other >= 0) {
                while ((link = load_fresh(links + other)) == 0) pause();
            }
            u32 complete = __ballot_sync(ALL_LANES, link >= LINK_THROUGH);
            u32 part = complete & lanes_below() ? 0 : u32(link);
            before += __shfl_sync(ALL_LANES, warp_scan<Sum>(part), WARP - 1);
            if (complete) break;
        }
        if (lane() == 0) store_fresh(links + tile, LINK_THROUGH | u32(before + total));
    }
    return block_broadcast(before);
}
