//! A whole conversion: each chunk goes to a device, and what comes of them to the sink in order.

use std::time::{Duration, Instant};

use gpu::Device;
use table::Result;
use table::cpu::LeftOut;
use table::input::{Chunk, Failure, Options, Origin, Source, Taken};
use table::job::{Job, Report, Stage, Tuning, Turn, run_in_order};
use table::output::{Destination, Prepared, Sink};

use crate::cpu::Converter;
use crate::gpu::{Built, Engine};
use crate::plan::{Plan, Query, plan};

struct Conversion<'a> {
    plan: &'a Plan,
    source: &'a Source,
    tuning: &'a Tuning,
}

/// Rows, and what stopped them if anything did.
#[derive(Default)]
struct Parcel {
    rows: Option<Prepared>,
    left_out: LeftOut,
    failure: Option<Failure>,
}

impl<'a> Stage for Conversion<'a> {
    type Worker = (Converter<'a>, Vec<u8>);
    type Engine = Engine<'a>;
    type Parcel = Parcel;
    const BYTES_PER_BYTE: usize = Engine::BYTES_PER_BYTE + 1;

    fn source(&self) -> Option<&Source> {
        Some(self.source)
    }

    fn worker(&self) -> Self::Worker {
        (Converter::new(self.plan, self.tuning), Vec::new())
    }

    fn engine(&self, device: &Device, capacity: usize) -> gpu::Result<Engine<'a>> {
        Engine::new(device, self.plan, capacity)
    }

    fn take_turn(
        &self,
        (converter, spare): &mut Self::Worker,
        slot: &mut [u8],
        turn: &Turn<'_, Self>,
    ) -> bool {
        let Some(Taken { chunk, failure, bytes, number }) = self.source.take(slot, spare) else {
            return false;
        };
        let Some(Chunk { text, place }) = chunk else {
            turn.count_empty(bytes);
            return turn.send(number, Parcel { failure, ..Parcel::default() }, true);
        };
        let shape = &place.part.shape;
        if let Some((built, left_out)) =
            turn.on_gpu((text.bytes().len(), bytes), |engine| engine.convert(text.bytes(), shape))
        {
            let rows = Some(match built {
                Built::Lines(lines) => Prepared::Text(lines),
                Built::Columns(piece) => self.plan.prepare(piece),
            });
            return turn.send(number, Parcel { rows, left_out, failure }, true);
        }
        let (began, mut waiting) = (Instant::now(), Duration::ZERO);
        let (rows, left_out, fault) = converter.convert((text, shape), |rows| {
            let (since, wanted) = (
                Instant::now(),
                turn.send(number, Parcel { rows: Some(rows), ..Parcel::default() }, false),
            );
            waiting += since.elapsed();
            wanted
        });
        turn.count_on_cpu(bytes, began.elapsed().saturating_sub(waiting));
        let failure = fault.map(|fault| Failure::in_chunk(&place, text.bytes(), fault)).or(failure);
        turn.send(number, Parcel { rows: Some(rows), left_out, failure }, true)
    }
}

/// Runs a query on inputs that are read as one table. After a fault in them, the destination has
/// had some of the rows before it.
pub fn run(
    job: &Job<'_>,
    query: &Query,
    origins: Vec<Origin>,
    options: Options,
    destination: Destination<'_>,
) -> Result<Report> {
    let began = Instant::now();
    let mut source = Source::open(origins, options, job.tuning.vectors, job.threads)?;
    let plan = plan(query, destination.style(), &mut source)?;
    let phases =
        [("plan", began.elapsed() - source.survey_time()), ("survey types", source.survey_time())];

    let mut sink = Sink::new(&plan.writer, destination, query.limit, job.threads)?;
    let (mut report, left_out) = match &plan.ranking {
        Some(ranking) => crate::top::run(job, (&plan, ranking), &source, &mut sink)?,
        None => stream(job, &plan, &source, &mut sink)?,
    };
    let scanned = Instant::now();
    sink.finish()?;
    report.dialect = source.dialect();
    report.notices.splice(..0, source.notices().into_iter().chain(left_out.notices()));
    report.phases.splice(..0, phases);
    report.phases.push(("finish writing", scanned.elapsed()));
    Ok(report)
}

/// Runs a query whose output can be taken back. `attempt` first gets a hasty form of it, and only
/// after a fault in the data the query itself, with the same inputs.
pub fn hastily<R>(
    query: &Query,
    origins: Vec<Origin>,
    mut attempt: impl FnMut(&Query, Vec<Origin>) -> Result<R>,
) -> Result<R> {
    let again: Option<Vec<_>> = origins.iter().map(Origin::again).collect();
    let Some(again) = again.filter(|_| query.keeps_every_row()) else {
        return attempt(query, origins);
    };
    match attempt(&Query { hasty: true, ..query.clone() }, origins) {
        Err(table::Error::Data(_)) => attempt(query, again),
        outcome => outcome,
    }
}

/// Gives all rows to the sink, as they come.
fn stream(
    job: &Job<'_>,
    plan: &Plan,
    source: &Source,
    sink: &mut Sink<'_>,
) -> Result<(Report, LeftOut)> {
    let (conversion, mut left_out) =
        (Conversion { plan, source, tuning: &job.tuning }, LeftOut::default());
    let report =
        run_in_order(job, &conversion, (source.size(), plan.programs.cpu_only), |parcel| {
            parcel.rows.map(|rows| sink.push(rows)).transpose()?;
            let failure = parcel.failure.filter(|_| sink.wants_more());
            // Past the limit nothing counts, so neither does a fault.
            left_out += LeftOut {
                bad: if plan.skip_bad { parcel.left_out.bad } else { 0 },
                ..parcel.left_out
            };
            failure.map_or(Ok(sink.wants_more()), |failure| Err(failure.into_error()))
        })?;
    Ok((report, left_out))
}
