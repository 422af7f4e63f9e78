//! Hands the numbered outputs of many threads to one thread, in order and in bounded memory.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// Senders wait apart by their numbers, so that a part that leaves wakes only the one that it makes room for.
/// If all woke, the receiver would wait for the lock behind them.
const WAITING_ROOMS: usize = 64;

struct Part<T> {
    output: T,
    /// Whether no other part has its number.
    is_last: bool,
}

struct State<T> {
    /// The number that is wanted next.
    next: u64,
    parts: BTreeMap<u64, Part<T>>,
    senders: usize,
    is_closed: bool,
}

impl<T> State<T> {
    fn is_ready(&self) -> bool {
        self.parts.contains_key(&self.next)
    }
}

pub(crate) struct OrderedQueue<T> {
    state: Mutex<State<T>>,
    /// How far a number may be ahead of the one that is wanted.
    window: u64,
    arrived: Condvar,
    left: [Condvar; WAITING_ROOMS],
}

/// A thread that may yet send. After its panic nothing more can come in order.
pub(crate) struct Sender<'a, T>(&'a OrderedQueue<T>);

impl<T> Drop for Sender<'_, T> {
    fn drop(&mut self) {
        self.0.state.lock().senders -= 1;
        if std::thread::panicking() {
            self.0.close();
        }
        self.0.arrived.notify_one();
    }
}

impl<T> OrderedQueue<T> {
    pub fn new(window: u64) -> Self {
        let state = State { next: 0, parts: BTreeMap::new(), senders: 0, is_closed: false };
        let left = [const { Condvar::new() }; WAITING_ROOMS];
        Self { state: state.into(), window, arrived: Condvar::new(), left }
    }

    fn room_of(&self, number: u64) -> &Condvar {
        &self.left[number as usize % WAITING_ROOMS]
    }

    /// Goes on to the next number, which lets one more into the window.
    fn advance(&self, state: &mut State<T>) {
        self.room_of(state.next.wrapping_add(self.window)).notify_all();
        state.next += 1;
    }

    pub fn sender(&self) -> Sender<'_, T> {
        self.state.lock().senders += 1;
        Sender(self)
    }

    /// Waits for room for a part of output `number`, and says whether more are wanted.
    pub fn send(&self, number: u64, output: T, is_last: bool) -> bool {
        let mut state = self.state.lock();
        self.room_of(number).wait_while(&mut state, |state| {
            let is_early = number >= state.next.saturating_add(self.window);
            !state.is_closed && (is_early || state.parts.contains_key(&number))
        });
        // An earlier number was skipped.
        if !state.is_closed && number >= state.next {
            state.parts.insert(number, Part { output, is_last });
        }
        if number == state.next {
            self.arrived.notify_one();
        }
        !state.is_closed
    }

    /// Waits for the next part, unless all senders have gone.
    pub fn receive(&self) -> Option<T> {
        self.arrived.wait_while(&mut self.state.lock(), |state| {
            state.senders > 0 && !state.is_closed && !state.is_ready()
        });
        self.try_receive()
    }

    /// The next part, if it is there.
    pub fn try_receive(&self) -> Option<T> {
        let mut state = self.state.lock();
        let next = state.next;
        let part = state.parts.remove(&next)?;
        if part.is_last {
            self.advance(&mut state);
        } else {
            self.room_of(next).notify_all();
        }
        Some(part.output)
    }

    /// Waits until the next part is there, but no longer than this.
    pub fn wait(&self, longest: Duration) {
        let mut state = self.state.lock();
        if !state.is_ready() && !state.is_closed {
            self.arrived.wait_for(&mut state, longest);
        }
    }

    /// Passes over the next number, whether its output has come or not.
    pub fn skip(&self) {
        let mut state = self.state.lock();
        let next = state.next;
        state.parts.remove(&next);
        self.advance(&mut state);
    }

    /// Says that no more outputs are wanted.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        for room in &self.left {
            room.notify_all();
        }
        self.arrived.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }
}
