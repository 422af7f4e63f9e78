//! `warpmill bzip2`, with the command line of bzip2 1.0.8.
//!
//! `settings` reads the flags. The files are then taken strictly in order: `places` holds the rules
//! for names, refusals and removal, and `coding` turns one input into one output. Meanwhile `ahead`
//! codes the small files that come next in memory, which changes nothing but the time.

mod ahead;
mod coding;
mod places;
mod settings;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;

use clap::Args;

use crate::cli::progress::Progress;
use crate::cli::say;
use ahead::Early;
use coding::Done;
use formats::output::escape_controls;
use places::Removals;
use settings::{Mode, Settings};

/// Compress or decompress files, with bzip2's own flags
#[derive(Args)]
#[command(override_help = settings::HELP, disable_help_flag = true)]
pub struct Arguments {
    /// The name under which the program was called.
    #[arg(skip)]
    name: String,
    #[arg(value_name = "FILE", value_hint = clap::ValueHint::FilePath, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

/// The arguments, if this is `warpmill bzip2` or the program has one of bzip2's names. They are
/// taken before clap sees them, since bzip2's rules are not clap's.
pub fn as_called(words: &[OsString]) -> Option<Arguments> {
    let mut words = words.iter().cloned();
    let name = Path::new(&words.next()?).file_name()?.to_string_lossy().to_lowercase();
    let is_linked = ["bzip2", "unzip", "zcat", "z2cat"].iter().any(|part| name.contains(part));
    (is_linked || words.next()? == "bzip2").then(|| Arguments { name, words: words.collect() })
}

/// Why a file was not done.
enum Failure {
    /// It was not touched, for this reason.
    Refused(String),
    /// The same, but `-q` hides the reason.
    Skipped(String),
    NotBzip2,
    Damaged(io::Error),
    /// The system or the GPU failed.
    Broken(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => Self::Damaged(error),
            _ => Self::Broken(error),
        }
    }
}

struct Run<'a> {
    settings: &'a Settings,
    removals: Removals,
    status: i32,
}

/// Gives the exit status.
pub fn run(Arguments { name, words }: Arguments) -> i32 {
    // SAFETY: this is a signal's default. As with bzip2, a closed pipe then ends the program.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let settings = match Settings::read(&name, words) {
        Ok(Some(settings)) => settings,
        Ok(None) => return 0,
        Err(cause) => {
            say(cause);
            return 1;
        }
    };
    let mut run = Run { settings: &settings, removals: Removals::default(), status: 0 };
    if settings.files.is_empty() {
        let outcome = run.standard_input();
        run.conclude("(stdin)", outcome);
    }
    ahead::for_each(&settings, |path, early| {
        let outcome = run.file(path, early);
        run.conclude(&path.display().to_string(), outcome)
    });
    run.removals.carry_out();
    run.status.max(run.removals.failed.into())
}

impl Run<'_> {
    fn standard_input(&self) -> Result<Done, Failure> {
        if self.settings.mode != Mode::Compress && io::stdin().is_terminal() {
            return Err(Failure::Refused("compressed data is not read from a terminal".into()));
        }
        self.to_stream(&io::stdin().as_fd().try_clone_to_owned()?.into(), None)
    }

    fn file(&mut self, path: &Path, early: Option<Early>) -> Result<Done, Failure> {
        let settings = self.settings;
        self.removals.before_using(path);
        places::check_input(path, settings)?;
        let place =
            settings.writes_files().then(|| places::output_for(path, settings)).transpose()?;
        if let Some(place) = &place {
            self.removals.before_using(place);
            places::check_replacement(path, place, settings)?;
        }
        let input = File::open(path).map_err(|error| places::cannot("open", path, error))?;
        let metadata = input.metadata()?;
        let early = early.filter(|early| places::is_unchanged(&early.metadata, &metadata));
        let Some(place) = place else { return self.to_stream(&input, early) };

        // Reading it early may have changed its time of access.
        let metadata = early.as_ref().map_or(metadata, |early| early.metadata.clone());
        let draft = places::start_output(&place)?;
        let done = self.code(&input, early, draft.file(), false)?;
        places::copy_attributes(&input, &metadata, draft.file())?;
        let output = if settings.force { draft.replace() } else { draft.publish() };
        let output = output.map_err(|error| places::cannot("create", &place, error))?;
        if !settings.keep {
            self.removals.add(path, metadata, output);
        }
        Ok(done)
    }

    fn to_stream(&self, input: &File, early: Option<Early>) -> Result<Done, Failure> {
        let out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        match self.settings.mode {
            Mode::Test => self.code(input, early, io::sink(), false),
            Mode::Compress if out.is_terminal() => {
                Err(Failure::Refused("compressed data is not written to a terminal".into()))
            }
            _ => self.code(input, early, &out, out.is_terminal()),
        }
    }

    fn code(
        &self,
        input: &File,
        early: Option<Early>,
        mut out: impl Write,
        to_terminal: bool,
    ) -> Result<Done, Failure> {
        if let Some(early) = early {
            out.write_all(&early.output)?;
            return Ok(early.done);
        }
        let size = input.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        let progress = Progress::new(self.settings.quiet || to_terminal);
        let resources = progress.watch_up_to(self.settings.resources(), size);
        coding::code(input, Some(input), out, self.settings, &resources, u64::MAX)
    }

    /// Tells how a file went, and says whether to go on to the next.
    fn conclude(&mut self, name: &str, outcome: Result<Done, Failure>) -> bool {
        let Settings { mode, quiet, verbose, .. } = *self.settings;
        let (status, goes_on, message) = match outcome {
            Ok(done) => {
                if verbose {
                    let name = escape_controls(name);
                    let _ = writeln!(io::stderr(), "  {name}: {}", done.account(mode));
                }
                if let Some(fault) = done.gpu_fault
                    && !quiet
                {
                    say(format_args!("{name}: {fault}; the CPU did the rest"));
                }
                let warning = || format!("{name}: trailing garbage after EOF ignored");
                (0, true, (done.has_trailing_bytes && !quiet).then(warning))
            }
            Err(Failure::Refused(cause)) => (1, true, Some(cause)),
            Err(Failure::Skipped(cause)) => (1, true, if quiet { None } else { Some(cause) }),
            Err(Failure::NotBzip2) => (2, true, Some(format!("{name} is not a bzip2 file"))),
            Err(Failure::Damaged(error)) => {
                (2, mode == Mode::Test, Some(format!("{name}: {error}")))
            }
            Err(Failure::Broken(error)) => (1, false, Some(format!("{name}: {error}"))),
        };
        self.status = self.status.max(status);
        message.into_iter().for_each(say);
        goes_on
    }
}
