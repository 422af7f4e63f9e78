//! The first stage: four equal bytes are followed by a count of how many more there are.
//!
//! The encoder cuts each run, from its start, into pieces of at most 255 bytes. A block takes as
//! many whole pieces as fit, so where it ends does not depend on how the input arrives.

use crate::Fault;
use crate::fault::require;
use crate::format::Crc;

const SPELLED: usize = 4;
const LONGEST_PIECE: usize = 255;

fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}

/// Where the first four equal bytes start.
#[inline]
fn find_run(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let mut at = 0;
    while let Some(near) = bytes.get(at..at + 11) {
        let first = word(near, 0);
        let unlike = (first ^ word(near, 1)) | (first ^ word(near, 2)) | (first ^ word(near, 3));
        let zeros = unlike.wrapping_sub(ONES) & !unlike & ONES << 7;
        if zeros != 0 {
            return Some(at + zeros.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    let is_run = |four: &[u8]| four == [four[0]; SPELLED];
    bytes[at..].windows(SPELLED).position(is_run).map(|found| at + found)
}

/// How many bytes at the start equal `byte`.
#[inline]
fn count_leading(bytes: &[u8], byte: u8) -> usize {
    let at = 8 * bytes.as_chunks().0.iter().take_while(|&&eight| eight == [byte; 8]).count();
    at + bytes[at..].iter().take_while(|&&other| other == byte).count()
}

/// A block with its runs packed.
pub struct Block {
    pub bytes: Vec<u8>,
    pub crc: u32,
}

/// Cuts a stream of bytes into blocks.
pub struct Packer {
    capacity: usize,
    bytes: Vec<u8>,
    crc: Crc,
    /// The byte and the length of the last piece, which may yet grow and is in no block.
    open: (u8, usize),
}

impl Packer {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, bytes: Vec::new(), crc: Crc::default(), open: (0, 0) }
    }

    /// Takes bytes from the front of `input` until it is empty or a block is full.
    pub fn push(&mut self, input: &mut &[u8]) -> Option<Block> {
        let (whole, (byte, carried)) = (*input, self.open);
        let is_full = self.pack(input);
        let settled = carried + (whole.len() - input.len()) - self.open.1;
        if settled > 0 {
            self.crc.add(&[byte; LONGEST_PIECE][..carried]);
            self.crc.add(&whole[..settled - carried]);
        }
        is_full.then(|| self.take(self.capacity))
    }

    /// The blocks that are left at the end of the input, of which there may be two.
    pub fn drain(&mut self) -> Option<Block> {
        let (byte, length) = self.open;
        if self.close_piece() {
            self.crc.add(&[byte; LONGEST_PIECE][..length]);
        }
        (!self.bytes.is_empty()).then(|| self.take(0))
    }

    fn take(&mut self, next_capacity: usize) -> Block {
        let bytes = std::mem::replace(&mut self.bytes, Vec::with_capacity(next_capacity));
        Block { bytes, crc: std::mem::take(&mut self.crc).value() }
    }

    /// Says whether it stopped because the block is full.
    fn pack(&mut self, input: &mut &[u8]) -> bool {
        loop {
            let (byte, length) = self.open;
            let more = count_leading(&input[..input.len().min(LONGEST_PIECE - length)], byte);
            (self.open.1, *input) = (length + more, &input[more..]);
            if input.is_empty() {
                return false;
            }
            if !self.close_piece() {
                return true;
            }
            let view = &input[..input.len().min(self.capacity - self.bytes.len() + 1)];
            let last_piece = || {
                let last = view[view.len() - 1];
                view.iter().rposition(|&byte| byte != last).map_or(0, |before| before + 1)
            };
            let plain = find_run(view).unwrap_or_else(last_piece);
            self.bytes.extend_from_slice(&view[..plain]);
            (self.open, *input) = ((view[plain], 1), &input[plain + 1..]);
        }
    }

    /// Moves the open piece into the block, if it fits.
    #[inline]
    fn close_piece(&mut self) -> bool {
        let (byte, length) = self.open;
        let count = length.wrapping_sub(SPELLED) as u8;
        let end = self.bytes.len() + if length < SPELLED { length } else { SPELLED + 1 };
        if end <= self.capacity {
            self.bytes.extend_from_slice(&[byte, byte, byte, byte, count]);
            self.bytes.truncate(end);
            self.open.1 = 0;
        }
        end <= self.capacity
    }
}

/// Unpacks from the front of `packed` until `out` has about `most` bytes, and gives how many it
/// used. A block can grow 52 times, so it is unpacked in slices.
pub fn unpack(packed: &[u8], out: &mut Vec<u8>, most: usize) -> Result<usize, Fault> {
    let mut rest = packed;
    while out.len() < most {
        let Some(start) = find_run(rest) else {
            out.extend_from_slice(rest);
            return Ok(packed.len());
        };
        let end = start + SPELLED;
        require(end < rest.len(), "a run lacks its length")?;
        out.extend_from_slice(&rest[..end]);
        out.resize(out.len() + usize::from(rest[end]), rest[start]);
        rest = &rest[end + 1..];
    }
    Ok(packed.len() - rest.len())
}
