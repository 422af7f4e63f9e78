//! Each streaming job at a tenth of its size, and at ten times, which is its file named ten times.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::commands::{answer_path, same_bytes};
use crate::conversions::TAXI_LINE;
use crate::peers::warpmill;
use crate::process::best_of;
use crate::workloads::{Workload, make};

/// Prints a command's time and memory at the three sizes. An `answer` must not change when the rows
/// repeat, and any other output is discarded.
fn time(bench: &Bench, words: &[&str], [tenth, whole]: [&Path; 2], answer: bool) -> Result<()> {
    println!("  {}", words.join(" "));
    let outputs = [answer_path(bench), answer_path(bench), bench.folder.join("other.csv")];
    let sizes = [("0.1", vec![tenth]), ("1", vec![whole]), ("10", vec![whole; 10])];
    for ((size, files), output) in sizes.iter().zip(&outputs) {
        let mut command = warpmill()?;
        command.args(words).args(files).arg("-v");
        let runs = if files.len() > 1 { 1 } else { bench.runs };
        let timing =
            best_of(runs, &mut command, if answer { output } else { "/dev/null".as_ref() })?;
        let on_gpu = timing.said.split(", ").find_map(|part| part.strip_prefix("memory "));
        let on_gpu = on_gpu.and_then(|rest| rest.lines().next());
        println!(
            "    {size:>3} times {:7.3} s, host memory {:.0} MB{}",
            timing.seconds,
            timing.megabytes,
            on_gpu.map_or(String::new(), |memory| format!(", GPU memory {memory}"))
        );
    }
    ensure!(!answer || same_bytes(&outputs[1], &outputs[2])?, "ten copies give another answer");
    Ok(())
}

/// Copies the lines that start in the first tenth of a file.
fn copy_tenth(from: &Path, to: &Path) -> Result<()> {
    let mut reader = BufReader::new(File::open(from)?);
    let mut writer = File::create(to)?;
    io::copy(&mut (&mut reader).take(from.metadata()?.len() / 10), &mut writer)?;
    let mut rest_of_line = Vec::new();
    reader.read_until(b'\n', &mut rest_of_line)?;
    Ok(writer.write_all(&rest_of_line)?)
}

pub fn run(bench: &Bench) -> Result<()> {
    println!("\nOther sizes, with --device auto");
    let tenth = bench.folder.join("part");
    let on = |workload, jobs: &[(&[&str], bool)]| {
        let whole = make(bench, workload)?;
        copy_tenth(&whole, &tenth)?;
        jobs.iter().try_for_each(|(words, answer)| time(bench, words, [&tenth, &whole], *answer))
    };
    on(Workload::OneBrc, &[(&["groupby", "c1", "min(c2), avg(c2), max(c2)", "-n", "-d;"], true)])?;
    on(
        Workload::H2o,
        &[
            (&["groupby", "id3", "avg(v1), avg(v3)"], true),
            (&["groupby", "id4,id5", "median(v3)"], true),
            (&["convert", "--to", "parquet"], false),
        ],
    )?;
    let explode = ["explode", "POLYLINE", "--into", "lon,lat", "--template", TAXI_LINE];
    on(Workload::Taxi, &[(&explode, false)])?;
    if bench.corpus.is_some() {
        on(Workload::Tar, &[(&["bzip2", "-c"], false)])?;
        let packed = ["tenth.bz2", "ours.bz2"].map(|name| bench.folder.join(name));
        for (plain, packed) in [&tenth, &make(bench, Workload::Tar)?].into_iter().zip(&packed) {
            best_of(1, warpmill()?.args(["bzip2", "-c"]).arg(plain), packed)?;
        }
        time(bench, &["bzip2", "-dc"], [&packed[0], &packed[1]], false)?;
        packed.iter().try_for_each(fs::remove_file)?;
    }
    Ok(fs::remove_file(tenth)?)
}
