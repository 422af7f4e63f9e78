//! One column's figures, from its distinct texts and their counts.

use std::cmp::Reverse;

use column::rank::{Fraction, Method, Rank, number_of, value_of};
use column::{Exact, Identity, Kind, Number, Value};
use expr::layout::{DAY_MICROS, DIVIDE};
use formats::input::{Census, Reading};
use rayon::prelude::*;

use super::texts::{PIECE_TEXTS, Texts};
use crate::aggregate::answer::deviation_of;
use crate::aggregate::layout::{SQUARE, SUM, Term};
use crate::aggregate::totals::{Total, term_of};

/// How many bars a histogram has.
const BARS: usize = 12;

const WIDE_NOTICE: &str = "some figures of numbers with 18 digits or more are those of their nearest doubles; `warpmill agg` is exact";

pub struct Profile {
    pub kind: Kind,
    pub rows: u64,
    pub missing: u64,
    pub distinct: u64,
    /// The least value, the quartiles and the greatest. Text has no quartiles.
    pub spread: [Value<'static>; 5],
    pub mean: Option<Exact>,
    pub deviation: Option<Exact>,
    /// The commonest texts with their counts, the first in byte order first among equals.
    pub common: Vec<(String, u64)>,
    /// How many values lie in equal steps from the least to the greatest, or have those texts.
    pub bars: Vec<u64>,
    /// What the user should know of its type.
    pub notice: Option<String>,
}

fn text_of(bytes: &[u8]) -> String {
    str::from_utf8(bytes).expect("texts are checked as they are read").into()
}

impl Profile {
    pub fn new(texts: Texts<'_>, census: Census<'_>) -> Self {
        let survey = |piece: Texts<'_>| {
            let texts = piece.present().map(|(text, _)| text);
            (texts.fold(census.clone(), Census::with), piece.rows())
        };
        let all = texts.pieces().map(survey).reduce_with(|a, b| (a.0.merge(b.0), a.1 + b.1));
        let (census, rows) = all.unwrap_or((census, 0));
        let reading = census.finish();
        let mut profile = Self {
            kind: reading.kind,
            rows,
            missing: 0,
            distinct: 0,
            spread: [const { Value::Missing }; 5],
            mean: None,
            deviation: None,
            common: Vec::new(),
            bars: Vec::new(),
            notice: reading
                .notice
                .clone()
                .or_else(|| reading.has_wide_values.then(|| WIDE_NOTICE.into())),
        };
        let present = match reading.kind {
            Kind::Text => {
                let all = texts.pieces().flat_map_iter(Texts::present);
                profile.add_texts(all.filter(|(text, _)| !reading.is_missing(text)).collect())
            }
            _ => profile.add_values(texts, &reading),
        };
        Self { missing: profile.rows - present, ..profile }
    }

    /// Gives the count of values.
    fn add_texts(&mut self, mut texts: Vec<(&[u8], u64)>) -> u64 {
        let value = |text: Option<&(&[u8], _)>| {
            text.map_or(Value::Missing, |text| Value::Text(text_of(text.0).into()))
        };
        let all = || texts.par_iter().with_min_len(PIECE_TEXTS);
        (self.spread[0], self.spread[4]) = (value(all().min()), value(all().max()));
        self.distinct = texts.len() as u64;
        let present = texts.iter().map(|(_, count)| count).sum();
        if texts.len() > BARS {
            texts.select_nth_unstable_by_key(BARS, |&(text, count)| (Reverse(count), text));
            texts.truncate(BARS);
        }
        texts.sort_unstable_by_key(|&(text, count)| (Reverse(count), text));
        self.bars = texts.iter().map(|(_, count)| *count).collect();
        self.common = texts.into_iter().map(|(text, count)| (text_of(text), count)).collect();
        present
    }

    /// Gives the count of values.
    fn add_values(&mut self, texts: Texts<'_>, reading: &Reading) -> u64 {
        let (kind, fractional) = (self.kind, self.kind == Kind::Float);
        let read = |(piece, places): (Texts<'_>, &mut [(Identity, u64)])| {
            let mut moments = Moments::default();
            for ((text, count), place) in piece.present().zip(places) {
                let value = reading.value(text);
                if value.is_present() {
                    *place = (Identity::new(value, fractional), count);
                    moments.add(value, count);
                }
            }
            moments
        };
        // Each different value with its count, and then with how many values are no greater.
        let mut ranked = vec![Default::default(); texts.count()];
        let moments: Vec<_> =
            texts.pieces().zip(ranked.par_chunks_mut(PIECE_TEXTS)).map(read).collect();
        ranked.retain(|(_, count)| *count > 0);
        ranked.par_sort_unstable();
        let present = ranked.iter_mut().fold(0, |before, (_, count)| {
            *count += before;
            *count
        });
        ranked.dedup_by(|later, earlier| {
            later.0 == earlier.0 && std::mem::replace(&mut earlier.1, later.1) > 0
        });
        self.distinct = ranked.len() as u64;

        let method =
            if kind == Kind::Date || kind == Kind::Bool { Method::Lower } else { Method::Linear };
        let quartile = |p| Rank::Quantile(Fraction::new(p).expect("it is from 0 to 1"), method);
        let at = |rank: u64| ranked[ranked.partition_point(|value| value.1 <= rank)].0;
        let [q1, median, q3] = [0.25, 0.5, 0.75].map(quartile).map(|rank| {
            let value = |rank| number_of(at(rank).word, fractional);
            value_of(
                rank.ranks(present).and_then(|pair| rank.between(present, pair.map(value))),
                rank.kind(kind),
            )
        });
        let [least, greatest] = [ranked.first(), ranked.last()]
            .map(|end| value_of(end.map(|(value, _)| value.exact(fractional)), kind));
        self.spread = [least, q1, median, q3, greatest];
        if kind.is_numeric() && present > 0 {
            let terms = || moments.iter().flat_map(|moments| &moments.0);
            let [sum, squares] =
                [SUM, SQUARE].map(|part| Total::default().with_terms(part, terms()));
            self.mean = sum.calculate(DIVIDE, &Exact::Integer(present.into()));
            self.deviation = deviation_of(present, sum, squares);
        }
        self.bars = histogram(&ranked, kind);
        present
    }
}

/// The exact totals of values and of their squares.
#[derive(Default)]
struct Moments(Vec<Term>);

impl Moments {
    fn add(&mut self, value: Number, count: u64) {
        for part in [SUM, SQUARE] {
            let (tag, mut limbs) = term_of(part, value, value);
            limbs.iter_mut().fold(0, |carry, limb| {
                let product = u128::from(*limb) * u128::from(count) + carry;
                *limb = product as u64;
                product >> 64
            });
            match self.0.binary_search_by_key(&tag, |term| term.tag) {
                Ok(at) => self.0[at].merge(&limbs),
                Err(at) => self.0.insert(at, Term { limbs, tag, entry: 0, measure: 0, next: 0 }),
            }
        }
    }
}

/// Counts in equal steps. Whole numbers and days get whole steps, and infinities the end bars.
fn histogram(ranked: &[(Identity, u64)], kind: Kind) -> Vec<u64> {
    let unit = if kind == Kind::Date { DAY_MICROS as f64 } else { 1.0 };
    // Halves, so that no difference overflows.
    let half = |(value, _): &(Identity, u64)| {
        number_of(value.word, kind == Kind::Float).to_f64() / unit / 2.0
    };
    let mut finite = ranked.iter().map(half).filter(|half| half.is_finite());
    let Some(least) = finite.next() else { return Vec::new() };
    let range = finite.next_back().unwrap_or(least) - least;
    let (step, bars) = match kind {
        Kind::Float => (range / BARS as f64, if range > 0.0 { BARS } else { 1 }),
        _ => {
            let step = ((2.0 * range + 1.0) / BARS as f64).ceil() / 2.0;
            (step, BARS.min((range / step) as usize + 1))
        }
    };
    let below = |bar: usize| match ranked
        .partition_point(|value| bar == bars || half(value) < least + step * bar as f64)
    {
        end @ 1.. if bar > 0 => ranked[end - 1].1,
        _ => 0,
    };
    (0..bars).map(|bar| below(bar + 1) - below(bar)).collect()
}
