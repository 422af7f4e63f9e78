//! Has the CPU run a statement anew if the GPU fails while it holds rows of that statement. Any other
//! fault of the GPU only leaves one step to the CPU.
//!
//! The CPU also runs it anew after a bad cell, if that may lie in a row which its filter of keys leaves out.
//!
//! The result is the same on both, so the second run leaves out as much as the first has written.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use column::{Error, Result};
use exec::{Job, Report, Target};
use formats::output::Destination;
use gpu::LazyPool;
use operators::Executor;

use crate::run::Context;

/// One run of a statement.
pub struct Attempt<T> {
    outcome: Result<T>,
    /// See [`Executor::has_skipped_keys`].
    has_skipped_keys: bool,
    report: Report,
}

impl<T> Attempt<T> {
    /// That which this executor has made.
    pub fn new(outcome: Result<T>, executor: Executor<'_>) -> Self {
        Self { outcome, has_skipped_keys: executor.has_skipped_keys(), report: executor.finish() }
    }
}

/// How far a result has come, in bytes or in rows.
#[derive(Default)]
struct Progress {
    /// In this run.
    reached: usize,
    /// In any.
    written: usize,
    /// Whether the batch that tells the columns has gone out.
    has_begun: bool,
}

impl Progress {
    /// Goes on by so many, and gives how many of those have been written before.
    fn advance(&mut self, count: usize) -> usize {
        let repeated = count.min(self.written - self.reached);
        self.reached += count;
        self.written = self.written.max(self.reached);
        repeated
    }
}

struct NewBytes<'a>(&'a mut (dyn Write + Send), &'a mut Progress);

impl Write for NewBytes<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let repeated = self.1.advance(bytes.len());
        self.0.write_all(&bytes[repeated..])?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Lends a destination that passes on only what an earlier run has not.
fn with_new_output<T>(
    destination: &mut Destination<'_>,
    progress: &mut Progress,
    run: impl FnOnce(Destination<'_>) -> T,
) -> T {
    progress.reached = 0;
    match destination {
        Destination::Bytes(out, style) => {
            run(Destination::Bytes(&mut NewBytes(*out, progress), style))
        }
        Destination::Batches(send) => run(Destination::Batches(&mut |batch: RecordBatch| {
            let repeated = progress.advance(batch.num_rows());
            let new_rows = batch.num_rows() - repeated;
            let is_first = !std::mem::replace(&mut progress.has_begun, true);
            if is_first || new_rows > 0 { send(batch.slice(repeated, new_rows)) } else { Ok(()) }
        })),
    }
}

/// Runs a statement whose columns on the GPU come from this pool.
pub fn run_or_take_over<T>(
    pool: &LazyPool,
    context: &Context<'_>,
    mut destination: Destination<'_>,
    mut run: impl FnMut(&Context<'_>, Destination<'_>) -> Result<Attempt<T>>,
) -> Result<(T, Report)> {
    let failed_downloads = || pool.get().and_then(|pool| pool.failed_downloads.lock().clone());
    // What has gone into partitions cannot be left out a second time.
    let may_repeat = destination.style().partitioning.is_none();
    let mut progress = Progress::default();
    let mut attempt = |context: &Context<'_>| -> Result<Attempt<T>> {
        let before = failed_downloads();
        let mut own = with_new_output(&mut destination, &mut progress, |to| run(context, to))?;
        // A scan takes such a failure for damage in its table.
        if let Some(last) = failed_downloads()
            && own.outcome.is_err()
            && Some(&last) != before.as_ref()
        {
            own.outcome = Err(last.1.into());
        }
        Ok(own)
    };
    let first = attempt(context)?;
    let notice = match first.outcome {
        Err(Error::Gpu(cause)) if may_repeat && !(context.new_job)().needs_gpu() => {
            Some(format!("{cause}; the CPU did the rest"))
        }
        // This comes before any output, so even partitions may be repeated.
        Err(Error::Data(_)) if first.has_skipped_keys => None,
        outcome => return Ok((outcome?, first.report)),
    };
    let new_job = || Job { target: Target::Cpu, ..(context.new_job)() };
    let on_cpu = Context { new_job: &new_job, interrupt: context.interrupt.clone(), ..*context };
    let Attempt { outcome, mut report, .. } = attempt(&on_cpu)?;
    report.notices.extend(notice);
    Ok((outcome?, report))
}
