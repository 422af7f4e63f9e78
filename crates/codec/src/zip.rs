//! The files in a zip archive.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use crc32fast::Hasher;
use zip::{CompressionMethod, ZipArchive};

use crate::gzip::{self, PIECE_BYTES, PLAIN_HEADER, trailer};
use crate::{Decoding, Lent, damaged};

/// One file.
#[derive(Debug, Clone)]
pub struct Member {
    /// Where its stored bytes are in the archive.
    stored: Range<u64>,
    method: CompressionMethod,
    is_encrypted: bool,
    checksum: u32,
    length: u64,
}

/// All files of an archive, by their names.
pub fn members(archive: impl Read + Seek) -> io::Result<BTreeMap<String, Member>> {
    let unreadable = |error| {
        damaged(format!("this is a zip archive or a workbook that cannot be read: {error}"))
    };
    let mut archive = ZipArchive::new(archive).map_err(unreadable)?;
    let mut members = BTreeMap::new();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(unreadable)?;
        if file.is_dir() {
            continue;
        }
        let start = file.data_start().expect("its own header has been read");
        let member = Member {
            stored: start..start.saturating_add(file.compressed_size()),
            method: file.compression(),
            is_encrypted: file.encrypted(),
            checksum: file.crc32(),
            length: file.size(),
        };
        members.insert(file.name().map_err(unreadable)?.into_owned(), member);
    }
    Ok(members)
}

impl Member {
    /// Its bytes.
    pub fn open(
        &self,
        mut archive: impl Read + Seek + Send + 'static,
        threads: usize,
    ) -> io::Result<Decoding> {
        if self.is_encrypted {
            return Err(damaged("this zip archive has a password; unpack it first"));
        }
        archive.seek(SeekFrom::Start(self.stored.start))?;
        let stored_bytes = self.stored.end - self.stored.start;
        let stored = archive.take(stored_bytes);
        match self.method {
            CompressionMethod::STORE => {
                let checked = Checked { stored, found: Hasher::new(), stated: self.checksum };
                Ok(Decoding::on_threads("zip", checked))
            }
            // With another frame around them, its blocks are a member of gzip.
            CompressionMethod::DEFLATE => {
                let ending = Cursor::new(trailer(self.checksum, self.length));
                let framed = Box::new(Cursor::new(PLAIN_HEADER).chain(stored).chain(ending));
                let lent = Lent::new(threads, |job| {
                    let mut decoder = gzip::Decoder::new(framed, None, job, PIECE_BYTES)?;
                    decoder.expect(stored_bytes);
                    Ok(decoder)
                })?;
                Ok(Decoding::of_lent("zip", lent))
            }
            other => Err(damaged(format!(
                "this zip archive has the method {other}, which is not read; pipe it through `unzip -p`"
            ))),
        }
    }
}

/// Bytes that were stored as they are.
struct Checked<R> {
    stored: R,
    found: Hasher,
    stated: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stored.read(buffer)?;
        self.found.update(&buffer[..count]);
        let has_ended = count == 0 && !buffer.is_empty();
        if has_ended && self.found.clone().finalize() != self.stated {
            return Err(damaged("it fails its checksum"));
        }
        Ok(count)
    }
}
