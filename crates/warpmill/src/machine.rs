//! The front door of the engine that runs a user's own state machine.

use std::io::Write;

use formats::machine::{self, Checked, Description, Query, Wanted};
use formats::output::Destination;

use crate::{Batches, Error, Input, Output, Resources, Result, Summary};

/// A state machine over bytes, of at most 16 states and 15 labels.
///
/// ```
/// use warpmill::{Format, Input, Machine, Output, Resources, Rule, Scan};
///
/// let machine = Machine::builder("outside")
///     .on("outside", *b"(", Rule::new().to("inside"))
///     .on("outside", *b",", Rule::new().emit("comma"))
///     .on("inside", *b")", Rule::new().to("outside"))
///     .build()?;
/// let (input, mut csv) = (Input::new().reader("text", &b"a,(b,c),d"[..]), Vec::new());
/// Scan::emissions(&machine).write(input, &mut csv, &Output::new(Format::Csv), &Resources::new())?;
/// assert_eq!(csv, b"offset,label\n1,comma\n7,comma\n");
/// # Ok::<(), warpmill::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Machine(Checked);

/// A machine in the making. A state exists once it has a rule, and a byte that no rule is for
/// changes nothing.
#[derive(Debug, Clone)]
#[must_use]
pub struct MachineBuilder(Description);

/// What a state does with a byte.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Rule(machine::Rule);

impl Rule {
    /// Stays in the state, and emits nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Goes to this state.
    pub fn to(self, state: impl Into<String>) -> Self {
        Self(machine::Rule { next: Some(state.into()), ..self.0 })
    }

    /// Emits this label at the byte.
    pub fn emit(self, label: impl Into<String>) -> Self {
        Self(machine::Rule { label: Some(label.into()), ..self.0 })
    }
}

impl MachineBuilder {
    fn add(mut self, state: String, rule: machine::Rule) -> Self {
        match self.0.states.iter_mut().find(|(name, ..)| *name == state) {
            Some((_, _, rules)) => rules.push(rule),
            None => self.0.states.push((state, None, vec![rule])),
        }
        self
    }

    /// Gives a state a rule for these bytes.
    pub fn on(
        self,
        state: impl Into<String>,
        bytes: impl IntoIterator<Item = u8>,
        rule: Rule,
    ) -> Self {
        self.add(state.into(), machine::Rule { bytes: Some(bytes.into_iter().collect()), ..rule.0 })
    }

    /// Gives a state a rule for all bytes that it has no other for.
    pub fn otherwise(self, state: impl Into<String>, rule: Rule) -> Self {
        self.add(state.into(), rule.0)
    }

    /// Checks the machine.
    pub fn build(&self) -> Result<Machine> {
        self.0.check().map(Machine).map_err(Error)
    }
}

impl Machine {
    /// Begins a machine that starts each input in this state.
    pub fn builder(start: impl Into<String>) -> MachineBuilder {
        MachineBuilder(Description {
            name: "the machine".into(),
            start: (start.into(), None),
            ..Description::default()
        })
    }

    /// Reads a machine from the text of a TOML file, which messages call `name`.
    pub fn from_toml(name: &str, text: &str) -> Result<Self> {
        Description::from_toml(name, text)
            .and_then(|description| description.check())
            .map(Self)
            .map_err(Error)
    }

    /// The same machine, but it starts again after each line feed.
    pub fn per_line(self) -> Self {
        Self(self.0.per_line())
    }
}

/// A run of a [`Machine`] over each of the inputs.
///
/// Of an [`Input`]'s settings, the encoding, the lines to skip and the longest record count, which
/// is then the longest span. With several inputs, emissions and spans start with the column `file`.
#[derive(Debug, Clone)]
#[must_use]
pub struct Scan(Query);

impl Scan {
    fn new(machine: &Machine, wanted: Wanted) -> Self {
        Self(Query { machine: machine.0.clone(), wanted, limit: None })
    }

    /// Gives the `offset` and `label` of each emission.
    pub fn emissions(machine: &Machine) -> Self {
        Self::new(machine, Wanted::Emissions)
    }

    /// Gives the `text` before each emission, with its `offset` and that emission's `label`.
    pub fn spans(machine: &Machine) -> Self {
        Self::new(machine, Wanted::Spans)
    }

    /// Gives the `count` of each `label`.
    pub fn counts(machine: &Machine) -> Self {
        Self::new(machine, Wanted::Counts)
    }

    /// Keeps only the first rows.
    pub fn limit(self, rows: usize) -> Self {
        Self(Query { limit: Some(rows), ..self.0 })
    }

    /// Reads the input and writes the result, in large pieces, so `out` needs no buffer. After an
    /// error, `out` may hold the start of the result.
    pub fn write(
        &self,
        input: Input,
        mut out: impl Write + Send,
        output: &Output,
        resources: &Resources,
    ) -> Result<Summary> {
        self.run(input, resources, Destination::Bytes(&mut out, &output.style()))
            .map(Summary)
            .map_err(Error)
    }

    /// Reads the input, and gives the result as Arrow batches.
    pub fn batches(&self, input: Input, resources: &Resources) -> Result<Batches> {
        let query = self.clone();
        let resources = resources.clone();
        Batches::start(move |destination| query.run(input, &resources, destination))
    }

    fn run(
        &self,
        input: Input,
        resources: &Resources,
        destination: Destination<'_>,
    ) -> column::Result<exec::Report> {
        machine::run(&resources.job(), &self.0, input.origins, input.options, destination)
    }
}
