//! Decodes a span of the input without knowing what comes before it (Knespel and Brunst, rapidgzip,
//! arXiv 2308.08955).
//!
//! It seeks a bit at which a dynamic block may start, and decodes from there. Where a match reaches into the
//! unknown window, it copies *placeholders*, which are resolved once that window is known.

use super::WINDOW;
use super::codes::{Bits, Codes, Fault};
use super::inflate::{Inflater, Output, Stage};
use crate::layout::FIRST_PLACEHOLDER;

/// More false starts than this in a span were made to look like true ones.
const MOST_ATTEMPTS: usize = 4;

/// A place between blocks.
#[derive(Debug, Clone, Copy)]
pub struct Boundary {
    pub bit: u64,
    /// It is that of a block or of a member.
    pub stage: Stage,
}

/// Whether the bits from here on have counts that are in range, and a code for lengths that is complete.
/// About one place in 2,000 passes.
#[inline(always)]
fn may_start_block(bits: Bits<'_>) -> bool {
    /// For each three lengths of three bits, how many of 128 codes they take.
    const SHARES: [u8; 512] = {
        const SHARE: [u8; 8] = [0, 64, 32, 16, 8, 4, 2, 1];
        let mut shares = [0; 512];
        let mut lengths = 0;
        while lengths < shares.len() {
            shares[lengths] = SHARE[lengths & 7] + SHARE[lengths >> 3 & 7] + SHARE[lengths >> 6];
            lengths += 1;
        }
        shares
    };
    let counts = bits.peek();
    let length_bits = 3 * (4 + (counts >> 13 & 15));
    let lengths = Bits { at: bits.at + 17, ..bits }.peek() & ((1 << length_bits) - 1);
    let share = |three: usize| u32::from(SHARES[(lengths >> (9 * three)) as usize % SHARES.len()]);
    (counts >> 3 & 31 < 30) & (counts >> 8 & 31 < 30) & ((0..7).map(share).sum::<u32>() == 128)
}

/// The first bit from a place on, and before `end`, that has the whole header of a dynamic block.
fn find_block(mut bits: Bits<'_>, end: usize, codes: &mut Codes) -> Option<usize> {
    const STEP: usize = 48;
    while bits.at < end {
        let word = bits.peek();
        let mut dynamic = !word >> 1 & word >> 2 & ((1 << STEP.min(end - bits.at)) - 1);
        while dynamic != 0 {
            let at = bits.at + dynamic.trailing_zeros() as usize;
            if may_start_block(Bits { at, ..bits })
                && codes.read(&mut Bits { at: at + 3, ..bits }).is_ok()
            {
                return Some(at);
            }
            dynamic &= dynamic - 1;
        }
        bits.at += STEP;
    }
    None
}

/// The unknown window.
pub fn placeholders() -> impl Iterator<Item = u16> {
    (0..WINDOW).map(|place| (FIRST_PLACEHOLDER as usize + place) as u16)
}

/// Decodes from a block that starts before the bit `sought` to the first dynamic one from the bit `end`
/// on. It stops at an earlier boundary if the bytes or the output's room run out. Gives where it started
/// and where it stopped.
pub fn decode(
    inflater: &mut Inflater,
    bytes: &[u8],
    sought: usize,
    end: usize,
    out: &mut Output<u16>,
) -> Option<(usize, Boundary)> {
    let mut next = 0;
    for _ in 0..MOST_ATTEMPTS {
        let start = find_block(Bits { bytes, at: next }, sought, &mut inflater.codes)?;
        if let Some(stop) = decode_from(inflater, Bits { bytes, at: start }, end, out) {
            return Some((start, stop));
        }
        next = start + 1;
    }
    None
}

fn decode_from(
    inflater: &mut Inflater,
    mut bits: Bits<'_>,
    end: usize,
    out: &mut Output<u16>,
) -> Option<Boundary> {
    inflater.stage = Stage::Block;
    out.end = WINDOW;
    out.member_ends.clear();
    // The last boundary, and where the output ended there.
    let mut reached = None;
    while !out.is_full() {
        match inflater.step(&mut bits, out) {
            Ok(()) => {}
            Err(Fault::Damaged(_)) if inflater.stage != Stage::Member => return None,
            Err(_) => break,
        }
        let stage = inflater.stage;
        if let Stage::Block | Stage::Member = stage {
            reached = Some((Boundary { bit: bits.at as u64, stage }, out.end));
        }
        if stage == Stage::Block && bits.at >= end && bits.is_dynamic() {
            break;
        }
    }
    let (boundary, output_end) = reached?;
    out.end = output_end;
    Some(boundary)
}

/// Puts the bytes that symbols stand for in the place of `bytes`.
pub fn resolve(symbols: &[u16], window: &[u8], bytes: &mut [u8]) {
    // With a place for any symbol, the look-up needs no check and no branch.
    let mut meanings = Box::new([0; 1 << u16::BITS]);
    let literals = (0..=u8::MAX).chain(window.iter().copied());
    meanings.iter_mut().zip(literals).for_each(|(place, byte)| *place = byte);
    for (place, &symbol) in bytes.iter_mut().zip(symbols) {
        *place = meanings[usize::from(symbol)];
    }
}
