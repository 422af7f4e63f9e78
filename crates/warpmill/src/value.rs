//! One cell of a result.

use std::borrow::Cow;

/// One cell of a result.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value.
    Missing,
    /// Text, as every key that is a column is.
    Text(Cow<'a, str>),
    /// True or false.
    Bool(bool),
    /// An integer, such as a count, or a sum or extreme of a column of integers.
    Integer(i128),
    /// The double nearest to any other number, or to an integer that does not fit 128 bits.
    Float(f64),
    /// Days from 1 January 1970.
    Date(i32),
    /// Microseconds from the start of that day: in UTC if the input had offsets, and else in no zone.
    Timestamp(i64),
}
