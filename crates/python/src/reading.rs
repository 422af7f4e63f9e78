//! The keyword arguments that say how to read an input.

use std::sync::Arc;

use formats::input::{JsonOutline, Options};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use warpmill::internal::{column_type, one_byte, options_of, size, typed_columns};
use warpmill::{ColumnType, Input};

use crate::errors;

#[derive(FromPyObject)]
enum Typing {
    /// As in `zip:text,price:float64`.
    Listed(String),
    /// A column and its type.
    One(String, String),
}

impl Typing {
    fn columns(self) -> PyResult<Vec<(String, ColumnType)>> {
        match self {
            Self::Listed(text) => Ok(parsed("types", &text, typed_columns)?.0),
            Self::One(column, kind) => {
                let kind = parsed(&format!("types[{column:?}]"), &kind, column_type)?;
                Ok(vec![(column, kind)])
            }
        }
    }
}

/// It is read from the tuple of this name in `_request.py`.
#[derive(FromPyObject)]
pub struct Reading {
    delimiter: Option<String>,
    header: Option<bool>,
    footer: Option<usize>,
    pad: bool,
    filename: Option<String>,
    quote: Option<String>,
    escape: Option<String>,
    comment: Option<String>,
    skip: Option<u64>,
    nulls: Vec<String>,
    decimal: Option<String>,
    thousands: Option<String>,
    encoding: Option<String>,
    sheet: Option<String>,
    date_format: Option<String>,
    types: Vec<Typing>,
    all_text: bool,
    trim: bool,
    keep_blank_rows: bool,
    skip_bad: bool,
    max_record: Option<String>,
    json_outline: Option<PyBackedBytes>,
}

/// The value of an argument that is given as text.
pub fn parsed<T>(name: &str, text: &str, parse: fn(&str) -> Result<T, String>) -> PyResult<T> {
    parse(text).map_err(|cause| PyValueError::new_err(format!("{name} is {text:?}, but {cause}")))
}

fn one_character(text: &str) -> Result<char, String> {
    text.parse().map_err(|_| "it must be one character".into())
}

impl Reading {
    pub fn options(self) -> PyResult<Options> {
        let quote = self.quote.map(|quote| parsed("quote", &quote, one_byte)).transpose()?;
        let mut input = Input::new()
            .quote(quote)
            .pad(self.pad)
            .all_text(self.all_text)
            .trim(self.trim)
            .keep_blank_rows(self.keep_blank_rows)
            .skip_bad(self.skip_bad);
        if let Some(delimiter) = self.delimiter {
            input = input.delimiter(parsed("delimiter", &delimiter, one_byte)?);
        }
        if let Some(header) = self.header {
            input = input.header(header);
        }
        if let Some(rows) = self.footer {
            input = input.footer(rows);
        }
        if let Some(column) = self.filename {
            input = input.filename(column);
        }
        if let Some(escape) = self.escape {
            input = input.escape(parsed("escape", &escape, one_byte)?);
        }
        if let Some(comment) = self.comment {
            input = input.comment(parsed("comment", &comment, one_byte)?);
        }
        if let Some(lines) = self.skip {
            input = input.skip(lines);
        }
        if let Some(mark) = self.decimal {
            input = input.decimal(parsed("decimal", &mark, one_byte)?);
        }
        if let Some(mark) = self.thousands {
            input = input.thousands(parsed("thousands", &mark, one_character)?);
        }
        if let Some(label) = self.encoding {
            input = input.encoding(label);
        }
        if let Some(name) = self.sheet {
            input = input.sheet(name);
        }
        if let Some(format) = self.date_format {
            input = input.date_format(format);
        }
        if let Some(bytes) = self.max_record {
            input = input.max_record(parsed("max_record", &bytes, size)?);
        }
        for text in self.nulls {
            input = input.null(text);
        }
        for typing in self.types {
            for (column, kind) in typing.columns()? {
                input = input.column_type(column, kind);
            }
        }
        let outline = self.json_outline.map(|bytes| JsonOutline::merged(&[bytes]).map(Arc::new));
        let json_outline = outline.transpose().map_err(errors::of_job)?;
        Ok(Options { json_outline, ..options_of(input) })
    }
}
