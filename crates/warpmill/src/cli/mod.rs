//! The `warpmill` command. Its work is done by the library's public items.

mod commands;
mod destination;
mod flags;
mod help;
mod job;
mod own_output;
mod progress;
mod signals;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::error::ContextValue;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use formats::output::escape_controls;

use warpmill::{ErrorKind, Format};

pub use signals::out_of_memory;

/// Fast, exact work on raw data files, on NVIDIA GPUs and on CPUs
#[derive(Parser)]
// Only the command that is named gets its flags, since making them all takes longer than a small job.
#[command(name = "warpmill", version, max_term_width = 100, defer = true)]
enum Command {
    Sql(commands::sql::Arguments),
    Groupby(commands::groupby::Arguments),
    Agg(commands::agg::Arguments),
    Convert(commands::convert::Arguments),
    Explode(commands::explode::Arguments),
    Scan(commands::scan::Arguments),
    Schema(commands::schema::Arguments),
    Stats(commands::stats::Arguments),
    Quantile(commands::quantile::Arguments),
    Kth(commands::kth::Arguments),
    Top(commands::top::Arguments),
    Forest(commands::forest::Arguments),
    Bzip2(commands::bzip2::Arguments),
    Devices(commands::devices::Arguments),
    Completions(commands::completions::Arguments),
}

/// A fault in the command line that only shows once it has been parsed.
#[derive(Debug)]
struct Usage(String);

impl std::fmt::Display for Usage {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// A message as a line for standard error. It may hold a file's name or a cell, so its controls are
/// escaped. That is so off a terminal too, since a log is later shown on one.
fn line_of(message: impl std::fmt::Display) -> String {
    format!("warpmill: {}\n", escape_controls(&message.to_string()))
}

/// Writes a line to standard error, which may be closed.
fn say(message: impl std::fmt::Display) {
    let _ = io::stderr().write_all(line_of(message).as_bytes());
}

/// Reads a command line, or ends the program with its help or its fault.
fn parse(words: &[OsString]) -> Command {
    let matches = match_words(words);
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // bzip2 takes its files as they are named.
    if !matches!(command, Command::Bzip2(_)) {
        own_output::refuse_own_output(&matches).unwrap_or_else(|error| fail(&error));
    }
    command
}

fn match_words(words: &[OsString]) -> ArgMatches {
    if let Some(advice) = help::advice(words) {
        fail(&Usage(advice).into());
    }
    let mut program = Command::command();
    if words.get(1).is_none_or(|word| program.find_subcommand(word).is_none()) {
        program = help::by_job(program);
    }
    let mut error = match program.try_get_matches_from(words) {
        Ok(matches) => return matches,
        Err(error) => error,
    };
    let is_plain = |word: &OsString| {
        let word = word.to_string_lossy();
        escape_controls(&word) == word
    };
    if !error.use_stderr() || words.iter().all(is_plain) {
        error.exit();
    }
    // clap quotes the word at fault as it is, and a shell's `*` can make that a stranger's.
    let context = Vec::from_iter(error.context().map(|(kind, value)| (kind, value.clone())));
    for (kind, value) in context {
        match value {
            ContextValue::String(text) => {
                error.insert(kind, ContextValue::String(escape_controls(&text).into()));
            }
            // These are tips with the word already set into them.
            ContextValue::StyledStrs(_) => drop(error.remove(kind)),
            _ => {}
        }
    }
    for line in error.to_string().lines() {
        let _ = writeln!(io::stderr(), "{}", escape_controls(line));
    }
    exit(error.exit_code())
}

fn streams_to_parquet(command: &Command) -> bool {
    let output = match command {
        Command::Convert(arguments) => &arguments.common.output,
        Command::Explode(arguments) => &arguments.common.output,
        Command::Scan(arguments) => &arguments.output,
        _ => return false,
    };
    output.format().is_ok_and(|format| format == Format::Parquet)
}

/// Runs a command line, whose first word is the program's name, and ends the process.
///
/// # Safety
/// No other thread reads or writes the environment.
pub unsafe fn main(words: Vec<OsString>) -> ! {
    signals::abandon_on_refusals();
    let as_bzip2 = commands::bzip2::as_called(&words).map(Command::Bzip2);
    let has_lanes =
        as_bzip2.is_some() || words.iter().any(|word| word.as_encoded_bytes().ends_with(b".bz2"));
    let command = as_bzip2.unwrap_or_else(|| parse(&words));
    // Only Parquet's encoders and the lanes of bzip2 gain from more than one queue.
    let queues = if streams_to_parquet(&command) {
        gpu::queues::USUAL
    } else if has_lanes {
        2
    } else {
        1
    };
    // SAFETY: the caller vouches for the other threads.
    unsafe { gpu::queues::ask_for(queues) };
    let outcome = match command {
        Command::Sql(arguments) => commands::sql::run(arguments),
        Command::Groupby(arguments) => commands::groupby::run(arguments),
        Command::Agg(arguments) => commands::agg::run(arguments),
        Command::Convert(arguments) => commands::convert::run(arguments),
        Command::Explode(arguments) => commands::explode::run(arguments),
        Command::Scan(arguments) => commands::scan::run(arguments),
        Command::Schema(arguments) => commands::schema::run(arguments),
        Command::Stats(arguments) => commands::stats::run(arguments),
        Command::Quantile(arguments) => commands::quantile::run(arguments),
        Command::Kth(arguments) => commands::kth::run(arguments),
        Command::Top(arguments) => commands::top::run(arguments),
        Command::Forest(arguments) => commands::forest::run(arguments),
        Command::Bzip2(arguments) => exit(commands::bzip2::run(arguments)),
        Command::Devices(arguments) => commands::devices::run(arguments),
        Command::Completions(arguments) => commands::completions::run(arguments),
    };
    outcome.unwrap_or_else(|error| fail(&error));
    exit(0)
}

fn exit(status: i32) -> ! {
    // SAFETY: all output has been flushed. The system frees memory and the GPU faster than the
    // driver's exit handlers do.
    unsafe { libc::_exit(status) }
}

/// Tells of an error, and ends the program.
fn fail(error: &anyhow::Error) -> ! {
    let of_io = || error.downcast_ref::<io::Error>().map(|error| ErrorKind::Io(error.kind()));
    let kind = error.downcast_ref::<warpmill::Error>().map(warpmill::Error::kind).or_else(of_io);
    if kind == Some(ErrorKind::Io(io::ErrorKind::BrokenPipe)) {
        exit(0);
    }
    let status = if kind == Some(ErrorKind::Usage) || error.is::<Usage>() { 2 } else { 1 };
    signals::abandon(&line_of(format_args!("{error:#}")), status)
}
