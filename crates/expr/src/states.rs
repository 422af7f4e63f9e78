//! A regular expression as the table of states that `kernels/matches.cuh` walks.
//!
//! The table starts with the column of each byte. Rows follow from [`FIRST_STATE`] on, and a state
//! is the place of its row. A row has the verdict on a text that ends there, and then for each column
//! the next state, or a verdict that no later byte can change.
//!
//! An expression may have more states than fit. The table then has those that are nearest to the start,
//! and a text that goes beyond them is left to the CPU.

use std::collections::HashMap;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};

use crate::layout::*;

/// So many stay in a multiprocessor's cache.
const MOST_CELLS: usize = 1 << 15;
const CACHE_BYTES: usize = 32 << 20;

/// The table that tells whether the expression matches somewhere in a text.
pub(crate) fn table(expression: &str) -> Vec<u16> {
    let leaves_all_to_the_cpu = || {
        let mut cells = vec![0; FIRST_STATE as usize];
        cells.push(STATE_UNDECIDED as u16);
        cells
    };
    Explorer::new(expression).map_or_else(leaves_all_to_the_cpu, Explorer::explore)
}

/// Finds the states of a lazy DFA, breadth first.
struct Explorer {
    dfa: DFA,
    cache: Cache,
    /// A byte of each column.
    bytes: Vec<u8>,
    cells: Vec<u16>,
    /// The state of each row.
    states: Vec<LazyStateID>,
    places: HashMap<LazyStateID, u16>,
}

impl Explorer {
    fn new(expression: &str) -> Option<Self> {
        // Clearing the cache would renumber its states, so a full one must fail instead.
        let config = DFA::config()
            .cache_capacity(CACHE_BYTES)
            .minimum_cache_clear_count(Some(0))
            .unicode_word_boundary(true);
        // As in `regex::bytes`, texts need not be UTF-8.
        let dfa = DFA::builder()
            .configure(config)
            .syntax(syntax::Config::new().utf8(false))
            .thompson(thompson::Config::new().utf8(false))
            .build(expression)
            .ok()?;
        let mut cache = dfa.create_cache();
        let start = dfa.start_state(&mut cache, &start::Config::new()).ok()?;

        let classes = dfa.byte_classes();
        let cells = Vec::from_iter((0..=u8::MAX).map(|byte| 1 + u16::from(classes.get(byte))));
        let bytes = classes.representatives(..).filter_map(|unit| unit.as_u8()).collect();
        let mut explorer =
            Self { dfa, cache, bytes, cells, states: Vec::new(), places: HashMap::new() };
        explorer.place_of(start);
        Some(explorer)
    }

    fn explore(mut self) -> Vec<u16> {
        // A class such as `\w` has hundreds of states for rare letters, which must not crowd ASCII's out.
        let ascii_columns = self.bytes.partition_point(u8::is_ascii);
        for columns in [ascii_columns, self.bytes.len()] {
            let mut row = 0;
            while let Some(&state) = self.states.get(row) {
                let place = usize::from(self.places[&state]);
                for column in 0..columns {
                    self.cells[place + 1 + column] = self.step(state, self.bytes[column]);
                }
                row += 1;
            }
        }
        self.cells
    }

    /// The cell for a byte in a state.
    fn step(&mut self, state: LazyStateID, byte: u8) -> u16 {
        match self.dfa.next_state(&mut self.cache, state, byte) {
            Ok(next) if next.is_match() => STATE_MATCHES as u16,
            Ok(next) if next.is_dead() => STATE_FAILS as u16,
            Ok(next) if !next.is_quit() => self.place_of(next),
            _ => STATE_UNDECIDED as u16,
        }
    }

    /// The place of a state's row, which it is given if there is room.
    fn place_of(&mut self, state: LazyStateID) -> u16 {
        if let Some(&place) = self.places.get(&state) {
            return place;
        }
        let place = self.cells.len();
        let end = place + 1 + self.bytes.len();
        if end > MOST_CELLS {
            return STATE_UNDECIDED as u16;
        }
        let verdict = match self.dfa.next_eoi_state(&mut self.cache, state) {
            Ok(last) if last.is_match() => STATE_MATCHES,
            Ok(_) => STATE_FAILS,
            Err(_) => STATE_UNDECIDED,
        };
        self.cells.push(verdict as u16);
        self.cells.resize(end, STATE_UNDECIDED as u16);
        self.states.push(state);
        self.places.insert(state, place as u16);
        place as u16
    }
}
