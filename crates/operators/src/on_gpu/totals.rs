//! What a group-by keeps of each group, as columns on the GPU.

use std::collections::BTreeMap;

use column::Kind;
use expr::layout::{Span, WRITE_TEXT};
use resident::layout::{
    TAKES_GREATEST, TAKES_GREATEST_ROW, TAKES_LEAST, TAKES_LEAST_ROW, TAKES_ONE,
};
use resident::{
    Addend, Column, Evaluator, Gpu, Groups, Index, Meaning, Result, Sum, decline, sort,
};

use crate::aggregate::home::Home;
use crate::aggregate::layout::{LEAST, Measure, PRODUCT, SQUARE, SUM};
use crate::aggregate::plan::{Outline, Plan};

/// The values of so many measures are in memory at once.
const MEASURES_AT_ONCE: usize = 8;
/// A sum's entry has 128 bits, and the moments that are made of two must fit 256.
const MOST_SUM_BITS: i32 = 126;

/// What a column with a row for each group holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    Key(usize),
    Rows,
    /// How many rows have a measure's values, unless all have.
    Present(usize),
    /// Of a measure and a part that adds: one of its [`Sum`]'s limbs.
    Limb(usize, u32, usize),
    /// Of a measure and a part that is an extreme: the word of its entry.
    Extreme(usize, u32),
    Distinct(usize),
    Text(usize),
}

pub(super) struct GroupColumns {
    /// How many rows the columns have, and how many groups there were before any was left out.
    pub count: usize,
    pub all_count: usize,
    pub columns: BTreeMap<Content, Column>,
    /// For each of the plan's arguments, the home that has all its values.
    pub homes: Vec<Home>,
    /// For each measure whose values are held: those of each group in turn, with the missing ones last.
    pub sorted: Vec<Column>,
}

/// The values whose texts a key's program gives.
fn key_values(
    evaluator: &mut Evaluator<'_>,
    plan: &Plan,
    program: Span,
    kind: Kind,
) -> Result<Column> {
    let (last, _) = plan.programs.program(program).split_last().expect("a key has a value");
    let values = match plan.programs.plain_slot(program) {
        Some(slot) => evaluator.column(slot).clone(),
        None if last.operation == WRITE_TEXT && kind != Kind::Text => {
            evaluator.evaluate(Span { length: program.length - 1, ..program })?
        }
        None => evaluator.evaluate(program)?,
    };
    match (kind, values.meaning()) {
        (Kind::Text, Meaning::Text) | (Kind::Float, Meaning::Decimal(_) | Meaning::Double) => {
            Ok(values)
        }
        (Kind::Text | Kind::Float | Kind::Number, _) => decline("a key of this type"),
        (_, Meaning::Decimal(0)) => Ok(values.as_type(arrow_schema::DataType::Int64)),
        _ => decline("a key of this type"),
    }
}

fn home_of(values: &Column, is_fractional: bool) -> Result<Home> {
    /// The exponent of the bit that would follow those of the greatest double.
    const END_OF_DOUBLES: i32 = f64::MAX_EXP;
    let bounds = values.bounds()?;
    match values.meaning() {
        _ if bounds.least == i64::MIN || bounds.greatest == i64::MAX => {
            decline("the greatest integers")
        }
        Meaning::Double if bounds.end_bit > END_OF_DOUBLES => decline("an infinity"),
        Meaning::Double if is_fractional => Ok(Home::of_doubles(bounds.lowest_bit)),
        Meaning::Decimal(places) if is_fractional || places == 0 => Ok(Home::Decimals(places)),
        _ => decline("values of several kinds"),
    }
}

/// The totals of a measure whose arguments have these values.
fn addends_of<'a>(
    index: usize,
    measure: &Measure,
    values: [&'a Column; 2],
) -> Result<Vec<(Content, Addend<'a>)>> {
    let [x, y] = values;
    let rows = x.row_count();
    let single = |takes| Addend { takes, values: Some(values), exponent: 0 };
    let mut addends = Vec::new();
    if x.may_be_missing() || y.may_be_missing() {
        addends.push((Content::Present(index), single(TAKES_ONE)));
    }
    for (part, _) in measure.parts() {
        let sum = match part {
            SUM => Sum::of_values(x, rows)?,
            SQUARE => Sum::of_squares(x, rows)?,
            PRODUCT => Sum::of_products(x, y, rows)?,
            _ => {
                let takes = if part == LEAST { TAKES_LEAST } else { TAKES_GREATEST };
                addends.push((Content::Extreme(index, part), single(takes)));
                continue;
            }
        };
        if part == SUM && sum.bits > MOST_SUM_BITS {
            return decline("a sum of doubles of very different sizes");
        }
        let limbs = sum.addends(values).enumerate();
        addends.extend(limbs.map(|(limb, addend)| (Content::Limb(index, part, limb), addend)));
    }
    Ok(addends)
}

/// How many different values each group has.
fn distinct_counts(gpu: &Gpu, groups: &Groups, values: Column) -> Result<Column> {
    let keys = Vec::from_iter(groups.numbers().into_iter().chain([values.clone()]));
    let firsts = Index::of_groups(gpu, &keys, values.row_count())?.leaders.set_rows(gpu)?;
    let values = values.take(gpu, &firsts)?;
    let present = Addend { takes: TAKES_ONE, values: Some([&values; 2]), exponent: 0 };
    Ok(groups.of_rows(&firsts)?.totals(&[present])?.remove(0))
}

/// The least or the greatest text of each group.
fn extreme_texts(gpu: &Gpu, groups: &Groups, texts: &Column, part: u32) -> Result<Column> {
    let Some(ranks) = texts.ranks()? else {
        return decline("min() or max() of so many different texts");
    };
    let takes = if part == LEAST { TAKES_LEAST_ROW } else { TAKES_GREATEST_ROW };
    let words =
        groups.totals(&[Addend { takes, values: Some([&ranks; 2]), exponent: 0 }])?.remove(0);
    texts.take(gpu, &words.to_inverted_rows()?)
}

impl GroupColumns {
    /// Those of the rows that an evaluator has left.
    pub fn new(
        gpu: &Gpu,
        mut evaluator: Evaluator<'_>,
        plan: &Plan,
        outline: &Outline,
    ) -> Result<Self> {
        let rows = evaluator.rows();
        let mut keys = Vec::new();
        for (&program, key) in plan.keys.iter().zip(&outline.keys) {
            keys.push(key_values(&mut evaluator, plan, program, key.kind())?);
        }
        let groups = Groups::new(gpu, &keys, rows)?;
        let mut all = Self {
            count: groups.count(),
            all_count: groups.count(),
            columns: BTreeMap::new(),
            homes: plan.homes.clone(),
            sorted: Vec::new(),
        };
        if let Some(leaders) = groups.leaders() {
            all.columns.extend((0..).map(Content::Key).zip(Column::take_all(gpu, &keys, leaders)?));
        }
        for first in (0..plan.measures.len().max(1)).step_by(MEASURES_AT_ONCE) {
            all.add_measures(&groups, &mut evaluator, plan, outline, first)?;
        }

        // The values of the first distinct count follow the keys, and each other has a table of its own.
        let counted = [plan].into_iter().chain(&plan.side_tables).zip(&plan.distinct);
        for (index, (table, distinct)) in counted.enumerate() {
            let program = *table.keys.last().expect("it counts the values of a key");
            let values = key_values(&mut evaluator, plan, program, distinct.kind)?;
            all.columns.insert(Content::Distinct(index), distinct_counts(gpu, &groups, values)?);
        }
        for (index, &(program, part)) in plan.text_extremes.iter().enumerate() {
            let texts = key_values(&mut evaluator, plan, program, Kind::Text)?;
            all.columns.insert(Content::Text(index), extreme_texts(gpu, &groups, &texts, part)?);
        }
        for held in &plan.held {
            let argument = plan.arguments[plan.measures[held.measure].x as usize];
            let values = evaluator.evaluate(argument.program)?;
            let keys =
                groups.numbers().into_iter().chain([values.clone()]).map(sort::Key::ascending);
            let order = sort::sorted_rows(gpu, &Vec::from_iter(keys), rows, usize::MAX)?;
            all.sorted.push(values.take(gpu, &order)?);
        }
        Ok(all)
    }

    /// Adds up some measures from the `first` on, and with the first of all the rows too.
    fn add_measures(
        &mut self,
        groups: &Groups,
        evaluator: &mut Evaluator<'_>,
        plan: &Plan,
        outline: &Outline,
        first: usize,
    ) -> Result<()> {
        let measures = || plan.measures.iter().enumerate().skip(first).take(MEASURES_AT_ONCE);
        let mut values = BTreeMap::new();
        for argument in measures().flat_map(|(_, measure)| [measure.x as usize, measure.y as usize])
        {
            if let std::collections::btree_map::Entry::Vacant(place) = values.entry(argument) {
                let own = place.insert(evaluator.evaluate(plan.arguments[argument].program)?);
                self.homes[argument] = home_of(own, outline.fractional[argument])?;
            }
        }
        let mut wanted = Vec::new();
        if first == 0 {
            wanted.push((Content::Rows, Addend { takes: TAKES_ONE, values: None, exponent: 0 }));
        }
        for (index, measure) in measures() {
            let own = [measure.x, measure.y].map(|argument| &values[&(argument as usize)]);
            wanted.extend(addends_of(index, measure, own)?);
        }
        let (contents, addends): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
        self.columns.extend(contents.into_iter().zip(groups.totals(&addends)?));
        Ok(())
    }

    /// How many rows of each group have a measure's values.
    pub fn present(&self, measure: usize) -> &Column {
        self.columns.get(&Content::Present(measure)).unwrap_or(&self.columns[&Content::Rows])
    }

    /// The limbs of a measure's sum.
    pub fn limbs_of_sum(&self, measure: usize) -> Vec<Column> {
        let all = Content::Limb(measure, SUM, 0)..Content::Limb(measure, SUM + 1, 0);
        self.columns.range(all).map(|(_, limb)| limb.clone()).collect()
    }

    /// Keeps only these groups.
    pub fn keep(&mut self, gpu: &Gpu, kept: &resident::RowNumbers) -> Result<()> {
        let columns = Column::take_all(gpu, self.columns.values(), kept)?;
        self.columns = self.columns.keys().copied().zip(columns).collect();
        self.count = kept.count();
        Ok(())
    }
}
