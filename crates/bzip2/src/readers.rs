//! Threads that read a long file ahead, each part by its offset. One thread alone cannot copy and
//! look through bytes as fast as a GPU codes them.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::Builder;

use parking_lot::Mutex;

const MOST_THREADS: usize = 6;
/// How many bytes a thread may have ready.
const AHEAD_BYTES: usize = 8 << 20;
/// A file of fewer parts is not worth threads.
const LEAST_PARTS: u64 = 4;

/// The rest of a file, from some offset on.
pub struct FileTail {
    file: File,
    start: u64,
}

impl FileTail {
    /// Fills `bytes` from `offset` on as far as there are any, and says how far, and why no further.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> (usize, Option<io::Error>) {
        let mut count = 0;
        while count < bytes.len() {
            match self.file.read_at(&mut bytes[count..], self.start + offset + count as u64) {
                Ok(0) => break,
                Ok(more) => count += more,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return (count, Some(error)),
            }
        }
        (count, None)
    }
}

/// How many bytes a file has from `start` on, if it can be read at any offset.
pub fn length_from(file: &File, start: u64) -> Option<u64> {
    // The files in /proc have contents but no length.
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
    metadata.len().checked_sub(start).filter(|&length| length > 0)
}

/// The threads take turns, and end when this is dropped. The lock only makes it `Sync`.
pub struct Readers<Part> {
    parts: Mutex<Vec<Receiver<Part>>>,
    taken: usize,
}

impl<Part: Send + 'static> Readers<Part> {
    /// Has some of a job's `threads` make a part for every `step` bytes, given its offset from
    /// `start`. There are none unless that is possible and pays.
    pub fn start(
        file: &File,
        start: u64,
        threads: usize,
        step: usize,
        make: impl Fn(&FileTail, u64) -> Part + Send + Sync + 'static,
    ) -> Option<Self> {
        length_from(file, start)
            .filter(|length| length / step as u64 >= LEAST_PARTS && threads > 1)?;
        let shared = Arc::new((FileTail { file: file.try_clone().ok()?, start }, make));
        let threads = (threads / 2).min(MOST_THREADS);
        let spawn = |first: usize| {
            let depth = (AHEAD_BYTES / step).clamp(1, 32);
            let (sender, receiver) = sync_channel(depth);
            let shared = shared.clone();
            let mut offsets = (first as u64..).step_by(threads).map(move |part| part * step as u64);
            let work =
                move || offsets.all(|offset| sender.send(shared.1(&shared.0, offset)).is_ok());
            Builder::new().spawn(work).ok().map(|_| receiver)
        };
        Some(Self { parts: (0..threads).map(spawn).collect::<Option<Vec<_>>>()?.into(), taken: 0 })
    }

    /// The next part. They go on past the end of the file.
    pub fn next(&mut self) -> Part {
        let parts = self.parts.get_mut();
        self.taken += 1;
        parts[(self.taken - 1) % parts.len()].recv().expect("a reader does not panic")
    }
}
