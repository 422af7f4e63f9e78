// Lists the records that could be among the best, and those that only the CPU can judge. Once the
// bound has risen they are few, and the CPU ranks them. `src/top/mod.rs` must agree.
#include "convert/kernels/layout.h"
#include "table/kernels/evaluate.cuh"

namespace {

DEVICE bool is_wanted(const BestArguments& job, const Record& record) {
    bool counted = false;
    if (record.is_blank(counted)) {
        if (counted) atomicAdd(job.counts + 1, 1u);
        return false;
    }
    if (record.cells != job.table.columns) return true;
    if (job.filter.length) {
        Number passes = interpret(record, job.filter);
        if (!passes.is_true()) return passes.kind > KIND_MISSING;
    }
    Number value = evaluate(record, job.value);
    if (!value.is_present()) return value.kind > KIND_MISSING;
    i64 bits = __double_as_longlong(to_double(job.table.powers, value));
    return ((bits < 0 ? bits ^ 0x7FFFFFFFFFFFFFFF : bits) ^ job.flip) >= job.bound;
}

}  // namespace

KERNEL(list_best, BestArguments, ROW_THREADS, ROW_BLOCKS) {
    if (threadIdx.x == 0) shared_copy<Table>() = arguments.table;
    __syncthreads();
    u32 index = blockIdx.x * ROW_THREADS + threadIdx.x;
    ROLLED
    for (; index < *arguments.table.records; index += gridDim.x * ROW_THREADS) {
        Record record(arguments.table, index);
        if (!is_wanted(arguments, record)) continue;
        u32 place = atomicAdd(arguments.counts, 1u);
        if (place >= arguments.room) return;
        arguments.listed[place] = record.span();
    }
}
