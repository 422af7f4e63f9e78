//! Blocks whose headers have been read, and what a thread makes of a batch of them.

use std::io;
use std::sync::Arc;

use fsm::Vectors;

use super::fse::Distribution;
use super::literals::Literals;
use super::sequences::{self, Offsets, Sequence, Sequences};
use super::{MOST_BLOCK_BYTES, corrupt, ensure};

/// A short copy takes so many bytes at once, and so may overrun its end.
pub const STRIDE: usize = 16;

/// It has all that it takes from earlier blocks, but for their text and their offsets.
pub struct Block {
    bytes: Vec<u8>,
    literals: Literals,
    sequences: Option<Sequences>,
}

/// The codes of earlier blocks in a frame, which a later one may use again.
#[derive(Default)]
pub struct LatestCodes {
    weights: Option<Arc<[u8]>>,
    distributions: [Option<Arc<Distribution>>; 3],
}

/// What a frame's header says.
#[derive(Clone, Copy)]
pub struct FrameStart {
    pub window_bytes: usize,
    pub has_checksum: bool,
}

/// What a frame's text must have.
#[derive(Clone, Copy)]
pub struct FrameEnd {
    pub length: Option<u64>,
    pub checksum: Option<u32>,
}

/// The decoded blocks of one task, which all lie in one frame.
pub struct Batch {
    pub start: Option<FrameStart>,
    pub end: Option<FrameEnd>,
    /// A stride of padding follows them.
    pub literals: Vec<u8>,
    pub sequences: Vec<Sequence>,
    pub text_bytes: usize,
    pub last_offsets: Offsets,
}

impl Block {
    pub fn raw(bytes: Vec<u8>) -> Self {
        Self { literals: Literals::Raw(0..bytes.len()), bytes, sequences: None }
    }

    pub fn repeated(byte: u8, count: usize) -> Self {
        Self { literals: Literals::Repeated { byte, count }, bytes: Vec::new(), sequences: None }
    }

    pub fn compressed(bytes: Vec<u8>, latest: &mut LatestCodes) -> io::Result<Self> {
        let (literals, rest) = Literals::read(&bytes, &mut latest.weights)?;
        let sequences = Sequences::read(rest, &mut latest.distributions)?;
        Ok(Self { bytes, literals, sequences })
    }
}

impl Batch {
    /// `sequences` is memory to use again.
    pub fn decode(
        start: Option<FrameStart>,
        blocks: &[Block],
        end: Option<FrameEnd>,
        mut sequences: Vec<Sequence>,
    ) -> io::Result<Self> {
        sequences.clear();
        let mut literals = Vec::new();
        let mut offsets = Offsets::STAND_INS;
        let mut text_bytes = 0;
        for block in blocks {
            let earlier = literals.len();
            block.literals.decode(&block.bytes, &mut literals)?;
            let literal_bytes = literals.len() - earlier;
            let (used, match_bytes) = match &block.sequences {
                Some(own) => Vectors::best().run(
                    #[inline(always)]
                    || own.decode(&block.bytes, &mut offsets, &mut sequences),
                )?,
                None => (0, 0),
            };
            let last_literals = literal_bytes.checked_sub(used).ok_or_else(corrupt)?;
            sequences::push(&mut sequences, last_literals, 0, 0);
            ensure(literal_bytes + match_bytes <= MOST_BLOCK_BYTES)?;
            text_bytes += literal_bytes + match_bytes;
        }
        literals.extend([0; STRIDE]);
        Ok(Self { start, end, literals, sequences, text_bytes, last_offsets: offsets })
    }
}
