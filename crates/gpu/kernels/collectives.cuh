// Warp and block primitives. Every thread of the warp or block must make the call.
#pragma once
#include "prelude.cuh"

DEVICE u32 lane() { return threadIdx.x % WARP; }
DEVICE u32 warp() { return threadIdx.x / WARP; }
DEVICE u32 lanes_below() { return (1u << lane()) - 1; }

// The lanes whose value has the same lowest BITS bits as this lane's.
template <u32 BITS>
DEVICE u32 lanes_with(u32 value) {
    u32 same = ALL_LANES;
    UNROLL
    for (u32 bit = 0; bit < BITS; bit++) {
        bool set = value & 1u << bit;
        u32 votes = __ballot_sync(ALL_LANES, set);
        same &= set ? votes : ~votes;
    }
    return same;
}

// A monoid says how values combine: it has an identity, and `then` is associative.
struct Sum {
    using Value = u32;
    static DEVICE u32 identity() { return 0; }
    static DEVICE u32 then(u32 first, u32 second) { return first + second; }
};

// Each lane gets the combination of the values of the lanes up to and including itself.
template <class Monoid, u32 LANES = WARP>
DEVICE typename Monoid::Value warp_scan(typename Monoid::Value value) {
    UNROLL
    for (u32 distance = 1; distance < LANES; distance *= 2) {
        auto earlier = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane() >= distance) value = Monoid::then(earlier, value);
    }
    return value;
}

template <class Value>
struct Scanned {
    Value before;  // the combination of the values of all earlier threads
    Value total;   // the combination of the whole block's values
};

// Scans one value per thread. It may be called again at once.
template <class Monoid, u32 THREADS>
DEVICE Scanned<typename Monoid::Value> block_scan(typename Monoid::Value value) {
    constexpr u32 WARPS = THREADS / WARP;
    __shared__ typename Monoid::Value through_warp[WARPS];
    auto through = warp_scan<Monoid>(value);
    auto before = __shfl_up_sync(ALL_LANES, through, 1);
    if (lane() == 0) before = Monoid::identity();
    if (lane() == WARP - 1) through_warp[warp()] = through;
    __syncthreads();
    if (warp() == 0) {
        auto own = lane() < WARPS ? through_warp[lane()] : Monoid::identity();
        own = warp_scan<Monoid, WARPS>(own);
        if (lane() < WARPS) through_warp[lane()] = own;
    }
    __syncthreads();
    if (warp() > 0) before = Monoid::then(through_warp[warp() - 1], before);
    auto total = through_warp[WARPS - 1];
    __syncthreads();
    return {before, total};
}

// Gives every thread the value that thread 0 passes. It may be called again at once.
DEVICE u32 block_broadcast(u32 value) {
    __shared__ u32 shared;
    if (threadIdx.x == 0) shared = value;
    __syncthreads();
    value = shared;
    __syncthreads();
    return value;
}
