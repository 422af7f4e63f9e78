//! Ends a chunk at a record's end. A record belongs to the chunk in which it starts, so a chunk
//! reads on past its share of the bytes until its last record is whole.

use std::io;

use column::dialect::{Sought, is_open};
use column::{Cause, Fault, Grammar, Text};

/// Bytes that are read along with a chunk's share, in the hope that its last record ends in them.
/// A line feed and the padding follow them in the slot.
pub(super) const OVERLAP: usize = exec::SLOT_EXTRA - 1 - Text::PADDING;

/// A chunk's bytes: in the caller's slot, or in its spare vector once they outgrow that.
pub(super) struct Growing<'a> {
    slot: &'a mut [u8],
    spare: &'a mut Vec<u8>,
    spilled: bool,
    len: usize,
    /// Whether the input has no more.
    pub ended: bool,
}

impl<'a> Growing<'a> {
    pub fn new(slot: &'a mut [u8], spare: &'a mut Vec<u8>) -> Self {
        Self { slot, spare, spilled: false, len: 0, ended: false }
    }

    pub fn bytes(&self) -> &[u8] {
        if self.spilled { &self.spare[..self.len] } else { &self.slot[..self.len] }
    }

    /// Appends up to `count` bytes. `read` fills its whole argument unless the input ends.
    pub fn extend(
        &mut self,
        count: usize,
        read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<()> {
        let needed = self.len + count + 1 + Text::PADDING;
        if !self.spilled && needed > self.slot.len() {
            self.spare.clear();
            self.spare.extend_from_slice(&self.slot[..self.len]);
            self.spilled = true;
        }
        if self.spilled {
            self.spare.resize(needed, 0);
        }
        let buffer = if self.spilled { &mut self.spare[..] } else { &mut *self.slot };
        let read = read(&mut buffer[self.len..self.len + count])?;
        self.len += read;
        self.ended = read < count;
        Ok(())
    }

    /// The records from `start` to `end`, closed with a line feed if they have none.
    pub fn into_text(self, grammar: &Grammar, start: usize, mut end: usize) -> Text<'a> {
        let buffer = if self.spilled { &mut self.spare[..] } else { self.slot };
        if end > start && !grammar.ends_record(&buffer[start..end]) {
            buffer[end] = b'\n';
            end += 1;
        }
        Text::new(&buffer[start..], end - start)
    }
}

/// Where a chunk's good records end, and what is wrong with the record that starts there.
pub(super) struct Cut {
    pub end: usize,
    /// Its offset is from the start of the bytes.
    pub fault: Option<Fault>,
}

/// Finds the end of the records that start in `start..share`, where the machine is in `state` at
/// `share`. `share - start` is at most `limit`, so only the last of them can be too long.
pub(super) fn cut(
    grammar: &Grammar,
    bytes: &mut Growing<'_>,
    start: usize,
    share: usize,
    mut state: u8,
    limit: usize,
    mut read: impl FnMut(&mut [u8]) -> io::Result<usize>,
) -> io::Result<Cut> {
    let mut at = share;
    let end = loop {
        match grammar.seek(bytes.bytes(), at, state) {
            Sought::Start(end) => break Some(end),
            Sought::Pending(pending) => (at, state) = (bytes.len, pending),
        }
        if bytes.ended || at - share > limit {
            break (bytes.ended && !is_open(state)).then_some(at);
        }
        bytes.extend((at - share).min(limit / 4).max(OVERLAP), &mut read)?;
    };
    if let Some(end) = end.filter(|end| end - start <= limit) {
        return Ok(Cut { end, fault: None });
    }

    let text = &bytes.bytes()[..end.unwrap_or(at)];
    let mut last = start;
    while let Sought::Start(next) = grammar.seek_past(&text[..(share + 1).min(text.len())], last) {
        if next >= share {
            break;
        }
        last = next;
    }
    let fault = unfinished(grammar, &text[last..], end.is_some(), limit);
    let fault = fault.map(|fault| Fault { offset: last + fault.offset, ..fault });
    Ok(Cut { end: if fault.is_some() { last } else { text.len() }, fault })
}

/// What is wrong with `record`, if it is too long or not `whole`. Only its first `limit` bytes
/// decide, so that the answer does not depend on how far it was read.
pub(super) fn unfinished(
    grammar: &Grammar,
    record: &[u8],
    whole: bool,
    limit: usize,
) -> Option<Fault> {
    if whole && record.len() <= limit {
        return None;
    }
    let mut offset = 0;
    let mut column = 0;
    let state = grammar.each_cell_end(&record[..record.len().min(limit)], |end| {
        offset = end + 1;
        column += 1;
    });
    Some(match (record.len() > limit, is_open(state)) {
        (true, false) => Fault { offset: 0, column: 0, cause: Cause::TooLong(limit, false) },
        (true, true) => Fault { offset, column, cause: Cause::TooLong(limit, true) },
        (false, _) => Fault { offset, column, cause: Cause::OpenQuote },
    })
}
