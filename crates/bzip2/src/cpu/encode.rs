//! Codes a block, and lays out its bits. Its twin is `kernels/bzip2_bits.cu`.

use super::code::first_codes;
use super::recent::Ranks;
use super::sort::Sorter;
use super::symbols::symbols;
use super::tables::{self, Tables};
use crate::bits::Bits;
use crate::encoder::{Block, Coded};
use crate::format::{BLOCK_MAGIC, Crc, GROUP, MAGIC_BITS};
use crate::runs;

/// The working memory for coding blocks.
#[derive(Default)]
pub struct BlockEncoder {
    packed: Vec<u8>,
    sorter: Sorter,
    last: Vec<u8>,
    symbols: Vec<u16>,
}

impl BlockEncoder {
    pub fn encode(&mut self, block: &Block) -> Coded {
        let mut crc = Crc::default();
        self.packed.clear();
        runs::pack(block.parts().inspect(|part| crc.add(part)), &mut self.packed);
        let origin = self.sorter.transform(&self.packed, &mut self.last);
        let mut is_used = [false; 256];
        self.packed.iter().for_each(|&byte| is_used[usize::from(byte)] = true);
        let used = Vec::from_iter((0..=255).filter(|&byte| is_used[usize::from(byte)]));
        let symbols = symbols(&self.last, &used, &mut self.symbols);
        let alphabet = used.len() + 2;
        let tables = tables::choose(symbols, alphabet);

        let mut out = Bits::default();
        out.bytes.reserve(symbols.len() + symbols.len() / 32);
        out.put(BLOCK_MAGIC, MAGIC_BITS);
        out.put(crc.value().into(), 32);
        // The bit before the origin says that the block is not randomised.
        out.put(origin as u64, 25);
        put_used(&is_used, &mut out);
        put_selectors(&tables, &mut out);
        tables.lengths.iter().for_each(|lengths| put_lengths(&lengths[..alphabet], &mut out));
        put_symbols(symbols, &tables, &mut out);
        Coded { bits: out.pad(), bytes: out.bytes, crc: crc.value() }
    }
}

/// A bit for each 16 bytes, and then a bit for each byte of those sixteens that have any.
fn put_used(is_used: &[bool; 256], out: &mut Bits) {
    let push = |mask: u64, bit: bool| mask << 1 | u64::from(bit);
    let masks = Vec::from_iter(is_used.chunks(16).map(|bits| bits.iter().copied().fold(0, push)));
    out.put(masks.iter().map(|&mask| mask != 0).fold(0, push), 16);
    masks.iter().filter(|&&mask| mask != 0).for_each(|&mask| out.put(mask, 16));
}

/// Each selector is its move-to-front rank in ones, and a zero.
fn put_selectors(tables: &Tables, out: &mut Bits) {
    out.put(tables.lengths.len() as u64, 3);
    out.put(tables.selectors.len() as u64, 15);
    let mut ranks = Ranks::new(0..tables.lengths.len() as u8);
    for &selector in &tables.selectors {
        let rank = u32::from(ranks.rank_of(selector));
        out.put((2 << rank) - 2, rank + 1);
    }
}

/// Each length is the steps up (10) or down (11) from the one before, and a zero.
fn put_lengths(lengths: &[u8], out: &mut Bits) {
    let mut before = lengths[0];
    out.put(before.into(), 5);
    for &length in lengths {
        (0..length.abs_diff(before)).for_each(|_| out.put(2 + u64::from(length < before), 2));
        out.put(0, 1);
        before = length;
    }
}

fn put_symbols(symbols: &[u16], tables: &Tables, out: &mut Bits) {
    let codes = Vec::from_iter(tables.lengths.iter().map(|lengths| {
        let mut next = first_codes(lengths);
        let mut codes = [(0, 0); 512];
        for (code, &length) in codes.iter_mut().zip(lengths) {
            *code = (next[usize::from(length)], u32::from(length));
            next[usize::from(length)] += 1;
        }
        codes
    }));
    let mut bits = std::mem::take(out);
    for (group, &table) in symbols.chunks(GROUP).zip(&tables.selectors) {
        let codes = &codes[usize::from(table)];
        let then = |(word, count): (u64, u32), &symbol: &u16| {
            let (code, length) = codes[usize::from(symbol) % 512];
            (word << length | u64::from(code), count + length)
        };
        let (threes, rest) = group.as_chunks::<3>();
        for three in threes {
            let (word, count) = three.iter().fold((0, 0), then);
            bits.put(word, count);
        }
        if let (word, count @ 1..) = rest.iter().fold((0, 0), then) {
            bits.put(word, count);
        }
    }
    *out = bits;
}
