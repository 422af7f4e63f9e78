//! Characters that can drive a terminal or mislead its reader, and their escapes.

use std::borrow::Cow;

/// Whether a character is a control, reorders the text around it, or takes no room and so makes
/// two texts look the same. The two joiners are not among them, since Persian, the scripts of
/// India and emoji are spelled with those.
fn is_control(letter: char) -> bool {
    match letter {
        // Bidirectional marks, embeddings, overrides and isolates.
        '\u{61c}' | '\u{200e}' | '\u{200f}' => true,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        // The separators of lines and paragraphs.
        '\u{2028}' | '\u{2029}' => true,
        // The soft hyphen, spaces of no width, and invisible operators.
        '\u{ad}' | '\u{180e}' | '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' => true,
        // Deprecated controls of shaping, annotations, and tags, which can hide a whole text.
        '\u{206a}'..='\u{206f}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}' => true,
        _ => letter.is_control(),
    }
}

fn escape_with(text: &str, write_escape: impl Fn(char, &mut String)) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let mut escaped = String::new();
    for letter in text.chars() {
        if is_control(letter) {
            write_escape(letter, &mut escaped);
        } else {
            escaped.push(letter);
        }
    }
    escaped.into()
}

/// The text with its controls as escapes, such as `\n` and `\u{202e}`. Backslashes stay as they
/// are, so text that has been escaped does not change again.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    escape_with(text, |letter, out| out.extend(letter.escape_default()))
}

/// The same for a string of JSON, which still reads back as it was.
pub(super) fn escape_controls_in_json(text: &str) -> Cow<'_, str> {
    escape_with(text, |letter, out| {
        for unit in letter.encode_utf16(&mut [0; 2]) {
            out.push_str(&format!("\\u{unit:04x}"));
        }
    })
}
