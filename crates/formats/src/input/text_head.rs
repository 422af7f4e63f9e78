//! An input of text that has been read as far as its first row, and how it becomes a [`Part`] with a cursor.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use column::text::count_lines;
use column::{Cell, Error, Grammar, Kind, Names, Result, Shape, Widths, quoted};
use expr::bounds::{Bounds, may_pass};
use expr::layout::{CONSTANT_COLUMN, Notation, Slot};

use super::ahead::Ahead;
use super::cause::Wording;
use super::cursor::Cursor;
use super::json::{self, Columns, Framing};
use super::json::{JsonHead, titles};
use super::numerals::Guess;
use super::path_columns::{self, PathColumn};
use super::request::{Request, Wanted};
use super::sniff::Sample;
use super::tail::{Footer, MOST_BLANK_RUN, Tail};
use super::workbook::Codes;
use super::{Options, Origin, Part, Place, Reopen, Scope, file, numerals, preamble, stream};

const SAMPLE_ROWS: usize = 2000;

/// An input whose dialect and names are known.
pub(super) struct TextHead {
    ahead: Ahead,
    pub index: usize,
    /// A second way to it, if there is one.
    pub again: Option<Origin>,
    pub grammar: Grammar,
    pub widths: Widths,
    pub names: Names,
    /// How many columns are left without the last ones that have neither a name nor a value in the
    /// sample. Those may be no more than the delimiter that ends each row.
    pub used_columns: usize,
    pub path_columns: Vec<PathColumn>,
    /// For each column, how it writes numbers.
    pub notations: Vec<Guess>,
    /// The columns of a sheet that are text, whatever they look like.
    pub code_columns: Vec<usize>,
    /// The first records, ending with a line feed unless there are none.
    pub sample: Vec<u8>,
    /// The guesses that the user should know of.
    pub notices: Vec<String>,
    /// What will find its footer, unless that is cut off already or it can have none.
    tail: Option<Box<Tail>>,
    pub has_header: bool,
    first_line: u64,
    /// It is there if the rows are objects of JSON.
    pub json: Option<JsonHead>,
}

impl TextHead {
    pub(super) fn new(ahead: Ahead, grammar: Grammar, names: Names, sample: Vec<u8>) -> Self {
        let columns = names.all().len();
        Self {
            sample,
            ahead,
            index: 0,
            again: None,
            grammar,
            widths: Widths::exactly(columns),
            names,
            used_columns: columns,
            notations: vec![Guess::PLAIN; columns],
            path_columns: Vec::new(),
            code_columns: Vec::new(),
            notices: Vec::new(),
            tail: None,
            has_header: true,
            first_line: 1,
            json: None,
        }
    }

    /// Reads the head of the `index`th input. One without any record has none.
    pub fn read(
        mut ahead: Ahead,
        index: usize,
        again: Option<Origin>,
        options: &Options,
    ) -> Result<Option<Self>> {
        // Standard input has no path, but it may be a file.
        let open_file =
            ahead.file.clone().map(|(file, end)| Origin::Open(ahead.name.clone(), file, 0..end));
        let again = again.or(open_file);
        ahead.skip_lines(options.skip.unwrap_or(0))?;
        if options.delimiter.is_none()
            && let Some(framing) = json::framing(&ahead.name, &ahead.bytes)
        {
            return Self::read_json(ahead, framing, index, again, options);
        }
        let Some(preamble) = preamble::read(&mut ahead, options)? else { return Ok(None) };
        let sample = first_records(&ahead, &preamble.grammar);
        let mut head = Self {
            index,
            again,
            widths: preamble.columns.widths,
            used_columns: preamble.columns.used,
            notices: preamble.notices,
            has_header: preamble.has_header,
            first_line: preamble.first_line,
            ..Self::new(ahead, preamble.grammar, preamble.names, sample)
        };
        head.path_columns = path_columns::added_to(&head.names, head.name(), options)?;
        head.notations = head.guess_notations(options);
        head.find_footer(options)?;
        head.notices.extend(head.notice_of_decimal_commas(options));
        Ok(Some(head))
    }

    /// It as the export of a sheet that has these codes.
    pub fn with_codes(mut self, codes: &[Codes], options: &Options) -> Self {
        for codes in codes {
            if let Some(name) = self.names.all().get(codes.column)
                && options.given_kind(&self.names, codes.column).is_none()
            {
                self.code_columns.push(codes.column);
                let notice = codes.notice(name).map(|notice| format!("{}: {notice}", self.name()));
                self.notices.extend(notice);
            }
        }
        self
    }

    /// Cuts the footer off a short input, so that it is not in the sample. That of a long one has
    /// to wait until its end is read.
    fn find_footer(&mut self, options: &Options) -> Result<()> {
        let slot = |(column, guess): (u32, &Guess)| Slot { column, notation: guess.notation };
        let slots = (0..).zip(&self.notations).map(slot).collect();
        let tail = Tail {
            name: self.ahead.name.clone(),
            shape: Shape {
                grammar: self.grammar.clone(),
                widths: self.widths,
                slots,
                constants: Vec::new(),
                keys: None,
            },
            columns: self.used_columns,
            options: options.clone(),
            sample: self.sample.clone(),
            again: self.again.as_ref().and_then(Origin::again).zip(Some(self.ahead.offset)),
        };
        if options.footer == Some(0) {
            return Ok(());
        }
        // If it goes on past these bytes, no footer is in the sample.
        let sampled = self.ahead.bytes.len();
        loop {
            let wanted = sampled + tail.window() + tail.blank_run(self.ahead.bytes.iter());
            if self.ahead.ended || self.ahead.bytes.len() >= wanted {
                break;
            }
            self.ahead.fill(wanted.max(self.ahead.bytes.len() * 9 / 8))?;
        }
        if !self.ahead.ended {
            self.tail = Some(tail.into());
            return Ok(());
        }
        let footer = tail.footer(&self.ahead.bytes, true)?;
        self.ahead.bytes.truncate(self.ahead.bytes.len() - footer.length);
        if let Some(cause) = footer.refusal {
            let line = self.ahead.line + count_lines(&self.ahead.bytes);
            return Err(Error::data(self.name(), Some(line), cause));
        }
        self.notices.extend(footer.notice);
        if self.sample.len() > self.ahead.bytes.len() {
            self.sample = first_records(&self.ahead, &self.grammar);
            self.notations = self.guess_notations(options);
        }
        Ok(())
    }

    fn guess_notations(&self, options: &Options) -> Vec<Guess> {
        let mut columns = vec![Vec::new(); self.names.all().len()];
        for record in Sample::new(&self.sample, true).records(&self.grammar) {
            if (self.widths.least..=self.widths.most).contains(&record.raw.len()) {
                for (column, raw) in columns.iter_mut().zip(record.raw) {
                    column.push(self.grammar.dialect.undo(raw));
                }
            }
        }
        let is_value = |cell: &&[u8]| !options.nulls.iter().any(|null| null.as_bytes() == *cell);
        let columns =
            columns.iter().map(|cells| cells.iter().map(|cell| &**cell).filter(is_value).collect());
        let mut guesses =
            numerals::notations(&Vec::from_iter(columns), self.grammar.dialect.delimiter, options);
        // In a column that is said to hold numbers, `(1)` is no label.
        for (name, kind) in &options.types {
            if let Some(column) = self.names.find(name) {
                guesses[column].notation.accounting |= u32::from(kind.is_numeric());
            }
        }
        guesses
    }

    /// Between commas, `"1,2"` is as likely to be a list as a number.
    fn notice_of_decimal_commas(&self, options: &Options) -> Option<String> {
        if self.grammar.dialect.delimiter != b',' || options.point().is_some() {
            return None;
        }
        let has_commas = |(column, guess): (usize, &Guess)| {
            let is_text = options.given_kind(&self.names, column) == Some(Kind::Text);
            guess.marked && guess.notation.rewritten != 0 && !is_text
        };
        let column = self.notations.iter().enumerate().position(has_commas)?;
        Some(format!(
            "{}: numbers are read with decimal commas, as in the column {}; --decimal says otherwise",
            self.name(),
            quoted(self.names.all()[column].as_bytes())
        ))
    }

    /// Makes its columns those of a table of JSON, of which it is the first input.
    pub fn start_table(&mut self, columns: Arc<Columns>) {
        self.names = Names::new(columns.names.clone());
        self.used_columns = columns.names.len();
        self.notations = vec![Guess::PLAIN; self.used_columns];
        self.json = self.json.take().map(|json| JsonHead {
            columns: Some(columns),
            is_unseen: false,
            ..json
        });
    }

    /// Has so much more of its text decoded now, if it is compressed.
    pub fn decode_start(&mut self, bytes: usize) {
        let Ahead { reader, decoder, file: None, ended: false, .. } = &mut self.ahead else {
            return;
        };
        *decoder = None;
        *reader =
            codec::with_start_decoded(std::mem::replace(reader, Box::new(std::io::empty())), bytes);
    }

    pub fn name(&self) -> &str {
        &self.ahead.name
    }

    /// Whether its rows are read straight from a file.
    pub fn is_plain_file(&self) -> bool {
        self.ahead.file.is_some()
    }

    /// That file, and the bytes of its rows. A long one's footer is among them.
    pub fn plain_rows(&self) -> Option<(&Arc<File>, Range<u64>)> {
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
        let added = self.path_columns.iter().map(|column| &column.name);
        let mut cause = Names::new(self.names.all().iter().chain(added).cloned().collect())
            .explain_unknown(name);
        let advice = match self.index {
            _ if self.json.is_some() => None,
            0 => self.advice_on_names(name),
            _ if !self.has_header => {
                Some("Its first row is data, unlike that of the first file".into())
            }
            _ => Some("Another file has it, and --pad makes it missing in this one".into()),
        };
        if let Some(advice) = advice {
            cause = format!("{cause}. {advice}");
        }
        Error::data(self.name(), self.json.is_none().then_some(self.first_line), cause)
    }

    /// How the first row might have to be read for it to give this name.
    fn advice_on_names(&self, name: &str) -> Option<String> {
        let is_numbered = name.strip_prefix('c').is_some_and(|rest| rest.parse::<u32>().is_ok());
        let is_number = |name: &String| matches!(Cell::parse(name.as_bytes()), Cell::Number(_));
        let mut later_names = self.names.all().iter().zip(1..).skip(1);
        if self.has_header && (is_numbered || self.names.all().iter().any(is_number)) {
            Some("If the first row is data, -n names the columns c1, c2 and so on".into())
        } else if self.has_header && later_names.all(|(name, at)| *name == format!("c{at}")) {
            Some(format!(
                "If the delimiter is not {}, give it with -d; --skip N passes over lines above the table",
                quoted(&[self.grammar.dialect.delimiter])
            ))
        } else {
            None
        }
    }

    /// Where the `wanted` columns are.
    pub fn shape(&self, wanted: &[Wanted], options: &Options) -> Result<Shape> {
        if let Some(json) = &self.json {
            return Ok(self.json_shape(json, wanted, None));
        }
        let slots = wanted.iter().map(|wanted| self.slot(wanted, options));
        Ok(self.shape_with(slots.collect::<Result<_>>()?))
    }

    pub(super) fn shape_with(&self, slots: Vec<Slot>) -> Shape {
        // Files whose constants are not read have equal shapes, and so share the GPU's batches.
        let mut constants = Vec::new();
        if slots.iter().any(|slot| self.path_column(slot).is_some()) {
            constants
                .extend(self.path_columns.iter().map(|column| column.text.clone().into_bytes()));
        }
        Shape { grammar: self.grammar.clone(), widths: self.widths, slots, constants, keys: None }
    }

    fn path_column(&self, slot: &Slot) -> Option<&PathColumn> {
        self.path_columns.get(slot.column.checked_sub(CONSTANT_COLUMN)? as usize)
    }

    /// Whether the columns of its path leave the filter any row.
    fn may_pass(&self, shape: &Shape, request: &Request<'_>) -> bool {
        let bounds = &mut |slot: u32| {
            let value = &self.path_column(&shape.slots[slot as usize])?.value;
            Some(Bounds { least: value.clone(), greatest: value.clone() })
        };
        shape.constants.is_empty()
            || request
                .filter
                .is_none_or(|(programs, filter)| may_pass(programs, filter, 1, bounds)[0])
    }

    fn slot(&self, wanted: &Wanted, options: &Options) -> Result<Slot> {
        let (name, first) = match wanted {
            Wanted::Exploded(slot) => return Ok(*slot),
            Wanted::Column(name, first) => (name, first),
        };
        if let Some(index) = self.path_columns.iter().position(|column| column.name == *name) {
            return Ok(Slot { column: CONSTANT_COLUMN + index as u32, notation: Notation::PLAIN });
        }
        let column = match self.names.find(name) {
            Some(column) => column,
            // No row is long enough to have this cell.
            None if options.pad && (self.has_header || name.starts_with('c')) => {
                return Ok(Slot { column: self.widths.most as u32, notation: first.notation });
            }
            None => return Err(self.unknown_column(name)),
        };
        let Some(notation) = self.notations[column].after(*first) else {
            let cause = format!(
                "the column {} has decimal commas, but the first file's was read with points; --decimal , reads both with commas",
                quoted(name.as_bytes())
            );
            return Err(Error::data(self.name(), None, cause));
        };
        Ok(Slot { column: column as u32, notation })
    }

    /// Starts on the rows, unless none are in the scope. It may add to the `notices`.
    pub fn into_cursor(
        self,
        request: &Request<'_>,
        notices: &mut Vec<String>,
    ) -> Result<Option<Cursor>> {
        let scope = &request.options.sharing.rows;
        let mut shape = match &self.json {
            Some(json) if request.is_exhaustive => {
                self.json_shape(json, request.wanted, Some(request.names.all()))
            }
            _ => self.shape(request.wanted, request.options)?,
        };
        if !scope.has_input(self.index) || !self.may_pass(&shape, request) {
            return Ok(None);
        }
        let columns = self.names.all().len();
        let read_columns = Vec::from_iter(
            shape.slots.iter().map(|slot| slot.column as usize).filter(|&column| column < columns),
        );
        if request.is_exhaustive && self.json.is_none() {
            // A value in a column that was taken for empty must not vanish.
            shape.widths.filled =
                read_columns.iter().map(|last| last + 1).fold(self.used_columns, usize::max);
        }
        let plain_rows = self.plain_rows().map(|(file, rows)| (file.clone(), rows));
        let reopen = match self.again {
            _ if plain_rows.is_none() => None,
            Some(Origin::Path(path)) => Some(Reopen::Path(path)),
            Some(Origin::Open(_, file, _)) => Some(Reopen::Open(file)),
            _ => None,
        };
        let number_of = |title: String| (request.names.find(&title).unwrap_or(0), title);
        let wording = Wording {
            keys: shape.keys.iter().flat_map(|keys| titles(keys)).map(number_of).collect(),
            header: self.has_header.then_some(self.names),
            columns,
            dialect: Some(self.grammar.dialect),
            charset: self.ahead.charset,
            path_columns: self.path_columns.into_iter().map(|column| column.name).collect(),
        };
        let mut ahead = self.ahead;
        let part = Part {
            name: ahead.name.clone(),
            shape,
            fields: None,
            index: self.index,
            wording,
            file: reopen,
            is_reframed: self.json.is_some_and(|json| json.framing == Framing::Brackets),
        };
        let landmark = (ahead.offset, ahead.line);
        let place = Place { part: part.into(), offset: ahead.offset, landmark };

        if let Some((file, rows)) = plain_rows {
            return start_in_file(file, place, rows.end, self.tail, scope, notices).map(Some);
        }
        request.options.kept_text.attach(self.index, &mut ahead);
        Ok(Some(Cursor::Stream(stream::Cursor::new(place, ahead, self.tail))))
    }
}

/// The first records that are ahead, ending with a line feed unless there are none.
fn first_records(ahead: &Ahead, grammar: &Grammar) -> Vec<u8> {
    let last = ahead.sample().records(grammar).take(SAMPLE_ROWS).last();
    let mut sample = ahead.bytes[..last.map_or(0, |record| record.range.end)].to_vec();
    if !sample.is_empty() && !grammar.ends_record(&sample) {
        sample.push(b'\n');
    }
    sample
}

/// A cursor over the rows of a file from `place` to `end`, without their footer.
fn start_in_file(
    file: Arc<File>,
    place: Place,
    mut end: u64,
    tail: Option<Box<Tail>>,
    scope: &Scope,
    notices: &mut Vec<String>,
) -> Result<Cursor> {
    let failed = Error::io(&place.part.name);
    if let Some(tail) = tail {
        let last = |count: usize| end.saturating_sub(count as u64).max(place.offset)..end;
        let mut blank_run =
            tail.blank_run(file::read(&file, last(tail.window())).map_err(&failed)?.iter());
        if blank_run == tail.window() {
            blank_run =
                tail.blank_run(file::read(&file, last(MOST_BLANK_RUN)).map_err(&failed)?.iter());
        }
        let window = last(tail.window() + blank_run);
        // Of the machines that share a file, only those that reach its end need to judge it.
        if scope.bytes().is_none_or(|(bytes, _)| bytes.end > window.start) {
            let Footer { length, notice, refusal } =
                tail.footer(&file::read(&file, window).map_err(&failed)?, false)?;
            end -= length as u64;
            notices.extend(notice);
            if let Some(cause) = refusal {
                let line = Place { offset: end, ..place.clone() }.line().ok();
                return Err(Error::data(&place.part.name, line, cause));
            }
        }
    }
    if place.part.shape.widths.usual == 1 {
        end = file::end_of_last_line(&file, place.offset..end).map_err(&failed)?;
    }
    let cursor = file::Cursor::new(file, place.clone(), end);
    Ok(Cursor::File(match scope.bytes() {
        Some((bytes, state)) => cursor.narrowed(bytes, *state),
        None => cursor,
    }))
}
