//! What the name of an output says about its format.

use std::path::Path;

use crate::Format;

/// Whether the name asks for bzip2 around the format.
pub fn is_bzip2(path: &Path) -> bool {
    path.extension().is_some_and(|last| last.eq_ignore_ascii_case("bz2"))
}

/// The format that is `given`, or else the one that the extension names, if it names one.
pub fn format_for(path: &Path, given: Option<Format>) -> Result<Option<Format>, String> {
    let name = if is_bzip2(path) { path.file_stem() } else { path.file_name() };
    let extension = Path::new(name.unwrap_or_default()).extension().unwrap_or_default();
    let extension = extension.to_string_lossy().to_lowercase();
    match extension.as_str() {
        "gz" | "bz2" | "zst" | "xz" | "zip" => {
            Err(format!("cannot write .{extension}; pipe the output to a compressor"))
        }
        _ if given.is_some() => Ok(given),
        "tsv" | "tab" => Ok(Some(Format::Tsv)),
        "jsonl" | "ndjson" => Ok(Some(Format::JsonLines)),
        "parquet" | "pq" => Ok(Some(Format::Parquet)),
        "arrow" | "feather" | "ipc" => Ok(Some(Format::Arrow)),
        "json" | "xlsx" | "xls" | "npy" | "npz" => Err(format!(
            "cannot write .{extension}; use .csv, .tsv, .jsonl, .parquet or .arrow, or give --to"
        )),
        _ => Ok(None),
    }
}
