// Takes rows down one tree, a row to a thread. Trees come one launch after another, so a row's
// totals are added in the same order as in `src/cpu/apply.rs`.
#include "choices.cuh"

KERNEL(apply_tree, ApplyArguments, APPLY_THREADS, 4) {
    u32 row = blockIdx.x * APPLY_THREADS + threadIdx.x, leaf = 0;
    if (row >= arguments.rows) return;
    const u32* values = arguments.values + u64(row) * arguments.features;
    for (u32 at = 0, size = arguments.split_count; size > 0;) {
        Split split = arguments.splits[at];
        u32 key = forest::key_of_feature(values[split.feature & ~MISSING_LEFT]);
        bool left = forest::sends_left(split, key);
        u32 passed = left ? 0 : split.left + 1;
        size = left ? split.left : size - passed;
        at += left ? 1 : passed, leaf += passed;
    }
    double* totals = reinterpret_cast<double*>(arguments.totals) + u64(row) * arguments.width;
    if (arguments.width == 0) {
        arguments.leaves[row * arguments.trees] = leaf;
    } else if (arguments.is_regression) {
        double mean = __longlong_as_double(arguments.means[leaf]);
        if (arguments.is_first) totals[0] = mean;
        totals[1] += mean - totals[0];
    } else if (u32 held = arguments.classes[leaf]; held < MIXED) {
        totals[held] += 1;
    } else {
        for (const Share* share = arguments.shares + (held - MIXED);; share++) {
            totals[share->label] += __longlong_as_double(share->share);
            if (share->last) break;
        }
    }
}
