//! Opens an input and reads what comes before its rows: a byte order mark, skipped lines, a
//! `sep=` line and the header.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::sync::Arc;

use super::cut::unfinished;
use super::{Cause, Fault, Options, Origin, Part, Place, Shape, file, sniff, stream};
use crate::text::count_lines;
use crate::{Cell, DataError, Error, Grammar, Names, Result, quoted};

/// How many bytes guesses are made from, unless the first record is longer.
const SAMPLE_BYTES: usize = 64 << 10;
const SAMPLE_ROWS: usize = 500;
const MOST_COLUMNS: usize = 1 << 20;

/// An input, and the bytes that have been read from it but not used.
struct Ahead {
    name: String,
    /// The file and its length, if it can be read at any offset.
    file: Option<(File, u64)>,
    reader: Box<dyn Read + Send>,
    ended: bool,
    bytes: Vec<u8>,
    offset: u64,
    line: u64,
}

impl Ahead {
    fn open(origin: Origin) -> Result<Self> {
        let (name, opened) = match origin {
            Origin::Path(path) => (path.display().to_string(), File::open(path)),
            Origin::Stdin => {
                ("standard input".into(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
            }
            Origin::Reader(name, reader) => return Ok(Self::new(name, reader)),
        };
        let with_file = |mut file: File| {
            let metadata = file.metadata()?;
            let mut ahead = Self::new(name.clone(), Box::new(file.try_clone()?));
            // The files in /proc have contents but no length.
            if metadata.is_file() && metadata.len() > 0 {
                ahead.offset = file.stream_position()?;
                ahead.file = Some((file, metadata.len()));
            }
            Ok(ahead)
        };
        opened.and_then(with_file).map_err(Error::io(&name))
    }

    fn new(name: String, reader: Box<dyn Read + Send>) -> Self {
        Self { name, file: None, reader, ended: false, bytes: Vec::new(), offset: 0, line: 1 }
    }

    /// Reads until `count` bytes are ahead, or the input ends.
    fn fill(&mut self, count: usize) -> Result<()> {
        if !self.ended && self.bytes.len() < count {
            let mut more = (&mut self.reader).take((count - self.bytes.len()) as u64);
            more.read_to_end(&mut self.bytes).map_err(Error::io(&self.name))?;
            self.ended = self.bytes.len() < count;
        }
        Ok(())
    }

    fn consume(&mut self, count: usize) -> Result<()> {
        self.line += count_lines(&self.bytes[..count]);
        self.offset += count as u64;
        self.bytes.drain(..count);
        self.fill(SAMPLE_BYTES)
    }

    fn skip_lines(&mut self, mut lines: u64) -> Result<()> {
        while lines > 0 && !self.bytes.is_empty() {
            // A CR that comes last may be half of a line end, so it waits for the next round.
            let usable = self.bytes.len() - usize::from(!self.ended && self.bytes.ends_with(b"\r"));
            let ends = memchr::memchr2_iter(b'\n', b'\r', &self.bytes[..usable]);
            let mut ends = ends.filter(|&at| !self.bytes[at..].starts_with(b"\r\n"));
            let (wanted, before) = (usize::try_from(lines - 1).unwrap_or(usize::MAX), self.line);
            let count = ends.nth(wanted).map_or(usable, |at| at + 1);
            self.consume(count)?;
            lines -= self.line - before;
        }
        Ok(())
    }

    fn error(&self, Fault { offset, column, cause }: Fault) -> Error {
        Error::Data(DataError {
            file: self.name.clone(),
            line: Some(self.line + count_lines(&self.bytes[..offset])),
            column: (!matches!(cause, Cause::TooLong(_, false))).then_some((column + 1, None)),
            cause: cause.describe(0, false),
        })
    }

    /// Drops blank records and comments, and gives the grammar and the length of the first record
    /// after them, if there is one.
    fn first_record(
        &mut self,
        delimiter: Option<u8>,
        options: &Options,
    ) -> Result<Option<(Grammar, usize)>> {
        while !self.bytes.is_empty() {
            let grammar = sniff::grammar(delimiter, options, &self.bytes, self.ended)
                .map_err(|cause| Error::data(&self.name, Some(self.line), cause))?;
            let (mut blank, mut first) = (0, None);
            for (record, cells) in sniff::records(&grammar, &self.bytes, self.ended) {
                if record.len() > options.max_record || !grammar.is_blank(cells.into_iter(), 0) {
                    first = Some(record.len());
                    break;
                }
                blank = record.end;
            }
            if blank > 0 {
                self.consume(blank)?;
            } else if first.is_some() || self.ended || self.bytes.len() > options.max_record {
                let record = &self.bytes[..first.unwrap_or(self.bytes.len())];
                return match unfinished(&grammar, record, first.is_some(), options.max_record) {
                    Some(fault) => Err(self.error(fault)),
                    None => Ok(Some((grammar, record.len()))),
                };
            } else {
                self.fill((4 * self.bytes.len()).min(options.max_record + 2))?;
            }
        }
        Ok(None)
    }
}

/// An input whose dialect and names are known.
pub(super) struct Head {
    ahead: Ahead,
    index: usize,
    pub grammar: Grammar,
    pub names: Names,
    has_header: bool,
    header_line: u64,
}

/// The rows of a part that have yet to be read.
pub(super) enum Cursor {
    File(file::Cursor),
    Stream(stream::Cursor),
}

impl Head {
    /// Reads the head of the `index`th input. One without any record has none.
    pub fn read(origin: Origin, index: usize, options: &Options) -> Result<Option<Self>> {
        let mut ahead = Ahead::open(origin)?;
        ahead.fill(SAMPLE_BYTES)?;
        if let Some(cause) = sniff::foreign_format(&ahead.bytes) {
            return Err(Error::data(&ahead.name, None, cause.into()));
        }
        if ahead.bytes.starts_with("\u{FEFF}".as_bytes()) {
            ahead.consume(3)?;
        }
        ahead.skip_lines(options.skip)?;
        let mut delimiter = options.delimiter;
        if let [b's', b'e', b'p', b'=', named, b'\n' | b'\r', ..] = ahead.bytes[..]
            && (Options { delimiter: Some(named), ..options.clone() }).check().is_ok()
        {
            delimiter = delimiter.or(Some(named));
            ahead.skip_lines(1)?;
        }
        let Some((grammar, length)) = ahead.first_record(delimiter, options)? else {
            return Ok(None);
        };

        let (cells, header_line) = (grammar.raw_cells(&ahead.bytes[..length]), ahead.line);
        if cells.len() > MOST_COLUMNS {
            let cause =
                format!("the table has {} columns; the limit is {MOST_COLUMNS}", cells.len());
            return Err(Error::data(&ahead.name, Some(header_line), cause));
        }
        let names = if options.header {
            let name = |(column, raw): (usize, &&[u8])| {
                let text = grammar.dialect.undo(raw);
                let fault = || Fault { offset: 0, column, cause: Cause::NotUtf8(text.to_vec()) };
                Ok(str::from_utf8(&text).map_err(|_| ahead.error(fault()))?.trim().to_owned())
            };
            let written = cells.iter().enumerate().map(name).collect::<Result<Vec<_>>>()?;
            ahead.consume(length)?;
            Names::distinct(&written)
        } else {
            Names::numbered(cells.len())
        };
        Ok(Some(Self { ahead, index, grammar, names, has_header: options.header, header_line }))
    }

    pub fn name(&self) -> &str {
        &self.ahead.name
    }

    /// The first records, ending with a line feed unless there are none.
    pub fn sample(&self) -> Vec<u8> {
        let Ahead { bytes, ended, .. } = &self.ahead;
        let last = sniff::records(&self.grammar, bytes, *ended).take(SAMPLE_ROWS).last();
        last.map_or(Vec::new(), |(record, _)| [&bytes[..record.end], b"\n"].concat())
    }

    /// The error for a column that is not there.
    pub fn unknown_column(&self, name: &str) -> Error {
        let mut cause = self.names.explain_unknown(name);
        let is_number = |name: &String| matches!(Cell::parse(name.as_bytes()), Cell::Number(_));
        let numbered = name.strip_prefix('c').is_some_and(|rest| rest.parse::<u32>().is_ok());
        if self.has_header && (numbered || self.names.all().iter().any(is_number)) {
            cause += ". If the first row is data, -n names the columns c1, c2 and so on";
        } else if self
            .names
            .all()
            .iter()
            .zip(1..)
            .skip(1)
            .all(|(name, at)| *name == format!("c{at}"))
        {
            let delimiter = quoted(&[self.grammar.dialect.delimiter]);
            cause += &format!(
                ". If the delimiter is not {delimiter}, give it with -d; --skip N passes over \
                 lines above the table"
            );
        }
        Error::data(self.name(), Some(self.header_line), cause)
    }

    /// Finds the `wanted` columns, and starts on the rows.
    pub fn into_cursor(self, wanted: &[String]) -> Result<Cursor> {
        let find = |name: &String| match self.names.find(name) {
            Some(column) => Ok(column as u32),
            None => Err(self.unknown_column(name)),
        };
        let positions = wanted.iter().map(find).collect::<Result<_>>()?;
        let Ahead { name, file, reader, ended, bytes, offset, line } = self.ahead;
        let shape = Shape { grammar: self.grammar, columns: self.names.all().len(), positions };
        let (file, length) = file.unzip();
        let header = self.has_header.then_some(self.names);
        let part = Arc::new(Part { name, shape, index: self.index, header, file });
        let (Some(file), Some(length)) = (&part.file, length) else {
            let place = Place { part, offset, landmark: (offset, line) };
            return Ok(Cursor::Stream(stream::Cursor::new(
                place,
                bytes,
                (!ended).then_some(reader),
            )));
        };
        let mut end = if ended { offset + bytes.len() as u64 } else { length };
        if part.shape.columns == 1 {
            end = file::end_of_last_line(file, offset..end).map_err(Error::io(&part.name))?;
        }
        Ok(Cursor::File(file::Cursor::new(part, offset..end, line)))
    }
}
