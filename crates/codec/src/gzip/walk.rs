//! Follows an input from block to block, while a task queue decodes the spans ahead.
//!
//! A run is used only if the walk arrives at its very bit. All else is decoded on the spot, so errors
//! do not depend on the threads or the device.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use exec::{Job, TaskQueue};

use super::codes::{Bits, Fault};
use super::inflate::{Inflater, Output, Stage};
use super::input::{Input, read_slices};
use super::resident::Resident;
use super::work::{Decoding, Run, Span, Symbols};
use super::{Sizes, WINDOW, piece};
use crate::pool::Pool;
use crate::{cut_short, damaged};

/// How much input it holds for itself. Any header fits.
const OWN_INPUT_BYTES: u64 = 256 << 10;

/// The next text.
pub enum Stretch {
    Bytes(Output<u8>),
    /// With the window that its placeholders stand for.
    Symbols(Output<u16>, Vec<u8>),
    OnDevice(Resident),
}

pub struct Walk {
    /// They may hold up a lane, so they are dropped before the queue waits for those.
    runs: VecDeque<Run>,
    pub tasks: TaskQueue<Decoding>,
    /// The spans that the queue has.
    spans: VecDeque<Range<u64>>,
    spanned: u64,
    input: Input,
    sizes: Sizes,
    pub symbol_pool: Pool<u16>,
    pub byte_pool: Pool<u8>,
    pub has_helpers: bool,
    /// The bit that it has reached, what comes there, and the text before it.
    at: u64,
    inflater: Inflater,
    window: Vec<u8>,
    /// The input from an offset on.
    own_input: Vec<u8>,
    own_start: u64,
    given: u64,
    /// About how many bytes of text a bit has given of late.
    bytes_per_bit: f64,
    /// How it has ended, once the text before that has been given.
    ending: Option<io::Result<()>>,
}

impl Walk {
    pub fn new(input: Input, job: &Job, sizes: Sizes) -> io::Result<Self> {
        Ok(Self {
            runs: VecDeque::new(),
            tasks: TaskQueue::new(Decoding(sizes), job)?,
            spans: VecDeque::new(),
            spanned: 0,
            input,
            sizes,
            symbol_pool: Pool::new(),
            byte_pool: Pool::new(),
            has_helpers: job.threads > 1 || job.needs_gpu(),
            at: 0,
            inflater: Inflater::default(),
            window: vec![0; WINDOW],
            own_input: Vec::new(),
            own_start: 0,
            given: 0,
            bytes_per_bit: 0.0,
            ending: None,
        })
    }

    /// Whether others decode ahead of it. They do not for a reader that wants only a sample.
    pub fn is_shared(&self) -> bool {
        self.has_helpers && self.given >= self.sizes.sample_bytes() as u64
    }

    /// The next text, unless there is no more.
    pub fn step(&mut self) -> io::Result<Option<Stretch>> {
        if let Some(ending) = self.ending.take() {
            return ending.map(|()| None);
        }
        self.input.release(self.at / 8);
        if self.is_shared() {
            self.look_ahead();
        }
        let start = self.at;
        let target = self.next_run_start()?;
        let is_there = target == self.at && self.inflater.stage == Stage::Block;
        let run = if is_there { self.runs.pop_front() } else { None };
        let taken = match run {
            Some(run) => self.take_run(run)?,
            None => None,
        };
        let stretch = taken.unwrap_or_else(|| Stretch::Bytes(self.decode_here(target)));

        let length = match &stretch {
            Stretch::Bytes(out) => out.decoded().len(),
            Stretch::Symbols(out, _) => out.decoded().len(),
            Stretch::OnDevice(resident) => resident.len(),
        };
        self.given += length as u64;
        let own = length as f64 / (self.at - start).max(1) as f64;
        let weight = (length as f64 / self.sizes.sample_bytes() as f64).min(1.0);
        self.bytes_per_bit += weight * (own - self.bytes_per_bit);
        Ok(Some(stretch))
    }

    /// Gives the queue spans until it has enough. Each is to give about a piece of text.
    fn look_ahead(&mut self) {
        let length = self.sizes.span_bytes(8.0 * self.bytes_per_bit) as u64;
        self.spanned = self.spanned.max(self.at / 8);
        while self.spans.len() < self.tasks.window() {
            let end = self.spanned + length;
            let slice = self.input.slice(self.spanned..end + self.sizes.overlap_bytes() as u64);
            if slice.range.is_empty() {
                return;
            }
            let own = self.spanned..end.min(slice.range.end);
            self.spanned = own.end;
            self.spans.push_back(own.clone());
            self.tasks.push(Span { own, slice, sizes: self.sizes, pool: self.symbol_pool.clone() });
        }
    }

    /// The bit before which no run starts that it can still arrive at.
    fn next_run_start(&mut self) -> io::Result<u64> {
        loop {
            match (self.runs.front(), self.spans.front()) {
                (Some(run), _) if run.start >= self.at => return Ok(run.start),
                (Some(_), _) => drop(self.runs.pop_front()),
                (None, None) => return Ok(u64::MAX),
                (None, Some(span)) if 8 * span.start > self.at => return Ok(8 * span.start),
                (None, Some(span)) => {
                    match 8 * span.end <= self.at {
                        true => self.tasks.skip(),
                        false => self.runs.extend(self.tasks.next_result()?.into_iter().flatten()),
                    }
                    self.spans.pop_front();
                }
            }
        }
    }

    /// Moves past a run, unless its GPU fails.
    fn take_run(&mut self, run: Run) -> io::Result<Option<Stretch>> {
        let mut next_window = vec![0; WINDOW];
        let stretch = match run.symbols {
            Symbols::OnHost(out) => {
                piece::resolve(out.last_window(), &self.window, &mut next_window);
                Stretch::Symbols(out, self.window.clone())
            }
            Symbols::OnDevice(unresolved) => {
                match unresolved.resolve(&self.window, &mut next_window) {
                    Ok(resident) => Stretch::OnDevice(resident),
                    Err(error) => return self.tasks.lose_gpu(error).map(|()| None),
                }
            }
        };
        self.window = next_window;
        self.at = run.end.bit;
        self.inflater.stage = run.end.stage;
        Ok(Some(stretch))
    }

    /// Decodes some text, but no further than to the first dynamic block from the bit `target` on.
    fn decode_here(&mut self, target: u64) -> Output<u8> {
        let room = self.sizes.sample_bytes() / 2;
        let mut out = Output::new(self.byte_pool.take(), self.window.iter().copied(), room);
        if let Err(error) = self.fill(&mut out, target) {
            self.ending = Some(Err(error));
        }
        self.window.copy_from_slice(out.last_window());
        out
    }

    fn fill(&mut self, out: &mut Output<u8>, target: u64) -> io::Result<()> {
        if self.at / 8 >= self.own_start + self.own_input.len() as u64 {
            self.read_more()?;
        }
        // Members with no text must not take memory without bound.
        while !out.is_full() && out.member_ends.len() < WINDOW {
            let mut bits =
                Bits { bytes: &self.own_input, at: (self.at - 8 * self.own_start) as usize };
            let stepped = self.inflater.step(&mut bits, out);
            self.at = 8 * self.own_start + bits.at as u64;
            match stepped {
                Ok(())
                    if self.inflater.stage == Stage::Block
                        && self.at >= target
                        && bits.is_dynamic() =>
                {
                    break;
                }
                Ok(()) => {}
                Err(Fault::Damaged(cause)) => return Err(damaged(cause)),
                Err(Fault::Cut) if self.read_more()? => {}
                Err(Fault::Cut) => {
                    self.input.check()?;
                    let is_whole =
                        self.inflater.stage == Stage::Member && self.own_input.is_empty();
                    self.ending = Some(if is_whole { Ok(()) } else { Err(cut_short()) });
                    break;
                }
            }
        }
        Ok(())
    }

    /// Reads the input from its place on, and says whether that reaches further than before.
    fn read_more(&mut self) -> io::Result<bool> {
        let old_end = self.own_start + self.own_input.len() as u64;
        self.own_start = self.at / 8;
        self.input.release(self.own_start);
        let slice = self.input.slice(self.own_start..self.own_start + OWN_INPUT_BYTES);
        read_slices(std::slice::from_ref(&slice), &mut self.own_input)?;
        Ok(slice.range.end > old_end)
    }
}
