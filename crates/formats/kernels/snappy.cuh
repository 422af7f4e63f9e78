// Inflates Snappy's raw format with a warp.
//
// Each lane reads an element as if one started at its own byte of the next 32, and the warp then
// finds those that really do. Their output is made 32 bytes at a time, each lane finding its byte's
// source.
#pragma once
#include "formats/kernels/layout.h"
#include "resident/kernels/view.cuh"

// A literal of more bytes is copied as a whole. No other element is longer.
constexpr u32 SHORT_ELEMENT = 64;

struct Element {
    u32 header_bytes;
    u32 length;
    bool is_literal;
    // How far back a copy reaches.
    u32 offset;
};

// The element that starts with these 8 bytes.
DEVICE Element element_of(u64 bytes) {
    u32 tag = u8(bytes), rest = u32(bytes >> 8), size = tag >> 2;
    if (tag % 4 == 1) return {2, 4 + size % 8, false, tag >> 5 << 8 | u8(rest)};
    if (tag % 4 == 2) return {3, size + 1, false, u16(rest)};
    if (tag % 4 == 3) return {5, size + 1, false, rest};
    if (size < 60) return {1, size + 1, true, 0};
    u32 length = rest & (0xFFFFFFFF >> 8 * (63 - size));
    // No page is so long, and the sums of lengths must not wrap.
    return {size - 58, lesser(length, 0x7FFFFFFFu) + 1, true, 0};
}

// Reads a number of 7 bits to a byte at an offset, which it moves on. Past the end it gives no
// more.
DEVICE bool read_varint(Text bytes, u32& at, u64& value) {
    value = 0;
    ROLLED
    for (u32 shift = 0; shift < 64 && at < bytes.length; shift += 7) {
        u32 byte = bytes.bytes[at++];
        value |= u64(byte & 0x7F) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

// Makes the `total` bytes of the short elements, which end at `through` in their output. A byte's
// place plus its element's `source` is where it comes from: in the input for a literal, and else in
// the output.
DEVICE void make_bytes(const u8* input, u8* output, u32 total, u32 through, i32 source,
                       bool is_literal) {
    u32 literals = __ballot_sync(ALL_LANES, is_literal);
    ROLLED
    for (u32 first = 0; first < total; first += WARP) {
        u32 place = first + lane(), owner = 0;
        UNROLL
        for (u32 step = WARP / 2; step > 0; step /= 2) {
            if (__shfl_sync(ALL_LANES, through, owner + step - 1) <= place) owner += step;
        }
        i32 from = __shfl_sync(ALL_LANES, source, owner) + i32(place);
        // The lane that has the byte, which for a copy of what is made in this round is another.
        u32 byte = 0, holder = lane();
        if (place < total && literals >> owner & 1) {
            byte = input[from];
        } else if (place < total && from < i32(first)) {
            byte = output[from];
        } else if (place < total) {
            holder = from - first;
        }
        if (__any_sync(ALL_LANES, holder != lane())) {
            UNROLL
            for (u32 reach = 1; reach < WARP; reach *= 2)
                holder = __shfl_sync(ALL_LANES, holder, holder);
            byte = __shfl_sync(ALL_LANES, byte, holder);
        }
        if (place < total) output[place] = u8(byte);
        __syncwarp();
    }
}

DEVICE void copy_literal(const u8* from, u8* to, u32 length) {
    constexpr u32 AHEAD = 8;
    ROLLED
    for (u32 first = lane(); first < length; first += AHEAD * WARP) {
        u8 bytes[AHEAD];
        UNROLL
        for (u32 at = 0; at < AHEAD; at++) bytes[at] = from[lesser(first + at * WARP, length - 1)];
        UNROLL
        for (u32 at = 0; at < AHEAD; at++) {
            if (first + at * WARP < length) to[first + at * WARP] = bytes[at];
        }
    }
    __syncwarp();
}

// The elements that start in 32 bytes of the input.
struct Round {
    // This lane's, which has no length unless one starts at its byte.
    Element own;
    // How many bytes of the input they take.
    u32 bytes;
};

DEVICE Round round_at(Text input, u32 read) {
    constexpr u32 FETCHED_AHEAD = 512;
    u32 left = input.length - read;
    if (FETCHED_AHEAD + lane() < left) prefetch(input.bytes + read + FETCHED_AHEAD + lane());
    Element own = element_of(lane() < left ? input.word(read + lane()) : 0);
    // Each lane follows the elements from its own on, twice as many at each step. One takes two
    // bytes at least.
    u32 starts = 1u << lane();
    u32 next = lane() + own.header_bytes + (own.is_literal ? own.length : 0);
    UNROLL
    for (u32 followed = 1; followed < WARP / 2; followed *= 2) {
        u32 later_starts = __shfl_sync(ALL_LANES, starts, next % WARP);
        u32 later_next = __shfl_sync(ALL_LANES, next, next % WARP);
        if (next < lesser(left, WARP)) {
            starts |= later_starts;
            next = later_next;
        }
    }
    if (!(__shfl_sync(ALL_LANES, starts, 0) >> lane() & 1)) own.length = 0;
    return {own, __shfl_sync(ALL_LANES, next, 0)};
}

// Finds where each fragment but the first starts, and says whether they are all apart. `read` is
// where the first does.
DEVICE bool find_fragments(Text input, u32 read, u32 size, Fragment* fragments) {
    u32 written = 0;
    ROLLED
    while (read < input.length) {
        Round round = round_at(input, read);
        const Element& own = round.own;
        u32 through = warp_scan<Sum>(own.length);
        u32 total = __shfl_sync(ALL_LANES, through, WARP - 1);
        u32 start = written + through - own.length;
        u32 within = start % FRAGMENT_BYTES;
        bool crosses = within + own.length > FRAGMENT_BYTES || own.offset > within;
        if (__any_sync(ALL_LANES, own.length && crosses) || total > size - written) return false;
        if (own.length && within == 0 && start > 0)
            fragments[start / FRAGMENT_BYTES].start = read + lane();
        read += round.bytes;
        written += total;
    }
    return written == size;
}

// Says whether these elements make just `size` bytes, which are then in `output`.
DEVICE bool inflate_elements(Text input, u8* output, u32 size) {
    u32 read = 0, written = 0;
    ROLLED
    while (read < input.length) {
        Round round = round_at(input, read);
        const Element& own = round.own;
        if (round.bytes > input.length - read) return false;

        // A long literal can only be the last.
        u32 last = 31 - __clz(__ballot_sync(ALL_LANES, own.length > 0));
        u32 long_length = __shfl_sync(ALL_LANES, own.length > SHORT_ELEMENT ? own.length : 0, last);
        u32 length = own.length <= SHORT_ELEMENT ? own.length : 0;
        u32 through = warp_scan<Sum>(length), start = through - length;
        u32 total = __shfl_sync(ALL_LANES, through, WARP - 1);
        bool reaches_out = length && !own.is_literal && own.offset - 1 >= written + start;
        if (__any_sync(ALL_LANES, reaches_out) || total + long_length > size - written)
            return false;

        i32 source = own.is_literal ? i32(lane() + own.header_bytes - start) : i32(0 - own.offset);
        make_bytes(input.bytes + read, output + written, total, through, source, own.is_literal);
        read += round.bytes, written += total;
        if (long_length)
            copy_literal(input.bytes + read - long_length, output + written, long_length);
        written += long_length;
    }
    return written == size;
}
