// Compresses a fragment with Snappy. The twin of `src/output/parquet/snappy.rs`: a warp tries 32
// places at once, and keeps just what trying them in turn would have found.
#pragma once
#include "collectives.cuh"
#include "formats/kernels/layout.h"

namespace compress {

// A match starts with so many equal bytes.
constexpr u32 WORD = 4;

// The word at any address. It reads up to 7 bytes past that.
DEVICE u32 word_at(const u8* bytes) {
    u64 address = reinterpret_cast<u64>(bytes);
    const u32* words = reinterpret_cast<const u32*>(bytes - address % WORD);
    return __funnelshift_r(words[0], words[1], 8 * u32(address % WORD));
}

struct Match {
    u32 place;
    u32 earlier;
};

// The next place from `first` on whose word has come before, or else the fragment's end.
DEVICE Match find_match(const u8* fragment, u32 length, u16* table, u32 first) {
    for (u32 step = 1; first + WORD <= length; first += WARP * step, step += 1 + step / 2) {
        u32 place = first + lane() * step;
        bool is_inside = place + WORD <= length;
        u32 word = is_inside ? word_at(fragment + place) : 0;
        u32 hash = word * HASH_FACTOR >> (32 - HASH_BITS);

        // An earlier lane with the same hash would have written to the table by now.
        u32 alike = __match_any_sync(ALL_LANES, is_inside ? hash : ~0u);
        u32 before = alike & lanes_below();
        u32 earlier = before != 0 ? first + (31 - __clz(before)) * step : table[hash];
        bool matches = is_inside && earlier < place && word_at(fragment + earlier) == word;
        u32 finders = __ballot_sync(ALL_LANES, matches);

        // The lanes after the first that finds one would not have been tried.
        u32 tried = finders ^ (finders - 1);
        u32 writers = alike & tried;
        __syncwarp();
        if (is_inside && writers >> lane() == 1) table[hash] = u16(place);
        __syncwarp();
        if (finders != 0) {
            u32 finder = __ffs(finders) - 1;
            return {first + finder * step, __shfl_sync(ALL_LANES, earlier, finder)};
        }
    }
    return {length, 0};
}

DEVICE u32 match_length(const u8* fragment, u32 length, Match match) {
    for (u32 first = WORD;; first += WARP) {
        u32 at = first + lane();
        bool ends = match.place + at >= length ||
                    fragment[match.place + at] != fragment[match.earlier + at];
        if (u32 enders = __ballot_sync(ALL_LANES, ends); enders != 0)
            return first + __ffs(enders) - 1;
    }
}

// The literals and copies of one fragment. The whole warp makes each call.
struct Elements {
    u8* bytes;
    u32 length;

    // Writes the lowest `count` bytes of a tag.
    DEVICE void tag(u32 tag, u32 count) {
        if (lane() < count) bytes[length + lane()] = u8(tag >> 8 * lane());
        length += count;
    }

    DEVICE void literal(const u8* from, u32 count) {
        if (count == 0) return;
        u32 stated = count - 1;
        if (count <= 60) {
            tag(stated << 2, 1);
        } else if (count <= 256) {
            tag(60 << 2 | stated << 8, 2);
        } else {
            tag(61 << 2 | stated << 8, 3);
        }
        for (u32 at = lane(); at < count; at += WARP) bytes[length + at] = from[at];
        length += count;
    }

    DEVICE void copy(u32 distance, u32 count) {
        for (; count > 64; count -= 60) tag(2 | 59 << 2 | distance << 8, 3);
        if (count < 12 && distance < 2048) {
            tag(1 | (count - WORD) << 2 | distance >> 8 << 5 | (distance & 255) << 8, 2);
        } else {
            tag(2 | (count - 1) << 2 | distance << 8, 3);
        }
    }
};

// Gives how many bytes it has written. A block has one warp.
DEVICE u32 compress_fragment(const u8* fragment, u32 length, u8* out) {
    __shared__ u16 table[1 << HASH_BITS];
    for (u32 slot = lane(); slot < 1 << HASH_BITS; slot += WARP) table[slot] = 0;
    __syncwarp();

    Elements elements = {out, 0};
    for (u32 done = 0;;) {
        Match match = find_match(fragment, length, table, done);
        elements.literal(fragment + done, match.place - done);
        if (match.place == length) return elements.length;
        u32 count = match_length(fragment, length, match);
        elements.copy(match.place - match.earlier, count);
        done = match.place + count;
    }
}

}  // namespace compress
