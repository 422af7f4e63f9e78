//! One question, put to Warpmill and to its peers, and the check that their answers agree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::Bench;

const SCRIPT: &str = include_str!("../peers.py");
/// The peers add doubles in no fixed order, so their last digits differ from exact results.
const TOLERANCE: f64 = 1e-9;

/// A group-by whose words are both Warpmill's and SQL.
#[derive(Clone, Default)]
pub struct Question<'a> {
    pub file: PathBuf,
    /// Empty if there is one group.
    pub keys: &'a str,
    pub aggregates: &'a str,
    pub filter: Option<&'a str>,
    /// The delimiter and the count of columns, for a file without a header.
    pub headless: Option<(&'a str, usize)>,
    pub null: Option<&'a str>,
    /// A program whose `-dc` gives a peer the file through a pipe.
    pub decompressor: Option<&'a str>,
}

/// The `warpmill` beside this program.
pub fn warpmill() -> Result<Command> {
    Ok(Command::new(std::env::current_exe()?.with_file_name("warpmill")))
}

pub fn is_installed(bench: &Bench, peer: &str) -> bool {
    let mut import = Command::new(&bench.python);
    import.args(["-c", &format!("import {peer}")]).stderr(Stdio::null());
    import.status().is_ok_and(|status| status.success())
}

/// The script that has a peer do a job on a file and write its answer.
pub fn script(bench: &Bench, peer: &str, (file, job): (&Path, &str), answer: &Path) -> Command {
    let mut command = Command::new(&bench.python);
    command.args(["-c", SCRIPT, peer]).arg(file).arg(job).arg(answer).stderr(Stdio::inherit());
    command
}

/// Runs that script, and gives the peer's version and its seconds.
pub fn run_script(command: &mut Command) -> Result<(String, f64)> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "the peer failed on {:?}",
        Vec::from_iter(command.get_args().skip(2))
    );
    let printed = String::from_utf8(output.stdout)?;
    let (version, seconds) = printed.trim().split_once(' ').context("a version and a time")?;
    Ok((version.into(), seconds.parse()?))
}

impl Question<'_> {
    pub fn ours(&self, device: &str) -> Result<Command> {
        let mut command = warpmill()?;
        match self.keys {
            "" => command.arg("agg"),
            keys => command.args(["groupby", keys]),
        };
        command.args([self.aggregates, "-v", "--device", device]).arg(&self.file);
        command.args(self.filter.iter().flat_map(|filter| ["--where", filter]));
        command.args(self.headless.iter().flat_map(|(delimiter, _)| ["-n", "-d", delimiter]));
        command.args(self.null.iter().flat_map(|null| ["--null", null]));
        Ok(command)
    }

    /// Runs a peer once and checks its answer against `ours`. Gives its version and its seconds.
    pub fn theirs(&self, bench: &Bench, peer: &str, ours: &Path) -> Result<(String, f64)> {
        let Self { keys, aggregates, .. } = self;
        let filter = self.filter.map(|filter| format!("where {filter}")).unwrap_or_default();
        let query = match *keys {
            "" => format!("select {aggregates} from t {filter}"),
            _ => format!("select {keys}, {aggregates} from t {filter} group by {keys}"),
        };
        let answer = bench.folder.join("theirs.csv");
        let mut command = script(bench, peer, (&self.file, &query), &answer);
        command.args(self.null.iter().flat_map(|null| ["--nulls", "", null]));
        if let Some((delimiter, columns)) = self.headless {
            command
                .args(["--delimiter", delimiter, "--names"])
                .args((1..=columns).map(|n| format!("c{n}")));
        }
        command.args(self.decompressor.iter().flat_map(|program| ["--decompressor", program]));
        let timing = run_script(&mut command)?;
        agree(ours, &answer, keys.split_terminator(',').count())
            .with_context(|| format!("{peer} differs on {query}"))?;
        Ok(timing)
    }
}

/// The values of the rows that have each key, in order.
fn rows(path: &Path, keys: usize) -> Result<BTreeMap<Vec<String>, Vec<Option<f64>>>> {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for record in csv::Reader::from_path(path)?.records() {
        let record = record?;
        let value = |cell: &str| cell.parse().ok().filter(|value: &f64| !value.is_nan());
        let key = record.iter().take(keys).map(String::from).collect();
        rows.entry(key).or_default().extend(record.iter().skip(keys).map(value));
    }
    Ok(rows)
}

pub fn agree(ours: &Path, theirs: &Path, keys: usize) -> Result<()> {
    let ours = rows(ours, keys)?;
    let theirs = rows(theirs, keys)?;
    ensure!(ours.len() == theirs.len(), "{} groups against {}", ours.len(), theirs.len());
    for (our, their) in ours.iter().zip(&theirs) {
        let near = |pair: (&Option<f64>, &Option<f64>)| match pair {
            (Some(a), Some(b)) => (a - b).abs() <= TOLERANCE * a.abs().max(1e-3),
            (a, b) => a == b,
        };
        ensure!(
            (our.0, our.1.len()) == (their.0, their.1.len()) && our.1.iter().zip(their.1).all(near),
            "{our:?} against {their:?}"
        );
    }
    Ok(())
}
