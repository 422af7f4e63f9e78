//! Guesses which of a file's last rows are notes or totals.

use super::class::{Class, Classifier};
use super::notes::has_note_word;
use super::sample::Row;

/// How many rows of notes there may be.
const MOST_NOTES: usize = 30;

/// How many other rows may come after a total.
const MOST_AFTER_TOTAL: usize = 8;

const TOTAL_LABELS: &str = "total, totals, grand total, overall total, sum, sum total, summe, gesamt, \
    gesamtsumme, gesamtbetrag, gesamtergebnis, total result, insgesamt, total général, totaux, somme, totale, totali, totale \
    complessivo, totale generale, somma, total general, totales, suma, suma total, total geral, \
    totais, soma, totaal, eindtotaal, totalt, summa, totalsumma, i alt, yhteensä, razem, ogółem, \
    łącznie, celkem, součet, spolu, összesen, ukupno, skupaj, kokku, kopā, iš viso, toplam, genel \
    toplam, σύνολο, итого, всего, общий итог, сумма, разом, усього, всього, общо";

/// Labels that totals have, and ordinary rows too.
const LOOSE_LABELS: &str = "all, overall, subtotal, sub-total, result, ergebnis, résultat, ensemble, \
    alle, zusammen, tous, todos, tutti";

/// Labels of the rows that come after a total.
const STATISTICS: &str = "average, avg, mean, median, min, minimum, max, maximum, count, rows, \
    durchschnitt, mittelwert, anzahl, moyenne, media, média, promedio, gemiddelde";

fn is_listed(list: &str, word: &str) -> bool {
    list.split(", ").any(|own| own == word)
}

/// A cell as it would stand in a list of labels.
pub fn label(text: &str) -> String {
    text.trim_matches([':', '.', '*', '=', '-', ' ', '\u{A0}']).to_lowercase()
}

/// What is known of the table above a footer.
pub struct Table<'a> {
    /// Its first rows. In a short table they are also its last.
    pub first_rows: &'a [Row<'a>],
    /// How many columns it has.
    pub columns: usize,
    /// Whether short rows are expected.
    pub is_padded: bool,
    pub classifier: &'a Classifier<'a>,
}

/// A row that may hold the sums of those above it.
pub struct Total {
    /// Its place among the last rows.
    pub row: usize,
    /// The column of its label, if it has one.
    pub label: Option<usize>,
    /// Whether the label can hardly mean anything else. If it can, only the sums tell.
    pub is_plain: bool,
    /// Whether rows that could be data come after it.
    pub is_followed: bool,
    /// The columns in which it would have sums.
    pub sums: Vec<usize>,
}

impl Table<'_> {
    /// How many of the `last` rows are left without the notes at their end.
    pub fn rows_above_notes(&self, last: &[Row<'_>]) -> usize {
        let could_be_note =
            |row: &&Row<'_>| row.is_one_label() && self.is_words(row) || self.starts_as_a_note(row);
        let count = last.iter().rev().take(MOST_NOTES).take_while(could_be_note).count();
        // Lines after the first note go on with it, whatever they look like.
        let starts_notes = |&at: &usize| {
            self.starts_as_a_note(&last[at])
                || self.is_short_remark(&last[at])
                || self.is_prose_under_figures(&last[at])
                || self.is_set_off(&last[..=at])
        };
        (last.len() - count..last.len()).find(starts_notes).unwrap_or(last.len())
    }

    fn is_words(&self, row: &Row<'_>) -> bool {
        self.classifier.cell(row.cell(0)) == Class::Word
    }

    fn is_short(&self, row: &Row<'_>) -> bool {
        row.width() < self.columns && !self.is_padded
    }

    fn first_column(&self) -> Class {
        self.classifier.column(self.first_rows, 0)
    }

    /// `Source: survey`, even with delimiters in it, unless rows of the table start so too.
    fn starts_as_a_note(&self, row: &Row<'_>) -> bool {
        let is_text_list = self.columns == 1 && !self.first_column().is_figure();
        let is_full = row.used_width() >= self.columns;
        let is_prose = row.raw[1..].iter().all(|raw| matches!(raw, [] | [b' ', ..]));
        let is_such_a_row = |other: &Row<'_>| other.filled() > 1 && has_note_word(other.cell(0));
        has_note_word(row.cell(0))
            && !is_text_list
            && (!is_full || is_prose || self.first_column().is_figure())
            && !self.first_rows.iter().any(is_such_a_row)
    }

    /// `* estimated`, `(2 rows)` or `Region: north`, alone on its line. A bare `New York` may be a
    /// row that was cut short.
    fn is_short_remark(&self, row: &Row<'_>) -> bool {
        let text = row.cell(0);
        self.is_short(row) && (text.starts_with(['#', '*', '(', '†']) || text.contains(": "))
    }

    /// `Figures are rounded`, under a first column of numbers or dates.
    fn is_prose_under_figures(&self, row: &Row<'_>) -> bool {
        let mut words = row.cell(0).split(' ').filter(|word| word.chars().all(char::is_alphabetic));
        self.columns > 1
            && words.nth(if self.is_short(row) { 1 } else { 2 }).is_some()
            && self.first_column().is_figure()
    }

    /// The last of these rows comes after a blank line, which others do not, and is short or a
    /// sentence.
    fn is_set_off(&self, rows: &[Row<'_>]) -> bool {
        let [.., before, row] = rows else { return false };
        let is_sentence = self.columns > 1 && row.cell(0).split(' ').count() > 3;
        row.after_blank && !before.after_blank && (self.is_short(row) || is_sentence)
    }

    /// The total at the end of these rows, if they may have one.
    pub fn total(&self, last: &[Row<'_>]) -> Option<Total> {
        let mut near_the_end = (0..last.len()).rev().take(1 + MOST_AFTER_TOTAL);
        let labelled = near_the_end.find_map(|at| Some((at, plain_label(&last[at])?)));
        let at = labelled.map_or(last.len().checked_sub(1)?, |(at, _)| at);
        let row = &last[at];
        let plain = labelled.map(|(_, column)| column);
        let goes_with_a_total = |row: &Row<'_>| {
            is_listed(STATISTICS, &label(row.cell(0))) || row.is_one_label() && self.is_words(row)
        };
        let is_followed = !last[at + 1..].iter().all(goes_with_a_total);
        let label = plain.or_else(|| loose_label(row));
        if label.is_none() && !self.lacks_a_label(row) {
            return None;
        }

        let is_number = |&column: &usize| {
            matches!(self.classifier.cell(row.cell(column)), Class::Number | Class::Percentage)
        };
        let mut sums = Vec::from_iter((0..row.width()).filter(is_number));
        // Beside other numbers, a total's percentages are mostly shares of its own.
        let is_amount = |&column: &usize| self.classifier.cell(row.cell(column)) == Class::Number;
        if sums.iter().any(is_amount) {
            sums.retain(is_amount);
        }
        // In `2024,Total,30` the number before the label is a key.
        if sums.last().copied() > label {
            sums.retain(|&column| Some(column) > label);
        }
        (!sums.is_empty()).then_some(Total {
            row: at,
            label,
            is_plain: plain.is_some() && !is_followed,
            is_followed,
            sums,
        })
    }

    /// `,,30,46.55`: it has only numbers, where the rows above have text too. One digit could be
    /// the sums by chance.
    fn lacks_a_label(&self, row: &Row<'_>) -> bool {
        let digits =
            row.cells.iter().flat_map(|text| text.bytes()).filter(u8::is_ascii_digit).count();
        digits > 1
            && row.cell(0).is_empty()
            && self.first_rows.iter().all(|other| !other.cell(0).is_empty())
            && row.cells.iter().all(|text| self.classifier.cell(text) != Class::Word)
    }
}

/// The column of a label such as `Total`. Further along a row, `total` is more likely a value.
fn plain_label(row: &Row<'_>) -> Option<usize> {
    let column = row.cells.iter().position(|text| is_listed(TOTAL_LABELS, &label(text)))?;
    let is_first = row.cells[..column].iter().all(String::is_empty);
    (is_first || !row.cell(column).starts_with(char::is_lowercase)).then_some(column)
}

/// The column of a label such as `All` or `Total sales`, which a film may have too.
fn loose_label(row: &Row<'_>) -> Option<usize> {
    let column = row.cells.iter().position(|text| !text.is_empty())?;
    let label = label(row.cell(column));
    let mut words = label.split([' ', ':', '(']);
    let is_loose =
        is_listed(LOOSE_LABELS, &label) || words.any(|word| is_listed(TOTAL_LABELS, word));
    is_loose.then_some(column)
}
