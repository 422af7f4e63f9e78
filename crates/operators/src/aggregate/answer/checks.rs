//! What the user must be told of the groups: a value that an expression refuses, and keys that may not
//! be what was meant.

use column::{Cell, Error, Result, quoted};
use rayon::prelude::*;

use super::all::AllGroups;
use super::keys::KeyColumn;
use super::{lookalikes, order};
use crate::aggregate::key::key_number;
use crate::aggregate::plan::{GroupValue, Outline};

/// Fails if an expression over groups refuses a value, such as a key that is no number. A group that
/// `having` leaves out is spared the other expressions.
pub fn check_inputs(all: &AllGroups, outline: &Outline) -> Result<()> {
    let sorted = outline.sort.iter().map(|(value, _)| value);
    let others = outline.columns.iter().chain(sorted).map(|value| (value, outline.having));
    for (value, guard) in outline.having.iter().map(|test| (test, None)).chain(others) {
        let &GroupValue::Computed(typed) = value else { continue };
        if !all.held.plan.group_programs.may_refuse(typed.program) {
            continue;
        }
        let mut first = None;
        all.each(|totals| {
            let refusals = totals.groups().filter_map(|group| {
                let (input, need) = totals.compute(group, typed).err()?;
                if guard.is_some_and(|test| !totals.passes(group, test)) {
                    return None;
                }
                let text = totals.text(group, totals.plan.inputs[input as usize]);
                Some((input as usize, text.map(String::from), need.kind, need.is_past_limit))
            });
            first = first.take().into_iter().chain(refusals.min()).min();
        })?;
        let Some((input, text, kind, is_past_limit)) = first else { continue };
        if is_past_limit {
            return Err(Error::Usage(format!("the result has {}", expr::past_limit(kind))));
        }
        let noun = kind.noun();
        // SQL's keys have names that no user knows.
        let name = outline.key_names.get(input).filter(|name| !name.starts_with("#key "));
        return Err(Error::Usage(match (name, text) {
            (Some(name), Some(text)) => {
                let [name, text] = [name, &text].map(|text| quoted(text.as_bytes()));
                format!("the key {name} is used as {noun}, but holds {text}")
            }
            (None, Some(text)) => {
                format!("in the result, {} is not {noun}", quoted(text.as_bytes()))
            }
            (_, None) => format!("in the result, a value is not {noun}"),
        }));
    }
    Ok(())
}

/// The notices about the keys.
pub fn notices(all: &AllGroups, outline: &Outline, keys: &[KeyColumn]) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    if all.count() + all.left_out <= lookalikes::MOST_GROUPS {
        for key in 0..keys.len() {
            let mut texts = Vec::new();
            all.each(|totals| texts.par_extend(totals.texts_of(key).map(<[u8]>::to_vec)))?;
            notices.extend(lookalikes::notice(texts.iter().map(Vec::as_slice)));
        }
    }
    for (value, _) in &outline.sort {
        if let &GroupValue::Key(key, _) = value
            && !outline.keys_by_bytes
            && order::is_by_bytes(outline, keys, key)
            && let Some(word) = word_among_numbers(all, key)?
        {
            notices.push(format!(
                "a key of numbers is sorted as text, because it holds {}; --null TEXT makes that a missing value",
                quoted(&word)
            ));
        }
    }
    Ok(notices)
}

/// The least word such as `NA` that a key holds, if its other texts are numbers.
fn word_among_numbers(all: &AllGroups, key: usize) -> Result<Option<Vec<u8>>> {
    let mut has_text = false;
    let mut has_number = false;
    let mut least_word = None;
    all.each(|totals| {
        let texts = || totals.texts_of(key);
        has_text = has_text || texts().any(|text| Cell::parse(text) == Cell::Text);
        if has_text {
            return;
        }
        has_number |=
            texts().any(|text| key_number(text).is_some_and(|number| number.is_present()));
        let own = texts().filter(|text| key_number(text).is_none()).min().map(<[u8]>::to_vec);
        least_word = least_word.take().into_iter().chain(own).min();
    })?;
    Ok(if has_number && !has_text { least_word } else { None })
}
