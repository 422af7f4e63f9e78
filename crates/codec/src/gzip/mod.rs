//! Decodes gzip on all threads and on a GPU, even if it is one member.
//!
//! The `walk` cuts its `input` into spans, whose `work` a task queue does: a thread decodes one as a `piece`,
//! and a GPU many as a `batch`, whose text stays `resident` there. Only the last window of each is resolved
//! in order. The threads resolve the rest, and find its `checksums`. `inflate` is the decoder itself, with
//! its `codes` and the `frame` of a member.
//!
//! A match that reaches before its member's start is not refused by itself, but the checksum fails.

mod batch;
mod checksums;
mod codes;
mod frame;
mod inflate;
mod input;
mod piece;
mod resident;
mod walk;
mod work;

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;

use exec::{Job, ThreadQueue};
use gpu::{Buffer, Device};

use crate::lent::{DeviceDecoder, Receipt};
use crate::{Reader, Whereabouts, damaged};
use checksums::{Member, Part, parts_of};
pub(crate) use frame::{PLAIN_HEADER, trailer};
use input::Input;
use resident::{Fetcher, Resident};
use walk::{Stretch, Walk};

/// How far back a match may reach.
pub(crate) const WINDOW: usize = crate::layout::WINDOW_BYTES as usize;

/// About how much text a task gives. Tests make it tiny.
pub const PIECE_BYTES: usize = 4 << 20;

/// All sizes, which follow from that of a piece.
#[derive(Clone, Copy)]
struct Sizes {
    piece_bytes: usize,
}

impl Sizes {
    /// A task gives no more, however well its span compresses.
    fn most_piece_bytes(self) -> usize {
        2 * self.piece_bytes
    }

    /// The length of a span, for input that expands so many times.
    fn span_bytes(self, expansion: f64) -> usize {
        let wanted = self.piece_bytes as f64 / expansion;
        (wanted as usize).clamp(self.piece_bytes / 128, self.piece_bytes / 2)
    }

    /// How far past its span a task may read.
    fn overlap_bytes(self) -> usize {
        self.piece_bytes / 8
    }

    /// How far into its span a thread seeks a block. Stored data has none.
    fn sought_bytes(self) -> usize {
        self.piece_bytes / 16
    }

    /// So much text is decoded before any task starts.
    fn sample_bytes(self) -> usize {
        self.piece_bytes / 4
    }
}

/// Text whose checksums are known.
struct Checked {
    text: Text,
    /// The bytes of it that have yet to be read.
    unread: Range<usize>,
    parts: Vec<Part>,
}

enum Text {
    OnHost(Vec<u8>),
    OnDevice(Resident),
}

/// What the walk has passed, and the reader has not come to.
enum Passed {
    /// The next result of the threads.
    OnHost,
    OnDevice(Resident),
    End(io::Result<()>),
}

/// Decompresses all members of a reader. Zeros may follow them.
pub struct Decoder {
    /// These two may hold up a lane, so they are dropped before the walk waits for those.
    current: Checked,
    passed: VecDeque<Passed>,
    fetcher: Fetcher,
    checking: ThreadQueue<Checked>,
    walk: Walk,
    member: Member,
    gpu_blocks: u64,
    /// Once no more text will come: why, if it is no proper end.
    outcome: Option<Result<(), (io::ErrorKind, String)>>,
}

impl Checked {
    fn nothing() -> Self {
        Self { text: Text::OnHost(Vec::new()), unread: 0..0, parts: Vec::new() }
    }
}

impl Decoder {
    /// It reads nothing until it is read from, and then reads ahead.
    pub fn new(
        reader: Reader,
        file: Whereabouts<'_>,
        job: &Job,
        piece_bytes: usize,
    ) -> io::Result<Self> {
        let length = file.as_ref().map(|(_, range)| range.end - range.start);
        let mut decoder = Self {
            current: Checked::nothing(),
            passed: VecDeque::new(),
            fetcher: Fetcher::default(),
            checking: ThreadQueue::new(job.threads.div_ceil(2))?,
            walk: Walk::new(Input::new(reader, file)?, job, Sizes { piece_bytes })?,
            member: Member::default(),
            gpu_blocks: 0,
            outcome: None,
        };
        if let Some(length) = length {
            decoder.expect(length);
        }
        Ok(decoder)
    }

    /// Says about how many bytes the input has, so that a long job wakes its spare GPU early.
    pub fn expect(&mut self, bytes: u64) {
        self.walk.tasks.expect(bytes);
    }

    /// How many of the blocks so far came from the GPU.
    pub fn gpu_blocks(&self) -> u64 {
        self.gpu_blocks
    }

    /// Has the walk take one more step, and the threads finish its text.
    fn pass_next(&mut self) {
        let passed = match self.walk.step() {
            Ok(Some(Stretch::Bytes(out))) => {
                self.checking.push(move || {
                    let parts = parts_of(out.decoded(), &out.member_ends);
                    Checked { unread: WINDOW..out.end, text: Text::OnHost(out.symbols), parts }
                });
                Passed::OnHost
            }
            Ok(Some(Stretch::Symbols(out, window))) => {
                let mut bytes = self.walk.byte_pool.take();
                let symbol_pool = self.walk.symbol_pool.clone();
                self.checking.push(move || {
                    let length = out.decoded().len();
                    bytes.resize(bytes.len().max(length), 0);
                    piece::resolve(out.decoded(), &window, &mut bytes);
                    let parts = parts_of(&bytes[..length], &out.member_ends);
                    symbol_pool.put(out.symbols);
                    Checked { text: Text::OnHost(bytes), unread: 0..length, parts }
                });
                Passed::OnHost
            }
            Ok(Some(Stretch::OnDevice(resident))) => Passed::OnDevice(resident),
            Ok(None) => Passed::End(Ok(())),
            Err(error) => Passed::End(Err(error)),
        };
        self.passed.push_back(passed);
    }

    /// Whether the walk should go further ahead. It must not wait for a lane that text on the GPU holds up.
    fn wants_more(&self) -> bool {
        match self.passed.back() {
            None => true,
            Some(Passed::OnHost) => self.walk.is_shared() && !self.checking.is_full(),
            Some(_) => false,
        }
    }

    fn end(&mut self, ending: io::Result<()>) {
        self.passed.clear();
        self.outcome = Some(ending.map_err(|error| (error.kind(), error.to_string())));
    }

    /// Moves on until some bytes are unread, and says whether there are any.
    fn advance(&mut self) -> io::Result<bool> {
        while self.current.unread.is_empty() {
            let used = std::mem::replace(&mut self.current, Checked::nothing());
            match used.text {
                Text::OnHost(bytes) if !bytes.is_empty() => self.walk.byte_pool.put(bytes),
                other => drop(other),
            }
            match &self.outcome {
                Some(Ok(())) => return Ok(false),
                Some(Err((kind, cause))) => return Err(io::Error::new(*kind, cause.clone())),
                None => {}
            }
            while self.wants_more() {
                self.pass_next();
            }
            match self.passed.pop_front().expect("the walk is ahead") {
                Passed::OnHost => {
                    self.current = self.checking.next_result().expect("it was pushed")
                }
                Passed::OnDevice(mut resident) => {
                    let parts = std::mem::take(&mut resident.parts);
                    self.gpu_blocks += parts.len() as u64;
                    self.fetcher.forget();
                    self.current = Checked {
                        unread: 0..resident.len(),
                        text: Text::OnDevice(resident),
                        parts,
                    };
                }
                Passed::End(ending) => self.end(ending),
            }
            if let Err(good_bytes) = self.member.check(&self.current.parts) {
                self.current.unread.end = self.current.unread.start + good_bytes;
                self.end(Err(damaged("it fails its checksum")));
            }
        }
        Ok(true)
    }
}

impl Read for Decoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.advance()? {
            return Ok(0);
        }
        let Checked { text, unread, .. } = &mut self.current;
        let count = match text {
            Text::OnHost(bytes) => (&bytes[unread.clone()]).read(buffer)?,
            Text::OnDevice(resident) => match self.fetcher.fetch(resident, unread.clone()) {
                Ok(mut bytes) => bytes.read(buffer)?,
                Err(error) => {
                    self.walk.tasks.lose_gpu(error)?;
                    *text = Text::OnHost(resident.origin.decode(unread.end)?);
                    return self.read(buffer);
                }
            },
        };
        unread.start += count;
        Ok(count)
    }
}

impl DeviceDecoder for Decoder {
    fn add_gpu(&mut self, device: &Device, room: usize) {
        self.walk.tasks.add_gpu(device, room);
        self.walk.has_helpers = true;
    }

    fn gpu_blocks(&self) -> u64 {
        self.gpu_blocks
    }

    fn read_on_device(
        &mut self,
        target: &mut Buffer<u8>,
        room: Range<usize>,
        mut receipt: Option<&mut Receipt>,
    ) -> gpu::Result<usize> {
        let mut rest = room.clone();
        while !rest.is_empty() && self.advance().unwrap_or(false) {
            let Checked { text, unread, .. } = &mut self.current;
            let taken = unread.start..unread.end.min(unread.start + rest.len());
            match text {
                Text::OnHost(bytes) => target.write(rest.start, &bytes[taken.clone()])?,
                Text::OnDevice(resident) => resident.copy(taken.clone(), target, rest.start)?,
            }
            match (&mut receipt, text) {
                (None, _) => {}
                (Some(receipt), Text::OnHost(bytes)) => receipt.add_bytes(&bytes[taken.clone()]),
                (Some(receipt), Text::OnDevice(resident)) => {
                    let origin = resident.origin.clone();
                    receipt.add(move || Ok(origin.decode(taken.end)?.split_off(taken.start)));
                }
            }
            unread.start = taken.end;
            rest.start += taken.end - taken.start;
        }
        Ok(rest.start - room.start)
    }
}
