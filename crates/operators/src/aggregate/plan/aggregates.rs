//! The aggregates, and what the devices must keep for each.

use column::rank::{Fraction, Method, Rank};
use column::{Error, Kind, Number, Result};
use expr::layout::{ADD, CHOOSE, COALESCE, DIVIDE, IS_MISSING, MULTIPLY, NOT, SUBTRACT};
use expr::{Expr, Typed, unknown_function};

use super::binder::Binder;
use super::kept::{Distinct, Held};
use super::value::{Function, GroupValue};
use crate::aggregate::layout::{GREATEST, LEAST, Measure, PRODUCT, SQUARE, SUM};

fn index_in<T>(list: &mut Vec<T>, item: T, same: impl Fn(&T, &T) -> bool) -> usize {
    list.iter().position(|other| same(other, &item)).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// Adds -2^63, or subtracts it.
fn moved(value: Expr, operation: u32) -> Expr {
    Expr::Binary(operation, 0, value.into(), Expr::Number(Number::integer(i64::MIN)).into())
}

/// The order statistic that an aggregate's call asks for, if it asks for one.
pub fn rank_of(name: &str, arguments: &[Expr]) -> Result<Option<Rank>> {
    let rank = match (name, arguments) {
        ("median", [_]) => Rank::linear(0.5)?,
        ("quantile", [_, Expr::Number(p)]) if p.is_present() => {
            Rank::Quantile(Fraction::of_number(*p)?, Method::Linear)
        }
        ("quantile_disc", [_, Expr::Number(p)]) if p.is_present() => {
            Rank::Quantile(Fraction::of_number(*p)?, Method::InvertedCdf)
        }
        ("median", _) => return Err(Error::Usage(format!("{name}() takes one value"))),
        ("quantile" | "quantile_disc", _) => {
            let cause = "is used as in quantile(x, 0.9), with a number from 0 to 1";
            return Err(Error::Usage(format!("{name}() {cause}")));
        }
        _ => return Ok(None),
    };
    Ok(Some(rank))
}

impl Binder<'_> {
    pub fn aggregate(&mut self, name: &str, arguments: &[Expr]) -> Result<Expr> {
        if name == Expr::COUNT_DISTINCT {
            let [x] = arguments else {
                return Err(Error::Usage(format!("{name}() takes one value")));
            };
            let count = self.count_distinct(x)?;
            return Ok(self.input(count, None));
        }
        let Some(rank) = rank_of(name, arguments)? else {
            let total = self.total(name, arguments)?;
            let origin = match total.kind() {
                Kind::Text => Some(Expr::Call(name.into(), arguments.into())),
                kind if kind.is_time() => arguments.first().cloned(),
                _ => None,
            };
            return Ok(self.input(total, origin.as_ref()));
        };
        let held = self.hold(&arguments[0])?;
        let place = index_in(&mut self.held[held].ranks, rank, Rank::eq);
        self.rank(&arguments[0], held, place)
    }

    /// Makes the outputs the count of an expression's values, and then its ranks.
    pub fn add_ranks(&mut self, expr: &Expr, ranks: &[Rank]) -> Result<()> {
        let held = self.hold(expr)?;
        self.held[held].ranks = ranks.into();
        let count =
            GroupValue::Aggregate(Function::Present, self.held[held].measure, Kind::Integer);
        let count = self.input(count, None);
        self.outputs.push((String::new(), count));
        for place in 0..ranks.len() {
            let value = self.rank(expr, held, place)?;
            self.outputs.push((String::new(), value));
        }
        Ok(())
    }

    /// Has an expression's values held. They are words with a sign, so a uint64 is moved down.
    fn hold(&mut self, expr: &Expr) -> Result<usize> {
        let typed = match self.compiler.is_uint64(expr)? {
            true => self.compiler.ranked(&moved(expr.clone(), ADD))?,
            false => self.compiler.ranked(expr)?,
        };
        let held = Held { measure: self.measure(typed, typed, &[]), ranks: Vec::new() };
        Ok(index_in(&mut self.held, held, |a, b| a.measure == b.measure))
    }

    /// One of the ranks of an expression that is held.
    fn rank(&mut self, expr: &Expr, held: usize, place: usize) -> Result<Expr> {
        let Held { measure, ranks } = &self.held[held];
        let kind = ranks[place].kind(self.programs[self.measures[*measure].x as usize].kind);
        let value = self.input(GroupValue::Rank(held, place, kind), Some(expr));
        Ok(if self.compiler.is_uint64(expr)? { moved(value, SUBTRACT) } else { value })
    }

    fn count_distinct(&mut self, expr: &Expr) -> Result<GroupValue> {
        if let Some(known) = self.distinct.iter().position(|(_, other, _)| other == expr) {
            return Ok(GroupValue::Distinct(known));
        }
        let Typed { program, kind } = self.compiler.key(expr)?;
        let column = self.compiler.cell_of(expr)?;
        self.distinct.push((program, expr.clone(), Distinct { kind, column }));
        Ok(GroupValue::Distinct(self.distinct.len() - 1))
    }

    /// An aggregate that follows from totals.
    fn total(&mut self, name: &str, arguments: &[Expr]) -> Result<GroupValue> {
        let (function, parts): (_, &[u32]) = match name {
            "count" => (Function::Count, &[SUM]),
            "sum" => (Function::Sum, &[SUM]),
            "min" => (Function::Min, &[LEAST]),
            "max" => (Function::Max, &[GREATEST]),
            "mean" => (Function::Mean, &[SUM]),
            "var" | "corr" | "covar_samp" => (Function::Variance, &[SUM, SQUARE]),
            "std" => (Function::Deviation, &[SUM, SQUARE]),
            _ => return Err(unknown_function(name)),
        };
        let typed = match (name, arguments) {
            ("count", []) => return Ok(GroupValue::Rows),
            ("count", [x]) => self.compiler.number(&x.clone().unary(IS_MISSING).unary(NOT))?,
            ("corr", [x, y]) => {
                let x = self.compiler.number(x)?;
                let y = self.compiler.number(y)?;
                return Ok(GroupValue::Correlation(
                    self.measure(x, y, &[SUM, SQUARE, PRODUCT]),
                    self.measure(y, x, parts),
                ));
            }
            ("covar_samp", [x, y]) => {
                let x = self.compiler.number(x)?;
                let y = self.compiler.number(y)?;
                let of_x = self.measure(x, y, &[SUM, SQUARE, PRODUCT]);
                return Ok(GroupValue::Covariance(of_x, self.measure(y, x, parts)));
            }
            ("corr" | "covar_samp", _) => {
                return Err(Error::Usage(format!("{name}() takes two values")));
            }
            ("min" | "max", [x]) => self.compiler.ordered(x)?,
            (_, [x]) => self.compiler.number(&self.with_double_zeros(x))?,
            _ => return Err(Error::Usage(format!("{name}() takes one value"))),
        };
        if typed.kind == Kind::Text {
            self.text_extremes.push((typed.program, parts[0]));
            return Ok(GroupValue::TextExtreme(self.text_extremes.len() - 1));
        }
        Ok(GroupValue::Aggregate(function, self.measure(typed, typed, parts), typed.kind))
    }

    /// An argument whose zeros are doubles if all its other values are, as in `case when … then price else 0 end`.
    /// Its totals are the same. Decimals and doubles are added apart, and a mix is several times slower.
    fn with_double_zeros(&self, argument: &Expr) -> Expr {
        let mut argument = argument.clone();
        let results: Vec<&mut Expr> = match &mut argument {
            // Its conditions stand between its results.
            Expr::Function(CHOOSE, _, parts) => parts.iter_mut().step_by(2).collect(),
            Expr::Function(COALESCE, _, parts) => parts.iter_mut().collect(),
            _ => Vec::new(),
        };
        let (zeros, others): (Vec<_>, Vec<_>) =
            results.into_iter().partition(|result| **result == Expr::integer(0));
        if !others.is_empty() && others.iter().all(|result| self.is_stored_double(result)) {
            for zero in zeros {
                *zero = Expr::Number(Number::double(0.0));
            }
        }
        argument
    }

    /// Whether an expression is a typed column of doubles, or arithmetic on one.
    fn is_stored_double(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Column(name) => {
                let column = self.source.names().find(name);
                let field = column.and_then(|column| self.source.stated_field(column));
                field.is_some_and(|field| field.data_type().is_floating())
            }
            Expr::Binary(ADD | SUBTRACT | MULTIPLY | DIVIDE, _, left, right) => {
                self.is_stored_double(left) || self.is_stored_double(right)
            }
            _ => false,
        }
    }

    fn measure(&mut self, x: Typed, y: Typed, parts: &[u32]) -> usize {
        let same = |a: &Typed, b: &Typed| (a.program.start, a.kind) == (b.program.start, b.kind);
        let [x, y] = [x, y].map(|typed| index_in(&mut self.programs, typed, same) as u32);
        let measure = Measure { x, y, missing: 0, words: [0; 5] };
        let index = index_in(&mut self.measures, measure, |a, b| (a.x, a.y) == (b.x, b.y));
        // With one argument the product is the square.
        for &part in parts.iter().filter(|&&part| part != PRODUCT || measure.x != measure.y) {
            self.measures[index].words[part as usize] = 1;
        }
        index
    }
}
