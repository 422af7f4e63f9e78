//! Gives each row of a table the answer of a subquery, on the GPU if the table lies there.

use column::Result;
use expr::Expr;
use operators::relation::stack;
use operators::sets::distinct;
use operators::subquery::{Answers, Domain};
use operators::{Relation, Table, on_gpu};

use super::inputs::{MOST_FILTER_KEYS, WantedKeys};
use super::{Need, Runner};
use crate::node::{Correlation, Ids, Node, Subquery, Test, column};

/// Where a subquery's rows come from.
enum Inner {
    /// It uses outer columns, and so runs on each domain.
    Correlated(Box<Node>),
    Done(Relation),
}

impl Runner<'_> {
    /// It answers each wave of the outer rows in turn, of which there is one if they fit the memory.
    pub(super) fn subquery(
        &mut self,
        subquery: &Subquery,
        inputs: Vec<Node>,
        below: &Need,
        name: &str,
    ) -> Result<Relation> {
        let executor = self.executor;
        let memory = &executor.memory;
        let (outer, inner) = self.run_inputs(subquery, inputs, below)?;
        let mut subquery = subquery.clone();
        let asked = executor.compute(outer.clone(), subquery.exprs_mut(), "#asked ")?;
        let used = Ids::from_iter(
            subquery.exprs_mut().into_iter().map(|expr| operators::name_of(expr).into()),
        );
        let asked = asked.only(|id| used.contains(id));

        if let Some(answers) = self.answer_on_gpu(&subquery, &inner, &asked, name)? {
            return Ok(outer.beside(answers));
        }
        let waves = asked.waves(memory.share());
        let mut answers = Vec::new();
        for rows in &waves {
            let asked = executor.install(|| asked.load(rows.clone()))?;
            let own = self.answer(&subquery, &inner, &asked, name)?;
            if waves.len() == 1 {
                return Ok(outer.beside(own));
            }
            answers.push(executor.install(|| own.saved(memory))?);
        }
        Ok(outer.beside(executor.install(|| stack(&answers, memory))?))
    }

    /// The outer rows, and the subquery. The plain one of `x in (…)` runs first, so that its values can thin out the
    /// outer scan.
    fn run_inputs(
        &mut self,
        subquery: &Subquery,
        mut inputs: Vec<Node>,
        below: &Need,
    ) -> Result<(Relation, Inner)> {
        let inner = inputs.remove(1);
        let outer = inputs.remove(0);
        if !subquery.is_plain_in() {
            return Ok((self.table(outer, below)?, Inner::Correlated(inner.into())));
        }
        let values = self.table(inner, &Need::unordered(subquery.test.column().cloned()))?;
        let mut wanted = below.keys.clone();
        if let Test::Contains(listed, Expr::Column(operand)) = &subquery.test
            && subquery.is_required
            && values.rows <= MOST_FILTER_KEYS
        {
            let rows = values.clone();
            wanted.push(WantedKeys { own: operand.clone(), rows, other: listed.clone() });
        }

        let mut outer = self.pipeline(outer, below)?;
        for keys in wanted {
            keys.thin(self.executor, &mut outer)?;
        }
        Ok((outer.collect(self.executor, self.context, &below.columns)?, Inner::Done(values)))
    }

    /// What [`Self::answer`] gives, if the table lies on the GPU and that takes the subquery.
    fn answer_on_gpu(
        &mut self,
        Subquery { id, test, correlation, .. }: &Subquery,
        inner: &Inner,
        asked: &Relation,
        name: &str,
    ) -> Result<Option<Relation>> {
        let executor = self.executor;
        if matches!(test, Test::Contains(..)) && !correlation.parameters.is_empty() {
            return Ok(None);
        }
        let names =
            correlation.parameters.iter().map(|(id, expr)| (operators::name_of(expr), id.as_str()));
        let parameters = asked.renamed(names);
        let Some(domain) =
            on_gpu::subquery::Domain::new(executor, asked, &parameters, &correlation.number)?
        else {
            return Ok(None);
        };
        let inner = self.within(&domain.relation, correlation, test, inner)?;

        let mut is_answered = true;
        let answers = executor.step(name, || {
            let answers = match test {
                Test::Exists => domain.exists(executor, &inner, id),
                Test::Scalar(own) => domain.scalar(executor, &inner, own, id),
                Test::Contains(own, operand) => {
                    let operand = asked.only(|name| name == operators::name_of(operand));
                    domain.contains(executor, &inner, own, &operand, id)
                }
            }?;
            is_answered = answers.is_some();
            Ok(answers.unwrap_or_default())
        })?;
        Ok(is_answered.then_some(answers))
    }

    /// Runs a subquery on a domain.
    fn within(
        &mut self,
        domain: &Relation,
        correlation: &Correlation,
        test: &Test,
        inner: &Inner,
    ) -> Result<Relation> {
        let node = match inner {
            Inner::Correlated(node) => Node::clone(node),
            Inner::Done(rows) => return Ok(rows.clone()),
        };
        self.domains.insert(correlation.number.clone(), domain.clone());
        let columns = test.column().into_iter().chain([&correlation.number]).cloned();
        let inner = self.table(node, &Need::unordered(columns));
        self.domains.remove(&correlation.number);
        inner
    }

    /// A subquery's answer for each row of a table that has its expressions as columns.
    fn answer(
        &mut self,
        Subquery { id, test, correlation, .. }: &Subquery,
        inner: &Inner,
        asked: &Table,
        name: &str,
    ) -> Result<Relation> {
        let executor = self.executor;
        let value_of =
            |expr: &Expr| asked.column(operators::name_of(expr)).expect("it was computed");
        let columns = correlation.parameters.iter().map(|(id, expr)| value_of(expr).named(id));
        let parameters = Table { rows: asked.rows, columns: columns.collect() };
        let domain =
            executor.install(|| Domain::new(executor, &parameters, &correlation.number))?;

        let mut inner = self.within(&domain.table.clone().into(), correlation, test, inner)?;

        executor.step(name, || {
            // Only a value must not be there twice.
            if !matches!(test, Test::Scalar(_)) && !inner.fits(executor.memory.share()) {
                let keys = Vec::from_iter(inner.fields().map(|field| column(field.name())));
                inner = distinct(executor, inner, &keys, false)?;
            }
            let inner = inner.load_whole("a subquery's result", &executor.memory)?;
            let answers = Answers { rows: inner.rows, numbers: inner.column(&correlation.number) };
            let values = |id| inner.column(id).expect("it was asked for");
            let answered = match test {
                Test::Exists => domain.exists(&answers, id),
                Test::Scalar(own) => domain.scalar(&answers, values(own), id)?,
                Test::Contains(own, operand) => {
                    domain.contains(&answers, values(own), value_of(operand), id)?
                }
            };
            Ok(Table { rows: asked.rows, columns: vec![answered] }.into())
        })
    }
}
