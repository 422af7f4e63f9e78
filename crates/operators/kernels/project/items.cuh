// Lists and their items. `crates/table/src/list.rs` and `cpu/items.rs` there must agree.
#pragma once
#include "collectives.cuh"
#include "operators/kernels/project/layout.h"
#include "expr/kernels/evaluate.cuh"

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

// What each byte is to a list, in one byte of a word each.
constexpr u32 OPENS = 1, CLOSES = 1 << 8, SEPARATES = 1 << 16, QUOTES = 1 << 24;

// All threads call it, and get the table of those words.
DEVICE const u32* share_signs(const RowArguments& job) {
    __shared__ u32 signs[256];
    static_assert(ROW_THREADS == 256, "a thread looks at one byte");
    u32 step = job.table.list_steps[LIST_START * 256 + threadIdx.x], label = step & LABEL_MASK;
    u32 sign = label == LIST_OPEN                ? OPENS
               : label == LIST_CLOSE             ? CLOSES
               : label == LIST_COMMA             ? SEPARATES
               : step >> LABEL_BITS > LIST_PLAIN ? QUOTES
                                                 : 0;
    signs[threadIdx.x] = job.separator == NO_BYTE       ? sign
                         : threadIdx.x == job.separator ? SEPARATES
                                                        : 0;
    __syncthreads();
    return signs;
}

// The signs of 8 bytes, as a bit for each in each of the four bytes.
DEVICE u32 signs_of(const u32* signs, u32 low, u32 high) {
    u32 bits = 0;
    UNROLL
    for (u32 at = 0; at < 8; at++)
        bits += signs[__byte_perm(at < 4 ? low : high, 0, 0x4440 + at % 4)] << at;
    return bits;
}

// Visits each item with its number from 0, by running the grammar on one thread, and gives their
// count. It is 0 if brackets or quotes are not balanced.
template <class Visit>
DEVICE u32 split_serially(const u8* steps, Text list, Visit visit) {
    u32 count = 0, start = 0, depth = 0, state = LIST_START;
    ROLLED
    for (u32 at = 0; at < list.length; at++) {
        u32 step = steps[state * 256 + list.bytes[at]], label = step & LABEL_MASK;
        state = step >> LABEL_BITS, depth += (label == LIST_OPEN) - (label == LIST_CLOSE);
        if (depth >= MOST_LIST_DEPTH) return 0;
        if (label == LIST_COMMA && depth == 0)
            visit(count++, Text{list.bytes + start, at - start}), start = at + 1;
    }
    visit(count, Text{list.bytes + start, list.length - start});
    return depth == 0 && state <= LIST_PLAIN ? count + 1 : 0;
}

struct Greatest {
    using Value = u32;
    static DEVICE u32 then(u32 first, u32 second) { return greater(first, second); }
};

// The same by a whole warp, for a list that is not empty. Each lane takes 16 bytes at a time, for
// as long as no quote or backslash makes the state matter.
template <bool VISITED, class Visit>
DEVICE u32 split_list(const RowArguments& job, const u32* signs, Text list, Visit visit) {
    u32 skew = u64(list.bytes) % 16, end = skew + list.length;
    const u8* bytes = list.bytes - skew;
    u32 count = 0, start = skew, depth = 0, deepest = 0;
    ROLLED
    for (u32 first = 0; first < end; first += 16 * WARP) {
        u32 at = first + 16 * lane(), brackets = 0, others = 0;
        if (at < end) {
            uint4 quad = *reinterpret_cast<const uint4*>(bytes + at);
            u32 low = signs_of(signs, quad.x, quad.y), high = signs_of(signs, quad.z, quad.w);
            u32 real = ((1u << lesser(end - at, 16u)) - 1) & ~0u << (at ? 0 : skew);
            brackets = __byte_perm(low, high, 0x5140) & real * 0x10001;
            others = __byte_perm(low, high, 0x7362) & real * 0x10001;
        }
        if (__any_sync(ALL_LANES, others >> 16)) {
            return __shfl_sync(
                ALL_LANES, lane() == 0 ? split_serially(job.table.list_steps, list, visit) : 0, 0);
        }
        u32 opens = brackets & 0xFFFF, closes = brackets >> 16,
            rise = __popc(opens) - __popc(closes);
        u32 risen = warp_scan<Sum>(rise), own_depth = depth + risen - rise, ends = 0;
        depth += __shfl_sync(ALL_LANES, risen, WARP - 1);
        // A depth below zero wraps, and so is too deep as well.
        ROLLED
        for (u32 left = opens | closes | others; left; left &= left - 1) {
            u32 bit = left & (0 - left);
            own_depth += ((opens & bit) != 0) - ((closes & bit) != 0),
                deepest = greater(deepest, own_depth);
            if (own_depth == 0) ends |= others & bit;
        }
        if (!VISITED) {
            count += __popc(ends);
            continue;
        }
        u32 through = warp_scan<Sum>(__popc(ends)), number = count + through - __popc(ends);
        u32 after = warp_scan<Greatest>(ends ? at + 32 - __clz(ends) : start);
        u32 from = __shfl_up_sync(ALL_LANES, after, 1);
        ROLLED
        for (from = lane() ? from : start; ends; ends &= ends - 1) {
            u32 comma = at + __ffs(ends) - 1;
            visit(number++, Text{bytes + from, comma - from}), from = comma + 1;
        }
        count += __shfl_sync(ALL_LANES, through, WARP - 1),
            start = __shfl_sync(ALL_LANES, after, WARP - 1);
    }
    if (!VISITED) count = __shfl_sync(ALL_LANES, warp_scan<Sum>(count), WARP - 1);
    if (VISITED && lane() == 0) visit(count, Text{bytes + start, end - start});
    return depth || __any_sync(ALL_LANES, deepest >= MOST_LIST_DEPTH) ? 0 : count + 1;
}

DEVICE bool is_null(Text item) {
    return item.length == 4 && (u32(item.word(0)) == 0x6C6C756E || u32(item.word(0)) == 0x4C4C554E);
}

// Makes an item its text, unless it has an escape or a doubled quote.
OUTLINED Text unquoted(Text item) {
    constexpr Text REFUSED = {nullptr, 0};
    item = without_blanks(item);
    if (item.length == 0 || is_null(item)) return {item.bytes, 0};
    if (holds(item, '\\')) return REFUSED;
    u32 quote = item.bytes[0];
    if (item.length < 2 || (quote != '"' && quote != '\'') || item.bytes[item.length - 1] != quote)
        return item;
    item = {item.bytes + 1, item.length - 2};
    return holds(item, quote) ? REFUSED : item;
}

// Finds an item's own items, whatever they are, and says whether the GPU can take them.
OUTLINED bool find_any_parts(Text item, Text* cells) {
    const Table& table = shared_copy<Table>();
    item = without_blanks(item);
    if (item.length == 0 || is_null(item)) {
        for (u32 part = 0; part < table.parts; part++) cells[part] = {item.bytes, 0};
        return true;
    }
    if (item.bytes[0] == '{' && holds(item, ':')) return false;
    take_brackets(item);
    bool good = without_blanks(item).length;
    u32 count = split_serially(table.list_steps, item, [&](u32 part, Text text) {
        if (part < table.parts) good &= (cells[part] = unquoted(text)).bytes != nullptr;
    });
    return good && count == table.parts;
}

// The same for the usual item: figures in square brackets, with at most a space before each. It
// visits each with its number.
template <class Visit>
DEVICE bool find_figures(Text item, u32 parts, Visit visit) {
    constexpr u32 ONES = 0x01010101;
    u32 skew = u64(item.bytes) % 4, end = skew + item.length;
    if (item.length < 2 || end > 64) return false;
    const u8* bytes = item.bytes - skew;
    // A bit for each byte that is not from '-' to '9'.
    u64 signs = 0;
    ROLLED
    for (u32 at = 0; at < end; at += 8) {
        u32 bits = 0;
        UNROLL
        for (u32 half = 0; half < 2; half++) {
            u32 word = reinterpret_cast<const u32*>(bytes + at)[half], low = word & 0x7F * ONES;
            u32 others =
                (word | ~(low + (0x80 - '-') * ONES) | (low + (0x7F - '9') * ONES)) & 0x80 * ONES;
            bits |= others * 0x00204081 >> 28 << 4 * half;
        }
        signs |= u64(bits) << at;
    }
    u32 at = skew + (bytes[skew] == ' ');
    if (bytes[at] != '[' || bytes[end - 1] != ']') return false;
    ROLLED
    for (u32 part = 0; part < parts; part++) {
        u32 start = at + 1 + (bytes[at + 1] == ' ');
        at = start + __ffsll(signs >> start) - 1;
        if (at == start || (part + 1 < parts ? bytes[at] != ',' : at != end - 1)) return false;
        visit(part, Text{bytes + start, at - start});
    }
    return true;
}

// Finds the cells that an item adds, and says whether the GPU can take it.
DEVICE bool find_cells(const RowArguments& job, Text item, ItemCells& found, bool& has_figures) {
    Text* parts = found.cells + (PART_COLUMN - ITEM_COLUMN);
    auto keep = [&](u32 part, Text text) { parts[part] = text; };
    if (job.table.parts)
        return (has_figures = find_figures(item, job.table.parts, keep)) ||
               find_any_parts(item, parts);
    found.cells[0] = job.separator == NO_BYTE ? unquoted(item) : without_blanks(item);
    return found.cells[0].bytes;
}
