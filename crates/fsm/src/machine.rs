//! A machine's tables, and the maps from start state to end state.

use crate::layout::{LABEL_BITS, MOST_STATES};

const STATES: usize = MOST_STATES as usize;

/// What a machine does with one byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step {
    /// The state after the byte.
    pub next: u8,
    /// What it emits at the byte, from 1 to 15, or 0 for nothing.
    pub label: u8,
}

/// A deterministic machine of at most 16 states.
#[derive(Debug, Clone)]
pub struct Machine {
    states: u8,
    /// For each byte, where it takes each state.
    pub(crate) next: Box<[[u8; STATES]; 256]>,
    labels: Box<[[u8; STATES]; 256]>,
}

impl Machine {
    /// Tabulates `step`, a function of the state and the byte.
    pub fn new(states: u8, step: impl Fn(u8, u8) -> Step) -> Self {
        assert!((1..=STATES).contains(&usize::from(states)));
        let table = || Box::new([[0; STATES]; 256]);
        let mut machine = Self { states, next: table(), labels: table() };
        for (state, byte) in (0..states).flat_map(|state| (0..=255).map(move |byte| (state, byte)))
        {
            let Step { next, label } = step(state, byte);
            assert!(next < states && label < 1 << LABEL_BITS);
            machine.next[usize::from(byte)][usize::from(state)] = next;
            machine.labels[usize::from(byte)][usize::from(state)] = label;
        }
        machine
    }

    /// How many states it has.
    pub fn states(&self) -> u8 {
        self.states
    }

    /// Takes one byte.
    #[inline]
    pub fn step(&self, state: u8, byte: u8) -> Step {
        let byte = usize::from(byte);
        let state = usize::from(state) % STATES;
        Step { next: self.next[byte][state], label: self.labels[byte][state] }
    }

    /// For each of 16 states and each byte, the next state shifted left over the label.
    pub fn packed_steps(&self) -> Vec<u8> {
        let steps =
            (0..STATES as u8).flat_map(|state| (0..=255).map(move |byte| self.step(state, byte)));
        steps.map(|step| step.next << LABEL_BITS | step.label).collect()
    }

    /// Runs over `text`, passes each emission's offset and label to `emit`, and gives the end state.
    #[inline]
    pub fn run(&self, mut state: u8, text: &[u8], mut emit: impl FnMut(usize, u8)) -> u8 {
        for (offset, &byte) in text.iter().enumerate() {
            let Step { next, label } = self.step(state, byte);
            if label != 0 {
                emit(offset, label);
            }
            state = next;
        }
        state
    }

    /// The state that `map` leads to from every start, if there is just one.
    pub fn settled(&self, map: StateMap) -> Option<u8> {
        map.0[..usize::from(self.states)].iter().all(|&end| end == map.0[0]).then_some(map.0[0])
    }
}

/// Where a run of bytes takes each state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StateMap(pub(crate) [u8; STATES]);

impl StateMap {
    /// The map of no bytes.
    pub const IDENTITY: Self = Self([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

    /// The end state for a start state.
    #[inline]
    pub fn apply(self, state: u8) -> u8 {
        self.0[usize::from(state) % STATES]
    }

    /// The map of this run followed by `later`'s.
    #[inline]
    pub fn then(self, later: Self) -> Self {
        Self(self.0.map(|state| later.apply(state)))
    }
}
