//! A model applied to a table, a batch of rows at a time. Its columns are found by name, and read as
//! they were in training.

use std::time::{Duration, Instant};

use column::{Kind, Result, quoted};
use exec::{Job, Report, thread_pool};
use expr::layout::Span;
use expr::{Catalog, Compiler, Expr, Programs, Typed, parse, parse_stored, spelled};
use formats::input::Source;
use formats::output::Piece;
use rayon::prelude::*;

use super::places::find_features;
use super::read::{Reader, Role, Wanted};
use crate::{Devices, Explainer, Feature, Matrix, Model, Nature, Predictor, precision};

/// How many features and results a batch has, about.
const BATCH_VALUES: usize = 1 << 23;

/// The columns that a job reads: the model's features, and then any others.
pub struct Columns<'a> {
    pub compiler: Compiler<'a>,
    source: &'a Source,
    pub wanted: Vec<Wanted>,
}

/// What `Columns` has compiled.
pub struct Compiled(Programs, Span, Vec<Wanted>);

impl<'a> Columns<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { compiler: Compiler::new(source, false), source, wanted: Vec::new() }
    }

    /// The model's features, and its target too if the job `scores`.
    pub fn of(model: &Model, source: &'a Source, scores: bool) -> Result<Self> {
        let mut columns = Self::new(source);
        for feature in find_features(model, source, scores)? {
            columns.add(&feature, Role::Feature)?;
        }
        if scores {
            columns.add(&model.target, Role::Target)?;
        }
        Ok(columns)
    }

    /// Adds a column that is read as its nature says.
    pub fn add(&mut self, feature: &Feature, role: Role) -> Result<()> {
        let (expr, spelling) = match &feature.expression {
            Some(text) => {
                let (expr, alias) = parse_stored(text, self.source.names())?;
                let bare = match text.to_ascii_lowercase().rfind(" as ") {
                    Some(at) if alias.is_some() => text[..at].trim_end(),
                    _ => text,
                };
                (expr, format!("({bare})"))
            }
            None => (Expr::Column(feature.name.clone()), spelled(&feature.name)),
        };
        let compiler = &mut self.compiler;
        let kind = feature.kind();
        let program = match kind {
            Kind::Text if feature.expression.is_none() => compiler.printed(&expr)?,
            Kind::Text => compiler.key(&expr)?,
            _ if kind.is_time() => compiler.ordered(&Expr::Cast(Kind::Timestamp, expr.into()))?,
            _ => compiler.number(&expr)?,
        };
        let typed = Typed { program: program.program, kind };
        self.wanted.push(Wanted { role, typed, name: feature.name.clone(), spelling });
        Ok(())
    }

    pub fn finish(mut self, filter: Option<&str>) -> Result<Compiled> {
        let filter = match filter {
            Some(text) => self.compiler.number(&parse(text, self.source.names())?)?.program,
            None => Span::EMPTY,
        };
        Ok(Compiled(self.compiler.finish()?, filter, self.wanted))
    }
}

impl Compiled {
    /// Starts the source on these columns.
    pub fn reader<'a>(&'a self, source: &'a mut Source) -> Result<Reader<'a>> {
        source.start_filtered(&self.0, self.1)?;
        Ok(Reader { source, programs: &self.0, filter: self.1, columns: &self.2 })
    }
}

/// Writes a piece's features row by row, and counts for each the texts that are no category of it.
fn fill(features: &[Feature], piece: &Piece, values: &mut [f32]) -> Vec<u64> {
    let mut unseen = vec![0; features.len()];
    for (at, (feature, column)) in features.iter().zip(&piece.columns).enumerate() {
        for (row, value) in values.iter_mut().skip(at).step_by(features.len()).enumerate() {
            *value = match &feature.nature {
                Nature::Ranked(_, bounds) if column.number(row).is_present() => {
                    precision::rank(bounds, precision::whole(column.number(row)))
                }
                Nature::Typed(kind) | Nature::Ranked(kind, _) => {
                    precision::plain(column.number(row), *kind)
                }
                Nature::Categories(texts) => {
                    let found =
                        texts.binary_search_by(|text| text.as_bytes().cmp(column.text(row)));
                    unseen[at] += u64::from(found.is_err() && !column.text(row).is_empty());
                    found.map_or(f32::NAN, |place| place as f32)
                }
            };
        }
    }
    unseen
}

/// Gives `take` each batch's pieces and their features, as far as `limit` rows. It makes `results`
/// numbers of each row.
pub fn each_batch(
    job: &Job,
    model: &Model,
    reader: &Reader<'_>,
    limit: Option<usize>,
    results: usize,
    mut take: impl FnMut(Vec<Piece>, &mut Applier) -> Result<()>,
) -> Result<Report> {
    let mut devices = Devices::new(job)?;
    let pool = thread_pool(job.threads)?;
    let features = model.features.len();
    let mut predictor = Predictor::new(&mut devices, &model.forest);
    super::read_options::compare(model, reader.source, &reader.programs.columns);
    // A row may be two bytes, and even one piece's results must not be much more than a batch.
    let mut job = job.clone();
    job.tuning.cpu_chunk_bytes =
        job.tuning.cpu_chunk_bytes.min((2 * BATCH_VALUES / results.max(1)).max(64));
    let mut unseen = vec![0; features];
    let mut applying = Duration::ZERO;
    let mut flush = |pieces: Vec<Piece>| {
        let began = Instant::now();
        let rows = pieces.iter().map(|piece| piece.rows).sum::<usize>();
        let mut values = vec![0.0; rows * features];
        let mut rest = &mut values[..];
        let parts = Vec::from_iter(
            pieces.iter().filter_map(|piece| rest.split_off_mut(..piece.rows * features)),
        );
        let counts: Vec<_> = pool.install(|| {
            pieces
                .par_iter()
                .zip(parts)
                .map(|(piece, part)| fill(&model.features, piece, part))
                .collect()
        });
        counts
            .iter()
            .flat_map(|counts| counts.iter().enumerate())
            .for_each(|(at, count)| unseen[at] += count);
        let matrix = Matrix { values: &values, features };
        let taken = take(pieces, &mut Applier { predictor: &mut predictor, matrix, pool: &pool });
        applying += began.elapsed();
        taken
    };
    let mut pieces = Vec::new();
    let mut rows = 0;
    let mut left = limit.unwrap_or(usize::MAX);
    let mut report = reader.run(&job, |mut piece| {
        piece.truncate(left);
        left -= piece.rows;
        rows += piece.rows;
        pieces.extend(Some(piece).filter(|piece| piece.rows > 0));
        let kept: usize = pieces.iter().map(Piece::bytes).sum();
        if rows * (features + results) + kept / 32 >= BATCH_VALUES {
            flush(std::mem::take(&mut pieces))?;
            rows = 0;
        }
        Ok(left > 0)
    })?;
    flush(pieces)?;
    for (feature, count) in model.features.iter().zip(unseen).filter(|(_, count)| *count > 0) {
        let name = quoted(feature.name.as_bytes());
        let cells = if count == 1 { "cell" } else { "cells" };
        report.notices.push(format!(
            "took {count} {cells} of {name} as missing, for a text that training did not have"
        ));
    }
    drop(predictor);
    report.phases.push((
        if devices.is_on_gpu() {
            "apply the trees on the GPU"
        } else {
            "apply the trees on the CPU"
        },
        applying,
    ));
    devices.report(&mut report);
    Ok(report)
}

/// A model and the features of one batch.
pub struct Applier<'a, 'b, 'c> {
    predictor: &'c mut Predictor<'a, 'b>,
    matrix: Matrix<'c>,
    pub pool: &'c rayon::ThreadPool,
}

impl Applier<'_, '_, '_> {
    pub fn predict(&mut self) -> Result<Vec<f64>> {
        self.pool.install(|| self.predictor.predict(self.matrix))
    }

    pub fn leaves(&mut self) -> Result<Vec<u32>> {
        self.pool.install(|| self.predictor.leaves(self.matrix))
    }

    pub fn explain(&mut self, explainer: &Explainer<'_>) -> Result<Vec<f64>> {
        self.pool.install(|| self.predictor.explain(explainer, self.matrix))
    }
}
