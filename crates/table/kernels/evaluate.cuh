// Runs a program on one row. `src/cpu/evaluate.rs` must agree.
#pragma once
#include "table/kernels/parse.cuh"

DEVICE void note(u32* flags, u32 bits) {
    if (~load_fresh(flags) & bits) atomicOr(flags, bits);
}

DEVICE Number pushed(const Record& record, const Instruction& instruction) {
    const Table& table = record.table;
    u32 operation = instruction.operation;
    if (operation == PUSH_CONSTANT) return {instruction.bits, instruction.operand};
    Text text = record.cell(instruction.slot);
    if (operation == PUSH_IS_EMPTY) return truth(text.length == 0);
    if (operation >= PUSH_TEXT_TEST) {
        bool literal = operation == PUSH_TEXT_TEST;
        Text other =
            literal ? job_text(table, instruction.operand) : record.cell(instruction.operand);
        if (text.length == 0 || (other.length == 0 && !literal)) return missing();
        return truth(compare(text, other) & instruction.test);
    }
    Number number = parse(table.powers, text);
    if (operation == PUSH_GUESSED && number.kind == KIND_BAD) {
        note(table.seen + instruction.slot, SAW_TEXT);
        return truth(false);
    }
    if (operation == PUSH_GUESSED && number.kind == KIND_MISSING && number.bits) {
        note(table.seen + instruction.slot, SAW_WORD);
    }
    return number;
}

// The top of the stack stays in registers.
OUTLINED Number interpret(Row row, Span program) {
    const Table& table = shared_copy<Table>();
    Record record(table, row);
    i64 stacked_bits[STACK_VALUES];
    u8 stacked_kinds[STACK_VALUES];
    u32 height = 0;
    Number top = missing();
    ROLLED
    for (u32 at = program.start; at < program.start + program.length; at++) {
        const Instruction& instruction = table.instructions[at];
        u32 operation = instruction.operation;
        if (operation < NEGATE) {
            stacked_bits[height] = top.bits, stacked_kinds[height++] = u8(top.kind);
            top = pushed(record, instruction);
        } else if (operation == IS_MISSING) {
            if (top.kind <= KIND_MISSING) top = truth(top.kind == KIND_MISSING);
        } else if (operation == NOT) {
            if (top.is_present()) top = truth(top.bits == 0);
        } else {
            Number left = {0, 0};
            if (operation != NEGATE) height--, left = {stacked_bits[height], stacked_kinds[height]};
            operation = operation == NEGATE ? SUBTRACT : operation;
            top = binary(table.powers, operation, instruction.test, left, top);
        }
    }
    return top;
}

// A value of a kind above KIND_MISSING means that the CPU must take the row.
DEVICE Number evaluate(const Record& record, Span program) {
    const Instruction& first = record.table.instructions[program.start];
    if (program.length > 1 || first.operation != PUSH_NUMBER) return interpret(record, program);
    return parse(record.table.powers, record.cell(first.slot));
}
