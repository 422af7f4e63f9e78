//! One question, asked on every device and by every strategy.
#![allow(dead_code)]

use std::io::{Cursor, Write};

use gpu::Device;
use table::Vectors;
use table::input::{Options, Origin};
use table::output::{Format, Style, Writer};
use warpmill_groupby::{Job, Query, Report, Target, Tuning};

#[derive(Clone)]
pub struct Setup {
    pub device: Option<Device>,
    pub auto: bool,
    pub threads: usize,
    pub piped: bool,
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
        Self { device, auto: false, threads: 2, piped: false, gpu_memory: None, tuning }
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
            collide: bytes < 20_000,
            ..self.tuning
        };
        Self { threads: 3, piped: variant.is_multiple_of(2), ..self }
    }

    fn describe(&self) -> String {
        let device = self.device.as_ref().map_or("cpu", |device| &device.info().name);
        format!("{device}, auto {}, piped {}, {:?}", self.auto, self.piped, self.tuning)
    }
}

pub fn setups(bytes: usize) -> Vec<Setup> {
    let cpu = Setup::on(None);
    let mut setups = vec![cpu.clone(), Setup { piped: true, ..cpu.clone() }];
    for (variant, vectors) in (1..).zip(Vectors::available()) {
        let mut setup = cpu.clone();
        setup.tuning.vectors = vectors;
        setups.extend([setup.clone().tiny(bytes, variant), setup.tiny(bytes, variant + 5)]);
    }
    setups.push(Setup { tuning: Tuning { shortcuts: false, ..Tuning::default() }, ..cpu });
    for device in emulator::devices() {
        let gpu = Setup::on(Some(device));
        let mut auto = Setup { auto: true, ..gpu.clone().tiny(bytes, 3) };
        auto.tuning.wake_at_once = true;
        setups.extend([gpu.clone().tiny(bytes, 2), gpu, auto]);
    }
    setups
}

#[derive(Clone)]
pub struct Case {
    pub files: Vec<Vec<u8>>,
    pub query: Query,
    pub options: Options,
    pub style: Style,
    /// Whether it is also read as a pipe.
    pub pipes: bool,
}

/// A group-by of `text`. With no keys it is one row for the whole.
pub fn ask(text: impl AsRef<[u8]>, keys: &str, aggregates: &str) -> Case {
    let keys = Some(keys.to_owned()).filter(|keys| !keys.is_empty());
    Case {
        files: vec![text.as_ref().into()],
        query: Query { keys, aggregates: aggregates.into(), ..Query::default() },
        options: Options::default(),
        style: Style {
            format: Format::Delimited(b','),
            round: None,
            escape_formulas: false,
            escape_controls: false,
        },
        pipes: true,
    }
}

impl Case {
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn filter(self, condition: &str) -> Self {
        self.with(|case| case.query.filter = Some(condition.into()))
    }

    /// The output and then the notices, or the error. Files are named `1.csv`, `2.csv` and so on.
    pub fn run(&self, setup: &Setup) -> Result<(String, Report), String> {
        let folder = tempfile::tempdir().unwrap();
        let origin = |(number, bytes): (usize, &Vec<u8>)| {
            let name = format!("{number}.csv");
            if setup.piped && self.pipes {
                return Origin::Reader(name, Box::new(Cursor::new(bytes.clone())));
            }
            std::fs::write(folder.path().join(&name), bytes).unwrap();
            Origin::Path(folder.path().join(name))
        };
        let open = &|| Ok(setup.device.clone().unwrap());
        let job = Job {
            query: &self.query,
            style: Some(&self.style),
            target: match (&setup.device, setup.auto) {
                (None, _) => Target::Cpu,
                (_, false) => Target::Gpu(open),
                (_, true) => Target::Auto { open, warm: true },
            },
            threads: setup.threads,
            gpu_memory: setup.gpu_memory,
            progress: None,
            tuning: setup.tuning.clone(),
        };
        let origins = (1..).zip(&self.files).map(origin).collect();
        let answer =
            warpmill_groupby::run(&job, origins, self.options.clone()).map_err(|error| {
                error.to_string().replace(&format!("{}/", folder.path().display()), "")
            })?;
        let mut out = Vec::new();
        let writer = Writer::new(&self.style, table::output::Rows::names(&answer)).unwrap();
        writer.write(&answer, &answer.pool, &mut out).unwrap();
        answer.report.notices.iter().for_each(|notice| writeln!(out, "! {notice}").unwrap());
        Ok((String::from_utf8(out).unwrap(), answer.report.clone()))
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

    #[track_caller]
    pub fn fails(&self, start: &str) {
        let error = self.everywhere().unwrap_err();
        assert!(error.starts_with(start), "{error}");
    }
}
