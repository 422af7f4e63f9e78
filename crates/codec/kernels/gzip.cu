// Decodes the pieces of a batch of deflate. `src/gzip/batch.rs` says in which steps.
#include "codec/kernels/deflate.cuh"

namespace {

// One warp decodes a piece, so these keep a launch short. A longer one is left to the CPU.
constexpr u32 MOST_STEPS = 1 << 19;
constexpr u32 MOST_LENGTH = 1 << 24;
// Making a block's tables takes as long as so many steps.
constexpr u32 STEPS_OF_TABLES = 512;

struct Tables {
    Code<LITERAL_SYMBOLS, 10> literals;
    Code<DISTANCE_SYMBOLS, 8> distances;
    u8 lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
    // For each literal or match of a group: where its text starts, and its distance or its byte.
    u32 starts[WARP];
    u32 meanings[WARP];
};

constexpr u32 OF_LITERAL = 1 << 16;

// Every lane decodes every code, and keeps one of each 32. Together they then write that group's
// text.
template <bool WRITES>
struct Inflater {
    const GzipArguments& job;
    Tables& tables;
    Bits bits;
    u16* out;
    u32 length = 0;
    u32 steps = 0;

    DEVICE bool is_within_limits() const {
        return bits.at <= job.input_bits && steps <= MOST_STEPS && length <= MOST_LENGTH;
    }

    // The symbol at a place of the group. All places before `written` are in memory.
    DEVICE u32 symbol_at(u32 place, u32 written) const {
        ROLLED
        while (true) {
            u32 own = 0;
            UNROLL
            for (u32 half = WARP / 2; half; half /= 2)
                own += tables.starts[own + half] <= place ? half : 0;
            u32 meaning = tables.meanings[own];
            if (meaning & OF_LITERAL) return meaning - OF_LITERAL;
            // A match may repeat its own start.
            u32 within = place - tables.starts[own];
            if (within >= meaning) within %= meaning;
            i32 source = tables.starts[own] + within - meaning;
            if (source < 0) return FIRST_PLACEHOLDER + WINDOW_BYTES + source;
            if (u32(source) < written) return load_fresh(out + source);
            place = source;
        }
    }

    DEVICE void write_group(u32 group_start, u32 own_start, u32 own_meaning) {
        tables.starts[lane()] = own_start;
        tables.meanings[lane()] = own_meaning;
        __syncwarp();
        ROLLED
        for (u32 written = group_start; written < length; written += WARP) {
            u32 place = written + lane();
            if (place < length) out[place] = u16(symbol_at(place, written));
            __syncwarp();
        }
    }

    DEVICE bool decode_symbols() {
        u32 flags = 0;
        ROLLED
        while (!(flags & IS_END)) {
            u32 group_start = length;
            u32 own_start = ~0u;
            u32 own_meaning = 0;
            ROLLED
            for (u32 member = 0; member < WARP; member++) {
                u32 entry = tables.literals.decode(bits);
                flags |= entry;
                if (entry & (IS_END | IS_NONE)) break;
                u32 meaning = OF_LITERAL + (entry >> 16);
                u32 count = 1;
                if (!(entry & IS_LITERAL)) {
                    u32 distance = tables.distances.decode(bits);
                    flags |= distance;
                    meaning = distance >> 16;
                    count = entry >> 16;
                }
                if (WRITES && member == lane()) own_start = length, own_meaning = meaning;
                length += count;
            }
            steps += WARP;
            if ((flags & IS_NONE) || !is_within_limits()) return false;
            if (WRITES) write_group(group_start, own_start, own_meaning);
        }
        return true;
    }

    DEVICE bool copy_stored() {
        bits.at = (bits.at + 7) / 8 * 8;
        u32 count = bits.take(16);
        if ((count ^ bits.take(16)) != 0xFFFF) return false;
        const u8* bytes = reinterpret_cast<const u8*>(bits.words) + bits.at / 8;
        u32 start = length;
        bits.at += 8 * count;
        length += count;
        steps += 1 + count / WARP;
        if (!is_within_limits()) return false;
        ROLLED
        for (u32 at = lane(); WRITES && at < count; at += WARP) out[start + at] = bytes[at];
        __syncwarp();
        return true;
    }

    DEVICE bool make_tables(bool is_fixed) {
        __syncwarp();
        ROLLED
        for (u32 symbol = lane(); symbol < sizeof(tables.lengths); symbol += WARP) {
            u32 fixed = symbol < 144               ? 8
                        : symbol < 256             ? 9
                        : symbol < 280             ? 7
                        : symbol < LITERAL_SYMBOLS ? 8
                                                   : 5;
            tables.lengths[symbol] = u8(is_fixed ? fixed : 0);
        }
        __syncwarp();
        auto keep = [&](u32 symbol, u32 code_bits) {
            if (lane() == 0) tables.lengths[symbol] = u8(code_bits);
        };
        if (!is_fixed && !read_lengths(bits, keep)) return false;
        __syncwarp();
        tables.literals.assign(tables.lengths);
        tables.distances.assign(tables.lengths + LITERAL_SYMBOLS);
        steps += STEPS_OF_TABLES;
        return is_within_limits();
    }

    // Decodes blocks up to the next dynamic one, and gives the piece's verdict.
    DEVICE u32 run() {
        ROLLED
        while (true) {
            bool is_last = bits.take(1);
            u32 type = bits.take(2);
            bool is_good =
                type == 0 ? copy_stored() : type < 3 && make_tables(type == 1) && decode_symbols();
            if (!is_good) return PIECE_FAILED;
            if (is_last) return PIECE_AT_TRAILER;
            if ((bits.peek() >> 1 & 3) == 2 || steps > MOST_STEPS / 2) return PIECE_AT_BLOCK;
        }
    }
};

// Makes a piece's placeholders in a range stand for the window before its run. The window before
// the piece must have had that done.
template <u32 THREADS>
DEVICE void link(u16* symbols, const Piece& piece, u32 start, u32 end) {
    // Loads wait long, so a thread makes several before it stores.
    constexpr u32 AT_ONCE = 8;
    u32 run_window = piece.run_offset - WINDOW_BYTES;
    ROLLED
    for (u32 first = start + threadIdx.x; first < end; first += AT_ONCE * THREADS) {
        u32 found[AT_ONCE];
        UNROLL
        for (u32 own = 0; own < AT_ONCE; own++)
            found[own] = symbols[lesser(first + own * THREADS, end - 1)];
        UNROLL
        for (u32 own = 0; own < AT_ONCE; own++) {
            if (found[own] < FIRST_PLACEHOLDER) continue;
            u32 source = piece.offset - WINDOW_BYTES + found[own] - FIRST_PLACEHOLDER;
            found[own] = source < piece.run_offset ? FIRST_PLACEHOLDER + source - run_window
                                                   : symbols[source];
        }
        UNROLL
        for (u32 own = 0; own < AT_ONCE; own++) {
            if (first + own * THREADS < end) symbols[first + own * THREADS] = u16(found[own]);
        }
    }
}

// Where the last window of a piece starts.
DEVICE u32 tail_of(const Piece& piece) {
    return piece.offset + piece.length - lesser(piece.length, WINDOW_BYTES);
}

// Polynomials have their lowest power in the highest bit.
constexpr u32 CRC_POLYNOMIAL = 0xEDB88320;

DEVICE u32 times_x(u32 polynomial) {
    return polynomial >> 1 ^ (polynomial & 1 ? CRC_POLYNOMIAL : 0);
}

DEVICE u32 multiply(u32 left, u32 right) {
    u32 product = 0;
    ROLLED
    for (; left; left <<= 1, right = times_x(right)) product ^= left >> 31 ? right : 0;
    return product;
}

// What a checksum adds to that of a text in which so many bytes follow its own.
DEVICE u32 followed_by(u32 checksum, u32 bytes) {
    ROLLED
    for (u32 power = 1u << (31 - 8); bytes; bytes /= 2, power = multiply(power, power)) {
        if (bytes & 1) checksum = multiply(power, checksum);
    }
    return checksum;
}

struct Xor {
    using Value = u32;
    static DEVICE u32 identity() { return 0; }
    static DEVICE u32 then(u32 first, u32 second) { return first ^ second; }
};

}  // namespace

// A thread for each word of the input. The pieces come in any order.
KERNEL(gzip_find_blocks, GzipArguments, PIECE_THREADS, 4) {
    u32 first = 32 * (blockIdx.x * PIECE_THREADS + threadIdx.x);
    if (first >= arguments.sought_bits) return;
    u32 dynamic =
        ~Bits{arguments.input, first + 1}.peek() & Bits{arguments.input, first + 2}.peek();
    ROLLED
    for (; dynamic; dynamic &= dynamic - 1) {
        u32 start = first + __ffs(dynamic) - 1;
        Bits bits = {arguments.input, start + 3};
        if (start >= arguments.sought_bits || !read_lengths(bits, [](u32, u32) {})) continue;
        u32 place = atomicAdd(arguments.found, 1u);
        if (place < arguments.count)
            arguments.pieces[place] = Piece{start, 0, PIECE_FAILED, 0, 0, 0, 0};
    }
}

// A warp for each piece, here and in the next.
KERNEL(gzip_measure, GzipArguments, INFLATE_THREADS, 16) {
    __shared__ Tables tables;
    Piece& piece = arguments.pieces[blockIdx.x];
    Inflater<false> inflater = {arguments, tables, {arguments.input, piece.start}, nullptr};
    u32 verdict = inflater.run();
    if (lane() != 0) return;
    piece.verdict = verdict;
    piece.end = inflater.bits.at;
    piece.length = inflater.length;
}

KERNEL(gzip_inflate, GzipArguments, INFLATE_THREADS, 16) {
    __shared__ Tables tables;
    const Piece& piece = arguments.pieces[blockIdx.x];
    Inflater<true> inflater = {
        arguments, tables, {arguments.input, piece.start}, arguments.symbols + piece.offset};
    inflater.run();
}

// A block for each piece. That of a run's first links the last window of each of its pieces in
// turn.
KERNEL(gzip_link_windows, GzipArguments, LINK_THREADS, 1) {
    u32 run_offset = arguments.pieces[blockIdx.x].run_offset;
    if (blockIdx.x > 0 && arguments.pieces[blockIdx.x - 1].run_offset == run_offset) return;
    ROLLED
    for (u32 index = blockIdx.x + 1; index < arguments.count; index++) {
        Piece piece = arguments.pieces[index];
        if (piece.run_offset != run_offset) return;
        link<LINK_THREADS>(arguments.symbols, piece, tail_of(piece), piece.offset + piece.length);
        __syncthreads();
    }
}

// A block for each piece, here and in the next.
KERNEL(gzip_link_bodies, GzipArguments, PIECE_THREADS, 4) {
    Piece piece = arguments.pieces[blockIdx.x];
    link<PIECE_THREADS>(arguments.symbols, piece, piece.offset, tail_of(piece));
}

// Writes a piece's text, once the window before its run is there, and finds its checksum.
KERNEL(gzip_resolve, GzipArguments, PIECE_THREADS, 4) {
    __shared__ u32 remainders[256];
    static_assert(PIECE_THREADS == 256);
    u32 remainder = threadIdx.x;
    UNROLL
    for (u32 bit = 0; bit < 8; bit++) remainder = times_x(remainder);
    remainders[threadIdx.x] = remainder;

    Piece& piece = arguments.pieces[blockIdx.x];
    u32 length = piece.length;
    const u16* __restrict__ symbols = arguments.symbols + piece.offset;
    const u8* __restrict__ window = arguments.text + piece.run_offset - WINDOW_BYTES;
    u8* __restrict__ text = arguments.text + piece.offset;
    for (u32 at = threadIdx.x; at < length; at += PIECE_THREADS) {
        u32 symbol = symbols[at];
        text[at] = symbol < FIRST_PLACEHOLDER ? u8(symbol) : window[symbol - FIRST_PLACEHOLDER];
    }
    __syncthreads();

    u32 share = (length + PIECE_THREADS - 1) / PIECE_THREADS;
    u32 start = lesser(threadIdx.x * share, length);
    u32 end = lesser(start + share, length);
    u32 state = ~0u;
    for (u32 at = start; at < end; at++) state = state >> 8 ^ remainders[(state ^ text[at]) & 0xFF];
    u32 checksum = block_scan<Xor, PIECE_THREADS>(followed_by(~state, length - end)).total;
    if (threadIdx.x == 0) piece.checksum = checksum;
}
