//! Turns one input into one output.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use ::bzip2::Extent;
use warpmill::Resources;
use warpmill::bzip2::{Decoder, Encoder};

use super::Failure;
use super::settings::{Mode, Settings};

const READ_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Done {
    read: u64,
    written: u64,
    pub has_trailing_bytes: bool,
    pub gpu_fault: Option<String>,
}

impl Done {
    /// What `-v` says, in the form that scripts know from bzip2.
    pub fn account(&self, mode: Mode) -> String {
        let Self { read, written, .. } = *self;
        let share = written as f64 / read as f64;
        match mode {
            Mode::Test => "ok".into(),
            Mode::Decompress => "done".into(),
            Mode::Compress if read == 0 => " no data compressed.".into(),
            Mode::Compress => format!(
                "{:6.3}:1, {:6.3} bits/byte, {:5.2}% saved, {read} in, {written} out.",
                1.0 / share,
                8.0 * share,
                100.0 * (1.0 - share)
            ),
        }
    }
}

struct Counted<'a, W>(W, &'a mut u64);

impl<W: Write> Write for Counted<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&count| *self.1 += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// `file` is the input, if that is all the rest of one. Decompressing fails past `limit` bytes of
/// output.
pub fn code(
    mut input: impl Read,
    file: Option<&File>,
    mut out: impl Write,
    settings: &Settings,
    resources: &Resources,
    limit: u64,
) -> Result<Done, Failure> {
    let mut done = Done::default();
    if settings.mode == Mode::Compress {
        let mut encoder = Encoder::new(Counted(out, &mut done.written), settings.level, resources)?;
        done.read = match file {
            Some(file) => encoder.read_file(file)?,
            None => io::copy(&mut BufReader::with_capacity(READ_BYTES, input), &mut encoder)?,
        };
        done.gpu_fault = encoder.gpu_fault();
        encoder.finish()?;
        return Ok(done);
    }
    let extent = match file {
        Some(file) => Extent::of_rest(file)?,
        None => None,
    };
    let mut start = Vec::new();
    input.by_ref().take(4).read_to_end(&mut start)?;
    let mut input = start.chain(input);
    if !(b"BZh".starts_with(&start) || matches!(start[..], [b'B', b'Z', b'h', b'1'..=b'9'])) {
        if !settings.force || settings.mode == Mode::Test {
            return Err(Failure::NotBzip2);
        }
        let copied = io::copy(&mut input, &mut out)?;
        if let Some(extent) = extent {
            extent.check_end(copied)?;
        }
        return Ok(done);
    }
    let rewinds = |mut file: &File| {
        file.metadata().is_ok_and(|file| file.is_file())
            && file.seek_relative(-(start.len() as i64)).is_ok()
    };
    match file.filter(|file| rewinds(file)) {
        Some(file) => decode(Decoder::from_file(file.try_clone()?, resources)?.limit(limit), out),
        None => decode(Decoder::new(input, resources)?.limit(limit), out),
    }
}

fn decode(mut decoder: Decoder<impl Read>, mut out: impl Write) -> Result<Done, Failure> {
    // This is `io::copy` without the copy.
    while let bytes @ [_, ..] = decoder.fill_buf()? {
        let count = out.write_all(bytes).map(|()| bytes.len())?;
        decoder.consume(count);
    }
    let has_trailing_bytes = decoder.has_trailing_bytes();
    let gpu_fault = decoder.gpu_fault();
    Ok(Done { has_trailing_bytes, gpu_fault, ..Done::default() })
}
