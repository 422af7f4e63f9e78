//! Each chunk goes to a device, and what comes of them to the sink in order.

use column::Result;
use exec::{Flow, Job, Report, Tuning};
use expr::LeftOut;
use formats::input::{Chunk, Failure, Place, Source};
use formats::output::{Prepared, Sink};
use formats::sifted::run_sifted;
use formats::stages::{GpuRowWork, Outcome, Output, RowWork, run_on_any};
use gpu::{Buffer, Device};

use super::cpu::Converter;
use super::gpu::{Built, GpuConverter};
use super::projection::Projection;
use crate::offload::crowds_the_gpu;

struct Conversion<'a> {
    plan: &'a Projection,
    tuning: &'a Tuning,
}

impl<'a> RowWork for Conversion<'a> {
    type Worker = Converter<'a>;
    type Rows = Prepared;

    fn worker(&self) -> Converter<'a> {
        Converter::new(self.plan, self.tuning)
    }

    fn on_cpu(
        &self,
        converter: &mut Converter<'a>,
        chunk: &Chunk<'_>,
        send: impl FnMut(Prepared) -> bool,
    ) -> Outcome<Prepared> {
        converter.convert(chunk.shaped(), send)
    }
}

impl<'a> GpuRowWork for Conversion<'a> {
    type Engine = GpuConverter<'a>;
    type Found = (Built, LeftOut);
    const BYTES_PER_BYTE: usize = GpuConverter::BYTES_PER_BYTE;

    fn engine(&self, device: &Device, capacity: usize) -> gpu::Result<GpuConverter<'a>> {
        // On a stream of its own, its kernels overlap the copies and the kernels of the others.
        GpuConverter::new(&device.fork()?, self.plan, capacity)
    }

    fn on_gpu(
        &self,
        _: &mut Converter<'a>,
        engine: &mut GpuConverter<'a>,
        text: &Buffer<u8>,
        length: usize,
        place: &Place,
    ) -> gpu::Result<Option<Self::Found>> {
        engine.convert(text, length, &place.part.shape)
    }

    fn finish(
        &self,
        _: &mut Converter<'a>,
        found: Self::Found,
        _: &Chunk<'_>,
    ) -> Outcome<Prepared> {
        let (built, left_out) = found;
        let rows = match built {
            Built::Lines(lines) => Prepared::Text(lines),
            Built::Columns(piece) => self.plan.prepare(piece),
        };
        (rows, left_out, None)
    }
}

/// Gives all rows to the sink, as they come.
pub fn stream(
    job: &Job,
    plan: &Projection,
    source: &Source,
    sink: &mut Sink<'_>,
) -> Result<(Report, LeftOut)> {
    let conversion = Conversion { plan, tuning: &job.tuning };
    let mut left_out = LeftOut::default();
    let consume = |output: Output<Prepared>| {
        if let Some(rows) = output.rows {
            sink.push(rows)?;
        }
        left_out.blank += output.left_out.blank;
        if plan.skip_bad {
            left_out.bad += output.left_out.bad;
        }
        // Rows past the limit do not count, and neither do their faults.
        if !sink.wants_more() {
            return Ok(Flow::Stop);
        }
        Failure::check(output.failure)
    };
    let crowding = crowds_the_gpu(job, &plan.programs);
    let report = match (plan.programs.cpu_only, source.sifting()) {
        _ if crowding.is_some() => run_on_any(job, source, &conversion, crowding, consume)?,
        (Some(_), Some(sifting)) => run_sifted(job, source, sifting, &conversion, consume)?,
        (cause, _) => run_on_any(job, source, &conversion, cause, consume)?,
    };
    Ok((report, left_out))
}
