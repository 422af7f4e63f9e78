//! The types of columns and expressions.

use crate::layout::*;

/// A value's type.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[repr(u32)]
pub enum Kind {
    /// UTF-8, in which `NA` is a value.
    Text = TYPE_TEXT,
    /// True or false, which count as 1 and 0.
    Bool = TYPE_BOOL,
    /// Whole numbers.
    Integer = TYPE_INTEGER,
    /// Numbers of which it is not known whether they are whole.
    Number = TYPE_NUMBER,
    /// Numbers that print as non-integers.
    Float = TYPE_FLOAT,
    /// Days.
    Date = TYPE_DATE,
    /// Times in no zone.
    Timestamp = TYPE_TIMESTAMP,
    /// Times in UTC.
    Utc = TYPE_UTC,
}

impl Kind {
    /// The type that has this number in the layout.
    pub fn from_code(code: u32) -> Self {
        use Kind::*;
        [Text, Bool, Integer, Number, Float, Date, Timestamp, Utc][code as usize]
    }

    /// Whether arithmetic works on it.
    pub fn is_numeric(self) -> bool {
        (Self::Bool..=Self::Float).contains(&self)
    }

    /// Whether it is a date or a timestamp.
    pub fn is_time(self) -> bool {
        self >= Self::Date
    }

    /// The narrowest type that holds both, unless only text does.
    pub fn join(self, other: Self) -> Option<Self> {
        let alike = (self.is_numeric(), self.is_time()) == (other.is_numeric(), other.is_time());
        alike.then_some(self.max(other))
    }

    /// Its name in `--types`.
    pub fn name(self) -> &'static str {
        ["text", "bool", "int64", "float64", "float64", "date", "timestamp", "timestamp"]
            [self as usize]
    }

    /// What a message calls one value of it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Bool => "true or false",
            Self::Integer => "an integer of 64 bits",
            Self::Number | Self::Float => "a number",
            Self::Date => "a date",
            Self::Timestamp => "a timestamp",
            Self::Utc => "a timestamp with an offset",
        }
    }
}
