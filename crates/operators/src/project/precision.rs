//! Finds the computed columns that doubles could round, and the decimal type that holds each.

use std::sync::Arc;

use arrow_schema::DataType;
use column::{Kind, MOST_DIGITS, Result, Wide};
use expr::layout::*;
use expr::{Catalog, Expr, Partner};
use formats::input::{Precision, Source};

/// Where the operands of expressions come from.
pub struct Operands<'a> {
    pub source: &'a Source,
    pub partners: &'a [Arc<Partner>],
}

impl Operands<'_> {
    /// The type of an expression that has only exact steps, and an operand that the usual type for its `kind`
    /// would not hold.
    pub fn decimal_type(&self, expr: &Expr, kind: Kind) -> Result<Option<DataType>> {
        let wide = match kind {
            Kind::Float => self.precision_of(expr)?.filter(|precision| precision.is_wide),
            Kind::Integer => self.precision_of(expr)?.filter(|precision| precision.is_huge),
            _ => None,
        };
        Ok(wide.map(|wide| DataType::Decimal128(MOST_DIGITS as u8, wide.places as i8)))
    }

    /// The precision of an expression's values, unless one may be a double or no number.
    fn precision_of(&self, expr: &Expr) -> Result<Option<Precision>> {
        let narrow = |places| Some(Precision { places, ..Precision::default() });
        let rounded = |inner: &Expr, places: u32| {
            let own = self.precision_of(inner)?;
            Ok(own.map(|own| Precision { places: own.places.min(places), ..own }))
        };
        match expr {
            Expr::Column(name) => self.source.precision(self.source.find(name)?),
            Expr::Function(FETCH, number, _) => {
                Ok(self.partners[*number as usize].column().places().and_then(narrow))
            }
            Expr::Number(number) if !number.is_present() => Ok(narrow(0)),
            Expr::Number(number) => Ok(Wide::of_number(*number).and_then(|own| narrow(own.places))),
            Expr::Wide(digits) => {
                let wide = Wide::parse(digits.as_bytes());
                Ok(wide.map(|wide| Precision { places: wide.places, is_wide: true, is_huge: true }))
            }
            Expr::Unary(NEGATE, inner) => self.precision_of(inner),
            Expr::Binary(ADD | SUBTRACT | REMAINDER, _, left, right) => {
                self.widest([&**left, right])
            }
            Expr::Binary(MULTIPLY, _, left, right) => {
                let both = self.precision_of(left)?.zip(self.precision_of(right)?);
                Ok(both.and_then(|(left, right)| of_product(left, right)))
            }
            Expr::Function(ABS | COALESCE, _, parts) => self.widest(parts),
            Expr::Function(CHOOSE, _, parts) => self.widest(parts.iter().step_by(2)),
            Expr::Function(FLOOR, _, parts) => rounded(&parts[0], 0),
            Expr::Function(ROUND, places, parts) => rounded(&parts[0], (*places).max(0) as u32),
            _ => Ok(None),
        }
    }

    /// The precision that holds the values of all these.
    fn widest<'a>(&self, parts: impl IntoIterator<Item = &'a Expr>) -> Result<Option<Precision>> {
        let mut all = Precision::default();
        for part in parts {
            let Some(own) = self.precision_of(part)? else { return Ok(None) };
            all.places = all.places.max(own.places);
            all.is_wide |= own.is_wide;
            all.is_huge |= own.is_huge;
        }
        Ok(Some(all))
    }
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
