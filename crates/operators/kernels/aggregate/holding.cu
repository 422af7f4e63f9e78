// The group-by that also holds values, for medians and quantiles. Each record of a batch has a
// place for its own.
#include "operators/kernels/aggregate/aggregate.cuh"

KERNEL(hold_rows, HoldArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    aggregate<PLAIN_KEYS, true>(arguments.aggregate, arguments.holding);
}
