//! The tasks whose results have yet to be taken, and the rules for who may do which. Nothing here
//! waits.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use super::kind::{BatchSize, TaskKind};

/// How many results the threads may have ready while those of a GPU go first. It is more than twice
/// the most threads.
const MOST_HELD: usize = 200;
/// The same while a GPU works.
const MOST_HELD_BESIDE_GPU: usize = 128;

pub struct Pending<K: TaskKind> {
    /// The numbers of the tasks whose results have yet to be taken.
    pub numbers: Range<u64>,
    /// Those that nobody has begun, in order.
    queue: VecDeque<(u64, K::Task)>,
    queued_weight: usize,
    pub unfinished_weight: usize,
    /// Those that a thread has begun or done.
    on_cpu: BTreeSet<u64>,
    /// How many threads work on the CPU, and how many are lanes.
    pub workers: usize,
    pub lanes: usize,
    /// Whether full batches are sure to come.
    pub is_long: bool,
    /// Whether the owner waits, so that no more tasks will come to fill a batch.
    pub is_awaited: bool,
    pub is_closed: bool,
}

impl<K: TaskKind> Pending<K> {
    pub fn new() -> Self {
        Self {
            numbers: 0..0,
            queue: VecDeque::new(),
            queued_weight: 0,
            unfinished_weight: 0,
            on_cpu: BTreeSet::new(),
            workers: 0,
            lanes: 0,
            is_long: false,
            is_awaited: false,
            is_closed: false,
        }
    }

    pub fn len(&self) -> usize {
        (self.numbers.end - self.numbers.start) as usize
    }

    pub fn push(&mut self, task: K::Task) {
        self.queued_weight += K::weight(&task);
        self.unfinished_weight += K::weight(&task);
        self.queue.push_back((self.numbers.end, task));
        self.numbers.end += 1;
    }

    /// Forgets the oldest task, which then need not run.
    pub fn pop(&mut self) {
        if self.is_first_queued() {
            self.unfinished_weight -= self.take().map_or(0, |(_, task)| K::weight(&task));
        }
        self.on_cpu.remove(&self.numbers.start);
        self.numbers.start += 1;
    }

    pub fn is_first_queued(&self) -> bool {
        self.queue.front().is_some_and(|(number, _)| *number == self.numbers.start)
    }

    fn take(&mut self) -> Option<(u64, K::Task)> {
        let (number, task) = self.queue.pop_front()?;
        self.queued_weight -= K::weight(&task);
        Some((number, task))
    }

    pub fn has_task_for_cpu(&self) -> bool {
        let most_held = if self.lanes > 0 { MOST_HELD_BESIDE_GPU } else { MOST_HELD };
        self.is_first_queued() || !self.queue.is_empty() && self.on_cpu.len() < most_held
    }

    pub fn take_for_cpu(&mut self) -> Option<(u64, K::Task)> {
        if !self.has_task_for_cpu() {
            return None;
        }
        let (number, task) = self.take()?;
        self.on_cpu.insert(number);
        Some((number, task))
    }

    pub fn has_full_batch(&self, batch: BatchSize) -> bool {
        self.queue.len() >= batch.tasks || self.queued_weight >= batch.weight
    }

    pub fn has_batch(&self, batch: BatchSize) -> bool {
        self.has_full_batch(batch) || self.is_awaited && !self.queue.is_empty()
    }

    /// The next tasks, and their numbers. Only a lone task can be heavier than a batch.
    pub fn take_batch(&mut self, batch: BatchSize) -> (Vec<u64>, Vec<K::Task>) {
        let mut weight = 0;
        let fits = |(_, task): &&(u64, K::Task)| {
            weight += K::weight(task);
            weight <= batch.weight
        };
        let count = self.queue.iter().take(batch.tasks).take_while(fits).count().max(1);
        (0..count).filter_map(|_| self.take()).unzip()
    }

    /// Takes back a task that a GPU could not do.
    pub fn give_back(&mut self, number: u64, task: K::Task) {
        if number < self.numbers.start {
            self.unfinished_weight -= K::weight(&task);
            return;
        }
        self.queued_weight += K::weight(&task);
        let place = self.queue.partition_point(|(other, _)| *other < number);
        self.queue.insert(place, (number, task));
    }
}
