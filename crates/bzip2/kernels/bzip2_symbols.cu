// From the last columns to symbols. Its twin is `cpu/symbols.rs`.
//
// The move-to-front list at any place is the bytes in the order of their last use. So a scan of
// those times gives each piece its list, and all pieces are then coded at once.
#include "collectives.cuh"
#include "items.cuh"
#include "layout.h"
#include "recent.cuh"

namespace {

// A byte at offset n has the stamp SEEN + n. Below that come the bytes still to be seen, and then
// those that never are, each in order. The first of all counts as seen just before the block.
constexpr u32 SEEN = 512;

struct Piece {
    PlainBlock& block;
    u32 first_of_block;  // the number of the block's first piece
    u32 offset;          // within the block
};

DEVICE Piece piece_of(const PlainBatch& batch, u32 number) {
    u32 pieces = batch.stride / PIECE;
    return {batch.blocks[number / pieces], number - number % pieces, number % pieces * PIECE};
}

// Writes a run's length in the digits 1 and 2, lowest first.
DEVICE u32 write_run(u32 length, u16* out) {
    u32 count = 0;
    for (u32 bits = length + 1; bits > 1; bits /= 2) out[count++] = bits % 2;
    return count;
}

}  // namespace

// A block of threads for each piece. It finds each byte's last use within the piece.
KERNEL(bzip2_stamp_pieces, SymbolArguments, THREADS, 4) {
    __shared__ u32 stamps[256];
    auto [block, first_of_block, offset] = piece_of(arguments.batch, blockIdx.x);
    const u8* last = arguments.last + first_of_block * PIECE;
    u32 end = lesser(offset + PIECE, block.length);
    stamps[threadIdx.x] = 0;
    __syncthreads();
    for (u32 at = offset + threadIdx.x; at < end; at += THREADS) {
        if (at + 1 == end || last[at + 1] != last[at]) atomicMax(&stamps[last[at]], SEEN + at);
    }
    __syncthreads();
    arguments.stamps[blockIdx.x * 256 + threadIdx.x] = stamps[threadIdx.x];
}

// A block of threads for each block. The stamps become those of the last use before each piece.
KERNEL(bzip2_carry_stamps, SymbolArguments, THREADS, 4) {
    u32 pieces = arguments.batch.stride / PIECE, byte = threadIdx.x;
    u32* stamps = arguments.stamps + blockIdx.x * pieces * 256 + byte;
    bool is_used = false;
    for (u32 piece = 0; piece < pieces && !is_used; piece++) is_used = stamps[piece * 256] != 0;
    u32 used = warp_scan<Sum>(u32(is_used) << (31 - lane()));
    if (lane() == WARP - 1) arguments.batch.blocks[blockIdx.x].used[warp()] = used;
    bool is_least = block_scan<Sum, THREADS>(is_used).before == 0 && is_used;
    u32 latest = is_least ? SEEN - 1 : (is_used ? SEEN : 256) - 1 - byte;
    for (u32 piece = 0; piece < pieces; piece++) {
        u32 own = stamps[piece * 256];
        stamps[piece * 256] = latest;
        latest = greater(latest, own);
    }
}

// A block of threads for each piece. It sorts the bytes by their stamps, which all differ.
KERNEL(bzip2_list_pieces, SymbolArguments, THREADS, 4) {
    __shared__ u32 stamps[256];
    u32 own = stamps[threadIdx.x] = arguments.stamps[blockIdx.x * 256 + threadIdx.x], rank = 0;
    __syncthreads();
    for (u32 byte = 0; byte < 256; byte++) rank += stamps[byte] > own;
    arguments.lists[blockIdx.x * 256 + rank] = threadIdx.x;
    // The front byte came right after the second one's last use, and has had rank 0 since.
    if (rank == 1) arguments.run_starts[blockIdx.x] = own >= SEEN - 1 ? own + 2 - SEEN : 0;
}

// A thread for each piece. A run is written by the piece in which it ends.
KERNEL(bzip2_rank_pieces, SymbolArguments, PIECE_THREADS, 4) {
    u32 number = blockIdx.x * PIECE_THREADS + threadIdx.x;
    if (number >= arguments.batch.count * (arguments.batch.stride / PIECE)) return;
    auto [block, first_of_block, offset] = piece_of(arguments.batch, number);
    const u8* last = arguments.last + first_of_block * PIECE;
    u16* out = arguments.staged + number * PIECE_ROOM;
    Recent recent;
    recent.load(arguments.lists + number * 256);
    u32 length = block.length, run_start = arguments.run_starts[number], count = 0;
    Source<u8> source(last + offset);
    ROLLED
    for (u32 at = offset, previous = recent.front(); at < lesser(offset + PIECE, length); at++) {
        u32 byte = source.next();
        if (byte == previous) continue;
        previous = byte;
        count += write_run(at - run_start, out + count);
        out[count++] = recent.rank_of(previous) + 1;
        run_start = at + 1;
    }
    if (length / PIECE == offset / PIECE) {
        count += write_run(length - run_start, out + count);
        u32 used = 0;
        for (u32 word : block.used) used += __popc(word);
        out[count++] = used + 1;
    }
    arguments.counts[number] = count;
}

// A block of threads for each piece. It closes the gaps between the pieces' symbols.
KERNEL(bzip2_join_pieces, SymbolArguments, PIECE_THREADS, 4) {
    auto [block, first_of_block, offset] = piece_of(arguments.batch, blockIdx.x);
    u32 start = arguments.counts[blockIdx.x] - arguments.counts[first_of_block];
    u32 count = arguments.counts[blockIdx.x + 1] - arguments.counts[blockIdx.x];
    u16* out = arguments.symbols + first_of_block * PIECE + start;
    for (u32 at = threadIdx.x; at < count; at += PIECE_THREADS) {
        out[at] = arguments.staged[blockIdx.x * PIECE_ROOM + at];
    }
    if (threadIdx.x == 0 && block.length / PIECE == offset / PIECE) block.symbols = start + count;
}
