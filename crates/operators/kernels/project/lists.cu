// Splits the lists of a scanned chunk into items: `find_lists`, `count_items` and then
// `list_items`. Each item is then a unit for `lines.cu` or `columns.cu`.
#include "operators/kernels/project/pen.cuh"

namespace {

// How many records the kernels of lists take.
DEVICE u32 listed_records(const RowArguments& job) {
    return lesser(*job.table.records, job.most_records);
}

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
