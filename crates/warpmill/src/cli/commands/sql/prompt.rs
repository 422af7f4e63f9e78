//! The prompt of `warpmill sql`. A statement ends with a semicolon, and Ctrl-C ends only that statement.

use std::ffi::c_int;
use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::{Result, bail};
use exec::Interrupt;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use sql::Statement;

use super::Shell;
use crate::Error;
use crate::cli::{Usage, say};

const GREETING: &str = "end a statement with ; and leave with Ctrl-D";
const HISTORY_FILE: &str = ".warpmill_history";
const HISTORY_LENGTH: usize = 1000;

static INTERRUPT: LazyLock<Interrupt> = LazyLock::new(Interrupt::default);

extern "C" fn raise_interrupt(_: c_int) {
    INTERRUPT.raise();
}

pub fn run(shell: &mut Shell) -> Result<()> {
    // The GPU opens while the first statement is typed. A statement that needs it meets any error again.
    let session = shell.session.clone();
    let job = shell.resources.get().job();
    std::thread::spawn(move || session.open_gpu(job).ok());

    if shell.output.path().is_some() {
        bail!(Usage("-o needs a query; at the prompt, `copy … to` writes a file".into()));
    }
    // The prompt stays on the terminal if the results go elsewhere.
    let config =
        Config::builder().behavior(Behavior::PreferTerm).max_history_size(HISTORY_LENGTH)?;
    let mut editor = DefaultEditor::with_config(config.build())?;
    let history: Option<PathBuf> = std::env::home_dir().map(|home| home.join(HISTORY_FILE));
    // The prompt works without its history, as in a home that is read-only.
    if let Some(history) = &history {
        let _ = editor.load_history(history);
    }
    if !shell.resources.quiet {
        say(GREETING);
    }
    while let Some(text) = read_statements(&mut editor)? {
        editor.add_history_entry(text.trim())?;
        if let Some(history) = &history {
            let _ = editor.append_history(history);
        }
        if let Err(error) = run_timed(shell, &text) {
            let was_interrupted = INTERRUPT.check().is_err();
            say(if was_interrupted { "interrupted".into() } else { format!("{error:#}") });
        }
    }
    Ok(())
}

/// The lines up to the end of a statement, unless the user leaves.
fn read_statements(editor: &mut DefaultEditor) -> Result<Option<String>> {
    let mut text = String::new();
    loop {
        let line = match editor.readline(if text.is_empty() { "sql> " } else { "...> " }) {
            Ok(line) => line,
            Err(ReadlineError::Eof) => return Ok(None),
            Err(ReadlineError::Interrupted) => {
                text.clear();
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        let word = line.trim().trim_matches(['.', ';']);
        if text.is_empty() && ["exit", "quit", "\\q"].contains(&word) {
            return Ok(None);
        }
        text += &line;
        text.push('\n');
        if Statement::is_complete(&text) {
            return Ok(Some(text));
        }
    }
}

fn run_timed(shell: &mut Shell, text: &str) -> Result<()> {
    // This also makes it, which the handler must not be the first to do.
    INTERRUPT.lower();
    // SAFETY: the handler has the right signature, and only sets a flag.
    if unsafe { libc::signal(libc::SIGINT, raise_interrupt as *const () as libc::sighandler_t) }
        == libc::SIG_ERR
    {
        return Err(io::Error::last_os_error().into());
    }
    for statement in Statement::parse_all(text).map_err(Error)? {
        let began = Instant::now();
        shell.run(&statement, &INTERRUPT)?;
        if !shell.resources.quiet {
            say(format_args!("{:.3} s", began.elapsed().as_secs_f64()));
        }
    }
    Ok(())
}
