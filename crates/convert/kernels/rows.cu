// From a scanned chunk to lines of text or to columns, a unit to a thread.
//
// With a list, `find_lists`, `count_items` and `list_items` come first. Then `write_lines` does all
// the rest, or `judge_units`, `fill_columns` and `gather_texts` do.
#include "chain.cuh"
#include "convert/kernels/units.cuh"

namespace {

// A tile's lines pass through shared memory if they fit, so that they are written coalesced.
constexpr u32 STAGED_BYTES = 20 << 10;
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

// Writes a line through a word that it fills first. Only at its two ends are bytes written singly,
// since there a word is shared with other threads.
struct Pen {
    u8* first;
    u32* next;
    u32 word = 0, filled;

    DEVICE Pen(u8* out)
        : first(out), next(reinterpret_cast<u32*>(out - u64(out) % 4)), filled(u64(out) % 4) {}

    DEVICE void write_bytes(u32 count) const {
        auto bytes = reinterpret_cast<u8*>(next);
        UNROLL
        for (u32 at = 0; at < 4; at++) {
            if (at < count && bytes + at >= first) bytes[at] = u8(word >> 8 * at);
        }
    }

    // Adds from 1 to 4 bytes. The others of `bytes` are zero.
    DEVICE void add(u32 bytes, u32 count) {
        word |= bytes << 8 * filled;
        if (filled + count >= 4) {
            reinterpret_cast<u8*>(next) < first ? write_bytes(4) : void(*next = word);
            next++, word = bytes >> 1 >> (31 - 8 * filled);
        }
        filled = (filled + count) % 4;
    }

    DEVICE void add(Text text) {
        u32 shift = u64(text.bytes) % 4 * 8;
        auto words = reinterpret_cast<const u32*>(text.bytes - shift / 8);
        if (text.length == 0) return;
        u32 low = *words, left = text.length;
        ROLLED
        for (; left > 4; left -= 4) {
            u32 high = *++words;
            add(__funnelshift_r(low, high, shift), 4), low = high;
        }
        add(__funnelshift_r(low, words[1], shift) & ~0u >> (32 - 8 * left), left);
    }
};

OUTLINED Pen add_quoted(Pen pen, Text text) {
    pen.add('"', 1);
    ROLLED
    for (u32 at = 0; at < text.length; at++)
        text.bytes[at] == '"' ? pen.add('"' * 0x101, 2) : pen.add(text.bytes[at], 1);
    pen.add('"', 1);
    return pen;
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

    DEVICE void write(u8* out) const {
        Pen pen(out);
        ROLLED
        for (u32 at = 0;; at++) {
            const LineCell& own = job.line[at];
            if (own.before.length > 4) {
                pen.add({job.fixed_text + own.before.start, own.before.length});
            } else if (own.before.length) {
                pen.add(own.before_bytes, own.before.length);
            }
            if (at == job.line_cells) return pen.write_bytes(pen.filled);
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

// Copies what is staged to `out`, 16 aligned bytes at a time but for its ends. All threads call it.
DEVICE void write_staged(const u32* staged, u32 length, u8* out) {
    u32 head = lesser(u32(0 - u64(out)) % 16, length), quads = (length - head) / 16,
        shift = head % 4 * 8;
    for (u32 quad = threadIdx.x; quad < quads; quad += ROW_THREADS) {
        const u32* words = staged + head / 4 + 4 * quad;
        auto word = [&](u32 at) { return __funnelshift_r(words[at], words[at + 1], shift); };
        reinterpret_cast<uint4*>(out + head)[quad] = {word(0), word(1), word(2), word(3)};
    }
    u32 at = threadIdx.x < head ? threadIdx.x : 16 * quads + threadIdx.x;
    if (at < length) out[at] = reinterpret_cast<const u8*>(staged)[at];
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
    const u32* signs = share_signs(arguments);
    each_list(arguments, [&](u32 record, Stretch list) {
        u32 count = list.length == 0 && arguments.keep_empty;
        if (list.length != ABSENT && list.length) {
            count =
                split_list<false>(arguments, signs, {list.bytes, list.length}, [](u32, Text) {});
            if (count == 0) leave_to_cpu(arguments);
        }
        if (lane() == 0) arguments.item_counts[record] = count;
    });
}

KERNEL(list_items, RowArguments, ROW_THREADS, 8) {
    if (arguments.status->left_to_cpu || *arguments.units > arguments.most_units) return;
    const u32* signs = share_signs(arguments);
    each_list(arguments, [&](u32 record, Stretch list) {
        Stretch* items = arguments.items + arguments.item_counts[record];
        auto add = [&](u32 number, Text item) {
            items[number] = {item.bytes, item.length, record};
        };
        if (list.length == 0 && arguments.keep_empty && lane() == 0) add(0, {list.bytes, ABSENT});
        if (list.length != ABSENT && list.length)
            split_list<true>(arguments, signs, {list.bytes, list.length}, add);
    });
}

KERNEL(write_lines, RowArguments, ROW_THREADS, ROW_BLOCKS) {
    __shared__ u32 staged[STAGED_BYTES / 4 + 1];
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
        auto [before, total] = block_scan<Sum, ROW_THREADS>(length);
        // Staging needs no place in the output, so it hides the wait for earlier tiles.
        post_total(arguments.chain, tile, total);
        bool fits = total <= STAGED_BYTES;
        if (fits && length) line.write(reinterpret_cast<u8*>(staged) + before);
        u32 earlier = total_before(arguments.chain, tile, total);
        if (index == units - 1) arguments.status->bytes = earlier + total;
        if (u64(earlier) + total > arguments.most_bytes) {
            leave_to_cpu(arguments);
        } else if (fits) {
            write_staged(staged, total, arguments.out + earlier);
        } else if (length) {
            line.write(arguments.out + earlier + before);
        }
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
