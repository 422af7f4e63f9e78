//! Start states for threads that each hold a piece of the input. A thread cannot tell the machine's
//! state at its first byte, so each posts the map of its piece, and the maps are applied in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fsm::StateMap;
use parking_lot::{Condvar, Mutex};

/// How long a thread stays awake for its state. Earlier shares are being read, and waking a thread
/// takes about as long as reading one.
const AWAKE: Duration = Duration::from_micros(500);

#[derive(Default)]
struct Links {
    /// The state at the start of the first share that has not been posted.
    state: u8,
    posted: BTreeMap<u64, StateMap>,
    starts: BTreeMap<u64, u8>,
}

/// Turns the maps of shares, posted in any order, into their start states.
#[derive(Default)]
pub(super) struct Relay {
    links: Mutex<Links>,
    /// How many shares have had their start states worked out. It changes under the lock.
    resolved: AtomicU64,
    advanced: Condvar,
}

impl Relay {
    /// A relay whose first share starts in this state. By default that is 0.
    pub fn starting_in(state: u8) -> Self {
        Self { links: Links { state, ..Links::default() }.into(), ..Self::default() }
    }

    pub fn start_state(&self, number: u64, map: StateMap) -> u8 {
        let mut links = self.links.lock();
        links.posted.insert(number, map);
        while let Some(map) = links.posted.remove(&self.resolved.load(Relaxed)) {
            let start = links.state;
            links.state = map.apply(start);
            links.starts.insert(self.resolved.fetch_add(1, Relaxed), start);
        }
        self.advanced.notify_all();
        if self.resolved.load(Relaxed) <= number {
            drop(links);
            let since = Instant::now();
            while self.resolved.load(Relaxed) <= number && since.elapsed() < AWAKE {
                std::thread::yield_now();
            }
            links = self.links.lock();
            self.advanced.wait_while(&mut links, |_| self.resolved.load(Relaxed) <= number);
        }
        links.starts.remove(&number).expect("a resolved share has a start state")
    }
}
