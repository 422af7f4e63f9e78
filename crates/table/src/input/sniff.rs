//! Guesses about a file from its first records: its dialect, and whether a title is above its header.

use super::{MOST_COLUMNS, Options};
use crate::dialect::{Sought, is_open};
use crate::{Cell, Dialect, Grammar, Spaces};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many records a guess looks at.
const RECORDS: usize = 100;
/// How many rows a title may have.
const TITLE_ROWS: usize = 30;

/// Says what text is, if it is plainly no table.
pub(super) fn other_format(text: &[u8]) -> Option<&'static str> {
    let first_line = text.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
    Some(match (text, first_line) {
        _ if text.get(257..).is_some_and(|rest| rest.starts_with(b"ustar"))
            && text[..257].contains(&0) =>
        {
            "this is a tar archive; pipe one file of it through `tar -xOf`"
        }
        (
            [1..=127, 0, 1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, 0, 1..=127, ..],
            _,
        ) => "this looks like UTF-16 with no byte order mark; give --encoding utf-16le or utf-16be",
        (_, [b'{', b'"', .., b'}'] | [b'[', b'{', b'"', ..] | [b'{' | b'[']) => {
            "this looks like JSON, which is not read; -d reads it as delimited text all the same"
        }
        _ => return None,
    })
}

/// The whole records of `text`, each with its offset and raw cells. If the input has `ended`, the
/// last needs no line end.
pub(super) fn records<'a>(
    grammar: &Grammar,
    text: &'a [u8],
    ended: bool,
) -> impl Iterator<Item = (std::ops::Range<usize>, Vec<&'a [u8]>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let end = match grammar.seek_past(text, start) {
            Sought::Start(end) => end,
            Sought::Pending(state) if ended && !is_open(state) && start < text.len() => text.len(),
            Sought::Pending(_) => return None,
        };
        let record = std::mem::replace(&mut start, end)..end;
        Some((record.clone(), grammar.raw_cells(&text[record], MOST_COLUMNS)))
    })
}

fn sample<'a>(grammar: &Grammar, text: &'a [u8], ended: bool) -> Vec<Vec<&'a [u8]>> {
    let rows = records(grammar, text, ended).map(|(_, cells)| cells);
    rows.filter(|cells| !grammar.is_blank(cells.iter().copied(), 0)).take(RECORDS).collect()
}

/// The grammar that reads `text` with this delimiter. Spaces after delimiters belong to the
/// dialect if the first row and most others have one after each.
fn grammar_for(delimiter: u8, options: &Options, text: &[u8], ended: bool) -> Grammar {
    let Options { quote, comment, keep_blank, .. } = *options;
    let escape = options.escape.filter(|_| options.escape != quote);
    let with =
        |spaces| Grammar::new(Dialect { delimiter, quote, comment, spaces, escape, keep_blank });
    if delimiter == b' ' || options.trim {
        return with(if delimiter == b' ' { Spaces::Kept } else { Spaces::Both });
    }
    let plain = with(Spaces::Kept);
    if memchr::memmem::find(text, &[delimiter, b' ']).is_none() {
        return plain;
    }
    let leading = with(Spaces::Leading);
    let spaced = |cells: &&Vec<&[u8]>| {
        let rest = &cells[1..];
        rest.iter().all(|raw| matches!(raw, [] | [b' ', ..])) && rest.concat().contains(&b' ')
    };
    let rows = sample(&leading, text, ended);
    let usual = rows.first().as_ref().is_some_and(spaced)
        && 2 * rows.iter().filter(spaced).count() > rows.len();
    if usual { leading } else { plain }
}

/// The grammar of a file that starts with `text`. A delimiter must split the first row. If
/// several do, the one that splits the most rows alike wins, and a tie is an error.
pub(super) fn grammar(
    delimiter: Option<u8>,
    options: &Options,
    text: &[u8],
    ended: bool,
) -> Result<Grammar, String> {
    if let Some(delimiter) = delimiter {
        return Ok(grammar_for(delimiter, options, text, ended));
    }
    let free = |byte: &u8| options.may_delimit(*byte);
    let mut candidates = Vec::new();
    for delimiter in DELIMITERS.into_iter().filter(free).filter(|byte| text.contains(byte)) {
        let grammar = grammar_for(delimiter, options, text, ended);
        let rows = sample(&grammar, text, ended);
        let width = rows.first().map_or(0, Vec::len);
        let tidy = |raw: &&[u8]| {
            let quote = |byte: Option<&u8>| byte.is_some() && byte.copied() == options.quote;
            quote(raw.trim_ascii().first()) == quote(raw.trim_ascii().last())
        };
        let alike = Vec::from_iter(rows.iter().filter(|cells| cells.len() == width));
        let score = (alike.len(), alike.iter().filter(|cells| cells.iter().all(tidy)).count());
        if width > 1 {
            candidates.push((score, grammar));
        }
    }
    candidates.sort_by_key(|(score, _)| *score);
    match (candidates.pop(), candidates.pop()) {
        (Some((best, one)), Some((second, other))) if best == second => Err(format!(
            "the delimiter could be {:?} or {:?}; say which with -d",
            char::from(other.dialect.delimiter),
            char::from(one.dialect.delimiter),
        )),
        (Some((_, grammar)), _) => Ok(grammar),
        (None, _) => {
            // With decimal commas, a table of one column has commas that delimit nothing.
            let unused = |byte: &u8| free(byte) && Some(*byte) != options.decimal;
            let delimiter = DELIMITERS
                .into_iter()
                .find(unused)
                .or(DELIMITERS.into_iter().find(free))
                .expect("at most three are taken");
            Ok(grammar_for(delimiter, options, text, ended))
        }
    }
}

/// A row that is not blank, as the search for a title sees it.
struct Row {
    start: usize,
    cells: Vec<Vec<u8>>,
    after_blank: bool,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// Whether a cell is a number or a date in any spelling, which a name seldom is.
fn is_figure(cell: &[u8]) -> bool {
    let marked = cell.iter().any(u8::is_ascii_digit) && !cell.iter().any(u8::is_ascii_alphabetic);
    marked || matches!(Cell::parse(cell), Cell::Number(number) if number.is_present())
}

/// Where the header starts if a title is above it, and how many cells it has.
fn header_under_title(grammar: &Grammar, text: &[u8], ended: bool) -> Option<(usize, usize)> {
    let (mut rows, mut after_blank) = (Vec::new(), false);
    for (record, raw) in records(grammar, text, ended).take(TITLE_ROWS + RECORDS) {
        let cells = raw.iter().map(|raw| grammar.dialect.undo(raw).trim_ascii().to_vec()).collect();
        let blank = grammar.is_blank(raw.into_iter(), 0);
        rows.extend((!blank).then_some(Row { start: record.start, cells, after_blank }));
        after_blank = blank;
    }
    let count = |width: usize| rows.iter().filter(|row| row.cells.len() == width).count();
    let widths = rows.iter().map(|row| row.cells.len()).filter(|&width| width > 1);
    let width = widths.max_by_key(|&width| (count(width).min(TITLE_ROWS), width))?;
    let is_title = |row: &Row| {
        row.cells.len() != width
            || row.cells[0].starts_with(b"# ")
            || row.filled() == 1 && !row.cells[0].is_empty()
            || row.filled() <= 2 && 2 * row.filled() <= width
    };
    // A row with gaps, and then an empty row, is a title too.
    let has_gaps = |at: usize| {
        rows[at].filled() < width
            && rows.get(at + 1).is_some_and(|next| next.after_blank && next.filled() == width)
    };
    let at = (0..rows.len())
        .position(|at| !is_title(&rows[at]) && !has_gaps(at))
        .filter(|at| (1..=TITLE_ROWS).contains(at))?;
    let (title, header, body) = (&rows[..at], &rows[at], &rows[at + 1..]);
    let regular = Vec::from_iter(body.iter().filter(|row| row.cells.len() == width));
    if regular.is_empty() || 2 * regular.len() <= body.len() {
        return None;
    }

    let named = !header.cells.iter().any(|cell| is_figure(cell));
    let above_figures = (0..width).any(|column| {
        let figures = regular.iter().filter(|row| is_figure(&row.cells[column])).count();
        let name = &header.cells[column];
        2 * figures > regular.len()
            && !name.is_empty()
            && !is_figure(name)
            && Cell::parse(name) == Cell::Text
    });
    let narrow = title.iter().all(|row| row.cells.len() == 1);
    let sparse = title.iter().all(|row| row.filled() == 1 || row.cells.len() < width);
    // A wider row just above is more likely the header of ragged rows.
    let wider = title.last().is_some_and(|row| row.filled() > width);
    let commented = title.iter().all(|row| row.cells[0].starts_with(b"#"));
    let convincing = named && above_figures && !wider
        || header.after_blank && (named || sparse)
        || named
            && (commented
                || narrow && width > 2 && regular.len() > 1 && title[0].cells[0].contains(&b' '));
    convincing.then_some((header.start, width))
}

/// How many bytes of title precede the header, if any do. The first row may already be a fine
/// header with another delimiter, and then there is no title.
pub(super) fn title(
    delimiter: Option<u8>,
    options: &Options,
    text: &[u8],
    ended: bool,
) -> Option<usize> {
    let (mut found, mut widest_without) = (None, 0);
    let candidates = delimiter.map_or(DELIMITERS.into(), |given| vec![given]);
    for delimiter in
        candidates.into_iter().filter(|&byte| options.may_delimit(byte) && text.contains(&byte))
    {
        let grammar = grammar_for(delimiter, options, text, ended);
        match header_under_title(&grammar, text, ended) {
            Some((start, width)) => found = found.max(Some((std::cmp::Reverse(start), width))),
            None => {
                let rows = sample(&grammar, text, ended);
                let width = rows.first().map_or(0, Vec::len);
                if 2 * rows.iter().filter(|cells| cells.len() == width).count() > rows.len() {
                    widest_without = widest_without.max(width);
                }
            }
        }
    }
    found.filter(|_| widest_without <= 1).map(|(start, _)| start.0)
}
