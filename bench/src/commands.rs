//! The rows that time group-bys as whole processes, and what all such rows share.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::peers::{Question, agree, is_installed, run_script, script, warpmill};
use crate::process::{Timing, best_of};
use crate::workloads::{Workload, make};
use crate::{Bench, floor};

/// Prints the devices and the cost of opening the GPU, and says whether there is one.
pub fn describe_machine(bench: &Bench) -> Result<bool> {
    let devices = String::from_utf8(warpmill()?.arg("devices").output()?.stdout)?;
    print!("{devices}");
    let has_gpu =
        devices.lines().any(|line| line.starts_with("gpu:0") && !line.contains("not usable"));
    if has_gpu {
        println!("A process that only opens the GPU takes {:.3} s.", floor::time(bench, None)?);
    }
    Ok(has_gpu)
}

pub fn challenge_on(file: PathBuf) -> Question<'static> {
    let aggregates = "min(c2) as lo, avg(c2) as mean, max(c2) as hi";
    Question { file, keys: "c1", aggregates, headless: Some((";", 2)), ..Question::default() }
}

pub fn answer_path(bench: &Bench) -> PathBuf {
    bench.folder.join("ours.csv")
}

/// Where a device's answer goes.
pub fn output_path(bench: &Bench, device: &str) -> PathBuf {
    if device == "auto" { answer_path(bench) } else { bench.folder.join("other.csv") }
}

pub fn same_bytes(left: &Path, right: &Path) -> Result<bool> {
    Ok(Command::new("cmp").arg("-s").args([left, right]).status()?.success())
}

/// Gives our command for a device.
pub type Ours<'a> = &'a dyn Fn(&str) -> Result<Command>;

/// Times a command with `--device auto`, `cpu` and `gpu`, which must all write the same bytes.
fn on_each_device(bench: &Bench, ours: Ours<'_>, runs: u32) -> Result<Vec<(&'static str, Timing)>> {
    let answer = answer_path(bench);
    let mut timings = Vec::new();
    for device in ["auto", "cpu", "gpu"].into_iter().take(2 + usize::from(bench.has_gpu)) {
        let output = &output_path(bench, device);
        timings.push((device, best_of(runs, &mut ours(device)?, output)?));
        ensure!(same_bytes(&answer, output)?, "auto and {device} give different answers");
    }
    let output = &output_path(bench, "gpu");
    if let Some(timing) = within_gpu_memory(bench, ours("gpu")?, output)? {
        ensure!(same_bytes(&answer, output)?, "less GPU memory gives another answer");
        timings.push(("less memory", timing));
    }
    Ok(timings)
}

/// Runs a command for the GPU once with `--gpu-memory`, if that is asked for.
pub fn within_gpu_memory(
    bench: &Bench,
    mut command: Command,
    output: &Path,
) -> Result<Option<Timing>> {
    match bench.gpu_memory {
        Some(bytes) if bench.has_gpu => {
            best_of(1, command.arg(format!("--gpu-memory={bytes}")), output).map(Some)
        }
        _ => Ok(None),
    }
}

/// Prints a question's times, and gives them in seconds: auto, cpu, and gpu if there is one.
pub fn report(bench: &Bench, title: &str, question: &Question<'_>, runs: u32) -> Result<Vec<f64>> {
    report_command(bench, title, (&question.file, &|device| question.ours(device)), runs)
}

pub fn report_command(
    bench: &Bench,
    title: &str,
    (file, ours): (&Path, Ours<'_>),
    runs: u32,
) -> Result<Vec<f64>> {
    let gigabytes = file.metadata()?.len() as f64 / 1e9;
    println!("\n{title}, {gigabytes:.2} GB");
    let timings = on_each_device(bench, ours, runs)?;
    for (device, Timing { seconds, median, megabytes, said }) in &timings {
        let rate = gigabytes / seconds;
        println!(
            "  {device:14} {seconds:7.3} s (median {median:.3}) {rate:5.1} GB/s, host memory {megabytes:.0} MB"
        );
        if bench.verbose {
            println!(
                "      {}",
                Vec::from_iter(said.lines().skip(1)).join("; ").replace("warpmill: ", "")
            );
        }
    }
    Ok(timings.iter().map(|(_, timing)| timing.seconds).collect())
}

pub fn print_peer(name: &str, seconds: f64, ours: &[f64]) {
    println!(
        "  {name:14} {seconds:7.3} s: {:.2} times auto, {:.2} times cpu",
        seconds / ours[0],
        seconds / ours[1]
    );
}

/// Runs each peer that is installed. `run` checks its answer, and gives its version and seconds.
pub fn beside_each_peer(
    bench: &Bench,
    ours: &[f64],
    run: impl Fn(&str) -> Result<(String, f64)>,
) -> Result<()> {
    for peer in &bench.peers {
        if bench.peer_runs == 0 || !is_installed(bench, peer) {
            println!("  {peer:14} not run, so the answer was not checked against it");
            continue;
        }
        let runs = (0..bench.peer_runs).map(|_| run(peer)).collect::<Result<Vec<_>>>()?;
        let best = runs.iter().map(|(_, seconds)| *seconds).fold(f64::INFINITY, f64::min);
        print_peer(&format!("{peer} {}", runs[0].0), best, ours);
    }
    Ok(())
}

pub fn beside_peers(bench: &Bench, question: &Question<'_>, ours: &[f64]) -> Result<()> {
    beside_each_peer(bench, ours, |peer| question.theirs(bench, peer, &answer_path(bench)))
}

fn beside_floor(bench: &Bench, question: &Question<'_>, ours: &[f64]) -> Result<()> {
    if bench.has_gpu {
        let floor = floor::time(bench, Some(&question.file))?;
        println!("  only sending it {floor:6.3} s: auto takes {:.2} times that", ours[0] / floor);
    }
    Ok(())
}

pub fn challenge(bench: &Bench, workload: Workload) -> Result<()> {
    let question = challenge_on(make(bench, workload)?);
    let title = match workload {
        Workload::OneBrc10k => "1brc, 10,000 stations",
        Workload::OneBrc10kShort => "1brc, 10,000 stations with short names",
        _ => "1brc, 413 stations",
    };
    let ours = report(bench, title, &question, bench.runs)?;
    beside_floor(bench, &question, &ours)?;
    beside_peers(bench, &question, &ours)?;
    if let Some(program) = &bench.record {
        let mut record = Command::new(program);
        let theirs = bench.folder.join("theirs.txt");
        record.arg(&question.file).arg(std::thread::available_parallelism()?.to_string());
        print_peer("record", best_of(bench.runs, &mut record, &theirs)?.seconds, &ours);
        best_of(1, question.ours("auto")?.args(["--to", "1brc"]), &answer_path(bench))?;
        let ours = fs::read_to_string(answer_path(bench))?;
        let theirs = fs::read_to_string(theirs)?;
        // The record keeps the sign of a mean that rounds to zero.
        let theirs = theirs.replace("/-0.0/", "/0.0/");
        if let Some(pair) =
            ours.trim().split(", ").zip(theirs.trim().split(", ")).find(|(a, b)| a != b)
        {
            println!("  our answer and the record's first differ at {pair:?}");
        }
    }
    Ok(())
}

pub fn h2o(bench: &Bench, keys: &str, aggregates: &str) -> Result<()> {
    let question =
        Question { file: make(bench, Workload::H2o)?, keys, aggregates, ..Question::default() };
    let title = format!("h2o: {aggregates}{}{keys}", if keys.is_empty() { "" } else { " by " });
    let ours = report(bench, &title, &question, bench.runs)?;
    if keys == "id1" {
        beside_floor(bench, &question, &ours)?;
    }
    beside_peers(bench, &question, &ours)
}

pub fn h2o_quantiles(bench: &Bench) -> Result<()> {
    let each = [10, 50, 99].map(|p| format!("quantile_cont(v3, 0.{p}) as p{p}"));
    h2o(bench, "", &each.join(", "))
}

pub fn h2o_others(bench: &Bench) -> Result<()> {
    h2o(bench, "id1,id2", "sum(v1) as a")?;
    h2o(bench, "id4", "avg(v1) as a, avg(v2) as b, avg(v3) as c")?;
    h2o(bench, "id6", "sum(v1) as a, sum(v2) as b, sum(v3) as c")?;
    h2o(bench, "id3", "max(v1) - min(v2) as a")?;
    h2o(bench, "id2,id4", "corr(v1, v2) * corr(v1, v2) as a")?;

    let file = make(bench, Workload::H2o)?;
    let top = |device: &str| {
        let mut command = warpmill()?;
        command
            .args(["top", "v3", "2", "--by", "id6", "-s", "id6,v3", "-v", "--device", device])
            .arg(&file);
        Ok(command)
    };
    let ours = report_command(bench, "h2o: the largest two v3 by id6", (&file, &top), bench.runs)?;
    beside_each_peer(bench, &ours, |peer| {
        let theirs = bench.folder.join("theirs.csv");
        let timing = run_script(&mut script(bench, peer, (&file, "top"), &theirs))?;
        agree(&answer_path(bench), &theirs, 1).map(|()| timing)
    })
}

pub fn cliffs(bench: &Bench) -> Result<()> {
    let time =
        |title, workload| report(bench, title, &challenge_on(make(bench, workload)?), bench.runs);
    let ordinary = time("1brc, the ordinary case", Workload::OneBrc)?;
    for (title, workload) in
        [("1brc, one key", Workload::OneKey), ("1brc, every cell quoted", Workload::Quoted)]
    {
        let ratios =
            time(title, workload)?.into_iter().zip(&ordinary).map(|(a, b)| format!("{:.2}", a / b));
        println!("  against the ordinary case: {}", Vec::from_iter(ratios).join(", "));
    }
    Ok(())
}

pub fn many_groups(bench: &Bench) -> Result<()> {
    let keys = "id1,id2,id3,id4,id5,id6";
    let aggregates = "sum(v3), count(*) as n";
    let question =
        Question { file: make(bench, Workload::H2o)?, keys, aggregates, ..Question::default() };
    report(bench, "h2o: sum(v3), count(*) by all six ids", &question, 1)?;
    let lines = BufReader::with_capacity(1 << 20, File::open(answer_path(bench))?).split(b'\n');
    println!("  {} groups", lines.count() - 1);
    Ok(())
}

pub fn auto(bench: &Bench) -> Result<()> {
    let whole = make(bench, Workload::OneBrc)?;
    let part = bench.folder.join("part");
    println!("\n--device auto on the first bytes of 1brc, in ms");
    let sizes = [1e3, 1e5, 1e7, 1e8, 1e9, 2e9, 4e9, 6e9, 8e9, 1e10].map(|size| size as u64);
    let mut from = BufReader::new(File::open(&whole)?);
    let mut to = File::create(&part)?;
    for size in
        sizes.into_iter().filter(|&size| whole.metadata().is_ok_and(|file| size <= file.len()))
    {
        io::copy(&mut (&mut from).take(size - to.metadata()?.len()), &mut to)?;
        let mut rest_of_line = Vec::new();
        from.read_until(b'\n', &mut rest_of_line)?;
        io::copy(&mut &rest_of_line[..], &mut to)?;

        let timings =
            on_each_device(bench, &|device| challenge_on(part.clone()).ours(device), bench.runs)?;
        let best =
            timings[1..].iter().map(|(_, timing)| timing.seconds).fold(f64::INFINITY, f64::min);
        let each =
            timings.iter().map(|(device, timing)| format!("{device} {:6.1}", 1e3 * timing.seconds));
        let behind = timings[0].1.seconds - best;
        let each = Vec::from_iter(each).join(", ");
        let share = 100.0 * behind / best;
        println!(
            "  {size:>11} bytes: {each}; auto is behind by {:.1} ms, {share:.0}%",
            1e3 * behind
        );
    }
    Ok(fs::remove_file(part)?)
}
