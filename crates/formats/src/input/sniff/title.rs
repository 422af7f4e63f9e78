//! Guesses how many lines stand above the table.
//!
//! Rows that could be a title are passed over, and the first other row is taken for the header.
//! They are skipped only if one of the [`RULES`] is convinced.

use std::cmp::Reverse;

use super::class::Classifier;
use super::dialect::{DELIMITERS, spaces_between_numbers, with_delimiter};
use super::sample::{Row, Sample, most};
use super::{header, units};
use crate::input::Options;

/// How many rows a title may have.
const MOST_ROWS: usize = 30;

/// A way to read the sample as a title and a table.
struct Split<'a> {
    title: &'a [Row<'a>],
    header: &'a Row<'a>,
    body: &'a [Row<'a>],
    classifier: &'a Classifier<'a>,
    options: &'a Options,
}

const RULES: [fn(&Split<'_>) -> bool; 5] =
    [header_shows_itself, set_off_by_a_blank_line, comments, sentence, padded_labels];

/// How many bytes of title precede the table, if any do.
pub fn length(sample: Sample<'_>, delimiter: Option<u8>, options: &Options) -> Option<usize> {
    let classifier = Classifier::new(options);
    let mut best = None;
    for delimiter in delimiter.map_or(DELIMITERS.into(), |given| vec![given]) {
        if !options.may_delimit(delimiter) || !sample.text.contains(&delimiter) {
            continue;
        }
        let rows = sample.first_rows(&with_delimiter(sample, delimiter, options));
        match header_under_title(&rows, &classifier, options)
            .or_else(|| header_after_details(&rows, &classifier))
        {
            // The shortest title wins, and then the widest table.
            Some(header) => best = best.max(Some((Reverse(header.range.start), header.width()))),
            None if starts_with_a_table(&rows) => return None,
            None => {}
        }
    }
    let found = best.map(|(Reverse(start), _)| start);
    found.or_else(|| delimiter.is_none().then(|| comments_above_spaces(sample, options))?)
}

/// `# sensor 1 / x y / 1 2`, as gnuplot and NumPy write tables.
fn comments_above_spaces(sample: Sample<'_>, options: &Options) -> Option<usize> {
    let lines = sample.text.split_inclusive(|&byte| byte == b'\n').take(MOST_ROWS);
    let length: usize = lines.take_while(|line| line.starts_with(b"#")).map(<[u8]>::len).sum();
    (length > 0 && spaces_between_numbers(sample.starting_at(length), options).is_some())
        .then_some(length)
}

/// `Station,Oslo /  / day,rain / 1,0.5`: details that are as wide as the table, then a blank line,
/// and then a header that shows itself.
fn header_after_details<'a>(
    rows: &'a [Row<'a>],
    classifier: &Classifier<'_>,
) -> Option<&'a Row<'a>> {
    let at = rows.iter().take(MOST_ROWS + 1).skip(1).position(|row| row.after_blank)? + 1;
    let [header, body @ ..] = &rows[at..] else { return None };
    let figures = (0..header.width()).filter(|&column| classifier.column(body, column).is_figure());
    let is_header = header.width() > 1
        && header.filled() == header.width()
        && classifier.is_all_words(header)
        && 2 * figures.count() > header.width()
        && most(body, |row| row.width() == header.width() && !row.after_blank);
    // Otherwise the file has two tables, or a header and then its units.
    let starts_a_table = classifier.has_word_above_figures(&rows[0], &rows[1..at])
        || units::starts_with_units(&rows[at..], classifier)
        || header.cells == rows[0].cells;
    (is_header && !starts_a_table).then_some(header)
}

/// Whether the first row is split, and most others alike. Then no delimiter finds a title.
fn starts_with_a_table(rows: &[Row<'_>]) -> bool {
    let width = rows.first().map_or(0, Row::width);
    width > 1 && most(rows, |row| row.width() == width)
}

fn header_under_title<'a>(
    rows: &'a [Row<'a>],
    classifier: &Classifier<'_>,
    options: &Options,
) -> Option<&'a Row<'a>> {
    let count = |width: usize| rows.iter().filter(|row| row.width() == width).count();
    let widths = rows.iter().map(Row::width).filter(|&width| width > 1);
    let width = widths.max_by_key(|&width| (count(width).min(MOST_ROWS), width))?;
    let at = (0..rows.len()).position(|at| !could_be_title(&rows[at..], width, classifier))?;
    let split =
        Split { title: &rows[..at], header: &rows[at], body: &rows[at + 1..], classifier, options };
    let is_table = most(split.body, |row| row.width() == width);
    let is_title =
        (1..=MOST_ROWS).contains(&at) && is_table && RULES.iter().any(|rule| rule(&split));
    is_title.then_some(&rows[at])
}

/// Whether the first of these rows is unlike the header of a table of this width.
fn could_be_title(rows: &[Row<'_>], width: usize, classifier: &Classifier<'_>) -> bool {
    let row = &rows[0];
    let gaps = width.saturating_sub(row.filled());
    let is_sparse = row.is_one_label() || row.filled() <= 2 && row.filled() <= gaps;
    if row.width() != width || is_sparse || row.cell(0).starts_with("# ") {
        return true;
    }
    let [_, next, below @ ..] = rows else { return false };
    let is_set_off = gaps > 0 && next.after_blank && next.filled() == width;
    // `Sales,,Costs,,Tax, / q1,q2,q1,q2,q1,q2 / …`: names of groups stand above those of columns.
    let has_figures = |column| classifier.column(below, column).is_figure();
    let names_groups = gaps > 1
        && row.used_width() > row.filled() + 1
        && next.filled() + 1 >= width
        && classifier.is_all_words(next)
        && most(0..width, has_figures);
    is_set_off || names_groups
}

impl Split<'_> {
    fn header_is_words(&self) -> bool {
        self.classifier.is_all_words(self.header)
    }
}

/// `Sales / town,total / Bonn,7`: the header is one by what is under it.
fn header_shows_itself(split: &Split<'_>) -> bool {
    // A wider row just above is more likely the header of ragged rows.
    if split.title.last().is_some_and(|row| row.filled() > split.header.width()) {
        return false;
    }
    split.header_is_words() && split.classifier.has_word_above_figures(split.header, split.body)
        || header::has_years_or_dates_for_names(split.header, split.body, split.classifier)
}

/// `Staff /  / name,town / Ann,Ulm`
fn set_off_by_a_blank_line(split: &Split<'_>) -> bool {
    let is_sparse = |row: &Row<'_>| row.filled() == 1 || row.width() < split.header.width();
    split.header.after_blank && (split.header_is_words() || split.title.iter().all(is_sparse))
}

/// `# Staff / name,town / Ann,Ulm`. But one such row that has a name for each column is the header:
/// `# of seats,room / four,A`.
fn comments(split: &Split<'_>) -> bool {
    let is_prose = |row: &Row<'_>| row.raw[1..].iter().any(|raw| raw.starts_with(b" "));
    if let [only] = split.title
        && only.width() == split.header.width()
        && only.filled() >= split.header.filled()
        && (!is_prose(only) || is_prose(split.header))
    {
        return false;
    }
    split.header_is_words() && split.title.iter().all(|row| row.cell(0).starts_with('#'))
}

/// `Staff by town / name,town,team / Ann,Ulm,red / Bo,Ulm,blue`. With two columns it could be a
/// list such as `full name / Lee, Ann`.
fn sentence(split: &Split<'_>) -> bool {
    split.header_is_words()
        && split.header.width() > 2
        && split.body.len() > 1
        && split.title.iter().all(|row| row.width() == 1)
        && split.title[0].cell(0).contains(' ')
}

/// `Staff,, / May,, / name,town,team / Ann,Ulm,red`, as a spreadsheet saves a title. It could be a
/// header that lacks names, so `--header` decides for that.
fn padded_labels(split: &Split<'_>) -> bool {
    let width = split.header.width();
    split.header_is_words()
        && split.options.header.is_none()
        && width > 2
        && split.header.filled() == width
        && split.title.iter().all(|row| row.width() == width && row.is_one_label())
}
