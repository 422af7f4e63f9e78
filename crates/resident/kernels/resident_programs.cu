// Runs a program on each row of some columns. The host has made each reading of a column one
// instruction, and has checked that none builds text.
#include "expr/kernels/evaluate.cuh"
#include "resident/kernels/view.cuh"

namespace {

DEVICE Value pushed(const EvaluateArguments& job, u32 row, const Instruction& instruction) {
    const Table& table = job.table;
    u32 operation = instruction.operation;
    if (operation == PUSH_CONSTANT) return Number{instruction.bits, instruction.operand};
    if (operation == PUSH_LITERAL) return Value::computed(job_text(table, instruction.operand));
    const View& view = job.slots[instruction.slot];
    u32 entry = entry_of(view, row);
    if (entry == GAP) return missing();
    if (operation == PUSH_NUMBER) {
        i64 word = word_at(view, entry);
        if (view.kind == KIND_DOUBLE) return from_double(__longlong_as_double(word));
        return Number{word * view.scale, view.kind};
    }
    Text text = text_at(view, entry);
    if (operation == PUSH_TEXT) return Value::computed(text);
    return truth(compare(text, job_text(table, instruction.operand)) & instruction.test);
}

// Writes a value that is present, and says whether the result's kind holds it.
DEVICE bool store(const EvaluateArguments& job, u32 row, Value value) {
    if (job.kind == OF_TEXTS) {
        reinterpret_cast<StoredText*>(job.results)[row] = {u64(value.bits), value.length};
        return true;
    }
    i64 word = value.bits;
    bool fits = job.kind == KIND_DOUBLE ? value.kind == KIND_DOUBLE || word == 0
                                        : scale(job.table.powers, value, job.kind, word);
    reinterpret_cast<i64*>(job.results)[row] = word;
    return fits;
}

}  // namespace

KERNEL(evaluate_columns, EvaluateArguments, ROW_THREADS, EVALUATE_BLOCKS) {
    if (threadIdx.x == 0) shared_copy<Table>() = arguments.table;
    __syncthreads();
    u32 met = 0;
    each_row(arguments.rows, [&](u32 row, bool is_row) {
        Value value = missing();
        if (is_row) {
            auto push = [&](const Instruction& own) { return pushed(arguments, row, own); };
            auto build_text = [](const Instruction&, Stack&) { return Value(bad()); };
            value = run_program(arguments.table, arguments.program, push, build_text);
            met |= value.is_present()           ? MET_VALUE
                   : value.kind == KIND_MISSING ? MET_MISSING
                                                : MET_OTHER;
        }
        if (arguments.kind == OF_TRUTHS) {
            return put_bit(reinterpret_cast<u32*>(arguments.results), row, value.is_true());
        }
        put_bit(arguments.validity, row, value.is_present());
        if (is_row && !store(arguments, row, value.is_present() ? value : Value(truth(false))))
            met |= MET_OTHER;
    });
    set_flags(arguments.met, met);
}
