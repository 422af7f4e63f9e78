// From a scanned chunk to lines of text, a unit to a thread.
//
// Lists of points make many lines that differ only in their figures. For those, `write_quick_lines`
// is tried before `write_lines`, with each record's cells as `find_lists` found them.
#include "operators/kernels/project/pen.cuh"

namespace {

// A line's first cells are kept between its measuring and its writing.
constexpr u32 KEPT_CELLS = 16;

DEVICE u32 count_quotes(Text text) {
    u32 count = 0;
    for (u32 at = 0; at < text.length; at++) count += text.bytes[at] == '"';
    return count;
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
                    length += 2 + (contents.has_quotes ? count_quotes(text) : 0);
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
            if (!is_kept) {
                Contents contents(text, job.delimiter);
                if (needs_quotes(text, contents)) {
                    pen = add_quoted(pen, text, contents.has_quotes);
                    continue;
                }
            }
            pen.add(text);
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

}  // namespace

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
