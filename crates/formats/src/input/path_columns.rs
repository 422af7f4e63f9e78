//! The columns that a file's path gives it: those of folders such as `year=2024`, as Hive and Spark
//! mean them, and the path itself under `--filename`.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Date32Array, Int64Array, NullArray, StringArray};
use column::layout::{DAY_MICROS, FORM_DAY};
use column::{Error, Names, Result, quoted, time};
use percent_encoding::percent_decode_str;

use super::Options;

/// What Hive writes for a missing value.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

/// A column that has one value in all rows of a file.
#[derive(Clone)]
pub(super) struct PathColumn {
    pub name: String,
    /// Its value as a cell, which is empty if it is missing.
    pub text: String,
    /// The same as an array of one row.
    pub value: ArrayRef,
}

/// The columns of a path. The innermost folder of a name wins.
pub(super) fn columns_of(path: &str, options: &Options) -> Vec<PathColumn> {
    let folders = Path::new(path).parent().into_iter().flat_map(Path::iter);
    let mut columns: Vec<PathColumn> = Vec::new();
    for (key, text) in folders.filter_map(|folder| folder.to_str()?.split_once('=')) {
        let [name, text] =
            [key, text].map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned());
        if name.is_empty() {
            continue;
        }
        columns.retain(|column| column.name != name);
        columns.push(match text == MISSING {
            true => PathColumn { name, text: String::new(), value: Arc::new(NullArray::new(1)) },
            false => PathColumn { name, value: value_of(&text), text },
        });
    }
    if let Some(name) = options.filename.clone() {
        columns.push(PathColumn {
            name,
            text: path.into(),
            value: Arc::new(StringArray::from(vec![path])),
        });
    }
    columns
}

/// Those of a path's columns that its file lacks. Some writers store a folder's column there too.
pub(super) fn added_to(own: &Names, path: &str, options: &Options) -> Result<Vec<PathColumn>> {
    let mut columns = columns_of(path, options);
    if let Some(name) = &options.filename
        && (own.find(name).is_some()
            || columns.iter().filter(|column| column.name == *name).count() > 1)
    {
        let name = quoted(name.as_bytes());
        let cause = format!("it has a column {name} already, so --filename needs another name");
        return Err(Error::data(path, None, cause));
    }
    columns.retain(|column| own.find(&column.name).is_none());
    Ok(columns)
}

/// A bool, an integer or a date only if that is written back the same, so `007` stays text.
fn value_of(text: &str) -> ArrayRef {
    if let Ok(truth) = text.parse::<bool>() {
        return Arc::new(BooleanArray::from(vec![truth]));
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
