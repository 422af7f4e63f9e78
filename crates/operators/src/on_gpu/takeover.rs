//! A scan of Parquet starts on the CPU, since no job waits for the GPU to open. If that opens while most
//! of the scan is left, the GPU starts it anew, and so decodes the pages itself.

use std::sync::Arc;
use std::time::Instant;

use column::Result;
use exec::cost::{Anew, Decoding};
use exec::{Job, Report, Takeover, Target, thread_pool};
use formats::input::{Origin, WholeColumns};
use formats::output::Style;
use gpu::Device;

use super::pipelines::{Done, Grouping, Opened, is_at_hand};
use crate::{Answer, Plan, aggregate};

/// A thread finishes fewer bytes of files before a GPU has opened.
const LEAST_BYTES: u64 = 32 << 20;
/// About the seconds that a thread takes to join a row that it has collected, or to test and order a group.
const SECONDS_PER_RESULT: f64 = 150e-9;

/// Whether a job's GPU is closed, and might yet take over scans of files that have so many bytes.
pub fn is_possible(job: &Job, bytes: u64) -> bool {
    let is_cold = matches!(job.target, Target::Auto { warm: false, .. });
    let is_large = bytes >= LEAST_BYTES * job.threads as u64;
    is_cold && job.may_hold_columns() && (is_large || job.tuning.wake_at_once)
}

/// Runs a plan that reads this `input` by `scan`, which gets a job and the plan. It gives nothing if the GPU has
/// opened in time to take over. If that `spares_results`, it also has the later work on most rows or groups.
pub(crate) fn scan_until_open<T>(
    job: &Job,
    plan: &Plan,
    input: &Opened,
    spares_results: bool,
    report: &mut Report,
    scan: impl FnOnce(&Job, Plan) -> Result<T>,
) -> Result<Option<T>> {
    let later = job.later_decoding.unwrap_or_default();
    let all: Decoding = [input.columns.decoding(), later].into_iter().sum();
    let at_best = all.forecast(job.threads, job.power);
    let anew = Anew {
        pages: all,
        later: later.cpu_seconds(job.threads),
        per_result: if spares_results { SECONDS_PER_RESULT } else { 0.0 },
    };
    let room_needed = input.columns.room_needed();
    let prepare = move |device: &Device| {
        let has_room = device.room().is_ok_and(|room| room >= room_needed);
        has_room && WholeColumns::load_machine_code(device)
    };
    let interrupt = plan.options().interrupt.child();
    let takeover =
        Arc::new(Takeover::new(anew, job.wakes_for(&at_best), interrupt.clone(), prepare));

    let first = Job { takeover: Some(takeover.clone()), only_scans: true, ..job.clone() };
    let began = Instant::now();
    let outcome = scan(&first, plan.again(&interrupt).expect("it has been opened a second time"));
    // Even a scan that gives an answer may then have left rows out.
    if takeover.has_happened() {
        report.phases.push(("scan until the GPU took over", began.elapsed()));
        return Ok(None);
    }
    outcome.map(Some)
}

/// Runs a group-by of some inputs: on whole columns on the GPU where that gains, and else by `scan`, which
/// gets a job and the inputs.
pub(crate) fn group_or_scan(
    job: &Job,
    mut read: Plan,
    query: &aggregate::Query,
    style: Option<&Style>,
    scan: impl Fn(&Job, Plan) -> Result<Answer>,
) -> Result<Answer> {
    let is_at_hand = is_at_hand(job, &read);
    let is_resident = read.is_resident();
    let Plan::Read(origins, options) = &mut read else { return scan(job, read) };
    let may_take_over = is_possible(job, Origin::total_size(origins).ok().flatten().unwrap_or(0));
    let is_parquet = || job.may_hold_columns() && origins.first().is_some_and(Origin::is_parquet);
    if !(is_resident || (is_at_hand || may_take_over) && is_parquet()) {
        return scan(job, read);
    }
    options.kept_footer = options.kept_footer.or_new();

    let pool = Arc::new(thread_pool(job.threads)?);
    let Some(grouping) = Grouping::bind(job, &read, query, style, &pool) else {
        return scan(job, read);
    };
    let mut report = Report::default();
    if !is_at_hand {
        if !grouping.is_likely_to_run(job) {
            return scan(job, read);
        }
        let spares_groups = grouping.is_slow_to_choose();
        let input = &grouping.input;
        if let Some(answer) = scan_until_open(job, &read, input, spares_groups, &mut report, &scan)?
        {
            return Ok(answer);
        }
    }
    let done = grouping.run(job, false, &pool, &mut report)?;
    job.rest_pool();
    if let Some(Done::Answer(answer)) = done {
        return Ok(*answer);
    }
    let mut answer = scan(job, read)?;
    answer.report.add(report);
    Ok(answer)
}
