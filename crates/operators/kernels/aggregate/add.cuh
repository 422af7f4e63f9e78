// Adds a row to its group, whatever it was read from. `value` gives each of its arguments.
#pragma once
#include "operators/kernels/aggregate/totals.cuh"

DEVICE bool is_at_home(const AggregateArguments& job, u32 index, Number value, i64& digits) {
    bool fits = scale(job.table.powers, value, job.values[index].places, digits);
    return fits && u64(digits) - (SIGN - 1) > 1;
}

template <class Getter>
DEVICE void add_row(const Cache& cache, Getter value, u32 group, bool& full) {
    const AggregateArguments& job = cache.job;
    Totals totals = cache.totals_of(group);
    totals.count(ROWS_WORD);
    ROLLED
    for (u32 at = 0; at < job.store.measures; at++) {
        const Measure& measure = job.measures[at];
        Number x = value(measure.x), y = x;
        i64 x_digits, y_digits = 0;
        bool at_home = is_at_home(job, measure.x, x, x_digits);
        if (measure.y != measure.x) {
            y = value(measure.y);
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

// Reports an argument that is not an integer. `noted` has a bit for each of the first arguments
// that this thread has reported.
DEVICE void note_fraction(const AggregateArguments& job, u32 index, Number value, u32& noted) {
    u32 bit = index < 32 ? 1u << index : 0;
    if (value.kind == 0 || !value.is_present() || noted & bit) return;
    if (!load_fresh(job.fractional + index)) atomicOr(job.fractional + index, SAW_FRACTION);
    noted |= bit;
}

// Keeps the values of a row that medians and quantiles need.
template <class Getter>
DEVICE void hold_row(const Holding& holding, const u64* powers, u32 row, Getter value, u32 group) {
    ROLLED
    for (u32 at = 0; at < holding.count; at++) {
        Number number = value(holding.held[at]);
        if (!number.is_present()) continue;
        u64 place = u64(at) * holding.stride + row;
        bool is_integer = number.kind == 0;
        holding.tags[place] = (group + 1) | (is_integer ? 0 : HELD_DOUBLE);
        holding.words[place] =
            is_integer ? number.bits : __double_as_longlong(to_double(powers, number));
    }
}
