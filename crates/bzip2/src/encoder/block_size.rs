//! Finds where blocks end, by counting what `runs` would make of the input without making it.
//!
//! A block takes as many whole pieces as fit, so where it ends does not depend on how the input
//! arrives. This is all that the encoder must do in order, so it counts 64 bytes at a time, and other
//! threads can count ahead.

use crate::runs::{LONGEST_PIECE, SPELLED, count_leading, packed_size};

const STEP: usize = 64;

/// How long a block is before and after its runs are packed.
#[derive(Clone, Copy, Default)]
pub struct Lengths {
    pub raw: usize,
    pub packed: usize,
}

pub struct BlockSizeCounter {
    capacity: usize,
    /// The block so far, with its last piece, which may yet grow.
    pub block: Lengths,
    byte: u8,
    piece: usize,
}

/// What some bytes add to any block that they do not fill.
pub struct Summary {
    /// The run that they start with, which may go on from before them.
    byte: u8,
    lead: usize,
    /// The others, as if they started a block.
    rest: BlockSizeCounter,
}

impl Summary {
    /// `bytes` is not empty.
    pub fn of(bytes: &[u8]) -> Self {
        let lead = count_leading(bytes, bytes[0]);
        let mut rest = BlockSizeCounter::new(usize::MAX);
        rest.take(&mut &bytes[lead..]);
        Self { byte: bytes[0], lead, rest }
    }
}

/// A bit for each byte that equals the one before it.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn repeats(bytes: &[u8; STEP + 1]) -> u64 {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_movemask_epi8};
    let vector = |at: usize| bytemuck::pod_read_unaligned(&bytes[at..at + 16]);
    // SAFETY: every x86-64 processor has SSE2.
    let bits = |at| unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(vector(at), vector(at + 1))) };
    (0..4).fold(0, |all, part| all | (bits(16 * part) as u64) << (16 * part))
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn repeats(bytes: &[u8; STEP + 1]) -> u64 {
    let flags: [u8; STEP] = std::array::from_fn(|at| u8::from(bytes[at] == bytes[at + 1]));
    let bits = |eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |all, &eight| all << 8 | bits(eight))
}

impl BlockSizeCounter {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, block: Lengths::default(), byte: 0, piece: 0 }
    }

    /// Takes bytes from the front of `input` until it is empty or a block is full. The bytes that
    /// it took past the block's end count towards the next.
    pub fn take(&mut self, input: &mut &[u8]) -> Option<Lengths> {
        while let Some(&byte) = input.first() {
            self.add(byte);
            if self.block.packed > self.capacity {
                *input = &input[1..];
                let next = Lengths { raw: self.piece, packed: packed_size(self.piece) };
                let Lengths { raw, packed } = std::mem::replace(&mut self.block, next);
                return Some(Lengths { raw: raw - next.raw, packed: packed - next.packed });
            }
            *input = &input[1 + self.add_steps(input)..];
        }
        None
    }

    /// Takes the bytes of a summary unless they fill the block, and says whether it did.
    pub fn skip(&mut self, Summary { byte, lead, rest }: &Summary) -> bool {
        let before = if *byte == self.byte { self.piece } else { 0 };
        let whole = (before + lead - 1) / LONGEST_PIECE;
        let open = (before + lead - 1) % LONGEST_PIECE + 1;
        let run = whole * packed_size(LONGEST_PIECE) + packed_size(open) - packed_size(before);
        let packed = self.block.packed + run + rest.block.packed;
        if packed <= self.capacity {
            self.block = Lengths { raw: self.block.raw + lead + rest.block.raw, packed };
            (self.byte, self.piece) =
                if rest.piece > 0 { (rest.byte, rest.piece) } else { (*byte, open) };
        }
        packed <= self.capacity
    }

    fn add(&mut self, byte: u8) {
        let before = if byte == self.byte { self.piece % LONGEST_PIECE } else { 0 };
        self.byte = byte;
        self.piece = before + 1;
        self.block.raw += 1;
        self.block.packed += packed_size(before + 1) - packed_size(before);
    }

    /// Adds the bytes after the first, which it has had, in as many whole steps as surely fit.
    fn add_steps(&mut self, input: &[u8]) -> usize {
        const _: () = assert!(SPELLED == 4);
        let mut packed = self.block.packed;
        let mut piece = self.piece;
        let mut done = 0;
        while packed + 2 * STEP <= self.capacity
            && let Some(bytes) = input[done..].first_chunk()
        {
            let mut same = repeats(bytes);
            if piece + same.trailing_ones() as usize > LONGEST_PIECE {
                same &= !(1 << (LONGEST_PIECE - piece));
            }
            let earlier = !(u64::MAX >> (piece - 1).min(3));
            let back = |count: u32| same << count | earlier >> (64 - count);
            // A piece's fourth byte brings the count, and those after it take no room.
            let from_fourth = same & back(1) & back(2);
            let from_fifth = from_fourth & back(3);
            packed +=
                STEP + from_fourth.count_ones() as usize - 2 * from_fifth.count_ones() as usize;
            piece = same.leading_ones() as usize + if same == u64::MAX { piece } else { 1 };
            done += STEP;
        }
        self.byte = input[done];
        self.piece = piece;
        self.block = Lengths { raw: self.block.raw + done, packed };
        done
    }
}
