// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! The format's limits, the encoder's choices, and the tile shapes and arguments of the kernels.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]

pub const BLOCK_MAGIC: u64 = 0x314159265359;
pub const MOST_BLOCK_BYTES: u32 = 900000;
/// Two digits for counts of rank 0, the ranks 1 to 255, and the end of the block.
pub const MOST_SYMBOLS: u32 = 258;
pub const MOST_TABLES: u32 = 6;
/// A selector names the table for this many symbols.
pub const GROUP: u32 = 50;
pub const MOST_CODE_BITS: u32 = 20;
/// This many equal bytes are followed by a count, and we let those stand for so many at most.
pub const SPELLED: u32 = 4;
pub const LONGEST_PIECE: u32 = 255;

/// How often groups may change their table.
pub const TABLE_ROUNDS: u32 = 4;
/// The longest code that we write, since some decoders know only what bzip2 itself writes.
pub const LONGEST_CODE: u32 = 17;
/// A group's cost under one table fits this many bits, so one word adds up all six.
pub const COST_BITS: u32 = 10;
/// A block has two tables, and one more for each of these counts that its symbols reach.
pub const THIRD_TABLE_AT: u32 = 200;
pub const FOURTH_TABLE_AT: u32 = 600;
pub const FIFTH_TABLE_AT: u32 = 1200;
pub const SIXTH_TABLE_AT: u32 = 2400;

/// Most kernels have a thread for each item, or for each value of a byte.
pub const THREADS: u32 = 256;
/// One thread moves to front for a piece of this many bytes or symbols.
pub const PIECE: u32 = 2048;
pub const PIECE_THREADS: u32 = 64;
/// A piece's symbols, with the digits of a run that began before it and the end of the block.
pub const PIECE_ROOM: u32 = PIECE + 24;
/// These threads choose one block's tables and write its bits.
pub const CODING_THREADS: u32 = 512;
/// These threads pack or unpack one block's runs.
pub const RUN_THREADS: u32 = 512;
/// Every array goes on for this many bytes after its last item.
pub const READ_SLACK: u32 = 16;

/// These threads induce one block's order.
pub const INDUCING_THREADS: u32 = 512;
/// The kinds of rotations, as `bzip2_samples.cu` tells them apart. All level ones are samples.
pub const FALLING: u32 = 0;
pub const FALLING_SAMPLE: u32 = 1;
pub const LEVEL: u32 = 2;
pub const RISING_SAMPLE: u32 = 3;
pub const RISING: u32 = 4;
pub const KINDS: u32 = 5;

/// The first key of a sample has this many bytes of it, after a byte for the block's number.
pub const KEY_BYTES: u32 = 7;
pub const RANK_BITS: u32 = 20;
/// A warp looks for ties among this many sorted samples.
pub const WARP_SHARE: u32 = 256;
/// A group of up to this many tied samples is small.
pub const SMALL_GROUP: u32 = 256;
pub const SMALL_TILE: u32 = 1024;

/// A block on its way to the stream.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PlainBlock {
    /// Where its bytes are before their runs are packed. The start is a multiple of 8.
    pub raw_start: u32,
    pub raw_length: u32,
    /// Its length after that.
    pub length: u32,
    /// The greatest depth at which the sort has parted any of its samples, or 1.
    pub parted_at: u32,
    /// Kernels fill in the rest.
    pub samples: u32,
    /// How many rotations equal each one. It is 1 unless the block is periodic.
    pub copies: u32,
    /// The first row of the rotation that is the block itself.
    pub origin: u32,
    pub crc: u32,
    pub symbols: u32,
    pub tables: u32,
    pub bits: u32,
    /// Which bytes occur, from the highest bit of the first word on.
    pub used: [u32; 8],
    /// MOST_SYMBOLS code lengths for each table.
    pub lengths: [u8; 1548],
    /// For each of the KINDS and each byte: how many such rotations start with it.
    pub kinds: [u32; 1280],
}

/// An array "by position" has `stride` items for each block, of which the first are in use.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PlainBatch {
    pub blocks: gpu::Pointer<PlainBlock>,
    pub count: u32,
    /// A multiple of PIECE, and more than any block's length.
    pub stride: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PackArguments {
    pub batch: PlainBatch,
    pub raw: gpu::Pointer<u8>,
    /// By position.
    pub text: gpu::Pointer<u8>,
}

/// A round reads the lists of the groups that are tied, and writes the next round's. A sample's
/// number is that of its block, above RANK_BITS of its place among the block's samples.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RotationArguments {
    pub batch: PlainBatch,
    /// By position.
    pub text: gpu::Pointer<u8>,
    /// For each piece and one more: how many samples it has, and then how many are before it.
    pub piece_samples: gpu::Pointer<u32>,
    /// By position, for each sample: its offset above its last byte, and its first row among its
    /// equals so far.
    pub samples: gpu::Pointer<u32>,
    pub ranks: gpu::Pointer<u32>,
    /// The former again, in each block's order.
    pub sorted_samples: gpu::Pointer<u32>,
    /// For each of `count` members of large groups: its key and its number, which are sorted
    /// together, and its group. That is the place at which the group starts, over SMALL_GROUP.
    pub keys: gpu::Pointer<u64>,
    pub numbers: gpu::Pointer<u32>,
    pub next_numbers: gpu::Pointer<u32>,
    pub groups: gpu::Pointer<u32>,
    /// For each large group: what leads from a place in the list to a row. At first a block is one.
    pub shifts: gpu::Pointer<u32>,
    pub next_shifts: gpu::Pointer<u32>,
    /// For each WARP_SHARE: how many of it go to groups of each size, and then how many before it.
    pub large_tallies: gpu::Pointer<u32>,
    pub small_tallies: gpu::Pointer<u32>,
    /// For each of `small_count` members of small groups: its rank and its index in the group above
    /// its number, and its key.
    pub members: gpu::Pointer<u64>,
    pub next_members: gpu::Pointer<u64>,
    pub small_keys: gpu::Pointer<u32>,
    /// How many `next_members` there are so far.
    pub next_count: gpu::Pointer<u32>,
    pub count: u32,
    pub small_count: u32,
    /// How many keys of each sample its rank stands for: for keys the old rank, else the new.
    pub depth: u32,
    /// How far a key is shifted to give its group.
    pub group_shift: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct InducingArguments {
    pub batch: PlainBatch,
    /// By position: the bytes, the sorted samples, room for all rotations, and the last column.
    pub text: gpu::Pointer<u8>,
    pub sorted_samples: gpu::Pointer<u32>,
    pub rows: gpu::Pointer<u32>,
    pub last: gpu::Pointer<u8>,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SymbolArguments {
    pub batch: PlainBatch,
    /// By position.
    pub last: gpu::Pointer<u8>,
    pub symbols: gpu::Pointer<u16>,
    /// For each piece: 256 times of last use, the list of 256 bytes that it starts with, where the
    /// run of rank 0 began that it starts in, and PIECE_ROOM symbols.
    pub stamps: gpu::Pointer<u32>,
    pub lists: gpu::Pointer<u8>,
    pub run_starts: gpu::Pointer<u32>,
    pub staged: gpu::Pointer<u16>,
    /// For each piece and one more: how many symbols it has, and then how many are before it.
    pub counts: gpu::Pointer<u32>,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct CodingArguments {
    pub batch: PlainBatch,
    /// By position.
    pub symbols: gpu::Pointer<u16>,
    /// By position too: a block's selectors, and in its second half those of every other round.
    pub selectors: gpu::Pointer<u8>,
    /// `out_words` zeros for each block.
    pub out: gpu::Pointer<u32>,
    pub out_words: u64,
}

/// Codes of up to this many bits take one look-up.
pub const QUICK_BITS: u32 = 10;

/// One table, made ready for decoding.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct CodeTable {
    /// For each QUICK_BITS: the symbol above five bits of its length, or 0 if the code is longer.
    pub quick: [u16; 1024],
    /// For each length up to MOST_CODE_BITS and one more: its first code, and its start in `sorted`.
    pub first: [u32; 22],
    pub starts: [u32; 22],
    /// The symbols in the order of their codes.
    pub sorted: [u16; 258],
}

pub const VERDICT_READ: u32 = 0;
pub const VERDICT_CUT: u32 = 1;
pub const VERDICT_DAMAGED: u32 = 2;
/// What is read ahead of a block's last bit takes less than this.
pub const INPUT_SLACK_WORDS: u32 = 1024;
/// A warp links this many rows.
pub const LINK_TILE: u32 = 4096;
/// One row in so many starts a stretch of the walk.
pub const SPACING: u32 = 32;
pub const STRETCH_THREADS: u32 = 64;
pub const GAP_COUNT: u32 = 512;

/// A block on its way from the stream. The host has read and checked its header.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct CodedBlock {
    /// The bit of the input at which its symbols start, and then that after them.
    pub bit: u32,
    /// The bit at which the input that it may use ends.
    pub end_bit: u32,
    pub first_selector: u32,
    pub selectors: u32,
    pub first_table: u32,
    pub tables: u32,
    pub end_symbol: u32,
    pub origin: u32,
    pub is_randomised: u32,
    pub crc: u32,
    /// Kernels fill these in. A count is 0 unless the block had broken no rule by then.
    pub verdict: u32,
    pub symbols: u32,
    pub length: u32,
    pub unpacked: u32,
    /// How many bytes the walk from its origin spells before it comes round.
    pub period: u64,
    /// The host then adds up what the blocks before it unpack to.
    pub start: u64,
    /// The bytes that occur, in order.
    pub used: [u8; 256],
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct DecodingArguments {
    pub blocks: gpu::Pointer<CodedBlock>,
    /// It goes on for INPUT_SLACK_WORDS after the last end.
    pub input: gpu::Pointer<u32>,
    pub selectors: gpu::Pointer<u8>,
    pub tables: gpu::Pointer<CodeTable>,
    /// `pieces` pieces for each block, with room for all its groups. A piece has PIECE symbols, a
    /// mark, and a list of 256 bytes. A symbol's first rank is that of its byte in the list.
    pub symbols: gpu::Pointer<u16>,
    pub first_ranks: gpu::Pointer<u8>,
    pub marks: gpu::Pointer<u32>,
    pub lists: gpu::Pointer<u8>,
    /// The last columns, `stride` apart.
    pub last: gpu::Pointer<u8>,
    pub count: u32,
    pub pieces: u32,
    pub stride: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct UnsortArguments {
    pub blocks: gpu::Pointer<CodedBlock>,
    /// These have `stride` items for each block. The last columns become the text.
    pub bytes: gpu::Pointer<u8>,
    pub links: gpu::Pointer<u32>,
    /// 256 for each LINK_TILE of those.
    pub counts: gpu::Pointer<u32>,
    /// For each SPACING of them: a stretch's length above the number of the next, and its place.
    pub stretches: gpu::Pointer<u64>,
    pub places: gpu::Pointer<u32>,
    /// GAP_COUNT distances between the bytes that a randomised block has flipped.
    pub gaps: gpu::Pointer<u16>,
    /// A multiple of LINK_TILE.
    pub stride: u64,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct UnpackArguments {
    pub blocks: gpu::Pointer<CodedBlock>,
    /// `stride` bytes for each block.
    pub text: gpu::Pointer<u8>,
    /// RUN_THREADS for each block: where a share's output starts, above three bits of its state.
    pub shares: gpu::Pointer<u32>,
    /// A range of the batch's output, with room for one share's on either side.
    pub window: gpu::Pointer<u8>,
    pub window_start: u64,
    pub window_end: u64,
    pub stride: u64,
}
