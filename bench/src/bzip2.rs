//! The rows of bzip2. Each stream is checked once, and then timed with its output discarded.
//! The peers decompress our stream, and so check its CRCs.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::commands::{answer_path, print_peer, report_command, same_bytes};
use crate::peers::{Question, is_installed, warpmill};
use crate::process::best_of;
use crate::workloads::{Workload, make};

const PEERS: [&str; 2] = ["lbzip2", "pbz2"];
const CLIFF_BYTES: f64 = 1e9;

pub fn is_on_path(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok()
}

fn ours(device: &str, flags: &str, file: &Path) -> Result<Command> {
    let mut command = warpmill()?;
    command.args(["bzip2", "--device", device, flags]).arg(file);
    Ok(command)
}

fn theirs(peer: &str, flags: &str, file: &Path) -> Command {
    let mut command = Command::new(peer);
    command.arg(flags).arg(file);
    command
}

/// Times one direction, whose result must be `expected` and whose plain data has `bytes`.
fn time(bench: &Bench, flags: &str, (input, expected): (&Path, &Path), bytes: u64) -> Result<()> {
    let other = bench.folder.join("other");
    let nowhere = Path::new("/dev/null");
    let mut seconds = Vec::new();
    if let Some(timing) =
        crate::commands::within_gpu_memory(bench, ours("gpu", flags, input)?, &other)?
    {
        ensure!(same_bytes(&other, expected)?, "less GPU memory gives other bytes");
        println!("  {:14} {:7.3} s, to a file", "less memory", timing.seconds);
    }
    for device in ["auto", "cpu", "gpu"].into_iter().take(2 + usize::from(bench.has_gpu)) {
        let checked = best_of(1, &mut ours(device, flags, input)?, &other)?;
        ensure!(same_bytes(&other, expected)?, "{device} writes other bytes");
        // Compressed output is too small to slow a long run.
        let timing = match flags == "-c" && device == "cpu" && checked.is_long() {
            true => checked,
            false => best_of(bench.runs, &mut ours(device, flags, input)?, nowhere)?,
        };
        println!(
            "  {device:14} {:7.3} s (median {:.3}) {:5.0} MB/s, host memory {:.0} MB",
            timing.seconds,
            timing.median,
            bytes as f64 / 1e6 / timing.seconds,
            timing.megabytes
        );
        seconds.push(timing.seconds);
    }
    for peer in PEERS {
        if bench.peer_runs == 0 || !is_on_path(peer) {
            println!("  {peer:14} not run");
            continue;
        }
        let timing = best_of(bench.peer_runs, &mut theirs(peer, flags, input), nowhere)?;
        print_peer(peer, timing.seconds, &seconds);
    }
    Ok(fs::remove_file(other)?)
}

fn compressed(bench: &Bench, plain: &Path) -> Result<PathBuf> {
    let packed = bench.folder.join("ours.bz2");
    best_of(1, &mut ours("auto", "-c", plain)?, &packed).map(|_| packed)
}

fn both_ways(bench: &Bench, title: &str, plain: &Path) -> Result<()> {
    let packed = compressed(bench, plain)?;
    let bytes = plain.metadata()?.len();
    let gigabytes = bytes as f64 / 1e9;
    let size = packed.metadata()?.len();
    println!("\n{title}, {gigabytes:.2} GB: compress, to {size} bytes");
    time(bench, "-c", (plain, &packed), bytes)?;
    println!("{title}: decompress");
    time(bench, "-dc", (&packed, plain), bytes)?;
    Ok(fs::remove_file(packed)?)
}

pub fn tar(bench: &Bench) -> Result<()> {
    both_ways(bench, "tar", &make(bench, Workload::Tar)?)
}

pub fn cliffs(bench: &Bench) -> Result<()> {
    let path = bench.folder.join("part");
    let mut random = fastrand::Rng::with_seed(bench.seed);
    let mut piece = vec![0; 1_001_000];
    for (title, period, flaws) in [
        ("period 2", Some(2), 0),
        ("period 1,001", Some(1001), 0),
        ("period 1,001 with ten flaws in a megabyte", Some(1001), 10),
        ("random bytes", None, 0),
    ] {
        let mut file = File::create(&path)?;
        for number in 0..(CLIFF_BYTES * bench.scale / piece.len() as f64).ceil() as usize {
            if number == 0 || period.is_none() {
                random.fill(&mut piece);
            }
            if let Some(period) = period {
                piece = piece[..period].repeat(piece.len() / period);
            }
            let mut flawed = piece.clone();
            (0..flaws).for_each(|_| flawed[random.usize(..piece.len())] ^= 1);
            file.write_all(&flawed)?;
        }
        both_ways(bench, title, &path)?;
    }
    Ok(fs::remove_file(path)?)
}

pub fn h2o(bench: &Bench) -> Result<()> {
    let question = Question {
        file: compressed(bench, &make(bench, Workload::H2o)?)?,
        keys: "id1",
        aggregates: "sum(v1) as a",
        decompressor: Some("lbzip2"),
        ..Question::default()
    };
    let title = "h2o as .bz2: sum(v1) by id1";
    let ours = |device: &str| question.ours(device);
    let seconds = report_command(bench, title, (&question.file, &ours), bench.runs)?;
    if bench.peer_runs > 0 && is_on_path("lbzip2") && is_installed(bench, "polars") {
        let run = |_| question.theirs(bench, "polars", &answer_path(bench));
        let runs = (0..bench.peer_runs).map(run).collect::<Result<Vec<_>>>()?;
        let best = runs.iter().map(|(_, seconds)| *seconds).fold(f64::INFINITY, f64::min);
        print_peer("lbzip2, Polars", best, &seconds);
    } else {
        println!("  lbzip2 into Polars not run, so the answer was not checked against it");
    }
    Ok(fs::remove_file(&question.file)?)
}
