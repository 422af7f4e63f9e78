//! Gathers chunks from many threads into batches that are large enough to fill the GPU.
//!
//! Chunks lie end to end in a batch, in the order they arrive. There is no thread for the GPU:
//! whoever finds the open batch full runs it, while the others fill the next.

use std::ops::Range;

use parking_lot::{Condvar, Mutex};

use crate::{Buffer, Device, Event, Result, Stream};

/// Chunks in device memory, each with the sender's tag.
pub struct Batch<T> {
    /// The chunks, and at least [`Feed::PADDING`] more bytes of arbitrary contents.
    pub bytes: Buffer<u8>,
    /// Where each chunk lies.
    pub chunks: Vec<(Range<usize>, T)>,
    arrived: Event,
}

impl<T> Batch<T> {
    /// How many bytes the chunks take.
    pub fn used(&self) -> usize {
        self.chunks.last().map_or(0, |(range, _)| range.end)
    }
}

struct Batches<T> {
    open: Option<Batch<T>>,
    free: Vec<Batch<T>>,
}

/// The batches of one job.
pub struct Feed<T> {
    device: Device,
    capacity: usize,
    batches: Mutex<Batches<T>>,
    freed: Condvar,
}

impl Feed<()> {
    /// How many batches a feed has: one filling, one crossing the bus and one running.
    pub const BATCHES: usize = 3;
    /// How far past the end of a batch's chunks a kernel may read.
    pub const PADDING: usize = 64;
}

impl<T> Feed<T> {
    /// Allocates batches of `capacity` bytes.
    pub fn new(device: &Device, capacity: usize) -> Result<Self> {
        let batch = |_| {
            let bytes = Buffer::new(device, capacity + Feed::PADDING)?;
            Ok(Batch { bytes, chunks: Vec::new(), arrived: Event::new(device)? })
        };
        let free = (0..Feed::BATCHES).map(batch).collect::<Result<_>>()?;
        let batches = Mutex::new(Batches { open: None, free });
        Ok(Self { device: device.clone(), capacity, batches, freed: Condvar::new() })
    }

    /// The size of a batch, and so of the largest chunk.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Whether the GPU has so much to do that chunks which are read now may have to wait for it.
    pub fn is_backed_up(&self) -> bool {
        let batches = self.batches.lock();
        let is_filling_up = |open: &Batch<T>| open.used() > self.capacity / 2;
        batches.free.is_empty() && batches.open.as_ref().is_none_or(is_filling_up)
    }

    /// Queues `chunk` for the device. If the open batch has no room, or holds chunks that `belongs`
    /// rejects, this thread passes it to `run`.
    ///
    /// # Safety
    /// If `chunk` is in pinned memory, it stays unchanged until the transfer stream has passed
    /// this point. A slot of a [`crate::Lane`] does.
    pub unsafe fn push(
        &self,
        chunk: &[u8],
        tag: T,
        belongs: impl Fn(&T, &T) -> bool,
        run: impl FnOnce(&Batch<T>) -> Result<()>,
    ) -> Result<()> {
        assert!(chunk.len() <= self.capacity);
        let mut batches = self.batches.lock();
        let full = loop {
            let fits = |open: &Batch<T>| {
                open.used() + chunk.len() <= self.capacity && belongs(&open.chunks[0].1, &tag)
            };
            if batches.open.as_ref().is_some_and(fits) {
                break None;
            }
            match batches.free.pop() {
                Some(next) => break batches.open.replace(next),
                None => self.freed.wait(&mut batches),
            }
        };
        let sealed = full.as_ref().map_or(Ok(()), |full| full.arrived.record(Stream::Transfer));
        let open = batches.open.as_mut().expect("the loop leaves a batch open");
        let start = open.used();
        open.chunks.push((start..start + chunk.len(), tag));
        let to = open.bytes.address_of(start, chunk.len());
        // SAFETY: `address_of` checked the target, and the caller vouches for the source.
        let sent = unsafe { self.device.backend.upload(Stream::Transfer, to, chunk) };
        drop(batches);
        full.map_or(Ok(()), |full| self.finish(full, sealed, run)).and(sent)
    }

    /// Has `fill` put one chunk at the start of a free batch, by work on the compute stream, and give
    /// its length and tag. If it does, this thread passes the batch to `run`. Says whether it did.
    pub fn fill(
        &self,
        fill: impl FnOnce(&mut Buffer<u8>) -> Result<Option<(usize, T)>>,
        run: impl FnOnce(&Batch<T>) -> Result<()>,
    ) -> Result<bool> {
        let mut batches = self.batches.lock();
        self.freed.wait_while(&mut batches, |batches| batches.free.is_empty());
        let mut batch = batches.free.pop().expect("one is free");
        drop(batches);
        let filled = fill(&mut batch.bytes).map(|chunk| {
            batch.chunks.extend(chunk.map(|(length, tag)| (0..length, tag)));
        });
        let has_chunk = !batch.chunks.is_empty();
        self.finish(batch, filled, |batch| if has_chunk { run(batch) } else { Ok(()) })?;
        Ok(has_chunk)
    }

    /// Passes the open batch, if there is one, to `run`.
    pub fn flush(&self, run: impl FnOnce(&Batch<T>) -> Result<()>) -> Result<()> {
        let Some(open) = self.batches.lock().open.take() else { return Ok(()) };
        let sealed = open.arrived.record(Stream::Transfer);
        self.finish(open, sealed, run)
    }

    /// Runs a batch, and frees it even on failure so that no thread waits for ever.
    fn finish(
        &self,
        mut batch: Batch<T>,
        sealed: Result<()>,
        run: impl FnOnce(&Batch<T>) -> Result<()>,
    ) -> Result<()> {
        let outcome = sealed
            .and_then(|()| batch.arrived.wait())
            .and_then(|()| run(&batch))
            .and_then(|()| self.device.synchronize());
        batch.chunks.clear();
        self.batches.lock().free.push(batch);
        self.freed.notify_all();
        outcome
    }
}
