//! The text of one cell, quoted and escaped as its format needs.

use std::borrow::Cow;

use column::{Kind, Ties, Value, time};

use super::controls::{escape_controls, escape_controls_in_json};
use super::{Format, Style};

/// How text is marked off from what is around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    /// Not at all.
    None,
    /// CSV's, with this delimiter. In a table of one column an empty cell is quoted too, so that
    /// its row is not a blank line.
    Csv {
        /// The byte between cells.
        delimiter: u8,
        /// Whether there is one column.
        alone: bool,
    },
    /// JSON's.
    Json,
}

pub(super) struct CellWriter {
    pub rounding: Option<(u32, Ties)>,
    pub quoting: Quoting,
    escape_formulas: bool,
    escape_controls: bool,
}

/// Whether a spreadsheet would run `text`. A plain number with a sign is safe.
fn is_formula(text: &str) -> bool {
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number()
}

fn needs_quotes(text: &[u8], delimiter: u8) -> bool {
    let special =
        |&byte: &u8| (byte == delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
    text.iter().fold(false, |any, byte| any | special(byte))
}

/// Appends a cell of CSV.
#[inline]
pub(crate) fn write_csv_cell(text: &[u8], delimiter: u8, out: &mut Vec<u8>) {
    if !needs_quotes(text, delimiter) {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    for piece in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(piece);
        out.extend(piece.last().filter(|&&byte| byte == b'"'));
    }
    out.push(b'"');
}

impl CellWriter {
    /// Whether text is changed in some way besides its quoting.
    pub fn escapes(&self) -> bool {
        self.escape_formulas || self.escape_controls
    }

    /// Whether cells that together are `text` can each be written as they are, within the quotes
    /// that JSON always has.
    #[inline]
    pub fn is_plain(&self, text: &[u8]) -> bool {
        !self.escapes()
            && match self.quoting {
                Quoting::None => true,
                Quoting::Csv { delimiter, .. } => !needs_quotes(text, delimiter),
                Quoting::Json => !text
                    .iter()
                    .fold(false, |any, &byte| any | (byte < 32) | (byte == b'"') | (byte == b'\\')),
            }
    }

    /// Appends what `write` gives for a number or a time. JSON has no times, no infinity and no
    /// NaN, so there those are strings.
    #[inline]
    pub fn write_figure(&self, kind: Kind, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        write(out);
        if self.quoting == Quoting::Json
            && (kind.is_time()
                || kind != Kind::Bool && out.last().is_some_and(u8::is_ascii_alphabetic))
        {
            out.insert(start, b'"');
            out.push(b'"');
        }
    }

    pub fn new(style: &Style, columns: usize) -> Self {
        let quoting = match style.format {
            Format::Delimited(delimiter) => Quoting::Csv { delimiter, alone: columns == 1 },
            Format::JsonLines | Format::Json => Quoting::Json,
            _ => Quoting::None,
        };
        Self {
            rounding: style.round.map(|places| (places, Ties::Away)),
            escape_formulas: style.escape_formulas && !style.format.is_json(),
            escape_controls: style.escape_controls || style.format == Format::Aligned,
            quoting,
        }
    }

    pub fn write(&self, value: &Value<'_>, out: &mut Vec<u8>) {
        match (value, &self.quoting) {
            (Value::Text(text), _) => self.write_text(text, out),
            (Value::Missing, Quoting::Json) => out.extend_from_slice(b"null"),
            (Value::Missing, Quoting::Csv { alone: true, .. }) => out.extend_from_slice(b"\"\""),
            (Value::Missing, _) => {}
            (Value::Bool(holds), _) => {
                out.extend_from_slice(if *holds { b"true" } else { b"false" })
            }
            (Value::Time(time, kind), _) => {
                self.write_figure(*kind, out, |out| time::write(*time, *kind, out))
            }
            (Value::Number(number), _) => {
                self.write_figure(Kind::Number, out, |out| number.write(self.rounding, out))
            }
        }
    }

    /// Appends a value that is JSON already.
    pub fn write_json(&self, json: &[u8], out: &mut Vec<u8>) {
        if !self.escape_controls {
            return out.extend_from_slice(json);
        }
        out.extend(escape_controls_in_json(&String::from_utf8_lossy(json)).bytes());
    }

    fn write_text(&self, text: &str, out: &mut Vec<u8>) {
        let mut text = Cow::from(text);
        if self.escape_formulas && is_formula(&text) {
            text.to_mut().insert(0, '\'');
        }
        if let Quoting::Json = self.quoting {
            text = serde_json::Value::from(text).to_string().into();
        }
        let text = match self.quoting {
            _ if !self.escape_controls => Cow::from(&*text),
            Quoting::Json => escape_controls_in_json(&text),
            _ => escape_controls(&text),
        };
        match self.quoting {
            // A cell with nothing in it is a missing value.
            Quoting::Csv { .. } if text.is_empty() => out.extend_from_slice(b"\"\""),
            Quoting::Csv { delimiter, .. } => write_csv_cell(text.as_bytes(), delimiter, out),
            _ => out.extend_from_slice(text.as_bytes()),
        }
    }
}
