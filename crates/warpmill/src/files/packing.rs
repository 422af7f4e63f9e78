//! The compression that the name of an output asks for.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use exec::Job;

/// A compression around a format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Gzip,
    Zstd,
    Bzip2,
}

/// Compresses into a file. Unless it is finished, what it wrote is not whole.
pub enum Packer<'a> {
    Parts(codec::Encoder<&'a File>),
    Bzip2(Box<bzip2::Encoder<&'a File>>),
}

impl Packing {
    /// The one that a name ends in, if any.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_string_lossy().to_lowercase().as_str() {
            "gz" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            "bz2" => Some(Self::Bzip2),
            _ => None,
        }
    }

    /// Starts to compress the output of a job. bzip2 is slower than any job, so a long one wakes the GPU.
    pub fn start<'a>(self, file: &'a File, job: &Job) -> io::Result<Packer<'a>> {
        let threads = job.threads;
        Ok(match self {
            Self::Gzip => Packer::Parts(codec::Encoder::gzip(file, threads)?),
            Self::Zstd => Packer::Parts(codec::Encoder::zstd(file, threads)?),
            Self::Bzip2 => {
                let beside = bzip2::Job { target: job.target_beside(), ..bzip2::Job::new(threads) };
                Packer::Bzip2(bzip2::Encoder::new(file, 9, &beside)?.into())
            }
        })
    }
}

impl Packer<'_> {
    /// What takes the bytes.
    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
        match self {
            Self::Parts(encoder) => encoder,
            Self::Bzip2(encoder) => encoder,
        }
    }

    /// Writes the rest.
    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Parts(encoder) => encoder.finish().map(drop),
            Self::Bzip2(encoder) => encoder.finish().map(drop),
        }
    }
}
