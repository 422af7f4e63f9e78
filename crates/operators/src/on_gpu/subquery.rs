//! What [`crate::subquery`] does, for a table that lies on the GPU.

use arrow_schema::{DataType, Field};
use column::Result;
use resident::{Column, Gpu, Index, Meaning, Missing, RowNumbers, decline};

use crate::{Executor, Relation};

/// Which rows of a table ask the same of a subquery.
pub struct Domain {
    rows: usize,
    /// For each row, the first that has its parameters, if there are any.
    firsts: Option<RowNumbers>,
    /// The name of the column that numbers those first rows.
    number: String,
    /// The parameters of those rows, and then their numbers.
    pub relation: Relation,
}

fn of_truths(name: &str, rows: usize, truths: Column) -> Relation {
    Relation::of_resident(rows, [(Field::new(name, DataType::Boolean, true).into(), truths)])
}

impl Domain {
    /// That of a table's parameters, if the table lies on the GPU. Its column of numbers gets this name.
    pub fn new(
        executor: &Executor<'_>,
        table: &Relation,
        parameters: &Relation,
        name: &str,
    ) -> Result<Option<Self>> {
        executor.on_resident([table], "find a subquery's domain", |gpu| {
            let rows = parameters.rows;
            let keys = parameters.columns_on(gpu)?;
            let (firsts, leaders) = match keys.is_empty() {
                true => (None, RowNumbers::of_range(gpu, 0..rows.min(1))?),
                false => {
                    let index = Index::of_groups(gpu, &keys, rows)?;
                    (Some(index.firsts.clone()), index.leaders.set_rows(gpu)?)
                }
            };
            let relation =
                parameters.take_on(gpu, &leaders)?.beside(Relation::of_rows(gpu, name, &leaders));
            Ok(Self { rows, firsts, number: name.into(), relation })
        })
    }

    /// For each row of the table and for each of a subquery's result, the number in the domain that it is for.
    fn numbers(&self, gpu: &Gpu, answers: &Relation) -> resident::Result<(&RowNumbers, Column)> {
        match &self.firsts {
            Some(firsts) => Ok((firsts, answers.column_on(gpu, &self.number)?)),
            None => decline("a subquery without parameters"),
        }
    }

    /// Whether each row has any answer.
    pub fn exists(
        &self,
        executor: &Executor<'_>,
        answers: &Relation,
        name: &str,
    ) -> Result<Option<Relation>> {
        executor.attempt("answer a subquery", |gpu| {
            let (firsts, numbers) = self.numbers(gpu, answers)?;
            let has_any = Column::of_mask(gpu, &numbers.to_rows()?.marks(gpu, self.rows)?, None);
            Ok(of_truths(name, self.rows, has_any.take(gpu, firsts)?))
        })
    }

    /// Each row's one answer in the column `values`.
    pub fn scalar(
        &self,
        executor: &Executor<'_>,
        answers: &Relation,
        values: &str,
        name: &str,
    ) -> Result<Option<Relation>> {
        executor.attempt("answer a subquery", |gpu| {
            let (firsts, numbers) = self.numbers(gpu, answers)?;
            let index =
                Index::new(gpu, vec![numbers], answers.rows, Missing::EqualsNothing, self.rows)?;
            if index.has_repeats()? {
                return decline("a subquery with several values");
            }
            let found = index.find(&[Column::of_rows(gpu, firsts)], self.rows)?;
            answers.renamed([(values, name)]).take_on(gpu, &found.firsts)
        })
    }

    /// Whether each row's `operand`, which is a relation's one column, is among the answers' `values`. The
    /// subquery has no parameters.
    pub fn contains(
        &self,
        executor: &Executor<'_>,
        answers: &Relation,
        values: &str,
        operand: &Relation,
        name: &str,
    ) -> Result<Option<Relation>> {
        executor.attempt("answer a subquery", |gpu| {
            let listed = answers.column_on(gpu, values)?;
            let sought = operand.columns_on(gpu)?.remove(0);
            if listed.meaning() != sought.meaning() || listed.meaning() == Meaning::Opaque {
                return decline("keys of different types");
            }
            let has_missing =
                listed.may_be_missing() && listed.presence()?.clear_rows(gpu)?.count() > 0;
            let index =
                Index::new(gpu, vec![listed], answers.rows, Missing::EqualsNothing, self.rows)?;
            let found = index.find(std::slice::from_ref(&sought), self.rows)?.mask;
            // As in SQL, what is not found is missing if it or any of the answers is.
            let known = match (has_missing, answers.rows > 0 && sought.may_be_missing()) {
                (true, _) => Some(found.clone()),
                (false, true) => Some(sought.presence()?),
                (false, false) => None,
            };
            Ok(of_truths(name, self.rows, Column::of_mask(gpu, &found, known.as_ref())))
        })
    }
}
