//! Reads the headers of a batch's candidates, and lays them out for the kernels.

use bytemuck::Zeroable;

use crate::Fault;
use crate::cpu::Header;
use crate::decoder::Candidate;
use crate::format::{GROUP, MOST_BLOCK_BYTES};
use crate::layout::{CodeTable, CodedBlock, VERDICT_READ};

/// A block may have more selectors, but it is too long if it uses them.
pub const MOST_SELECTORS: usize = (MOST_BLOCK_BYTES + 1).div_ceil(GROUP);

/// What the host sends for the candidates whose headers are sound.
#[derive(Default)]
pub struct Headers {
    pub selectors: Vec<u8>,
    pub tables: Vec<CodeTable>,
    pub blocks: Vec<CodedBlock>,
}

impl Headers {
    pub fn clear(&mut self) {
        self.selectors.clear();
        self.tables.clear();
        self.blocks.clear();
    }

    /// Adds a candidate, and gives its block's number. The device has the input from bit `base` on.
    pub fn add(&mut self, candidate: &Candidate, base: u64) -> Result<usize, Fault> {
        let mut bits = candidate.bits();
        let start = bits.position;
        let header = Header::read(&mut bits);
        let mut header = if bits.overran() { Err(Fault::Cut) } else { header }?;
        header.selectors.truncate(MOST_SELECTORS);
        let mut block = CodedBlock {
            bit: (candidate.start - base) as u32 + (bits.position - start) as u32,
            end_bit: (8 * candidate.span.end() - base) as u32,
            first_selector: self.selectors.len() as u32,
            selectors: header.selectors.len() as u32,
            first_table: self.tables.len() as u32,
            tables: header.codes.len() as u32,
            end_symbol: header.used.len() as u32 + 1,
            origin: header.origin as u32,
            is_randomised: header.is_randomised.into(),
            crc: header.crc,
            verdict: VERDICT_READ,
            ..CodedBlock::zeroed()
        };
        block.used[..header.used.len()].copy_from_slice(&header.used);
        self.blocks.push(block);
        self.selectors.extend(&header.selectors);
        self.tables.extend(&header.codes);
        Ok(self.blocks.len() - 1)
    }
}
