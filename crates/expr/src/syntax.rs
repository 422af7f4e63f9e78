//! From text to [`Expr`], by way of sqlparser. `in` and `between` become comparisons here.

use column::{Cell, Error, Names, Result, quoted};
use sqlparser::ast::{self, BinaryOperator, FunctionArg, FunctionArgExpr, UnaryOperator};
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::Expr;
use super::functions::{call, kind_named};
use super::mistakes::{self, OPERATOR_WORDS};
use crate::layout::*;

const MOST_TOKENS: usize = 10_000;
/// How deep operations may lie, as in a sum of this many columns.
const MOST_DEPTH: usize = 256;
/// How deep parentheses may lie.
const MOST_NESTING: usize = 40;
/// The parser takes a level for each operation and each parenthesis, and a few of its own.
const MOST_RECURSION: usize = MOST_DEPTH + MOST_NESTING + 4;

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
    let Parsed { expr, alias, tree } =
        read(text, names).map_err(|cause| unreadable(text, cause))?;
    if let Some((cause, mut spelling)) = tree.and_then(|tree| mistakes::find(tree, names)) {
        if let Some(alias) = alias {
            spelling += &format!(" as {}", spelled(&alias));
        }
        let text = quoted(text.trim().as_bytes());
        return Err(Error::Usage(format!("in {text}, {cause}; write `{spelling}`")));
    }
    Ok((expr, alias))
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
    let mut parser = Parser::new(&GenericDialect)
        .with_recursion_limit(MOST_RECURSION)
        .with_tokens(tokenize(text, names)?);
    let tree = parser.parse_expr().map_err(describe)?;
    let mut alias = None;
    if parser.parse_keyword(Keyword::AS) {
        alias = Some(parser.parse_identifier().map_err(describe)?.value);
    }
    match parser.next_token().token {
        Token::EOF => Ok(Parsed { expr: convert(&tree, names, 0)?, alias, tree: Some(tree) }),
        token => Err(format!("{token} is out of place; a name with spaces needs double quotes")),
    }
}

fn too_deep() -> String {
    format!("it chains more than {MOST_DEPTH} operations")
}

/// How deep the deepest parentheses lie.
fn nesting(tokens: &[Token]) -> usize {
    let mut depth = 0usize;
    let mut deepest = 0;
    for token in tokens {
        match token {
            Token::LParen => depth += 1,
            Token::RParen => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

fn describe(error: ParserError) -> String {
    match error {
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => cause
            .replace("EOF", "the end")
            .replace("Expected:", "expected")
            .replace("found:", "found"),
        ParserError::RecursionLimitExceeded => too_deep(),
    }
}

/// Splits text into tokens, and quotes the column names that SQL would take for its own words.
fn tokenize(text: &str, names: &Names) -> Result<Vec<Token>, String> {
    let tokens = Tokenizer::new(&GenericDialect, text).tokenize();
    let mut tokens = tokens.map_err(|error| error.message.to_lowercase())?;
    let is_comment = |token: &Token| matches!(token, Token::Whitespace(space) if !space.to_string().trim().is_empty());
    if tokens.iter().any(is_comment) {
        let cause = "`--` and `/*` start comments in SQL; leave out a comment, and write `- -` for \
                     two minus signs";
        return Err(cause.into());
    }
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    if tokens.len() > MOST_TOKENS {
        return Err(format!("it has more than {MOST_TOKENS} words and signs"));
    }
    if nesting(&tokens) > MOST_NESTING {
        return Err(format!("its parentheses nest more than {MOST_NESTING} deep"));
    }
    let is_keyword =
        |token: &Token, keyword| matches!(token, Token::Word(word) if word.keyword == keyword);
    let has_case = tokens.iter().any(|token| is_keyword(token, Keyword::WHEN));
    for at in 0..tokens.len() {
        // A column may be called `date` or `end`, so the words around tell which is meant.
        let (before, after) = (tokens.get(at.wrapping_sub(1)), tokens.get(at + 1));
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

fn convert(tree: &ast::Expr, names: &Names, depth: usize) -> Result<Expr, String> {
    use ast::Expr as Sql;
    const WHOLE: ast::CeilFloorKind =
        ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
    if depth > MOST_DEPTH {
        return Err(too_deep());
    }
    let inner = |tree| convert(tree, names, depth + 1);
    let negated_if = |negated, expr: Expr| if negated { expr.unary(NOT) } else { expr };
    let unsupported = || format!("`{tree}` is not supported");
    Ok(match tree {
        Sql::Identifier(name) => Expr::Column(name.value.clone()),
        Sql::CompoundIdentifier(parts) => {
            path_to(&Vec::from_iter(parts.iter().map(|part| part.value.as_str())), names)
        }
        Sql::CompoundFieldAccess { root, access_chain } => {
            if depth + access_chain.len() > MOST_DEPTH {
                return Err(too_deep());
            }
            let mut value = inner(root)?;
            for access in access_chain {
                let key = match access {
                    ast::AccessExpr::Dot(Sql::Identifier(name)) => Expr::Text(name.value.clone()),
                    ast::AccessExpr::Subscript(ast::Subscript::Index { index }) => inner(index)?,
                    _ => return Err(unsupported()),
                };
                value = Expr::Function(MEMBER, 0, vec![value, key]);
            }
            value
        }
        Sql::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. })
            if digits.bytes().all(|byte| byte.is_ascii_digit())
                && digits.trim_start_matches('0').len() > column::MOST_DIGITS as usize =>
        {
            return Err(format!(
                "{digits} has more than 38 digits; quote it to compare text, or add e0 for the nearest double"
            ));
        }
        Sql::Value(literal) => literal_of(&literal.value).ok_or_else(unsupported)?,
        // Parentheses are no operation, and have their own limit.
        Sql::Nested(tree) => convert(tree, names, depth)?,
        Sql::UnaryOp { op: UnaryOperator::Plus, expr: tree } => inner(tree)?,
        Sql::UnaryOp { op: UnaryOperator::Minus, expr } => match inner(expr)? {
            Expr::Number(number) => Expr::Number(number.unary(NEGATE)),
            Expr::Wide(digits) if digits == i64::MIN.unsigned_abs().to_string() => {
                Expr::Number(column::Number::integer(i64::MIN))
            }
            other => other.unary(NEGATE),
        },
        Sql::UnaryOp { op: UnaryOperator::Not, expr } => inner(expr)?.unary(NOT),
        Sql::IsNull(tree) => inner(tree)?.unary(IS_MISSING),
        Sql::IsNotNull(tree) => inner(tree)?.unary(IS_MISSING).unary(NOT),
        Sql::BinaryOp { left, op: BinaryOperator::StringConcat, right } => {
            Expr::Function(CONCATENATE, 0, vec![inner(left)?, inner(right)?])
        }
        Sql::Like { negated, any: false, expr, pattern, escape_char: None } => {
            negated_if(*negated, Expr::Function(LIKE, 0, vec![inner(expr)?, inner(pattern)?]))
        }
        Sql::ILike { negated, any: false, expr, pattern, escape_char: None } => {
            let sides = [inner(expr)?, inner(pattern)?].map(|side| side.function(FOLD_CASE, 0));
            negated_if(*negated, Expr::Function(LIKE, 0, sides.into()))
        }
        Sql::Case { operand, conditions, else_result, .. } => {
            let tested = operand.as_deref().map(|tree| inner(tree)?.repeatable()).transpose()?;
            let mut parts = vec![else_result.as_deref().map_or(Ok(Expr::NULL), inner)?];
            for ast::CaseWhen { condition, result } in conditions.iter().rev() {
                let equal =
                    |condition, tested: &Expr| tested.clone().binary(TEST, EQUAL, condition);
                parts.extend([tested.iter().fold(inner(condition)?, equal), inner(result)?]);
            }
            Expr::Function(CHOOSE, 0, parts)
        }
        Sql::Cast {
            kind: ast::CastKind::Cast | ast::CastKind::DoubleColon,
            expr,
            data_type,
            format: None,
        } => Expr::Cast(kind_named(&data_type.to_string())?, inner(expr)?.into()),
        Sql::TypedString(ast::TypedString { data_type, value, .. }) => Expr::Cast(
            kind_named(&data_type.to_string())?,
            literal_of(&value.value).ok_or_else(unsupported)?.into(),
        ),
        Sql::Floor { expr, field: WHOLE } => call("floor", vec![inner(expr)?])?,
        Sql::Ceil { expr, field: WHOLE } => call("ceil", vec![inner(expr)?])?,
        Sql::Extract { field, expr, .. } => {
            call(&field.to_string().to_lowercase(), vec![inner(expr)?])?
        }
        Sql::Trim { expr, trim_where: None, trim_what: None, trim_characters: None } => {
            call("trim", vec![inner(expr)?])?
        }
        Sql::Substring { substring_from: None, substring_for: Some(_), .. } => {
            return Err(unsupported());
        }
        Sql::Substring { expr, substring_from, substring_for, .. } => {
            let parts = [expr].into_iter().chain(substring_from).chain(substring_for);
            call("substr", parts.map(|tree| inner(tree)).collect::<Result<_, _>>()?)?
        }
        Sql::BinaryOp { op, .. } if ["&&", "&", "|"].contains(&op.to_string().as_str()) => {
            return Err(format!("`{op}` is not supported; `and` and `or` join tests"));
        }
        Sql::BinaryOp { left, op, right } => {
            let (operation, test) = operation_of(op).ok_or(format!("`{op}` is not supported"))?;
            inner(left)?.binary(operation, test, inner(right)?)
        }
        Sql::Between { expr, negated, low, high } => {
            let value = inner(expr)?.repeatable()?;
            let above = value.clone().binary(TEST, GREATER | EQUAL, inner(low)?);
            negated_if(
                *negated,
                above.binary(AND, 0, value.binary(TEST, LESS | EQUAL, inner(high)?)),
            )
        }
        Sql::In { expr, target: ast::InTarget::List(list), negated, global: false } => {
            let value = inner(expr)?.repeatable()?;
            let equal = |item| Ok(value.clone().binary(TEST, EQUAL, inner(item)?));
            negated_if(*negated, any_of(list.iter().map(equal).collect::<Result<_, String>>()?))
        }
        Sql::Function(_) if names.find(&tree.to_string()).is_some() => {
            Expr::Column(tree.to_string())
        }
        Sql::Function(function) => {
            let ast::FunctionArguments::List(list) = &function.args else {
                return Err(unsupported());
            };
            let (mut arguments, mut plain) = (Vec::new(), Vec::new());
            for argument in &list.args {
                match argument {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(tree)) => {
                        arguments.push(inner(tree)?)
                    }
                    FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if list.args.len() == 1 => {}
                    _ => return Err(unsupported()),
                }
                plain.push(argument.to_string());
            }
            let (name, plain) = (function.name.to_string(), plain.join(", "));
            // Anything more, such as `filter` or `over`, would change the meaning.
            match function.to_string().strip_prefix(&name) {
                Some(rest) if rest == format!("({plain})") => {
                    call(&name.to_lowercase(), arguments)?
                }
                Some(rest)
                    if name.eq_ignore_ascii_case("count")
                        && arguments.len() == 1
                        && rest == format!("(DISTINCT {plain})") =>
                {
                    Expr::Call(Expr::COUNT_DISTINCT.into(), arguments)
                }
                _ => return Err(unsupported()),
            }
        }
        _ => return Err(unsupported()),
    })
}

/// What `a.b.c` means. A column's own name may have points, so the longest that there is counts, and
/// the rest are members.
fn path_to(parts: &[&str], names: &Names) -> Expr {
    let is_column = |&count: &usize| names.find(&parts[..count].join(".")).is_some();
    let count = (1..=parts.len())
        .rfind(is_column)
        .filter(|_| parts.len() <= MOST_DEPTH)
        .unwrap_or(parts.len());
    let member =
        |value, name: &&str| Expr::Function(MEMBER, 0, vec![value, Expr::Text(name.to_string())]);
    parts[count..].iter().fold(Expr::Column(parts[..count].join(".")), member)
}

/// A balanced tree of `or`, so that a long list is not a deep one.
fn any_of(mut tests: Vec<Expr>) -> Expr {
    if tests.len() <= 1 {
        return tests.pop().unwrap_or(Expr::Truth(false));
    }
    let second_half = tests.split_off(tests.len() / 2);
    any_of(tests).binary(OR, 0, any_of(second_half))
}

fn literal_of(value: &ast::Value) -> Option<Expr> {
    Some(match value {
        ast::Value::Number(digits, false) => match Cell::parse(digits.as_bytes()) {
            Cell::Number(number) if Notation::PLAIN.wide(digits.as_bytes(), number).is_some() => {
                Expr::Wide(digits.clone())
            }
            Cell::Number(number) => Expr::Number(number),
            _ => return None,
        },
        ast::Value::SingleQuotedString(text) => Expr::Text(text.clone()),
        ast::Value::Boolean(holds) => Expr::Truth(*holds),
        ast::Value::Null => Expr::NULL,
        _ => return None,
    })
}

fn operation_of(operator: &BinaryOperator) -> Option<(u32, u32)> {
    Some(match operator {
        BinaryOperator::Plus => (ADD, 0),
        BinaryOperator::Minus => (SUBTRACT, 0),
        BinaryOperator::Multiply => (MULTIPLY, 0),
        BinaryOperator::Divide => (DIVIDE, 0),
        BinaryOperator::Modulo => (REMAINDER, 0),
        BinaryOperator::And => (AND, 0),
        BinaryOperator::Or => (OR, 0),
        BinaryOperator::Lt => (TEST, LESS),
        BinaryOperator::LtEq => (TEST, LESS | EQUAL),
        BinaryOperator::Eq => (TEST, EQUAL),
        BinaryOperator::NotEq => (TEST, LESS | GREATER),
        BinaryOperator::GtEq => (TEST, GREATER | EQUAL),
        BinaryOperator::Gt => (TEST, GREATER),
        _ => return None,
    })
}
