//! Tells the end of a file from the place where it was cut while it was read.

use std::fs::{File, Metadata};
use std::io::{self, Seek};

/// What a file had from some offset on, before it was read.
pub struct Extent {
    file: File,
    before: Metadata,
    /// How many bytes that was.
    pub length: u64,
}

impl Extent {
    /// There is none unless it is a regular file with bytes past `start`.
    pub fn of(file: &File, start: u64) -> io::Result<Option<Self>> {
        let before = file.metadata()?;
        // The files in /proc have contents but no length.
        if !before.is_file() || before.len() <= start {
            return Ok(None);
        }
        let length = before.len() - start;
        Ok(Some(Self { file: file.try_clone()?, before, length }))
    }

    /// The same from where a file stands.
    pub fn of_rest(mut file: &File) -> io::Result<Option<Self>> {
        match file.stream_position() {
            Ok(start) => Self::of(file, start),
            // A pipe has no position.
            Err(_) => Ok(None),
        }
    }

    /// Given how many bytes were read before the file ended, fails if it has lost some.
    pub fn check_end(&self, read: u64) -> io::Result<()> {
        if read >= self.length {
            return Ok(());
        }
        // The files in /sys state more than they hold, but do not change. A file that was cut may
        // have grown back since, which only its time shows.
        let now = self.file.metadata()?;
        if now.len() == self.before.len() && now.modified()? == self.before.modified()? {
            return Ok(());
        }
        Err(shrank())
    }
}

pub fn shrank() -> io::Error {
    io::Error::other("the file shrank as it was read")
}
