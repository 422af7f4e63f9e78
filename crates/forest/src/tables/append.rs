//! Writes each row's results after the columns that are kept, in order and in bounded memory.

use column::{Cell, Exact, Kind, Names, Number, Result, time};
use exec::{Job, Report};
use expr::choose_columns;
use formats::input::{Options, Origin};
use formats::output::{Column, Destination, OutputType, Piece, Sink, Style, Writer};
use rayon::prelude::*;

use super::batch::{Applier, Columns, each_batch};
use super::read::{Role, Wanted};
use crate::Model;

/// The rows and columns of the input that a job writes, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub filter: Option<String>,
    /// How many rows get results.
    pub limit: Option<usize>,
    /// The columns or expressions that come before those.
    pub keep: Option<String>,
}

/// What a result's number stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Real,
    Whole,
    /// The class with that number.
    Class,
}

/// The columns that a job adds.
pub struct Results<'a> {
    pub columns: Vec<(String, Form)>,
    /// About how many other numbers it takes to find those of one row.
    pub working_numbers: usize,
    /// Gives a number for each column, row after row.
    pub find: &'a dyn Fn(&mut Applier) -> Result<Vec<f64>>,
}

/// The value that a label of this type stands for.
fn value_of(label: &str, kind: Kind) -> Number {
    match (kind, Cell::parse(label.as_bytes())) {
        (Kind::Bool, _) => Number::truth(label == "true"),
        (Kind::Float, Cell::Number(number)) => Number::double(number.to_f64()),
        (Kind::Integer, Cell::Number(number)) => number,
        _ => time::read(label.as_bytes(), time::ISO)
            .map_or(Number::MISSING, |(time, _)| Number::integer(time)),
    }
}

impl Form {
    fn kind(self, model: &Model) -> Kind {
        match self {
            Self::Real => Kind::Float,
            Self::Whole => Kind::Integer,
            Self::Class => model.target.kind(),
        }
    }
}

/// Makes columns of results.
struct Maker<'a> {
    model: &'a Model,
    /// The value of each class, unless they are texts.
    labels: Vec<Number>,
    /// The places to round to, where the writer does not.
    places: Option<u32>,
}

impl<'a> Maker<'a> {
    fn new(model: &'a Model, style: &Style) -> Self {
        let labels = model.classes.iter().map(|label| value_of(label, model.target.kind()));
        let places = if style.format.is_columnar() { style.round } else { None };
        Self { model, labels: labels.collect(), places }
    }

    fn column(&self, form: Form, results: impl Iterator<Item = f64>) -> Column {
        let mut column = Column::new(form.kind(self.model));
        if column.kind == Kind::Text {
            column.push_texts(
                results.map(|class| Some(self.model.classes[class as usize].as_bytes())),
            );
            return column;
        }
        let number = |result: f64| match (form, self.places) {
            (Form::Real, Some(places)) => {
                Number::double(Exact::Double(result).round(places as i32).to_f64())
            }
            (Form::Real, None) => Number::double(result),
            (Form::Whole, _) => Number::integer(result as i64),
            (Form::Class, _) => self.labels[result as usize],
        };
        column.push_values(&Vec::from_iter(results.map(number)));
        column
    }
}

pub fn append(
    job: &Job,
    model: &Model,
    selection: &Selection,
    results: Results<'_>,
    origins: Vec<Origin>,
    options: Options,
    destination: Destination<'_>,
) -> Result<Report> {
    let style = destination.style();
    let mut source = super::read_options::open(job, model, origins, options)?;
    let kept = match &selection.keep {
        Some(text) => choose_columns(&source, source.all_columns()?, Some(text), None)?,
        None => Vec::new(),
    };
    let mut names = Vec::from_iter(kept.iter().map(|(name, _)| name.clone()));
    names.extend(results.columns.iter().map(|(name, _)| name.clone()));
    let mut writer = Writer::new(style, &Names::distinct(&names))?;

    let mut columns = Columns::of(model, &source, false)?;
    let mut kinds = Vec::new();
    for (name, expr) in kept {
        let compiler = &mut columns.compiler;
        let typed =
            if writer.is_typed() { compiler.stored(&expr)? } else { compiler.printed(&expr)? };
        kinds.push(typed.kind);
        columns.wanted.push(Wanted { role: Role::Kept, typed, name, spelling: String::new() });
    }
    let mut rounded = vec![false; kinds.len()];
    for &(_, form) in &results.columns {
        kinds.push(form.kind(model));
        rounded.push(form == Form::Real && style.round.is_some());
    }
    writer.set_types(&OutputType::of_kinds(kinds), rounded);
    let compiled = columns.finish(selection.filter.as_deref())?;

    let maker = Maker::new(model, style);
    let forms = Vec::from_iter(results.columns.iter().map(|&(_, form)| form));
    let prepare = |(mut piece, found): (Piece, &[f64])| {
        piece.columns.drain(..model.features.len());
        for (at, &form) in forms.iter().enumerate() {
            piece.columns.push(maker.column(form, found.chunks(forms.len()).map(|row| row[at])));
        }
        writer.prepare(piece)
    };
    let mut sink = Sink::new(&writer, destination, None, job.threads)?;
    let reader = compiled.reader(&mut source)?;
    let numbers = forms.len() + results.working_numbers;
    let report = each_batch(job, model, &reader, selection.limit, numbers, |pieces, applier| {
        let found = (results.find)(applier)?;
        let mut rest = &found[..];
        let mut parts = Vec::new();
        for piece in pieces {
            let own = rest.split_off(..piece.rows * forms.len()).expect("each row has results");
            parts.push((piece, own));
        }
        let prepared =
            applier.pool.install(|| Vec::from_par_iter(parts.into_par_iter().map(prepare)));
        prepared.into_iter().try_for_each(|rows| sink.push(rows))
    })?;
    sink.finish()?;
    Ok(report)
}
