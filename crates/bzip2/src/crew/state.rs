//! The tasks, the results, and the rules for who may take what. Nothing here waits.

use std::collections::VecDeque;
use std::io;
use std::time::Instant;

use gpu::{Error, Pace};

use super::alarm::Alarm;
use super::{Batch, Work};
use crate::{Job, SpareGpu};

/// A thread and its blocks in flight take up to 16 MB, so these keep a job under 2 GB.
const MOST_THREADS: usize = 96;
const MOST_THREADS_BESIDE_GPU: usize = 32;
/// The most input that unfinished tasks may hold.
const MOST_WEIGHT: usize = 384 << 20;
/// How many results the threads may have ready while those of a GPU go first.
const MOST_HELD: usize = 128;

pub enum Gpu {
    None,
    Asleep { spare: SpareGpu, alarm: Alarm, since: Instant },
    Waking,
    Working { batch: Batch, lanes: usize },
    Lost(Error),
}

struct Slot<Done> {
    done: Option<Done>,
    is_on_cpu: bool,
}

pub struct State<W: Work> {
    pub gpu: Gpu,
    /// Whether the GPU must do everything.
    is_gpu_only: bool,
    pub threads: usize,
    /// How many of them run.
    pub workers: usize,
    /// The tasks that nobody has taken. The last has the last slot.
    queue: VecDeque<W::Task>,
    queued_weight: usize,
    unfinished_weight: usize,
    /// Tasks that a GPU gave back, with their numbers. They go before the queue.
    returned: VecDeque<(u64, W::Task)>,
    /// A slot for each task from number `first` on.
    slots: VecDeque<Slot<W::Done>>,
    first: u64,
    held: usize,
    /// Whether the caller waits, so that no more tasks will come to fill a batch.
    pub is_awaited: bool,
    pub is_closed: bool,
    pub has_panicked: bool,
}

impl<W: Work> State<W> {
    pub fn new(job: &Job) -> Self {
        let threads = job.threads.clamp(1, MOST_THREADS);
        let asleep = |spare: SpareGpu| Gpu::Asleep {
            alarm: Alarm::new(threads, spare.is_open),
            spare,
            since: Instant::now(),
        };
        Self {
            gpu: job.spare_gpu.clone().map_or(Gpu::None, asleep),
            is_gpu_only: job.gpu.is_some(),
            threads,
            workers: 0,
            queue: VecDeque::new(),
            queued_weight: 0,
            unfinished_weight: 0,
            returned: VecDeque::new(),
            slots: VecDeque::new(),
            first: 0,
            held: 0,
            is_awaited: false,
            is_closed: false,
            has_panicked: false,
        }
    }

    /// Tells the alarm of a spare GPU, and what time it is, unless that has been woken.
    pub fn tell_alarm(&mut self, tell: impl FnOnce(&mut Alarm, f64)) {
        if let Gpu::Asleep { alarm, since, .. } = &mut self.gpu {
            tell(alarm, since.elapsed().as_secs_f64());
        }
    }

    pub fn is_asleep(&self) -> bool {
        matches!(self.gpu, Gpu::Asleep { .. })
    }

    /// The spare GPU, if that is now worth waking.
    pub fn gpu_to_wake(&mut self) -> Option<SpareGpu> {
        let Gpu::Asleep { spare, alarm, since } = &mut self.gpu else { return None };
        (!self.is_closed && alarm.rings(since.elapsed().as_secs_f64())).then(|| spare.clone())
    }

    /// Fails if nobody is left to do the tasks.
    pub fn check(&self) -> io::Result<()> {
        match &self.gpu {
            Gpu::Lost(error) if self.is_gpu_only => Err(io::Error::other(error.clone())),
            _ => Ok(()),
        }
    }

    /// How many workers there may be. Busy cores slow a GPU's start and its feeding.
    pub fn most_workers(&self) -> usize {
        match self.gpu {
            _ if self.is_gpu_only || self.threads == 1 => 0,
            Gpu::Waking => self.threads - Pace::resting(self.threads),
            Gpu::Working { .. } => self.threads.div_ceil(4).min(MOST_THREADS_BESIDE_GPU),
            _ => self.threads,
        }
    }

    /// Whether another worker would have a task. An only task is not worth one.
    pub fn needs_worker(&self) -> bool {
        self.slots.len() > 1 && self.workers < self.most_workers().min(self.slots.len())
    }

    pub fn needs_caller(&self) -> bool {
        self.workers == 0 && !matches!(self.gpu, Gpu::Working { .. })
    }

    pub fn window(&self) -> usize {
        let for_cpu = if self.threads == 1 { 1 } else { 2 * self.threads + 2 };
        match self.gpu {
            Gpu::Working { batch, lanes } => (lanes + 1) * batch.tasks + 4 * self.most_workers(),
            _ => for_cpu,
        }
    }

    pub fn has_tasks(&self) -> bool {
        !self.slots.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.slots.len() >= self.window() || self.unfinished_weight >= MOST_WEIGHT
    }

    pub fn is_ready(&self) -> bool {
        self.slots.front().is_some_and(|slot| slot.done.is_some())
    }

    pub fn push(&mut self, task: W::Task) {
        self.queued_weight += W::weight(&task);
        self.unfinished_weight += W::weight(&task);
        self.queue.push_back(task);
        self.slots.push_back(Slot { done: None, is_on_cpu: false });
    }

    /// Removes the oldest slot, and its task if that has not begun.
    pub fn pop(&mut self) -> Option<W::Done> {
        if self.is_first_queued() {
            self.unfinished_weight -= self.take().map_or(0, |(_, task)| W::weight(&task));
        }
        let slot = self.slots.pop_front()?;
        self.first += 1;
        self.held -= usize::from(slot.is_on_cpu);
        slot.done
    }

    pub fn is_first_queued(&self) -> bool {
        self.next_number() == Some(self.first)
    }

    fn next_number(&self) -> Option<u64> {
        let queued = || self.first + (self.slots.len() - self.queue.len()) as u64;
        let returned = self.returned.front().map(|&(number, _)| number);
        returned.or_else(|| (!self.queue.is_empty()).then(queued))
    }

    fn take(&mut self) -> Option<(u64, W::Task)> {
        let number = self.next_number()?;
        self.returned.pop_front().or_else(|| {
            let task = self.queue.pop_front()?;
            self.queued_weight -= W::weight(&task);
            Some((number, task))
        })
    }

    pub fn has_task_for_cpu(&self) -> bool {
        let has_room = self.held < MOST_HELD.max(2 * self.most_workers() + 2);
        self.next_number()
            .is_some_and(|number| has_room || !self.returned.is_empty() || number == self.first)
    }

    pub fn take_for_cpu(&mut self) -> Option<(u64, W::Task)> {
        let (number, task) = self.has_task_for_cpu().then(|| self.take())??;
        self.slots[(number - self.first) as usize].is_on_cpu = true;
        self.held += 1;
        Some((number, task))
    }

    pub fn has_full_batch(&self) -> bool {
        let Gpu::Working { batch, .. } = self.gpu else { return false };
        self.queue.len() >= batch.tasks || self.queued_weight >= batch.weight
    }

    pub fn has_batch(&self) -> bool {
        self.has_full_batch() || self.is_awaited && !self.queue.is_empty()
    }

    /// Consecutive tasks and the first one's number. Only a lone task can be heavier than a batch.
    pub fn take_batch(&mut self, batch: Batch) -> (u64, Vec<W::Task>) {
        let (number, mut weight) = (self.next_number().unwrap_or(self.first), 0);
        let fits = |task: &&W::Task| {
            weight += W::weight(task);
            weight <= batch.weight
        };
        let count = self.queue.iter().take(batch.tasks).take_while(fits).count().max(1);
        (number, (0..count).filter_map(|_| self.take()).map(|(_, task)| task).collect())
    }

    pub fn finish(&mut self, number: u64, weight: usize, done: W::Done) {
        self.unfinished_weight -= weight;
        if let Some(index) = number.checked_sub(self.first) {
            self.slots[index as usize].done = Some(done);
        }
    }

    /// Takes back a task that a GPU could not do.
    pub fn give_back(&mut self, number: u64, task: W::Task) {
        if number < self.first {
            self.unfinished_weight -= W::weight(&task);
        } else {
            let place = self.returned.partition_point(|&(other, _)| other < number);
            self.returned.insert(place, (number, task));
        }
    }
}
