//! The bits of a deflate stream, and its Huffman codes (RFC 1951). `kernels/deflate.cuh` must agree.

/// What stops a decoder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// It needs bits past the end of its input.
    Cut,
    /// They break a rule.
    Damaged(&'static str),
}

pub type Result<T> = std::result::Result<T, Fault>;

const BAD_CODE: Fault = Fault::Damaged("a block has an impossible code");
const MOST_CODE_BITS: usize = 15;
/// The order in which a header gives the lengths of the code for lengths.
const LENGTH_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A place among the bits of some bytes, whose lowest come first.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

impl Bits<'_> {
    /// At least 57 of the next bits. Those past the end are zeros.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let start = self.at / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(eight) => u64::from_le_bytes(eight.try_into().expect("they are eight")),
            None => last_word(self.bytes, start),
        };
        word >> (self.at % 8)
    }

    pub fn take(&mut self, count: usize) -> usize {
        let value = self.peek() as usize & ((1 << count) - 1);
        self.at += count;
        value
    }

    #[inline(always)]
    pub fn has_overrun(&self) -> bool {
        self.at > 8 * self.bytes.len()
    }

    /// Whether a block that starts here has codes of its own.
    pub fn is_dynamic(&self) -> bool {
        self.peek() >> 1 & 3 == 2
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.iter().skip(start).rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// What a code stands for. From its low end: its length, its count of extra bits, flags and a value.
#[derive(Clone, Copy)]
pub struct Entry(u32);

impl Entry {
    const LITERAL: u32 = 1 << 12;
    const END: u32 = 1 << 13;
    /// It stands for nothing. In a table, a longer code may start with these bits.
    const NONE: Self = Self(1 << 14);

    fn ranged(base: usize, extra_bits: usize) -> Self {
        Self((base << 16 | extra_bits << 8) as u32)
    }

    fn of_literal_or_length(symbol: usize) -> Self {
        match symbol {
            0..256 => Self((symbol as u32) << 16 | Self::LITERAL),
            256 => Self(Self::END),
            257..265 => Self::ranged(symbol - 254, 0),
            265..285 => {
                let extra_bits = (symbol - 261) / 4;
                Self::ranged(3 + ((4 + (symbol - 261) % 4) << extra_bits), extra_bits)
            }
            285 => Self::ranged(258, 0),
            _ => Self::NONE,
        }
    }

    fn of_distance(symbol: usize) -> Self {
        match symbol {
            0..4 => Self::ranged(symbol + 1, 0),
            4..30 => {
                let extra_bits = symbol / 2 - 1;
                Self::ranged(1 + ((2 + symbol % 2) << extra_bits), extra_bits)
            }
            _ => Self::NONE,
        }
    }

    #[inline(always)]
    pub fn code_bits(self) -> usize {
        self.0 as u8 as usize
    }

    #[inline(always)]
    pub fn is_literal(self) -> bool {
        self.0 & Self::LITERAL != 0
    }

    #[inline(always)]
    pub fn is_end(self) -> bool {
        self.0 & Self::END != 0
    }

    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.0 & Self::NONE.0 != 0
    }

    #[inline(always)]
    pub fn value(self) -> usize {
        (self.0 >> 16) as usize
    }

    /// The length or the distance that bits which start with its code give, and how many bits that takes.
    #[inline(always)]
    pub fn with_extra(self, bits: u64) -> (usize, usize) {
        let extra_bits = (self.0 >> 8 & 15) as usize;
        let extra = (bits >> self.code_bits()) as usize & ((1 << extra_bits) - 1);
        (self.value() + extra, self.code_bits() + extra_bits)
    }
}

/// A code, with a table for each value of its first bits.
pub struct Code<const SLOTS: usize> {
    table: [Entry; SLOTS],
    /// How many codes have each length, and all codes in order.
    counts: [usize; MOST_CODE_BITS + 1],
    sorted: Vec<Entry>,
}

impl<const SLOTS: usize> Code<SLOTS> {
    fn new() -> Self {
        Self { table: [Entry::NONE; SLOTS], counts: [0; _], sorted: Vec::new() }
    }

    /// Becomes the code in which each symbol has its length. As in zlib, one that leaves bits unused may
    /// have only a single code, of one bit.
    fn assign(&mut self, lengths: &[u8], entry_of: impl Fn(usize) -> Entry) -> Result<()> {
        self.counts = [0; _];
        for &length in lengths {
            self.counts[usize::from(length)] += 1;
        }
        let mut places = [0; MOST_CODE_BITS + 2];
        let mut used = 0;
        for length in 1..=MOST_CODE_BITS {
            places[length + 1] = places[length] + self.counts[length];
            used += self.counts[length] << (MOST_CODE_BITS - length);
        }
        let count = places[MOST_CODE_BITS + 1];
        if used != 1 << MOST_CODE_BITS && (count > 1 || count != self.counts[1]) {
            return Err(BAD_CODE);
        }
        self.sorted.resize(count, Entry::NONE);
        for (symbol, &length) in lengths.iter().enumerate().filter(|(_, length)| **length > 0) {
            self.sorted[places[usize::from(length)]] =
                Entry(entry_of(symbol).0 | u32::from(length));
            places[usize::from(length)] += 1;
        }

        self.table.fill(Entry::NONE);
        // Each code is the next free one, here with its first bit at the top.
        let mut code = 0u16;
        for &entry in self.sorted.iter().take_while(|entry| 1 << entry.code_bits() <= SLOTS) {
            for slot in (usize::from(code.reverse_bits())..SLOTS).step_by(1 << entry.code_bits()) {
                self.table[slot] = entry;
            }
            code = code.wrapping_add(1 << (16 - entry.code_bits()));
        }
        Ok(())
    }

    /// The entry of the code that some bits start with, if the table has it.
    #[inline(always)]
    pub fn decode_short(&self, bits: u64) -> Entry {
        self.table[bits as usize % SLOTS]
    }

    /// The same for any code.
    #[inline(always)]
    pub fn decode(&self, bits: u64) -> Entry {
        let entry = self.decode_short(bits);
        if entry.is_none() { self.decode_long(bits) } else { entry }
    }

    #[cold]
    fn decode_long(&self, mut bits: u64) -> Entry {
        // The code's place among those of its length, and the count of all shorter ones.
        let mut place = 0;
        let mut shorter = 0;
        for &count in &self.counts[1..] {
            place = 2 * place + (bits & 1) as usize;
            if place < count {
                return self.sorted[shorter + place];
            }
            place -= count;
            shorter += count;
            bits >>= 1;
        }
        Entry::NONE
    }
}

/// The codes of one block.
pub struct Codes {
    pub literals: Code<2048>,
    pub distances: Code<512>,
    lengths: Code<128>,
}

impl Default for Codes {
    fn default() -> Self {
        Self { literals: Code::new(), distances: Code::new(), lengths: Code::new() }
    }
}

impl Codes {
    /// Becomes the codes that the format itself gives.
    pub fn fix(&mut self) -> Result<()> {
        let mut lengths = [8; 288];
        lengths[144..256].fill(9);
        lengths[256..280].fill(7);
        self.literals.assign(&lengths, Entry::of_literal_or_length)?;
        self.distances.assign(&[5; 32], Entry::of_distance)
    }

    /// Becomes those of a dynamic block, whose first three bits have been taken.
    pub fn read(&mut self, bits: &mut Bits<'_>) -> Result<()> {
        let literals = 257 + bits.take(5);
        let all = literals + 1 + bits.take(5);
        let mut of_lengths = [0; LENGTH_ORDER.len()];
        for &symbol in &LENGTH_ORDER[..4 + bits.take(4)] {
            of_lengths[symbol] = bits.take(3) as u8;
        }
        if literals > 286 || all - literals > 30 {
            return Err(BAD_CODE);
        }
        self.lengths.assign(&of_lengths, |symbol| Entry::ranged(symbol, 0))?;

        let mut lengths = [0; 286 + 30];
        let mut filled = 0;
        while filled < all {
            let entry = self.lengths.decode(bits.peek());
            bits.at += entry.code_bits();
            let (length, repeats) = match entry.value() {
                _ if entry.is_none() => return Err(BAD_CODE),
                16 => (lengths[filled.checked_sub(1).ok_or(BAD_CODE)?], 3 + bits.take(2)),
                17 => (0, 3 + bits.take(3)),
                18 => (0, 11 + bits.take(7)),
                length => (length as u8, 1),
            };
            lengths[..all].get_mut(filled..filled + repeats).ok_or(BAD_CODE)?.fill(length);
            filled += repeats;
        }
        let can_end = lengths[256] > 0;
        if !can_end {
            return Err(BAD_CODE);
        }
        self.literals.assign(&lengths[..literals], Entry::of_literal_or_length)?;
        self.distances.assign(&lengths[literals..all], Entry::of_distance)
    }
}
