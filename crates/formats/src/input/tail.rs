//! Finds where an input's rows end, and its footer begins.
//!
//! Only the last [`Tail::window`] bytes are looked at. A file's are read before its rows, and a
//! stream holds that many back until it ends, so both give the same answer.

use std::io::{self, Read};

use column::dialect::{QUOTED, RECORD_START, Sought, is_open};
use column::{Error, Result, Shape, quoted};

use super::open::Opened;
use super::sniff::footer::{Table, Total};
use super::sniff::{Classifier, Row, Sample};
use super::totals::Tally;
use super::{Options, Origin};

/// How many of the first rows a footer is compared with.
const FIRST_ROWS: usize = 100;
/// The most bytes that a footer may take.
const MOST_WINDOW: usize = 1 << 30;

/// The most bytes of empty rows that may follow a footer.
pub(super) const MOST_BLANK_RUN: usize = 16 << 20;

/// What it takes to judge the end of an input.
pub(super) struct Tail {
    pub name: String,
    /// It has a slot for each column.
    pub shape: Shape,
    /// How many of its columns have a name or a value.
    pub columns: usize,
    pub options: Options,
    /// The first records, which are all of them if the input is short.
    pub sample: Vec<u8>,
    /// A second way to the input, and where its rows start in that text.
    pub again: Option<(Origin, u64)>,
}

/// The verdict on the end of an input.
#[derive(Default)]
pub(super) struct Footer {
    /// How many of its last bytes are no rows.
    pub length: usize,
    pub notice: Option<String>,
    /// Why the row after the others can be neither read nor left out.
    pub refusal: Option<String>,
}

/// What a row that looks like a total is.
enum Verdict {
    Data,
    Sums,
    OtherNumbers,
    /// It has sums, but so much else that it may be no total.
    Doubtful,
    Unchecked,
}

impl Tail {
    /// How many of an input's last bytes can hold its footer.
    pub fn window(&self) -> usize {
        let records = Sample::new(&self.sample, true).records(&self.shape.grammar);
        let longest = records.take(FIRST_ROWS).map(|record| record.range.len()).max();
        let row_bytes = 2 * longest.unwrap_or(0) + 256;
        match self.options.footer {
            Some(rows) => rows.saturating_mul(row_bytes).saturating_add(64 << 10).min(MOST_WINDOW),
            None => 2 * row_bytes + (8 << 10),
        }
    }

    /// How many of these last bytes hold nothing. The window lies before them, since spreadsheets
    /// leave thousands of empty rows under a table.
    pub fn blank_run<'a>(&self, bytes: impl DoubleEndedIterator<Item = &'a u8>) -> usize {
        let delimiter = self.shape.grammar.dialect.delimiter;
        let is_blank = |byte: &&u8| [delimiter, b'\n', b'\r'].contains(byte);
        bytes.rev().take(MOST_BLANK_RUN).take_while(is_blank).count()
    }

    /// The footer in the last bytes of an input's rows. They start with a record only if they are
    /// `all` of them.
    pub fn footer(&self, bytes: &[u8], all: bool) -> Result<Footer> {
        let start = if all { Some(0) } else { self.first_sure_start(bytes) };
        let text = &bytes[start.unwrap_or(bytes.len())..];
        if self.ends_within_quotes(text, RECORD_START) {
            return Ok(Footer::default());
        }
        match self.options.footer {
            Some(rows) => self.given(text, rows, all),
            None => self.guess(text, all),
        }
    }

    fn ends_within_quotes(&self, text: &[u8], state: u8) -> bool {
        is_open(self.shape.grammar.map(text, fsm::Vectors::best()).apply(state))
    }

    /// An offset at which a record starts, in bytes from the middle of an input.
    ///
    /// A line starts either a record or within quotes. The input cannot end within quotes, which
    /// mostly rules one of those out. If it does not, the two readings meet at some record.
    fn first_sure_start(&self, bytes: &[u8]) -> Option<usize> {
        let grammar = &self.shape.grammar;
        let line = memchr::memchr2(b'\n', b'\r', bytes)? + 1;
        let next_start =
            |sought| if let Sought::Start(start) = sought { Some(start) } else { None };
        let mut starts = Vec::new();
        for state in [RECORD_START, QUOTED] {
            if !self.ends_within_quotes(&bytes[line..], state) {
                starts.push(next_start(grammar.seek(bytes, line, state))?);
            }
        }
        while let [one, other] = &mut starts[..]
            && one != other
        {
            let behind = if one < other { one } else { other };
            *behind = next_start(grammar.seek_past(bytes, *behind))?;
        }
        starts.pop()
    }

    /// The footer of so many rows.
    fn given(&self, text: &[u8], rows: usize, all: bool) -> Result<Footer> {
        let grammar = &self.shape.grammar;
        let records = Sample::new(text, true).records(grammar);
        let ends = Vec::from_iter(
            records.filter(|record| !record.is_blank(grammar)).map(|record| record.range.end),
        );
        let rows_end = match ends.len().checked_sub(rows.saturating_add(1)) {
            Some(last_kept) => ends[last_kept],
            None if all => 0,
            None => {
                let cause = format!(
                    "the last {rows} rows take more than {} bytes, which is the limit for this footer",
                    self.window()
                );
                return Err(Error::data(&self.name, None, cause));
            }
        };
        Ok(Footer { length: text.len() - rows_end, ..Footer::default() })
    }

    fn guess(&self, text: &[u8], all: bool) -> Result<Footer> {
        let grammar = &self.shape.grammar;
        let last = last_rows(Sample::new(text, true), &self.shape);
        let mut first_rows = Sample::new(&self.sample, true).first_rows(grammar);
        if all && let Some(last) = last.last() {
            first_rows.retain(|row| row.range.start < last.range.start);
        }
        let classifier = Classifier::new(&self.options);
        let table = Table {
            first_rows: &first_rows,
            columns: self.columns,
            is_padded: self.options.pad,
            classifier: &classifier,
        };

        let mut kept = table.rows_above_notes(&last);
        let mut what = "notes";
        if let Some(total) = table.total(&last[..kept]) {
            let row = &last[total.row];
            let cause = match self.judge(&total, row, text, all)? {
                Verdict::Data => None,
                Verdict::Sums => {
                    what = if kept < last.len() { "totals and notes" } else { "totals" };
                    kept = total.row;
                    None
                }
                Verdict::OtherNumbers => Some("its numbers are not the sums above it"),
                Verdict::Doubtful if total.is_followed => Some("other rows follow it"),
                Verdict::Doubtful => Some("only some of its numbers are the sums above it"),
                Verdict::Unchecked => Some("a pipe cannot be read again to check its sums"),
            };
            if let Some(cause) = cause {
                let refusal = format!(
                    "the row {} looks like a total, but {cause}; --footer {} leaves it out, with as many rows of any other file, and --footer {} reads it as data",
                    quoted(text[row.range.clone()].trim_ascii()),
                    last.len() - total.row,
                    last.len() - kept,
                );
                return Ok(Footer {
                    length: text.len() - row.range.start,
                    notice: None,
                    refusal: Some(refusal),
                });
            }
        }
        let Some(first_dropped) = last.get(kept) else { return Ok(Footer::default()) };
        let count = last.len() - kept;
        let notice = format!(
            "{}: left out {count} row{} of {what} under the table, {}; --footer N says how many to leave out",
            self.name,
            if count == 1 { "" } else { "s" },
            quoted(text[first_dropped.range.start..].trim_ascii()),
        );
        // The blank rows above a footer belong to it.
        let rows_end = last[..kept].last().map_or(first_dropped.range.start, |row| row.range.end);
        Ok(Footer { length: text.len() - rows_end, notice: Some(notice), refusal: None })
    }

    /// Compares a row of `text`, which is the end of the input, with the rows above it.
    fn judge(&self, total: &Total, row: &Row<'_>, text: &[u8], all: bool) -> Result<Verdict> {
        let mut tally = Tally::new(total, row, &self.shape);
        if all {
            tally.add(&text[..row.range.start], &self.options);
        } else {
            // The rows at hand often show that it is data, which spares a pass over all.
            let mut near = tally.clone();
            near.add(&self.sample, &self.options);
            near.add(&text[..row.range.start], &self.options);
            if near.labelled_rows > 0 || !total.is_plain && near.is_exceeded() {
                return Ok(Verdict::Data);
            }
            let Some(reader) = self.read_again()? else {
                return Ok(Verdict::Unchecked);
            };
            tally.add_all(reader, text.len() - row.range.start, &self.name, &self.options)?;
        }
        // Without a plain label, the sums are the only sign, and few rows add up by chance.
        let least_rows = if total.is_plain {
            0
        } else if total.label.is_some() {
            2
        } else {
            3
        };
        Ok(if tally.labelled_rows > 0 || tally.rows < least_rows {
            Verdict::Data
        } else if tally.adds_up() && !total.is_followed {
            Verdict::Sums
        } else if total.is_plain {
            Verdict::OtherNumbers
        } else if tally.adds_up() || total.label.is_some() && tally.has_a_sum() {
            Verdict::Doubtful
        } else {
            Verdict::Data
        })
    }

    /// All rows of the input, if it can be read twice.
    fn read_again(&self) -> Result<Option<impl Read + use<>>> {
        let Some((origin, offset)) = &self.again else { return Ok(None) };
        let Some(origin) = origin.again() else { return Ok(None) };
        let mut stream = match origin.open(&self.options, 1)? {
            Opened::Text(stream) | Opened::Sheet(stream, _) => stream,
            Opened::Typed(_) => return Ok(None),
        };
        let mut head = (&mut stream.reader).take(*offset);
        io::copy(&mut head, &mut io::sink()).map_err(Error::io(&self.name))?;
        Ok(Some(stream.reader))
    }
}

/// The last rows of a sample, as many as a footer may have and some more.
fn last_rows<'a>(sample: Sample<'a>, shape: &Shape) -> Vec<Row<'a>> {
    const ROWS: usize = 50;
    let mut starts = vec![0];
    while let Sought::Start(next) = shape.grammar.seek_past(sample.text, starts[starts.len() - 1]) {
        starts.push(next);
    }
    // Spreadsheets leave hundreds of empty rows under a table, which do not count.
    let is_row = |&&start: &&usize| {
        let mut records = sample.starting_at(start).records(&shape.grammar);
        records.next().is_some_and(|record| !record.is_blank(&shape.grammar))
    };
    let start = starts.iter().rev().filter(is_row).nth(ROWS).copied().unwrap_or(0);
    sample.starting_at(start).all_rows(&shape.grammar).collect()
}
