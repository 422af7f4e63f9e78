//! Compares a model's predictions with the targets of a table.

use std::collections::HashMap;

use column::{Kind, Result};
use exec::{Job, Report};
use formats::input::{Options, Origin};

use super::Scores;
use super::batch::{Columns, each_batch};
use super::read::label;
use crate::Model;

/// Scores a model on the rows of a table that pass a filter.
pub fn score(
    job: &Job,
    model: &Model,
    filter: Option<&str>,
    origins: Vec<Origin>,
    options: Options,
) -> Result<(Scores, Report)> {
    let mut source = super::read_options::open(job, model, origins, options)?;
    let compiled = Columns::of(model, &source, true)?.finish(filter)?;
    let mut scores = Scores::new(&model.classes);
    let classes = model.classes.len();
    let kind = model.target.kind();
    let mut known = HashMap::<_, _>::from_iter(model.classes.iter().cloned().zip(0..));
    let mut strangers = 0;
    let mut report = each_batch(
        job,
        model,
        &compiled.reader(&mut source)?,
        None,
        2 * classes,
        |pieces, applier| {
            let mut targets = Vec::new();
            for (column, row) in pieces.iter().flat_map(|piece| {
                (0..piece.rows).map(|row| (&piece.columns[model.features.len()], row))
            }) {
                let label = match kind {
                    _ if classes == 0 => {
                        targets.push(column.number(row).to_f64());
                        continue;
                    }
                    Kind::Text => String::from_utf8_lossy(column.text(row)).into_owned(),
                    _ => label(column.number(row), kind),
                };
                let class = *known.entry(label).or_insert_with_key(|label| {
                    scores.labels.push(label.clone());
                    scores.labels.len() - 1
                });
                strangers += u64::from(class >= classes);
                targets.push(class as f64);
            }
            scores.add_all(targets.into_iter(), &applier.predict()?);
            Ok(())
        },
    )?;
    if let Some(first) = scores.labels.get(classes) {
        let first = column::quoted(first.as_bytes());
        let rows = if strangers == 1 { "row has" } else { "rows have" };
        report.notices.push(format!(
            "{strangers} {rows} a class that training did not have, such as {first}"
        ));
    }
    Ok((scores, report))
}
