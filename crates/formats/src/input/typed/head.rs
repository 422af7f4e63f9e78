//! A typed input that is open, and how it becomes a [`Part`] with a cursor.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, FieldRef, Fields, Metadata};
use column::{Batch, Dialect, Error, Grammar, Names, Result, Shape, Widths};
use expr::bounds::{Bounds, may_pass};
use expr::layout::{Notation, Slot};

use super::cursor::{Assembly, Cursor, Supply};
use super::{MOST_DEPTH, Selection, Table, damaged, guard, is_within_depth, partitions, too_deep};
use crate::input::cause::{Charset, Wording};
use crate::input::head::{Request, Wanted};
use crate::input::{Options, Part};

/// How many rows stand for the rest, where a column's values must be looked at.
pub(super) const SAMPLE_ROWS: usize = 2000;

/// An input whose names and types are known.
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
    pub fn new(name: String, index: usize, table: Arc<dyn Table>) -> Result<Option<Self>> {
        let schema = table.schema();
        let mut fields = schema.fields().to_vec();
        if fields.is_empty() {
            return Ok(None);
        }
        if !fields.iter().all(|field| is_within_depth(field.data_type(), MOST_DEPTH)) {
            return Err(Error::data(&name, None, too_deep()));
        }
        let mut constants = Vec::new();
        for (key, value) in partitions::columns_of(&name) {
            // Some writers store the column in each file too.
            if schema.column_with_name(&key).is_none() {
                fields.push(Field::new(key, value.data_type().clone(), true).into());
                constants.push(value);
            }
        }
        let names =
            Names::distinct(&Vec::from_iter(fields.iter().map(|field| field.name().clone())));
        let (metadata, grammar) = (schema.metadata().clone(), Grammar::new(Dialect::CSV));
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
        Ok((Shape { grammar: self.grammar.clone(), widths, slots }, decoded, assembly))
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
        let least = super::cursor::repeat(value, self.table.groups()).ok()?;
        Some(Bounds { greatest: least.clone(), least })
    }

    /// Starts on the rows that the request's filter may keep, unless none are in the scope.
    pub fn into_cursor(self, request: &Request<'_>) -> Result<Option<Cursor>> {
        let (shape, columns, assembly) = self.locate(request.wanted, request.options)?;
        if !request.options.sharing.rows.has_input(self.index) {
            return Ok(None);
        }
        let bounds = &mut |slot: u32| self.bounds(shape.slots[slot as usize].column as usize);
        let groups = match request.filter {
            Some(filter) if self.table.groups() > 0 => {
                may_pass(filter, self.table.groups(), bounds)
            }
            _ => Vec::new(),
        };
        let selection = Selection { columns, groups, threads: request.threads };
        let stretches = guard::run(|| self.table.clone().stretches(selection));
        let stretches = stretches.map_err(|error| self.failed(&*error))?;
        let wording = Wording {
            columns: self.fields.len(),
            header: Some(self.names),
            dialect: None,
            charset: Charset::Assumed,
        };
        let fields = Some(assembly.fields.clone());
        let part = Part { name: self.name, shape, fields, index: self.index, wording, file: None };
        Ok(Some(Cursor::new(part, stretches, assembly)))
    }
}
