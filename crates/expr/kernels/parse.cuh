// Reads a cell as a number. `Cell::parse` in `column/src/number.rs` must agree.
#pragma once
#include "expr/kernels/notation.cuh"

// A word of up to 8 bytes as an integer, the first byte highest.
template <u32 SIZE>
DEVICE constexpr u64 packed(const char (&word)[SIZE]) {
    u64 bytes = 0;
    for (u32 at = 0; at + 1 < SIZE; at++) bytes = bytes << 8 | u8(word[at]);
    return bytes;
}

// The same for text of up to 8 bytes. One that holds a zero byte equals no word.
OUTLINED u64 packed_in_lower_case(Text text) {
    u64 word = 0;
    ROLLED
    for (u32 at = 0; at < text.length; at++) {
        u32 byte = text.bytes[at];
        if (byte == 0) return ~0ull;
        word = word << 8 | (byte - 'A' < 26 ? byte + 32 : byte);
    }
    return word;
}

// A missing value with nonzero bits comes from a word such as NA, not from an empty cell.
DEVICE Number parse_word(Text text, bool has_sign, u64 sign_bit) {
    if (text.length > 8) return {0, KIND_BAD};
    u64 word = packed_in_lower_case(text);
    if (word == packed("inf") || word == packed("infinity")) {
        return {i64(INFINITE_BITS | sign_bit), KIND_DOUBLE};
    }
    bool unsigned_word = word == 0 || word == packed("na") || word == packed("n/a") ||
                         word == packed("#n/a") || word == packed("null") || word == packed("\\n");
    if (word == packed("nan") || (unsigned_word && !has_sign)) return {1, KIND_MISSING};
    return {0, KIND_BAD};
}

// Whether `digits * 10^exponent` is a decimal of from 1 to MOST_PLACES places that has at most that
// many digits, which is then in `number`.
DEVICE bool make_decimal(const u64* powers, u64 digits, i32 exponent, Number& number) {
    if (digits == 0) exponent = -1;
    for (; exponent < -1 && digits % 10 == 0; exponent++) digits /= 10;
    for (; exponent > -1 && digits < powers[MOST_PLACES]; exponent--) digits *= 10;
    number = {i64(digits), u32(-exponent)};
    return digits < powers[MOST_PLACES] && exponent >= -i32(MOST_PLACES);
}

// The whole grammar: spaces, signs, exponents, any count of digits, and words.
OUTLINED Number parse_any(const u64* powers, Text text) {
    text = trim(text);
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
    // Without one, so many digits may be a wide decimal, which the CPU keeps exact.
    bool has_exponent = at < text.length;
    if (!has_exponent) {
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
    Number decimal;
    if (!dropped && make_decimal(powers, digits, exponent, decimal))
        return {negative ? -decimal.bits : decimal.bits, decimal.kind};
    if (!has_exponent && digits >= powers[MOST_PLACES]) return {0, KIND_HARD};
    u64 bits = nearest_double(powers, digits, exponent);
    if (dropped && bits != nearest_double(powers, digits + 1, exponent)) return {0, KIND_HARD};
    return {bits ? i64(bits | sign_bit) : 0, KIND_DOUBLE};
}

// Whether a number's point might set off thousands. The CPU then decides.
DEVICE bool is_doubtful(const Notation& notation, Number number) {
    return number.kind == 3 && notation.doubtful == DOUBTFUL_POINT;
}

// A number with any marks of its column's.
OUTLINED Number parse_marked(const u64* powers, const Notation& notation, Text text) {
    Number number = notation.point == '.' ? parse_any(powers, text) : Number{0, KIND_BAD};
    if (number.kind == KIND_BAD) {
        Spare spare;
        text = trim(text);
        if (text.length + PLAIN_GROWTH > Spare::BYTES) return {0, KIND_HARD};
        u32 length;
        if (!write_plainly(notation, text, spare.bytes(), length)) return {0, KIND_BAD};
        number = parse_any(powers, {spare.bytes(), length});
    }
    return is_doubtful(notation, number) ? Number{0, KIND_HARD} : number;
}

// Four digits, the first in the lowest byte.
DEVICE u32 four_digits(u32 digits) {
    u32 pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF;
    return (pairs * (100 << 16 | 1)) >> 16;
}

// Appends from 1 to 8 bytes to a whole number, if they are digits and at most one point. With fewer
// than 8, the number is zero.
DEVICE bool append_digits(Number& number, u64 word, u32 length, u32 mark) {
    constexpr u64 ONES = 0x0101010101010101;
    u64 digits = (word ^ '0' * ONES) << (64 - 8 * length);
    u64 others = ((digits + 0x76 * ONES) | digits) & 0x80 * ONES;
    if (others) {
        u64 point = others >> 7;
        if (others & (others - 1) || (digits & point * 0xFF) != point * (mark ^ '0')) return false;
        if (length == 1) return false;
        number.kind = __clzll(others) / 8;
        digits = (digits & (point - 1)) << 8 | (digits & ~(2 * others - 1));
    }
    u32 value = four_digits(u32(digits)) * 10000 + four_digits(u32(digits >> 32));
    number.bits = number.bits * (others ? 10000000 : 100000000) + value;
    return true;
}

// Most cells are a minus sign and one word of digits with a point, or a few more digits before it.
DEVICE Number parse(const u64* powers, const Notation& notation, Text text) {
    if (text.length == 0) return missing();
    bool negative = text.bytes[0] == '-';
    u32 at = negative;
    Number number = {0, 0};
    bool plain = text.length > at && text.length <= MOST_PLACES;
    ROLLED
    for (; plain && at + 8 < text.length; at++) {
        u32 digit = text.bytes[at] - '0';
        plain = digit <= 9, number.bits = number.bits * 10 + digit;
    }
    if (!plain || !append_digits(number, text.word(at), text.length - at, notation.point) ||
        is_doubtful(notation, number)) {
        return parse_marked(powers, notation, text);
    }
    return {negative ? -number.bits : number.bits, number.kind};
}
