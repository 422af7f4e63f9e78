//! Which files of a folder or an archive are read.
//!
//! A file's name cannot show that it holds data, only that it does not. So all under a folder is
//! read but for what is hidden or plainly something else, and a file that does not fit the others
//! is an error.

use std::ffi::OsStr;
use std::path::Path;

/// The extensions of what is kept beside data: checksums, documents, pictures and programs.
const OTHER_EXTENSIONS: [&str; 21] = [
    "crc", "md5", "sha1", "sha256", "sha512", "sig", "md", "rst", "pdf", "html", "docx", "png",
    "jpg", "jpeg", "svg", "py", "ipynb", "r", "sh", "sql", "toml",
];

/// The names of notes and checksums, alone or before `.txt`. Their case counts, since
/// `license.txt` may well be a table of licences.
const OTHER_NAMES: [&str; 9] = [
    "README",
    "Readme",
    "readme",
    "LICENSE",
    "LICENCE",
    "COPYING",
    "CHANGELOG",
    "MD5SUMS",
    "SHA256SUMS",
];

/// Hadoop and Spark mark their own files so, as in `_SUCCESS` and `.part-0.crc`. Excel starts that of
/// its lock with `~$`.
pub(super) fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.' | b'_', ..] | [b'~', b'$', ..])
}

pub(super) fn may_hold_data(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let extension = file.extension().unwrap_or_default();
    let has_other_name = OTHER_NAMES.contains(&name.trim_end_matches(".txt"));
    let has_other_extension =
        OTHER_EXTENSIONS.iter().any(|other| extension.eq_ignore_ascii_case(other));
    !has_other_name && !has_other_extension
}

/// Whether a file with this path within a folder is read as a part of it.
pub(super) fn is_data(path: &Path) -> bool {
    may_hold_data(path) && !path.iter().any(|part| part != "." && is_hidden(part))
}
