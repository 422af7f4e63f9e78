//! The tables in a zip archive. One of several has a path as if the archive were a folder.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use codec::Decoding;
use codec::zip::{self, Member};
use parking_lot::Mutex;

use super::data_names::is_data;
use super::shared::Shared;

type Members = BTreeMap<String, Member>;

/// What tells one state of a file from any other.
type Stamp = (PathBuf, [i64; 4]);

/// The list of the archive that was last opened by a path. Without it, each of its files would read that anew.
static LAST_LISTED: Mutex<Option<(Stamp, Arc<Members>)>> = Mutex::new(None);

fn is_zip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
        && path.is_file()
}

/// The archive that a path leads into, if it does, and the name within that.
pub(super) fn holding(path: &Path) -> Option<(&Path, String)> {
    let archive = path.ancestors().skip(1).find(|outer| is_zip(outer))?;
    Some((archive, path.strip_prefix(archive).ok()?.to_string_lossy().into_owned()))
}

fn listed(archive: &Path) -> io::Result<(Shared, Arc<Members>)> {
    let file = File::open(archive)?;
    let state = file.metadata()?;
    let stamp = (
        archive.to_owned(),
        [state.ino() as i64, state.size() as i64, state.ctime(), state.ctime_nsec()],
    );
    let file = Shared::new(file)?;
    let mut last = LAST_LISTED.lock();
    let members = match last.take() {
        Some((own, members)) if own == stamp => members,
        _ => zip::members(file.clone())?.into(),
    };
    *last = Some((stamp, members.clone()));
    Ok((file, members))
}

/// The names of those members that a folder would give.
fn tables(members: &Members) -> Vec<&String> {
    members.keys().filter(|name| is_data(Path::new(name))).collect()
}

/// The paths of the tables in a file, if it is an archive of several.
pub(super) fn several_tables(path: &Path) -> Option<Vec<PathBuf>> {
    let (_, members) = if is_zip(path) { listed(path).ok()? } else { return None };
    let tables = tables(&members);
    // A name that starts with a slash must still lie within the archive.
    let path_of = |name| PathBuf::from(format!("{}/{name}", path.display()));
    (tables.len() > 1).then(|| tables.into_iter().map(path_of).collect())
}

/// The one table of an archive.
pub(super) fn only_table(members: &Members) -> io::Result<&Member> {
    let mut names = tables(members);
    // By itself, a file is read whatever its name.
    if names.is_empty() {
        names.extend(
            members
                .keys()
                .filter(|name| !name.starts_with("__MACOSX/") && !name.ends_with(".DS_Store")),
        );
    }
    let cause = match names[..] {
        [only] => return Ok(&members[only]),
        [] => "this is a zip archive of no files".into(),
        _ => format!(
            "this is a zip archive of {} files, which is read only from a path that ends in .zip",
            names.len()
        ),
    };
    Err(io::Error::new(io::ErrorKind::InvalidData, cause))
}

/// The bytes of the member of this name.
pub(super) fn open(archive: &Path, name: &str, threads: usize) -> io::Result<Decoding> {
    let (file, members) = listed(archive)?;
    let is_meant = |own: &&String| Path::new(own.trim_start_matches('/')) == Path::new(name);
    let member =
        members.get(name).or_else(|| members.keys().find(is_meant).map(|own| &members[own]));
    let absent = || io::Error::new(io::ErrorKind::NotFound, "the archive has no file of this name");
    member.ok_or_else(absent)?.open(file, threads)
}
