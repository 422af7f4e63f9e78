//! Held values in pages of device memory. They leave it only
//! if it runs short.

use std::ops::Range;
use std::sync::Arc;

use gpu::{Buffer, Device, Error, Kernel, Lane, Result, Ring, StagingPool};
use rayon::prelude::*;
use select::{Selector, Values};

use super::store::MODULE;
use crate::aggregate::groups::Group;
use crate::aggregate::layout::*;
use crate::aggregate::log::{Log, Page, Sealed, VALUE_BYTES};
use crate::aggregate::plan::Plan;
use crate::aggregate::segments::Column;

/// How many of the host's values a thread sends at a time.
const SHARE_VALUES: usize = 1 << 17;
/// How many rows of a page a thread fetches at a time.
const FETCHED_ROWS: usize = 1 << 19;

/// Some of the host's values on their way to the GPU.
struct Share<'a> {
    tags: &'a [u32],
    words: &'a [i64],
    /// How many entries of other tables come before those that its tags name.
    entries_before: u32,
}

/// Sends shares to the start of two buffers, on the threads of the current pool, and counts their values.
fn send(
    shares: &[Share<'_>],
    lanes: &mut [Lane],
    tags: &Buffer<u32>,
    words: &Buffer<i64>,
) -> Result<usize> {
    let mut starts = vec![0];
    shares.iter().for_each(|share| starts.push(starts[starts.len() - 1] + share.tags.len()));
    let count = lanes.len();
    lanes.par_iter_mut().enumerate().try_for_each(|(number, lane)| {
        for (share, &start) in shares.iter().zip(&starts).skip(number).step_by(count) {
            let renumber = |tag| if tag == 0 { 0 } else { tag + share.entries_before };
            lane.send(tags, start, share.tags, renumber)?;
            lane.send(words, start, share.words, |word| word)?;
        }
        lane.settle()
    })?;
    Ok(starts[shares.len()])
}

/// Room for `capacity` rows of each held measure in turn, of which some are in use.
struct DevicePage {
    tags: Buffer<u32>,
    words: Buffer<i64>,
    rows: Range<usize>,
}

pub struct DeviceLogs {
    pub device: Device,
    /// Once the scan is over, its pinned memory carries the host's values.
    ring: Arc<Ring>,
    staging: StagingPool,
    held: Buffer<u32>,
    /// There is always one, and the last has the batch.
    pages: Vec<DevicePage>,
    capacity: usize,
    batch: Range<usize>,
    /// The group that each entry became, once they have been merged.
    pub groups: Vec<Group>,
}

impl DeviceLogs {
    /// Sets up for batches of at most `capacity` records.
    pub fn new(device: &Device, ring: Arc<Ring>, plan: &Plan, capacity: usize) -> Result<Self> {
        // Once the GPU has the values, the job would have to wait for these to compile.
        select::load_kernels(device)?;
        let held = Vec::from_iter(plan.held.iter().map(|held| plan.measures[held.measure].x));
        let mut logs = Self {
            device: device.clone(),
            ring,
            staging: StagingPool::new(device),
            held: Buffer::from_slice(device, &held)?,
            pages: Vec::new(),
            capacity,
            batch: 0..0,
            groups: Vec::new(),
        };
        logs.add_page().map(|()| logs)
    }

    fn add_page(&mut self) -> Result<()> {
        let values = self.held.len() * self.capacity;
        let tags = Buffer::zeroed(&self.device, values)?;
        let words = Buffer::new(&self.device, values)?;
        self.pages.push(DevicePage { tags, words, rows: 0..0 });
        Ok(())
    }

    /// Finds places for a batch's records. If it gives false, they are free only after a spill.
    pub fn start_batch(&mut self, records: usize) -> Result<bool> {
        assert!(records <= self.capacity);
        let fits = self.batch.end + records <= self.capacity;
        self.batch = if fits { self.batch.end..self.batch.end + records } else { 0..records };
        match if fits { Ok(()) } else { self.add_page() } {
            Err(Error::OutOfMemory(_)) => return Ok(false),
            added => added?,
        }
        self.pages.last_mut().expect("there is always one").rows.end = self.batch.end;
        Ok(true)
    }

    /// The places of the batch that was last started.
    pub fn holding(&self) -> Holding {
        let page = self.pages.last().expect("there is always one");
        Holding {
            held: self.held.pointer(),
            tags: page.tags.pointer_at(self.batch.start),
            words: page.words.pointer_at(self.batch.start),
            count: self.held.len() as u32,
            stride: self.capacity as u32,
        }
    }

    /// Where a page has one measure's values for some of its rows.
    fn places(&self, rows: &Range<usize>, held: usize) -> Range<usize> {
        held * self.capacity + rows.start..held * self.capacity + rows.end
    }

    fn page_bytes(&self) -> usize {
        self.held.len() * self.capacity * VALUE_BYTES
    }

    /// Whether its values may have to move to the host, and would then take more than so many bytes.
    pub fn may_outgrow(&self, host_bytes: usize) -> Result<bool> {
        let bytes = self.pages.len() * self.page_bytes();
        Ok(bytes > host_bytes && bytes > self.device.room()?)
    }

    /// The values of one measure in some rows of a page.
    fn fetch(&self, page: &DevicePage, rows: &Range<usize>, held: usize) -> Result<Page> {
        let places = self.places(rows, held);
        let mut tags = self.staging.fetch(&page.tags, places.clone())?;
        let mut words = self.staging.fetch(&page.words, places)?;
        let mut present = tags.iter().map(|&tag| tag != 0);
        words.retain(|_| present.next() == Some(true));
        tags.retain(|&tag| tag != 0);
        words.shrink_to_fit();
        tags.shrink_to_fit();
        Ok(Page { tags, words })
    }

    /// Moves all values to the host, about `most_bytes` at a time. The batch keeps its places, which are
    /// then empty. It runs on the threads of the current pool.
    pub fn spill(&mut self, most_bytes: usize, mut keep: impl FnMut(Sealed)) -> Result<()> {
        let piece_rows = FETCHED_ROWS.min(self.capacity);
        let mut pieces = Vec::new();
        for page in &self.pages {
            for start in page.rows.clone().step_by(piece_rows) {
                pieces.push((page, start..page.rows.end.min(start + piece_rows)));
            }
        }
        // Short logs let more threads place their values later. But each has a copy of the groups, which
        // should stay small beside those values.
        let pieces_in_a_log = (4 * self.groups.len()).div_ceil(piece_rows).max(1);
        let seal = |pieces: &[(&DevicePage, Range<usize>)]| {
            let log = |held| {
                let pages = pieces.par_iter().map(|(page, rows)| self.fetch(page, rows, held));
                pages.collect::<Result<_>>().map(Log)
            };
            let logs = (0..self.held.len()).map(log).collect::<Result<_>>()?;
            Ok(Sealed { groups: self.groups.clone(), logs })
        };
        let piece_bytes = piece_rows * self.held.len() * VALUE_BYTES;
        for wave in pieces.chunks((most_bytes / piece_bytes).max(1)) {
            let sealed: Vec<_> =
                wave.par_chunks(pieces_in_a_log).map(seal).collect::<Result<_>>()?;
            sealed.into_iter().for_each(&mut keep);
        }
        self.groups = Vec::new();
        self.pages.drain(..self.pages.len() - 1);
        let page = &mut self.pages[0];
        page.tags.zero(0..page.tags.len())?;
        page.rows = self.batch.clone();
        Ok(())
    }

    /// Selects from one measure's values here and on the host. They all stay as they are. It runs on the
    /// threads of the current pool.
    pub fn pick(&self, column: &Column<'_>, sealed: &[Sealed]) -> Result<Vec<i64>> {
        let device = &self.device;
        if u32::try_from(column.bounds.len()).is_err() {
            return Err(Error::OutOfMemory(8 * column.bounds.len()));
        }
        let kernel = Kernel::load(device, &MODULE, "place_values", PLACE_THREADS)?;
        let placed = Buffer::<i64>::new(device, column.count())?;
        let cursors = Buffer::<u64>::from_slice(device, bytemuck::cast_slice(&column.bounds))?;
        let place = |(tags, words): (&Buffer<u32>, &Buffer<i64>),
                     places: Range<usize>,
                     segments: &Buffer<u32>| {
            let arguments = PlaceArguments {
                tags: tags.pointer_at(places.start),
                words: words.pointer_at(places.start),
                segments: segments.pointer(),
                cursors: cursors.pointer(),
                placed: placed.pointer(),
                count: places.len() as u32,
                fractional: column.fractional.into(),
            };
            // SAFETY: tags name entries of the table that `segments` is for, and a group has as
            // many values as its segment has places, since both count the same rows.
            unsafe { kernel.launch(places.len().div_ceil(PLACE_THREADS as usize), &arguments) }
        };

        let sealed = Vec::from_iter(sealed.iter().filter(|sealed| !sealed.groups.is_empty()));
        let tables = [&self.groups].into_iter().chain(sealed.iter().map(|sealed| &sealed.groups));
        let tables = Vec::from_iter(tables);
        let entries: usize = tables.iter().map(|groups| groups.len()).sum();
        if entries >= HELD_DOUBLE as usize {
            return Err(Error::OutOfMemory(4 * entries));
        }
        let segments: Vec<_> = tables.par_iter().map(|groups| column.segments_of(groups)).collect();
        let segments = Buffer::from_slice(device, &segments.concat())?;
        if !self.groups.is_empty() {
            for page in &self.pages {
                place((&page.tags, &page.words), self.places(&page.rows, column.held), &segments)?;
            }
        }

        let mut shares = Vec::new();
        let mut entries_before = self.groups.len() as u32;
        for Sealed { groups, logs } in sealed {
            for Page { tags, words } in &logs[column.held].0 {
                let pairs = tags.chunks(SHARE_VALUES).zip(words.chunks(SHARE_VALUES));
                shares.extend(pairs.map(|(tags, words)| Share { tags, words, entries_before }));
            }
            entries_before += groups.len() as u32;
        }
        if !shares.is_empty() {
            // A wave takes a quarter of a page's memory.
            let waves = shares.chunks((self.capacity / SHARE_VALUES / 4).max(1));
            let values_of = |wave: &[Share<'_>]| wave.iter().map(|share| share.tags.len()).sum();
            let longest = waves.clone().map(values_of).max().unwrap_or(0);
            let tags = Buffer::new(device, longest)?;
            let words = Buffer::new(device, longest)?;
            let mut lanes = self.ring.idle_lanes()?;
            for wave in waves {
                let values = send(wave, &mut lanes, &tags, &words)?;
                place((&tags, &words), 0..values, &segments)?;
                // The next wave goes to the same buffers.
                device.synchronize()?;
            }
        }
        // SAFETY: the selector's launches come after those that fill the buffer, which outlives it.
        let values = unsafe { Values::on_gpu(bytemuck::cast(placed.pointer()), placed.len()) };
        column.select(&mut Selector::on_gpu(device), values)
    }
}
