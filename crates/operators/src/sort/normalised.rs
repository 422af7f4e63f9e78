//! The keys of an order as one string of bits for each row, which orders as the keys do.
//!
//! Each key has some *fields*: whether it is missing, the words of its value, and a text's length. A field
//! takes only as many bits as the spread of its values needs, so most keys have one or two 32-bit digits.

use std::ops::Range;

use rayon::prelude::*;

use super::{Direction, compare_rows};
use crate::keys::Key;
use crate::parallel::shares;

/// Rows that tie in so many digits are compared.
const MOST_DIGITS: usize = 8;
/// So are those whose texts tie in so many words.
const MOST_WORDS: usize = 8;
/// How many rows a thread takes at a time.
const SHARE: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Part {
    IsMissing,
    Word(usize),
    /// It tells a text from the same with zero bytes after it.
    Length,
}

#[derive(Clone, Copy)]
struct Field<'a> {
    key: &'a Key,
    part: Part,
    /// All ones if the greatest value comes first, and else zero.
    flip: u64,
}

/// The values of a field on some rows.
#[derive(Clone, Copy)]
struct Spread {
    least: u64,
    greatest: u64,
    /// The bits that are set in any value, and in all.
    any: u64,
    all: u64,
}

/// Some bits of a field's distance from its least value.
struct Slice<'a> {
    field: Field<'a>,
    least: u64,
    shift: u32,
    bits: u32,
}

/// At most 32 bits of the string.
#[derive(Default)]
pub struct Digit<'a> {
    slices: Vec<Slice<'a>>,
    pub bits: u32,
}

pub struct Normalised<'a> {
    keys: &'a [(Key, Direction)],
    pub rows: usize,
    /// The most significant is first.
    pub digits: Vec<Digit<'a>>,
    /// Whether rows with equal digits have equal keys.
    pub is_whole: bool,
}

impl<'a> Field<'a> {
    fn new(key: &'a Key, part: Part, is_reversed: bool) -> Self {
        Self { key, part, flip: if is_reversed { u64::MAX } else { 0 } }
    }

    #[inline(always)]
    fn value(&self, row: u32) -> Option<u64> {
        let value = match self.part {
            Part::IsMissing => self.key.is_null(row).into(),
            _ if self.key.is_null(row) => return None,
            Part::Word(at) => self.key.word(row, at),
            Part::Length => self.key.length(row) as u64,
        };
        Some(value ^ self.flip)
    }

    fn spread(&self, rows: usize) -> Spread {
        let of_share = |rows: Range<usize>| {
            let values = rows.filter_map(|row| self.value(row as u32));
            values.map(Spread::of).fold(Spread::EMPTY, Spread::merge)
        };
        shares(rows, SHARE).map(of_share).reduce(|| Spread::EMPTY, Spread::merge)
    }
}

impl Spread {
    const EMPTY: Self = Self { least: u64::MAX, greatest: 0, any: 0, all: u64::MAX };

    fn of(value: u64) -> Self {
        Self { least: value, greatest: value, any: value, all: value }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            any: self.any | other.any,
            all: self.all & other.all,
        }
    }

    /// The bits in which distances from the least value differ.
    fn bits(self) -> Range<u32> {
        if self.least >= self.greatest {
            return 0..0;
        }
        (self.any ^ self.all).trailing_zeros()..(self.greatest - self.least).ilog2() + 1
    }
}

impl Digit<'_> {
    #[inline(always)]
    pub fn of(&self, row: u32) -> u32 {
        let mut digit = 0;
        for Slice { field, least, shift, bits } in &self.slices {
            let distance = field.value(row).map_or(0, |value| value - least);
            digit = digit << bits | distance >> shift & ((1 << bits) - 1);
        }
        digit as u32
    }
}

impl<'a> Normalised<'a> {
    /// Looks at all values, on the threads of the current pool.
    pub fn new(keys: &'a [(Key, Direction)], rows: usize) -> Self {
        let mut normalised = Self { keys, rows, digits: Vec::new(), is_whole: false };
        normalised.is_whole =
            keys.iter().all(|(key, direction)| normalised.add_key(key, *direction));
        normalised
    }

    /// Says whether all of the key had room.
    fn add_key(&mut self, key: &'a Key, direction: Direction) -> bool {
        if key.has_nulls() && !self.add(Field::new(key, Part::IsMissing, direction.nulls_first)) {
            return false;
        }
        let field = |part| Field::new(key, part, direction.is_descending);
        if key.words().is_some() {
            return self.add(field(Part::Word(0)));
        }
        let longest = Field::new(key, Part::Length, false).spread(self.rows).greatest as usize;
        let has_room = |at: usize| at < MOST_WORDS && self.add(field(Part::Word(at)));
        (0..longest.div_ceil(8)).all(has_room) && self.add(field(Part::Length))
    }

    /// Says whether all of the field had room.
    fn add(&mut self, field: Field<'a>) -> bool {
        let spread = field.spread(self.rows);
        let mut left = spread.bits();
        while !left.is_empty() {
            if self.digits.last().is_none_or(|last| last.bits == u32::BITS) {
                if self.digits.len() == MOST_DIGITS {
                    return false;
                }
                self.digits.push(Digit::default());
            }
            let digit = self.digits.last_mut().expect("there is one with room");
            let bits = (u32::BITS - digit.bits).min(left.end - left.start);
            left.end -= bits;
            digit.slices.push(Slice { field, least: spread.least, shift: left.end, bits });
            digit.bits += bits;
        }
        true
    }

    /// Finishes the sort of rows that are in the order of their digits, and of their numbers after that.
    pub fn settle_ties(&self, rows: &mut [u32]) {
        if self.is_whole {
            return;
        }
        let ties = |&a: &u32, &b: &u32| self.digits.iter().all(|digit| digit.of(a) == digit.of(b));
        let compare = |&a: &u32, &b: &u32| compare_rows(self.keys, a, b).then(a.cmp(&b));
        rows.par_chunk_by_mut(ties).for_each(|tied| tied.par_sort_unstable_by(compare));
    }
}
