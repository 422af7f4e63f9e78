//! The text of one cell, quoted and escaped as its format needs.

use std::borrow::Cow;

use super::{Format, Style, Value};
use crate::Ties;

enum Quoting {
    None,
    /// CSV's, with this delimiter. In a table of one column an empty cell is quoted too, so that
    /// its row is not a blank line.
    Csv {
        delimiter: u8,
        alone: bool,
    },
    Json,
}

pub(super) struct CellWriter {
    pub rounding: Option<(u32, Ties)>,
    quoting: Quoting,
    escape_formulas: bool,
    escape_controls: bool,
}

/// Whether a spreadsheet would run `text`. A plain number with a sign is safe.
fn is_formula(text: &str) -> bool {
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number()
}

impl CellWriter {
    pub fn new(style: &Style, columns: usize) -> Self {
        let quoting = match style.format {
            Format::Delimited(delimiter) => Quoting::Csv { delimiter, alone: columns == 1 },
            Format::JsonLines => Quoting::Json,
            _ => Quoting::None,
        };
        Self {
            rounding: style.round.map(|places| (places, Ties::Away)),
            escape_formulas: style.escape_formulas && style.format != Format::JsonLines,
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
            (Value::Number(number), quoting) => {
                let start = out.len();
                number.write(self.rounding, out);
                // JSON has no infinity and no NaN, so those are written as strings.
                if matches!(quoting, Quoting::Json)
                    && out.last().is_some_and(u8::is_ascii_alphabetic)
                {
                    out.insert(start, b'"');
                    out.push(b'"');
                }
            }
        }
    }

    fn write_text(&self, text: &str, out: &mut Vec<u8>) {
        let mut text = Cow::from(text);
        if self.escape_formulas && is_formula(&text) {
            text.to_mut().insert(0, '\'');
        }
        if let Quoting::Json = self.quoting {
            text = serde_json::Value::from(text).to_string().into();
        }
        if self.escape_controls && text.contains(char::is_control) {
            let escape = |letter: char| match self.quoting {
                _ if !letter.is_control() => letter.to_string(),
                Quoting::Json => format!("\\u{:04x}", u32::from(letter)),
                _ => letter.escape_default().to_string(),
            };
            text = text.chars().map(escape).collect();
        }
        if let Quoting::Csv { delimiter, .. } = self.quoting
            && text.bytes().any(|byte| byte == delimiter || matches!(byte, b'"' | b'\n' | b'\r'))
        {
            text = format!("\"{}\"", text.replace('"', "\"\"")).into();
        }
        out.extend_from_slice(text.as_bytes());
    }
}
