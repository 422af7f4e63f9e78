//! Chunks of a pipe, or of anything else that must be read in order. One thread reads at a time.

use std::collections::VecDeque;
use std::io::{self, Read};

use column::dialect::RECORD_START;
use column::text::trim_line_ends;
use column::{Error, Shape};
use expr::layout::Whole;
use fsm::Vectors;
use gpu::{Buffer, Device};

use super::ahead::Ahead;
use super::cut::{Growing, OVERLAP, cut};
use super::fill::fill;
use super::tail::Tail;
use super::{Failure, Place, Taken};
use codec::{Lent, Receipt};

/// How much more is held back than a footer needs, so that a line end or two change nothing.
const SPARE_BYTES: usize = 256;

/// The unread rest of a stream.
pub(super) struct Cursor {
    pub place: Place,
    /// Bytes that were read ahead. They start with a record.
    ahead: VecDeque<u8>,
    /// What will find the footer, and how many bytes stay ahead until then, as they may hold it.
    tail: Option<Box<Tail>>,
    held_back: usize,
    /// What the user is told of the footer, and the error that takes its place after the last row.
    pub notice: Option<String>,
    refusal: Option<Error>,
    /// Gone once it has ended, because a terminal would give more after that.
    reader: Option<Box<dyn Read + Send>>,
    /// The decoder behind it, and how many of its blocks on the GPU have been told of.
    decoder: Option<Lent>,
    gpu_blocks: u64,
}

impl Cursor {
    pub fn new(place: Place, ahead: Ahead, tail: Option<Box<Tail>>) -> Self {
        let Ahead { bytes, reader, decoder, ended, .. } = ahead;
        Self {
            place,
            ahead: bytes.into(),
            held_back: tail.as_ref().map_or(0, |tail| tail.window()),
            tail,
            notice: None,
            refusal: None,
            reader: if ended { None } else { Some(reader) },
            decoder: if ended { None } else { decoder },
            gpu_blocks: 0,
        }
    }

    /// Gives its decoder, if it has one, the GPU and room on it. Says whether that is long, and how
    /// many more blocks the GPU has decoded.
    pub fn attend(&mut self, gpu: Option<&(Device, usize)>) -> Option<(bool, u64)> {
        let decoder = self.decoder.take()?;
        let before = std::mem::replace(&mut self.gpu_blocks, decoder.gpu_blocks());
        let news = (decoder.is_long(), self.gpu_blocks - before);
        if self.reader.is_some() {
            gpu.inspect(|(device, room)| decoder.add_gpu(device, *room));
            self.decoder = Some(decoder);
        }
        Some(news)
    }

    pub fn is_finished(&self) -> bool {
        self.ahead.is_empty() && self.reader.is_none() && self.refusal.is_none()
    }

    /// Fills `buffer` unless the rows end, and says how much it read.
    fn fill(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = fill(&mut self.ahead, buffer)?;
        let Some(reader) = &mut self.reader else { return Ok(filled) };
        filled += fill(reader, &mut buffer[filled..])?;
        if filled == buffer.len() && self.hold_back()? {
            return Ok(filled);
        }
        // The footer may reach into the buffer.
        self.unread(&buffer[..filled]);
        self.end();
        fill(&mut self.ahead, buffer)
    }

    /// How many of the bytes that are ahead may belong to the footer, or follow it.
    fn footer_reach(&self) -> usize {
        self.held_back + self.tail.as_ref().map_or(0, |tail| tail.blank_run(self.ahead.iter()))
    }

    /// Reads until all that may belong to the footer is ahead, and says whether the input goes on.
    fn hold_back(&mut self) -> io::Result<bool> {
        while self.ahead.len() < self.footer_reach() {
            if !self.read_ahead(self.footer_reach().max(self.ahead.len() * 9 / 8) + SPARE_BYTES)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Reads until `count` bytes are ahead, and says whether the input had that many.
    fn read_ahead(&mut self, count: usize) -> io::Result<bool> {
        if let Some(reader) = &mut self.reader {
            let mut more = Vec::new();
            reader.take(count.saturating_sub(self.ahead.len()) as u64).read_to_end(&mut more)?;
            self.ahead.extend(more);
        }
        Ok(self.ahead.len() >= count)
    }

    /// Puts bytes back before those that are ahead.
    fn unread(&mut self, bytes: &[u8]) {
        self.ahead.extend(bytes);
        self.ahead.rotate_right(bytes.len());
    }

    /// Notes that all of the input is ahead, and cuts off its footer.
    fn end(&mut self) {
        self.reader = None;
        let reach = self.footer_reach();
        let Some(tail) = self.tail.take() else { return };
        let bytes = self.ahead.make_contiguous();
        match tail.footer(&bytes[bytes.len().saturating_sub(reach)..], false) {
            Ok(footer) => {
                self.ahead.truncate(self.ahead.len() - footer.length);
                self.notice = footer.notice;
                self.refusal = footer.refusal.map(|cause| Error::data(&tail.name, None, cause));
            }
            Err(error) => {
                self.ahead.truncate(self.ahead.len().saturating_sub(reach));
                self.refusal = Some(error);
            }
        }
    }

    /// The error that comes after the last row, once that has been read.
    pub fn take_refusal(&mut self) -> Option<Failure> {
        let mut error = self.refusal.take_if(|_| self.ahead.is_empty())?;
        if let Error::Data(error) = &mut error {
            error.line = Some(self.place.landmark.1);
        }
        Some(Failure::at(self.place.part.index, self.place.offset, error))
    }

    pub fn read<'a>(
        &mut self,
        mut bytes: Growing<'a>,
        size: usize,
        limit: usize,
        vectors: Vectors,
    ) -> io::Result<Taken<'a>> {
        let place = self.place.clone();
        let grammar = &place.part.shape.grammar;
        bytes.extend(size + OVERLAP, |buffer| self.fill(buffer))?;
        let share = size.min(bytes.bytes().len());
        let state = grammar.map(&bytes.bytes()[..share], vectors).apply(RECORD_START);
        let mut cut = cut(grammar, &mut bytes, 0, share, state, limit, |into| self.fill(into))?;
        let (text, rest) = bytes.bytes().split_at(cut.end);
        self.unread(rest);
        if cut.fault.is_some() {
            self.ahead.clear();
            self.reader = None;
        } else if place.part.shape.widths.usual == 1 && self.drop_final_line_ends(limit)? {
            cut.end = trim_line_ends(text).len();
        }
        self.place.offset += cut.end as u64;
        self.place.landmark = (self.place.offset, place.landmark.1 + place.part.count_lines(text));
        let consumed = text.len();
        Ok(Taken::new(bytes, 0, cut, place, consumed))
    }

    /// Decodes up to `size` bytes into `target`, and gives the length and place of the whole records
    /// there. Only the unfinished one, and what is held back, comes to the host. Long records, the last ones and all errors
    /// are left to `read`, and so is a table of one column, whose last blank lines are no rows.
    /// With a `receipt`, which then starts with those records, nothing is lost if the GPU fails.
    pub fn read_on_device(
        &mut self,
        target: &mut Buffer<u8>,
        size: usize,
        measure: impl FnOnce(&Buffer<u8>, usize, &Shape) -> gpu::Result<Whole>,
        mut receipt: Option<&mut Receipt>,
    ) -> gpu::Result<Option<(usize, Place)>> {
        let place = self.place.clone();
        let ahead = &*self.ahead.make_contiguous();
        let has_room = ahead.len().max(self.held_back) < size / 2;
        let suits = self.reader.is_some() && has_room && place.part.shape.widths.usual != 1;
        if !suits {
            return Ok(None);
        }
        let Some(decoder) = &self.decoder else { return Ok(None) };
        if let Some(receipt) = &mut receipt {
            receipt.add_bytes(ahead);
        }
        let read = || {
            let count =
                decoder.read_on_device(target, ahead.len()..size, receipt.as_deref_mut())?;
            if count == 0 {
                return Ok(None);
            }
            if !ahead.is_empty() {
                target.write(0, ahead)?;
            }
            let length = ahead.len() + count;
            let mut whole = Whole { bytes: 0, lines: 0 };
            if length > self.held_back + SPARE_BYTES {
                let usable = length - self.held_back - SPARE_BYTES;
                whole = measure(target, usable, &place.part.shape)?;
            }
            let rest = target.to_vec(whole.bytes as usize..length)?;
            // Among empty rows the footer may be anywhere, so all of them go to the host.
            if self.tail.as_ref().is_some_and(|tail| tail.blank_run(rest.iter()) > SPARE_BYTES) {
                return Ok(Some((Whole { bytes: 0, lines: 0 }, target.to_vec(0..length)?)));
            }
            Ok(Some((whole, rest)))
        };
        let read: gpu::Result<_> = read();
        if let Some(receipt) = receipt
            && read.is_err()
        {
            match receipt.redeem() {
                Ok(bytes) => self.ahead = bytes.into(),
                Err(error) => {
                    self.ahead.clear();
                    self.reader = None;
                    self.refusal = Some(Error::io(&place.part.name)(error));
                }
            }
        }
        let Some((Whole { bytes, lines }, rest)) = read? else { return Ok(None) };
        self.ahead = rest.into();
        self.place.offset += u64::from(bytes);
        self.place.landmark = (self.place.offset, place.landmark.1 + u64::from(lines));
        Ok((bytes > 0).then_some((bytes as usize, place)))
    }

    /// Ends the stream if only line ends are left. In a table of one column those would be
    /// missing values, which a blank line is only when a value follows.
    fn drop_final_line_ends(&mut self, limit: usize) -> io::Result<bool> {
        let mut checked = 0;
        while self.ahead.range(checked..).all(|byte| matches!(byte, b'\n' | b'\r')) {
            checked = self.ahead.len();
            if self.reader.is_none() {
                self.ahead.clear();
                return Ok(true);
            }
            if checked > limit.max(1 << 20) {
                break;
            }
            if !self.read_ahead(checked + OVERLAP)? {
                self.end();
                checked = 0;
            }
        }
        Ok(false)
    }
}
