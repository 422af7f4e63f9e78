//! A progress bar on standard error, if that is a terminal and the work turns out to be long.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use warpmill::Resources;

const DELAY: Duration = Duration::from_millis(700);

/// The bar goes when this is dropped.
pub struct Progress {
    shown: bool,
    bar: Arc<OnceLock<ProgressBar>>,
}

fn new_bar(done: u64, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => {
            (ProgressBar::new(total), "{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}")
        }
        None => (ProgressBar::no_length(), "{spinner} {bytes} {bytes_per_sec}"),
    };
    let bar = bar.with_style(ProgressStyle::with_template(template).expect("a valid template"));
    let bar = bar.with_position(done);
    bar.reset_eta();
    bar
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        Self { shown: !quiet && io::stderr().is_terminal(), bar: Arc::default() }
    }

    /// Has a job with these resources move the bar.
    pub fn watch(&self, resources: Resources) -> Resources {
        self.watch_up_to(resources, None)
    }

    /// The same for a job that may not know the `size` of its input.
    pub fn watch_up_to(&self, resources: Resources, size: Option<u64>) -> Resources {
        if !self.shown {
            return resources;
        }
        let bar = self.bar.clone();
        let began = Instant::now();
        resources.progress(move |done, total| {
            if began.elapsed() > DELAY {
                bar.get_or_init(|| new_bar(done, total.or(size))).set_position(done);
            }
        })
    }

    /// Keeps the bar until rows are written, if those go to a terminal and the bar would tear them.
    pub fn until_written<W: Write>(self, out: W, is_terminal: bool) -> Watched<W> {
        Watched { out, progress: self, is_terminal }
    }

    /// What moves the bar once the input is read, given how many `things` are done and of how many.
    pub fn count(&self, things: &str) -> impl Fn(u64, u64) + Send + Sync + 'static {
        let shown = self.shown;
        let bar = self.bar.clone();
        let began = Instant::now();
        let started = Once::new();
        let template = format!("{{wide_bar}} {{pos}}/{{len}} {things} {{eta}}");
        move |done, total| {
            if shown && began.elapsed() > DELAY {
                let bar = bar.get_or_init(|| new_bar(done, Some(total)));
                started.call_once(|| {
                    bar.set_style(
                        ProgressStyle::with_template(&template).expect("a valid template"),
                    );
                    bar.update(|state| {
                        state.set_len(total);
                        state.set_pos(done);
                    });
                    bar.reset_eta();
                });
                bar.set_position(done);
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }
}

/// An output, and the bar of the work that fills it.
pub struct Watched<W> {
    out: W,
    progress: Progress,
    is_terminal: bool,
}

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_terminal {
            // A hidden bar takes the place of one that has not been shown yet.
            let bar = self.progress.bar.get_or_init(ProgressBar::hidden);
            if !bar.is_hidden() {
                bar.finish_and_clear();
                bar.set_draw_target(ProgressDrawTarget::hidden());
            }
        }
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
