//! The constants of the format, and its checksums. `kernels/layout.h` explains those that kernels
//! share.

use crc_fast::{CrcAlgorithm, Digest};

use crate::layout;

/// A stream starts with these bytes and its level as a digit.
pub const SIGNATURE: &[u8; 3] = b"BZh";
pub const BLOCK_MAGIC: u64 = layout::BLOCK_MAGIC;
pub const END_MAGIC: u64 = 0x1772_4538_5090;
pub const MAGIC_BITS: u32 = 48;

/// A block holds this many bytes for each level, once its runs are packed.
pub const LEVEL_BYTES: usize = 100_000;
pub const MOST_BLOCK_BYTES: usize = layout::MOST_BLOCK_BYTES as usize;
pub const MOST_SYMBOLS: usize = layout::MOST_SYMBOLS as usize;
pub const MOST_TABLES: usize = layout::MOST_TABLES as usize;
pub const GROUP: usize = layout::GROUP as usize;
pub const MOST_CODE_BITS: usize = layout::MOST_CODE_BITS as usize;

/// The checksum of a block's bytes, before its runs are packed.
pub struct Crc(Digest);

impl Default for Crc {
    fn default() -> Self {
        Self(Digest::new(CrcAlgorithm::Crc32Bzip2))
    }
}

impl Crc {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn value(&self) -> u32 {
        self.0.finalize() as u32
    }
}

/// The checksum of a stream after one more block.
pub fn stream_crc(before: u32, block: u32) -> u32 {
    before.rotate_left(1) ^ block
}
