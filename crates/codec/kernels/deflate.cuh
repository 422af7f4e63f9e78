// The bits of a deflate stream, and its Huffman codes. `src/gzip/codes.rs` must agree.
#pragma once
#include "codec/kernels/layout.h"
#include "collectives.cuh"

constexpr u32 MOST_CODE_BITS = 15;
constexpr u32 END_OF_BLOCK = 256;
constexpr u32 LITERAL_SYMBOLS = 288;
constexpr u32 DISTANCE_SYMBOLS = 32;
constexpr u32 LENGTH_SYMBOLS = 19;

// A place among the bits of the input, whose lowest come first.
struct Bits {
    const u32* words;
    u32 at;

    // The next 32 bits.
    DEVICE u32 peek() const { return __funnelshift_r(words[at / 32], words[at / 32 + 1], at); }

    DEVICE u32 take(u32 count) {
        u32 value = peek() & ((1u << count) - 1);
        at += count;
        return value;
    }
};

// How many of the codes of MOST_CODE_BITS a code of this length takes.
DEVICE u32 share_of(u32 length) { return length ? 1u << (MOST_CODE_BITS - length) : 0; }

// The code in which a header gives the lengths of the two others. It lies in registers.
struct LengthCode {
    // Three bits for each symbol.
    u64 lengths = 0;

    // Reads so many lengths, and says whether the code is complete.
    DEVICE bool read(Bits& bits, u32 count) {
        constexpr u8 ORDER[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                              11, 4,  12, 3, 13, 2, 14, 1, 15};
        u64 given = bits.peek() | u64(Bits{bits.words, bits.at + 32}.peek()) << 32;
        given &= (1ull << 3 * count) - 1;
        bits.at += 3 * count;
        u32 used = 0;
        UNROLL
        for (u32 place = 0; place < LENGTH_SYMBOLS; place++) {
            u32 length = given >> 3 * place & 7;
            lengths |= u64(length) << 3 * ORDER[place];
            used += share_of(length);
        }
        return used == 1u << MOST_CODE_BITS;
    }

    // The next symbol. The codes of one length are in the order of their symbols.
    DEVICE u32 decode(Bits& bits) const {
        constexpr u64 ONES = 0x49249249249249;
        u32 word = bits.peek();
        u32 place = 0;
        ROLLED
        for (u32 length = 1;; length++, word >>= 1) {
            u64 others = lengths ^ length * ONES;
            u64 symbols = ~(others | others >> 1 | others >> 2) & ONES;
            u32 count = __popc(u32(symbols)) + __popc(u32(symbols >> 32));
            place = 2 * place + (word & 1);
            if (place >= count) {
                place -= count;
                continue;
            }
            ROLLED
            for (; place; place--) symbols &= symbols - 1;
            bits.at += length;
            return (__ffsll(symbols) - 1) / 3;
        }
    }
};

// Reads the header of a dynamic block after its first three bits, and says whether it is good.
// `keep` is given each symbol's length, with the distances from LITERAL_SYMBOLS on.
template <class Keep>
DEVICE bool read_lengths(Bits& bits, Keep keep) {
    constexpr u32 ALL = 1u << MOST_CODE_BITS;
    u32 counts = bits.take(14);
    u32 literals = 257 + (counts & 31);
    u32 all = literals + 1 + (counts >> 5 & 31);
    LengthCode code;
    if (literals > 286 || all - literals > 30 || !code.read(bits, 4 + (counts >> 10))) return false;

    u32 used_by_literals = 0;
    u32 used_by_distances = 0;
    u32 distances = 0;
    u32 length = 0;
    ROLLED
    for (u32 filled = 0; filled < all;) {
        u32 symbol = code.decode(bits);
        if (symbol == 16 && filled == 0) return false;
        u32 repeats = symbol < 16    ? 1
                      : symbol == 18 ? 11 + bits.take(7)
                                     : 3 + bits.take(symbol - 14);
        if (symbol != 16) length = symbol < 16 ? symbol : 0;
        u32 end = filled + repeats;
        bool lacks_end = length == 0 && filled <= END_OF_BLOCK && END_OF_BLOCK < end;
        if (end > all || lacks_end) return false;

        u32 of_literals = lesser(end, literals) - lesser(filled, literals);
        used_by_literals += of_literals * share_of(length);
        used_by_distances += (repeats - of_literals) * share_of(length);
        distances += length ? repeats - of_literals : 0;
        if (used_by_literals > ALL || used_by_distances > ALL) return false;
        ROLLED
        for (u32 at = filled; length && at < end; at++)
            keep(at < literals ? at : at - literals + LITERAL_SYMBOLS, length);
        filled = end;
    }
    bool is_single = distances <= 1 && used_by_distances == distances * share_of(1);
    return used_by_literals == ALL && (used_by_distances == ALL || is_single);
}

// What a code stands for. From its low end: its length, its count of extra bits, flags and a value.
constexpr u32 IS_LITERAL = 1 << 12;
constexpr u32 IS_END = 1 << 13;
// It stands for nothing. In a table, a longer code may start with these bits.
constexpr u32 IS_NONE = 1 << 14;

DEVICE u32 ranged(u32 base, u32 extra_bits) { return base << 16 | extra_bits << 8; }

DEVICE u32 entry_of_literal(u32 symbol) {
    if (symbol <= END_OF_BLOCK) return symbol == END_OF_BLOCK ? IS_END : symbol << 16 | IS_LITERAL;
    if (symbol < 265) return ranged(symbol - 254, 0);
    if (symbol >= 285) return symbol == 285 ? ranged(258, 0) : IS_NONE;
    u32 extra_bits = (symbol - 261) / 4;
    return ranged(3 + ((4 + (symbol - 261) % 4) << extra_bits), extra_bits);
}

DEVICE u32 entry_of_distance(u32 symbol) {
    if (symbol < 4) return ranged(symbol + 1, 0);
    if (symbol >= 30) return IS_NONE;
    u32 extra_bits = symbol / 2 - 1;
    return ranged(1 + ((2 + symbol % 2) << extra_bits), extra_bits);
}

// A code in shared memory, with a table for each value of its first bits.
template <u32 SYMBOLS, u32 TABLE_BITS>
struct Code {
    u32 table[1 << TABLE_BITS];
    // How many codes have each length, and all symbols in the order of their codes.
    u16 counts[MOST_CODE_BITS + 1];
    u16 sorted[SYMBOLS];

    // The entry of the code of at most so many bits that a word starts with.
    DEVICE u32 search(u32 word, u32 most_bits) const {
        u32 place = 0;
        u32 shorter = 0;
        ROLLED
        for (u32 length = 1; length <= most_bits; length++, word >>= 1) {
            place = 2 * place + (word & 1);
            if (place < counts[length]) {
                u32 symbol = sorted[shorter + place];
                return length | (SYMBOLS == LITERAL_SYMBOLS ? entry_of_literal(symbol)
                                                            : entry_of_distance(symbol));
            }
            place -= counts[length];
            shorter += counts[length];
        }
        return IS_NONE;
    }

    // The whole warp makes the code in which each symbol has its length. A lane takes those of one
    // length.
    DEVICE void assign(const u8* lengths) {
        bool has_length = lane() >= 1 && lane() <= MOST_CODE_BITS;
        u32 count = 0;
        ROLLED
        for (u32 symbol = 0; has_length && symbol < SYMBOLS; symbol++)
            count += lengths[symbol] == lane();
        u32 place = warp_scan<Sum>(count) - count;
        if (has_length) counts[lane()] = u16(count);
        ROLLED
        for (u32 symbol = 0; has_length && symbol < SYMBOLS; symbol++) {
            if (lengths[symbol] == lane()) sorted[place++] = u16(symbol);
        }
        __syncwarp();
        ROLLED
        for (u32 slot = lane(); slot < 1 << TABLE_BITS; slot += WARP)
            table[slot] = search(slot, TABLE_BITS);
        __syncwarp();
    }

    // Takes the next code and its extra bits. Gives its entry, with those added to the value.
    DEVICE u32 decode(Bits& bits) const {
        u32 word = bits.peek();
        u32 entry = table[word % (1 << TABLE_BITS)];
        if (entry & IS_NONE) entry = search(word, MOST_CODE_BITS);
        u32 code_bits = entry & 15;
        u32 extra_bits = entry >> 8 & 15;
        bits.at += code_bits + extra_bits;
        return entry + ((word >> code_bits & ((1u << extra_bits) - 1)) << 16);
    }
};
