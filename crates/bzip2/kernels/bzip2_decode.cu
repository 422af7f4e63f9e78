// From the bits of blocks to their last columns. Its twin is `cpu/decode.rs`.
//
// Only the first kernel reads what is not trusted. It is serial within a block, so it runs on
// hundreds of blocks at once, and passes on nothing of a block that breaks a rule. What a piece of
// symbols does to the move-to-front list is a permutation; composing those gives each its start.
#include "collectives.cuh"
#include "layout.h"
#include "recent.cuh"

namespace {

struct Reader {
    const u32* words;
    u32 bit;
    u64 window;  // its highest `have` bits come next
    u32 have;
    u32 ahead;  // the word after those, loaded early so that nothing waits for it

    DEVICE Reader(const u32* input, u32 first) : words(input + first / 32), bit(first) {
        window = u64(__byte_perm(*words++, 0, 0x0123)) << (32 + first % 32);
        have = 32 - first % 32;
        ahead = *words++;
    }

    // The next 32 bits.
    DEVICE u32 peek() {
        if (have < 32) {
            window |= u64(__byte_perm(ahead, 0, 0x0123)) << (32 - have);
            have += 32;
            ahead = *words++;
        }
        return u32(window >> 32);
    }

    DEVICE void skip(u32 count) {
        window <<= count;
        have -= count;
        bit += count;
    }
};

// The symbol above five bits of its length, or 0 if the bits are no code.
DEVICE u32 look_up(const CodeTable& table, u32 bits) {
    if (u32 entry = table.quick[bits >> (32 - QUICK_BITS)]) return entry;
    ROLLED
    for (u32 length = QUICK_BITS + 1; length <= MOST_CODE_BITS; length++) {
        u32 code = bits >> (32 - length);
        if (code >= table.first[length + 1] / 2) continue;
        return table.sorted[table.starts[length] + code - table.first[length]] << 5 | length;
    }
    return 0;
}

// How many bytes there are so far, and the place of the next digit of a run.
struct Progress {
    u32 length, digit;

    DEVICE void add(u32 symbol) {
        length += symbol < 2 ? (symbol + 1) << digit : 1;
        digit = symbol < 2 ? digit + 1 : 0;
    }
};

// Says whether it came to the end of the block with no rule broken.
DEVICE bool read_symbols(const DecodingArguments& arguments, const CodeTable* tables,
                         CodedBlock& block, Reader& reader) {
    const u8* selectors = arguments.selectors + block.first_selector;
    u32* marks = arguments.marks + blockIdx.x * arguments.pieces;
    u16* symbols = arguments.symbols + blockIdx.x * arguments.pieces * PIECE;
    u32 end_symbol = block.end_symbol, end_bit = block.end_bit, groups = block.selectors, count = 0;
    Progress progress{0, 0};
    for (u32 group = 0; group < groups && reader.bit <= end_bit; group++) {
        const CodeTable& table = tables[selectors[group]];
        for (u32 within = 0; within < GROUP; within++) {
            u32 entry = look_up(table, reader.peek()), symbol = entry >> 5;
            if (entry == 0) return false;
            reader.skip(entry % 32);
            if (symbol == end_symbol) {
                if (reader.bit > end_bit || block.origin >= progress.length) return false;
                block.symbols = count;
                block.length = progress.length;
                return true;
            }
            u32 mark = progress.length << 5 | progress.digit;
            progress.add(symbol);
            if (progress.length > MOST_BLOCK_BYTES) return false;
            if (count % PIECE == 0) marks[count / PIECE] = mark;
            symbols[count++] = symbol;
        }
    }
    return false;
}

struct Piece {
    u32 number;
    const u16* symbols;
    u32 count;
};

// The piece of a kernel that has a thread for each. Those that a block does not reach are empty.
DEVICE Piece own_piece(const DecodingArguments& arguments) {
    u32 number = blockIdx.x * PIECE_THREADS + threadIdx.x;
    if (number >= arguments.count * arguments.pieces) return {number, nullptr, 0};
    u32 all = arguments.blocks[number / arguments.pieces].symbols;
    u32 before = lesser(number % arguments.pieces * PIECE, all);
    return {number, arguments.symbols + number * PIECE, lesser(all - before, PIECE)};
}

}  // namespace

// A warp for each block. It fetches the tables, and one lane reads.
KERNEL(bzip2_read_symbols, DecodingArguments, WARP, 8) {
    __shared__ CodeTable tables[MOST_TABLES];
    CodedBlock& block = arguments.blocks[blockIdx.x];
    auto from = reinterpret_cast<const u32*>(arguments.tables + block.first_table);
    for (u32 word = lane(); word < block.tables * sizeof(CodeTable) / 4; word += WARP) {
        reinterpret_cast<u32*>(tables)[word] = from[word];
    }
    __syncthreads();
    if (lane() != 0) return;
    Reader reader(arguments.input, block.bit);
    if (!read_symbols(arguments, tables, block, reader)) {
        // The bits past the end are another's, and may have looked like damage.
        block.verdict = reader.bit + MOST_CODE_BITS > block.end_bit ? VERDICT_CUT : VERDICT_DAMAGED;
    }
    block.bit = reader.bit;
}

// A thread for each piece. Its list becomes the ranks from which it takes the next piece's.
KERNEL(bzip2_permute_pieces, DecodingArguments, PIECE_THREADS, 4) {
    auto [number, symbols, count] = own_piece(arguments);
    if (count == 0) return;
    Recent recent;
    for (u32 at = 0; at < count; at++) {
        if (symbols[at] >= 2) recent.byte_at(symbols[at] - 1);
    }
    recent.store(arguments.lists + number * 256);
}

// A block of threads for each block. Each piece's list becomes the bytes that it starts with.
KERNEL(bzip2_compose_lists, DecodingArguments, THREADS, 4) {
    __shared__ u8 shared[256];
    const CodedBlock& block = arguments.blocks[blockIdx.x];
    u8* list = arguments.lists + blockIdx.x * arguments.pieces * 256 + threadIdx.x;
    u8 own = block.used[threadIdx.x];
    for (u32 before = 0; before < block.symbols; before += PIECE, list += 256) {
        u32 rank = *list;
        *list = shared[threadIdx.x] = own;
        __syncthreads();
        own = shared[rank];
        __syncthreads();
    }
}

// A thread for each piece.
KERNEL(bzip2_spell_pieces, DecodingArguments, PIECE_THREADS, 4) {
    auto [number, symbols, count] = own_piece(arguments);
    if (count == 0) return;
    u8* last = arguments.last + arguments.blocks[number / arguments.pieces].start;
    Recent recent;
    recent.load(arguments.lists + number * 256);
    Progress progress{arguments.marks[number] >> 5, arguments.marks[number] % 32};
    for (u32 at = 0, byte = recent.front(); at < count; at++) {
        u32 symbol = symbols[at], row = progress.length;
        if (symbol >= 2) byte = recent.byte_at(symbol - 1);
        for (progress.add(symbol); row < progress.length; row++) last[row] = byte;
    }
}
