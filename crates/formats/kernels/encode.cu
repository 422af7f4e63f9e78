// Encodes the flat columns of one row group, from their plain pages. The kernels run in this order,
// and make the same bytes as `src/output/parquet/cpu.rs`.
#include "compress.cuh"

namespace {

using compress::WORD;
using compress::word_at;

// A value among the plain bytes. A text starts with its length.
struct Plain {
    u32 start;
    u32 size;

    // Its word from byte `at` on, without the bytes past its end.
    DEVICE u32 word(const u8* plain, u32 at) const {
        u32 kept_bits = size - at >= WORD ? ~0u : (1u << 8 * (size - at)) - 1;
        return word_at(plain + start + at) & kept_bits;
    }
};

DEVICE Plain value_at(const u8* plain, const WrittenPage& page, u32 width, u32 index) {
    if (width != 0) return {page.values + index * width, width};
    u32 start = page.values + reinterpret_cast<const u32*>(plain + page.starts)[index];
    return {start, WORD + word_at(plain + start)};
}

DEVICE u32 hash_of(const u8* plain, Plain value, u32 seed) {
    u64 hash = seed;
    for (u32 at = 0; at < value.size; at += WORD) {
        hash = (hash ^ value.word(plain, at)) * 0x9E3779B97F4A7C15ull;
        hash ^= hash >> 32;
    }
    return u32(hash * 0xBF58476D1CE4E5B9ull >> 32);
}

// Texts of different sizes differ in their first word.
DEVICE bool is_same(const u8* plain, Plain value, u32 other_start) {
    Plain other = {other_start, value.size};
    for (u32 at = 0; at < value.size; at += WORD) {
        if (value.word(plain, at) != other.word(plain, at)) return false;
    }
    return true;
}

DEVICE u32 varint_size(u32 value) { return value < 1 << 7 ? 1 : value < 1 << 14 ? 2 : 3; }

DEVICE u8* put_varint(u32 value, u8* out) {
    for (; value >= 0x80; value >>= 7) *out++ = u8(value | 0x80);
    *out++ = u8(value);
    return out;
}

// A page's numbers in parts of RUN_VALUES.
struct Parts {
    // The state of a part whose numbers differ. Any other has its one number.
    static constexpr u32 VARIED = 0xFFFF;

    const u16* slots;
    const u16* entry_numbers;
    u32 values;

    DEVICE u32 count() const { return (values + RUN_VALUES - 1) / RUN_VALUES; }
    DEVICE u32 start(u32 part) const { return lesser(values, part * RUN_VALUES); }

    DEVICE u32 state(u32 part) const {
        for (u32 at = start(part); at < start(part + 1); at++) {
            if (slots[at] != slots[start(part)]) return VARIED;
        }
        return entry_numbers[slots[start(part)]];
    }

    // Packs a part's numbers, lowest first. The last group of eight is filled up with zeros.
    DEVICE void pack(u32 part, u32 width, u8* out) const {
        u32 bits = 0;
        u32 held = 0;
        for (u32 at = start(part); at < (start(part + 1) + 7) / 8 * 8; at++) {
            bits |= (at < values ? u32(entry_numbers[slots[at]]) : 0) << held;
            for (held += width; held >= 8; held -= 8, bits >>= 8) *out++ = u8(bits);
        }
    }
};

}  // namespace

// Finds each value's slot, which remembers where the value first comes.
KERNEL(hash_values, EncodeArguments, ENCODE_THREADS, 4) {
    const WrittenPage& page = arguments.pages[blockIdx.x / arguments.page_blocks];
    WrittenColumn& column = arguments.columns[page.column];
    u32 index = blockIdx.x % arguments.page_blocks * ENCODE_THREADS + threadIdx.x;
    if (index >= page.count || load_fresh(&column.is_plain)) return;

    Plain value = value_at(arguments.plain, page, column.width, index);
    u32 slot = hash_of(arguments.plain, value, arguments.seed) & column.slot_mask;
    for (;; slot = (slot + 1) & column.slot_mask) {
        u32 held = load_fresh(column.slots + slot);
        if (held == 0) held = atomicCAS(column.slots + slot, 0u, ~value.start);
        if (held == 0) {
            bool are_too_many = atomicAdd(&column.entries, 1u) >= MOST_ENTRIES;
            bool are_too_large =
                atomicAdd(&column.entry_bytes, value.size) + value.size > column.room;
            if (are_too_many || are_too_large) store_fresh(&column.is_plain, 1u);
            break;
        }
        if (is_same(arguments.plain, value, ~held)) {
            if (~value.start > held) atomicMax(column.slots + slot, ~value.start);
            break;
        }
        // Threads that had started may have filled the table.
        if (load_fresh(&column.is_plain)) return;
    }
    page.slots[index] = u16(slot);
}

// A block lists a column's entries, in the order in which they first come.
KERNEL(list_entries, EncodeArguments, ENCODE_THREADS, 4) {
    WrittenColumn column = arguments.columns[blockIdx.x];
    if (column.is_plain) return;
    Body& body = arguments.bodies[column.body];
    if (threadIdx.x == 0) body.length = column.entry_bytes;

    u32 entries = 0;
    u32 entry_bytes = 0;
    for (u32 number = column.first_page; entries < column.entries; number++) {
        WrittenPage page = arguments.pages[number];
        for (u32 first = 0; first < page.count && entries < column.entries;
             first += ENCODE_THREADS) {
            u32 index = lesser(first + threadIdx.x, page.count - 1);
            Plain value = value_at(arguments.plain, page, column.width, index);
            u32 slot = page.slots[index];
            bool is_first = first + threadIdx.x < page.count && column.slots[slot] == ~value.start;
            auto counted = block_scan<Sum, ENCODE_THREADS>(is_first);
            if (counted.total == 0) continue;
            auto sized = block_scan<Sum, ENCODE_THREADS>(is_first ? value.size : 0);
            if (is_first) {
                column.entry_numbers[slot] = u16(entries + counted.before);
                u8* to = body.bytes + entry_bytes + sized.before;
                for (u32 at = 0; at < value.size; at++) to[at] = arguments.plain[value.start + at];
            }
            entries += counted.total;
            entry_bytes += sized.total;
        }
    }
}

// A block gives a page a body with the numbers of its entries, as runs and packed groups.
KERNEL(pack_numbers, EncodeArguments, ENCODE_THREADS, 4) {
    __shared__ u16 states[PAGE_ROWS / RUN_VALUES];
    WrittenPage page = arguments.pages[blockIdx.x];
    WrittenColumn column = arguments.columns[page.column];
    if (column.is_plain) return;
    Parts parts = {page.slots, column.entry_numbers, page.count};
    u32 width = greater(1, 32 - __clz(column.entries - 1));

    u32 length = page.values - page.levels;
    for (u32 at = threadIdx.x; at <= length; at += ENCODE_THREADS)
        page.numbered[at] = at < length ? arguments.plain[page.levels + at] : u8(width);
    length++;
    for (u32 part = threadIdx.x; part < parts.count(); part += ENCODE_THREADS)
        states[part] = u16(parts.state(part));
    __syncthreads();

    // Neighbouring parts with one state make a run, whose first part writes its header.
    for (u32 first = 0; first < parts.count(); first += ENCODE_THREADS) {
        u32 part = first + threadIdx.x;
        bool is_real = part < parts.count();
        u32 state = is_real ? states[part] : 0;
        bool is_varied = state == Parts::VARIED;
        bool starts_run = is_real && (part == 0 || states[part - 1] != state);
        u32 header = 0;
        if (starts_run) {
            u32 end = part + 1;
            while (end < parts.count() && states[end] == state) end++;
            u32 values = parts.start(end) - parts.start(part);
            header = is_varied ? (values + 7) / 8 * 2 + 1 : values * 2;
        }
        u32 groups = (parts.start(part + 1) - parts.start(part) + 7) / 8;
        u32 size = is_varied ? groups * width : starts_run ? (width + 7) / 8 : 0;
        auto sized = block_scan<Sum, ENCODE_THREADS>(size + (starts_run ? varint_size(header) : 0));

        u8* out = page.numbered + length + sized.before;
        if (starts_run) out = put_varint(header, out);
        if (is_varied) {
            parts.pack(part, width, out);
        } else {
            for (u32 at = 0; at < size; at++) out[at] = u8(state >> 8 * at);
        }
        length += sized.total;
    }
    if (threadIdx.x == 0) arguments.bodies[page.body] = {page.numbered, length};
}

KERNEL(compress_fragments, EncodeArguments, WARP, 8) {
    BodyFragment fragment = arguments.fragments[blockIdx.x];
    Body body = arguments.bodies[fragment.body];
    u32 size = 0;
    if (fragment.start < body.length) {
        u32 length = lesser(FRAGMENT_BYTES, u32(body.length) - fragment.start);
        size = compress::compress_fragment(body.bytes + fragment.start, length, fragment.elements);
    }
    if (lane() == 0) arguments.sizes[blockIdx.x] = size;
}

// A block moves a fragment's elements to just after those of the earlier ones.
KERNEL(join_fragments, EncodeArguments, ENCODE_THREADS, 4) {
    u32 size = arguments.sizes[blockIdx.x];
    if (size == 0) return;
    u32 before = 0;
    for (u32 earlier = threadIdx.x; earlier < blockIdx.x; earlier += ENCODE_THREADS)
        before += arguments.sizes[earlier];
    u8* to = arguments.joined + block_scan<Sum, ENCODE_THREADS>(before).total;
    const u8* from = arguments.fragments[blockIdx.x].elements;
    for (u32 at = threadIdx.x; at < size; at += ENCODE_THREADS) to[at] = from[at];
}
