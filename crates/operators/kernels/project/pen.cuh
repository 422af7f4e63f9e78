// Writes lines, a line to a thread, end to end.
#pragma once
#include "chain.cuh"
#include "operators/kernels/project/units.cuh"

// A tile's lines pass through shared memory if they fit, so that they are written coalesced.
constexpr u32 STAGED_BYTES = 20 << 10;
// No line is longer, so that a tile's total cannot wrap.
constexpr u32 MOST_LINE_BYTES = 1 << 22;

// Writes a line through a word that it fills first. Only at its two ends are bytes written singly,
// since there a word is shared with other threads. If it is EAGER, it writes all of its first word,
// so no line may `finish` before the next is written.
template <bool EAGER>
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

    DEVICE void finish() const { write_bytes(filled); }

    // Adds from 1 to 4 bytes. The others of `bytes` are zero.
    DEVICE void add(u32 bytes, u32 count) {
        word |= bytes << 8 * filled;
        if (filled + count >= 4) {
            !EAGER&& reinterpret_cast<u8*>(next) < first ? write_bytes(4) : void(*next = word);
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

    DEVICE void add_fixed(const RowArguments& job, const LineCell& cell) {
        if (cell.before.length > 4) {
            add({job.fixed_text + cell.before.start, cell.before.length});
        } else if (cell.before.length) {
            add(cell.before_bytes, cell.before.length);
        }
    }
};

// Adds a text between quotes. Only if it `has_quotes` to double does that go a byte at a time.
template <bool EAGER>
OUTLINED Pen<EAGER> add_quoted(Pen<EAGER> pen, Text text, bool has_quotes) {
    pen.add('"', 1);
    if (has_quotes) {
        ROLLED
        for (u32 at = 0; at < text.length; at++)
            text.bytes[at] == '"' ? pen.add('"' * 0x101, 2) : pen.add(text.bytes[at], 1);
    } else {
        pen.add(text);
    }
    pen.add('"', 1);
    return pen;
}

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

// Writes a tile's lines after those of earlier tiles. All threads call it, each with the length of
// its own line or 0, and with whether that is the chunk's last.
template <class Line>
DEVICE void write_tile(const RowArguments& job, u32 tile, const Line& line, u32 length, bool last) {
    __shared__ u32 staged[STAGED_BYTES / 4 + 1];
    auto [before, total] = block_scan<Sum, ROW_THREADS>(length);
    // Staging needs no place in the output, so it hides the wait for earlier tiles.
    post_total(job.chain, tile, total);
    bool fits = total <= STAGED_BYTES;
    if (fits) {
        Pen<true> pen(reinterpret_cast<u8*>(staged) + before);
        if (length) line.write(pen);
        __syncthreads();
        pen.finish();
    }
    u32 earlier = total_before(job.chain, tile, total);
    if (last) job.status->bytes = earlier + total;
    if (u64(earlier) + total > job.most_bytes) {
        leave_to_cpu(job);
    } else if (fits) {
        write_staged(staged, total, job.out + earlier);
    } else if (length) {
        Pen<false> pen(job.out + earlier + before);
        line.write(pen), pen.finish();
    }
}
