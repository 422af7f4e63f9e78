// From the bits of blocks to their last columns. Its twin is `cpu/decode.rs`.
//
// Only finding where each group of codes starts is serial within a block. That runs on hundreds of
// blocks at once, and leaps over several codes at a time. What a piece of symbols does to the
// move-to-front list is a permutation; composing those gives each its start. A block that breaks a
// rule is left with no symbols and no length.
#include "collectives.cuh"
#include "items.cuh"
#include "layout.h"
#include "recent.cuh"

namespace {

// A warp fetches the most bits that this many groups can take. One lane finds their starts, and
// then each reads one.
constexpr u32 ROUND_GROUPS = WARP;
constexpr u32 ROUND_WORDS = ROUND_GROUPS * GROUP * MOST_CODE_BITS / 32 + 4;
static_assert(ROUND_WORDS <= INPUT_SLACK_WORDS);
// How many leaps one look at the bits is good for.
constexpr u32 PER_PEEK = 64 / QUICK_BITS;

// The symbol above five bits of its length, or 0 if the bits are no code.
DEVICE u32 look_up(const CodeTable& table, u32 bits) {
    if (u32 entry = table.quick[bits >> (32 - QUICK_BITS)]) return entry;
    // A code is longer than every length whose codes all come before it.
    u32 length = QUICK_BITS + 1;
    UNROLL
    for (u32 other = QUICK_BITS + 1; other <= MOST_CODE_BITS; other++) {
        length += bits >> (32 - other) >= table.first[other + 1] / 2;
    }
    if (length > MOST_CODE_BITS) return 0;
    u32 code = bits >> (32 - length);
    return table.sorted[table.starts[length] + code - table.first[length]] << 5 | length;
}

// How many whole codes these QUICK_BITS start with, at most 7, above five bits of their length.
DEVICE u32 leap_of(const CodeTable& table, u32 bits) {
    u32 codes = 0, length = 0;
    for (; codes < 7; codes++) {
        u32 own = table.quick[(bits << length) % (1 << QUICK_BITS)] % 32;
        if (own == 0 || length + own > QUICK_BITS) break;
        length += own;
    }
    return codes << 5 | length;
}

enum Status : u32 { READING, ENDED, BROKEN };

struct Reader {
    const u32* words;
    u32 bit;

    DEVICE u64 peek() const {
        const u32* near = words + bit / 32;
        u32 high = (u64(near[0]) << 32 | near[1]) << bit % 32 >> 32;
        u32 low = (u64(near[1]) << 32 | near[2]) << bit % 32 >> 32;
        return u64(high) << 32 | low;
    }

    // Gives what `look_up` does. It stays at bits that are no code.
    DEVICE u32 read(const CodeTable& table) {
        u32 entry = look_up(table, peek() >> 32);
        bit += entry % 32;
        return entry;
    }

    // No branch comes between the leaps of one peek. At a long code they stay where they are.
    DEVICE void skip_group(const CodeTable& table, const u8* leaps) {
        ROLLED
        for (u32 left = GROUP; left > 0;) {
            u64 window = peek();
            u32 leap, codes = 0, end = bit, taken = 0;
            UNROLL
            for (u32 turn = 0; turn < PER_PEEK; turn++) {
                leap = leaps[window >> (64 - QUICK_BITS)];
                window <<= leap % 32;
                codes += leap / 32;
                end += leap % 32;
                if (codes <= left) bit = end, taken = codes;
            }
            u32 singly = codes >= left ? left - taken : leap == 0;
            left -= taken + singly;
            ROLLED
            for (; singly > 0; singly--) read(table);
        }
    }

    // Adds a group's symbols, as far as the block goes, to the `count` that there are.
    DEVICE Status read_group(const CodeTable& table, u32 end_symbol, u16* symbols, u32& count) {
        ROLLED
        for (u32 end = count + GROUP; count < end; count++) {
            u32 entry = read(table);
            if (entry == 0) return BROKEN;
            if (entry >> 5 == end_symbol) return ENDED;
            symbols[count] = entry >> 5;
        }
        return READING;
    }
};

// A run of more digits than this is longer than any block.
constexpr u32 MOST_DIGITS = 20;
static_assert(MOST_BLOCK_BYTES < 1 << MOST_DIGITS && MOST_DIGITS < WARP);

// Pieces that a block does not reach are empty.
struct Piece {
    u32 number, count = 0;
    const u16* symbols;
    // The place of the next digit of a run.
    u32 digit = 0;

    DEVICE Piece(const DecodingArguments& arguments, u32 own) : number(own) {
        if (number >= arguments.count * arguments.pieces) return;
        u32 all = arguments.blocks[number / arguments.pieces].symbols;
        u32 before = number % arguments.pieces * PIECE;
        if (before >= all) return;
        count = lesser(all - before, PIECE);
        symbols = arguments.symbols + number * PIECE;
        while (digit < lesser(before, MOST_DIGITS) && *(symbols - 1 - digit) < 2) digit++;
    }
};

// How many bytes a symbol stands for, after so many digits of a run.
DEVICE u32 bytes_of(u32 symbol, u32 digit) { return symbol < 2 ? (symbol + 1) << digit : 1; }

}  // namespace

// A warp for each block.
KERNEL(bzip2_read_symbols, DecodingArguments, WARP, 8) {
    __shared__ CodeTable tables[MOST_TABLES];
    __shared__ u8 leaps[MOST_TABLES][1 << QUICK_BITS];
    __shared__ u32 words[ROUND_WORDS], starts[ROUND_GROUPS];
    __shared__ u8 selectors[ROUND_GROUPS];
    CodedBlock& block = arguments.blocks[blockIdx.x];
    auto from = reinterpret_cast<const u32*>(arguments.tables + block.first_table);
    for (u32 word = lane(); word < block.tables * sizeof(CodeTable) / 4; word += WARP) {
        reinterpret_cast<u32*>(tables)[word] = from[word];
    }
    __syncwarp();
    for (u32 table = 0; table < block.tables; table++) {
        for (u32 bits = lane(); bits < 1 << QUICK_BITS; bits += WARP) {
            leaps[table][bits] = leap_of(tables[table], bits);
        }
    }
    u16* symbols = arguments.symbols + blockIdx.x * arguments.pieces * PIECE;
    u32 bit = block.bit, end_bit = block.end_bit, groups = block.selectors;
    u32 end_symbol = block.end_symbol, status = READING, found = 0;
    for (u32 first = 0; first < groups && status == READING && bit <= end_bit;
         first += ROUND_GROUPS) {
        u32 count = lesser(groups - first, ROUND_GROUPS);
        __syncwarp();
        if (lane() < count)
            selectors[lane()] = arguments.selectors[block.first_selector + first + lane()];
        UNROLL
        for (u32 word = 0; word < ROUND_WORDS; word += WARP) {
            if (word + lane() >= ROUND_WORDS) continue;
            words[word + lane()] =
                __byte_perm(arguments.input[bit / 32 + word + lane()], 0, 0x0123);
        }
        __syncwarp();
        Reader reader{words, bit % 32};
        for (u32 group = 0; lane() == 0 && group < count; group++) {
            starts[group] = reader.bit;
            reader.skip_group(tables[selectors[group]], leaps[selectors[group]]);
        }
        __syncwarp();
        if (lane() < count) {
            reader.bit = starts[lane()];
            found = (first + lane()) * GROUP;
            status = reader.read_group(tables[selectors[lane()]], end_symbol, symbols, found);
        }
        // What comes after the first group that stops means nothing.
        u32 last = __ffs(__ballot_sync(ALL_LANES, status != READING) | 1u << (count - 1)) - 1;
        bit = bit / 32 * 32 + __shfl_sync(ALL_LANES, reader.bit, last);
        status = __shfl_sync(ALL_LANES, status, last);
        found = __shfl_sync(ALL_LANES, found, last);
    }
    __syncwarp();
    if (lane() != 0) return;
    block.bit = bit;
    if (status == ENDED && bit <= end_bit) {
        block.symbols = found;
    } else {
        // The bits past the end are another's, and may have looked like damage.
        block.verdict = bit + MOST_CODE_BITS > end_bit ? VERDICT_CUT : VERDICT_DAMAGED;
    }
}

// A thread for each piece. Its list becomes the ranks from which it takes the next piece's, and its
// mark the count of its bytes.
KERNEL(bzip2_permute_pieces, DecodingArguments, PIECE_THREADS, 4) {
    Piece piece(arguments, blockIdx.x * PIECE_THREADS + threadIdx.x);
    if (piece.count == 0) return;
    Recent recent;
    Source<u16> source(piece.symbols);
    Sink sink(arguments.first_ranks + piece.number * PIECE);
    u32 length = 0;
    ROLLED
    for (u32 at = 0, rank = 0; at < piece.count; at++) {
        u32 symbol = source.next();
        length = lesser(length + bytes_of(symbol, piece.digit), MOST_BLOCK_BYTES + 1);
        piece.digit = symbol < 2 ? lesser(piece.digit + 1, MOST_DIGITS) : 0;
        if (symbol >= 2) rank = recent.byte_at(symbol - 1);
        sink.put(rank);
    }
    sink.flush();
    recent.store(arguments.lists + piece.number * 256);
    arguments.marks[piece.number] = length;
}

// A block of threads for each block. Each piece's list becomes the bytes that it starts with, and
// its mark the count of the bytes before it.
KERNEL(bzip2_compose_lists, DecodingArguments, THREADS, 4) {
    __shared__ u8 shared[256];
    CodedBlock& block = arguments.blocks[blockIdx.x];
    u8* list = arguments.lists + blockIdx.x * arguments.pieces * 256 + threadIdx.x;
    u32* mark = arguments.marks + blockIdx.x * arguments.pieces;
    u32 own = block.used[threadIdx.x], symbols = block.symbols, length = 0;
    for (u32 before = 0; before < symbols; before += PIECE, list += 256, mark++) {
        u32 rank = *list, bytes = *mark;
        *list = shared[threadIdx.x] = own;
        __syncthreads();
        own = shared[rank];
        if (threadIdx.x == 0) *mark = length;
        length += bytes;
        __syncthreads();
    }
    if (threadIdx.x != 0 || block.verdict != VERDICT_READ) return;
    if (block.origin < length && length <= MOST_BLOCK_BYTES) {
        block.length = length;
    } else {
        block.verdict = VERDICT_DAMAGED;
    }
}

// A warp for each piece. Its lanes take a symbol each, and then share the bytes of all evenly.
KERNEL(bzip2_spell_pieces, DecodingArguments, WARP, 32) {
    Piece piece(arguments, blockIdx.x);
    u32 block = piece.number / arguments.pieces;
    if (piece.count == 0 || arguments.blocks[block].length == 0) return;
    const u8* list = arguments.lists + piece.number * 256;
    const u8* ranks = arguments.first_ranks + piece.number * PIECE;
    u8* out = arguments.last + block * arguments.stride + arguments.marks[piece.number];
    for (u32 at = lane(); at - lane() < piece.count; at += WARP) {
        bool is_own = at < piece.count;
        u32 symbol = is_own ? piece.symbols[at] : 2, byte = is_own ? list[ranks[at]] : 0;
        u32 movers = __ballot_sync(ALL_LANES, symbol >= 2), earlier = movers & lanes_below();
        u32 digit = lane() + (earlier ? __clz(earlier) - WARP : piece.digit);
        piece.digit = __clz(movers);
        u32 end = warp_scan<Sum>(is_own ? bytes_of(symbol, digit) : 0);
        u32 total = __shfl_sync(ALL_LANES, end, WARP - 1);
        for (u32 place = lane(); place - lane() < total; place += WARP) {
            u32 owner = 0;
            UNROLL
            for (u32 step = WARP / 2; step > 0; step /= 2) {
                if (__shfl_sync(ALL_LANES, end, owner + step - 1) <= place) owner += step;
            }
            u32 spelled = __shfl_sync(ALL_LANES, byte, owner);
            if (place < total) out[place] = spelled;
        }
        out += total;
    }
}
