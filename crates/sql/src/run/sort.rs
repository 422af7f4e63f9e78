//! A sort, and the ways in which a limit spares it work.

use arrow_schema::DataType;
use column::Result;
use expr::Expr;
use expr::layout::{EQUAL, GREATER, IS_MISSING, LESS};
use operators::relation::Thin;
use operators::sort::{SortKey, sort, sorted_rows};
use operators::{Relation, Table, name_of};

use super::pipeline::Pipeline;
use super::tables::compute_keys;
use super::{Need, Runner};
use crate::node::{Ids, Node};

/// The greatest limit for which a file's key is read first. More rows than these lie in nearly all its pages.
const FEW_ROWS: usize = 10_000;

impl Runner<'_> {
    /// The first `limit` rows of a node by these keys, or all.
    pub(super) fn sort(
        &mut self,
        input: Node,
        keys: &[SortKey],
        limit: Option<usize>,
        below: &Need,
        need: &Need,
    ) -> Result<Pipeline> {
        let mut pipeline = self.ready(input, below, Pipeline::can_compute)?;
        if pipeline.can_sort() {
            pipeline.sort(keys);
            return Ok(pipeline);
        }
        let mut keys = keys.to_vec();
        let wanted = compute_keys(&mut pipeline, keys.iter_mut().map(|key| &mut key.expr), need);
        if let (Some(limit @ 1..=FEW_ROWS), Some(first_key)) = (limit, keys.first())
            && self.executor.cluster.is_none()
            && pipeline.gains_by_reading_first(name_of(&first_key.expr), &wanted)
            && let Some(test) = self.test_of_contenders(pipeline.clone(), first_key, limit)?
        {
            pipeline.filter(&[test]);
        }
        let sorted = self.sort_columns(pipeline, &keys, limit, &wanted, &need.columns)?;
        Ok(Pipeline::of_table(sorted))
    }

    /// Reads the `wanted` columns, sorts by keys that are among them, and gives those that are `kept`.
    fn sort_columns(
        &self,
        mut pipeline: Pipeline,
        keys: &[SortKey],
        limit: Option<usize>,
        wanted: &Ids,
        kept: &Ids,
    ) -> Result<Relation> {
        let executor = self.executor;
        if let Some(limit) = limit {
            pipeline.keep_first(keys, limit);
        }
        let most_rows = limit.unwrap_or(usize::MAX);
        let pick = |table: &Table| sorted_rows(executor, table, keys, most_rows);
        let columns = Vec::from_iter(keys.iter().map(|key| name_of(&key.expr)));
        let thin = limit.map(|_| Thin { columns: &columns, pick: &pick });
        let table = pipeline.collect_thinned(executor, self.context, wanted, thin)?;
        executor.step("sort", || sort(executor, table, keys, most_rows, &|id| kept.contains(id)))
    }

    /// Reads a key alone, and gives a test that the first `limit` rows by it pass, and few others.
    fn test_of_contenders(
        &self,
        pipeline: Pipeline,
        key: &SortKey,
        limit: usize,
    ) -> Result<Option<Expr>> {
        let ids = Ids::from([name_of(&key.expr).into()]);
        let keys = std::slice::from_ref(key);
        let first = self.sort_columns(pipeline, keys, Some(limit), &ids, &ids)?;
        if first.rows < limit {
            return Ok(None);
        }
        let last = self.executor.install(|| first.load(limit - 1..limit))?;
        let bound = &last.columns[0];
        if bound.values.is_null(0) || !is_compared_as_it_is_sorted(bound.field.data_type()) {
            return Ok(None);
        }

        let side = if key.direction.is_descending { GREATER } else { LESS };
        let checked_test = || {
            let test = key.expr.clone().test(side | EQUAL, self.literal_of(bound)?);
            self.executor.evaluate(&last, &[&test]).map(|_| test)
        };
        // A file may have times that are sorted, but lie outside the years that expressions know.
        let Ok(test) = self.executor.install(checked_test) else { return Ok(None) };
        Ok(Some(if bound.field.data_type().is_temporal() {
            // Those pass, and with them the missing ones, wherever they are to come.
            test.attempted().or_else(Expr::Truth(true))
        } else if key.direction.nulls_first {
            Expr::any_of(vec![test, key.expr.clone().unary(IS_MISSING)])
        } else {
            test
        }))
    }
}

/// Expressions take many types for text or for doubles, which may order in another way.
fn is_compared_as_it_is_sorted(data_type: &DataType) -> bool {
    use DataType::*;
    let is_short_decimal =
        matches!(data_type, Decimal32(..) | Decimal64(..) | Decimal128(..=18, 0..));
    let is_plain = matches!(data_type, Float32 | Float64 | Utf8View | Date32 | Timestamp(..));
    is_plain || is_short_decimal || data_type.is_integer()
}
