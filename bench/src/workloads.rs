//! The workloads. Each piece of one has its own generator, so its bytes depend on the seed alone.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;
use rayon::prelude::*;

use crate::Bench;

const PIECE_ROWS: usize = 1 << 17;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Workload {
    /// A billion rows of station;temperature, with 413 stations
    #[value(name = "1brc")]
    OneBrc,
    /// The same with 10,000 stations, whose names have up to 100 bytes
    #[value(name = "1brc-10k")]
    OneBrc10k,
    /// The same with 10,000 stations, whose names have about 8 bytes as the usual ones do
    #[value(name = "1brc-10k-short")]
    OneBrc10kShort,
    /// The same with one station
    OneKey,
    /// The same as 1brc with every cell quoted
    Quoted,
    /// db-benchmark's group-by table of 100 million rows
    H2o,
    /// Its first half as JSON Lines
    H2oJson,
    /// 4 GB of a service's log as JSON Lines, with objects, arrays, escapes and long strings
    JsonLog,
    /// 2 GB of taxi trips, each with a list of points, with every cell quoted
    Taxi,
    /// 1 GB of a web server's access log
    Log,
    /// The first 580 MB of --corpus, repeated to 4 GB
    Tar,
    /// 2^28 normal float32 values, as .npy
    Floats,
    /// A million rows of 28 features and a class, in the manner of make_classification
    Forest,
}

/// Where a file is written until it is whole. Each has its own, since two may be made at once.
pub fn unfinished(path: &Path) -> PathBuf {
    format!("{}.unfinished", path.display()).into()
}

/// The path of a workload, which is made unless it is there.
pub fn make(bench: &Bench, workload: Workload) -> Result<PathBuf> {
    let name = workload.to_possible_value().expect("no workload is hidden");
    let is_json = matches!(workload, Workload::H2oJson | Workload::JsonLog);
    let extension = if is_json { ".jsonl" } else { "" };
    let path =
        bench.folder.join(format!("{}-{}-{}{extension}", name.get_name(), bench.scale, bench.seed));
    if path.exists() {
        return Ok(path);
    }
    let unfinished = unfinished(&path);
    let maker = Maker { file: File::create(&unfinished)?, seed: bench.seed, scale: bench.scale };
    match workload {
        Workload::OneBrc => maker.readings(&usual_stations(bench.seed)?, ""),
        Workload::Quoted => maker.readings(&usual_stations(bench.seed)?, "\""),
        Workload::OneKey => maker.readings(&[("Flagtown".into(), 18.0)], ""),
        Workload::OneBrc10k => {
            // The curve of the challenge's own generator: mostly short, and a few near 100.
            let length =
                |random: &mut Rng| (4.0 + 2500.0 * (random.f64() - 0.372).powi(7)) as usize;
            maker.readings(&random_stations(bench.seed, 10_000, length), "")
        }
        Workload::OneBrc10kShort => {
            maker.readings(&random_stations(bench.seed, 10_000, usual_length), "")
        }
        Workload::H2o => maker.h2o(),
        Workload::H2oJson => maker.h2o_json(),
        Workload::JsonLog => maker.json_log(),
        Workload::Taxi => maker.taxi(),
        Workload::Log => maker.log(),
        Workload::Tar => {
            maker.repeated(bench.corpus.as_deref().context("the tar needs --corpus FILE")?)
        }
        Workload::Floats => maker.floats(),
        Workload::Forest => maker.forest(),
    }?;
    fs::rename(unfinished, &path)?;
    Ok(path)
}

/// A value from the standard normal distribution, by Marsaglia's polar method.
fn normal(random: &mut Rng) -> f64 {
    loop {
        let x = 2.0 * random.f64() - 1.0;
        let y = 2.0 * random.f64() - 1.0;
        let square = x * x + y * y;
        if square > 0.0 && square < 1.0 {
            return x * (-2.0 * square.ln() / square).sqrt();
        }
    }
}

/// Names with their mean temperatures: the challenge's own if the test data is at hand.
fn usual_stations(seed: u64) -> Result<Vec<(String, f64)>> {
    let Some(data) = std::env::var_os("WARPMILL_TEST_DATA") else {
        println!("WARPMILL_TEST_DATA is not set, so the 413 stations have random names.");
        return Ok(random_stations(seed, 413, usual_length));
    };
    let station = |line: &str| {
        let (name, mean) = line.split_once(';').context("a station and its mean")?;
        Ok((name.into(), mean.parse()?))
    };
    fs::read_to_string(Path::new(&data).join("1brc/stations.csv"))?.lines().map(station).collect()
}

/// The length of a name, spread as those of the challenge's stations are.
fn usual_length(random: &mut Rng) -> usize {
    (7.9 * (0.36 * normal(random)).exp()) as usize
}

fn random_stations(
    seed: u64,
    count: usize,
    length: impl Fn(&mut Rng) -> usize,
) -> Vec<(String, f64)> {
    let random = &mut Rng::with_seed(seed);
    let mut names = BTreeSet::new();
    while names.len() < count {
        names.insert(String::from_iter(
            (0..length(random).clamp(1, 100)).map(|_| random.alphabetic()),
        ));
    }
    names.into_iter().map(|name| (name, 30.0 * random.f64())).collect()
}

/// Appends `value` with zeros before it, in at least `width` digits.
fn push_digits(out: &mut Vec<u8>, value: u32, width: usize) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits.as_bytes());
}

struct Maker {
    file: File,
    seed: u64,
    scale: f64,
}

impl Maker {
    fn scaled(&self, full: usize) -> usize {
        (full as f64 * self.scale).ceil() as usize
    }

    fn rows(
        &self,
        header: &[u8],
        count: usize,
        row: impl Fn(&mut Rng, &mut Vec<u8>) + Sync,
    ) -> Result<()> {
        self.file.write_all_at(header, 0)?;
        let mut end = header.len() as u64;
        let mut texts = vec![Vec::new(); 64];
        for first in (0..count).step_by(texts.len() * PIECE_ROWS) {
            texts.par_iter_mut().enumerate().for_each(|(piece, text)| {
                let start = first + piece * PIECE_ROWS;
                let mut random =
                    Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ start as u64).fork();
                text.clear();
                (start..count.min(start + PIECE_ROWS)).for_each(|_| row(&mut random, text));
            });
            let place = |text: &Vec<u8>| {
                end += text.len() as u64;
                end - text.len() as u64
            };
            let starts = Vec::from_iter(texts.iter().map(place));
            texts
                .par_iter()
                .zip(starts)
                .try_for_each(|(text, at)| self.file.write_all_at(text, at))?;
        }
        Ok(())
    }

    /// Readings are normal around the station's mean with deviation 10, and have one place.
    fn readings(&self, stations: &[(String, f64)], quote: &str) -> Result<()> {
        let opening =
            |(name, mean): &(String, f64)| (format!("{quote}{name}{quote};{quote}"), *mean);
        let stations = Vec::from_iter(stations.iter().map(opening));
        self.rows(b"", self.scaled(1_000_000_000), |random, out| {
            let (opening, mean) = &stations[random.usize(..stations.len())];
            let tenths = ((10.0 * (mean + 10.0 * normal(random)) + 10_000.5) as i32 - 10_000)
                .clamp(-999, 999);
            out.extend_from_slice(opening.as_bytes());
            out.extend((tenths < 0).then_some(b'-'));
            push_digits(out, tenths.unsigned_abs() / 10, 1);
            out.extend([b'.', b'0' + (tenths.unsigned_abs() % 10) as u8]);
            out.extend(quote.bytes().chain([b'\n']));
        })
    }

    /// Appends a row of h2o. Its cells come after the `joints`, and the last of those ends it.
    fn push_h2o_row(&self, joints: [&str; 10], random: &mut Rng, out: &mut Vec<u8>) {
        let many = (self.scaled(100_000_000) as u32 / 100).max(1);
        let columns =
            [(100, 3), (100, 3), (many, 10), (100, 0), (100, 0), (many, 0), (5, 0), (15, 0)];
        for (joint, (values, width)) in joints.iter().zip(columns) {
            out.extend_from_slice(joint.as_bytes());
            push_digits(out, random.u32(1..=values), width);
        }
        out.extend_from_slice(joints[8].as_bytes());
        push_digits(out, random.u32(..100), 1);
        out.push(b'.');
        push_digits(out, random.u32(..1_000_000), 6);
        out.extend_from_slice(joints[9].as_bytes());
    }

    fn h2o(&self) -> Result<()> {
        let joints = ["id", ",id", ",id", ",", ",", ",", ",", ",", ",", "\n"];
        self.rows(b"id1,id2,id3,id4,id5,id6,v1,v2,v3\n", self.scaled(100_000_000), |random, out| {
            self.push_h2o_row(joints, random, out)
        })
    }

    fn h2o_json(&self) -> Result<()> {
        let joints = [
            r#"{"id1":"id"#,
            r#"","id2":"id"#,
            r#"","id3":"id"#,
            r#"","id4":"#,
            r#","id5":"#,
            r#","id6":"#,
            r#","v1":"#,
            r#","v2":"#,
            r#","v3":"#,
            "}\n",
        ];
        self.rows(b"", self.scaled(50_000_000), |random, out| {
            self.push_h2o_row(joints, random, out)
        })
    }

    fn json_log(&self) -> Result<()> {
        let words = [
            "request",
            "served",
            "from",
            "the",
            "cache",
            "upstream",
            "timeout",
            "café",
            r#"\"ok\""#,
            r"at\n",
        ];
        let agent = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)";
        self.rows(b"", self.scaled(6_000_000), |random, out| {
            let time = format!("2026-03-02T09:{}:{}Z", random.u8(10..60), random.u8(10..60));
            let method = ["GET", "GET", "GET", "POST", "PUT", "DELETE"][random.usize(..6)];
            let page = random.u32(..1_000_000);
            let request = format!(r#"{{"method":"{method}","path":"/pages/{page}.html","headers":{{"agent":"{agent}"}}}}"#);
            let length = random.usize(10..120);
            let message = Vec::from_iter((0..length).map(|_| words[random.usize(..words.len())])).join(" ");
            let response = format!(r#"{{"status":200,"ms":{}.{}}}"#, random.u16(..900), random.u8(..10));
            let tags = r#"["web","eu"]"#;
            let line = format!(r#"{{"time":"{time}","request":{request},"message":"{message}","tags":{tags},"response":{response}}}"#);
            out.extend(line.bytes().chain([b'\n']));
        })
    }

    /// As in the Porto data set, a trip has about 48 points of six places, and a few have none.
    fn taxi(&self) -> Result<()> {
        let names = [
            "TRIP_ID",
            "CALL_TYPE",
            "TAXI_ID",
            "TIMESTAMP",
            "DAY_TYPE",
            "MISSING_DATA",
            "POLYLINE",
        ];
        self.rows(format!("\"{}\"\n", names.join("\",\"")).as_bytes(), self.scaled(1_800_000), |random, out| {
            let time = random.u32(1_372_636_800..1_404_172_800);
let taxi = random.u32(1..1000);
let call = random.char('A'..='C');
            out.extend(format!(r#""{time}620000{taxi:03}","{call}","20000{taxi:03}","{time}","A","False","["#).bytes());
            let mut point = [random.u32(550_000..690_000), random.u32(100_000..190_000)];
            for at in 0..random.u32(..97) {
                for (opening, place) in [if at == 0 { "[-8." } else { ",[-8." }, ",41."].into_iter().zip(&mut point) {
                    *place = *place + random.u32(..1800) - 900;
                    out.extend_from_slice(opening.as_bytes());
                    push_digits(out, *place, 6);
                }
                out.push(b']');
            }
            out.extend_from_slice(b"]\"\n");
        })
    }

    fn log(&self) -> Result<()> {
        self.rows(b"", self.scaled(7_000_000), |random, out| {
            let host = random.u8(..);
let minute = random.u8(10..60);
let page = random.u32(..1_000_000);
let bytes = random.u16(..);
            let request = format!(r#""GET /pages/{page}.html HTTP/1.1" 200 {bytes} "https://example.com/""#);
            let line = format!(r#"192.0.2.{host} - - [02/Mar/2026:09:{minute}:00 +0100] {request} "Mozilla/5.0 (X11; Linux x86_64)""#);
            out.extend(line.bytes().chain([b'\n']));
        })
    }

    fn repeated(&self, corpus: &Path) -> Result<()> {
        let mut start = Vec::new();
        File::open(corpus)?.take(580_000_000).read_to_end(&mut start)?;
        ensure!(!start.is_empty(), "the corpus is empty");
        let size = self.scaled(4_000_000_000);
        for at in (0..size).step_by(start.len()) {
            (&self.file).write_all(&start[..start.len().min(size - at)])?;
        }
        Ok(())
    }

    fn floats(&self) -> Result<()> {
        let count = self.scaled(1 << 28);
        let shape = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({count},), }}");
        let header = [b"\x93NUMPY\x01\x00\x76\x00", format!("{shape:117}\n").as_bytes()].concat();
        self.rows(&header, count, |random, out| out.extend((normal(random) as f32).to_le_bytes()))
    }

    /// Two classes of two normal clusters each, at corners of a cube in 20 informative features.
    /// Two more features are mixes of those, six are noise, and a tenth of the classes are random.
    fn forest(&self) -> Result<()> {
        const INFORMATIVE: usize = 20;
        let random = &mut Rng::with_seed(self.seed);
        let mut uniform = || [0; INFORMATIVE].map(|_| 2.0 * random.f64() - 1.0);
        let clusters =
            [0; 4].map(|_| (uniform().map(f64::signum), [0; INFORMATIVE].map(|_| uniform())));
        let mixes = [uniform(), uniform()];
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let header = (1..=28).map(|number| format!("x{number},")).collect::<String>() + "class\n";
        self.rows(header.as_bytes(), self.scaled(1_000_000), |random, out| {
            let cluster = random.usize(..clusters.len());
            let (centre, spread) = &clusters[cluster];
            let point = [0; INFORMATIVE].map(|_| normal(random));
            let mut features =
                Vec::from_iter(centre.iter().zip(spread).map(|(c, row)| c + dot(row, &point)));
            features.extend(mixes.map(|mix| dot(&mix, &features)));
            features.extend([0; 6].map(|_| normal(random)));
            features.iter().for_each(|&value| out.extend(format!("{},", value as f32).bytes()));
            let class = if random.f64() < 0.1 { random.usize(..2) } else { cluster % 2 };
            out.extend([b'0' + class as u8, b'\n']);
        })
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn workloads_have_their_rows_and_depend_only_on_the_seed() {
        let made = |workload, seed: &str| {
            let folder = tempfile::tempdir().unwrap();
            let mut bench = Bench::parse_from(["bench", "--scale=0.0002", "--seed", seed]);
            bench.folder = folder.path().into();
            bench.corpus = Some(folder.path().join("corpus"));
            fs::write(folder.path().join("corpus"), seed.repeat(9) + "\n").unwrap();
            fs::read(make(&bench, workload).unwrap()).unwrap()
        };
        use Workload::*;
        for (workload, lines) in
            [(OneBrc10k, 200_000), (Quoted, 200_000), (H2o, 20_001), (Tar, 80_000), (Forest, 201)]
        {
            let text = made(workload, "1");
            assert_eq!(text.iter().filter(|&&byte| byte == b'\n').count(), lines, "{workload:?}");
            assert!(text == made(workload, "1") && text != made(workload, "2"), "{workload:?}");
        }
        assert_eq!(made(Floats, "1").len(), 128 + 4 * 53_688);
    }
}
