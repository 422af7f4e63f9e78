// Values as unsigned keys that sort the same way, and back. The twin of `src/coding.rs`.
#pragma once
#include "collectives.cuh"
#include "select/kernels/layout.h"

namespace selection {

template <class Key>
DEVICE bool is_nan(const Coding& coding, Key bits) {
    return (bits & Key(coding.magnitude)) > Key(coding.infinity);
}

// A value may be narrower than a `Key`.
template <class Key>
DEVICE Key key_of(const Coding& coding, Key bits) {
    // Only a negative float has more bits than its magnitude.
    Key flip =
        bits > Key(coding.magnitude) ? Key(coding.flip ^ coding.magnitude) : Key(coding.flip);
    return is_nan(coding, bits) ? Key(coding.nan) : bits ^ flip;
}

DEVICE bool is_nan_key(const Coding& coding, u64 key) {
    return coding.magnitude != 0 && key == coding.nan;
}

// The bits of a key's value. Those of NaN are the usual quiet one's.
DEVICE u64 bits_of(const Coding& coding, u64 key) {
    if (is_nan_key(coding, key)) return coding.infinity | coding.infinity >> 1;
    u64 bits = key ^ coding.flip;
    return bits > coding.magnitude ? bits ^ coding.magnitude : bits;
}

DEVICE u64 load_bits(const Coding& coding, const u8* values, i64 index) {
    if (coding.width == 8) return reinterpret_cast<const u64*>(values)[index];
    if (coding.width == 4) return reinterpret_cast<const u32*>(values)[index];
    if (coding.width == 2) return reinterpret_cast<const u16*>(values)[index];
    return values[index];
}

DEVICE void store_bits(const Coding& coding, u8* values, u64 index, u64 bits) {
    if (coding.width == 8) {
        reinterpret_cast<u64*>(values)[index] = bits;
    } else if (coding.width == 4) {
        reinterpret_cast<u32*>(values)[index] = u32(bits);
    } else if (coding.width == 2) {
        reinterpret_cast<u16*>(values)[index] = u16(bits);
    } else {
        values[index] = u8(bits);
    }
}

// Loads two values of 8 bytes at once.
template <u32 WIDTH>
DEVICE void load_vector(const u8* from, u64* bits) {
    uint4 words = *reinterpret_cast<const uint4*>(from);
    bits[0] = u64(words.y) << 32 | words.x;
    bits[1] = u64(words.w) << 32 | words.z;
}

// Loads four values of WIDTH bytes at once.
template <u32 WIDTH>
DEVICE void load_vector(const u8* from, u32* bits) {
    if (WIDTH == 4) {
        uint4 words = *reinterpret_cast<const uint4*>(from);
        bits[0] = words.x, bits[1] = words.y, bits[2] = words.z, bits[3] = words.w;
    } else {
        u64 word =
            WIDTH == 2 ? *reinterpret_cast<const u64*>(from) : *reinterpret_cast<const u32*>(from);
        UNROLL
        for (u32 at = 0; at < 4; at++)
            bits[at] = u32(word >> at * WIDTH * 8) & ~0u >> (32 - WIDTH * 8);
    }
}

}  // namespace selection
