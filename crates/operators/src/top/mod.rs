//! The rows with the largest or smallest values, in the whole input or in each group.
//!
//! The best records so far are kept as bytes (`best`), and only the winners are ever
//! converted. A row is dropped at once unless it beats the last of those. The `gpu` drops such rows
//! from a chunk, as far as it knows the groups' `floors` or finds them among the chunk's own `contenders`.
//! The `cpu` ranks the rest by their `scores`.

mod best;
mod contenders;
mod cpu;
mod floors;
mod gpu;
mod layout;
mod ranking;
mod scores;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use ::gpu::{Buffer, Device};
use parking_lot::Mutex;
use rayon::prelude::*;

use self::best::{Best, Candidate};
use self::cpu::Ranker;
use self::floors::FloorTable;
use self::gpu::Sieve;
use column::{Batch, Fault, Result, Rows};
use exec::{Job, Report, Tuning, thread_pool};
use expr::LeftOut;
use formats::input::{Chunk, Excerpt, Failure, Place, Source};
use formats::output::{Prepared, Sink};
use formats::stages::{GpuRowWork, Outcome, RowWork, run_on_any};

use crate::project::Projection;
use crate::project::cpu::Converter;
pub use ranking::{FirstRows, Ranking, Top};

/// How many winners a thread converts at a time.
const PIECE_ROWS: usize = 4096;

struct Contest<'a> {
    plan: &'a Projection,
    ranking: &'a Ranking,
    source: &'a Source,
    tuning: &'a Tuning,
    best: Best,
    /// It is made with the first engine, if there are groups.
    floors: Mutex<Option<FloorTable>>,
    /// A place in each part.
    parts: Mutex<BTreeMap<usize, Place>>,
}

impl Contest<'_> {
    /// Offers a chunk's records, or only those that are listed.
    fn rank(
        &self,
        ranker: &mut Ranker<'_>,
        chunk: &Chunk<'_>,
        listed: Option<&Listed>,
    ) -> Outcome<()> {
        self.parts.lock().entry(chunk.place.spot().part).or_insert_with(|| chunk.place.clone());
        let (left_out, fault) = ranker.add(chunk, listed, &self.best);
        ((), left_out, fault)
    }
}

impl<'a> RowWork for Contest<'a> {
    type Worker = Ranker<'a>;
    type Rows = ();

    fn worker(&self) -> Ranker<'a> {
        Ranker::new(self.plan, self.ranking, self.tuning)
    }

    fn on_cpu(
        &self,
        ranker: &mut Ranker<'a>,
        chunk: &Chunk<'_>,
        _: impl FnMut(()) -> bool,
    ) -> Outcome<()> {
        self.rank(ranker, chunk, None)
    }
}

impl<'a> GpuRowWork for Contest<'a> {
    type Engine = Sieve;
    /// The records that the CPU must rank, and the count of blank rows.
    type Found = (Vec<Range<usize>>, u64);
    const BYTES_PER_BYTE: usize = Sieve::BYTES_PER_BYTE;
    /// They share one stream. The threads of any more would wait for it, when they could rank chunks themselves.
    const MOST_ENGINES: usize = 3;

    /// It can drop no row of a group before it has that group's floor.
    fn learns(&self) -> bool {
        !self.ranking.keys.is_empty()
    }

    fn engine(&self, device: &Device, capacity: usize) -> ::gpu::Result<Sieve> {
        let table = &mut *self.floors.lock();
        if table.is_none() && !self.ranking.keys.is_empty() {
            *table = Some(FloorTable::new(device, self.source.size())?);
        }
        let floors = table.as_ref().map_or_else(bytemuck::Zeroable::zeroed, FloorTable::floors);
        Sieve::new(device, self.plan, self.ranking, floors, capacity)
    }

    fn on_gpu(
        &self,
        ranker: &mut Ranker<'a>,
        sieve: &mut Sieve,
        text: &Buffer<u8>,
        length: usize,
        place: &Place,
    ) -> ::gpu::Result<Option<Self::Found>> {
        if let Some(table) = &mut *self.floors.lock() {
            table.raise(&ranker.take_floors())?;
        }
        sieve.sift(text, length, place, self.best.bound_from(place.spot()))
    }

    fn deferred(found: &Self::Found) -> usize {
        let (listed, _) = found;
        listed.len()
    }

    fn finish(
        &self,
        ranker: &mut Ranker<'a>,
        found: Self::Found,
        chunk: &Chunk<'_>,
    ) -> Outcome<()> {
        let (listed, blank) = found;
        let ((), left_out, fault) = self.rank(ranker, chunk, Some(&listed));
        ((), LeftOut { blank, ..left_out }, fault)
    }
}

/// Records of a chunk, without their line ends.
type Listed = [Range<usize>];

/// Finds the best rows, and gives them to the sink.
pub fn run(
    job: &Job,
    plan: &Projection,
    ranking: &Ranking,
    source: &Source,
    sink: &mut Sink<'_>,
) -> Result<(Report, LeftOut)> {
    let best = Best::new(ranking.rows);
    let (floors, parts) = Default::default();
    let tuning = &job.tuning;
    let contest = Contest { plan, ranking, source, tuning, best, floors, parts };
    let mut all = LeftOut::default();
    let mut report = run_on_any(job, source, &contest, plan.programs.cpu_only, |output| {
        all += output.left_out;
        Failure::check(output.failure)
    })?;

    let pool = thread_pool(report.threads)?;
    let parts = contest.parts.into_inner();
    let scanned = Instant::now();
    let winners = pool.install(|| contest.best.into_winners(ranking.keys.len()));
    report.phases.push(("sort", scanned.elapsed()));
    let sorted = Instant::now();
    if ranking.keys.is_empty() && ranking.drops_missing() && winners.len() < ranking.rows {
        let found = match winners.len() {
            0 => "no row has".into(),
            1 => "only 1 row has".into(),
            count => format!("only {count} rows have"),
        };
        report.notices.push(format!("K is {}, but {found} a value", ranking.rows));
    }
    let pieces = winners.chunk_by(|a, b| a.rank.spot().part == b.rank.spot().part);
    let pieces = Vec::from_iter(pieces.flat_map(|run| run.chunks(PIECE_ROWS)));
    for wave in pieces.chunks(4 * pool.current_num_threads()) {
        let convert = |converter: &mut Converter<'_>, piece: &&[Candidate]| {
            convert(converter, piece, &parts[&piece[0].rank.spot().part])
        };
        let converted: Vec<_> = pool.install(|| {
            wave.par_iter().map_init(|| Converter::new(plan, tuning), convert).collect()
        });
        for (rows, failure) in converted {
            rows.into_iter().try_for_each(|rows| sink.push(rows))?;
            if let Some(failure) = failure
                && sink.wants_more()
            {
                return Err(failure.into_error());
            }
        }
    }
    report.phases.push(("write", sorted.elapsed()));
    Ok((report, all))
}

/// Converts winners of one part as far as the first bad one.
fn convert(
    converter: &mut Converter<'_>,
    winners: &[Candidate],
    part: &Place,
) -> (Vec<Prepared>, Option<Failure>) {
    let records = winners.iter().map(|one| &*one.record);
    let mut all = Vec::new();
    let mut convert = |rows: Rows<'_>| {
        let (last, _, fault) = converter.convert((&rows, &part.part.shape), |rows| {
            all.push(rows);
            true
        });
        all.push(last);
        fault
    };
    // Each fault comes with its winner, and its offset in that one's record.
    let fault = match &part.part.fields {
        Some(fields) => {
            let batch = Batch::of_records(fields, records);
            convert(Rows::Batches(Box::new(batch))).map(|fault| ((fault.offset, 0), fault))
        }
        None => {
            let excerpt = Excerpt::new(records);
            convert(Rows::Text(excerpt.text())).map(|fault| (excerpt.locate(fault.offset), fault))
        }
    };
    let failure = fault.map(|((index, offset), fault)| {
        let Candidate { rank, record } = &winners[index];
        Failure::in_chunk(&part.at(rank.spot()), record, Fault { offset, ..fault })
    });
    (all, failure)
}
