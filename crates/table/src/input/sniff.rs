//! Guesses about a file from its first bytes: what kind of file it is, and its dialect.

use super::Options;
use crate::dialect::{QUOTED, Sought};
use crate::{Dialect, Grammar, Spaces};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many records a guess looks at.
const RECORDS: usize = 100;

/// Says what a file is, if it is plainly not UTF-8 delimited text.
pub(super) fn foreign_format(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        [0x1F, 0x8B, ..] => "this is a gzip file; pipe it through `gzip -dc`",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "this is a zstd file; pipe it through `zstd -dc`",
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, 0x26, ..]
        | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, 0x45, 0x38, ..] => {
            "this is a bzip2 file; pipe it through `bzip2 -dc`"
        }
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => "this is an xz file; pipe it through `xz -dc`",
        [b'P', b'K', 3, 4, ..] => "this is a zip archive or a workbook; extract or save it as CSV",
        [0xD0, 0xCF, 0x11, 0xE0, ..] => "this is an Excel 97 workbook; save it as CSV",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "this is a Parquet file, not delimited text",
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] => {
            "this is an Arrow file, not delimited text"
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=127, 0, 1..=127, 0, 1..=127, 0, ..] => {
            "this is UTF-16 text; pipe it through `iconv -f utf-16 -t utf-8`"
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
            Sought::Pending(state) if ended && state != QUOTED && start < text.len() => text.len(),
            Sought::Pending(_) => return None,
        };
        let record = std::mem::replace(&mut start, end)..end;
        Some((record.clone(), grammar.raw_cells(&text[record])))
    })
}

fn sample<'a>(grammar: &Grammar, text: &'a [u8], ended: bool) -> Vec<Vec<&'a [u8]>> {
    let rows = records(grammar, text, ended).map(|(_, cells)| cells);
    rows.filter(|cells| !grammar.is_blank(cells.iter().copied(), 0)).take(RECORDS).collect()
}

/// The grammar that reads `text` with this delimiter. Spaces after delimiters belong to the
/// dialect if the first row and most others have one after each.
fn grammar_for(delimiter: u8, options: &Options, text: &[u8], ended: bool) -> Grammar {
    let Options { quote, comment, .. } = *options;
    let with = |spaces| Grammar::new(Dialect { delimiter, quote, comment, spaces });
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
    let free = |&byte: &u8| ![options.quote, options.comment].contains(&Some(byte));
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
            let delimiter = DELIMITERS.into_iter().find(free).expect("at most two are taken");
            Ok(grammar_for(delimiter, options, text, ended))
        }
    }
}
