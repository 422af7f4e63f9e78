//! The constants of the format, and its checksums.

use crc_fast::{CrcAlgorithm, Digest};

/// A stream starts with these bytes and its level as a digit.
pub const SIGNATURE: &[u8; 3] = b"BZh";
pub const BLOCK_MAGIC: u64 = 0x3141_5926_5359;
pub const END_MAGIC: u64 = 0x1772_4538_5090;
pub const MAGIC_BITS: u32 = 48;

/// A block holds this many bytes for each level, once its runs are packed.
pub const LEVEL_BYTES: usize = 100_000;
pub const MOST_BLOCK_BYTES: usize = 9 * LEVEL_BYTES;

/// Two digits for counts of rank 0, the ranks 1 to 255, and the end of the block.
pub const MOST_SYMBOLS: usize = 258;
pub const MOST_TABLES: usize = 6;
/// A selector names the table for this many symbols.
pub const GROUP: usize = 50;
pub const MOST_CODE_BITS: usize = 20;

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
