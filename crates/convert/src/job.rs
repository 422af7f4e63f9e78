//! A whole conversion: each chunk goes to a device, and what comes of them to the sink in order.

use std::time::Instant;

use column::Result;
use exec::{Job, Report, Target, Tuning};
use expr::LeftOut;
use formats::input::{Chunk, Options, Origin, Place, Source};
use formats::output::{Destination, Format, Prepared, Sink};
use formats::stages::{GpuRowWork, Outcome, RowWork, run_on_any};
use gpu::{Buffer, Device};

use crate::cpu::Converter;
use crate::gpu::{Built, Engine};
use crate::plan::{Plan, Query, plan};

struct Conversion<'a> {
    plan: &'a Plan,
    tuning: &'a Tuning,
}

impl<'a> RowWork for Conversion<'a> {
    type Worker = Converter<'a>;
    type Rows = Prepared;

    fn worker(&self) -> Converter<'a> {
        Converter::new(self.plan, self.tuning)
    }

    fn on_cpu(
        &self,
        converter: &mut Converter<'a>,
        chunk: &Chunk<'_>,
        send: impl FnMut(Prepared) -> bool,
    ) -> Outcome<Prepared> {
        converter.convert(chunk.shaped(), send)
    }
}

impl<'a> GpuRowWork for Conversion<'a> {
    type Engine = Engine<'a>;
    type Found = (Built, LeftOut);
    const BYTES_PER_BYTE: usize = Engine::BYTES_PER_BYTE;

    fn engine(&self, device: &Device, capacity: usize) -> gpu::Result<Engine<'a>> {
        Engine::new(device, self.plan, capacity)
    }

    fn on_gpu(
        &self,
        _: &mut Converter<'a>,
        engine: &mut Engine<'a>,
        (text, place): ((&Buffer<u8>, usize), &Place),
    ) -> gpu::Result<Option<Self::Found>> {
        engine.convert(text, &place.part.shape)
    }

    fn finish(
        &self,
        _: &mut Converter<'a>,
        (built, left_out): Self::Found,
        _: &Chunk<'_>,
    ) -> Outcome<Prepared> {
        let rows = match built {
            Built::Lines(lines) => Prepared::Text(lines),
            Built::Columns(piece) => self.plan.prepare(piece),
        };
        (rows, left_out, None)
    }
}

/// The job for a conversion to Arrow's batches.
fn for_batches<'a>(job: &Job<'a>, query: &Query) -> Job<'a> {
    /// So many threads read whole rows as fast as a GPU's columns could come back.
    const MANY_THREADS: usize = 12;
    let cpu_suffices = query.keeps_every_row() && job.threads >= MANY_THREADS;
    Job {
        target: match job.target {
            Target::Auto { .. } if cpu_suffices => Target::Cpu,
            other => other,
        },
        // Each chunk becomes a batch, and whoever takes them pays for each.
        tuning: Tuning { cpu_chunk_bytes: 4 * job.tuning.cpu_chunk_bytes, ..job.tuning.clone() },
        ..job.clone()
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
    let (began, is_batches) = (Instant::now(), matches!(destination, Destination::Batches(_)));
    let job = &if is_batches { for_batches(job, query) } else { job.clone() };
    let mut options = query.options(options);
    if let (Format::Template(template), None) = (&destination.style().format, &query.select) {
        options.mentions.add_template(template);
    }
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
        Err(column::Error::Data(_)) => attempt(query, again),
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
    let (conversion, mut left_out) = (Conversion { plan, tuning: &job.tuning }, LeftOut::default());
    let report = run_on_any(job, (source, &conversion), plan.programs.cpu_only, |parcel| {
        parcel.rows.map(|rows| sink.push(rows)).transpose()?;
        let failure = parcel.failure.filter(|_| sink.wants_more());
        // Past the limit nothing counts, so neither does a fault.
        left_out +=
            LeftOut { bad: if plan.skip_bad { parcel.left_out.bad } else { 0 }, ..parcel.left_out };
        failure.map_or(Ok(sink.wants_more()), |failure| Err(failure.into_error()))
    })?;
    Ok((report, left_out))
}
