//! Finds the columns of a sheet whose texts only look like numbers.
//!
//! Programs often store numbers as text, so a sheet's text `12.50` is a number as it is in a CSV file. But where
//! that would lose what the sheet has kept apart, its word counts.

use std::collections::{BTreeMap, HashMap};

use calamine::Data;
use column::quoted;

use super::Cell;
use crate::input::cause::types_flag;

/// A column that is text, though its cells could be read as numbers.
pub(in crate::input) struct Codes {
    /// Its place in the export.
    pub column: usize,
    /// The cells that show it, in quotes, if the user may have taken it for one of numbers.
    examples: Option<String>,
}

impl Codes {
    /// What the user is told of it, given its name.
    pub fn notice(&self, name: &str) -> Option<String> {
        Some(format!(
            "the column {} is text, since the sheet stores {} as text; {} reads numbers",
            quoted(name.as_bytes()),
            self.examples.as_ref()?,
            types_flag(name, "float64"),
        ))
    }
}

/// What a column's cells have shown so far.
#[derive(Default)]
struct Seen<'a> {
    words: usize,
    numbers: usize,
    /// The first text that had each value, by the bits of that.
    spellings: HashMap<u64, &'a str>,
    examples: Option<String>,
}

impl<'a> Seen<'a> {
    fn add_text(&mut self, text: &'a str) {
        let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
        let (true, column::Cell::Number(value)) = (has_digit, column::Cell::parse(text.as_bytes()))
        else {
            self.words += 1;
            return;
        };
        self.numbers += 1;
        if self.examples.is_some() {
            return;
        }
        let first = *self.spellings.entry(value.to_f64().to_bits()).or_insert(text);
        if is_code_with_e(text) {
            self.examples = Some(quoted(text.as_bytes()));
        } else if are_two_versions(first, text) {
            self.examples =
                Some(format!("{} and {}", quoted(first.as_bytes()), quoted(text.as_bytes())));
        }
    }
}

/// Such as the gene `2310009E13`. A program that writes a number with an exponent gives it a point or a sign.
fn is_code_with_e(text: &str) -> bool {
    let are_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    text.split_once(['E', 'e']).is_some_and(|(left, right)| are_digits(left) && are_digits(right))
}

/// Such as `3.1` and `3.10`, which have one value.
fn are_two_versions(one: &str, other: &str) -> bool {
    let significant = |text| str::trim_end_matches(text, '0');
    let has_fraction = one.contains('.') && !significant(one).ends_with('.');
    one != other && has_fraction && significant(one) == significant(other)
}

/// Such columns among these cells. `left` is the sheet's first column that is used.
pub(super) fn find(cells: &[Cell], left: u32) -> Vec<Codes> {
    let mut columns = BTreeMap::<u32, Seen<'_>>::new();
    for cell in cells {
        let seen = columns.entry(cell.column - left).or_default();
        match &cell.value {
            Data::String(text) => seen.add_text(text.trim()),
            _ => seen.numbers += 1,
        }
    }
    columns.retain(|_, seen| seen.examples.is_some());
    let codes = |(column, seen): (u32, Seen<'_>)| Codes {
        column: column as usize,
        examples: if seen.numbers >= seen.words { seen.examples } else { None },
    };
    columns.into_iter().map(codes).collect()
}
