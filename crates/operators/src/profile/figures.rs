//! One column's figures, from its distinct texts and their counts.

use std::cmp::Reverse;

use column::rank::{Fraction, Method, Rank, number_of, value_of};
use column::{Exact, Identity, Kind, Number, Value};
use expr::layout::{DAY_MICROS, DIVIDE};
use formats::input::{Census, Reading};
use rayon::prelude::*;

use super::ranked::Ranked;
use super::texts::{Run, Texts};
use crate::aggregate::answer::deviation_of;
use crate::aggregate::layout::{SQUARE, SUM, Term};
use crate::aggregate::totals::{Total, term_of};

/// How many bars a histogram has.
const BARS: usize = 12;

const WIDE_NOTICE: &str = "some figures of numbers with 16 digits or more are those of their nearest doubles; `warpmill agg` is exact";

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
    pub fn new(texts: &Texts<'_>, census: Census<'_>) -> Self {
        let survey = |run: Run<'_, '_>| {
            let mut own = census.clone();
            let rows = run.each(|text, _| own.add(text));
            (own, rows)
        };
        let (parts, rows): (Vec<_>, Vec<u64>) = texts.runs().map(survey).unzip();
        let census = parts.into_iter().reduce(Census::merge).unwrap_or(census);
        let reading = census.finish();
        let mut profile = Self {
            kind: reading.kind,
            rows: rows.iter().sum(),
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
            Kind::Text => profile.add_texts(texts, &reading),
            _ => profile.add_values(texts, &reading),
        };
        Self { missing: profile.rows - present, ..profile }
    }

    /// Gives the count of values.
    fn add_texts(&mut self, texts: &Texts<'_>, reading: &Reading) -> u64 {
        let of_run = |run| {
            let mut present = Vec::with_capacity(Run::count(run));
            run.each(|text, count| {
                if !reading.is_missing(text) {
                    present.push((text, count));
                }
            });
            TextFigures::new(present)
        };
        let all = texts.runs().map(of_run).reduce(TextFigures::default, TextFigures::merge);
        let value = |text: Option<&[u8]>| {
            text.map_or(Value::Missing, |text| Value::Text(text_of(text).into()))
        };
        self.spread[0] = value(all.least);
        self.spread[4] = value(all.greatest);
        self.distinct = all.distinct;
        self.bars = all.commonest.iter().map(|(_, count)| *count).collect();
        self.common = all.commonest.iter().map(|&(text, count)| (text_of(text), count)).collect();
        all.rows
    }

    /// Gives the count of values.
    fn add_values(&mut self, texts: &Texts<'_>, reading: &Reading) -> u64 {
        let kind = self.kind;
        let fractional = kind == Kind::Float;
        let read = |run: Run<'_, '_>| {
            let mut moments = Moments::default();
            let mut values = Vec::with_capacity(run.count());
            run.each(|text, count| {
                let value = reading.value(text);
                if value.is_present() {
                    values.push((Identity::new(value, fractional), count));
                    moments.add(value, count);
                }
            });
            (moments, values)
        };
        let (moments, runs): (Vec<_>, _) = texts.runs().map(read).unzip();
        let ranked = Ranked::new(runs);
        let present = ranked.rows_while(|_| true);
        self.distinct = ranked.distinct();

        let method =
            if kind == Kind::Date || kind == Kind::Bool { Method::Lower } else { Method::Linear };
        let quartile = |p| Rank::Quantile(Fraction::new(p).expect("it is from 0 to 1"), method);
        let [q1, median, q3] = [0.25, 0.5, 0.75].map(quartile).map(|rank| {
            let value = |rank| number_of(ranked.at(rank).word, fractional);
            value_of(
                rank.ranks(present).and_then(|pair| rank.between(present, pair.map(value))),
                rank.kind(kind),
            )
        });
        let [least, greatest] = [ranked.values().next(), ranked.values().next_back()]
            .map(|end| value_of(end.map(|value| value.exact(fractional)), kind));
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

/// What some distinct texts show. Those of two threads merge.
#[derive(Default)]
struct TextFigures<'a> {
    distinct: u64,
    rows: u64,
    least: Option<&'a [u8]>,
    greatest: Option<&'a [u8]>,
    commonest: Vec<(&'a [u8], u64)>,
}

impl<'a> TextFigures<'a> {
    fn new(texts: Vec<(&'a [u8], u64)>) -> Self {
        Self {
            distinct: texts.len() as u64,
            rows: texts.iter().map(|(_, count)| count).sum(),
            least: texts.iter().map(|(text, _)| *text).min(),
            greatest: texts.iter().map(|(text, _)| *text).max(),
            commonest: commonest(texts),
        }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            distinct: self.distinct + other.distinct,
            rows: self.rows + other.rows,
            least: self.least.into_iter().chain(other.least).min(),
            greatest: self.greatest.max(other.greatest),
            commonest: commonest([self.commonest, other.commonest].concat()),
        }
    }
}

/// The texts that get a bar, in order.
fn commonest(mut texts: Vec<(&[u8], u64)>) -> Vec<(&[u8], u64)> {
    if texts.len() > BARS {
        texts.select_nth_unstable_by_key(BARS, |&(text, count)| (Reverse(count), text));
        texts.truncate(BARS);
    }
    texts.sort_unstable_by_key(|&(text, count)| (Reverse(count), text));
    texts
}

/// The exact totals of values and of their squares.
#[derive(Default)]
struct Moments(Vec<Term>);

impl Moments {
    fn add(&mut self, value: Number, count: u64) {
        for part in [SUM, SQUARE] {
            let (tag, mut limbs) = term_of(part, value, value);
            // Where a column has many values, most come once.
            if count > 1 {
                let mut carry = 0;
                for limb in &mut limbs {
                    let product = u128::from(*limb) * u128::from(count) + carry;
                    *limb = product as u64;
                    carry = product >> 64;
                }
            }
            match self.0.binary_search_by_key(&tag, |term| term.tag) {
                Ok(at) => self.0[at].merge(&limbs),
                Err(at) => self.0.insert(at, Term { limbs, tag, entry: 0, measure: 0, next: 0 }),
            }
        }
    }
}

/// Counts in equal steps. Whole numbers and days get whole steps, and infinities the end bars.
fn histogram(ranked: &Ranked, kind: Kind) -> Vec<u64> {
    let unit = if kind == Kind::Date { DAY_MICROS as f64 } else { 1.0 };
    // Halves, so that no difference overflows.
    let half = |value: Identity| number_of(value.word, kind == Kind::Float).to_f64() / unit / 2.0;
    let mut finite = ranked.values().map(half).filter(|half| half.is_finite());
    let Some(least) = finite.next() else { return Vec::new() };
    let range = finite.next_back().unwrap_or(least) - least;
    let (step, bars) = match kind {
        Kind::Float => (range / BARS as f64, if range > 0.0 { BARS } else { 1 }),
        _ => {
            let step = ((2.0 * range + 1.0) / BARS as f64).ceil() / 2.0;
            (step, BARS.min((range / step) as usize + 1))
        }
    };
    let below = |bar: usize| match bar {
        0 => 0,
        _ => ranked.rows_while(|value| bar == bars || half(value) < least + step * bar as f64),
    };
    (0..bars).map(|bar| below(bar + 1) - below(bar)).collect()
}
