//! The part of the compressed input that is still needed. Offsets count from the input's start.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use super::span::Span;
use crate::Fault;
use crate::bits::Reader;
use crate::extent::{Extent, shrank};
use crate::readers::{FileTail, Readers};

/// A file that threads read, in place of the reader.
struct Ahead {
    readers: Readers<(Span, Option<io::Error>)>,
    /// It is told how far the input has been taken.
    report: Box<dyn FnMut(u64) + Send + Sync>,
}

pub struct Input<R> {
    reader: R,
    ahead: Option<Ahead>,
    /// What there was to read, if the input is a file.
    extent: Option<Extent>,
    pub span_bytes: usize,
    /// Consecutive spans. The last one that was read is always kept.
    spans: VecDeque<Arc<Span>>,
    /// The bytes that were last asked for, which may lie in several spans.
    joined: Vec<u8>,
    ended: bool,
    /// An error that was met while reading ahead waits here, until the bytes after it are needed.
    error: Option<io::Error>,
}

impl<R: Read> Input<R> {
    pub fn new(reader: R, span_bytes: usize) -> Self {
        Self {
            reader,
            ahead: None,
            extent: None,
            span_bytes,
            spans: VecDeque::new(),
            joined: Vec::new(),
            ended: false,
            error: None,
        }
    }

    /// Has threads read a long file from an offset on. Nothing may have been read yet.
    pub fn read_ahead(
        &mut self,
        file: &File,
        offset: u64,
        threads: usize,
        report: Box<dyn FnMut(u64) + Send + Sync>,
    ) {
        assert!(self.spans.is_empty());
        match Extent::of(file, offset) {
            Ok(extent) => self.extent = extent,
            Err(error) => return self.fail(error),
        }
        let own = self.span_bytes;
        let read = move |rest: &FileTail, start| {
            let mut bytes = vec![0; Span::whole(own)];
            let (count, error) = rest.read(start, &mut bytes);
            bytes.truncate(count);
            (Span::new(start, bytes, own), error)
        };
        let readers = Readers::start(file, offset, threads, own, read);
        self.ahead = readers.map(|readers| Ahead { readers, report });
    }

    /// Ends the input where it stands.
    fn fail(&mut self, error: io::Error) {
        self.ended = true;
        self.error = Some(error);
    }

    /// The span that `offset` starts in, unless the input ends before that span.
    pub fn span(&mut self, offset: u64) -> Option<Arc<Span>> {
        let size = self.span_bytes as u64;
        while self.spans.back().is_none_or(|last| last.start + size <= offset) {
            let span = self.next_span()?;
            self.ended = span.bytes.len() < Span::whole(self.span_bytes);
            // A file that is cut between two streams would otherwise pass for a whole one.
            if self.ended
                && self.error.is_none()
                && let Some(extent) = self.extent.take()
            {
                self.error = extent.check_end(span.end()).err();
            }
            self.spans.push_back(span.into());
        }
        Some(self.spans[((offset - self.spans[0].start) / size) as usize].clone())
    }

    fn next_span(&mut self) -> Option<Span> {
        let last = self.spans.back();
        let own = self.span_bytes;
        let shared = last.and_then(|last| last.bytes.get(own..)).unwrap_or_default();
        let start = last.map_or(0, |last| last.start + own as u64);
        if self.ended {
            return (!shared.is_empty()).then(|| Span::new(start, shared.to_vec(), own));
        }
        if let Some(Ahead { readers, report }) = &mut self.ahead {
            let (span, error) = readers.next();
            if span.bytes.len() < shared.len() {
                self.fail(error.unwrap_or_else(shrank));
                return self.next_span();
            }
            self.error = error;
            report(span.end());
            return Some(span);
        }
        let mut bytes = Vec::with_capacity(Span::whole(own));
        bytes.extend_from_slice(shared);
        let lacking = (Span::whole(own) - bytes.len()) as u64;
        self.error = (&mut self.reader).take(lacking).read_to_end(&mut bytes).err();
        Some(Span::new(start, bytes, own))
    }

    /// The `count` bytes at `offset`, or as many as can be had.
    pub fn get(&mut self, mut offset: u64, count: usize) -> &[u8] {
        self.joined.clear();
        while self.joined.len() < count
            && let Some(span) = self.span(offset).filter(|span| offset < span.end())
        {
            let rest = &span.bytes[(offset - span.start) as usize..];
            self.joined.extend_from_slice(&rest[..rest.len().min(count - self.joined.len())]);
            offset = span.end();
        }
        &self.joined
    }

    /// The `count` bits from bit `at` on.
    pub fn bits(&mut self, at: u64, count: u32) -> io::Result<u64> {
        let skipped = (at % 8) as usize;
        let bytes = self.get(at / 8, (skipped + count as usize).div_ceil(8));
        let mut reader = Reader::new(bytes, skipped);
        let bits = reader.take(count);
        if reader.overran() { Err(self.shortage()) } else { Ok(bits) }
    }

    /// Fails if the input ended because it could not be read.
    pub fn check(&mut self) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }

    /// Why bytes that a stream needs are not there.
    pub fn shortage(&mut self) -> io::Error {
        self.error.take().unwrap_or(Fault::Cut.into())
    }

    /// Says that no byte before `offset` will be asked for.
    pub fn release(&mut self, offset: u64) {
        while self.spans.get(1).is_some_and(|next| next.start <= offset) {
            self.spans.pop_front();
        }
    }
}
