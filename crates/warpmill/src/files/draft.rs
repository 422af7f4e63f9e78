//! A file that gets its name only once it is whole.
//!
//! Until then it has no name at all (`O_TMPFILE`), so the system frees it however the process ends.
//! Where the file system cannot do that, it has a temporary name, which goes when it is dropped.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, linkat};
use tempfile::{NamedTempFile, TempPath};

use super::folder_of;

/// A new file that is being written.
pub struct Draft {
    file: File,
    temporary_name: Option<TempPath>,
    place: PathBuf,
}

/// Has `create` make a file under an unused name in the folder of `place`.
fn with_temporary_name<T>(
    place: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".warpmill-").make_in(folder_of(place), create)
}

/// The one path that leads to a file with no name.
fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Gives a name to a file that has none. It fails if the name is taken.
fn link(file: &File, name: &Path) -> io::Result<()> {
    Ok(linkat(CWD, path_of(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

impl Draft {
    /// Starts the file that will be at `place`. As ever, the umask narrows its `mode`.
    pub fn create(place: &Path, mode: u32) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).mode(mode);

        let unnamed = options.clone().custom_flags(libc::O_TMPFILE).open(folder_of(place));
        // Without /proc, it could never be given its name.
        if let Ok(file) = unnamed
            && path_of(&file).exists()
        {
            return Ok(Self { file, temporary_name: None, place: place.into() });
        }

        // If the folder itself is at fault, this fails too and says why.
        let named = with_temporary_name(place, |name| options.create_new(true).open(name))?;
        let (file, name) = named.into_parts();
        Ok(Self { file, temporary_name: Some(name), place: place.into() })
    }

    /// The file, to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// What would be left behind if the process ended now.
    pub fn temporary_name(&self) -> Option<&Path> {
        self.temporary_name.as_deref()
    }

    /// Gives it its name, unless another file has that.
    pub fn publish(self) -> io::Result<File> {
        match self.temporary_name {
            Some(name) => name.persist_noclobber(&self.place)?,
            None => link(&self.file, &self.place)?,
        }
        Ok(self.file)
    }

    /// Gives it its name, and replaces in one step any file that has that.
    pub fn replace(self) -> io::Result<File> {
        let name = match self.temporary_name {
            Some(name) => name,
            None => match link(&self.file, &self.place) {
                Ok(()) => return Ok(self.file),
                // Only a rename can replace a file, and that needs a name to start from.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    with_temporary_name(&self.place, |name| link(&self.file, name))?
                        .into_temp_path()
                }
                Err(error) => return Err(error),
            },
        };
        name.persist(&self.place)?;
        Ok(self.file)
    }
}
