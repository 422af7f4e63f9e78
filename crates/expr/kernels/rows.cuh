// Rows and cells of a scanned batch, a row to a thread. `column/src/dialect.rs` must agree.
#pragma once
#include "fsm/kernels/layout.h"
#include "expr/kernels/layout.h"

// Bytes in device memory that can be read up to 16 past their end.
struct Text {
    const u8* bytes;
    u32 length;

    // The 8 bytes from `offset`, whatever their alignment.
    DEVICE u64 word(u32 offset) const {
        u64 address = u64(bytes) + offset;
        auto words = reinterpret_cast<const u32*>(bytes + offset - address % 4);
        u32 shift = u32(address) * 8, middle = words[1];
        return u64(__funnelshift_r(middle, words[2], shift)) << 32 |
               __funnelshift_r(words[0], middle, shift);
    }
};

// LESS, EQUAL or GREATER, by bytes.
DEVICE u32 compare(Text left, Text right) {
    ROLLED
    for (u32 at = 0; at < lesser(left.length, right.length); at++) {
        if (left.bytes[at] != right.bytes[at])
            return left.bytes[at] < right.bytes[at] ? LESS : GREATER;
    }
    return left.length < right.length ? LESS : left.length == right.length ? EQUAL : GREATER;
}

// `text` without the spaces and tabs around it.
DEVICE Text trim(Text text) {
    auto is_space = [](u8 byte) { return byte == ' ' || byte == '\t'; };
    while (text.length && is_space(text.bytes[text.length - 1])) text.length--;
    while (text.length && is_space(text.bytes[0])) text.bytes++, text.length--;
    return text;
}

// A thread's own room for a short text that it makes.
struct Spare {
    static constexpr u32 BYTES = 64;
    u32 words[(BYTES + 16) / 4];

    DEVICE u8* bytes() { return reinterpret_cast<u8*>(words); }
};

DEVICE Text job_text(const Table& table, u32 index) {
    return {table.strings + table.texts[index].start, table.texts[index].length};
}

// A table of cases or of states.
DEVICE const u16* job_table(const Table& table, u32 index) {
    return reinterpret_cast<const u16*>(job_text(table, index).bytes);
}

// Copies a quoted cell's text to `out`, and gives its length.
OUTLINED u32 undo_quotes(Text raw, u32 quote, u8* out) {
    u32 length = 0;
    bool within = true;
    ROLLED
    for (u32 at = 1; at < raw.length; at++) {
        if (within && raw.bytes[at] == quote) {
            within = at + 1 < raw.length && raw.bytes[at + 1] == quote;
            if (!within) continue;
            at++;
        }
        out[length++] = raw.bytes[at];
    }
    return length;
}

// The same for a cell that holds an escape.
OUTLINED u32 undo_escapes(Text raw, u32 quote, u32 escape, u32 delimiter, u8* out) {
    u32 length = 0;
    bool within = raw.bytes[0] == quote;
    ROLLED
    for (u32 at = within; at < raw.length; at++) {
        u32 byte = raw.bytes[at], next = at + 1 < raw.length ? raw.bytes[at + 1] : NO_BYTE + 1;
        bool closes = within && byte == quote;
        bool special =
            next == escape || next == quote || next == delimiter || next == '\n' || next == '\r';
        if ((byte == escape && special) || (closes && next == quote)) {
            out[length++] = raw.bytes[++at];
        } else if (closes) {
            within = false;
        } else {
            out[length++] = u8(byte);
        }
    }
    return length;
}

constexpr u32 LONG_STEP = 96;

// One thread waits for each load, so many are made at once.
OUTLINED bool long_text_holds(Text text, u32 byte) {
    const u8 *at = text.bytes, *end = at + text.length;
    u32 found = 0, wanted = byte * 0x01010101;
    auto look = [&](u32 word) { found |= ((word ^ wanted) - 0x01010101) & ~(word ^ wanted); };
    UNROLL
    for (u32 word = 0; word < 4; word++) {
        u64 bytes = text.word(word < 2 ? 8 * word : text.length + 8 * word - 32);
        look(u32(bytes)), look(u32(bytes >> 32));
    }
    auto quads = reinterpret_cast<const uint4*>(at + 16 - u64(at) % 16);
    u32 last = u32(end - reinterpret_cast<const u8*>(quads)) / 16 - 1;
    ROLLED
    for (u32 first = 0; first <= last && !(found & 0x80808080); first += LONG_STEP / 16) {
        UNROLL
        for (u32 quad = 0; quad < LONG_STEP / 16; quad++) {
            uint4 words = quads[lesser(first + quad, last)];
            look(words.x), look(words.y), look(words.z), look(words.w);
        }
    }
    return found & 0x80808080;
}

// Whether `text` holds `byte`.
DEVICE bool holds(Text text, u32 byte) {
    constexpr u64 ONES = 0x0101010101010101;
    if (text.length >= 2 * LONG_STEP) return long_text_holds(text, byte);
    ROLLED
    for (u32 at = 0; at < text.length; at += 8) {
        u64 others = text.word(at) ^ byte * ONES;
        if (text.length - at < 8) others |= ~0ull << 8 * (text.length - at);
        if ((others - ONES) & ~others & 0x80 * ONES) return true;
    }
    return false;
}

// The cells that a list's item adds to its record, from ITEM_COLUMN on. Its number is a length.
struct ItemCells {
    Text cells[2 + MOST_PARTS];
};

// Where a record is, which is all of it that outlined code is passed.
struct Row {
    const ItemCells* item = nullptr;
    u32 first_mark;
    u32 cells;
    u32 start;
};

// What a record is to its table.
enum RecordKind {
    ROW,
    // A comment or a blank line.
    NO_ROW,
    // Delimiters and no text. Such rows are left out and counted.
    EMPTY_ROW,
    // Only the CPU can judge it.
    IRREGULAR,
};

struct Record : Row {
    const Table& table;

    DEVICE Record(const Table& table, Row row) : Row(row), table(table) {}

    DEVICE Record(const Table& table, u32 index) : table(table) {
        first_mark = index ? table.record_ends[index - 1] + 1 : 0;
        cells = table.record_ends[index] + 1 - first_mark;
        start = index ? (table.marks[first_mark - 1] >> LABEL_BITS) + 1 : 0;
        // The line feed of a CR LF.
        if (table.text[start] == '\n' && start < end_of(0)) start++;
    }

    DEVICE u32 end_of(u32 column) const { return table.marks[first_mark + column] >> LABEL_BITS; }

    // The record as it is written, without its line end.
    DEVICE Span span() const { return {start, end_of(cells - 1) - start}; }

    // A cell without the dialect's spaces. One that a short row lacks is empty.
    DEVICE Text raw(u32 column) const {
        if (column >= cells) return {table.text + start, 0};
        u32 from = column ? end_of(column - 1) + 1 : start, end = end_of(column);
        if (table.trim_leading) {
            while (from < end && table.text[from] == ' ') from++;
            while (table.trim_trailing && from < end && table.text[end - 1] == ' ') end--;
        }
        return {table.text + from, end - from};
    }

    // With one, the record has more marks than cells.
    DEVICE bool has_stray_quote() const {
        u32 labels = 0;
        ROLLED
        for (u32 mark = 0; mark + 1 < cells; mark++) labels |= table.marks[first_mark + mark];
        return labels & STRAY_QUOTE;
    }

    DEVICE bool is_empty_from(u32 first_column) const {
        ROLLED
        for (u32 column = first_column; column < cells; column++) {
            Text text = raw(column);
            if (text.length && (text.length != 2 || text.bytes[0] != table.quote)) return false;
        }
        return true;
    }

    DEVICE RecordKind kind() const {
        if (table.json_keys) return RecordKind(table.marks[first_mark] & LABEL_MASK);
        u32 first = table.text[start];
        bool is_stray = has_stray_quote();
        // Nearly all rows end here, after one branch and with all their loads side by side.
        bool starts_plainly = (first > ' ') & (first != table.delimiter) & (first != table.quote) &
                              (first != table.comment);
        bool is_filled = (cells >= table.least_cells) & (cells <= table.filled_cells);
        if (starts_plainly & is_filled & !is_stray) return ROW;

        if (first == table.comment) return NO_ROW;
        if (is_stray) return IRREGULAR;
        bool may_be_blank = start == end_of(0) || first == table.quote || first <= ' ';
        bool is_kept = cells == table.usual_cells && (cells == 1 || table.keep_blank);
        if (may_be_blank && !is_kept) {
            if (is_empty_from(0)) return cells > 1 ? EMPTY_ROW : NO_ROW;
            // It may be a line of white space.
            if (cells == 1) return IRREGULAR;
        }
        bool fits = cells >= table.least_cells && cells <= table.most_cells;
        return fits && is_empty_from(table.filled_cells) ? ROW : IRREGULAR;
    }

    // The value of each key, if it is a line of JSON.
    DEVICE Span* json_values() const {
        return table.json_values - (first_mark + 1) * table.json_keys;
    }

    DEVICE Text undone(u32 column) const {
        if (table.json_keys) {
            Span value = json_values()[column];
            const u8* bytes = value.start & IN_SCRATCH ? table.scratch : table.text;
            return {bytes + (value.start & ~IN_SCRATCH), value.length};
        }
        Text text = raw(column);
        u8* out = table.scratch + (text.bytes - table.text);
        if (table.escape != NO_BYTE && holds(text, table.escape)) {
            return {out, undo_escapes(text, table.quote, table.escape, table.delimiter, out)};
        }
        if (text.length == 0 || text.bytes[0] != table.quote) return text;
        Text inner = {text.bytes + 1, text.length - 2};
        return holds(inner, table.quote) ? Text{out, undo_quotes(text, table.quote, out)} : inner;
    }

    // The text of the cell in `slot`. A missing one is empty.
    DEVICE Text cell(u32 slot) const {
        u32 column = table.slots[slot].column;
        Text text =
            item && column >= ITEM_COLUMN ? item->cells[column - ITEM_COLUMN] : undone(column);
        ROLLED
        for (u32 null = 0; null < table.null_texts; null++) {
            Text other = job_text(table, null);
            if (other.length == text.length && compare(text, other) == EQUAL) text.length = 0;
        }
        return text;
    }
};
