//! Finite State Entropy: the counts of symbols, and the table of states that follows from them.

use std::io;

use super::bits::{Backward, little_endian, take};
use super::ensure;

/// No table has more states.
const MOST_STATES: usize = 512;
/// The count of a symbol that is rarer than one state would make it.
pub const RARE: i16 = -1;

/// How many of 2^`log` states each symbol has.
pub struct Distribution {
    pub counts: Vec<i16>,
    pub log: u8,
}

#[derive(Clone, Copy, Default)]
pub struct State {
    /// Its symbol stands for this, plus a number of `extra_bits`.
    pub base: u32,
    pub extra_bits: u8,
    /// The next state is `first_next`, plus a number of so many bits.
    bits: u8,
    first_next: u16,
}

pub struct Table {
    states: [State; MOST_STATES],
    log: u8,
}

impl Distribution {
    /// That of one symbol alone.
    pub fn of_one(symbol: usize) -> Self {
        let mut counts = vec![0; symbol];
        counts.push(1);
        Self { counts, log: 0 }
    }

    /// Takes its description off the front.
    pub fn read(bytes: &mut &[u8], most_log: u8, most_symbols: usize) -> io::Result<Self> {
        let all = *bytes;
        let peek = |bit: usize, count: u32| {
            let rest = all.get(bit / 8..).unwrap_or_default();
            (little_endian(&rest[..rest.len().min(4)]) >> (bit % 8)) as u32 & ((1 << count) - 1)
        };
        let log = 5 + peek(0, 4) as u8;
        ensure(log <= most_log)?;
        let mut bit = 4;
        let mut counts = Vec::new();
        let mut states_left = 1u32 << log;
        while states_left > 0 {
            // A value is its count plus one. As many small values as can be take a bit less.
            let most = states_left + 1;
            let short_bits = most.ilog2();
            let short_values = (2 << short_bits) - 1 - most;
            let mut value = peek(bit, short_bits);
            bit += short_bits as usize;
            if value >= short_values {
                value += peek(bit, 1) * ((1 << short_bits) - short_values);
                bit += 1;
            }
            let count = value as i16 - 1;
            counts.push(count);
            states_left -= u32::from(count.unsigned_abs());

            let mut zeros_follow = count == 0;
            while zeros_follow && counts.len() <= most_symbols {
                let zeros = peek(bit, 2) as usize;
                bit += 2;
                counts.resize(counts.len() + zeros, 0);
                zeros_follow = zeros == 3;
            }
            ensure(counts.len() <= most_symbols)?;
        }
        take(bytes, bit.div_ceil(8))?;
        Ok(Self { counts, log })
    }

    /// The symbol of each state. Rare ones take the last states, and the others are spread over the rest.
    fn spread(&self) -> [u8; MOST_STATES] {
        let size = 1usize << self.log;
        let mut symbols = [0; MOST_STATES];
        let mut first_rare = size;
        for (symbol, _) in self.counts.iter().enumerate().filter(|&(_, &count)| count == RARE) {
            first_rare -= 1;
            symbols[first_rare] = symbol as u8;
        }
        let step = size / 2 + size / 8 + 3;
        let mut places = (0..size)
            .map(|number| (number * step) & (size - 1))
            .filter(|&place| place < first_rare);
        for (symbol, &count) in self.counts.iter().enumerate() {
            for place in places.by_ref().take(count.max(0) as usize) {
                symbols[place] = symbol as u8;
            }
        }
        symbols
    }

    /// `meaning` gives a symbol's base and its extra bits.
    pub fn table(&self, meaning: impl Fn(usize) -> (u32, u8)) -> Table {
        let size = 1u16 << self.log;
        let mut ranks = Vec::from_iter(self.counts.iter().map(|count| count.unsigned_abs()));
        let mut states = [State::default(); MOST_STATES];
        for (state, symbol) in states[..size.into()].iter_mut().zip(self.spread()) {
            let rank = &mut ranks[usize::from(symbol)];
            let bits = self.log - rank.ilog2() as u8;
            let (base, extra_bits) = meaning(symbol.into());
            *state = State { base, extra_bits, bits, first_next: (*rank << bits) - size };
            *rank += 1;
        }
        Table { states, log: self.log }
    }
}

impl Table {
    #[inline(always)]
    pub fn first(&self, bits: &mut Backward<'_>) -> &State {
        &self.states[bits.read(self.log) as usize % MOST_STATES]
    }

    #[inline(always)]
    pub fn after(&self, state: &State, bits: &mut Backward<'_>) -> &State {
        &self.states[(usize::from(state.first_next) + bits.read(state.bits) as usize) % MOST_STATES]
    }
}
