//! Operators that run as one pass over their source: a filter, a group-by with its own filter and order,
//! a limit, and any computed columns between those.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use column::{Kind, Result};
use expr::layout::{FETCH, IS_MISSING};
use expr::{Catalog, Expr, Item, Partner, SortItem};
use formats::input::Source as Opened;
use formats::output::Style;
use operators::relation::{Thin, is_spelled_plainly};
use operators::sort::SortKey;
use operators::{
    Executor, FirstRows, KeyFilter, Plan, Relation, Summary, Table, aggregate, name_of, rows,
};

use super::Context;
use crate::input::Reading;
use crate::node::{Id, Ids, Scan, column, is_spelling, spelled_by, spelling_of};

/// A value with more parts is not copied into the expressions that use it, or copies of copies would
/// grow without bound.
const MOST_COPIED_PARTS: usize = 200;

#[derive(Clone)]
enum Source {
    Files(Arc<Reading>),
    /// With its columns alone.
    Table(Relation, Table),
}

#[derive(Clone, Default)]
struct Grouping {
    keys: Vec<Item>,
    having: Vec<Expr>,
    sort: Vec<SortItem>,
}

/// The columns that a scan passes on from a file whose rows keys filter.
struct ProbedCells {
    reading: Arc<Reading>,
    /// The file's name for each.
    names: HashMap<Id, String>,
}

impl ProbedCells {
    /// A column without values has only a guess at a type. One that merely lost its values with the
    /// rows that have no partner keeps its type, or that filter would show in the answer.
    fn keep_types(&self, table: &mut Relation, context: &Context<'_>) -> Result<()> {
        table.trust_types(|id| {
            let Some(name) = self.names.get(id) else { return Ok(false) };
            let file = self.reading.open(context)?;
            let column = file.find(name)?;
            Ok(!file.starts_empty(column) || file.whole_kind(column)? != Kind::Text)
        })
    }
}

#[derive(Clone)]
pub struct Pipeline {
    source: Source,
    /// What each column stands for: an expression over the source's columns, or over the groups.
    values: HashMap<Id, Expr>,
    /// The source's columns whose types it states.
    stated: Ids,
    /// The columns of files that may be integers.
    integers: Ids,
    /// The columns whose cells are all spelled as their values are printed.
    plainly_spelled: Ids,
    filter: Vec<Expr>,
    key_filters: Vec<(Expr, Arc<KeyFilter>)>,
    /// The columns of the small tables that it joins.
    partners: Vec<Arc<Partner>>,
    grouping: Option<Grouping>,
    limit: Option<usize>,
    /// The keys and the limit of a sort that follows.
    first_rows: Option<(Vec<SortKey>, usize)>,
    has_large_value: bool,
}

impl Pipeline {
    fn new(source: Source, values: HashMap<Id, Expr>, stated: Ids) -> Self {
        Self {
            source,
            values,
            stated,
            integers: Ids::new(),
            plainly_spelled: Ids::new(),
            filter: Vec::new(),
            key_filters: Vec::new(),
            partners: Vec::new(),
            grouping: None,
            limit: None,
            first_rows: None,
            has_large_value: false,
        }
    }

    pub fn of_scan(scan: Scan) -> Self {
        let mut values = HashMap::new();
        let mut stated = Ids::new();
        let mut integers = Ids::new();
        for (id, heading) in scan.columns {
            values.insert(spelling_of(&id), column(&heading.name));
            values.insert(id, column(&heading.name));
            if heading.has_integers || !heading.is_stated {
                integers.insert(heading.name.clone());
            }
            if heading.is_stated {
                stated.insert(heading.name);
            }
        }
        Self { integers, ..Self::new(Source::Files(scan.reading), values, stated) }
    }

    pub fn of_table(table: Relation) -> Self {
        let ids = Ids::from_iter(table.fields().map(|field| field.name().clone()));
        let header = table.header();
        let values = ids.iter().map(|id| (id.clone(), column(id))).collect();
        Self::new(Source::Table(table, header), values, ids)
    }

    pub fn can_compute(&self) -> bool {
        !self.has_large_value
    }

    pub fn can_filter(&self) -> bool {
        self.can_compute() && self.limit.is_none()
    }

    pub fn can_group(&self) -> bool {
        self.can_filter() && self.grouping.is_none()
    }

    pub fn can_sort(&self) -> bool {
        self.can_filter() && self.grouping.is_some()
    }

    /// An expression with its columns replaced by what they stand for.
    fn inlined(&self, expr: &Expr) -> Expr {
        let inlined = expr.replaced(&mut |part| match part {
            Expr::Column(id) => Some(self.values[id].clone()),
            _ => None,
        });
        match &self.source {
            Source::Table(_, header) => header.without_guesses(&inlined),
            Source::Files(_) => inlined,
        }
    }

    pub fn compute(&mut self, columns: Vec<(Id, Expr)>) {
        // One may take the place of a column that another uses.
        let values =
            Vec::from_iter(columns.into_iter().map(|(id, expr)| (id, self.inlined(&expr))));
        for (id, value) in values {
            self.has_large_value |= value.size() > MOST_COPIED_PARTS;
            self.values.insert(id, value);
        }
    }

    pub fn filter(&mut self, conditions: &[Expr]) {
        let conditions = Vec::from_iter(conditions.iter().map(|own| self.inlined(own)));
        match &mut self.grouping {
            Some(grouping) => grouping.having.extend(conditions),
            None => self.filter.extend(conditions),
        }
    }

    /// Whether its source states the types of its columns, as text does not.
    pub fn has_stated_types(&self) -> bool {
        !self.stated.is_empty()
    }

    /// Whether it can leave out rows by their keys in a column.
    pub fn can_filter_keys(&self, id: &str) -> bool {
        self.can_group()
            && matches!(self.values.get(id), Some(Expr::Column(name)) if self.integers.contains(name))
    }

    /// Leaves out most rows that do not have one of these keys in a column. No group-by may follow.
    pub fn filter_keys(&mut self, id: &str, keys: KeyFilter) {
        self.key_filters.push((self.values[id].clone(), Arc::new(keys)));
    }

    /// Whether it gives all rows of a file, and so as a rule all keys that other files refer to.
    pub fn is_whole_file(&self) -> bool {
        let has_filter = !self.filter.is_empty() || !self.key_filters.is_empty();
        matches!(self.source, Source::Files(_)) && self.can_group() && !has_filter
    }

    /// Opens its files, if it reads any and may join small tables to them.
    pub fn open_for_join(&self, context: &Context<'_>) -> Result<Option<Opened>> {
        match &self.source {
            Source::Files(reading) if self.can_group() => reading.open(context).map(Some),
            _ => Ok(None),
        }
    }

    /// Whether a column has integers or texts, if it is one of its opened `files` or of a partner.
    pub fn key_kind(&self, id: &str, files: &Opened) -> Option<Kind> {
        match self.values.get(id)? {
            Expr::Column(name) => files.key_kind(files.names().find(name)?),
            Expr::Function(FETCH, number, _) => {
                Some(self.partners[*number as usize].column().kind())
            }
            _ => None,
        }
    }

    /// Lets its expressions read a partner, and gives the number by which they do.
    pub fn add_partner(&mut self, partner: Partner) -> i32 {
        self.partners.push(partner.into());
        self.partners.len() as i32 - 1
    }

    /// Whether it has all the columns of an expression.
    pub fn can_evaluate(&self, expr: &Expr) -> bool {
        expr.columns().into_iter().all(|id| self.values.contains_key(id))
    }

    /// Finds the columns of a table, which is its source or a partner, whose cells are spelled as their values
    /// are printed. As keys, those need no aggregate of texts, which only the CPU can keep.
    pub fn find_plain_spellings(
        &mut self,
        executor: &Executor<'_>,
        table: &Relation,
    ) -> Result<()> {
        for id in table.fields().filter_map(|field| spelled_by(field.name())) {
            if executor.install(|| is_spelled_plainly(table, id, &spelling_of(id)))? {
                self.plainly_spelled.insert(id.into());
            }
        }
        Ok(())
    }

    /// The table that it reads, unless it reads files.
    pub fn table(&self) -> Option<Relation> {
        match &self.source {
            Source::Table(table, _) => Some(table.clone()),
            Source::Files(_) => None,
        }
    }

    pub fn group(&mut self, keys: Vec<(Id, Expr)>, calls: Vec<(Id, Expr)>) {
        let mut grouping = Grouping::default();
        let mut values = HashMap::new();
        let mut spellings = HashMap::new();
        for (id, key) in keys {
            let name = format!("#key {}", grouping.keys.len());
            if matches!(&key, Expr::Column(own) if self.plainly_spelled.contains(own)) {
                spellings.insert(spelling_of(&id), Expr::Cast(Kind::Text, column(&name).into()));
            }
            values.insert(id, column(&name));
            grouping.keys.push(Item::named(name, self.inlined(&key)));
        }
        for (id, call) in calls {
            let value = spellings.remove(&id).unwrap_or_else(|| self.inlined(&call));
            values.insert(id, value);
        }
        self.values = values;
        self.stated.clear();
        self.grouping = Some(grouping);
    }

    /// Sorts the groups. An earlier order settles the ties.
    pub fn sort(&mut self, keys: &[SortKey]) {
        let mut items = Vec::new();
        for key in keys {
            let expr = self.inlined(&key.expr);
            // A constant orders nothing, and the group-by would take it for a column's number.
            if expr.columns().is_empty() && !expr.has_call() {
                continue;
            }
            if key.direction.nulls_first {
                items.push(SortItem { expr: expr.clone().unary(IS_MISSING), descending: true });
            }
            items.push(SortItem { expr, descending: key.direction.is_descending });
        }
        self.grouping
            .as_mut()
            .expect("only groups are sorted in a pipeline")
            .sort
            .splice(..0, items);
    }

    /// Lets it leave out all but the first rows by keys that are columns. Only the sort may follow.
    pub fn keep_first(&mut self, keys: &[SortKey], rows: usize) {
        if matches!(self.source, Source::Files(_)) && self.can_group() {
            self.first_rows = Some((keys.to_vec(), rows));
        }
    }

    /// Whether it pays to read one column with the filter's in a pass of their own. They must be at most half
    /// of all that it reads for the `wanted` ones.
    pub fn gains_by_reading_first(&self, id: &str, wanted: &Ids) -> bool {
        let Source::Files(reading) = &self.source else { return false };
        let input = &reading.input;
        if !self.can_group() || !self.passes_on(id) || input.is_resident() || input.skips_bad_rows()
        {
            return false;
        }
        let first_exprs = self.filter.iter().chain([&self.values[id]]);
        let first = HashSet::<&str>::from_iter(first_exprs.flat_map(Expr::columns));
        let mut all = first.clone();
        all.extend(wanted.iter().filter_map(|id| self.values.get(id)).flat_map(Expr::columns));
        // The formats that state their types also store their columns apart.
        let are_apart = all.iter().all(|&name| self.stated.contains(name));
        are_apart && 2 * first.len() <= all.len()
    }

    pub fn limit(&mut self, rows: usize) {
        self.limit = Some(self.limit.map_or(rows, |earlier| earlier.min(rows)));
    }

    /// Its table, if it picks rows only by its limit.
    fn whole_table(&self) -> Option<Relation> {
        match &self.source {
            Source::Table(table, _) if self.filter.is_empty() && self.grouping.is_none() => {
                Some(table.clone().slice(0, self.limit.unwrap_or(usize::MAX)))
            }
            _ => None,
        }
    }

    /// What `explain analyze` calls it.
    fn describe(&self) -> String {
        let mut parts = Vec::new();
        if let Source::Files(reading) = &self.source {
            parts.push(format!("scan {}", reading.input.name));
        }
        if !self.filter.is_empty() {
            parts.push("filter".into());
        }
        if !self.key_filters.is_empty() {
            parts.push("filter by keys".into());
        }
        if !self.partners.is_empty() {
            parts.push("join".into());
        }
        if let Some(grouping) = &self.grouping {
            parts.push("aggregate".into());
            if !grouping.having.is_empty() {
                parts.push("filter".into());
            }
            if !grouping.sort.is_empty() {
                parts.push("sort".into());
            }
        }
        if self.limit.is_some() {
            parts.push("limit".into());
        }
        if parts.is_empty() { "compute".into() } else { parts.join(", ") }
    }

    /// The plan for these columns, each with its name. They go to another operator if the pipeline
    /// `is_intermediate`.
    pub fn into_plan(
        self,
        executor: &Executor<'_>,
        context: &Context<'_>,
        columns: &[(String, Id)],
        is_intermediate: bool,
    ) -> Result<Plan> {
        let read = match &self.source {
            Source::Table(table, _) => executor.read(table),
            Source::Files(reading) => {
                let (origins, options) = reading.parts(context)?;
                Plan::Read(origins, options)
            }
        };
        let mut named = Vec::new();
        for (name, id) in columns {
            named.push((name.clone(), self.values[id].clone()));
        }
        // The rows must be counted even if none of their values is wanted.
        if named.is_empty() && is_intermediate {
            let filler = match self.grouping {
                Some(_) => Expr::Call("count".into(), Vec::new()),
                None => Expr::Truth(true),
            };
            named.push(("#".into(), filler));
        }
        let filter = Expr::all_of(self.filter);
        let limit = self.limit;

        let Some(Grouping { keys, having, sort }) = self.grouping else {
            let spelled = columns.iter().filter(|(_, id)| is_spelling(id));
            let place_of = |key: &SortKey| {
                let place = columns.iter().position(|(_, id)| id == name_of(&key.expr));
                (place.expect("a key is collected"), key.direction)
            };
            let first_rows = self
                .first_rows
                .map(|(keys, rows)| FirstRows { keys: keys.iter().map(place_of).collect(), rows });
            let parsed = rows::Parsed {
                first_rows,
                filter,
                key_filters: self.key_filters,
                partners: self.partners,
                columns: named,
                spelled: spelled.map(|(name, _)| name.clone()).collect(),
                is_exhaustive: matches!(&self.source, Source::Files(own) if own.is_exhaustive.load(Relaxed)),
                is_intermediate,
                lines: None,
            };
            return Ok(read.rows(rows::Query {
                parsed: Some(parsed.into()),
                limit,
                ..Default::default()
            }));
        };
        let columns = named.into_iter().map(|(name, expr)| Item::named(name, expr)).collect();
        let parsed = aggregate::Parsed {
            keys,
            filter,
            partners: self.partners,
            having: Expr::all_of(having),
            sort,
            columns,
            is_intermediate,
        };
        let query = aggregate::Query { parsed: Some(parsed.into()), limit, ..Default::default() };
        Ok(read.summary(Summary::Aggregate(query)))
    }

    /// Those of these columns that are a text file's own, if keys filter its rows.
    fn probed_cells(&self, ids: &[Id]) -> Option<ProbedCells> {
        let Source::Files(reading) = &self.source else { return None };
        if self.key_filters.is_empty() {
            return None;
        }
        let mut names = HashMap::new();
        for id in ids {
            if let Expr::Column(name) = &self.values[id] {
                names.insert(id.clone(), name.clone());
            }
        }
        Some(ProbedCells { reading: reading.clone(), names })
    }

    /// Runs it, and keeps those of its columns that are `wanted`.
    pub fn collect(
        self,
        executor: &Executor<'_>,
        context: &Context<'_>,
        wanted: &Ids,
    ) -> Result<Relation> {
        self.collect_thinned(executor, context, wanted, None)
    }

    /// Whether a column is one of its source's, as it is.
    pub fn passes_on(&self, id: &str) -> bool {
        self.grouping.is_none() && matches!(self.values.get(id), Some(Expr::Column(_)))
    }

    /// Runs it, and keeps the line of each row's `columns` in a style, and then its `keys`. It has no groups.
    pub fn collect_lines(
        self,
        executor: &Executor<'_>,
        context: &Context<'_>,
        columns: &[(String, Id)],
        keys: &[&str],
        style: &Style,
    ) -> Result<Relation> {
        let mut all = columns.to_vec();
        let mut stated = Ids::new();
        for (number, &id) in (1..).zip(keys) {
            all.push((format!("#sort key {number}"), id.into()));
            if matches!(&self.values[id], Expr::Column(own) if self.stated.contains(own)) {
                stated.insert(format!("#{number}"));
            }
        }
        executor.step(&self.describe(), || {
            let mut plan = self.into_plan(executor, context, &all, false)?;
            let Plan::Rows(_, rows::Query { parsed: Some(parsed), .. }) = &mut plan else {
                unreachable!("it has no groups")
            };
            parsed.lines = Some(Style { keys: keys.len(), ..style.clone() }.into());
            executor.collect(plan, &|name| stated.contains(name), None)
        })
    }

    /// See [`Executor::collect`].
    pub fn collect_thinned(
        self,
        executor: &Executor<'_>,
        context: &Context<'_>,
        wanted: &Ids,
        thin: Option<Thin<'_>>,
    ) -> Result<Relation> {
        let mut ids =
            Vec::from_iter(wanted.iter().filter(|id| self.values.contains_key(*id)).cloned());
        // The same query must fail in the same way each time.
        ids.sort();

        if let Some(table) = self.whole_table() {
            let mut exprs = Vec::from_iter(ids.iter().map(|id| self.values[id].clone()));
            let has_only_columns = exprs.iter().all(|expr| matches!(expr, Expr::Column(_)));
            let evaluate = || {
                let all = executor.compute(table, &mut exprs, "#computed ")?;
                Ok(all.renamed(exprs.iter().map(name_of).zip(ids.iter().map(String::as_str))))
            };
            return match has_only_columns {
                true => evaluate(),
                false => executor.step("compute", evaluate),
            };
        }

        let is_stated =
            |id: &&Id| matches!(&self.values[*id], Expr::Column(own) if self.stated.contains(own));
        let stated = Ids::from_iter(ids.iter().filter(is_stated).cloned());
        let probed = self.probed_cells(&ids);
        let columns = Vec::from_iter(ids.into_iter().map(|id| (id.clone(), id)));
        executor.step(&self.describe(), || {
            let plan = self.into_plan(executor, context, &columns, true)?;
            let mut table = executor.collect(plan, &|id| stated.contains(id), thin)?;
            if let Some(probed) = probed {
                probed.keep_types(&mut table, context)?;
            }
            Ok(table.only(|id| wanted.contains(id)))
        })
    }
}
