//! What the keys hold. A key from a column of text groups by that text, and only then takes the
//! column's type: `1` and `1.0` are two groups, so a key that has both stays text. SQL groups by
//! value, so it does the job again with that type.

use column::rank::{value_of, word_of};
use column::{Exact, Kind, Result, Value};
use exec::Memory;
use expr::Catalog;
use expr::layout::KIND_DOUBLE;
use formats::input::{Census, Reading, Source};
use rayon::prelude::*;

use super::all::AllGroups;
use crate::aggregate::groups::Groups;
use crate::aggregate::key::{self, key_number};
use crate::aggregate::layout::ROWS_WORD;
use crate::aggregate::plan::{GroupValue, Outline};
use crate::aggregate::shards::Shards;

/// What all groups have in one key.
pub struct KeyColumn {
    /// Whether every text is a plain number.
    pub all_numbers: bool,
    /// How the texts are read, if they are from a column of numbers, bools or times.
    pub reading: Option<Reading>,
    /// Whether different texts then have different values.
    pub is_apart: bool,
    /// Whether they do not, though the job is to group by value.
    pub is_split: bool,
}

/// Whether no other such text has the same value.
pub fn is_plain_integer(text: &[u8]) -> bool {
    matches!(text, b"0" | [b'1'..=b'9', ..]) && text.iter().all(u8::is_ascii_digit)
}

/// Whether it has the shape of `2024-01-31`, whose bytes order as its time does.
fn is_like_iso_date(text: &[u8]) -> bool {
    matches!(text, [_, _, _, _, b'-', _, _, b'-', _, _])
}

/// A word that orders as the value of a text does, unless that is missing.
pub fn word_of_text(reading: &Reading, text: &[u8]) -> Option<i64> {
    let value = reading.value(text);
    value.is_present().then(|| word_of(value, reading.kind == Kind::Float))
}

/// What holds for every text of a key.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Spelling {
    numbers: bool,
    plain_integers: bool,
    iso_dates: bool,
}

impl Spelling {
    const ANY: Self = Self { numbers: true, plain_integers: true, iso_dates: true };
    const NONE: Self = Self { numbers: false, plain_integers: false, iso_dates: false };

    fn of_text(text: &[u8]) -> Self {
        let plain_integers = is_plain_integer(text);
        let numbers = plain_integers || key_number(text).is_some();
        Self { numbers, plain_integers, iso_dates: is_like_iso_date(text) }
    }

    /// What holds for both.
    fn and(self, other: Self) -> Self {
        Self {
            numbers: self.numbers && other.numbers,
            plain_integers: self.plain_integers && other.plain_integers,
            iso_dates: self.iso_dates && other.iso_dates,
        }
    }

    /// That of each key, from one pass over the groups. A key whose type settles its order is not looked at.
    fn of_keys(all: &AllGroups, outline: &Outline) -> Result<Vec<Self>> {
        let start_of = |(key, column): (&GroupValue, &Option<usize>)| {
            let is_settled = match key.kind() {
                Kind::Text => outline.is_by_value && column.is_none(),
                _ => true,
            };
            if is_settled { Self::NONE } else { Self::ANY }
        };
        let start = Vec::from_iter(outline.keys.iter().zip(&outline.key_columns).map(start_of));
        let both = |left: Vec<Self>, right: Vec<Self>| {
            Vec::from_iter(left.into_iter().zip(right).map(|(left, right)| left.and(right)))
        };
        let of_shard = |groups: &Groups| {
            let mut spellings = start.clone();
            for number in 1..=groups.count() as u32 {
                for (spelling, text) in spellings.iter_mut().zip(key::cells(groups.key(number))) {
                    if let (Some(text), true) = (text, *spelling != Self::NONE) {
                        *spelling = spelling.and(Self::of_text(text));
                    }
                }
                if spellings.iter().all(|spelling| *spelling == Self::NONE) {
                    break;
                }
            }
            spellings
        };
        let mut spellings = start.clone();
        all.each(|totals| {
            let of_shards = totals.shards.par_iter().map(of_shard);
            spellings = of_shards.reduce(|| spellings.clone(), both);
        })?;
        Ok(spellings)
    }
}

impl KeyColumn {
    /// That of each key. It runs on the threads of the current pool.
    pub fn of_all(
        all: &AllGroups,
        outline: &Outline,
        source: &Source,
        memory: &Memory,
    ) -> Result<Vec<Self>> {
        let spellings = Spelling::of_keys(all, outline)?.into_iter().enumerate();
        spellings
            .map(|(key, spelling)| Self::new(all, outline, key, spelling, source, memory))
            .collect()
    }

    fn new(
        all: &AllGroups,
        outline: &Outline,
        key: usize,
        spelling: Spelling,
        source: &Source,
        memory: &Memory,
    ) -> Result<Self> {
        let kind = outline.keys[key].kind();
        let all_numbers = kind > Kind::Bool && kind.is_numeric() || spelling.numbers;
        let is_text = outline.is_by_value && kind == Kind::Text;
        let as_text = Self {
            all_numbers: all_numbers && !is_text,
            reading: None,
            is_apart: false,
            is_split: false,
        };

        let Some(column) = outline.key_columns[key] else { return Ok(as_text) };
        // Output that prints a key's text needs its type only for the order.
        let are_numbers = all_numbers && (!is_text || spelling.plain_integers);
        let has_order = are_numbers || outline.keys_by_bytes || spelling.iso_dates;
        if !outline.is_typed && has_order {
            return Ok(Self { all_numbers: are_numbers, ..as_text });
        }
        let start = Census::of_key(source, column);
        let mut census = start.clone();
        all.each(|totals| {
            census = census.clone().merge(start.after(totals.texts_of(key)));
        })?;
        let reading = census.finish();
        if reading.kind == Kind::Text {
            return Ok(as_text);
        }
        if outline.is_typed || reading.kind.is_time() {
            reading.notice.iter().for_each(|notice| source.notice(notice.clone()));
        }
        let may_be_typed = (outline.is_typed || outline.is_by_value) && !reading.has_wide_values;
        // The usual case needs no look.
        let is_plain = reading.kind == Kind::Integer && spelling.plain_integers;
        let is_apart = may_be_typed && (is_plain || keeps_apart(all, key, &reading, memory)?);
        Ok(Self {
            all_numbers,
            reading: Some(reading),
            is_apart: is_apart && outline.is_typed,
            // Doubles cannot tell whether wide values are apart, so the typed pass decides that too.
            is_split: !is_apart && outline.is_by_value,
        })
    }

    /// How its texts become values in the result, if they do.
    pub fn typed(&self) -> Option<&Reading> {
        if self.is_apart { self.reading.as_ref() } else { None }
    }
}

/// Whether the different texts of a key have different values. Missing counts as one value.
fn keeps_apart(all: &AllGroups, key: usize, reading: &Reading, memory: &Memory) -> Result<bool> {
    /// Whether there is a value, its word, and a word that makes any key a long one.
    const VALUE_WORDS: usize = 3;
    let counting = all.held.plan.for_counting_keys();
    let texts = Shards::new(&counting, memory);
    all.each(|totals| {
        texts.count_keys(&totals.shards, |own, value_and_text| {
            let text = key::cells(own).nth(key).expect("a cell for each key");
            let word = text.and_then(|text| word_of_text(reading, text));
            value_and_text.extend([word.is_some().into(), word.unwrap_or(0) as u64, 0]);
            value_and_text.push(text.map_or(u64::MAX, |text| text.len() as u64));
            for bytes in text.unwrap_or_default().chunks(8) {
                value_and_text
                    .push(bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
            }
            true
        });
    })?;
    let values = Shards::new(&counting, memory);
    texts.into_each(|texts| {
        values.count_keys(texts, |value_and_text, value| {
            value.extend_from_slice(&value_and_text[..VALUE_WORDS]);
            true
        });
    })?;
    let mut is_apart = true;
    values.into_each(|values| {
        is_apart &= values.par_iter().all(|groups| {
            (1..=groups.count() as u32).all(|number| groups.entry(number)[ROWS_WORD as usize] == 1)
        });
    })?;
    Ok(is_apart)
}

/// The value of a key's text, in the type of its column.
pub fn typed_value(reading: &Reading, text: &[u8]) -> Value<'static> {
    let value = reading.value(text);
    let exact = match reading.kind {
        _ if !value.is_present() => None,
        // A whole number prints with a point, as the rest of its column does.
        Kind::Float if value.kind != KIND_DOUBLE => {
            Some(Exact::Decimal(value.bits.into(), value.kind))
        }
        _ => Some(value.into()),
    };
    value_of(exact, reading.kind)
}
