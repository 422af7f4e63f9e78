//! Builds long lists on the threads of the current pool. Rayon's own `collect` joins the parts of a list
//! of unknown length on one thread, which then takes most of the time.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

/// How many rows a thread takes at a time.
const SHARE: usize = 1 << 14;

/// So many rows, in stretches of `size`.
pub fn shares(rows: usize, size: usize) -> impl IndexedParallelIterator<Item = Range<usize>> {
    (0..rows).into_par_iter().step_by(size).map(move |start| start..rows.min(start + size))
}

/// Divides items into stretches of these lengths.
pub fn split<'a, T>(mut items: &'a mut [T], lengths: &[usize]) -> Vec<&'a mut [T]> {
    lengths.iter().map(|&length| items.split_off_mut(..length).expect("it fits")).collect()
}

/// Divides memory among parts that have so many items for each range. It gives each part its room in each
/// range, and the lengths of the ranges.
pub fn rooms_for<'a, T>(
    mut out: &'a mut [T],
    counts: &[Vec<usize>],
) -> (Vec<Vec<&'a mut [T]>>, Vec<usize>) {
    let mut lengths = vec![0; counts.first().map_or(0, Vec::len)];
    let mut rooms = Vec::from_iter(counts.iter().map(|_| Vec::with_capacity(lengths.len())));
    for (range, length) in lengths.iter_mut().enumerate() {
        for (counts, rooms) in counts.iter().zip(&mut rooms) {
            rooms.push(out.split_off_mut(..counts[range]).expect("it fits"));
            *length += counts[range];
        }
    }
    (rooms, lengths)
}

/// The items of parts that have these lengths, end to end. `items_of` gives those of a part by its number.
pub fn try_chain<T: Send, I: IntoIterator<Item = T>, E: Send>(
    lengths: &[usize],
    items_of: impl Fn(usize) -> Result<I, E> + Sync,
) -> Result<Vec<T>, E> {
    let total = lengths.iter().sum();
    let mut all = Vec::with_capacity(total);
    let rooms = split(all.spare_capacity_mut(), lengths);
    rooms.into_par_iter().enumerate().try_for_each(|(part, room)| {
        let mut written = 0;
        for (place, item) in room.iter_mut().zip(items_of(part)?) {
            place.write(item);
            written += 1;
        }
        assert_eq!(written, room.len(), "a part has its length");
        Ok(())
    })?;
    // SAFETY: the rooms cover so many items, and each was filled.
    unsafe { all.set_len(total) };
    Ok(all)
}

/// Lists of rows, end to end.
pub fn concatenate(parts: &[impl AsRef<[u32]> + Sync]) -> Vec<u32> {
    // One long part is work for several threads.
    let pieces = Vec::from_iter(parts.iter().flat_map(|part| part.as_ref().chunks(SHARE)));
    concatenate_pieces(&pieces)
}

fn concatenate_pieces(pieces: &[&[u32]]) -> Vec<u32> {
    let lengths = Vec::from_iter(pieces.iter().map(|piece| piece.len()));
    let Ok(all) = try_chain(&lengths, |at| Ok::<_, Infallible>(pieces[at].iter().copied()));
    all
}

/// The numbers that `pick` gives for each share of so many rows, end to end.
pub fn picked(rows: usize, pick: &(dyn Fn(Range<usize>) -> Vec<u32> + Sync)) -> Vec<u32> {
    concatenate(&Vec::from_par_iter(shares(rows, SHARE).map(pick)))
}

/// Those of so many rows that pass a test, in order.
pub fn rows_where(rows: usize, passes: impl Fn(u32) -> bool + Sync) -> Vec<u32> {
    picked(rows, &|share| {
        (share.start as u32..share.end as u32).filter(|&row| passes(row)).collect()
    })
}

/// For each of so many rows, whether it is listed. Any greater number in the list is left out.
pub fn marks(listed: &[u32], rows: usize) -> Vec<bool> {
    let unmarked = (0..rows).into_par_iter().with_min_len(SHARE).map(|_| AtomicBool::new(false));
    let marks = Vec::from_par_iter(unmarked);
    listed.par_chunks(SHARE).for_each(|share| {
        for mark in share.iter().filter_map(|&row| marks.get(row as usize)) {
            // Threads that all wrote the mark of one busy row would wait for each other.
            if !mark.load(Relaxed) {
                mark.store(true, Relaxed);
            }
        }
    });
    marks.into_iter().map(AtomicBool::into_inner).collect()
}
