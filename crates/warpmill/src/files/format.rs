//! What the name of an output says about its format.

use std::path::Path;

use super::Packing;
use crate::Format;

/// The format that is `given`, or else the one that the extension names, if it names one.
pub fn format_for(path: &Path, given: Option<Format>) -> Result<Option<Format>, String> {
    let name = if Packing::of(path).is_some() { path.file_stem() } else { path.file_name() };
    let extension = Path::new(name.unwrap_or_default()).extension().unwrap_or_default();
    let extension = extension.to_string_lossy().to_lowercase();
    match extension.as_str() {
        "gz" | "bz2" | "zst" | "xz" | "zip" => Err(format!(
            "cannot write .{extension} here; one of .gz, .zst and .bz2 may end the name"
        )),
        _ if given.is_some() => Ok(given),
        "tsv" | "tab" => Ok(Some(Format::Tsv)),
        "jsonl" | "ndjson" => Ok(Some(Format::JsonLines)),
        "json" => Ok(Some(Format::Json)),
        "parquet" | "pq" => Ok(Some(Format::Parquet)),
        "arrow" | "feather" | "ipc" => Ok(Some(Format::Arrow)),
        "xlsx" | "xlsm" | "xls" | "ods" | "npy" | "npz" => Err(format!(
            "cannot write .{extension}; use .csv, .tsv, .json, .jsonl, .parquet or .arrow, or give --to"
        )),
        _ => Ok(None),
    }
}
