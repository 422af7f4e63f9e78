//! The rows whose input is Parquet. Other programs write it, as they do for most users.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::commands::{beside_peers, report};
use crate::conversions;
use crate::peers::{Question, is_installed, run_script, script};
use crate::workloads::{Workload, make, unfinished};

const Q1_AGGREGATES: &str = "sum(l_quantity) as sum_qty, \
    sum(l_extendedprice) as sum_base_price, \
    sum(l_extendedprice * (1 - l_discount)) as sum_disc_price, \
    sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as sum_charge, \
    avg(l_quantity) as avg_qty, \
    avg(l_extendedprice) as avg_price, \
    avg(l_discount) as avg_disc, \
    count(*) as count_order";

/// TPC-H's largest table, unless there is no program to make it.
fn make_lineitem(bench: &Bench) -> Result<Option<PathBuf>> {
    let factor = 10.0 * bench.scale;
    let path = bench.folder.join(format!("lineitem-{factor}.parquet"));
    if path.exists() {
        return Ok(Some(path));
    }
    let mut generator = Command::new("tpchgen-cli");
    generator.args(["parquet", "--tables=lineitem", "--overwrite", "--quiet"]);
    generator.arg(format!("--scale-factor={factor}"));
    generator.arg("--output-dir").arg(&bench.folder);
    match generator.status() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            println!("\nTPC-H is left out: tpchgen-cli is not on PATH.");
            return Ok(None);
        }
        status => ensure!(status?.success(), "{generator:?} failed"),
    }
    fs::rename(bench.folder.join("lineitem.parquet"), &path)?;
    Ok(Some(path))
}

/// The h2o table as DuckDB writes it by default, unless DuckDB is not installed.
fn make_h2o(bench: &Bench) -> Result<Option<PathBuf>> {
    let path = bench.folder.join(format!("h2o-{}-{}.parquet", bench.scale, bench.seed));
    if path.exists() {
        return Ok(Some(path));
    }
    if !is_installed(bench, "duckdb") {
        println!("\nh2o as Parquet is left out: DuckDB, which writes it, is not installed.");
        return Ok(None);
    }
    let text = make(bench, Workload::H2o)?;
    let unfinished = unfinished(&path);
    run_script(&mut script(bench, "duckdb", (&text, "parquet"), &unfinished))?;
    fs::rename(unfinished, &path)?;
    Ok(Some(path))
}

pub fn tpch_q1(bench: &Bench) -> Result<()> {
    let Some(file) = make_lineitem(bench)? else { return Ok(()) };
    let question = Question {
        file,
        keys: "l_returnflag,l_linestatus",
        aggregates: Q1_AGGREGATES,
        filter: Some("l_shipdate <= date '1998-09-02'"),
        ..Question::default()
    };
    let ours = report(bench, "TPC-H Q1 from Parquet", &question, bench.runs)?;
    beside_peers(bench, &question, &ours)
}

pub fn h2o_by_id3(bench: &Bench) -> Result<()> {
    let Some(file) = make_h2o(bench)? else { return Ok(()) };
    let aggregates = "sum(v1) as a, avg(v3) as b";
    let question = Question { file, keys: "id3", aggregates, ..Question::default() };
    let ours = report(bench, &format!("h2o Parquet: {aggregates} by id3"), &question, bench.runs)?;
    beside_peers(bench, &question, &ours)
}

pub fn h2o_to_parquet(bench: &Bench) -> Result<()> {
    let Some(file) = make_h2o(bench)? else { return Ok(()) };
    conversions::to_parquet(bench, "h2o Parquet: to Parquet, v1 > 1", &file, Some("v1 > 1"))
}
