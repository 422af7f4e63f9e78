//! From the words of a query to what the devices keep for each group, and how results follow.

mod formula;

use table::cpu::Evaluator;
use table::expression::{
    Compiler, Expr, Programs, parse, parse_items, parse_sort_items, split_list,
};
use table::input::Source;
use table::layout::{MOST_PLACES, Span};
use table::{Error, Names, Result, quoted};

pub use formula::{Formula, Function};

use crate::key::Hasher;
use crate::layout::{Argument, Measure, ROWS_WORD};
use crate::totals::{Merge, at_home, merges, width};
use formula::Binder;

/// A group-by, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// The key columns. Without them there is one group.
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
}

/// What a scan keeps for each group.
#[derive(Debug)]
pub struct Plan {
    pub programs: Programs,
    /// Empty if all rows count.
    pub filter: Span,
    /// The slots of the key columns.
    pub keys: Vec<u32>,
    pub arguments: Vec<Argument>,
    pub measures: Vec<Measure>,
    /// How many words an entry has.
    pub stride: usize,
    pub merges: Vec<Merge>,
    pub hasher: Hasher,
    pub skip_bad: bool,
}

/// How the answer follows from the groups.
#[derive(Debug)]
pub struct Outline {
    pub names: Names,
    pub columns: Vec<Formula>,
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
    let mut binder = Binder::new(Compiler::new(source)?, source.names());
    let keys = query.keys.as_deref().map(|text| parse_items(text, source.names()));
    for item in keys.transpose()?.unwrap_or_default() {
        let Expr::Column(column) = &item.expr else {
            let name = quoted(item.name.as_bytes());
            return Err(Error::Usage(format!("a key must be a column, and {name} is not")));
        };
        let own_name = &source.names().all()[source.find(column)?];
        binder.add_key(if item.renamed { &item.name } else { own_name }, own_name)?;
    }
    for item in parse_items(&query.aggregates, source.names())? {
        let formula = binder.bind(&item.expr)?;
        binder.outputs.push((item.name, formula));
    }
    let filter = match &query.filter {
        Some(text) => binder.compiler.compile(&parse(text, source.names())?)?,
        None => Span { start: 0, length: 0 },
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

    let Binder { compiler, keys, programs, mut measures, numeric_keys, .. } = binder;
    let fractional = programs.iter().map(|&program| compiler.is_fractional(program)).collect();
    let all_programs = compiler.finish();
    let argument =
        |program| Argument { program, places: home_places(source, &all_programs, program) };
    let arguments = programs.into_iter().map(argument).collect();
    source.start(&all_programs.columns)?;
    let stride = place_words(&mut measures);
    let plan = Plan {
        programs: all_programs,
        filter,
        keys,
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
        Outline { names, columns, having, sort, limit, keys_by_bytes, numeric_keys, fractional },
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
        let bind = |item: table::expression::Item| Ok((item.name, binder.bind(&item.expr)?));
        columns = parse_items(text, known)?.into_iter().map(bind).collect::<Result<_>>()?;
    }
    if let Some(text) = &query.exclude {
        let names = Names::new(columns.iter().map(|(name, _)| name.clone()).collect());
        let find = |typed: &str| {
            let unknown =
                || Error::Usage(format!("in --exclude, {}", names.explain_unknown(typed)));
            names.find(typed).or_else(|| names.find(typed.trim_matches('"'))).ok_or_else(unknown)
        };
        let excluded =
            split_list(text, &names)?.into_iter().map(find).collect::<Result<Vec<_>>>()?;
        let mut index = 0..;
        columns.retain(|_| index.next().is_some_and(|index| !excluded.contains(&index)));
    }
    match columns.is_empty() {
        true => Err(Error::Usage("--exclude leaves no column".into())),
        false => Ok(columns),
    }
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
