//! The streams of an xz file. The library decodes blocks side by side, if their headers have their sizes.

use std::io::{self, BufRead, BufReader, Read};

use liblzma::stream::{Action, MtStreamBuilder, Status, Stream};

use crate::{Reader, cut_short};

const INPUT_BYTES: usize = 256 << 10;
/// Past this the library uses fewer threads.
const MEMORY_FOR_THREADS: u64 = 1 << 30;

pub struct Streams {
    input: BufReader<Reader>,
    threads: usize,
    /// There is none between streams.
    stream: Option<Stream>,
}

fn decoder(threads: usize) -> io::Result<Stream> {
    let mut builder = MtStreamBuilder::new();
    builder.threads(threads as u32).memlimit_threading(MEMORY_FOR_THREADS).memlimit_stop(u64::MAX);
    Ok(builder.decoder()?)
}

impl Streams {
    pub fn new(reader: Reader, threads: usize) -> io::Result<Self> {
        let stream = Some(decoder(threads)?);
        Ok(Self { input: BufReader::with_capacity(INPUT_BYTES, reader), threads, stream })
    }
}

impl Read for Streams {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let input = self.input.fill_buf()?;
            let Some(stream) = &mut self.stream else {
                match input.first() {
                    None => return Ok(0),
                    // Zeros may pad a stream.
                    Some(0) => self.input.consume(1),
                    Some(_) => self.stream = Some(decoder(self.threads)?),
                }
                continue;
            };
            let taken_before = stream.total_in();
            let given_before = stream.total_out();
            let action = if input.is_empty() { Action::Finish } else { Action::Run };
            let status = stream.process(input, buffer, action)?;
            let given = (stream.total_out() - given_before) as usize;
            self.input.consume((stream.total_in() - taken_before) as usize);
            match status {
                Status::StreamEnd => self.stream = None,
                // It can make no progress.
                Status::MemNeeded => return Err(cut_short()),
                _ => {}
            }
            if given > 0 || buffer.is_empty() {
                return Ok(given);
            }
        }
    }
}
