//! What every command that writes a table does around its work.

use std::fs::File;

use anyhow::Result;
use warpmill::{Output, Resources, Summary};

use crate::destination::Destination;
use crate::flags::{OutputFlags, ResourceFlags};
use crate::progress::Progress;
use crate::say;

/// Opens the output, has `work` fill it, and tells how that went. Unless it `streams` its rows,
/// `work` drops the progress bar before it writes.
pub fn run(
    (output, resources): (&OutputFlags, &ResourceFlags),
    streams: bool,
    work: impl FnOnce(&mut File, &Output, &Resources, Progress) -> warpmill::Result<Summary>,
) -> Result<()> {
    let (style, mut destination) = (output.style()?, Destination::open(output.path())?);
    // A bar would tear rows that are on their way to the same terminal.
    let progress = Progress::new(resources.quiet || streams && output.is_terminal());
    let summary = work(destination.file(), &style, &progress.watch(resources.get()), progress)?;
    destination.finish()?;
    if !resources.quiet {
        summary.notices().iter().for_each(say);
    }
    if resources.verbose {
        summary.account().iter().for_each(say);
    }
    Ok(())
}
