// Reads a cell as a number. `Cell::parse` in `src/number.rs` must agree.
#pragma once
#include "table/kernels/number.cuh"
#include "table/kernels/rows.cuh"

// A word of up to 8 bytes as an integer, the first byte highest.
template <u32 SIZE>
DEVICE constexpr u64 packed(const char (&word)[SIZE]) {
    u64 bytes = 0;
    for (u32 at = 0; at + 1 < SIZE; at++) bytes = bytes << 8 | u8(word[at]);
    return bytes;
}

// A missing value with nonzero bits comes from a word such as NA, not from an empty cell.
DEVICE Number parse_word(Text text, bool has_sign, u64 sign_bit) {
    if (text.length > 8) return {0, KIND_BAD};
    u64 word = 0;
    ROLLED
    for (u32 at = 0; at < text.length; at++) {
        u32 byte = text.bytes[at];
        if (byte == 0) return {0, KIND_BAD};
        word = word << 8 | (byte - 'A' < 26 ? byte + 32 : byte);
    }
    if (word == packed("inf") || word == packed("infinity")) {
        return {i64(INFINITE_BITS | sign_bit), KIND_DOUBLE};
    }
    bool unsigned_word = word == 0 || word == packed("na") || word == packed("n/a") ||
                         word == packed("#n/a") || word == packed("null") || word == packed("\\n");
    if (word == packed("nan") || (unsigned_word && !has_sign)) return {1, KIND_MISSING};
    return {0, KIND_BAD};
}

// The whole grammar: spaces, signs, exponents, any count of digits, and words.
OUTLINED Number parse_any(const u64* powers, Text text) {
    auto is_space = [](u8 byte) { return byte == ' ' || byte == '\t'; };
    while (text.length && is_space(text.bytes[text.length - 1])) text.length--;
    while (text.length && is_space(text.bytes[0])) text.bytes++, text.length--;
    bool negative = text.length && text.bytes[0] == '-';
    bool has_sign = negative || (text.length && text.bytes[0] == '+');
    if (has_sign) text.bytes++, text.length--;
    u64 sign_bit = u64(negative) << 63;

    // The value is `digits * 10^exponent`, and a little more if a digit that is not 0 was dropped.
    u64 digits = 0;
    i32 exponent = 0;
    u32 at = 0, written = 0, places = 0;
    bool point = false, dropped = false;
    ROLLED
    for (; at < text.length; at++) {
        u32 digit = text.bytes[at] - '0';
        if (text.bytes[at] == '.' && !point) {
            point = true;
            continue;
        }
        if (digit > 9) break;
        written++, places += point;
        if (digits < 1000000000000000000) {
            digits = digits * 10 + digit, exponent -= point;
        } else {
            dropped |= digit != 0, exponent += !point;
        }
    }
    if (written == 0) return parse_word(text, has_sign, sign_bit);
    if (at == text.length) {
        bool integer = !point && exponent == 0 && digits <= (1ull << 63) - 1 + negative;
        if (written <= MOST_PLACES || integer) return {i64(negative ? 0 - digits : digits), places};
    } else {
        if ((text.bytes[at++] | 32) != 'e') return {0, KIND_BAD};
        bool shrinks = at < text.length && text.bytes[at] == '-';
        at += shrinks || (at < text.length && text.bytes[at] == '+');
        if (at == text.length) return {0, KIND_BAD};
        i32 power = 0;
        ROLLED
        for (; at < text.length; at++) {
            u32 digit = text.bytes[at] - '0';
            if (digit > 9) return {0, KIND_BAD};
            power = lesser(power * 10 + i32(digit), 100000000);
        }
        if (power > 9999) return {0, KIND_HARD};
        exponent += shrinks ? -power : power;
    }
    u64 bits = nearest_double(powers, digits, exponent);
    if (dropped && bits != nearest_double(powers, digits + 1, exponent)) return {0, KIND_HARD};
    return {bits ? i64(bits | sign_bit) : 0, KIND_DOUBLE};
}

// Most cells are a minus sign, digits and a point, in at most 18 bytes.
DEVICE Number parse(const u64* powers, Text text) {
    if (text.length == 0) return missing();
    if (text.length > MOST_PLACES) return parse_any(powers, text);
    bool negative = text.bytes[0] == '-';
    i64 digits = 0;
    u32 points = 0, after_point = text.length;
    bool plain = true;
    ROLLED
    for (u32 at = negative; at < text.length; at++) {
        u32 byte = text.bytes[at];
        if (byte == '.') {
            points++, after_point = at + 1;
        } else {
            plain &= byte - '0' <= 9;
            digits = digits * 10 + (byte & 15);
        }
    }
    if (!plain || points > 1 || text.length == negative + points) return parse_any(powers, text);
    return {negative ? -digits : digits, text.length - after_point};
}
