//! Expressions over groups, and the measures that their aggregates need.

use std::sync::Arc;

use table::expression::{Compiler, Expr};
use table::layout::{IS_MISSING, NOT, Span, TEST};
use table::{Error, Names, Number, Result, quoted};

use crate::layout::{GREATEST, LEAST, Measure, PRODUCT, SQUARE, SUM};

/// An aggregate of one measure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    /// The sum of a measure whose argument is 1 where a value is present.
    Count,
    Sum,
    Min,
    Max,
    Mean,
    Variance,
    Deviation,
}

/// A value that each group has. Operations and tests are those of [`table::layout`].
#[derive(Debug, Clone)]
pub enum Formula {
    /// The text of a key column.
    Key(usize),
    Rows,
    Aggregate(Function, usize),
    /// Of the measures of x with y, and of y with x.
    Correlation(usize, usize),
    Number(Number),
    Text(String),
    Unary(u32, Arc<Formula>),
    Binary(u32, u32, Arc<Formula>, Arc<Formula>),
}

/// Turns expressions into formulas, and gathers what they need.
pub(super) struct Binder<'a> {
    pub compiler: Compiler<'a>,
    input_names: &'a Names,
    /// The keys and aggregates so far, which later expressions may name.
    pub outputs: Vec<(String, Formula)>,
    pub keys: Vec<u32>,
    key_names: Vec<String>,
    /// The arguments' programs.
    pub programs: Vec<Span>,
    /// A part that is needed has a word that is not 0.
    pub measures: Vec<Measure>,
    pub numeric_keys: Vec<(usize, String)>,
}

fn index_in<T>(list: &mut Vec<T>, item: T, same: impl Fn(&T, &T) -> bool) -> usize {
    list.iter().position(|other| same(other, &item)).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl<'a> Binder<'a> {
    pub fn new(compiler: Compiler<'a>, input_names: &'a Names) -> Self {
        let (outputs, keys, key_names, programs, measures, numeric_keys) = Default::default();
        Self { compiler, input_names, outputs, keys, key_names, programs, measures, numeric_keys }
    }

    pub fn add_key(&mut self, name: &str, column: &str) -> Result<()> {
        self.outputs.push((name.into(), Formula::Key(self.keys.len())));
        self.keys.push(self.compiler.slot(column)?);
        self.key_names.push(column.into());
        Ok(())
    }

    fn output_names(&self) -> Names {
        Names::new(self.outputs.iter().map(|(name, _)| name.clone()).collect())
    }

    /// The names of the outputs, and of the input's other columns.
    pub fn known_names(&self) -> Names {
        let outputs = self.output_names();
        let others = self.input_names.all().iter().filter(|name| outputs.find(name).is_none());
        Names::new(outputs.all().iter().chain(others).cloned().collect())
    }

    pub fn bind(&mut self, expr: &Expr) -> Result<Formula> {
        Ok(match expr {
            Expr::Number(number) => Formula::Number(*number),
            Expr::Text(text) => Formula::Text(text.clone()),
            Expr::Column(name) => self.named(name)?,
            Expr::Call(name, arguments) => self.aggregate(name, arguments)?,
            Expr::Unary(IS_MISSING, inner) => Formula::Unary(IS_MISSING, self.bind(inner)?.into()),
            Expr::Unary(operation, inner) => {
                Formula::Unary(*operation, self.bind_number(inner)?.into())
            }
            Expr::Binary(operation, test, left, right) => {
                let sides = [self.bind(left)?, self.bind(right)?];
                let is_text = |side: &Formula| matches!(side, Formula::Key(_) | Formula::Text(_));
                if *operation != TEST || !sides.iter().all(is_text) {
                    sides.iter().try_for_each(|side| self.need_number(side))?;
                }
                let [left, right] = sides.map(Arc::new);
                Formula::Binary(*operation, *test, left, right)
            }
        })
    }

    pub fn bind_number(&mut self, expr: &Expr) -> Result<Formula> {
        let formula = self.bind(expr)?;
        self.need_number(&formula).map(|()| formula)
    }

    /// As in SQL, a whole number is an output column's, from 1.
    pub fn bind_sort_key(&mut self, expr: &Expr) -> Result<Formula> {
        let numbered = match expr {
            Expr::Number(Number { bits: number @ 1.., kind: 0 }) => {
                self.outputs.get(*number as usize - 1)
            }
            Expr::Number(_) | Expr::Text(_) => None,
            _ => return self.bind(expr),
        };
        let count = self.outputs.len();
        let cause =
            || format!("--sort takes names, expressions, or column numbers from 1 to {count}");
        Ok(numbered.ok_or_else(|| Error::Usage(cause()))?.1.clone())
    }

    fn need_number(&mut self, formula: &Formula) -> Result<()> {
        match formula {
            Formula::Key(key) => self.numeric_keys.push((*key, self.key_names[*key].clone())),
            Formula::Text(text) => {
                let text = quoted(text.as_bytes());
                return Err(Error::Usage(format!(
                    "the text {text} can only be compared with a key"
                )));
            }
            _ => {}
        }
        Ok(())
    }

    fn named(&self, name: &str) -> Result<Formula> {
        let outputs = self.output_names();
        let key = || Names::new(self.key_names.clone()).find(name).map(Formula::Key);
        let found = outputs.find(name).map(|index| self.outputs[index].1.clone()).or_else(key);
        found.ok_or_else(|| {
            Error::Usage(match self.input_names.find(name) {
                Some(_) => format!(
                    "{} is not a key, so it needs an aggregate such as mean({name})",
                    quoted(name.as_bytes())
                ),
                None => format!("in the result, {}", outputs.explain_unknown(name)),
            })
        })
    }

    fn aggregate(&mut self, name: &str, arguments: &[Expr]) -> Result<Formula> {
        let (function, parts): (_, &[u32]) = match name {
            "count" => (Function::Count, &[SUM]),
            "sum" => (Function::Sum, &[SUM]),
            "min" => (Function::Min, &[LEAST]),
            "max" => (Function::Max, &[GREATEST]),
            "mean" | "avg" => (Function::Mean, &[SUM]),
            "var" | "variance" | "var_samp" | "corr" => (Function::Variance, &[SUM, SQUARE]),
            "std" | "stddev" | "stddev_samp" => (Function::Deviation, &[SUM, SQUARE]),
            _ => {
                return Err(Error::Usage(format!(
                    "there is no aggregate {name}(); there are count, sum, min, max, mean, var, std \
                     and corr"
                )));
            }
        };
        Ok(match (name, arguments) {
            ("count", []) => Formula::Rows,
            ("count", [x]) => {
                let present = x.clone().unary(IS_MISSING).unary(NOT);
                Formula::Aggregate(function, self.measure(&present, &present, parts)?)
            }
            ("corr", [x, y]) => Formula::Correlation(
                self.measure(x, y, &[SUM, SQUARE, PRODUCT])?,
                self.measure(y, x, parts)?,
            ),
            ("corr", _) => return Err(Error::Usage("corr() takes two values".into())),
            (_, [x]) => Formula::Aggregate(function, self.measure(x, x, parts)?),
            _ => return Err(Error::Usage(format!("{name}() takes one value"))),
        })
    }

    fn measure(&mut self, x: &Expr, y: &Expr, parts: &[u32]) -> Result<usize> {
        let mut argument = |expr| {
            let same = |a: &Span, b: &Span| (a.start, a.length) == (b.start, b.length);
            self.compiler
                .compile(expr)
                .map(|program| index_in(&mut self.programs, program, same) as u32)
        };
        let measure = Measure { x: argument(x)?, y: argument(y)?, missing: 0, words: [0; 5] };
        let index = index_in(&mut self.measures, measure, |a, b| (a.x, a.y) == (b.x, b.y));
        // With one argument the product is the square.
        for &part in parts.iter().filter(|&&part| part != PRODUCT || measure.x != measure.y) {
            self.measures[index].words[part as usize] = 1;
        }
        Ok(index)
    }
}
