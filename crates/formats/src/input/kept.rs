//! The text that a survey has decoded, kept so that the job's own pass need not decode it again.
//!
//! It goes to temporary files. An input that their folder has no room for is not kept, and is then simply
//! decoded twice.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::sync::Arc;

use exec::{Extent, Memory};
use parking_lot::Mutex;

use super::ahead::Ahead;

const PIECE_BYTES: usize = 1 << 20;
/// So much text is not worth a file.
const HELD_BYTES: usize = 16 << 20;

/// What a job has kept. Clones share it, and the default keeps nothing.
#[derive(Debug, Clone, Default)]
pub struct KeptText {
    store: Option<Arc<Store>>,
    /// Whether the inputs that are read with it are added.
    is_recording: bool,
}

#[derive(Debug)]
struct Store {
    memory: Memory,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// Each input that was read to its end, by its place among the inputs.
    texts: HashMap<usize, Text>,
    /// The pieces that wait for a thread to save them.
    unsaved: Vec<Piece>,
    bytes: usize,
    /// Whether the room has run out.
    is_full: bool,
}

#[derive(Debug, Clone)]
struct Text {
    /// How much of the input came before it, and was read for the head.
    start: u64,
    pieces: Vec<Piece>,
}

type Piece = Arc<Mutex<Bytes>>;

#[derive(Debug)]
enum Bytes {
    Held(Vec<u8>),
    Saved(Extent),
}

impl KeptText {
    /// An empty store, whose files are those of this memory.
    pub fn new(memory: &Memory) -> Self {
        let store = Store { memory: memory.clone(), state: Mutex::default() };
        Self { store: Some(store.into()), is_recording: false }
    }

    pub(super) fn is_off(&self) -> bool {
        self.store.is_none()
    }

    /// The same for a survey.
    pub(super) fn recording(&self) -> Self {
        Self { is_recording: true, ..self.clone() }
    }

    /// Whether it has the input at this place.
    pub fn has(&self, index: usize) -> bool {
        self.store.as_ref().is_some_and(|store| store.state.lock().texts.contains_key(&index))
    }

    /// Has the rest of a stream come from here if it was kept, or else go here if this is a survey's.
    pub(super) fn attach(&self, index: usize, ahead: &mut Ahead) {
        let Some(store) = &self.store else { return };
        let start = ahead.offset + ahead.bytes.len() as u64;
        let kept = store.state.lock().texts.get(&index).cloned();
        if let Some(text) = kept.filter(|text| text.start == start) {
            let current = Cursor::default();
            ahead.reader = Box::new(Replay { pieces: text.pieces.into_iter(), current });
            ahead.decoder = None;
        } else if self.is_recording {
            let reader = std::mem::replace(&mut ahead.reader, Box::new(io::empty()));
            let text = Some(Text { start, pieces: Vec::new() });
            let store = store.clone();
            ahead.reader = Box::new(Recorder { reader, store, index, text, piece: Vec::new() });
        }
    }

    /// Saves what has been recorded. A survey's threads call it between their turns at the stream, so
    /// that they write side by side.
    pub(super) fn save(&self) {
        let Some(store) = &self.store else { return };
        let unsaved = std::mem::take(&mut store.state.lock().unsaved);
        for piece in unsaved {
            let mut piece = piece.lock();
            let Bytes::Held(bytes) = &*piece else { continue };
            match store.memory.save(bytes) {
                Ok(extent) => *piece = Bytes::Saved(extent),
                // The job itself may need the disk.
                Err(_) => *store.state.lock() = State { is_full: true, ..State::default() },
            }
        }
    }
}

/// Passes a stream on, and keeps a copy.
struct Recorder {
    reader: Box<dyn Read + Send>,
    store: Arc<Store>,
    index: usize,
    /// It is gone once the stream has ended, or the room has.
    text: Option<Text>,
    piece: Vec<u8>,
}

impl Read for Recorder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer).inspect_err(|_| self.text = None)?;
        let Some(text) = &mut self.text else { return Ok(count) };
        let has_ended = count == 0 && !buffer.is_empty();
        self.piece.extend_from_slice(&buffer[..count]);
        if self.piece.len() < PIECE_BYTES && !has_ended {
            return Ok(count);
        }

        let mut state = self.store.state.lock();
        state.bytes += self.piece.len();
        let needs_file = state.bytes > HELD_BYTES.min(self.store.memory.share());
        state.is_full |= needs_file && !self.store.memory.can_spare(state.bytes);
        if state.is_full {
            self.text = None;
            return Ok(count);
        }
        let piece = Arc::new(Mutex::new(Bytes::Held(std::mem::take(&mut self.piece))));
        if needs_file {
            state.unsaved.push(piece.clone());
        }
        text.pieces.push(piece);
        if has_ended {
            state.texts.extend(self.text.take().map(|text| (self.index, text)));
        }
        Ok(count)
    }
}

/// Reads a text that was kept.
struct Replay {
    pieces: std::vec::IntoIter<Piece>,
    current: Cursor<Vec<u8>>,
}

impl Read for Replay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Some(piece) = self.pieces.next() else { break };
            self.current = Cursor::new(match &*piece.lock() {
                Bytes::Held(bytes) => bytes.clone(),
                Bytes::Saved(extent) => extent.load().map_err(io::Error::other)?,
            });
        }
        self.current.read(buffer)
    }
}
