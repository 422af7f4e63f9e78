//! Keeps a command from reading its own output through a folder or a pattern.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgMatches;

/// The file that a command writes, given what `-o` says.
pub fn output_path(given: Option<&Path>) -> &Path {
    match given {
        Some(path) if path.as_os_str() != "-" => path,
        // The shell's `>` may have made a file in the folder.
        _ => Path::new("/dev/stdout"),
    }
}

/// Checks any command that has the arguments `files` and `output`.
pub fn refuse_own_output(command: &ArgMatches) -> Result<()> {
    if let Some((_, inner)) = command.subcommand() {
        return refuse_own_output(inner);
    }
    let Ok(Some(files)) = command.try_get_many::<PathBuf>("files") else { return Ok(()) };
    let given = command.try_get_one::<PathBuf>("output").ok().flatten();
    let output = output_path(given.map(PathBuf::as_path));
    for file in files {
        formats::input::refuse_own_output(file, output).map_err(crate::Error)?;
    }
    Ok(())
}
