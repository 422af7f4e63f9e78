//! The rows with the largest or smallest values, in the whole input or in each group.
//!
//! The best records so far are kept as they are written (`best`), and only the winners are ever
//! converted. A row is dropped at once unless it beats the last of those. The `gpu` drops such rows
//! from a chunk, as far as it knows the groups' `floors`, and the `cpu` ranks the rest.

mod best;
mod cpu;
mod floors;
mod gpu;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use ::gpu::Device;
use parking_lot::Mutex;
use rayon::prelude::*;
use table::cpu::LeftOut;
use table::input::{Chunk, Failure, Place, Source, Taken};
use table::job::{Job, Report, Stage, Tuning, Turn, run_in_order, thread_pool};
use table::output::{Prepared, Sink};
use table::{Result, Text};

use self::best::{Best, Candidate};
use self::cpu::Ranker;
use self::floors::FloorTable;
use self::gpu::Sieve;
use crate::cpu::Converter;
use crate::plan::{Plan, Ranking};

/// How many winners a thread converts at a time.
const PIECE_ROWS: usize = 4096;

struct Contest<'a> {
    plan: &'a Plan,
    ranking: &'a Ranking,
    source: &'a Source,
    tuning: &'a Tuning,
    best: Best,
    /// It is made with the first engine, if there are groups.
    floors: Mutex<Option<FloorTable>>,
    /// A place in each part.
    parts: Mutex<BTreeMap<usize, Place>>,
}

impl<'a> Stage for Contest<'a> {
    type Worker = (Ranker<'a>, Vec<u8>);
    type Engine = Sieve;
    type Parcel = (LeftOut, Option<Failure>);
    const BYTES_PER_BYTE: usize = Sieve::BYTES_PER_BYTE;

    fn source(&self) -> Option<&Source> {
        Some(self.source)
    }

    fn worker(&self) -> Self::Worker {
        (Ranker::new(self.plan, self.ranking, self.tuning), Vec::new())
    }

    fn engine(&self, device: &Device, capacity: usize) -> ::gpu::Result<Sieve> {
        let table = &mut *self.floors.lock();
        if table.is_none() && !self.ranking.keys.is_empty() {
            *table = Some(FloorTable::new(device, self.source.size())?);
        }
        let floors = table.as_ref().map_or_else(bytemuck::Zeroable::zeroed, FloorTable::floors);
        Sieve::new(device, (self.plan, self.ranking), floors, capacity)
    }

    fn take_turn(
        &self,
        (ranker, spare): &mut Self::Worker,
        slot: &mut [u8],
        turn: &Turn<'_, Self>,
    ) -> bool {
        let Some(Taken { chunk, failure, bytes, number }) = self.source.take(slot, spare) else {
            return false;
        };
        let Some(chunk) = chunk else {
            turn.count_empty(bytes);
            return turn.send(number, (LeftOut::default(), failure), true);
        };
        let (began, Chunk { text, place }) = (Instant::now(), &chunk);
        self.parts.lock().entry(place.spot().part).or_insert_with(|| place.clone());
        let sift = |sieve: &mut Sieve| {
            if let Some(table) = &mut *self.floors.lock() {
                table.raise(&ranker.take_floors())?;
            }
            sieve.sift(&chunk, self.best.bound_from(place.spot()))
        };
        let (left_out, fault) = match turn.on_gpu((text.bytes().len(), bytes), sift) {
            Some((listed, blank)) => {
                turn.count_deferred(listed.len());
                let (left_out, fault) = ranker.add(&chunk, Some(&listed), &self.best);
                (LeftOut { blank, ..left_out }, fault)
            }
            None => {
                let added = ranker.add(&chunk, None, &self.best);
                turn.count_on_cpu(bytes, began.elapsed());
                added
            }
        };
        let failure = fault.map(|fault| Failure::in_chunk(place, text.bytes(), fault)).or(failure);
        turn.send(number, (left_out, failure), true)
    }
}

/// Copies records one after another, and gives where each starts.
fn join<'a>(records: impl Iterator<Item = &'a [u8]>, text: &mut Vec<u8>) -> Vec<usize> {
    let add = |record: &[u8]| {
        text.extend_from_slice(record);
        text.push(b'\n');
        text.len() - record.len() - 1
    };
    records.map(add).collect()
}

/// Which of the records that start at these offsets holds `offset`, and how far into it that is.
fn locate(starts: &[usize], offset: usize) -> (usize, usize) {
    let index = starts.partition_point(|&start| start <= offset) - 1;
    (index, offset - starts[index])
}

/// Records of a chunk, without their line ends.
type Listed = [Range<usize>];

/// Finds the best rows, and gives them to the sink.
pub fn run(
    job: &Job<'_>,
    (plan, ranking): (&Plan, &Ranking),
    source: &Source,
    sink: &mut Sink<'_>,
) -> Result<(Report, LeftOut)> {
    let (best, (floors, parts), tuning) =
        (Best::new(ranking.rows), Default::default(), &job.tuning);
    let (contest, mut all) =
        (Contest { plan, ranking, source, tuning, best, floors, parts }, LeftOut::default());
    let cpu_only = plan.programs.cpu_only;
    let mut report =
        run_in_order(job, &contest, (source.size(), cpu_only), |(left_out, failure)| {
            all += left_out;
            failure.map_or(Ok(true), |failure| Err(failure.into_error()))
        })?;

    let (pool, parts) = (thread_pool(report.threads)?, contest.parts.into_inner());
    let scanned = Instant::now();
    let winners = pool.install(|| contest.best.into_winners(ranking.keys.len()));
    report.phases.push(("sort", scanned.elapsed()));
    let sorted = Instant::now();
    if ranking.keys.is_empty() && winners.len() < ranking.rows {
        let found = match winners.len() {
            0 => "no row has".into(),
            1 => "only 1 row has".into(),
            count => format!("only {count} rows have"),
        };
        report.notices.push(format!("K is {}, but {found} a value", ranking.rows));
    }
    if winners.iter().any(|winner| winner.rank.is_past_int64(ranking.flip)) {
        report.notices.push("values past int64 are ranked as their nearest doubles".into());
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
            if let Some(failure) = failure.filter(|_| sink.wants_more()) {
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
    let (mut text, mut all) = (Vec::new(), Vec::new());
    let starts = join(winners.iter().map(|winner| &*winner.record), &mut text);
    let (last, _, fault) = converter.convert((Text::pad(&mut text), &part.part.shape), |rows| {
        all.push(rows);
        true
    });
    all.push(last);
    let failure = fault.map(|mut fault| {
        let index;
        (index, fault.offset) = locate(&starts, fault.offset);
        Failure::in_chunk(&part.at(winners[index].rank.spot()), &winners[index].record, fault)
    });
    (all, failure)
}
