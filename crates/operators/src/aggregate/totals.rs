//! A group's totals: how a row adds to them, how two merge, and what they come to.
//! `kernels/aggregate/totals.cuh` must agree.
//!
//! Values at home are scaled integers in the entry. Any other value is an integer times a power of
//! ten and a power of two, and goes to the term for those powers. Nothing is ever rounded.

use column::{Exact, Number, Wide};
use dashu_int::{IBig, UBig};
use expr::layout::KIND_DOUBLE;

use crate::aggregate::home::{Home, Scale};
use crate::aggregate::layout::*;

/// The squares and products of doubles take a word more than those of decimals.
pub const DOUBLE_PRODUCT_WORDS: u32 = 4;
const SIGN: u64 = 1 << 63;
const PART_MASK: u32 = (1 << PLACES_SHIFT) - 1;
/// The range that stands for NaN, which only the CPU meets.
const NOT_A_NUMBER: u32 = POSITIVE_INFINITY - 1;

/// How many words a part takes in an entry.
pub fn width(part: u32, has_doubles: bool) -> u32 {
    match part {
        SUM => SUM_WORDS,
        SQUARE | PRODUCT if has_doubles => DOUBLE_PRODUCT_WORDS,
        SQUARE | PRODUCT => PRODUCT_WORDS,
        _ => 1,
    }
}

impl Measure {
    /// Whether one of its arguments has a home for doubles.
    pub fn has_doubles(&self, homes: &[Home]) -> bool {
        homes[self.x as usize].is_for_doubles() || homes[self.y as usize].is_for_doubles()
    }

    /// The word that is not zero once a double was added to the sum at home, if it needs one. A sum
    /// prints as a double from then on, even if the doubles cancel.
    pub fn doubles_word(&self, homes: &[Home]) -> Option<usize> {
        let is_printed = self.x == self.y && self.words[SUM as usize] != 0;
        (is_printed && self.has_doubles(homes)).then_some(self.missing as usize + 1)
    }

    /// The parts that it keeps, each with its first word.
    #[inline]
    pub fn parts(&self) -> impl Iterator<Item = (u32, usize)> {
        (0..PARTS)
            .zip(self.words)
            .filter(|&(_, word)| word != 0)
            .map(|(part, word)| (part, word as usize))
    }

    /// Adds rows whose values are all at home, given where each one's entry starts. Each part has
    /// a loop of its own, in which nothing is left to decide.
    #[inline(always)]
    pub fn add_all_at_home(&self, words: &mut [u64], starts: &[u32], x: &[i64], y: &[i64]) {
        for (part, word) in self.parts() {
            let places = starts.iter().map(|&start| start as usize + word);
            let rows = places.zip(x.iter().zip(if part == PRODUCT { y } else { x }));
            match part {
                SUM => rows.for_each(|(at, (&x, _))| add(&mut words[at..at + 2], &widen(x.into()))),
                SQUARE | PRODUCT => rows.for_each(|(at, (&x, &y))| {
                    add(&mut words[at..at + 3], &widen(i128::from(x) * i128::from(y)))
                }),
                _ => {
                    rows.for_each(|(at, (&x, _))| words[at] = words[at].max(extreme_word(part, x)))
                }
            }
        }
    }

    /// Adds a row whose values are at home.
    #[inline(always)]
    pub fn add_at_home(&self, entry: &mut [u64], x: i64, y: i64) {
        let word = |part: u32| Some(self.words[part as usize] as usize).filter(|&word| word != 0);
        if let Some(word) = word(SUM) {
            add(&mut entry[word..word + 2], &widen(x.into()));
        }
        for (part, other) in [(SQUARE, x), (PRODUCT, y)] {
            if let Some(word) = word(part) {
                add(&mut entry[word..word + 3], &widen(i128::from(x) * i128::from(other)));
            }
        }
        for part in [LEAST, GREATEST] {
            if let Some(word) = word(part) {
                entry[word] = entry[word].max(extreme_word(part, x));
            }
        }
    }
}

/// How one total of an entry takes in the same of another. It has the total's first word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// They add up, and have so many words.
    Add(usize, u32),
    Greater(usize),
}

/// The way of each total from [`ROWS_WORD`] on.
pub fn merges(measures: &[Measure], homes: &[Home]) -> Vec<Merge> {
    let mut merges = vec![Merge::Add(ROWS_WORD as usize, 1)];
    for measure in measures {
        merges.push(Merge::Add(measure.missing as usize, 1));
        merges.extend(measure.doubles_word(homes).map(|word| Merge::Add(word, 1)));
        for (part, word) in measure.parts() {
            let words = width(part, measure.has_doubles(homes));
            merges.push(if part >= LEAST { Merge::Greater(word) } else { Merge::Add(word, words) });
        }
    }
    merges
}

/// Adds other entries' totals to those in `words`. Each pair of `starts` is that of an entry and of the other.
pub fn merge_entries(merges: &[Merge], words: &mut [u64], others: &[u64], starts: &[[usize; 2]]) {
    for &merge in merges {
        // With a known width, the carries are one chain of instructions.
        match merge {
            Merge::Add(at, 1) => add_totals::<1>(&mut words[at..], &others[at..], starts),
            Merge::Add(at, 2) => add_totals::<2>(&mut words[at..], &others[at..], starts),
            Merge::Add(at, 3) => add_totals::<3>(&mut words[at..], &others[at..], starts),
            Merge::Add(at, _) => add_totals::<4>(&mut words[at..], &others[at..], starts),
            Merge::Greater(at) => {
                for [own, other] in starts {
                    words[own + at] = words[own + at].max(others[other + at]);
                }
            }
        }
    }
}

#[inline(always)]
fn add_totals<const WIDTH: usize>(words: &mut [u64], others: &[u64], starts: &[[usize; 2]]) {
    for &[own, other] in starts {
        add(&mut words[own..][..WIDTH], &others[other..][..WIDTH]);
    }
}

/// An extreme is kept as a word that is greater the more extreme the value is. No value at home
/// gives zero.
#[inline(always)]
pub fn extreme_word(part: u32, value: i64) -> u64 {
    (if part == LEAST { !value } else { value }) as u64 ^ SIGN
}

fn extreme_value(part: u32, word: u64) -> i64 {
    (if part == LEAST { !word } else { word } ^ SIGN) as i64
}

/// Makes a double's bits order as it does, or undoes that.
fn reorder(bits: i64, kind: u32) -> i64 {
    if kind == KIND_DOUBLE { column::rank::reorder(bits) } else { bits }
}

#[inline(always)]
fn widen(value: i128) -> [u64; 4] {
    [value as u64, (value >> 64) as u64, (value >> 127) as u64, (value >> 127) as u64]
}

/// `value * 2^shift`, for a shift under 64.
#[inline(always)]
pub fn shifted(value: i128, shift: u32) -> [u64; 4] {
    let shift = shift % 64;
    let low = value << shift;
    let high = (value >> 64) as i64 >> 1 >> (63 - shift);
    [low as u64, (low >> 64) as u64, high as u64, (high >> 63) as u64]
}

/// An integer of up to four limbs, in four.
#[inline]
pub fn sign_extended(limbs: &[u64]) -> [u64; 4] {
    let sign = (limbs[limbs.len() - 1] as i64 >> 63) as u64;
    std::array::from_fn(|at| limbs.get(at).copied().unwrap_or(sign))
}

/// Adds limb by limb, as far as `to` goes.
#[inline(always)]
pub fn add(to: &mut [u64], value: &[u64]) {
    let mut carry = 0;
    for (limb, &addend) in to.iter_mut().zip(value) {
        let sum = u128::from(*limb) + u128::from(addend) + carry;
        *limb = sum as u64;
        carry = sum >> 64;
    }
}

impl Term {
    fn part(&self) -> u32 {
        self.tag & PART_MASK
    }

    fn places(&self) -> u32 {
        (self.tag % FROM_DOUBLES) >> PLACES_SHIFT
    }

    /// Takes in limbs of the same tag.
    #[inline]
    pub fn merge(&mut self, limbs: &[u64; 4]) {
        match self.part() {
            LEAST.. => self.limbs = self.limbs.max(*limbs),
            _ => add(&mut self.limbs, limbs),
        }
    }
}

/// The tag and the limbs that one part of a row adds, when it is not at home.
#[inline]
pub fn term_of(part: u32, x: Number, y: Number) -> (u32, [u64; 4]) {
    if part >= LEAST {
        return (
            part | x.kind << PLACES_SHIFT,
            [extreme_word(part, reorder(x.bits, x.kind)), 0, 0, 0],
        );
    }
    let mut digits = 1i128;
    let mut places = 0;
    let mut exponent = EXPONENT_BIAS;
    let mut tag = part;
    for factor in [x, [Number::integer(1), x, y][part as usize]] {
        if factor.kind != KIND_DOUBLE {
            digits *= i128::from(factor.bits);
            places += factor.kind;
        } else if factor.to_f64().is_finite() {
            let (significand, power) = Exact::split_double(factor.to_f64());
            digits *= i128::from(significand);
            exponent += power;
            tag |= FROM_DOUBLES;
        } else {
            let range = match factor.to_f64() {
                double if double.is_nan() => NOT_A_NUMBER,
                double if double < 0.0 && part == SUM => NEGATIVE_INFINITY,
                _ => POSITIVE_INFINITY,
            };
            return (part | range << RANGE_SHIFT, [0; 4]);
        }
    }
    let range = (exponent / RANGE_BITS) as u32;
    let limbs = shifted(digits, (exponent % RANGE_BITS) as u32);
    (tag | places << PLACES_SHIFT | range << RANGE_SHIFT, limbs)
}

/// A value of a row that is present. A wide one comes with its nearest double.
#[derive(Clone, Copy)]
pub struct Operand(pub Number, pub Option<Wide>);

impl Operand {
    /// Numbers that add up to it, each with the places and the ranges of exponents that scale it.
    fn pieces(self) -> Vec<(Number, u32, u32)> {
        let Some(Wide { digits, places }) = self.1 else { return vec![(self.0, 0, 0)] };
        let piece = |range: u32| {
            let size = (digits.unsigned_abs() >> (range * RANGE_BITS as u32)) as u32;
            (Number::integer(i64::from(size) * digits.signum() as i64), places, range)
        };
        (0..4).map(piece).filter(|(piece, ..)| piece.bits != 0).collect()
    }
}

/// Gives `add` the terms that one part of a row adds, where an argument may be wide.
pub fn each_wide_term(part: u32, x: Operand, y: Operand, mut add: impl FnMut((u32, [u64; 4]))) {
    if part >= LEAST {
        let Some(Wide { digits, places }) = x.1 else { return add(term_of(part, x.0, y.0)) };
        let word = (if part == LEAST { !digits } else { digits }) as u128 ^ 1 << 127;
        return add((
            part | (WIDE_KINDS + places) << PLACES_SHIFT,
            [(word >> 64) as u64, word as u64, 0, 0],
        ));
    }
    let other = [Operand(Number::integer(1), None), x, y][part as usize].pieces();
    for (left, left_places, left_range) in x.pieces() {
        for &(right, right_places, right_range) in &other {
            let (tag, limbs) = term_of(PRODUCT, left, right);
            let mut tag = tag - PRODUCT + part;
            if tag >> RANGE_SHIFT < NOT_A_NUMBER {
                tag += (left_places + right_places) << PLACES_SHIFT;
                tag += (left_range + right_range) << RANGE_SHIFT;
            }
            add((tag, limbs));
        }
    }
}

/// The tag and the limbs that stand for a part's words in an entry, if they are of decimals.
pub fn term_of_decimals(part: u32, words: &[u64], places: u32) -> (u32, [u64; 4]) {
    let tag = part | places << PLACES_SHIFT;
    if part >= LEAST {
        return (tag, [words[0], 0, 0, 0]);
    }
    let range = (EXPONENT_BIAS / RANGE_BITS) as u32;
    (tag | range << RANGE_SHIFT, sign_extended(words))
}

#[inline]
pub fn big_integer(limbs: [u64; 4]) -> IBig {
    let low = i128::from(limbs[1] as i64) << 64 | i128::from(limbs[0]);
    if limbs == widen(low) {
        return low.into();
    }
    IBig::from_le_bytes(bytemuck::cast_slice(&limbs))
}

/// `units / divisor` in this scale.
pub fn ratio(units: IBig, mut divisor: UBig, scale: Scale) -> Exact {
    if scale.places > 0 {
        divisor *= Exact::power_of_ten(scale.places);
    }
    let shift = scale.exponent.unsigned_abs() as usize;
    if scale.exponent < 0 {
        Exact::Ratio(units, divisor << shift)
    } else {
        Exact::Ratio(units << shift, divisor)
    }
}

/// What a part that adds comes to.
#[derive(Default)]
pub struct Total {
    units: IBig,
    scale: Scale,
    from_doubles: bool,
    /// The sum of the values that are not finite, or zero.
    not_finite: f64,
}

impl Total {
    /// That of a part's words in the entry.
    pub fn at_home(words: &[u64], scale: Scale, from_doubles: bool) -> Self {
        let units = big_integer(sign_extended(words));
        // Without doubles the total must stay a decimal, and a home for doubles is then empty.
        let scale = if from_doubles { scale } else { Scale { exponent: 0, ..scale } };
        Self { units, scale, from_doubles, not_finite: 0.0 }
    }

    /// Its value with those of a measure's terms that are of this part. It is a decimal unless
    /// doubles went into it.
    pub fn with_terms<'a>(mut self, part: u32, terms: impl Iterator<Item = &'a Term>) -> Exact {
        for term in terms.filter(|term| term.part() == part) {
            match term.tag >> RANGE_SHIFT {
                NOT_A_NUMBER => self.not_finite = f64::NAN,
                POSITIVE_INFINITY => self.not_finite += f64::INFINITY,
                NEGATIVE_INFINITY => self.not_finite -= f64::INFINITY,
                range => {
                    let exponent = range as i32 * RANGE_BITS - EXPONENT_BIAS;
                    self.add(big_integer(term.limbs), Scale { places: term.places(), exponent });
                    self.from_doubles |= term.tag & FROM_DOUBLES != 0;
                }
            }
        }
        if self.not_finite != 0.0 {
            Exact::Double(self.not_finite)
        } else if self.from_doubles {
            ratio(self.units, UBig::ONE, self.scale)
        } else {
            Exact::Decimal(self.units, self.scale.places)
        }
    }

    fn add(&mut self, units: IBig, scale: Scale) {
        let places = self.scale.places.max(scale.places);
        let exponent = self.scale.exponent.min(scale.exponent);
        let align = |units: IBig, own: Scale| {
            (units * Exact::power_of_ten(places - own.places)) << (own.exponent - exponent) as usize
        };
        self.units = align(std::mem::take(&mut self.units), self.scale) + align(units, scale);
        self.scale = Scale { places, exponent };
    }
}

/// The least or greatest value, from its word in the entry, which is of this kind of number, and the
/// measure's terms. Of equal values, a decimal wins over a double.
pub fn extreme<'a>(
    part: u32,
    home: u64,
    kind: u32,
    terms: impl Iterator<Item = &'a Term>,
) -> Option<Exact> {
    let of_word =
        |word, kind| (Number { bits: reorder(extreme_value(part, word), kind), kind }.into(), kind);
    let of_term = |term: &Term| {
        let Some(places) = term.places().checked_sub(WIDE_KINDS) else {
            return of_word(term.limbs[0], term.places());
        };
        let digits =
            ((u128::from(term.limbs[0]) << 64 | u128::from(term.limbs[1])) ^ 1 << 127) as i128;
        (Wide { digits: if part == LEAST { !digits } else { digits }, places }.into(), 0)
    };
    let mut away = terms.filter(|term| term.part() == part).peekable();
    // As a rule all values are at home.
    if away.peek().is_none() {
        return (home != 0).then(|| of_word(home, kind).0);
    }
    let at_home = (home != 0).then(|| of_word(home, kind));
    let candidates = at_home.into_iter().chain(away.map(of_term));
    let best = candidates.min_by(|(left, left_kind): &(Exact, u32), (right, right_kind)| {
        let by_value = order_exactly(left, right);
        (if part == LEAST { by_value } else { by_value.reverse() }).then(left_kind.cmp(right_kind))
    });
    best.map(|(value, _)| value)
}

/// Orders two values, and a double by its exact one. NaN is the greatest.
fn order_exactly(left: &Exact, right: &Exact) -> std::cmp::Ordering {
    match left.to_ratio().zip(right.to_ratio()) {
        Some(((a, b), (c, d))) => (a * d).cmp(&(c * b)),
        None => left.to_f64().total_cmp(&right.to_f64()),
    }
}
