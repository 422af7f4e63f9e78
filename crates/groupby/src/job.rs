//! A whole job: its resources, and the passes that it takes. One pass is enough unless the GPU is
//! lost or a column's type was guessed wrongly.

use std::time::{Duration, Instant};

use gpu::Device;
use rayon::{ThreadPool, ThreadPoolBuilder};
use table::input::{ColumnType, Options, Origin, Source};
use table::output::{Style, Writer};
use table::{Dialect, Error, Result, Vectors, quoted};

use crate::Answer;
use crate::key::Hasher;
use crate::plan::{Query, plan};
use crate::scan::{Scan, Stop};
use crate::shards::Shards;

/// Opens the GPU that a job may use.
pub type Opener<'a> = &'a (dyn Fn() -> gpu::Result<Device> + Sync);

/// Which devices do the work.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// The CPU alone.
    Cpu,
    /// The GPU, or the job fails.
    Gpu(Opener<'a>),
    /// The CPU at once, and the GPU if the job turns out long enough.
    Auto {
        /// Opens the GPU.
        open: Opener<'a>,
        /// Whether it is open already.
        warm: bool,
    },
}

impl<'a> Target<'a> {
    pub(crate) fn opener(self) -> Option<Opener<'a>> {
        match self {
            Self::Cpu => None,
            Self::Gpu(open) | Self::Auto { open, .. } => Some(open),
        }
    }
}

/// Sizes and strategies. No result depends on them, and tests make them tiny.
#[derive(Debug, Clone)]
pub struct Tuning {
    /// The CPU's vector instructions.
    pub vectors: Vectors,
    /// Whether ordinary text may skip the state machine on the CPU.
    pub shortcuts: bool,
    /// What a thread reads at a time for itself. It should stay in the second-level cache.
    pub cpu_chunk_bytes: usize,
    /// What a thread works on at a time. It should stay in the first-level cache.
    pub block_bytes: usize,
    /// How large a thread's own groups grow before they are merged.
    pub thread_table_bytes: usize,
    /// What a thread reads at a time for the GPU.
    pub gpu_chunk_bytes: usize,
    /// What the GPU works on at a time.
    pub batch_bytes: usize,
    /// How many groups the GPU has room for at first.
    pub gpu_groups: usize,
    /// Whether [`Target::Auto`] wakes the GPU without waiting to see if that pays.
    pub wake_at_once: bool,
    /// Whether all long keys get the same hash.
    pub collide: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            vectors: Vectors::best(),
            shortcuts: true,
            cpu_chunk_bytes: 256 << 10,
            block_bytes: 16 << 10,
            thread_table_bytes: 1 << 20,
            gpu_chunk_bytes: 2 << 20,
            batch_bytes: 48 << 20,
            gpu_groups: 1_500_000,
            wake_at_once: false,
            collide: false,
        }
    }
}

/// A query and what it may use.
pub struct Job<'a> {
    /// What is asked.
    pub query: &'a Query,
    /// How it will be written, so that a faulty template is refused before any work.
    pub style: Option<&'a Style>,
    /// Where it runs.
    pub target: Target<'a>,
    /// How many threads read, aggregate, sort and print.
    pub threads: usize,
    /// The most GPU memory that it may allocate.
    pub gpu_memory: Option<usize>,
    /// Told now and then how many bytes are done, and of how many if that is known.
    pub progress: Option<&'a (dyn Fn(u64, Option<u64>) + Sync)>,
    /// Sizes and strategies.
    pub tuning: Tuning,
}

/// An account of a job.
#[derive(Debug, Clone, Default)]
pub struct Report {
    /// What its user should know: rows left out, or work done again.
    pub notices: Vec<String>,
    /// The first input's dialect.
    pub dialect: Option<Dialect>,
    /// How many bytes the CPU aggregated.
    pub cpu_bytes: u64,
    /// How many bytes went to the GPU.
    pub gpu_bytes: u64,
    /// How many rows of those the GPU left to the CPU.
    pub deferred_rows: u64,
    /// The GPU's name, if one was used.
    pub gpu: Option<String>,
    /// Why the GPU that was woken could not be used.
    pub gpu_fault: Option<gpu::Error>,
    /// The most GPU memory that was allocated at once.
    pub gpu_memory: usize,
    /// How often the GPU's groups were moved to the host to make room.
    pub spills: u64,
    /// How long each phase took. Those of the GPU lie within the scan.
    pub phases: Vec<(&'static str, Duration)>,
}

pub(crate) fn thread_pool(threads: usize) -> Result<ThreadPool> {
    let failed = |error| Error::Io { file: "threads".into(), error: std::io::Error::other(error) };
    ThreadPoolBuilder::new().num_threads(threads).build().map_err(failed)
}

/// How a pass ended, if not with an error of the input's.
enum Pass {
    Done(Box<Answer>),
    GpuLost(gpu::Error),
    /// These columns were taken for numbers, and hold text.
    Misjudged(Vec<String>),
}

/// Runs a job on inputs that are read as one table.
pub fn run(job: &Job<'_>, mut origins: Vec<Origin>, mut options: Options) -> Result<Answer> {
    let (mut target, mut notices) = (job.target, Vec::new());
    loop {
        let again: Option<Vec<_>> = origins.iter().map(Origin::again).collect();
        origins = match (pass(job, target, origins, options.clone())?, again) {
            (Pass::Done(mut answer), _) => {
                answer.report.notices.splice(..0, notices);
                return Ok(*answer);
            }
            (Pass::GpuLost(error), Some(again)) if matches!(target, Target::Auto { .. }) => {
                notices.push(format!("{error}; the job was done again on the CPU"));
                target = Target::Cpu;
                again
            }
            (Pass::GpuLost(error), _) => return Err(error.into()),
            (Pass::Misjudged(names), Some(again)) => {
                options.types.extend(names.into_iter().map(|name| (name, ColumnType::Text)));
                again
            }
            (Pass::Misjudged(names), None) => {
                let cause = format!(
                    "the column {} starts with numbers but also holds text, which changes what is \
                     missing in it and how it compares; give --types {}",
                    quoted(names[0].as_bytes()),
                    quoted(format!("{}:text", names[0]).as_bytes()),
                );
                return Err(Error::data("the input", None, cause));
            }
        };
    }
}

fn pass(job: &Job<'_>, target: Target<'_>, origins: Vec<Origin>, options: Options) -> Result<Pass> {
    let began = Instant::now();
    let mut source = Source::open(origins, options, job.tuning.vectors)?;
    let (plan, outline) = plan(job.query, &mut source, Hasher::new(job.tuning.collide))?;
    job.style.map(|style| Writer::new(style, &outline.names)).transpose()?;
    let chunks = source.size().map_or(u64::MAX, |size| size / job.tuning.cpu_chunk_bytes as u64);
    let pool = thread_pool(chunks.clamp(1, job.threads as u64) as usize)?;
    let planned = Instant::now();

    let shards = Shards::new(&plan);
    let (tally, mut report, station) =
        match Scan::new((job, target), &plan, &source, (&shards, &pool)).run() {
            Ok(scanned) => scanned,
            Err(Stop::Input(failure)) => return Err(failure.into_error()),
            Err(Stop::NoGpu(error)) => return Err(error.into()),
            Err(Stop::GpuLost(error)) => return Ok(Pass::GpuLost(error)),
        };
    let misjudged = plan.programs.wrong_guesses(&tally.seen);
    if !misjudged.is_empty() {
        return Ok(Pass::Misjudged(
            misjudged.iter().map(|&at| source.names().all()[at].clone()).collect(),
        ));
    }
    report.dialect = source.dialect();
    for (count, kind) in [(tally.blank_rows, "empty"), (tally.bad_rows, "bad")] {
        if count > 0 {
            report
                .notices
                .push(format!("left out {count} {kind} row{}", if count == 1 { "" } else { "s" }));
        }
    }
    report.phases.splice(..0, [("plan", planned - began), ("scan", planned.elapsed())]);

    let (scanned, groups) = (Instant::now(), shards.into_groups());
    let releasing = station.map(|station| std::thread::spawn(move || drop(station)));
    let mut answer = Answer::new((plan, outline), groups, &tally.fractional, pool, report)?;
    answer.releasing = releasing;
    answer.report.phases.push(("sort", scanned.elapsed()));
    Ok(Pass::Done(answer.into()))
}
