//! The sequences of a block. Each is a run of literals and then a match.

use std::hint::select_unpredictable;
use std::io;
use std::sync::Arc;

use super::bits::{Backward, take_number};
use super::fse::{Distribution, RARE, Table};
use super::{MOST_BLOCK_BYTES, MOST_WINDOW_BITS, corrupt, ensure};

/// One of the three numbers of a sequence.
struct Field {
    /// What its first symbol stands for. Each other starts where the one before ends.
    least: u32,
    /// So many symbols have no extra bits, and the rest have these.
    plain_symbols: usize,
    extra_bits: &'static [u8],
    most_log: u8,
    /// Its predefined distribution, as runs of equal counts.
    usual_counts: &'static [(i16, usize)],
    usual_log: u8,
}

/// The length of the literals, the offset and the length of the match.
const FIELDS: [Field; 3] = [
    Field {
        least: 0,
        plain_symbols: 16,
        extra_bits: &[1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16],
        most_log: 9,
        usual_counts: &[(4, 1), (3, 1), (2, 11), (1, 3), (2, 9), (3, 1), (2, 1), (1, 5), (RARE, 4)],
        usual_log: 6,
    },
    Field {
        least: 1,
        plain_symbols: 1,
        extra_bits: &[
            1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
            25, 26, 27, 28, 29, 30, 31,
        ],
        most_log: 8,
        usual_counts: &[(1, 6), (2, 3), (1, 15), (RARE, 5)],
        usual_log: 5,
    },
    Field {
        least: 3,
        plain_symbols: 32,
        extra_bits: &[1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16],
        most_log: 9,
        usual_counts: &[(1, 1), (4, 1), (3, 1), (2, 6), (1, 37), (RARE, 7)],
        usual_log: 6,
    },
];

/// Any greater offset stands for one of the three that were latest before its batch, less a little.
pub const MOST_OFFSET: u32 = 1 << MOST_WINDOW_BITS;
/// How far apart those three stand. No batch has so many sequences, each of which may take one off.
const STAND_IN_STEP: u32 = 1 << 28;

/// So many bits are left in a refill, beside those of the three next states.
const MOST_EXTRA_BITS: u8 = 57 - 26;

/// Its lengths are short, so that a batch takes little of the cache. A long one is several.
#[derive(Clone, Copy)]
pub struct Sequence {
    pub literal_bytes: u16,
    pub match_bytes: u16,
    pub offset: u32,
}

/// The three latest offsets, which a sequence may repeat.
#[derive(Clone, Copy)]
pub struct Offsets(pub [u32; 3]);

/// The header of a block's section, unless that has no sequences.
pub struct Sequences {
    count: usize,
    distributions: [Arc<Distribution>; 3],
    /// How many bytes at the block's end have their bits.
    stream_bytes: usize,
}

impl Field {
    fn symbols(&self) -> usize {
        self.plain_symbols + self.extra_bits.len()
    }

    /// Takes what a distribution of this mode has off the front.
    fn distribution(
        &self,
        mode: usize,
        bytes: &mut &[u8],
        latest: Option<Arc<Distribution>>,
    ) -> io::Result<Arc<Distribution>> {
        const PREDEFINED: usize = 0;
        const ONE_SYMBOL: usize = 1;
        const DESCRIBED: usize = 2;
        let distribution = match mode {
            PREDEFINED => {
                let counts = self
                    .usual_counts
                    .iter()
                    .flat_map(|&(count, run)| std::iter::repeat_n(count, run));
                Distribution { counts: counts.collect(), log: self.usual_log }
            }
            ONE_SYMBOL => Distribution::of_one(take_number(bytes, 1)?),
            DESCRIBED => Distribution::read(bytes, self.most_log, self.symbols())?,
            _ => return latest.ok_or_else(corrupt),
        };
        ensure(distribution.counts.len() <= self.symbols())?;
        Ok(distribution.into())
    }

    fn table(&self, distribution: &Distribution) -> Table {
        let mut meanings = Vec::new();
        let mut base = u64::from(self.least);
        for &bits in std::iter::repeat_n(&0, self.plain_symbols).chain(self.extra_bits) {
            meanings.push((base as u32, bits));
            base += 1 << bits;
        }
        distribution.table(|symbol| meanings[symbol])
    }
}

impl Offsets {
    pub const AT_FRAME_START: Self = Self([1, 4, 8]);
    /// A batch is decoded before the offsets at its start are known.
    pub const STAND_INS: Self =
        Self([u32::MAX, u32::MAX - STAND_IN_STEP, u32::MAX - 2 * STAND_IN_STEP]);

    /// The true value of an offset in a batch that starts with these. One that is too small gives 0.
    #[inline(always)]
    pub fn resolve(&self, offset: u32) -> u32 {
        if offset <= MOST_OFFSET {
            return offset;
        }
        let below = u32::MAX - offset;
        self.0[(below / STAND_IN_STEP) as usize].saturating_sub(below % STAND_IN_STEP)
    }

    /// The offset that a sequence's value stands for, which becomes the latest.
    #[inline(always)]
    fn take(&mut self, value: u32, has_literals: bool) -> u32 {
        let [first, second, third] = self.0;
        // A choice by index spares the CPU a branch that it could not foresee.
        let choice = if value > 3 { 4 } else { value - u32::from(has_literals) };
        let offset =
            [first, second, third, first.saturating_sub(1), value.wrapping_sub(3)][choice as usize];
        self.0 = [
            offset,
            select_unpredictable(choice == 0, second, first),
            select_unpredictable(choice <= 1, third, second),
        ];
        self.0[0]
    }
}

const LONGEST: usize = u16::MAX as usize;

/// Appends the start of a long sequence, and gives the lengths that are left.
#[cold]
fn push_start(
    out: &mut Vec<Sequence>,
    mut literal_bytes: usize,
    mut match_bytes: usize,
    offset: u32,
) -> (usize, usize) {
    while literal_bytes > LONGEST {
        out.push(Sequence { literal_bytes: u16::MAX, match_bytes: 0, offset });
        literal_bytes -= LONGEST;
    }
    while match_bytes > LONGEST {
        out.push(Sequence { literal_bytes: literal_bytes as u16, match_bytes: u16::MAX, offset });
        literal_bytes = 0;
        match_bytes -= LONGEST;
    }
    (literal_bytes, match_bytes)
}

/// Appends a sequence of any length.
#[inline(always)]
pub fn push(
    out: &mut Vec<Sequence>,
    mut literal_bytes: usize,
    mut match_bytes: usize,
    offset: u32,
) {
    if literal_bytes | match_bytes > LONGEST {
        (literal_bytes, match_bytes) = push_start(out, literal_bytes, match_bytes, offset);
    }
    out.push(Sequence {
        literal_bytes: literal_bytes as u16,
        match_bytes: match_bytes as u16,
        offset,
    });
}

impl Sequences {
    /// Reads the rest of a block after its literals. Its distributions become the `latest`.
    pub fn read(
        mut bytes: &[u8],
        latest: &mut [Option<Arc<Distribution>>; 3],
    ) -> io::Result<Option<Self>> {
        let count = match take_number(&mut bytes, 1)? {
            first @ ..128 => first,
            first @ ..255 => ((first - 128) << 8) + take_number(&mut bytes, 1)?,
            _ => 0x7F00 + take_number(&mut bytes, 2)?,
        };
        if count == 0 {
            return ensure(bytes.is_empty()).map(|()| None);
        }
        let modes = take_number(&mut bytes, 1)?;
        ensure(modes & 3 == 0)?;
        let mut read = |field: usize| {
            let mode = modes >> (6 - 2 * field) & 3;
            let distribution =
                FIELDS[field].distribution(mode, &mut bytes, latest[field].take())?;
            io::Result::Ok(latest[field].insert(distribution).clone())
        };
        let distributions = [read(0)?, read(1)?, read(2)?];
        Ok(Some(Self { count, distributions, stream_bytes: bytes.len() }))
    }

    /// Appends them, and gives the bytes of their literals and of their matches.
    #[inline(always)]
    pub fn decode(
        &self,
        block: &[u8],
        latest: &mut Offsets,
        out: &mut Vec<Sequence>,
    ) -> io::Result<(usize, usize)> {
        let [literal_table, offset_table, match_table] =
            [0, 1, 2].map(|field| FIELDS[field].table(&self.distributions[field]));
        let mut bits = Backward::new(&block[block.len() - self.stream_bytes..])?;
        let mut literal_state = literal_table.first(&mut bits);
        let mut offset_state = offset_table.first(&mut bits);
        let mut match_state = match_table.first(&mut bits);
        let mut offsets = *latest;
        let mut all_literal_bytes = 0;
        let mut all_match_bytes = 0;
        for later in (0..self.count).rev() {
            bits.refill();
            let value = offset_state.base + bits.read(offset_state.extra_bits);
            let match_bytes = (match_state.base + bits.read(match_state.extra_bits)) as usize;
            if offset_state.extra_bits + match_state.extra_bits + literal_state.extra_bits
                > MOST_EXTRA_BITS
            {
                bits.refill();
            }
            let literal_bytes = (literal_state.base + bits.read(literal_state.extra_bits)) as usize;
            if later > 0 {
                literal_state = literal_table.after(literal_state, &mut bits);
                match_state = match_table.after(match_state, &mut bits);
                offset_state = offset_table.after(offset_state, &mut bits);
            }
            ensure(value <= MOST_OFFSET + 3)?;
            push(out, literal_bytes, match_bytes, offsets.take(value, literal_bytes > 0));
            all_literal_bytes += literal_bytes;
            all_match_bytes += match_bytes;
        }
        ensure(bits.left == 0 && all_match_bytes <= MOST_BLOCK_BYTES)?;
        *latest = offsets;
        Ok((all_literal_bytes, all_match_bytes))
    }
}
