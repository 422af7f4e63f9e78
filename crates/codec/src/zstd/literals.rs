//! The bytes of a block that no match gives, and their Huffman code.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::bits::{Backward, little_endian, take, take_number};
use super::fse::Distribution;
use super::{MOST_BLOCK_BYTES, corrupt, ensure};

const MOST_CODE_BITS: u32 = 11;
/// So many codes fit the bits of one refill.
const CODES_PER_REFILL: usize = 5;
/// A code's first byte is the length of its compressed weights if it is less, and else counts plain ones.
const PLAIN_WEIGHTS: usize = 128;

/// The section of a block. Its ranges are those of the block's bytes.
pub enum Literals {
    Raw(Range<usize>),
    Repeated { byte: u8, count: usize },
    Coded { weights: Arc<[u8]>, streams: Range<usize>, has_four_streams: bool, count: usize },
}

/// The symbol and the length of the code that each run of [`MOST_CODE_BITS`] starts with.
struct Code([(u8, u8); 1 << MOST_CODE_BITS]);

impl Literals {
    /// Gives the section at a block's start, and the rest. A code that it describes becomes the `latest`.
    pub fn read<'a>(
        block: &'a [u8],
        latest: &mut Option<Arc<[u8]>>,
    ) -> io::Result<(Self, &'a [u8])> {
        const RAW: u8 = 0;
        const REPEATED: u8 = 1;
        const WITH_CODE: u8 = 2;
        let first = *block.first().ok_or_else(corrupt)?;
        let kind = first & 3;
        let size_format = usize::from(first >> 2 & 3);
        let mut rest = block;

        if matches!(kind, RAW | REPEATED) {
            let (header_bytes, shift) = [(1, 3), (2, 4), (1, 3), (3, 4)][size_format];
            let count = take_number(&mut rest, header_bytes)? >> shift;
            ensure(count <= MOST_BLOCK_BYTES)?;
            let stored = take(&mut rest, if kind == RAW { count } else { 1 })?;
            let literals = match kind {
                RAW => Self::Raw(header_bytes..header_bytes + count),
                _ => Self::Repeated { byte: stored[0], count },
            };
            return Ok((literals, rest));
        }

        let (header_bytes, size_bits) = [(3, 10), (3, 10), (4, 14), (5, 18)][size_format];
        let sizes = take_number(&mut rest, header_bytes)? >> 4;
        let count = sizes & ((1 << size_bits) - 1);
        ensure(count <= MOST_BLOCK_BYTES)?;
        let mut stored = take(&mut rest, sizes >> size_bits)?;
        if kind == WITH_CODE {
            let length = match usize::from(*stored.first().ok_or_else(corrupt)?) {
                length @ ..PLAIN_WEIGHTS => length,
                header => (header + 1 - PLAIN_WEIGHTS).div_ceil(2),
            };
            *latest = Some(take(&mut stored, 1 + length)?.into());
        }
        let weights = latest.clone().ok_or_else(corrupt)?;
        let end = block.len() - rest.len();
        let streams = end - stored.len()..end;
        Ok((Self::Coded { weights, streams, has_four_streams: size_format != 0, count }, rest))
    }

    /// Appends them.
    pub fn decode(&self, block: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let start = out.len();
        match self {
            Self::Raw(range) => out.extend_from_slice(&block[range.clone()]),
            Self::Repeated { byte, count } => out.resize(start + count, *byte),
            Self::Coded { weights, streams, has_four_streams, count } => {
                let code = Code::new(read_weights(weights)?)?;
                let streams = &block[streams.clone()];
                out.resize(start + count, 0);
                if *has_four_streams {
                    code.decode_four(streams, &mut out[start..])?;
                } else {
                    code.finish(&mut Backward::new(streams)?, &mut out[start..])?;
                }
            }
        }
        Ok(())
    }
}

/// The weights of all symbols but the last.
fn read_weights(mut description: &[u8]) -> io::Result<Vec<u8>> {
    const MOST_LOG: u8 = 6;
    let header = take_number(&mut description, 1)?;
    if header >= PLAIN_WEIGHTS {
        let halves = description.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        return Ok(halves.take(header + 1 - PLAIN_WEIGHTS).collect());
    }
    let distribution = Distribution::read(&mut description, MOST_LOG, 256)?;
    let table = distribution.table(|symbol| (symbol as u32, 0));
    let mut bits = Backward::new(description)?;
    // Two states take turns, until one reads past the start.
    let mut state = table.first(&mut bits);
    let mut other = table.first(&mut bits);
    let mut weights = Vec::new();
    while bits.left >= 0 && weights.len() < 256 {
        weights.push(state.base as u8);
        bits.refill();
        (state, other) = (other, table.after(state, &mut bits));
    }
    ensure((1..255).contains(&weights.len()))?;
    weights.push(state.base as u8);
    Ok(weights)
}

impl Code {
    fn new(mut weights: Vec<u8>) -> io::Result<Self> {
        ensure(weights.iter().all(|&weight| u32::from(weight) <= MOST_CODE_BITS))?;
        // The last symbol's share fills the others' up to a power of two.
        let shares: u32 = weights.iter().map(|weight| (1 << weight) / 2).sum();
        let longest = shares.checked_ilog2().ok_or_else(corrupt)? + 1;
        let last_share = (1u32 << longest) - shares;
        ensure(longest <= MOST_CODE_BITS && last_share.is_power_of_two())?;
        weights.push(last_share.ilog2() as u8 + 1);

        let mut symbols = Vec::from_iter((0..weights.len()).filter(|&symbol| weights[symbol] > 0));
        symbols.sort_by_key(|&symbol| weights[symbol]);
        let mut entries = [(0, 0); _];
        let mut start = 0;
        for symbol in symbols {
            let length = longest + 1 - u32::from(weights[symbol]);
            let end = start + (1 << (MOST_CODE_BITS - length));
            entries[start..end].fill((symbol as u8, length as u8));
            start = end;
        }
        Ok(Self(entries))
    }

    #[inline(always)]
    fn next(&self, bits: &mut Backward<'_>) -> u8 {
        let (symbol, length) = self.0[bits.peek(MOST_CODE_BITS)];
        bits.skip(length);
        symbol
    }

    #[inline(always)]
    fn fill(&self, bits: &mut Backward<'_>, group: &mut [u8]) {
        bits.refill();
        group.fill_with(|| self.next(bits));
    }

    /// Decodes the rest of a stream, which must end with the output.
    fn finish(&self, bits: &mut Backward<'_>, out: &mut [u8]) -> io::Result<()> {
        out.chunks_mut(CODES_PER_REFILL).for_each(|group| self.fill(bits, group));
        ensure(bits.left == 0)
    }

    /// The streams take turns, so that the CPU overlaps their waits.
    fn decode_four(&self, mut bytes: &[u8], out: &mut [u8]) -> io::Result<()> {
        let lengths = take(&mut bytes, 6)?;
        let mut stream = |at: usize| {
            Backward::new(take(&mut bytes, little_endian(&lengths[at..at + 2]) as usize)?)
        };
        let mut streams = [stream(0)?, stream(2)?, stream(4)?, Backward::new(bytes)?];
        let quarter = out.len().div_ceil(4);
        let last_quarter = out.len().checked_sub(3 * quarter).ok_or_else(corrupt)?;
        let together = last_quarter - last_quarter % CODES_PER_REFILL;
        for start in (0..together).step_by(CODES_PER_REFILL) {
            for (number, bits) in streams.iter_mut().enumerate() {
                self.fill(bits, &mut out[number * quarter + start..][..CODES_PER_REFILL]);
            }
        }
        for (number, bits) in streams.iter_mut().enumerate() {
            let end = out.len().min((number + 1) * quarter);
            self.finish(bits, &mut out[number * quarter + together..end])?;
        }
        Ok(())
    }
}
