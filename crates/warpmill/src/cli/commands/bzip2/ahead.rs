//! Codes small files in memory before their turn, so that files of a block or two keep all threads
//! busy. It writes nothing and reports nothing: a file that fails here is done again in its turn.

use std::fs::{File, Metadata};
use std::io::Read;
use std::path::Path;
use std::sync::mpsc::sync_channel;
use std::thread;

use warpmill::Device;

use super::coding::{Done, code};
use super::settings::{Mode, Settings};

/// A lane holds two outputs and its working memory, so these keep all lanes within 1 GB.
const MOST_LANES: usize = 32;
const MOST_OUTPUT: u64 = 8 << 20;

/// A file's output, which holds if the file is still the same in its turn.
pub struct Early {
    pub output: Vec<u8>,
    pub done: Done,
    pub metadata: Metadata,
    /// While it is open, no other file can get its number.
    _input: File,
}

fn code_early(path: &Path, settings: &Settings, threads: usize) -> Option<Early> {
    let most = if settings.mode == Mode::Compress { MOST_OUTPUT / 2 } else { MOST_OUTPUT / 8 };
    // The files in /proc have contents but no length.
    let is_small = |file: &Metadata| file.is_file() && (1..=most).contains(&file.len());
    path.metadata().ok().filter(is_small)?;
    let input = File::open(path).ok()?;
    let metadata = input.metadata().ok()?;
    let mut output = Vec::new();
    let mut bytes = (&input).take(most + 1);
    let resources = settings.resources().device(Device::Cpu).threads(threads);
    let done = code(&mut bytes, None, &mut output, settings, &resources, MOST_OUTPUT).ok()?;
    (bytes.limit() > 0).then_some(Early { output, done, metadata, _input: input })
}

/// Gives each file to `take` in order, with any early output, for as long as it says to go on.
pub fn for_each(settings: &Settings, mut take: impl FnMut(&Path, Option<Early>) -> bool) {
    let files = &settings.files;
    let threads = settings.threads();
    let lanes = files.len().min(threads).min(MOST_LANES);
    if lanes < 2 || matches!(settings.device, Device::Gpu(_)) {
        files.iter().all(|path| take(path, None));
        return;
    }
    thread::scope(|scope| {
        let start = |lane: usize| {
            let (sender, receiver) = sync_channel(1);
            let work = move || {
                let mut own = files.iter().skip(lane).step_by(lanes);
                own.all(|path| sender.send(code_early(path, settings, threads / lanes)).is_ok())
            };
            // A lane that cannot start only leaves its files to their turns.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
            receiver
        };
        let lanes = Vec::from_iter((0..lanes).map(start));
        let mut turns = files.iter().zip(lanes.iter().cycle());
        turns.all(|(path, lane)| take(path, lane.recv().ok().flatten()));
    });
}
