//! Finds the values of a job's keys in a block of lines.

use std::ops::Range;

use super::parser::{minify, unescape};
use super::{Flaw, Keys, Parser, Token};
use crate::{Cause, Fault, Text, quoted};

/// A block ends at so many cells, so that a table of many keys takes no more memory than others.
const MOST_CELLS: usize = 1 << 16;

/// How a value is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Form {
    /// As its text, which is missing if it is empty.
    #[default]
    Plain,
    EmptyString,
    /// As what lies between the quotes of a string with escapes.
    Escaped,
    /// As an array or an object with spaces in it.
    Spaced,
}

#[derive(Debug, Clone, Copy, Default)]
struct Value {
    start: u32,
    length: u32,
    form: Form,
}

/// The lines of a block, and for each the value of each key.
#[derive(Debug, Default)]
pub(crate) struct Found {
    lines: Vec<Range<u32>>,
    values: Vec<Value>,
    /// Whether some value is not [`Form::Plain`].
    has_forms: bool,
}

/// The search of one line.
struct Search<'a> {
    keys: &'a Keys,
    values: &'a mut [Value],
    has_forms: bool,
    /// The first thing in it that the job did not reckon with.
    surprise: Option<Fault>,
}

/// Whether a string starts as a time of ISO 8601 does, and so cannot pass for a number or a bool.
#[inline(always)]
fn starts_like_a_date(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', ..])
}

impl Search<'_> {
    /// Passes over the object that is a key's value.
    fn object(&mut self, parser: &mut Parser<'_>, parent: usize) -> Result<(), Flaw> {
        let mut previous = parent;
        // A copy stays in registers.
        let mut own = *parser;
        let outcome = own.members(
            #[inline(always)]
            |parser, name| match self.keys.find(parent, previous, &name) {
                Some(number) => {
                    previous = number;
                    self.member(parser, number)
                }
                None => {
                    if parent == 0 && self.keys.is_closed {
                        self.note_other_key(parser.at, &name);
                    }
                    parser.value().map(drop)
                }
            },
        );
        *parser = own;
        outcome
    }

    /// Passes over the value of a key that is sought.
    #[inline(always)]
    fn member(&mut self, parser: &mut Parser<'_>, number: usize) -> Result<(), Flaw> {
        let key = &self.keys.all[number];
        let start = parser.at;
        let has_inner_keys = key.end > number + 1;
        if has_inner_keys {
            // The last of a repeated key counts, and nothing of an earlier one.
            self.values[number + 1..key.end].fill(Value::default());
        }
        let token = match has_inner_keys && parser.peek() == b'{' {
            true => self.object(parser, number).map(|()| Token::Object)?,
            false => parser.value()?,
        };
        let inner = start + 1..parser.at - 1;
        let (range, form) = match token {
            Token::Missing => (start..start, Form::Plain),
            Token::PlainString if inner.is_empty() => (inner, Form::EmptyString),
            Token::PlainString => (inner, Form::Plain),
            Token::EscapedString => (inner, Form::Escaped),
            Token::List | Token::Object if parser.after_space > start => {
                (start..parser.at, Form::Spaced)
            }
            _ => (start..parser.at, Form::Plain),
        };
        self.values[number] = Value { start: range.start as u32, length: range.len() as u32, form };
        self.has_forms |= key.is_read & (form != Form::Plain);
        let is_text = match token {
            Token::PlainString => !starts_like_a_date(&parser.since(start)[1..]),
            Token::EscapedString | Token::List | Token::Object => true,
            _ => false,
        };
        if key.is_presumed && is_text {
            self.note_text(start, number, parser.since(start));
        }
        Ok(())
    }

    #[cold]
    fn note_other_key(&mut self, offset: usize, name: &[u8]) {
        let cause = match str::from_utf8(name) {
            Ok(_) => Cause::NoRow(format!(
                "it has the key {}, which the table lacks; -s chooses the columns to read, by name",
                quoted(name)
            )),
            Err(_) => Cause::NotUtf8(name.into()),
        };
        self.surprise.get_or_insert(Fault { offset, column: 0, cause });
    }

    #[cold]
    fn note_text(&mut self, offset: usize, column: usize, written: &[u8]) {
        let cause = Cause::Refused(format!(
            "{} is text, unlike the first values of this key; --types can make the column text",
            quoted(written)
        ));
        self.surprise.get_or_insert(Fault { offset, column, cause });
    }
}

impl Found {
    /// Takes in the lines from `start` on, until they take about `size` bytes, and gives their end. The
    /// numbers of those with rows go to `rows`.
    pub fn find(
        &mut self,
        text: Text<'_>,
        start: usize,
        size: usize,
        keys: &Keys,
        rows: &mut Vec<u32>,
        faults: &mut Vec<(u32, Fault)>,
    ) -> usize {
        self.lines.clear();
        self.values.clear();
        self.has_forms = false;
        rows.clear();
        let end = text.bytes().len().min(start + size);
        let mut at = start;
        while at < end && self.values.len() < MOST_CELLS {
            let number = self.lines.len() as u32;
            let first_value = self.values.len();
            self.values.resize(first_value + keys.all.len(), Value::default());
            let values = &mut self.values[first_value..];
            let mut search = Search { keys, values, has_forms: false, surprise: None };
            let mut parser = Parser::new(text.padded(), at);
            match (parser.line(|parser| search.object(parser, 0)), search.surprise) {
                (Ok(has_row), None) => rows.extend(has_row.then_some(number)),
                (Ok(_), Some(fault)) => faults.push((number, fault)),
                (Err(flaw), _) => {
                    let cause =
                        Cause::NoRow(parser.explain(flaw) + "; --skip-bad leaves out such rows");
                    faults.push((number, Fault { offset: parser.at, column: 0, cause }));
                    parser.at = parser.end_of_line();
                }
            }
            self.has_forms |= search.has_forms;
            self.lines.push(at as u32..parser.at as u32);
            at = parser.at + 1;
        }
        at
    }
}

/// What was found in a text.
#[derive(Clone, Copy)]
pub(crate) struct Objects<'a> {
    pub text: Text<'a>,
    pub found: &'a Found,
    pub keys: usize,
}

impl<'a> Objects<'a> {
    #[inline(always)]
    fn value(&self, row: u32, key: usize) -> Value {
        self.found.values[row as usize * self.keys + key]
    }

    /// Where a row is in the text, without its line feed.
    pub fn record(&self, row: u32) -> Range<usize> {
        let line = &self.found.lines[row as usize];
        line.start as usize..line.end as usize
    }

    /// Where a value lies as it is written. One that the row lacks is empty, at the row's start.
    pub fn span(&self, row: u32, key: usize) -> Range<usize> {
        let Value { start, length, .. } = self.value(row, key);
        let start = (start as usize).max(self.record(row).start);
        start..start + length as usize
    }

    /// Appends the text of one cell.
    pub fn write_cell(&self, row: u32, key: usize, out: &mut Vec<u8>) {
        let written = &self.text.bytes()[self.span(row, key)];
        match self.value(row, key).form {
            Form::Escaped => unescape(written, out),
            Form::Spaced => minify(written, out),
            Form::Plain | Form::EmptyString => out.extend_from_slice(written),
        }
    }

    /// Finds the texts of a key in some rows, and gives the text that they lie in. Rows repeat if they
    /// stand for the items of lists.
    pub fn find_cells<'b>(
        &self,
        rows: &[u32],
        key: usize,
        starts: &mut [u32],
        lengths: &mut [u32],
        empty_texts: &mut Vec<u32>,
        copied: &'b mut Vec<u8>,
    ) -> Text<'b>
    where
        'a: 'b,
    {
        for ((start, length), &row) in starts.iter_mut().zip(&mut *lengths).zip(rows) {
            let value = self.value(row, key);
            *start = value.start;
            *length = value.length;
        }
        if !self.found.has_forms {
            return self.text;
        }
        let mut must_copy = false;
        for (place, &row) in (0..).zip(rows) {
            match self.value(row, key).form {
                Form::Plain => {}
                Form::EmptyString => empty_texts.push(place),
                Form::Escaped | Form::Spaced => must_copy = true,
            }
        }
        if !must_copy {
            return self.text;
        }
        copied.clear();
        let mut start = 0;
        for (place, &row) in rows.iter().enumerate() {
            if place == 0 || rows[place - 1] != row {
                start = copied.len();
                self.write_cell(row, key, copied);
            }
            starts[place] = start as u32;
            lengths[place] = (copied.len() - start) as u32;
        }
        Text::pad(copied)
    }
}
