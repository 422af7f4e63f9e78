// Runs a program on one row. `src/evaluate` must agree.
//
// A value of a kind above KIND_MISSING means that the CPU must take the row.
#pragma once
#include "expr/kernels/matches.cuh"
#include "expr/kernels/partners.cuh"

// A number, or a text whose address is in the number's bits. Beware that `?:` between one of these
// and a Number drops the length.
struct Value : Number {
    u32 length = 0;

    DEVICE Value(Number number) : Number(number) {}
    DEVICE Value(Text text)
        : Number{i64(text.bytes), text.length ? 0 : KIND_MISSING}, length(text.length) {}

    // A computed text is present even if it is empty, unlike a cell.
    static DEVICE Value computed(Text text) {
        Value value = text;
        value.kind = 0;
        return value;
    }

    DEVICE Text text() const { return {reinterpret_cast<const u8*>(bits), length}; }
};

DEVICE Number bad() { return {0, KIND_BAD}; }

DEVICE void note(u32* flags, u32 bits) {
    if (~load_fresh(flags) & bits) atomicOr(flags, bits);
}

DEVICE Value pushed(const Record& record, const Instruction& instruction) {
    const Table& table = record.table;
    u32 operation = instruction.operation;
    if (operation == PUSH_CONSTANT) return Number{instruction.bits, instruction.operand};
    if (operation == PUSH_INDEX) {
        u32 number = record.item->cells[INDEX_COLUMN - ITEM_COLUMN].length;
        return number ? Number{number, 0} : missing();
    }
    if (operation == PUSH_LITERAL) return Value::computed(job_text(table, instruction.operand));
    Text text = record.cell(instruction.slot);
    if (operation == PUSH_TEXT || text.length == 0)
        return text.length ? Value(text) : Value(missing());
    if (operation == PUSH_TEXT_TEST && instruction.bits && !is_utf8(text)) return bad();
    if (operation == PUSH_TEXT_TEST)
        return truth(compare(text, job_text(table, instruction.operand)) & instruction.test);
    const Notation& notation = table.slots[instruction.slot].notation;
    Number number = parse(table.powers, notation, text);
    if (operation == PUSH_NUMBER) {
        if (!instruction.operand || !number.is_present()) return number;
        if (instruction.bits && number.kind) return bad();
        bool is_kept = keeps(notation.point, instruction.operand, instruction.test, text, number);
        return is_kept ? number : bad();
    }
    if (number.kind == KIND_BAD) {
        note(table.seen + instruction.slot, SAW_TEXT);
        return truth(false);
    }
    if (number.kind == KIND_MISSING && number.bits) note(table.seen + instruction.slot, SAW_WORD);
    return number;
}

// The value of text that is not of the type that is needed: missing if it is `NA` or its kin.
DEVICE Number unread(const u64* powers, Text text) {
    return text.length == 0 || parse_any(powers, text).kind == KIND_MISSING ? missing() : bad();
}

// An operation on a value that is present.
OUTLINED Value unary(const Instruction& instruction, Value value) {
    const Table& table = shared_copy<Table>();
    const u64* powers = table.powers;
    Text text = value.text();
    switch (instruction.operation) {
        case ABS:
            if (value.bits >= 0) return value;
            [[fallthrough]];
        case NEGATE:
            return binary(powers, SUBTRACT, 0, {0, 0}, value);
        case FLOOR:
            return floor_of(powers, value);
        case ROUND:
            return rounded(powers, value, i32(instruction.bits));
        case TO_INTEGER:
            return make_whole(powers, value) ? value : bad();
        case TO_DOUBLE:
            return from_double(to_double(powers, value));
        case TO_TIME: {
            Number time = rounded(powers, value, 0);
            return time.kind == 0 && time.bits >= FIRST_TIME && time.bits <= LAST_TIME ? time
                                                                                       : bad();
        }
        case TIME_PART:
            return Number{time_part(value.bits, instruction.operand), 0};
        case TIME_FLOOR:
            return Number{time_floor(value.bits, instruction.operand), 0};
        case READ_NUMBER:
            return text.length ? parse_marked(powers, {'.', ',', 0, 0, 1, 0}, text) : missing();
        case READ_BOOL: {
            Text word = trim(text);
            u32 least_length = instruction.test ? sizeof("true") - 1 : 1;
            if (word.length < least_length || word.length > 8) return unread(powers, text);
            switch (packed_in_lower_case(word)) {
                case packed("true"):
                case packed("t"):
                case packed("yes"):
                case packed("y"):
                case packed("1"):
                    return truth(true);
                case packed("false"):
                case packed("f"):
                case packed("no"):
                case packed("n"):
                case packed("0"):
                    return truth(false);
                default:
                    return unread(powers, text);
            }
        }
        case READ_TIME: {
            Number time = read_time(text, job_text(table, instruction.operand));
            return time.kind && !(time.kind & ~instruction.test) ? Number{time.bits, 0}
                                                                 : unread(powers, text);
        }
        case TRIM:
            return Value::computed(trim(text));
        case LENGTH:
            return Number{instruction.operand == OF_BYTES ? text.length : characters(text), 0};
        case PROBE:
            return truth(value.kind ||
                         may_have_key(job_text(table, instruction.operand), value.bits));
        case FIND_ROW:
            return find_row(table, instruction, value, text);
        case FETCH: {
            PartnerColumn column(table, instruction.operand);
            u64 word = column.words[value.bits];
            if (word == MISSING_WORD) return missing();
            if (instruction.test == OF_TEXTS) return Value::computed(column.text(value.bits));
            return Number{i64(word), instruction.test};
        }
        case MATCH: {
            const u16* cases = instruction.test ? job_table(table, instruction.bits) : nullptr;
            u32 verdict = walk_states(job_table(table, instruction.operand), cases, text);
            if (verdict == STATE_UNDECIDED) return Number{0, KIND_HARD};
            return truth(verdict == STATE_MATCHES);
        }
        default:
            return Number{0, KIND_HARD};
    }
}

// An operation on two or three values, other than arithmetic. With two, the last is given twice.
OUTLINED Value combine(u32 operation, u32 test, Value a, Value b, Value c) {
    if (operation == COALESCE) return a.kind == KIND_MISSING ? b : a;
    if (operation == CHOOSE) return b.kind > KIND_MISSING ? b : b.is_true() ? c : a;
    u32 worst = greater(greater(a.kind, b.kind), c.kind);
    if (worst > KIND_DOUBLE) return Number{0, worst};
    if (operation == TEXT_TEST) return truth(compare(a.text(), b.text()) & test);
    if (operation == LIKE) return truth(like(a.text(), b.text()));
    if (operation == HAS_PART) return truth(has_part(a.text(), b.text(), test));
    if (operation != SUBSTRING) return Number{0, KIND_HARD};
    auto whole = [](Number number) {
        return i64(greater(-1e15, lesser(to_double(shared_copy<Table>().powers, number), 1e15)));
    };
    return Value::computed(substring(a.text(), whole(b), whole(c)));
}

DEVICE bool builds_text(u32 operation) {
    return (operation >= WRITE_TEXT && operation <= FOLD_CASE) || operation == CONCATENATE ||
           operation == REPLACE;
}

// The values under the top one, which stays in registers.
struct Stack {
    i64 bits[STACK_VALUES];
    u32 lengths[STACK_VALUES];
    u8 kinds[STACK_VALUES];
    u32 height;
    // How much of the record's room the program's texts have taken.
    u32 used_room;

    DEVICE Stack() : height(0), used_room(0) {}

    DEVICE void push(Value value) {
        bits[height] = value.bits, lengths[height] = value.length, kinds[height++] = u8(value.kind);
    }

    DEVICE Value pop() {
        height--;
        Value value = Number{bits[height], kinds[height]};
        value.length = lengths[height];
        return value;
    }
};

// An operation that builds text in a record's room. It takes its values from the stack itself,
// which spares the registers of every kernel that may call it.
OUTLINED Value build(const Instruction& instruction, Span record, Stack& stack) {
    const Table& table = shared_copy<Table>();
    // With fewer than three values, the last stands for the others.
    Value c = stack.pop();
    Value b = instruction.operation >= CHOOSE ? stack.pop() : c;
    Value a = instruction.operation >= ADD ? stack.pop() : c;
    u32 worst = greater(greater(a.kind, b.kind), c.kind);
    if (worst > KIND_DOUBLE) return Number{0, worst};

    Builder builder(table, record, stack.used_room);
    if (instruction.operation == CONCATENATE) {
        builder.concatenate(a.text(), b.text());
    } else if (instruction.operation == REPLACE) {
        builder.replace(a.text(), b.text(), c.text());
    } else if (instruction.operation != WRITE_TEXT) {
        builder.change_case(a.text(), job_table(table, instruction.operand));
    } else if (a.kind == KIND_DOUBLE) {
        return Number{0, KIND_HARD};
    } else {
        builder.write(table.powers, a, instruction.operand);
    }
    if (builder.has_failed) return Number{0, KIND_HARD};
    stack.used_room = builder.end;
    return Value::computed(builder.text());
}

// `push` gives the value that an instruction pushes, and `build_text` the text that one builds.
template <class Push, class Build>
DEVICE Value run_program(const Table& table, Span program, Push push, Build build_text) {
    Stack stack;
    Value top = missing();
    ROLLED
    for (u32 at = program.start; at < program.start + program.length; at++) {
        const Instruction& instruction = table.instructions[at];
        u32 operation = instruction.operation;
        if (operation < NEGATE) {
            stack.push(top);
            top = push(instruction);
        } else if (operation == IS_MISSING) {
            if (top.kind <= KIND_MISSING) top = truth(top.kind == KIND_MISSING);
        } else if (builds_text(operation)) {
            stack.push(top);
            top = build_text(instruction, stack);
        } else if (operation < ADD) {
            if (top.is_present())
                top = operation == NOT ? Value(truth(top.bits == 0)) : unary(instruction, top);
        } else if (operation <= OR) {
            top = binary(table.powers, operation, instruction.test, stack.pop(), top);
        } else {
            Value second = operation >= CHOOSE ? stack.pop() : top;
            top = combine(operation, instruction.test, stack.pop(), second, top);
        }
    }
    return top;
}

OUTLINED Value interpret(Row row, Span program) {
    const Table& table = shared_copy<Table>();
    Record record(table, row);
    auto push = [&](const Instruction& instruction) { return pushed(record, instruction); };
    auto build_text = [&](const Instruction& instruction, Stack& stack) {
        return build(instruction, record.span(), stack);
    };
    return run_program(table, program, push, build_text);
}

DEVICE bool passes_checks(const Record& record) {
    ROLLED
    for (u32 check = 0; check < record.table.check_count; check++) {
        if (interpret(record, record.table.checks[check]).kind > KIND_MISSING) return false;
    }
    return true;
}

// A program whose value is a number.
DEVICE Number evaluate(const Record& record, Span program) {
    const Table& table = record.table;
    const Instruction& first = table.instructions[program.start];
    if (program.length > 1 || first.operation != PUSH_NUMBER) return interpret(record, program);
    return parse(table.powers, table.slots[first.slot].notation, record.cell(first.slot));
}

OUTLINED Value computed_text(Row row, Span program, u32 type, Spare& spare) {
    const Table& table = shared_copy<Table>();
    const Instruction& last = table.instructions[program.start + program.length - 1];
    u32 operation = last.operation;
    program.length -= operation == UNDO_NOTATION || operation == WRITE_TEXT;
    Value value = interpret(row, program);
    if (!value.is_present()) return Number{0, value.kind};
    if (operation == UNDO_NOTATION) {
        const Notation& notation = table.slots[last.slot].notation;
        if (!notation.rewritten) return value;
        Number number = parse(table.powers, notation, value.text());
        if (number.kind > KIND_MISSING) return number;
        return number.is_present() ? undo_notation(notation, value.text(), spare.bytes()) : value;
    }
    if (operation == WRITE_TEXT) {
        type = last.operand;
        if (last.test) make_whole(table.powers, value);
    }
    // Only the CPU's keys and outputs tell an empty text from a missing one.
    if (type == TYPE_TEXT) return value.length ? value : Value(Number{0, KIND_HARD});
    if (value.kind == KIND_DOUBLE) return Number{0, KIND_HARD};
    return Text{spare.bytes(), write_value(table.powers, value, type, spare.bytes())};
}

// The text of a program whose value has this type. One that is not present has no length.
DEVICE Value text_of(const Record& record, Span program, u32 type, Spare& spare) {
    const Instruction& first = record.table.instructions[program.start];
    if (program.length == 1 && first.operation == PUSH_TEXT) return record.cell(first.slot);
    return computed_text(record, program, type, spare);
}
