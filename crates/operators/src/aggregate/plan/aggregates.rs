//! The aggregates, and what the devices must keep for each.

use column::rank::{Fraction, Method, Rank};
use column::{Error, Kind, Result};
use expr::layout::{IS_MISSING, NOT};
use expr::{Expr, Typed, unknown_function};

use super::binder::Binder;
use super::{Distinct, Formula, Function, Held};
use crate::aggregate::layout::{GREATEST, LEAST, Measure, PRODUCT, SQUARE, SUM};

fn index_in<T>(list: &mut Vec<T>, item: T, same: impl Fn(&T, &T) -> bool) -> usize {
    list.iter().position(|other| same(other, &item)).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl Binder<'_> {
    pub fn aggregate(&mut self, name: &str, arguments: &[Expr]) -> Result<Formula> {
        let rank = match (name, arguments) {
            (Expr::COUNT_DISTINCT, [x]) => return self.count_distinct(x),
            ("median", [_]) => Rank::linear(0.5)?,
            ("quantile" | "quantile_cont", [_, Expr::Number(p)]) if p.is_present() => {
                Rank::Quantile(Fraction::of_number(*p)?, Method::Linear)
            }
            ("median" | Expr::COUNT_DISTINCT, _) => {
                return Err(Error::Usage(format!("{name}() takes one value")));
            }
            ("quantile" | "quantile_cont", _) => {
                let cause = "is used as in quantile(x, 0.9), with a number from 0 to 1";
                return Err(Error::Usage(format!("{name}() {cause}")));
            }
            _ => return self.total(name, arguments),
        };
        let typed = self.compiler.ranked(&arguments[0])?;
        let held = self.hold(typed);
        let place = index_in(&mut self.held[held].ranks, rank, Rank::eq);
        Ok(Formula::Rank(held, place, rank.kind(typed.kind)))
    }

    /// Makes the outputs the count of an expression's values, and then its ranks.
    pub fn add_ranks(&mut self, expr: &Expr, ranks: &[Rank]) -> Result<()> {
        let typed = self.compiler.ranked(expr)?;
        let held = self.hold(typed);
        self.held[held].ranks = ranks.into();
        let count = Formula::Aggregate(Function::Present, self.held[held].measure, typed.kind);
        let values =
            (0..).zip(ranks).map(|(at, rank)| Formula::Rank(held, at, rank.kind(typed.kind)));
        self.outputs.extend([count].into_iter().chain(values).map(|value| (String::new(), value)));
        Ok(())
    }

    fn hold(&mut self, typed: Typed) -> usize {
        let held = Held { measure: self.measure(typed, typed, &[]), ranks: Vec::new() };
        index_in(&mut self.held, held, |a, b| a.measure == b.measure)
    }

    fn count_distinct(&mut self, expr: &Expr) -> Result<Formula> {
        if let Some(known) = self.distinct.iter().position(|(_, other, _)| other == expr) {
            return Ok(Formula::Distinct(known));
        }
        let Typed { program, kind } = self.compiler.key(expr)?;
        let column = self.compiler.cell_of(expr)?;
        self.distinct.push((program, expr.clone(), Distinct { kind, column }));
        Ok(Formula::Distinct(self.distinct.len() - 1))
    }

    /// An aggregate that follows from totals.
    fn total(&mut self, name: &str, arguments: &[Expr]) -> Result<Formula> {
        let (function, parts): (_, &[u32]) = match name {
            "count" => (Function::Count, &[SUM]),
            "sum" => (Function::Sum, &[SUM]),
            "min" => (Function::Min, &[LEAST]),
            "max" => (Function::Max, &[GREATEST]),
            "mean" | "avg" => (Function::Mean, &[SUM]),
            "var" | "variance" | "var_samp" | "corr" => (Function::Variance, &[SUM, SQUARE]),
            "std" | "stddev" | "stddev_samp" => (Function::Deviation, &[SUM, SQUARE]),
            _ => return Err(unknown_function(name)),
        };
        let typed = match (name, arguments) {
            ("count", []) => return Ok(Formula::Rows),
            ("count", [x]) => self.compiler.number(&x.clone().unary(IS_MISSING).unary(NOT))?,
            ("corr", [x, y]) => {
                let (x, y) = (self.compiler.number(x)?, self.compiler.number(y)?);
                return Ok(Formula::Correlation(
                    self.measure(x, y, &[SUM, SQUARE, PRODUCT]),
                    self.measure(y, x, parts),
                ));
            }
            ("corr", _) => return Err(Error::Usage("corr() takes two values".into())),
            ("min" | "max", [x]) => self.compiler.ordered(x)?,
            (_, [x]) => self.compiler.number(x)?,
            _ => return Err(Error::Usage(format!("{name}() takes one value"))),
        };
        if typed.kind == Kind::Text {
            self.text_extremes.push((typed.program, parts[0]));
            return Ok(Formula::TextExtreme(self.text_extremes.len() - 1));
        }
        Ok(Formula::Aggregate(function, self.measure(typed, typed, parts), typed.kind))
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
