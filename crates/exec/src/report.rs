//! An account of a job, and its words.

use std::time::Duration;

use column::{Dialect, Spaces, Vectors};

/// An account of a job.
#[derive(Debug, Clone, Default)]
pub struct Report {
    /// What its user should know: rows left out, or work done again.
    pub notices: Vec<String>,
    /// The first input's dialect, if it is text.
    pub dialect: Option<Dialect>,
    /// How many bytes the CPU did.
    pub cpu_bytes: u64,
    /// How many threads there were.
    pub threads: usize,
    /// What in the job only the CPU can do, if anything.
    pub cpu_only: Option<&'static str>,
    /// Why steps on whole columns in the GPU's memory were left to the CPU.
    pub declined: Vec<&'static str>,
    /// How many bytes the GPU did.
    pub gpu_bytes: u64,
    /// How many steps it did on whole columns.
    pub gpu_steps: u64,
    /// How many rows of those the GPU left to the CPU.
    pub deferred_rows: u64,
    /// How many blocks of bzip2 or gzip the GPU decoded.
    pub gpu_blocks: u64,
    /// How many pages of Parquet it encoded.
    pub gpu_pages: u64,
    /// How many of its bytes were cut into records there, straight from the decoder.
    pub resident_bytes: u64,
    /// The GPU's name, if one was used.
    pub gpu: Option<String>,
    /// Why the GPU that was woken could not be used.
    pub gpu_fault: Option<gpu::Error>,
    /// The most GPU memory that was allocated at once.
    pub gpu_memory: usize,
    /// How often the GPU's groups were moved to the host to make room.
    pub spills: u64,
    /// How many bytes went to temporary files.
    pub temporary_bytes: u64,
    /// How long each phase took. Those of the GPU lie within the scan.
    pub phases: Vec<(&'static str, Duration)>,
}

impl Report {
    /// Notes the GPU that was used, and the most memory that it held.
    pub fn note_gpu(&mut self, device: &gpu::Device) {
        self.gpu = Some(device.info().name.clone());
        self.gpu_memory = device.peak();
    }

    /// Adds the account of a later part of the same job.
    pub fn add(&mut self, later: Self) {
        for notice in later.notices {
            if !self.notices.contains(&notice) {
                self.notices.push(notice);
            }
        }
        for (name, time) in later.phases {
            match self.phases.iter_mut().find(|(own, _)| *own == name) {
                Some((_, total)) => *total += time,
                None => self.phases.push((name, time)),
            }
        }
        self.gpu_steps += later.gpu_steps;
        self.declined.extend(later.declined);
        self.dialect = self.dialect.or(later.dialect);
        self.cpu_only = self.cpu_only.or(later.cpu_only);
        self.gpu = self.gpu.take().or(later.gpu);
        self.gpu_fault = self.gpu_fault.take().or(later.gpu_fault);
        self.threads = self.threads.max(later.threads);
        self.gpu_memory = self.gpu_memory.max(later.gpu_memory);
        self.cpu_bytes += later.cpu_bytes;
        self.gpu_bytes += later.gpu_bytes;
        self.deferred_rows += later.deferred_rows;
        self.gpu_blocks += later.gpu_blocks;
        self.gpu_pages += later.gpu_pages;
        self.resident_bytes += later.resident_bytes;
        self.spills += later.spills;
        self.temporary_bytes += later.temporary_bytes;
    }

    /// Lines that tell the dialect, each device's share of the work and each phase's time.
    pub fn account(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.dialect.map(|dialect| {
            if dialect.is_json {
                return "dialect: JSON".into();
            }
            let byte = |byte: Option<u8>| byte.map_or("none".into(), |byte| format!("'{}'", byte.escape_ascii()));
            let spaces = match dialect.spaces {
                Spaces::Kept => "kept",
                Spaces::Leading => "dropped after delimiters",
                Spaces::Both => "dropped around cells",
            };
            let [delimiter, quote, escape, comment] = [Some(dialect.delimiter), dialect.quote, dialect.escape, dialect.comment].map(byte);
            let quote = quote.replace("\\\"", "\"");
            format!("dialect: delimiter {delimiter}, quote {quote}, escape {escape}, comment {comment}, spaces {spaces}")
        }));
        let total = (self.cpu_bytes + self.gpu_bytes).max(1) as f64;
        let share = |bytes: u64| format!("{bytes} bytes ({:.1}%)", 100.0 * bytes as f64 / total);
        lines.push(format!(
            "cpu: {}; threads {}, {}",
            share(self.cpu_bytes),
            self.threads,
            Vectors::best().name()
        ));
        lines.push(match (&self.gpu, &self.gpu_fault, self.cpu_only) {
            (Some(name), ..) => {
                let counts = [
                    ("steps on whole columns", self.gpu_steps),
                    ("compressed blocks decoded", self.gpu_blocks),
                    ("pages encoded", self.gpu_pages),
                    ("bytes scanned in place", self.resident_bytes),
                    ("rows left to the CPU", self.deferred_rows),
                    ("moves of groups to the host", self.spills),
                ];
                let counts = counts
                    .iter()
                    .filter(|(_, count)| *count > 0)
                    .map(|(what, count)| format!(", {what} {count}"));
                format!(
                    "gpu: {}; {name}, memory {:.0} MB{}",
                    share(self.gpu_bytes),
                    self.gpu_memory as f64 / 1e6,
                    String::from_iter(counts)
                )
            }
            (None, Some(fault), _) => format!("gpu: not used; {fault}"),
            (None, None, Some(cause)) => format!("gpu: not used; {cause} runs only on the CPU"),
            (None, None, None) => "gpu: not used".into(),
        });
        lines.extend(self.declined.iter().map(|cause| format!("left to the CPU: {cause}")));
        if self.temporary_bytes > 0 {
            lines.push(format!("temporary files: {} bytes", self.temporary_bytes));
        }
        let phases = self.phases.iter().filter(|(_, time)| !time.is_zero());
        lines.extend(phases.map(|(name, time)| format!("{name}: {:.3} s", time.as_secs_f64())));
        lines
    }
}
