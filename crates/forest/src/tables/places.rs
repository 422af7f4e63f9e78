//! Columns without names. They are found by their places, so one column more or fewer than training
//! had would make a model read the wrong ones.

use column::{Error, Names, Result};
use expr::{Catalog, Expr, parse_stored};
use formats::input::Source;

use crate::{Feature, Model};

/// The note that has the count of columns, if the table of training had no header.
const COLUMNS: &str = "columns";

/// How many columns a table has, if they have no names of their own.
fn width(source: &Source) -> Option<usize> {
    let names = source.names().all();
    let is_numbered = names == Names::numbered(names.len()).all();
    (is_numbered && !source.has_header_row() && !source.is_empty()).then_some(names.len())
}

/// The note on a table of training, if it needs one.
pub fn note(source: &Source) -> Option<(String, String)> {
    width(source).map(|width| (COLUMNS.into(), width.to_string()))
}

/// The number from 1 in a name such as `c3`.
fn place_of(name: &str) -> Option<usize> {
    name.trim().strip_prefix(['c', 'C'])?.parse().ok()
}

/// The places of the columns that some features read, in order and without repeats.
fn places<'a>(features: impl IntoIterator<Item = &'a Feature>) -> Result<Vec<usize>> {
    let mut places = Vec::new();
    for feature in features {
        let Some(text) = &feature.expression else {
            places.extend(place_of(&feature.name));
            continue;
        };
        let (expr, _) = parse_stored(text, &Names::default())?;
        expr.each_part(&mut |part| {
            if let Expr::Column(name) = part {
                places.extend(place_of(name));
            }
        });
    }
    places.sort_unstable();
    places.dedup();
    Ok(places)
}

/// How many columns the table of training had, if the model tells.
fn trained_width(model: &Model, all_used: &[usize]) -> Option<usize> {
    // Only a model of arrays has no notes at all, and it uses every column.
    if model.notes.is_empty() && all_used.last() == Some(&all_used.len()) {
        return Some(all_used.len());
    }
    model.noted(COLUMNS).next()?.parse().ok()
}

/// The model's features, under the names that they have in this table. A job that `scores` needs
/// the target too.
pub fn find_features(model: &Model, source: &Source, scores: bool) -> Result<Vec<Feature>> {
    let mut features = model.features.clone();
    let Some(found) = width(source) else { return Ok(features) };
    // The expressions of a model with a header may be readable only with its names.
    let Ok(all_used) = places(features.iter().chain([&model.target])) else { return Ok(features) };
    let Some(trained) = trained_width(model, &all_used) else {
        if let Some(last) = all_used.last().filter(|&&last| last < found) {
            source.notice(format!(
                "the table has {found} columns, and the model uses none past c{last}; it does not \
                 say how many training had, so check that they are in the same places"
            ));
        }
        return Ok(features);
    };
    if found == trained {
        return Ok(features);
    }

    let needed = if scores { all_used } else { places(&features)? };
    let spare = trained.saturating_sub(needed.len());
    let has_only_needed = found == needed.len();
    // A table that lacks one spare column has the others in their places, if all come last.
    let spare_come_last = needed.last() == Some(&needed.len());
    if spare_come_last && (has_only_needed || spare > 0 && found + 1 == trained) {
        return Ok(features);
    }
    // A score could be of a table that lacks its target, and an expression has its own names.
    let are_plain = features.iter().all(|feature| feature.expression.is_none());
    if has_only_needed && are_plain && !scores {
        source.notice(format!(
            "the table has {found} columns where training had {trained}, so they are taken as the \
             features alone"
        ));
        for feature in &mut features {
            let before = needed.partition_point(|&place| Some(place) < place_of(&feature.name));
            feature.name = format!("c{}", before + 1);
        }
        return Ok(features);
    }
    let cause = format!(
        "the table has {found} column{}, but training had {trained}, and without a header they are \
         found by their places; give it the columns of training, or a header that names each as it \
         was there, such as c{}",
        if found == 1 { "" } else { "s" },
        needed.first().unwrap_or(&1),
    );
    Err(Error::data("the input", None, cause))
}
