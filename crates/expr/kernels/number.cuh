// Arithmetic on the value of a cell or an expression. `column/src/number.rs` must agree.
#pragma once
#include "expr/kernels/layout.h"

constexpr u64 INFINITE_BITS = 0x7FF0000000000000;

struct Number {
    i64 bits;
    u32 kind;

    DEVICE bool is_present() const { return kind <= KIND_DOUBLE; }
    DEVICE bool is_true() const { return is_present() && bits != 0; }
};

DEVICE Number missing() { return {0, KIND_MISSING}; }
DEVICE Number truth(bool holds) { return {holds, 0}; }

DEVICE Number from_double(double value) {
    if (value != value) return missing();
    return {value == 0 ? 0 : __double_as_longlong(value), KIND_DOUBLE};
}

// The top two words of a power of five, and so of ten.
DEVICE const u64* power_of_five(const u64* powers, i32 exponent) {
    return powers + MOST_PLACES + 1 + 2 * (exponent - LEAST_POWER);
}

// That of the top bit of a power of ten. 217706 / 2^16 is the binary logarithm of ten.
DEVICE i32 binary_exponent(i32 tens) { return 217706 * tens >> 16; }

// The bits of the double nearest to `digits * 10^exponent`, by Eisel and Lemire's algorithm. It is
// always right for 64 bits of digits (Mushtak and Lemire, Fast Number Parsing Without Fallback).
OUTLINED u64 nearest_double(const u64* powers, u64 digits, i32 exponent) {
    if (digits == 0 || exponent < LEAST_POWER) return 0;
    if (exponent > GREATEST_POWER) return INFINITE_BITS;
    const u64* five = power_of_five(powers, exponent);
    i32 zeros = __clzll(digits);
    digits <<= zeros;
    u64 high = __umul64hi(digits, five[0]), low = digits * five[0];
    if ((high & 0x1FF) == 0x1FF) {
        u64 more = __umul64hi(digits, five[1]);
        low += more;
        high += low < more;
    }
    u32 dropped = 9 + u32(high >> 63);
    u64 halves = high >> dropped;
    i32 biased = binary_exponent(exponent) + i32(dropped) - zeros + 1077;
    if (biased <= 0) return biased < -62 ? 0 : ((halves >> (1 - biased)) + 1) >> 1;
    bool tie = low <= 1 && exponent >= -4 && exponent <= 23 && halves << dropped == high;
    if (tie && halves % 4 == 1) halves--;
    // The significand's leading bit adds one to the exponent, as does a carry out of it.
    return lesser((u64(biased - 1) << 52) + ((halves + 1) >> 1), INFINITE_BITS);
}

DEVICE double to_double(const u64* powers, Number number) {
    if (number.kind == KIND_DOUBLE) return __longlong_as_double(number.bits);
    u64 size = number.bits < 0 ? 0 - u64(number.bits) : number.bits;
    if (size <= 1ull << 53) return double(number.bits) / double(powers[number.kind]);
    double nearest = __longlong_as_double(nearest_double(powers, size, -i32(number.kind)));
    return number.bits < 0 ? -nearest : nearest;
}

// Whether `left * right` fits, which is then in `product`.
DEVICE bool multiply(i64 left, i64 right, i64& product) {
    product = i64(u64(left) * u64(right));
    return __mul64hi(left, right) == product >> 63;
}

// Whether the number is a decimal whose digits fit when it is written with `places` places.
DEVICE bool scale(const u64* powers, Number number, u32 places, i64& digits) {
    digits = number.bits;
    if (number.kind >= places) return number.kind == places;
    return multiply(number.bits, powers[places - number.kind], digits);
}

template <class T>
DEVICE u32 outcome(T left, T right) {
    return left < right ? LESS : left == right ? EQUAL : GREATER;
}

DEVICE u32 compare(const u64* powers, Number left, Number right) {
    if (greater(left.kind, right.kind) == KIND_DOUBLE) {
        return outcome(to_double(powers, left), to_double(powers, right));
    }
    i64 left_scale = powers[right.kind], right_scale = powers[left.kind];
    u32 high = outcome(__mul64hi(left.bits, left_scale), __mul64hi(right.bits, right_scale));
    return high != EQUAL ? high
                         : outcome(u64(left.bits) * left_scale, u64(right.bits) * right_scale);
}

// Whether an arithmetic operation has a decimal result that fits, which is then in `result`.
DEVICE bool exactly(const u64* powers, u32 operation, Number left, Number right, Number& result) {
    result.kind = operation == MULTIPLY ? left.kind + right.kind : greater(left.kind, right.kind);
    if (result.kind > MOST_PLACES || operation == DIVIDE) return false;
    if (operation == MULTIPLY) return multiply(left.bits, right.bits, result.bits);
    i64 a, b;
    if (!scale(powers, left, result.kind, a) || !scale(powers, right, result.kind, b)) return false;
    if (operation == REMAINDER) {
        result.bits = b == -1 ? 0 : a % b;
        return true;
    }
    result.bits = i64(operation == ADD ? u64(a) + u64(b) : u64(a) - u64(b));
    return ((a ^ result.bits) & (operation == ADD ? ~(a ^ b) : a ^ b)) >= 0;
}

// The same number without the zeros at its end. A decimal keeps a place.
OUTLINED Number without_zeros(Number number) {
    ROLLED
    while (number.kind > 1 && number.kind <= MOST_PLACES && number.bits % 10 == 0)
        number = {number.bits / 10, number.kind - 1};
    return number;
}

DEVICE Number binary(const u64* powers, u32 operation, u32 test, Number left, Number right) {
    if (operation >= AND) {
        bool deciding = operation == OR;
        if (left.is_present() && left.is_true() == deciding) return truth(deciding);
        if (right.is_present() && right.is_true() == deciding) return truth(deciding);
    }
    if (!left.is_present() || !right.is_present()) return right.kind > left.kind ? right : left;
    if (operation >= AND) return truth(operation == AND);
    if (operation == TEST) return truth(compare(powers, left, right) & test);
    if (operation >= DIVIDE && right.bits == 0) return missing();
    Number result;
    if (exactly(powers, operation, left, right, result)) return result;
    // Zeros at the end of an operand must not show in the result.
    left = without_zeros(left), right = without_zeros(right);
    if (exactly(powers, operation, left, right, result)) return result;
    if (operation == REMAINDER) return {0, KIND_HARD};
    u32 places = greater(left.kind, right.kind);
    if (i64 top, bottom; operation == DIVIDE && places <= MOST_PLACES &&
                         scale(powers, left, places, top) && scale(powers, right, places, bottom)) {
        left = {top, 0}, right = {bottom, 0};
    }
    double a = to_double(powers, left), b = to_double(powers, right);
    if (operation == DIVIDE) return from_double(a / b);
    return from_double(operation == ADD ? a + b : operation == SUBTRACT ? a - b : a * b);
}

// Whether the number is an integer that fits, which it then becomes.
DEVICE bool make_whole(const u64* powers, Number& number) {
    if (number.kind == KIND_DOUBLE) {
        double value = __longlong_as_double(number.bits);
        if (value != floor(value) || value < -0x1p63 || value >= 0x1p63) return false;
        number = {i64(value), 0};
    } else if (number.kind) {
        i64 scale = powers[number.kind];
        if (number.bits % scale) return false;
        number = {number.bits / scale, 0};
    }
    return true;
}

DEVICE Number floor_of(const u64* powers, Number number) {
    if (number.kind < KIND_DOUBLE) {
        i64 scale = powers[number.kind];
        return {number.bits / scale - (number.bits % scale < 0), 0};
    }
    Number below = from_double(floor(__longlong_as_double(number.bits)));
    return make_whole(powers, below) ? below : number;
}

// Rounds the exact value, with ties away from zero. Results near the limits are left to the CPU.
OUTLINED Number rounded(const u64* powers, Number number, i32 places) {
    u32 up = greater(places, 0), down = greater(-places, 0);
    // The size in halves of the last place, rounded down.
    u64 halves;
    if (number.kind == KIND_DOUBLE) {
        u32 biased = u32(number.bits >> 52) & 0x7FF;
        if (biased > 1085) return number;
        u64 size = (number.bits & ((1ull << 52) - 1)) | u64(biased > 0) << 52;
        u64 high = __umul64hi(size, powers[up]), low = size * powers[up];
        i32 shift = 1074 - i32(greater(biased, 1u));
        if (shift <= 0 || (shift < 64 && high >> shift)) return {0, KIND_HARD};
        halves = shift >= 128  ? 0
                 : shift >= 64 ? high >> (shift - 64)
                               : high << (64 - shift) | low >> shift;
        // The double nearest to a tie stands for that tie.
        double next = double(halves + 1) / double(2 * powers[up]);
        halves += halves < 1ull << 45 && next == __longlong_as_double(number.bits & ~(1ull << 63));
    } else {
        if (places >= i32(number.kind)) return number;
        u64 size = number.bits < 0 ? 0 - u64(number.bits) : number.bits;
        if (size >> 63) return {0, KIND_HARD};
        halves = 2 * size / powers[number.kind - up];
    }
    if (halves >> 63) return {0, KIND_HARD};
    i64 digits = (halves / powers[down] + 1) / 2 * powers[down];
    return {number.bits < 0 ? -digits : digits, up};
}
