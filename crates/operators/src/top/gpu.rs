//! The host side of `kernels/top/top.cu`.

use std::ops::Range;

use column::Kind;
use expr::gpu::Reader;
use expr::layout::Span;
use formats::input::Place;
use gpu::{Buffer, Device, Kernel, Result};

use super::best::has_exact_word;
use super::contenders::{Contenders, Cutoff};
use super::floors::MODULE;
use super::layout::{
    BestArguments, Bound, Floors, RankedValue, SlotFloor, TOP_BLOCKS, TOP_THREADS,
};
use super::ranking::{Criterion, Ranking};
use crate::project::Projection;

/// A list that takes more than one in so many of its places is worth a selection.
const CROWDED: u32 = 8;
/// A chunk gets no more, since ties can keep its list as long as it was.
const MOST_SELECTIONS: usize = 4;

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
    contenders: Contenders,
    /// How many rows a group keeps.
    rows: usize,
    has_rest: bool,
    /// How many crowded lists have come since a selection last gained anything.
    crowded_lists: usize,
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
        let contenders = Contenders::new(device, listed.len())?;
        let arguments = BestArguments {
            counts: counts.pointer(),
            listed: listed.pointer(),
            standings: contenders.standings(),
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
            contenders,
            rows: ranking.rows,
            has_rest: ranking.has_rest(),
            crowded_lists: 0,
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
        let table = self.reader.scan(text, length, &place.part.shape)?;
        let spot = place.spot().rough_order();
        let mut arguments = BestArguments { table, bound, spot, ..self.arguments };
        let mut counts = self.list(length, &arguments)?;
        // A list that overflows has any of the records, so a selection among those may leave a crowd.
        for _ in 0..MOST_SELECTIONS {
            if !self.raise_by_selection(counts[0], &mut arguments)? {
                break;
            }
            let had_room = counts[0] <= arguments.room;
            counts = self.list(length, &arguments)?;
            if had_room {
                break;
            }
        }
        if counts[0] > self.arguments.room {
            return Ok(None);
        }
        let mut spans = self.listed.to_vec(0..counts[0] as usize)?;
        spans.sort_unstable_by_key(|span| span.start);
        let range = |span: Span| span.start as usize..(span.start + span.length) as usize;
        Ok(Some((spans.into_iter().map(range).collect(), counts[1].into())))
    }

    /// Lists the records of the chunk that was last scanned, and gives the counts.
    fn list(&mut self, length: usize, arguments: &BestArguments) -> Result<Vec<u32>> {
        self.counts.zero(0..2)?;
        let blocks = self.blocks.min(length.div_ceil(16 * TOP_THREADS as usize));
        // SAFETY: the table is this chunk's, the counts were just zeroed, and the room is the list's.
        // The floors last as long as the job.
        unsafe { self.kernel.launch(blocks, arguments)? };
        self.counts.to_vec(0..2)
    }

    /// If so many listed records are a crowd, it raises the floors or the bound to the last of their best.
    /// It says whether it has.
    fn raise_by_selection(&mut self, listed: u32, arguments: &mut BestArguments) -> Result<bool> {
        let count = listed.min(arguments.room) as usize;
        if listed <= arguments.room / CROWDED || count <= self.rows {
            return Ok(false);
        }
        // After a selection in vain, it waits twice as long for each next one.
        self.crowded_lists += 1;
        if !self.crowded_lists.is_power_of_two() {
            return Ok(false);
        }
        let cutoffs = self.contenders.cutoffs(count, self.rows)?;
        let Some(first) = cutoffs.first() else { return Ok(false) };
        self.crowded_lists = 0;

        if arguments.key_count == 0 {
            if first.word > arguments.bound.word {
                arguments.bound = Bound { word: first.word, ..bytemuck::Zeroable::zeroed() };
            }
            return Ok(true);
        }
        let floor_of = |&Cutoff { group, word }: &Cutoff| {
            let is_only_value = !self.has_rest && has_exact_word(word);
            let since = if is_only_value { arguments.spot } else { u64::MAX };
            SlotFloor { slot: group.into(), word: (word ^ i64::MIN) as u64, since }
        };
        let floors = Vec::from_iter(cutoffs.iter().map(floor_of));
        // SAFETY: the kernel has found those slots, and the floors last as long as the job.
        unsafe { arguments.floors.raise_slots(self.counts.device(), &floors)? };
        Ok(true)
    }
}
