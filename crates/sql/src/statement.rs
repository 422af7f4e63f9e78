//! Splits text into statements, and parses each. sqlparser reads the queries within them.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use expr::{Dialect, MOST_RECURSION, check_size, with_deep_stack};
use sqlparser::ast::{self, Ident};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{IsOptional, Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::fault::{Fault, Result};

/// One statement, parsed.
#[derive(Debug, Clone)]
pub struct Statement(pub(crate) Action);

/// A query as the parser gives it. It may be too deep to free on any thread's own stack.
#[derive(Debug)]
pub struct Tree(Option<Box<ast::Query>>);

impl Tree {
    fn parse(parser: &mut Parser<'_>) -> std::result::Result<Arc<Self>, ParserError> {
        Ok(Arc::new(Self(Some(parser.parse_query()?))))
    }
}

impl Deref for Tree {
    type Target = ast::Query;

    fn deref(&self) -> &ast::Query {
        self.0.as_ref().expect("only its end takes it")
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        with_deep_stack(|| drop(self.0.take()));
    }
}

#[derive(Debug, Clone)]
pub enum Action {
    Query(Arc<Tree>),
    Describe(Arc<Tree>),
    ShowTables,
    Explain { query: Arc<Tree>, analyzes: bool },
    Copy(Arc<Tree>, CopyTarget),
    Create(Creation),
    Drop { name: Ident, may_be_absent: bool },
}

/// A new table or view.
#[derive(Debug, Clone)]
pub struct Creation {
    pub name: Ident,
    /// New names for the first columns.
    pub columns: Vec<Ident>,
    pub query: Arc<Tree>,
    pub is_view: bool,
    pub replaces: bool,
    pub may_exist: bool,
}

/// The file that `copy … to` writes.
#[derive(Debug, Clone, Default)]
pub struct CopyTarget {
    /// Where it is.
    pub path: PathBuf,
    /// The name of its format, if its extension is not to say.
    pub format: Option<String>,
    /// The name of Parquet's codec.
    pub compression: Option<String>,
}

impl Statement {
    /// Parses statements with semicolons between them.
    pub fn parse_all(text: &str) -> column::Result<Vec<Self>> {
        let tokens = tokenize(text)?;
        let mut statements = Vec::new();
        for own in tokens.split(|token| token.token == Token::SemiColon) {
            if let Some(last) = own.last() {
                // The parser has no place for the end.
                let action =
                    with_deep_stack(|| parse(own)).map_err(|fault| fault.at(last.span.end))?;
                statements.push(Self(action));
            }
        }
        Ok(statements)
    }

    /// Whether text ends a statement, so that a prompt need not wait for another line.
    pub fn is_complete(text: &str) -> bool {
        match tokenize(text) {
            Ok(tokens) => tokens.last().is_none_or(|last| last.token == Token::SemiColon),
            // A quote or a comment is still open.
            Err(_) => false,
        }
    }

    /// Whether it gives rows to its caller.
    pub fn has_rows(&self) -> bool {
        matches!(
            self.0,
            Action::Query(_) | Action::Describe(_) | Action::ShowTables | Action::Explain { .. }
        )
    }

    /// The file for its rows, if it is `copy … to`.
    pub fn copy_target(&self) -> Option<&CopyTarget> {
        let Action::Copy(_, target) = &self.0 else { return None };
        Some(target)
    }
}

/// The tokens, without spaces and comments.
fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    // Editors on Windows save a byte order mark.
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let tokens = Tokenizer::new(&Dialect, text).tokenize_with_location();
    let mut tokens =
        tokens.map_err(|error| Fault::from(error.message.to_lowercase()).at(error.location))?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    Ok(tokens)
}

fn keyword_of(token: &TokenWithSpan) -> Keyword {
    match &token.token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

/// The parser knows `asof` only in another dialect's form. It does know `global` before any join,
/// which means nothing here, so that stands in.
fn respell_asof(tokens: &mut [TokenWithSpan]) -> Result<()> {
    use Keyword::{ASOF, FULL, GLOBAL, INNER, JOIN, LEFT, RIGHT};
    for at in 1..tokens.len() {
        if ![JOIN, LEFT, RIGHT, FULL, INNER].contains(&keyword_of(&tokens[at])) {
            continue;
        }
        let before = &mut tokens[at - 1];
        match keyword_of(before) {
            ASOF => before.token = Token::make_keyword("GLOBAL"),
            GLOBAL => return Err(Fault::unsupported("`global join`").at(before.span.start)),
            _ => {}
        }
    }
    Ok(())
}

/// Refuses by name those of DuckDB's clauses that the parser would only stumble on.
fn refuse_unknown_clauses(tokens: &[TokenWithSpan]) -> Result<()> {
    use Keyword::{EXCLUDE, FOLLOWING, LIMIT, PERCENT, PRECEDING, ROW, SAMPLE, TABLESAMPLE, USING};
    for (at, token) in tokens.iter().enumerate() {
        let is_word = |ahead: usize, word| tokens.get(at + ahead).map(keyword_of) == Some(word);
        let is_percent_sign =
            |ahead: usize| tokens.get(at + ahead).is_some_and(|own| own.token == Token::Mod);
        let is_count = |ahead: usize| {
            tokens.get(at + ahead).is_some_and(|own| matches!(own.token, Token::Number(..)))
        };
        let clause = match keyword_of(token) {
            USING if is_word(1, SAMPLE) => "`using sample`",
            TABLESAMPLE if is_count(1) => "`tablesample`",
            LIMIT if is_count(1) && (is_word(2, PERCENT) || is_percent_sign(2) && !is_count(3)) => {
                "a limit in percent"
            }
            ROW | PRECEDING | FOLLOWING if is_word(1, EXCLUDE) => "`exclude` in a window's frame",
            _ => continue,
        };
        return Err(Fault::unsupported(clause).at(token.span.start));
    }
    Ok(())
}

/// The parser takes `from t` alone, but wants a `select` before any `where` or the like.
fn with_selects(tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    use Keyword::{EXCEPT, FROM, GROUP, HAVING, INTERSECT, QUALIFY, SELECT, UNION, WHERE, WINDOW};
    let mut completed = Vec::new();
    // For each open parenthesis, whether its query has begun with `from` or with `select`.
    let mut starts = vec![None];
    for token in tokens {
        let start = starts.last_mut().expect("the outermost stays");
        match (keyword_of(token), *start) {
            (SELECT, _) => *start = Some(SELECT),
            (FROM, None) => *start = Some(FROM),
            (UNION | INTERSECT | EXCEPT, _) => *start = None,
            (WHERE | GROUP | HAVING | QUALIFY | WINDOW, Some(FROM))
                if completed
                    .last()
                    .is_some_and(|last: &TokenWithSpan| last.token != Token::Period) =>
            {
                *start = Some(SELECT);
                for added in [Token::make_keyword("SELECT"), Token::Mul] {
                    completed.push(TokenWithSpan::new(added, token.span));
                }
            }
            _ => {}
        }
        match token.token {
            Token::LParen => starts.push(None),
            Token::RParen if starts.len() > 1 => drop(starts.pop()),
            _ => {}
        }
        completed.push(token.clone());
    }
    completed
}

fn parser_of(tokens: Vec<TokenWithSpan>) -> Parser<'static> {
    Parser::new(&Dialect).with_recursion_limit(MOST_RECURSION).with_tokens_with_locations(tokens)
}

fn parse(tokens: &[TokenWithSpan]) -> Result<Action> {
    let start = tokens[0].span.start;
    check_size(tokens.iter().map(|token| &token.token))
        .map_err(|cause| Fault::from(format!("cannot read the statement: {cause}")).at(start))?;
    refuse_unknown_clauses(tokens)?;
    let mut tokens = with_selects(tokens);
    respell_asof(&mut tokens)?;
    let mut parser = parser_of(tokens);

    let action = if starts_query(&parser) {
        Action::Query(Tree::parse(&mut parser)?)
    } else {
        let first = parser.next_token();
        match keyword_of(&first) {
            Keyword::DESCRIBE | Keyword::DESC => Action::Describe(query_or_table(&mut parser)?),
            Keyword::SHOW => {
                parser.expect_keyword_is(Keyword::TABLES)?;
                Action::ShowTables
            }
            Keyword::EXPLAIN => {
                let analyzes = parser.parse_keyword(Keyword::ANALYZE);
                Action::Explain { query: Tree::parse(&mut parser)?, analyzes }
            }
            Keyword::COPY => copy(&mut parser)?,
            Keyword::CREATE => Action::Create(creation(&mut parser)?),
            Keyword::DROP => {
                parser.expect_one_of_keywords(&[Keyword::TABLE, Keyword::VIEW])?;
                let may_be_absent = parser.parse_keywords(&[Keyword::IF, Keyword::EXISTS]);
                Action::Drop { name: parser.parse_identifier()?, may_be_absent }
            }
            Keyword::PIVOT => {
                let cause = "write a pivot as `from t pivot (sum(x) for key in ('a', 'b'))`";
                return Err(Fault::from(cause).at(start));
            }
            _ => {
                let cause = format!(
                    "`{first}` is not supported; a statement starts with select, from, with, values, \
                     create, drop, copy, show, describe or explain"
                );
                return Err(Fault::from(cause).at(start));
            }
        }
    };
    let next = parser.next_token();
    if next.token != Token::EOF {
        return Err(Fault::from(format!("`{next}` is out of place")).at(next.span.start));
    }
    Ok(action)
}

fn starts_query(parser: &Parser<'_>) -> bool {
    use Keyword::{FROM, SELECT, VALUES, WITH};
    let next = parser.peek_token_ref();
    next.token == Token::LParen || [SELECT, FROM, WITH, VALUES].contains(&keyword_of(next))
}

/// A query, or a table as the query for all its rows.
fn query_or_table(parser: &mut Parser<'_>) -> std::result::Result<Arc<Tree>, ParserError> {
    if starts_query(parser) {
        return Tree::parse(parser);
    }
    let mut tokens = vec![TokenWithSpan::wrap(Token::make_keyword("FROM"))];
    while parser.peek_token_ref().token != Token::EOF && !parser.peek_keyword(Keyword::TO) {
        tokens.push(parser.next_token());
    }
    let mut inner = parser_of(tokens);
    let query = Tree::parse(&mut inner)?;
    inner.expect_token(&Token::EOF)?;
    Ok(query)
}

/// What follows `copy`.
fn copy(parser: &mut Parser<'_>) -> Result<Action> {
    let query = query_or_table(parser)?;
    parser.expect_keyword_is(Keyword::TO)?;
    let path = parser.parse_literal_string()?.into();
    let mut target = CopyTarget { path, ..CopyTarget::default() };
    let _ = parser.parse_keyword(Keyword::WITH);
    if !parser.consume_token(&Token::LParen) {
        return Ok(Action::Copy(query, target));
    }
    loop {
        let name = parser.parse_identifier()?;
        let value = match parser.peek_token_ref().token {
            Token::Comma | Token::RParen => "true".into(),
            _ => parser.next_token().to_string().trim_matches('\'').to_lowercase(),
        };
        match (&*name.value.to_lowercase(), &*value) {
            ("format", _) => target.format = Some(value),
            ("compression", _) => target.compression = Some(value),
            // Delimited text always has its names.
            ("header", "true" | "1") => {}
            _ => {
                let option = format_args!("the option `{name} {value}` of `copy`");
                return Err(Fault::unsupported(option).at(name.span.start));
            }
        }
        if !parser.consume_token(&Token::Comma) {
            parser.expect_token(&Token::RParen)?;
            return Ok(Action::Copy(query, target));
        }
    }
}

/// What follows `create`.
fn creation(parser: &mut Parser<'_>) -> Result<Creation> {
    let replaces = parser.parse_keywords(&[Keyword::OR, Keyword::REPLACE]);
    // All tables end with their session.
    let _ = parser.parse_one_of_keywords(&[Keyword::TEMP, Keyword::TEMPORARY]);
    let kind = parser.expect_one_of_keywords(&[Keyword::TABLE, Keyword::VIEW])?;
    let may_exist = parser.parse_keywords(&[Keyword::IF, Keyword::NOT, Keyword::EXISTS]);
    let name = parser.parse_identifier()?;
    let columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false);
    let (Ok(columns), true) = (columns, parser.parse_keyword(Keyword::AS)) else {
        let cause = "a table or a view is made of a query, as in `create table t as select …`";
        return Err(Fault::from(cause).at(name.span.start));
    };
    let query = Tree::parse(parser)?;
    Ok(Creation { name, columns, query, is_view: kind == Keyword::VIEW, replaces, may_exist })
}
