//! The stages of jobs on a table's records. They take each chunk, put its text on the GPU if it is
//! not decoded there, and give a fault its place, so an engine brings only its own work.

use std::time::{Duration, Instant};

use column::{Fault, Result, Rows, Text};
use exec::{Decoder, Demand, Flow, Job, Report, Stage, Turn, run_in_order};
use expr::LeftOut;
use expr::gpu::Reader;
use gpu::{Buffer, Device, Feed};

use crate::input::{Chunk, Failure, Lodged, Place, Source, Taken};

/// What came of a chunk, as far as its first bad record.
pub type Outcome<R> = (R, LeftOut, Option<Fault>);

/// What came of a chunk, or of a part of one.
pub struct Output<R> {
    /// Its rows, unless no record starts in it.
    pub rows: Option<R>,
    /// What it left out.
    pub left_out: LeftOut,
    /// What is wrong with the input after those rows.
    pub failure: Option<Failure>,
}

impl<R> Output<R> {
    /// Rows that go ahead of the rest of their chunk.
    pub(crate) fn early(rows: R) -> Self {
        Self { rows: Some(rows), left_out: LeftOut::default(), failure: None }
    }
}

/// The CPU's work on a table's chunks.
pub trait RowWork: Sync {
    /// One thread's memory.
    type Worker;
    /// What comes of records.
    type Rows: Send;

    /// Makes a thread's memory.
    fn worker(&self) -> Self::Worker;
    /// Works on a chunk. It may give its first rows to `send`, which says whether more are wanted.
    fn on_cpu(
        &self,
        worker: &mut Self::Worker,
        chunk: &Chunk<'_>,
        send: impl FnMut(Self::Rows) -> bool,
    ) -> Outcome<Self::Rows>;
    /// Called when no chunk is left for a thread.
    fn leave(&self, _worker: &mut Self::Worker) {}
}

/// The GPU's work on them.
pub trait GpuRowWork: RowWork {
    /// What works on one chunk at a time.
    type Engine: AsMut<Reader> + Send;
    /// What it finds in one.
    type Found;
    /// How much device memory an engine takes for each byte of a chunk.
    const BYTES_PER_BYTE: usize;
    /// See [`Stage::MOST_ENGINES`].
    const MOST_ENGINES: usize = exec::ENGINES;

    /// See [`Demand::gpu_learns`].
    fn learns(&self) -> bool {
        false
    }
    /// Makes an engine for chunks of at most `capacity` bytes. It may fork the device, if it waits for
    /// its kernels before it gives a result.
    fn engine(&self, device: &Device, capacity: usize) -> gpu::Result<Self::Engine>;
    /// Works on the records in so many bytes of a buffer, unless it leaves them all to the CPU.
    fn on_gpu(
        &self,
        worker: &mut Self::Worker,
        engine: &mut Self::Engine,
        text: &Buffer<u8>,
        length: usize,
        place: &Place,
    ) -> gpu::Result<Option<Self::Found>>;
    /// How many of the records the GPU has left to the CPU.
    fn deferred(_found: &Self::Found) -> usize {
        0
    }
    /// Does the rest, while the engine is free. If nothing is deferred, the text may be empty.
    fn finish(
        &self,
        worker: &mut Self::Worker,
        found: Self::Found,
        chunk: &Chunk<'_>,
    ) -> Outcome<Self::Rows>;
}

/// Runs work for a job that has no GPU, and passes its outputs to `consume` in order.
pub fn run_on_cpu<W: RowWork>(
    job: &Job,
    source: &Source,
    work: &W,
    consume: impl FnMut(Output<W::Rows>) -> Result<Flow>,
) -> Result<Report> {
    run_in_order(job, &OnCpu { source, work }, source.demand(), consume)
}

/// The same on the job's devices, unless there is a `cpu_only`.
pub fn run_on_any<W: GpuRowWork>(
    job: &Job,
    source: &Source,
    work: &W,
    cpu_only: Option<&'static str>,
    consume: impl FnMut(Output<W::Rows>) -> Result<Flow>,
) -> Result<Report> {
    // The threads decode such rows, and can work on them sooner than they could send them.
    let cpu_only = cpu_only
        .or(source.is_typed_input().then_some("Parquet, Arrow or NumPy input"))
        .or(source.cpu_only());
    let demand = Demand { cpu_only, gpu_learns: work.learns(), ..source.demand() };
    run_in_order(job, &OnAny { source, work }, demand, consume)
}

/// Sends what came of a turn's chunk. The CPU does it unless it is `done`.
pub(crate) fn deliver<W: RowWork>(
    work: &W,
    worker: &mut W::Worker,
    Taken { chunk, failure, bytes, number }: Taken<'_>,
    done: Option<Outcome<W::Rows>>,
    turn: &Turn<'_, '_, impl Stage<Output = Output<W::Rows>>>,
) -> Flow {
    let Some(chunk) = chunk else {
        turn.count_empty(bytes);
        return turn.send(
            number,
            Output { rows: None, left_out: LeftOut::default(), failure },
            true,
        );
    };
    let (rows, left_out, fault) = done.unwrap_or_else(|| {
        let began = Instant::now();
        let mut waiting = Duration::ZERO;
        let outcome = work.on_cpu(worker, &chunk, |rows| {
            let since = Instant::now();
            let wanted = turn.send(number, Output::early(rows), false);
            waiting += since.elapsed();
            wanted == Flow::Continue
        });
        turn.count_on_cpu(bytes, began.elapsed().saturating_sub(waiting));
        outcome
    });
    let placed = fault.map(|fault| chunk.failure(fault));
    turn.send(number, Output { rows: Some(rows), left_out, failure: placed.or(failure) }, true)
}

struct OnCpu<'a, W> {
    source: &'a Source,
    work: &'a W,
}

impl<W: RowWork> Stage for OnCpu<'_, W> {
    type Worker = (W::Worker, Vec<u8>);
    type Engine = ();
    type Output = Output<W::Rows>;
    const BYTES_PER_BYTE: usize = 1;

    fn worker(&self) -> Self::Worker {
        (self.work.worker(), Vec::new())
    }

    fn engine(&self, _: &Device, _: usize) -> gpu::Result<()> {
        Ok(())
    }

    fn take_turn(
        &self,
        state: &mut Self::Worker,
        slot: &mut [u8],
        turn: &Turn<'_, '_, Self>,
    ) -> Flow {
        let (worker, spare) = state;
        let Some(taken) = self.source.take(slot, spare) else {
            self.work.leave(worker);
            return Flow::Stop;
        };
        deliver(self.work, worker, taken, None, turn)
    }
}

struct OnAny<'a, W> {
    source: &'a Source,
    work: &'a W,
}

impl<W: GpuRowWork> OnAny<'_, W> {
    /// Takes a chunk of at most `size` bytes that is decoded on the GPU, if the next is one, and
    /// works on it there. Its text comes to `spare` only if the CPU needs it.
    fn take_in_place<'a>(
        &self,
        worker: &mut W::Worker,
        spare: &'a mut Vec<u8>,
        size: usize,
        turn: &Turn<'_, '_, Self>,
    ) -> Option<(Taken<'a>, Option<W::Found>)> {
        let mut lodged = None;
        let mut receipt = codec::Receipt::default();
        let tried = turn.with_engine(size, |(engine, text)| {
            let measure = |text: &Buffer<u8>, length, shape: &_| {
                // The engine may have another stream than the one that copies the text.
                text.device().synchronize()?;
                engine.as_mut().measure(text, length, shape)
            };
            lodged = self.source.take_on_device(text, size, measure, Some(&mut receipt))?;
            let Some(Lodged { length, place, .. }) = &lodged else { return Ok(None) };
            let found = self.work.on_gpu(worker, engine, text, *length, place)?;
            let needs_text = found.as_ref().is_none_or(|found| W::deferred(found) > 0);
            Ok(Some((found, if needs_text { text.to_vec(0..*length)? } else { Vec::new() })))
        });
        let Lodged { length, place, number } = lodged?;
        let (found, mut text) = match tried.map_or_else(|| Ok((None, receipt.redeem()?)), Ok) {
            Ok(outcome) => outcome,
            Err(error) => {
                return Some((Taken { number, ..Taken::unreadable(&place, error) }, None));
            }
        };
        text.truncate(length);
        *spare = text;
        let chunk = Some(Chunk { rows: Rows::Text(Text::pad(spare)), place });
        Some((Taken { chunk, failure: None, bytes: length, number }, found))
    }

    /// Sends a chunk's text to an engine, if there is one.
    fn send_to_gpu(
        &self,
        worker: &mut W::Worker,
        Chunk { rows, place }: &Chunk<'_>,
        turn: &Turn<'_, '_, Self>,
    ) -> Option<W::Found> {
        let text = rows.text()?;
        let length = text.bytes().len();
        turn.with_engine(length, |(engine, on_device)| {
            on_device.write(0, text.bytes())?;
            self.work.on_gpu(worker, engine, on_device, length, place)
        })
    }

    fn finish(
        &self,
        worker: &mut W::Worker,
        taken: Taken<'_>,
        found: Option<W::Found>,
        turn: &Turn<'_, '_, Self>,
    ) -> Flow {
        let done = found.zip(taken.chunk.as_ref()).map(|(found, chunk)| {
            turn.count_on_gpu(taken.bytes, W::deferred(&found));
            self.work.finish(worker, found, chunk)
        });
        deliver(self.work, worker, taken, done, turn)
    }
}

impl<W: GpuRowWork> Stage for OnAny<'_, W> {
    type Worker = (W::Worker, Vec<u8>);
    /// With the chunk's text.
    type Engine = (W::Engine, Buffer<u8>);
    type Output = Output<W::Rows>;
    const BYTES_PER_BYTE: usize = W::BYTES_PER_BYTE + 1;
    const MOST_ENGINES: usize = W::MOST_ENGINES;

    fn source(&self) -> Option<&dyn Decoder> {
        Some(self.source)
    }

    fn worker(&self) -> Self::Worker {
        (self.work.worker(), Vec::new())
    }

    fn engine(&self, device: &Device, capacity: usize) -> gpu::Result<Self::Engine> {
        Ok((self.work.engine(device, capacity)?, Buffer::new(device, capacity + Feed::PADDING)?))
    }

    fn take_turn(
        &self,
        state: &mut Self::Worker,
        slot: &mut [u8],
        turn: &Turn<'_, '_, Self>,
    ) -> Flow {
        let (worker, spare) = state;
        if self.source.is_decoding()
            && let Some((taken, found)) =
                self.take_in_place(worker, spare, slot.len() - exec::SLOT_EXTRA, turn)
        {
            return self.finish(worker, taken, found, turn);
        }
        let Some(taken) = self.source.take(slot, spare) else {
            self.work.leave(worker);
            return Flow::Stop;
        };
        let found = taken.chunk.as_ref().and_then(|chunk| self.send_to_gpu(worker, chunk, turn));
        self.finish(worker, taken, found, turn)
    }
}
