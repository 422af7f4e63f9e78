//! Tests of a text against a constant: `like`, `contains` and its kin, and regular expressions.
//!
//! Each is one instruction, `MATCH`, which takes in a change of case before it. The CPU searches in
//! whatever way suits the constant, and the GPU walks a table of [`states`].

use std::sync::{Arc, OnceLock};

use column::{Kind, Result};
use memchr::memmem::Finder;
use regex::bytes::Regex;

use crate::calls::{compile, needs_a_constant};
use crate::layout::*;
use crate::{Compiler, Expr, states, texts};

#[derive(Debug, Clone)]
enum Search {
    Anywhere(Box<Finder<'static>>),
    AtStart(Vec<u8>),
    AtEnd(Vec<u8>),
    /// With the pattern's longest part between wildcards. Most texts lack that, which is quick to see.
    Like(Vec<u8>, Box<Finder<'static>>),
    Regex(Regex),
}

#[derive(Debug, Clone)]
pub(crate) struct Matcher {
    search: Search,
    /// They are found only once a GPU needs them.
    states: Arc<OnceLock<Vec<u16>>>,
}

fn is_wildcard(byte: &u8) -> bool {
    b"%_".contains(byte)
}

/// A regular expression for these bytes.
fn escaped(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("\\x{byte:02X}")).collect()
}

impl Search {
    fn of_part(place: u32, part: &[u8]) -> Self {
        match place {
            AT_START => Self::AtStart(part.into()),
            AT_END => Self::AtEnd(part.into()),
            _ => Self::Anywhere(Finder::new(part).into_owned().into()),
        }
    }

    fn of_like(pattern: &[u8]) -> Self {
        let only_part = match pattern {
            [b'%', part @ .., b'%'] => Some((ANYWHERE, part)),
            [b'%', part @ ..] => Some((AT_END, part)),
            [part @ .., b'%'] => Some((AT_START, part)),
            _ => None,
        };
        if let Some((place, part)) = only_part
            && !part.iter().any(is_wildcard)
        {
            return Self::of_part(place, part);
        }
        let longest = pattern.split(is_wildcard).max_by_key(|part| part.len()).unwrap_or_default();
        Self::Like(pattern.into(), Finder::new(longest).into_owned().into())
    }

    /// The regular expression that does the same. For a `_` it does so only on UTF-8.
    fn expression(&self) -> String {
        let of_like = |byte: &u8| match byte {
            b'%' => ".*".into(),
            b'_' => r"[^\x80-\xBF][\x80-\xBF]*".into(),
            _ => escaped(&[*byte]),
        };
        let on_bytes = match self {
            Self::Anywhere(finder) => escaped(finder.needle()),
            Self::AtStart(part) => format!("^{}", escaped(part)),
            Self::AtEnd(part) => format!("{}$", escaped(part)),
            Self::Like(pattern, _) => {
                format!("^{}$", String::from_iter(pattern.iter().map(of_like)))
            }
            Self::Regex(regex) => return regex.as_str().into(),
        };
        format!("(?s-u){on_bytes}")
    }
}

impl Matcher {
    /// Whether a text passes, once the operation `case` has changed it, unless that is 0.
    #[inline]
    pub fn matches(&self, text: &[u8], case: u32, spare: &mut Vec<u8>) -> bool {
        let mut text = text;
        if case != 0 {
            spare.clear();
            texts::change_case(case, text, spare);
            text = spare;
        }
        match &self.search {
            Search::Anywhere(finder) => finder.find(text).is_some(),
            Search::AtStart(part) => text.starts_with(part),
            Search::AtEnd(part) => text.ends_with(part),
            Search::Like(pattern, part) => part.find(text).is_some() && texts::like(text, pattern),
            Search::Regex(regex) => regex.is_match(text),
        }
    }

    pub fn states(&self) -> &[u16] {
        self.states.get_or_init(|| states::table(&self.search.expression()))
    }
}

/// The text that an expression is, if it is a constant, in whatever case.
fn constant_text(expr: &Expr) -> Option<Vec<u8>> {
    match expr {
        Expr::Text(text) => Some(text.clone().into()),
        Expr::Function(case @ LOWER..=FOLD_CASE, _, parts) => {
            let mut changed = Vec::new();
            texts::change_case(*case, &constant_text(&parts[0])?, &mut changed);
            Some(changed)
        }
        _ => None,
    }
}

impl Compiler<'_> {
    /// Emits `LIKE`, `HAS_PART` with its `place`, or the `MATCH` of a regular expression.
    pub(super) fn emit_match(&mut self, operation: u32, place: u32, parts: &[Expr]) -> Result<()> {
        let (text, case) = match &parts[0] {
            Expr::Function(case @ LOWER..=FOLD_CASE, _, inner) => (&inner[0], *case),
            text => (text, 0),
        };
        let search = match (operation, &parts[1], constant_text(&parts[1])) {
            (MATCH, Expr::Text(expression), _) => Search::Regex(compile(expression)?),
            (MATCH, ..) => return needs_a_constant("regexp_matches"),
            (HAS_PART, _, Some(part)) => Search::of_part(place, &part),
            // Only with a change of case does the GPU make sure that the text is UTF-8.
            (LIKE, _, Some(pattern)) if case != 0 || !pattern.contains(&b'_') => {
                Search::of_like(&pattern)
            }
            _ => {
                self.emit(&parts[0], Kind::Text)?;
                self.emit(&parts[1], Kind::Text)?;
                self.push(operation, 0, 0, place);
                return Ok(());
            }
        };
        self.emit(text, Kind::Text)?;
        self.push(MATCH, 0, self.programs.matchers.len() as u32, case);
        self.programs.matchers.push(Matcher { search, states: Arc::default() });
        Ok(())
    }
}
