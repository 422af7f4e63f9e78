//! The names that a command uses. They settle what a file leaves open: whether its first row is a
//! header, and whether its spaces delimit.

use std::collections::BTreeSet;

use column::names::loosen;
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer};

/// Whatever in a command's expressions could be a column's name.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Mentions(BTreeSet<String>);

impl Mentions {
    /// Adds a column's name.
    pub fn add_name(&mut self, name: &str) {
        if !name.trim().is_empty() {
            self.0.insert(loosen(name));
        }
    }

    /// Adds the names in a list of expressions.
    pub fn add_expressions(&mut self, text: &str) {
        // An item of a list needs no quotes, even if it is `2024` or `unit price`.
        for item in text.split(',') {
            self.add_name(item);
        }
        // Text that cannot be read gets its error when it is parsed.
        let mut tokens = Tokenizer::new(&GenericDialect, text).tokenize().unwrap_or_default();
        tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
        for (at, token) in tokens.iter().enumerate() {
            let Token::Word(word) = token else { continue };
            let is_function = tokens.get(at + 1) == Some(&Token::LParen);
            let is_alias =
                matches!(&tokens[..at], [.., Token::Word(before)] if before.keyword == Keyword::AS);
            if !is_function && !is_alias {
                self.add_name(&word.value);
            }
        }
    }

    /// Adds the names in the braces of a template.
    pub fn add_template(&mut self, template: &str) {
        for (name, _) in template.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
            self.add_name(name);
        }
    }

    /// Adds all that another has.
    pub fn add_all(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// Whether a name is among them.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&loosen(name))
    }

    /// Those that a table of so many columns has if it has no header: `c1`, `c2` and so on.
    pub(super) fn numbered(&self, columns: usize) -> impl Iterator<Item = &str> {
        let is_numbered = move |name: &&str| {
            let number = name.strip_prefix('c').and_then(|digits| digits.parse().ok());
            number.is_some_and(|number| {
                (1..=columns).contains(&number) && *name == format!("c{number}")
            })
        };
        self.0.iter().map(String::as_str).filter(is_numbered)
    }
}
