// What every kernel file starts from: the integer types, and the words that mean one thing to NVRTC
// and another to the emulator.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

#ifdef WARPMILL_EMULATOR
#include "emulated_cuda.h"
#else
// A kernel takes one struct, named `arguments`. `resident` blocks must fit on a multiprocessor.
#define KERNEL(name, Arguments, threads, resident)                  \
    extern "C" __global__ void __launch_bounds__(threads, resident) \
        name(const __grid_constant__ Arguments arguments)
#define DEVICE __device__ __forceinline__
// For code that is large and seldom run, so that it costs its callers no registers.
#define OUTLINED __device__ __noinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
// Stands in the body of every loop that waits for another thread.
DEVICE void pause() { __nanosleep(20); }
// Starts to bring the line at an address into this multiprocessor's cache.
DEVICE void prefetch(const void* address) { asm volatile("prefetch.L1 [%0];" ::"l"(address)); }
// As __byte_perm, but a selector from 8 on gives the sign of its byte in all eight bits.
DEVICE u32 permute_or_sign(u32 low, u32 high, u32 selectors) {
    u32 picked;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selectors));
    return picked;
}
#endif

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xFFFFFFFF;

template <class T>
DEVICE T lesser(T a, T b) {
    return b < a ? b : a;
}

template <class T>
DEVICE T greater(T a, T b) {
    return a < b ? b : a;
}

// Outlined code reads a part of the kernel's argument from this copy, which the kernel makes. If it
// had the argument's own address, every read of it anywhere would be a load, not a constant.
template <class T>
DEVICE T& shared_copy() {
    __shared__ T copy;
    return copy;
}

// Reads what another block may have written during this launch, past this multiprocessor's cache.
template <class T>
DEVICE T load_fresh(const T* from) {
    return *static_cast<const volatile T*>(from);
}

// Writes what another block may read during this launch.
template <class T>
DEVICE void store_fresh(T* to, T value) {
    *static_cast<volatile T*>(to) = value;
}
