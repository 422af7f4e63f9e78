// `groupby.cu` for a profile, which counts the texts of each column.
#include "operators/kernels/aggregate/aggregate.cuh"

KERNEL(count_keys_apart, AggregateArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    aggregate<KEYS_APART>(arguments);
}
