//! A folder that gets its name only once it is whole.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

/// A new folder, under a temporary name beside its place. Dropping it removes it.
pub struct FolderDraft {
    temporary: TempDir,
    place: PathBuf,
}

fn not_empty() -> io::Error {
    let cause = "the folder is not empty; remove it or name another";
    io::Error::new(io::ErrorKind::DirectoryNotEmpty, cause)
}

impl FolderDraft {
    /// Starts the folder that will be at `place`. Only an empty folder may be there already.
    pub fn create(place: &Path) -> io::Result<Self> {
        let mut permissions = None;
        // A link stays and leads to the new folder, and the working folder may change meanwhile.
        let place = match fs::canonicalize(place) {
            Ok(old) => {
                if fs::read_dir(&old)?.next().is_some() {
                    return Err(not_empty());
                }
                permissions = Some(old.metadata()?.permissions());
                old
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound && !place.is_symlink() => {
                std::path::absolute(place)?
            }
            Err(error) => return Err(error),
        };
        let parent = place.parent().unwrap_or(&place);
        // This fails without naming the temporary folder, which the user never gave.
        parent.metadata()?;
        let temporary = tempfile::Builder::new().prefix(".warpmill-").tempdir_in(parent)?;
        if let Some(permissions) = permissions {
            fs::set_permissions(temporary.path(), permissions)?;
        }
        Ok(Self { temporary, place })
    }

    /// Where it is until it is whole.
    pub fn path(&self) -> &Path {
        self.temporary.path()
    }

    /// Gives it its name. The system refuses if files have come to be there meanwhile.
    pub fn publish(mut self) -> io::Result<()> {
        match fs::rename(self.temporary.path(), &self.place) {
            Ok(()) => self.temporary.disable_cleanup(true),
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {
                return Err(not_empty());
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
