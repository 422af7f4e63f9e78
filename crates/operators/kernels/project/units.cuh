// Which units become rows. Whatever is not plainly good leaves the chunk to the CPU, which works
// out its hard value or words its error, so errors are the same on every device.
#pragma once
#include "operators/kernels/project/items.cuh"

DEVICE bool leave_to_cpu(const RowArguments& job) {
    store_fresh(&job.status->left_to_cpu, 1u);
    return false;
}

// All threads call it before any outlined code.
DEVICE void share_table(const RowArguments& job) {
    if (threadIdx.x == 0) shared_copy<Table>() = job.table;
    __syncthreads();
}

// Whether a record is a row of the table. Each is asked about once.
DEVICE bool is_row(const RowArguments& job, const Record& record) {
    RecordKind kind = record.kind();
    if (kind == EMPTY_ROW) atomicAdd(&job.status->blank_rows, 1u);
    if (kind == IRREGULAR) leave_to_cpu(job);
    return kind == ROW;
}

struct Unit : Record {
    bool is_good = true, has_figures = false;

    DEVICE Unit(const RowArguments& job, u32 index, ItemCells& cells)
        : Record(job.table, job.list.length ? job.items[index].record : index) {
        if (job.list.length == 0) return;
        Stretch own = job.items[index];
        bool empty = own.length == ABSENT;
        is_good = find_cells(job, {own.bytes, empty ? 0 : own.length}, cells, has_figures);
        cells.cells[INDEX_COLUMN - ITEM_COLUMN].length =
            empty ? 0 : index + 1 - job.item_counts[own.record];
        item = &cells;
    }

    DEVICE bool is_kept(const RowArguments& job) const {
        if (!is_good) return leave_to_cpu(job);
        if (job.list.length == 0 && !is_row(job, *this)) return false;
        if (!passes_checks(*this)) return leave_to_cpu(job);
        return passes(job, job.filter) && passes(job, job.probe);
    }

    DEVICE bool passes(const RowArguments& job, Span test) const {
        if (test.length == 0) return true;
        Number verdict = interpret(*this, test);
        return verdict.kind > KIND_MISSING ? leave_to_cpu(job) : verdict.is_true();
    }
};

// Items past the room for them were never listed, and neither was any after a fault.
DEVICE u32 unit_count(const RowArguments& job) {
    return *job.units <= job.most_units && !load_fresh(&job.status->left_to_cpu)
               ? *job.units
               : leave_to_cpu(job);
}

// What a text holds besides plain ASCII: whether it is UTF-8, whether CSV must quote it, and
// whether it has quotes of its own.
struct Contents {
    bool is_valid, needs_quotes, has_quotes;

    DEVICE Contents(Text text, u32 delimiter) {
        constexpr u64 ONES = 0x0101010101010101;
        u64 all = 0, separators = 0, quotes = 0;
        ROLLED
        for (u32 at = 0; at < text.length; at += 8) {
            u64 word = text.word(at);
            if (text.length - at < 8) word &= ~(~0ull << 8 * (text.length - at));
            all |= word;
            if (delimiter == NO_BYTE) continue;
            auto has = [&](u32 byte) {
                return ((word ^ byte * ONES) - ONES) & ~(word ^ byte * ONES);
            };
            separators |= has(delimiter) | has('\n') | has('\r');
            quotes |= has('"');
        }
        is_valid = !(all & 0x80 * ONES) || is_utf8(text);
        needs_quotes = (separators | quotes) & 0x80 * ONES;
        has_quotes = quotes & 0x80 * ONES;
    }
};

DEVICE u8* copy_text(Text text, u8* out) {
    ROLLED
    for (u32 at = 0; at < text.length; at += 8) {
        u64 word = text.word(at);
        UNROLL
        for (u32 byte = 0; byte < 8; byte++) {
            if (at + byte < text.length) out[at + byte] = u8(word >> 8 * byte);
        }
    }
    return out + text.length;
}

DEVICE u32 own_index() { return blockIdx.x * ROW_THREADS + threadIdx.x; }
