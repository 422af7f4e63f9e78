//! Numbers in a form in which equal values are equal, however they were written.

use crate::layout::KIND_DOUBLE;
use crate::rank::{number_of, word_of};
use crate::{Exact, Number, SHORT_LIMIT};

/// A value of a column. Unlike its word alone, it tells apart decimals that share a double.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    /// The word by which it is ranked.
    pub word: i64,
    /// By how much it exceeds what its double stands for, in the last place of `digits_of`.
    pub excess: i64,
}

/// What a double from 0.001 to 2^63 in size stands for, as digits and their places: itself from
/// 2^53 on, and else its shortest decimal. The places hold any decimal that rounds to it.
fn digits_of(double: f64) -> (i128, u32) {
    let (digits, own) = match Exact::shortest(double) {
        Exact::Decimal(digits, own) if double.abs() < (1u64 << 53) as f64 => {
            (digits.try_into().expect("it has at most 17 digits"), own)
        }
        _ => (double as i128, 0),
    };
    let places = if double.abs() < 1e9 { 19 } else { 10 };
    (digits * 10i128.pow(places - own), places)
}

impl Identity {
    /// That of a number that is present, in a column that has non-integers or has none.
    pub fn new(number: Number, fractional: bool) -> Self {
        let word = word_of(number, fractional);
        // A decimal of 15 digits is the shortest of its double.
        if !fractional || number.kind == KIND_DOUBLE || number.bits.unsigned_abs() < SHORT_LIMIT {
            return Self { word, excess: 0 };
        }
        let (digits, places) = digits_of(number_of(word, true).to_f64());
        let own = i128::from(number.bits) * 10i128.pow(places - number.kind);
        Self { word, excess: (own - digits) as i64 }
    }

    /// Its value. A non-integer prints as its nearest double unless it is rounded.
    pub fn exact(self, fractional: bool) -> Exact {
        let nearest = number_of(self.word, fractional);
        if self.excess == 0 {
            return nearest;
        }
        let (digits, places) = digits_of(nearest.to_f64());
        Exact::Ratio((digits + i128::from(self.excess)).into(), 10u128.pow(places).into())
    }
}
