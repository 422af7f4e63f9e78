//! One value of any type, and its text.

use std::borrow::Cow;

use crate::{Exact, Kind, Number, time};

/// One cell of a result.
#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    /// No value.
    Missing,
    /// Text, which may be empty.
    Text(Cow<'a, str>),
    /// True or false.
    Bool(bool),
    /// Microseconds from 1970, and their type.
    Time(i64, Kind),
    /// A computed number.
    Number(Exact),
}

/// Appends a present value of a type other than text. If it is `canonical`, equal numbers give
/// equal texts.
pub fn write_value(value: Number, kind: Kind, canonical: bool, out: &mut Vec<u8>) {
    match kind {
        Kind::Bool => out.extend_from_slice(if value.is_true() { b"true" } else { b"false" }),
        _ if kind.is_time() => time::write(value.bits, kind, out),
        _ if canonical => value.whole().unwrap_or(value).write(kind == Kind::Float, out),
        _ => value.write(kind == Kind::Float, out),
    }
}

/// The value of `true` or `false`, in any case.
pub fn read_bool(text: &[u8]) -> Option<bool> {
    let text = crate::notation::trim(text);
    [("true", true), ("false", false)]
        .iter()
        .find(|(word, _)| text.eq_ignore_ascii_case(word.as_bytes()))
        .map(|(_, value)| *value)
}
