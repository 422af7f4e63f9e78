//! The group-by that every way of installing Warpmill must pass.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

/// Runs a command in `folder`, beside a small table `t.csv`, and checks what it prints.
pub fn prints(command: &mut Command, folder: &Path, expected: &str) -> Result<()> {
    fs::write(folder.join("t.csv"), "k,v\na,0.1\na,0.2\n")?;
    let output = command.current_dir(folder).output()?;
    ensure!(output.stdout == expected.as_bytes(), "{command:?} gave {output:?}");
    Ok(())
}

/// Groups that table with the program that is installed under `place`.
pub fn program(place: &Path) -> Result<()> {
    let mut command = Command::new(place.join("bin/warpmill"));
    prints(command.args(["groupby", "k", "sum(v) as v", "t.csv"]), place, "k,v\na,0.3\n")
}
