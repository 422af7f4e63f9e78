//! Keys that a reader would take for one. They stay apart, since text is never changed, but the user
//! is told.

use std::collections::{BTreeSet, HashMap};

use column::quoted;

use unicode_normalization::UnicodeNormalization;

/// Past this many groups, keys are identifiers that nobody typed.
pub const MOST_GROUPS: usize = 10_000;
/// Shorter keys are codes, in which `m` and `M` are meant to differ.
const LEAST_WORD: usize = 4;

/// A key without what a typist or a system may vary.
fn plain_form(key: &str) -> String {
    let key = key.trim();
    let form = if key.is_ascii() { key.into() } else { String::from_iter(key.nfkc()) };
    if form.chars().count() < LEAST_WORD {
        return form;
    }
    form.trim_end_matches('.').to_lowercase()
}

/// What to say of the first two of these keys that look alike, if any do.
pub fn notice<'a>(keys: impl Iterator<Item = &'a [u8]>) -> Option<String> {
    let keys = BTreeSet::from_iter(keys.filter_map(|key| str::from_utf8(key).ok()));
    let mut by_form = HashMap::new();
    for key in keys {
        if !key.contains(char::is_alphabetic) {
            continue;
        }
        let Some(other) = by_form.insert(plain_form(key), key) else { continue };
        let difference = if key.trim() == other.trim() {
            "the spaces around them; trim() drops those"
        } else if key.to_lowercase() == other.to_lowercase() {
            "case; lower() joins them"
        } else if key.trim_end_matches('.') == other.trim_end_matches('.') {
            "a final point"
        } else {
            "how they are typed, such as the code points of an accent"
        };
        let [first, second] = [other, key].map(|key| quoted(key.as_bytes()));
        return Some(format!(
            "the keys {first} and {second} are two groups, but differ only in {difference}"
        ));
    }
    None
}
