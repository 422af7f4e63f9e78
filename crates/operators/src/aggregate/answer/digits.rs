//! Which values of the groups must not be rounded on their way into a typed column.

use column::{Kind, Result, Value};
use expr::layout::PUSH_INPUT;
use formats::input::Source;
use formats::output::{is_rounded_by_a_double, prints_as_a_double};
use rayon::prelude::*;

use super::all::AllGroups;
use super::values::Totals;
use crate::aggregate::plan::{Function, GroupValue, Outline};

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
            let steps = plan.group_programs.program(typed.program).iter();
            let mut inputs = steps.filter(|step| step.operation == PUSH_INPUT);
            inputs.any(|input| keeps_digits(totals, outline, plan.inputs[input.slot as usize]))
        }
        _ => false,
    }
}

/// Whether a column of the answer that has doubles among its decimals is one of doubles.
///
/// A text file's doubles, such as 0.5 and 1e-30, are read as decimals wherever those fit. So their sums are of both
/// sorts, and may all be rounded. That is not so if the file has a number that no double stands for.
pub fn may_have_doubles(all: &AllGroups, outline: &Outline, source: &Source) -> Result<bool> {
    let read = &all.held.plan.programs.columns;
    if !outline.is_typed || !read.iter().any(|&column| source.may_infer_type(column)) {
        return Ok(true);
    }
    for &value in &outline.columns {
        let may_be_mixed = matches!(value.kind(), Kind::Number | Kind::Float)
            && keeps_digits(&all.held, outline, value);
        // This spares most jobs the survey.
        if may_be_mixed && is_mixed(all, value)? {
            return Ok(!source.has_column_without_type(read)?);
        }
    }
    Ok(true)
}

/// Whether one group's value is a double, and another's a decimal that a double would round.
fn is_mixed(all: &AllGroups, value: GroupValue) -> Result<bool> {
    let is_any = |test: fn(&Value<'_>) -> bool| -> Result<bool> {
        let mut found = false;
        all.each(|totals| {
            found = found || totals.groups().any(|group| test(&totals.value(group, value)));
        })?;
        Ok(found)
    };
    Ok(is_any(is_rounded_by_a_double)? && is_any(prints_as_a_double)?)
}
