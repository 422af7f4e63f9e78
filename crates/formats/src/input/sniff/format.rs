//! Recognises text that is plainly no table.

/// Says what text is and what to do with it, if it is plainly no table.
pub fn other_format(text: &[u8]) -> Option<&'static str> {
    if is_tar(text) {
        Some("this is a tar archive; pipe one file of it through `tar -xOf`")
    } else if let [1..=127, 0, 1..=127, 0, 1..=127, 0, ..] = text {
        Some("this looks like UTF-16 with no byte order mark; give --encoding utf-16le")
    } else if let [0, 1..=127, 0, 1..=127, 0, 1..=127, ..] = text {
        Some("this looks like UTF-16 with no byte order mark; give --encoding utf-16be")
    } else {
        None
    }
}

fn is_tar(text: &[u8]) -> bool {
    const MAGIC_OFFSET: usize = 257;
    text.split_at_checked(MAGIC_OFFSET)
        .is_some_and(|(fields, rest)| fields.contains(&0) && rest.starts_with(b"ustar"))
}
