//! A group-by of Parquet starts on the CPU, since no job waits for the GPU to open. If that opens while most
//! of the work is left, the GPU starts the job anew, and so decodes the pages itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use column::Result;
use exec::cost::Forecast;
use exec::{Job, Report, Target, thread_pool};
use formats::input::Origin;
use formats::output::Style;

use super::pipelines::{Done, Grouping, group};
use crate::{Answer, Plan, aggregate};

/// The threads finish fewer bytes before a GPU has opened.
const LEAST_BYTES: u64 = 256 << 20;
/// The GPU takes over unless the threads have done so many tenths.
const TOO_LATE: u64 = 7;
/// How many values of Parquet a GPU reads and groups in a second.
const CELL_RATE: f64 = 3.5e9;
/// A thread does fewer.
const MOST_THREAD_RATE: f64 = 200e6;

/// Runs a group-by of some inputs: on whole columns on the GPU where that gains, and else by `scan`, which
/// gets a job and the inputs.
pub(crate) fn group_or_scan(
    job: &Job,
    read: Plan,
    query: &aggregate::Query,
    style: Option<&Style>,
    scan: impl Fn(&Job, Plan) -> Result<Answer>,
) -> Result<Answer> {
    let Plan::Read(origins, options) = &read else { return scan(job, read) };
    let is_parquet = job.may_hold_columns() && origins.first().is_some_and(Origin::is_parquet);
    if !(is_parquet || read.is_resident()) {
        return scan(job, read);
    }
    let pool = Arc::new(thread_pool(job.threads)?);
    let mut report = Report::default();
    let mut done = group(job, (&read, query), style, false, &pool, &mut report)?;

    let is_large =
        Origin::total_size(origins).ok().flatten().is_some_and(|size| size >= LEAST_BYTES);
    if let (None, true, Target::Auto { open, warm: false }) = (&done, is_large, &job.target)
        && let Some(grouping) = Grouping::bind(job, &read, query, style, &pool)
        && grouping.plan.programs.runs_on_whole_columns()
        && let Some(again) = origins.iter().map(Origin::again).collect()
    {
        let mut options = options.clone();
        options.interrupt = options.interrupt.child();
        let is_late = Arc::new(AtomicBool::new(false));
        let takes_over = Arc::new(AtomicBool::new(false));
        let progress = {
            let is_late = is_late.clone();
            let own = job.progress.clone();
            move |bytes: u64, size: Option<u64>| {
                is_late.store(size.is_some_and(|size| 10 * bytes > TOO_LATE * size), Relaxed);
                own.iter().for_each(|own| own(bytes, size));
            }
        };
        let open_and_stop = {
            let open = open.clone();
            let takes_over = takes_over.clone();
            let interrupt = options.interrupt.clone();
            move || {
                let device = open()?;
                if is_late.load(Relaxed) || !resident::has_machine_code(&device) {
                    return Ok(device);
                }
                takes_over.store(true, Relaxed);
                interrupt.raise();
                Err(gpu::Patience::too_late())
            }
        };
        let target = Target::Auto { open: Arc::new(open_and_stop), warm: false };
        let cells = grouping.input.columns.cells() as f64;
        let at_best = Forecast {
            cpu: cells / MOST_THREAD_RATE / job.threads as f64,
            gpu: cells / CELL_RATE,
            set_up: 0.0,
            overhead: 0.0,
            has_head_start: false,
        };
        let takeover_seconds = Some(at_best.gpu);
        let mut first =
            Job { target, takeover_seconds, progress: Some(Arc::new(progress)), ..job.clone() };
        // If even the fastest threads would lose, watching their pace only delays the GPU.
        first.tuning.wake_at_once |= at_best.pays(false);
        match scan(&first, Plan::Read(again, options)) {
            Err(_) if takes_over.load(Relaxed) => {
                done = grouping.run(job, false, &pool, &mut report)?
            }
            outcome => return outcome,
        }
    }
    job.rest_pool();
    if let Some(Done::Answer(answer)) = done {
        return Ok(*answer);
    }
    let mut answer = scan(job, read)?;
    answer.report.add(report);
    Ok(answer)
}
