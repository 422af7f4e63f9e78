// Lists the records that a filter may keep, for a job whose rest only the CPU can do. It lists any
// doubtful one too, so the CPU words the errors. `src/sifting.rs` is its host side.
#include "expr/kernels/evaluate.cuh"

namespace {

DEVICE bool is_for_the_cpu(const SiftArguments& job, const Record& record) {
    RecordKind kind = record.kind();
    if (kind == EMPTY_ROW) atomicAdd(&job.counts->blank_rows, 1u);
    if (kind != ROW) return kind == IRREGULAR;
    if (!passes_checks(record)) return true;
    ROLLED
    for (u32 test = 0; test < job.test_count; test++) {
        Number passes = interpret(record, job.tests[test]);
        if (passes.is_present() && !passes.is_true()) return false;
        // A missing side of an `and` leaves the others to find a fault.
        if (passes.kind == KIND_MISSING && job.is_whole_filter) return false;
    }
    return true;
}

}  // namespace

KERNEL(sift_records, SiftArguments, SIFT_THREADS, SIFT_BLOCKS) {
    if (threadIdx.x == 0) shared_copy<Table>() = arguments.table;
    __syncthreads();
    u32 index = blockIdx.x * SIFT_THREADS + threadIdx.x;
    ROLLED
    for (; index < *arguments.table.records; index += gridDim.x * SIFT_THREADS) {
        Record record(arguments.table, index);
        if (!is_for_the_cpu(arguments, record)) continue;
        u32 place = atomicAdd(&arguments.counts->listed, 1u);
        if (place >= arguments.room) return;
        arguments.listed[place] = record.span();
    }
}
