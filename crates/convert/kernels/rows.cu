// From a scanned chunk to lines of text or to columns, a unit to a thread.
//
// With a list, `find_lists`, `count_items` and `list_items` come first. Then `write_lines` does all
// the rest, or `judge_units`, `fill_columns` and `gather_texts` do.
#include "chain.cuh"
#include "convert/kernels/units.cuh"

namespace {

// A tile's lines pass through shared memory if they fit, so that they are written coalesced.
constexpr u32 STAGED_BYTES = 24 << 10;
// No line is longer, so that a tile's total cannot wrap.
constexpr u32 MOST_LINE_BYTES = 1 << 22;
// A line's first cells are kept between its measuring and its writing.
constexpr u32 KEPT_CELLS = 16;

DEVICE u32 own_index() { return blockIdx.x * ROW_THREADS + threadIdx.x; }

// Visits each record's list with one warp.
template <class Visit>
DEVICE void each_list(const RowArguments& job, Visit visit) {
    u32 record = own_index() / WARP;
    if (record < *job.table.records) visit(record, job.lists[record]);
}

struct Line {
    const RowArguments& job;
    const Unit& unit;
    Spare& spare;
    Text* kept;
    // A bit for each of the first cells that is kept, and so needs no quotes.
    u32 plain = 0;

    DEVICE Value cell(u32 at) const {
        const Output& output = job.outputs[job.line_columns[at]];
        return text_of(unit, output.program, output.value_type, spare);
    }

    DEVICE bool needs_quotes(Text text, Contents contents) const {
        return contents.needs_quotes || (job.alone && text.length == 0);
    }

    DEVICE u32 measure() {
        Span last = job.fixed[job.line_cells];
        u32 length = last.start + last.length;
        ROLLED
        for (u32 at = 0; at < job.line_cells && length < MOST_LINE_BYTES; at++) {
            Value value = cell(at);
            Text text = value.text();
            Contents contents(text, job.delimiter);
            if (value.kind > KIND_MISSING || !contents.is_valid) return leave_to_cpu(job);
            length += text.length;
            if (needs_quotes(text, contents)) {
                length += 2;
                for (u32 byte = 0; byte < text.length; byte++) length += text.bytes[byte] == '"';
            } else if (at < KEPT_CELLS && text.bytes != spare.bytes()) {
                kept[at] = text, plain |= 1 << at;
            }
        }
        return length < MOST_LINE_BYTES ? length : leave_to_cpu(job);
    }

    DEVICE void write(u8* out) const {
        ROLLED
        for (u32 at = 0;; at++) {
            out = copy_text({job.fixed_text + job.fixed[at].start, job.fixed[at].length}, out);
            if (at == job.line_cells) return;
            bool is_kept = at < KEPT_CELLS && plain >> at & 1;
            Text text = is_kept ? kept[at] : cell(at).text();
            if (is_kept || !needs_quotes(text, Contents(text, job.delimiter))) {
                out = copy_text(text, out);
                continue;
            }
            *out++ = '"';
            ROLLED
            for (u32 byte = 0; byte < text.length; byte++) {
                if (text.bytes[byte] == '"') *out++ = '"';
                *out++ = text.bytes[byte];
            }
            *out++ = '"';
        }
    }
};

// Copies bytes `first..end` of what is staged, which is aligned as `out` is. All threads call it.
DEVICE void write_staged(const uint4* staged, u32 first, u32 end, u8* out) {
    u32 first_quad = (first + 15) / 16, end_quad = greater(end / 16, first_quad);
    for (u32 quad = first_quad + threadIdx.x; quad < end_quad; quad += ROW_THREADS) {
        reinterpret_cast<uint4*>(out)[quad] = staged[quad];
    }
    u32 at = threadIdx.x < 16 ? threadIdx.x : 16 * (end_quad - 1) + threadIdx.x;
    bool at_edge = threadIdx.x < 16 ? at < 16 * first_quad : threadIdx.x < 32;
    if (at_edge && at >= first && at < end) out[at] = reinterpret_cast<const u8*>(staged)[at];
}

}  // namespace

KERNEL(find_lists, RowArguments, ROW_THREADS, ROW_BLOCKS) {
    share_table(arguments);
    if (own_index() >= *arguments.table.records) return;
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
}

KERNEL(count_items, RowArguments, ROW_THREADS, 8) {
    each_list(arguments, [&](u32 record, Stretch list) {
        bool balanced = true;
        u32 count = 0;
        if (list.length != ABSENT) {
            count = split_list(arguments, {list.bytes, list.length}, balanced, [](u32, Text) {});
            count = greater(count, arguments.keep_empty);
        }
        if (!balanced) leave_to_cpu(arguments);
        if (lane() == 0) arguments.item_counts[record] = count;
    });
}

KERNEL(list_items, RowArguments, ROW_THREADS, 8) {
    if (*arguments.units > arguments.most_units) return;
    each_list(arguments, [&](u32 record, Stretch list) {
        if (list.length == ABSENT) return;
        Stretch* items = arguments.items + arguments.item_counts[record];
        bool balanced = true;
        u32 count = split_list(
            arguments, {list.bytes, list.length}, balanced,
            [&](u32 number, Text item) { items[number] = {item.bytes, item.length, record}; });
        if (count == 0 && arguments.keep_empty && lane() == 0)
            *items = {list.bytes, ABSENT, record};
    });
}

KERNEL(write_lines, RowArguments, ROW_THREADS, ROW_BLOCKS) {
    __shared__ uint4 staged[STAGED_BYTES / 16];
    share_table(arguments);
    u32 units = unit_count(arguments);
    for (u32 tile; (tile = next_tile(arguments.chain)) * ROW_THREADS < units;) {
        u32 index = tile * ROW_THREADS + threadIdx.x;
        ItemCells cells;
        Spare spare;
        Text kept[KEPT_CELLS];
        bool wanted = index < units && !load_fresh(&arguments.status->left_to_cpu);
        Unit unit(arguments, lesser(index, units - 1), cells);
        Line line = {arguments, unit, spare, kept};
        u32 length = wanted && unit.is_kept(arguments) ? line.measure() : 0;
        auto [before, total] = block_scan<Sum, ROW_THREADS>(length);
        u32 earlier = total_before(arguments.chain, tile, total), skew = earlier % 16;
        if (index == units - 1) arguments.status->bytes = earlier + total;
        if (u64(earlier) + total > arguments.most_bytes) {
            leave_to_cpu(arguments);
            continue;
        }
        bool fits = skew + total <= STAGED_BYTES;
        if (length)
            line.write(before +
                       (fits ? reinterpret_cast<u8*>(staged) + skew : arguments.out + earlier));
        __syncthreads();
        if (fits) write_staged(staged, skew, skew + total, arguments.out + (earlier - skew));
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
    if (row < arguments.rows) {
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
