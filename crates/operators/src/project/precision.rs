//! Finds the computed columns that doubles could round, and the decimal type that holds each.

use arrow_schema::DataType;
use column::{Kind, MOST_DIGITS, Result, Wide};
use expr::layout::*;
use expr::{Catalog, Expr};
use formats::input::{Precision, Source};

/// The type of an expression that has only exact steps, and an operand that the usual type for its `kind`
/// would not hold.
pub fn decimal_type(expr: &Expr, kind: Kind, source: &Source) -> Result<Option<DataType>> {
    let wide = match kind {
        Kind::Float => precision_of(expr, source)?.filter(|precision| precision.is_wide),
        Kind::Integer => precision_of(expr, source)?.filter(|precision| precision.is_huge),
        _ => None,
    };
    Ok(wide.map(|wide| DataType::Decimal128(MOST_DIGITS as u8, wide.places as i8)))
}

/// The precision of an expression's values, unless one may be a double or no number.
fn precision_of(expr: &Expr, source: &Source) -> Result<Option<Precision>> {
    let narrow = |places| Some(Precision { places, ..Precision::default() });
    let rounded = |inner: &Expr, places: u32| {
        let own = precision_of(inner, source)?;
        Ok(own.map(|own| Precision { places: own.places.min(places), ..own }))
    };
    match expr {
        Expr::Column(name) => source.precision(source.find(name)?),
        Expr::Number(number) if !number.is_present() => Ok(narrow(0)),
        Expr::Number(number) => Ok(Wide::of_number(*number).and_then(|own| narrow(own.places))),
        Expr::Wide(digits) => {
            let wide = Wide::parse(digits.as_bytes());
            Ok(wide.map(|wide| Precision { places: wide.places, is_wide: true, is_huge: true }))
        }
        Expr::Unary(NEGATE, inner) => precision_of(inner, source),
        Expr::Binary(ADD | SUBTRACT | REMAINDER, _, left, right) => {
            widest([&**left, right], source)
        }
        Expr::Binary(MULTIPLY, _, left, right) => {
            let both = precision_of(left, source)?.zip(precision_of(right, source)?);
            Ok(both.and_then(|(left, right)| of_product(left, right)))
        }
        Expr::Function(ABS | COALESCE, _, parts) => widest(parts, source),
        Expr::Function(CHOOSE, _, parts) => widest(parts.iter().step_by(2), source),
        Expr::Function(FLOOR, _, parts) => rounded(&parts[0], 0),
        Expr::Function(ROUND, places, parts) => rounded(&parts[0], (*places).max(0) as u32),
        _ => Ok(None),
    }
}

/// The precision that holds the values of all these.
fn widest<'a>(
    parts: impl IntoIterator<Item = &'a Expr>,
    source: &Source,
) -> Result<Option<Precision>> {
    let mut all = Precision::default();
    for part in parts {
        let Some(own) = precision_of(part, source)? else { return Ok(None) };
        all.places = all.places.max(own.places);
        all.is_wide |= own.is_wide;
        all.is_huge |= own.is_huge;
    }
    Ok(Some(all))
}

/// A product's places add up. Too many would leave no room before the point, so it is then a double.
fn of_product(left: Precision, right: Precision) -> Option<Precision> {
    let places = left.places + right.places;
    let most = MOST_PLACES.max(left.places).max(right.places);
    let is_wide = left.is_wide || right.is_wide;
    (places <= most).then_some(Precision {
        places,
        is_wide,
        is_huge: left.is_huge || right.is_huge,
    })
}
