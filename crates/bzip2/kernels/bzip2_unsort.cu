// The inverse of the block sort, by list ranking. It gives what `cpu/unsort.rs` gives.
//
// A counting sort of a last column links each row to that of the rotation a byte later, and the
// walk from the origin spells the block. Threads measure the stretches between evenly spaced rows,
// those are put in order, and then all spell their own. Short stretches keep few blocks in work at
// a time, so that their links stay in the cache. The links are a permutation whatever the column
// holds, so every walk comes round.
#include "collectives.cuh"
#include "items.cuh"
#include "layout.h"

namespace {

// The place of a stretch that the walk from the origin never reaches.
constexpr u32 NOWHERE = ~0u;

// The rows of a kernel that has a warp for each tile, and the warp's word for each byte.
struct Tile {
    u32 block, begin, end;
    u32* counts;
    u32* words;

    DEVICE explicit Tile(const UnsortArguments& arguments) {
        __shared__ u32 shared[256];
        u32 tiles = arguments.stride / LINK_TILE;
        block = blockIdx.x / tiles;
        begin = blockIdx.x % tiles * LINK_TILE;
        end = lesser(begin + LINK_TILE, arguments.blocks[block].length);
        counts = arguments.counts + blockIdx.x * 256;
        words = shared;
    }
};

// Has `take` told the bytes of a stretch, if there is one, and gives the next's number.
template <class Take>
DEVICE u32 walk(const UnsortArguments& arguments, u32 index, Take take) {
    u32 each = arguments.stride / SPACING;
    const CodedBlock& block = arguments.blocks[index / each];
    const u32* links = arguments.links + index / each * arguments.stride;
    u32 phase = block.origin % SPACING, row = index % each * SPACING + phase;
    if (row >= block.length) return 0;
    do {
        u32 link = links[row];
        take(link % 256);
        row = link >> 8;
    } while (row % SPACING != phase);
    return row / SPACING;
}

}  // namespace

static_assert(LINK_TILE % (SPACING * STRETCH_THREADS) == 0);

// A warp for each tile.
KERNEL(bzip2_count_bytes, UnsortArguments, WARP, 16) {
    Tile tile(arguments);
    if (tile.begin >= tile.end) return;
    for (u32 byte = lane(); byte < 256; byte += WARP) tile.words[byte] = 0;
    __syncwarp();
    const u8* last = arguments.bytes + tile.block * arguments.stride;
    for (u32 row = tile.begin + 4 * lane(); row < tile.end; row += 4 * WARP) {
        u32 four = *reinterpret_cast<const u32*>(last + row);
        UNROLL
        for (u32 at = 0; at < 4; at++) {
            if (row + at < tile.end) atomicAdd(&tile.words[four >> 8 * at & 0xFF], 1u);
        }
    }
    __syncwarp();
    for (u32 byte = lane(); byte < 256; byte += WARP) tile.counts[byte] = tile.words[byte];
}

// A block of threads for each block. A tile's count of a byte becomes the first one's sorted row.
KERNEL(bzip2_place_bytes, UnsortArguments, THREADS, 4) {
    u32 tiles = (arguments.blocks[blockIdx.x].length + LINK_TILE - 1) / LINK_TILE, total = 0;
    u32* counts =
        arguments.counts + blockIdx.x * u32(arguments.stride / LINK_TILE) * 256 + threadIdx.x;
    for (u32 tile = 0; tile < tiles; tile++) total += counts[tile * 256];
    u32 row = block_scan<Sum, THREADS>(total).before;
    for (u32 tile = 0; tile < tiles; tile++) {
        u32 count = counts[tile * 256];
        counts[tile * 256] = row;
        row += count;
    }
}

// A warp for each tile.
KERNEL(bzip2_link_rows, UnsortArguments, WARP, 16) {
    Tile tile(arguments);
    if (tile.begin >= tile.end) return;
    for (u32 byte = lane(); byte < 256; byte += WARP) tile.words[byte] = tile.counts[byte];
    const u8* last = arguments.bytes + tile.block * arguments.stride;
    u32* links = arguments.links + tile.block * arguments.stride;
    for (u32 row = tile.begin + lane(); row - lane() < tile.end; row += WARP) {
        // The lanes past the end come last, so they move no other.
        u32 byte = row < tile.end ? last[row] : 0, same = lanes_with<8>(byte);
        __syncwarp();
        u32 sorted = tile.words[byte] + __popc(same & lanes_below());
        __syncwarp();
        if (same >> lane() == 1) tile.words[byte] = sorted + 1;
        if (row < tile.end) links[sorted] = row << 8 | byte;
    }
}

// A thread for each stretch.
KERNEL(bzip2_measure_stretches, UnsortArguments, STRETCH_THREADS, 16) {
    u32 index = blockIdx.x * STRETCH_THREADS + threadIdx.x, length = 0;
    u32 next = walk(arguments, index, [&](u32) { length++; });
    arguments.stretches[index] = u64(length) << 32 | next;
    arguments.places[index] = NOWHERE;
}

// A block of threads for each block. It ranks the stretches in the same way: each thread measures
// a leg of them, one puts the legs in order, and each then places its own.
KERNEL(bzip2_place_stretches, UnsortArguments, THREADS, 4) {
    __shared__ u32 lengths[THREADS], nexts[THREADS], starts[THREADS];
    CodedBlock& block = arguments.blocks[blockIdx.x];
    if (block.length == 0) return;
    u32 base = blockIdx.x * u32(arguments.stride / SPACING), origin = block.origin / SPACING;
    u32 count = (block.length - block.origin % SPACING + SPACING - 1) / SPACING;
    u32 spacing = (count + THREADS - 1) / THREADS, phase = origin % spacing;
    auto follow = [&](u32 place, bool is_known) {
        u32 number = threadIdx.x * spacing + phase;
        if (number >= count) return;
        do {
            u64 stretch = arguments.stretches[base + number];
            if (is_known) arguments.places[base + number] = place;
            place += stretch >> 32;
            number = u32(stretch);
        } while (number % spacing != phase);
        lengths[threadIdx.x] = place;
        nexts[threadIdx.x] = number / spacing;
    };
    follow(0, false);
    starts[threadIdx.x] = NOWHERE;
    __syncthreads();
    if (threadIdx.x == 0) {
        u32 place = 0;
        for (u32 leg = origin / spacing; starts[leg] == NOWHERE; leg = nexts[leg]) {
            starts[leg] = place;
            place += lengths[leg];
        }
        block.period = place;
    }
    __syncthreads();
    if (starts[threadIdx.x] != NOWHERE) follow(starts[threadIdx.x], true);
}

// A thread for each stretch.
KERNEL(bzip2_spell_stretches, UnsortArguments, STRETCH_THREADS, 16) {
    u32 index = blockIdx.x * STRETCH_THREADS + threadIdx.x, place = arguments.places[index];
    if (place == NOWHERE) return;
    Sink sink(arguments.bytes + index / u32(arguments.stride / SPACING) * arguments.stride + place);
    walk(arguments, index, [&](u32 byte) { sink.put(byte); });
    sink.flush();
}

// A block of threads for each block. It repeats a period, and flips as `cpu/randomised.rs` does.
KERNEL(bzip2_complete_blocks, UnsortArguments, THREADS, 4) {
    const CodedBlock& block = arguments.blocks[blockIdx.x];
    u8* text = arguments.bytes + blockIdx.x * arguments.stride;
    u32 period = block.period, length = block.length;
    for (u32 at = period + threadIdx.x; at < length; at += THREADS) text[at] = text[at % period];
    __syncthreads();
    if (threadIdx.x != 0 || !block.is_randomised) return;
    for (u32 gap = 1, at = arguments.gaps[0] - 2; at < length; gap++) {
        text[at] ^= 1;
        at += arguments.gaps[gap % GAP_COUNT];
    }
}
