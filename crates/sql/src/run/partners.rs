//! Joins small tables within the scan of a large one. A table whose keys all differ gives each row one
//! partner at most, so its columns are just more expressions over that row.
//!
//! Whether that is done depends on the tables alone, and never on a budget or a device.

use column::Result;
use expr::layout::{FETCH, FIND_ROW, IS_MISSING, NOT};
use expr::{Expr, Partner, PartnerColumn};
use formats::input::Source;
use operators::Table;
use operators::join::JoinKind;
use operators::table::Column;

use super::inputs::{Done, equal_columns};
use super::pipeline::Pipeline;
use super::{Need, Runner};
use crate::node::{Ids, column, is_spelling};

/// The small tables of one join have at most so many cells.
pub(super) const MOST_CELLS: usize = 1 << 23;
/// They are at most so many, since each is sought among all that are left.
const MOST_TABLES: usize = 32;
/// And they have at most so many bytes, which only long texts reach.
const MOST_BYTES: usize = 256 << 20;

/// A pipeline that small tables are being joined to.
struct Fusion<'a> {
    pipeline: Pipeline,
    files: Source,
    /// Those that no index has seen to, and that the pipeline does not test yet.
    conditions: Vec<Expr>,
    /// The columns that later operators need.
    needed: &'a Ids,
}

fn values_of(column: &Column) -> Option<PartnerColumn> {
    if column.is_untyped() { None } else { PartnerColumn::new(&column.field, &column.values) }
}

/// The join of a pipeline with the `small` tables as one pipeline, if that can be and the `need` is for
/// groups. It is an inner one unless it has a `kind`.
pub(super) fn fuse(
    runner: &Runner<'_>,
    large: &Pipeline,
    kind: Option<JoinKind>,
    small: &[Done],
    conditions: &[Expr],
    need: &Need,
) -> Result<Option<Pipeline>> {
    let cells: usize = small.iter().map(|own| own.rows.rows * own.rows.fields().count()).sum();
    let bytes: usize = small.iter().map(|own| own.rows.bytes()).sum();
    if !need.is_grouped || small.len() > MOST_TABLES || cells > MOST_CELLS || bytes > MOST_BYTES {
        return Ok(None);
    }
    // The usual join takes typed columns faster, and only a cluster would have to send them first.
    if large.has_stated_types() && runner.executor.cluster.is_none() {
        return Ok(None);
    }
    let Some(files) = large.open_for_join(runner.context)? else { return Ok(None) };
    let mut fusion = Fusion {
        pipeline: large.clone(),
        files,
        conditions: conditions.to_vec(),
        needed: &need.columns,
    };

    // A table that was filtered leaves rows out, which spares them the later searches.
    let mut small = Vec::from_iter(small);
    small.sort_by_key(|own| own.is_whole_file);
    let load = |own: &&Done| runner.executor.install(|| own.rows.load(0..own.rows.rows));
    let mut waiting: Vec<Table> = small.iter().map(load).collect::<Result<_>>()?;
    while !waiting.is_empty() {
        let mut tables = waiting.iter().enumerate();
        let Some((place, row)) =
            tables.find_map(|(place, own)| Some((place, fusion.find_row(own)?)))
        else {
            return Ok(None);
        };
        if fusion.add(&waiting.remove(place), row, kind).is_none() {
            return Ok(None);
        }
    }
    for own in small {
        fusion.pipeline.find_plain_spellings(runner.executor, &own.rows)?;
    }
    Ok(Some(fusion.pipeline))
}

impl Fusion<'_> {
    /// The number of a row's partner in a table, if an equality ties the two by keys that all differ.
    fn find_row(&mut self, table: &Table) -> Option<Expr> {
        let index_for = |[own, other]: [&str; 2]| {
            let kind = self.pipeline.key_kind(own, &self.files)?;
            let keys = values_of(table.column(other)?).filter(|keys| keys.kind() == kind)?;
            Some((column(own), Partner::of_keys(keys, table.rows)?))
        };
        let mut conditions = self.conditions.iter().enumerate();
        let (place, (key, index)) = conditions.find_map(|(place, condition)| {
            Some((place, equal_columns(condition).into_iter().find_map(index_for)?))
        })?;
        self.conditions.remove(place);
        Some(key.function(FIND_ROW, self.pipeline.add_partner(index)))
    }

    /// Joins a table in which the partner has this `row`, unless one of its columns cannot be read so.
    fn add(&mut self, table: &Table, row: Expr, kind: Option<JoinKind>) -> Option<()> {
        let tested = Vec::from_iter(self.conditions.iter().flat_map(Expr::columns));
        let mut numbers = Vec::new();
        for own in &table.columns {
            if !self.needed.contains(own.name()) && !tested.contains(&own.name()) {
                continue;
            }
            let values = values_of(own)?;
            // A column of text is a number or a time where its use needs one, but an expression is not.
            if !is_spelling(own.name()) && values.has_readable_text(table.rows) {
                return None;
            }
            numbers.push((own.name(), self.pipeline.add_partner(Partner::of_values(values))));
        }
        let columns_in = |row: &Expr| {
            let fetch =
                |&(id, number): &(&str, i32)| (id.to_owned(), row.clone().function(FETCH, number));
            Vec::from_iter(numbers.iter().map(fetch))
        };
        self.pipeline.compute(columns_in(&row));
        let ready = self.conditions.extract_if(.., |own| self.pipeline.can_evaluate(own));
        let mut tests = Vec::from_iter(ready);

        let is_found = row.clone().unary(IS_MISSING).unary(NOT);
        match kind {
            Some(JoinKind::Left) => {
                if let Some(test) = Expr::all_of(tests) {
                    self.pipeline.compute(columns_in(&Expr::choice(test, row, Expr::NULL)));
                }
            }
            Some(JoinKind::Anti) => {
                tests.insert(0, is_found);
                self.pipeline.filter(&[Expr::all_of(tests)?.holds().unary(NOT)]);
            }
            _ => {
                tests.insert(0, is_found);
                self.pipeline.filter(&tests);
            }
        }
        Some(())
    }
}
