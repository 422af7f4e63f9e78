//! Times the kernels alone, on text that is already in device memory.

use std::time::{Duration, Instant};

use column::{Error, Result};
use exec::{Memory, Report, Tuning, thread_pool};
use formats::input::{Options, Origin, Source};
use formats::output::{Destination, Prepared, Sink};
use gpu::Device;

use crate::aggregate::answer::{AllGroups, Columns, Totals};
use crate::aggregate::gpu::Feeding;
use crate::aggregate::key::Hasher;
use crate::aggregate::shards::Shards;
use crate::project::gpu::Built;
use crate::{Answer, aggregate, project, rows};

/// Loads one input onto the device, and then aggregates it batch by batch as a job would. Gives
/// the answer, and the time from the first launch until the last has ended.
pub fn time_aggregate(
    device: &Device,
    query: &aggregate::Query,
    (origin, options): (Origin, Options),
    tuning: &Tuning,
) -> Result<(Answer, Duration)> {
    let mut source = Source::open(vec![origin], options, tuning.vectors, 1)?;
    let (plan, outline) = aggregate::plan::plan(query, false, &mut source, Hasher::new(false))?;
    assert!(plan.held.is_empty() && plan.distinct.is_empty(), "only totals are timed");
    let batches = formats::preloaded::load(device, &source, tuning.batch_bytes)?;
    let memory = Memory::unlimited();
    let shards = Shards::new(&plan, &memory);
    let pool = thread_pool(1)?;
    let longest = batches.iter().map(|(_, length, _)| *length).max().unwrap_or(0);
    let ring = gpu::Ring::new(1, tuning.gpu_chunk_bytes)?.pin(device).into();
    let mut engine =
        aggregate::gpu::GpuAggregator::new(device, &ring, &plan, Feeding::Text, longest, tuning)?;
    device.synchronize()?;
    let start = Instant::now();
    for (text, length, part) in &batches {
        if !engine.add_text(text, *length, &part.shape, &shards, &pool)?.is_empty() {
            return Err(Error::data(&part.name, None, "some rows need the CPU".into()));
        }
    }
    let elapsed = start.elapsed();
    let tally = engine.finish(&shards, &pool)?;
    let groups = shards.into_groups();
    let all = AllGroups::of(Totals::new(plan.into(), &outline, groups, &tally.fractional));
    let columns = pool.install(|| Columns::new(&all, outline, &source, &memory))?;
    Ok((columns.into_answer(all, &source, &memory, pool.into(), Report::default())?, elapsed))
}

/// Loads one input onto the device and converts it batch by batch. Gives the time from each batch's
/// first launch until its result is whole in device memory. The results then go to `destination`.
pub fn time_rows(
    device: &Device,
    query: &rows::Query,
    (origin, options): (Origin, Options),
    tuning: &Tuning,
    destination: Destination<'_>,
) -> Result<Duration> {
    let mut source = Source::open(vec![origin], options, tuning.vectors, 1)?;
    let (plan, _) = rows::bind(query, destination.style(), &mut source)?;
    let batches = formats::preloaded::load(device, &source, tuning.batch_bytes)?;
    let mut engine = project::gpu::GpuConverter::new(
        device,
        &plan,
        batches.iter().map(|(_, length, _)| *length).max().unwrap_or(0),
    )?;
    let mut sink = Sink::new(&plan.writer, destination, None, 1)?;
    let mut elapsed = Duration::ZERO;
    // The first launch of a kernel also loads it.
    if let Some((text, length, part)) = batches.first() {
        engine.build(text, *length, &part.shape)?;
    }
    for (text, length, part) in &batches {
        let began = Instant::now();
        let built = engine.build(text, *length, &part.shape)?;
        elapsed += began.elapsed();
        let (status, rows) =
            built.ok_or_else(|| Error::data(&part.name, None, "some rows need the CPU".into()))?;
        sink.push(match engine.fetch(status.bytes as usize, rows)? {
            Built::Lines(lines) => Prepared::Text(lines),
            Built::Columns(piece) => Prepared::Piece(piece),
        })?;
    }
    sink.finish().map(|()| elapsed)
}
