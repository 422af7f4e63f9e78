//! The join that every way of installing Warpmill must pass.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

/// It gives `x` with the sum 0.3.
pub const QUERY: &str =
    "select name, sum(v) as v from 't.csv' join 'names.csv' using (k) group by name";

/// Runs a command in `folder`, beside the small tables of that query, and checks what it prints.
pub fn prints(command: &mut Command, folder: &Path, expected: &str) -> Result<()> {
    fs::write(folder.join("t.csv"), "k,v\n1,0.1\n2,5\n1,0.2\n")?;
    fs::write(folder.join("names.csv"), "k,name\n1,x\n")?;
    let output = command.current_dir(folder).output()?;
    ensure!(output.stdout == expected.as_bytes(), "{command:?} gave {output:?}");
    Ok(())
}

/// Runs that query with the program that is installed under `place`.
pub fn program(place: &Path) -> Result<()> {
    let mut command = Command::new(place.join("bin/warpmill"));
    prints(command.args(["sql", QUERY]), place, "name,v\nx,0.3\n")
}
