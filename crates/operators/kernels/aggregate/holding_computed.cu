// `holding.cu` for keys that are expressions.
#include "operators/kernels/aggregate/aggregate.cuh"

KERNEL(hold_by_expressions, HoldArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    aggregate<COMPUTED_KEYS, true>(arguments.aggregate, arguments.holding);
}
