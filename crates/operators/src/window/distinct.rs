//! How many different values each frame has. One frame becomes the next by the few places in which they differ.

use column::Result;

use super::partitions::Frames;
use crate::Executor;
use crate::index::first_of_each;
use crate::keys::Key;
use crate::table::Column;

/// The values of some places.
struct Bag {
    key: Key,
    /// For each place, the first that has its value.
    firsts: Vec<u32>,
    /// For each of those, how often the bag has its value.
    repeats: Vec<u32>,
    distinct: i64,
}

impl Bag {
    fn add(&mut self, place: usize) {
        let repeats = &mut self.repeats[self.firsts[place] as usize];
        self.distinct += i64::from(*repeats == 0 && !self.key.is_null(place as u32));
        *repeats += 1;
    }

    fn remove(&mut self, place: usize) {
        let repeats = &mut self.repeats[self.firsts[place] as usize];
        *repeats -= 1;
        self.distinct -= i64::from(*repeats == 0 && !self.key.is_null(place as u32));
    }
}

/// The count for each place, from values that are in the window's order.
pub fn counts(executor: &Executor<'_>, values: &Column, frames: &Frames<'_>) -> Result<Vec<i64>> {
    let places = values.values.len();
    let key = Key::of(values)?;
    let firsts = first_of_each(executor, std::slice::from_ref(&key), places)?;
    let mut bag = Bag { key, firsts, repeats: vec![0; places], distinct: 0 };
    let mut held = 0..0;
    let mut counts = Vec::with_capacity(places);
    for frame in frames.map(|frame| frame) {
        // It grows to cover both frames before it shrinks, so it never loses what it lacks.
        (held.end..frame.end).chain(frame.start..held.start).for_each(|place| bag.add(place));
        (held.start..frame.start).chain(frame.end..held.end).for_each(|place| bag.remove(place));
        held = frame;
        counts.push(bag.distinct);
    }
    Ok(counts)
}
