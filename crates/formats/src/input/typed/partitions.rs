//! The columns that folders such as `year=2024` give the files in them, as Hive and Spark mean them.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Date32Array, Int64Array, NullArray, StringArray};
use column::layout::{DAY_MICROS, FORM_DAY};
use column::time;
use percent_encoding::percent_decode_str;

/// What Hive writes for a missing value.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

/// The name of each such column on a file's path, and its one value. The innermost of a name wins.
pub(super) fn columns_of(path: &str) -> Vec<(String, ArrayRef)> {
    let folders = Path::new(path).parent().into_iter().flat_map(Path::iter);
    let mut columns: Vec<(String, ArrayRef)> = Vec::new();
    for (key, value) in folders.filter_map(|folder| folder.to_str()?.split_once('=')) {
        let [key, value] = [key, value].map(|text| percent_decode_str(text).decode_utf8_lossy());
        if !key.is_empty() {
            columns.retain(|(name, _)| *name != key);
            columns.push((key.into(), value_of(&value)));
        }
    }
    columns
}

/// An integer or a date only if that is written back the same, so `007` stays text.
fn value_of(text: &str) -> ArrayRef {
    if text == MISSING {
        return Arc::new(NullArray::new(1));
    }
    if let Some(integer) = text.parse::<i64>().ok().filter(|integer| integer.to_string() == text) {
        return Arc::new(Int64Array::from(vec![integer]));
    }
    match time::read_by_pattern(text.as_bytes(), time::ISO) {
        Some((day, FORM_DAY)) if text.len() == "2024-01-31".len() => {
            Arc::new(Date32Array::from(vec![(day / DAY_MICROS) as i32]))
        }
        _ => Arc::new(StringArray::from(vec![text])),
    }
}
