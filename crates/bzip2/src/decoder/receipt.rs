//! What was put on a GPU, in a form from which the CPU can make it again if that is lost.

use std::ops::Range;

use super::Candidate;
use crate::cpu::BlockDecoder;

enum Part {
    Bytes(Vec<u8>),
    /// A block that the GPU decoded, and a range of its output.
    Coded(Candidate, Range<usize>),
}

/// Stands for some decoded bytes. It shares the compressed input with the decoder.
#[derive(Default)]
pub struct Receipt {
    parts: Vec<Part>,
}

impl Receipt {
    /// Adds bytes that the host has.
    pub fn add_bytes(&mut self, bytes: &[u8]) {
        self.parts.push(Part::Bytes(bytes.into()));
    }

    pub(super) fn add_coded(&mut self, block: &Candidate, range: Range<usize>) {
        self.parts.push(Part::Coded(block.clone(), range));
    }

    /// All the bytes that it stands for, decoded on this thread.
    pub fn redeem(&self) -> Vec<u8> {
        const CHECKED: &str = "the block has passed its checksum";
        let mut all = Vec::new();
        let mut decoder = BlockDecoder::default();
        for part in &self.parts {
            match part {
                Part::Bytes(bytes) => all.extend(bytes),
                Part::Coded(candidate, range) => {
                    let mut block = decoder.decode(candidate.bits()).expect(CHECKED);
                    let mut used = range.start;
                    let end = all.len() + range.len();
                    while all.len() < end {
                        used = block.seek(used).expect(CHECKED);
                        let rest = &block.slice[used..];
                        all.extend(&rest[..rest.len().min(end - all.len())]);
                        used = block.slice.len();
                    }
                }
            }
        }
        all
    }
}
