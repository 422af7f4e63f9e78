//! The rules for files: which are refused, what their outputs are called, and when they may go.
//!
//! An output gets its name only when it is whole, and its input is removed only when the output is
//! on the disk. So no failure, signal or loss of power loses data.

use std::ffi::OsStr;
use std::fs::{self, File, FileTimes, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use super::Failure;
use super::settings::{Mode, Settings};
use crate::cli::say;
use crate::cli::signals::{Ending, remove_on_signal};
use crate::files::{Access, Draft, folder_of};

/// The endings of compressed files, each with what takes its place.
const SUFFIXES: [(&str, &str); 4] =
    [(".bz2", ""), (".bz", ""), (".tbz2", ".tar"), (".tbz", ".tar")];

/// Waiting for the disk takes longer than coding a small file, so files share the wait until there
/// are this many, or they take this much room.
const MOST_WAITING: usize = 64;
const MOST_WAITING_BYTES: u64 = 8 << 20;
/// How many syncs are under way at once.
const SYNCS: usize = 16;

pub fn cannot(verb: &str, path: &Path, error: io::Error) -> Failure {
    Failure::Refused(format!("cannot {verb} {}: {error}", path.display()))
}

fn suffix_of(path: &Path) -> Option<(&'static str, &'static str)> {
    SUFFIXES
        .into_iter()
        .find(|(suffix, _)| path.as_os_str().as_bytes().ends_with(suffix.as_bytes()))
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

pub fn is_unchanged(before: &Metadata, now: &Metadata) -> bool {
    let state = |file: &Metadata| (identity(file), file.len(), file.modified().ok());
    state(before) == state(now)
}

pub fn check_input(path: &Path, settings: &Settings) -> Result<(), Failure> {
    let name = path.display();
    let metadata = path.metadata().map_err(|error| cannot("open", path, error))?;
    if settings.mode == Mode::Compress
        && let Some((suffix, _)) = suffix_of(path)
    {
        return Err(Failure::Skipped(format!("{name} already has the suffix {suffix}")));
    }
    if metadata.is_dir() {
        return Err(Failure::Refused(format!("{name} is a directory")));
    }
    if settings.writes_files() && !settings.force && (path.is_symlink() || !metadata.is_file()) {
        return Err(Failure::Skipped(format!("{name} is not a normal file; -f takes it")));
    }
    Ok(())
}

pub fn output_for(path: &Path, settings: &Settings) -> Result<PathBuf, Failure> {
    let (old, new) = match suffix_of(path) {
        _ if settings.mode == Mode::Compress => ("", ".bz2"),
        known => known.unwrap_or(("", ".out")),
    };
    let name = path.as_os_str().as_bytes();
    let place = [&name[..name.len() - old.len()], new.as_bytes()].concat();
    if matches!(place[..], [] | [.., b'/']) {
        return Err(Failure::Refused(format!("{} has no name but its suffix", path.display())));
    }
    let place = PathBuf::from(OsStr::from_bytes(&place));
    if new == ".out" && !settings.quiet {
        say(format_args!(
            "{} has no known suffix, so it becomes {}",
            path.display(),
            place.display()
        ));
    }
    Ok(place)
}

/// Whether the file at `path` may be replaced by one at `place`.
pub fn check_replacement(path: &Path, place: &Path, settings: &Settings) -> Result<(), Failure> {
    let refuse = |path: &Path, cause| Err(Failure::Refused(format!("{} {cause}", path.display())));
    match place.symlink_metadata() {
        Ok(old) if old.is_dir() => refuse(place, "is a directory"),
        Ok(_) if !settings.force => refuse(place, "already exists; -f replaces it"),
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(cannot("create", place, error))
        }
        _ if !settings.force && path.metadata()?.nlink() > 1 => {
            refuse(path, "has other hard links; -f takes it")
        }
        _ => Ok(()),
    }
}

/// Starts an output, which only its owner can read. It goes when it is dropped.
pub fn start_output(place: &Path) -> Result<Draft, Failure> {
    let draft = Draft::create(place, Access::PRIVATE);
    let draft = draft.map_err(|error| cannot("create", place, error))?;
    remove_on_signal(draft.temporary_name(), Ending::WithStatus1)?;
    Ok(draft)
}

/// Gives an output the access of its input, and the times that the input had `before` it was read.
pub fn copy_attributes(input: &File, before: &Metadata, output: &File) -> io::Result<()> {
    Access::of(input)?.give_to(output)?;
    let times = FileTimes::new().set_accessed(before.accessed()?).set_modified(before.modified()?);
    output.set_times(times)
}

/// An input as it was when it was read, and its whole output.
struct Removal {
    path: PathBuf,
    metadata: Metadata,
    output: File,
}

impl Removal {
    fn sync(&self) -> io::Result<()> {
        self.output.sync_all()?;
        // Not every folder can be opened, nor synced.
        let _ = File::open(folder_of(&self.path)).and_then(|folder| folder.sync_all());
        Ok(())
    }

    fn remove(&self) -> io::Result<()> {
        if self.metadata.is_file() && !is_unchanged(&self.metadata, &self.path.metadata()?) {
            return Err(io::Error::other("it changed while it was read"));
        }
        fs::remove_file(&self.path)
    }
}

/// The inputs that wait for their outputs to reach the disk.
#[derive(Default)]
pub struct Removals {
    waiting: Vec<Removal>,
    pub failed: bool,
}

impl Removals {
    pub fn add(&mut self, path: &Path, metadata: Metadata, output: File) {
        self.waiting.push(Removal { path: path.into(), metadata, output });
        let bytes: u64 = self.waiting.iter().map(|removal| removal.metadata.len()).sum();
        if self.waiting.len() == MOST_WAITING || bytes > MOST_WAITING_BYTES {
            self.carry_out();
        }
    }

    /// A file that is named again must first be gone, as if it had not waited.
    pub fn before_using(&mut self, path: &Path) {
        let named = path.metadata().ok().map(|file| identity(&file));
        if self.waiting.iter().any(|removal| Some(identity(&removal.metadata)) == named) {
            self.carry_out();
        }
    }

    pub fn carry_out(&mut self) {
        let waiting = std::mem::take(&mut self.waiting);
        // A file system serves syncs that come together with one write of its journal.
        let sync_all = || waiting.par_iter().with_max_len(1).map(Removal::sync).collect();
        let pool = (waiting.len() > 1).then(|| ThreadPoolBuilder::new().num_threads(SYNCS).build());
        let synced: Vec<_> = match pool {
            Some(Ok(pool)) => pool.install(sync_all),
            _ => waiting.iter().map(Removal::sync).collect(),
        };
        for (removal, synced) in waiting.iter().zip(synced) {
            if let Err(error) = synced.and_then(|()| removal.remove()) {
                say(format_args!("{} is not removed: {error}", removal.path.display()));
                self.failed = true;
            }
        }
    }
}
