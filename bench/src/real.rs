//! Group-bys and conversions of real tables, checked against DuckDB and PyArrow on each device.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::Bench;
use crate::peers::{Question, is_installed, run_script, script, warpmill};
use crate::process::best_of;

/// Each table, its keys, the two columns that are aggregated, and a filter.
const QUESTIONS: [(&str, &str, [&str; 2], &str); 9] = [
    (
        "forest/california_housing.csv",
        "ocean_proximity",
        ["total_bedrooms", "median_income"],
        "true",
    ),
    (
        "forest/california_housing.csv",
        "housing_median_age",
        ["population / households", "latitude"],
        "longitude < -118.5",
    ),
    ("forest/iris_train.data", "c5", ["c1", "c2 * c3"], "true"),
    ("forest/iris_test.data", "c5", ["c4", "c3"], "c1 between 5 and 7"),
    ("forest/letter.csv", "lettr,width", ["\"x.box\"", "onpix"], "lettr not in ('A', 'Z')"),
    ("forest/penguins.csv", "species,island,sex", ["body_mass_g", "bill_length_mm"], "true"),
    ("forest/spambase.csv", "type", ["capitalAve", "\"table\" + money"], "free > 0 or you >= 1.5"),
    ("porto/trips.csv", "CALL_TYPE,DAY_TYPE", ["ORIGIN_STAND", "TIMESTAMP % 86400"], "true"),
    ("porto/trips.csv", "TAXI_ID", ["TIMESTAMP - 1400000000", "ORIGIN_CALL"], "POLYLINE <> '[]'"),
];

pub fn check(bench: &Bench) -> Result<()> {
    if let Some(packages) = &bench.old_readers {
        crate::readers::check(bench, packages)?;
    }
    let data = std::env::var_os("WARPMILL_TEST_DATA").map(PathBuf::from);
    let Some(data) = data.filter(|_| is_installed(bench, "duckdb")) else {
        println!("\nThe real tables are left out: they need WARPMILL_TEST_DATA and DuckDB.");
        return Ok(());
    };
    let devices = if bench.has_gpu { &["cpu", "gpu"][..] } else { &["cpu"] };
    for (file, keys, [x, y], filter) in QUESTIONS {
        let each = ["count", "sum", "min", "max", "avg", "var_samp", "stddev", "median"]
            .map(|name| format!("{name}({x})"));
        let question = Question {
            file: data.join(file),
            keys,
            aggregates: &format!(
                "count(*), {}, corr({x}, {y}), max({y}) - min({y}), quantile_cont({y}, 0.9), count(distinct round({y}, 6))",
                each.join(", ")
            ),
            filter: Some(filter),
            headless: file.ends_with(".data").then_some((",", 5)),
            decompressor: None,
            null: Some("NA"),
        };
        for device in devices {
            let answer = bench.folder.join("ours.csv");
            best_of(1, &mut question.ours(device)?, &answer)?;
            question.theirs(bench, "duckdb", &answer)?;
        }
    }
    println!(
        "\n{} group-bys on real tables agree with DuckDB on: {}",
        QUESTIONS.len(),
        devices.join(", ")
    );
    check_conversions(bench, &data, devices)
}

fn check_conversions(bench: &Bench, data: &Path, devices: &[&str]) -> Result<()> {
    const TABLES: [&str; 4] = [
        "forest/california_housing.csv",
        "forest/penguins.csv",
        "forest/spambase.csv",
        "porto/trips.csv",
    ];
    if !is_installed(bench, "pyarrow") {
        println!("Their conversions are left out: they need PyArrow.");
        return Ok(());
    }
    // The real tables have no times.
    let times = bench.folder.join("times.csv");
    std::fs::write(
        &times,
        "day,at,code\n2024-02-29,1969-12-31 23:59:59.25,007\n,,x\n0001-01-01,2024-01-01 00:00:00,\n",
    )?;
    let [parquet, arrow] = ["ours.parquet", "ours.arrow"].map(|name| bench.folder.join(name));
    for file in TABLES.map(|name| data.join(name)).into_iter().chain([times]) {
        for (device, codec) in
            devices.iter().flat_map(|device| [(device, "snappy"), (device, "zstd")])
        {
            for (flags, path) in
                [(&["parquet", "--compression", codec][..], &parquet), (&["arrow"], &arrow)]
            {
                best_of(
                    1,
                    warpmill()?
                        .args(["convert", "--null", "NA", "--device", device, "--to"])
                        .args(flags)
                        .arg(&file),
                    path,
                )?;
            }
            run_script(
                script(bench, "pyarrow", (&file, &arrow.to_string_lossy()), &parquet)
                    .args(["--nulls", "", "NA"]),
            )?;
        }
    }
    println!("PyArrow and DuckDB find the same values in our Parquet and Arrow files.");
    Ok(())
}
