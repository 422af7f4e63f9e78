//! How the table of training was written, so that a few new rows, which say little of that
//! themselves, are read alike. It is kept in the model's notes.

use column::Result;
use exec::Job;
use expr::Catalog;
use formats::input::{Options, Origin, Source};

use crate::Model;

const NULL: &str = "null";
const DATE_FORMAT: &str = "date-format";
const DECIMAL: &str = "decimal";

/// The notes on a source of which these columns are used.
pub fn notes(source: &Source, columns: &[usize]) -> Result<Vec<(String, String)>> {
    let mut formats = Vec::from_iter(source.options().date_format.clone());
    if source.options().date_format.is_none() {
        for &column in columns {
            if source.whole_kind(column)?.is_time() {
                let pattern =
                    Some(source.timing(column)?.pattern).filter(|own| own != column::time::ISO);
                formats.extend(pattern.and_then(|pattern| String::from_utf8(pattern).ok()));
            }
        }
    }
    formats.dedup();
    let format = match &formats[..] {
        [only] => Some((DATE_FORMAT, only.clone())),
        _ => None,
    };
    let decimal = columns.iter().filter_map(|&column| source.decimal_mark(column)).min();
    let nulls = source.options().nulls.iter().map(|null| (NULL, null.clone()));
    let all = nulls.chain(format).chain(decimal.map(|mark| (DECIMAL, mark.into())));
    Ok(all.map(|(key, value)| (key.into(), value)).collect())
}

/// Opens a table that the model is to be applied to.
pub fn open(job: &Job, model: &Model, origins: Vec<Origin>, given: Options) -> Result<Source> {
    model.check_one_output("a job on a table")?;
    Source::open(origins, options(model, given), job.tuning.vectors, job.threads)
}

/// The options with the model's names and missing values, and its spelling of dates unless one is
/// given.
fn options(model: &Model, mut options: Options) -> Options {
    for feature in &model.features {
        match &feature.expression {
            Some(expression) => options.mentions.add_expressions(expression),
            None => options.mentions.add_name(&feature.name),
        }
    }
    // Points are what any file is read with, so only commas say how such tables are written.
    if model.noted(DECIMAL).any(|mark| mark == ",") {
        options.expected_decimal = Some(b',');
    }
    options.nulls.extend(model.noted(NULL).map(String::from));
    options.date_format = options.date_format.or(model.noted(DATE_FORMAT).next().map(String::from));
    options
}

/// Gives the source a notice if its decimal mark is a guess, and not that of training.
pub fn compare(model: &Model, source: &Source, columns: &[usize]) {
    let found = columns.iter().filter_map(|&column| source.decimal_mark(column)).min();
    if let Some((trained, found)) = model.noted(DECIMAL).next().zip(found)
        && !trained.starts_with(found)
        && source.options().decimal.is_none()
    {
        source.notice(format!(
            "numbers are read with the decimal mark '{found}', but those of training had '{trained}'; --decimal says which is right"
        ));
    }
}
