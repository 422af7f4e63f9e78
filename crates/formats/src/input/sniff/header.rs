//! Guesses whether the first row is names or data. The first of the [`RULES`] that applies decides,
//! and if none does, it is names.

use std::ops::RangeInclusive;

use column::Names;

use super::class::{Class, Classifier, repeats};
use super::sample::{Row, most};
use crate::input::{Mentions, numerals};

const YEARS: RangeInclusive<f64> = 1800.0..=2199.0;

/// What the first row is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FirstRow {
    Names,
    Data,
    /// The user is told of these two.
    LikelyNames,
    LikelyData,
    /// Only the user can say.
    Ambiguous,
}

struct Table<'a> {
    first: &'a Row<'a>,
    body: &'a [Row<'a>],
    classifier: &'a Classifier<'a>,
    mentions: &'a Mentions,
}

const RULES: [fn(&Table<'_>) -> Option<FirstRow>; 9] = [
    word_above_figures,
    command_numbers_the_columns,
    command_uses_a_name,
    years,
    counter,
    rising_numbers,
    figures,
    gap_above_figures,
    repeated_words,
];

/// What the first of these rows is.
pub fn guess(rows: &[Row<'_>], classifier: &Classifier<'_>, mentions: &Mentions) -> FirstRow {
    let [first, body @ ..] = rows else { return FirstRow::Names };
    let table = Table { first, body, classifier, mentions };
    RULES.iter().find_map(|rule| rule(&table)).unwrap_or(FirstRow::Names)
}

/// Whether a row has figures, and is a header all the same.
pub fn has_years_or_dates_for_names(
    first: &Row<'_>,
    body: &[Row<'_>],
    classifier: &Classifier<'_>,
) -> bool {
    let table = Table { first, body, classifier, mentions: &Mentions::default() };
    years(&table).or_else(|| figures(&table)) == Some(FirstRow::Names)
}

/// The numbers in the first row, and the values under them.
struct Series {
    names: Vec<f64>,
    values: Vec<f64>,
}

impl Table<'_> {
    /// The columns in which the first row has a figure.
    fn figure_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.first.width()).filter(|&at| self.classifier.cell(self.first.cell(at)).is_figure())
    }

    /// The first row's figures, if it has any and all are numbers that only rise or only fall.
    fn series(&self) -> Option<Series> {
        let number =
            |row: &Row<'_>, column| Some(numerals::any_reading(row.cell(column))?.to_f64());
        let columns = Vec::from_iter(self.figure_columns());
        let names: Vec<f64> =
            columns.iter().map(|&at| number(self.first, at)).collect::<Option<_>>()?;
        let is_ordered = names.is_sorted_by(|a, b| a < b) || names.is_sorted_by(|a, b| a > b);
        if names.is_empty() || !is_ordered {
            return None;
        }
        let values =
            self.body.iter().flat_map(|row| columns.iter().filter_map(|&at| number(row, at)));
        Some(Series { names, values: values.collect() })
    }

    /// Whether the top left cell is empty above labels, as in a table with an index.
    fn has_empty_corner(&self) -> bool {
        self.first.cell(0).is_empty() && self.body.iter().all(|row| !row.cell(0).is_empty())
    }
}

impl Series {
    /// The distance between neighbours, if there are some and it is always the same.
    fn step(&self) -> Option<f64> {
        let [first, second, ..] = self.names[..] else { return None };
        let step = second - first;
        let is_even = |pair: &[f64]| (pair[1] - pair[0] - step).abs() <= 1e-9 * step.abs();
        self.names.windows(2).all(is_even).then_some(step)
    }

    /// Whether the names are whole and most values are not.
    fn is_above_fractions(&self) -> bool {
        self.names.iter().all(|name| name.fract() == 0.0)
            && most(&self.values, |value| value.fract() != 0.0)
    }

    /// Whether all values are more than `factor` times as large as any name, or as small.
    fn is_far_from_values(&self, factor: f64) -> bool {
        let sizes = || self.names.iter().map(|name| name.abs());
        let least = sizes().fold(f64::INFINITY, f64::min);
        let greatest = sizes().fold(0.0, f64::max);
        let is_far = |value: &f64| value.abs() * factor < least || value.abs() > greatest * factor;
        self.values.iter().all(is_far)
    }
}

/// `town,total / Bonn,7`. If it has figures that fit too, it may be data with one odd cell:
/// `1,Ann,DNF / 2,Bo,4`.
fn word_above_figures(table: &Table<'_>) -> Option<FirstRow> {
    if !table.classifier.has_word_above_figures(table.first, table.body) {
        return None;
    }
    let has_fitting_figures = figures(table) == Some(FirstRow::LikelyData)
        && years(table).or_else(|| counter(table)).is_none();
    Some(if has_fitting_figures { FirstRow::LikelyNames } else { FirstRow::Names })
}

/// `sum(c2)`, where a header would give no column that name.
fn command_numbers_the_columns(table: &Table<'_>) -> Option<FirstRow> {
    let mut numbered = table.mentions.numbered(table.first.width()).peekable();
    numbered.peek()?;
    let names = Names::distinct(&table.first.cells);
    numbered.any(|name| names.find(name).is_none()).then_some(FirstRow::Data)
}

/// `groupby land` on `land,5 / Peru,7`
fn command_uses_a_name(table: &Table<'_>) -> Option<FirstRow> {
    table.first.cells.iter().any(|cell| table.mentions.has(cell)).then_some(FirstRow::Names)
}

/// `land,2023,2024 / Peru,17.5,18.1`, but not `Ann,1990,1995 / Bo,1985,2001`. A number or two that
/// only happen to be years are ambiguous: `Oslo,1900 / Bergen,750 / Bodo,12000`.
fn years(table: &Table<'_>) -> Option<FirstRow> {
    let is_year = |number: &f64| number.fract() == 0.0 && YEARS.contains(number);
    let series = table.series()?;
    if !series.names.iter().all(is_year) {
        return None;
    }
    let step = series.step().map(f64::abs);
    if most(&series.values, is_year) {
        return (step == Some(1.0)).then_some(FirstRow::Ambiguous);
    }
    let is_plain = series.names.len() > 2
        || step.is_some_and(|step| step <= 10.0)
        || series.is_far_from_values(30.0)
        || table.has_empty_corner();
    Some(match is_plain {
        true => FirstRow::Names,
        false if series.is_above_fractions() && series.is_far_from_values(3.0) => {
            FirstRow::LikelyNames
        }
        false => FirstRow::Ambiguous,
    })
}

/// `0,1,2 / 0.5,0.7,0.1`, as pandas names columns, but not `1,2 / 3,4 / 5,6`.
fn counter(table: &Table<'_>) -> Option<FirstRow> {
    let series = table.series()?;
    let count = series.names.len();
    let start = series.names[0];
    if start != 0.0 && start != 1.0 || count > 1 && series.step() != Some(1.0) {
        return None;
    }
    let next_row = &series.values[..count.min(series.values.len())];
    let counts_on = next_row.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    let is_other_range = series.is_above_fractions() || series.is_far_from_values(10.0);
    if table.has_empty_corner() || count >= 5 && !counts_on {
        Some(FirstRow::Names)
    } else if count == 1 {
        // `0 / 0.5 / 0.7` is a column that pandas wrote, or one that starts at zero.
        (start == 0.0 && series.is_above_fractions()).then_some(FirstRow::Ambiguous)
    } else if !is_other_range {
        // `0,1,2 / 5,7,1` and `name,1,2,3 / Ann,4,5,3` would be odd rows of data.
        let is_marked = start == 0.0 || count < table.first.width();
        (count > 2 && is_marked && !counts_on).then_some(FirstRow::LikelyNames)
    } else if count == 2 && start == 1.0 {
        (!series.values.is_empty()).then_some(FirstRow::Ambiguous)
    } else {
        Some(FirstRow::Names)
    }
}

/// `sample,400,450,500 / A,0.12,0.31,0.27`. With uneven steps it could as well be data.
fn rising_numbers(table: &Table<'_>) -> Option<FirstRow> {
    let series = table.series()?;
    if series.names.len() < 3 || series.values.is_empty() {
        return None;
    }
    if table.has_empty_corner() {
        return Some(FirstRow::LikelyNames);
    }
    if !series.is_above_fractions() && !series.is_far_from_values(10.0) {
        return None;
    }
    Some(if series.step().is_some() { FirstRow::LikelyNames } else { FirstRow::Ambiguous })
}

/// `Oslo,North,12 / Bergen,West,7` is data, because its figures are of their columns' class. In
/// `land,2024-01-31 / Peru,17` and `town,18-24,25-34 / Bonn,7,9` they are not.
fn figures(table: &Table<'_>) -> Option<FirstRow> {
    let mut fits = false;
    let mut differs = false;
    for column in table.figure_columns() {
        let own = table.classifier.cell(table.first.cell(column));
        let mut below = table.body.iter().map(|row| table.classifier.cell(row.cell(column)));
        if below.clone().all(|class| class == Class::Missing) {
            continue;
        }
        if below.any(|class| class == own) {
            fits = true;
        } else {
            differs = true;
        }
    }
    match (fits, differs) {
        (true, true) => Some(FirstRow::Ambiguous),
        (true, false) => Some(FirstRow::LikelyData),
        (false, true) => Some(FirstRow::Names),
        // There are no figures, or there is nothing to compare them with.
        (false, false) => table.figure_columns().next().map(|_| FirstRow::LikelyData),
    }
}

/// `a,NA / b,2` is data. `Ann,,x / Bo,4,y` may be, or it is a header that lacks a name.
fn gap_above_figures(table: &Table<'_>) -> Option<FirstRow> {
    let is_gap = |&column: &usize| {
        table.classifier.cell(table.first.cell(column)) == Class::Missing
            && table.classifier.column(table.body, column).is_figure()
    };
    let gap = table.first.cell((1..table.first.width()).find(is_gap)?);
    Some(if gap.is_empty() { FirstRow::LikelyNames } else { FirstRow::LikelyData })
}

/// `Oslo,North / Bodo,North / Alta,North`: a name is seldom one of its column's values.
fn repeated_words(table: &Table<'_>) -> Option<FirstRow> {
    let words = (0..table.first.width())
        .filter(|&at| table.classifier.cell(table.first.cell(at)) == Class::Word);
    let (count, column) = words.map(|at| (repeats(table.first, table.body, at), at)).max()?;
    match count {
        0 => None,
        // A first column may well list names, as in `name,type / name,text`.
        2.. if column > 0 => Some(FirstRow::LikelyData),
        _ => Some(FirstRow::LikelyNames),
    }
}
