//! What a user can say about the input.

use std::sync::Arc;

use arrow_schema::DataType;
use column::{Error, Kind, Names, Result, quoted, time};
use encoding_rs::Encoding;
use exec::{Interrupt, Memory};

use super::{JsonOutline, KeptFooter, KeptText, Mentions, Presumption, Sharing};

/// How to read the input.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Options {
    /// The byte between cells. Without it, each file's is guessed.
    pub delimiter: Option<u8>,
    /// Whether the first record holds the names. Without it, each file's is guessed.
    pub header: Option<bool>,
    /// How many rows to leave out at the end of each file. Without it, notes and totals are looked
    /// for.
    pub footer: Option<usize>,
    /// Whether the cells that a short row lacks are missing, and so the columns that a later file
    /// lacks.
    pub pad: bool,
    /// The name of a new column that holds each row's path.
    pub filename: Option<String>,
    /// The names that the job uses.
    pub mentions: Mentions,
    /// The byte that quotes cells.
    pub quote: Option<u8>,
    /// The byte that starts a comment line.
    pub comment: Option<u8>,
    /// The byte that makes text of a special byte after it.
    pub escape: Option<u8>,
    /// How many lines to pass over at the start of each file. Without it, a title is looked for.
    pub skip: Option<u64>,
    /// The decimal mark. Without it, each column's is guessed.
    pub decimal: Option<u8>,
    /// The decimal mark of a file that shows none, if there is reason to expect one.
    pub expected_decimal: Option<u8>,
    /// The mark between thousands. Without it, each column's is guessed.
    pub thousands: Option<char>,
    /// The encoding of files that have no byte order mark, if not UTF-8.
    pub encoding: Option<String>,
    /// The sheet of a workbook. Without it, only one may hold a table.
    pub sheet: Option<String>,
    /// The strptime pattern of dates. Without it, each column's is guessed.
    pub date_format: Option<String>,
    /// Whether rows whose cells are all empty are kept.
    pub keep_blank: bool,
    /// Texts that mean a missing value.
    pub nulls: Vec<String>,
    /// Whether spaces around cells are dropped.
    pub trim: bool,
    /// Whether bad rows are left out and counted, where they would be errors.
    pub skip_bad: bool,
    /// The length of the longest record, with its line end.
    pub max_record: usize,
    /// Types by column name.
    pub types: Vec<(String, Kind)>,
    /// For those of them that are stored in another type than their own, that type.
    #[serde(skip)]
    pub stored_types: Vec<(String, DataType)>,
    /// Whether columns without a type are text.
    pub all_text: bool,
    /// The keys of its JSON, if they are known.
    pub json_outline: Option<Arc<JsonOutline>>,
    /// What lets them be those of the first rows.
    #[serde(skip)]
    pub presumption: Option<Presumption>,
    /// What spares the job the decoding that a survey has done.
    #[serde(skip)]
    pub kept_text: KeptText,
    /// What spares it the reading of a footer that it has read before.
    #[serde(skip)]
    pub kept_footer: KeptFooter,
    /// What ends the reading early.
    #[serde(skip)]
    pub interrupt: Interrupt,
    /// Which records are this machine's.
    #[serde(skip)]
    pub sharing: Sharing,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            delimiter: None,
            header: None,
            footer: None,
            pad: false,
            filename: None,
            mentions: Mentions::default(),
            quote: Some(b'"'),
            comment: None,
            escape: None,
            skip: None,
            decimal: None,
            expected_decimal: None,
            thousands: None,
            encoding: None,
            sheet: None,
            date_format: None,
            keep_blank: false,
            nulls: Vec::new(),
            trim: false,
            skip_bad: false,
            max_record: 64 << 20,
            types: Vec::new(),
            stored_types: Vec::new(),
            all_text: false,
            json_outline: None,
            presumption: None,
            kept_text: KeptText::default(),
            kept_footer: KeptFooter::default(),
            interrupt: Interrupt::default(),
            sharing: Sharing::default(),
        }
    }
}

impl Options {
    /// The same for a job that reads all rows after any survey, and so gains by keeping the survey's text.
    #[must_use]
    pub fn keeping_text(mut self, memory: &Memory) -> Self {
        // Machines that share a job survey in one task and read in another, so they bring their own.
        if self.kept_text.is_off() && self.sharing.surveys.is_none() {
            self.kept_text = KeptText::new(memory);
        }
        self
    }

    /// The same options for a job that has these lists of expressions over rows.
    #[must_use]
    pub fn mentioning<'a>(mut self, lists: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        for list in lists.into_iter().flatten() {
            self.mentions.add_expressions(list);
        }
        for (name, _) in &self.types {
            self.mentions.add_name(name);
        }
        self
    }

    /// The type that the user gives one of these columns.
    pub(super) fn given_kind(&self, names: &Names, column: usize) -> Option<Kind> {
        let given = self.types.iter().rfind(|(name, _)| names.find(name) == Some(column));
        given.map(|(_, kind)| *kind).or(self.all_text.then_some(Kind::Text))
    }

    pub(super) fn may_delimit(&self, byte: u8) -> bool {
        ![self.quote, self.comment, self.escape].contains(&Some(byte))
    }

    /// The decimal mark, if it is given or follows from the mark between thousands.
    pub(super) fn point(&self) -> Option<u8> {
        self.decimal.or(match self.thousands {
            Some('.') => Some(b','),
            Some(',') => Some(b'.'),
            _ => None,
        })
    }

    pub(super) fn text_encoding(&self) -> Result<Option<&'static Encoding>> {
        let find = |label: &String| {
            let cause = || {
                format!(
                    "there is no encoding {}; try windows-1252, utf-16le or shift_jis",
                    quoted(label.as_bytes())
                )
            };
            Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or_else(|| Error::Usage(cause()))
        };
        self.encoding.as_ref().map(find).transpose()
    }

    pub(super) fn date_pattern(&self) -> Result<Option<Vec<u8>>> {
        self.date_format.as_deref().map(time::compile_pattern).transpose().map_err(Error::Usage)
    }

    pub(super) fn check(&self) -> Result<()> {
        self.text_encoding().and(self.date_pattern())?;
        // An escape that is the quote means doubled quotes, which are always read.
        let escape = if self.escape == self.quote { None } else { self.escape };
        let bytes = [self.delimiter, self.quote, self.comment, escape, Some(b'\n'), Some(b'\r')];
        let repeated = |at: usize| bytes[at].is_some() && bytes[at + 1..].contains(&bytes[at]);
        let fault = if (0..4).any(repeated) {
            "the delimiter, the quote, the escape and the comment byte must differ, and none may be a line end"
        } else if !self.may_delimit(b' ') {
            "a space cannot be the quote, the escape or the comment byte"
        } else if self.decimal.is_some_and(|mark| !b".,".contains(&mark)) {
            "the decimal mark must be a point or a comma"
        } else if self.thousands.is_some_and(|mark| {
            mark.is_alphanumeric()
                || "+-\0".contains(mark)
                || self.decimal.map(char::from) == Some(mark)
        }) {
            "the thousands mark cannot be the decimal mark, a sign, a digit or a letter"
        } else if self.filename.as_deref() == Some("") {
            "--filename takes the name of a new column"
        } else if self.stored_types.iter().any(|(_, data_type)| is_impossible_decimal(data_type)) {
            "a decimal has from 1 to 38 digits, and at most as many places"
        } else if !(1..=1 << 30).contains(&self.max_record) {
            "--max-record must be from 1 byte to 1 GiB"
        } else {
            return Ok(());
        };
        Err(Error::Usage(fault.into()))
    }
}

fn is_impossible_decimal(data_type: &DataType) -> bool {
    let DataType::Decimal128(digits, places) = *data_type else { return false };
    !(1..=column::MOST_DIGITS as u8).contains(&digits) || !(0..=digits as i8).contains(&places)
}
