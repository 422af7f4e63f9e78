// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! Tile shapes and arguments of the state-machine scan.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]

pub const MOST_STATES: u32 = 16;
/// A mark is an emission's offset, shifted left over its label.
pub const LABEL_BITS: u32 = 4;
pub const LABEL_MASK: u32 = (1 << LABEL_BITS) - 1;

/// A thread takes a run of bytes, and a block a tile of runs.
pub const RUN_BYTES: u32 = 64;
pub const TILE_THREADS: u32 = 256;
pub const TILE_BYTES: u32 = RUN_BYTES * TILE_THREADS;

/// A map is 16 end states of 4 bits each, the first start state's lowest.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct MachineArguments {
    /// `length` bytes, aligned to 16, and a run's worth of padding.
    pub text: gpu::Pointer<u8>,
    /// The map of each byte value.
    pub maps_of_bytes: gpu::Pointer<u64>,
    /// For each state and byte: the next state, shifted left over the label.
    pub steps: gpu::Pointer<u8>,
    /// For each run, the map from the start of its tile to its own start.
    pub run_maps: gpu::Pointer<u64>,
    /// For each tile its map, which is then replaced by its start state.
    pub tile_maps: gpu::Pointer<u64>,
    /// Zeroed chains with a link per tile.
    pub chain: gpu::Pointer<u64>,
    pub guess_chain: gpu::Pointer<u64>,
    /// Whether a guess has ever been wrong. From then on none is made.
    pub missed: gpu::Pointer<u32>,
    /// Room for a mark per byte.
    pub marks: gpu::Pointer<u32>,
    pub count: gpu::Pointer<u32>,
    /// A zero for each label.
    pub label_counts: gpu::Pointer<u32>,
    pub length: u32,
    pub start_state: u32,
    pub likely_state: u32,
    pub padding: u32,
}
