// Reads the values of a column, a row to a thread.
#pragma once
#include "collectives.cuh"
#include "expr/kernels/number.cuh"
#include "expr/kernels/rows.cuh"
#include "resident/kernels/layout.h"

constexpr u64 SIGN_BIT = 1ull << 63;

// Gives `visit` each row below a count, and whether it is one. Whole warps make the calls.
template <class Visit>
DEVICE void each_row(u32 count, Visit visit) {
    u32 own = blockIdx.x * blockDim.x + threadIdx.x;
    ROLLED
    for (u32 first = own - lane(); first < count; first += gridDim.x * blockDim.x) {
        visit(first + lane(), first + lane() < count);
    }
}

DEVICE bool has_bit(const u32* mask, u32 row) { return mask[row / WARP] >> row % WARP & 1; }

// The whole warp makes the call, for consecutive rows.
DEVICE void put_bit(u32* mask, u32 row, bool bit) {
    u32 bits = __ballot_sync(ALL_LANES, bit);
    if (lane() == 0) mask[row / WARP] = bits;
}

DEVICE void set_flags(u32* flags, u32 bits) {
    if (~load_fresh(flags) & bits) atomicOr(flags, bits);
}

// The entry that has a row's value, or a gap if that is missing.
DEVICE u32 entry_of(const View& view, u32 row) {
    u32 entry = view.rows ? view.rows[row] : row;
    if (entry == GAP) return GAP;
    if (view.code_width == 1) {
        entry = view.codes[entry];
    } else if (view.code_width == 2) {
        entry = reinterpret_cast<const u16*>(view.codes)[entry];
    } else if (view.code_width == 4) {
        entry = reinterpret_cast<const u32*>(view.codes)[entry];
    }
    return !view.validity || has_bit(view.validity, entry) ? entry : GAP;
}

template <class Signed, class Unsigned>
DEVICE i64 narrow_word(const View& view, u32 entry) {
    Unsigned word = reinterpret_cast<const Unsigned*>(view.values)[entry];
    return view.is_unsigned ? i64(word) : i64(Signed(word));
}

DEVICE i64 word_at(const View& view, u32 entry) {
    if (view.width == 8) return reinterpret_cast<const i64*>(view.values)[entry];
    if (view.width == 4) return narrow_word<i32, u32>(view, entry);
    if (view.width == 2) return narrow_word<short, u16>(view, entry);
    if (view.width == 1) return narrow_word<signed char, u8>(view, entry);
    return has_bit(reinterpret_cast<const u32*>(view.values), entry);
}

DEVICE Text text_at(const View& view, u32 entry) {
    uint4 stored = reinterpret_cast<const uint4*>(view.values)[entry];
    return {reinterpret_cast<const u8*>(u64(stored.y) << 32 | stored.x), stored.z};
}

// An integer that orders as the value does. NaN is one value and the greatest, and both zeros are
// equal.
DEVICE i64 ordered_at(const View& view, u32 entry) {
    i64 word = word_at(view, entry);
    if (view.kind != KIND_DOUBLE) return word;
    i64 size = word & ~SIGN_BIT;
    if (size > i64(INFINITE_BITS)) return INFINITE_BITS + 1;
    return word < 0 && size ? ~size : size;
}

// A number as `size * 2^exponent` with a sign, in units of its places.
struct Magnitude {
    u64 size;
    i32 exponent;
    bool is_negative;
};

DEVICE Magnitude magnitude_of(i64 word, u32 kind) {
    if (kind != KIND_DOUBLE) return {word < 0 ? 0 - u64(word) : u64(word), 0, word < 0};
    u32 biased = u32(word >> 52) & 0x7FF;
    u64 size = (word & ((1ull << 52) - 1)) | u64(biased > 0) << 52;
    return {size, i32(greater(biased, 1u)) - BIT_BIAS, word < 0};
}

// The 8 bytes of a text from an offset within it, with zeros past its end.
DEVICE u64 bytes_from(Text text, u32 at) {
    u32 left = text.length - at;
    return left < 8 ? text.word(at) & ((1ull << 8 * left) - 1) : text.word(at);
}

struct Greatest {
    using Value = u64;
    static DEVICE u64 identity() { return 0; }
    static DEVICE u64 then(u64 first, u64 second) { return greater(first, second); }
};

struct LongSum {
    using Value = u64;
    static DEVICE u64 identity() { return 0; }
    static DEVICE u64 then(u64 first, u64 second) { return first + second; }
};

// Adds each thread's count to a total. The whole warp makes the call.
DEVICE void add_to_total(u64* total, u64 count) {
    count = warp_scan<LongSum>(count);
    if (lane() == WARP - 1 && count) atomicAdd(total, count);
}
