//! Reads what comes before a text's rows: a `sep=` line, a title, the header and
//! units. `sniff` makes the guesses, and here they are applied and put into words.

use column::{Cause, Error, Fault, Grammar, Names, Result, quoted};

use super::ahead::Ahead;
use super::sniff::columns::{self, Columns};
use super::sniff::header::{self, FirstRow};
use super::sniff::{Classifier, format, title, units};
use super::{MOST_COLUMNS, Options};

/// What the start of a text says of its table.
pub(super) struct Preamble {
    pub grammar: Grammar,
    pub names: Names,
    pub columns: Columns,
    pub has_header: bool,
    /// The line of the header, or else of the first row.
    pub first_line: u64,
    pub notices: Vec<String>,
}

/// Reads as far as the first row. A text without any record has no table.
pub(super) fn read(ahead: &mut Ahead, options: &Options) -> Result<Option<Preamble>> {
    if options.delimiter.is_none()
        && let Some(cause) = format::other_format(&ahead.bytes)
    {
        return Err(Error::data(&ahead.name, None, cause.into()));
    }
    let mut notices = Vec::new();
    let named_delimiter = take_sep_line(ahead, options)?;
    let delimiter = options.delimiter.or(named_delimiter);
    if options.skip.is_none() && options.header != Some(false) {
        notices.extend(skip_title(ahead, delimiter, options)?);
    }
    // `--skip` counts the lines of the file, but `sep=` is still read after it.
    let lines_above = ahead.line - 1 - u64::from(named_delimiter.is_some() && notices.is_empty());
    let Some((dialect, length)) = ahead.first_record(delimiter, options)? else {
        return Ok(None);
    };
    notices.extend(dialect.notice.map(String::from));
    let grammar = dialect.grammar;
    let first_line = ahead.line;
    let width = grammar.raw_cells(&ahead.bytes[..length], MOST_COLUMNS + 1).len();
    if width > MOST_COLUMNS {
        let cause = format!("the table has more than {MOST_COLUMNS} columns, which is the limit");
        return Err(Error::data(&ahead.name, Some(first_line), cause));
    }

    let has_row_names = options.header != Some(false)
        && columns::has_row_names(&ahead.sample().first_rows(&grammar), &grammar);
    let has_header = match options.header {
        Some(given) => given,
        None => has_row_names || guess_header(ahead, &grammar, options, &mut notices)?,
    };
    let mut written = Vec::new();
    if has_row_names {
        written.push(String::new());
        notices.push("each row starts with a name of its own, which is the column \"c1\"".into());
    }
    if has_header {
        written.extend(header_cells(ahead, &grammar, length)?);
        ahead.consume(length)?;
    }
    if has_header && options.skip.is_none() {
        let units = skip_units(ahead, &grammar, options)?;
        notices.extend(units.map(|units| {
            format!(
                "left out the row of units under the header, {units}; --skip {lines_above} keeps it"
            )
        }));
    }

    let named = written.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let rows = ahead.sample().first_rows(&grammar);
    let columns = columns::guess(&rows, width.max(written.len()), named, &grammar, options);
    let names = if has_header { Names::distinct(&written) } else { Names::numbered(columns.count) };
    let notices = notices.iter().map(|notice| format!("{}: {notice}", ahead.name)).collect();
    Ok(Some(Preamble { grammar, names, columns, has_header, first_line, notices }))
}

/// Passes over a line such as `sep=;`, with which a file tells Excel its delimiter, and gives that.
fn take_sep_line(ahead: &mut Ahead, options: &Options) -> Result<Option<u8>> {
    let [b's', b'e', b'p', b'=', named, b'\n' | b'\r', ..] = ahead.bytes[..] else {
        return Ok(None);
    };
    if (Options { delimiter: Some(named), ..options.clone() }).check().is_err() {
        return Ok(None);
    }
    ahead.skip_lines(1)?;
    Ok(Some(named))
}

/// Passes over a title, if there is one, and gives the notice of that.
fn skip_title(
    ahead: &mut Ahead,
    delimiter: Option<u8>,
    options: &Options,
) -> Result<Option<String>> {
    let Some(length) = title::length(ahead.sample(), delimiter, options) else { return Ok(None) };
    let title = quoted(ahead.bytes[..length].trim_ascii());
    let first_line = ahead.line;
    ahead.consume(length)?;
    let count = ahead.line - first_line;
    let lines = if count == 1 { "line" } else { "lines" };
    Ok(Some(format!(
        "skipped {count} {lines} above the header, {title}; --skip N says how many to skip"
    )))
}

/// Whether the first row is names.
fn guess_header(
    ahead: &Ahead,
    grammar: &Grammar,
    options: &Options,
    notices: &mut Vec<String>,
) -> Result<bool> {
    let rows = ahead.sample().first_rows(grammar);
    let shown = quoted(ahead.bytes[rows[0].range.clone()].trim_ascii());
    match header::guess(&rows, &Classifier::new(options), &options.mentions) {
        FirstRow::Names => Ok(true),
        FirstRow::Data => Ok(false),
        FirstRow::LikelyNames => {
            notices
                .push(format!("the first row, {shown}, is taken for names; -n reads it as data"));
            Ok(true)
        }
        FirstRow::LikelyData => {
            notices.push(format!(
                "the first row, {shown}, is taken for data, so the columns are c1, c2 and so on; --header reads it as names"
            ));
            Ok(false)
        }
        FirstRow::Ambiguous => {
            let cause = format!(
                "the first row, {shown}, could be names or data; --header reads it as names, and -n as data"
            );
            Err(Error::data(&ahead.name, Some(ahead.line), cause))
        }
    }
}

/// The names in the first record, which has this length.
fn header_cells(ahead: &Ahead, grammar: &Grammar, length: usize) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (column, raw) in grammar.raw_cells(&ahead.bytes[..length], MOST_COLUMNS).iter().enumerate()
    {
        let refuse = |cause| ahead.error(Fault { offset: 0, column, cause });
        if let Some(misquoted) = grammar.misquoted(raw) {
            return Err(refuse(Cause::Misquoted(misquoted)));
        }
        let text = grammar.dialect.undo(raw);
        let name = str::from_utf8(&text).map_err(|_| refuse(Cause::NotUtf8(text.to_vec())))?;
        names.push(name.trim().to_owned());
    }
    Ok(names)
}

/// Passes over a row of units, if one comes next, and gives it as a message would show it.
fn skip_units(ahead: &mut Ahead, grammar: &Grammar, options: &Options) -> Result<Option<String>> {
    let rows = ahead.sample().first_rows(grammar);
    if !units::starts_with_units(&rows, &Classifier::new(options)) {
        return Ok(None);
    }
    let units = rows[0].range.clone();
    let shown = quoted(ahead.bytes[units.clone()].trim_ascii());
    ahead.consume(units.end)?;
    Ok(Some(shown))
}
