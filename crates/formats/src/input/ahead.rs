//! The start of an input, which is read before its dialect is known.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use column::text::count_lines;
use column::{Error, Fault, Result};

use super::cause::{Charset, Wording};
use super::cut::unfinished;
use super::open::{Stream, copy_to_file};
use super::sniff::{Sample, dialect};
use super::{Options, Origin};
use codec::Lent;

/// How many bytes guesses are made from, unless the first record is longer.
const SAMPLE_BYTES: usize = 256 << 10;

/// An input, and the bytes that have been read from it but not used.
pub(super) struct Ahead {
    pub name: String,
    /// The file and its length, if it can be read at any offset.
    pub file: Option<(Arc<File>, u64)>,
    pub charset: Charset,
    pub reader: Box<dyn Read + Send>,
    pub decoder: Option<Lent>,
    pub ended: bool,
    pub bytes: Vec<u8>,
    pub offset: u64,
    pub line: u64,
}

impl Ahead {
    /// Reads a sample's worth, and passes over a byte order mark.
    pub fn new(name: String, stream: Stream) -> Result<Self> {
        let Stream { reader, file, decoder, charset, .. } = stream;
        let mut ahead = Self {
            name,
            offset: file.as_ref().map_or(0, |(_, range)| range.start),
            file: file.map(|(file, range)| (file.into(), range.end)),
            charset,
            reader,
            decoder,
            ended: false,
            bytes: Vec::new(),
            line: 1,
        };
        ahead.fill(SAMPLE_BYTES)?;
        if ahead.bytes.starts_with("\u{FEFF}".as_bytes()) {
            ahead.consume(3)?;
        }
        Ok(ahead)
    }

    /// Copies the rest of its text to a temporary file, and reads on from there. Gives a second way to that.
    pub fn spool(&mut self) -> Result<Origin> {
        // The mark says that it has been decoded, and the lines keep their numbers.
        let start = "\u{FEFF}".to_owned() + &"\n".repeat(self.line as usize - 1);
        let text = start.as_bytes().chain(&self.bytes[..]).chain(&mut self.reader);
        let copy = || {
            let file = copy_to_file(text)?;
            let length = file.metadata()?.len();
            io::Result::Ok((Stream::of_shared(&file, 0..length)?, file, length))
        };
        let (stream, file, length) = copy().map_err(Error::io(&self.name))?;
        *self = Self::new(self.name.clone(), Stream { charset: self.charset, ..stream })?;
        Ok(Origin::Open(self.name.clone(), file.into(), 0..length))
    }

    /// The bytes that are ahead, for a guess.
    pub fn sample(&self) -> Sample<'_> {
        Sample::new(&self.bytes, self.ended)
    }

    /// Reads until `count` bytes are ahead, or the input ends.
    pub fn fill(&mut self, count: usize) -> Result<()> {
        if !self.ended && self.bytes.len() < count {
            let mut more = (&mut self.reader).take((count - self.bytes.len()) as u64);
            more.read_to_end(&mut self.bytes).map_err(Error::io(&self.name))?;
            self.ended = self.bytes.len() < count;
        }
        Ok(())
    }

    pub fn consume(&mut self, count: usize) -> Result<()> {
        self.line += count_lines(&self.bytes[..count]);
        self.offset += count as u64;
        self.bytes.drain(..count);
        self.fill(SAMPLE_BYTES)
    }

    pub fn skip_lines(&mut self, mut lines: u64) -> Result<()> {
        while lines > 0 && !self.bytes.is_empty() {
            // A CR that comes last may be half of a line end, so it waits for the next round.
            let usable = self.bytes.len() - usize::from(!self.ended && self.bytes.ends_with(b"\r"));
            let ends = memchr::memchr2_iter(b'\n', b'\r', &self.bytes[..usable]);
            let mut ends = ends.filter(|&at| !self.bytes[at..].starts_with(b"\r\n"));
            let wanted = usize::try_from(lines - 1).unwrap_or(usize::MAX);
            let before = self.line;
            let count = ends.nth(wanted).map_or(usable, |at| at + 1);
            self.consume(count)?;
            lines -= self.line - before;
        }
        Ok(())
    }

    /// The error for a fault in the bytes that are ahead, whose first record is not yet a row.
    pub fn error(&self, fault: Fault) -> Error {
        let wording = Wording {
            header: None,
            keys: Vec::new(),
            columns: 0,
            dialect: None,
            charset: self.charset,
            path_columns: Vec::new(),
        };
        let line = self.line + count_lines(&self.bytes[..fault.offset]);
        wording.error(&self.name, line, fault.column, &fault.cause)
    }

    /// Drops blank records and comments, and gives the grammar and the length of the first record
    /// after them, if there is one.
    pub fn first_record(
        &mut self,
        delimiter: Option<u8>,
        options: &Options,
    ) -> Result<Option<(dialect::Guess, usize)>> {
        while !self.bytes.is_empty() {
            let guess = dialect::guess(self.sample(), delimiter, options)
                .map_err(|cause| Error::data(&self.name, Some(self.line), cause))?;
            let grammar = &guess.grammar;
            let mut blank = 0;
            let mut first = None;
            for record in self.sample().records(grammar) {
                if record.range.len() > options.max_record || !record.is_blank(grammar) {
                    first = Some(record.range.len());
                    break;
                }
                blank = record.range.end;
            }
            if blank > 0 {
                self.consume(blank)?;
            } else if first.is_some() || self.ended || self.bytes.len() > options.max_record {
                let record = &self.bytes[..first.unwrap_or(self.bytes.len())];
                return match unfinished(grammar, record, first.is_some(), options.max_record) {
                    Some(fault) => Err(self.error(fault)),
                    None => Ok(Some((guess, record.len()))),
                };
            } else {
                self.fill((4 * self.bytes.len()).min(options.max_record + 2))?;
            }
        }
        Ok(None)
    }
}
