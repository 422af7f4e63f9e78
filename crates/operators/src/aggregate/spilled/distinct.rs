//! Distinct counts from saved fine groups. Those of one group of the answer lie in all shards, so each
//! step merges them into new shards by another key.

use column::{Kind, Result};
use exec::Memory;
use formats::input::Source;
use rayon::prelude::*;

use crate::aggregate::distinct::{
    absorb_by_first_keys, add_to_census, counted_text, identity, new_census, reading_of, shorten,
};
use crate::aggregate::groups::Groups;
use crate::aggregate::layout::HELD_DOUBLE;
use crate::aggregate::log::{Log, Sealed};
use crate::aggregate::plan::Plan;
use crate::aggregate::saved::SavedShard;
use crate::aggregate::shards::Shards;
use crate::aggregate::waves::each_wave;

/// A table that groups by the counted values too.
pub struct Fine<'a> {
    pub plan: &'a Plan,
    pub saved: &'a [SavedShard],
    /// How many cells come before the value in a key.
    pub keys: usize,
    pub memory: &'a Memory,
}

impl Fine<'_> {
    fn each(&self, mut visit: impl FnMut(&[Groups])) -> Result<()> {
        each_wave(self.plan, self.saved, self.memory, |wave| {
            visit(&wave.groups);
            Ok(())
        })
    }

    /// A table whose counts of rows are the `index`th distinct count of the job's `plan`.
    pub fn count(&self, plan: &Plan, index: usize, source: &Source) -> Result<Vec<SavedShard>> {
        let keys = self.keys;
        let new = new_census(plan, index, source);
        let mut census = new.clone();
        self.each(|fine| census = census.clone().merge(add_to_census(new.clone(), keys, fine)))?;
        let reading = reading_of(census, source);

        let counting = plan.for_counting_keys();
        let counts = Shards::new(&counting, self.memory);
        if reading.kind == Kind::Text {
            self.each(|fine| {
                counts.count_keys(fine, |key, coarse| {
                    shorten(keys, key, coarse);
                    counted_text(keys, key).is_some_and(|text| !reading.is_missing(text))
                });
            })?;
            return counts.into_saved();
        }
        // Several texts may have one value.
        let values = Shards::new(&counting, self.memory);
        self.each(|fine| {
            values.count_keys(fine, |key, by_value| {
                let present = counted_text(keys, key).filter(|text| !reading.is_missing(text));
                let Some(text) = present else { return false };
                shorten(keys, key, by_value);
                by_value.extend(identity(&reading, text));
                true
            });
        })?;
        values.into_each(|values| {
            counts.count_keys(values, |key, coarse| {
                shorten(keys, key, coarse);
                true
            });
        })?;
        counts.into_saved()
    }

    /// The groups of the answer, with their totals and their held values.
    pub fn roll_up(&self) -> Result<Vec<SavedShard>> {
        let coarse = Shards::new(self.plan, self.memory);
        each_wave(self.plan, self.saved, self.memory, |wave| {
            wave.shards.clone().into_par_iter().zip(&wave.numbers).try_for_each(
                |(shard, numbers)| {
                    let rolled_into = absorb_by_first_keys(self.keys, &wave.groups[shard], &coarse);
                    for held in 0..self.plan.held.len() {
                        for page in self.saved[shard].pages(held) {
                            let mut page = page.load()?;
                            // Each value gets an entry of its own, since a page has few of the shard's.
                            let mut groups = Vec::new();
                            for tag in &mut page.tags {
                                let number = numbers[(*tag & !HELD_DOUBLE) as usize - 1];
                                groups.push(rolled_into[number as usize - 1]);
                                *tag = groups.len() as u32 | *tag & HELD_DOUBLE;
                            }
                            let mut logs =
                                Vec::from_iter(self.plan.held.iter().map(|_| Log::default()));
                            logs[held].0.push(page);
                            coarse.hold(Sealed { groups, logs });
                        }
                    }
                    Ok(())
                },
            )
        })?;
        coarse.into_saved()
    }
}
