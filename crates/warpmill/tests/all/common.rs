//! Runs the `warpmill` command, from a checkout or from a bundle.

use std::path::{Path, PathBuf};
use std::process::Command;

pub const SALES: &str = "town,total\nBonn,0.1\nKöln,7.25\nBonn,0.2\n,4\n";

fn bundle() -> Option<PathBuf> {
    std::env::var_os("WARPMILL_TEST_BUNDLE").map(PathBuf::from)
}

/// The folder that holds `README.md`, `docs/` and `examples/`.
pub fn root() -> PathBuf {
    bundle().unwrap_or(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))
}

pub fn program() -> PathBuf {
    bundle().map_or(env!("CARGO_BIN_EXE_warpmill").into(), |folder| folder.join("warpmill"))
}

pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(program());
    command.args(arguments).env_remove("WARPMILL_DEVICE");
    command
}

/// The values of `--device` that work here.
pub fn devices() -> Vec<&'static str> {
    ["auto", "cpu"].into_iter().chain(emulator::real_gpu().map(|_| "gpu")).collect()
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub said: String,
}

pub fn run(command: Command, input: impl AsRef<[u8]>) -> Ran {
    let output = assert_cmd::Command::from_std(command).write_stdin(input.as_ref()).output();
    let output = output.unwrap();
    Ran {
        status: output.status.code().unwrap(),
        out: String::from_utf8(output.stdout).unwrap(),
        said: String::from_utf8(output.stderr).unwrap(),
    }
}

/// What a command that succeeds in silence writes.
#[track_caller]
pub fn output(arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let Ran { status, out, said } = run(command(arguments), input);
    assert_eq!((status, said.as_str()), (0, ""));
    out
}

/// Checks that a command writes nothing, ends with `status` and says `words`.
#[track_caller]
pub fn refuses(arguments: &[&str], input: impl AsRef<[u8]>, status: i32, words: &str) {
    let ran = run(command(arguments), input);
    assert!(ran.status == status && ran.out.is_empty() && ran.said.contains(words), "{ran:?}");
}

/// Says that a check was left out. The harness captures `eprintln!`, but not a write to the stream.
pub fn skipped(cause: &str) {
    let notice = format!("skipped: a check, because {cause}\n");
    let _ = std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes());
}
