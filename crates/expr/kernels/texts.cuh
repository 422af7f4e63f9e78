// Functions on text, and the texts of other values. `src/texts.rs` must agree.
#pragma once
#include "expr/kernels/time.cuh"

OUTLINED bool is_utf8(Text text) {
    ROLLED
    for (u32 at = 0; at < text.length;) {
        u32 first = text.bytes[at++];
        if (first < 0x80) continue;
        u32 more = first >= 0xF0 ? 3 : first >= 0xE0 ? 2 : 1, code = first & 0x3F >> more;
        if (first < 0xC2 || first > 0xF4 || at + more > text.length) return false;
        u32 least = more == 3 ? 0x10000 : more == 2 ? 0x800 : 0x80;
        for (; more; more--, at++) {
            if (text.bytes[at] >> 6 != 2) return false;
            code = code << 6 | (text.bytes[at] & 0x3F);
        }
        if (code < least || code > 0x10FFFF || code - 0xD800 < 0x800) return false;
    }
    return true;
}

DEVICE u32 next_character(Text text, u32 at) {
    for (at++; at < text.length && text.bytes[at] >> 6 == 2;) at++;
    return at;
}

DEVICE u32 characters(Text text) {
    u32 count = 0;
    ROLLED
    for (u32 at = 0; at < text.length; at++) count += text.bytes[at] >> 6 != 2;
    return count;
}

DEVICE Text substring(Text text, i64 start, i64 count) {
    i64 first = start < 0 ? characters(text) + start : start - 1, index = 0;
    u32 from = 0;
    for (; index < first && from < text.length; index++) from = next_character(text, from);
    u32 end = from;
    for (; index < first + count && end < text.length; index++) end = next_character(text, end);
    return {text.bytes + from, end - from};
}

// Whether `part` stands at an offset that is within the text or at its end.
DEVICE bool has_at(Text text, u32 at, Text part) {
    return part.length <= text.length - at &&
           compare({text.bytes + at, part.length}, part) == EQUAL;
}

DEVICE bool has_part(Text text, Text part, u32 place) {
    if (part.length > text.length) return false;
    u32 last = text.length - part.length;
    ROLLED
    for (u32 at = place == AT_END ? last : 0; at <= (place == AT_START ? 0 : last); at++) {
        if (has_at(text, at, part)) return true;
    }
    return false;
}

// Only the last `%` ever needs to take more. `after` is the place past it, or 0.
DEVICE bool like(Text text, Text pattern) {
    u32 at = 0, next = 0, from = 0, after = 0;
    ROLLED
    while (at < text.length) {
        u32 byte = next < pattern.length ? pattern.bytes[next] : NO_BYTE;
        if (byte == '%') {
            from = at, after = ++next;
        } else if (byte == '_' || byte == text.bytes[at]) {
            at = byte == '_' ? next_character(text, at) : at + 1, next++;
        } else if (after) {
            at = from = next_character(text, from), next = after;
        } else {
            return false;
        }
    }
    while (next < pattern.length && pattern.bytes[next] == '%') next++;
    return next == pattern.length;
}

// Writes a mark, unless it is 0, and then a number in at least `width` digits.
OUTLINED u8* write_digits(u8* out, u32 mark, u64 value, u32 width) {
    if (mark) *out++ = u8(mark);
    u32 count = 0;
    for (u64 rest = value; rest || count < width; rest /= 10) count++;
    ROLLED
    for (u32 at = count; at > 0; at--, value /= 10) out[at - 1] = u8('0' + value % 10);
    return out + count;
}

DEVICE u8* write_time(u8* out, i64 time, u32 type) {
    Date date = calendar(time);
    out = write_digits(write_digits(write_digits(out, 0, date.year, 4), '-', date.month, 2), '-',
                       date.day, 2);
    if (type == TYPE_DATE) return out;
    ROLLED
    for (u32 unit = HOUR; unit <= SECOND; unit++)
        out = write_digits(out, unit == HOUR ? 'T' : ':', time_part(time, unit), 2);
    if (u32 micros = u64(time - FIRST_TIME) % SECOND_MICROS) {
        out = micros % 1000 ? write_digits(out, '.', micros, 6)
                            : write_digits(out, '.', micros / 1000, 3);
    }
    if (type == TYPE_UTC) *out++ = 'Z';
    return out;
}

// Writes a present value of a type other than text, which is no double, and gives the length.
OUTLINED u32 write_value(const u64* powers, Number value, u32 type, u8* start) {
    u8* out = start;
    if (type >= TYPE_DATE) return u32(write_time(out, value.bits, type) - start);
    if (type == TYPE_BOOL) {
        for (const char* word = value.bits ? "true" : "false"; *word; word++) *out++ = *word;
        return u32(out - start);
    }
    u64 size = value.bits < 0 ? 0 - u64(value.bits) : value.bits, scale = powers[value.kind];
    out = write_digits(out, value.bits < 0 ? '-' : 0, size / scale, 1);
    if (value.kind || type == TYPE_FLOAT) {
        out = write_digits(out, '.', size % scale, greater(value.kind, 1u));
        while (out[-1] == '0' && out[-2] != '.') out--;
    }
    return u32(out - start);
}
