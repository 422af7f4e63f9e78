//! One thread's own groups. They go to the shards when they outgrow the cache, unless there are so
//! few in all that the thread can keep them.

use exec::Tuning;
use expr::RowCache;

use crate::aggregate::groups::Groups;
use crate::aggregate::layout::ROWS_WORD;
use crate::aggregate::log::{Log, Sealed, VALUE_BYTES};
use crate::aggregate::shards::Shards;

/// When a full table has merged few rows, searching it is waste. It is then only a list for this
/// many fills.
const UNSEARCHED_FILLS: u32 = 30;
/// A table may outgrow its usual size this many times, if all of the job's groups fill half of that.
const MOST_GROWTH: usize = 16;

/// The held values of so many threads fit the job's share of memory.
const THREADS_TO_A_SHARE: usize = 64;

pub struct LocalTable {
    pub groups: Groups,
    /// For each held measure, the values of the rows in `groups`.
    pub logs: Vec<Log>,
    /// For each row of the block, the first word of its entry, or 0 if it does not count.
    pub starts: Vec<u32>,
    /// The starts of earlier rows, once keys have turned out to take long to build.
    pub cache: Option<RowCache>,
    /// How many rows went into the groups.
    pub rows: usize,
    /// How many entries have gone to the shards.
    pub flushed: usize,
    /// How many more times the table is filled without a search.
    unsearched: u32,
    /// The size at which the groups go to the shards, as a rule and now.
    usual_bytes: usize,
    flush_bytes: usize,
    /// How many rows' values it may hold.
    most_rows: usize,
}

impl LocalTable {
    pub fn new(shards: &Shards<'_>, tuning: &Tuning) -> Self {
        let plan = shards.plan;
        let log_bytes = shards.memory.share() / THREADS_TO_A_SHARE;
        Self {
            groups: Groups::new(plan, true),
            logs: plan.held.iter().map(|_| Log::default()).collect(),
            starts: Vec::new(),
            cache: None,
            rows: 0,
            flushed: 0,
            unsearched: 0,
            usual_bytes: tuning.thread_table_bytes,
            flush_bytes: tuning.thread_table_bytes,
            most_rows: log_bytes.checked_div(plan.held.len() * VALUE_BYTES).unwrap_or(usize::MAX),
        }
    }

    /// Whether a row looks for its key's entry. If not, it gets a new one.
    #[inline(always)]
    pub fn is_searched(&self) -> bool {
        self.unsearched == 0
    }

    pub fn is_full(&self) -> bool {
        self.groups.bytes() > self.flush_bytes || self.rows > self.most_rows
    }

    /// Counts each row of the block in its entry.
    #[inline(always)]
    pub fn count_rows(&mut self) {
        let words = self.groups.words_mut();
        self.starts.iter().for_each(|&start| words[(start + ROWS_WORD) as usize] += 1);
    }

    /// Moves the groups to the shards.
    pub fn flush(&mut self, shards: &Shards<'_>) {
        let Self { groups, logs, rows, unsearched, usual_bytes, flush_bytes, .. } = self;
        if groups.count() == 0 {
            return;
        }
        self.flushed += groups.count();
        let merged = shards.absorb(groups.entries());
        let all_bytes =
            shards.settled_count().map(|count| count * (groups.bytes() / groups.count()));
        let most = MOST_GROWTH * *usual_bytes;
        let all_fit = all_bytes.is_some_and(|bytes| 2 * bytes <= most);
        *flush_bytes = if all_fit { most } else { *usual_bytes };
        *unsearched = match *unsearched {
            _ if all_fit => 0,
            0 if 2 * *rows < 3 * groups.count() => UNSEARCHED_FILLS,
            left => left.saturating_sub(1),
        };
        if !logs.is_empty() {
            let logs = logs.iter_mut().map(std::mem::take).collect();
            shards.hold(Sealed { groups: merged, logs });
        }
        groups.clear();
        if let Some(cache) = &mut self.cache {
            cache.forget();
        }
        *rows = 0;
    }
}
