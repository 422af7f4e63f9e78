//! Each feature's Shapley value in each row of a table.

use column::{Error, Kind, Names, Number, Result, quoted};
use exec::{Job, Report, thread_pool};
use formats::input::{Options, Origin};
use formats::output::{Destination, Format, OutputType, Piece, Sink, Writer};

use super::append::{Form, Results, Selection, append};
use super::batch::{Applier, Columns, each_batch};
use crate::{Explainer, Forest, Model};

/// How many characters the longest bar of a row has, on either side of the axis.
const BAR_WIDTH: usize = 15;

/// One number of each row's prediction, as a base and a part for each feature.
struct Explanation<'a> {
    model: &'a Model,
    explainer: Explainer<'a>,
    base: Vec<f64>,
    /// Which number it is. Without one, it is the probability of the row's likeliest class.
    value: Option<usize>,
}

impl<'a> Explanation<'a> {
    fn new(model: &'a Model, class: Option<&str>) -> Result<Self> {
        let value = match (class, &model.classes[..]) {
            (Some(_), []) => {
                return Err(Error::Usage(
                    "--class is for classes, and this model is a regression".into(),
                ));
            }
            (Some(label), classes) => {
                let lacking = || format!("the model has no class {}", quoted(label.as_bytes()));
                let place = classes.iter().position(|class| class == label);
                Some(place.ok_or_else(|| Error::Usage(lacking()))?)
            }
            (None, [] | [_]) => Some(0),
            (None, [_, _]) => Some(1),
            (None, _) => None,
        };
        let explainer = Explainer::new(&model.forest)?;
        Ok(Self { model, base: explainer.base(), explainer, value })
    }

    fn columns(&self) -> Vec<(String, Form)> {
        let mut columns = vec![("base".to_owned(), Form::Real)];
        columns
            .extend(self.model.features.iter().map(|feature| (feature.name.clone(), Form::Real)));
        if self.value.is_none() {
            columns.push(("prediction".into(), Form::Class));
        }
        columns
    }

    fn working_numbers(&self) -> usize {
        (self.model.features.len() + 2) * self.base.len()
    }

    /// A number for each of those columns, row after row.
    fn find(&self, applier: &mut Applier) -> Result<Vec<f64>> {
        let values = self.base.len();
        let shapley = applier.explain(&self.explainer)?;
        let probabilities = if self.value.is_none() { applier.predict()? } else { Vec::new() };
        let mut found = Vec::new();
        for (row, shapley) in shapley.chunks(self.model.features.len() * values).enumerate() {
            let likeliest = || Forest::likeliest(&probabilities[row * values..][..values]);
            let value = self.value.unwrap_or_else(likeliest);
            found.push(self.base[value]);
            found.extend(shapley.chunks(values).map(|of_feature| of_feature[value]));
            if self.value.is_none() {
                found.push(value as f64);
            }
        }
        Ok(found)
    }

    /// Adds the lines that show one row's numbers to people: the base, the features from the one that
    /// matters most, and their sum.
    fn draw(&self, row: usize, found: &[f64], piece: &mut Piece) {
        let mut parts = Vec::from_iter(self.model.features.iter().zip(&found[1..]));
        let sum = parts.iter().fold(found[0], |sum, (_, part)| sum + *part);
        parts.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let mut add = |name: &str, value: f64, bar: &str| {
            piece.rows += 1;
            piece.columns[0].push_values(&[Number::integer(row as i64)]);
            piece.columns[1].push_text(name.as_bytes());
            piece.columns[2].push_values(&[Number::double(value)]);
            piece.columns[3].push_text(bar.as_bytes());
        };
        add("(base)", found[0], "");
        for &(feature, &part) in &parts {
            add(&feature.name, part, &bar(part / parts[0].1.abs()));
        }
        match self.model.classes.get(self.value.unwrap_or(found[found.len() - 1] as usize)) {
            Some(class) => add(&format!("(proba_{class})"), sum, ""),
            None => add("(prediction)", sum, ""),
        }
    }

    fn write_bars(
        &self,
        job: &Job,
        selection: &Selection,
        origins: Vec<Origin>,
        options: Options,
        destination: Destination<'_>,
    ) -> Result<Report> {
        let style = destination.style();
        let names = ["row", "feature", "shapley", "bar"].map(String::from);
        let types = OutputType::of_kinds([Kind::Integer, Kind::Text, Kind::Float, Kind::Text]);
        let mut writer = Writer::new(style, &Names::distinct(&names))?;
        writer.set_types(&types, vec![false, false, style.round.is_some(), false]);

        let mut source = super::read_options::open(job, self.model, origins, options)?;
        let columns = Columns::of(self.model, &source, false)?;
        let compiled = columns.finish(selection.filter.as_deref())?;
        let mut sink = Sink::new(&writer, destination, None, job.threads)?;
        let reader = compiled.reader(&mut source)?;
        let width = self.columns().len();
        // A line takes as much room as some twenty numbers.
        let numbers = 20 * width + self.working_numbers();
        let mut rows = 0;
        let report =
            each_batch(job, self.model, &reader, selection.limit, numbers, |_, applier| {
                let mut piece = Piece::new(&types);
                for found in self.find(applier)?.chunks(width) {
                    rows += 1;
                    self.draw(rows, found, &mut piece);
                }
                sink.push(writer.prepare(piece))
            })?;
        sink.finish()?;
        Ok(report)
    }
}

/// A bar to the left or the right of an axis, for a share from -1 to 1.
fn bar(share: f64) -> String {
    let blocks = "█".repeat((share.abs() * BAR_WIDTH as f64).round() as usize);
    let (left, right) = if share < 0.0 { (&*blocks, "") } else { ("", &*blocks) };
    format!("{left:>BAR_WIDTH$}┊{right}")
}

/// Explains a regression's value, or the probability of a class: the one that is given, the second of two,
/// or each row's likeliest.
pub fn explain(
    job: &Job,
    model: &Model,
    selection: &Selection,
    class: Option<&str>,
    origins: Vec<Origin>,
    options: Options,
    destination: Destination<'_>,
) -> Result<Report> {
    let explanation = thread_pool(job.threads)?.install(|| Explanation::new(model, class))?;
    let mut report = if destination.style().format == Format::Aligned && selection.keep.is_none() {
        explanation.write_bars(job, selection, origins, options, destination)?
    } else {
        let results = Results {
            columns: explanation.columns(),
            working_numbers: explanation.working_numbers(),
            find: &|applier| explanation.find(applier),
        };
        append(job, model, selection, results, origins, options, destination)?
    };
    if let ([_, second], None) = (&model.classes[..], class) {
        let label = quoted(second.as_bytes());
        report
            .notices
            .push(format!("explaining the probability of {label}; --class names another"));
    }
    Ok(report)
}
