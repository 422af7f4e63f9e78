// The inverse of the block sort, by list ranking. It gives what `cpu/unsort.rs` gives.
//
// A stable sort of a last column links each row to that of the rotation a byte later, and the walk
// from the origin spells the block. Threads measure the stretches between evenly spaced rows, one
// thread puts those in order, and then all spell their own. The links are a permutation whatever
// the column holds, so every walk comes round.
#include "layout.h"

namespace {

constexpr u32 MOST_STRETCHES = MOST_BLOCK_BYTES / SPACING + 1;
// A measured stretch is its length above these bits, and the number of the next.
constexpr u32 STRETCH_BITS = 12;
static_assert(MOST_STRETCHES <= 1 << STRETCH_BITS && MOST_BLOCK_BYTES < 1 << (32 - STRETCH_BITS));
// The place of a stretch that the walk from the origin never reaches.
constexpr u32 NOWHERE = ~0u;

// Has `take` told the bytes of this thread's stretch, if there is one, and gives the next's number.
template <class Take>
DEVICE u32 walk(const UnsortArguments& arguments, u32 index, Take take) {
    const CodedBlock& block = arguments.blocks[index / arguments.stretch_room];
    const u32* links = arguments.links + block.start;
    u32 phase = block.origin % SPACING, row = index % arguments.stretch_room * SPACING + phase;
    if (row >= block.length) return 0;
    do {
        u32 link = links[row];
        take(u8(link));
        row = link >> 8;
    } while (row % SPACING != phase);
    return row / SPACING;
}

}  // namespace

static_assert(SPACING == THREADS);

// A block of threads for each stretch that there is room for, so a thread for each row.
KERNEL(bzip2_key_columns, UnsortArguments, THREADS, 4) {
    u32 number = blockIdx.x / arguments.stretch_room;
    u32 row = blockIdx.x % arguments.stretch_room * THREADS + threadIdx.x;
    if (row >= arguments.blocks[number].length) return;
    u32 index = arguments.blocks[number].start + row, byte = arguments.bytes[index];
    arguments.keys[index] = number << 8 | byte;
    arguments.links[index] = row << 8 | byte;
}

// A thread for each stretch.
KERNEL(bzip2_measure_stretches, UnsortArguments, THREADS, 4) {
    u32 index = blockIdx.x * THREADS + threadIdx.x, length = 0;
    if (index >= arguments.count * arguments.stretch_room) return;
    u32 next = walk(arguments, index, [&](u8) { length++; });
    arguments.stretches[index] = length << STRETCH_BITS | next;
}

// A block of threads for each block. Each stretch becomes its place in the text.
KERNEL(bzip2_place_stretches, UnsortArguments, THREADS, 4) {
    __shared__ u32 measured[MOST_STRETCHES];
    CodedBlock& block = arguments.blocks[blockIdx.x];
    u32* stretches = arguments.stretches + blockIdx.x * arguments.stretch_room;
    for (u32 number = threadIdx.x; number < arguments.stretch_room; number += THREADS) {
        measured[number] = stretches[number];
        stretches[number] = NOWHERE;
    }
    __syncthreads();
    if (threadIdx.x != 0 || block.length == 0) return;
    u32 first = block.origin / SPACING, number = first, place = 0;
    do {
        stretches[number] = place;
        place += measured[number] >> STRETCH_BITS;
        number = measured[number] % (1 << STRETCH_BITS);
    } while (number != first);
    block.period = place;
}

// A thread for each stretch.
KERNEL(bzip2_spell_stretches, UnsortArguments, THREADS, 4) {
    u32 index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= arguments.count * arguments.stretch_room) return;
    u32 place = arguments.stretches[index];
    if (place == NOWHERE) return;
    u8* out = arguments.bytes + arguments.blocks[index / arguments.stretch_room].start + place;
    walk(arguments, index, [&](u8 byte) { *out++ = byte; });
}

// A block of threads for each block. It repeats a period, and flips as `cpu/randomised.rs` does.
KERNEL(bzip2_complete_blocks, UnsortArguments, THREADS, 4) {
    const CodedBlock& block = arguments.blocks[blockIdx.x];
    u8* text = arguments.bytes + block.start;
    u32 period = block.period, length = block.length;
    for (u32 at = period + threadIdx.x; at < length; at += THREADS) text[at] = text[at % period];
    __syncthreads();
    if (threadIdx.x != 0 || !block.is_randomised) return;
    for (u32 gap = 1, at = arguments.gaps[0] - 2; at < length; gap++) {
        text[at] ^= 1;
        at += arguments.gaps[gap % GAP_COUNT];
    }
}
