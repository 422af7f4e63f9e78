//! From the words of a query to what the devices keep for each group, and how results follow.

mod aggregates;
mod binder;
mod formula;

pub use formula::{Formula, Function};

use column::rank::Rank;
use column::{Error, Kind, Names, Result};
use expr::layout::{MOST_PLACES, Span};
use expr::{
    Catalog, Compiler, Evaluator, Expr, Programs, exclude, parse, parse_items, parse_sort_items,
};
use formats::input::{Options, Source};

use crate::key::Hasher;
use crate::layout::{Argument, Measure, ROWS_WORD};
use crate::totals::{Merge, at_home, merges, width};
use binder::Binder;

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
}

impl Query {
    /// The options of its input, with the names that it uses.
    pub fn options(&self, options: Options) -> Options {
        options.mentioning([self.keys.as_deref(), Some(&self.aggregates), self.filter.as_deref()])
    }
}

/// A measure whose values are all held until the scan is over, and what is wanted of them.
#[derive(Debug)]
pub struct Held {
    pub measure: usize,
    pub ranks: Vec<Rank>,
}

/// What has its distinct values counted: its key's type, and its column if it is one.
#[derive(Debug, Clone, Copy)]
pub struct Distinct {
    pub kind: Kind,
    pub column: Option<usize>,
}

/// What a scan keeps for each group.
#[derive(Debug)]
pub struct Plan {
    pub programs: Programs,
    /// Empty if all rows count.
    pub filter: Span,
    /// The programs that give the keys' texts. During the scan, those of `distinct` follow.
    pub keys: Vec<Span>,
    pub distinct: Vec<Distinct>,
    pub held: Vec<Held>,
    /// For each least or greatest text, its program and that part.
    pub text_extremes: Vec<(Span, u32)>,
    pub arguments: Vec<Argument>,
    pub measures: Vec<Measure>,
    /// How many words an entry has.
    pub stride: usize,
    pub merges: Vec<Merge>,
    pub hasher: Hasher,
    pub skip_bad: bool,
}

impl Plan {
    /// A plan whose entries have only a key and a count of rows.
    pub fn counting(programs: Programs, filter: Span, hasher: Hasher, skip_bad: bool) -> Self {
        let stride = place_words(&mut []);
        let (keys, distinct, held, text_extremes, arguments, measures) = Default::default();
        let merges = merges(&[], stride);
        Self {
            programs,
            filter,
            keys,
            distinct,
            held,
            text_extremes,
            arguments,
            measures,
            stride,
            merges,
            hasher,
            skip_bad,
        }
    }
}

/// How the answer follows from the groups.
#[derive(Debug)]
pub struct Outline {
    pub names: Names,
    pub columns: Vec<Formula>,
    pub keys: Vec<Formula>,
    pub having: Option<Formula>,
    /// Each with whether it descends.
    pub sort: Vec<(Formula, bool)>,
    pub limit: Option<usize>,
    pub keys_by_bytes: bool,
    /// The keys that formulas do arithmetic on, each with its name.
    pub numeric_keys: Vec<(usize, String)>,
    /// For each argument, whether it is a non-integer whatever the input holds.
    pub fractional: Vec<bool>,
}

/// Plans a query, and readies the source to hand out its chunks.
pub fn plan(query: &Query, source: &mut Source, hasher: Hasher) -> Result<(Plan, Outline)> {
    let mut binder = Binder::new(Compiler::new(source, true), source.names());
    let keys = query.keys.as_deref().map(|text| parse_items(text, source.names()));
    for item in keys.transpose()?.unwrap_or_default() {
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
    let items = parse_items(&query.aggregates, source.names())?;
    if query.ranks.is_empty() {
        for item in items {
            let formula = binder.bind(&item.expr)?;
            binder.outputs.push((item.name, formula));
        }
    } else {
        let [item] = &items[..] else {
            return Err(Error::Usage("COLUMN is one column or expression".into()));
        };
        binder.compiler.refuse_constant("COLUMN", item.expression(), &item.expr)?;
        binder.add_ranks(&item.expr, &query.ranks)?;
    }
    let filter = match &query.filter {
        Some(text) => binder.compiler.number(&parse(text, source.names())?)?.program,
        None => Span::EMPTY,
    };

    let known = binder.known_names();
    let having = query.having.as_deref().map(|text| binder.bind_number(&parse(text, &known)?));
    let having = having.transpose()?;
    let mut sort = Vec::new();
    for item in
        query.sort.as_deref().map_or(Ok(Vec::new()), |text| parse_sort_items(text, &known))?
    {
        sort.push((binder.bind_sort_key(&item.expr)?, item.descending));
    }
    let (names, columns): (Vec<_>, _) =
        choose_columns(query, &mut binder, &known)?.into_iter().unzip();

    let Binder {
        compiler,
        mut keys,
        distinct,
        held,
        key_formulas,
        programs,
        mut measures,
        text_extremes,
        numeric_keys,
        ..
    } = binder;
    keys.extend(distinct.iter().map(|(program, ..)| program));
    let fractional = programs.iter().map(|typed| typed.kind == Kind::Float).collect();
    let mut all_programs = compiler.finish()?;
    if !text_extremes.is_empty() {
        all_programs.cpu_only = Some("min() or max() of text");
    }
    let argument =
        |program| Argument { program, places: home_places(source, &all_programs, program) };
    let arguments = programs.into_iter().map(|typed| argument(typed.program)).collect();
    if query.filter.is_some() {
        let counted = distinct.iter().filter_map(|(.., distinct)| distinct.column);
        source.survey_for_census(&Vec::from_iter(counted))?;
    }
    source.start_filtered(&all_programs, filter)?;
    let stride = place_words(&mut measures);
    let plan = Plan {
        programs: all_programs,
        filter,
        keys,
        distinct: distinct.into_iter().map(|(.., distinct)| distinct).collect(),
        held,
        text_extremes,
        arguments,
        stride,
        merges: merges(&measures, stride),
        measures,
        hasher,
        skip_bad: source.options().skip_bad,
    };
    let Query { limit, keys_by_bytes, .. } = *query;
    let names = Names::distinct(&names);
    Ok((
        plan,
        Outline {
            names,
            columns,
            keys: key_formulas,
            having,
            sort,
            limit,
            keys_by_bytes,
            numeric_keys,
            fractional,
        },
    ))
}

/// The output columns after `--select` and `--exclude`.
fn choose_columns(
    query: &Query,
    binder: &mut Binder<'_>,
    known: &Names,
) -> Result<Vec<(String, Formula)>> {
    let mut columns = binder.outputs.clone();
    if let Some(text) = &query.select {
        columns.clear();
        for item in parse_items(text, known)? {
            match item.expr {
                Expr::Everything => columns.extend_from_slice(&binder.outputs),
                expr => columns.push((item.name, binder.bind(&expr)?)),
            }
        }
    }
    exclude(columns, query.exclude.as_deref())
}

/// Gives each measure's parts their words, and returns the size of an entry.
fn place_words(measures: &mut [Measure]) -> usize {
    let mut next = ROWS_WORD + 1;
    for measure in measures {
        measure.missing = next;
        next += 1;
        for (part, word) in (0..).zip(&mut measure.words).filter(|(_, word)| **word != 0) {
            *word = next;
            next += width(part);
        }
    }
    next as usize
}

/// The count of places at which most of the first values are at home. Only speed depends on it.
fn home_places(source: &Source, programs: &Programs, program: Span) -> u32 {
    let values = Evaluator::on_sample(source, programs, program);
    let at_home =
        |&places: &u32| values.iter().filter(|&&value| at_home(value, places).is_some()).count();
    (0..=MOST_PLACES).rev().max_by_key(at_home).unwrap_or(0)
}
