//! From sqlparser's tree to an [`Expr`]. `in` and `between` become comparisons here.

use column::{Cell, Kind, Number};
use sqlparser::ast::{self, BinaryOperator, UnaryOperator};

use crate::Expr;
use crate::functions::forms::native;
use crate::functions::{call, is_aggregate, kind_named};
use crate::interval::Interval;
use crate::layout::*;
use crate::typed_call::TypedCall;

/// How deep operations may lie, as in a sum of this many columns.
pub const MOST_DEPTH: usize = 256;

/// Knows what the names in an expression mean.
pub trait Resolver {
    /// What it fails with.
    type Error: From<String>;

    /// The expression for a tree that it knows better than [`convert`] does. It must know all names.
    fn resolve(&mut self, tree: &ast::Expr, depth: usize) -> Result<Option<Expr>, Self::Error>;
}

pub(crate) fn too_deep() -> String {
    format!("it chains more than {MOST_DEPTH} operations")
}

/// The expression for a tree that lies so deep within another.
pub fn convert<R: Resolver>(
    tree: &ast::Expr,
    resolver: &mut R,
    depth: usize,
) -> Result<Expr, R::Error> {
    use ast::Expr as Sql;
    const WHOLE: ast::CeilFloorKind =
        ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
    if depth > MOST_DEPTH {
        return Err(too_deep().into());
    }
    if let Some(resolved) = resolver.resolve(tree, depth)? {
        return Ok(resolved);
    }
    let mut inner = |tree: &ast::Expr| convert(tree, resolver, depth + 1);
    let negated_if = |negated, expr: Expr| if negated { expr.unary(NOT) } else { expr };
    let unsupported = || format!("`{tree}` is not supported");
    Ok(match tree {
        Sql::CompoundFieldAccess { root, access_chain } => {
            if depth + access_chain.len() > MOST_DEPTH {
                return Err(too_deep().into());
            }
            let mut value = inner(root)?;
            for access in access_chain {
                let key = match access {
                    ast::AccessExpr::Dot(Sql::Identifier(name)) => Expr::Text(name.value.clone()),
                    ast::AccessExpr::Subscript(ast::Subscript::Index { index }) => inner(index)?,
                    _ => return Err(unsupported().into()),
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
            ).into());
        }
        Sql::Value(literal) => literal_of(&literal.value).ok_or_else(unsupported)?,
        // Parentheses are no operation, and have their own limit.
        Sql::Nested(tree) => convert(tree, resolver, depth)?,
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
            let tested = operand.as_deref().map(&mut inner).transpose()?;
            let tested = tested.map(Expr::repeatable).transpose()?;
            let mut parts = vec![else_result.as_deref().map_or(Ok(Expr::NULL), &mut inner)?];
            for ast::CaseWhen { condition, result } in conditions.iter().rev() {
                let equal =
                    |condition, tested: &Expr| tested.clone().binary(TEST, EQUAL, condition);
                parts.extend([tested.iter().fold(inner(condition)?, equal), inner(result)?]);
            }
            Expr::Function(CHOOSE, 0, parts)
        }
        Sql::Cast { kind: ast::CastKind::TryCast, expr, data_type, format: None } => {
            cast(inner(expr)?, data_type)?.attempted()
        }
        Sql::Cast {
            kind: ast::CastKind::Cast | ast::CastKind::DoubleColon,
            expr,
            data_type,
            format: None,
        } => cast(inner(expr)?, data_type)?,
        Sql::IsDistinctFrom(left, right) => is_same(inner(left)?, inner(right)?)?.unary(NOT),
        Sql::IsNotDistinctFrom(left, right) => is_same(inner(left)?, inner(right)?)?,
        Sql::IsTrue(tree) => inner(tree)?.holds(),
        Sql::IsNotTrue(tree) => inner(tree)?.holds().unary(NOT),
        Sql::IsFalse(tree) => inner(tree)?.unary(NOT).holds(),
        Sql::IsNotFalse(tree) => inner(tree)?.unary(NOT).holds().unary(NOT),
        Sql::Position { expr, r#in } => call("strpos", vec![inner(r#in)?, inner(expr)?])?,
        Sql::AtTimeZone { timestamp, time_zone } => {
            let time = match inner(timestamp)? {
                // Seconds from 1970 are an instant, and not a clock's reading in that zone.
                instant @ Expr::Function(TO_TIME, ..) => {
                    native("timezone", vec![instant, Expr::Text("UTC".into())])
                }
                other => other,
            };
            native("timezone", vec![time, inner(time_zone)?])
        }
        Sql::BinaryOp { left, op: op @ (BinaryOperator::Plus | BinaryOperator::Minus), right }
            if Interval::is(right) =>
        {
            Interval::of(right, &mut inner)?.added_to(inner(left)?, *op == BinaryOperator::Minus)
        }
        Sql::BinaryOp { left, op: BinaryOperator::Plus, right } if Interval::is(left) => {
            Interval::of(left, &mut inner)?.added_to(inner(right)?, false)
        }
        Sql::Interval(_) => {
            return Err(String::from("an interval is only added to a time or taken from one; two timestamps differ by seconds").into());
        }
        Sql::BinaryOp { left, op: BinaryOperator::DuckIntegerDivide, right } => {
            native("//", vec![inner(left)?, inner(right)?])
        }
        Sql::BinaryOp { op: BinaryOperator::PGRegexMatch | BinaryOperator::BitwiseXor, .. } => {
            return Err(
                format!("`{tree}` is not supported; there are pow() and regexp_matches()").into()
            );
        }
        Sql::TypedString(ast::TypedString { data_type, value, .. }) => Expr::Cast(
            kind_named(&data_type.to_string())?,
            literal_of(&value.value).ok_or_else(unsupported)?.into(),
        ),
        Sql::Floor { expr, field: WHOLE } => call("floor", vec![inner(expr)?])?,
        Sql::Ceil { expr, field: WHOLE } => call("ceil", vec![inner(expr)?])?,
        Sql::Extract { field, expr, .. } => {
            call(&field.to_string().to_lowercase(), vec![inner(expr)?])?
        }
        Sql::Trim { expr, trim_where, trim_what, trim_characters } => {
            let name = match trim_where {
                Some(ast::TrimWhereField::Leading) => "ltrim",
                Some(ast::TrimWhereField::Trailing) => "rtrim",
                _ => "trim",
            };
            let unwanted = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
            call(name, [&**expr].into_iter().chain(unwanted).map(inner).collect::<Result<_, _>>()?)?
        }
        Sql::Substring { substring_from: None, substring_for: Some(_), .. } => {
            return Err(unsupported().into());
        }
        Sql::Substring { expr, substring_from, substring_for, .. } => {
            let parts = [expr].into_iter().chain(substring_from).chain(substring_for);
            call("substr", parts.map(|tree| inner(tree)).collect::<Result<_, _>>()?)?
        }
        Sql::BinaryOp { op, .. } if ["&", "|"].contains(&op.to_string().as_str()) => {
            return Err(format!("`{op}` is not supported; `and` and `or` join tests").into());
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
            let equal = |item| Ok(value.clone().test(EQUAL, inner(item)?));
            negated_if(
                *negated,
                Expr::any_of(list.iter().map(equal).collect::<Result<_, R::Error>>()?),
            )
        }
        Sql::Function(function) => {
            let typed =
                TypedCall::of(function).filter(TypedCall::is_plain).ok_or_else(unsupported)?;
            match (&*typed.name, &typed.arguments[..]) {
                ("time_bucket", [width, time]) if Interval::is(width) => {
                    Interval::of(width, &mut inner)?.bucket_of(inner(time)?)?
                }
                _ => {
                    let arguments =
                        typed.arguments.iter().map(|tree| inner(tree)).collect::<Result<_, _>>()?;
                    let called = match typed.is_distinct {
                        true => Expr::Call(Expr::COUNT_DISTINCT.into(), arguments),
                        false => call(&typed.name, arguments)?,
                    };
                    match typed.filter {
                        Some(_) if !is_aggregate(&typed.name) => return Err(unsupported().into()),
                        Some(filter) => called.filtered(&inner(filter)?),
                        None => called,
                    }
                }
            }
        }
        _ => return Err(unsupported().into()),
    })
}

fn cast(value: Expr, data_type: &ast::DataType) -> Result<Expr, String> {
    use ast::ExactNumberInfo::{Precision, PrecisionAndScale};
    let (ast::DataType::Decimal(size) | ast::DataType::Numeric(size)) = data_type else {
        return Ok(match (kind_named(&data_type.to_string())?, value) {
            // In a cell this word means a missing value, but here it is the only way to write NaN.
            (Kind::Float, Expr::Text(text)) if text.eq_ignore_ascii_case("nan") => {
                Expr::Number(Number::stored(f64::NAN))
            }
            (kind, value) => Expr::Cast(kind, value.into()),
        });
    };
    let places = match size {
        PrecisionAndScale(_, places) => *places,
        Precision(_) => 0,
        // This is DuckDB's default.
        _ => 3,
    };
    call("round", vec![Expr::Cast(Kind::Float, value.into()), Expr::integer(places)])
}

/// Whether two values are equal, or both missing.
fn is_same(left: Expr, right: Expr) -> Result<Expr, String> {
    // The comparison below would get the notice that it is never true.
    if right == Expr::NULL {
        return Ok(left.unary(IS_MISSING));
    }
    if left == Expr::NULL {
        return Ok(right.unary(IS_MISSING));
    }
    let are_missing = left
        .clone()
        .repeatable()?
        .unary(IS_MISSING)
        .and(right.clone().repeatable()?.unary(IS_MISSING));
    Ok(left.test(EQUAL, right).or_else(are_missing))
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
