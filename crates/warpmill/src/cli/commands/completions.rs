//! `warpmill completions`.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

/// Print a shell's completion script
#[derive(Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::cli::Command::command(), "warpmill", &mut script);
    io::stdout().write_all(&script)?;
    Ok(io::stdout().flush()?)
}
