//! The name of a partition's folder.

use std::fmt::Write;

/// The value that stands for a missing one.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

/// Hive's own list, with the three that other systems' names cannot hold.
fn needs_escape(letter: char) -> bool {
    letter.is_ascii_control() || "\"#%'*/:=?\\{[]^<>|".contains(letter)
}

fn push_escaped(text: &str, escape_first: bool, path: &mut String) {
    for (at, letter) in text.char_indices() {
        if needs_escape(letter) || at == 0 && escape_first {
            let _ = write!(path, "%{:02X}", letter as u32);
        } else {
            path.push(letter);
        }
    }
}

/// Adds the folder `key=value` to a relative path.
pub fn push_folder(key: &str, value: Option<&str>, path: &mut String) {
    if !path.is_empty() {
        path.push('/');
    }
    // Readers pass over folders whose names start with these.
    push_escaped(key, key.starts_with(['.', '_']), path);
    path.push('=');
    match value {
        Some(value) => push_escaped(value, value == MISSING, path),
        None => path.push_str(MISSING),
    }
}
