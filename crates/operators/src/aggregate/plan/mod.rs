//! From the words of a query to what the devices keep for each group, and how results follow.

mod aggregates;
mod binder;
mod kept;
mod value;

pub use aggregates::rank_of;
pub use kept::{Held, Plan};
pub use value::{Function, GroupValue};

use std::sync::Arc;

use column::rank::Rank;
use column::time::Zone;
use column::{Error, Kind, Names, Result};
use expr::layout::Span;
use expr::{
    Catalog, Evaluator, Expr, Item, Partner, SortItem, Typed, exclude, parse, parse_items,
    parse_sort_items,
};
use formats::input::{Options, Source};

use super::home::{Home, best_places};
use super::key::Hasher;
use super::layout::Argument;
use super::totals::merges;
use binder::Binder;
use kept::place_words;

/// A group-by, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// The keys. Without them there is one group.
    pub keys: Option<String>,
    /// The aggregates.
    pub aggregates: String,
    /// Which rows count.
    pub filter: Option<String>,
    /// Which groups are kept.
    pub having: Option<String>,
    /// Their order, before that of the keys.
    pub sort: Option<String>,
    /// How many are kept.
    pub limit: Option<usize>,
    /// The output columns, if not all.
    pub select: Option<String>,
    /// Output columns to leave out.
    pub exclude: Option<String>,
    /// Whether keys are ordered by their bytes even if they are all numbers.
    pub keys_by_bytes: bool,
    /// If there are any, `aggregates` is one expression. The output is then its count, and these.
    pub ranks: Vec<Rank>,
    /// What SQL gives in the place of the words.
    pub parsed: Option<Box<Parsed>>,
}

/// The clauses of a group-by, as expressions.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Parsed {
    /// The keys, under the names by which the later clauses know them.
    pub keys: Vec<Item>,
    /// Which rows count.
    pub filter: Option<Expr>,
    /// The small tables that its expressions read.
    pub partners: Vec<Arc<Partner>>,
    /// Which groups are kept.
    pub having: Option<Expr>,
    /// Their order, in which text goes by its bytes even if it is all digits.
    pub sort: Vec<SortItem>,
    /// The output columns.
    pub columns: Vec<Item>,
    /// Whether they go to another operator, which may compare them with the input.
    pub is_intermediate: bool,
}

impl Query {
    /// The options of its input, with the names that it uses.
    pub fn options(&self, options: Options) -> Options {
        options.mentioning([self.keys.as_deref(), Some(&self.aggregates), self.filter.as_deref()])
    }

    /// All but the keys. The filter is over the input's columns, and the others over those `known`.
    fn later_clauses(&self, input: &Names, known: &Names) -> Result<Parsed> {
        if let Some(parsed) = &self.parsed {
            return Ok(Parsed::clone(parsed));
        }
        Ok(Parsed {
            keys: Vec::new(),
            partners: Vec::new(),
            filter: self.filter.as_deref().map(|text| parse(text, input)).transpose()?,
            having: self.having.as_deref().map(|text| parse(text, known)).transpose()?,
            sort: self
                .sort
                .as_deref()
                .map_or(Ok(Vec::new()), |text| parse_sort_items(text, known))?,
            columns: self
                .select
                .as_deref()
                .map_or(Ok(Vec::new()), |text| parse_items(text, known))?,
            is_intermediate: false,
        })
    }
}

/// How the answer follows from the groups.
#[derive(Debug)]
pub struct Outline {
    pub names: Names,
    pub columns: Vec<GroupValue>,
    /// For each, its zone if it has times that are not in UTC.
    pub zones: Vec<Option<Zone>>,
    pub keys: Vec<GroupValue>,
    /// For each key, its column if it is the text of one that may turn out to have a type.
    pub key_columns: Vec<Option<usize>>,
    /// Whether the result may be asked for with types, and not only as text.
    pub is_typed: bool,
    pub having: Option<GroupValue>,
    /// Each with whether it descends.
    pub sort: Vec<(GroupValue, bool)>,
    pub limit: Option<usize>,
    pub keys_by_bytes: bool,
    /// Whether keys follow their columns' types, as in SQL: only texts go by their bytes, and `1` and
    /// `1.0` are one group.
    pub is_by_value: bool,
    /// See [`Parsed::is_intermediate`].
    pub is_intermediate: bool,
    pub key_names: Vec<String>,
    /// For each argument, whether it is a non-integer whatever the scan finds.
    pub fractional: Vec<bool>,
    /// And whether the first rows have a non-integer, if a filter may hide that from the scan.
    pub hides_fraction: Vec<bool>,
}

/// Plans a query, and readies the source to hand out its chunks. For `is_typed`, see [`Outline`].
pub fn plan(
    query: &Query,
    is_typed: bool,
    source: &mut Source,
    hasher: Hasher,
) -> Result<(Plan, Outline)> {
    let mut binder = Binder::new(source);
    if let Some(parsed) = &query.parsed {
        binder.compiler.join(&parsed.partners);
        binder.over_groups.join(&parsed.partners);
    }
    let keys = match (&query.parsed, &query.keys) {
        (Some(parsed), _) => parsed.keys.clone(),
        (None, Some(text)) => parse_items(text, source.names())?,
        (None, None) => Vec::new(),
    };
    for item in keys {
        if !item.renamed {
            binder.compiler.refuse_constant("a key", item.expression(), &item.expr)?;
        }
        match &item.expr {
            Expr::Column(column) => {
                let own_name = &source.names().all()[source.find(column)?];
                binder.add_key(
                    if item.renamed { &item.name } else { own_name },
                    Expr::Column(own_name.clone()),
                )?;
            }
            _ => binder.add_key(&item.name, item.expr)?,
        }
    }
    let items = match query.parsed {
        Some(_) => Vec::new(),
        None => parse_items(&query.aggregates, source.names())?,
    };
    if query.ranks.is_empty() {
        for item in items {
            let output = binder.resolve(&item.expr)?;
            binder.outputs.push((item.name, output));
        }
    } else {
        let [item] = &items[..] else {
            return Err(Error::Usage("COLUMN is one column or expression".into()));
        };
        binder.compiler.refuse_constant("COLUMN", item.expression(), &item.expr)?;
        binder.add_ranks(&item.expr, &query.ranks)?;
    }
    let known = binder.known_names();
    let clauses = query.later_clauses(source.names(), &known)?;
    let filter = match &clauses.filter {
        Some(condition) => binder.compiler.number(condition)?.program,
        None => Span::EMPTY,
    };
    let having =
        clauses.having.as_ref().map(|condition| binder.bind_condition(condition)).transpose()?;
    let mut sort = Vec::new();
    for item in &clauses.sort {
        sort.push((binder.bind_sort_key(&item.expr)?, item.descending));
    }
    let mut names = Vec::new();
    let mut columns = Vec::new();
    let mut zones = Vec::new();
    for (name, expr) in choose_columns(query, clauses.columns, &mut binder)? {
        names.push(name);
        columns.push(binder.compile_column(&expr, is_typed)?);
        zones.push(binder.over_groups.stored_zone(&expr));
    }

    let Binder {
        compiler,
        mut keys,
        distinct,
        held,
        over_groups,
        inputs,
        outputs,
        mut key_columns,
        programs,
        mut measures,
        text_extremes,
        ..
    } = binder;
    let key_values = inputs[..keys.len()].to_vec();
    let key_names = outputs.into_iter().take(keys.len()).map(|(name, _)| name).collect();
    let all_programs = compiler.finish()?;
    let group_programs = over_groups.finish()?;
    let mut arguments = Vec::new();
    let mut homes = Vec::new();
    let mut fractional = Vec::new();
    let mut hides_fraction = Vec::new();
    for Typed { program, kind } in programs {
        let sample = Evaluator::on_sample(source, &all_programs, program);
        fractional.push(kind == Kind::Float);
        hides_fraction.push(clauses.filter.is_some() && sample.has_point);
        let places = best_places(&sample.values);
        arguments.push(Argument { program, places });
        homes.push(Home::choose(&sample.values, places));
    }
    if clauses.filter.is_some() {
        let counted = distinct.iter().filter_map(|(.., distinct)| distinct.column);
        source.survey_for_census(&Vec::from_iter(counted))?;
    }
    for column in &mut key_columns {
        column.take_if(|column| !source.may_infer_type(*column));
    }
    if clauses.filter.is_some() || source.options().skip_bad {
        survey_keys(source, &key_columns, is_typed)?;
    }
    source.start_filtered(&all_programs, filter)?;

    let skip_bad = source.options().skip_bad;
    let side_table = |&(values, ..): &(Span, _, _)| Plan {
        keys: [&keys[..], &[values]].concat(),
        ..Plan::counting(all_programs.clone(), filter, hasher, skip_bad)
    };
    let side_tables = distinct.iter().skip(1).map(side_table).collect();
    keys.extend(distinct.first().map(|&(values, ..)| values));
    let stride = place_words(&mut measures, &homes);
    let plan = Plan {
        programs: all_programs,
        filter,
        keys,
        are_keys_apart: false,
        distinct: distinct.into_iter().map(|(.., distinct)| distinct).collect(),
        side_tables,
        held,
        text_extremes,
        arguments,
        stride,
        merges: merges(&measures, &homes),
        homes,
        measures,
        hasher,
        skip_bad,
        group_programs,
        inputs,
    };
    let Query { limit, keys_by_bytes, .. } = *query;
    let names = Names::distinct(&names);
    Ok((
        plan,
        Outline {
            names,
            columns,
            zones,
            keys: key_values,
            key_columns,
            is_typed,
            having,
            sort,
            limit,
            keys_by_bytes,
            is_by_value: query.parsed.is_some(),
            is_intermediate: clauses.is_intermediate,
            key_names,
            fractional,
            hides_fraction,
        },
    ))
}

/// Finds the types of keys of which the groups will not show every text. A result that is only text
/// needs no more than the order of day and month.
fn survey_keys(source: &Source, key_columns: &[Option<usize>], is_typed: bool) -> Result<()> {
    let mut columns = Vec::from_iter(key_columns.iter().flatten().copied());
    columns.retain(|&column| is_typed || source.starts_with_ambiguous_dates(column));
    source.survey(&columns)
}

/// The output columns after `--select` and `--exclude`.
fn choose_columns(
    query: &Query,
    selected: Vec<Item>,
    binder: &mut Binder<'_>,
) -> Result<Vec<(String, Expr)>> {
    let mut columns = binder.outputs.clone();
    if !selected.is_empty() {
        columns.clear();
        for item in selected {
            match item.expr {
                Expr::Everything => columns.extend_from_slice(&binder.outputs),
                expr => columns.push((item.name, binder.resolve(&expr)?)),
            }
        }
    }
    exclude(columns, query.exclude.as_deref())
}
