//! What every command that writes a table does around its work.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use formats::output::FolderDraft;
use warpmill::{Output, Resources, Summary, Table};

use crate::cli::destination::{Destination, fit_to_terminal};
use crate::cli::flags::{OutputFlags, ResourceFlags};
use crate::cli::progress::Progress;
use crate::cli::say;
use crate::cli::signals::{Ending, remove_on_signal};
use crate::files::Packing;

/// Opens the output, has `work` fill it, and tells how that went. Unless it `streams` its rows,
/// `work` drops the progress bar before it writes.
pub fn run(
    output: &OutputFlags,
    resources: &ResourceFlags,
    streams: bool,
    work: impl FnOnce(
        &mut (dyn Write + Send),
        &Output,
        &Resources,
        Progress,
    ) -> warpmill::Result<Summary>,
) -> Result<()> {
    run_into(output, resources, streams, |out, style, resources, progress| match out {
        Out::New(mut file) => work(&mut file, style, resources, progress),
        Out::Stream(out) => work(out, style, resources, progress),
    })
}

/// What work writes to.
pub enum Out<'a> {
    /// A file that nobody sees until the work is done.
    New(&'a File),
    Stream(&'a mut (dyn Write + Send)),
}

/// The same for work that tells those apart.
pub fn run_into(
    output: &OutputFlags,
    resources: &ResourceFlags,
    streams: bool,
    work: impl FnOnce(Out<'_>, &Output, &Resources, Progress) -> warpmill::Result<Summary>,
) -> Result<()> {
    let style = output.style()?;
    if let Some((folder, columns)) = output.partitioning() {
        let cannot_write = || format!("cannot write {}", folder.display());
        let draft = FolderDraft::create(folder).with_context(cannot_write)?;
        remove_on_signal(Some(draft.path()), Ending::BySignal)?;
        let style = style.partitioned(draft.path(), columns);
        let progress = Progress::new(resources.quiet);
        let watched = progress.watch(resources.get());
        let summary = work(Out::Stream(&mut io::sink()), &style, &watched, progress)?;
        draft.publish().with_context(cannot_write)?;
        tell(&summary, resources);
        return Ok(());
    }
    let destination = Destination::open(output.path())?;
    let style = fit_to_terminal(style, destination.file());
    // A bar would tear rows that are on their way to the same terminal.
    let progress = Progress::new(resources.quiet || streams && output.is_terminal());
    let watched = progress.watch(resources.get());
    let summary = if let Some(packing) = output.path().and_then(Packing::of) {
        let mut packer = packing.start(destination.file(), &resources.get().job())?;
        let summary = work(Out::Stream(packer.writer()), &style, &watched, progress)?;
        packer.finish().context("the output")?;
        summary
    } else if destination.is_new_file() {
        work(Out::New(destination.file()), &style, &watched, progress)?
    } else {
        work(Out::Stream(&mut destination.file()), &style, &watched, progress)?
    };
    destination.finish()?;
    tell(&summary, resources);
    Ok(())
}

/// Tells how a job went, as far as the flags ask.
pub fn tell(summary: &Summary, resources: &ResourceFlags) {
    if !resources.quiet {
        summary.notices().iter().for_each(say);
    }
    if resources.verbose {
        summary.account().iter().for_each(say);
    }
}

/// The same for work whose result is all in memory before it is written.
pub fn run_table(
    output: &OutputFlags,
    resources: &ResourceFlags,
    work: impl FnOnce(&Output, &Resources) -> warpmill::Result<Table>,
) -> Result<()> {
    let mut writing = Duration::ZERO;
    run(output, resources, false, |out, style, resources, progress| {
        let table = work(style, resources);
        drop(progress);
        // The process is about to end, which frees it at once.
        let table = ManuallyDrop::new(table?);
        let began = Instant::now();
        table.write(out, style)?;
        writing = began.elapsed();
        Ok(table.summary())
    })?;
    if resources.verbose {
        say(format_args!("write: {:.3} s", writing.as_secs_f64()));
    }
    Ok(())
}
