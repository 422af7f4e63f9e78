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

    fn step(&self, _: &mut (), scheduler: &Scheduler<Self>) -> Flow {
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
    // All results are kept, so no thread need wait for a slow one.
    let demand = Demand { bounds_outputs: true, ..Demand::default() };
    let mut results = Vec::with_capacity(count);
    run(threads, demand, Numbered { task, next: 0.into(), count }, |result| {
        results.push(result);
        Ok(())
    })?;
    Ok(results)
}

/// The same, but `consume` takes each result on the calling thread, and only a few wait for it.
pub fn each_in_order<T: Send>(
    threads: usize,
    count: usize,
    task: impl Fn(usize) -> Result<T> + Sync,
    consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    run(threads, Demand::default(), Numbered { task, next: 0.into(), count }, consume)
}

fn run<T: Send>(
    threads: usize,
    demand: Demand,
    tasks: Numbered<impl Fn(usize) -> Result<T> + Sync>,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let job = Job::on_cpu(threads.min(tasks.count).max(1));
    Scheduler::new(&job, tasks, demand)?.run(|result| {
        consume(result?)?;
        Ok(Flow::Continue)
    })
}
