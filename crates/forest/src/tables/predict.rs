//! A prediction for each row of a table, in order and in bounded memory.

use column::{Cell, Kind, Names, Number, Result, time};
use exec::{Job, Report};
use expr::choose_columns;
use formats::input::{Options, Origin};
use formats::output::{Column, Destination, OutputType, Piece, Sink, Writer};
use rayon::prelude::*;

use super::batch::{Columns, each_batch};
use super::read::{Role, Wanted};
use crate::{Forest, Model};

/// What is written, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Prediction {
    /// Which rows get one.
    pub filter: Option<String>,
    /// How many do.
    pub limit: Option<usize>,
    /// The columns or expressions that come before it.
    pub keep: Option<String>,
    /// Whether each class's probability follows.
    pub probabilities: bool,
    /// Whether the row's leaf in each tree follows.
    pub leaves: bool,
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

fn numbers(kind: Kind, values: impl Iterator<Item = Number>) -> Column {
    let mut column = Column::new(kind);
    column.push_values(&Vec::from_iter(values));
    column
}

pub fn predict(
    job: &Job,
    (model, query): (&Model, &Prediction),
    (origins, options): (Vec<Origin>, Options),
    destination: Destination<'_>,
) -> Result<Report> {
    let (classes, trees, style) =
        (model.classes.len(), model.forest.trees().len(), destination.style());
    if query.probabilities && classes == 0 {
        return Err(column::Error::Usage(
            "--proba is for classes, and this model is a regression".into(),
        ));
    }
    let mut source = super::habits::open(job, model, (origins, options))?;
    let all = source.all_columns()?;
    let kept = query
        .keep
        .as_deref()
        .map_or(Ok(Vec::new()), |text| choose_columns(&source, all, Some(text), None))?;
    let kind = if classes == 0 { Kind::Float } else { model.target.kind() };
    let mut results = vec![("prediction".to_owned(), kind, classes == 0)];
    results.extend(
        model
            .classes
            .iter()
            .filter(|_| query.probabilities)
            .map(|class| (format!("proba_{class}"), Kind::Float, true)),
    );
    results.extend((0..trees).filter(|_| query.leaves).map(|tree: usize| {
        (format!("leaf_{}", model.forest.trees[tree].number), Kind::Integer, false)
    }));
    let names = Vec::from_iter(
        kept.iter().map(|(name, _)| name).chain(results.iter().map(|result| &result.0)).cloned(),
    );
    let mut writer = Writer::new(style, &Names::distinct(&names))?;

    let (mut columns, mut forms) = (Columns::of(model, &source, false)?, Vec::new());
    for (name, expr) in kept {
        let compiler = &mut columns.compiler;
        let typed =
            if writer.is_typed() { compiler.stored(&expr)? } else { compiler.printed(&expr)? };
        forms.push((typed.kind, false));
        columns.wanted.push(Wanted { role: Role::Kept, typed, name, spelling: String::new() });
    }
    forms.extend(
        results.iter().map(|&(_, kind, computed)| (kind, computed && style.round.is_some())),
    );
    let (kinds, rounded): (Vec<_>, _) = forms.into_iter().unzip();
    writer.set_types(&OutputType::of_kinds(kinds), rounded);
    let compiled = columns.finish(query.filter.as_deref())?;

    let labels = Vec::from_iter(model.classes.iter().map(|label| value_of(label, kind)));
    let round = |value: f64| match style.round.filter(|_| style.format.is_columnar()) {
        Some(places) => Number::double(column::Exact::Double(value).round(places as i32).to_f64()),
        None => Number::double(value),
    };
    let prepare = |mut piece: Piece, means: &[f64], leaves: &[u32]| {
        piece.columns.drain(..model.features.len());
        let likeliest = means.chunks(classes.max(1)).map(Forest::likeliest);
        piece.columns.push(match kind {
            _ if classes == 0 => numbers(kind, means.iter().copied().map(round)),
            Kind::Text => likeliest.fold(Column::new(kind), |mut column, class| {
                column.push_texts([Some(model.classes[class].as_bytes())].into_iter());
                column
            }),
            _ => numbers(kind, likeliest.map(|class| labels[class])),
        });
        let shares = |class| {
            numbers(Kind::Float, means.chunks(classes).map(|row: &[f64]| round(row[class])))
        };
        piece.columns.extend((0..classes).filter(|_| query.probabilities).map(shares));
        let of_tree = |tree: usize| {
            numbers(
                Kind::Integer,
                leaves.chunks(trees).map(|row: &[u32]| Number::integer(row[tree].into())),
            )
        };
        piece.columns.extend((0..trees).filter(|_| query.leaves).map(of_tree));
        writer.prepare(piece)
    };

    let (mut sink, reader) =
        (Sink::new(&writer, destination, None, job.threads)?, compiled.reader(&mut source)?);
    let (width, leaves_each) = (classes.max(1), if query.leaves { trees } else { 0 });
    let report = each_batch(
        job,
        model,
        (&reader, query.limit, 2 * width + leaves_each),
        |pieces, applier| {
            let (means, leaves) =
                (applier.predict()?, if query.leaves { applier.leaves()? } else { Vec::new() });
            let (mut means, mut leaves) = (&means[..], &leaves[..]);
            let part = |piece: Piece| {
                Some((
                    means.split_off(..piece.rows * width)?,
                    leaves.split_off(..piece.rows * leaves_each)?,
                    piece,
                ))
            };
            let parts = Vec::from_iter(pieces.into_iter().filter_map(part));
            let prepared: Vec<_> = applier.pool.install(|| {
                parts
                    .into_par_iter()
                    .map(|(means, leaves, piece)| prepare(piece, means, leaves))
                    .collect()
            });
            prepared.into_iter().try_for_each(|rows| sink.push(rows))
        },
    )?;
    sink.finish().map(|()| report)
}
