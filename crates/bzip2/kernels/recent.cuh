// One thread's move-to-front list of all 256 bytes, in shared memory. Its twin is `cpu/recent.rs`.
#pragma once
#include "layout.h"

namespace {

class Recent {
    static constexpr u32 WORDS = 64, ONES = 0x01010101;
    // The lists of a block's PIECE_THREADS threads are interleaved, so each keeps to its own bank.
    u32* words;

    DEVICE u32& word(u32 index) { return words[index * PIECE_THREADS]; }

    // Puts `carried` at the start of a word, moves the bytes under `mask` up, and gives the last.
    DEVICE u32 shift_in(u32 index, u32 carried, u32 mask) {
        u32 old = word(index);
        word(index) = ((old << 8 | carried) & mask) | (old & ~mask);
        return old >> 24;
    }

   public:
    // The bytes in order.
    DEVICE Recent() {
        __shared__ u32 all[WORDS * PIECE_THREADS];
        words = all + threadIdx.x;
        for (u32 index = 0; index < WORDS; index++) word(index) = 0x03020100 + 4 * ONES * index;
    }

    DEVICE void load(const u8* list) {
        auto from = reinterpret_cast<const u32*>(list);
        for (u32 index = 0; index < WORDS; index++) word(index) = from[index];
    }

    DEVICE void store(u8* list) {
        auto to = reinterpret_cast<u32*>(list);
        for (u32 index = 0; index < WORDS; index++) to[index] = word(index);
    }

    DEVICE u32 front() { return word(0) & 0xFF; }

    // Gives the rank of a byte, and moves it to the front.
    DEVICE u32 rank_of(u32 byte) {
        u32 carried = byte;
        for (u32 index = 0;; index++) {
            u32 unlike = word(index) ^ byte * ONES;
            u32 zeros = (unlike - ONES) & ~unlike & ONES << 7;
            carried = shift_in(index, carried, zeros ^ (zeros - 1));
            if (zeros != 0) return 4 * index + (__ffs(zeros) - 1) / 8;
        }
    }

    // Gives the byte of a rank, and moves it to the front.
    DEVICE u32 byte_at(u32 rank) {
        u32 byte = word(rank / 4) >> 8 * (rank % 4) & 0xFF, carried = byte;
        for (u32 index = 0; index < rank / 4; index++) carried = shift_in(index, carried, ~0u);
        shift_in(rank / 4, carried, ~0u >> 8 * (3 - rank % 4));
        return byte;
    }
};

}  // namespace
