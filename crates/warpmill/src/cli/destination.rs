//! Where results go. A file is written beside its place and renamed there once it is whole, so a
//! failure or a signal leaves what was there before.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::cli::signals::{Ending, remove_on_signal};

pub enum Destination {
    /// Standard output, a device or a pipe.
    Stream(File),
    Replacement(NamedTempFile, PathBuf),
}

impl Destination {
    /// Opens `path`, or standard output. This comes before the work, so that a bad path wastes none.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        match path {
            Some(path) => {
                Self::create(path).with_context(|| format!("cannot write {}", path.display()))
            }
            None => Ok(Self::Stream(io::stdout().as_fd().try_clone_to_owned()?.into())),
        }
    }

    fn create(path: &Path) -> io::Result<Self> {
        // Opening it, which changes nothing, shows whether we may write it.
        let old = match File::options().append(true).open(path) {
            Ok(file)
                if !file.metadata()?.is_file()
                    || path.starts_with("/dev/fd")
                    || path == "/dev/stdout" =>
            {
                return Ok(Self::Stream(file));
            }
            Ok(file) => Some(file.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        // A link stays, and the file that it leads to is replaced.
        let place =
            if old.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let folder = place.parent().unwrap_or(&place);
        fs::metadata(folder)?;
        let permissions = old.clone().unwrap_or(Permissions::from_mode(0o666));
        let file = tempfile::Builder::new()
            .prefix(".warpmill-")
            .permissions(permissions)
            .tempfile_in(folder)?;
        remove_on_signal(file.path(), Ending::BySignal)?;
        old.map(|permissions| file.as_file().set_permissions(permissions)).transpose()?;
        Ok(Self::Replacement(file, place))
    }

    pub fn file(&mut self) -> &mut File {
        match self {
            Self::Stream(file) => file,
            Self::Replacement(file, _) => file.as_file_mut(),
        }
    }

    pub fn finish(self) -> Result<()> {
        let Self::Replacement(file, place) = self else { return Ok(()) };
        let renamed = file.as_file().sync_all().and_then(|()| Ok(file.persist(&place)?));
        renamed.map(drop).with_context(|| format!("cannot write {}", place.display()))
    }
}
