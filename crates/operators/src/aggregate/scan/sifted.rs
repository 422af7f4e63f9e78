//! A pass in which the threads aggregate, and the GPU only leaves out rows that fail the filter.

use column::Result;
use exec::{Flow, Job};
use expr::LeftOut;
use expr::sifting::Sifting;
use formats::input::{Chunk, Failure, Source};
use formats::sifted::run_sifted;
use formats::stages::{Outcome, RowWork};
use parking_lot::Mutex;

use super::Scanned;
use crate::aggregate::cpu::{Aggregator, Tally};
use crate::aggregate::shards::Shards;

struct Aggregation<'a> {
    job: &'a Job,
    source: &'a Source,
    shards: &'a Shards<'a>,
    tally: &'a Mutex<Tally>,
}

/// A thread's groups. They go to the shards however its work ends.
struct Worker<'a> {
    aggregator: Option<Aggregator<'a>>,
    tally: &'a Mutex<Tally>,
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if let Some(aggregator) = self.aggregator.take() {
            let own = aggregator.finish();
            self.tally.lock().merge(&own);
        }
    }
}

impl<'a> RowWork for Aggregation<'a> {
    type Worker = Worker<'a>;
    type Rows = ();

    fn worker(&self) -> Worker<'a> {
        let aggregator = Aggregator::new(self.shards.plan, self.shards, &self.job.tuning);
        Worker { aggregator: Some(aggregator), tally: self.tally }
    }

    fn on_cpu(
        &self,
        worker: &mut Worker<'a>,
        chunk: &Chunk<'_>,
        _: impl FnMut(()) -> bool,
    ) -> Outcome<()> {
        if self.shards.has_failed() {
            self.source.stop();
        }
        let aggregator = worker.aggregator.as_mut().expect("it is there until the drop");
        // The aggregator keeps its own count of the rows that it leaves out.
        ((), LeftOut::default(), aggregator.add(chunk.shaped()).err())
    }
}

/// Aggregates all input into the shards.
pub fn scan<'a>(
    job: &'a Job,
    source: &'a Source,
    sifting: &Sifting,
    shards: &'a Shards<'a>,
) -> Result<Scanned> {
    let tally = Mutex::new(Tally::new(shards.plan));
    let work = Aggregation { job, source, shards, tally: &tally };
    let mut left_out = LeftOut::default();
    let report = run_sifted(job, source, sifting, &work, |output| {
        left_out += output.left_out;
        Failure::check(output.failure).map(|_| Flow::Continue)
    })?;
    let mut tally = tally.into_inner();
    tally.left_out += left_out;
    Ok(Scanned { tally, report, gpu: None })
}
