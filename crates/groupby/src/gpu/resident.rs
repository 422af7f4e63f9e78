//! Times the kernels alone, on text that is already in device memory.

use std::time::{Duration, Instant};

use column::{Error, Result};
use exec::{Report, Tuning, thread_pool};
use formats::input::{Options, Origin, Source};
use gpu::Device;

use super::Engine;
use crate::answer::{Answer, Totals};
use crate::key::Hasher;
use crate::plan::{Query, plan};
use crate::shards::Shards;

/// Loads one input onto the device, and then aggregates it batch by batch as a job would. Gives
/// the answer, and the time from the first launch until the last has ended.
pub fn time_resident(
    device: &Device,
    query: &Query,
    (origin, options): (Origin, Options),
    tuning: &Tuning,
) -> Result<(Answer, Duration)> {
    let mut source = Source::open(vec![origin], options, tuning.vectors, 1)?;
    let (plan, outline) = plan(query, false, &mut source, Hasher::new(false))?;
    assert!(plan.held.is_empty() && plan.distinct.is_empty(), "only totals are timed");
    let batches = formats::resident::load(device, &source, tuning.batch_bytes)?;
    let (shards, pool) = (Shards::new(&plan), thread_pool(1)?);
    let longest = batches.iter().map(|(_, length, _)| *length).max().unwrap_or(0);
    let mut engine = Engine::new(device, &plan, longest, tuning)?;
    device.synchronize()?;
    let start = Instant::now();
    for (text, length, part) in &batches {
        if !engine.add((text, *length), &part.shape, &plan, (&shards, &pool))?.is_empty() {
            return Err(Error::data(&part.name, None, "some rows need the CPU".into()));
        }
    }
    let elapsed = start.elapsed();
    let tally = engine.finish(&shards, &pool)?;
    let groups = shards.into_groups();
    let totals = Totals::new((plan, &outline), groups, &tally.fractional);
    Ok((Answer::of_groups(totals, outline, &source, pool, Report::default())?, elapsed))
}
