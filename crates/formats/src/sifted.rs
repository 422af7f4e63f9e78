//! The stage of work that only the CPU can do, on the records that the GPU has not filtered out.

use column::{Fault, Result, Rows};
use exec::{Flow, Job, Report, Stage, Turn, run_in_order};
use expr::sifting::{Sifted, Sifter, Sifting};
use gpu::{Buffer, Device, Feed};

use crate::input::{Chunk, Excerpt, Source};
use crate::stages::{Outcome, Output, RowWork, deliver};

/// Runs work that filters its rows, and passes its outputs to `consume` in order. The work sees copies
/// of records, so it must not depend on their places.
pub fn run_sifted<W: RowWork>(
    job: &Job,
    source: &Source,
    sifting: &Sifting,
    work: &W,
    consume: impl FnMut(Output<W::Rows>) -> Result<Flow>,
) -> Result<Report> {
    run_in_order(job, &AfterSifting { source, sifting, work }, source.demand(), consume)
}

struct AfterSifting<'a, W> {
    source: &'a Source,
    sifting: &'a Sifting,
    work: &'a W,
}

impl<W: RowWork> AfterSifting<'_, W> {
    /// Works on what the GPU leaves of a chunk, if there is a GPU and that is little.
    fn sift(
        &self,
        worker: &mut W::Worker,
        chunk: &Chunk<'_>,
        turn: &Turn<'_, '_, Self>,
        send: impl FnMut(W::Rows) -> bool,
    ) -> Option<(Outcome<W::Rows>, usize)> {
        let text = chunk.rows.text()?.bytes();
        let Sifted { records, blank_rows } =
            turn.with_engine(text.len(), |(sifter, on_device)| {
                on_device.write(0, text)?;
                sifter.sift(on_device, text.len(), &chunk.place.part.shape)
            })?;

        let excerpt = Excerpt::new(records.iter().map(|record| &text[record.clone()]));
        let left = Chunk { rows: Rows::Text(excerpt.text()), place: chunk.place.clone() };
        let (rows, mut left_out, fault) = self.work.on_cpu(worker, &left, send);
        left_out.blank += blank_rows;
        let in_chunk = |fault: Fault| {
            let (index, within) = excerpt.locate(fault.offset);
            Fault { offset: records[index].start + within, ..fault }
        };
        Some(((rows, left_out, fault.map(in_chunk)), records.len()))
    }
}

impl<W: RowWork> Stage for AfterSifting<'_, W> {
    type Worker = (W::Worker, Vec<u8>);
    /// With the chunk's text.
    type Engine = (Sifter, Buffer<u8>);
    type Output = Output<W::Rows>;
    const BYTES_PER_BYTE: usize = Sifter::BYTES_PER_BYTE + 1;

    fn worker(&self) -> Self::Worker {
        (self.work.worker(), Vec::new())
    }

    fn engine(&self, device: &Device, capacity: usize) -> gpu::Result<Self::Engine> {
        // On a stream of its own, its kernels overlap the copies and the kernels of the others.
        let sifter = Sifter::new(&device.fork()?, self.sifting, capacity)?;
        Ok((sifter, Buffer::new(device, capacity + Feed::PADDING)?))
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
        let send = |rows| turn.send(taken.number, Output::early(rows), false) == Flow::Continue;
        let sifted = taken.chunk.as_ref().and_then(|chunk| self.sift(worker, chunk, turn, send));
        let done = sifted.map(|(outcome, left)| {
            turn.count_on_gpu(taken.bytes, left);
            outcome
        });
        deliver(self.work, worker, taken, done, turn)
    }
}
