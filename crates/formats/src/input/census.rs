//! What a column holds, judged from all of its distinct texts once a job has gathered them. The
//! texts are those of its key, in which a decimal comma may already be a point. Where a filter hides
//! rows, [`Source::survey_for_census`] speaks for them.

use column::arrays::value_type;
use column::{AsDouble, Cell, Kind, Number, Wide, read_bool, time};
use expr::layout::{NO_SLOT, Notation};
use expr::{Catalog, Evaluator};
use rayon::prelude::*;

use super::fits::{Fits, patterns};
use super::{Source, warnings};

/// How a key writes the double that is not a number.
const NAN_TEXT: &[u8] = b"NaN";

/// The texts that have been seen. Those of two threads merge.
#[derive(Clone)]
pub struct Census<'a> {
    source: &'a Source,
    column: Option<usize>,
    given: Option<Kind>,
    notation: Notation,
    patterns: Vec<&'a [u8]>,
    fits: Fits,
    /// Whether every text is a number or missing, though some may be codes such as 01069.
    numerals: bool,
    /// How many more texts are numbers than are not, and the least that is not.
    surplus: i64,
    stray: Option<Vec<u8>>,
}

/// How a column's texts are read, once all are known.
pub struct Reading {
    /// The narrowest type that holds them all.
    pub kind: Kind,
    /// Why dates or numbers are text, or what was assumed in reading the values.
    pub notice: Option<String>,
    /// Whether it has numbers that doubles would round.
    pub has_wide_values: bool,
    notation: Notation,
    pattern: Vec<u8>,
    numerals: bool,
    /// Whether the texts were written from values, so that `NaN` is one.
    from_values: bool,
}

impl Source {
    /// Whether a column has no given type, and its first rows leave it one other than text.
    pub fn may_infer_type(&self, column: usize) -> bool {
        self.given_kind(column).is_none() && !self.sampled(column).is_text()
    }

    /// The type as which a join may seek a column's cells without a survey: integers, or text.
    pub fn key_kind(&self, column: usize) -> Option<Kind> {
        let first = self.sampled(column);
        let kind = match self.given_kind(column) {
            Some(kind) => kind,
            None if first.is_text() => Kind::Text,
            None if first.kind() == Kind::Integer => Kind::Integer,
            None => return None,
        };
        let is_plain = self.field(column).is_none_or(|field| {
            let data_type = value_type(field.data_type());
            (data_type.is_integer() || data_type.is_string())
                && field.extension_type_name().is_none()
        });
        (is_plain && matches!(kind, Kind::Integer | Kind::Text)).then_some(kind)
    }

    /// The number of the one pattern that reads a column's first dates. It is 0 for ISO's, and where
    /// there are no dates.
    pub fn first_date_pattern(&self, column: usize) -> Option<u32> {
        let fits = self.sampled(column);
        if !fits.has_only_times() {
            return Some(0);
        }
        (!fits.is_ambiguous()).then(|| fits.patterns.trailing_zeros())
    }

    /// Whether a column's first rows are dates that could be read in two ways.
    pub fn starts_with_ambiguous_dates(&self, column: usize) -> bool {
        let fits = self.sampled(column);
        fits.has_only_times() && fits.is_ambiguous()
    }
}

impl<'a> Census<'a> {
    /// For a key of this type. `column` is given if the key is one.
    pub fn new(source: &'a Source, column: Option<usize>, kind: Kind) -> Self {
        let given = match column {
            Some(column) if kind == Kind::Text => source.given_kind(column),
            _ => Some(kind).filter(|&kind| kind != Kind::Number),
        };
        let notation = match column {
            Some(column) if given.is_none() => source.key_notation(column),
            _ => Notation::PLAIN,
        };
        let patterns = patterns(source.date_pattern.as_deref());
        let fits = column.and_then(|column| source.unfiltered(column)).unwrap_or(Fits::ANY);
        let numerals = given.is_none() && !fits.has_text();
        Self { source, column, given, notation, patterns, fits, numerals, surplus: 0, stray: None }
    }

    /// For a key that [`Source::may_infer_type`] for. It starts from the first rows, or from a
    /// survey if there was one.
    pub fn of_key(source: &'a Source, column: usize) -> Self {
        Self { fits: source.best_known(column), ..Self::new(source, Some(column), Kind::Text) }
    }

    /// Takes in one text.
    pub fn add(&mut self, text: &[u8]) {
        if self.given.is_some_and(Kind::is_numeric) {
            let number = Evaluator::number(text, &self.notation, NO_SLOT);
            if self.notation.wide(text, number).is_some() {
                self.fits.as_double = AsDouble::Rounded;
            }
        } else if self.given.is_none() {
            let numbers = self.fits.numbers;
            self.fits.add_cell(text, &self.notation, &self.patterns, false);
            // That has read it already.
            if self.fits.numbers > numbers && !text.trim_ascii().is_empty() {
                self.surplus += 1;
                return;
            }
            match self.notation.parse(text) {
                Cell::Number(number) => self.surplus += i64::from(number.is_present()),
                Cell::Word => {}
                Cell::Text => {
                    self.numerals = false;
                    self.surplus -= 1;
                    if self.stray.as_deref().is_none_or(|least| text < least) {
                        self.stray = Some(text.into());
                    }
                }
            }
        }
    }

    /// A copy of a new census that has taken in these texts, on the threads of the current pool.
    pub fn after<'t>(&self, texts: impl ParallelIterator<Item = &'t [u8]>) -> Self {
        // A fold moves its state for each item, and a census is large.
        let add = |mut own: Box<Self>, text| {
            own.add(text);
            own
        };
        let parts = texts.fold(|| Box::new(self.clone()), add);
        parts.map(|own| *own).reduce(|| self.clone(), Self::merge)
    }

    /// Takes in another thread's texts.
    pub fn merge(mut self, other: Self) -> Self {
        self.fits.merge(&other.fits);
        Self {
            numerals: self.numerals && other.numerals,
            surplus: self.surplus + other.surplus,
            stray: self.stray.into_iter().chain(other.stray).min(),
            ..self
        }
    }

    /// The verdict.
    pub fn finish(self) -> Reading {
        let Self { source, column, given, notation, fits, numerals, .. } = self;
        let pattern = self.patterns.get(fits.patterns.trailing_zeros() as usize);
        // An expression with no given type is of numbers, even if it has no value.
        let of_no_values = (column.is_none() && fits.values == 0).then_some(Kind::Float);
        let kind = given.or(of_no_values).unwrap_or(fits.kind());
        let pattern = *pattern.unwrap_or(&time::ISO);
        let notice = column.and_then(|column| match kind {
            _ if given.is_some() => None,
            Kind::Integer | Kind::Float => source.notice_of_notation(column),
            _ if kind.is_time() => source.short_years(column, &fits, pattern),
            _ => source.ambiguous_dates(column, &fits).or_else(|| {
                let stray = self.stray?;
                let name = &source.names().all()[column];
                let mostly_numbers = (self.surplus > 0).then(|| warnings::stray_text(name, &stray));
                source.ambiguous_point(column, &stray).or(mostly_numbers)
            }),
        });
        let from_values = given.is_some() || column.is_none();
        let has_wide_values = kind.is_numeric() && fits.is_rounded();
        Reading {
            kind,
            notice,
            has_wide_values,
            notation,
            pattern: pattern.into(),
            numerals,
            from_values,
        }
    }
}

impl Reading {
    /// Whether a text is no value. Among numbers, times and bools, `NA` and its kin are none.
    pub fn is_missing(&self, text: &[u8]) -> bool {
        match self.kind {
            Kind::Text => self.numerals && self.notation.parse(text) == Cell::Word,
            _ if self.from_values => false,
            _ => text.is_empty() || self.notation.parse(text) == Cell::Word,
        }
    }

    /// The value of a number's text in a form in which equal values are equal, unless it is a double.
    pub fn wide(&self, text: &[u8]) -> Option<Wide> {
        let number = self.value(text);
        let wide = Wide::of_number(number).or_else(|| self.notation.wide(text, number))?.trimmed();
        Some(wide.scaled(0).map_or(wide, |digits| Wide { digits, places: 0 }))
    }

    /// The value of a text, unless the type is text.
    pub fn value(&self, text: &[u8]) -> Number {
        let value = match self.kind {
            Kind::Text => None,
            Kind::Bool => read_bool(text).map(Number::truth),
            kind if kind.is_time() => {
                time::read(text, &self.pattern).map(|(time, _)| Number::integer(time))
            }
            _ if self.from_values && text == NAN_TEXT => Some(Number::stored(f64::NAN)),
            _ => match self.notation.parse(text) {
                Cell::Number(number) => Some(number),
                _ => None,
            },
        };
        value.unwrap_or(Number::MISSING)
    }
}
