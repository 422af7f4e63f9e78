//! Decodes ahead of the reader, so that neither waits for the other.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::sync_channel;
use std::thread::Builder;

use crate::Reader;

const BLOCK_BYTES: usize = 512 << 10;
/// A reader that takes no more than this wants only a sample, and is not worth a thread.
const SAMPLE_BYTES: usize = 1 << 20;
/// How many blocks the thread may be ahead.
const MOST_AHEAD: usize = 8;

/// Decoded bytes, in order.
pub type AnyBlocks = Box<dyn Iterator<Item = io::Result<Vec<u8>>> + Send>;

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

/// Reads blocks. Once they turn out to be many, a thread of its own makes them.
pub struct Ahead {
    blocks: AnyBlocks,
    block: Cursor<Vec<u8>>,
    given: usize,
    may_start_thread: bool,
}

impl Ahead {
    /// With one thread, all is done on the reader's.
    pub fn new(
        blocks: impl Iterator<Item = io::Result<Vec<u8>>> + Send + 'static,
        threads: usize,
    ) -> Self {
        let blocks = Box::new(blocks);
        Self { blocks, block: Cursor::default(), given: 0, may_start_thread: threads > 1 }
    }

    fn start_thread(&mut self) -> io::Result<()> {
        let (sender, receiver) = sync_channel(MOST_AHEAD);
        // A thread that dies must not pass for the end of the data, so it sends the end too.
        let received = std::iter::from_fn(move || {
            receiver.recv().unwrap_or_else(|_| Some(Err(io::Error::other("its decoder failed"))))
        });
        let mut blocks = std::mem::replace(&mut self.blocks, Box::new(received.fuse())).fuse();
        // It ends when the reader goes.
        Builder::new().spawn(move || while sender.send(blocks.next()).is_ok() {})?;
        Ok(())
    }
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.block.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if self.given >= SAMPLE_BYTES && std::mem::take(&mut self.may_start_thread) {
                self.start_thread()?;
            }
            let Some(block) = self.blocks.next().transpose()? else { return Ok(0) };
            self.given += block.len();
            self.block = Cursor::new(block);
        }
    }
}
