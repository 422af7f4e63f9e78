//! Rows that are objects of JSON, a line each.
//!
//! The `parser` checks a line and steps through its values. A job's [`Keys`] say which of those it reads,
//! and `objects` finds them in a block of lines. `nested` makes Arrow's lists and structs of a cell.

mod keys;
mod nested;
pub(crate) mod objects;
mod parser;

use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field};

pub use keys::{Key, Keys, KeysBuilder};
pub use nested::to_arrays;
pub use parser::{Flaw, Name, Parser, Token};

/// The extension type of a column of text whose cells are JSON.
pub const EXTENSION: &str = "arrow.json";

/// A column of text whose cells are JSON.
pub fn text_field() -> Field {
    let metadata = [(EXTENSION_TYPE_NAME_KEY.to_owned(), EXTENSION.to_owned())];
    Field::new("", DataType::Utf8, true).with_metadata(std::collections::HashMap::from(metadata))
}

/// Appends a text of JSON, with `null` for each `NaN` and `Infinity`, which the standard lacks.
pub fn write_standard(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = text.iter().position(|byte| matches!(byte, b'"' | b'N' | b'I' | b'-')) {
        out.extend_from_slice(&text[..at]);
        text = &text[at..];
        let mut parser = Parser::new(text, 0);
        let length = parser.value().map_or(text.len(), |_| parser.at);
        out.extend_from_slice(match &text[..length] {
            b"NaN" | b"Infinity" | b"-Infinity" => b"null",
            value => value,
        });
        text = &text[length..];
    }
    out.extend_from_slice(text);
}
