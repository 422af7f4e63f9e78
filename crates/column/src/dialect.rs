//! The grammar of delimited text, written once as `Dialect::step`. Both devices run tables that
//! are derived from it.
//!
//! The machine emits at the byte that ends each cell. Blank lines and comments are records of one
//! cell, which readers drop. A record that follows CR LF starts at the LF, which readers skip.
//!
//! It also emits where text follows a closing quote. Such a *stray quote* is rare, and only the CPU
//! judges it: the cell of `"Slim" Jones` is text as it stands, but `"5,"Desk` hid a delimiter.

use std::borrow::Cow;

use fsm::{Machine, StateMap, Step, Vectors};
use memchr::{memchr, memchr2, memrchr, memrchr2};

use crate::layout::{CELL_END, RECORD_END, STRAY_QUOTE};

pub const RECORD_START: u8 = 0;
pub const AFTER_CR: u8 = 1;
pub const CELL_START: u8 = 2;
pub const UNQUOTED: u8 = 3;
pub const QUOTED: u8 = 4;
/// Just after a quote within quotes, which closes them unless another follows.
pub const AFTER_QUOTE: u8 = 5;
/// In the spaces after a closing quote.
const AFTER_QUOTE_AND_SPACE: u8 = 6;
const COMMENT: u8 = 7;
/// Just after an escape, outside quotes and within them.
const ESCAPED: u8 = 8;
const ESCAPED_IN_QUOTES: u8 = 9;

/// Whether input that ends in this state leaves its last cell unfinished.
pub fn is_open(state: u8) -> bool {
    matches!(state, QUOTED | ESCAPED | ESCAPED_IN_QUOTES)
}

/// Which spaces around a cell belong to the dialect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spaces {
    /// None.
    Kept,
    /// Those before it.
    Leading,
    /// Those on both sides.
    Both,
}

/// How a file marks its cells. The four bytes differ, and none is a line end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    /// The byte between cells.
    pub delimiter: u8,
    /// The byte that quotes a cell when it comes first, and is doubled within.
    pub quote: Option<u8>,
    /// The byte that makes a line a comment when it comes first.
    pub comment: Option<u8>,
    /// Which spaces are not part of cells. If some are not and the delimiter is a space too, a run
    /// of spaces is one delimiter.
    pub spaces: Spaces,
    /// The byte that makes text of the delimiter, quote, escape or line end after it.
    pub escape: Option<u8>,
    /// Whether a row whose cells are all empty is kept.
    pub keep_blank: bool,
    /// Whether each line is an object of JSON. Only a line feed then means anything.
    pub is_json: bool,
}

impl Dialect {
    /// RFC 4180's.
    pub const CSV: Self = Self {
        delimiter: b',',
        quote: Some(b'"'),
        comment: None,
        spaces: Spaces::Kept,
        escape: None,
        keep_blank: false,
        is_json: false,
    };

    /// That of JSON Lines.
    pub const JSON: Self = Self { quote: None, is_json: true, ..Self::CSV };

    /// Whether a run of spaces is one delimiter, as in columns that are aligned for the eye.
    #[inline]
    pub fn joins_spaces(&self) -> bool {
        self.delimiter == b' ' && self.spaces != Spaces::Kept
    }

    fn step(&self, state: u8, byte: u8) -> Step {
        let is_quote = Some(byte) == self.quote;
        let is_escape = Some(byte) == self.escape;
        let (next, label) = match (state, byte) {
            (QUOTED, _) if is_quote => (AFTER_QUOTE, 0),
            (QUOTED, _) if is_escape => (ESCAPED_IN_QUOTES, 0),
            (QUOTED | ESCAPED_IN_QUOTES, _) => (QUOTED, 0),
            (ESCAPED, _) => (UNQUOTED, 0),
            (AFTER_CR, b'\n') => (RECORD_START, 0),
            (_, b'\n') => (RECORD_START, RECORD_END),
            (_, _) if self.is_json => (UNQUOTED, 0),
            (_, b'\r') => (AFTER_CR, RECORD_END),
            (COMMENT, _) => (COMMENT, 0),
            (RECORD_START | AFTER_CR | CELL_START, b' ') if self.spaces != Spaces::Kept => {
                (CELL_START, 0)
            }
            (_, _) if byte == self.delimiter => (CELL_START, CELL_END),
            (AFTER_QUOTE, _) if is_quote => (QUOTED, 0),
            (AFTER_QUOTE | AFTER_QUOTE_AND_SPACE, b' ') => (AFTER_QUOTE_AND_SPACE, 0),
            (AFTER_QUOTE | AFTER_QUOTE_AND_SPACE, _) if is_escape => (ESCAPED, STRAY_QUOTE),
            (AFTER_QUOTE | AFTER_QUOTE_AND_SPACE, _) => (UNQUOTED, STRAY_QUOTE),
            (_, _) if is_escape => (ESCAPED, 0),
            (UNQUOTED, _) => (UNQUOTED, 0),
            (_, _) if is_quote => (QUOTED, 0),
            (RECORD_START | AFTER_CR, _) if Some(byte) == self.comment => (COMMENT, 0),
            (_, _) => (UNQUOTED, 0),
        };
        Step { next, label: label as u8 }
    }

    /// `raw` without the dialect's spaces.
    #[inline]
    pub fn trim<'a>(&self, mut raw: &'a [u8]) -> &'a [u8] {
        while let (true, [b' ', rest @ ..]) = (self.spaces != Spaces::Kept, raw) {
            raw = rest;
        }
        while let (true, [rest @ .., b' ']) = (self.spaces == Spaces::Both, raw) {
            raw = rest;
        }
        raw
    }

    /// The text of the cell that is written `raw`. With a stray quote, that is all of it.
    #[inline]
    pub fn undo<'a>(&self, raw: &'a [u8]) -> Cow<'a, [u8]> {
        let raw = self.trim(raw);
        if self.escape.is_some_and(|escape| raw.contains(&escape)) {
            return self.undo_escapes(raw).into();
        }
        let Some(quote) = self.quote.filter(|quote| raw.first() == Some(quote)) else {
            return raw.into();
        };
        let mut rest = &raw[1..];
        let mut text = Vec::new();
        while let Some(at) = memchr(quote, rest) {
            if at + 2 == raw.len() {
                return rest[..at].into();
            }
            let doubled = rest.get(at + 1) == Some(&quote);
            text.extend_from_slice(&rest[..at + usize::from(doubled)]);
            rest = &rest[at + 1 + usize::from(doubled)..];
            if !doubled && is_spaces(rest) {
                break;
            } else if !doubled {
                return raw.into();
            }
        }
        text.extend_from_slice(rest);
        text.into()
    }

    /// An escape before any other byte is text, so `\N` and `C:\data` stay as they are.
    fn undo_escapes(&self, raw: &[u8]) -> Vec<u8> {
        let special = [self.escape, self.quote, Some(self.delimiter), Some(b'\n'), Some(b'\r')];
        let mut text = Vec::new();
        let mut within = raw.first().copied() == self.quote;
        let mut rest = &raw[usize::from(within)..];
        while let Some(&byte) = rest.split_off_first() {
            let next = rest.first().copied();
            let closes = within && Some(byte) == self.quote;
            let escapes = Some(byte) == self.escape && next.is_some() && special.contains(&next);
            if escapes || closes && next == self.quote {
                text.extend(rest.split_off_first());
            } else if closes && is_spaces(rest) {
                within = false;
            } else if closes {
                return raw.into();
            } else {
                text.push(byte);
            }
        }
        text
    }
}

fn is_spaces(text: &[u8]) -> bool {
    text.iter().all(|&byte| byte == b' ')
}

/// Why a cell with a stray quote cannot be taken as it stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Misquoted {
    /// The quote that closes it follows a backslash: `"the \"Old\" mill"`.
    Escaped,
    /// Its quotes hid a line end, and so may have swallowed rows.
    HidLineEnd,
    /// Its quotes hid a delimiter, and so may have shifted the cells of its row: `"5,"Desk`.
    HidDelimiter,
}

/// A dialect and its machine.
#[derive(Debug, Clone)]
pub struct Grammar {
    /// The dialect.
    pub dialect: Dialect,
    /// Its machine, which starts a record in state 0.
    pub machine: Machine,
}

/// The place where a search for the next record stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sought {
    /// A record starts at this offset.
    Start(usize),
    /// The text ran out in this state.
    Pending(u8),
}

impl Grammar {
    /// Derives the machine.
    pub fn new(dialect: Dialect) -> Self {
        let states = match dialect {
            Dialect { escape: Some(_), .. } => ESCAPED_IN_QUOTES + 1,
            Dialect { comment: Some(_), .. } => COMMENT + 1,
            _ => COMMENT,
        };
        Self { dialect, machine: Machine::new(states, |state, byte| dialect.step(state, byte)) }
    }

    /// What `text` does to every state. It works back from the end and stops once the start state
    /// no longer matters, which in quoted text takes a few cells.
    pub fn map(&self, mut text: &[u8], vectors: Vectors) -> StateMap {
        let mut map = StateMap::IDENTITY;
        let mut window = 128;
        while !text.is_empty() && self.machine.settled(map).is_none() {
            let last_quote = self.dialect.quote.and_then(|quote| memrchr(quote, text));
            let last_escape = self.dialect.escape.and_then(|escape| memrchr(escape, text));
            // The byte after an escape counts too, and the first may follow one.
            let after_escapes =
                last_escape.map_or(usize::from(self.dialect.escape.is_some()), |at| at + 2);
            let plain_from = last_quote.map_or(0, |at| at + 1).max(after_escapes);
            let (rest, plain) = text.split_at(plain_from.min(text.len()));
            // Without quotes, a line end takes every state but QUOTED to the same one.
            let last_line = &plain[memrchr2(b'\n', b'\r', plain).unwrap_or(0)..];
            let (rest, quoted) = rest.split_at(rest.len().saturating_sub(window));
            let maps = [quoted, last_line].map(|piece| self.machine.map(piece, vectors));
            text = rest;
            map = maps[0].then(maps[1]).then(map);
            window *= 2;
        }
        map
    }

    /// Finds the first record that starts at or after `at`, where the machine is in `state`.
    /// A CR LF is never split.
    pub fn seek(&self, text: &[u8], mut at: usize, mut state: u8) -> Sought {
        loop {
            if let (QUOTED, Some(quote)) = (state, self.dialect.quote) {
                at += memchr2(quote, self.dialect.escape.unwrap_or(quote), &text[at..])
                    .unwrap_or(text.len() - at);
            }
            match (state, text.get(at)) {
                (RECORD_START, _) => return Sought::Start(at),
                (_, None) => return Sought::Pending(state),
                (AFTER_CR, Some(&byte)) if byte != b'\n' => return Sought::Start(at),
                (_, Some(&byte)) => state = self.machine.step(state, byte).next,
            }
            at += 1;
        }
    }

    /// Finds the end of the record that starts at `start`.
    pub fn seek_past(&self, text: &[u8], start: usize) -> Sought {
        match text.get(start) {
            Some(&byte) => self.seek(text, start + 1, self.machine.step(RECORD_START, byte).next),
            None => Sought::Pending(RECORD_START),
        }
    }

    /// Visits the offset of each byte that ends a cell in `text`, which starts with a record, and
    /// gives the state after it.
    pub fn each_cell_end(&self, text: &[u8], mut visit: impl FnMut(usize)) -> u8 {
        self.machine.run(RECORD_START, text, |offset, label| {
            if u32::from(label) != STRAY_QUOTE {
                visit(offset);
            }
        })
    }

    /// The start of the cell that is written `raw`, up to the text after its stray quote, if it
    /// has one.
    pub fn before_stray_text<'a>(&self, raw: &'a [u8]) -> Option<&'a [u8]> {
        let raw = self.dialect.trim(raw);
        if raw.first().copied() != self.dialect.quote {
            return None;
        }
        let mut quoted = None;
        self.machine.run(CELL_START, raw, |offset, _| quoted = Some(&raw[..offset]));
        quoted
    }

    /// What is wrong with the quotes of the cell that is written `raw`, if anything.
    pub fn misquoted(&self, raw: &[u8]) -> Option<Misquoted> {
        let quoted = self.before_stray_text(raw)?.trim_ascii_end();
        if matches!(quoted, [.., b'\\', _]) && self.dialect.escape.is_none() {
            Some(Misquoted::Escaped)
        } else if memchr2(b'\n', b'\r', quoted).is_some() {
            Some(Misquoted::HidLineEnd)
        } else if quoted.contains(&self.dialect.delimiter) {
            Some(Misquoted::HidDelimiter)
        } else {
            None
        }
    }

    /// The first `most` cells of one record, or one more, as they are written. The record may lack its line end.
    pub fn raw_cells<'a>(&self, record: &'a [u8], most: usize) -> Vec<&'a [u8]> {
        let mut cells = Vec::new();
        let mut start = 0;
        let state = self.each_cell_end(record, |end| {
            cells.extend((cells.len() < most).then_some(&record[start..end]));
            start = end + 1;
        });
        if state > AFTER_CR {
            cells.push(&record[start..]);
        }
        cells
    }

    /// Whether the machine is between records after `text`, which starts with one.
    pub fn ends_record(&self, text: &[u8]) -> bool {
        let escaped = |escape| matches!(text, [.., before, _] if *before == escape);
        text.ends_with(b"\n")
            && (!self.dialect.escape.is_some_and(escaped)
                || self.map(text, Vectors::best()).apply(RECORD_START) == RECORD_START)
    }

    /// Whether a record with these raw cells is no row of a table with `columns` columns.
    pub fn is_blank<'a>(
        &self,
        mut cells: impl ExactSizeIterator<Item = &'a [u8]>,
        columns: usize,
    ) -> bool {
        if cells.len() > 1 {
            let kept = self.dialect.keep_blank && cells.len() == columns;
            return !kept && cells.all(|raw| self.dialect.undo(raw).is_empty());
        }
        let raw = cells.next().unwrap_or_default();
        let is_comment = raw.first().is_some_and(|&byte| Some(byte) == self.dialect.comment);
        is_comment || columns != 1 && self.dialect.undo(raw.trim_ascii()).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortened_map_is_the_whole_map() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let grammar = Grammar::new(Dialect {
                delimiter: random.choice(*b",, ").unwrap(),
                quote: random.choice([Some(b'"'), Some(b'"'), None]).unwrap(),
                comment: random.choice([Some(b'#'), None]).unwrap(),
                spaces: random.choice([Spaces::Kept, Spaces::Both]).unwrap(),
                escape: random.choice([Some(b'\\'), None]).unwrap(),
                ..Dialect::CSV
            });
            let pieces = ["a", ",", "\n", "\r", " ", "#", "\\", ",\"\",", "\""];
            let pieces = &pieces[..random.usize(1..=pieces.len())];
            let text: String =
                (0..random.usize(..600)).flat_map(|_| random.choice(pieces)).copied().collect();
            let map = grammar.map(text.as_bytes(), Vectors::best());
            for state in 0..grammar.machine.states() {
                let expected = grammar.machine.run(state, text.as_bytes(), |_, _| ());
                assert_eq!(map.apply(state), expected, "{text:?} from {state}");
            }
        }
    }
}
