// Tile shapes and arguments of the state-machine scan.
#pragma once
#include "prelude.cuh"

constexpr u32 MOST_STATES = 16;
// A mark is an emission's offset, shifted left over its label.
constexpr u32 LABEL_BITS = 4;
constexpr u32 LABEL_MASK = (1 << LABEL_BITS) - 1;

// A thread takes a run of bytes, and a block a tile of runs.
constexpr u32 RUN_BYTES = 64;
constexpr u32 TILE_THREADS = 256;
constexpr u32 TILE_BYTES = RUN_BYTES * TILE_THREADS;

// A map is 16 end states of 4 bits each, the first start state's lowest.
struct MachineArguments {
    // `length` bytes, aligned to 16, and a run's worth of padding.
    const u8* text;
    // The map of each byte value.
    const u64* maps_of_bytes;
    // For each state and byte: the next state, shifted left over the label.
    const u8* steps;
    // For each run, the map from the start of its tile to its own start.
    u64* run_maps;
    // For each tile its map, which is then replaced by its start state.
    u64* tile_maps;
    // Zeroed chains with a link per tile.
    u64* chain;
    u64* guess_chain;
    // Whether a guess has ever been wrong. From then on none is made.
    u32* missed;
    // Room for a mark per byte.
    u32* marks;
    u32* count;
    // A zero for each label.
    u32* label_counts;
    u32 length;
    u32 start_state;
    u32 likely_state;
    u32 padding;
};
