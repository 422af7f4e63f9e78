// What `src/sort/gpu.rs` and `src/index/gpu.rs` need beside the device-wide sort and scan. Each
// thread has one item, and no thread waits for another block. The CPU's index is
// `src/index/mod.rs`.
#include "operators/kernels/offload/layout.h"
#include "collectives.cuh"

namespace {

struct WideSum {
    using Value = u64;
    static DEVICE u64 identity() { return 0; }
    static DEVICE u64 then(u64 first, u64 second) { return first + second; }
};

DEVICE u32 own_item() { return blockIdx.x * OFFLOAD_THREADS + threadIdx.x; }

// Each step can be undone, so only equal words have equal hashes.
DEVICE u64 hash_of(u64 word) {
    word *= 0x9E3779B97F4A7C15ull;
    word ^= word >> 32;
    return word * 0x9E3779B97F4A7C15ull;
}

DEVICE u32 bucket_of(const HashIndex& index, u64 hash) {
    return u32(hash >> (64 - index.bucket_bits));
}

// The first number from `start` on that fails a test, which all later ones fail too, or else `end`.
template <class Test>
DEVICE u32 partition_point(u32 start, u32 end, Test passes) {
    while (start < end) {
        u32 middle = start + (end - start) / 2;
        if (passes(middle)) {
            start = middle + 1;
        } else {
            end = middle;
        }
    }
    return start;
}

struct Entries {
    u32 start;
    u32 end;
};

DEVICE Entries entries_with(const HashIndex& index, u64 hash) {
    u32 bucket = bucket_of(index, hash);
    u32 start = index.starts[bucket];
    u32 end = index.starts[bucket + 1];
    start = partition_point(start, end, [&](u32 entry) { return index.hashes[entry] < hash; });
    end = partition_point(start, end, [&](u32 entry) { return index.hashes[entry] == hash; });
    return {start, end};
}

DEVICE Entries narrowed(const HashIndex& index, Entries entries, Inequality inequality, u32 row) {
    i64 limit = inequality.limits[row];
    bool equals_lie_below = inequality.is_upper == inequality.is_inclusive;
    u32 border = partition_point(entries.start, entries.end, [&](u32 entry) {
        i64 value = inequality.values[index.places[entry]];
        return value < limit || (equals_lie_below && value == limit);
    });
    return inequality.is_upper ? Entries{entries.start, border} : Entries{border, entries.end};
}

DEVICE Entries partners_of(const ProbeArguments& probe, u32 row) {
    Entries entries = entries_with(probe.index, hash_of(probe.words[row]));
    if (probe.inequality_count > 0) {
        entries = narrowed(probe.index, entries, probe.inequalities[0], row);
    }
    if (probe.inequality_count > 1) {
        entries = narrowed(probe.index, entries, probe.inequalities[1], row);
    }
    if (entries.start == entries.end) return entries;
    if (probe.wanted == FIRST_PARTNER) entries.end = entries.start + 1;
    if (probe.wanted == LAST_PARTNER) entries.start = entries.end - 1;
    return entries;
}

}  // namespace

KERNEL(number_rows, NumberArguments, OFFLOAD_THREADS, 1) {
    u32 row = own_item();
    if (row < arguments.count) arguments.numbers[row] = row;
}

KERNEL(gather_digits, GatherArguments, OFFLOAD_THREADS, 1) {
    u32 at = own_item();
    if (at < arguments.count) arguments.gathered[at] = arguments.digits[arguments.rows[at]];
}

KERNEL(mix_words, MixArguments, OFFLOAD_THREADS, 1) {
    u32 at = own_item();
    if (at < arguments.count) arguments.words[at] = hash_of(arguments.words[at]);
}

// Each bucket searches for its start, so a long run of empty ones is no work for a single thread.
KERNEL(find_buckets, HashIndex, OFFLOAD_THREADS, 1) {
    u32 bucket = own_item();
    if (bucket > 1u << arguments.bucket_bits) return;
    arguments.starts[bucket] = partition_point(0, arguments.count, [&](u32 entry) {
        return bucket_of(arguments, arguments.hashes[entry]) < bucket;
    });
}

KERNEL(probe_index, ProbeArguments, OFFLOAD_THREADS, 1) {
    u32 row = own_item();
    u32 count = 0;
    if (row < arguments.count) {
        Entries partners = partners_of(arguments, row);
        count = partners.end - partners.start;
        arguments.firsts[row] = partners.start;
        arguments.counts[row] = count;
    }
    u64 total = block_scan<WideSum, OFFLOAD_THREADS>(count).total;
    if (threadIdx.x == 0) atomicAdd(arguments.total, total);
}

// Each pair searches for its row, so a row with very many partners is no work for a single thread.
KERNEL(list_pairs, ListArguments, OFFLOAD_THREADS, 1) {
    u32 at = own_item();
    if (at >= arguments.count) return;
    u32 pair = arguments.first_pair + at;
    auto has_begun = [&](u32 row) { return arguments.pairs_before[row] <= pair; };
    u32 row = partition_point(0, u32(arguments.rows), has_begun) - 1;
    arguments.left[at] = row;
    arguments.right[at] =
        arguments.places[arguments.firsts[row] + (pair - arguments.pairs_before[row])];
}
