//! Keeps a command from reading its own output through a folder or a pattern.
//!
//! That is refused, since both guesses can do harm. To read the file would count an earlier run's
//! rows again, and to pass it over and replace it would lose any rows that only it has.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ArgMatches;
use formats::input::discover;

use crate::cli::Usage;

/// Checks any command that has the arguments `files` and `output`.
pub fn refuse_own_output(command: &ArgMatches) -> Result<()> {
    if let Some((_, inner)) = command.subcommand() {
        return refuse_own_output(inner);
    }
    let Ok(Some(files)) = command.try_get_many::<PathBuf>("files") else { return Ok(()) };
    let output = match command.try_get_one::<PathBuf>("output") {
        Ok(Some(path)) if path.as_os_str() != "-" => path.as_path(),
        // The shell's `>` may have made a file in the folder.
        _ => Path::new("/dev/stdout"),
    };
    // What is not there yet cannot be found.
    let Ok(output) = output.canonicalize() else { return Ok(()) };
    if !output.is_file() && !output.is_dir() {
        return Ok(());
    }
    for given in files {
        // The job reports a path that stands for no file.
        for file in discover(given).unwrap_or_default() {
            // A file that is named by itself may be converted in place.
            let is_named = file == *given;
            if !is_named && file.canonicalize().is_ok_and(|file| file.starts_with(&output)) {
                bail!(Usage(format!(
                    "the output {} would be read as a part of {}; remove it, or write somewhere else",
                    file.display(),
                    given.display()
                )));
            }
        }
    }
    Ok(())
}
