// One thread's way through consecutive items in device memory. A lone load or store costs the same
// for one byte as for eight, so these move whole words.
#pragma once
#include "layout.h"

namespace {

// Reads from an address that is a multiple of 8, and up to READ_SLACK bytes past the last item.
template <class Item>
class Source {
    const u64* words;
    u64 word = 0;
    u64 ahead;  // loaded early, so that nothing waits for it
    u32 left = 0;

   public:
    DEVICE explicit Source(const Item* items) : words(reinterpret_cast<const u64*>(items)) {
        ahead = *words;
    }

    DEVICE u32 next() {
        if (left == 0) {
            word = ahead;
            ahead = *++words;
            left = 8 / sizeof(Item);
        }
        u32 item = Item(word);
        word >>= 8 * sizeof(Item);
        left--;
        return item;
    }
};

// Writes bytes from any address on, and touches no others. It needs a `flush` at the end.
class Sink {
    u8* end;
    u64 word = 0;  // its highest `held` bytes belong before `end`
    u32 held = 0;

    template <class Part>
    DEVICE bool store() {
        if (held < sizeof(Part) || u64(end - held) % sizeof(Part) != 0) return false;
        *reinterpret_cast<Part*>(end - held) = Part(word >> (64 - 8 * held));
        held -= sizeof(Part);
        return true;
    }

   public:
    DEVICE explicit Sink(u8* start) : end(start) {}

    DEVICE void flush() {
        if (store<u64>()) return;
        while (store<u32>() || store<u16>() || store<u8>()) continue;
    }

    DEVICE void put(u32 byte) {
        word = word >> 8 | u64(byte) << 56;
        held++;
        if (u64(++end) % 8 == 0) flush();
    }

    // Writes a byte up to `count` times, as far as the end of a word, and says how often.
    DEVICE u32 repeat(u32 byte, u32 count) {
        u32 step = lesser(count, 8 - u32(u64(end) % 8));
        word = word >> (8 * step - 1) >> 1 | byte * 0x0101010101010101ull << (64 - 8 * step);
        end += step;
        held += step;
        if (u64(end) % 8 == 0) flush();
        return step;
    }
};

}  // namespace
