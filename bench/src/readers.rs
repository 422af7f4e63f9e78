//! Our Parquet in readers that are old, or that know only part of the format.

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::Bench;
use crate::peers::warpmill;
use crate::process::best_of;

const SCRIPT: &str = include_str!("../readers.py");
/// More than one row group, and more values than a dictionary takes.
const ROWS: usize = 300_000;

/// A column of each type. The timestamps and the wide integers are in no order.
fn table() -> Result<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::from("at,day,wide,narrow,price,zero,name,town,holds\n");
    for row in 0..ROWS {
        if row % 1000 == 999 {
            text.push_str(",,,,,,,Ulm,\n");
            continue;
        }
        let day =
            format!("{}-{:02}-{:02}", random.u32(1900..2100), random.u8(1..=12), random.u8(1..=28));
        let time = format!("{:02}:{:02}:{:02}", random.u8(..24), random.u8(..60), random.u8(..60));
        let wide = random.i64(..);
        let narrow = random.u8(..);
        let price = random.f64();
        let town = ["Bonn", "Köln"][row % 2];
        let holds = random.bool();
        writeln!(text, "{day} {time},{day},{wide},{narrow},{price:e},0.0,n{row},{town},{holds}")?;
    }
    Ok(text)
}

/// `packages` is a folder with Polars, DataFusion, fastparquet and PyArrow.
pub fn check(bench: &Bench, packages: &Path) -> Result<()> {
    let [csv, parquet, arrow] =
        ["types.csv", "types.parquet", "types.arrow"].map(|name| bench.folder.join(name));
    std::fs::write(&csv, table()?)?;
    best_of(1, warpmill()?.args(["convert", "--to", "arrow"]).arg(&csv), &arrow)?;
    for codec in ["snappy", "zstd", "none"] {
        let mut convert = warpmill()?;
        convert.args(["convert", "--to", "parquet", "--compression", codec]).arg(&csv);
        best_of(1, &mut convert, &parquet)?;

        let mut script = Command::new(&bench.python);
        script.args(["-c", SCRIPT]).args([&parquet, &arrow]);
        script.env("PYTHONPATH", packages).stderr(Stdio::inherit());
        let ran = script.output()?;
        ensure!(ran.status.success(), "a reader failed on our Parquet with {codec}");
        println!("Our Parquet with {codec} is right in {}.", String::from_utf8(ran.stdout)?.trim());
    }
    Ok(())
}
