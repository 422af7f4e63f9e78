// The group-by whose totals are all that it keeps.
#include "groupby/kernels/aggregate.cuh"

KERNEL(aggregate_rows, AggregateArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    aggregate<false>(arguments);
}
KERNEL(aggregate_by_expressions, AggregateArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    aggregate<true>(arguments);
}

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
