//! The value of a formula for one group, from exact totals.

use column::rank::number_of;
use column::{Exact, Kind, Number, Value, passes, time};
use dashu_int::IBig;
use expr::layout::*;
use rayon::prelude::*;

use super::keys::key_number;
use super::moments::signed_root;
use crate::aggregate::groups::Groups;
use crate::aggregate::layout::{GREATEST, LEAST, ROWS_WORD, SUM};
use crate::aggregate::plan::{Formula, Function, Held, Outline, Plan};
use crate::aggregate::shards::{Group, Numbering};
use crate::aggregate::totals::{Total, width};
use crate::aggregate::{key, totals};

/// All groups of a job.
pub struct Totals {
    pub plan: Plan,
    pub shards: Vec<Groups>,
    /// For each argument, whether it is a column of non-integers.
    pub fractional: Vec<bool>,
    pub numbering: Numbering,
    /// For each distinct count, that of each group.
    pub distinct: Vec<Vec<u64>>,
    /// For each held measure, group and rank, the words of the two values that the rank needs.
    pub picked: Vec<Vec<i64>>,
}

pub fn truth(holds: bool) -> Exact {
    Exact::Integer(u8::from(holds).into())
}

/// The same value, as one that prints as its nearest double.
fn as_real(value: Exact) -> Exact {
    match value {
        Exact::Double(_) => value,
        _ => value.to_ratio().map_or(value, |(top, bottom)| Exact::Ratio(top, bottom)),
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
    /// `seen` says which arguments were ever anything but integers. Ranks are still to be picked.
    pub fn new((plan, outline): (Plan, &Outline), mut shards: Vec<Groups>, seen: &[u32]) -> Self {
        if plan.keys.is_empty() && shards.iter().all(|shard| shard.count() == 0) {
            shards[0].insert(0, &[0, 0]);
        }
        let fractional = seen.iter().zip(&outline.fractional);
        let fractional = fractional.map(|(&seen, &always)| seen != 0 || always).collect();
        let numbering = Numbering::new(&shards);
        Self { plan, shards, fractional, numbering, distinct: Vec::new(), picked: Vec::new() }
    }

    pub fn entry(&self, Group(shard, number): Group) -> &[u64] {
        self.shards[shard as usize].entry(number)
    }

    pub fn groups(&self) -> impl ParallelIterator<Item = Group> {
        self.shards.par_iter().enumerate().flat_map_iter(|(shard, groups)| {
            (1..=groups.count() as u32).map(move |number| Group(shard as u32, number))
        })
    }

    /// The text of one of a group's keys, unless it is missing.
    #[inline]
    pub fn key(&self, Group(shard, number): Group, index: usize) -> Option<&[u8]> {
        key::cells(self.shards[shard as usize].key(number)).nth(index).expect("a cell for each key")
    }

    pub fn value<'a>(&'a self, group: Group, formula: &'a Formula) -> Value<'a> {
        let value = match formula.kind() {
            Kind::Text => self.text(group, formula).map(Value::Text),
            Kind::Bool => self.holds(group, formula).map(Value::Bool),
            kind if kind.is_time() => self.time(group, formula).map(|time| Value::Time(time, kind)),
            _ => self.number(group, formula).map(Value::Number),
        };
        value.unwrap_or(Value::Missing)
    }

    /// A formula as a number, which for a time is microseconds. Keys of text are known to be
    /// numbers or missing wherever this reaches them.
    pub fn number(&self, group: Group, formula: &Formula) -> Option<Exact> {
        let present = |number: Number| number.is_present().then(|| number.into());
        match formula {
            Formula::Key(index, kind) => match (self.key(group, *index)?, kind) {
                (text, Kind::Bool) => Some(truth(text == b"true")),
                (text, _) if kind.is_time() => {
                    time::read(text, time::ISO).map(|(time, _)| Exact::Integer(time.into()))
                }
                (b"NaN", Kind::Number | Kind::Float) => Some(Exact::Double(f64::NAN)),
                (text, _) => present(key_number(text)?),
            },
            Formula::Text(_) | Formula::TextExtreme(_) => None,
            Formula::Number(number) => present(*number),
            Formula::Rows => Some(Exact::Integer(self.entry(group)[ROWS_WORD as usize].into())),
            Formula::Aggregate(function, measure, _) => self.aggregate(group, *function, *measure),
            Formula::Rank(held, rank, _) => self.rank(group, *held, *rank),
            Formula::Distinct(index) => {
                Some(Exact::Integer(self.distinct[*index][self.numbering.index(group)].into()))
            }
            Formula::Correlation(x, y) => self.correlation(group, *x, *y),
            Formula::Function(operation, setting, parts, _) => {
                self.call(group, (*operation, *setting), parts)
            }
            Formula::InZone(operation, unit, zone, inner, _) => {
                let time = self.time(group, inner)?;
                let result = match *operation {
                    TIME_PART => column::time::part(zone.clock(time), *unit),
                    _ => zone.floor(time, *unit),
                };
                Some(Exact::Integer(result.into()))
            }
            Formula::As(Kind::Float, inner) => self.number(group, inner).map(as_real),
            Formula::As(Kind::Bool, inner) => self.holds(group, inner).map(truth),
            Formula::As(_, inner) => self.number(group, inner),
            Formula::Unary(IS_MISSING, inner) => {
                Some(truth(self.value(group, inner) == Value::Missing))
            }
            Formula::Unary(NOT, inner) => Some(truth(self.number(group, inner)?.is_zero())),
            Formula::Unary(_, inner) => match self.number(group, inner)? {
                Exact::Root(top, bottom) => Some(Exact::Root(-top, bottom)),
                value => Exact::Integer(IBig::ZERO).calculate(SUBTRACT, &value),
            },
            Formula::Binary(TEST, test, left, right) => {
                Some(truth(passes(*test, self.compare(group, left, right)?)))
            }
            Formula::Binary(operation @ (AND | OR), _, left, right) => {
                let deciding = *operation == OR;
                match [left, right].map(|side| self.holds(group, side)) {
                    sides if sides.contains(&Some(deciding)) => Some(truth(deciding)),
                    [left, right] => left.and(right).map(truth),
                }
            }
            Formula::Binary(operation, _, left, right) => {
                self.number(group, left)?.calculate(*operation, &self.number(group, right)?)
            }
        }
    }

    /// Whether a formula is true, unless it is missing.
    pub fn holds(&self, group: Group, formula: &Formula) -> Option<bool> {
        self.number(group, formula).map(|value| !value.is_zero())
    }

    /// Texts compare by their bytes, and so do two keys unless both are numbers.
    fn compare<'a>(
        &'a self,
        group: Group,
        left: &'a Formula,
        right: &'a Formula,
    ) -> Option<std::cmp::Ordering> {
        if let (Some(left), Some(right)) = (self.number(group, left), self.number(group, right)) {
            // As on rows, NaN equals itself and is the greatest.
            let by_nan = || left.to_f64().is_nan().cmp(&right.to_f64().is_nan());
            return Some(left.compare(&right).unwrap_or_else(by_nan));
        }
        let text =
            |side: &'a Formula| (side.kind() == Kind::Text).then(|| self.text(group, side))?;
        Some(text(left)?.cmp(&text(right)?))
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
        &self.entry(group)[first..][..width(part, measure.is_wide(&self.plan.homes)) as usize]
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
        let (measure, count) = (&self.plan.measures[index], self.count(group, index));
        let fractional = self.fractional[measure.x as usize];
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
                let extreme = totals::extreme(part, home, kind, terms)?.into();
                Some(if fractional { as_real(extreme) } else { as_integer(extreme) })
            }
            Function::Variance => self.variance(group, index),
            Function::Deviation => self.variance(group, index).map(signed_root),
        }
    }

    /// Whether a measure's values are ranked as doubles.
    pub fn is_fractional(&self, measure: usize) -> bool {
        self.fractional[self.plan.measures[measure].x as usize]
    }

    fn rank(&self, group: Group, held: usize, rank: usize) -> Option<Exact> {
        let Held { measure, ranks } = &self.plan.held[held];
        let at = 2 * (self.numbering.index(group) * ranks.len() + rank);
        let value =
            |side: usize| number_of(self.picked[held][at + side], self.is_fractional(*measure));
        ranks[rank].between(self.count(group, *measure), [0, 1].map(value))
    }
}
