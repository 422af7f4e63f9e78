//! Hands what many threads make of numbered chunks to one thread, in order and in bounded memory.

use std::collections::BTreeMap;

use parking_lot::{Condvar, Mutex};

struct State<T> {
    /// The chunk whose parcel is wanted next.
    next: u64,
    /// Each parcel with whether it is its chunk's last.
    parcels: BTreeMap<u64, (T, bool)>,
    senders: usize,
    closed: bool,
}

pub(super) struct Ordered<T> {
    state: Mutex<State<T>>,
    window: u64,
    arrived: Condvar,
    left: Condvar,
}

/// Runs a function when it is dropped, so also on a panic.
pub(super) struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl<T> Ordered<T> {
    pub fn new(senders: usize) -> Self {
        let state = State { next: 0, parcels: BTreeMap::new(), senders, closed: false }.into();
        Self { state, window: 2 * senders as u64, arrived: Condvar::new(), left: Condvar::new() }
    }

    /// Waits for room for a parcel of chunk `number`, and says whether more are wanted.
    pub fn send(&self, number: u64, parcel: T, last: bool) -> bool {
        let mut state = self.state.lock();
        self.left.wait_while(&mut state, |state| {
            !state.closed
                && (number >= state.next + self.window || state.parcels.contains_key(&number))
        });
        if !state.closed {
            state.parcels.insert(number, (parcel, last));
        }
        if number == state.next {
            self.arrived.notify_one();
        }
        !state.closed
    }

    /// The next parcel, unless all senders have gone.
    pub fn receive(&self) -> Option<T> {
        let mut state = self.state.lock();
        self.arrived.wait_while(&mut state, |state| {
            state.senders > 0 && !state.closed && !state.parcels.contains_key(&state.next)
        });
        let next = state.next;
        let (parcel, last) = state.parcels.remove(&next)?;
        state.next += u64::from(last);
        self.left.notify_all();
        Some(parcel)
    }

    /// Says that a sender has gone. After a panic nothing more can come in order.
    pub fn leave(&self) {
        self.state.lock().senders -= 1;
        if std::thread::panicking() {
            self.close();
        }
        self.arrived.notify_one();
    }

    /// Says that no more parcels are wanted.
    pub fn close(&self) {
        self.state.lock().closed = true;
        self.left.notify_all();
    }
}
