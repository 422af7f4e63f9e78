//! From an origin to UTF-8 text or to columns. A file's first bytes say what it is wrapped in.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::os::fd::AsFd;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use zip::ZipArchive;

use super::Origin;
use super::bzip2::Bzip2;
use super::columnar::{Columnar, Container, Shared};
use super::pump::Pump;
use crate::{Error, Result};

/// How many compressions may lie within each other.
const MOST_LAYERS: usize = 3;

/// Bytes that are read in order.
pub(super) struct Stream {
    pub reader: Box<dyn Read + Send>,
    /// The file and the range that the bytes take in it, if they can be read at any offset.
    pub file: Option<(File, std::ops::Range<u64>)>,
    /// The decoder that the reader leads straight to, if any.
    pub bzip2: Option<Bzip2>,
}

pub(super) enum Opened {
    Text(Stream),
    Columns(Columnar),
}

/// Gives the first bytes, and a reader of all.
fn peek(mut reader: Box<dyn Read + Send>) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    const BYTES: usize = 16;
    let mut start = Vec::new();
    (&mut reader).take(BYTES as u64).read_to_end(&mut start)?;
    // A terminal would give more after its end.
    let rest = reader.take(if start.len() < BYTES { 0 } else { u64::MAX });
    Ok((start.clone(), Box::new(Cursor::new(start).chain(rest))))
}

impl Stream {
    pub fn of(reader: impl Read + Send + 'static) -> Self {
        Self { reader: Box::new(reader), file: None, bzip2: None }
    }

    fn of_file(mut file: File) -> io::Result<Self> {
        let (metadata, reader) = (file.metadata()?, Box::new(file.try_clone()?));
        // The files in /proc have contents but no length.
        let start = (metadata.is_file() && metadata.len() > 0).then(|| file.stream_position());
        Ok(Self {
            reader,
            file: start.transpose()?.map(|start| (file, start..metadata.len())),
            bzip2: None,
        })
    }

    /// A range of a file whose position others may move.
    fn of_shared(file: &File, range: std::ops::Range<u64>) -> io::Result<Self> {
        let mut reader = Shared::new(file.try_clone()?)?;
        // Those who read by offsets take the file's ends for the input's, so a part is a stream.
        if range != (0..reader.length()) {
            reader.seek(io::SeekFrom::Start(range.start))?;
            return Ok(Self::of(reader.take(range.end - range.start)));
        }
        Ok(Self { file: Some((file.try_clone()?, 0..reader.length())), ..Self::of(reader) })
    }

    /// The bytes as a file, for formats that are read from their end. A pipe is copied to one.
    fn into_file(mut self) -> io::Result<Shared> {
        if let Some((file, _)) = self.file.filter(|(_, range)| range.start == 0) {
            return Shared::new(file);
        }
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut self.reader, &mut copy)?;
        Shared::new(copy)
    }

    fn unwrap(mut self, encoding: Option<&'static Encoding>, threads: usize) -> io::Result<Opened> {
        let refuse = |cause: &str| Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        for _ in 0..=MOST_LAYERS {
            let start;
            (start, self.reader) = peek(self.reader)?;
            let columns = |stream: Self, container| {
                Columnar::open(stream.into_file()?, container).map(Opened::Columns)
            };
            self = match start[..] {
                [0x1F, 0x8B, ..] => {
                    Self::of(Named("gzip", flate2::read::MultiGzDecoder::new(self.reader)))
                }
                [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
                    Self::of(Named("zstd", zstd::Decoder::new(self.reader)?))
                }
                [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
                    Self::of(Named("zip", only_member(self.into_file()?)?))
                }
                [b'P', b'A', b'R', b'1', 0x15, ..] => return columns(self, Container::Parquet),
                [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] => {
                    return columns(self, Container::ArrowFile);
                }
                [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => return columns(self, Container::Npy),
                [0xFF, 0xFF, 0xFF, 0xFF, ..] => return columns(self, Container::ArrowStream),
                [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, 0x26, ..]
                | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, 0x45, 0x38, ..] => {
                    let file = self.file.as_ref().map(|(file, range)| (file, range.start));
                    let decoder = Bzip2::new(self.reader, file, threads)?;
                    Self { bzip2: Some(decoder.clone()), ..Self::of(Named("bzip2", decoder)) }
                }
                [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => {
                    return refuse("this is an xz file; pipe it through `xz -dc`");
                }
                [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
                    return refuse("this is UTF-32; save it as UTF-8");
                }
                [0xD0, 0xCF, 0x11, 0xE0, ..] => {
                    return refuse("this is an Excel 97 workbook; save it as CSV");
                }
                _ => {
                    let named = Encoding::for_bom(&start).map(|(named, _)| named).or(encoding);
                    return Ok(Opened::Text(match named.filter(|&named| named != UTF_8) {
                        None => self,
                        named => Self::of(
                            DecodeReaderBytesBuilder::new().encoding(named).build(self.reader),
                        ),
                    }));
                }
            };
        }
        refuse("this is compressed more than three times over")
    }
}

/// A decoder whose errors name its format.
struct Named<R>(&'static str, R);

impl<R: Read> Read for Named<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot read it as {}: {error}", self.0))
        };
        self.1.read(buffer).map_err(explain)
    }
}

fn only_member(file: Shared) -> io::Result<Pump> {
    let refuse = |cause: String| io::Error::new(io::ErrorKind::InvalidData, cause);
    let damaged =
        |error| refuse(format!("this is a zip archive or a workbook that cannot be read: {error}"));
    let archive = ZipArchive::new(file).map_err(damaged)?;
    let names = archive.file_names().map(|name| Ok(name.map_err(damaged)?.into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    if names
        .iter()
        .any(|name| ["[Content_Types].xml", "xl/workbook.xml", "mimetype"].contains(&name.as_str()))
    {
        return Err(refuse(
            "this is a workbook or another office document; save the sheet as CSV".into(),
        ));
    }
    names.retain(|name| {
        !(name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store"))
    });
    let [name] = <[String; 1]>::try_from(names).map_err(|names| {
        refuse(format!(
            "this is a zip archive of {} files; pipe one through `unzip -p`",
            names.len()
        ))
    })?;
    Ok(Pump::new((1, 1), move |_, out| {
        io::copy(&mut archive.clone().by_name(&name)?, out).map(drop)
    }))
}

impl Origin {
    /// Opens it, and takes off any compression and encoding. Only bzip2 uses the `threads`.
    pub(super) fn open(
        self,
        encoding: Option<&'static Encoding>,
        threads: usize,
    ) -> Result<Opened> {
        let name = self.name();
        let stream = match self {
            Self::Path(path) => File::open(path).and_then(Stream::of_file),
            Self::Stdin => {
                io::stdin().as_fd().try_clone_to_owned().map(File::from).and_then(Stream::of_file)
            }
            Self::Reader(_, reader) => Ok(Stream { reader, file: None, bzip2: None }),
            Self::Open(_, file, range) => Stream::of_shared(&file, range),
        };
        stream.and_then(|stream| stream.unwrap(encoding, threads)).map_err(|error| {
            match error.kind() {
                io::ErrorKind::InvalidData => Error::data(&name, None, error.to_string()),
                _ => Error::io(&name)(error),
            }
        })
    }
}
