// Lists and their items. `crates/table/src/list.rs` and `cpu/items.rs` there must agree.
#pragma once
#include "collectives.cuh"
#include "convert/kernels/layout.h"
#include "table/kernels/evaluate.cuh"

// The first two states of the grammar of lists. All others are within quotes or after an escape.
constexpr u32 LIST_START = 0;
constexpr u32 LIST_PLAIN = 1;

DEVICE bool is_blank(u32 byte) {
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\f' || byte == '\r';
}

DEVICE Text without_blanks(Text text) {
    while (text.length && is_blank(text.bytes[text.length - 1])) text.length--;
    while (text.length && is_blank(text.bytes[0])) text.bytes++, text.length--;
    return text;
}

// Takes a pair of brackets off, if the text starts and ends with one.
DEVICE bool take_brackets(Text& text) {
    if (text.length < 2) return false;
    u32 first = text.bytes[0], last = text.bytes[text.length - 1];
    if (first == '(' ? last != ')' : (first | 32) != '{' || last != first + 2) return false;
    text = {text.bytes + 1, text.length - 2};
    return true;
}

// Splits a list, 32 bytes at a time, and gives the count of its items. All lanes call it with the
// same list, and one of them visits each item with its number from 0.
template <class Visit>
DEVICE u32 split_list(const RowArguments& job, Text list, bool& balanced, Visit visit) {
    const u8* steps = job.table.list_steps;
    u32 count = 0, start = 0, depth = 0, state = LIST_START;
    ROLLED
    for (u32 first = 0; first < list.length; first += WARP) {
        u32 at = first + lane(), byte = at < list.length ? list.bytes[at] : ' ', label;
        if (job.separator != NO_BYTE) {
            label = byte == job.separator && at < list.length ? LIST_COMMA : 0;
        } else if (u32 step = steps[LIST_START * 256 + byte];
                   !__any_sync(ALL_LANES, greater(state, step >> LABEL_BITS) > LIST_PLAIN)) {
            // With no quote and no escape, only the last byte that is not a space sets the state.
            u32 solid = __ballot_sync(ALL_LANES, !is_blank(byte) || byte == '\f');
            if (solid) state = __shfl_sync(ALL_LANES, step, 31 - __clz(solid)) >> LABEL_BITS;
            label = step & LABEL_MASK;
        } else {
            label = 0;
            ROLLED
            for (u32 other = first; other < lesser(first + WARP, list.length); other++) {
                step = steps[state * 256 + list.bytes[other]], state = step >> LABEL_BITS;
                if (other == at) label = step & LABEL_MASK;
            }
        }
        u32 opens = __ballot_sync(ALL_LANES, label == LIST_OPEN),
            closes = __ballot_sync(ALL_LANES, label == LIST_CLOSE);
        u32 own_depth = depth + __popc(opens & lanes_below()) - __popc(closes & lanes_below());
        balanced &= own_depth + (label == LIST_OPEN) - (label == LIST_CLOSE) < MOST_LIST_DEPTH;
        depth += __popc(opens) - __popc(closes);
        u32 ends = __ballot_sync(ALL_LANES, label == LIST_COMMA && own_depth == 0),
            earlier = ends & lanes_below();
        if (ends >> lane() & 1) {
            u32 from = earlier ? first + 32 - __clz(earlier) : start;
            visit(count + __popc(earlier), Text{list.bytes + from, at - from});
        }
        if (ends) start = first + 32 - __clz(ends);
        count += __popc(ends);
    }
    balanced &= depth == 0 && state <= LIST_PLAIN;
    if (list.length == 0) return 0;
    if (lane() == 0) visit(count, Text{list.bytes + start, list.length - start});
    return count + 1;
}

DEVICE bool is_null(Text item) {
    return item.length == 4 && (u32(item.word(0)) == 0x6C6C756E || u32(item.word(0)) == 0x4C4C554E);
}

// Makes an item its text, unless it has an escape or a doubled quote. It has no backslash if it is
// `plain`.
DEVICE bool unquote(Text& item, bool plain) {
    if (is_null(item)) item.length = 0;
    if (item.length == 0) return true;
    if (!plain && holds(item, '\\')) return false;
    u32 quote = item.bytes[0];
    if (item.length < 2 || (quote != '"' && quote != '\'') || item.bytes[item.length - 1] != quote)
        return true;
    item = {item.bytes + 1, item.length - 2};
    return !holds(item, quote);
}

// Finds the cells that an item adds, and says whether the GPU can take it.
DEVICE bool find_cells(const RowArguments& job, Text item, ItemCells& found) {
    u32 parts = job.table.parts, count = 0;
    item = without_blanks(item);
    if (parts == 0) {
        found.cells[0] = item;
        return job.separator != NO_BYTE || unquote(found.cells[0], false);
    }
    Text* cells = found.cells + (PART_COLUMN - ITEM_COLUMN);
    if (item.length == 0 || is_null(item)) {
        for (u32 part = 0; part < parts; part++) cells[part] = {item.bytes, 0};
        return true;
    }
    take_brackets(item);
    u32 state = LIST_START, depth = 0, start = 0;
    ROLLED
    for (u32 at = 0;; at++) {
        // The bytes of numbers are passed over eight at a time.
        for (u32 passed = 8; passed == 8 && state <= LIST_PLAIN;) {
            constexpr u64 ONES = 0x0101010101010101;
            u64 word = item.word(at), low = word & 0x7F * ONES;
            u64 others =
                (word | ~(low + (0x80 - '-') * ONES) | (low + (0x7F - '9') * ONES)) & 0x80 * ONES;
            passed =
                lesser(others ? u32(63 - __clzll(others & (0 - others))) / 8 : 8, item.length - at);
            at += passed;
            if (passed) state = LIST_PLAIN;
        }
        bool last = at == item.length;
        u32 byte = last ? ',' : item.bytes[at], step = job.table.list_steps[state * 256 + byte];
        u32 label = step & LABEL_MASK;
        state = step >> LABEL_BITS, depth += (label == LIST_OPEN) - (label == LIST_CLOSE);
        if (byte == '\\' || depth >= MOST_LIST_DEPTH) return false;
        if (label == LIST_COMMA && depth == 0) {
            Text part = without_blanks({item.bytes + start, at - start});
            // Blank text has no items at all.
            if (count == parts || (last && count == 0 && part.length == 0) || !unquote(part, true))
                return false;
            cells[count++] = part, start = at + 1;
        }
        if (last) return count == parts && start > at;
    }
}
