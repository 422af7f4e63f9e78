// From the bits of blocks to their last columns. Its twin is `cpu/decode.rs`.
//
// Reading codes is serial within a block, so it runs on hundreds of blocks at once and does nothing
// else. What a piece of symbols does to the move-to-front list is a permutation; composing those
// gives each its start. A block that breaks a rule is left with no symbols and no length.
#include "collectives.cuh"
#include "items.cuh"
#include "layout.h"
#include "recent.cuh"

namespace {

// A warp fetches the most bits that this many groups can take, and then one lane reads them.
constexpr u32 ROUND_GROUPS = WARP;
constexpr u32 ROUND_WORDS = ROUND_GROUPS * GROUP * MOST_CODE_BITS / 32 + 4;
static_assert(ROUND_WORDS <= INPUT_SLACK_WORDS);
// How many short codes one look at the bits is good for.
constexpr u32 PER_PEEK = 5;
static_assert(PER_PEEK * QUICK_BITS <= 64 && GROUP % PER_PEEK == 0);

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

enum Status : u32 { READING, ENDED, BROKEN };

struct Reader {
    const u32* words;
    u32 bit;
    u16* symbols;
    u32 count, end_symbol;

    DEVICE u64 peek() const {
        const u32* near = words + bit / 32;
        u32 high = (u64(near[0]) << 32 | near[1]) << bit % 32 >> 32;
        u32 low = (u64(near[1]) << 32 | near[2]) << bit % 32 >> 32;
        return u64(high) << 32 | low;
    }

    // Reads PER_PEEK symbols with no branch between them. A long code has the length 0 in the quick
    // table, so the look-ups stay at it, and the rest are then read singly.
    DEVICE Status read_some(const CodeTable& table) {
        u64 window = peek();
        u32 entries[PER_PEEK], bits = 0, greatest = 0, found = 0;
        UNROLL
        for (u32& entry : entries) {
            entry = table.quick[window >> (64 - QUICK_BITS)];
            window <<= entry % 32;
            bits += entry % 32;
            greatest = greater(greatest, entry);
        }
        UNROLL
        for (u32 at = 0; at < PER_PEEK; at++) symbols[count + at] = entries[at] >> 5;
        if (greatest < end_symbol << 5) {
            bit += bits;
            if (entries[PER_PEEK - 1] != 0) {
                count += PER_PEEK;
                return READING;
            }
            UNROLL
            for (u32 entry : entries) found += entry != 0;
            count += found;
        }
        ROLLED
        for (; found < PER_PEEK; found++) {
            u32 entry = look_up(table, peek() >> 32);
            if (entry == 0) return BROKEN;
            bit += entry % 32;
            if (entry >> 5 == end_symbol) return ENDED;
            symbols[count++] = entry >> 5;
        }
        return READING;
    }
};

// A run of more digits than this is longer than any block.
constexpr u32 MOST_DIGITS = 20;
static_assert(MOST_BLOCK_BYTES < 1 << MOST_DIGITS);

// The piece of a kernel that has a thread for each. Those that a block does not reach are empty.
struct Piece {
    u32 number, count = 0;
    const u16* symbols;
    // The place of the next digit of a run.
    u32 digit = 0;

    DEVICE explicit Piece(const DecodingArguments& arguments)
        : number(blockIdx.x * PIECE_THREADS + threadIdx.x) {
        if (number >= arguments.count * arguments.pieces) return;
        u32 all = arguments.blocks[number / arguments.pieces].symbols;
        u32 before = number % arguments.pieces * PIECE;
        if (before >= all) return;
        count = lesser(all - before, PIECE);
        symbols = arguments.symbols + number * PIECE;
        while (digit < lesser(before, MOST_DIGITS) && *(symbols - 1 - digit) < 2) digit++;
    }

    // How many bytes the next symbol stands for.
    DEVICE u32 bytes_of(u32 symbol) {
        u32 bytes = symbol < 2 ? (symbol + 1) << digit : 1;
        digit = symbol < 2 ? lesser(digit + 1, MOST_DIGITS) : 0;
        return bytes;
    }
};

}  // namespace

// A warp for each block.
KERNEL(bzip2_read_symbols, DecodingArguments, WARP, 8) {
    __shared__ CodeTable tables[MOST_TABLES];
    __shared__ u32 words[ROUND_WORDS];
    __shared__ u8 selectors[ROUND_GROUPS];
    CodedBlock& block = arguments.blocks[blockIdx.x];
    auto from = reinterpret_cast<const u32*>(arguments.tables + block.first_table);
    for (u32 word = lane(); word < block.tables * sizeof(CodeTable) / 4; word += WARP) {
        reinterpret_cast<u32*>(tables)[word] = from[word];
    }
    u32 bit = block.bit, end_bit = block.end_bit, groups = block.selectors, status = READING;
    Reader reader{words, 0, arguments.symbols + blockIdx.x * arguments.pieces * PIECE, 0,
                  block.end_symbol};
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
        reader.bit = bit % 32;
        for (u32 group = 0; lane() == 0 && group < count && status == READING; group++) {
            const CodeTable& table = tables[selectors[group]];
            ROLLED
            for (u32 done = 0; done < GROUP && status == READING; done += PER_PEEK) {
                status = reader.read_some(table);
            }
        }
        bit = bit / 32 * 32 + __shfl_sync(ALL_LANES, reader.bit, 0);
        status = __shfl_sync(ALL_LANES, status, 0);
    }
    __syncwarp();
    if (lane() != 0) return;
    block.bit = bit;
    if (status == ENDED && bit <= end_bit) {
        block.symbols = reader.count;
    } else {
        // The bits past the end are another's, and may have looked like damage.
        block.verdict = bit + MOST_CODE_BITS > end_bit ? VERDICT_CUT : VERDICT_DAMAGED;
    }
}

// A thread for each piece. Its list becomes the ranks from which it takes the next piece's, and its
// mark the count of its bytes.
KERNEL(bzip2_permute_pieces, DecodingArguments, PIECE_THREADS, 4) {
    Piece piece(arguments);
    if (piece.count == 0) return;
    Recent recent;
    Source<u16> source(piece.symbols);
    u32 length = 0;
    ROLLED
    for (u32 at = 0; at < piece.count; at++) {
        u32 symbol = source.next();
        length = lesser(length + piece.bytes_of(symbol), MOST_BLOCK_BYTES + 1);
        if (symbol >= 2) recent.byte_at(symbol - 1);
    }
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

// A thread for each piece.
KERNEL(bzip2_spell_pieces, DecodingArguments, PIECE_THREADS, 4) {
    Piece piece(arguments);
    u32 block = piece.number / arguments.pieces;
    if (piece.count == 0 || arguments.blocks[block].length == 0) return;
    Recent recent;
    recent.load(arguments.lists + piece.number * 256);
    Source<u16> source(piece.symbols);
    Sink sink(arguments.last + block * arguments.stride + arguments.marks[piece.number]);
    ROLLED
    for (u32 at = 0, byte = recent.front(); at < piece.count; at++) {
        u32 symbol = source.next();
        if (symbol >= 2) byte = recent.byte_at(symbol - 1);
        sink.repeat(byte, piece.bytes_of(symbol));
    }
    sink.flush();
}
