// The group-by whose totals are all that it keeps.
#include "operators/kernels/aggregate/aggregate.cuh"

KERNEL(aggregate_rows, AggregateArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    aggregate<PLAIN_KEYS>(arguments);
}
