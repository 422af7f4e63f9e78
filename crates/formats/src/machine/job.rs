//! A whole scan. A span may cross chunks, so a chunk's first and last bytes go to the calling
//! thread, which joins them.

use std::time::Instant;

use crate::input::{Options, Origin, Raw, RawChunk};
use crate::output::{Destination, OutputType, Piece, Prepared, Sink, Writer};
use column::{Error, Result, Vectors};
use exec::{Demand, Flow, Job, Report, Stage, Turn, run_in_order};
use fsm::Scanner;
use fsm::layout::{LABEL_BITS, LABEL_MASK};
use gpu::{Buffer, Device, Feed, Pinned};

use super::Checked;
use super::rows::{BadSpan, Ending, Layout, Wanted};

type Counts = [u64; 1 << LABEL_BITS];

/// What is asked of a machine.
#[derive(Debug, Clone)]
pub struct Query {
    /// The machine.
    pub machine: Checked,
    /// What it gives.
    pub wanted: Wanted,
    /// How many rows are kept.
    pub limit: Option<usize>,
}

struct GpuScanner {
    scanner: Scanner,
    text: Buffer<u8>,
    pinned: Pinned,
}

/// What comes of a chunk.
#[derive(Default)]
struct Output {
    /// Its input and its offset there.
    place: (usize, u64),
    /// The bytes before its first span's end, and how that ends if it does.
    head: (Vec<u8>, Option<Ending>),
    rows: Option<Prepared>,
    /// The bytes after its last span's end, and their offset.
    tail: (Vec<u8>, u64),
    ends_input: bool,
    counts: Counts,
    error: Option<Error>,
}

struct Scan<'a> {
    raw: &'a Raw,
    layout: Layout<'a>,
    types: Vec<OutputType>,
    writer: &'a Writer,
    counted: bool,
    vectors: Vectors,
}

impl Scan<'_> {
    fn refuse(&self, input: usize) -> impl Fn(BadSpan) -> Error {
        move |BadSpan(offset, cause)| {
            Error::data(
                &self.raw.names[input],
                None,
                format!("the span at offset {offset} {cause}"),
            )
        }
    }

    fn add_spans(
        &self,
        text: &[u8],
        marks: &[u32],
        piece: &mut Piece,
        output: &mut Output,
    ) -> Result<(), BadSpan> {
        let (input, offset) = output.place;
        let per_line = self.layout.checked.per_line;
        let mut line_ends =
            memchr::memchr_iter(b'\n', if per_line { text } else { &[] }).peekable();
        let mut marks =
            marks.iter().map(|mark| ((mark >> LABEL_BITS) as usize, mark & LABEL_MASK)).peekable();
        let mut start = 0;
        while let Some(end) =
            marks.peek().map(|(at, _)| *at).into_iter().chain(line_ends.peek().copied()).min()
        {
            let ending = Ending {
                label: marks.next_if(|(at, _)| *at == end).map_or(0, |(_, label)| label),
                ends_line: line_ends.next_if_eq(&end).is_some(),
            };
            match start {
                0 => output.head = (text[..end].into(), Some(ending)),
                _ => self.layout.span(
                    input,
                    offset + start as u64,
                    &text[start..end],
                    ending,
                    piece,
                )?,
            }
            start = end + 1;
        }
        match start {
            0 => output.head.0 = text.into(),
            _ => output.tail = (text[start..].into(), offset + start as u64),
        }
        Ok(())
    }

    fn add_rows(&self, text: &[u8], marks: &[u32], output: &mut Output) {
        let mut piece = Piece::new(&self.types);
        let (input, offset) = output.place;
        match self.layout.wanted {
            Wanted::Counts => {
                return marks
                    .iter()
                    .for_each(|mark| output.counts[(mark & LABEL_MASK) as usize] += 1);
            }
            Wanted::Spans => {
                output.error =
                    self.add_spans(text, marks, &mut piece, output).err().map(self.refuse(input))
            }
            Wanted::Emissions => {
                marks.iter().for_each(|mark| {
                    self.layout.emission(
                        input,
                        offset + u64::from(mark >> LABEL_BITS),
                        mark & LABEL_MASK,
                        &mut piece,
                    )
                });
            }
        }
        output.rows =
            Some(if self.counted { Prepared::Piece(piece) } else { self.writer.prepare(piece) });
    }
}

impl Stage for Scan<'_> {
    type Worker = Vec<u32>;
    type Engine = GpuScanner;
    type Output = Output;
    const BYTES_PER_BYTE: usize = 6;

    fn worker(&self) -> Vec<u32> {
        Vec::new()
    }

    fn engine(&self, device: &Device, capacity: usize) -> gpu::Result<GpuScanner> {
        Ok(GpuScanner {
            scanner: Scanner::new(device, &self.layout.checked.machine, capacity)?,
            text: Buffer::new(device, capacity + Feed::PADDING)?,
            pinned: Pinned::new(capacity * size_of::<u32>())?.pin(device),
        })
    }

    fn take_turn(&self, marks: &mut Vec<u32>, slot: &mut [u8], turn: &Turn<'_, '_, Self>) -> Flow {
        let machine = &self.layout.checked.machine;
        let size = slot.len() - exec::SLOT_EXTRA;
        let (number, RawChunk { input, offset, length, state }) =
            match self.raw.take(&mut slot[..size], machine, self.vectors) {
                Some((number, Ok(chunk))) => (number, chunk),
                Some((number, Err(error))) => {
                    return turn.send(
                        number,
                        Output { error: Some(error), ..Output::default() },
                        true,
                    );
                }
                None => return Flow::Stop,
            };
        let text = &slot[..length];
        let mut output =
            Output { place: (input, offset), ends_input: length < size, ..Output::default() };
        marks.clear();
        let on_gpu = |GpuScanner { scanner, text: on_device, pinned }: &mut GpuScanner| {
            on_device.write(0, text)?;
            scanner.scan(on_device, length, state)?;
            match (self.layout.wanted, scanner.marks()) {
                (Wanted::Counts, _) => output
                    .counts
                    .iter_mut()
                    .zip(scanner.count_labels()?)
                    .for_each(|(own, count)| *own = count.into()),
                (_, (found, count)) => {
                    marks.extend_from_slice(pinned.fetch(found, count.get(0)? as usize)?)
                }
            }
            turn.count_on_gpu(length, 0);
            Ok(Some(()))
        };
        if length > 0 && turn.with_engine(length, on_gpu).is_none() {
            let began = Instant::now();
            self.vectors.run(|| machine.mark(state, text, self.vectors, marks));
            turn.count_on_cpu(length, began.elapsed());
        }
        self.add_rows(text, marks, &mut output);
        turn.send(number, output, true)
    }
}

/// Runs a machine over each input in turn, from its start state.
pub fn run(
    job: &Job,
    query: &Query,
    origins: Vec<Origin>,
    options: Options,
    destination: Destination<'_>,
) -> Result<Report> {
    let longest_span = options.max_record;
    let raw = Raw::open(origins, options, job.threads)?;
    let inputs = Some(&raw.names[..]).filter(|names| names.len() > 1);
    let layout = Layout { checked: &query.machine, wanted: query.wanted, inputs, longest_span };
    let (names, kinds) = layout.columns();
    let mut writer = Writer::new(destination.style(), &names)?;
    let types = OutputType::of_kinds(kinds);
    writer.set_types(&types, vec![false; types.len()]);
    let mut sink = Sink::new(&writer, destination, query.limit, job.threads)?;
    let scan = Scan {
        raw: &raw,
        layout,
        types,
        writer: &writer,
        counted: query.limit.is_some(),
        vectors: job.tuning.vectors,
    };

    // The span that the chunks so far leave open, and its offset unless a new input comes next.
    let mut open = Vec::new();
    let mut start = None;
    let mut counts = Counts::default();
    let report = run_in_order(
        job,
        &scan,
        Demand { size: raw.size, ..Demand::default() },
        |Output { place: (input, offset), head, rows, tail, ends_input, counts: more, error }| {
            counts.iter_mut().zip(more).for_each(|(total, count)| *total += count);
            let close = |sink: &mut Sink<'_>, text: &[u8], start: u64, ending| {
                let mut piece = Piece::new(&scan.types);
                scan.layout
                    .span(input, start, text, ending, &mut piece)
                    .map_err(scan.refuse(input))?;
                sink.push(Prepared::Piece(piece))
            };
            open.extend(head.0);
            let mut from = start.unwrap_or(offset);
            scan.layout.check_length(from, open.len()).map_err(scan.refuse(input))?;
            if let Some(ending) = head.1 {
                close(&mut sink, &open, from, ending)?;
                (open, from) = tail;
            }
            if let Some(rows) = rows {
                sink.push(rows)?;
            }
            // Rows past the limit do not count, and neither do their faults.
            if let Some(error) = error
                && sink.wants_more()
            {
                return Err(error);
            }
            if ends_input && !open.is_empty() && sink.wants_more() {
                close(&mut sink, &std::mem::take(&mut open), from, Ending::default())?;
            }
            start = if ends_input { None } else { Some(from) };
            Ok(Flow::continue_if(sink.wants_more()))
        },
    )?;
    if query.wanted == Wanted::Counts {
        let mut piece = Piece::new(&scan.types);
        scan.layout.counts(&counts, &mut piece);
        sink.push(Prepared::Piece(piece))?;
    }
    sink.finish().map(|()| report)
}
