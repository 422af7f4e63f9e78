// Runs a state machine over text, split by bytes.
//
// `map_runs` finds what each run does to every state, `start_tiles` composes the tiles' maps into
// true start states, and `emit_marks` runs each run once more from its own.
//
// In much text one byte settles the state, as in CSV without quotes. So `guess_marks` comes first.
// It starts each run where the byte before leads from a likely state, and checks that the run
// before does end there. Unless one does not, the marks are right and the other kernels do nothing.
#include "chain.cuh"
#include "layout.h"

namespace {

constexpr u32 RUN_WORDS = RUN_BYTES / 4;
constexpr u32 STAGED_MARKS = 4096;

template <class Map>
DEVICE u32 apply(Map map, u32 state) {
    return u32(map >> 4 * state) & 15;
}

// Maps of up to 8 states fit a u32, and maps of 16 a u64.
template <class Map>
struct Composition {
    using Value = Map;
    static DEVICE Map identity() { return Map(0xFEDCBA9876543210); }
    static DEVICE Map then(Map first, Map second) {
        Map both = 0;
        UNROLL
        for (u32 state = 0; state < 2 * sizeof(Map); state++) {
            both |= Map(apply(second, apply(first, state))) << 4 * state;
        }
        return both;
    }
};

// Past the end of the text a run holds arbitrary bytes. No map of theirs is ever applied.
struct Run {
    u32 words[RUN_WORDS];

    DEVICE Run(const MachineArguments& arguments, u32 start) {
        auto quads = reinterpret_cast<const uint4*>(arguments.text);
        if (start < arguments.length) quads += start / 16;
        UNROLL
        for (u32 at = 0; at < RUN_WORDS; at += 4) {
            uint4 quad = quads[at / 4];
            words[at] = quad.x, words[at + 1] = quad.y;
            words[at + 2] = quad.z, words[at + 3] = quad.w;
        }
    }

    DEVICE u32 byte(u32 at) const { return __byte_perm(words[at / 4], 0, 0x4440 + at % 4); }
};

DEVICE u32 nibbles(u32 low, u32 high) {
    return __byte_perm(low | low >> 4, high | high >> 4, 0x6420);
}

// Going backwards, the map so far is a table of 8 bytes, and a byte's own map selects from it.
DEVICE u32 map_of(const Run& run, const u32* maps_of_bytes) {
    u32 low = 0x03020100, high = 0x07060504;
    UNROLL
    for (u32 left = RUN_BYTES; left > 0; left--) {
        u32 selectors = maps_of_bytes[run.byte(left - 1)];
        u32 next_low = __byte_perm(low, high, selectors);
        high = __byte_perm(low, high, selectors >> 16);
        low = next_low;
    }
    return nibbles(low, high);
}

// The same with 16 bytes. No state has a sign, so the half of the table that is not meant gives 0.
DEVICE u64 map_of(const Run& run, const u64* maps_of_bytes) {
    u32 table[4] = {0x03020100, 0x07060504, 0x0B0A0908, 0x0F0E0D0C};
    UNROLL
    for (u32 left = RUN_BYTES; left > 0; left--) {
        u64 map = maps_of_bytes[run.byte(left - 1)], flipped = map ^ 0x8888888888888888;
        u32 next[4];
        UNROLL
        for (u32 word = 0; word < 4; word++) {
            next[word] = permute_or_sign(table[0], table[1], u32(map >> 16 * word)) |
                         permute_or_sign(table[2], table[3], u32(flipped >> 16 * word));
        }
        UNROLL
        for (u32 word = 0; word < 4; word++) table[word] = next[word];
    }
    return u64(nibbles(table[2], table[3])) << 32 | nibbles(table[0], table[1]);
}

template <class Map>
DEVICE void map_runs(const MachineArguments& arguments) {
    __shared__ Map maps_of_bytes[256];
    if (!*arguments.missed) return;
    static_assert(TILE_THREADS == 256, "a thread copies one byte's map");
    maps_of_bytes[threadIdx.x] = Map(arguments.maps_of_bytes[threadIdx.x]);
    u32 index = blockIdx.x * TILE_THREADS + threadIdx.x;
    Run run(arguments, index * RUN_BYTES);
    __syncthreads();
    auto maps = block_scan<Composition<Map>, TILE_THREADS>(map_of(run, maps_of_bytes));
    arguments.run_maps[index] = maps.before;
    if (threadIdx.x == 0) arguments.tile_maps[blockIdx.x] = maps.total;
}

// The lowest bit of each nibble that is not zero.
DEVICE u32 emitted(u32 labels) {
    labels |= labels >> 2;
    return (labels | labels >> 1) & 0x11111111;
}

template <bool GUESSED>
DEVICE void emit(const MachineArguments& arguments, u64* chain) {
    __shared__ uint4 step_quads[MOST_STATES * 256 / 16];
    __shared__ u32 staged[STAGED_MARKS];
    step_quads[threadIdx.x] = reinterpret_cast<const uint4*>(arguments.steps)[threadIdx.x];
    auto steps = reinterpret_cast<const u8*>(step_quads);
    u32 tile = next_tile(chain);
    u32 index = tile * TILE_THREADS + threadIdx.x, start = index * RUN_BYTES;
    Run run(arguments, start);

    const u8* guesses = steps + arguments.likely_state * 256;
    u32 step = arguments.start_state << LABEL_BITS;
    if (!GUESSED) {
        step = apply(arguments.run_maps[index], u32(arguments.tile_maps[tile])) << LABEL_BITS;
    } else if (start > 0 && start < arguments.length) {
        step = guesses[arguments.text[start - 1]];
    }
    u32 labels[RUN_BYTES / 8] = {};
    UNROLL
    for (u32 at = 0; at < RUN_BYTES; at++) {
        step = steps[(step >> LABEL_BITS) * 256 + run.byte(at)];
        labels[at / 8] = __funnelshift_r(labels[at / 8], step, LABEL_BITS);
    }
    if (GUESSED && start + RUN_BYTES < arguments.length &&
        (step ^ guesses[run.byte(RUN_BYTES - 1)]) > LABEL_MASK) {
        store_fresh(arguments.missed, 1u);
    }
    u32 count = 0;
    UNROLL
    for (u32 word = 0; word < RUN_BYTES / 8; word++) {
        i32 in_text = i32(arguments.length - start - 8 * word);
        if (in_text < 8) labels[word] &= in_text > 0 ? (1u << LABEL_BITS * in_text) - 1 : 0;
        count += __popc(emitted(labels[word]));
    }
    auto counts = block_scan<Sum, TILE_THREADS>(count);
    u32 earlier = total_before(chain, tile, counts.total);
    if (tile == gridDim.x - 1 && threadIdx.x == 0) *arguments.count = earlier + counts.total;

    // Marks pass through shared memory, a window at a time, so that they are written coalesced.
    for (u32 window = 0; window < counts.total; window += STAGED_MARKS) {
        u32 place = counts.before - window;
        if (i32(place) < i32(STAGED_MARKS) && i32(place + count) > 0) {
            UNROLL
            for (u32 word = 0; word < RUN_BYTES / 8; word++) {
                ROLLED
                for (u32 left = emitted(labels[word]); left; left &= left - 1, place++) {
                    // Four bits to a byte, so the bit's number is the offset times four.
                    u32 bit = __ffs(left) - 1;
                    u32 offset = ((start + 8 * word) << LABEL_BITS) + (bit << (LABEL_BITS - 2));
                    if (place < STAGED_MARKS) staged[place] = offset | (labels[word] >> bit & 15);
                }
            }
        }
        __syncthreads();
        u32 in_window = lesser(counts.total - window, STAGED_MARKS);
        for (u32 at = threadIdx.x; at < in_window; at += TILE_THREADS) {
            arguments.marks[earlier + window + at] = staged[at];
        }
        __syncthreads();
    }
}

}  // namespace

KERNEL(map_runs_8, MachineArguments, TILE_THREADS, 6) { map_runs<u32>(arguments); }
KERNEL(map_runs_16, MachineArguments, TILE_THREADS, 4) { map_runs<u64>(arguments); }

KERNEL(start_tiles, MachineArguments, TILE_THREADS, 1) {
    if (!*arguments.missed) return;
    u32 tiles = greater((arguments.length + TILE_BYTES - 1) / TILE_BYTES, 1u);
    u32 share = (tiles + TILE_THREADS - 1) / TILE_THREADS;
    u32 first = threadIdx.x * share, end = lesser(first + share, tiles);
    u64 map = Composition<u64>::identity();
    for (u32 tile = first; tile < end; tile++) {
        map = Composition<u64>::then(map, arguments.tile_maps[tile]);
    }
    map = block_scan<Composition<u64>, TILE_THREADS>(map).before;
    u32 state = apply(map, arguments.start_state);
    for (u32 tile = first; tile < end; tile++) {
        map = arguments.tile_maps[tile];
        arguments.tile_maps[tile] = state;
        state = apply(map, state);
    }
}

KERNEL(guess_marks, MachineArguments, TILE_THREADS, 5) {
    if (block_broadcast(threadIdx.x == 0 ? load_fresh(arguments.missed) : 0)) return;
    emit<true>(arguments, arguments.guess_chain);
}

KERNEL(emit_marks, MachineArguments, TILE_THREADS, 5) {
    if (*arguments.missed) emit<false>(arguments, arguments.chain);
}

// Each lane has its own counts, so that a warp's atomics do not queue.
KERNEL(count_labels, MachineArguments, TILE_THREADS, 4) {
    constexpr u32 COUNTS = (LABEL_MASK + 1) * WARP;
    __shared__ u32 counts[COUNTS];
    for (u32 at = threadIdx.x; at < COUNTS; at += TILE_THREADS) counts[at] = 0;
    __syncthreads();
    u32 marks = *arguments.count, threads = gridDim.x * TILE_THREADS;
    for (u32 at = blockIdx.x * TILE_THREADS + threadIdx.x; at < marks; at += threads) {
        atomicAdd(counts + (arguments.marks[at] & LABEL_MASK) * WARP + lane(), 1u);
    }
    __syncthreads();
    for (u32 at = threadIdx.x; at < COUNTS; at += TILE_THREADS) {
        u32 total = warp_scan<Sum>(counts[at]);
        if (lane() == WARP - 1 && total) atomicAdd(arguments.label_counts + at / WARP, total);
    }
}
