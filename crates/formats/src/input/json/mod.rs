//! JSON Lines, and arrays of objects.
//!
//! Whatever is not one object to a line is `reframed` as that. The `outline` has the keys of all rows and
//! the kinds of their values. It comes from a `survey`, or is presumed from the first rows by a job that can
//! start again. The `columns` of the table follow from it.

mod columns;
mod outline;
mod reframed;
mod survey;

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use column::json::{Keys, Parser, Token};
use column::{Cause, Fault, Result};

pub(super) use columns::Columns;
pub use outline::JsonOutline;
pub use survey::Presumption;
pub(super) use survey::outline_of;

use super::Options;
use super::ahead::Ahead;
use reframed::Reframed;

/// How the objects of a text are set apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    /// Each has a line.
    Lines,
    /// They are the items of an array, or take several lines each.
    Brackets,
}

/// What a head of JSON has besides that of any text.
pub(super) struct JsonHead {
    pub framing: Framing,
    /// Those of the table, unless its first input is not JSON.
    pub columns: Option<Arc<Columns>>,
    /// Whether no survey has read it, as it is a pipe after the first input.
    pub is_unseen: bool,
}

/// The framing of a text with this name and this start, if it is JSON. It is so also after a few remarks, or
/// after any few lines if it is named so. Those are then bad rows, and not the header of delimited text.
pub(super) fn framing(name: &str, start: &[u8]) -> Option<Framing> {
    const MOST_LINES_ABOVE: usize = 30;
    let is_named = {
        let name = Path::new(name).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.split('.').skip(1).any(|extension| ["json", "jsonl", "ndjson"].contains(&extension))
    };
    let mut text = start.trim_ascii_start();
    for _ in 0..MOST_LINES_ABOVE {
        let is_remark = [&b"//"[..], b"#", b"```"].iter().any(|mark| text.starts_with(mark));
        if matches!(text.first()?, b'[' | b'{') || !is_remark && !is_named {
            break;
        }
        text = text[memchr::memchr(b'\n', text)?..].trim_ascii_start();
    }
    framing_of_start(text, is_named)
}

fn framing_of_start(text: &[u8], is_named: bool) -> Option<Framing> {
    let inside = text.get(1..)?.trim_ascii_start();
    match (text[0], inside.first()) {
        (b'[', Some(b'{' | b']')) => {}
        (b'{', Some(b'"' | b'}')) => {}
        (b'[' | b'{', _) if is_named => {}
        _ => return None,
    }

    let mut parser = Parser::new(text, 0);
    let first = parser.value();
    let next = parser.skip_spaces();
    let rest = &text[parser.end_of_line()..];
    match first {
        Ok(Token::Object) if next == b'\n' => Some(Framing::Lines),
        Ok(_) if matches!(next, b'\n' | b'{' | b'[') => Some(Framing::Brackets),
        // It is only the first cell of a row.
        Ok(_) if !is_named && !text[..parser.end_of_line()].trim_ascii_end().ends_with(b",") => {
            None
        }
        // The first of many lines is bad.
        _ if text[0] == b'{' && rest.starts_with(b"\n{") => Some(Framing::Lines),
        _ => Some(Framing::Brackets),
    }
}

/// Makes lines of a text, and reads at least its first row. Gives the whole lines that are then ahead.
pub(super) fn read_sample(
    ahead: &mut Ahead,
    framing: Framing,
    options: &Options,
) -> Result<Vec<u8>> {
    if framing == Framing::Brackets {
        let start = Cursor::new(std::mem::take(&mut ahead.bytes));
        let rest = std::mem::replace(&mut ahead.reader, Box::new(std::io::empty()));
        let rest = rest.take(if ahead.ended { 0 } else { u64::MAX });
        ahead.reader = Box::new(Reframed::new(start.chain(rest)));
        ahead.file = None;
        ahead.decoder = None;
        ahead.ended = false;
        ahead.consume(0)?;
    }
    loop {
        let whole_lines = memchr::memrchr(b'\n', &ahead.bytes).map_or(0, |end| end + 1);
        let sample = &ahead.bytes[..if ahead.ended { ahead.bytes.len() } else { whole_lines }];
        if ahead.ended && sample.trim_ascii().is_empty() {
            return Ok(Vec::new());
        } else if !sample.trim_ascii().is_empty() {
            return Ok([sample, b"\n"].concat());
        } else if ahead.bytes.len() > options.max_record {
            let cause = Cause::TooLong(options.max_record, false);
            return Err(ahead.error(Fault { offset: 0, column: 0, cause }));
        }
        ahead.fill((4 * ahead.bytes.len()).min(options.max_record + 2))?;
    }
}

/// The name that messages give each key, as in `a.b`.
pub(super) fn titles(keys: &Keys) -> Vec<String> {
    let mut titles: Vec<String> = Vec::new();
    for key in &keys.all {
        let name = String::from_utf8_lossy(&key.name);
        titles.push(if key.parent == 0 {
            name.into()
        } else {
            format!("{}.{name}", titles[key.parent])
        });
    }
    titles
}
