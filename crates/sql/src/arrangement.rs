//! `convert --distinct`, `--sort` and `--offset`, as a tree of operators.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use column::{Error, Names, Result};
use exec::Report;
use expr::{Catalog, Expr, choose_columns, parse, parse_sort_items};
use formats::input::{Options, Origin};
use formats::output::Destination;
use operators::sort::{Direction, SortKey};
use operators::{Executor, Plan, rows};

use crate::input::{Input, Reading, headings};
use crate::node::{BoundQuery, Id, Node, Operator, Scan, column};
use crate::run::{Context, Runner};
use crate::takeover::{Attempt, run_or_take_over};

/// The steps of a conversion that need all its rows. They run in this order, before its limit.
#[derive(Debug, Clone, Default)]
pub struct Arrangement {
    /// Whether only the first of equal output rows is kept.
    pub is_distinct: bool,
    /// The order, as in `a desc, b`.
    pub sort: Option<String>,
    /// How many of the first rows are left out.
    pub offset: usize,
}

impl Arrangement {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        !self.is_distinct && self.sort.is_none() && self.offset == 0
    }

    /// Runs a conversion with these steps.
    pub fn write(
        &self,
        query: &rows::Query,
        mut origins: Vec<Origin>,
        mut options: Options,
        context: &Context<'_>,
        destination: Destination<'_>,
    ) -> Result<Report> {
        let executor = Executor::new(context.new_job, context.interrupt.clone(), None)?;
        options = query.options(options).mentioning([self.sort.as_deref()]);
        let mut query = query.clone();
        if query.list.is_some() || query.top.is_some() {
            let earlier = rows::Query {
                list: query.list.take(),
                filter: query.filter.take(),
                top: query.top.take(),
                ..rows::Query::default()
            };
            let table =
                executor.collect(Plan::Read(origins, options).rows(earlier), &|_| true, None)?;
            origins = vec![table.origin("the input")];
            options = Options::default();
        }
        let input = Arc::new(Input::new("the input".into(), origins, options));
        let pool = (context.new_job)().pool;
        let ((), own) = run_or_take_over(&pool, context, destination, |context, destination| {
            let threads = Some(executor.pool());
            let executor = Executor::new(context.new_job, context.interrupt.clone(), threads)?;
            let tree = self.bind(&query, Reading::new(input.clone()), context);
            let runner = Runner::new(&executor, context);
            let outcome = tree.and_then(|tree| runner.write(tree, destination));
            Ok(Attempt::new(outcome, executor))
        })?;
        let mut report = executor.finish();
        report.add(own);
        Ok(report)
    }

    fn bind(
        &self,
        query: &rows::Query,
        reading: Reading,
        context: &Context<'_>,
    ) -> Result<BoundQuery> {
        reading.stop_presuming();
        let source = reading.open(context)?;
        let names = source.names();
        // The id of each of the input's columns is its own name.
        let with_ids = |expr: &Expr| {
            expr.rewritten(&mut |part| match part {
                Expr::Column(name) => Ok(Some(column(&names.all()[source.find(name)?]))),
                _ => Ok::<_, Error>(None),
            })
        };
        let select = query.select.as_deref();
        let chosen =
            choose_columns(&source, source.all_columns()?, select, query.exclude.as_deref())?;
        reading.is_exhaustive.store(select.is_none(), Relaxed);

        let all = headings(&source, 0..names.all().len());
        let columns = all.into_iter().map(|heading| (heading.name.clone(), heading)).collect();
        let mut root =
            Node::new(Operator::Scan(Scan { reading: Arc::new(reading), columns }), Vec::new());
        if let Some(text) = &query.filter {
            root = root.filter(vec![with_ids(&parse(text, names)?)?]);
        }

        let mut computed = Vec::new();
        let mut columns = Vec::new();
        for (name, expr) in chosen {
            let id = match with_ids(&expr)? {
                Expr::Column(id) => id,
                expr => {
                    let id = format!("#output {}", computed.len());
                    computed.push((id.clone(), expr));
                    id
                }
            };
            columns.push((name, id));
        }
        root = root.compute(computed);
        if self.is_distinct {
            root =
                root.then(Operator::Distinct(columns.iter().map(|(_, id)| column(id)).collect()));
        }
        if let Some(text) = &self.sort {
            root = root.then(Operator::Sort(sort_keys(text, &columns, names)?));
        }
        root = root.then(Operator::Limit { offset: self.offset, count: query.limit });
        Ok(BoundQuery { root, columns, constants: Vec::new() })
    }
}

/// The keys of an order. A name is an output's or else the input's, and a number is an output's place.
fn sort_keys(text: &str, outputs: &[(String, Id)], input: &Names) -> Result<Vec<SortKey>> {
    let output_names = Names::new(outputs.iter().map(|(name, _)| name.clone()).collect());
    let others = input.all().iter().filter(|name| output_names.find(name).is_none());
    let known = Vec::from_iter(
        outputs.iter().cloned().chain(others.map(|name| (name.clone(), name.clone()))),
    );
    let names = Names::new(known.iter().map(|(name, _)| name.clone()).collect());

    let mut keys = Vec::new();
    for item in parse_sort_items(text, &names)? {
        let expr = if item.expr.columns().is_empty() {
            let place = item
                .expr
                .as_integer()
                .and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
            let Some((_, id)) = place.and_then(|place| outputs.get(place)) else {
                let count = outputs.len();
                let cause =
                    format!("--sort takes names, expressions, or column numbers from 1 to {count}");
                return Err(Error::Usage(cause));
            };
            column(id)
        } else {
            item.expr.rewritten(&mut |part| {
                let Expr::Column(name) = part else { return Ok(None) };
                match names.find(name) {
                    Some(at) => Ok(Some(column(&known[at].1))),
                    None => {
                        Err(Error::Usage(format!("in --sort, {}", names.explain_unknown(name))))
                    }
                }
            })?
        };
        let direction = Direction { is_descending: item.descending, nulls_first: false };
        keys.push(SortKey { expr, direction });
    }
    Ok(keys)
}
