//! The rows that time conversions as whole processes.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::commands::{answer_path, beside_each_peer, output_path, report_command, same_bytes};
use crate::peers::{Question, run_script, script, warpmill};
use crate::process::best_of;
use crate::workloads::{Workload, make};

pub const TAXI_LINE: &str = "{TRIP_ID}[{lat}, {lon}]";

fn ours(words: &[&str], file: &Path, device: &str) -> Result<Command> {
    let mut command = warpmill()?;
    command.args(words).arg(file).args(["-v", "--device", device]);
    Ok(command)
}

pub fn our_taxi(file: &Path, device: &str) -> Result<Command> {
    ours(&["explode", "POLYLINE", "--into", "lon,lat", "--template", TAXI_LINE], file, device)
}

pub fn parquet(bench: &Bench) -> Result<()> {
    to_parquet(bench, "h2o: to Parquet", &make(bench, Workload::H2o)?, None)
}

/// Converts the rows of an h2o table that pass a filter. Each peer must find in our file what we
/// find in the input, by a query that reads every column.
pub fn to_parquet(bench: &Bench, title: &str, file: &Path, filter: Option<&str>) -> Result<()> {
    let filter_flags = filter.map_or(Vec::new(), |filter| vec!["--where", filter]);
    let convert = |device: &str| {
        let mut command = ours(&["convert", "--to", "parquet"], file, device)?;
        command.args(&filter_flags).arg("-o").arg(output_path(bench, device));
        Ok(command)
    };
    let seconds = report_command(bench, title, (file, &convert), bench.runs)?;
    let written = bench.folder.join("ours.parquet");
    let theirs = bench.folder.join("theirs.parquet");
    fs::rename(answer_path(bench), &written)?;

    let aggregates = "sum(id4 * v1) as a, sum(id5 * v2) as b, sum(id6) as c, sum(v3) as d, sum(cast(id3 < 'id0000005000' as int)) as e";
    let of_input =
        Question { file: file.into(), keys: "id1,id2", aggregates, filter, ..Question::default() };
    let of_written = Question { file: written.clone(), filter: None, ..of_input.clone() };
    best_of(1, &mut of_input.ours("cpu")?, &answer_path(bench))?;
    beside_each_peer(bench, &seconds, |peer| {
        of_written.theirs(bench, peer, &answer_path(bench))?;
        // A fault in our reader or our filter would be in both our answer and our file.
        of_input.theirs(bench, peer, &answer_path(bench))?;
        let mut conversion = script(bench, peer, (file, "parquet"), &theirs);
        let timing = run_script(conversion.args(&filter_flags))?;
        let megabytes = |path: &Path| path.metadata().map(|file| file.len() / 1_000_000);
        println!("  ours has {} MB, and {peer}'s {} MB", megabytes(&written)?, megabytes(&theirs)?);
        fs::remove_file(&theirs)?;
        Ok(timing)
    })
}

/// Writing the lines to a file takes longer than making them, so it is also timed without that.
pub fn taxi(bench: &Bench) -> Result<()> {
    let file = make(bench, Workload::Taxi)?;
    let theirs = bench.folder.join("theirs.txt");
    let explode = |device: &str| our_taxi(&file, device);
    let seconds = report_command(bench, "taxi: to a file", (&file, &explode), bench.runs)?;
    beside_each_peer(bench, &seconds, |peer| {
        let timing = run_script(&mut script(bench, peer, (&file, "taxi"), &theirs))?;
        ensure!(same_bytes(&answer_path(bench), &theirs)?, "{peer} writes other lines");
        Ok(fs::remove_file(&theirs).map(|()| timing)?)
    })?;
    let discard = |device: &str| {
        explode(device).map(|mut command| {
            command.args(["-o", "/dev/null"]);
            command
        })
    };
    let seconds = report_command(bench, "taxi: output discarded", (&file, &discard), bench.runs)?;
    beside_each_peer(bench, &seconds, |peer| {
        run_script(&mut script(bench, peer, (&file, "taxi"), Path::new("/dev/null")))
    })
}
