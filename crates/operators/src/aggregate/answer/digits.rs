//! Which values of the groups must not be rounded on their way into a typed column.

use column::{Kind, Result};
use expr::Typed;
use expr::layout::{PUSH_GUESSED, PUSH_INPUT, PUSH_NUMBER};
use formats::input::Source;
use formats::output::{Digits, Rounding, is_rounded_by_a_double};
use rayon::prelude::*;

use super::all::AllGroups;
use super::values::Totals;
use crate::aggregate::plan::{Function, GroupValue, Outline, Plan};

/// In SQL, a value that comes from the input's must still equal that, and differ from the others.
/// Nor is a sum rounded on its way to another operator.
pub fn keeps_digits(totals: &Totals, outline: &Outline, value: GroupValue) -> bool {
    let Totals { plan, wide, .. } = totals;
    match value {
        GroupValue::Key(..) => outline.is_by_value,
        GroupValue::Aggregate(Function::Min | Function::Max | Function::Sum, ..)
            if outline.is_intermediate =>
        {
            true
        }
        GroupValue::Aggregate(_, measure, _) => {
            outline.is_by_value && wide[plan.measures[measure].x as usize]
        }
        GroupValue::Computed(typed) => {
            inputs_of(plan, typed).any(|input| keeps_digits(totals, outline, input))
        }
        _ => false,
    }
}

/// What becomes of a value's column if no decimal type holds it.
///
/// A text file's doubles, such as 0.5 and 1e-30, are read as decimals wherever those fit. So the values do not
/// tell whether they may be rounded, but the types of the columns that they come from do.
pub fn rounding(
    all: &AllGroups,
    outline: &Outline,
    source: &Source,
    value: GroupValue,
) -> Result<Rounding> {
    let is_number = matches!(value.kind(), Kind::Integer | Kind::Number | Kind::Float);
    if !(outline.is_typed && is_number && keeps_digits(&all.held, outline, value)) {
        return Ok(Rounding::Always);
    }
    let mut columns = Vec::new();
    add_columns(&all.held.plan, value, &mut columns);
    columns.sort_unstable();
    columns.dedup();
    // This spares most jobs a survey.
    let needs_survey = columns.iter().any(|&column| source.may_infer_type(column));
    if needs_survey && has_a_type(all, value)? {
        return Ok(Rounding::Always);
    }
    Ok(match (value, source.rounding_of(&columns)?) {
        // Arithmetic that needs more digits than a decimal has gives doubles, as it does on a row.
        (GroupValue::Computed(_), Rounding::BesideDoubles) => Rounding::Always,
        (_, rounding) => rounding,
    })
}

/// The values that an expression over groups reads.
fn inputs_of(plan: &Plan, expression: Typed) -> impl Iterator<Item = GroupValue> {
    let steps = plan.group_programs.program(expression.program).iter();
    let pushes = steps.filter(|step| step.operation == PUSH_INPUT);
    pushes.map(|push| plan.inputs[push.slot as usize])
}

/// Adds the source's columns whose numbers can reach a value with all their digits.
fn add_columns(plan: &Plan, value: GroupValue, columns: &mut Vec<usize>) {
    let program = match value {
        GroupValue::Key(key, _) => plan.keys[key],
        GroupValue::Aggregate(Function::Sum | Function::Min | Function::Max, measure, _) => {
            plan.arguments[plan.measures[measure].x as usize].program
        }
        GroupValue::Computed(typed) => {
            return inputs_of(plan, typed).for_each(|input| add_columns(plan, input, columns));
        }
        _ => return,
    };
    let steps = plan.programs.program(program).iter();
    for push in steps.filter(|step| [PUSH_NUMBER, PUSH_GUESSED].contains(&step.operation)) {
        columns.push(plan.programs.columns[push.slot as usize]);
    }
}

/// Whether doubles or one decimal type hold a value of all groups.
fn has_a_type(all: &AllGroups, value: GroupValue) -> Result<bool> {
    let mut is_rounded = false;
    all.each(|totals| {
        let is_own_rounded = |group| is_rounded_by_a_double(&totals.value(group, value));
        is_rounded = is_rounded || totals.groups().any(is_own_rounded);
    })?;
    if !is_rounded {
        return Ok(true);
    }
    let mut digits = Digits::default();
    all.each(|totals| {
        let each = totals.groups().map(|group| Digits::of(&totals.value(group, value)));
        digits = digits.merge(each.reduce(Digits::default, Digits::merge));
    })?;
    Ok(digits.fit_a_type())
}
