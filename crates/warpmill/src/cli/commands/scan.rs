//! `warpmill scan`.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use warpmill::{Input, Machine, Scan};

use crate::cli::flags::{OutputFlags, ResourceFlags, input_of};
use crate::read_options::size;

const EXAMPLES: &str = "\
Examples:
  warpmill scan examples/commas.toml --spans examples/commas.txt
  warpmill scan examples/access-log.toml --count access.log.gz";
const MOST_MACHINE_BYTES: u64 = 1 << 20;

/// Run your own state machine, and give the offset and label of each emission
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The machine: its start, and for each state its default and its rules for bytes
    #[arg(value_name = "MACHINE.toml")]
    machine: PathBuf,
    /// The files, each of which is scanned from the start state. None, or -, is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Give the text before each emission
    #[arg(long)]
    spans: bool,
    /// Give the count of each label
    #[arg(long, visible_alias = "counts", conflicts_with = "spans")]
    count: bool,
    /// Start again after each line feed
    #[arg(long)]
    per_line: bool,
    /// Keep only the first N rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Pass over N lines at the start of each file
    #[arg(long, value_name = "N")]
    skip: Option<u64>,
    /// The encoding of files with no byte order mark, as in windows-1252. Offsets are in UTF-8
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The length of the longest span
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "64MiB")]
    max_record: usize,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    resources: ResourceFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let name = arguments.machine.display().to_string();
    let text = File::open(&arguments.machine)
        .and_then(|file| io::read_to_string(file.take(MOST_MACHINE_BYTES)));
    let text = text.with_context(|| format!("cannot read the machine {name}"))?;
    ensure!(
        (text.len() as u64) < MOST_MACHINE_BYTES,
        "{name}: a machine must be less than 1 MiB, and comes before the files"
    );
    let machine = Machine::from_toml(&name, &text)?;
    let machine = if arguments.per_line { machine.per_line() } else { machine };
    let scan = match (arguments.spans, arguments.count) {
        (true, _) => Scan::spans(&machine),
        (_, true) => Scan::counts(&machine),
        _ => Scan::emissions(&machine),
    };
    let scan = arguments.limit.into_iter().fold(scan, Scan::limit);
    let input = arguments.skip.into_iter().fold(input_of(&arguments.files)?, Input::skip);
    let input = arguments
        .encoding
        .into_iter()
        .fold(input, Input::encoding)
        .max_record(arguments.max_record);
    crate::cli::job::run(
        &arguments.output,
        &arguments.resources,
        !arguments.count,
        |out, style, resources, _progress| scan.write(input, out, style, resources),
    )
}
