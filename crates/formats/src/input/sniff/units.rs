//! Guesses whether the row under the header holds units and not data.

use super::class::{Class, Classifier, repeats};
use super::sample::Row;

/// Units in lower case, without the signs that join them.
const UNITS: &str = "m km cm mm nm um µm μm in ft yd mi nmi g kg mg µg t lb lbs oz l ml dl hl gal \
    s ms us ns sec min h hr hrs d day days yr year years mph kph kmh kn kt rpm hz khz mhz ghz pa hpa \
    kpa mpa bar mbar psi mmhg n kn nm j kj mj kcal w kw mw gw wh kwh mwh gwh v mv kv a ma ohm ω c f k \
    deg degc degf rad db mol mmol ppm ppb rh pct percent ha kb mb gb tb bytes pcs pc pieces unit units \
    count usd eur gbp chf jpy sek nok dkk pln utc date time yyyy yy dd hh ss";

struct Table<'a> {
    row: &'a Row<'a>,
    below: &'a [Row<'a>],
    classifier: &'a Classifier<'a>,
    /// The columns that have numbers below the row.
    numeric: Vec<usize>,
}

/// Whether the first of the rows under a header is one of units.
pub fn starts_with_units(body: &[Row<'_>], classifier: &Classifier<'_>) -> bool {
    let [row, below @ ..] = body else { return false };
    if !classifier.is_all_words(row) {
        return false;
    }
    let has_numbers =
        |&at: &usize| matches!(classifier.column(below, at), Class::Number | Class::Percentage);
    let numeric = (0..row.width()).filter(has_numbers).collect();
    let table = Table { row, below, classifier, numeric };
    classifier.has_word_above_figures(row, below)
        && (known_units(&table) || unlabelled_words(&table))
}

/// `day,rain,wind / ,mm,km/h / 1,0.5,12`. In `name,size / Ann,m / Bo,4` the row has a name of its
/// own, and is data.
fn known_units(table: &Table<'_>) -> bool {
    let fits = |(column, text): (usize, &String)| match table.classifier.cell(text) {
        Class::Missing => true,
        // A short word such as `a` or `in` is no unit in a column of words.
        _ if table.classifier.column(table.below, column) == Class::Word => {
            is_in_brackets(text) || ["unit", "units"].contains(&text.to_lowercase().as_str())
        }
        _ => is_in_brackets(text) || is_unit(text),
    };
    // In `grade,n / K, / 1,20` the one word is a label.
    let is_label = table.row.is_one_label() && table.row.width() > 1;
    !is_label && table.row.cells.iter().enumerate().all(fits)
}

/// `shop,sold,left / ,crates,sacks / A,3,4`: it lacks the label that all other rows have, and has a
/// word of its own for each of several columns of numbers.
fn unlabelled_words(table: &Table<'_>) -> bool {
    let Table { row, below, .. } = table;
    let numeric = table.numeric.strip_prefix(&[0]).unwrap_or(&table.numeric);
    let has_own_word = |&column: &usize| {
        table.classifier.cell(row.cell(column)) == Class::Word && repeats(row, below, column) == 0
    };
    row.cell(0).is_empty()
        && below.iter().all(|other| !other.cell(0).is_empty())
        && numeric.len() > 1
        && numeric.len() == row.filled()
        && numeric.iter().all(has_own_word)
        && numeric.iter().any(|&column| row.cell(column) != row.cell(numeric[0]))
}

fn is_in_brackets(text: &str) -> bool {
    matches!(text.as_bytes(), [b'(', .., b')'] | [b'[', .., b']'])
}

/// Whether it is made of units and signs: `km/h`, `m²`, `°C`, `$`, `yyyy-mm-dd`.
fn is_unit(text: &str) -> bool {
    let text = text.to_lowercase();
    let mut words = text.split(|sign: char| !sign.is_alphabetic()).filter(|word| !word.is_empty());
    let is_measurement =
        text.starts_with(|sign: char| sign.is_ascii_digit() || "<>~".contains(sign));
    !is_measurement && words.all(|word| UNITS.split(' ').any(|unit| unit == word))
}
