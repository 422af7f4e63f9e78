//! One question, asked on every device and by every strategy. Each engine's tests include this
//! file, and say how their query is run.
#![allow(dead_code)]

use std::cell::Cell;
use std::io::{Cursor, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use column::Vectors;
use exec::{Job, Memory, Report, Target, Tuning};
use formats::input::{Options, Origin};
use formats::output::{Destination, Format, Style};
use gpu::Device;

pub trait Engine: Clone + std::fmt::Debug {
    fn run(
        &self,
        job: &Job,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report>;
}

#[derive(Clone)]
pub struct Setup {
    pub device: Option<Device>,
    pub auto: bool,
    pub threads: usize,
    pub piped: bool,
    /// Whether the CPU waits after its second chunk until the thread that wakes the GPU has ended.
    pub pause: bool,
    pub memory: usize,
    pub temp_dir: Option<&'static str>,
    pub gpu_memory: Option<usize>,
    pub tuning: Tuning,
}

impl Setup {
    pub fn on(device: Option<Device>) -> Self {
        let tuning = Tuning {
            batch_bytes: 1 << 20,
            gpu_chunk_bytes: 64 << 10,
            gpu_groups: 2000,
            ..Tuning::default()
        };
        Self {
            device,
            auto: false,
            threads: 2,
            piped: false,
            pause: false,
            memory: usize::MAX,
            temp_dir: None,
            gpu_memory: None,
            tuning,
        }
    }

    /// Chunks, blocks, batches and tables so small that `bytes` of input has many of each.
    pub fn tiny(mut self, bytes: usize, variant: usize) -> Self {
        let chunk = bytes / 40 + variant;
        self.tuning = Tuning {
            cpu_chunk_bytes: chunk,
            block_bytes: 1 + 70 * (variant % 3),
            thread_table_bytes: 300,
            gpu_chunk_bytes: chunk,
            batch_bytes: 200 + bytes / 3,
            gpu_groups: 1,
            wave_rows: 2,
            collide: bytes < 20_000,
            ..self.tuning
        };
        Self { threads: 3, piped: variant.is_multiple_of(2), ..self }
    }

    /// So little memory that whatever is made of `bytes` of input goes to temporary files, in several parts.
    pub fn spilling(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    fn describe(&self) -> String {
        let device = self.device.as_ref().map_or("cpu", |device| &device.info().name);
        let Self { auto, piped, memory, tuning, .. } = self;
        format!("{device}, auto {auto}, piped {piped}, memory {memory}, {tuning:?}")
    }
}

pub fn setups(bytes: usize) -> Vec<Setup> {
    let cpu = Setup::on(None);
    if emulator::is_sanitized() {
        return vec![cpu, Setup::on(emulator::real_gpu())];
    }
    let mut setups = vec![cpu.clone(), Setup { piped: true, ..cpu.clone() }];
    for (variant, vectors) in (1..).zip(Vectors::available()) {
        let mut setup = cpu.clone();
        setup.tuning.vectors = vectors;
        setups.extend([setup.clone().tiny(bytes, variant), setup.tiny(bytes, variant + 5)]);
    }
    setups.extend([cpu.clone().spilling(bytes), cpu.clone().tiny(bytes, 1).spilling(bytes / 4)]);
    setups.push(Setup { tuning: Tuning { shortcuts: false, ..Tuning::default() }, ..cpu });
    for device in emulator::devices() {
        let gpu = Setup::on(Some(device));
        let mut auto = Setup { auto: true, ..gpu.clone().tiny(bytes, 3) };
        auto.tuning.wake_at_once = true;
        setups.extend([gpu.clone().tiny(bytes, 2), gpu.clone().spilling(bytes), gpu, auto]);
    }
    setups
}

/// The records of comma-separated text, read a character at a time as the manual describes it.
/// One with a stray quote that hid a delimiter or a line end is left out.
pub fn plain_records(text: &str) -> Vec<Vec<String>> {
    let mut records = Vec::new();
    let mut record = Vec::new();
    let mut is_good = true;
    let mut rest = text;
    while !rest.is_empty() {
        let mut quoted = None;
        let mut after_quotes = 0;
        if rest.starts_with('"') {
            let mut at = 1;
            loop {
                let Some(distance) = rest[at..].find('"') else { return records };
                at += distance + 1;
                if !rest[at..].starts_with('"') {
                    break;
                }
                at += 1;
            }
            quoted = Some(rest[1..at - 1].replace("\"\"", "\""));
            after_quotes = at;
        }
        let end =
            rest[after_quotes..].find([',', '\n', '\r']).map_or(rest.len(), |at| after_quotes + at);
        let following = &rest[after_quotes..end];
        record.push(match quoted {
            Some(inner) if following.trim_matches(' ').is_empty() => inner + following,
            Some(inner) => {
                is_good &= !inner.contains([',', '\n', '\r']);
                rest[..end].to_owned()
            }
            None => following.to_owned(),
        });
        if !rest[end..].starts_with(',') {
            let record = std::mem::take(&mut record);
            if std::mem::replace(&mut is_good, true) {
                records.push(record);
            }
        }
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    records
}

/// As bzip2, in many small blocks.
pub fn compressed(text: &str) -> Vec<u8> {
    let job = bzip2::Job { level_bytes: 2500, ..bzip2::Job::new(1) };
    let mut encoder = bzip2::Encoder::new(Vec::new(), 1, &job).unwrap();
    encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
}

#[derive(Clone)]
pub struct Case<Q> {
    pub files: Vec<Vec<u8>>,
    pub query: Q,
    pub options: Options,
    pub style: Style,
    /// Whether it is also read as a pipe.
    pub pipes: bool,
}

impl<Q: Engine> Case<Q> {
    pub fn new(text: impl AsRef<[u8]>, query: Q) -> Self {
        let files = vec![text.as_ref().into()];
        let style = Style::new(Format::Delimited(b','));
        Self { files, query, options: Options::default(), style, pipes: true }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn to(self, format: Format) -> Self {
        self.with(|case| case.style.format = format)
    }

    pub fn template(self, text: &str) -> Self {
        self.to(Format::Template(text.into()))
    }

    /// The output, or the error. Files are named `1.csv`, `2.csv` and so on.
    pub fn bytes(&self, setup: &Setup) -> Result<(Vec<u8>, Report), String> {
        let folder = tempfile::tempdir().unwrap();
        let origin = |(number, bytes): (usize, &Vec<u8>)| {
            let name = format!("{number}.csv");
            if setup.piped && self.pipes {
                return Origin::Reader(name, Box::new(Cursor::new(bytes.clone())));
            }
            std::fs::write(folder.path().join(&name), bytes).unwrap();
            Origin::Path(folder.path().join(name))
        };
        thread_local!(static WAKER: Cell<Option<Sender<()>>> = const { Cell::new(None) });
        let (waker, woken) = channel();
        let waker = Mutex::new(Some(waker));
        let woken = Mutex::new(woken);
        let ticks = AtomicU64::new(0);
        let device = setup.device.clone();
        let budget = setup.gpu_memory.unwrap_or(usize::MAX);
        let open = Arc::new(move || {
            WAKER.set(waker.lock().unwrap().take());
            Ok(device.as_ref().unwrap().with_budget(budget))
        });
        let pause = move |_, _| match ticks.fetch_add(1, Relaxed) {
            0 => std::thread::sleep(std::time::Duration::from_millis(2)),
            _ => assert!(woken.lock().unwrap().recv().is_err()),
        };
        let job = Job {
            target: match (&setup.device, setup.auto) {
                (None, _) => Target::Cpu,
                (_, false) => Target::Gpu(open),
                (_, true) => Target::Auto { open, warm: true },
            },
            threads: setup.threads,
            memory: Memory::new(Some(setup.memory), setup.temp_dir.map(Into::into)),
            gpu_memory: setup.gpu_memory,
            progress: setup.pause.then_some(Arc::new(pause)),
            tuning: setup.tuning.clone(),
            ..Job::on_cpu(1)
        };
        let origins = (1..).zip(&self.files).map(origin).collect();
        let mut out = Vec::new();
        let report = self.query.run(
            &job,
            origins,
            self.options.clone(),
            Destination::Bytes(&mut out, &self.style),
        );
        let short = |text: &str| text.replace(&format!("{}/", folder.path().display()), "");
        let mut report = report.map_err(|error| short(&error.to_string()))?;
        report.notices.iter_mut().for_each(|notice| *notice = short(notice));
        Ok((
            String::from_utf8(out)
                .map_or_else(|error| error.into_bytes(), |text| short(&text).into()),
            report,
        ))
    }

    /// The output and then the notices, or the error.
    pub fn run(&self, setup: &Setup) -> Result<(String, Report), String> {
        let (mut out, report) = self.bytes(setup)?;
        report.notices.iter().for_each(|notice| writeln!(out, "! {notice}").unwrap());
        Ok((String::from_utf8(out).unwrap(), report))
    }

    /// The file that every setup writes. They must all agree.
    #[track_caller]
    pub fn file(&self) -> Vec<u8> {
        let mut files = setups(self.files.iter().map(Vec::len).sum())
            .into_iter()
            .map(|setup| self.bytes(&setup).unwrap().0);
        let first = files.next().unwrap();
        assert!(files.all(|other| other == first), "{:?}", self.query);
        first
    }

    /// Checks that the GPU does all the work itself.
    #[track_caller]
    pub fn runs_on_the_gpu(self) -> Self {
        for device in emulator::devices().into_iter().filter(|_| !emulator::is_sanitized()) {
            let (_, report) = self.bytes(&Setup::on(Some(device))).unwrap();
            assert!(
                report.gpu_bytes > 0 && report.cpu_bytes + report.deferred_rows == 0,
                "{report:?}"
            );
        }
        self
    }

    /// Checks that every fault of a GPU gives the right output or its own error, and under `auto`
    /// the right output.
    #[track_caller]
    pub fn survives_faults(&self) {
        let (expected, _) = self.bytes(&Setup::on(None)).unwrap();
        let (_, report) = self.bytes(&Setup::on(emulator::devices().pop())).unwrap();
        for auto in [false, true] {
            emulator::each_fault(|device| {
                let mut setup = Setup { auto, threads: 1, ..Setup::on(Some(device)) };
                setup.tuning.wake_at_once = true;
                setup.tuning.cpu_chunk_bytes = 50;
                setup.tuning.gpu_groups = 1;
                setup.tuning.batch_bytes = 20_000;
                match self.bytes(&Setup { pause: auto && report.gpu_bytes > 0, ..setup }) {
                    Ok((found, _)) => assert!(found == expected, "{:?}", self.query),
                    Err(error) => {
                        let causes = ["out of GPU memory", "the GPU failed"];
                        assert!(
                            !auto && causes.iter().any(|cause| error.starts_with(cause)),
                            "{error}"
                        );
                    }
                }
            });
        }
    }

    /// What every setup gives. They must all agree.
    #[track_caller]
    pub fn everywhere(&self) -> Result<String, String> {
        let mut first = None;
        for setup in setups(self.files.iter().map(Vec::len).sum()) {
            let outcome = self.run(&setup).map(|(text, _)| text);
            let first = first.get_or_insert(outcome.clone());
            let [a, b] =
                [&*first, &outcome].map(|outcome| outcome.as_ref().unwrap_or_else(|error| error));
            let differing = a.lines().zip(b.lines()).find(|(a, b)| a != b);
            assert!(*first == outcome, "{differing:?} on {}\n{:?}", setup.describe(), self.query);
        }
        first.unwrap()
    }

    #[track_caller]
    pub fn gives(&self, expected: &str) {
        assert_eq!(self.everywhere().as_deref(), Ok(expected));
    }

    /// What the plain CPU gives, and one of the other setups too. They take turns by `round`.
    #[track_caller]
    pub fn somewhere(&self, round: u64) -> Result<String, String> {
        let setups = setups(self.files.iter().map(Vec::len).sum());
        let turn =
            if emulator::is_sanitized() { u64::from(round.is_multiple_of(25)) } else { round };
        let other = &setups[turn as usize % setups.len()];
        let [plain, found] = [&setups[0], other].map(|setup| self.run(setup).map(|(text, _)| text));
        let files = Vec::from_iter(self.files.iter().map(|file| file.escape_ascii().to_string()));
        assert_eq!(plain, found, "on {}\n{:?}\n{files:?}", other.describe(), self.query);
        plain
    }

    #[track_caller]
    pub fn gives_somewhere(&self, round: u64, expected: &str) {
        assert_eq!(self.somewhere(round).as_deref(), Ok(expected), "{:?}", self.query);
    }

    #[track_caller]
    pub fn fails(&self, start: &str) {
        let error = self.everywhere().unwrap_err();
        assert!(error.starts_with(start), "{error}");
    }
}
