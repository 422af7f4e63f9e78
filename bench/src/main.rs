//! Makes Warpmill's workloads from a seed, checks its answers, and times it beside its peers.

mod arrays;
mod bzip2;
mod commands;
mod conversions;
mod first_run;
mod floor;
mod forests;
mod kernels;
mod peers;
mod process;
mod readers;
mod real;
mod scaling;
mod text_formats;
mod typed;
mod workloads;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use gpu::Device;

use workloads::Workload;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Row {
    /// Real tables from WARPMILL_TEST_DATA, checked against DuckDB and PyArrow, and quantiles
    /// checked against NumPy. They are not timed
    Real,
    #[value(name = "1brc")]
    OneBrc,
    #[value(name = "1brc-10k")]
    OneBrc10k,
    #[value(name = "1brc-10k-short")]
    OneBrc10kShort,
    H2oId1,
    H2oId3,
    /// The median and the deviation of v3 by id4 and id5
    H2oMedian,
    /// Three quantiles of v3
    H2oQuantiles,
    /// The rest of db-benchmark's ten questions, but for the last, which is many-groups
    H2oOthers,
    /// 1brc with one key, and with every cell quoted
    Cliffs,
    /// As many groups as rows
    ManyGroups,
    /// `--device auto` beside `cpu` and `gpu`, from 1 kB to 10 GB
    Auto,
    /// Each engine with an empty driver cache, from machine code and from PTX
    FirstRun,
    /// h2o to Parquet
    Parquet,
    /// TPC-H Q1 from Parquet at scale 10, which the program tpchgen-cli makes
    TpchQ1,
    /// h2o-id3 from Parquet, which DuckDB writes
    ParquetId3,
    /// The rows of that file with v1 > 1, to Parquet
    ParquetToParquet,
    /// A line for each point of 2 GB of trips
    Taxi,
    /// The tar through bzip2, both ways
    Tar,
    /// Periodic and random data through bzip2
    Bzip2Cliffs,
    /// A group-by of h2o as .bz2
    H2oBz2,
    /// The same as one gzip member at level 6
    H2oGz,
    /// The same as one zstd frame, which the program zstd makes
    H2oZst,
    /// h2o-id3 from JSON Lines, with half the rows
    H2oJson,
    /// A group-by of members of objects, in JSON Lines with long strings
    JsonLog,
    /// Each streaming job at a tenth of its size and at ten times
    Scaling,
    /// The group-by kernels, on text in device memory
    Resident,
    /// The kernels of convert, explode and scan, on text in device memory
    ResidentRows,
    /// The device-wide scan, compaction and sort
    Primitives,
    /// Selection from 2^28 normal numbers, and from a tenth and ten times as many floats
    Floats,
    /// The same from sorted, constant and two-valued floats, and floats that defeat the sample
    FloatCliffs,
    /// The median of each row, with the same floats in a few long rows or millions of short ones
    FloatRows,
    /// Scores on real tables beside scikit-learn's, and ONNX files run by onnxruntime
    ForestScores,
    /// Fit a million rows of 28 features, and predict 200,000
    Forest,
    /// The same as a regression
    ForestRegression,
    /// 60,000 rows of 784 features
    ForestWide,
    /// Ten million rows
    ForestLarge,
}

/// Makes the workloads, checks Warpmill's answers, and times it beside each peer that is installed
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Bench {
    /// The rows to run [default: all]
    rows: Vec<Row>,
    /// Only make these workloads, and print their paths
    #[arg(long, value_name = "WORKLOAD", num_args = 1.., conflicts_with = "rows")]
    make: Vec<Workload>,
    /// Where workloads are kept. All of them need about 70 GB, best in memory
    #[arg(long, default_value = "target/workloads")]
    folder: PathBuf,
    /// The share of each workload's full size to make
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The file that the tar workload repeats
    #[arg(long, value_name = "FILE")]
    corpus: Option<PathBuf>,
    /// Each time is the best of this many runs
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The same, for Polars and DuckDB. With 0 they are not run
    #[arg(long, default_value_t = 2)]
    peer_runs: u32,
    /// The peers to run, where they are installed
    #[arg(long, value_delimiter = ',', default_value = "polars,duckdb")]
    peers: Vec<String>,
    /// How many trees a forest has
    #[arg(long, default_value_t = 100)]
    trees: u64,
    /// How many of them scikit-learn and the CPU grow. Their times are scaled to all [default: all]
    #[arg(long, value_name = "N")]
    peer_trees: Option<u64>,
    /// The Python that has the peers
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// A folder with old releases of Polars and DataFusion, fastparquet and PyArrow, in which `real`
    /// also opens our Parquet
    #[arg(long, value_name = "FOLDER")]
    old_readers: Option<PathBuf>,
    /// A program for the challenge alone, which is run as PROGRAM FILE THREADS
    #[arg(long, value_name = "PROGRAM")]
    record: Option<PathBuf>,
    /// Also run each command on the GPU within so much of its memory, and check its answer. Forests
    /// and selection run only within it
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size::parse_size(text))]
    gpu_memory: Option<u64>,
    /// Print what `warpmill -v` said on each best run
    #[arg(short, long)]
    verbose: bool,
    /// Open the GPU, send it any file, and end
    #[arg(long, hide = true)]
    floor: Option<Option<PathBuf>>,
    #[arg(skip)]
    has_gpu: bool,
}

impl Bench {
    /// The GPU, if there is one, within `--gpu-memory`.
    fn open_gpu(&self) -> Result<Option<Device>> {
        if !self.has_gpu {
            return Ok(None);
        }
        let budget = self.gpu_memory.map_or(usize::MAX, |bytes| bytes as usize);
        Ok(Some(Device::open(0)?.with_budget(budget)))
    }
}

fn main() -> Result<()> {
    let mut bench = Bench::parse();
    if let Some(file) = &bench.floor {
        return floor::run(file.as_deref());
    }
    std::fs::create_dir_all(&bench.folder)?;
    if !bench.make.is_empty() {
        for &workload in &bench.make {
            println!("{}", workloads::make(&bench, workload)?.display());
        }
        return Ok(());
    }
    bench.has_gpu = commands::describe_machine(&bench)?;
    // This process opens the GPU only for the last rows, since that would shorten others' starts.
    let wanted = |row: &&Row| bench.rows.is_empty() || bench.rows.contains(row);
    for row in Row::value_variants().iter().filter(wanted) {
        match row {
            Row::Real => real::check(&bench).and_then(|()| arrays::check(&bench))?,
            Row::OneBrc => commands::challenge(&bench, Workload::OneBrc)?,
            Row::OneBrc10k => commands::challenge(&bench, Workload::OneBrc10k)?,
            Row::OneBrc10kShort => commands::challenge(&bench, Workload::OneBrc10kShort)?,
            Row::H2oId1 => commands::h2o(&bench, "id1", "sum(v1) as a")?,
            Row::H2oId3 => commands::h2o(&bench, "id3", "sum(v1) as a, avg(v3) as b")?,
            Row::H2oMedian => commands::h2o(&bench, "id4,id5", "median(v3) as a, stddev(v3) as b")?,
            Row::H2oQuantiles => commands::h2o_quantiles(&bench)?,
            Row::H2oOthers => commands::h2o_others(&bench)?,
            Row::ForestScores => forests::check(&bench)?,
            Row::Forest => forests::time(&bench, "classify", 1e6, 28)?,
            Row::ForestRegression => forests::time(&bench, "regress", 1e6, 28)?,
            Row::ForestWide => forests::time(&bench, "classify", 6e4, 784)?,
            Row::ForestLarge => forests::time(&bench, "classify", 1e7, 28)?,
            Row::Floats => arrays::floats(&bench, false)?,
            Row::FloatCliffs => arrays::floats(&bench, true)?,
            Row::FloatRows => arrays::rows(&bench)?,
            Row::Cliffs => commands::cliffs(&bench)?,
            Row::ManyGroups => commands::many_groups(&bench)?,
            Row::Auto => commands::auto(&bench)?,
            Row::FirstRun if bench.has_gpu => first_run::run(&bench)?,
            Row::Resident if bench.has_gpu => kernels::resident(&bench)?,
            Row::Parquet => conversions::parquet(&bench)?,
            Row::TpchQ1 => typed::tpch_q1(&bench)?,
            Row::ParquetId3 => typed::h2o_by_id3(&bench)?,
            Row::ParquetToParquet => typed::h2o_to_parquet(&bench)?,
            Row::Taxi => conversions::taxi(&bench)?,
            Row::Tar if bench.corpus.is_none() => println!("\nThe tar is left out: no --corpus."),
            Row::Tar => bzip2::tar(&bench)?,
            Row::Bzip2Cliffs => bzip2::cliffs(&bench)?,
            Row::Scaling => scaling::run(&bench)?,
            Row::H2oGz => text_formats::gzip(&bench)?,
            Row::H2oZst => text_formats::zstd(&bench)?,
            Row::H2oJson => text_formats::flat_json(&bench)?,
            Row::JsonLog => text_formats::nested_json(&bench)?,
            Row::H2oBz2 => bzip2::h2o(&bench)?,
            Row::ResidentRows if bench.has_gpu => kernels::resident_rows(&bench)?,
            Row::Primitives if bench.has_gpu => kernels::primitives(&bench)?,
            Row::FirstRun | Row::Resident | Row::ResidentRows | Row::Primitives => {
                println!("\nA row of kernels is left out: no GPU.")
            }
        }
    }
    Ok(())
}
