//! Each value of one group, from exact totals.

use std::cell::RefCell;
use std::sync::Arc;

use column::rank::{number_of, value_of};
use column::{AsDouble, Exact, Kind, Need, Value, Wide, time};
use dashu_int::IBig;
use expr::layout::{DIVIDE, Notation};
use expr::{Evaluator, Typed};
use rayon::prelude::*;

use crate::aggregate::groups::{Group, Groups};
use crate::aggregate::key::key_number;
use crate::aggregate::layout::{GREATEST, LEAST, ROWS_WORD, SAW_FRACTION, SAW_WIDE, SUM};
use crate::aggregate::plan::{Function, GroupValue, Held, Outline, Plan};
use crate::aggregate::shards::Numbering;
use crate::aggregate::totals::{Total, width};
use crate::aggregate::{key, totals};

/// Groups that have all their rows.
pub struct Totals {
    pub plan: Arc<Plan>,
    pub shards: Vec<Groups>,
    /// For each argument, whether it is a column of non-integers.
    pub fractional: Vec<bool>,
    /// See [`Outline::hides_fraction`]. Such integers print with a point, but are ranked as they are.
    hides_fraction: Vec<bool>,
    /// For each argument, whether it has values that no word holds.
    pub wide: Vec<bool>,
    pub numbering: Numbering,
    /// For each distinct count, that of each group.
    pub distinct: Vec<Vec<u64>>,
    /// For each held measure, group and rank, the words of the two values that the rank needs.
    pub picked: Vec<Vec<i64>>,
}

/// A least or greatest non-integer prints as its nearest double, unless that would lose digits.
fn as_real(value: Exact) -> Exact {
    match Wide::of_exact(&value) {
        Some(wide) if wide.is_longer_than_a_double() || wide.as_double() == AsDouble::Rounded => {
            Exact::Decimal(wide.digits.into(), wide.places)
        }
        _ => value.into_real(),
    }
}

fn checked_text(text: Option<&[u8]>) -> Value<'_> {
    let checked = |text| str::from_utf8(text).expect("texts are checked as they are read");
    text.map_or(Value::Missing, |text| Value::Text(checked(text).into()))
}

/// The value that a key's text was written from.
pub fn key_value(text: &[u8], kind: Kind) -> Option<Exact> {
    match kind {
        Kind::Bool => Some(Exact::Integer(u8::from(text == b"true").into())),
        _ if kind.is_time() => {
            time::read(text, time::ISO).map(|(time, _)| Exact::Integer(time.into()))
        }
        _ if text == b"NaN" => Some(Exact::Double(f64::NAN)),
        _ => {
            let number = key_number(text).filter(|number| number.is_present())?;
            Some(Notation::PLAIN.wide(text, number).map_or(number.into(), Exact::from))
        }
    }
}

/// A decimal that is known to be whole.
fn as_integer(value: Exact) -> Exact {
    match value {
        Exact::Decimal(digits, 0) => Exact::Integer(digits),
        Exact::Decimal(digits, places) => {
            Exact::Integer(digits / IBig::from(10).pow(places as usize))
        }
        other => other,
    }
}

impl Totals {
    /// No groups. `seen` says which arguments were ever anything but integers.
    pub fn empty(plan: Arc<Plan>, outline: &Outline, seen: &[u32]) -> Self {
        let wide = seen.iter().map(|seen| seen & SAW_WIDE != 0).collect();
        let fractional = seen.iter().zip(&outline.fractional);
        let fractional =
            fractional.map(|(&seen, &always)| seen & SAW_FRACTION != 0 || always).collect();
        Self {
            plan,
            shards: Vec::new(),
            fractional,
            hides_fraction: outline.hides_fraction.clone(),
            wide,
            numbering: Numbering::new(&[]),
            distinct: Vec::new(),
            picked: Vec::new(),
        }
    }

    /// All groups of a job. Without keys there is one even if it has no rows.
    pub fn new(plan: Arc<Plan>, outline: &Outline, mut shards: Vec<Groups>, seen: &[u32]) -> Self {
        if plan.keys.is_empty() && shards.iter().all(|shard| shard.count() == 0) {
            shards[0].insert(0, &[0, 0]);
        }
        Self::empty(plan, outline, seen).with_groups(shards)
    }

    /// Other groups of the same job, which have no distinct counts and no ranks yet.
    pub fn with_groups(&self, shards: Vec<Groups>) -> Self {
        Self {
            plan: self.plan.clone(),
            numbering: Numbering::new(&shards),
            shards,
            fractional: self.fractional.clone(),
            hides_fraction: self.hides_fraction.clone(),
            wide: self.wide.clone(),
            distinct: Vec::new(),
            picked: Vec::new(),
        }
    }

    pub fn entry(&self, Group(shard, number): Group) -> &[u64] {
        self.shards[shard as usize].entry(number)
    }

    pub fn groups(&self) -> impl ParallelIterator<Item = Group> {
        self.shards.par_iter().enumerate().flat_map_iter(|(shard, groups)| {
            (1..=groups.count() as u32).map(move |number| Group(shard as u32, number))
        })
    }

    /// The text of each of a group's keys, unless it is missing.
    #[inline]
    pub fn keys(&self, Group(shard, number): Group) -> impl Iterator<Item = Option<&[u8]>> {
        key::cells(self.shards[shard as usize].key(number))
    }

    /// That of one key.
    #[inline]
    pub fn key(&self, group: Group, index: usize) -> Option<&[u8]> {
        self.keys(group).nth(index).expect("a cell for each key")
    }

    /// The texts that all groups have in one key.
    pub fn texts_of(&self, key: usize) -> impl ParallelIterator<Item = &[u8]> {
        self.groups().filter_map(move |group| self.key(group, key))
    }

    pub fn value(&self, group: Group, value: GroupValue) -> Value<'_> {
        let count = |count: u64| Some(Exact::Integer(count.into()));
        let number = match value {
            GroupValue::Key(index, Kind::Text) => return checked_text(self.key(group, index)),
            GroupValue::TextExtreme(index) => {
                return checked_text(self.shards[group.0 as usize].text(group.1, index));
            }
            // Any input that it refuses has failed the job before.
            GroupValue::Computed(typed) => {
                return self.compute(group, typed).unwrap_or(Value::Missing);
            }
            GroupValue::Key(index, kind) => {
                self.key(group, index).and_then(|text| key_value(text, kind))
            }
            GroupValue::Rows => count(self.entry(group)[ROWS_WORD as usize]),
            GroupValue::Aggregate(function, measure, _) => self.aggregate(group, function, measure),
            GroupValue::Correlation(x, y) => self.correlation(group, x, y),
            GroupValue::Covariance(x, y) => self.covariance(group, x, y),
            GroupValue::Rank(held, rank, _) => self.rank(group, held, rank),
            GroupValue::Distinct(index) => count(self.distinct[index][self.numbering.index(group)]),
        };
        value_of(number, value.kind())
    }

    /// See [`Evaluator::run_on_group`].
    pub fn compute(&self, group: Group, typed: Typed) -> Result<Value<'static>, (u32, Need)> {
        // Cells are asked for one at a time, by any thread.
        thread_local!(static EVALUATOR: RefCell<Evaluator> = RefCell::default());
        let input = |index: u32| self.value(group, self.plan.inputs[index as usize]);
        EVALUATOR.with_borrow_mut(|evaluator| {
            evaluator.run_on_group(&self.plan.group_programs, typed, input)
        })
    }

    /// A value that is no text as a number, which for a time is microseconds.
    pub fn number(&self, group: Group, value: GroupValue) -> Option<Exact> {
        match self.value(group, value) {
            Value::Number(number) => Some(number),
            Value::Time(time, _) => Some(Exact::Integer(time.into())),
            Value::Bool(holds) => Some(Exact::Integer(u8::from(holds).into())),
            Value::Missing | Value::Text(_) => None,
        }
    }

    /// Whether a condition is true of a group.
    pub fn passes(&self, group: Group, test: GroupValue) -> bool {
        self.number(group, test).is_some_and(|verdict| !verdict.is_zero())
    }

    pub fn text(&self, group: Group, value: GroupValue) -> Option<std::borrow::Cow<'_, str>> {
        if let Value::Text(text) = self.value(group, value) { Some(text) } else { None }
    }

    /// How many rows have the measure's values.
    pub fn count(&self, group: Group, measure: usize) -> u64 {
        let entry = self.entry(group);
        entry[ROWS_WORD as usize] - entry[self.plan.measures[measure].missing as usize]
    }

    /// The words that one part of a measure has in the group's entry.
    pub fn words_at_home(&self, group: Group, index: usize, part: u32) -> &[u64] {
        let measure = &self.plan.measures[index];
        let first = measure.words[part as usize] as usize;
        &self.entry(group)[first..][..width(part, measure.has_doubles(&self.plan.homes)) as usize]
    }

    /// What a part that adds comes to.
    pub fn total(&self, group: Group, index: usize, part: u32) -> Exact {
        let scale = self.plan.scale(index, part);
        let from_doubles = match self.plan.measures[index].doubles_word(&self.plan.homes) {
            Some(word) => self.entry(group)[word] != 0,
            None => scale.exponent != 0,
        };
        let at_home = Total::at_home(self.words_at_home(group, index, part), scale, from_doubles);
        at_home.with_terms(part, self.shards[group.0 as usize].terms(group.1, index))
    }

    fn aggregate(&self, group: Group, function: Function, index: usize) -> Option<Exact> {
        let measure = &self.plan.measures[index];
        let count = self.count(group, index);
        let argument = measure.x as usize;
        let fractional = self.fractional[argument] || self.hides_fraction[argument];
        let sum = || self.total(group, index, SUM);
        match function {
            Function::Count => Some(as_integer(sum())),
            Function::Present => Some(Exact::Integer(count.into())),
            _ if count == 0 => None,
            Function::Sum => Some(if fractional { sum() } else { as_integer(sum()) }),
            Function::Mean => sum().calculate(DIVIDE, &Exact::Integer(count.into())),
            Function::Min | Function::Max => {
                let part = if function == Function::Min { LEAST } else { GREATEST };
                let home = self.entry(group)[measure.words[part as usize] as usize];
                let kind = self.plan.homes[measure.x as usize].kind();
                let terms = self.shards[group.0 as usize].terms(group.1, index);
                let extreme = totals::extreme(part, home, kind, terms)?;
                Some(if fractional { as_real(extreme) } else { as_integer(extreme) })
            }
            Function::Variance => self.variance(group, index),
            Function::Deviation => self.variance(group, index).map(Exact::signed_root),
        }
    }

    /// Whether a measure's values are ranked as doubles.
    pub fn is_fractional(&self, measure: usize) -> bool {
        let argument = self.plan.measures[measure].x as usize;
        self.fractional[argument] || self.wide[argument]
    }

    fn rank(&self, group: Group, held: usize, rank: usize) -> Option<Exact> {
        let Held { measure, ranks } = &self.plan.held[held];
        let at = 2 * (self.numbering.index(group) * ranks.len() + rank);
        let value =
            |side: usize| number_of(self.picked[held][at + side], self.is_fractional(*measure));
        ranks[rank].between(self.count(group, *measure), [0, 1].map(value))
    }
}
