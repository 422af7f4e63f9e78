//! A count of tasks for the CPU that is known beforehand.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use column::Result;

use crate::{Demand, Flow, Job, Scheduler, Work};

struct Numbered<F> {
    task: F,
    next: AtomicUsize,
    count: usize,
}

impl<T: Send, F: Fn(usize) -> Result<T> + Sync> Work for Numbered<F> {
    type Worker = ();
    type Gpu = ();
    type Output = Result<T>;

    fn worker(&self) {}

    fn start_gpu(&self, _: &Scheduler<Self>) -> gpu::Result<()> {
        Ok(())
    }

    fn step(&self, (): &mut (), scheduler: &Scheduler<Self>) -> Flow {
        let number = self.next.fetch_add(1, Relaxed);
        if number >= self.count {
            return Flow::Stop;
        }
        scheduler.send(number as u64, (self.task)(number), true)
    }
}

/// The result of `task` for each number below `count`, or the first error.
pub fn map_in_order<T: Send>(
    threads: usize,
    count: usize,
    task: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let job = Job::on_cpu(threads.min(count).max(1));
    // All results are kept, so no thread need wait for a slow one.
    let demand = Demand { bounds_outputs: true, ..Demand::default() };
    let mut results = Vec::with_capacity(count);
    Scheduler::new(&job, Numbered { task, next: 0.into(), count }, demand)?.run(|result| {
        results.push(result?);
        Ok(Flow::Continue)
    })?;
    Ok(results)
}
