//! What a source's columns hold. The first rows give a leaning, which is enough for a job that
//! refuses any cell that goes against it. A type that must hold for all rows takes a survey, which
//! is a pass of its own on the CPU; a pipe cannot have one, so its first rows stand for the rest.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::cause::types_flag;
use super::fits::{Fits, patterns};
use super::{Shape, Source, doubts};
use crate::cpu::{CellBuffer, Walker};
use crate::expression::Programs;
use crate::layout::*;
use crate::{Cell, Error, Kind, Result, Text, quoted, time};

/// What is known of the columns so far.
#[derive(Default)]
pub(super) struct Knowledge {
    sampled: HashMap<usize, Fits>,
    /// With whether the look was thorough.
    surveyed: HashMap<usize, (Fits, bool)>,
    /// What a census starts from, if a filter hides rows from it.
    unfiltered: HashMap<usize, Fits>,
    /// The columns that have the type of their first rows, with no survey.
    presumed: HashSet<usize>,
    /// The columns whose keys have a point in place of a decimal comma.
    respelled_keys: HashSet<usize>,
    survey_time: Duration,
}

/// How a column's times are read.
#[derive(Debug, Clone)]
pub struct Timing {
    /// Their type.
    pub kind: Kind,
    /// Their compiled pattern.
    pub pattern: Vec<u8>,
    /// The forms that the type takes.
    pub forms: u32,
}

/// One thread's look at some columns.
struct Look<'a> {
    programs: &'a Programs,
    slots: &'a [u32],
    patterns: Vec<&'a [u8]>,
    thorough: bool,
    fits: Vec<Fits>,
    walker: Walker,
}

impl Look<'_> {
    /// Bad rows are passed over. The job itself will meet them.
    fn add(&mut self, text: Text<'_>, shape: &Shape) {
        let (mut buffer, mut spare) = (CellBuffer::default(), Default::default());
        let _ = self.walker.walk((text, shape), self.programs, true, &mut |block| {
            for (fits, &slot) in self.fits.iter_mut().zip(self.slots) {
                if self.thorough || !fits.is_text() {
                    block.vectors.run(
                        #[inline(always)]
                        || {
                            fits.add(
                                block.cells(slot, &mut buffer),
                                &self.patterns,
                                self.thorough,
                                &mut spare,
                            )
                        },
                    );
                }
            }
            true
        });
    }
}

impl Source {
    /// The type that the user or the file gives a column.
    pub fn given_kind(&self, column: usize) -> Option<Kind> {
        let stated = self.stated_kinds.get(column).copied().flatten();
        self.options.given_kind(self.names(), column).or(stated)
    }

    fn look<'a>(
        &'a self,
        programs: &'a Programs,
        slots: &'a [u32],
        fits: Vec<Fits>,
        thorough: bool,
    ) -> Look<'a> {
        let walker = Walker::new(self.vectors, 32 << 10, true);
        Look {
            programs,
            slots,
            patterns: patterns(self.date_pattern.as_deref()),
            thorough,
            fits,
            walker,
        }
    }

    /// Programs that have a slot for each column, and those slots.
    fn slots_for(&self, columns: &[usize]) -> (Programs, Vec<u32>) {
        let mut programs = self.programs().clone();
        let slots = columns.iter().map(|&column| programs.slot(column)).collect();
        (programs, slots)
    }

    /// Looks at the first rows of these columns, all in one go.
    pub fn sample(&self, columns: &[usize]) {
        let known = &mut self.knowledge.lock().sampled;
        let columns =
            Vec::from_iter(columns.iter().copied().filter(|column| !known.contains_key(column)));
        if columns.is_empty() {
            return;
        }
        let (programs, slots) = self.slots_for(&columns);
        let mut look = self.look(&programs, &slots, vec![Fits::ANY; slots.len()], true);
        if let Some((mut bytes, shape)) = self.sample_rows(&programs.columns) {
            look.add(Text::pad(&mut bytes), &shape);
        }
        known.extend(columns.into_iter().zip(look.fits));
    }

    fn sampled(&self, column: usize) -> Fits {
        self.sample(&[column]);
        self.knowledge.lock().sampled[&column]
    }

    /// Whether [`Source::whole_kind`] has seen every row of a column.
    pub fn knows_whole_kind(&self, column: usize) -> bool {
        self.all_sampled || self.can_reopen() && !self.knowledge.lock().presumed.contains(&column)
    }

    /// Spares those of these columns that start with numbers their survey, as if they were a pipe's.
    /// A job that stores every cell of them then either fails, or has the types that a survey gives.
    pub fn presume_numbers(&self, columns: &[usize]) {
        self.sample(columns);
        let has_numbers =
            |column: &&usize| matches!(self.sampled(**column).kind(), Kind::Integer | Kind::Float);
        let presumed = columns.iter().filter(has_numbers).copied().collect();
        self.knowledge.lock().presumed = presumed;
    }

    /// Reads all rows of those of these columns whose types are in doubt.
    pub fn survey(&self, columns: &[usize]) -> Result<()> {
        let open = Vec::from_iter(
            columns.iter().copied().filter(|&column| self.given_kind(column).is_none()),
        );
        self.sample(&open);
        self.survey_with(
            open.into_iter().filter(|&column| !self.sampled(column).is_text()).collect(),
            false,
        )
    }

    /// Reads as much of these columns as shows whether any cell is neither a number nor missing.
    fn survey_for_text(&self, columns: &[usize]) -> Result<()> {
        self.survey(columns)?;
        // A survey leaves a column at its first code, such as 007, and text may come after that.
        let has_only_codes = |&column: &usize| {
            let fits = self.best_known(column);
            self.given_kind(column).is_none() && fits.is_text() && !fits.has_text()
        };
        self.survey_with(columns.iter().copied().filter(has_only_codes).collect(), true)
    }

    /// Readies the [`super::Census`] of these columns for a job that will show it only some rows.
    /// It must come before [`Source::start`].
    pub fn survey_for_census(&self, columns: &[usize]) -> Result<()> {
        self.survey_for_text(columns)?;
        let open = columns.iter().copied().filter(|&column| self.given_kind(column).is_none());
        let known = open.map(|column| (column, self.best_known(column))).collect();
        self.knowledge.lock().unfiltered = known;
        Ok(())
    }

    /// Whether the first part writes a column's numbers with decimal commas, and so may those of its
    /// cells that do not show it.
    fn has_decimal_commas(&self, column: usize) -> bool {
        self.slot(column).notation.rewritten != 0
    }

    /// Whether a column's first cells show its decimal commas or its thousands marks.
    fn shows_marks(&self, column: usize) -> bool {
        self.has_decimal_commas(column) && self.guess(column).is_none_or(|guess| guess.marked)
    }

    /// Surveys those of these columns for which [`Source::respells`] must, all in one go.
    pub fn survey_for_respelling(&self, columns: &[usize]) -> Result<()> {
        let open = columns.iter().copied().filter(|&column| self.has_decimal_commas(column));
        self.survey_for_text(&Vec::from_iter(open))
    }

    /// Whether a column's decimal commas become points where its cells pass through. That needs
    /// all of them to be numbers: among codes such as `A-7`, `1.200` is not `1200`.
    pub(crate) fn respells(&self, column: usize) -> Result<bool> {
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

    /// The same for a key. One that starts with whole numbers keeps its text, which spares a survey.
    pub(crate) fn respells_key(&self, column: usize) -> Result<bool> {
        let respells = self.shows_marks(column) && self.respells(column)?;
        if respells {
            self.knowledge.lock().respelled_keys.insert(column);
        }
        Ok(respells)
    }

    /// How the texts of a column's key write numbers.
    pub(super) fn key_notation(&self, column: usize) -> Notation {
        let own = self.slot(column).notation;
        if !self.knowledge.lock().respelled_keys.contains(&column) {
            return own;
        }
        Notation { unit: own.unit, accounting: own.accounting, ..Notation::PLAIN }
    }

    /// Whether a column is known to have a cell that is not empty.
    pub(super) fn holds_anything(&self, column: usize) -> bool {
        self.best_known(column).has_cells
    }

    /// What is wrong with a column, if its numbers are all like `1.234` and nothing says what that
    /// means.
    fn ambiguous_points(&self, column: usize) -> Option<String> {
        self.ambiguous_point(column, &self.best_known(column).stray.text()?)
    }

    /// The same, given a cell of the column that its notation refuses.
    pub(super) fn ambiguous_point(&self, column: usize, refused: &[u8]) -> Option<String> {
        let is_ambiguous = self.guess(column)?.is_ambiguous
            && self.given_kind(column).is_none()
            && matches!(Cell::parse(refused), Cell::Number(_));
        is_ambiguous.then(|| doubts::ambiguous_points(&self.names().all()[column], refused))
    }

    /// What [`Source::survey_for_census`] found, if it looked at this column.
    pub(super) fn unfiltered(&self, column: usize) -> Option<Fits> {
        self.knowledge.lock().unfiltered.get(&column).copied()
    }

    fn survey_with(&self, mut columns: Vec<usize>, thorough: bool) -> Result<()> {
        let is_done = |column: &usize| {
            self.knowledge.lock().surveyed.get(column).is_some_and(|(_, was)| *was || !thorough)
        };
        columns.retain(|column| !is_done(column));
        columns.retain(|column| thorough || !self.knowledge.lock().presumed.contains(column));
        let shared = self.options.sharing.surveys.as_ref();
        columns.retain(|&column| {
            let found = shared.and_then(|shared| shared.0.lock().get(&(column, thorough)).copied());
            found
                .map(|fits| self.knowledge.lock().surveyed.insert(column, (fits, thorough)))
                .is_none()
        });
        if columns.is_empty() || self.all_sampled || !self.can_reopen() {
            return Ok(());
        }
        let (began, (programs, slots)) = (Instant::now(), self.slots_for(&columns));
        let (source, start) = (
            self.reopen(&programs.columns)?,
            Vec::from_iter(columns.iter().map(|&column| self.sampled(column))),
        );
        let all = Mutex::new(start.clone());
        let work = || {
            let mut look = self.look(&programs, &slots, start.clone(), thorough);
            let (mut slot, mut spare) = (vec![0; (256 << 10) + Self::SLOT_EXTRA], Vec::new());
            while let Some(taken) = source.take(&mut slot, &mut spare) {
                look.fits.iter_mut().for_each(|fits| fits.stray.reach(taken.number));
                taken.chunk.inspect(|chunk| look.add(chunk.text, &chunk.place.part.shape));
            }
            all.lock().iter_mut().zip(&look.fits).for_each(|(all, own)| all.merge(own));
        };
        std::thread::scope(|scope| (0..self.threads).for_each(|_| drop(scope.spawn(work))));
        if let Some(shared) = shared {
            let keys = columns.iter().map(|&column| (column, thorough));
            shared.0.lock().extend(keys.zip(all.lock().iter().copied()));
        }
        let mut knowledge = self.knowledge.lock();
        knowledge.surveyed.extend(
            columns.into_iter().zip(all.into_inner().into_iter().map(|fits| (fits, thorough))),
        );
        knowledge.survey_time += began.elapsed();
        Ok(())
    }

    /// How long surveys have taken.
    pub fn survey_time(&self) -> Duration {
        self.knowledge.lock().survey_time
    }

    fn best_known(&self, column: usize) -> Fits {
        let surveyed = self.knowledge.lock().surveyed.get(&column).map(|(fits, _)| *fits);
        surveyed.unwrap_or_else(|| self.sampled(column))
    }

    /// Whether some of the first cells are not numbers.
    pub fn starts_with_text(&self, column: usize) -> bool {
        let fits = self.sampled(column);
        fits.numbers < fits.values
    }

    /// Whether a column is said to be text, and none of its first cells is a number or a time.
    pub fn starts_with_only_words(&self, column: usize) -> bool {
        let fits = self.sampled(column);
        self.given_kind(column) == Some(Kind::Text)
            && fits.values > 0
            && fits.numbers + fits.times == 0
    }

    /// Whether any cell at all is neither missing nor of the type of the others.
    pub fn holds_text(&self, column: usize) -> Result<bool> {
        Ok(self.whole_kind(column)? == Kind::Text && self.best_known(column).values > 0)
    }

    /// Whether the first cells are numbers that only text keeps whole, such as 01069, and if so
    /// whether they all have one length.
    pub fn starts_with_codes(&self, column: usize) -> Option<bool> {
        let fits = Some(self.sampled(column))
            .filter(|fits| fits.values > 0 && fits.numbers == fits.values && fits.is_text());
        fits.filter(|_| self.given_kind(column).is_none())
            .map(|fits| fits.lengths.0 == fits.lengths.1)
    }

    /// Whether the first cells are all missing.
    pub fn starts_empty(&self, column: usize) -> bool {
        self.sampled(column).values == 0
    }

    /// What most of the first values are: numbers, bools, times or text.
    pub fn leaning(&self, column: usize) -> Kind {
        self.given_kind(column).unwrap_or_else(|| match self.sampled(column) {
            fits if 2 * fits.times > fits.values => fits.time_kind(),
            fits if 2 * fits.numbers >= fits.values => Kind::Number,
            _ if self.ambiguous_points(column).is_some() => Kind::Number,
            fits if fits.kind() == Kind::Bool => Kind::Bool,
            _ => Kind::Text,
        })
    }

    /// The narrowest type that holds every cell of a column.
    pub fn whole_kind(&self, column: usize) -> Result<Kind> {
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
        self.doubt(column, &fits).into_iter().for_each(|notice| self.notice(notice));
        self.note_stray(column);
        self.note_serial_dates(column);
        Ok(fits.kind())
    }

    /// Gives a notice if a column is named for dates, and starts with what a spreadsheet counts
    /// them in. Nothing else in the file could show that they are dates.
    pub(crate) fn note_serial_dates(&self, column: usize) {
        let name = &self.names().all()[column];
        if doubts::is_named_for_dates(name) && self.given_kind(column).is_none() {
            let first = self.sampled(column);
            if first.kind() == Kind::Integer && first.lengths == (5, 5) {
                self.notice(doubts::serial_dates(name));
            }
        }
    }

    /// Gives a notice if a column that starts with mostly numbers is known to hold text.
    pub(crate) fn note_stray(&self, column: usize) {
        let first = self.sampled(column);
        if let Some(text) = self.best_known(column).stray.text()
            && 2 * first.numbers > first.values
            && self.given_kind(column).is_none()
        {
            self.notice(doubts::stray_text(&self.names().all()[column], &text));
        }
    }

    /// What the user is told of a column of dates that could be read in two ways.
    pub(super) fn doubt(&self, column: usize, fits: &Fits) -> Option<String> {
        (fits.has_only_times() && fits.is_ambiguous())
            .then(|| format!("{}; it is kept as text", self.ambiguity(column, fits)))
    }

    /// What the user is told of times that `pattern` reads, if their years have two digits.
    pub(super) fn short_years(&self, column: usize, fits: &Fits, pattern: &[u8]) -> Option<String> {
        (fits.patterns & 1 == 0 && pattern.windows(2).any(|code| code == b"%y")).then(|| {
            let name = quoted(self.names().all()[column].as_bytes());
            format!("the column {name} has years of two digits: 69 to 99 are read as 19xx, and the rest as 20xx")
        })
    }

    /// What the user is told of a column that is read as numbers, if its notation needs a word.
    pub(crate) fn notice_of_notation(&self, column: usize) -> Option<String> {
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

    fn ambiguity(&self, column: usize, fits: &Fits) -> String {
        let patterns = patterns(None)
            .into_iter()
            .enumerate()
            .filter(|(index, _)| fits.patterns >> index & 1 == 1);
        format!(
            "the dates in the column {} could be {}, and --date-format says which",
            quoted(self.names().all()[column].as_bytes()),
            Vec::from_iter(patterns.map(|(_, pattern)| quoted(pattern))).join(" or ")
        )
    }

    /// How to read a column as times. It fails if they could be read in two ways.
    pub fn timing(&self, column: usize) -> Result<Timing> {
        let known = self.best_known(column);
        if known.is_ambiguous()
            || known.forms == 0 && self.stated_kinds.get(column).is_none_or(Option::is_none)
        {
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
        let any = FORM_DAY | FORM_LOCAL | FORM_ZONED | FORM_FINE;
        let (kind, forms) = match (self.given_kind(column), fits.time_kind()) {
            (Some(Kind::Utc), _) | (Some(Kind::Timestamp), Kind::Utc) => (Kind::Utc, any),
            (Some(Kind::Timestamp), _) => (Kind::Timestamp, any),
            (Some(Kind::Date), _) | (_, Kind::Date) => (Kind::Date, FORM_DAY),
            (_, Kind::Utc) => (Kind::Utc, FORM_ZONED),
            _ => (Kind::Timestamp, FORM_DAY | FORM_LOCAL),
        };
        Ok(Timing { kind, pattern, forms })
    }
}
