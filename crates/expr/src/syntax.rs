//! From the text of one expression to sqlparser's tree, with the names of one table.

use column::{Error, Names, Result, quoted};
use sqlparser::ast;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::Expr;
use super::convert::{MOST_DEPTH, Resolver, convert, too_deep};
use super::dialect::Dialect;
use super::mistakes::{self, OPERATOR_WORDS};

const MOST_TOKENS: usize = 50_000;
/// How deep parentheses may lie.
const MOST_NESTING: usize = 40;
/// The parser takes a level for each operation and each parenthesis, and a few of its own.
pub const MOST_RECURSION: usize = MOST_DEPTH + MOST_NESTING + 4;

/// Trees are walked and freed by recursion, and this holds the deepest that the limits allow.
const STACK_BYTES: usize = 64 << 20;

/// Runs work on a parser's tree with a stack that is deep enough, whatever thread calls. Only the part
/// that is used takes memory.
pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, work)
}

/// Parses one expression over columns with these names.
pub fn parse(text: &str, names: &Names) -> Result<Expr> {
    match parse_aliased(text, names)? {
        (expr, None) => Ok(expr),
        (_, Some(_)) => Err(unreadable(text, "`as` has no use here".into())),
    }
}

fn unreadable(text: &str, cause: String) -> Error {
    Error::Usage(format!("cannot read the expression {}: {cause}", quoted(text.trim().as_bytes())))
}

/// A column's name as it stands in an expression.
pub fn spelled(name: &str) -> String {
    let is_word = name.starts_with(char::is_alphabetic)
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    let reserved =
        "and as between case distinct else false ilike in is like not null or then true when";
    if is_word && !reserved.split(' ').any(|word| word.eq_ignore_ascii_case(name)) {
        name.into()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

/// Parses an expression, and the name that `as` gives it.
pub(super) fn parse_aliased(text: &str, names: &Names) -> Result<(Expr, Option<String>)> {
    let Parsed { expr, alias, tree } = read(text, names)
        .map_err(|cause| unreadable(text, with_quoting_hint(cause, text, names)))?;
    if let Some((cause, mut spelling)) = tree.and_then(|tree| mistakes::find(tree, names)) {
        if let Some(alias) = alias {
            spelling += &format!(" as {}", spelled(&alias));
        }
        let text = quoted(text.trim().as_bytes());
        return Err(Error::Usage(format!("in {text}, {cause}; write `{spelling}`")));
    }
    Ok((expr, alias))
}

/// Adds to the cause of a fault that a column's name needs quotes, as in `mean(Body Mass (g))`.
fn with_quoting_hint(cause: String, text: &str, names: &Names) -> String {
    let lacks_quotes = |name: &&String| {
        let has_letter = name.contains(char::is_alphabetic);
        has_letter && text.contains(*name) && !text.contains(&spelled(name))
    };
    // A name such as `in` may well be meant as SQL's word.
    let is_no_word = |name: &&String| !name.chars().all(char::is_alphabetic);
    match names.all().iter().filter(lacks_quotes).filter(is_no_word).max_by_key(|name| name.len()) {
        Some(name) if !cause.contains("quotes") => {
            format!("{cause}; the column's name needs double quotes: {}", quoted(name.as_bytes()))
        }
        _ => cause,
    }
}

/// The same for an expression that a file holds. It keeps its meaning in SQL, whatever was meant.
pub fn parse_stored(text: &str, names: &Names) -> Result<(Expr, Option<String>)> {
    let Parsed { expr, alias, .. } = read(text, names).map_err(|cause| unreadable(text, cause))?;
    Ok((expr, alias))
}

struct Parsed {
    expr: Expr,
    alias: Option<String>,
    /// The expression as it was typed, unless it is just a name or `*`.
    tree: Option<ast::Expr>,
}

fn read(text: &str, names: &Names) -> Result<Parsed, String> {
    if names.find(text).is_some() {
        return Ok(Parsed { expr: Expr::Column(text.trim().into()), alias: None, tree: None });
    }
    if text.trim() == "*" {
        return Ok(Parsed { expr: Expr::Everything, alias: None, tree: None });
    }
    let tokens = tokenize(text, names)?;
    // A tree has fewer levels than tokens, and any thread's stack holds so many.
    match tokens.len() <= MOST_DEPTH {
        true => read_tokens(tokens, names),
        false => with_deep_stack(|| read_tokens(tokens, names)),
    }
}

fn read_tokens(tokens: Vec<Token>, names: &Names) -> Result<Parsed, String> {
    let mut parser = Parser::new(&Dialect).with_recursion_limit(MOST_RECURSION).with_tokens(tokens);
    let tree = parser.parse_expr().map_err(describe)?;
    let mut alias = None;
    if parser.parse_keyword(Keyword::AS) {
        alias = Some(parser.parse_identifier().map_err(describe)?.value);
    }
    match parser.next_token().token {
        Token::EOF => {
            Ok(Parsed { expr: convert(&tree, &mut &*names, 0)?, alias, tree: Some(tree) })
        }
        token => Err(format!("{token} is out of place; a name with spaces needs double quotes")),
    }
}

/// Refuses tokens that are too many, or whose parentheses lie too deep, before they are parsed.
pub fn check_size<'a>(tokens: impl ExactSizeIterator<Item = &'a Token>) -> Result<(), String> {
    if tokens.len() > MOST_TOKENS {
        return Err(format!("it has more than {MOST_TOKENS} words and signs"));
    }
    let mut depth = 0usize;
    for token in tokens {
        match token {
            Token::LParen => depth += 1,
            Token::RParen => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MOST_NESTING {
            return Err(format!("its parentheses nest more than {MOST_NESTING} deep"));
        }
    }
    Ok(())
}

/// A fault of the parser, in plain words.
pub fn describe(error: ParserError) -> String {
    match error {
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => cause
            .replace(
                "No infix parser for token Overlap",
                "`&&` is not supported; `and` and `or` join tests",
            )
            .replace("No infix parser for token", "there is no operator")
            .replace("EOF", "the end")
            .replace("Expected:", "expected")
            .replace("found:", "found"),
        ParserError::RecursionLimitExceeded => too_deep(),
    }
}

/// Splits text into tokens, and quotes the column names that SQL would take for its own words.
fn tokenize(text: &str, names: &Names) -> Result<Vec<Token>, String> {
    let tokens = Tokenizer::new(&Dialect, text).tokenize();
    let mut tokens = tokens.map_err(|error| error.message.to_lowercase())?;
    let is_comment = |token: &Token| matches!(token, Token::Whitespace(space) if !space.to_string().trim().is_empty());
    if tokens.iter().any(is_comment) {
        let cause = "`--` and `/*` start comments in SQL; leave out a comment, and write `- -` for \
                     two minus signs";
        return Err(cause.into());
    }
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    check_size(tokens.iter())?;
    let is_keyword =
        |token: &Token, keyword| matches!(token, Token::Word(word) if word.keyword == keyword);
    let has_case = tokens.iter().any(|token| is_keyword(token, Keyword::WHEN));
    for at in 0..tokens.len() {
        // A column may be called `date` or `end`, so the words around tell which is meant.
        let before = tokens.get(at.wrapping_sub(1));
        let after = tokens.get(at + 1);
        let follows_value = |token: &Token| match token {
            Token::Word(word) => {
                !OPERATOR_WORDS.contains(&word.keyword)
                    && ![Keyword::CASE, Keyword::DISTINCT].contains(&word.keyword)
                    || [Keyword::NULL, Keyword::TRUE, Keyword::FALSE].contains(&word.keyword)
            }
            other => {
                matches!(other, Token::Number(..) | Token::SingleQuotedString(_) | Token::RParen)
            }
        };
        let is_called = matches!(after, Some(Token::LParen | Token::SingleQuotedString(_)))
            || before.is_some_and(|token| {
                *token == Token::DoubleColon
                    || is_keyword(token, Keyword::INTERVAL) && names.find("interval").is_none()
                    || is_keyword(token, Keyword::AS)
                    || follows_value(token)
            })
            || after.is_some_and(|token| is_keyword(token, Keyword::FROM))
                && at > 1
                && is_keyword(&tokens[at - 2], Keyword::EXTRACT)
            || has_case && is_keyword(&tokens[at], Keyword::CASE);
        let is_called = is_called
            || is_keyword(&tokens[at], Keyword::DISTINCT) && matches!(after, Some(Token::Word(_)));
        if let Token::Word(word) = &mut tokens[at]
            && !is_called
            && !OPERATOR_WORDS.contains(&word.keyword)
            && names.find(&word.value).is_some()
        {
            word.keyword = Keyword::NoKeyword;
        }
    }
    Ok(tokens)
}

impl Resolver for &Names {
    type Error = String;

    fn resolve(&mut self, tree: &ast::Expr, _: usize) -> Result<Option<Expr>, String> {
        Ok(match tree {
            ast::Expr::Identifier(name) => Some(Expr::Column(name.value.clone())),
            ast::Expr::CompoundIdentifier(parts) => {
                Some(path_to(&Vec::from_iter(parts.iter().map(|part| part.value.as_str())), self))
            }
            ast::Expr::Function(_) if self.find(&tree.to_string()).is_some() => {
                Some(Expr::Column(tree.to_string()))
            }
            _ => None,
        })
    }
}

/// What `a.b.c` means. A column's own name may have points, so the longest that there is counts, and
/// the rest are members.
fn path_to(parts: &[&str], names: &Names) -> Expr {
    let is_column = |&count: &usize| names.find(&parts[..count].join(".")).is_some();
    let count = if parts.len() <= MOST_DEPTH {
        (1..=parts.len()).rfind(is_column).unwrap_or(parts.len())
    } else {
        parts.len()
    };
    parts[count..]
        .iter()
        .fold(Expr::Column(parts[..count].join(".")), |value, name| value.member(name))
}
