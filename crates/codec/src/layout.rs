// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! The limits of deflate, and the arguments of the kernels that decode it.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]

/// How far back a match may reach.
pub const WINDOW_BYTES: u32 = 32768;
/// A symbol is a byte, or from this on the place of a byte in a window that is not known yet.
pub const FIRST_PLACEHOLDER: u32 = 256;
/// So many bytes of zeros follow the input. No step reads further past its end.
pub const INPUT_SLACK: u32 = 1024;

pub const INFLATE_THREADS: u32 = 32;
pub const PIECE_THREADS: u32 = 256;
pub const LINK_THREADS: u32 = 1024;

/// A piece breaks a rule or is too long, or it ends where another block starts, or before a trailer.
pub const PIECE_FAILED: u32 = 0;
pub const PIECE_AT_BLOCK: u32 = 1;
pub const PIECE_AT_TRAILER: u32 = 2;

/// A dynamic block, and the stored and fixed ones that follow it.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Piece {
    /// Its first bit in the input, and the bit after its last.
    pub start: u32,
    pub end: u32,
    pub verdict: u32,
    /// The length of its text.
    pub length: u32,
    /// Where that goes, and where the text of its run starts.
    pub offset: u32,
    pub run_offset: u32,
    pub checksum: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct GzipArguments {
    pub input: gpu::Pointer<u32>,
    pub pieces: gpu::Pointer<Piece>,
    /// A zero, which becomes the count of the pieces that are found.
    pub found: gpu::Pointer<u32>,
    pub symbols: gpu::Pointer<u16>,
    pub text: gpu::Pointer<u8>,
    pub input_bits: u32,
    /// Pieces start before this bit.
    pub sought_bits: u32,
    /// How many pieces there are, or how many there is room for.
    pub count: u32,
    pub padding: u32,
}
