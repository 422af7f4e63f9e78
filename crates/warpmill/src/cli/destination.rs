//! Where results go: `-o`, or standard output. A failure or a signal leaves what was there before.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::termios::tcgetwinsize;
use warpmill::Output;

use crate::cli::signals::{Ending, remove_on_signal};
use crate::files;

pub struct Destination {
    opened: files::Destination,
    /// What messages call it.
    name: String,
}

impl Destination {
    /// Opens `path`, or standard output. This comes before the work, so that a bad path wastes none.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            let opened =
                files::Destination::Stream(io::stdout().as_fd().try_clone_to_owned()?.into());
            return Ok(Self { opened, name: "standard output".into() });
        };
        let name = path.display().to_string();
        let opened =
            files::Destination::open(path).with_context(|| format!("cannot write {name}"))?;
        if let files::Destination::File(draft) = &opened {
            remove_on_signal(draft.temporary_name(), Ending::BySignal)?;
        }
        Ok(Self { opened, name })
    }

    pub fn file(&self) -> &File {
        self.opened.file()
    }

    /// Whether nobody sees what is written until it is finished.
    pub fn is_new_file(&self) -> bool {
        matches!(self.opened, files::Destination::File(_))
    }

    pub fn finish(self) -> Result<()> {
        self.opened.finish().with_context(|| format!("cannot write {}", self.name))
    }
}

/// Has a style keep its tables within the width of `out`, if that is a terminal.
pub fn fit_to_terminal(style: Output, out: impl AsFd) -> Output {
    match tcgetwinsize(out) {
        // A terminal that does not know its size says 0.
        Ok(size) if size.ws_col > 0 => style.table_width(size.ws_col.into()),
        _ => style,
    }
}
