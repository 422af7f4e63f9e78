//! The row that times each engine's first run on a machine beside its second.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::Bench;
use crate::peers::warpmill;
use crate::process::best_of;
use crate::workloads::{Workload, make};

/// Each job's name and words.
const JOBS: [(&str, &[&str]); 5] = [
    ("group-by", &["groupby", "id3", "sum(v1), mean(v3)"]),
    ("median", &["groupby", "id4,id5", "median(v3)"]),
    ("conversion", &["convert", "--where", "v1 = 1 and v2 = 1"]),
    ("compression", &["bzip2", "-c"]),
    ("forest", &["forest", "train", "v1", "-s", "v2,v3", "--limit", "200000", "-o", "/dev/null"]),
];

fn seconds_of(command: &mut Command) -> Result<f64> {
    Ok(best_of(1, command, Path::new("/dev/null"))?.seconds)
}

pub fn run(bench: &Bench) -> Result<()> {
    let file = make(bench, Workload::H2o)?;
    println!("\nh2o on the GPU, with an empty driver cache and a home that cannot be written");
    for (name, words) in JOBS {
        let cache = tempfile::tempdir()?;
        let mut command = warpmill()?;
        command.args(words).arg(&file).args(["--device", "gpu"]);
        command.env("HOME", "/proc").env("CUDA_CACHE_PATH", cache.path());
        let first = seconds_of(&mut command)?;
        let second = seconds_of(&mut command)?;
        let compiling = seconds_of(command.env("CUDA_FORCE_PTX_JIT", "1"))?;
        println!(
            "  {name:12} first {first:6.3} s, second {second:6.3} s, from PTX {compiling:6.3} s"
        );
    }
    Ok(())
}
