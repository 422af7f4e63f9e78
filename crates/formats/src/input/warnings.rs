//! What the user is told where a file may not mean what it is read as.

use column::quoted;

use super::cause::types_flag;

pub(super) fn stray_text(name: &str, text: &[u8]) -> String {
    format!(
        "the column {} is mostly numbers, but {} makes it text; --null TEXT makes that a missing value",
        quoted(name.as_bytes()),
        quoted(text)
    )
}

/// What is wrong with a column whose numbers are all like `1.234`.
pub(super) fn ambiguous_points(name: &str, example: &[u8]) -> String {
    format!(
        "in the column {}, the point of {} could be decimal or set off thousands; give --decimal . for the first, or --decimal , for the second",
        quoted(name.as_bytes()),
        quoted(example),
    )
}

pub(super) fn is_named_for_dates(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|sign: char| !sign.is_alphabetic());
    words.any(|word| ["date", "datum", "fecha", "dato"].contains(&word))
}

pub(super) fn serial_dates(name: &str) -> String {
    let name = quoted(name.as_bytes());
    format!(
        "the column {name} holds numbers; if they are a spreadsheet's dates, date '1899-12-30' + {name} reads them"
    )
}

/// What is wrong with a column of numbers that neither doubles nor decimals hold.
pub(super) fn no_type_holds(name: &str) -> String {
    format!(
        "the column {} has numbers that a double would round, beside others such as 1e-30 or inf that no decimal holds; {} rounds them, and {} keeps their text",
        quoted(name.as_bytes()),
        types_flag(name, "float64"),
        types_flag(name, "text"),
    )
}
