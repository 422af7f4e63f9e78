//! The host side of `kernels/top/top.cu`.

use std::ops::Range;

use column::Kind;
use expr::gpu::Reader;
use expr::layout::Span;
use formats::input::Place;
use gpu::{Buffer, Device, Kernel, Module, Result};

use super::layout::{BestArguments, Bound, Floors, RankedValue, TOP_BLOCKS, TOP_THREADS};
use super::ranking::{Criterion, Ranking};
use crate::project::Projection;

pub static MODULE: Module = gpu::module!("top/top");

/// The kernel and the memory for one chunk at a time.
pub struct Sieve {
    kernel: Kernel<BestArguments>,
    reader: Reader,
    counts: Buffer<u32>,
    listed: Buffer<Span>,
    _key_slots: Buffer<u32>,
    _values: Buffer<RankedValue>,
    arguments: BestArguments,
    blocks: usize,
}

impl AsMut<Reader> for Sieve {
    fn as_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }
}

impl Sieve {
    /// How many bytes of device memory it takes for each byte of a chunk, rounded up.
    pub const BYTES_PER_BYTE: usize = Reader::BYTES_PER_BYTE + 2;

    /// Sets up for chunks of at most `capacity` bytes.
    pub fn new(
        device: &Device,
        plan: &Projection,
        ranking: &Ranking,
        floors: Floors,
        capacity: usize,
    ) -> Result<Self> {
        let slot = |&key: &Span| plan.programs.plain_slot(key).expect("other keys are for the CPU");
        let key_slots =
            Buffer::from_slice(device, &Vec::from_iter(ranking.keys.iter().map(slot).chain([0])))?;
        let ranked = |&Criterion { value, flip, missing, .. }: &Criterion| RankedValue {
            program: value.program,
            flip,
            is_text: (value.kind == Kind::Text).into(),
            missing,
        };
        let values =
            Buffer::from_slice(device, &Vec::from_iter(ranking.criteria.iter().map(ranked)))?;
        let counts = Buffer::new(device, 2)?;
        let listed = Buffer::new(device, capacity / 64 + 1)?;
        let arguments = BestArguments {
            counts: counts.pointer(),
            listed: listed.pointer(),
            filter: plan.filter,
            values: values.pointer(),
            value_count: values.len() as u64,
            key_slots: key_slots.pointer(),
            key_count: ranking.keys.len() as u32,
            floors,
            room: listed.len() as u32,
            ..bytemuck::Zeroable::zeroed()
        };
        Ok(Self {
            kernel: Kernel::load(device, &MODULE, "list_best", TOP_THREADS)?,
            reader: Reader::new(device, &plan.programs, capacity)?,
            counts,
            listed,
            _key_slots: key_slots,
            _values: values,
            arguments,
            blocks: (device.info().multiprocessors * TOP_BLOCKS) as usize,
        })
    }

    /// The records that reach `bound`, or their groups' floors, or are hard or bad, in order, and the count of blank rows.
    /// If there are too many it gives nothing.
    pub fn sift(
        &mut self,
        text: &Buffer<u8>,
        length: usize,
        place: &Place,
        bound: Bound,
    ) -> Result<Option<(Vec<Range<usize>>, u64)>> {
        self.counts.zero(0..2)?;
        let table = self.reader.scan(text, length, &place.part.shape)?;
        let blocks = self.blocks.min(length.div_ceil(16 * TOP_THREADS as usize));
        let spot = place.spot().rough_order();
        // SAFETY: the table is this chunk's, the counts were just zeroed, and the room is the list's.
        // The floors last as long as the job.
        unsafe {
            self.kernel.launch(blocks, &BestArguments { table, bound, spot, ..self.arguments })?
        };
        let counts = self.counts.to_vec(0..2)?;
        if counts[0] > self.arguments.room {
            return Ok(None);
        }
        let mut spans = self.listed.to_vec(0..counts[0] as usize)?;
        spans.sort_unstable_by_key(|span| span.start);
        let range = |span: Span| span.start as usize..(span.start + span.length) as usize;
        Ok(Some((spans.into_iter().map(range).collect(), counts[1].into())))
    }
}
