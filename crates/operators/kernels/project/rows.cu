// From a scanned chunk to lines of text or to columns, a unit to a thread.
//
// With a list, `find_lists`, `count_items` and `list_items` come first. Then `write_lines` does all
// the rest, or `judge_units`, `fill_columns` and `gather_texts` do.
//
// Lists of points make many lines that differ only in their figures. For those, `write_quick_lines`
// is tried before `write_lines`, with each record's cells as `find_lists` found them.
#include "operators/kernels/project/pen.cuh"

namespace {

// A line's first cells are kept between its measuring and its writing.
constexpr u32 KEPT_CELLS = 16;

DEVICE u32 own_index() { return blockIdx.x * ROW_THREADS + threadIdx.x; }

// How many records the kernels of lists take.
DEVICE u32 listed_records(const RowArguments& job) {
    return lesser(*job.table.records, job.most_records);
}

struct Line {
    const RowArguments& job;
    const Unit& unit;
    Spare& spare;
    Text* kept;
    // A bit for each of the first cells that is kept, and so needs no quotes.
    u32 plain = 0;

    DEVICE Value cell(const LineCell& cell) const {
        if (cell.slot != NO_SLOT) return unit.cell(cell.slot);
        return computed_text(unit, job.outputs[cell.output].program,
                             job.outputs[cell.output].value_type, spare);
    }

    DEVICE bool needs_quotes(Text text, Contents contents) const {
        return contents.needs_quotes || (job.alone && text.length == 0);
    }

    DEVICE u32 measure() {
        Span last = job.line[job.line_cells].before;
        u32 length = last.start + last.length;
        ROLLED
        for (u32 at = 0; at < job.line_cells && length < MOST_LINE_BYTES; at++) {
            const LineCell& own = job.line[at];
            Value value = cell(own);
            Text text = value.text();
            length += text.length;
            // The figures that an item was found to hold need no second look.
            if (!unit.has_figures || !own.is_part) {
                Contents contents(text, job.delimiter);
                if (value.kind > KIND_MISSING || !contents.is_valid) return leave_to_cpu(job);
                if (needs_quotes(text, contents)) {
                    length += 2;
                    for (u32 byte = 0; byte < text.length; byte++)
                        length += text.bytes[byte] == '"';
                    continue;
                }
            }
            if (at < KEPT_CELLS && own.slot != NO_SLOT) kept[at] = text, plain |= 1 << at;
        }
        return length < MOST_LINE_BYTES ? length : leave_to_cpu(job);
    }

    template <bool EAGER>
    DEVICE void write(Pen<EAGER>& pen) const {
        ROLLED
        for (u32 at = 0;; at++) {
            const LineCell& own = job.line[at];
            pen.add_fixed(job, own);
            if (at == job.line_cells) return;
            bool is_kept = at < KEPT_CELLS && plain >> at & 1;
            Text text = is_kept ? kept[at] : cell(own).text();
            if (is_kept || !needs_quotes(text, Contents(text, job.delimiter))) {
                pen.add(text);
            } else {
                pen = add_quoted(pen, text);
            }
        }
    }
};

// A line whose cells are the figures of its item, and cells of its record that need no quotes.
struct QuickLine {
    const RowArguments& job;
    const Stretch* record_cells;
    const u8* item;
    // For each figure, a byte: where in the item it starts, and how long it is.
    u64 starts = 0, lengths = 0;

    DEVICE Text cell(const LineCell& cell) const {
        if (!cell.is_part) return {record_cells[cell.place].bytes, record_cells[cell.place].length};
        return {item + u8(starts >> 8 * cell.place), u8(lengths >> 8 * cell.place)};
    }

    // It is 0 unless the item holds figures alone.
    DEVICE u32 measure(u32 item_length) {
        auto keep = [&](u32 part, Text text) {
            starts |= u64(text.bytes - item) << 8 * part, lengths |= u64(text.length) << 8 * part;
        };
        if (!find_figures({item, item_length}, job.table.parts, keep)) return 0;
        Span last = job.line[job.line_cells].before;
        u32 length = last.start + last.length;
        ROLLED
        for (u32 at = 0; at < job.line_cells && length < MOST_LINE_BYTES; at++)
            length += cell(job.line[at]).length;
        return length < MOST_LINE_BYTES ? length : 0;
    }

    template <bool EAGER>
    DEVICE void write(Pen<EAGER>& pen) const {
        ROLLED
        for (u32 at = 0;; at++) {
            pen.add_fixed(job, job.line[at]);
            if (at == job.line_cells) return;
            pen.add(cell(job.line[at]));
        }
    }
};

// Keeps the cells that a record gives its quick lines.
DEVICE void keep_record_cells(const RowArguments& job, const Record& record) {
    Stretch* cells = job.record_cells + own_index() * job.record_cell_count;
    ROLLED
    for (u32 at = 0; at < job.line_cells; at++) {
        const LineCell& own = job.line[at];
        if (own.is_part) continue;
        Text text = record.cell(own.slot);
        Contents contents(text, job.delimiter);
        if (!contents.is_valid || contents.needs_quotes || (job.alone && text.length == 0))
            store_fresh(&job.status->is_not_quick, 1u);
        cells[own.place] = {text.bytes, text.length, own_index()};
    }
}

}  // namespace

KERNEL(find_lists, RowArguments, ROW_THREADS, ROW_BLOCKS) {
    share_table(arguments);
    if (own_index() == 0) arguments.status->records = *arguments.table.records;
    if (own_index() >= listed_records(arguments)) return;
    Record record(arguments.table, own_index());
    Text list = {arguments.table.text, ABSENT};
    if (is_row(arguments, record)) {
        Value value = interpret(record, arguments.list);
        list = without_blanks(value.text());
        if (value.kind > KIND_MISSING) leave_to_cpu(arguments);
        if (list.length == 0) {
            list.bytes = arguments.table.text;
        } else if (arguments.separator != NO_BYTE) {
            list = value.text();
        } else if (take_brackets(list)) {
            // A space at the end may be escaped, so only a list of nothing else loses its spaces.
            if (without_blanks(list).length == 0) list.length = 0;
        } else {
            if (unread(arguments.table.powers, list).kind != KIND_MISSING) leave_to_cpu(arguments);
            list.length = 0;
        }
    }
    arguments.lists[own_index()] = {list.bytes, list.length, own_index()};
    if (arguments.record_cell_count && list.length != 0 && list.length != ABSENT)
        keep_record_cells(arguments, record);
}

// Here and in `list_items` a warp takes a record.
KERNEL(count_items, RowArguments, ROW_THREADS, 8) {
    const u32* signs = share_signs(arguments);
    u32 record = own_index() / WARP, count = 0;
    if (record < listed_records(arguments)) {
        Stretch list = arguments.lists[record];
        count = list.length == 0 && arguments.keep_empty;
        if (list.length != ABSENT && list.length) {
            count =
                split_list<false>(arguments, signs, {list.bytes, list.length}, [](u32, Text) {});
            if (count == 0) leave_to_cpu(arguments);
        }
    }
    if (lane() == 0 && record < arguments.most_records) arguments.item_counts[record] = count;
}

KERNEL(list_items, RowArguments, ROW_THREADS, 8) {
    if (arguments.status->left_to_cpu || *arguments.units > arguments.most_units) return;
    const u32* signs = share_signs(arguments);
    u32 record = own_index() / WARP;
    if (record >= listed_records(arguments)) return;
    Stretch list = arguments.lists[record];
    Stretch* items = arguments.items + arguments.item_counts[record];
    auto add = [&](u32 number, Text item) { items[number] = {item.bytes, item.length, record}; };
    if (list.length == 0 && arguments.keep_empty && lane() == 0) add(0, {list.bytes, ABSENT});
    if (list.length != ABSENT && list.length)
        split_list<true>(arguments, signs, {list.bytes, list.length}, add);
}

KERNEL(write_lines, RowArguments, ROW_THREADS, ROW_BLOCKS) {
    share_table(arguments);
    u32 units = block_broadcast(unit_count(arguments));
    for (u32 tile; (tile = next_tile(arguments.chain)) * ROW_THREADS < units;) {
        u32 index = tile * ROW_THREADS + threadIdx.x;
        ItemCells cells;
        Spare spare;
        Text kept[KEPT_CELLS];
        bool wanted = index < units && !load_fresh(&arguments.status->left_to_cpu);
        Unit unit(arguments, lesser(index, units - 1), cells);
        Line line = {arguments, unit, spare, kept};
        u32 length = wanted && unit.is_kept(arguments) ? line.measure() : 0;
        write_tile(arguments, tile, line, length, index == units - 1);
    }
}

KERNEL(write_quick_lines, RowArguments, ROW_THREADS, QUICK_BLOCKS) {
    u32 units = block_broadcast(unit_count(arguments));
    for (u32 tile; (tile = next_tile(arguments.chain)) * ROW_THREADS < units;) {
        u32 index = tile * ROW_THREADS + threadIdx.x;
        Stretch item = arguments.items[lesser(index, units - 1)];
        QuickLine line = {arguments,
                          arguments.record_cells + item.record * arguments.record_cell_count,
                          item.bytes};
        u32 length = index < units ? line.measure(item.length) : 0;
        if (index < units && length == 0) store_fresh(&arguments.status->is_not_quick, 1u);
        write_tile(arguments, tile, line, length, index == units - 1);
    }
}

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
