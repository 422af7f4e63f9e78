//! The columns of all inputs together, as far as their heads show them.

use std::collections::HashSet;

use arrow_schema::{Field, FieldRef, Metadata};
use column::arrays::kind_of;
use column::{Kind, Names, Result};
use rayon::prelude::*;

use super::head::Head;
use super::numerals::Guess;
use super::typed::unite;
use super::{Options, Origin};

/// How many inputs are open at a time.
const WAVE: usize = 64;

/// What the inputs say of a column's type.
#[derive(Debug, Clone)]
pub(super) enum Stated {
    /// Every input that has the column states a type, and this holds them all.
    Field(FieldRef),
    /// No input states a type.
    Nothing,
    /// Only this is known. Without it, the values decide.
    Kind(Option<Kind>),
}

impl Stated {
    pub fn field(&self) -> Option<&FieldRef> {
        if let Self::Field(field) = self { Some(field) } else { None }
    }

    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Field(field) => kind_of(field),
            Self::Nothing => None,
            Self::Kind(kind) => *kind,
        }
    }

    fn of(head: &Head, column: usize) -> Self {
        if head.has_codes(column) {
            return Self::Kind(Some(Kind::Text));
        }
        if let Some(columns) = head.json_columns() {
            match &columns.all[column] {
                own if own.is_text => return Self::Kind(Some(Kind::Text)),
                own if own.has_only_bools && columns.is_whole => {
                    return Self::Kind(Some(Kind::Bool));
                }
                _ => {}
            }
        }
        head.field(column).map_or(Self::Nothing, |field| Self::Field(field.clone()))
    }

    /// What holds together with an input that states this field, or none.
    fn with(&self, other: Option<&FieldRef>) -> Self {
        if let Some(united) = self.field().zip(other).and_then(|(own, other)| unite(own, other)) {
            return Self::Field(united);
        }
        // Whatever an input of text has, text holds it.
        let if_text = |kind: Option<Kind>| Self::Kind(kind.filter(|&kind| kind == Kind::Text));
        match (self, other) {
            (Self::Nothing, None) => Self::Nothing,
            (Self::Nothing, Some(other)) => if_text(kind_of(other)),
            (_, None) => if_text(self.kind()),
            (_, Some(other)) if other.data_type().is_null() => self.clone(),
            (_, Some(other)) => Self::Kind(match (self.kind(), kind_of(other)) {
                (Some(Kind::Text), Some(Kind::Text)) => Some(Kind::Text),
                (Some(Kind::Float), Some(Kind::Float | Kind::Integer))
                | (Some(Kind::Integer), Some(Kind::Float)) => Some(Kind::Float),
                _ => None,
            }),
        }
    }

    fn allow_missing(&mut self) {
        if let Self::Field(field) = self {
            *field = Field::clone(field).with_nullable(true).into();
        }
    }
}

/// Whether an input's name says that it may state types, so that thousands of text files need not be opened.
fn seems_typed(origin: &Origin) -> bool {
    let name = origin.name().to_lowercase();
    let endings =
        [".parquet", ".pq", ".arrow", ".feather", ".ipc", ".xlsx", ".xlsm", ".xls", ".ods"];
    matches!(origin, Origin::Batches(..) | Origin::Stored(..))
        || endings.iter().any(|ending| name.ends_with(ending))
}

/// A table's columns.
#[derive(Default)]
pub(super) struct Outline {
    pub names: Vec<String>,
    /// How each writes numbers in the first input that has it.
    pub guesses: Vec<Guess>,
    pub stated: Vec<Stated>,
    /// The metadata that all inputs have.
    pub metadata: Metadata,
}

impl Outline {
    /// The columns of the first input, and with `--pad` those of the `later` ones too. Those are
    /// opened only if it can matter, and if they can be read again.
    pub fn new(
        first: &Head,
        later: &[Option<Origin>],
        options: &Options,
        threads: usize,
    ) -> Result<Self> {
        let columns = 0..first.names().all().len();
        let mut outline = Self {
            names: first.names().all().to_vec(),
            guesses: columns.clone().map(|column| first.guess(column)).collect(),
            stated: columns.map(|column| Stated::of(first, column)).collect(),
            metadata: first.typed().map(|head| head.metadata.clone()).unwrap_or_default(),
        };
        if later.iter().any(Option::is_none) {
            outline.stated.iter_mut().for_each(|stated| *stated = stated.with(None));
            outline.metadata = Metadata::default();
        } else if !later.is_empty()
            && (options.pad || first.typed().is_some() || later.iter().flatten().any(seems_typed))
        {
            outline.add_all(first.names(), later, options, threads)?;
        }
        // A value that `--null` names becomes missing, whatever its file says.
        if !options.nulls.is_empty() {
            outline.stated.iter_mut().for_each(Stated::allow_missing);
        }
        Ok(outline)
    }

    /// Adds those of the columns that paths give which it lacks.
    pub fn add_path_columns(&mut self, names: impl Iterator<Item = String>, options: &Options) {
        for name in names {
            if !self.names.contains(&name) {
                let is_path = options.filename.as_ref() == Some(&name);
                self.stated.push(if is_path {
                    Stated::Kind(Some(Kind::Text))
                } else {
                    Stated::Nothing
                });
                self.guesses.push(Guess::PLAIN);
                self.names.push(name);
            }
        }
    }

    fn add_all(
        &mut self,
        first_names: &Names,
        later: &[Option<Origin>],
        options: &Options,
        threads: usize,
    ) -> Result<()> {
        let pool = exec::thread_pool(threads.min(later.len()))?;
        let mut added = HashSet::new();
        // The job itself will meet an input that cannot be read, in its turn.
        let read = |origin: Origin| Head::read(origin, 1, options, 1).ok().flatten();
        for wave in later.chunks(WAVE) {
            let origins = Vec::from_iter(wave.iter().flatten().flat_map(Origin::again));
            let heads: Vec<_> = pool.install(|| origins.into_par_iter().filter_map(read).collect());
            for head in &heads {
                self.add(head, first_names, &mut added, options.pad);
            }
        }
        Ok(())
    }

    /// Takes in one more input. `added` has the names that the first one lacks.
    fn add(&mut self, head: &Head, first_names: &Names, added: &mut HashSet<String>, pads: bool) {
        for (name, stated) in self.names.iter().zip(&mut self.stated) {
            match head.names().find(name) {
                Some(column) if head.has_codes(column) => *stated = Stated::of(head, column),
                Some(column) => *stated = stated.with(head.field(column)),
                None if head.path_columns().iter().any(|column| column.name == *name) => {
                    *stated = stated.with(None);
                }
                None => stated.allow_missing(),
            }
        }
        for (column, name) in head.used_names().iter().enumerate() {
            if pads && first_names.find(name).is_none() && added.insert(name.clone()) {
                let mut stated = Stated::of(head, column);
                stated.allow_missing();
                self.names.push(name.clone());
                self.guesses.push(head.guess(column));
                self.stated.push(stated);
            }
        }
        let is_shared = |key: &String, value: &String| {
            head.typed().is_some_and(|head| head.metadata.get(key) == Some(value))
        };
        let shared = self.metadata.iter().filter(|(key, value)| is_shared(key, value));
        self.metadata = shared.map(|(key, value)| (key.clone(), value.clone())).collect();
    }
}
