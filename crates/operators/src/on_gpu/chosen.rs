//! Leaves out the groups that the answer will not have, so that few come to the host. Where the GPU has all
//! that the answer shows, none does.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use column::Kind;
use expr::layout::{AND, IS_MISSING, NOT, OR, PUSH_CONSTANT, PUSH_INPUT, TEST};
use formats::output::data_type_of;
use resident::sort::{Key, contenders, sorted_rows};
use resident::{Column, Evaluator, Gpu, Result, RowNumbers, Stop, Sum};

use super::frame::{Frame, stored};
use super::totals::{Content, GroupColumns};
use crate::aggregate::answer::MOST_TYPED_GROUPS;
use crate::aggregate::home::Home;
use crate::aggregate::plan::{Function, GroupValue, Outline, Plan};

/// The values of the groups that are exact in a word, by the numbers of the groups as they first were.
struct Exact<'a> {
    gpu: &'a Gpu,
    groups: &'a GroupColumns,
    plan: &'a Plan,
    /// The groups that are left, unless all are.
    kept: Option<RowNumbers>,
}

impl Exact<'_> {
    fn count(&self) -> usize {
        self.kept.as_ref().map_or(self.groups.count, RowNumbers::count)
    }

    fn keep(&mut self, places: &RowNumbers) -> Result<()> {
        self.kept = Some(match &self.kept {
            Some(kept) => kept.take(self.gpu, places)?,
            None => places.clone(),
        });
        Ok(())
    }

    /// A value of each group that is left, if a word or a text holds it.
    fn column(&self, value: GroupValue) -> Result<Option<Column>> {
        let of = |content| Some(self.groups.columns[&content].clone());
        let column = match value {
            GroupValue::Key(key, _) => of(Content::Key(key)),
            GroupValue::Rows => of(Content::Rows),
            GroupValue::Distinct(index) => of(Content::Distinct(index)),
            GroupValue::Aggregate(Function::Count | Function::Sum, measure, _) => {
                self.sums(measure)?
            }
            _ => None,
        };
        match (column, &self.kept) {
            (Some(column), Some(kept)) => column.take(self.gpu, kept).map(Some),
            (column, _) => Ok(column),
        }
    }

    fn sums(&self, measure: usize) -> Result<Option<Column>> {
        let Home::Decimals(places) = self.groups.homes[self.plan.measures[measure].x as usize]
        else {
            return Ok(None);
        };
        // A sum of no values is missing. Only a group without keys can lack rows.
        let may_lack_values = self.groups.columns.contains_key(&Content::Present(measure))
            || !self.groups.columns.contains_key(&Content::Key(0));
        let validity =
            may_lack_values.then(|| self.groups.present(measure).rows_between(1, i64::MAX));
        let sums = Sum::in_words(&self.groups.limbs_of_sum(measure), validity.transpose()?)?;
        let data_type =
            if places == 0 { DataType::Int64 } else { DataType::Decimal64(18, places as i8) };
        Ok(sums.map(|sums| sums.as_type(data_type)))
    }

    /// Keeps the groups that pass a test, and says whether it has. Arithmetic over groups is exact at any
    /// size, so it takes only comparisons.
    fn test(&mut self, test: GroupValue) -> Result<bool> {
        let GroupValue::Computed(typed) = test else { return Ok(false) };
        let programs = &self.plan.group_programs;
        let numbers = Column::of_rows(self.gpu, &RowNumbers::of_range(self.gpu, 0..self.count())?);
        let mut columns = vec![numbers; self.plan.inputs.len() + 1];
        for step in programs.program(typed.program) {
            match step.operation {
                PUSH_INPUT => {
                    let input = self.plan.inputs[step.slot as usize];
                    let column =
                        if input.kind() == Kind::Text { None } else { self.column(input)? };
                    let Some(column) = column else { return Ok(false) };
                    columns[step.slot as usize] = column;
                }
                PUSH_CONSTANT | TEST | AND | OR | NOT | IS_MISSING => {}
                _ => return Ok(false),
            }
        }
        let mut evaluator = Evaluator::new(self.gpu, programs, columns, self.count());
        evaluator.filter(typed.program)?;
        self.keep(&evaluator.column(self.plan.inputs.len() as u32).to_rows()?)?;
        Ok(true)
    }

    /// The first criteria of the groups' order, and whether those are all.
    fn order(&self, outline: &Outline) -> Result<(Vec<Key>, bool)> {
        let mut keys = Vec::new();
        let by_keys = outline.keys.iter().map(|&key| (key, false));
        for (value, is_descending) in outline.sort.iter().copied().chain(by_keys) {
            let Some(column) = self.column(value)? else { return Ok((keys, false)) };
            keys.push(Key { is_descending, ..Key::ascending(column) });
        }
        Ok((keys, true))
    }

    /// The answer, if each of its columns has a type that its values cannot change.
    fn answer(&mut self, outline: &Outline) -> Result<Option<Frame>> {
        let (keys, is_whole) = self.order(outline)?;
        let has_one_type =
            |value: &GroupValue| ![Kind::Number, Kind::Float].contains(&value.kind());
        let has_zone = outline.zones.iter().any(Option::is_some);
        if !is_whole || has_zone || !outline.columns.iter().all(has_one_type) || self.count() == 0 {
            return Ok(None);
        }
        let mut columns = Vec::new();
        for &value in &outline.columns {
            let Some(column) = self.column(value)? else { return Ok(None) };
            columns.push(stored(value.kind(), &column)?);
        }
        let order =
            match sorted_rows(self.gpu, &keys, self.count(), outline.limit.unwrap_or(usize::MAX)) {
                Err(Stop::Declined(_)) => return Ok(None),
                order => order?,
            };
        let field = |(name, value): (&String, &GroupValue)| {
            Field::new(name, data_type_of(value.kind()), true)
        };
        let fields = Vec::from_iter(outline.names.all().iter().zip(&outline.columns).map(field));
        let columns = Column::take_all(self.gpu, &columns, &order)?;
        Ok(Some(Frame { schema: Arc::new(Schema::new(fields)), rows: order.count(), columns }))
    }
}

/// Whether the host must see every group: for the order of its keys, for what it tells the user of them, or to
/// find one that an expression refuses.
fn needs_all(groups: &GroupColumns, plan: &Plan, outline: &Outline) -> bool {
    let is_text_key = |value: &GroupValue| matches!(value, GroupValue::Key(_, Kind::Text));
    let sorted = || outline.sort.iter().map(|(value, _)| value);
    let looks_at_texts =
        !outline.is_by_value || groups.count <= MOST_TYPED_GROUPS || sorted().any(is_text_key);
    let may_refuse = |value: &GroupValue| matches!(value, GroupValue::Computed(typed) if plan.group_programs.may_refuse(typed.program));
    looks_at_texts && outline.keys.iter().any(is_text_key)
        || outline.keys_by_bytes
        || outline.columns.iter().chain(&outline.having).chain(sorted()).any(may_refuse)
        // The places of the held values follow from the sizes of all groups.
        || !plan.held.is_empty()
}

/// Leaves groups out. If the result `may_stay` on the GPU and that can finish it, it gives the result instead.
pub(super) fn choose(
    gpu: &Gpu,
    groups: &mut GroupColumns,
    plan: &Plan,
    outline: &Outline,
    may_stay: bool,
) -> Result<Option<Frame>> {
    if needs_all(groups, plan, outline) {
        return Ok(None);
    }
    let mut exact = Exact { gpu, groups, plan, kept: None };
    if outline.having.map_or(Ok(true), |test| exact.test(test))? {
        if may_stay && let Some(frame) = exact.answer(outline)? {
            return Ok(Some(frame));
        }
        if let Some(limit) = outline.limit {
            let (keys, _) = exact.order(outline)?;
            contenders(gpu, &keys, exact.count(), limit)?
                .map_or(Ok(()), |best| exact.keep(&best))?;
        }
    }
    if let Some(kept) = exact.kept {
        groups.keep(gpu, &kept)?;
    }
    Ok(None)
}
