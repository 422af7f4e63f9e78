//! The rows whose input is JSON Lines, gzip or zstd.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::bzip2::is_on_path;
use crate::commands::{beside_peers, print_peer, report};
use crate::peers::{Question, is_installed, run_script, script};
use crate::workloads::{Workload, make, unfinished};

pub fn flat_json(bench: &Bench) -> Result<()> {
    let file = make(bench, Workload::H2oJson)?;
    let aggregates = "sum(v1) as a, avg(v3) as b";
    let question = Question { file, keys: "id3", aggregates, ..Question::default() };
    let title = format!("Half of h2o as JSON Lines: {aggregates} by id3");
    let ours = report(bench, &title, &question, bench.runs)?;
    beside_peers(bench, &question, &ours)
}

pub fn nested_json(bench: &Bench) -> Result<()> {
    let file = make(bench, Workload::JsonLog)?;
    let aggregates = "count(*) as a, avg(response.ms) as b";
    let question = Question { file, keys: "request.method", aggregates, ..Question::default() };
    let title = format!("A nested log as JSON Lines: {aggregates} by request.method");
    let ours = report(bench, &title, &question, bench.runs)?;
    beside_peers(bench, &question, &ours)
}

/// The h2o table with this extension, which `pack` writes unless it is there.
fn packed_h2o(
    bench: &Bench,
    extension: &str,
    pack: impl FnOnce(PathBuf, &PathBuf) -> Result<()>,
) -> Result<PathBuf> {
    let path = bench.folder.join(format!("h2o-{}-{}.csv.{extension}", bench.scale, bench.seed));
    if !path.exists() {
        let text = make(bench, Workload::H2o)?;
        let unfinished = unfinished(&path);
        pack(text, &unfinished)?;
        fs::rename(unfinished, &path)?;
    }
    Ok(path)
}

fn sum_by_id1(bench: &Bench, title: &str, file: PathBuf) -> Result<Vec<f64>> {
    let question =
        Question { file, keys: "id1", aggregates: "sum(v1) as a", ..Question::default() };
    let ours = report(bench, &format!("h2o as {title}: sum(v1) by id1"), &question, bench.runs)?;
    beside_peers(bench, &question, &ours)?;
    Ok(ours)
}

pub fn gzip(bench: &Bench) -> Result<()> {
    let file = packed_h2o(bench, "gz", |text, packed| {
        run_script(&mut script(bench, "zlib", (&text, "gzip"), packed)).map(drop)
    })?;
    let ours = sum_by_id1(bench, "one gzip member", file.clone())?;
    if bench.peer_runs > 0 && is_installed(bench, "rapidgzip") {
        let mut decoding = script(bench, "rapidgzip", (&file, "decode"), "/dev/null".as_ref());
        let (version, seconds) = run_script(&mut decoding)?;
        print_peer(&format!("rapidgzip {version}, only decoding"), seconds, &ours);
    }
    Ok(())
}

pub fn zstd(bench: &Bench) -> Result<()> {
    if !is_on_path("zstd") {
        println!("\nh2o as zstd is left out: zstd, which writes it, is not on PATH.");
        return Ok(());
    }
    let file = packed_h2o(bench, "zst", |text, packed| {
        let mut zstd = Command::new("zstd");
        zstd.args(["-3", "-T0", "-c"]).arg(text).stdout(File::create(packed)?);
        ensure!(zstd.status()?.success(), "{zstd:?} failed");
        Ok(())
    })?;
    sum_by_id1(bench, "one zstd frame", file).map(drop)
}
