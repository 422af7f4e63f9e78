//! From an origin to UTF-8 text or to columns. A file's first bytes say what it is wrapped in.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use codec::{Codec, Decoding, Lent};
use column::{Error, Result};
use encoding_rs::{Encoding, UTF_8};

use super::cause::Charset;
use super::fill::fill;
use super::shared::Shared;
use super::transcoder::Transcoder;
use super::typed::{self, Container, Memory, StoredTable, Table};
use super::{Options, Origin, archive, workbook};

/// How many compressions may lie within each other.
const MOST_LAYERS: usize = 3;
/// How many bytes say what a file is.
const SIGNATURE_BYTES: usize = 16;

/// The formats that are never empty, each with its extensions and its first bytes.
const BINARY_FORMATS: [(&str, &[&str], &[u8]); 10] = [
    ("gzip", &["gz"], b"\x1F\x8B"),
    ("zstd", &["zst", "zstd"], b"\x28\xB5\x2F\xFD"),
    ("bzip2", &["bz2"], b"BZh"),
    ("xz", &["xz"], b"\xFD7zXZ\0"),
    ("zip", &["zip"], b"PK\x03\x04"),
    ("workbook", &["xlsx", "xlsm", "ods"], b"PK\x03\x04"),
    ("workbook", &["xls"], b"\xD0\xCF\x11\xE0"),
    ("Parquet", &["parquet", "pq"], b"PAR1"),
    ("Arrow", &["arrow", "feather", "ipc"], b"ARROW1\0\0"),
    ("NumPy", &["npy"], b"\x93NUMPY"),
];

/// Bytes that are read in order.
pub(super) struct Stream {
    pub reader: Box<dyn Read + Send>,
    /// The file and the range that the bytes take in it, if they can be read at any offset.
    pub file: Option<(File, std::ops::Range<u64>)>,
    /// The decoder that the reader leads straight to, if any.
    pub decoder: Option<Lent>,
    /// What its text was decoded from.
    pub charset: Charset,
}

pub(super) enum Opened {
    Text(Stream),
    Sheet(Stream, Box<workbook::Export>),
    Typed(Arc<dyn Table>),
}

/// Gives the first bytes, and a reader of all.
fn peek(mut reader: Box<dyn Read + Send>) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut start = Vec::new();
    (&mut reader).take(SIGNATURE_BYTES as u64).read_to_end(&mut start)?;
    // A terminal would give more after its end.
    let rest = reader.take(if start.len() < SIGNATURE_BYTES { 0 } else { u64::MAX });
    Ok((start.clone(), Box::new(Cursor::new(start).chain(rest))))
}

/// What is wrong with a file that has no known format, if its name or its first bytes show that it
/// is what a failed job left of one. Read as text, it would be a table of no rows.
fn remnant(name: &Path, start: &[u8]) -> Option<String> {
    let extension = name.extension().unwrap_or_default().to_ascii_lowercase();
    for (format, extensions, magic) in BINARY_FORMATS {
        let is_named = extensions.iter().any(|&own| own == extension);
        let is_cut = start.len() < SIGNATURE_BYTES
            && !start.contains(&b'\n')
            && (start.starts_with(magic) || is_named && magic.starts_with(start));
        if is_named && start.is_empty() {
            return Some(format!("it is empty, which a {format} file never is"));
        } else if is_cut {
            return Some(format!("this is the start of a {format} file, and the rest is missing"));
        } else if is_named && start.iter().all(|&byte| byte == 0) {
            return Some(format!("it starts with zeros, which a {format} file never does"));
        }
    }
    None
}

/// Copies all that a reader gives to a temporary file.
pub(super) fn copy_to_file(mut reader: impl Read) -> io::Result<File> {
    // A fault of the copy is no fault of the input, so it says where the copy is.
    let no_room = |error: io::Error| {
        let folder = std::env::temp_dir();
        let cause = format!(
            "it must be copied to the temporary folder {}, which failed: {error}; TMPDIR names another folder",
            folder.display()
        );
        io::Error::new(error.kind(), cause)
    };
    let mut copy = tempfile::tempfile().map_err(no_room)?;
    let mut buffer = vec![0; 256 << 10];
    loop {
        let count = fill(&mut reader, &mut buffer)?;
        copy.write_all(&buffer[..count]).map_err(no_room)?;
        if count < buffer.len() {
            return Ok(copy);
        }
    }
}

impl From<Decoding> for Stream {
    fn from(Decoding { reader, lent }: Decoding) -> Self {
        Self { reader, file: None, decoder: lent, charset: Charset::Assumed }
    }
}

impl Stream {
    pub fn of(reader: impl Read + Send + 'static) -> Self {
        Self { reader: Box::new(reader), file: None, decoder: None, charset: Charset::Assumed }
    }

    fn of_file(mut file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let mut stream = Self::of(file.try_clone()?);
        // The files in /proc have contents but no length.
        if metadata.is_file() && metadata.len() > 0 {
            let start = file.stream_position()?;
            stream.file = Some((file, start..metadata.len()));
        }
        Ok(stream)
    }

    /// A range of a file whose position others may move.
    pub fn of_shared(file: &File, range: std::ops::Range<u64>) -> io::Result<Self> {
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
        Shared::new(copy_to_file(&mut self.reader)?)
    }

    /// Its text as UTF-8. A byte order mark overrides the encoding that is `given`.
    fn decoded(self, start: &[u8], given: Option<&'static Encoding>) -> Self {
        let (encoding, charset) = match (Encoding::for_bom(start), given) {
            (Some((marked, _)), _) => (marked, Charset::Marked(marked)),
            (None, Some(given)) => (given, Charset::Given(given)),
            (None, None) => (UTF_8, Charset::Assumed),
        };
        let stream =
            if encoding == UTF_8 { self } else { Self::of(Transcoder::new(self.reader, encoding)) };
        Self { charset, ..stream }
    }

    fn decompressed(self, codec: Codec, threads: usize) -> io::Result<Decoding> {
        let file = self.file.as_ref().map(|(file, range)| (file, range.clone()));
        match codec {
            Codec::Gzip => codec::gzip(self.reader, file, threads),
            Codec::Bzip2 => codec::bzip2(self.reader, file, threads),
            Codec::Zstd => codec::zstd(self.reader, threads),
            Codec::Xz => codec::xz(self.reader, threads),
            Codec::Zip => unreachable!("an archive is no stream"),
        }
    }

    fn unwrap(
        mut self,
        name: &str,
        encoding: Option<&'static Encoding>,
        options: &Options,
        threads: usize,
    ) -> io::Result<Opened> {
        let refuse = |cause: &str| Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        let mut name = Path::new(name).to_owned();
        for _ in 0..=MOST_LAYERS {
            let start;
            (start, self.reader) = peek(self.reader)?;
            let columns = |stream: Self, container| {
                typed::open(stream.into_file()?, container).map(Opened::Typed)
            };
            if let Some(codec) = Codec::detect(&start) {
                self = if codec == Codec::Zip {
                    let file = self.into_file()?;
                    let members = codec::zip::members(file.clone())?;
                    if let Some(format) = workbook::Format::of_archive(&members)? {
                        return open_sheet(file, format, options);
                    }
                    archive::only_table(&members)?.open(file, threads)?.into()
                } else {
                    self.decompressed(codec, threads)?.into()
                };
                // What is within `x.parquet.gz` is `x.parquet`.
                name.set_extension("");
                continue;
            }
            return match start[..] {
                [b'P', b'A', b'R', b'1', 0x15, ..] => columns(self, Container::Parquet),
                [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] => {
                    columns(self, Container::ArrowFile)
                }
                [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => columns(self, Container::Npy),
                [0xFF, 0xFF, 0xFF, 0xFF, ..] => columns(self, Container::ArrowStream),
                [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
                    refuse("this is UTF-32; save it as UTF-8")
                }
                [0xD0, 0xCF, 0x11, 0xE0, ..] => {
                    open_sheet(self.into_file()?, workbook::Format::Xls, options)
                }
                _ => match remnant(&name, &start) {
                    Some(cause) => refuse(&cause),
                    None => Ok(Opened::Text(self.decoded(&start, encoding))),
                },
            };
        }
        refuse("this is compressed more than three times over")
    }
}

impl Origin {
    /// Opens it, and takes off any compression and encoding.
    pub(super) fn open(self, options: &Options, threads: usize) -> Result<Opened> {
        let encoding = options.text_encoding()?;
        let name = self.name();
        let stream = match self {
            Self::Path(path) => match archive::holding(&path) {
                Some((archive, member)) => {
                    archive::open(archive, &member, threads).map(Stream::from)
                }
                None => File::open(path).and_then(Stream::of_file),
            },
            Self::Stdin => {
                io::stdin().as_fd().try_clone_to_owned().map(File::from).and_then(Stream::of_file)
            }
            Self::Reader(_, reader) => Ok(Stream::of(reader)),
            Self::Open(_, file, range) => Stream::of_shared(&file, range),
            Self::Stored(_, table) => return Ok(Opened::Typed(Arc::new(StoredTable(table)))),
            Self::Batches(_, schema, batches) => {
                return Ok(Opened::Typed(Arc::new(Memory { schema, batches })));
            }
        };
        stream.and_then(|stream| stream.unwrap(&name, encoding, options, threads)).map_err(
            |error| match error.kind() {
                io::ErrorKind::InvalidData => Error::data(&name, None, error.to_string()),
                _ => Error::io(&name)(error),
            },
        )
    }
}

fn open_sheet(file: Shared, format: workbook::Format, options: &Options) -> io::Result<Opened> {
    let (csv, export) = workbook::export(file, format, options)?;
    Ok(Opened::Sheet(Stream::of(Cursor::new(csv)), export.into()))
}
