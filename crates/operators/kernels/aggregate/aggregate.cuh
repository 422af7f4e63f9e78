// Filters, parses and aggregates a scanned batch in one pass, a row to a thread.
//
// Nothing is changed for a row until it is known to be good. Any other row is deferred to the CPU,
// which works out its hard number or words its error, so errors are the same on every device.
#pragma once
#include "operators/kernels/aggregate/keys.cuh"
#include "operators/kernels/aggregate/add.cuh"
#include "operators/kernels/aggregate/apart.cuh"

namespace {

// A row's first values are kept between their check and their use. Later ones are worked out twice.
constexpr u32 KEPT_VALUES = 16;

enum Keys { PLAIN_KEYS, COMPUTED_KEYS, KEYS_APART };
enum Verdict { SKIP, TAKE, DEFER };

struct Values {
    i64 bits[KEPT_VALUES];
    u8 kinds[KEPT_VALUES];

    DEVICE Number get(const AggregateArguments& job, const Record& record, u32 index) const {
        if (index < KEPT_VALUES) return {bits[index], kinds[index]};
        return interpret(record, job.values[index].program);
    }
};

DEVICE Verdict check_row(const AggregateArguments& job, const Record& record, Values& values,
                         u32& noted) {
    RecordKind kind = record.kind();
    if (kind == EMPTY_ROW) atomicAdd(&job.store.counts->blank_rows, 1ull);
    if (kind != ROW) return kind == IRREGULAR ? DEFER : SKIP;
    if (job.filter.length) {
        Number passes = interpret(record, job.filter);
        if (!passes.is_true()) return passes.kind > KIND_MISSING ? DEFER : SKIP;
    }
    Verdict verdict = TAKE;
    ROLLED
    for (u32 index = 0; index < job.value_count; index++) {
        Number value = evaluate(record, job.values[index].program);
        if (index < KEPT_VALUES)
            values.bits[index] = value.bits, values.kinds[index] = u8(value.kind);
        if (value.kind > KIND_MISSING) verdict = DEFER;
        note_fraction(job, index, value, noted);
    }
    return verdict;
}

DEVICE bool has_good_keys(const AggregateArguments& job, const Record& record, Spare& spare) {
    ROLLED
    for (u32 key = 0; key < job.key_count; key++) {
        if (text_of(record, job.key_programs[key], TYPE_TEXT, spare).kind > KIND_MISSING)
            return false;
    }
    return true;
}

template <Keys KEYS, bool HOLDS = false>
DEVICE void aggregate(const AggregateArguments& arguments, const Holding& holding = {}) {
    __shared__ u32 cached_groups[CACHE_WORDS];
    __shared__ u32 cached_terms[CACHED_TERMS * CACHED_TERM_WORDS];
    Cache cache = {arguments, cached_groups, cached_terms};
    if (threadIdx.x == 0) {
        shared_copy<Table>() = arguments.table;
        shared_copy<Store>() = arguments.store;
    }
    cache.clear();

    Counts* counts = arguments.store.counts;
    u32 records = *arguments.table.records, threads = gridDim.x * BLOCK_THREADS;
    u32 own_warp = (blockIdx.x * BLOCK_THREADS + threadIdx.x) / WARP;
    u32 first = arguments.resume ? arguments.cursors[own_warp] : own_warp * WARP;
    u32 noted = 0;
    bool full = false;
    ROLLED
    for (; !__any_sync(ALL_LANES, full) && first < records; first += threads) {
        Record record(arguments.table, lesser(first + lane(), records - 1));
        Values values;
        Verdict verdict =
            first + lane() < records ? check_row(arguments, record, values, noted) : SKIP;
        Spare spare;
        if (KEYS == COMPUTED_KEYS && verdict == TAKE && !has_good_keys(arguments, record, spare))
            verdict = DEFER;
        // The lanes part in each step's loops, and are brought together for the next.
        __syncwarp();
        u32 group = NO_GROUP;
        if (verdict == TAKE && KEYS == KEYS_APART) {
            verdict = count_apart(cache, record, spare, full) ? SKIP : DEFER;
        } else if (verdict == TAKE) {
            Key<KEYS == COMPUTED_KEYS> key(arguments, record, &spare);
            group = find_group(arguments.store, key, full);
        }
        __syncwarp();
        if (group != NO_GROUP) {
            auto value = [&](u32 index) { return values.get(arguments, record, index); };
            add_row(cache, value, group, full);
            if (HOLDS) hold_row(holding, arguments.table.powers, first + lane(), value, group);
        } else if (verdict != SKIP) {
            u32 place = atomicAdd(&counts->deferred, 1u);
            arguments.deferred[place] = record.span();
            full |= place >= threads;
        }
    }
    if (full) store_fresh(&counts->stopped, 1u);
    if (lane() == 0) arguments.cursors[own_warp] = first;
    cache.write_back();
}

}  // namespace
