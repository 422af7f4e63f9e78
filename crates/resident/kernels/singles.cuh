// A float32 stands for its shortest decimal, so that 0.1 stays 0.1. `of_single` in
// `column/src/arrays.rs` must agree.
#pragma once
#include "expr/kernels/number.cuh"

struct Scaled {
    u64 whole;
    bool is_exact;
};

// `count * 2^exponent * 10^tens`, for factors that together are from 25 to 250.
DEVICE Scaled scaled_by(const u64* powers, u64 count, i32 exponent, i32 tens) {
    const u64* five = power_of_five(powers, tens);
    // The power is cut short, so an exact product may lack one in its last place.
    u64 more = __umul64hi(count, five[1]) + 1;
    u64 low = count * five[0] + more;
    u64 high = __umul64hi(count, five[0]) + (low < more);
    u32 fraction_bits = 63 - exponent - binary_exponent(tens);
    u64 fraction = low & ((1ull << fraction_bits) - 1);
    return {high << (64 - fraction_bits) | low >> fraction_bits, fraction <= 2};
}

// The bits of the double for a finite float32 above zero. Of the shortest decimals that round to
// that, it takes the nearest.
DEVICE u64 shortest_as_double(const u64* powers, u32 bits) {
    u32 biased = bits >> 23;
    u32 stored = bits & 0x7FFFFF;
    u64 significand = stored | u32(biased > 0) << 23;
    i32 exponent = i32(greater(biased, 1u)) - 150;
    // 78913 / 2^18 is the decimal logarithm of two. The unit is a hundredth of a step, or less.
    i32 unit = (78913 * exponent >> 18) - 2;
    auto in_units = [&](u64 quarters) { return scaled_by(powers, quarters, exponent - 2, -unit); };

    // Below a power of two the step is half as long. Halfway cases round to an even significand.
    Scaled lower = in_units(4 * significand - (stored == 0 && biased > 1 ? 1 : 2));
    Scaled upper = in_units(4 * significand + 2);
    bool has_ends = significand % 2 == 0;
    u64 least = lower.whole + !(lower.is_exact && has_ends);
    u64 greatest = upper.whole - (upper.is_exact && !has_ends);

    auto [digits, is_rest_zero] = in_units(4 * significand);
    u32 dropped = 0;
    ROLLED
    while ((least + 9) / 10 <= greatest / 10) {
        least = (least + 9) / 10;
        greatest /= 10;
        is_rest_zero &= dropped == 0;
        dropped = digits % 10;
        digits /= 10;
        unit++;
    }
    bool is_even_tie = dropped == 5 && is_rest_zero && digits % 2 == 0;
    digits += dropped >= 5 && !is_even_tie;
    return nearest_double(powers, lesser(greater(digits, least), greatest), unit);
}

// The same for any float32.
DEVICE u64 double_of_single(const u64* powers, u32 bits) {
    constexpr u32 INFINITE_SINGLE = 0x7F800000;
    u32 size = bits & 0x7FFFFFFF;
    u64 sign = u64(bits >> 31) << 63;
    if (size > INFINITE_SINGLE) return INFINITE_BITS | INFINITE_BITS >> 1;
    if (size == INFINITE_SINGLE) return sign | INFINITE_BITS;
    return size == 0 ? sign : sign | shortest_as_double(powers, size);
}
