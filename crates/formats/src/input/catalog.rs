//! What a source tells the compiler of its columns.

use std::sync::atomic::Ordering::Relaxed;

use arrow_schema::{DataType, FieldRef};
use column::arrays::{is_carried, kind_of, value_type};
use column::time::Zone;
use column::{AsDouble, Error, Kind, Names, Result, Rows, Shape, quoted, time};
use expr::layout::*;
use expr::{Catalog, Expr, Programs, Timing};

use super::cause::types_flag;
use super::fits::patterns;
use super::request::Wanted;
use super::{Source, warnings};

impl Catalog for Source {
    fn names(&self) -> &Names {
        &self.names
    }

    fn find(&self, name: &str) -> Result<usize> {
        self.names.find(name).ok_or_else(|| match &*self.first.lock() {
            Some(head) => head.unknown_column(name),
            None => {
                let cause = format!("it is empty, so {}", Names::default().explain_unknown(name));
                Error::data(&self.first_name, None, cause)
            }
        })
    }

    fn given_kind(&self, column: usize) -> Option<Kind> {
        self.options.given_kind(self.names(), column).or_else(|| self.stated_kind(column))
    }

    fn is_typed(&self, column: usize) -> bool {
        self.field(column).is_some()
    }

    fn stated_field(&self, column: usize) -> Option<FieldRef> {
        self.field(column).or(self.nested_field(column)).cloned()
    }

    fn zone(&self, column: usize) -> Result<Option<Zone>> {
        let data_type = self.field(column).map(|field| value_type(field.data_type()));
        let Some(DataType::Timestamp(_, Some(name))) = data_type else { return Ok(None) };
        let zone = Zone::named(name).ok_or_else(|| {
            let column_name = &self.names.all()[column];
            let cause = format!(
                "the column {} has the zone {}, which is not known; {} reads it in UTC",
                quoted(column_name.as_bytes()),
                quoted(name.as_bytes()),
                types_flag(column_name, "timestamp"),
            );
            Error::data(&self.first_name, None, cause)
        })?;
        Ok(Some(zone).filter(|zone| !zone.is_utc()))
    }

    fn slot(&self, column: usize) -> Slot {
        match &self.columns[column] {
            Wanted::Exploded(slot) => *slot,
            Wanted::Column(_, guess) => Slot { column: column as u32, notation: guess.notation },
        }
    }

    fn programs(&self) -> &Programs {
        &self.programs
    }

    fn leaning(&self, column: usize) -> Kind {
        self.given_kind(column).unwrap_or_else(|| match self.sampled(column) {
            fits if 2 * fits.times > fits.values => fits.time_kind(),
            fits if 2 * fits.numbers >= fits.values => Kind::Number,
            _ if self.ambiguous_points(column).is_some() => Kind::Number,
            fits if fits.kind() == Kind::Bool => Kind::Bool,
            _ => Kind::Text,
        })
    }

    fn whole_kind(&self, column: usize) -> Result<Kind> {
        match self.given_kind(column) {
            Some(Kind::Timestamp) => return Ok(self.timing(column)?.kind),
            Some(kind) => return Ok(kind),
            None => self.survey(&[column])?,
        }
        if let Some(cause) = self.ambiguous_points(column) {
            let as_text = types_flag(&self.names().all()[column], "text");
            let cause = format!("{cause}; {as_text} keeps the column as text");
            return Err(Error::data(&self.first_name, None, cause));
        }
        let fits = self.best_known(column);
        self.ambiguous_dates(column, &fits).into_iter().for_each(|notice| self.notice(notice));
        self.note_stray(column);
        self.note_serial_dates(column);
        Ok(fits.kind())
    }

    fn knows_whole_kind(&self, column: usize) -> bool {
        self.all_sampled || self.can_reopen() && !self.is_presumed(column)
    }

    fn is_presumed(&self, column: usize) -> bool {
        self.knowledge.lock().presumed.contains(&column)
    }

    fn timing(&self, column: usize) -> Result<Timing> {
        let any = FORM_DAY | FORM_LOCAL | FORM_ZONED | FORM_FINE;
        if let Some(kind) = self.field(column).and_then(|field| kind_of(field))
            && kind.is_time()
        {
            return Ok(Timing { kind, pattern: time::ISO.to_vec(), forms: any });
        }
        let known = self.best_known(column);
        if known.is_ambiguous() || known.forms == 0 && self.stated_kind(column).is_none() {
            self.survey_with(vec![column], true)?;
        }
        let fits = self.best_known(column);
        if fits.is_ambiguous() {
            return Err(Error::data(&self.first_name, None, self.ambiguity(column, &fits)));
        }
        let guessed = patterns(None).get(fits.patterns.trailing_zeros() as usize).copied();
        let pattern = self.date_pattern.as_deref().or(guessed).unwrap_or(time::ISO).to_vec();
        self.short_years(column, &fits, &pattern)
            .into_iter()
            .for_each(|notice| self.notice(notice));
        let (kind, forms) = match (self.given_kind(column), fits.time_kind()) {
            (Some(Kind::Utc), _) | (Some(Kind::Timestamp), Kind::Utc) => (Kind::Utc, any),
            (Some(Kind::Timestamp), _) => (Kind::Timestamp, any),
            (Some(Kind::Date), _) | (_, Kind::Date) => (Kind::Date, FORM_DAY),
            (_, Kind::Utc) => (Kind::Utc, FORM_ZONED),
            _ => (Kind::Timestamp, FORM_DAY | FORM_LOCAL),
        };
        Ok(Timing { kind, pattern, forms })
    }

    fn holds_text(&self, column: usize) -> Result<bool> {
        let is_text = self.whole_kind(column)? == Kind::Text;
        let fits = self.best_known(column);
        Ok(is_text && fits.values > 0 && !fits.has_only_wide_numbers())
    }

    fn starts_with_text(&self, column: usize) -> bool {
        let fits = self.sampled(column);
        fits.numbers < fits.values
    }

    fn starts_with_only_words(&self, column: usize) -> bool {
        let fits = self.sampled(column);
        self.given_kind(column) == Some(Kind::Text)
            && fits.values > 0
            && fits.numbers + fits.times == 0
    }

    fn starts_with_names(&self, column: usize) -> bool {
        if self.given_kind(column).is_some() {
            return self.starts_with_only_words(column);
        }
        let fits = self.sampled(column);
        let starts_with_letter = |text: Vec<u8>| {
            let first = String::from_utf8_lossy(&text).chars().find(|own| own.is_alphanumeric());
            first.is_some_and(char::is_alphabetic)
        };
        // With --skip-bad, the words are rows to leave out.
        !self.options.skip_bad
            && fits.is_text()
            && fits.numbers + fits.times == 0
            && fits.stray.text().is_some_and(starts_with_letter)
    }

    fn starts_with_codes(&self, column: usize) -> Option<bool> {
        if self.given_kind(column).is_some() {
            return None;
        }
        let fits = Some(self.sampled(column))
            .filter(|fits| fits.values > 0 && fits.numbers == fits.values && fits.is_text());
        fits.map(|fits| fits.lengths.0 == fits.lengths.1)
    }

    fn worst_as_double(&self, column: usize) -> AsDouble {
        let known = self.best_known(column).as_double;
        // A pipe cannot start again, and is never carried between operators.
        if self.is_presumed(column) { known } else { known.max(AsDouble::Padded) }
    }

    fn starts_empty(&self, column: usize) -> bool {
        self.sampled(column).values == 0
    }

    fn written_kind(
        &self,
        member: &Expr,
        programs: &Programs,
        program: Span,
        is_whole: bool,
    ) -> Result<Kind> {
        self.survey_member(member, programs, program, is_whole)
    }

    fn respells(&self, column: usize) -> Result<bool> {
        if let Some(kind) = self.given_kind(column) {
            return Ok(
                kind.is_numeric() && (self.has_decimal_commas(column) || self.has_later_parts())
            );
        }
        if !self.has_decimal_commas(column) {
            return Ok(self.has_later_parts() && !self.sampled(column).has_text());
        }
        self.survey_for_text(&[column])?;
        // A pipe's first rows stand for the rest, and whole numbers need no respelling.
        let is_worth_it = self.all_sampled || self.can_reopen() || self.shows_marks(column);
        Ok(is_worth_it && !self.best_known(column).has_text())
    }

    fn respells_key(&self, column: usize) -> Result<bool> {
        let respells = self.shows_marks(column) && self.respells(column)?;
        if respells {
            self.knowledge.lock().respelled_keys.insert(column);
        }
        Ok(respells)
    }

    fn with_first_rows(&self, columns: &[usize], look: &mut dyn FnMut(&Rows<'_>, &Shape)) {
        if let Some(head) = &*self.first.lock() {
            head.with_first_rows(&self.wanted_of(columns), &self.options, look);
        }
    }

    fn want_every_column(&self) {
        self.exhaustive.store(true, Relaxed);
    }

    fn notice(&self, notice: String) {
        self.notices.lock().insert(notice);
    }

    fn note_stray(&self, column: usize) {
        let first = self.sampled(column);
        if let Some(text) = self.best_known(column).stray.text()
            && 2 * first.numbers > first.values
            && self.given_kind(column).is_none()
        {
            self.notice(warnings::stray_text(&self.names().all()[column], &text));
        }
    }

    fn note_new_type(&self, column: usize, kind: Kind) {
        let Some(field) = self.field(column) else { return };
        let data_type = value_type(field.data_type());
        let is_ours = is_carried(field)
            || data_type.is_integer()
            || data_type.is_floating()
            || data_type.is_string()
            || matches!(data_type, DataType::Timestamp(..) | DataType::Date32 | DataType::Date64)
            || matches!(data_type, DataType::Boolean | DataType::Null);
        let plain = (!is_ours).then(|| data_type.to_string());
        if let Some(stated) = field.extension_type_name().map(String::from).or(plain) {
            let name = quoted(self.names.all()[column].as_bytes());
            self.notice(format!(
                "the column {name} has the type {stated}, and becomes {}",
                kind.name()
            ));
        }
    }

    fn note_serial_dates(&self, column: usize) {
        let name = &self.names().all()[column];
        if warnings::is_named_for_dates(name) && self.given_kind(column).is_none() {
            let first = self.sampled(column);
            if first.kind() == Kind::Integer && first.lengths == (5, 5) {
                self.notice(warnings::serial_dates(name));
            }
        }
    }

    fn notice_of_notation(&self, column: usize) -> Option<String> {
        let name = quoted(self.names().all()[column].as_bytes());
        match self.slot(column).notation.unit {
            0 if self.guess(column)?.has_odd_negatives => {
                Some(format!("in the column {name}, numbers such as (3) and 3- are negative"))
            }
            0 => None,
            Notation::PERCENT => {
                Some(format!("in the column {name}, percentages are fractions: 12% is 0.12"))
            }
            sign => Some(format!("ignored the sign {} in the column {name}", Notation::show(sign))),
        }
    }

    fn check_given_types(&self) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        self.options.types.iter().try_for_each(|(name, _)| self.find(name).map(drop))
    }
}
