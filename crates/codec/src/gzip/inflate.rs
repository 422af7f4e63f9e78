//! Decodes members a step at a time. A step that runs out of input changes nothing, so it can be taken
//! again with more.

use super::WINDOW;
use super::codes::{Bits, Codes, Fault, Result};
use super::frame::{TRAILER_BYTES, Trailer, header_length};

const LONGEST_MATCH: usize = 258;
/// A match is copied in steps of so many symbols, whatever its length.
const COPY_STEP: usize = 16;
/// How far past its limit an output may be written.
pub const SLACK: usize = LONGEST_MATCH + COPY_STEP + 8;

/// A byte of text, or a wider value that can also stand for a byte which is not known yet.
pub trait Symbol: Copy + From<u8> {}
impl Symbol for u8 {}
impl Symbol for u16 {}

/// What comes next in the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Member,
    Block,
    /// So many more bytes of a stored block.
    Stored(usize),
    Coded,
    Trailer,
}

/// Where in an output a member ends.
#[derive(Debug, Clone, Copy)]
pub struct MemberEnd {
    pub offset: usize,
    pub trailer: Trailer,
}

/// What has been decoded.
pub struct Output<T> {
    /// The window before it, then itself, and room for more.
    pub symbols: Vec<T>,
    /// Where it ends among those, and where it is full.
    pub end: usize,
    limit: usize,
    /// Their offsets leave out the window.
    pub member_ends: Vec<MemberEnd>,
}

impl<T: Symbol> Output<T> {
    /// One that takes about `room` symbols after a window. It uses the memory of `symbols`.
    pub fn new(mut symbols: Vec<T>, window: impl Iterator<Item = T>, room: usize) -> Self {
        if symbols.len() < WINDOW + room + SLACK {
            // Zeros cost nothing until they are written.
            symbols = vec![T::from(0); WINDOW + room + SLACK];
        }
        symbols.iter_mut().zip(window).for_each(|(place, symbol)| *place = symbol);
        Self { symbols, end: WINDOW, limit: WINDOW + room, member_ends: Vec::new() }
    }

    pub fn is_full(&self) -> bool {
        self.end >= self.limit
    }

    pub fn decoded(&self) -> &[T] {
        &self.symbols[WINDOW..self.end]
    }

    /// The window for what follows it.
    pub fn last_window(&self) -> &[T] {
        &self.symbols[self.end - WINDOW..self.end]
    }
}

pub struct Inflater {
    pub stage: Stage,
    is_last_block: bool,
    pub codes: Box<Codes>,
}

impl Default for Inflater {
    fn default() -> Self {
        Self { stage: Stage::Member, is_last_block: false, codes: Box::default() }
    }
}

impl Inflater {
    /// Goes on until the next stage, or until the output is full.
    pub fn step<T: Symbol>(&mut self, bits: &mut Bits<'_>, out: &mut Output<T>) -> Result<()> {
        let whole_bytes = &bits.bytes[bits.at.div_ceil(8)..];
        let after_block = if self.is_last_block { Stage::Trailer } else { Stage::Block };
        match self.stage {
            Stage::Member => {
                // Tapes and some writers pad to a block with zeros.
                let zeros = whole_bytes.iter().take_while(|&&byte| byte == 0).count();
                bits.at += 8 * zeros;
                bits.at += 8 * header_length(&whole_bytes[zeros..])?;
                self.stage = Stage::Block;
            }
            Stage::Block => {
                let mut ahead = *bits;
                let stage = self.read_block_header(&mut ahead);
                if ahead.has_overrun() {
                    return Err(Fault::Cut);
                }
                self.stage = stage?;
                *bits = ahead;
            }
            Stage::Stored(0) => self.stage = after_block,
            Stage::Stored(_) if whole_bytes.is_empty() => return Err(Fault::Cut),
            Stage::Stored(left) => {
                let count = left.min(whole_bytes.len()).min(out.limit.saturating_sub(out.end));
                let places = out.symbols[out.end..].iter_mut();
                places.zip(&whole_bytes[..count]).for_each(|(place, &byte)| *place = byte.into());
                out.end += count;
                bits.at += 8 * count;
                self.stage = Stage::Stored(left - count);
            }
            Stage::Coded => {
                if decode_symbols(&self.codes, bits, out)? {
                    self.stage = after_block;
                }
            }
            Stage::Trailer => {
                let trailer = Trailer::read(whole_bytes)?;
                out.member_ends.push(MemberEnd { offset: out.end - WINDOW, trailer });
                bits.at = bits.at.next_multiple_of(8) + 8 * TRAILER_BYTES;
                self.stage = Stage::Member;
            }
        }
        Ok(())
    }

    fn read_block_header(&mut self, bits: &mut Bits<'_>) -> Result<Stage> {
        self.is_last_block = bits.take(1) == 1;
        match bits.take(2) {
            0 => {
                bits.at = bits.at.next_multiple_of(8);
                let length = bits.take(16);
                match length ^ bits.take(16) {
                    0xFFFF => Ok(Stage::Stored(length)),
                    _ => Err(Fault::Damaged("a stored block has two lengths")),
                }
            }
            1 => self.codes.fix().map(|()| Stage::Coded),
            2 => self.codes.read(bits).map(|()| Stage::Coded),
            _ => Err(Fault::Damaged("a block has no known type")),
        }
    }
}

/// Decodes a block's symbols, and says whether it came to their end.
fn decode_symbols<T: Symbol>(
    codes: &Codes,
    input: &mut Bits<'_>,
    out: &mut Output<T>,
) -> Result<bool> {
    /// Four short codes fit the bits of one look.
    const LITERALS_AT_ONCE: usize = 4;
    // Copies of these stay in registers.
    let symbols = &mut out.symbols[..];
    let mut end = out.end;
    let mut bits = *input;
    let outcome = loop {
        if end >= out.limit {
            break Ok(false);
        }
        let mut word = bits.peek();
        let mut entry = codes.literals.decode(word);
        let mut ahead = bits;
        if entry.is_literal() {
            let is_near_end = bits.at + 64 > 8 * bits.bytes.len();
            if is_near_end && bits.at + entry.code_bits() > 8 * bits.bytes.len() {
                break Err(Fault::Cut);
            }
            for _ in 0..LITERALS_AT_ONCE {
                symbols[end] = T::from(entry.value() as u8);
                end += 1;
                bits.at += entry.code_bits();
                word >>= entry.code_bits();
                entry = codes.literals.decode_short(word);
                if !entry.is_literal() || is_near_end {
                    break;
                }
            }
            continue;
        }

        let (length, length_bits) = entry.with_extra(word);
        ahead.at += length_bits;
        if entry.is_end() && !ahead.has_overrun() {
            bits = ahead;
            break Ok(true);
        }
        let of_distance = codes.distances.decode(word >> length_bits);
        let (distance, distance_bits) = of_distance.with_extra(word >> length_bits);
        ahead.at += distance_bits;
        if ahead.has_overrun() {
            break Err(Fault::Cut);
        }
        if entry.is_none() || of_distance.is_none() {
            break Err(Fault::Damaged("a block has bits that are no code"));
        }
        copy_match(symbols, end, distance, length);
        end += length;
        bits = ahead;
    };
    out.end = end;
    *input = bits;
    outcome
}

/// It may write up to [`COPY_STEP`] symbols too many.
#[inline(always)]
fn copy_match<T: Symbol>(symbols: &mut [T], start: usize, distance: usize, length: usize) {
    if distance == 1 {
        let repeated = symbols[start - 1];
        return symbols[start..start + length].fill(repeated);
    }
    let mut to = start;
    loop {
        let from = to - distance;
        symbols.copy_within(from..from + COPY_STEP, to);
        // Only so many of those were there before.
        to += distance.min(COPY_STEP);
        if to >= start + length {
            break;
        }
    }
}
