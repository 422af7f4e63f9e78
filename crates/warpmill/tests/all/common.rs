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

/// A folder to run commands in, with `t.csv` in it.
pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn with(table: impl AsRef<[u8]>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("t.csv", table);
        folder
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    /// Runs a shell's script, in which `warpmill` is the command.
    pub fn shell(&self, script: &str) -> Ran {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("warpmill() {{ \"$0\" \"$@\"; }}; {script}")]).arg(program());
        shell.current_dir(self.0.path()).env_remove("WARPMILL_DEVICE");
        run(shell, "")
    }

    /// Runs the command with a line of arguments, and with `t.csv` piped to it.
    pub fn run(&self, line: &str) -> Ran {
        self.shell(&format!("cat t.csv | warpmill {line}"))
    }

    /// Checks that a line fails with this advice, and gives the whole message.
    #[track_caller]
    pub fn refuses(&self, line: &str, advice: &str) -> String {
        let ran = self.run(line);
        assert!(ran.status != 0 && ran.said.contains(advice), "{line}: {ran:?}");
        ran.said
    }

    /// Checks that a line succeeds with this notice.
    #[track_caller]
    pub fn notes(&self, line: &str, notice: &str) {
        let ran = self.run(line);
        assert!(ran.status == 0 && ran.said.contains(notice), "{line}: {ran:?}");
    }

    /// Checks the rows under the header, with a space between them, and that nothing is said.
    #[track_caller]
    pub fn gives(&self, line: &str, rows: &str) {
        let ran = self.run(line);
        let found = Vec::from_iter(ran.out.lines().skip(1)).join(" ");
        assert_eq!((ran.status, ran.said.as_str(), found.as_str()), (0, "", rows), "{line}");
    }
}

/// Says that a check was left out. The harness captures `eprintln!`, but not a write to the stream.
pub fn skipped(cause: &str) {
    let notice = format!("skipped: a check, because {cause}\n");
    let _ = std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes());
}
