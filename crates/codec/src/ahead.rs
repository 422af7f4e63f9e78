//! Decodes ahead of the reader, so that neither waits for the other.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::sync_channel;
use std::thread::Builder;

use crate::Reader;

const BLOCK_BYTES: usize = 512 << 10;
/// A reader that takes no more blocks than this wants only a sample, and is not worth a thread.
const SAMPLE_BLOCKS: usize = 2;
/// How many blocks the thread may be ahead.
const MOST_AHEAD: usize = 8;

type Items<T> = Box<dyn Iterator<Item = io::Result<T>> + Send>;

/// Decoded bytes, in order.
pub type AnyBlocks = Items<Vec<u8>>;

/// The bytes of a reader, a block at a time. All that it gives before an error comes before that.
pub struct Blocks<R> {
    /// Gone after its end or its error.
    reader: Option<R>,
    error: Option<io::Error>,
}

impl<R: Read> Blocks<R> {
    pub fn of(reader: R) -> Self {
        Self { reader: Some(reader), error: None }
    }

    fn next_of(&mut self, bytes: usize) -> Option<io::Result<Vec<u8>>> {
        let Some(reader) = &mut self.reader else { return self.error.take().map(Err) };
        let mut block = Vec::with_capacity(bytes.min(BLOCK_BYTES));
        self.error = reader.take(bytes as u64).read_to_end(&mut block).err();
        if self.error.is_some() || block.len() < bytes {
            self.reader = None;
        }
        Some(Ok(block))
    }
}

impl<R: Read + Send + 'static> Blocks<R> {
    /// The same bytes, of which so many are decoded now.
    pub fn started(mut self, bytes: usize) -> AnyBlocks {
        Box::new(self.next_of(bytes).into_iter().chain(self))
    }
}

impl<R: Read> Iterator for Blocks<R> {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_of(BLOCK_BYTES)
    }
}

/// The same bytes as a decoder's, of which so many are decoded now, on this thread.
pub fn with_start_decoded(decoder: Reader, bytes: usize) -> Reader {
    Box::new(Ahead::new(Blocks::of(decoder).started(bytes), 1))
}

/// The same items, up to the first error. Once they turn out to be many, a thread of its own makes them,
/// unless there is to be only one thread.
pub fn run_ahead<T: Send + 'static>(
    items: impl Iterator<Item = io::Result<T>> + Send + 'static,
    threads: usize,
) -> impl Iterator<Item = io::Result<T>> + Send {
    let mut has_failed = false;
    let mut items = items.fuse();
    let until_error = std::iter::from_fn(move || {
        let item = if has_failed { None } else { items.next() };
        has_failed |= matches!(item, Some(Err(_)));
        item
    });
    let mut items: Items<T> = Box::new(until_error);
    (0..).map_while(move |given| {
        if given == SAMPLE_BLOCKS && threads > 1 {
            items = on_own_thread(std::mem::replace(&mut items, Box::new(std::iter::empty())));
        }
        items.next()
    })
}

fn on_own_thread<T: Send + 'static>(mut items: Items<T>) -> Items<T> {
    let (sender, receiver) = sync_channel(MOST_AHEAD);
    // It ends when the reader goes.
    if let Err(error) = Builder::new().spawn(move || while sender.send(items.next()).is_ok() {}) {
        return Box::new(std::iter::once(Err(error)));
    }
    // A thread that dies must not pass for the end of the data, so it sends the end too.
    let died = |_| Some(Err(io::Error::other("its decoder failed")));
    Box::new(std::iter::from_fn(move || receiver.recv().unwrap_or_else(died)).fuse())
}

/// Reads blocks that [run ahead](run_ahead).
pub struct Ahead {
    blocks: AnyBlocks,
    block: Cursor<Vec<u8>>,
}

impl Ahead {
    pub fn new(
        blocks: impl Iterator<Item = io::Result<Vec<u8>>> + Send + 'static,
        threads: usize,
    ) -> Self {
        Self { blocks: Box::new(run_ahead(blocks, threads)), block: Cursor::default() }
    }
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.block.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let Some(block) = self.blocks.next().transpose()? else { return Ok(0) };
            self.block = Cursor::new(block);
        }
    }
}
