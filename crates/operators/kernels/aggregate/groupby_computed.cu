// `groupby.cu` for keys that are expressions. It is a module of its own, since each takes seconds
// to compile and a job needs only one.
#include "operators/kernels/aggregate/aggregate.cuh"

KERNEL(aggregate_by_expressions, AggregateArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    aggregate<COMPUTED_KEYS>(arguments);
}
