//! A machine as its user describes it, and the checks that make tables of that.

use column::{Error, Result, quoted};
use fsm::layout::{LABEL_MASK, MOST_STATES};
use fsm::{Machine, Step};

/// What a state does with some bytes.
#[derive(Debug, Clone, Default)]
pub struct Rule {
    /// The bytes. Without them it is for all that no other rule of its state has.
    pub bytes: Option<Vec<u8>>,
    /// The state after them, if it is another.
    pub next: Option<String>,
    /// The label that each of them emits, if any.
    pub label: Option<String>,
    /// Its line, if it is from a file.
    pub line: Option<u64>,
}

/// States by name. A byte that no rule is for changes nothing.
#[derive(Debug, Clone, Default)]
pub struct Description {
    /// What messages call it.
    pub name: String,
    /// The state at the start of each input, and its line.
    pub start: (String, Option<u64>),
    /// Whether a line feed leads to the start state, whatever its rule says.
    pub per_line: bool,
    /// Each state's name, line and rules.
    pub states: Vec<(String, Option<u64>, Vec<Rule>)>,
}

/// A machine that makes sense. Its start state is number 0.
#[derive(Debug, Clone)]
pub struct Checked {
    pub(crate) machine: Machine,
    /// The labels from number 1 on.
    pub(crate) labels: Vec<String>,
    pub(crate) per_line: bool,
}

impl Checked {
    /// The same machine, but a line feed leads to its start state.
    pub fn per_line(self) -> Self {
        let step = |state, byte| match self.machine.step(state, byte) {
            step if byte == b'\n' => Step { next: 0, ..step },
            step => step,
        };
        Self { machine: Machine::new(self.machine.states(), step), per_line: true, ..self }
    }

    /// Its tables.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }
}

impl Description {
    /// Makes the tables, or says what is wrong and where.
    pub fn check(&self) -> Result<Checked> {
        let fault = |line, cause| Error::data(&self.name, line, cause);
        let shown = |name: &str| quoted(name.as_bytes());
        let mut states = Vec::from_iter(&self.states);
        if let Some((name, line, _)) = states.get(MOST_STATES as usize) {
            return Err(fault(
                *line,
                format!("the state {} is one more than the limit of {MOST_STATES}", shown(name)),
            ));
        }
        states.sort_by_key(|(name, ..)| *name != self.start.0);
        let number = |name: &str, line| {
            let known =
                || Vec::from_iter(self.states.iter().map(|(name, ..)| shown(name))).join(", ");
            let unknown = || {
                fault(
                    line,
                    format!("there is no state {}; the states are [{}]", shown(name), known()),
                )
            };
            states
                .iter()
                .position(|(other, ..)| other == name)
                .map(|at| at as u8)
                .ok_or_else(unknown)
        };
        number(&self.start.0, self.start.1)?;

        let mut labels = Vec::<String>::new();
        let mut table = [[None; 257]; MOST_STATES as usize];
        for (name, _, rules) in &self.states {
            let state = number(name, None)?;
            for Rule { bytes, next, label, line } in rules {
                labels.extend(label.clone().filter(|label| !labels.contains(label)));
                let at =
                    label.as_ref().and_then(|label| labels.iter().position(|other| other == label));
                let step = Step {
                    next: next.as_ref().map_or(Ok(state), |next| number(next, *line))?,
                    label: at.map_or(0, |at| at as u8 + 1),
                };
                if label.as_deref() == Some("") || labels.len() > LABEL_MASK as usize {
                    return Err(fault(
                        *line,
                        format!("a machine has at most {LABEL_MASK} labels, and none is empty"),
                    ));
                }
                let mut places = bytes
                    .as_ref()
                    .map_or(vec![256], |bytes| bytes.iter().copied().map(usize::from).collect());
                places.sort_unstable();
                places.dedup();
                for place in places {
                    if table[usize::from(state)][place].replace(step).is_some() {
                        let what = u8::try_from(place).map_or("its default".into(), |byte| {
                            format!("'{}'", byte.escape_ascii())
                        });
                        return Err(fault(
                            *line,
                            format!("the state {} has two rules for {what}", shown(name)),
                        ));
                    }
                }
            }
        }
        if labels.is_empty() {
            return Err(fault(
                self.start.1,
                "no rule emits a label, so the machine could find nothing".into(),
            ));
        }
        let step = |state: u8, byte: u8| {
            let rules = &table[usize::from(state)];
            rules[usize::from(byte)].or(rules[256]).unwrap_or(Step { next: state, label: 0 })
        };
        let checked =
            Checked { machine: Machine::new(states.len() as u8, step), labels, per_line: false };
        Ok(if self.per_line { checked.per_line() } else { checked })
    }
}
