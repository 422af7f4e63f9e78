//! A typed input that is open, and how it becomes a [`Part`] with a cursor.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, FieldRef, Fields, Metadata};
use column::{Batch, Dialect, Error, Grammar, Names, Result, Shape, Widths};
use expr::bounds::{Bounds, may_pass};
use expr::layout::{ITEM_COLUMN, Notation, Slot};

use super::cursor::{Assembly, Cursor, Supply};
use super::whole::Portion;
use super::{
    MOST_DEPTH, SAMPLE_ROWS, Selection, Sieve, Table, damaged, guard, is_within_depth, prune,
    too_deep,
};
use crate::input::cause::{Charset, Wording};
use crate::input::request::{Request, Wanted};
use crate::input::{Options, Part, path_columns};

/// An input whose names and types are known.
#[derive(Clone)]
pub(in crate::input) struct TypedHead {
    pub name: String,
    pub index: usize,
    pub names: Names,
    /// The table's own columns, and then those that its path gives.
    pub fields: Vec<FieldRef>,
    pub metadata: Metadata,
    /// The one value of each of the latter.
    constants: Vec<ArrayRef>,
    table: Arc<dyn Table>,
    /// Typed rows have no use for one, but every shape has it.
    grammar: Grammar,
}

impl TypedHead {
    /// The head of the `index`th input. One without any column has none.
    pub fn new(
        name: String,
        index: usize,
        table: Arc<dyn Table>,
        options: &Options,
    ) -> Result<Option<Self>> {
        let schema = table.schema();
        let mut fields = schema.fields().to_vec();
        if fields.is_empty() {
            return Ok(None);
        }
        if !fields.iter().all(|field| is_within_depth(field.data_type(), MOST_DEPTH)) {
            return Err(Error::data(&name, None, too_deep()));
        }
        let mut constants = Vec::new();
        let names_of = |fields: &[FieldRef]| {
            Names::distinct(&Vec::from_iter(fields.iter().map(|field| field.name().clone())))
        };
        for column in path_columns::added_to(&names_of(&fields), &name, options)? {
            fields.push(Field::new(column.name, column.value.data_type().clone(), true).into());
            constants.push(column.value);
        }
        let names = names_of(&fields);
        let metadata = schema.metadata().clone();
        let grammar = Grammar::new(Dialect::CSV);
        Ok(Some(Self { name, index, names, fields, metadata, constants, table, grammar }))
    }

    /// The error for a column that is not there.
    pub fn unknown_column(&self, name: &str) -> Error {
        let mut cause = self.names.explain_unknown(name);
        if self.index > 0 {
            cause += ". Another file has it, and --pad makes it missing in this one";
        }
        Error::data(&self.name, None, cause)
    }

    /// See [`Table::counts_its_bytes`].
    pub fn counts_its_bytes(&self) -> bool {
        self.table.counts_its_bytes()
    }

    fn stored_columns(&self) -> usize {
        self.fields.len() - self.constants.len()
    }

    /// Where the `wanted` columns are, which of the table's own are decoded for them, and how.
    fn locate(
        &self,
        wanted: &[Wanted],
        options: &Options,
    ) -> Result<(Shape, Vec<usize>, Assembly)> {
        let mut slots = Vec::new();
        for wanted in wanted {
            let column = match wanted {
                Wanted::Exploded(slot) => {
                    slots.push(*slot);
                    continue;
                }
                Wanted::Column(name, _) => match self.names.find(name) {
                    Some(column) => column,
                    None if options.pad => self.fields.len(),
                    None => return Err(self.unknown_column(name)),
                },
            };
            slots.push(Slot { column: column as u32, notation: Notation::PLAIN });
        }
        let mut decoded = Vec::from_iter(slots.iter().map(|slot| slot.column as usize));
        decoded.retain(|&column| column < self.stored_columns());
        decoded.sort_unstable();
        decoded.dedup();

        let schema = self.table.decoded_schema();
        let supply = |slot: &Slot| {
            let column = slot.column as usize;
            if let Ok(place) = decoded.binary_search(&column) {
                return (Supply::Decoded(place), schema.fields()[column].clone());
            }
            match self.constants.get(column - self.stored_columns()) {
                Some(value) => (Supply::Constant(value.clone()), self.fields[column].clone()),
                None => (Supply::Missing, Field::new("", DataType::Null, true).into()),
            }
        };
        let (supplies, fields): (_, Vec<FieldRef>) = slots.iter().map(supply).unzip();
        let assembly = Assembly {
            format: self.table.format(),
            supplies,
            fields: Fields::from(fields),
            nulls: options.nulls.clone(),
        };
        let widths = Widths::exactly(self.fields.len());
        Ok((
            Shape {
                grammar: self.grammar.clone(),
                widths,
                slots,
                constants: Vec::new(),
                keys: None,
            },
            decoded,
            assembly,
        ))
    }

    /// The first rows of the `wanted` columns, and their shape. The job itself will meet any damage.
    pub fn first_rows(&self, wanted: &[Wanted], options: &Options) -> Option<(Batch, Shape)> {
        let (shape, decoded, assembly) = self.locate(wanted, options).ok()?;
        let rows = guard::run(|| self.table.clone().first_rows(decoded)).ok()??;
        let rows = rows.slice(0, rows.num_rows().min(SAMPLE_ROWS));
        Some((assembly.batch(0, &rows).ok()?, shape))
    }

    /// A whole column with its NaNs, if it can be read as one array.
    pub fn whole_column(&self, column: usize) -> Result<Option<ArrayRef>> {
        let array = (column < self.stored_columns()).then(|| self.table.whole_column(column));
        array.flatten().transpose().map_err(|error| self.failed(&*error))
    }

    fn failed(&self, cause: &dyn std::error::Error) -> Error {
        Error::io(&self.name)(std::io::Error::other(damaged(self.table.format(), cause)))
    }

    /// The bounds of a column in each group of rows.
    fn bounds(&self, column: usize) -> Option<Bounds> {
        if column < self.stored_columns() {
            return guard::run(|| Ok(self.table.bounds(column))).ok()?;
        }
        let value = self.constants.get(column - self.stored_columns())?;
        let least = super::cursor::repeat(value, self.table.groups().len()).ok()?;
        Some(Bounds { greatest: least.clone(), least })
    }

    /// About how many bytes it has, if machines can share it by its groups of rows.
    pub fn divisible_bytes(&self) -> Option<u64> {
        let groups = self.table.groups();
        (groups.len() > 1).then(|| groups.iter().map(|group| group.bytes).sum())
    }

    /// For each group of rows, whether the request's filter may keep any.
    fn passing_groups(&self, shape: &Shape, request: &Request<'_>) -> Vec<bool> {
        let count = self.table.groups().len();
        let mut bounds = |slot: u32| self.bounds(shape.slots[slot as usize].column as usize);
        match request.filter {
            Some((programs, filter)) if count > 0 => may_pass(programs, filter, count, &mut bounds),
            _ => vec![true; count],
        }
    }

    /// For each group of rows, those that are in the request's scope and that its filter may keep.
    fn rows_of_groups(&self, shape: &Shape, request: &Request<'_>) -> Vec<Range<usize>> {
        let groups = self.table.groups();
        let column_of = |slot: u32| shape.slots[slot as usize].column as usize;
        let passes = self.passing_groups(shape, request);
        // The pages' bounds take time to read, and can help only where like values lie together.
        let may_be_clustered = passes.contains(&false) || groups.len() <= request.threads;
        let slots = request.filter.and_then(|(programs, filter)| programs.slots_alone(filter));
        let narrowed = |group: usize| {
            let rows = groups[group].rows;
            let (Some((programs, filter)), Some(slots), true) =
                (request.filter, &slots, may_be_clustered)
            else {
                return 0..rows;
            };
            let stored = slots.iter().filter(|&&slot| column_of(slot) < self.stored_columns());
            let pages = stored.filter_map(|&slot| {
                Some((slot, guard::run(|| Ok(self.table.pages(group, column_of(slot)))).ok()??))
            });
            prune::passing_rows(programs, filter, rows, &Vec::from_iter(pages))
        };

        let portion = request.options.sharing.rows.bytes();
        let mut offset = 0;
        let mut chosen = Vec::new();
        for (group, passes) in passes.into_iter().enumerate() {
            let is_in_scope = portion.is_none_or(|(bytes, _)| bytes.contains(&offset));
            chosen.push(if passes && is_in_scope { narrowed(group) } else { 0..0 });
            offset += groups[group].bytes;
        }
        chosen
    }

    /// The sieve of the request's filter, if that reads fewer columns than the `decoded` ones.
    fn sieve(&self, decoded: usize, request: &Request<'_>) -> Option<Sieve> {
        let (programs, filter) = request.filter?;
        // Any other slot is given a column that no table has, and so is missing.
        let unread = Wanted::Exploded(Slot { column: ITEM_COLUMN, notation: Notation::PLAIN });
        let mut wanted = vec![unread; request.wanted.len()];
        for slot in programs.slots_alone(filter)? {
            wanted[slot as usize] = request.wanted[slot as usize].clone();
        }
        let (shape, columns, assembly) = self.locate(&wanted, request.options).ok()?;
        let is_fewer = (1..decoded).contains(&columns.len());
        is_fewer.then(|| Sieve {
            columns,
            assembly,
            shape,
            programs: programs.clone(),
            filter,
            resting: 0.into(),
        })
    }

    /// Whether the GPU may take its whole columns.
    pub fn suits_the_gpu(&self) -> bool {
        self.table.as_parquet().is_some() || self.table.resident_rows().is_some()
    }

    /// The row groups that the request's filter may keep, if it has the wanted columns in just these types.
    pub fn portion(&self, request: &Request<'_>, fields: &[FieldRef]) -> Option<Portion> {
        let (shape, ..) = self.locate(request.wanted, request.options).ok()?;
        let columns = Vec::from_iter(shape.slots.iter().map(|slot| slot.column as usize));
        let is_alike = |(&column, field): (&usize, &FieldRef)| {
            column < self.stored_columns() && self.fields[column].data_type() == field.data_type()
        };
        if !columns.iter().zip(fields).all(is_alike) {
            return None;
        }
        let passes = self.passing_groups(&shape, request);
        let groups = self.table.groups().into_iter().zip(passes);
        let groups = groups.map(|(group, passes)| 0..if passes { group.rows } else { 0 }).collect();
        Some(Portion { table: self.table.clone(), columns, groups })
    }

    /// Starts on the rows that the request's filter may keep, unless none are in the scope.
    pub fn into_cursor(self, request: &Request<'_>) -> Result<Option<Cursor>> {
        let (shape, columns, assembly) = self.locate(request.wanted, request.options)?;
        if !request.options.sharing.rows.has_input(self.index) {
            return Ok(None);
        }
        let groups = self.rows_of_groups(&shape, request);
        let sieve = self.sieve(columns.len(), request).map(Arc::new);
        let selection = Selection { columns, groups, sieve, threads: request.threads };
        let stretches = guard::run(|| self.table.clone().stretches(selection));
        let stretches = stretches.map_err(|error| self.failed(&*error))?;
        let wording = Wording {
            keys: Vec::new(),
            columns: self.fields.len(),
            header: Some(self.names),
            dialect: None,
            charset: Charset::Assumed,
            path_columns: Vec::new(),
        };
        let fields = Some(assembly.fields.clone());
        let part = Part {
            is_reframed: false,
            name: self.name,
            shape,
            fields,
            index: self.index,
            wording,
            file: None,
        };
        Ok(Some(Cursor::new(part, stretches, assembly)))
    }
}
