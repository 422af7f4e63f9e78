//! Runs a test body many times: with every fault that a GPU can have, or on random input.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use gpu::{Backend, Device};

use crate::{Emulator, is_sanitized};

/// How often a fault must fail to strike before there is taken to be none so late.
const TRIES: usize = 4;

/// Gives `body` a GPU that fails at each launch in turn, and then one that refuses each allocation,
/// once or from then on. None of its memory may be left in use.
pub fn each_fault(mut body: impl FnMut(Device)) {
    if is_sanitized() {
        return;
    }
    let faults: [fn(u64) -> Emulator; 3] = [
        |number| Emulator::new(1).lost_after(number),
        |number| Emulator::new(1).refusing(number..number + 1),
        |number| Emulator::new(1).refusing(number..u64::MAX),
    ];
    for fault in faults {
        let mut strikes_once = |number: u64| {
            let emulator = Arc::new(fault(number));
            body(Device::new(emulator.clone()));
            // A job that ends before its GPU is ready leaves the freeing to other threads.
            let all = Ok(emulator.info().memory);
            let began = std::time::Instant::now();
            while emulator.free_memory() != all && began.elapsed().as_secs() < 30 {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            assert_eq!(emulator.free_memory(), all, "fault {number}");
            emulator.has_failed()
        };
        // On a busy machine, a job under `auto` may end without the GPU, and so short of a fault that it has.
        let strikes = |&number: &u64| (0..TRIES).any(|_| strikes_once(number));
        assert!((0..).take_while(strikes).count() > 0, "the GPU was not used");
    }
}

/// Gives `body` a GPU on which the first module never loads, then one on which the second does not,
/// and so on. A job that waits for one hangs its test.
pub fn each_stall(mut body: impl FnMut(Device)) {
    let stalls = |&modules: &usize| {
        let emulator = Arc::new(Emulator::new(1).stalling_after(modules));
        body(Device::new(emulator.clone()));
        emulator.has_stalled()
    };
    assert!((0..).take_while(stalls).count() > 0, "the GPU was not woken");
}

/// Gives `body` so many seeded generators, and the number of each. If `WARPMILL_FUZZ_SECONDS` is
/// set, it goes on with more for that long.
pub fn fuzz(rounds: u64, mut body: impl FnMut(&mut Rng, u64)) {
    struct Round(u64);
    impl Drop for Round {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("It failed in round {}.", self.0);
            }
        }
    }
    let seconds = std::env::var("WARPMILL_FUZZ_SECONDS").map_or(Ok(0), |text| text.parse());
    let end = Instant::now() + Duration::from_secs(seconds.expect("a whole number of seconds"));
    let numbers = (0..).take_while(|&number| number < rounds || Instant::now() < end);
    let count = numbers.map(Round).map(|round| body(&mut Rng::with_seed(round.0), round.0)).count();
    println!("{count} rounds passed.");
}
