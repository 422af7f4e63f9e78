// The kernels that work on the groups and the held values, whatever their rows were.
#include "collectives.cuh"
#include "operators/kernels/aggregate/groups.cuh"

// Fills an empty index with the store's entries.
KERNEL(index_groups, Store, BLOCK_THREADS, RESIDENT_BLOCKS) {
    u32 group = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (group >= arguments.counts->groups) return;
    const u64* entry = arguments.entries + u64(group) * arguments.stride;
    u64 hash = is_long(entry[1]) ? entry[0] : hash_of(arguments, entry[0], entry[1]);
    u64 held = hash >> 32 << 32 | (group + 1);
    u32 at = u32(hash);
    while (atomicCAS(arguments.index + (at & arguments.index_mask), 0ull, held) != 0) at++;
}

// Once all groups are known, moves each held value to its group's segment. `src/aggregate/held`
// must agree.
KERNEL(place_values, PlaceArguments, PLACE_THREADS, 4) {
    u32 own = blockIdx.x * PLACE_THREADS + threadIdx.x;
    u32 tag = own < arguments.count ? arguments.tags[own] : 0;
    u32 present = __ballot_sync(ALL_LANES, tag != 0);
    if (present == 0) return;
    u32 segment = tag ? arguments.segments[(tag & ~HELD_DOUBLE) - 1] : 0;
    // The lanes of the first lane's segment take their places together, as all do with one group.
    u32 leader = __ffs(present) - 1;
    bool follows = __shfl_sync(ALL_LANES, segment, leader) == segment && tag != 0;
    u32 followers = __ballot_sync(ALL_LANES, follows);
    u64 place = 0;
    if (lane() == leader || (tag != 0 && !follows))
        place = atomicAdd(arguments.cursors + segment, u64(follows ? __popc(followers) : 1));
    u64 first = __shfl_sync(ALL_LANES, place, leader);
    if (follows) place = first + __popc(followers & lanes_below());
    if (tag == 0) return;
    i64 word = arguments.words[own];
    if (arguments.fractional) {
        if (!(tag & HELD_DOUBLE)) word = __double_as_longlong(double(word));
        if (word < 0) word ^= ~0ull >> 1;
    } else if (tag & HELD_DOUBLE) {
        word = i64(__longlong_as_double(word));
    }
    arguments.placed[place] = word;
}
