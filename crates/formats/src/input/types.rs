//! What a source's columns hold. The first rows give a leaning, which is enough for a job that
//! refuses any cell that goes against it. A type that must hold for all rows takes a survey, which
//! is a pass of its own on the CPU; a pipe cannot have one, so its first rows stand for the rest.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use arrow_schema::{DataType, Field};
use column::arrays::{carried_field, is_carried, value_type};
use column::{AsDouble, Cell, CellBuffer, Error, Kind, MOST_DIGITS, Result, Rows, Shape, quoted};
use expr::layout::*;
use expr::{Catalog, Programs, Walker};

use super::fits::{Fits, patterns};
use super::members::Member;
use super::{Source, Taken, warnings};
use crate::output::Rounding;

/// What is known of the columns so far.
#[derive(Default)]
pub(super) struct Knowledge {
    sampled: HashMap<usize, Fits>,
    /// With whether the look was thorough.
    surveyed: HashMap<usize, (Fits, bool)>,
    /// What a census starts from, if a filter hides rows from it.
    unfiltered: HashMap<usize, Fits>,
    /// The columns that have the type of their first rows, with no survey.
    pub(super) presumed: HashSet<usize>,
    /// The columns whose keys have a point in place of a decimal comma.
    pub(super) respelled_keys: HashSet<usize>,
    /// What the members within its cells hold.
    pub(super) members: Vec<Member>,
    survey_time: Duration,
}

/// The digits of a column of integers or decimals.
#[derive(Debug, Clone, Copy, Default)]
pub struct Precision {
    /// The most that follow the point.
    pub places: u32,
    /// Whether a double could round a value.
    pub is_wide: bool,
    /// Whether the whole part of one may need more than 64 bits.
    pub is_huge: bool,
}

impl Precision {
    fn of_type(data_type: &DataType) -> Option<Self> {
        /// A double keeps every decimal of so many digits.
        const DOUBLE_DIGITS: u8 = column::DOUBLE_DIGITS as u8;
        match *data_type {
            DataType::Decimal32(digits, places)
            | DataType::Decimal64(digits, places)
            | DataType::Decimal128(digits, places) => {
                let is_huge = i32::from(digits) - i32::from(places) > MOST_PLACES as i32;
                Some(Self {
                    places: places.max(0) as u32,
                    is_wide: digits > DOUBLE_DIGITS,
                    is_huge,
                })
            }
            ref other if other.is_integer() => {
                let is_huge = *other == DataType::UInt64;
                Some(Self { places: 0, is_wide: is_huge, is_huge })
            }
            _ => None,
        }
    }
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
    fn add(&mut self, rows: &Rows<'_>, shape: &Shape) {
        let mut buffer = CellBuffer::default();
        let mut spare = Default::default();
        let _ = self.walker.walk((rows, shape), self.programs, true, &mut |block| {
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
        self.with_first_rows(&programs.columns, &mut |rows, shape| look.add(rows, shape));
        known.extend(columns.into_iter().zip(look.fits));
    }

    pub(super) fn sampled(&self, column: usize) -> Fits {
        self.sample(&[column]);
        self.knowledge.lock().sampled[&column]
    }

    /// Spares those of these columns that start with numbers, bools or times their survey, as if they were
    /// a pipe's. A job that stores or checks every cell of them then either fails, or has the types that
    /// a survey gives. For `is_intermediate`, see [`Source::stored_field`].
    pub fn presume_types(&self, columns: &[usize], is_intermediate: bool) {
        if self.all_sampled || !self.can_reopen() {
            return;
        }
        let is_open = |column: &usize| {
            self.given_kind(*column).is_none()
                && !self.knowledge.lock().surveyed.contains_key(column)
        };
        let open = Vec::from_iter(columns.iter().copied().filter(is_open));
        self.sample(&open);
        let can_be_checked = |column: &usize| {
            let first = self.sampled(*column);
            match first.kind() {
                Kind::Integer | Kind::Float if is_intermediate => {
                    first.as_double == AsDouble::Shortest
                }
                Kind::Integer | Kind::Float => !first.is_rounded(),
                Kind::Bool => true,
                kind => kind.is_time() && first.has_settled_pattern(self.date_pattern.is_some()),
            }
        };
        let presumed = open.into_iter().filter(can_be_checked).collect();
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
    pub(super) fn survey_for_text(&self, columns: &[usize]) -> Result<()> {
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
    pub(super) fn has_decimal_commas(&self, column: usize) -> bool {
        self.slot(column).notation.rewritten != 0
    }

    /// Whether a column's first cells show its decimal commas or its thousands marks.
    pub(super) fn shows_marks(&self, column: usize) -> bool {
        self.has_decimal_commas(column) && self.guess(column).is_none_or(|guess| guess.marked)
    }

    /// Surveys those of these columns for which [`Source::respells`] must, all in one go.
    pub fn survey_for_respelling(&self, columns: &[usize]) -> Result<()> {
        let open = columns.iter().copied().filter(|&column| self.has_decimal_commas(column));
        self.survey_for_text(&Vec::from_iter(open))
    }

    /// How the texts of a column's key write numbers.
    pub(super) fn key_notation(&self, column: usize) -> Notation {
        let own = self.slot(column).notation;
        if !self.knowledge.lock().respelled_keys.contains(&column) {
            return own;
        }
        Notation { unit: own.unit, accounting: own.accounting, ..Notation::PLAIN }
    }

    /// The type that `--types` gives a column, if that is not the usual one for its kind.
    fn given_type(&self, column: usize) -> Option<DataType> {
        let mut stored = self.options.stored_types.iter();
        let given = stored.rfind(|(name, _)| self.names.find(name) == Some(column));
        given.map(|(_, data_type)| data_type.clone())
    }

    /// The field that a column of text or of a given type is stored in, if that is not the usual one
    /// for its kind. Numbers that doubles would round are decimals. Where the column `is_intermediate`
    /// and goes to another operator, so are padded doubles, which then stay apart from the shortest.
    pub fn stored_field(&self, column: usize, is_intermediate: bool) -> Result<Option<Field>> {
        let field_of = |data_type| Field::new("", data_type, true);
        if self.given_kind(column).is_some() {
            let nested = self.nested_field(column).map(|field| Field::clone(field));
            return Ok(self.given_type(column).map(field_of).or(nested));
        }
        let fits = self.best_known(column);
        if fits.kind() != Kind::Float {
            return Ok(None);
        }
        let decimal = |places| DataType::Decimal128(MOST_DIGITS as u8, places as i8);
        match (fits.as_double, fits.decimal_places().map(decimal)) {
            (AsDouble::Rounded, Some(decimal)) => Ok(Some(field_of(decimal))),
            (AsDouble::Rounded, None) => {
                let cause = warnings::no_type_holds(&self.names.all()[column]);
                Err(Error::data(&self.first_name, None, cause))
            }
            (AsDouble::Padded, Some(decimal)) if is_intermediate => {
                Ok(Some(carried_field("", decimal)))
            }
            _ => Ok(None),
        }
    }

    /// Whether what is worked out from these columns may be rounded to doubles. For text, that takes a survey.
    pub fn rounding_of(&self, columns: &[usize]) -> Result<Rounding> {
        self.survey(columns)?;
        let of_column = |&column: &usize| {
            if self.given_kind(column).is_some() {
                let field = self.field(column).filter(|field| !is_carried(field));
                let stated = field.map(|field| value_type(field.data_type()).clone());
                let is_decimal =
                    stated.or(self.given_type(column)).is_some_and(|own| own.is_decimal());
                return if is_decimal { Rounding::BesideDoubles } else { Rounding::Always };
            }
            let fits = self.best_known(column);
            match fits.decimal_places() {
                _ if !fits.is_rounded() => Rounding::Always,
                Some(_) => Rounding::BesideDoubles,
                None => Rounding::Never,
            }
        };
        Ok(columns.iter().map(of_column).max().unwrap_or(Rounding::Always))
    }

    /// The digits of a column, if all its values are integers or decimals.
    pub fn precision(&self, column: usize) -> Result<Option<Precision>> {
        // What is carried between operators stands for a text file's cells.
        let is_carried = self.field(column).is_some_and(|own| is_carried(own));
        match (self.given_kind(column), self.field(column)) {
            // Integers of more than 64 bits are text, and arithmetic reads them.
            (Some(Kind::Text), _) if is_carried || self.sampled(column).is_wide() => {
                self.survey_with(vec![column], true)?;
            }
            (_, Some(field)) => {
                let own = Precision::of_type(value_type(field.data_type()));
                return Ok(own.map(|own| Precision { is_wide: own.is_wide && !is_carried, ..own }));
            }
            (Some(kind), None) => {
                let of_kind = (kind == Kind::Integer).then_some(DataType::Int64);
                return Ok(self
                    .given_type(column)
                    .or(of_kind)
                    .as_ref()
                    .and_then(Precision::of_type));
            }
            (None, None) => self.survey_for_text(&[column])?,
        }
        let fits = self.best_known(column);
        Ok(fits.decimal_places().map(|places| Precision {
            places,
            is_wide: fits.is_wide(),
            is_huge: fits.is_huge(),
        }))
    }

    /// Whether a column is known to have a cell that is not empty.
    pub(super) fn holds_anything(&self, column: usize) -> bool {
        self.best_known(column).has_cells
    }

    /// What is wrong with a column, if its numbers are all like `1.234` and nothing says what that
    /// means.
    pub(super) fn ambiguous_points(&self, column: usize) -> Option<String> {
        self.ambiguous_point(column, &self.best_known(column).stray.text()?)
    }

    /// The same, given a cell of the column that its notation refuses.
    pub(super) fn ambiguous_point(&self, column: usize, refused: &[u8]) -> Option<String> {
        let is_ambiguous = self.guess(column)?.is_ambiguous
            && self.given_kind(column).is_none()
            && matches!(Cell::parse(refused), Cell::Number(_));
        is_ambiguous.then(|| warnings::ambiguous_points(&self.names().all()[column], refused))
    }

    /// What [`Source::survey_for_census`] found, if it looked at this column.
    pub(super) fn unfiltered(&self, column: usize) -> Option<Fits> {
        self.knowledge.lock().unfiltered.get(&column).copied()
    }

    pub(super) fn survey_with(&self, mut columns: Vec<usize>, thorough: bool) -> Result<()> {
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
        let (programs, slots) = self.slots_for(&columns);
        let mut all = Vec::from_iter(columns.iter().map(|&column| self.sampled(column)));
        let start = || self.look(&programs, &slots, all.clone(), thorough);
        let looks = self.read_again(&programs.columns, start, |look, taken| {
            look.fits.iter_mut().for_each(|fits| fits.stray.reach(taken.number));
            taken.chunk.inspect(|chunk| look.add(&chunk.rows, &chunk.place.part.shape));
        })?;
        for look in looks {
            all.iter_mut().zip(&look.fits).for_each(|(all, own)| all.merge(own));
        }
        if let Some(shared) = shared {
            let keys = columns.iter().map(|&column| (column, thorough));
            shared.0.lock().extend(keys.zip(all.iter().copied()));
        }
        let found = columns.into_iter().zip(all.into_iter().map(|fits| (fits, thorough)));
        self.knowledge.lock().surveyed.extend(found);
        Ok(())
    }

    /// The pass of a survey over these columns. Each thread has a state, which it gives in the end.
    pub(super) fn read_again<T: Send>(
        &self,
        columns: &[usize],
        start: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, Taken<'_>) + Sync,
    ) -> Result<Vec<T>> {
        let began = Instant::now();
        let source = self.reopen(columns)?;
        let work = |_| {
            let mut state = start();
            let mut slot = vec![0; (256 << 10) + exec::SLOT_EXTRA];
            let mut spare = Vec::new();
            while let Some(taken) = source.take(&mut slot, &mut spare) {
                self.options.kept_text.save();
                add(&mut state, taken);
            }
            Ok(state)
        };
        let states = exec::map_in_order(self.threads, self.threads, work)?;
        self.knowledge.lock().survey_time += began.elapsed();
        Ok(states)
    }

    /// How long surveys have taken.
    pub fn survey_time(&self) -> Duration {
        self.knowledge.lock().survey_time
    }

    pub(super) fn best_known(&self, column: usize) -> Fits {
        let surveyed = self.knowledge.lock().surveyed.get(&column).map(|(fits, _)| *fits);
        surveyed.unwrap_or_else(|| self.sampled(column))
    }

    /// What the user is told of a column of dates that could be read in two ways.
    pub(super) fn ambiguous_dates(&self, column: usize, fits: &Fits) -> Option<String> {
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

    pub(super) fn ambiguity(&self, column: usize, fits: &Fits) -> String {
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
}
