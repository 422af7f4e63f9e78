//! Guesses the delimiter, the spaces that go with it, and the escape.

use column::{Dialect, Grammar, Spaces};
use memchr::memmem;

use super::class::{Class, Classifier};
use super::sample::{Record, Row, Sample, most};
use crate::input::Options;

/// The delimiters that need only split the first row.
pub const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many records decide between delimiters.
const RECORDS: usize = 100;

/// A file's grammar, and what the user should know of how it was found.
pub struct Guess {
    pub grammar: Grammar,
    pub notice: Option<&'static str>,
}

/// The grammar of a file whose first row starts the sample, or the words of an error.
pub fn guess(
    sample: Sample<'_>,
    delimiter: Option<u8>,
    options: &Options,
) -> Result<Guess, String> {
    if let Some(delimiter) = delimiter {
        return Ok(Guess { grammar: with_delimiter(sample, delimiter, options), notice: None });
    }
    if let Some(grammar) = splits_most_rows_alike(sample, options)? {
        return Ok(Guess { grammar, notice: None });
    }
    Ok(spaces_between_numbers(sample, options).unwrap_or_else(|| one_column(sample, options)))
}

/// The grammar that reads the sample with this delimiter.
pub fn with_delimiter(sample: Sample<'_>, delimiter: u8, options: &Options) -> Grammar {
    let mut dialect = Dialect {
        is_json: false,
        delimiter,
        quote: options.quote,
        comment: options.comment,
        spaces: Spaces::Kept,
        // An escape that is the quote means doubled quotes, which are always read.
        escape: if options.escape == options.quote { None } else { options.escape },
        keep_blank: options.keep_blank,
    };
    if options.trim {
        dialect.spaces = Spaces::Both;
    } else if space_after_each_delimiter(sample, dialect) || runs_of_spaces(sample, dialect) {
        dialect.spaces = Spaces::Leading;
    }
    if options.escape.is_none() && backslash_before_quotes(sample, dialect) {
        dialect.escape = Some(b'\\');
    }
    Grammar::new(dialect)
}

fn first_records<'a>(sample: Sample<'a>, grammar: &Grammar) -> Vec<Record<'a>> {
    sample.records(grammar).filter(|record| !record.is_blank(grammar)).take(RECORDS).collect()
}

/// `a;b / 1,5;2`: of the delimiters that split the first row, the one that splits the most rows as
/// it splits that. Then the one that leaves quotes in pairs. A tie is an error: `a;1,5 / b;2,5`.
fn splits_most_rows_alike(
    sample: Sample<'_>,
    options: &Options,
) -> Result<Option<Grammar>, String> {
    let has_paired_quotes = |raw: &&[u8]| {
        let is_quote = |byte: Option<&u8>| byte.is_some() && byte.copied() == options.quote;
        is_quote(raw.trim_ascii().first()) == is_quote(raw.trim_ascii().last())
    };
    let mut candidates = Vec::new();
    for delimiter in DELIMITERS {
        if !options.may_delimit(delimiter) || !sample.text.contains(&delimiter) {
            continue;
        }
        let grammar = with_delimiter(sample, delimiter, options);
        let mut records = first_records(sample, &grammar);
        let width = records.first().map_or(0, |first| first.raw.len());
        records.retain(|record| record.raw.len() == width);
        let tidy = records.iter().filter(|record| record.raw.iter().all(has_paired_quotes));
        if width > 1 {
            candidates.push(((records.len(), tidy.count()), grammar));
        }
    }
    candidates.sort_by_key(|(score, _)| *score);
    match (candidates.pop(), candidates.pop()) {
        (Some((best, one)), Some((second, other))) if best == second => {
            let first = char::from(other.dialect.delimiter);
            let second = char::from(one.dialect.delimiter);
            Err(format!(
                "the delimiter could be {first:?} or {second:?}; give -d {first:?} or -d {second:?}"
            ))
        }
        (best, _) => Ok(best.map(|(_, grammar)| grammar)),
    }
}

/// `x y / 1 2 / 3 4`: spaces split all rows alike, and there is a sign that they are meant to. There
/// is none in `full name / Ann Lee`, nor in `product name / Pixel 8`.
pub fn spaces_between_numbers(sample: Sample<'_>, options: &Options) -> Option<Guess> {
    let grammar = with_delimiter(sample, b' ', options);
    let rows = sample.first_rows(&grammar);
    let (first, body) = rows.split_first()?;
    let width = body.first()?.used_width();
    let is_quoted = |raw: &&[u8]| raw.trim_ascii().first().copied() == options.quote;
    let has_quoted_names = first.raw.iter().all(is_quoted);
    // R gives the column of row names no name.
    let header_fits = first.used_width() == width || has_quoted_names && first.width() + 1 == width;
    if first.used_width() < 2 || !header_fits || body.iter().any(|row| row.used_width() != width) {
        return None;
    }

    let classifier = Classifier::new(options);
    let line = |row: &Row<'_>| String::from_utf8_lossy(sample.text[row.range.clone()].trim_ascii());
    // `1 234` is one number, but hardly under `x y`.
    let has_letters_for_names = first.cells.iter().all(|name| name.chars().count() <= 2);
    let is_one_value = |row| match classifier.cell(&line(row)) {
        Class::Time | Class::Percentage => true,
        Class::Number => !has_letters_for_names,
        _ => false,
    };
    if options.mentions.has(&line(first)) || body.iter().all(is_one_value) {
        return None;
    }
    let is_numbers = |&column: &usize| {
        let mut texts = body.iter().map(|row| row.cell(column));
        let is_code = |text: &str| matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        classifier.column(body, column) == Class::Number
            && texts.all(|text| classifier.cell(text) != Class::Word && !is_code(text))
    };
    let numbers = (0..width).filter(is_numbers).count();
    let is_named = first.cells.iter().any(|name| options.mentions.has(name))
        || options.mentions.numbered(width).any(|name| name != "c1");
    if numbers == width || has_quoted_names || is_named {
        return Some(Guess { grammar, notice: None });
    }
    let notice = "cells are split at spaces; -d '\\t' reads each line as one cell";
    let is_laid_out = width > 2 || grammar.dialect.joins_spaces();
    (numbers > 0 && is_laid_out).then_some(Guess { grammar, notice: Some(notice) })
}

/// `name / Ann`: any delimiter will do that is not in the cells.
fn one_column(sample: Sample<'_>, options: &Options) -> Guess {
    let mut free = Vec::from_iter(DELIMITERS.into_iter().filter(|&byte| options.may_delimit(byte)));
    // With decimal commas, a table of one column has commas that delimit nothing.
    free.sort_by_key(|&byte| Some(byte) == options.point());
    Guess { grammar: with_delimiter(sample, free[0], options), notice: None }
}

/// `a, b / 1, 2`: the first row and most others have a space after each delimiter.
fn space_after_each_delimiter(sample: Sample<'_>, dialect: Dialect) -> bool {
    if dialect.delimiter == b' ' || memmem::find(sample.text, &[dialect.delimiter, b' ']).is_none()
    {
        return false;
    }
    let is_spaced = |record: &Record<'_>| {
        let later = &record.raw[1..];
        later.iter().all(|raw| matches!(raw, [] | [b' ', ..])) && later.concat().contains(&b' ')
    };
    let grammar = Grammar::new(Dialect { spaces: Spaces::Leading, ..dialect });
    let records = first_records(sample, &grammar);
    records.first().is_some_and(is_spaced) && most(&records, is_spaced)
}

/// `x   y / 10  2`: single spaces would give unnamed columns or ragged rows, and runs do not.
/// In `a b c / 1  3` two spaces hold an empty cell.
fn runs_of_spaces(sample: Sample<'_>, dialect: Dialect) -> bool {
    if dialect.delimiter != b' ' {
        return false;
    }
    let singly = sample.first_rows(&Grammar::new(dialect));
    let in_runs = sample.first_rows(&Grammar::new(Dialect { spaces: Spaces::Leading, ..dialect }));
    let Some(first) = singly.first() else { return false };
    let is_regular_singly =
        first.filled() == first.width() && singly.iter().all(|row| row.width() == first.width());
    let is_regular_in_runs = in_runs.iter().all(|row| row.used_width() == in_runs[0].used_width());
    is_regular_in_runs && !is_regular_singly
}

/// `id,name / 1,"the \"Old\" mill"`: more rows are whole and free of stray quotes if a backslash
/// escapes. In `"C:\data\",1` it does not.
fn backslash_before_quotes(sample: Sample<'_>, dialect: Dialect) -> bool {
    let Some(quote) = dialect.quote else { return false };
    let is_taken = [Some(dialect.delimiter), dialect.quote, dialect.comment].contains(&Some(b'\\'));
    if is_taken || memmem::find(sample.text, &[b'\\', quote]).is_none() {
        return false;
    }
    let good_rows = |dialect: Dialect| {
        let grammar = Grammar::new(dialect);
        let mut width = None;
        let is_good = |record: &Record<'_>| {
            record.raw.len() == *width.get_or_insert(record.raw.len())
                && record.raw.iter().all(|raw| grammar.before_stray_text(raw).is_none())
        };
        sample.records(&grammar).filter(|record| !record.is_blank(&grammar)).filter(is_good).count()
    };
    good_rows(Dialect { escape: Some(b'\\'), ..dialect }) > good_rows(dialect)
}
