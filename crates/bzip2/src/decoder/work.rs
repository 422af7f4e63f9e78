//! What a task queue does with a candidate.

use gpu::Device;

use super::Candidate;
use crate::Fault;
use crate::cpu::{BlockDecoder, Decoded};
use crate::gpu::{BatchDecoder, Resident};
use exec::{BatchSize, TaskKind};

pub enum Tried {
    OnCpu(Result<Decoded, Fault>),
    OnGpu(Result<Resident, Fault>),
}

pub struct Decoding {
    pub span_bytes: usize,
    pub batch_blocks: usize,
}

impl TaskKind for Decoding {
    type Task = Candidate;
    type Done = Tried;
    type Scratch = BlockDecoder;
    type Lane = BatchDecoder;

    fn lanes(&self) -> (usize, usize) {
        let (lanes, blocks) = BatchDecoder::LANES;
        (lanes, blocks.min(self.batch_blocks))
    }

    fn batch(&self, tasks: usize) -> BatchSize {
        BatchDecoder::batch(tasks, self.span_bytes)
    }

    fn weight(candidate: &Candidate) -> usize {
        candidate.distance
    }

    fn on_cpu(decoder: &mut BlockDecoder, candidate: &Candidate) -> Tried {
        Tried::OnCpu(decoder.decode(candidate.bits()))
    }

    fn lane(&self, device: &Device, batch: BatchSize) -> gpu::Result<BatchDecoder> {
        BatchDecoder::new(device, batch, self.span_bytes)
    }

    fn on_gpu(decoder: &mut BatchDecoder, candidates: &[Candidate]) -> gpu::Result<Vec<Tried>> {
        Ok(decoder.decode(candidates)?.into_iter().map(Tried::OnGpu).collect())
    }

    fn rest(decoder: &mut BatchDecoder) {
        decoder.rest();
    }
}
