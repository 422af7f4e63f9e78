// From a scanned chunk to columns, a unit to a thread: `judge_units`, `fill_columns` and then
// `gather_texts`.
#include "operators/kernels/project/pen.cuh"

KERNEL(judge_units, RowArguments, ROW_THREADS, ROW_BLOCKS) {
    share_table(arguments);
    u32 units = unit_count(arguments);
    for (u32 index = own_index(); index < units; index += gridDim.x * ROW_THREADS) {
        ItemCells cells;
        arguments.verdicts[index] = Unit(arguments, index, cells).is_kept(arguments);
    }
}

KERNEL(fill_columns, RowArguments, ROW_THREADS, ROW_BLOCKS) {
    share_table(arguments);
    u32 row = own_index(), bytes = 0;
    if (row < arguments.rows && !load_fresh(&arguments.status->left_to_cpu)) {
        ItemCells cells;
        Spare spare;
        Unit unit(arguments, arguments.row_units[row], cells);
        ROLLED
        for (u32 column = 0; column < arguments.output_count; column++) {
            const Output& output = arguments.outputs[column];
            u32 place = output.place * arguments.rows + row;
            bool is_text = output.value_type == TYPE_TEXT;
            Value value = is_text ? text_of(unit, output.program, TYPE_TEXT, spare)
                                  : interpret(unit, output.program);
            if (value.kind > KIND_MISSING) leave_to_cpu(arguments);
            if (is_text) {
                arguments.offsets[place] = value.length,
                bytes = lesser(bytes + value.length, MOST_LINE_BYTES);
            } else {
                arguments.bits[place] = value.bits, arguments.kinds[place] = u8(value.kind);
            }
        }
        if (bytes == MOST_LINE_BYTES) leave_to_cpu(arguments);
    }
    bytes = block_scan<Sum, ROW_THREADS>(bytes).total;
    if (threadIdx.x == 0) atomicAdd(&arguments.status->bytes, u64(bytes));
}

KERNEL(gather_texts, RowArguments, ROW_THREADS, ROW_BLOCKS) {
    share_table(arguments);
    u32 row = own_index();
    if (row >= arguments.rows || load_fresh(&arguments.status->left_to_cpu)) return;
    if (arguments.status->bytes > arguments.most_bytes) return (void)leave_to_cpu(arguments);
    ItemCells cells;
    Spare spare;
    Unit unit(arguments, arguments.row_units[row], cells);
    ROLLED
    for (u32 column = 0; column < arguments.output_count; column++) {
        const Output& output = arguments.outputs[column];
        if (output.value_type != TYPE_TEXT) continue;
        Text text = text_of(unit, output.program, TYPE_TEXT, spare).text();
        if (!Contents(text, NO_BYTE).is_valid) leave_to_cpu(arguments);
        copy_text(text, arguments.out + arguments.offsets[output.place * arguments.rows + row]);
    }
}
