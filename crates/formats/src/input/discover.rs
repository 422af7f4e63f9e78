//! Finds the files that a path stands for: itself, the data files under a folder, or what a pattern
//! matches.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::Pattern;
use walkdir::{DirEntry, WalkDir};

use super::archive;
use super::data_names::{is_hidden, may_hold_data};

/// A folder or a pattern whose files cannot be listed.
#[derive(Debug)]
pub struct Unlisted {
    /// It, or what is at fault under it.
    pub path: PathBuf,
    /// The cause.
    pub error: io::Error,
}

type Result<T> = std::result::Result<T, Unlisted>;

/// The files that `path` stands for, in the order of their names. There is at least one.
pub fn discover(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = BTreeSet::new();
    let cause = if let Some((archive, within)) = archive::holding(path) {
        add_members(archive, &within, &mut files);
        // If it is not there, its reader will say so.
        return Ok(if files.is_empty() { vec![path.into()] } else { Vec::from_iter(files) });
    } else if path.is_dir() {
        add_data_files(path, &mut files)?;
        "the folder holds no data file"
    } else if is_pattern(path.as_os_str()) && !exists(path) {
        add_matches(path, &mut files)?;
        "no file has this name, and no data file matches it as a pattern"
    } else {
        // If it cannot be read, its reader will say why.
        return Ok(tables_of(path.into()));
    };
    if files.is_empty() {
        return Err(failed(path, io::Error::new(ErrorKind::NotFound, cause)));
    }
    Ok(files.into_iter().flat_map(tables_of).collect())
}

/// A file, or the tables in it if it is an archive of several.
fn tables_of(file: PathBuf) -> Vec<PathBuf> {
    archive::several_tables(&file).unwrap_or_else(|| vec![file])
}

/// Adds the tables of an archive that a folder or a pattern within it stands for.
fn add_members(archive: &Path, within: &str, files: &mut BTreeSet<PathBuf>) {
    let pattern = Pattern::new(within).unwrap_or_default();
    for path in archive::several_tables(archive).unwrap_or_default() {
        let name = path.strip_prefix(archive).unwrap_or(&path);
        if name.starts_with(within) || pattern.matches_path(name) {
            files.insert(path);
        }
    }
}

/// Keeps a job from reading its own output through a folder or a pattern.
///
/// Both guesses can do harm. To read the file would count an earlier run's rows again, and to pass it
/// over and replace it would lose any rows that only it has.
pub fn refuse_own_output(given: &Path, output: &Path) -> column::Result<()> {
    // What is not there yet cannot be found.
    let Ok(output) = output.canonicalize() else { return Ok(()) };
    if !output.is_file() && !output.is_dir() {
        return Ok(());
    }
    // The job reports a path that stands for no file.
    for file in discover(given).unwrap_or_default() {
        // A file that is named by itself may be converted in place.
        let is_named = file == given;
        if !is_named && file.canonicalize().is_ok_and(|file| file.starts_with(&output)) {
            return Err(column::Error::Usage(format!(
                "the output {} would be read as a part of {}; remove it, or write somewhere else",
                file.display(),
                given.display()
            )));
        }
    }
    Ok(())
}

impl From<Unlisted> for column::Error {
    fn from(Unlisted { path, error }: Unlisted) -> Self {
        Self::Io { file: path.display().to_string(), error }
    }
}

fn failed(path: &Path, error: io::Error) -> Unlisted {
    Unlisted { path: path.into(), error }
}

/// A link that leads nowhere counts, so that it is reported as what it is.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn is_pattern(name: &OsStr) -> bool {
    name.as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
}

/// The empty path, from which a relative pattern starts, is the working folder.
fn or_working_folder(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// A folder and all under it that is not hidden.
fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let root = or_working_folder(folder);
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
    let as_given = |path: &Path| folder.join(path.strip_prefix(root).unwrap_or(path));
    let mut paths = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_shown) {
        let error = match entry {
            Ok(entry) => {
                paths.push(as_given(entry.path()));
                continue;
            }
            Err(error) => error,
        };
        let path = as_given(error.path().unwrap_or(root));
        let Some(error) = error.into_io_error() else {
            // It is a link to an enclosing folder, whose files are found without it. The walk has
            // just given it as a folder.
            paths.pop_if(|last| *last == path);
            continue;
        };
        // The walk fails on a broken link before it asks whether that is hidden.
        if path != folder && path.file_name().is_some_and(is_hidden) {
            continue;
        }
        if path.is_symlink() && !path.exists() {
            // A broken link matters only if it is taken for a file to read.
            paths.push(path);
        } else {
            return Err(failed(&path, error));
        }
    }
    Ok(paths)
}

fn add_data_files(folder: &Path, files: &mut BTreeSet<PathBuf>) -> Result<()> {
    for path in walk(folder)? {
        if path.is_dir() || !may_hold_data(&path) {
            continue;
        }
        // A pipe that nobody writes to would stall the job without a word.
        if path.exists() && !path.is_file() {
            let cause = "only the regular files of a folder are read; name this one by itself";
            return Err(failed(&path, io::Error::other(cause)));
        }
        files.insert(path);
    }
    Ok(())
}

fn add_matches(pattern: &Path, files: &mut BTreeSet<PathBuf>) -> Result<()> {
    let mut matches = vec![PathBuf::new()];
    for part in pattern {
        let mut longer = Vec::new();
        for folder in &matches {
            if or_working_folder(folder).is_dir() {
                longer.extend(matches_in(folder, part)?);
            }
        }
        matches = longer;
    }
    for path in matches {
        if or_working_folder(&path).is_dir() {
            add_data_files(&path, files)?;
        } else if !pattern.as_os_str().as_encoded_bytes().ends_with(b"/") {
            files.insert(path);
        }
    }
    Ok(())
}

/// What one part of a pattern matches in a folder.
fn matches_in(folder: &Path, part: &OsStr) -> Result<Vec<PathBuf>> {
    // In `runs[1]/*.csv`, the first part may be a folder's own name.
    let literal = folder.join(part);
    if exists(&literal) {
        return Ok(vec![literal]);
    }
    if part == "**" {
        let mut folders = walk(folder)?;
        folders.retain(|path| or_working_folder(path).is_dir());
        return Ok(folders);
    }
    if !is_pattern(part) {
        return Ok(Vec::new());
    }
    let mut part = part.to_string_lossy().into_owned();
    // Within a name, a shell takes several stars for one.
    while part.contains("**") {
        part = part.replace("**", "*");
    }
    let Ok(pattern) = Pattern::new(&part) else { return Ok(Vec::new()) };

    let listed = or_working_folder(folder);
    let mut paths = Vec::new();
    for entry in listed.read_dir().map_err(|error| failed(listed, error))? {
        let name = entry.map_err(|error| failed(listed, error))?.file_name();
        let path = folder.join(&name);
        let is_match = if part == "*" {
            // It says nothing about names, so it takes what the folder would give.
            !is_hidden(&name) && (path.is_dir() || may_hold_data(&path))
        } else {
            // As in a shell, only a dot matches the dot at the start of a name.
            let name = name.to_string_lossy();
            pattern.matches(&name) && (part.starts_with('.') || !name.starts_with('.'))
        };
        if is_match {
            paths.push(path);
        }
    }
    Ok(paths)
}
