//! What the compiler must know of the table that its expressions are over.

use arrow_schema::FieldRef;
use column::time::Zone;
use column::{AsDouble, Kind, Names, Result, Rows, Shape};

use super::{Expr, Programs};
use crate::layout::{Slot, Span};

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

/// A table's columns, each known by its number.
pub trait Catalog {
    /// The table's column names.
    fn names(&self) -> &Names;

    /// The column that `name` means, or the error that says there is none.
    fn find(&self, name: &str) -> Result<usize>;

    /// The type that the user or the file gives a column.
    fn given_kind(&self, column: usize) -> Option<Kind>;

    /// Whether every input states a column's type.
    fn is_typed(&self, column: usize) -> bool;

    /// That type.
    fn stated_field(&self, column: usize) -> Option<FieldRef>;

    /// What a column stands for in the first part.
    fn slot(&self, column: usize) -> Slot;

    /// What a job's programs start from.
    fn programs(&self) -> &Programs;

    /// What most of the first values are: numbers, bools, times or text.
    fn leaning(&self, column: usize) -> Kind;

    /// The narrowest type that holds every cell of a column.
    fn whole_kind(&self, column: usize) -> Result<Kind>;

    /// Whether [`Catalog::whole_kind`] has seen every row of a column.
    fn knows_whole_kind(&self, column: usize) -> bool;

    /// Whether a column has the type of its first rows in place of a survey. The job must then fail on
    /// any cell from which a survey would find another.
    fn is_presumed(&self, column: usize) -> bool;

    /// How to read a column as times. It fails if they could be read in two ways.
    fn timing(&self, column: usize) -> Result<Timing>;

    /// Whether any cell at all is neither missing nor of the type of the others.
    fn holds_text(&self, column: usize) -> Result<bool>;

    /// Whether some of the first cells are not numbers.
    fn starts_with_text(&self, column: usize) -> bool;

    /// Whether a column is said to be text, and none of its first cells is a number or a time.
    fn starts_with_only_words(&self, column: usize) -> bool;

    /// The same, or it has no type and starts with such text. `12 kg` and `$5` are not: they may be meant
    /// as numbers.
    fn starts_with_names(&self, column: usize) -> bool;

    /// Whether the first cells are numbers that only text keeps whole, such as 01069, and if so
    /// whether they all have one length.
    fn starts_with_codes(&self, column: usize) -> Option<bool>;

    /// The worst that a double may make of a cell, if the column is to keep the type of its first rows.
    fn worst_as_double(&self, column: usize) -> AsDouble;

    /// Whether the first cells are all missing.
    fn starts_empty(&self, column: usize) -> bool;

    /// The type of a member, from a program that gives its values as JSON writes them. Unless that must be
    /// `whole`, it may be that of the first rows.
    fn written_kind(
        &self,
        member: &Expr,
        programs: &Programs,
        program: Span,
        is_whole: bool,
    ) -> Result<Kind>;

    /// Whether a column's decimal commas become points where its cells pass through. That needs
    /// all of them to be numbers: among codes such as `A-7`, `1.200` is not `1200`.
    fn respells(&self, column: usize) -> Result<bool>;

    /// The same for a key. One that starts with whole numbers keeps its text, which spares a survey.
    fn respells_key(&self, column: usize) -> Result<bool>;

    /// Shows `look` the first rows, if there are any and the source has not started, and their shape
    /// with these columns in the slots.
    fn with_first_rows(&self, columns: &[usize], look: &mut dyn FnMut(&Rows<'_>, &Shape));

    /// The zone that the file gives a column of timestamps, unless that is UTC.
    fn zone(&self, column: usize) -> Result<Option<Zone>>;

    /// Makes it an error for a later part to have a column that the first lacks.
    fn want_every_column(&self);

    /// Keeps something that the user should know, once.
    fn notice(&self, notice: String);

    /// Gives a notice if a column that starts with mostly numbers is known to hold text.
    fn note_stray(&self, column: usize);

    /// Tells the user if a column that is kept as this type has another in its file.
    fn note_new_type(&self, column: usize, kind: Kind);

    /// Gives a notice if a column is named for dates, and starts with what a spreadsheet counts
    /// them in. Nothing else in the file could show that they are dates.
    fn note_serial_dates(&self, column: usize);

    /// What the user is told of a column that is read as numbers, if its notation needs a word.
    fn notice_of_notation(&self, column: usize) -> Option<String>;

    /// Fails if a column that is given a type is not there.
    fn check_given_types(&self) -> Result<()>;
}
