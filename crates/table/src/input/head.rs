//! Reads what comes before an input's rows: skipped lines, a `sep=` line, a title and the header.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use super::ahead::Ahead;
use super::columnar::Columnar;
use super::numerals::Guess;
use super::open::{Opened, Stream};
use super::{
    Cause, Fault, MOST_COLUMNS, Options, Origin, Part, Place, Scope, Shape, doubts, file, numerals,
    sniff, stream,
};
use crate::layout::Slot;
use crate::{Cell, Dialect, Error, Grammar, Kind, Names, Result, quoted};

const SAMPLE_ROWS: usize = 2000;

/// An input whose dialect and names are known.
pub(super) struct Head {
    ahead: Ahead,
    index: usize,
    pub grammar: Grammar,
    pub names: Names,
    /// For each column, how it writes numbers, and its type if the file states one.
    pub notations: Vec<Guess>,
    pub kinds: Vec<Option<Kind>>,
    /// For each column, its type in the file if that is none of ours.
    pub foreign_types: Vec<Option<String>>,
    /// The first records, ending with a line feed unless there are none.
    pub sample: Vec<u8>,
    /// The guesses that the user should know of.
    pub notices: Vec<String>,
    pub columnar: Option<Columnar>,
    pub has_header: bool,
    header_line: u64,
}

/// The rows of a part that have yet to be read.
pub(super) enum Cursor {
    File(file::Cursor),
    Stream(stream::Cursor),
}

/// What one of a job's slots stands for.
#[derive(Clone)]
pub(super) enum Wanted {
    /// A column's name, and its notation in the first part.
    Column(String, Guess),
    /// What a list gives, which is the same in every part.
    Exploded(Slot),
}

impl Head {
    /// Reads the head of the `index`th input. One without any record has none.
    pub fn read(
        origin: Origin,
        index: usize,
        options: &Options,
        threads: usize,
    ) -> Result<Option<Self>> {
        let name = origin.name();
        let head = match origin.open(options.text_encoding()?, threads)? {
            Opened::Text(stream) => Self::of_text(Ahead::new(name, stream)?, options)?,
            Opened::Columns(columnar) => Self::of_columns(name, columnar)?,
        };
        Ok(head.map(|head| Self { index, ..head }))
    }

    fn new(ahead: Ahead, grammar: Grammar, names: Names) -> Self {
        let last = sniff::records(&grammar, &ahead.bytes, ahead.ended).take(SAMPLE_ROWS).last();
        let mut sample = ahead.bytes[..last.map_or(0, |(record, _)| record.end)].to_vec();
        if !sample.is_empty() && !grammar.ends_record(&sample) {
            sample.push(b'\n');
        }
        let (notations, kinds) =
            (vec![Guess::PLAIN; names.all().len()], vec![None; names.all().len()]);
        Self {
            ahead,
            index: 0,
            grammar,
            names,
            notations,
            kinds,
            sample,
            notices: Vec::new(),
            foreign_types: Vec::new(),
            columnar: None,
            has_header: true,
            header_line: 1,
        }
    }

    fn of_columns(name: String, columnar: Columnar) -> Result<Option<Self>> {
        let (names, kinds) = (Names::distinct(&columnar.names()), columnar.kinds());
        let reader = columnar.clone().into_text((0..kinds.len()).collect(), 1);
        let ahead = Ahead { line: 2, ..Ahead::new(name, Stream::of(reader))? };
        let head =
            Self::new(ahead, Grammar::new(Dialect { keep_blank: true, ..Dialect::CSV }), names);
        Ok((!kinds.is_empty()).then_some(Self {
            kinds,
            foreign_types: columnar.foreign_types(),
            columnar: Some(columnar),
            ..head
        }))
    }

    fn of_text(mut ahead: Ahead, options: &Options) -> Result<Option<Self>> {
        if let Some(cause) =
            sniff::other_format(&ahead.bytes).filter(|_| options.delimiter.is_none())
        {
            return Err(Error::data(&ahead.name, None, cause.into()));
        }
        ahead.skip_lines(options.skip.unwrap_or(0))?;
        let mut delimiter = options.delimiter;
        if let [b's', b'e', b'p', b'=', named, b'\n' | b'\r', ..] = ahead.bytes[..]
            && (Options { delimiter: Some(named), ..options.clone() }).check().is_ok()
        {
            delimiter = delimiter.or(Some(named));
            ahead.skip_lines(1)?;
        }
        let mut notices = Vec::new();
        if options.header
            && options.skip.is_none()
            && let Some(length) = sniff::title(delimiter, options, &ahead.bytes, ahead.ended)
        {
            let (title, line) = (quoted(ahead.bytes[..length].trim_ascii()), ahead.line);
            ahead.consume(length)?;
            let (name, count) = (&ahead.name, ahead.line - line);
            notices.push(format!(
                "{name}: skipped {count} line{} above the header, {title}; --skip N says how many to skip",
                if count == 1 { "" } else { "s" }
            ));
        }
        let Some((grammar, length)) = ahead.first_record(delimiter, options)? else {
            return Ok(None);
        };

        let (cells, header_line) =
            (grammar.raw_cells(&ahead.bytes[..length], MOST_COLUMNS + 1), ahead.line);
        if cells.len() > MOST_COLUMNS {
            let cause =
                format!("the table has more than {MOST_COLUMNS} columns, which is the limit");
            return Err(Error::data(&ahead.name, Some(header_line), cause));
        }
        let names = if options.header {
            let name = |(column, raw): (usize, &&[u8])| {
                let text = grammar.dialect.undo(raw);
                let fault = || Fault { offset: 0, column, cause: Cause::NotUtf8(text.to_vec()) };
                Ok(str::from_utf8(&text).map_err(|_| ahead.error(fault()))?.trim().to_owned())
            };
            let written = cells.iter().enumerate().map(name).collect::<Result<Vec<_>>>()?;
            if doubts::is_data(&written) {
                let name = &ahead.name;
                notices.push(format!(
                    "{name}: the header has numbers for names; if that row is data, give -n"
                ));
            }
            ahead.consume(length)?;
            Names::distinct(&written)
        } else {
            Names::numbered(cells.len())
        };
        let head = Self::new(ahead, grammar, names);
        let notations = head.guess_notations(options);
        // Between commas, "1,2" is as likely to be a list.
        let is_text = |column| options.given_kind(&head.names, column) == Some(Kind::Text);
        let with_comma = notations.iter().enumerate().position(|(column, guess)| {
            guess.marked && guess.notation.rewritten != 0 && !is_text(column)
        });
        if let Some(column) = with_comma
            .filter(|_| head.grammar.dialect.delimiter == b',' && options.point().is_none())
        {
            let (file, name) = (head.name(), quoted(head.names.all()[column].as_bytes()));
            notices.push(format!("{file}: numbers are read with decimal commas, as in the column {name}; --decimal says otherwise"));
        }
        Ok(Some(Self { notations, notices, has_header: options.header, header_line, ..head }))
    }

    fn guess_notations(&self, options: &Options) -> Vec<Guess> {
        let mut columns = vec![Vec::new(); self.names.all().len()];
        for (_, cells) in sniff::records(&self.grammar, &self.sample, true) {
            if cells.len() == columns.len() {
                let texts = cells.iter().map(|raw| self.grammar.dialect.undo(raw));
                columns.iter_mut().zip(texts).for_each(|(column, text)| column.push(text));
            }
        }
        let is_value = |cell: &&[u8]| !options.nulls.iter().any(|null| null.as_bytes() == *cell);
        let columns =
            columns.iter().map(|cells| cells.iter().map(|cell| &**cell).filter(is_value).collect());
        numerals::notations(&Vec::from_iter(columns), options)
    }

    pub fn name(&self) -> &str {
        &self.ahead.name
    }

    /// Whether its rows are read straight from a file.
    pub fn is_plain_file(&self) -> bool {
        self.ahead.file.is_some()
    }

    /// That file, and the bytes of its rows.
    pub fn plain_rows(&self) -> Option<(&File, Range<u64>)> {
        let Ahead { file, ended, bytes, offset, .. } = &self.ahead;
        let (file, length) = file.as_ref()?;
        Some((file, *offset..if *ended { offset + bytes.len() as u64 } else { *length }))
    }

    /// Whether the sample holds all of its rows.
    pub fn is_all_sampled(&self) -> bool {
        self.ahead.ended && self.sample.len() >= self.ahead.bytes.len()
    }

    /// The error for a column that is not there.
    pub fn unknown_column(&self, name: &str) -> Error {
        let mut cause = self.names.explain_unknown(name);
        if self.columnar.is_some() {
            return Error::data(self.name(), None, cause);
        }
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

    /// Where the `wanted` columns are.
    pub fn shape(&self, wanted: &[Wanted]) -> Result<Shape> {
        let find = |wanted: &Wanted| match wanted {
            Wanted::Exploded(slot) => Ok(*slot),
            Wanted::Column(name, first) => {
                let column = self.names.find(name).ok_or_else(|| self.unknown_column(name))?;
                let differs = || {
                    let cause = format!(
                        "the column {} has decimal commas, but the first file's was read with points; give --decimal",
                        quoted(name.as_bytes())
                    );
                    Error::data(self.name(), None, cause)
                };
                Ok(Slot {
                    column: column as u32,
                    notation: self.notations[column].after(*first).ok_or_else(differs)?,
                })
            }
        };
        let slots = wanted.iter().map(find).collect::<Result<_>>()?;
        Ok(Shape { grammar: self.grammar.clone(), columns: self.names.all().len(), slots })
    }

    /// Starts on the rows, unless none are in the scope.
    pub fn into_cursor(
        self,
        wanted: &[Wanted],
        threads: usize,
        scope: &Scope,
    ) -> Result<Option<Cursor>> {
        let (shape, rows) = (self.shape(wanted)?, self.plain_rows().map(|(_, rows)| rows));
        if !scope.has_input(self.index) {
            return Ok(None);
        }
        let Ahead { name, file, mut reader, bzip2, mut ended, mut bytes, offset, line } =
            self.ahead;
        if let Some(columnar) = self.columnar {
            let columns = shape.slots.iter().map(|slot| slot.column as usize);
            let columns = columns.filter(|&column| column < shape.columns).collect();
            (reader, ended, bytes) =
                (Box::new(columnar.into_text(columns, threads)), false, Vec::new());
        }
        let file = file.map(|(file, _)| file);
        let header = self.has_header.then_some(self.names);
        let part = Arc::new(Part { name, shape, index: self.index, header, file });
        let (Some(file), Some(Range { mut end, .. })) = (&part.file, rows) else {
            let place = Place { part, offset, landmark: (offset, line) };
            return Ok(Some(Cursor::Stream(stream::Cursor::new(
                place,
                bytes,
                (!ended).then_some(reader),
                bzip2.filter(|_| !ended),
            ))));
        };
        if part.shape.columns == 1 {
            end = file::end_of_last_line(file, offset..end).map_err(Error::io(&part.name))?;
        }
        let cursor = file::Cursor::new(part, offset..end, line);
        Ok(Some(Cursor::File(scope.bytes().into_iter().fold(cursor, file::Cursor::narrowed))))
    }
}
