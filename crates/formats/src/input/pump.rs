//! Turns code that writes into a reader. Numbered pieces are made on threads of their own, a
//! bounded way ahead, and read in order.

use std::io::{self, BufWriter, Cursor, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

const MESSAGE_BYTES: usize = 256 << 10;
/// How many messages a thread may be ahead.
const MESSAGES: usize = 96;

/// An empty message ends a piece.
type Message = io::Result<Vec<u8>>;

struct Sender<'a>(&'a SyncSender<Message>);

impl Write for Sender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(MESSAGE_BYTES)];
        if !bytes.is_empty() {
            self.0.send(Ok(bytes.into())).or(Err(io::ErrorKind::BrokenPipe))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Pump {
    threads: Vec<Receiver<Message>>,
    left: std::ops::Range<usize>,
    message: Cursor<Vec<u8>>,
}

impl Pump {
    pub fn new(
        (pieces, threads): (usize, usize),
        make: impl Fn(usize, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (make, threads) = (Arc::new(make), threads.min(pieces));
        let start = |first: usize| {
            let (make, (sender, receiver)) = (make.clone(), sync_channel(MESSAGES));
            std::thread::spawn(move || {
                (first..pieces).step_by(threads).try_for_each(|piece| {
                    let mut out = BufWriter::with_capacity(MESSAGE_BYTES, Sender(&sender));
                    let made = make(piece, &mut out).and(out.flush());
                    sender.send(made.map(|()| Vec::new())).ok()
                })
            });
            receiver
        };
        Self {
            threads: (0..threads).map(start).collect(),
            left: 0..pieces,
            message: Cursor::default(),
        }
    }
}

impl Read for Pump {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.message.read(buffer)?;
            if count > 0 || buffer.is_empty() || self.left.is_empty() {
                return Ok(count);
            }
            let message = self.threads[self.left.start % self.threads.len()].recv();
            let message = message.map_err(|_| io::Error::other("its decoder failed"))??;
            self.left.start += usize::from(message.is_empty());
            self.message = Cursor::new(message);
        }
    }
}
