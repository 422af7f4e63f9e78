//! Guesses how each column of a file writes its numbers, from its first rows.
//!
//! A column's own cells decide where they can: `7,25` has a decimal comma, and `1,234.5` a point.
//! A column of cells such as `1.234` follows the others, and is refused if they disagree.

use super::Options;
use crate::Cell;
use crate::layout::Notation;

const THOUSANDS: [char; 7] = [',', '.', ' ', '\u{A0}', '\u{202F}', '\'', '’'];
const POINT: u32 = b'.' as u32;
const COMMA: u32 = b',' as u32;

fn is_currency(letter: &char) -> bool {
    matches!(letter, '$' | '¢' | '£' | '¥' | '฿' | '\u{20A0}'..='\u{20C0}')
}

/// What a column's cells allow.
struct Evidence {
    /// The notations that read the most cells. There is none for a column of text.
    best: Vec<Notation>,
    has_comma: bool,
    has_point: bool,
}

impl Evidence {
    fn new(cells: &[&[u8]], options: &Options) -> Self {
        let with_digits = || cells.iter().filter(|cell| cell.iter().any(u8::is_ascii_digit));
        let has_letter = |cell: &[u8]| cell.iter().any(u8::is_ascii_alphabetic);
        let numerals = Vec::from_iter(
            with_digits()
                .filter(|cell| !has_letter(cell) || cell.iter().any(|byte| byte | 32 == b'e')),
        );
        let values =
            cells.iter().filter(|cell| !cell.is_empty() && Cell::parse(cell) != Cell::Word).count();
        let mut seen = [false; 256];
        numerals
            .iter()
            .flat_map(|cell| cell.iter())
            .for_each(|&byte| seen[usize::from(byte)] = true);
        let [has_comma, has_point] = [b',', b'.'].map(|mark| seen[usize::from(mark)]);
        if values > 0 && 2 * numerals.len() <= values {
            return Self { best: Vec::new(), has_comma, has_point };
        }
        let signs = numerals.iter().filter(|cell| seen[usize::from(b'$')] || !cell.is_ascii());
        let currency =
            signs.filter_map(|cell| str::from_utf8(cell).ok()?.chars().find(is_currency)).next();

        let mut scored = Vec::new();
        for point in [POINT, COMMA]
            .into_iter()
            .filter(|&point| options.point().is_none_or(|given| point == u32::from(given)))
        {
            let marks = options.thousands.map_or(THOUSANDS.into(), |given| vec![given]);
            let occurs = |mark: &u32| {
                options.thousands.is_some()
                    || *mark == POINT + COMMA - point
                    || seen[*mark as usize % 256]
            };
            for thousands in
                marks.into_iter().map(Notation::mark).filter(|&mark| mark != point).filter(occurs)
            {
                let notation = Notation {
                    point,
                    thousands,
                    currency: currency.map_or(0, Notation::mark),
                    doubtful: 0,
                    rewritten: 0,
                };
                let unread = Vec::from_iter(
                    numerals.iter().filter(|cell| notation.parse(cell) == Cell::Text),
                );
                scored.push((
                    unread.len(),
                    notation,
                    unread.iter().all(|cell| has_letter(cell) || currency.is_some()),
                ));
            }
        }
        let least = scored.iter().map(|(unread, ..)| *unread).min().unwrap_or(0);
        // Telephone numbers look like thousands, but all have one length.
        let is_code = |notation: &Notation| {
            let alike =
                numerals.len() > 1 && numerals.iter().all(|cell| cell.len() == numerals[0].len());
            options.thousands.is_none()
                && notation.thousands == u32::from(b' ')
                && alike
                && !has_comma
                && !has_point
        };
        let numeric = values == 0 || 2 * (numerals.len() - least) > values;
        scored.retain(|(unread, notation, tidy)| {
            *unread == least && numeric && *tidy && !is_code(notation)
        });
        Self {
            best: scored.into_iter().map(|(_, notation, _)| notation).collect(),
            has_comma,
            has_point,
        }
    }

    fn demands(&self, point: u32) -> bool {
        // Points alone, as in 192.168.100.200, say nothing of commas.
        (point == POINT || self.has_comma)
            && !self.best.is_empty()
            && self.best.iter().all(|notation| notation.point == point)
    }
}

/// The notation that the options give, for cells of which nothing else is known.
pub(super) fn given(options: &Options) -> Notation {
    let point = options.point().map_or(POINT, u32::from);
    let thousands = options.thousands.map_or(POINT + COMMA - point, Notation::mark);
    Notation { point, thousands, doubtful: options.point().is_none().into(), ..Notation::PLAIN }
}

/// A column's notation, and how far that is known.
#[derive(Debug, Clone, Copy)]
pub(super) struct Guess {
    pub notation: Notation,
    /// Whether anything in the file shows its decimal mark.
    pub shown: bool,
    /// Whether the column has a point or a comma.
    pub marked: bool,
}

impl Guess {
    pub const PLAIN: Self = Self { notation: Notation::PLAIN, shown: true, marked: false };

    /// The notation of a column in a later file, given the first's. There is none if the first's
    /// numbers were read in a way that this shows to be wrong.
    pub fn after(self, first: Self) -> Option<Notation> {
        let notation = Notation { currency: first.notation.currency, ..self.notation };
        match (self.shown, first.shown) {
            (false, true) if self.marked || first.notation.rewritten != 0 => Some(first.notation),
            (true, false) if first.marked && notation.point != first.notation.point => None,
            _ => Some(notation),
        }
    }
}

/// Each column's notation, from its cells.
pub(super) fn notations(columns: &[Vec<&[u8]>], options: &Options) -> Vec<Guess> {
    let evidence = Vec::from_iter(columns.iter().map(|cells| Evidence::new(cells, options)));
    let [points, commas] =
        [POINT, COMMA].map(|point| evidence.iter().any(|column| column.demands(point)));
    let settle = |column: &Evidence| {
        let (point, doubtful) = match (points, commas) {
            _ if options.point().is_some() => (given(options).point, false),
            _ if column.demands(POINT) => (POINT, false),
            _ if column.demands(COMMA) => (COMMA, false),
            (true, true) if !column.has_comma => (COMMA, true),
            (false, true) => (COMMA, false),
            _ => (POINT, points == commas),
        };
        let Some(&found) = column.best.iter().find(|notation| notation.point == point) else {
            let file = Options {
                decimal: Some(b',').filter(|_| commas && !points).or(options.decimal),
                ..options.clone()
            };
            return given(&file);
        };
        let doubtful = doubtful && found.thousands == POINT + COMMA - point;
        Notation { doubtful: doubtful.into(), rewritten: (point == COMMA).into(), ..found }
    };
    let guess = |column: &Evidence| {
        let shown = points || commas || options.point().is_some();
        Guess {
            notation: settle(column),
            shown,
            marked: !column.best.is_empty() && (column.has_comma || column.has_point),
        }
    };
    evidence.iter().map(guess).collect()
}
