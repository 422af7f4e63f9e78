//! The queue of chunks over all inputs. Chunks are handed out in order, to any thread.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fsm::Vectors;
use parking_lot::Mutex;

use super::cut::{Cut, Growing, SLOT_EXTRA};
use super::head::{Cursor, Head};
use super::{Chunk, Failure, Fault, Options, Origin, Place, Shape};
use crate::{Dialect, Error, Names, Result};

/// What one turn at the queue brought.
#[derive(Debug)]
pub struct Taken<'a> {
    /// The records, unless none starts in this share of the input.
    pub chunk: Option<Chunk<'a>>,
    /// What is wrong with the input after them.
    pub failure: Option<Failure>,
    /// How many bytes of input this stands for.
    pub bytes: usize,
}

impl<'a> Taken<'a> {
    pub(super) fn new(
        bytes: Growing<'a>,
        start: usize,
        cut: Cut,
        place: Place,
        share: usize,
    ) -> Self {
        let failure = cut.fault.map(|fault| {
            let fault = Fault { offset: fault.offset - start, ..fault };
            Failure::in_chunk(&place, &bytes.bytes()[start..], fault)
        });
        let chunk =
            (cut.end > start).then(|| Chunk { text: bytes.into_text(start, cut.end), place });
        Self { chunk, failure, bytes: share }
    }

    fn failed(failure: Failure) -> Self {
        Self { chunk: None, failure: Some(failure), bytes: 0 }
    }

    fn unreadable(place: &Place, error: std::io::Error) -> Self {
        Self::failed(Failure::at(
            place.part.index,
            place.offset,
            Error::io(&place.part.name)(error),
        ))
    }
}

struct Queue {
    origins: std::iter::Enumerate<std::vec::IntoIter<Origin>>,
    cursor: Option<Cursor>,
}

/// Inputs that are read as one table. The first that is not empty gives the names.
pub struct Source {
    options: Options,
    vectors: Vectors,
    size: Option<u64>,
    /// The first input's name, for a table that has no head.
    first_name: String,
    first: Mutex<Option<Head>>,
    names: Names,
    sample: Vec<u8>,
    dialect: Option<Dialect>,
    wanted: Vec<String>,
    queue: Mutex<Queue>,
    stopped: AtomicBool,
}

impl Source {
    /// How much larger than its share of the input a chunk's slot must be.
    pub const SLOT_EXTRA: usize = SLOT_EXTRA;

    /// Reads as far as the first row. A path that leads nowhere is an error at once.
    pub fn open(origins: Vec<Origin>, options: Options, vectors: Vectors) -> Result<Self> {
        options.check()?;
        let (mut size, mut labels) = (Some(0), Vec::new());
        for origin in &origins {
            let (label, metadata) = match origin {
                Origin::Path(path) => {
                    let label = path.display().to_string();
                    let metadata = path.metadata().map_err(Error::io(&label))?;
                    (label, Some(metadata))
                }
                Origin::Stdin => ("standard input".into(), std::fs::metadata("/dev/stdin").ok()),
                Origin::Reader(name, _) => (name.clone(), None),
            };
            let length = metadata.filter(|metadata| metadata.is_file()).map(|file| file.len());
            size = size.zip(length).map(|(size, length)| size + length);
            labels.push(label);
        }
        let mut origins = origins.into_iter().enumerate();
        let read = |(index, origin)| Head::read(origin, index, &options).transpose();
        let first = origins.find_map(read).transpose()?;
        let names = match &first {
            Some(head) => head.names.clone(),
            // An empty table without a header has whichever numbered columns are asked for.
            None => Names::numbered(if options.header { 0 } else { 10_000 }),
        };
        Ok(Self {
            options,
            vectors,
            size,
            first_name: labels.into_iter().next().unwrap_or("the input".into()),
            names,
            sample: first.as_ref().map(Head::sample).unwrap_or_default(),
            dialect: first.as_ref().map(|head| head.grammar.dialect),
            first: first.into(),
            wanted: Vec::new(),
            queue: Mutex::new(Queue { origins, cursor: None }),
            stopped: false.into(),
        })
    }

    /// How the input is read.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The size of all inputs, if all are files.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// The table's column names.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The first part's dialect.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect
    }

    /// The first records, if there are any and the source has not started, and their shape with
    /// these columns in the slots.
    pub(crate) fn sample_rows(&self, columns: &[usize]) -> Option<(Vec<u8>, Shape)> {
        let grammar =
            self.first.lock().as_ref().filter(|_| !self.sample.is_empty())?.grammar.clone();
        let positions = columns.iter().map(|&column| column as u32).collect();
        Some((self.sample.clone(), Shape { grammar, columns: self.names.all().len(), positions }))
    }

    /// The column that `name` means, or the error that says there is none.
    pub fn find(&self, name: &str) -> Result<usize> {
        self.names.find(name).ok_or_else(|| match &*self.first.lock() {
            Some(head) => head.unknown_column(name),
            None => {
                let cause = format!("it is empty, so {}", Names::default().explain_unknown(name));
                Error::data(&self.first_name, None, cause)
            }
        })
    }

    /// Fixes the columns that the job's slots stand for, so that chunks can be taken.
    pub fn start(&mut self, columns: &[usize]) -> Result<()> {
        self.wanted = columns.iter().map(|&column| self.names.all()[column].clone()).collect();
        let cursor = self.first.get_mut().take().map(|head| head.into_cursor(&self.wanted));
        self.queue.get_mut().cursor = cursor.transpose()?;
        Ok(())
    }

    /// Hands out no more chunks.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Reads the next chunk into `slot`, or into `spare` if its last record does not fit.
    pub fn take<'a>(&self, slot: &'a mut [u8], spare: &'a mut Vec<u8>) -> Option<Taken<'a>> {
        let limit = self.options.max_record;
        let size = (slot.len() - SLOT_EXTRA).min(limit);
        let bytes = Growing::new(slot, spare);
        let mut queue = self.queue.lock();
        while !self.stopped.load(Relaxed) {
            match &mut queue.cursor {
                Some(Cursor::File(cursor)) => {
                    if let Some(share) = cursor.claim(size) {
                        drop(queue);
                        let taken = share.read(bytes, limit, self.vectors);
                        return Some(taken.unwrap_or_else(|e| Taken::unreadable(&share.place, e)));
                    }
                }
                Some(Cursor::Stream(cursor)) if !cursor.is_finished() => {
                    let taken = cursor.read(bytes, size, limit, self.vectors);
                    let failed = |error| {
                        self.stop();
                        Taken::unreadable(&cursor.place, error)
                    };
                    return Some(taken.unwrap_or_else(failed));
                }
                _ => {}
            }
            let (index, origin) = queue.origins.next()?;
            let start = |head: Head| head.into_cursor(&self.wanted);
            match Head::read(origin, index, &self.options).and_then(|h| h.map(start).transpose()) {
                Ok(cursor) => queue.cursor = cursor,
                Err(error) => return Some(Taken::failed(Failure::at(index, 0, error))),
            }
        }
        None
    }
}
