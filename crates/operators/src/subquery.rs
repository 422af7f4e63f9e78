//! Gives each row of a table the answer of a subquery.
//!
//! The subquery runs once, on the table's *domain*: its distinct values of the parameters. Each row of
//! its result names the row of the domain that it is for.

use std::sync::Arc;

use arrow_array::BooleanArray;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_buffer::NullBuffer;
use column::{Error, Result};
use rayon::prelude::*;

use crate::Executor;
use crate::index::{Coding, Index, RowSelection, first_of_each, leading_rows};
use crate::keys::Key;
use crate::table::{Column, NO_ROW, Table, bits};

/// The error for a subquery that stands for a value, and has several.
pub fn too_many_rows() -> Error {
    Error::data(
        "the query",
        None,
        "a subquery that stands for one value gives more than one row".into(),
    )
}

/// Which rows of a table ask the same of a subquery.
pub struct Domain {
    /// For each row, the first that has its parameters.
    firsts: Vec<u32>,
    /// The parameters of those first rows, and then their numbers.
    pub table: Table,
}

/// A subquery's result.
pub struct Answers<'a> {
    /// How many rows it has.
    pub rows: usize,
    /// For each, the number in the domain that it is for. Without parameters there is no need.
    pub numbers: Option<&'a Column>,
}

impl Answers<'_> {
    fn numbers(&self) -> Vec<i64> {
        match self.numbers.and_then(|column| column.values.as_primitive_opt::<Int64Type>()) {
            Some(numbers) => numbers.values().to_vec(),
            None => vec![0; self.rows],
        }
    }
}

impl Domain {
    /// That of a table's parameters. Its column of numbers gets this name.
    pub fn new(executor: &Executor<'_>, parameters: &Table, name: &str) -> Result<Self> {
        let firsts = first_of_each(executor, &Key::of_all(&parameters.columns)?, parameters.rows)?;
        let leading = leading_rows(&firsts);
        let table = parameters.take(&leading)?.with(Column::of_rows(name, &leading));
        Ok(Self { firsts, table })
    }

    /// For each number in the domain, whether it has an answer that passes a test.
    fn marks(&self, numbers: &[i64], passes: impl Fn(u32) -> bool) -> Vec<bool> {
        let mut marks = vec![false; self.firsts.len().max(1)];
        for (row, &number) in (0..).zip(numbers) {
            marks[number as usize] |= passes(row);
        }
        marks
    }

    /// Whether each row has any answer.
    pub fn exists(&self, answers: &Answers<'_>, name: &str) -> Column {
        let has_any = self.marks(&answers.numbers(), |_| true);
        let truths = bits(self.firsts.len(), |row| has_any[self.firsts[row] as usize]);
        Column::new(name, Arc::new(BooleanArray::new(truths, None)))
    }

    /// Each row's one answer among `values`.
    pub fn scalar(&self, answers: &Answers<'_>, values: &Column, name: &str) -> Result<Column> {
        let mut places = vec![NO_ROW; self.firsts.len().max(1)];
        for (row, number) in (0..).zip(answers.numbers()) {
            if std::mem::replace(&mut places[number as usize], row) != NO_ROW {
                return Err(too_many_rows());
            }
        }
        let rows: Vec<u32> = self.firsts.par_iter().map(|&first| places[first as usize]).collect();
        Ok(values.take(&rows)?.named(name))
    }

    /// Whether each row's `operand` is among its answers' `values`. As in SQL, that is missing if it is
    /// not found, but it or one of them is missing.
    pub fn contains(
        &self,
        answers: &Answers<'_>,
        values: &Column,
        operand: &Column,
        name: &str,
    ) -> Result<Column> {
        let numbers = answers.numbers();
        let (operand, values) = Key::pair(operand, values)?;
        let has_any = self.marks(&numbers, |_| true);
        let has_missing = self.marks(&numbers, |row| values.is_null(row));

        let mut listed = vec![values];
        let mut sought = vec![operand];
        // In a domain of one row, all answers are for all rows.
        if self.table.rows > 1 {
            listed.push(Key::of_words(numbers));
            sought.push(Key::of_words(self.firsts.par_iter().map(|&first| first.into()).collect()));
        }
        let present = RowSelection::with_values(&[&listed[0]], answers.rows);
        let index = Index::new(&listed, &present, Coding::new(&listed, &present));
        let found = bits(self.firsts.len(), |row| index.contains(&sought, row as u32));
        let known = bits(self.firsts.len(), |row| {
            let number = self.firsts[row] as usize;
            found.value(row)
                || !has_any[number]
                || !has_missing[number] && !sought[0].is_null(row as u32)
        });
        Ok(Column::new(name, Arc::new(BooleanArray::new(found, Some(NullBuffer::new(known))))))
    }
}
