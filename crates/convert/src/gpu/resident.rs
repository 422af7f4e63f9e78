//! Times the kernels alone, on text that is already in device memory.

use std::time::{Duration, Instant};

use column::{Error, Result};
use exec::Tuning;
use formats::input::{Options, Origin, Source};
use formats::output::{Destination, Prepared, Sink};
use gpu::Device;

use super::{Built, Engine};
use crate::plan::{Query, plan};

/// Loads one input onto the device and converts it batch by batch. Gives the time from each batch's
/// first launch until its result is whole in device memory. The results then go to `destination`.
pub fn time_resident(
    device: &Device,
    query: &Query,
    (origin, options): (Origin, Options),
    tuning: &Tuning,
    destination: Destination<'_>,
) -> Result<Duration> {
    let mut source = Source::open(vec![origin], options, tuning.vectors, 1)?;
    let plan = plan(query, destination.style(), &mut source)?;
    let batches = formats::resident::load(device, &source, tuning.batch_bytes)?;
    let mut engine = Engine::new(
        device,
        &plan,
        batches.iter().map(|(_, length, _)| *length).max().unwrap_or(0),
    )?;
    let (mut sink, mut elapsed) = (Sink::new(&plan.writer, destination, None, 1)?, Duration::ZERO);
    // The first launch of a kernel also loads it.
    if let Some((text, length, part)) = batches.first() {
        engine.build((text, *length), &part.shape)?;
    }
    for (text, length, part) in &batches {
        let began = Instant::now();
        let built = engine.build((text, *length), &part.shape)?;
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
