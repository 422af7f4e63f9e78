// The limits of deflate, and the arguments of the kernels that decode it.
#pragma once
#include "prelude.cuh"

// How far back a match may reach.
constexpr u32 WINDOW_BYTES = 32768;
// A symbol is a byte, or from this on the place of a byte in a window that is not known yet.
constexpr u32 FIRST_PLACEHOLDER = 256;
// So many bytes of zeros follow the input. No step reads further past its end.
constexpr u32 INPUT_SLACK = 1024;

constexpr u32 INFLATE_THREADS = 32;
constexpr u32 PIECE_THREADS = 256;
constexpr u32 LINK_THREADS = 1024;

// A piece breaks a rule or is too long, or it ends where another block starts, or before a trailer.
constexpr u32 PIECE_FAILED = 0;
constexpr u32 PIECE_AT_BLOCK = 1;
constexpr u32 PIECE_AT_TRAILER = 2;

// A dynamic block, and the stored and fixed ones that follow it.
struct Piece {
    // Its first bit in the input, and the bit after its last.
    u32 start;
    u32 end;
    u32 verdict;
    // The length of its text.
    u32 length;
    // Where that goes, and where the text of its run starts.
    u32 offset;
    u32 run_offset;
    u32 checksum;
};

struct GzipArguments {
    const u32* input;
    Piece* pieces;
    // A zero, which becomes the count of the pieces that are found.
    u32* found;
    u16* symbols;
    u8* text;
    u32 input_bits;
    // Pieces start before this bit.
    u32 sought_bits;
    // How many pieces there are, or how many there is room for.
    u32 count;
    u32 padding;
};
