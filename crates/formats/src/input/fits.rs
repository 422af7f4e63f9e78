//! Which types all cells of a column fit. What two stretches of rows show merges in any order.

use column::{
    AsDouble, Cell, Cells, Kind, MOST_DIGITS, Number, UNPARSED, Wide, parse_short_decimals,
    read_bool, time,
};
use expr::layout::*;

use super::stray::Stray;

/// The spellings of dates that are guessed. Day and month in figures come in both orders.
const PATTERNS: [&[u8]; 21] = [
    time::ISO,
    b"%Y/%m/%d",
    b"%Y.%m.%d",
    b"%d.%m.%Y",
    b"%d/%m/%Y",
    b"%m/%d/%Y",
    b"%d-%m-%Y",
    b"%m-%d-%Y",
    b"%d/%m/%y",
    b"%m/%d/%y",
    b"%d-%m-%y",
    b"%m-%d-%y",
    b"%y-%m-%d",
    b"%d.%m.%y",
    b"%d %b %Y",
    b"%d-%b-%Y",
    b"%d-%b-%y",
    b"%b %d, %Y",
    b"%b %d %Y",
    b"%a, %d %b %Y",
    b"%d/%b/%Y:%H:%M:%S %z",
];

/// The patterns to try: ISO 8601, and then the user's or all that are guessed.
pub(super) fn patterns(given: Option<&[u8]>) -> Vec<&[u8]> {
    given.map_or(PATTERNS.into(), |given| vec![time::ISO, given])
}

const fn bit(kind: Kind) -> u32 {
    1 << kind as u32
}

/// A quick look passes over numbers of up to so many digits.
const SHORT_DIGITS: u32 = 16;
const INT64_DIGITS: u32 = 19;

const NUMBERS: u32 = bit(Kind::Integer) | bit(Kind::Float);

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Fits {
    /// A bit for each type that every value fits. The date's stands for all times.
    kinds: u32,
    /// A bit for each pattern that reads every cell that some pattern reads.
    pub patterns: u32,
    /// The forms of those cells.
    pub forms: u32,
    /// How many cells were not missing, and how many of them were numbers and times. They are
    /// counted only by a thorough look.
    pub values: usize,
    pub numbers: usize,
    pub times: usize,
    /// Whether any cell was not empty. `NA` counts.
    pub has_cells: bool,
    /// The least and the greatest length of the values.
    pub lengths: (usize, usize),
    /// The first cell that was seen to be neither a number nor missing. A code such as 01069 is a number.
    pub stray: Stray,
    /// The worst that a double makes of a value.
    pub as_double: AsDouble,
    /// The most digits that a number has before its point, and after it.
    whole_digits: u32,
    places: u32,
}

impl Fits {
    pub const ANY: Self = Self {
        kinds: u32::MAX,
        patterns: u32::MAX,
        forms: 0,
        values: 0,
        numbers: 0,
        times: 0,
        has_cells: false,
        lengths: (usize::MAX, 0),
        stray: Stray::NONE,
        as_double: AsDouble::Shortest,
        whole_digits: SHORT_DIGITS,
        places: 0,
    };

    pub fn merge(&mut self, other: &Self) {
        self.kinds &= other.kinds;
        self.patterns &= other.patterns;
        self.forms |= other.forms;
        self.values = self.values.max(other.values);
        self.has_cells |= other.has_cells;
        self.as_double = self.as_double.max(other.as_double);
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.places = self.places.max(other.places);
        self.stray = self.stray.earlier(other.stray);
    }

    /// Whether it has a stray.
    pub fn has_text(&self) -> bool {
        self.stray.text().is_some()
    }

    /// Whether it is text only because its numbers need more than 64 bits. They still compare exactly.
    pub fn has_only_wide_numbers(&self) -> bool {
        self.numbers == self.values
            && self.whole_digits >= INT64_DIGITS
            && self.decimal_places().is_some()
    }

    /// Whether a double would round some value that has a point.
    pub fn is_rounded(&self) -> bool {
        self.as_double == AsDouble::Rounded
    }

    /// Whether a double could round some value, whole or not.
    pub fn is_wide(&self) -> bool {
        self.is_rounded() || self.whole_digits > SHORT_DIGITS
    }

    /// Whether the whole part of some value may need more than 64 bits.
    pub fn is_huge(&self) -> bool {
        self.whole_digits >= INT64_DIGITS && self.kind() != Kind::Integer
    }

    /// Whether no later cell can change its type.
    pub fn is_text(&self) -> bool {
        self.kinds == 0
    }

    /// Takes in cells. Unless the look is `thorough`, it tries only the types that are left.
    #[inline(always)]
    pub fn add(
        &mut self,
        cells: Cells<'_>,
        patterns: &[&[u8]],
        thorough: bool,
        spare: &mut (Vec<i64>, Vec<u64>),
    ) {
        let first = cells.iter().next().map(|text| cells.notation().parse(text));
        match first {
            Some(Cell::Number(first))
                if !thorough && self.kinds & !NUMBERS == 0 && first.kind <= MOST_PLACES =>
            {
                parse_short_decimals(cells, first.kind, &mut spare.0, &mut spare.1);
                for (row, (&digits, start)) in spare.0.iter().zip(cells.windows::<3>()).enumerate()
                {
                    let is_code =
                        matches!(start, [b'0', b'0'..=b'9', _] | [b'-', b'0', b'0'..=b'9']);
                    if digits == UNPARSED || is_code || digits.unsigned_abs() > 1 << 53 {
                        self.add_cell(cells.get(row), cells.notation(), patterns, false);
                    }
                }
                self.add_cell(cells.get(0), cells.notation(), patterns, false);
            }
            _ => cells
                .iter()
                .for_each(|text| self.add_cell(text, cells.notation(), patterns, thorough)),
        }
    }

    pub fn add_cell(
        &mut self,
        text: &[u8],
        notation: &Notation,
        patterns: &[&[u8]],
        thorough: bool,
    ) {
        if text.is_empty() || self.kinds == 0 && !thorough {
            return;
        }
        self.has_cells = true;
        let mut kinds = 0;
        if (thorough || self.kinds & bit(Kind::Date) != 0) && self.add_time(text, patterns) {
            kinds = bit(Kind::Date);
            self.times += 1;
        }
        if kinds == 0 || thorough || self.kinds & NUMBERS != 0 {
            match notation.parse(text) {
                Cell::Word => return,
                Cell::Number(number) => {
                    let keeps =
                        |kind| if notation.keeps(kind, text, number) { bit(kind) } else { 0 };
                    kinds |= keeps(Kind::Float)
                        | if number.kind == 0 { keeps(Kind::Integer) } else { 0 };
                    self.numbers += 1;
                    self.add_digits(text, notation, number);
                }
                Cell::Text => {
                    kinds |= read_bool(text).map_or(0, |_| bit(Kind::Bool));
                    self.stray.offer(text);
                }
            }
        }
        self.kinds &= kinds;
        self.values += 1;
        self.lengths = (self.lengths.0.min(text.len()), self.lengths.1.max(text.len()));
    }

    fn add_digits(&mut self, text: &[u8], notation: &Notation, number: Number) {
        self.as_double = self.as_double.max(notation.as_double(text, number));
        // No decimal is known to hold what is only a double.
        let wide = Wide::of_number(number).or_else(|| notation.wide(text, number));
        let places = wide.map_or(MOST_DIGITS, |wide| wide.places);
        self.places = self.places.max(places);
        let digits = wide.map_or(0, Wide::count_of_digits);
        self.whole_digits = self.whole_digits.max(digits.saturating_sub(places));
        // Some integers of 16 digits are no doubles.
        if number.kind == 0 && number.bits.unsigned_abs() > 1 << 53 {
            self.whole_digits = self.whole_digits.max(SHORT_DIGITS + 1);
        }
    }

    /// The places of a decimal type that holds every number, if there is one.
    pub fn decimal_places(&self) -> Option<u32> {
        (self.whole_digits + self.places <= MOST_DIGITS).then_some(self.places)
    }

    fn add_time(&mut self, text: &[u8], patterns: &[&[u8]]) -> bool {
        if let Some((_, form)) = time::read_by_pattern(text, time::ISO) {
            self.forms |= form;
            return true;
        }
        if text.len() < 4 || !text.iter().any(u8::is_ascii_digit) {
            return false;
        }
        let guessed = patterns.len() > 2;
        // Each guessed pattern has two marks or a word after its first byte, which spares numbers all the trials.
        if guessed && text[1..].iter().filter(|byte| !byte.is_ascii_digit()).count() < 2 {
            return false;
        }
        // With a short year and points, 1.2.10 is a version and not a date.
        let is_version = text.get(2) != Some(&b'.') || text.get(5) != Some(&b'.');
        for tried in [self.patterns, !self.patterns] {
            let mut read = 0;
            for (index, &pattern) in
                patterns.iter().enumerate().skip(1).filter(|(index, _)| tried >> index & 1 == 1)
            {
                if let Some((_, form)) = time::read_by_pattern(text, pattern)
                    && !(guessed && is_version && pattern == b"%d.%m.%y")
                {
                    read |= 1 << index;
                    self.forms |= form;
                }
            }
            if read != 0 {
                self.patterns &= read;
                return true;
            }
        }
        false
    }

    /// Whether several patterns read every date, each in its own way.
    pub fn is_ambiguous(&self) -> bool {
        self.patterns & 1 == 0 && self.patterns.count_ones() > 1
    }

    /// Whether the pattern of its times is the one that all rows would give, if that reads them all.
    /// ISO's comes before any that is guessed.
    pub fn has_settled_pattern(&self, is_one_given: bool) -> bool {
        let is_iso = self.patterns & 1 == 1;
        if is_iso { !is_one_given } else { !self.is_ambiguous() }
    }

    /// Whether every value is a time by some one pattern.
    pub fn has_only_times(&self) -> bool {
        self.values > 0 && self.kinds & bit(Kind::Date) != 0 && self.patterns != 0
    }

    /// The type of its times.
    pub fn time_kind(&self) -> Kind {
        match self.forms & !FORM_FINE {
            0 | FORM_DAY => Kind::Date,
            FORM_ZONED => Kind::Utc,
            _ => Kind::Timestamp,
        }
    }

    /// The narrowest type that loses nothing.
    pub fn kind(&self) -> Kind {
        let mixed = self.forms & FORM_ZONED != 0 && self.forms != FORM_ZONED;
        if self.has_only_times() && !self.is_ambiguous() && !mixed && self.forms & FORM_FINE == 0 {
            return self.time_kind();
        }
        let fits = |kind: &Kind| self.values > 0 && self.kinds & bit(*kind) != 0;
        [Kind::Bool, Kind::Integer, Kind::Float].into_iter().find(fits).unwrap_or(Kind::Text)
    }
}
