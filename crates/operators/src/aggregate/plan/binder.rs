//! Turns expressions over groups into formulas. `aggregates` gathers what they need kept.

use std::sync::Arc;

use column::time::Zone;
use column::{Error, Kind, Names, Number, Result, quoted, time};
use expr::layout::*;
use expr::{
    Compiler, Expr, Typed, arithmetic_kind, is_aggregate, operand_kinds, result_kind, spelled,
    texts, time_in_zone,
};

use super::{Distinct, Formula, Held};
use crate::aggregate::layout::Measure;

pub(super) struct Binder<'a> {
    pub compiler: Compiler<'a>,
    input_names: &'a Names,
    /// The keys and aggregates so far, which later expressions may name.
    pub outputs: Vec<(String, Formula)>,
    pub keys: Vec<Span>,
    key_exprs: Vec<Expr>,
    pub key_formulas: Vec<Formula>,
    /// For each key, its column if it is the text of one.
    pub key_columns: Vec<Option<usize>>,
    /// The arguments' programs.
    pub programs: Vec<Typed>,
    pub text_extremes: Vec<(Span, u32)>,
    /// A part that is needed has a word that is not 0.
    pub measures: Vec<Measure>,
    pub numeric_keys: Vec<(usize, String)>,
    pub held: Vec<Held>,
    /// Each with the program of its key, and its expression.
    pub distinct: Vec<(Span, Expr, Distinct)>,
}

impl<'a> Binder<'a> {
    pub fn new(compiler: Compiler<'a>, input_names: &'a Names) -> Self {
        Self {
            compiler,
            input_names,
            outputs: Vec::new(),
            keys: Vec::new(),
            key_exprs: Vec::new(),
            key_formulas: Vec::new(),
            key_columns: Vec::new(),
            text_extremes: Vec::new(),
            programs: Vec::new(),
            measures: Vec::new(),
            numeric_keys: Vec::new(),
            held: Vec::new(),
            distinct: Vec::new(),
        }
    }

    pub fn add_key(&mut self, name: &str, expr: Expr) -> Result<()> {
        let key = self.key(expr)?;
        self.outputs.push((name.into(), key));
        Ok(())
    }

    fn key(&mut self, expr: Expr) -> Result<Formula> {
        let Typed { program, kind } = self.compiler.key(&expr)?;
        self.key_formulas.push(Formula::Key(self.keys.len(), kind));
        self.keys.push(program);
        let column = if kind == Kind::Text { self.compiler.cell_of(&expr)? } else { None };
        self.key_columns.push(column);
        self.key_exprs.push(expr);
        Ok(Formula::Key(self.keys.len() - 1, kind))
    }

    /// If a formula is a key of text that spells times, one more key that holds those. It follows
    /// from the first, so it makes no new groups.
    fn key_as_time(&mut self, formula: &Formula) -> Result<Option<Formula>> {
        let &Formula::Key(key, Kind::Text) = formula else { return Ok(None) };
        let column = self.key_exprs[key].clone();
        if !self.compiler.leans_to_times(&column)? {
            return Ok(None);
        }
        self.key(Expr::Function(COALESCE, 0, vec![column])).map(Some)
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
        if let Some(key) =
            self.key_exprs.iter().position(|key| key == expr && !matches!(key, Expr::Column(_)))
        {
            return Ok(self.key_formulas[key].clone());
        }
        self.compiler.note_slip(expr);
        Ok(match expr {
            Expr::Number(number) => Formula::Number(*number),
            Expr::Truth(holds) => {
                Formula::As(Kind::Bool, Formula::Number(Number::truth(*holds)).into())
            }
            Expr::Everything => {
                return Err(Error::Usage("* stands for all columns only in --select".into()));
            }
            Expr::Text(text) => Formula::Text(text.clone()),
            Expr::Column(name) => self.named(name)?,
            Expr::Call(name, arguments) => self.aggregate(name, arguments)?,
            Expr::Unary(IS_MISSING, inner) => Formula::Unary(IS_MISSING, self.bind(inner)?.into()),
            Expr::Unary(operation, inner) => {
                Formula::Unary(*operation, self.bind_number(inner)?.into())
            }
            Expr::Binary(operation, test, left, right) => {
                let mut sides = [self.bind(left)?, self.bind(right)?];
                for (at, side) in [left, right].into_iter().enumerate() {
                    let zone = self.zone(&sides[1 - at])?.filter(|_| *operation == TEST);
                    if let Some(time) = zone.and_then(|zone| time_in_zone(side, &zone)) {
                        sides[at] = Formula::As(Kind::Utc, Formula::Number(time).into());
                    }
                }
                self.binary(*operation, *test, sides)?
            }
            Expr::Function(operation, setting, parts) => {
                let parts = parts.iter().map(|part| self.bind(part)).collect::<Result<_>>()?;
                self.function(*operation, *setting, parts)?
            }
            Expr::Cast(kind, inner) => {
                let inner = match &**inner {
                    Expr::Text(text) if kind.is_numeric() => {
                        Formula::Number(texts::constant(text, *kind)?)
                    }
                    other => self.bind(other)?,
                };
                match (kind, self.coerce(inner, *kind)?) {
                    (Kind::Integer, inner) => self.function(ROUND, 0, vec![inner])?,
                    (Kind::Date, inner) => self.function(TIME_FLOOR, DAY as i32, vec![inner])?,
                    (_, inner) => Formula::As(*kind, inner.into()),
                }
            }
        })
    }

    pub fn bind_number(&mut self, expr: &Expr) -> Result<Formula> {
        let formula = self.bind(expr)?;
        self.coerce(formula, Kind::Number)
    }

    fn binary(&mut self, operation: u32, test: u32, mut sides: [Formula; 2]) -> Result<Formula> {
        let constant = |bits, kind| Arc::new(Formula::Number(Number { bits, kind }));
        let is_time = |side: &Formula| {
            matches!(side, Formula::Text(text) if time::read(text.as_bytes(), time::ISO).is_some())
                || side.kind().is_time()
        };
        for at in 0..2 {
            if is_time(&sides[1 - at]) || operation != TEST {
                sides[at] = self.key_as_time(&sides[at])?.unwrap_or_else(|| sides[at].clone());
            }
        }
        let mut kinds = sides.each_ref().map(|side| match side {
            Formula::Text(text)
                if time::read(text.as_bytes(), time::ISO).is_some() && operation != TEST =>
            {
                Kind::Date
            }
            _ if operation == TEST => side.kind(),
            _ => side.kind().max(Kind::Integer),
        });
        let result = match operation {
            TEST | AND | OR => {
                let nulls = sides.iter().any(Formula::is_null);
                kinds = [if operation != TEST {
                    Kind::Number
                } else if nulls {
                    Kind::Text
                } else {
                    kinds[0].max(kinds[1])
                }; 2];
                Kind::Bool
            }
            _ => arithmetic_kind(operation, kinds[0], kinds[1])?,
        };
        let [left, right] = [0, 1].map(|at| {
            let side = self.coerce(sides[at].clone(), kinds[at])?;
            let days = |side| {
                Formula::Binary(
                    MULTIPLY,
                    0,
                    Formula::Function(FLOOR, 0, [side].into(), Kind::Integer).into(),
                    constant(DAY_MICROS, 0),
                )
            };
            Result::<_>::Ok(Arc::new(if result == Kind::Date && kinds[at].is_numeric() {
                days(side)
            } else {
                side
            }))
        });
        let formula = Formula::Binary(operation, test, left?, right?);
        Ok(match result {
            Kind::Date => Formula::As(result, formula.into()),
            Kind::Integer if kinds[0].is_time() => self.function(
                ROUND,
                0,
                vec![Formula::Binary(DIVIDE, 0, formula.into(), constant(DAY_MICROS, 0))],
            )?,
            Kind::Float if kinds[0].is_time() => {
                Formula::Binary(MULTIPLY, 0, formula.into(), constant(1, 6))
            }
            _ => formula,
        })
    }

    fn function(&mut self, operation: u32, setting: i32, parts: Vec<Formula>) -> Result<Formula> {
        let step = if operation == CHOOSE { 2 } else { 1 };
        let (kind, wanted) = match operation {
            COALESCE | CHOOSE => {
                let values = || parts.iter().step_by(step).filter(|part| !part.is_null());
                let has_time = values().any(|part| part.kind().is_time());
                // A key of text follows the others, and a text beside a time is one.
                let leads = |part: &&Formula| {
                    !matches!(
                        (part, has_time),
                        (Formula::Key(_, Kind::Text), _) | (Formula::Text(_), true)
                    )
                };
                let kind = values()
                    .filter(leads)
                    .map(Formula::kind)
                    .reduce(|all, kind| all.join(kind).unwrap_or(Kind::Text));
                let kind = kind.unwrap_or(Kind::Text);
                (
                    kind,
                    Vec::from_iter(
                        (0..parts.len()).map(|at| if at % step == 0 { kind } else { Kind::Number }),
                    ),
                )
            }
            READ_TIME => {
                return Err(Error::Usage(
                    "to_timestamp() with a format goes in a key or within an aggregate".into(),
                ));
            }
            _ => (
                result_kind(operation, setting, parts[0].kind().max(Kind::Integer)),
                operand_kinds(operation).into(),
            ),
        };
        let parts = parts.into_iter().zip(wanted).map(|(part, kind)| self.coerce(part, kind));
        let parts: Arc<[Formula]> = parts.collect::<Result<_>>()?;
        if [TIME_PART, TIME_FLOOR].contains(&operation)
            && let Some(zone) = self.zone(&parts[0])?
        {
            return Ok(Formula::InZone(
                operation,
                setting as u32,
                zone,
                parts[0].clone().into(),
                kind,
            ));
        }
        Ok(Formula::Function(operation, setting, parts, kind))
    }

    /// The zone of the column that a timestamp comes from, unless that is UTC.
    fn zone(&self, formula: &Formula) -> Result<Option<Zone>> {
        let of_measure = |measure: usize| {
            self.compiler.zone_of_typed(self.programs[self.measures[measure].x as usize])
        };
        match formula {
            Formula::Key(key, _) => self.compiler.zone_of(&self.key_exprs[*key]),
            _ if formula.kind() < Kind::Timestamp => Ok(None),
            Formula::Aggregate(_, measure, _) => of_measure(*measure),
            Formula::Rank(held, ..) => of_measure(self.held[*held].measure),
            Formula::InZone(_, _, zone, ..) => Ok(Some(zone.clone())),
            Formula::As(_, inner) => self.zone(inner),
            Formula::Function(COALESCE | CHOOSE, _, parts, _) => {
                parts.iter().find_map(|part| self.zone(part).transpose()).transpose()
            }
            _ => Ok(None),
        }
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

    /// A formula as text, a number or a time, whichever `wanted` is.
    fn coerce(&mut self, formula: Formula, wanted: Kind) -> Result<Formula> {
        if wanted.is_time()
            && let Some(key) = self.key_as_time(&formula)?
        {
            return Ok(key);
        }
        let shown = match &formula {
            _ if formula.kind().join(wanted).is_some() || formula.is_null() => return Ok(formula),
            _ if wanted == Kind::Text => return Ok(Formula::As(wanted, formula.into())),
            &Formula::Key(key, Kind::Text) if wanted.is_numeric() => {
                self.numeric_keys.push((key, self.outputs[key].0.clone()));
                return Ok(Formula::As(Kind::Number, formula.into()));
            }
            Formula::Key(key, Kind::Text) => {
                format!("the key {}", quoted(self.outputs[*key].0.as_bytes()))
            }
            Formula::Text(text) => match time::read(text.as_bytes(), time::ISO)
                .filter(|_| wanted.is_time())
            {
                Some((time, _)) => {
                    return Ok(Formula::As(wanted, Formula::Number(Number::integer(time)).into()));
                }
                None => format!("the text {}", quoted(text.as_bytes())),
            },
            other => other.kind().noun().into(),
        };
        let advice = match &formula {
            Formula::Text(_) if wanted.is_time() => "a time is written as in '2024-01-31'",
            Formula::Text(_) => "a number takes no quotes, and a name takes double ones",
            _ if formula.kind().is_time() => "year() and its kin give numbers",
            _ if formula.kind().is_numeric() => "to_timestamp() reads seconds from 1970",
            _ => "a cast() in a key or within an aggregate makes one",
        };
        Err(Error::Usage(format!("in the result, {shown} is used as {}; {advice}", wanted.noun())))
    }

    fn named(&self, name: &str) -> Result<Formula> {
        let outputs = self.output_names();
        let column = self
            .input_names
            .find(name)
            .map(|column| Expr::Column(self.input_names.all()[column].clone()));
        let key = || self.key_exprs.iter().position(|key| Some(key) == column.as_ref());
        let found = outputs.find(name).or_else(key).map(|index| self.outputs[index].1.clone());
        match (found, column) {
            (Some(formula), _) => Ok(formula),
            (None, Some(column)) => Err(Error::Usage(self.explain_ungrouped(name, &column)?)),
            (None, None) if is_aggregate(name) => Err(Error::Usage(explain_uncalled(name))),
            (None, None) => {
                Err(Error::Usage(format!("in the result, {}", outputs.explain_unknown(name))))
            }
        }
    }

    /// Why a column that is no key cannot stand alone, with an aggregate that takes its type.
    fn explain_ungrouped(&self, name: &str, column: &Expr) -> Result<String> {
        let example = if self.compiler.kind(column)?.is_numeric() { "mean" } else { "max" };
        let mut cause = format!(
            "{} is not a key, so it needs an aggregate such as {example}({})",
            quoted(name.as_bytes()),
            spelled(name)
        );
        if name.eq_ignore_ascii_case("count") {
            cause += "; count(*) counts the rows";
        }
        Ok(cause)
    }
}

/// What to say of an aggregate's name that has no parentheses after it.
fn explain_uncalled(name: &str) -> String {
    let name = name.to_lowercase();
    let arguments = match name.as_str() {
        "count" => "*",
        "corr" => "COLUMN, COLUMN",
        "quantile" | "quantile_cont" => "COLUMN, 0.9",
        _ => "COLUMN",
    };
    format!("{name} is an aggregate, and needs parentheses: write {name}({arguments})")
}
