//! What the path of an output leads to.

use std::fs::{self, File};
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::Errno;

use super::{Access, Draft, folder_of};

/// Linux follows no more either.
const MOST_LINKS: usize = 40;

/// An open output.
pub enum Destination {
    /// A descriptor that was open already, a device or a pipe. What is written there stays.
    Stream(File),
    /// A new file. Unless it is finished, what was there before stays.
    File(Draft),
}

/// Where the links at the end of a path lead.
enum Target {
    /// To a descriptor of this process, as `/dev/stdout` and `/dev/fd/3` do.
    OwnDescriptor(RawFd),
    /// To a descriptor of another process.
    ForeignDescriptor,
    /// To this name, which no file need have yet.
    Name(PathBuf),
}

fn follow_links(path: &Path) -> io::Result<Target> {
    // The working folder may change before the file is finished.
    let mut path = std::path::absolute(path)?;
    for _ in 0..=MOST_LINKS {
        let folder = fs::canonicalize(folder_of(&path))?;
        if let Some(descriptor) = as_descriptor(&folder, &path) {
            return Ok(descriptor);
        }
        if !path.is_symlink() {
            return Ok(Target::Name(path));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(Errno::LOOP.into())
}

/// The descriptor that a path names, if its real `folder` is a process's list of them.
fn as_descriptor(folder: &Path, path: &Path) -> Option<Target> {
    if !(folder.starts_with("/proc") && folder.ends_with("fd")) {
        return None;
    }
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let is_own = fs::canonicalize("/proc/self").is_ok_and(|own| folder.starts_with(own));
    Some(if is_own { Target::OwnDescriptor(number) } else { Target::ForeignDescriptor })
}

/// A copy of a descriptor shares its offset. So what others write before and after stays in order,
/// which it would not if the file were opened anew.
fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: the call touches no memory, and fails if the descriptor is not open.
    let copy = unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) };
    if copy < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the copy is open, and nothing else owns it.
    let file = unsafe { File::from_raw_fd(copy) };
    if !fcntl_getfl(&file)?.intersects(OFlags::WRONLY | OFlags::RDWR) {
        return Err(Errno::BADF.into());
    }
    Ok(file)
}

impl Destination {
    /// Opens a path. Links stay, and the file that they lead to is made or replaced.
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening it like this changes nothing, and shows whether we may write it.
        let open_old = || File::options().append(true).open(path);
        let place = match follow_links(path)? {
            Target::OwnDescriptor(descriptor) => return duplicate(descriptor).map(Self::Stream),
            Target::ForeignDescriptor => return open_old().map(Self::Stream),
            Target::Name(place) => place,
        };
        if place.as_os_str().as_bytes().ends_with(b"/") {
            return Err(Errno::ISDIR.into());
        }
        let old = match open_old() {
            Ok(old) => old,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Draft::create(&place, 0o666).map(Self::File);
            }
            Err(error) => return Err(error),
        };
        if !old.metadata()?.is_file() {
            return Ok(Self::Stream(old));
        }
        let draft = Draft::create(&place, Access::PRIVATE)?;
        Access::of(&old)?.give_to(draft.file())?;
        Ok(Self::File(draft))
    }

    /// The file, to write to.
    pub fn file(&self) -> &File {
        match self {
            Self::Stream(file) => file,
            Self::File(draft) => draft.file(),
        }
    }

    /// Puts a new file in its place.
    pub fn finish(self) -> io::Result<()> {
        if let Self::File(draft) = self {
            // Otherwise a loss of power could leave the name on a file whose bytes never arrived.
            draft.file().sync_all()?;
            draft.replace()?;
        }
        Ok(())
    }
}
