//! Guesses how each column of a file writes its numbers, from its first rows.
//!
//! A column's own cells decide where they can: `7,25` has a decimal comma, and `1,234.5` a point.
//! A column of cells such as `1.234` follows the others. It is refused if they disagree, or if they
//! show nothing and the delimiter is a semicolon, which mostly goes with decimal commas.

use column::{Cell, Number};
use expr::layout::{DOUBTFUL_POINT, Notation};

use super::Options;

const THOUSANDS: [char; 7] = [',', '.', ' ', '\u{A0}', '\u{202F}', '\'', '’'];
const POINT: u32 = b'.' as u32;
const COMMA: u32 = b',' as u32;

/// Whether it is a currency sign, or that of a percentage.
fn is_unit(letter: &char) -> bool {
    matches!(letter, '%' | '$' | '¢' | '£' | '¥' | '฿' | '\u{20A0}'..='\u{20C0}')
}

/// A cell's value in the first notation that reads it, for a guess that comes before its column's.
pub(super) fn any_reading(text: &str) -> Option<Number> {
    if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let unit = text.chars().find(is_unit).map_or(0, Notation::mark);
    for point in [POINT, COMMA] {
        let others =
            THOUSANDS.into_iter().filter(|&mark| !mark.is_ascii_punctuation() || mark == '\'');
        let marks = others.filter(|&mark| text.contains(mark)).map(Notation::mark);
        for thousands in marks.chain([POINT + COMMA - point]) {
            let notation =
                Notation { point, thousands, unit, accounting: 1, doubtful: 0, rewritten: 0 };
            if let Cell::Number(number) = notation.parse(text.as_bytes()) {
                return Some(number);
            }
        }
    }
    None
}

/// Whether a cell is written as accounts write a negative number: `(12.50)`, `$(12.50)` or `12.50-`.
fn is_bracketed_or_trails_minus(cell: &[u8]) -> bool {
    let cell = cell.trim_ascii();
    cell.contains(&b'(')
        || cell
            .iter()
            .rposition(|&byte| byte == b'-')
            .is_some_and(|at| at > 0 && !cell[at..].iter().any(u8::is_ascii_digit))
}

/// Whether a cell has cents or a unit, which a label such as `(1)` or `(3,4)` lacks.
fn is_amount(cell: &[u8]) -> bool {
    let has_cents = cell.iter().rposition(|&byte| byte == b',').is_some_and(|comma| {
        cell[comma + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count() == 2
    });
    has_cents
        || cell.contains(&b'.')
        || String::from_utf8_lossy(cell).chars().any(|sign| is_unit(&sign))
}

/// What a column's cells allow.
struct Evidence {
    /// The notations that read the most cells. There is none for a column of text.
    best: Vec<Notation>,
    has_comma: bool,
    has_point: bool,
    /// Whether negative numbers are written as accounts write them, though no cell is an amount.
    has_odd_negatives: bool,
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
            return Self { best: Vec::new(), has_comma, has_point, has_odd_negatives: false };
        }
        let may_have_unit = seen[usize::from(b'$')] || seen[usize::from(b'%')];
        let signs = numerals.iter().filter(|cell| may_have_unit || !cell.is_ascii());
        let unit = signs.filter_map(|cell| str::from_utf8(cell).ok()?.chars().find(is_unit)).next();
        let negatives = numerals.iter().filter(|cell| is_bracketed_or_trails_minus(cell)).count();
        let has_odd_negatives = negatives > 0 && !numerals.iter().any(|cell| is_amount(cell));
        // A column of nothing but `(1)` and `(2)` holds labels.
        let accounting = !has_odd_negatives || negatives < numerals.len();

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
                    unit: unit.map_or(0, Notation::mark),
                    accounting: accounting.into(),
                    doubtful: 0,
                    rewritten: 0,
                };
                let unread = Vec::from_iter(
                    numerals.iter().filter(|cell| notation.parse(cell) == Cell::Text),
                );
                scored.push((
                    unread.len(),
                    notation,
                    unread.iter().all(|cell| has_letter(cell) || unit.is_some()),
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
            has_odd_negatives,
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
    /// Whether nothing says what a number such as `1.234` means in it.
    pub is_ambiguous: bool,
    /// Whether `(3)` or `3-` is read as a negative number on little evidence.
    pub has_odd_negatives: bool,
}

impl Guess {
    pub const PLAIN: Self = Self {
        notation: Notation::PLAIN,
        shown: true,
        marked: false,
        is_ambiguous: false,
        has_odd_negatives: false,
    };

    /// The notation of a column in a later file, given the first's. There is none if the first's
    /// numbers were read in a way that this shows to be wrong.
    pub fn after(self, first: Self) -> Option<Notation> {
        let notation = Notation { unit: first.notation.unit, ..self.notation };
        match (self.shown, first.shown) {
            (false, true) if self.marked || first.notation.rewritten != 0 => Some(first.notation),
            (true, false)
                if first.marked
                    && !first.is_ambiguous
                    && notation.point != first.notation.point =>
            {
                None
            }
            _ => Some(notation),
        }
    }
}

/// Each column's notation, from its cells.
pub(super) fn notations(columns: &[Vec<&[u8]>], delimiter: u8, options: &Options) -> Vec<Guess> {
    let evidence = Vec::from_iter(columns.iter().map(|cells| Evidence::new(cells, options)));
    let is_shown = |point: u32| evidence.iter().any(|column| column.demands(point));
    let (points, commas) = match (is_shown(POINT), is_shown(COMMA), options.expected_decimal) {
        (false, false, Some(expected)) if expected != delimiter => {
            (expected == b'.', expected == b',')
        }
        (points, commas, _) => (points, commas),
    };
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
                decimal: if commas && !points { Some(b',') } else { options.decimal },
                ..options.clone()
            };
            return given(&file);
        };
        let doubtful = doubtful && found.thousands == POINT + COMMA - point;
        let is_unshown = !points && !commas && options.point().is_none();
        let doubtful =
            if is_unshown && delimiter == b';' { DOUBTFUL_POINT } else { doubtful.into() };
        Notation { doubtful, rewritten: (point == COMMA).into(), ..found }
    };
    let guess = |column: &Evidence| {
        let notation = settle(column);
        let marked = !column.best.is_empty() && (column.has_comma || column.has_point);
        Guess {
            notation,
            shown: points || commas || options.point().is_some(),
            marked,
            is_ambiguous: notation.doubtful == DOUBTFUL_POINT
                || marked && notation.doubtful != 0 && notation.point == COMMA,
            has_odd_negatives: column.has_odd_negatives && notation.accounting != 0,
        }
    };
    evidence.iter().map(guess).collect()
}
