// Inflates and decodes the pages of Parquet's flat columns, a warp to a page. It accepts no page
// that the `parquet` crate would refuse or read otherwise.
#include "expr/kernels/texts.cuh"
#include "formats/kernels/layout.h"
#include "formats/kernels/snappy.cuh"

namespace {

DEVICE Text after(Text bytes, u32 count) { return {bytes.bytes + count, bytes.length - count}; }

// The value of `width` bits at a place among others, lowest first.
DEVICE u64 packed_at(const u8* bytes, u32 place, u32 width) {
    u64 bit = u64(place) * width;
    Text from = {bytes + bit / 8, 0};
    u64 value = from.word(0) >> bit % 8;
    if (width + bit % 8 > 64) value |= u64(from.bytes[8]) << (64 - bit % 8);
    return width < 64 ? value & ((1ull << width) - 1) : value;
}

// Reads `count` values from the hybrid of runs and packed groups. The whole warp calls `take` with
// consecutive places, their values, and whether each is one.
template <class Take>
DEVICE bool each_hybrid(Text bytes, u32 width, u32 count, Take take) {
    ROLLED
    for (u32 done = 0, at = 0; done < count;) {
        u64 header;
        if (!read_varint(bytes, at, header) || header < 2 || header >> 32) return false;
        bool is_packed = header & 1;
        u32 run = u32(lesser(is_packed ? header / 2 * 8 : header / 2, u64(count - done)));
        u64 size = (u64(is_packed ? run : 1) * width + 7) / 8;
        if (size > bytes.length - at) return false;
        // Some writers cut the last group short, but each must have begun.
        if (is_packed && width > 0 && (header / 2 - 1) * width >= bytes.length - at) return false;
        u32 repeated = is_packed ? 0 : u32(packed_at(bytes.bytes + at, 0, u32(8 * size)));
        ROLLED
        for (u32 place = lane(); place - lane() < run; place += WARP) {
            bool is_read = is_packed && place < run;
            take(done + place, is_read ? u32(packed_at(bytes.bytes + at, place, width)) : repeated,
                 place < run);
        }
        done += run, at += u32(size);
    }
    return true;
}

// Takes a part that starts with its length off the front of some bytes.
DEVICE bool split_off(Text& bytes, Text& part) {
    if (bytes.length < 4 || u32(bytes.word(0)) > bytes.length - 4) return false;
    part = {bytes.bytes + 4, u32(bytes.word(0))};
    bytes = after(bytes, 4 + part.length);
    return true;
}

struct Decoder {
    const Page& page;
    Text body;
    // How many of its rows have a value.
    u32 present;
    // Whether this lane has met a value that cannot be.
    bool is_damaged;

    DEVICE void put(u32 place, u64 word) const {
        if (page.width == 8) {
            reinterpret_cast<u64*>(page.values)[place] = word;
        } else if (page.width == 4) {
            reinterpret_cast<u32*>(page.values)[place] = u32(word);
        } else {
            page.values[place] = u8(word);
        }
    }

    DEVICE u64 stored_at(const u8* values, u32 place) {
        const u8* bytes = values + u64(place) * page.stored_width;
        if (!page.is_big_endian) return Text{bytes, 0}.word(0);
        i64 digits = static_cast<signed char>(bytes[0]);
        ROLLED
        for (u32 at = 1; at < page.stored_width; at++) {
            i64 more = i64(u64(digits) << 8 | bytes[at]);
            is_damaged |= more >> 8 != digits;
            digits = more;
        }
        return digits;
    }

    DEVICE bool read_levels() {
        Text levels = {page.levels, page.level_bytes};
        if (page.level_place == LEVELS_IN_BODY && !split_off(body, levels)) return false;
        present = 0;
        return each_hybrid(levels, 1, page.count, [&](u32 place, u32 level, bool is_row) {
            u32 having = __ballot_sync(ALL_LANES, is_row && level);
            is_damaged |= is_row && (level > 1 || (level == 0 && !page.rows));
            u32 own = page.first_row + present + __popc(having & lanes_below());
            if (is_row && page.rows) page.rows[place] = level ? own : GAP;
            present += __popc(having);
        });
    }

    DEVICE bool read_plain_numbers() {
        if (u64(present) * page.stored_width > body.length) return false;
        ROLLED
        for (u32 place = lane(); place < present; place += WARP)
            put(place, stored_at(body.bytes, place));
        return true;
    }

    // Only a text's length says where the next starts, so all lanes walk along, and each keeps one
    // in 32.
    DEVICE bool read_plain_texts() {
        ROLLED
        for (u32 first = 0; first < present; first += WARP) {
            Text own = {nullptr, 0};
            ROLLED
            for (u32 owner = 0; owner < lesser(present - first, WARP); owner++) {
                Text text;
                if (!split_off(body, text)) return false;
                if (owner == lane()) own = text;
            }
            u32 place = first + lane();
            if (place < present) page.texts[place] = {u64(own.bytes), own.length};
            if (place < present && page.values) put(place, page.first_code + place);
        }
        return true;
    }

    DEVICE bool read_indices() {
        if (body.length == 0 || body.bytes[0] > 32) return false;
        return each_hybrid(after(body, 1), body.bytes[0], present,
                           [&](u32 place, u32 index, bool is_value) {
                               if (!is_value) return;
                               if (index >= page.dictionary_count) {
                                   is_damaged = true;
                               } else {
                                   put(place, page.stored_width ? stored_at(page.dictionary, index)
                                                                : page.first_code + index);
                               }
                           });
    }

    DEVICE bool read_bits() {
        if (page.encoding == AS_RUNS_OF_BITS) {
            Text runs;
            if (!split_off(body, runs)) return false;
            return each_hybrid(runs, 1, present, [&](u32 place, u32 bit, bool is_value) {
                is_damaged |= is_value && bit > 1;
                if (is_value) put(place, bit);
            });
        }
        if ((present + 7) / 8 > body.length) return false;
        ROLLED
        for (u32 place = lane(); place < present; place += WARP)
            put(place, packed_at(body.bytes, place, 1));
        return true;
    }

    DEVICE bool read_signed(u32& at, u64& value) const {
        if (!read_varint(body, at, value)) return false;
        value = value >> 1 ^ (0 - (value & 1));
        return page.width == 8 || i64(value) == i32(value);
    }

    DEVICE bool read_deltas() {
        u32 at = 0;
        u64 block_size, miniblocks, count, last;
        if (!read_varint(body, at, block_size) || !read_varint(body, at, miniblocks) ||
            !read_varint(body, at, count) || !read_signed(at, last))
            return false;
        bool is_usual = block_size > 0 && block_size < 1 << 20 && block_size % 128 == 0 &&
                        miniblocks > 0 && miniblocks <= block_size &&
                        block_size % (miniblocks * WARP) == 0;
        if (!is_usual || count != present) return false;
        if (present > 0 && lane() == 0) put(0, last);
        u32 size = u32(block_size) / u32(miniblocks);
        ROLLED
        for (u32 done = 1; done < present;) {
            u64 least;
            if (!read_signed(at, least) || miniblocks > body.length - at) return false;
            const u8* widths = body.bytes + at;
            at += u32(miniblocks);
            ROLLED
            for (u32 mini = 0; mini < miniblocks && done < present; mini++) {
                u32 width = widths[mini], bytes = size / 8 * width;
                if (width > 8 * page.width || bytes > body.length - at) return false;
                ROLLED
                for (u32 first = 0; first < size && done < present; first += WARP, done += WARP) {
                    u64 delta = least + packed_at(body.bytes + at, first + lane(), width);
                    u64 value = last + warp_scan<LongSum>(delta);
                    if (done + lane() < present) put(done + lane(), value);
                    last = __shfl_sync(ALL_LANES, value, WARP - 1);
                }
                at += bytes;
            }
        }
        return true;
    }

    DEVICE bool read() {
        if (page.level_place != NO_LEVELS && !read_levels()) return false;
        if (page.stated_nulls != NOT_STATED && page.stated_nulls != page.count - present)
            return false;
        if (page.encoding == AS_NOTHING) return true;
        if (page.encoding == AS_INDICES) return read_indices();
        if (page.encoding == AS_DELTAS) return read_deltas();
        if (page.encoding != AS_PLAIN) return read_bits();
        return page.stored_width ? read_plain_numbers() : read_plain_texts();
    }
};

DEVICE u32 own_warp() { return (blockIdx.x * PAGE_THREADS + threadIdx.x) / WARP; }

DEVICE u32 fragment_count(const Page& page) {
    return (greater(page.body_bytes, 1u) - 1) / FRAGMENT_BYTES + 1;
}

}  // namespace

KERNEL(divide_pages, PageArguments, PAGE_THREADS, PAGE_BLOCKS) {
    if (own_warp() >= arguments.count) return;
    const Page& page = arguments.pages[own_warp()];
    if (!page.compressed) return;
    Text input = {page.compressed, page.compressed_bytes};
    u32 read = 0;
    u64 stated;
    if (!read_varint(input, read, stated) || stated != page.body_bytes || read > 5)
        return store_fresh(arguments.is_damaged, 1u);
    if (lane() == 0) page.fragments[0].start = read;
    u32 count = fragment_count(page);
    if (count == 1 || find_fragments(input, read, page.body_bytes, page.fragments)) return;
    __syncwarp();
    for (u32 number = 1 + lane(); number < count; number += WARP)
        page.fragments[number].start = NOT_APART;
}

KERNEL(inflate_fragments, PageArguments, PAGE_THREADS, PAGE_BLOCKS) {
    if (own_warp() >= arguments.count) return;
    const Fragment* own = arguments.fragments + own_warp();
    if (own->start == NOT_APART) return;
    const Page& page = arguments.pages[own->page];
    u32 number = u32(own - page.fragments);
    bool is_last = number + 1 == fragment_count(page) || own[1].start == NOT_APART;
    u32 end = is_last ? page.compressed_bytes : own[1].start;
    u32 first_byte = number * FRAGMENT_BYTES;
    u32 size = is_last ? page.body_bytes - first_byte : FRAGMENT_BYTES;
    Text input = {page.compressed + own->start, end - own->start};
    if (!inflate_elements(input, page.body + first_byte, size))
        store_fresh(arguments.is_damaged, 1u);
}

KERNEL(decode_pages, PageArguments, PAGE_THREADS, PAGE_BLOCKS / 2) {
    if (own_warp() >= arguments.count) return;
    Page page = arguments.pages[own_warp()];
    Decoder decoder = {page, {page.body, page.body_bytes}, page.count, false};
    if (!decoder.read() || decoder.is_damaged) store_fresh(arguments.is_damaged, 1u);
}

KERNEL(check_texts, TextCheckArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(u32(arguments.count), [&](u32 entry, bool is_entry) {
        if (!is_entry) return;
        StoredText stored = arguments.texts[entry];
        Text text = {reinterpret_cast<const u8*>(stored.address), u32(stored.length)};
        u64 all = 0;
        ROLLED
        for (u32 at = 0; at < text.length; at += 8) all |= bytes_from(text, at);
        if (all & 0x8080808080808080 && !is_utf8(text)) store_fresh(arguments.is_damaged, 1u);
    });
}
