//! What a job may use, and what this machine has.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use exec::cost::LostTime;
use exec::{Job, Memory, Target};
use gpu::Power;
use parking_lot::Mutex;

use crate::Error;

/// More threads than this are never started.
const MOST_THREADS: usize = 1024;

/// GPUs stay open for the life of the process, because opening one takes about 0.2 s.
static OPEN_GPUS: Mutex<BTreeMap<usize, gpu::Device>> = Mutex::new(BTreeMap::new());

/// When the opening of a GPU began, while it is under way.
static OPENING_SINCE: Mutex<Option<Instant>> = Mutex::new(None);

/// The process that first asked for a GPU, or 0. The driver does not work in its forks.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// What this process has lost by its first GPU being closed.
static LOST_TIME: LazyLock<Arc<LostTime>> = LazyLock::new(Arc::default);

fn is_fork() -> bool {
    ![0, std::process::id()].contains(&OWNER.load(Relaxed))
}

fn open_gpu(ordinal: usize) -> gpu::Result<gpu::Device> {
    if is_fork() {
        let cause = "this process is a fork of one that has used the driver";
        return Err(gpu::Error::Unavailable(cause.into()));
    }
    OWNER.store(std::process::id(), Relaxed);
    let mut open = OPEN_GPUS.lock();
    if let Some(device) = open.get(&ordinal) {
        return Ok(device.clone());
    }
    *OPENING_SINCE.lock() = Some(Instant::now());
    let opened = gpu::Device::open(ordinal);
    *OPENING_SINCE.lock() = None;
    let device = opened?;
    open.insert(ordinal, device.clone());
    Ok(device)
}

/// Has the process take a device, such as the emulator, for the GPU of this number.
pub fn adopt_gpu(ordinal: usize, device: gpu::Device) {
    OPEN_GPUS.lock().insert(ordinal, device);
}

/// Opens the first GPU in the background, if going without it has cost this process enough.
fn open_gpu_if_overdue() {
    if LOST_TIME.take_if_worth_a_gpu() {
        // If the thread or the GPU cannot start, the jobs go on without them.
        let _ = std::thread::Builder::new().spawn(|| open_gpu(0).map(drop));
    }
}

/// The power of the GPU that `auto` uses, once that is open.
fn power_of_first_gpu() -> Power {
    if !is_open(0) {
        return Power::USUAL;
    }
    open_gpu(0).map_or(Power::USUAL, |device| device.power())
}

fn is_open(ordinal: usize) -> bool {
    !is_fork() && OPEN_GPUS.try_lock().is_some_and(|open| open.contains_key(&ordinal))
}

fn opening_since() -> Option<Instant> {
    if is_fork() { None } else { *OPENING_SINCE.try_lock()? }
}

/// Where a job runs. It parses from `auto`, `cpu`, `gpu` and `gpu:N`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Device {
    /// The CPU starts at once, and the first GPU joins if the job is long enough to gain. Shorter scans
    /// of tables open it for the jobs to come, once they add up.
    #[default]
    Auto,
    /// The CPU alone.
    Cpu,
    /// The GPU with this number, from 0. The job fails if it cannot be used.
    Gpu(usize),
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let unknown = || Error(column::Error::Usage("a device is auto, cpu, gpu or gpu:N".into()));
        match text.to_ascii_lowercase().as_str() {
            "auto" | "" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            other => other
                .strip_prefix("gpu:")
                .and_then(|n| n.parse().ok())
                .map(Self::Gpu)
                .ok_or_else(unknown),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => out.pad("auto"),
            Self::Cpu => out.pad("cpu"),
            Self::Gpu(ordinal) => out.pad(&format!("gpu:{ordinal}")),
        }
    }
}

pub(crate) type Progress = dyn Fn(u64, Option<u64>) + Send + Sync;

/// What a job may use. None of it changes the result.
#[derive(Clone, Default)]
#[must_use]
pub struct Resources {
    device: Device,
    threads: usize,
    memory: Option<usize>,
    temp_dir: Option<PathBuf>,
    gpu_memory: Option<usize>,
    pub(crate) progress: Option<Arc<Progress>>,
    /// Whether the process ends with this work, so that no later job would gain from an open GPU.
    ends_process: bool,
}

impl Resources {
    /// [`Device::Auto`], all cores, most of the memory, and whatever GPU memory is free.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets where the job runs.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Sets how many threads work. With 0 there is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets about how many bytes of the host's memory groups, quantiles, sorts and joins may take. The rest
    /// goes to temporary files. The default is four fifths of what the machine or the cgroup allows.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Sets the folder of temporary files. The default is the system's.
    pub fn temp_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { temp_dir: Some(folder.into()), ..self }
    }

    /// Sets the most bytes of GPU memory that the job may allocate. It needs at least 2 MiB.
    pub fn gpu_memory(self, bytes: usize) -> Self {
        Self { gpu_memory: Some(bytes), ..self }
    }

    /// Has `report` told, often and on any thread, how many bytes of input are done, and of how
    /// many if that is known.
    pub fn progress(self, report: impl Fn(u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    /// Says that the process ends with this work, as a command's does.
    #[cfg(feature = "cli")]
    pub(crate) fn ending_the_process(self) -> Self {
        Self { ends_process: true, ..self }
    }

    pub(crate) fn ordinal(&self) -> usize {
        if let Device::Gpu(ordinal) = self.device { ordinal } else { 0 }
    }

    fn target(&self) -> Target {
        let ordinal = self.ordinal();
        let resources = self.clone();
        let open = Arc::new(move || resources.open_gpu(ordinal));
        match self.device {
            Device::Auto => Target::Auto { open, warm: is_open(ordinal) },
            Device::Cpu => Target::Cpu,
            Device::Gpu(_) => Target::Gpu(open),
        }
    }

    pub(crate) fn job(&self) -> Job {
        let progress = self.progress.clone();
        let memory = Memory::new(self.memory, self.temp_dir.clone());
        let mut job = Job {
            target: self.target(),
            memory,
            gpu_memory: self.gpu_memory,
            progress,
            ..Job::on_cpu(self.thread_count())
        };
        if self.device == Device::Auto {
            job.power = power_of_first_gpu();
            job.gpu_opening_since = opening_since();
            if !self.ends_process {
                job.lost_time = LOST_TIME.clone();
                open_gpu_if_overdue();
            }
        }
        job
    }

    #[cfg(feature = "bzip2")]
    pub(crate) fn bzip2_job(&self) -> bzip2::Job {
        bzip2::Job { target: self.target(), ..bzip2::Job::new(self.thread_count()) }
    }

    pub(crate) fn chosen_device(&self) -> Device {
        self.device
    }

    /// A GPU, within the budget.
    pub(crate) fn open_gpu(&self, ordinal: usize) -> gpu::Result<gpu::Device> {
        Ok(open_gpu(ordinal)?.with_budget(self.gpu_memory.unwrap_or(usize::MAX)))
    }

    /// The same for many jobs. Counting the cores reads several files, and a small query has a dozen jobs.
    pub(crate) fn with_counted_threads(&self) -> Self {
        self.clone().threads(self.thread_count())
    }

    pub(crate) fn thread_count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        NonZero::new(self.threads).map_or_else(cores, NonZero::get).min(MOST_THREADS)
    }
}

impl fmt::Debug for Resources {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Resources")
            .field("device", &self.device)
            .field("threads", &self.threads)
            .field("memory", &self.memory)
            .field("temp_dir", &self.temp_dir)
            .field("gpu_memory", &self.gpu_memory)
            .finish_non_exhaustive()
    }
}

/// A device of this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// How to ask for it.
    pub device: Device,
    /// Whether it can be used.
    pub usable: bool,
    /// What it is, or why it cannot be used, in words that may change.
    pub description: String,
}

/// Lists the CPU and each GPU. Where there is no GPU, one unusable entry says why.
pub fn devices() -> Vec<DeviceInfo> {
    let threads = Resources::new().thread_count();
    let vectors = column::Vectors::best().name();
    let cpu = format!("{threads} thread{}, {vectors}", if threads == 1 { "" } else { "s" });
    let describe = |(ordinal, found): (usize, gpu::Result<gpu::Info>)| {
        let description = match &found {
            Ok(gpu::Info { name, memory, multiprocessors, capability: (major, minor) }) => format!(
                "{name}, {:.1} GiB, {multiprocessors} multiprocessors, compute capability {major}.{minor}",
                *memory as f64 / f64::from(1 << 30),
            ),
            Err(gpu::Error::Unavailable(cause)) => cause.clone(),
            Err(other) => other.to_string(),
        };
        DeviceInfo { device: Device::Gpu(ordinal), usable: found.is_ok(), description }
    };
    let gpus = gpu::survey().unwrap_or_else(|error| vec![Err(error)]);
    let cpu = DeviceInfo { device: Device::Cpu, usable: true, description: cpu };
    [cpu].into_iter().chain(gpus.into_iter().enumerate().map(describe)).collect()
}
