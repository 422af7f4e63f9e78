//! Finds the keys and the aggregates in expressions over groups. Each becomes an input, and what is
//! left is compiled as an expression over rows is. `aggregates` gathers what the inputs need kept.

use column::{Error, Kind, Names, Number, Result, quoted};
use expr::layout::{COALESCE, EQUAL, HAS_PART, IS_MISSING, LENGTH, MEMBER, Span};
use expr::{Catalog, Compiler, Expr, Input, Typed, is_aggregate, spelled};

use super::kept::{Distinct, Held};
use super::value::GroupValue;
use crate::aggregate::layout::Measure;

pub(super) struct Binder<'a> {
    pub compiler: Compiler<'a>,
    pub over_groups: Compiler<'a>,
    pub source: &'a dyn Catalog,
    /// What the expressions over groups read.
    pub inputs: Vec<GroupValue>,
    /// The keys and aggregates so far, which later expressions may name.
    pub outputs: Vec<(String, Expr)>,
    pub keys: Vec<Span>,
    key_exprs: Vec<Expr>,
    /// For each key, its column if it is the text of one.
    pub key_columns: Vec<Option<usize>>,
    /// The arguments' programs.
    pub programs: Vec<Typed>,
    pub text_extremes: Vec<(Span, u32)>,
    /// A part that is needed has a word that is not 0.
    pub measures: Vec<Measure>,
    pub held: Vec<Held>,
    /// Each with the program of its key, and its expression.
    pub distinct: Vec<(Span, Expr, Distinct)>,
}

impl<'a> Binder<'a> {
    pub fn new(source: &'a dyn Catalog) -> Self {
        Self {
            compiler: Compiler::new(source, true),
            over_groups: Compiler::over_groups(source),
            source,
            inputs: Vec::new(),
            outputs: Vec::new(),
            keys: Vec::new(),
            key_exprs: Vec::new(),
            key_columns: Vec::new(),
            text_extremes: Vec::new(),
            programs: Vec::new(),
            measures: Vec::new(),
            held: Vec::new(),
            distinct: Vec::new(),
        }
    }

    /// The keys come first among both the inputs and the outputs.
    pub fn add_key(&mut self, name: &str, expr: Expr) -> Result<()> {
        let Typed { program, kind } = self.compiler.key(&expr)?;
        let column = if kind == Kind::Text { self.compiler.cell_of(&expr)? } else { None };
        let input = self.input(GroupValue::Key(self.keys.len(), kind), Some(&expr));
        self.outputs.push((name.into(), input));
        self.keys.push(program);
        self.key_columns.push(column);
        self.key_exprs.push(expr);
        Ok(())
    }

    /// What stands for a value in expressions. See [`Input::origin`].
    pub fn input(&mut self, value: GroupValue, origin: Option<&Expr>) -> Expr {
        self.inputs.push(value);
        let index = self.inputs.len() as u32 - 1;
        Expr::Input(Input { index, kind: value.kind(), origin: origin.cloned().map(Box::new) })
    }

    fn output_names(&self) -> Names {
        Names::new(self.outputs.iter().map(|(name, _)| name.clone()).collect())
    }

    /// The names of the outputs, and of the input's other columns.
    pub fn known_names(&self) -> Names {
        let outputs = self.output_names();
        let others = self.source.names().all().iter().filter(|name| outputs.find(name).is_none());
        Names::new(outputs.all().iter().chain(others).cloned().collect())
    }

    /// An expression with inputs in the place of its keys, aggregates and names.
    pub fn resolve(&mut self, expr: &Expr) -> Result<Expr> {
        expr.rewritten(&mut |part| {
            if let Expr::Column(name) = part {
                return self.named(name).map(Some);
            }
            if let Some(key) = self.key_exprs.iter().position(|key| key == part) {
                return Ok(Some(self.outputs[key].1.clone()));
            }
            if let Some(key) = self.key_spelled_by(part) {
                return Ok(Some(Expr::Cast(Kind::Text, self.outputs[key].1.clone().into())));
            }
            match part {
                Expr::Call(name, arguments) => self.aggregate(name, arguments).map(Some),
                Expr::Unary(IS_MISSING, inner) => {
                    let inner = self.resolve(inner)?;
                    let of_rows = self.is_missing_key(&inner)?;
                    Ok(of_rows.or(Some(inner.unary(IS_MISSING))))
                }
                Expr::Function(COALESCE, setting, parts) => {
                    self.coalesce(*setting, parts).map(Some)
                }
                // These need the key itself, whose type tells what lies within its text.
                Expr::Function(operation @ (MEMBER | LENGTH | HAS_PART), setting, parts) => {
                    let Some(key) = self.key_spelled_by(&parts[0]) else { return Ok(None) };
                    let mut parts = parts.clone();
                    parts[0] = self.key_exprs[key].clone();
                    self.resolve(&Expr::Function(*operation, *setting, parts)).map(Some)
                }
                _ => Ok(None),
            }
        })
    }

    /// If a resolved expression is a key in whose column words such as `NA` may be missing, the test of that.
    /// Its text alone does not tell, so the group's rows are asked.
    fn is_missing_key(&mut self, resolved: &Expr) -> Result<Option<Expr>> {
        let Expr::Input(input) = resolved else { return Ok(None) };
        let key = input.index as usize;
        let Some(&Some(column)) = self.key_columns.get(key) else { return Ok(None) };
        let leaning = self.source.leaning(column);
        let has_only_text =
            self.source.starts_with_text(column) && !leaning.is_time() && leaning != Kind::Bool;
        if self.source.given_kind(column).is_some() || has_only_text {
            return Ok(None);
        }
        let present = self.aggregate("count", &[self.key_exprs[key].clone()])?;
        Ok(Some(present.test(EQUAL, Expr::integer(0))))
    }

    /// The first of some values that is not missing. If that is text, a key's `NA` must not pass for one.
    fn coalesce(&mut self, setting: i32, parts: &[Expr]) -> Result<Expr> {
        let mut parts = parts.iter().map(|part| self.resolve(part)).collect::<Result<Vec<_>>>()?;
        let plain = Expr::Function(COALESCE, setting, parts.clone());
        if !matches!(self.over_groups.kind(&plain), Ok(Kind::Text)) {
            return Ok(plain);
        }
        for part in &mut parts {
            if let Some(is_missing) = self.is_missing_key(part)? {
                *part = Expr::choice(is_missing, Expr::NULL, part.clone());
            }
        }
        Ok(Expr::Function(COALESCE, setting, parts))
    }

    /// SQL asks for a key's spelling as the least text of its cells. This is that key, if it groups by
    /// their text, so that a group has only one.
    fn key_spelled_by(&self, expr: &Expr) -> Option<usize> {
        let Expr::Call(name, arguments) = expr else { return None };
        let ("min", [Expr::Cast(Kind::Text, cell)]) = (name.as_str(), &arguments[..]) else {
            return None;
        };
        let mut keys = self.key_exprs.iter().zip(&self.key_columns);
        keys.position(|(key, column)| *key == **cell && column.is_some())
    }

    /// The value of a column of the result. One that is only written as text may be a key itself, which is
    /// quicker to write than an expression.
    pub fn compile_column(&mut self, expr: &Expr, is_typed: bool) -> Result<GroupValue> {
        if let Expr::Cast(Kind::Text, inner) = expr
            && let Expr::Input(input) = &**inner
            && let key @ GroupValue::Key(_, Kind::Text) = self.inputs[input.index as usize]
            && !is_typed
        {
            return Ok(key);
        }
        self.compile(expr)
    }

    /// The value of an expression that has been resolved.
    fn compile(&mut self, expr: &Expr) -> Result<GroupValue> {
        match expr {
            Expr::Input(input) => Ok(self.inputs[input.index as usize]),
            _ => self.over_groups.printed(expr).map(GroupValue::Computed).map_err(in_the_result),
        }
    }

    /// An expression that is true for some groups.
    pub fn bind_condition(&mut self, expr: &Expr) -> Result<GroupValue> {
        let resolved = self.resolve(expr)?;
        self.over_groups.number(&resolved).map(GroupValue::Computed).map_err(in_the_result)
    }

    /// As in SQL, a whole number is an output column's, from 1.
    pub fn bind_sort_key(&mut self, expr: &Expr) -> Result<GroupValue> {
        let resolved = match expr {
            Expr::Number(Number { bits: number @ 1.., kind: 0 }) => {
                self.outputs.get(*number as usize - 1).map(|(_, output)| output.clone())
            }
            Expr::Number(_) | Expr::Wide(_) | Expr::Text(_) => None,
            _ => Some(self.resolve(expr)?),
        };
        let count = self.outputs.len();
        let cause =
            || format!("--sort takes names, expressions, or column numbers from 1 to {count}");
        self.compile(&resolved.ok_or_else(|| Error::Usage(cause()))?)
    }

    fn named(&self, name: &str) -> Result<Expr> {
        let outputs = self.output_names();
        let column = self
            .source
            .names()
            .find(name)
            .map(|column| Expr::Column(self.source.names().all()[column].clone()));
        let key = || self.key_exprs.iter().position(|key| Some(key) == column.as_ref());
        let found = outputs.find(name).or_else(key).map(|index| self.outputs[index].1.clone());
        match (found, column) {
            (Some(output), _) => Ok(output),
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

/// Says where a mistake is, since the same words could be about the rows.
fn in_the_result(error: Error) -> Error {
    match error {
        Error::Usage(cause) if cause.contains(" is used as ") => {
            Error::Usage(format!("in the result, {cause}"))
        }
        other => other,
    }
}
