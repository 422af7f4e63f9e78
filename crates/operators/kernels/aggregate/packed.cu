// The group-by of packed rows, a row to a thread. The host has checked them, so all are taken.
#include "operators/kernels/aggregate/add.cuh"
#include "operators/kernels/aggregate/groups.cuh"

namespace {

struct PackedRow {
    const u64* words;
    const u64* arena;
    u32 first_value_word;

    DEVICE PackedRow(const PackedArguments& job, u32 row) {
        // The last chunk that starts at or before the row.
        u32 low = 0, high = job.chunk_count;
        while (high - low > 1) {
            u32 middle = (low + high) / 2;
            (job.chunks[middle].first_row <= row ? low : high) = middle;
        }
        PackedChunk chunk = job.chunks[low];
        u32 values = job.aggregate.value_count;
        first_value_word = PACKED_KINDS_WORD + (values + 7) / 8;
        auto batch = reinterpret_cast<const u64*>(job.bytes);
        words = batch + chunk.rows + (row - chunk.first_row) * (first_value_word + values);
        arena = batch + chunk.arena;
    }

    DEVICE Number value(u32 index) const {
        u32 kind = u8(words[PACKED_KINDS_WORD + index / 8] >> index % 8 * 8);
        return {i64(words[first_value_word + index]), kind};
    }
};

struct PackedKey {
    const u64* all;
    u64 first, second, hash;
    u32 words;

    DEVICE PackedKey(const Store& store, const PackedRow& row) {
        bool is_in_arena = is_long(row.words[1]);
        all = is_in_arena ? row.arena + (row.words[1] & OFFSET_MASK) + 1 : row.words;
        words = is_in_arena ? u32(all[-1]) : 2;
        first = all[0], second = all[1];
        hash = is_in_arena ? row.words[0] : hash_of(store, first, second);
    }

    template <class Visit>
    DEVICE void each_later_word(Visit visit) const {
        ROLLED
        for (u32 number = 2; number < words; number++) visit(number, all[number]);
    }

    DEVICE bool is_valid() const { return true; }
};

}  // namespace

KERNEL(aggregate_packed, PackedArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    __shared__ u32 cached_groups[CACHE_WORDS];
    __shared__ u32 cached_terms[CACHED_TERMS * CACHED_TERM_WORDS];
    const AggregateArguments& job = arguments.aggregate;
    Cache cache = {job, cached_groups, cached_terms};
    if (threadIdx.x == 0) shared_copy<Store>() = job.store;
    cache.clear();

    u32 threads = gridDim.x * BLOCK_THREADS;
    u32 own_warp = (blockIdx.x * BLOCK_THREADS + threadIdx.x) / WARP;
    u32 first = job.resume ? job.cursors[own_warp] : own_warp * WARP;
    u32 noted = 0;
    bool full = false;
    ROLLED
    for (; !__any_sync(ALL_LANES, full) && first < arguments.rows; first += threads) {
        u32 index = first + lane();
        bool has_row = index < arguments.rows;
        PackedRow row(arguments, lesser(index, arguments.rows - 1));
        // The host has made room for every long key, so a group is always found.
        u32 group = has_row ? find_group(job.store, PackedKey(job.store, row), full) : NO_GROUP;
        __syncwarp();
        if (!has_row) continue;
        auto value = [&](u32 at) { return row.value(at); };
        ROLLED
        for (u32 at = 0; at < job.value_count; at++) note_fraction(job, at, value(at), noted);
        add_row(cache, value, group, full);
        hold_row(arguments.holding, job.table.powers, index, value, group);
    }
    if (full) store_fresh(&job.store.counts->stopped, 1u);
    if (lane() == 0) job.cursors[own_warp] = first;
    cache.write_back();
}
