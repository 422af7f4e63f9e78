// The block sort of a batch, by prefix doubling. It gives the order of `cpu/sort.rs`.
//
// All rotations are sorted by their first bytes. Those that are still tied are then sorted by their
// group and by the rank of the rotation `depth` bytes on, which doubles the depth. Rotations that
// are tied at the block's length are equal, end in the same byte, and share the first row as rank.
#include "collectives.cuh"
#include "layout.h"

namespace {

struct Ties {
    bool is_head;
    bool stays_tied;
};

DEVICE Ties ties_at(const RotationArguments& arguments, u32 index) {
    if (index >= arguments.count) return {false, false};
    u64 key = arguments.keys[index];
    bool is_head = index == 0 || arguments.keys[index - 1] != key;
    bool is_tail = index + 1 == arguments.count || arguments.keys[index + 1] != key;
    u32 length = arguments.batch.blocks[arguments.rows[index] / arguments.batch.stride].length;
    return {is_head, !(is_head && is_tail) && arguments.depth < length};
}

// The first index whose key is that of `index`.
DEVICE u32 head_of(const u64* keys, u32 index) {
    u64 key = keys[index];
    if (index == 0 || keys[index - 1] != key) return index;
    u32 low = 0;
    while (low < index) {
        u32 middle = (low + index) / 2;
        if (keys[middle] < key) {
            low = middle + 1;
        } else {
            index = middle;
        }
    }
    return low;
}

DEVICE u32 own_share() { return blockIdx.x * (THREADS / WARP) + warp(); }

}  // namespace

// A thread for each position.
KERNEL(bzip2_first_keys, RotationArguments, THREADS, 4) {
    u32 position = blockIdx.x * THREADS + threadIdx.x, stride = arguments.batch.stride;
    u32 number = position / stride, offset = position % stride;
    u32 length = arguments.batch.blocks[number].length;
    if (offset >= length) return;
    u64 key = number;
    UNROLL
    for (u32 taken = 0, at = offset; taken < FIRST_DEPTH; taken++) {
        key = key << 8 | arguments.text[number * stride + at];
        at = at + 1 == length ? 0 : at + 1;
    }
    u32 index = arguments.batch.blocks[number].start + offset;
    arguments.keys[index] = key;
    arguments.positions[index] = arguments.rows[index] = position;
}

// A warp for each share.
KERNEL(bzip2_tally_ties, RotationArguments, THREADS, 4) {
    u32 first = own_share() * WARP_SHARE, tied = 0;
    if (first >= arguments.count) return;
    for (u32 index = first + lane(); index < first + WARP_SHARE; index += WARP) {
        tied += ties_at(arguments, index).stays_tied;
    }
    tied = warp_scan<Sum>(tied);
    if (lane() == WARP - 1) arguments.tallies[own_share()] = tied;
}

// A warp for each share. It ranks every rotation, and either settles it or lists it as tied.
KERNEL(bzip2_rank_rotations, RotationArguments, THREADS, 4) {
    u32 first = own_share() * WARP_SHARE, stride = arguments.batch.stride;
    if (first >= arguments.count) return;
    u32 end = lesser(first + WARP_SHARE, arguments.count);
    u32 earlier_head = head_of(arguments.keys, first), listed = arguments.tallies[own_share()];
    for (u32 base = first; base < end; base += WARP) {
        u32 index = base + lane();
        auto [is_head, stays_tied] = ties_at(arguments, index);
        u32 heads = __ballot_sync(ALL_LANES, is_head), tied = __ballot_sync(ALL_LANES, stays_tied);
        u32 own_heads = heads & (2 * lanes_below() + 1);
        u32 after_head = index - (own_heads ? base + 31 - __clz(own_heads) : earlier_head);
        if (index < end) {
            // A group's rows are consecutive, and so are its places in the list.
            u32 position = arguments.positions[index], row = arguments.rows[index];
            arguments.ranks[position] = row % stride - after_head;
            if (stays_tied) {
                u32 place = listed + __popc(tied & lanes_below());
                arguments.tied_positions[place] = position;
                arguments.tied_rows[place] = row;
                arguments.groups[place] = place - after_head;
            } else {
                u32 wrap = position % stride ? 0 : arguments.batch.blocks[row / stride].length;
                arguments.last[row] = arguments.text[position + wrap - 1];
            }
        }
        if (heads) earlier_head = base + 31 - __clz(heads);
        listed += __popc(tied);
    }
}

// A thread for each tied rotation, whose list is now in `positions`.
KERNEL(bzip2_next_keys, RotationArguments, THREADS, 4) {
    u32 index = blockIdx.x * THREADS + threadIdx.x, stride = arguments.batch.stride;
    if (index >= arguments.count) return;
    u32 position = arguments.positions[index];
    u32 length = arguments.batch.blocks[position / stride].length;
    u32 wrap = position % stride + arguments.depth >= length ? length : 0;
    u32 rank = arguments.ranks[position + arguments.depth - wrap];
    arguments.keys[index] = u64(arguments.groups[index]) << RANK_BITS | rank;
}
