// The part of CUDA that Warpmill's kernels use, for the host's C++ compiler.
//
// All threads of a block are fibers of one host thread, and they change places only inside the
// calls below. So an atomic is a plain operation with a chance to be overtaken just before it.
#pragma once
#include <string.h>

struct EmulatedIndex {
    u32 x;
};

struct EmulatedPlace {
    EmulatedIndex thread, block, threads, blocks;
};

struct EmulatedKernel {
    const char* name;
    void (*run)(const void* arguments);
    u32 argument_bytes;
    u32 threads;
};

extern "C" {
const EmulatedPlace* emulator_place();
void emulator_yield();
void emulator_maybe_yield();
void emulator_sync_block();
// Waits for the whole warp, and gives every lane's value.
const u64* emulator_exchange(u64 value);
}

#define KERNEL(name, Arguments, threads, resident)                                     \
    static void name(const Arguments& arguments);                                      \
    extern const EmulatedKernel emulated_##name;                                       \
    const EmulatedKernel emulated_##name = {                                           \
        #name, [](const void* bytes) { name(*static_cast<const Arguments*>(bytes)); }, \
        sizeof(Arguments), threads};                                                   \
    static void name(const Arguments& arguments)
#define DEVICE inline
#define OUTLINED inline
#define UNROLL
#define ROLLED
#define __shared__ static thread_local
#define threadIdx (emulator_place()->thread)
#define blockIdx (emulator_place()->block)
#define blockDim (emulator_place()->threads)
#define gridDim (emulator_place()->blocks)
#define pause emulator_yield
inline void prefetch(const void*) {}

struct alignas(16) uint4 {
    u32 x, y, z, w;
};

inline void __syncthreads() { emulator_sync_block(); }
inline void __threadfence() { emulator_maybe_yield(); }

// Collectives always name all lanes, so their masks are not looked at.
inline void __syncwarp() { emulator_exchange(0); }

template <class T>
T __shfl_sync(u32, T value, u32 from) {
    return T(emulator_exchange(value)[from % 32]);
}

template <class T>
T __shfl_up_sync(u32 mask, T value, u32 distance) {
    u32 own = threadIdx.x % 32;
    return __shfl_sync(mask, value, own >= distance ? own - distance : own);
}

template <class T>
T __shfl_xor_sync(u32 mask, T value, u32 lanes) {
    return __shfl_sync(mask, value, threadIdx.x ^ lanes);
}

inline u32 __ballot_sync(u32, bool vote) {
    const u64* all = emulator_exchange(vote);
    u32 votes = 0;
    for (u32 lane = 0; lane < 32; lane++) votes |= u32(all[lane]) << lane;
    return votes;
}

inline u32 __match_any_sync(u32, u32 value) {
    const u64* all = emulator_exchange(value);
    u32 alike = 0;
    for (u32 lane = 0; lane < 32; lane++) alike |= u32(all[lane] == value) << lane;
    return alike;
}

inline bool __any_sync(u32 mask, bool vote) { return __ballot_sync(mask, vote) != 0; }

#define EMULATED_ATOMIC(name, result) \
    template <class T>                \
    T name(T* at, T value) {          \
        emulator_maybe_yield();       \
        T old = *at;                  \
        *at = result;                 \
        return old;                   \
    }
EMULATED_ATOMIC(atomicAdd, old + value)
EMULATED_ATOMIC(atomicOr, old | value)
EMULATED_ATOMIC(atomicMax, old < value ? value : old)

template <class T>
T atomicCAS(T* at, T expected, T value) {
    emulator_maybe_yield();
    T old = *at;
    if (old == expected) *at = value;
    return old;
}

inline i32 __popc(u32 word) { return __builtin_popcount(word); }
inline i32 __ffs(u32 word) { return __builtin_ffs(word); }
inline i32 __ffsll(u64 word) { return __builtin_ffsll(word); }
inline i32 __clz(u32 word) { return word ? __builtin_clz(word) : 32; }
inline i32 __clzll(u64 word) { return word ? __builtin_clzll(word) : 64; }
inline u64 __umul64hi(u64 a, u64 b) { return u64(static_cast<unsigned __int128>(a) * b >> 64); }
inline i64 __mul64hi(i64 a, i64 b) { return i64(static_cast<__int128>(a) * b >> 64); }

inline u32 __funnelshift_r(u32 low, u32 high, u32 bits) {
    return u32((u64(high) << 32 | low) >> bits % 32);
}

inline u32 __byte_perm(u32 low, u32 high, u32 selectors) {
    u64 bytes = u64(high) << 32 | low;
    u32 picked = 0;
    for (u32 at = 0; at < 4; at++) {
        picked |= u32(bytes >> 8 * (selectors >> 4 * at & 7) & 0xFF) << 8 * at;
    }
    return picked;
}

inline u32 permute_or_sign(u32 low, u32 high, u32 selectors) {
    u32 picked = __byte_perm(low, high, selectors);
    for (u32 at = 0; at < 4; at++) {
        u32 mask = 0xFFu << 8 * at;
        if (selectors >> 4 * at & 8)
            picked = picked >> 8 * at & 0x80 ? picked | mask : picked & ~mask;
    }
    return picked;
}

inline double floor(double value) { return __builtin_floor(value); }
inline double ceil(double value) { return __builtin_ceil(value); }
inline double rint(double value) { return __builtin_rint(value); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

inline double __longlong_as_double(i64 bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline i64 __double_as_longlong(double value) {
    i64 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

inline float __uint_as_float(u32 bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline u32 __float_as_uint(float value) {
    u32 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}
