// Numbers with decimal commas, thousands marks, units and the signs of accounting.
// `column/src/notation.rs` must agree.
#pragma once
#include "expr/kernels/number.cuh"
#include "expr/kernels/rows.cuh"

constexpr u32 MINUS_SIGN = 0x9288E2;
constexpr u32 NO_BREAK_SPACE = 0xA0C2;
constexpr u32 NARROW_SPACE = 0xAF80E2;
// How much longer a cell may become when it is written plainly.
constexpr u32 PLAIN_GROWTH = 2;

DEVICE bool is_digit(u32 byte) { return byte - '0' <= 9; }

// Takes a mark from the start of the text, or from its end, if it is there.
OUTLINED bool take_mark(Text& text, u32 mark, bool at_end = false) {
    u32 length = 4 - __clz(mark) / 8;
    if (length == 0 || length > text.length) return false;
    if ((u32(text.word(at_end ? text.length - length : 0)) ^ mark) << (32 - 8 * length))
        return false;
    text.length -= length, text.bytes += at_end ? 0 : length;
    return true;
}

DEVICE u32 leading_digits(Text text) {
    u32 count = 0;
    while (count < text.length && is_digit(text.bytes[count])) count++;
    return count;
}

// Takes a unit, and the space that sets it off, from one end of the text.
OUTLINED bool take_unit(Text& text, u32 unit, bool at_end) {
    if (!take_mark(text, unit, at_end)) return false;
    if (!take_mark(text, NO_BREAK_SPACE, at_end)) take_mark(text, NARROW_SPACE, at_end);
    text = trim(text);
    return true;
}

// Takes whatever makes the text negative from its ends.
OUTLINED bool take_minus(Text& text, bool accounting) {
    if (take_mark(text, '-') || take_mark(text, MINUS_SIGN)) return true;
    if (!accounting) return false;
    if (text.length < 2 || text.bytes[0] != '(' || text.bytes[text.length - 1] != ')')
        return take_mark(text, '-', true) || take_mark(text, MINUS_SIGN, true);
    text = trim({text.bytes + 1, text.length - 2});
    return true;
}

// Writes the cell with a point and no other marks, unless its marks are out of place.
DEVICE bool write_plainly(const Notation& notation, Text text, u8* out, u32& length) {
    length = 0;
    // The sign may stand outside the unit, or within it.
    bool negative = take_minus(text, notation.accounting);
    bool has_unit = take_unit(text, notation.unit, false) || take_unit(text, notation.unit, true);
    negative = negative || take_minus(text, notation.accounting);
    if (negative) out[length++] = '-';
    if (take_mark(text, '+')) {
        out[length++] = '+';
    } else if (notation.accounting && has_unit && negative && text.length == 0) {
        out[length++] = '0';
    } else if (notation.accounting && !negative && text.length > 1) {
        take_mark(text, '+', true);
    }

    u32 digits = leading_digits(text), marks = 0;
    ROLLED
    for (; digits > 0; digits = leading_digits(text), marks++) {
        Text rest = {text.bytes + digits, text.length - digits};
        if (!take_mark(rest, notation.thousands)) break;
        bool fits = marks == 0 ? digits <= 3 && text.bytes[0] != '0'
                               : digits == 3 || (digits == 2 && notation.thousands == ',');
        if (!fits) return false;
        for (u32 at = 0; at < digits; at++) out[length++] = text.bytes[at];
        text = rest;
    }
    if (marks > 0 && (digits != 3 || (marks == 1 && notation.doubtful && digits == text.length)))
        return false;
    ROLLED
    for (u32 at = 0; at < text.length; at++) {
        u32 byte = text.bytes[at];
        if (byte == '.' && notation.point != '.') return false;
        out[length++] = byte == notation.point ? '.' : u8(byte);
    }
    if (has_unit && notation.unit == '%') {
        out[length++] = 'e', out[length++] = '-', out[length++] = '2';
    }
    return true;
}

// Writes a number that has a decimal comma with a point and no thousands marks.
DEVICE Text undo_notation(const Notation& notation, Text text, u8* out) {
    u32 length = 0;
    ROLLED
    while (text.length) {
        u32 byte = text.bytes[0];
        out[length++] = byte == ',' ? '.' : u8(byte);
        Text next = text = {text.bytes + 1, text.length - 1};
        if (is_digit(byte) && take_mark(next, notation.thousands) && leading_digits(next))
            text = next;
    }
    return {out, length};
}

// What a double makes of the decimal `digits * 10^-places`, where AS_ROUNDED may also mean that
// only the CPU can tell. Its twin, with the reasons, is in `column/src/wide.rs`.
DEVICE u32 plainly_as_double(u64 digits, u32 places) {
    constexpr u64 LEAST_LONG = 1000000000000000;
    constexpr u64 FRACTION = (1ull << 52) - 1;
    ROLLED
    while (digits >= LEAST_LONG && places > 0 && digits % 10 == 0) digits /= 10, places--;
    if (digits < LEAST_LONG) return AS_SHORTEST;

    u64 fives = 1;
    ROLLED
    for (u32 place = 0; place < places; place++) fives *= 5;
    u64 guess = __double_as_longlong(double(digits) / double(fives));
    i32 shift = 1075 - i32(guess >> 52);
    bool is_near_power = ((guess + 2) & FRACTION) <= 4;
    if (shift < 1 || shift >= 60 || is_near_power) return AS_ROUNDED;

    i64 unit = 1ll << shift;
    i64 step = fives;
    i64 gap = (digits << shift) - ((guess & FRACTION) | 1ull << 52) * fives;
    if (2 * gap > step) gap -= step;
    if (2 * gap < -step) gap += step;
    if (2 * greater(gap, -gap) >= unit) return AS_ROUNDED;
    if (unit > 2 * step) return AS_SHORTEST;

    i64 last = digits % 10;
    if (last == 0) return AS_ROUNDED;
    i64 to_shorter = lesser(last * unit - gap, gap + (10 - last) * unit);
    return 2 * to_shorter < step ? AS_PADDED : AS_SHORTEST;
}

// Whether a column of this type surely keeps all that a cell says. `worst` is what a double may
// make of it.
OUTLINED bool keeps(u32 point, u32 type, u32 worst, Text text, Number number) {
    bool started = false, only_digits = true;
    ROLLED
    for (u32 at = 0; at < text.length; at++) {
        u32 byte = text.bytes[at];
        if (!started && byte == '0' && at + 1 < text.length && is_digit(text.bytes[at + 1]))
            return false;
        if (!started && byte == '+' && text.length >= 8 && number.kind == 0) return false;
        started |= is_digit(byte) || byte == point;
        only_digits &= byte != point && (byte | 32) - 'a' >= 26;
    }
    if (number.kind == KIND_DOUBLE) return !only_digits;
    if (number.kind > 0)
        return plainly_as_double(greater(number.bits, -number.bits), number.kind) <= worst;
    return type != TYPE_FLOAT || u64(number.bits) + (1ull << 53) <= 1ull << 54;
}
