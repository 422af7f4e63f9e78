//! Sorts relations and finds their distinct rows, if they lie on the GPU, and puts tables there to stay.

use column::Result;
use expr::Expr;
use resident::sort::{Key, contenders, sorted_rows};
use resident::{Gpu, Index, Stop};

use super::or_decline;
use crate::sort::key::SortKey;
use crate::{Executor, Relation, name_of};

/// A session's tables leave one part in so many of its GPU memory to their queries.
const WORKING_SHARE: usize = 4;

/// What has come of a sort.
pub(crate) enum Sorted {
    Wholly(Relation),
    /// The CPU must sort these rows, which have all that are wanted.
    Partly(Relation),
}

/// See [`crate::sort::sort`].
pub(crate) fn sort(
    executor: &Executor<'_>,
    relation: Relation,
    keys: &[SortKey],
    limit: usize,
    wanted: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Sorted> {
    let work = |gpu: &Gpu| {
        let mut own_keys = Vec::new();
        for SortKey { expr, direction } in keys {
            let column = relation.column_on(gpu, name_of(expr))?;
            own_keys.push(Key {
                column,
                is_descending: direction.is_descending,
                nulls_first: direction.nulls_first,
            });
        }
        match sorted_rows(gpu, &own_keys, relation.rows, limit) {
            Err(declined @ Stop::Declined(_)) => {
                let best = contenders(gpu, &own_keys, relation.rows, limit)?.ok_or(declined)?;
                relation.take_on(gpu, &best).map(Sorted::Partly)
            }
            order => relation.only(wanted).take_on(gpu, &order?).map(Sorted::Wholly),
        }
    };
    let sorted = executor.on_resident([&relation], "sort whole columns", work)?;
    Ok(sorted.unwrap_or(Sorted::Partly(relation)))
}

/// See [`crate::sets::distinct`].
pub(crate) fn distinct(
    executor: &Executor<'_>,
    relation: &Relation,
    keys: &[Expr],
) -> Result<Option<Relation>> {
    executor.on_resident([relation], "find distinct rows of whole columns", |gpu| {
        let keys = keys.iter().map(|key| relation.column_on(gpu, name_of(key)));
        let index =
            Index::of_groups(gpu, &keys.collect::<resident::Result<Vec<_>>>()?, relation.rows)?;
        relation.take_on(gpu, &index.leaders.set_rows(gpu)?)
    })
}

/// A relation with as many of its columns on the GPU as leave room for work there. The others are on the host.
pub fn hold(executor: &Executor<'_>, relation: &Relation) -> Result<Relation> {
    let mut held = relation.only(|_| false);
    for field in relation.fields() {
        executor.interrupt.check()?;
        let own = relation.only(|name| name == field.name());
        let compact = |gpu: &Gpu| {
            // A column in temporary files must come into memory on its way.
            let near = if own.is_resident() {
                own.clone()
            } else {
                or_decline(own.load(0..own.rows))?.into()
            };
            let column = near.column_on(gpu, field.name())?.compacted()?;
            if gpu.device().room()? < gpu.device().capacity() / WORKING_SHARE {
                return resident::decline("a table that is too large for its memory");
            }
            Ok(Relation::of_resident(own.rows, [(field.clone(), column)]))
        };
        let fits = own.is_resident() || own.fits(executor.memory.share());
        let on_gpu = if fits { executor.attempt("hold a table", compact)? } else { None };
        held = held.beside(match on_gpu {
            Some(on_gpu) => on_gpu,
            None if own.is_resident() => executor.install(|| own.to_host(&executor.memory))?,
            None => own,
        });
    }
    Ok(held)
}
