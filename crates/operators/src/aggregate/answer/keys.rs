//! What the keys hold. A key from a column of text groups by that text, and only then takes the
//! column's type: `1` and `1.0` are two groups, so a key that has both stays text. SQL groups by
//! value, so it does the job again with that type.

use column::rank::{value_of, word_of};
use column::{Exact, Kind, Value};
use expr::Catalog;
use expr::layout::KIND_DOUBLE;
use formats::input::{Census, Reading, Source};
use rayon::prelude::*;

use super::values::Totals;
use crate::aggregate::key::key_number;
use crate::aggregate::plan::Outline;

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

impl KeyColumn {
    pub fn new(totals: &Totals, outline: &Outline, key: usize, source: &Source) -> Self {
        let texts = || totals.groups().filter_map(|group| totals.key(group, key));
        let kind = outline.keys[key].kind();
        let all_numbers = kind > Kind::Bool && kind.is_numeric()
            || texts().all(|text| key_number(text).is_some());
        let is_text = outline.is_by_value && kind == Kind::Text;
        let as_text = Self {
            all_numbers: all_numbers && !is_text,
            reading: None,
            is_apart: false,
            is_split: false,
        };

        let Some(column) = outline.key_columns[key] else { return as_text };
        // Output that prints a key's text needs its type only for the order.
        let are_numbers = all_numbers && (!is_text || texts().all(is_plain_integer));
        let has_order = || are_numbers || outline.keys_by_bytes || texts().all(is_like_iso_date);
        if !outline.is_typed && has_order() {
            return Self { all_numbers: are_numbers, ..as_text };
        }
        let start = Census::of_key(source, column);
        let census = texts().fold(|| start.clone(), Census::with);
        let reading = census.reduce(|| start.clone(), Census::merge).finish();
        if reading.kind == Kind::Text {
            return as_text;
        }
        if outline.is_typed || reading.kind.is_time() {
            reading.notice.iter().for_each(|notice| source.notice(notice.clone()));
        }
        let may_be_typed = (outline.is_typed || outline.is_by_value) && !reading.has_wide_values;
        let is_apart = may_be_typed && keeps_apart(totals, key, &reading);
        Self {
            all_numbers,
            reading: Some(reading),
            is_apart: is_apart && outline.is_typed,
            is_split: may_be_typed && !is_apart && outline.is_by_value,
        }
    }

    /// How its texts become values in the result, if they do.
    pub fn typed(&self) -> Option<&Reading> {
        if self.is_apart { self.reading.as_ref() } else { None }
    }
}

/// Whether the different texts of a key have different values. Missing counts as one value.
fn keeps_apart(totals: &Totals, key: usize, reading: &Reading) -> bool {
    let texts = || totals.groups().map(|group| totals.key(group, key));
    // The usual case needs no sort.
    if reading.kind == Kind::Integer && texts().flatten().all(is_plain_integer) {
        return true;
    }
    let with_word = |text: Option<_>| (text.and_then(|text| word_of_text(reading, text)), text);
    let mut values: Vec<_> = texts().map(with_word).collect();
    values.par_sort_unstable_by_key(|&(word, _)| word);
    values.par_windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 == pair[1].1)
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
