// Lays out a block's bits. Its twin is `cpu/encode.rs`, which says what they are.
//
// Each section is written by all threads in order: a thread first counts its bits, a scan gives
// its place, and it then writes them.
#include "collectives.cuh"
#include "layout.h"

namespace {

// Counts bits, or writes them into zeros. It shares its first and last words with its neighbours.
struct Writer {
    bool only_counts;
    u32* out;
    u32 loose;
    u64 word = 0;

    // Appends up to 32 bits.
    DEVICE void put(u32 value, u32 count) {
        word = word << count | value;
        loose += count;
        if (only_counts || loose < 32) return;
        loose -= 32;
        if (u32 whole = u32(word >> loose)) atomicOr(out, __byte_perm(whole, 0, 0x0123));
        out++;
    }
};

// Has every thread `write` its part from `bit` on, and gives the bit after all parts.
template <class Write>
DEVICE u32 section(u32* out, u32 bit, Write write) {
    Writer counter{true, nullptr, 0};
    write(counter);
    auto [before, total] = block_scan<Sum, CODING_THREADS>(counter.loose);
    Writer writer{false, out + (bit + before) / 32, (bit + before) % 32};
    write(writer);
    writer.put(0, 31);
    return bit + total;
}

// Tables in the order of their last use, as hexadecimal digits from 1 with the latest lowest.
struct Recency {
    using Value = u32;
    static DEVICE u32 identity() { return 0; }

    // The place of a digit, or of the first free one.
    static DEVICE u32 rank_of(u32 list, u32 digit) {
        u32 rank = 0;
        for (; list != 0 && list % 16 != digit; list /= 16) rank++;
        return rank;
    }

    static DEVICE u32 use(u32 list, u32 digit) {
        u32 moved = (16u << 4 * rank_of(list, digit)) - 1;
        return ((list << 4 | digit) & moved) | (list & ~moved);
    }

    static DEVICE u32 then(u32 first, u32 second) {
        ROLLED
        for (u32 place = MOST_TABLES; place-- > 0;) {
            if (u32 digit = second >> 4 * place & 15) first = use(first, digit);
        }
        return first;
    }
};

// One thread gives each symbol its code, above five bits of its length.
DEVICE void assign_codes(const u8* lengths, u32 alphabet, u32* codes) {
    for (u32 length = 1, code = 0; length <= LONGEST_CODE; length++, code *= 2) {
        for (u32 symbol = 0; symbol < alphabet; symbol++) {
            if (lengths[symbol] == length) codes[symbol] = code++ << 5 | length;
        }
    }
}

DEVICE void put_header(const PlainBlock& block, u32 groups, Writer& out) {
    out.put(u32(BLOCK_MAGIC >> 24), 24);
    out.put(u32(BLOCK_MAGIC % (1 << 24)), 24);
    out.put(block.crc, 32);
    out.put(block.origin, 25);
    auto mask_of = [&](u32 sixteen) { return block.used[sixteen / 2] << sixteen % 2 * 16 >> 16; };
    for (u32 sixteen = 0; sixteen < 16; sixteen++) out.put(mask_of(sixteen) != 0, 1);
    for (u32 sixteen = 0; sixteen < 16; sixteen++) {
        if (mask_of(sixteen) != 0) out.put(mask_of(sixteen), 16);
    }
    out.put(block.tables, 3);
    out.put(groups, 15);
}

DEVICE void put_lengths(const u8* lengths, u32 alphabet, Writer& out) {
    u32 length = lengths[0];
    out.put(length, 5);
    for (u32 symbol = 0; symbol < alphabet; symbol++) {
        for (; length < lengths[symbol]; length++) out.put(2, 2);
        for (; length > lengths[symbol]; length--) out.put(3, 2);
        out.put(0, 1);
    }
}

}  // namespace

// A block of threads for each block. A thread has some consecutive groups.
KERNEL(bzip2_write_blocks, CodingArguments, CODING_THREADS, 1) {
    __shared__ u32 codes[MOST_TABLES][MOST_SYMBOLS];
    PlainBlock& block = arguments.batch.blocks[blockIdx.x];
    u32 base = blockIdx.x * arguments.batch.stride, length = block.symbols;
    const u16* symbols = arguments.symbols + base;
    const u8* selectors = arguments.selectors + base;
    u32* words = arguments.out + blockIdx.x * arguments.out_words;
    u32 alphabet = symbols[length - 1] + 1, groups = (length + GROUP - 1) / GROUP;
    u32 share = (groups + CODING_THREADS - 1) / CODING_THREADS;
    u32 first = lesser(threadIdx.x * share, groups), end = lesser(first + share, groups);
    bool has_table = threadIdx.x < block.tables;
    const u8* lengths = block.lengths + (has_table ? threadIdx.x * MOST_SYMBOLS : 0);
    if (has_table) assign_codes(lengths, alphabet, codes[threadIdx.x]);

    u32 own = Recency::identity();
    for (u32 group = first; group < end; group++) own = Recency::use(own, selectors[group] + 1);
    u32 recent = Recency::then(0x654321, block_scan<Recency, CODING_THREADS>(own).before);

    u32 bit = section(words, 0, [&](Writer& out) {
        if (threadIdx.x == 0) put_header(block, groups, out);
        for (u32 group = first, list = recent; group < end; group++) {
            u32 rank = Recency::rank_of(list, selectors[group] + 1);
            list = Recency::use(list, selectors[group] + 1);
            out.put((2 << rank) - 2, rank + 1);
        }
    });
    bit = section(words, bit, [&](Writer& out) {
        if (has_table) put_lengths(lengths, alphabet, out);
    });
    bit = section(words, bit, [&](Writer& out) {
        for (u32 group = first; group < end; group++) {
            const u32* table = codes[selectors[group]];
            for (u32 at = group * GROUP; at < lesser((group + 1) * GROUP, length); at++) {
                u32 code = table[symbols[at]];
                out.put(code >> 5, code % 32);
            }
        }
    });
    if (threadIdx.x == 0) block.bits = bit;
}
