// Filters, parses and aggregates a scanned batch in one pass, a row to a thread.
//
// Nothing is changed for a row until it is known to be good. Any other row is deferred to the CPU,
// which works out its hard number or words its error, so errors are the same on every device.
#pragma once
#include "groupby/kernels/keys.cuh"
#include "groupby/kernels/totals.cuh"

namespace {

// A row's first values are kept between their check and their use. Later ones are worked out twice.
constexpr u32 KEPT_VALUES = 16;

enum Verdict { SKIP, TAKE, DEFER };

struct Values {
    i64 bits[KEPT_VALUES];
    u8 kinds[KEPT_VALUES];

    DEVICE Number get(const AggregateArguments& job, const Record& record, u32 index) const {
        if (index < KEPT_VALUES) return {bits[index], kinds[index]};
        return interpret(record, job.values[index].program);
    }
};

// `noted` has a bit for each of the first values that this thread has reported as fractional.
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
        u32 bit = index < 32 ? 1u << index : 0;
        if (value.kind != 0 && value.is_present() && !(noted & bit)) {
            note(job.fractional + index, 1);
            noted |= bit;
        }
    }
    return verdict;
}

DEVICE bool is_at_home(const AggregateArguments& job, u32 index, Number value, i64& digits) {
    bool fits = scale(job.table.powers, value, job.values[index].places, digits);
    return fits && u64(digits) - (SIGN - 1) > 1;
}

DEVICE void add_row(const Cache& cache, const Record& record, const Values& values, u32 group,
                    bool& full) {
    const AggregateArguments& job = cache.job;
    Totals totals = cache.totals_of(group);
    totals.count(ROWS_WORD);
    ROLLED
    for (u32 at = 0; at < job.store.measures; at++) {
        const Measure& measure = job.measures[at];
        Number x = values.get(job, record, measure.x), y = x;
        i64 x_digits, y_digits = 0;
        bool at_home = is_at_home(job, measure.x, x, x_digits);
        if (measure.y != measure.x) {
            y = values.get(job, record, measure.y);
            at_home &= is_at_home(job, measure.y, y, y_digits);
        }
        if (at_home) {
            totals.add_at_home(measure, x_digits, y_digits);
        } else if (!x.is_present() || !y.is_present()) {
            totals.count(measure.missing);
        } else {
            ROLLED
            for (u32 part = 0; part < PARTS; part++) {
                if (measure.words[part]) full |= add_term(cache.terms, group, at, part, x, y);
            }
        }
    }
}

DEVICE bool has_good_keys(const AggregateArguments& job, const Record& record, Spare& spare) {
    ROLLED
    for (u32 key = 0; key < job.key_count; key++) {
        if (text_of(record, job.key_programs[key], TYPE_TEXT, spare).kind > KIND_MISSING)
            return false;
    }
    return true;
}

struct HoldNothing {
    DEVICE void operator()(u32, const Record&, const Values&, u32) const {}
};

// `hold` is given each row that is taken: its number in the batch, its values and its group.
template <bool COMPUTED_KEYS, class Hold = HoldNothing>
DEVICE void aggregate(const AggregateArguments& arguments, Hold hold = {}) {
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
        if (COMPUTED_KEYS && verdict == TAKE && !has_good_keys(arguments, record, spare))
            verdict = DEFER;
        // The lanes part in each step's loops, and are brought together for the next.
        __syncwarp();
        u32 group = verdict == TAKE ? Key<COMPUTED_KEYS>(arguments, record, &spare).find_group(full)
                                    : NO_GROUP;
        __syncwarp();
        if (group != NO_GROUP) {
            add_row(cache, record, values, group, full);
            hold(first + lane(), record, values, group);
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
