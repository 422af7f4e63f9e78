//! Respells the flags in the engines' messages as Python's keyword arguments: `-d '\t'` becomes
//! `delimiter="\t"`.
//!
//! A user's own text is never touched. A message has it in quotes, unless it is an input's name,
//! and those names are known. A flag that has no rule here gets its own name, with underscores.

use formats::input::Origin;

/// The flags that take no value, and the forests', which are attributes as much as arguments.
const WHOLE: [(&str, &str); 27] = [
    ("-n", "header=False"),
    ("--no-header", "header=False"),
    ("--header", "header=True"),
    ("--all-text", "all_text=True"),
    ("--keep-blank-rows", "keep_blank_rows=True"),
    ("--keep-empty", "keep_empty=True"),
    ("--no-quote", "no_quote=True"),
    ("--pad", "pad=True"),
    ("--skip-bad", "skip_bad=True"),
    ("--smallest", "smallest=True"),
    ("--trim", "trim=True"),
    ("--bootstrap", "bootstrap"),
    ("--ccp-alpha", "ccp_alpha"),
    ("--class-weight", "class_weight"),
    ("--max-depth", "max_depth"),
    ("--max-features", "max_features"),
    ("--max-leaves", "max_leaf_nodes"),
    ("--max-samples", "max_samples"),
    ("--min-decrease", "min_impurity_decrease"),
    ("--min-leaf", "min_samples_leaf"),
    ("--min-leaf-weight", "min_weight_fraction_leaf"),
    ("--min-split", "min_samples_split"),
    ("--monotonic", "monotonic_cst"),
    ("--oob", "oob_score"),
    ("--quantiles", "quantiles"),
    ("--trees", "n_estimators"),
    ("--warm-start", "warm_start"),
];

/// The flags with a value whose keyword is another word.
const RENAMED: [(&str, &str); 4] =
    [("-d", "delimiter"), ("-s", "columns"), ("--select", "columns"), ("-x", "exclude")];

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// What respells the messages of one job.
#[derive(Default)]
pub struct Keywords {
    /// The names of its inputs that hold something like a flag or a quote, longest first.
    names: Vec<String>,
}

impl Keywords {
    pub fn for_inputs(origins: &[Origin]) -> Self {
        let could_mislead =
            |name: &String| name.starts_with('-') || name.contains(" -") || name.contains(QUOTES);
        let mut names = Vec::from_iter(origins.iter().map(Origin::name).filter(could_mislead));
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        Self { names }
    }

    /// Respells a notice, or the cause of a fault in the data.
    pub fn respell(&self, message: &str) -> String {
        self.respell_flags(message, "-")
    }

    /// Respells a fault in the call. It may repeat an expression, in which `-n` is a minus and a
    /// column, but `--` would only start a comment.
    pub fn respell_usage(&self, message: &str) -> String {
        self.respell_flags(message, "--")
    }

    fn respell_flags(&self, message: &str, prefix: &str) -> String {
        let mut respelled = String::new();
        let mut rest = message;
        while !rest.is_empty() {
            let mut kept = 0;
            if let Some(name) = self.names.iter().find(|name| rest.starts_with(*name)) {
                kept = name.len();
            } else if let Some((keyword, after)) = flag_at(rest, prefix) {
                respelled += &keyword;
                rest = after;
                // Two flags in a row are two arguments.
                if rest.strip_prefix(' ').and_then(|next| flag_at(next, prefix)).is_some() {
                    respelled.push(',');
                }
            }
            // A flag starts a word, so the rest of this one is kept as it is.
            let end = kept + word_length(&rest[kept..]);
            respelled += &rest[..end];
            rest = &rest[end..];
        }
        respelled
    }
}

/// The length of the first word and the space after it. Spaces within quotes do not count.
fn word_length(text: &str) -> usize {
    let mut at = 0;
    let mut follows_letter = false;
    while let Some(sign) = text[at..].chars().next() {
        match sign {
            ' ' => return at + 1,
            // An apostrophe, as in "the file's encoding".
            '\'' if follows_letter => at += 1,
            _ if QUOTES.contains(&sign) => at += quoted_length(&text[at..]),
            _ => at += sign.len_utf8(),
        }
        follows_letter = sign.is_alphanumeric();
    }
    at
}

/// The length of what starts with a quote, or of all the text if that never closes.
fn quoted_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let quote = bytes[0];
    let mut at = 1;
    while at < bytes.len() {
        match &bytes[at..] {
            [b'\\', ..] if quote == b'"' => at += 2,
            // A shell's way to put a quote within quotes.
            [b'\'', b'\\', b'\'', b'\'', ..] if quote == b'\'' => at += 4,
            [byte, ..] if *byte == quote => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}

/// The keyword argument for the flag that starts a text, and the text after the flag and its value.
fn flag_at<'a>(text: &'a str, prefix: &str) -> Option<(String, &'a str)> {
    if !text.starts_with(prefix) {
        return None;
    }
    let end = text.find(|sign: char| !sign.is_alphanumeric() && sign != '-').unwrap_or(text.len());
    let (flag, rest) = text.split_at(end);
    if let Some((_, keyword)) = WHOLE.iter().find(|(known, _)| *known == flag) {
        return Some((keyword.to_string(), rest));
    }
    let name = match RENAMED.iter().find(|(known, _)| *known == flag) {
        Some((_, name)) => name.to_string(),
        None => flag.strip_prefix("--")?.replace('-', "_"),
    };
    if !name.starts_with(|sign: char| sign.is_ascii_lowercase()) {
        return None;
    }
    match rest.strip_prefix(' ').and_then(|next| value_at(&name, next)) {
        Some((value, after)) => Some((format!("{name}={value}"), after)),
        None => Some((format!("{name}="), rest)),
    }
}

/// The value that starts a text, as Python writes it, and the text after it. A plain word is no
/// value, but the rest of the sentence.
fn value_at<'a>(name: &str, text: &'a str) -> Option<(String, &'a str)> {
    if text.starts_with(['"', '\'']) {
        let (quoted, rest) = text.split_at(quoted_length(text));
        let literal = string_literal(quoted)?;
        if name == "types" {
            let (column, kind) = literal.rsplit_once(':')?;
            return Some((format!("{{{column}\": \"{kind}}}"), rest));
        }
        return Some((literal, rest));
    }
    if text.starts_with(['.', ',']) {
        let (mark, rest) = text.split_at(1);
        return Some((format!("\"{mark}\""), rest));
    }
    let (word, rest) = text.split_at(text.find([' ', ',', ';']).unwrap_or(text.len()));
    let is_placeholder = word.bytes().all(|byte| byte.is_ascii_uppercase());
    if is_placeholder || word.parse::<u64>().is_ok() {
        Some((word.into(), rest))
    } else if word.contains(|sign: char| sign.is_ascii_digit()) {
        // An encoding, such as utf-16le.
        Some((format!("\"{word}\""), rest))
    } else {
        None
    }
}

/// A shell's quoted word as a string of Python's.
fn string_literal(quoted: &str) -> Option<String> {
    // In double quotes, a message has only escapes that Python has too.
    if quoted.starts_with('"') {
        return Some(quoted.into());
    }
    let inner = quoted.strip_prefix('\'')?.strip_suffix('\'')?;
    // It is the flag and not the shell that reads this as a tab.
    if inner == "\\t" {
        return Some("\"\\t\"".into());
    }
    let text = inner.replace("'\\''", "'");
    Some(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}
