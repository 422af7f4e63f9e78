//! Writes files so that they are whole or not there, for the command and the Python package.
//!
//! A [`Destination`] is what a path given by the user leads to: a stream, or a file to replace. A
//! new file is a [`Draft`] until it is whole, and takes over the [`Access`] of the one that it
//! stands for. `format` has what its name says about its format, and `packing` about its compression.

mod access;
mod destination;
mod draft;
mod format;
mod packing;
mod removal;
mod table_file;

pub use access::Access;
pub use destination::Destination;
pub use draft::Draft;
pub use format::format_for;
pub use packing::Packing;
#[cfg(feature = "cli")]
pub use removal::remove_in_handler;
pub use table_file::TableFile;

use std::path::Path;

/// The folder that holds a file, also if its path is a bare name.
pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder != Path::new("") => folder,
        _ => Path::new("."),
    }
}
