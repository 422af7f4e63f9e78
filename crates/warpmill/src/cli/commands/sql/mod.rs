//! `warpmill sql`. Without a query on a terminal it is a `prompt`.

mod prompt;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use clap::Args;
use exec::Interrupt;
use formats::input::Origin;
use formats::output::Destination;
use sql::{Context, Session, Statement};
use warpmill::Summary;

use crate::Error;
use crate::cli::flags::{InputFlags, OutputFlags, ResourceFlags};
use crate::cli::own_output::output_path;
use crate::cli::progress::Progress;
use crate::cli::{Usage, job};
use crate::read_options::set_option;
use crate::statements::run_without_rows;

const EXAMPLES: &str = "\
Examples:
  warpmill sql \"select a.name, median(f.arr_delay) as late
                from 'flights/*.csv.gz' f join 'airlines.csv' a using (carrier)
                group by all order by late desc limit 5\"
  warpmill sql --tables tpch -f q03.sql -o q03.parquet
  cat log.csv | warpmill sql \"select status, count(*) from stdin group by 1\"";

/// Join, sort and ask anything else of files in SQL
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Statements with semicolons between them [default: a prompt on a terminal, and else standard input]
    #[arg(value_name = "QUERY")]
    query: Option<String>,
    /// Read the statements from this file
    #[arg(short, long, value_name = "FILE", conflicts_with = "query")]
    file: Option<PathBuf>,
    /// Give a file, a folder or a quoted pattern a name. It may be repeated
    #[arg(long, value_name = "NAME=PATH", value_parser = named_path)]
    table: Vec<(String, PathBuf)>,
    /// Make a table of each file and folder in this folder, so that orders.csv is orders
    #[arg(long, value_name = "FOLDER")]
    tables: Option<PathBuf>,
    /// List the functions, which all commands share
    #[arg(long, conflicts_with_all = ["query", "file"])]
    functions: bool,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    resources: ResourceFlags,
}

fn named_path(text: &str) -> Result<(String, PathBuf), String> {
    match text.split_once('=') {
        Some((name, path)) if !name.is_empty() && !path.is_empty() => {
            Ok((name.into(), path.into()))
        }
        _ => Err("it must be a name, = and a path, as in sales=2024.csv".into()),
    }
}

/// A session, and where its results go.
struct Shell {
    session: Session,
    output: OutputFlags,
    resources: ResourceFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { query, file, table, tables, functions, input, output, resources } = arguments;
    let options = input.open(&[])?.options;
    let mut session = Session::new(options.clone(), set_option);
    let text = match (query, file) {
        _ if functions => {
            session.define_functions("functions");
            Some("from functions".into())
        }
        (None, Some(path)) if path.as_os_str() != "-" => {
            Some(std::fs::read_to_string(&path).with_context(|| path.display().to_string())?)
        }
        (query, _) => query,
    };
    // Otherwise the statements come from there.
    if text.is_some() {
        session.define_input("stdin", vec![Origin::Stdin], options);
    }
    if let Some(folder) = tables {
        session.define_folder(&folder).map_err(Error)?;
    }
    for (name, path) in table {
        session.define_path(&name, path);
    }

    let mut shell = Shell { session, output, resources };
    let text = match text {
        Some(text) => text,
        None if io::stdin().is_terminal() => return prompt::run(&mut shell),
        None => io::read_to_string(io::stdin()).context("standard input")?,
    };
    let statements = Statement::parse_all(&text).map_err(Error)?;
    shell.check_results(&statements)?;
    for statement in &statements {
        shell.run(statement, &Interrupt::default())?;
    }
    Ok(())
}

impl Shell {
    /// Refuses statements whose results would not fit the output.
    fn check_results(&self, statements: &[Statement]) -> Result<()> {
        let results = statements.iter().filter(|statement| statement.has_rows()).count();
        let is_one_file =
            self.output.path().is_some() || self.output.style()?.style().format.is_columnar();
        let cause = match results {
            _ if statements.is_empty() => "the query has no statement",
            0 if self.output.path().is_some() => {
                "-o has nothing to write, since no statement gives rows"
            }
            2.. if is_one_file => {
                "a file holds one result; `copy … to` writes others to their own files"
            }
            _ => return Ok(()),
        };
        bail!(Usage(cause.into()))
    }

    fn run(&mut self, statement: &Statement, interrupt: &Interrupt) -> Result<()> {
        if !statement.has_rows() {
            let progress = Progress::new(self.resources.quiet);
            let resources = progress.watch(self.resources.get());
            let report = run_without_rows(&mut self.session, statement, &resources, interrupt);
            drop(progress);
            job::tell(&Summary(report.map_err(Error)?), &self.resources);
            return Ok(());
        }
        let output = Some(output_path(self.output.path()));
        job::run(&self.output, &self.resources, false, |out, style, resources, progress| {
            let resources = resources.with_counted_threads();
            let context =
                Context { new_job: &|| resources.job(), interrupt: interrupt.clone(), output };
            let mut out = progress.until_written(out, self.output.is_terminal());
            let report =
                self.session.run(statement, &context, Destination::Bytes(&mut out, &style.style()));
            report.map(Summary).map_err(Error)
        })
    }
}
