//! The passes that a job takes. One is enough unless the GPU is lost or a column's type was guessed
//! wrongly.

use column::{Error, Kind, Result, quoted};
use exec::Job;
use formats::input::{Options, Origin};
use formats::output::Style;

use crate::Answer;
use crate::aggregate::pass::{Gathered, Outcome, late_text, surviving_the_gpu};
use crate::aggregate::plan::Query;

/// Runs a query on inputs that are read as one table. If the `style` in which it will be written is
/// given, a faulty template is refused before any work.
pub fn run(
    job: &Job,
    query: &Query,
    style: Option<&Style>,
    mut origins: Vec<Origin>,
    mut options: Options,
) -> Result<Answer> {
    let mut job = job.clone();
    let mut notices = Vec::new();
    loop {
        let again: Option<Vec<_>> = origins.iter().map(Origin::again).collect();
        let (outcome, lost) = surviving_the_gpu(&mut job, origins, |job, origins| {
            Gathered::scan(job, query, style, origins, options.clone(), None)?.conclude(None)
        })?;
        notices.extend(lost);
        origins = match (outcome, again) {
            (Outcome::Done(mut answer), _) => {
                answer.report.notices.splice(..0, notices);
                return Ok(*answer);
            }
            (Outcome::Ranks { .. }, _) => unreachable!("no values were taken out"),
            (Outcome::Split(types), again) => {
                options.types.extend(types);
                again.expect("SQL can read each of its inputs twice")
            }
            (Outcome::Misjudged(names), Some(again)) => {
                notices.extend(names.iter().map(|name| late_text(name)));
                options.types.extend(names.into_iter().map(|name| (name, Kind::Text)));
                again
            }
            (Outcome::Misjudged(names), None) => {
                let cause = format!(
                    "the column {} starts with numbers but also holds text, which changes what is \
                     missing in it and how it compares; give --types {}",
                    quoted(names[0].as_bytes()),
                    quoted(format!("{}:text", names[0]).as_bytes()),
                );
                return Err(Error::data("the input", None, cause));
            }
        };
    }
}
