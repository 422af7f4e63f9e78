//! What can be wrong with a record, and the words and the advice for each.

use column::layout::CONSTANT_COLUMN;
use column::{Cause, Cell, DataError, Dialect, Error, Kind, Misquoted, Names, Need, quoted, time};
use encoding_rs::Encoding;
use expr::layout::{FORM_FINE, MOST_LIST_DEPTH};

use super::fits::patterns;

/// How an input's encoding is known.
#[derive(Debug, Clone, Copy)]
pub(super) enum Charset {
    /// It is taken for UTF-8.
    Assumed,
    /// The user named it.
    Given(&'static Encoding),
    /// Its byte order mark names it, whatever the user says.
    Marked(&'static Encoding),
}

/// What the words of an input's errors depend on.
#[derive(Debug)]
pub(super) struct Wording {
    /// The names in its header, if it has one.
    pub header: Option<Names>,
    /// If it is JSON, the table's column and the name of each key that is sought.
    pub keys: Vec<(usize, String)>,
    /// How many columns it has.
    pub columns: usize,
    /// Its dialect, once its rows have begun.
    pub dialect: Option<Dialect>,
    pub charset: Charset,
    /// The names of the columns that its path adds.
    pub path_columns: Vec<String>,
}

/// The flag that gives a column a type, as a shell takes it.
pub fn types_flag(name: &str, kind: &str) -> String {
    format!("--types {}", for_shell(&format!("{name}:{kind}")))
}

/// A text as one word of a shell's command.
fn for_shell(text: &str) -> String {
    let text = text.replace(char::is_control, "?");
    if text.contains(['"', '$', '`', '\\', '!']) {
        format!("'{}'", text.replace('\'', "'\\''"))
    } else {
        format!("\"{text}\"")
    }
}

impl Wording {
    /// The error for a fault in a file, at a line and a column from 0.
    pub fn error(&self, file: &str, line: u64, column: usize, cause: &Cause) -> Error {
        if let Cause::Damaged(reason) = cause {
            return Error::io(file)(std::io::Error::other(reason.clone()));
        }
        if let Some(index) = column.checked_sub(CONSTANT_COLUMN as usize) {
            let name = &self.path_columns[index];
            let cause = self.describe(cause, column, name);
            return Error::data(
                file,
                None,
                format!("its path's column {}: {cause}", quoted(name.as_bytes())),
            );
        }
        let (column, name) = match self.keys.get(column) {
            Some((in_table, name)) => (*in_table, Some(name.clone())),
            None => {
                (column, self.header.as_ref().and_then(|names| names.all().get(column).cloned()))
            }
        };
        let typed_name = name.clone().unwrap_or(format!("c{}", column + 1));
        let is_of_row = matches!(cause, Cause::TooLong(_, false) | Cause::NoRow(_))
            || name.as_deref() == Some("");
        Error::Data(DataError {
            file: file.into(),
            line: Some(line),
            column: (!is_of_row).then_some((column + 1, name)),
            cause: self.describe(cause, column, &typed_name),
        })
    }

    fn describe(&self, cause: &Cause, column: usize, name: &str) -> String {
        match cause {
            Cause::Ragged(found) if column < *found && *found <= self.columns => format!(
                "it has a value, but the first rows had no such column; {} keeps it",
                types_flag(name, "text")
            ),
            Cause::Ragged(found) => self.ragged(*found),
            Cause::Misquoted(misquoted) => self.misquoted(*misquoted),
            Cause::Unfit(text, need) => unfit(text, *need, name),
            Cause::NotList(text) => format!(
                "{} is not a list in matching brackets, nested at most {MOST_LIST_DEPTH} deep; \
                 --sep TEXT splits plain text",
                quoted(text)
            ),
            Cause::Parts(text, _) if text.starts_with(b"{") && text.contains(&b':') => {
                format!("the item {} is no object, since its names have no quotes", quoted(text))
            }
            Cause::Parts(text, count) => format!(
                "the item {} does not have the {count} that --into names; --skip-bad leaves out \
                 such items",
                quoted(text)
            ),
            Cause::NotUtf8(text) => self.undecoded(text),
            Cause::NoRow(reason) | Cause::Refused(reason) | Cause::Damaged(reason) => {
                reason.clone()
            }
            Cause::OpenQuote => {
                "a quote opens here and never closes; --no-quote reads quotes as text".into()
            }
            Cause::TooLong(limit, true) => format!(
                "a quote opens here and does not close within the limit of {limit} bytes for a \
                 record; --no-quote reads quotes as text, and --max-record SIZE raises the limit"
            ),
            Cause::TooLong(limit, false) => {
                format!(
                    "the record is longer than {limit} bytes; --max-record SIZE raises the limit"
                )
            }
        }
    }

    fn ragged(&self, found: usize) -> String {
        let columns = self.columns;
        let cells = if found == 1 { "cell" } else { "cells" };
        let first = if self.header.is_some() { "header" } else { "first row" };
        let has_single_spaces = self
            .dialect
            .is_some_and(|dialect| dialect.delimiter == b' ' && !dialect.joins_spaces());
        let advice = if found < columns {
            "--pad gives short rows missing cells, and --skip-bad leaves them out"
        } else if columns == 1 {
            return format!(
                "the row has {found} cells, but the table has one column; -d '\\t' reads each line \
                 as one cell, and --skip N passes over lines above the table"
            );
        } else if has_single_spaces {
            "--trim reads a run of spaces as one delimiter, and --skip-bad leaves out such rows"
        } else {
            "--skip-bad leaves out such rows, and --skip N passes over lines above the table"
        };
        format!("the row has {found} {cells}, but the {first} has {columns}; {advice}")
    }

    fn misquoted(&self, misquoted: Misquoted) -> String {
        let cause = match misquoted {
            Misquoted::Escaped => {
                "which has a backslash before it; --escape '\\' makes that quote text"
            }
            Misquoted::HidLineEnd => {
                "and the quotes hid a line end; --no-quote reads quotes as text"
            }
            Misquoted::HidDelimiter if self.dialect.is_none() => "and the quotes hid a delimiter",
            Misquoted::HidDelimiter => {
                "and the quotes hid a delimiter; --skip-bad leaves out such rows"
            }
        };
        format!("text follows a closing quote, {cause}")
    }

    fn undecoded(&self, text: &[u8]) -> String {
        let text = quoted(text);
        match self.charset {
            Charset::Assumed => format!(
                "{text} is not UTF-8; name the file's encoding, as in --encoding windows-1252"
            ),
            Charset::Given(encoding) => format!(
                "{text} has a byte that {} lacks; --encoding NAME names another encoding",
                encoding.name()
            ),
            Charset::Marked(encoding) => {
                format!(
                    "{text} is not {}, though the file's byte order mark says so",
                    encoding.name()
                )
            }
        }
    }
}

/// Whether it is a whole number in parentheses.
fn is_in_parentheses(text: &[u8]) -> bool {
    matches!(text, [b'(', digits @ .., b')'] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
}

fn is_finer_than_micros(text: &[u8]) -> bool {
    let mut readings = patterns(None).into_iter().filter_map(|pattern| time::read(text, pattern));
    readings.any(|(_, form)| form & FORM_FINE != 0)
}

/// Whether it starts as ISO 8601 writes a date whose year is negative or has over four digits.
fn has_signed_year(text: &[u8]) -> bool {
    let [b'+' | b'-', rest @ ..] = text else { return false };
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    digits >= 4 && matches!(rest[digits..], [b'-', _, _, b'-', _, _, ..])
}

/// Why a cell of the column `name` is not what is needed.
fn unfit(text: &[u8], need: Need, name: &str) -> String {
    let Need { kind, is_inferred, is_past_limit } = need;
    let shown = quoted(text);
    if is_past_limit {
        return format!("{shown} gives {}", expr::past_limit(kind));
    }
    if kind.is_time() && has_signed_year(text) {
        return format!("{shown} is {}", expr::past_limit(kind));
    }
    let is_number = matches!(Cell::parse(text), Cell::Number(_));
    let has_only_marks = text.iter().all(|byte| b"0123456789+-,.' ".contains(byte));
    let is_time = patterns(None).into_iter().any(|pattern| time::read(text, pattern).is_some());
    let mut cause = format!("{shown} is not {}", kind.noun());
    let mut advice = Vec::new();
    match kind {
        Kind::Float if is_number => cause = format!("{shown} would lose digits as a number"),
        Kind::Integer if is_number => {
            advice.push(format!("{} takes any number", types_flag(name, "float64")));
        }
        Kind::Number if is_in_parentheses(text) => {
            advice.push(format!("{} reads it as a negative one", types_flag(name, "float64")));
        }
        Kind::Timestamp if is_finer_than_micros(text) => {
            cause = format!("{shown} is finer than a microsecond");
            advice.push(format!("{} drops the further digits", types_flag(name, "timestamp")));
        }
        _ if kind.is_time() && is_time => advice.push(format!(
            "--date-format FORMAT says how it is written, and {} takes times with and without \
             clocks and offsets",
            types_flag(name, "timestamp")
        )),
        Kind::Integer | Kind::Number | Kind::Float
            if has_only_marks && text.iter().any(|byte| b",.".contains(byte)) =>
        {
            if let Some([decimal, grouped]) = both_readings(text) {
                cause = format!("{shown} could be {decimal} or {grouped}");
                let marks = if text.contains(&b'.') { ['.', ','] } else { [',', '.'] };
                advice.push(format!(
                    "--decimal {} reads the first, and --decimal {} the second",
                    marks[0], marks[1]
                ));
            } else {
                advice.push("--decimal and --thousands say what its marks mean".into());
            }
        }
        _ => {
            if kind == Kind::Number && !is_inferred {
                cause += ", but the column is used as one";
            }
            if kind.is_time() {
                advice.push("--date-format FORMAT says how it is written".into());
            }
            advice.push("--null TEXT makes it a missing value".into());
            advice.push("--skip-bad leaves out such rows".into());
        }
    }
    // Where an expression needs the type, text would do no better.
    if is_inferred {
        advice.push(format!("{} keeps the column as text", types_flag(name, "text")));
    }
    match &advice[..] {
        [] => cause,
        [only] => format!("{cause}; {only}"),
        [others @ .., last] => format!("{cause}; {}, and {last}", others.join(", ")),
    }
}

/// A cell such as `1,234` with its mark as a decimal point, and as one between thousands.
fn both_readings(text: &[u8]) -> Option<[String; 2]> {
    let (whole, rest) = str::from_utf8(text).ok()?.trim().split_once([',', '.'])?;
    let digits = whole.trim_start_matches(['+', '-']);
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let fits = (1..=3).contains(&digits.len()) && !digits.starts_with('0') && rest.len() == 3;
    (fits && is_digits(digits) && is_digits(rest))
        .then(|| [format!("{whole}.{rest}"), format!("{whole}{rest}")])
}
