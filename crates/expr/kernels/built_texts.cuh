// The operations that build new text. `build` in `src/texts.rs` must agree.
#pragma once
#include "expr/kernels/texts.cuh"

// Visits the bytes that a text has in another case, by a table from `src/cases.rs`. It gives false
// if only the CPU can change the text.
template <class Visit>
DEVICE bool each_byte_in_case(Text text, const u16* cases, Visit visit) {
    bool is_checked = false;
    ROLLED
    for (u32 at = 0; at < text.length;) {
        u32 code = text.bytes[at++];
        if (code < 0x80) {
            visit(cases[code]);
            continue;
        }
        if (!is_checked && !is_utf8(text)) return false;
        is_checked = true;

        u32 more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
        code &= 0x3F >> more;
        ROLLED
        for (u32 left = more; left > 0; left--) code = code << 6 | (text.bytes[at++] & 0x3F);
        if (code < FIRST_CASELESS) code = code < CASE_CODES ? cases[code] : 0;
        if (code == 0) return false;

        // The table keeps each character's count of bytes.
        u32 marks = 0x780 >> more & 0xF0;
        visit(marks | code >> 6 * more);
        ROLLED
        for (u32 left = more; left > 0; left--) visit(0x80 | (code >> 6 * (left - 1) & 0x3F));
    }
    return true;
}

// Writes a text in a record's own part of the table's `rooms`, after those that the running program
// has built. So it lasts until the next program runs on that record.
struct Builder {
    u8* room;
    u32 size;
    u32 start;
    u32 end;
    bool has_failed = false;

    DEVICE Builder(const Table& table, Span record, u32 used)
        : room(table.rooms + u64(record.start) * table.room_per_byte),
          size((record.length + 1) * table.room_per_byte),
          start(used),
          end(used) {}

    DEVICE Text text() const { return {room + start, end - start}; }

    DEVICE void add(u32 byte) {
        has_failed |= end == size;
        if (!has_failed) room[end++] = u8(byte);
    }

    DEVICE void add(Text text) {
        ROLLED
        for (u32 at = 0; at < text.length && !has_failed; at++) add(text.bytes[at]);
    }

    DEVICE void concatenate(Text left, Text right) {
        // A chain of them grows one text where it lies.
        if (end > 0 && left.bytes + left.length == room + end) {
            start -= left.length;
        } else {
            add(left);
        }
        add(right);
    }

    DEVICE void replace(Text text, Text old, Text replacement) {
        ROLLED
        for (u32 at = 0; at < text.length;) {
            if (old.length && has_at(text, at, old)) {
                add(replacement);
                at += old.length;
            } else {
                add(text.bytes[at++]);
            }
        }
    }

    DEVICE void change_case(Text text, const u16* cases) {
        if (!each_byte_in_case(text, cases, [&](u32 byte) { add(byte); })) has_failed = true;
    }

    // The value is present, and no double.
    DEVICE void write(const u64* powers, Number value, u32 type) {
        Spare spare;
        add(Text{spare.bytes(), write_value(powers, value, type, spare.bytes())});
    }
};
