//! Makes the host's entries of groups that the GPU has added up, so that one code finishes all groups.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use column::rank::word_of;
use column::{Number, Result, write_value};
use exec::{Job, Report, ThreadPool};
use expr::layout::KIND_DOUBLE;
use formats::input::Source;
use rayon::prelude::*;
use resident::{Column, Gpu, Meaning, RowNumbers};

use super::totals::{Content, GroupColumns};
use crate::Answer;
use crate::aggregate::answer::{AllGroups, Columns, Totals};
use crate::aggregate::groups::Groups;
use crate::aggregate::home::Home;
use crate::aggregate::layout::ROWS_WORD;
use crate::aggregate::plan::{Outline, Plan};
use crate::aggregate::{key, segments, totals};

/// How many groups a thread makes at a time.
const SHARD_GROUPS: usize = 1 << 14;

/// A column on the host: texts, or words of a kind of number.
struct Values {
    array: ArrayRef,
    kind: u32,
}

impl Values {
    fn of(column: &Column) -> resident::Result<Self> {
        let meaning = column.meaning();
        let column =
            if meaning == Meaning::Text { column.clone() } else { column.as_type(DataType::Int64) };
        Ok(Self { array: column.download(0..column.row_count())?, kind: meaning.kind() })
    }

    fn words(&self) -> &[i64] {
        self.array.as_primitive::<Int64Type>().values()
    }

    fn number(&self, word: i64) -> Number {
        match self.kind {
            KIND_DOUBLE => Number::stored(f64::from_bits(word as u64)),
            kind => Number { bits: word, kind },
        }
    }
}

/// The columns of some groups, on the host.
pub(super) struct Fetched {
    count: usize,
    all_count: usize,
    columns: BTreeMap<Content, Values>,
    homes: Vec<Home>,
    /// As [`Totals`] has them.
    picked: Vec<Vec<i64>>,
}

impl Fetched {
    /// It runs on the threads of the current pool.
    pub fn new(
        gpu: &Gpu,
        groups: GroupColumns,
        plan: &Plan,
        outline: &Outline,
    ) -> resident::Result<Self> {
        let GroupColumns { count, all_count, columns, homes, sorted } = groups;
        let fetch = |(content, column): (Content, Column)| Ok((content, Values::of(&column)?));
        let columns = columns.into_par_iter().map(fetch).collect::<resident::Result<_>>()?;
        let mut fetched = Self { count, all_count, columns, homes, picked: Vec::new() };
        for (held, sorted) in plan.held.iter().zip(sorted) {
            let mut places = Vec::new();
            let mut start = 0;
            let mut ranks = vec![0; 2 * held.ranks.len()];
            for (&rows, &present) in fetched.rows().iter().zip(fetched.present(held.measure)) {
                segments::choose(&held.ranks, present as u64, &mut ranks);
                let place = |rank: &u64| {
                    if present == 0 { resident::layout::GAP } else { (start + rank) as u32 }
                };
                places.extend(ranks.iter().map(place));
                start += rows as u64;
            }
            let values =
                Values::of(&sorted.take(gpu, &RowNumbers::new(gpu.send(&places)?, true))?)?;
            let is_fractional = outline.fractional[plan.measures[held.measure].x as usize];
            let words =
                values.words().iter().map(|&word| word_of(values.number(word), is_fractional));
            fetched.picked.push(words.collect());
        }
        Ok(fetched)
    }

    fn rows(&self) -> &[i64] {
        self.columns[&Content::Rows].words()
    }

    fn present(&self, measure: usize) -> &[i64] {
        self.columns.get(&Content::Present(measure)).map_or(self.rows(), Values::words)
    }

    /// A table with a range of the groups, which have only their keys so far.
    fn with_keys(&self, plan: &Plan, outline: &Outline, groups: Range<usize>) -> Groups {
        let keys =
            Vec::from_iter((0..outline.keys.len()).map(|key| &self.columns[&Content::Key(key)]));
        let mut shard = Groups::new(plan, false);
        let mut words = Vec::new();
        let mut spelled = Vec::new();
        for group in groups {
            words.clear();
            for (values, key) in keys.iter().zip(&outline.keys) {
                let text = match values.array.as_string_view_opt() {
                    _ if values.array.is_null(group) => None,
                    Some(texts) => Some(texts.value(group).as_bytes()),
                    None => {
                        spelled.clear();
                        write_value(
                            values.number(values.words()[group]),
                            key.kind(),
                            true,
                            &mut spelled,
                        );
                        Some(&spelled[..])
                    }
                };
                key::push_text(text, &mut words);
            }
            words.resize(words.len().max(2), 0);
            // Nothing seeks these groups, so they need no hash.
            shard.append(0, &words);
        }
        shard
    }

    fn shard(&self, plan: &Plan, outline: &Outline, groups: Range<usize>) -> Groups {
        let mut shard = self.with_keys(plan, outline, groups.clone());
        let numbered = || (1..).zip(groups.clone());
        let mut set = |words: &[i64], put: &dyn Fn(&mut [u64], i64)| {
            numbered().for_each(|(number, group)| put(shard.entry_mut(number), words[group]));
        };
        set(self.rows(), &|entry, rows| entry[ROWS_WORD as usize] = rows as u64);
        for (index, measure) in plan.measures.iter().enumerate() {
            let doubles_word = measure.doubles_word(&plan.homes);
            set(self.present(index), &|entry, present| {
                entry[measure.missing as usize] = entry[ROWS_WORD as usize] - present as u64;
                doubles_word.into_iter().for_each(|word| entry[word] = (present > 0).into());
            });
        }
        for (&content, values) in &self.columns {
            match content {
                Content::Limb(measure, part, limb) => {
                    let measure = &plan.measures[measure];
                    let first = measure.words[part as usize] as usize;
                    let width = totals::width(part, measure.has_doubles(&plan.homes)) as usize;
                    let skipped = limb / 2;
                    let shift = 32 * (limb % 2) as u32;
                    set(values.words(), &|entry, total| {
                        let words = &mut entry[first + skipped..first + width];
                        totals::add(words, &totals::shifted(total.into(), shift));
                    });
                }
                Content::Extreme(measure, part) => {
                    let word = plan.measures[measure].words[part as usize] as usize;
                    set(values.words(), &|entry, extreme| entry[word] = extreme as u64);
                }
                _ => {}
            }
        }
        for (index, &(_, part)) in plan.text_extremes.iter().enumerate() {
            let texts = self.columns[&Content::Text(index)].array.as_string_view();
            for (number, group) in numbered().filter(|&(_, group)| texts.is_valid(group)) {
                shard.reach_text(number, index, part, texts.value(group).as_bytes());
            }
        }
        shard
    }

    /// Chooses and orders the groups, as after any other scan.
    pub fn finish(
        mut self,
        mut plan: Plan,
        outline: Outline,
        source: &Source,
        job: &Job,
        pool: &Arc<ThreadPool>,
        report: Report,
    ) -> Result<Answer> {
        let began = Instant::now();
        plan.keys.truncate(outline.keys.len());
        plan.move_to(std::mem::take(&mut self.homes));
        let firsts = (0..self.count.max(1)).into_par_iter().step_by(SHARD_GROUPS);
        let shard =
            |first: usize| self.shard(&plan, &outline, first..self.count.min(first + SHARD_GROUPS));
        let shards = pool.install(|| firsts.map(shard).collect());

        let seen = vec![0; plan.arguments.len()];
        let counts = |index| {
            self.columns[&Content::Distinct(index)].words().iter().map(|&count| count as u64)
        };
        let distinct = (0..plan.distinct.len()).map(|index| counts(index).collect()).collect();
        let mut totals = Totals::new(Arc::new(plan), &outline, shards, &seen);
        totals.distinct = distinct;
        totals.picked = self.picked;
        let all = AllGroups { left_out: self.all_count - self.count, ..AllGroups::of(totals) };

        let earlier = report.notices.len();
        let columns = pool.install(|| Columns::new(&all, outline, source, &job.memory))?;
        let mut answer = columns.into_answer(all, source, &job.memory, pool.clone(), report)?;
        answer.report.notices.splice(earlier..earlier, source.notices());
        answer.report.phases.push(("sort", began.elapsed()));
        Ok(answer)
    }
}
