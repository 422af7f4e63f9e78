//! One thread's ranking. It remembers what a row must beat in each of the first groups that it
//! meets, and goes to the shared records only with a row that does.

use std::cmp::Reverse;

use column::{Block, Cause, CellBuffer, Cells, Fault, Kind, Rows};
use exec::Tuning;
use expr::layout::Span;
use expr::{Evaluator, LeftOut, Walker};
use formats::input::{Chunk, Excerpt, Spot};
use formats::output::OutputType;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::Listed;
use super::best::{Best, EMPTY_TEXT, Hopeful, Key, Rank};
use super::layout::{CELL_CLOSE, Floor};
use super::ranking::Ranking;
use super::scores::Scores;
use crate::project::Projection;

/// About how many groups a thread remembers.
const REMEMBERED: usize = 1 << 12;
/// The most floors that it holds for the GPU, which may have been lost.
const UNSENT_FLOORS: usize = 1 << 16;

pub struct Ranker<'a> {
    walker: Walker,
    rows: Scratch<'a>,
}

struct Scratch<'a> {
    plan: &'a Projection,
    ranking: &'a Ranking,
    evaluator: Evaluator,
    keys: Vec<CellBuffer>,
    spare: CellBuffer,
    /// The value, and those that settle ties.
    values: Vec<Scores>,
    /// A group's last rank when it was last seen. It can only have risen since.
    lasts: HashTable<(Key, Rank)>,
    /// The rows of this chunk that beat it, and their keys.
    hopeful: Vec<Hopeful>,
    built: Vec<u8>,
    /// Where the keys of a block's rows start among those, and where the last ends.
    key_ends: Vec<usize>,
    /// The floors that it has learnt and the GPU has not, once there is a GPU to tell.
    floors: Option<Vec<Floor>>,
}

impl<'a> Ranker<'a> {
    pub fn new(plan: &'a Projection, ranking: &'a Ranking, tuning: &Tuning) -> Self {
        let keys = ranking.keys.iter().map(|_| CellBuffer::default()).collect();
        let evaluator = Evaluator::new(&plan.programs);
        let values = ranking.criteria.iter().map(|_| Scores::default()).collect();
        let rows = Scratch {
            plan,
            ranking,
            evaluator,
            keys,
            spare: CellBuffer::default(),
            values,
            lasts: HashTable::new(),
            hopeful: Vec::new(),
            built: Vec::new(),
            key_ends: Vec::new(),
            floors: None,
        };
        Self { walker: Walker::new(tuning.vectors, tuning.block_bytes, tuning.shortcuts), rows }
    }

    /// The floors that it has learnt since the last call, or at first all that it remembers.
    pub fn take_floors(&mut self) -> Vec<Floor> {
        let Scratch { lasts, floors, .. } = &mut self.rows;
        let remembered = || lasts.iter().filter_map(|(key, last)| Floor::new(key, last)).collect();
        floors.replace(Vec::new()).unwrap_or_else(remembered)
    }

    /// Offers a chunk's records, or only those that are listed, as far as the first bad one.
    pub fn add(
        &mut self,
        chunk: &Chunk<'_>,
        listed: Option<&Listed>,
        best: &Best,
    ) -> (LeftOut, Option<Fault>) {
        let (Some(text), place) = (chunk.rows.text(), &chunk.place) else {
            return self.add_typed(chunk, best);
        };
        let excerpt = listed
            .map(|listed| Excerpt::new(listed.iter().map(|record| &text.bytes()[record.clone()])));
        let walked = excerpt.as_ref().map_or(text, Excerpt::text);
        let in_chunk = |offset| match listed.zip(excerpt.as_ref()) {
            Some((listed, excerpt)) => {
                let (index, within) = excerpt.locate(offset);
                listed[index].start + within
            }
            None => offset,
        };
        let mut reached = (0, place.spot());
        let mut spot_of = |offset| {
            let offset = in_chunk(offset);
            reached = (offset, place.spot_after(reached.1, &text.bytes()[reached.0..offset]));
            reached.1
        };
        let plan = self.rows.plan;
        let rows = &mut self.rows;
        let outcome = self.walker.walk(
            (&Rows::Text(walked), &place.part.shape),
            &plan.programs,
            plan.skip_bad,
            &mut |block| {
                rows.filter(block);
                while !rows.add(block, place.spot(), &mut spot_of, best) {}
                true
            },
        );
        rows.offer(walked.bytes(), best);
        let fault = outcome.err().map(|fault| Fault { offset: in_chunk(fault.offset), ..fault });
        (std::mem::take(&mut self.walker.left_out), fault)
    }

    /// The same for typed rows. A chunk of them is long, so each block's rows are offered at once.
    fn add_typed(&mut self, chunk: &Chunk<'_>, best: &Best) -> (LeftOut, Option<Fault>) {
        let plan = self.rows.plan;
        let rows = &mut self.rows;
        let place = &chunk.place;
        let mut records = Vec::new();
        let outcome =
            self.walker.walk(chunk.shaped(), &plan.programs, plan.skip_bad, &mut |block| {
                rows.filter(block);
                while !rows.add(block, place.spot(), &mut |row| place.spot_of_row(row), best) {}
                let Some((batch, _)) = block.batch() else { return true };
                if rows.hopeful.is_empty() {
                    return true;
                }
                let index = |row: &Hopeful| (row.record.start - batch.first_row) as u32;
                let indices = rows.hopeful.iter().map(index).collect();
                let mut hopeful = rows.hopeful.iter_mut();
                records.clear();
                batch.write_records(indices, |record| {
                    let row = hopeful.next().expect("a record for each row");
                    row.record = records.len()..records.len() + record.len();
                    records.extend_from_slice(record);
                });
                rows.offer(&records, best);
                true
            });
        (std::mem::take(&mut self.walker.left_out), outcome.err())
    }
}

/// Appends the key of each of so many rows, if there are keys.
fn build_keys(keys: &[Cells<'_>], rows: usize, built: &mut Vec<u8>, ends: &mut Vec<usize>) {
    const WINDOW: usize = 16;
    ends.clear();
    ends.push(built.len());
    if keys.is_empty() {
        return;
    }
    for row in 0..rows {
        for cells in keys {
            let cell = cells.get(row);
            if cell.is_empty() && cells.empty_texts().binary_search(&(row as u32)).is_ok() {
                built.extend_from_slice(EMPTY_TEXT);
            } else if cell.len() <= WINDOW {
                // A copy of constant length needs no call.
                let end = built.len() + cell.len();
                built.extend_from_slice(cells.window::<WINDOW>(row, 0));
                built.truncate(end);
            } else {
                built.extend_from_slice(cell);
            }
            built.push(CELL_CLOSE);
        }
        ends.push(built.len());
    }
}

impl Scratch<'_> {
    /// Has all rows prove the types that were presumed, and keeps those that pass the filter.
    fn filter(&mut self, block: &mut Block<'_>) {
        let programs = &self.plan.programs;
        for &check in &programs.checks {
            block.report_bad(self.evaluator.run(programs, check, block));
        }
        self.evaluator.filter(programs, self.plan.filter, block);
    }

    /// Notes the hopeful rows of a block, which lies no earlier than `start`. If some are bad,
    /// it only takes those out, and gives false.
    fn add(
        &mut self,
        block: &mut Block<'_>,
        start: Spot,
        spot_of: &mut impl FnMut(usize) -> Spot,
        best: &Best,
    ) -> bool {
        let Self {
            plan,
            ranking,
            evaluator,
            keys,
            spare,
            values,
            lasts,
            hopeful,
            built,
            key_ends,
            floors,
        } = self;
        for (scores, &criterion) in values.iter_mut().zip(&ranking.criteria) {
            scores.evaluate(evaluator, &plan.programs, criterion, block);
        }
        let mut texts = |program: Span, buffer, block: &mut Block<'_>| {
            block.report_bad(evaluator.run(&plan.programs, program, block));
            let cells = CellBuffer::hold(buffer, evaluator.texts());
            for row in cells.rows_not_utf8() {
                block.report(row, plan.programs.first_slot(program), Cause::NotUtf8);
            }
            cells
        };
        let keys = Vec::from_iter(
            ranking.keys.iter().zip(keys).map(|(&key, buffer)| texts(key, buffer, block)),
        );
        // A row that would be left out as it is written must not take another's place.
        if plan.skip_bad {
            let outputs = plan.outputs.iter().zip(&plan.types);
            let computed =
                outputs.filter(|(_, output_type)| matches!(output_type, OutputType::Own(_)));
            for (output, _) in computed {
                block.report_bad(evaluator.run(&plan.programs, output.program, block));
                if output.kind == Kind::Text {
                    for row in spare.hold(evaluator.texts()).rows_not_utf8() {
                        block.report(row, plan.programs.first_slot(output.program), Cause::NotUtf8);
                    }
                }
            }
        }
        if block.drop_bad_rows(plan.skip_bad) {
            return false;
        }

        // All keys are built before any is read, since a load would wait for the small stores that made it.
        build_keys(&keys, values[0].all.len(), built, key_ends);
        let last_of =
            |hash, key: &[u8]| lasts.find(hash, |(known, _)| **known == *key).map(|(_, last)| last);
        let mut hash = best.hash(&[]);
        let mut last = last_of(hash, &[]);
        let has_rest = ranking.has_rest();
        let score_of_missing = ranking.criteria[0].score_of_missing();
        for (row, &score) in values[0].all.iter().enumerate() {
            let Some(score) = score.or(score_of_missing) else { continue };
            let mut key = 0..0;
            if !keys.is_empty() {
                key = key_ends[row]..key_ends[row + 1];
                hash = best.hash(&built[key.clone()]);
                last = last_of(hash, &built[key.clone()]);
            }
            if last.is_none_or(|last| last.may_lose_to(score, start)) {
                let record = block.record(row);
                let asks = last.is_some() || lasts.len() < REMEMBERED || floors.is_some();
                let rest = has_rest.then(|| {
                    let mut bytes = Vec::new();
                    for (scores, &criterion) in values.iter().zip(&ranking.criteria) {
                        scores.write(row, criterion, &mut bytes);
                    }
                    bytes.into()
                });
                let rank = Rank { score, rest, place: Reverse(spot_of(record.start)) };
                hopeful.push(Hopeful { hash, key, rank, record, asks });
            }
        }
        built.truncate(hopeful.last().map_or(0, |last| last.key.end));
        true
    }

    /// Offers the hopeful rows, whose records lie in `text`.
    fn offer(&mut self, text: &[u8], best: &Best) {
        let Self { ranking, lasts, hopeful, built, floors, .. } = self;
        // Where values rise, each row would otherwise displace the one before it.
        if ranking.keys.is_empty() && hopeful.len() > ranking.rows {
            hopeful.select_nth_unstable_by(ranking.rows, |a, b| b.rank.cmp(&a.rank));
            hopeful.truncate(ranking.rows);
        }
        best.offer(hopeful, built, text, |row, last| {
            let key = &built[row.key.clone()];
            if let Some(floors) = floors.as_mut().filter(|floors| floors.len() < UNSENT_FLOORS) {
                floors.extend(Floor::new(key, last));
            }
            let has_room = lasts.len() < REMEMBERED;
            match lasts.entry(row.hash, |(known, _)| **known == *key, |(known, _)| best.hash(known))
            {
                Entry::Occupied(mut known) => known.get_mut().1 = last.clone(),
                Entry::Vacant(place) if has_room => drop(place.insert((key.into(), last.clone()))),
                Entry::Vacant(_) => {}
            }
        });
        hopeful.clear();
        built.clear();
    }
}
