// Finds where the last whole record of a batch ends, and how many lines end up to there. It is for
// text that the host never sees. Its twin is `count_lines` in `text.rs`.
#include "collectives.cuh"
#include "fsm/kernels/layout.h"
#include "layout.h"

// A thread for each LINE_BYTES.
KERNEL(count_lines, LineArguments, LINE_THREADS, 4) {
    const u8* text = arguments.text;
    u32 records = *arguments.records, lines = 0;
    if (records == 0) return;
    u32 end = (arguments.marks[arguments.record_ends[records - 1]] >> LABEL_BITS) + 1;
    end += text[end - 1] == '\r' && text[end] == '\n';
    u32 first = blockIdx.x * LINE_THREADS * LINE_BYTES;
    for (u32 at = first + threadIdx.x; at < lesser(first + LINE_THREADS * LINE_BYTES, end);
         at += LINE_THREADS) {
        lines += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
    }
    lines = block_scan<Sum, LINE_THREADS>(lines).total;
    if (threadIdx.x != 0) return;
    atomicAdd(&arguments.whole->lines, lines);
    if (blockIdx.x == 0) arguments.whole->bytes = end;
}
