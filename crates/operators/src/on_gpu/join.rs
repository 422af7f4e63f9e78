//! Joins of relations of which some lie on the GPU. Their rows come in no order.

use column::Result;
use expr::Expr;
use expr::layout::{EQUAL, TEST};
use resident::{
    Column, Found, Gpu, Index, MOST_ROWS, Meaning, Missing, Pairs, RowNumbers, decline,
};

use super::or_decline;
use crate::join::kind::JoinKind;
use crate::{Executor, Relation, name_of};

/// How many rows of the join so far stand for all when the next table is chosen.
const SAMPLE_ROWS: usize = 4096;
/// Without an equality, the CPU's search is better than trying more pairs than these and the rows.
const MOST_UNKEYED_PAIRS: usize = 1 << 22;
/// The columns that number a pair's rows.
const PAIRED: [&str; 2] = ["#left row", "#right row"];

type Wanted<'a> = &'a (dyn Fn(&str) -> bool + Sync);

fn has(relation: &Relation, name: &str) -> bool {
    relation.fields().any(|field| field.name() == name)
}

/// The values on the left and on the right, if a condition is an equality between two sides.
fn sides_of<'a>(condition: &'a Expr, left: &Relation, right: &Relation) -> Option<[&'a Expr; 2]> {
    let Expr::Binary(TEST, EQUAL, first, second) = condition else { return None };
    let covers = |side: &Relation, expr: &Expr| {
        let names = expr.columns();
        !names.is_empty() && names.iter().all(|name| has(side, name))
    };
    let fits = |[own, other]: &[&Expr; 2]| covers(left, own) && covers(right, other);
    [[&**first, second], [second, first]].into_iter().find(fits)
}

struct Joiner<'a> {
    executor: &'a Executor<'a>,
    gpu: &'a Gpu,
}

/// What ties two sides together.
struct Ties {
    /// The keys of each side, and the equalities that they stand for.
    keys: [Vec<Column>; 2],
    equalities: Vec<Expr>,
    others: Vec<Expr>,
}

/// A table that has yet to be joined, and its index by the equalities that last tied it to the join so far.
struct Waiting {
    relation: Relation,
    index: Option<(Vec<Expr>, Index)>,
}

impl Joiner<'_> {
    fn values(&self, relation: &Relation, expr: &Expr) -> resident::Result<Column> {
        let mut expr = expr.clone();
        let computed = or_decline(self.executor.compute(relation.clone(), [&mut expr], "#key "))?;
        computed.column_on(self.gpu, name_of(&expr))
    }

    /// Those of the conditions that two sides have all the columns for.
    fn ties(
        &self,
        left: &Relation,
        right: &Relation,
        conditions: &[Expr],
    ) -> resident::Result<Ties> {
        let mut ties =
            Ties { keys: Default::default(), equalities: Vec::new(), others: Vec::new() };
        let is_ready =
            |own: &&Expr| own.columns().iter().all(|name| has(left, name) || has(right, name));
        for condition in conditions.iter().filter(is_ready) {
            if let Some([own, other]) = sides_of(condition, left, right) {
                let own = self.values(left, own)?;
                let other = self.values(right, other)?;
                if own.meaning() != other.meaning() || own.meaning() == Meaning::Opaque {
                    return decline("keys of different types");
                }
                ties.keys[0].push(own);
                ties.keys[1].push(other);
                ties.equalities.push(condition.clone());
            } else {
                ties.others.push(condition.clone());
            }
        }
        Ok(ties)
    }

    fn index(&self, ties: &Ties, left: &Relation, right: &Relation) -> resident::Result<Index> {
        Index::new(self.gpu, ties.keys[1].clone(), right.rows, Missing::EqualsNothing, left.rows)
    }

    /// The rows of the left and of the right in each pair that meets all conditions.
    fn pairs(
        &self,
        [left, right]: [&Relation; 2],
        ties: &Ties,
        index: &Index,
        found: &Found,
    ) -> resident::Result<Pairs> {
        let gpu = self.gpu;
        let most = match ties.equalities.is_empty() {
            true => MOST_UNKEYED_PAIRS + left.rows + right.rows,
            false => MOST_ROWS,
        };
        let pairs = index.pairs(found, most.min(MOST_ROWS))?;
        let Some(test) = Expr::all_of(ties.others.clone()) else { return Ok(pairs) };

        let names = test.columns();
        let sought = pairs.sought.map_or_else(|| RowNumbers::of_range(gpu, 0..left.rows), Ok)?;
        let mut candidates = Relation::of_resident(sought.count(), []);
        for ((side, rows), name) in
            [left, right].into_iter().zip([&sought, &pairs.indexed]).zip(PAIRED)
        {
            let tested = side.only(|name| names.contains(&name)).take_on(gpu, rows)?;
            candidates = candidates.beside(tested).beside(Relation::of_rows(gpu, name, rows));
        }
        let passed = or_decline(self.executor.filter(&candidates, &test, &PAIRED))?;
        let [sought, indexed] = PAIRED.map(|name| passed.column_on(gpu, name)?.to_rows());
        Ok(Pairs { sought: Some(sought?), indexed: indexed? })
    }

    fn paired(
        &self,
        [left, right]: [&Relation; 2],
        pairs: &Pairs,
        wanted: Wanted<'_>,
    ) -> resident::Result<Relation> {
        let left = left.only(wanted);
        let left =
            pairs.sought.as_ref().map_or(Ok(left.clone()), |rows| left.take_on(self.gpu, rows))?;
        Ok(left.beside(right.only(wanted).take_on(self.gpu, &pairs.indexed)?))
    }

    fn join_two(
        &self,
        kind: JoinKind,
        sides: [&Relation; 2],
        conditions: &[Expr],
        wanted: Wanted<'_>,
    ) -> resident::Result<Relation> {
        let gpu = self.gpu;
        let [left, right] = sides;
        if matches!(kind, JoinKind::AsOf | JoinKind::LeftAsOf) {
            return decline("an asof join");
        }
        let ties = self.ties(left, right, conditions)?;
        let index = self.index(&ties, left, right)?;
        let found = index.find(&ties.keys[0], left.rows)?;
        let pairs_of_all = || {
            let pairs = self.pairs(sides, &ties, &index, &found)?;
            let sought =
                pairs.sought.map_or_else(|| RowNumbers::of_range(gpu, 0..left.rows), Ok)?;
            resident::Result::Ok((sought, pairs.indexed))
        };
        if let JoinKind::Semi | JoinKind::Anti = kind {
            let has_partner = match ties.others.is_empty() {
                true => found.mask.clone(),
                false => pairs_of_all()?.0.marks(gpu, left.rows)?,
            };
            let kept = if kind == JoinKind::Semi {
                has_partner.set_rows(gpu)
            } else {
                has_partner.clear_rows(gpu)
            };
            return left.only(wanted).take_on(gpu, &kept?);
        }

        let (mut sought, mut indexed) = pairs_of_all()?;
        let add_lone = |own: &mut RowNumbers, other: &mut RowNumbers, rows: usize| {
            let lone = own.marks(gpu, rows)?.clear_rows(gpu)?;
            if own.count() + lone.count() > MOST_ROWS {
                return decline("a join with so many pairs");
            }
            *own = own.followed_by(gpu, &lone)?;
            *other = other.followed_by(gpu, &RowNumbers::gaps(gpu, lone.count())?)?;
            Ok(())
        };
        if kind.keeps_lone_left() {
            add_lone(&mut sought, &mut indexed, left.rows)?;
        }
        if kind.keeps_lone_right() {
            add_lone(&mut indexed, &mut sought, right.rows)?;
        }
        self.paired(sides, &Pairs { sought: Some(sought), indexed }, wanted)
    }

    /// The index of a waiting table by its ties, which is made unless it has that one.
    fn index_of<'w>(
        &self,
        own: &'w mut Waiting,
        ties: &Ties,
        joined: &Relation,
    ) -> resident::Result<&'w Index> {
        own.index.take_if(|(equalities, _)| *equalities != ties.equalities);
        if own.index.is_none() {
            own.index = Some((ties.equalities.clone(), self.index(ties, joined, &own.relation)?));
        }
        Ok(&own.index.as_ref().expect("it was just made").1)
    }

    /// Which of the waiting tables leaves the fewest rows, by a sample. One that no equality ties to the join
    /// so far comes last.
    fn choose_next(
        &self,
        joined: &Relation,
        waiting: &mut [Waiting],
        conditions: &[Expr],
    ) -> resident::Result<usize> {
        let is_tied = |&at: &usize| {
            conditions.iter().any(|own| sides_of(own, joined, &waiting[at].relation).is_some())
        };
        let tied = Vec::from_iter((0..waiting.len()).filter(is_tied));
        if tied.len() < 2 {
            let smallest = (0..waiting.len()).min_by_key(|&at| waiting[at].relation.rows);
            return Ok(tied.first().copied().or(smallest).expect("some table waits"));
        }
        let count = joined.rows.min(SAMPLE_ROWS);
        let sample = RowNumbers::spaced(self.gpu, 0, joined.rows / count.max(1), count)?;
        let mut estimates = Vec::new();
        for at in tied {
            let ties = self.ties(joined, &waiting[at].relation, conditions)?;
            let index = self.index_of(&mut waiting[at], &ties, joined)?;
            let found = index.find(&Column::take_all(self.gpu, &ties.keys[0], &sample)?, count)?;
            estimates.push((index.count_pairs(&found)?, at));
        }
        Ok(estimates.into_iter().min().expect("there are several").1)
    }

    /// It starts from the largest.
    fn join_all(
        &self,
        relations: &[Relation],
        conditions: &[Expr],
        wanted: Wanted<'_>,
    ) -> resident::Result<Relation> {
        let mut waiting = Vec::new();
        for relation in relations {
            waiting.push(Waiting { relation: relation.moved_to(self.gpu)?, index: None });
        }
        let largest = (0..waiting.len()).rev().max_by_key(|&at| waiting[at].relation.rows);
        let mut joined = waiting.remove(largest.expect("a join has tables")).relation;
        let mut conditions = conditions.to_vec();
        while !waiting.is_empty() {
            or_decline(self.executor.interrupt.check())?;
            let chosen = self.choose_next(&joined, &mut waiting, &conditions)?;
            let mut next = waiting.remove(chosen);
            let right = next.relation.clone();
            let ties = self.ties(&joined, &right, &conditions)?;
            let index = self.index_of(&mut next, &ties, &joined)?;
            let found = index.find(&ties.keys[0], joined.rows)?;
            let pairs = self.pairs([&joined, &right], &ties, index, &found)?;

            conditions.retain(|own| !ties.equalities.contains(own) && !ties.others.contains(own));
            let later = Vec::from_iter(conditions.iter().flat_map(Expr::columns));
            joined = self
                .paired([&joined, &right], &pairs, &|name| wanted(name) || later.contains(&name))?;
        }
        Ok(joined.only(wanted))
    }
}

/// The join of some relations, with the columns that are `wanted`. It is an inner one unless it has a `kind`.
pub(crate) fn join(
    executor: &Executor<'_>,
    kind: Option<JoinKind>,
    relations: &[Relation],
    conditions: &[Expr],
    wanted: Wanted<'_>,
) -> Result<Option<Relation>> {
    executor.on_resident(relations, "join whole columns", |gpu| {
        let joiner = Joiner { executor, gpu };
        match (kind, relations) {
            (Some(kind), [left, right]) => joiner.join_two(
                kind,
                [&left.moved_to(gpu)?, &right.moved_to(gpu)?],
                conditions,
                wanted,
            ),
            _ => joiner.join_all(relations, conditions, wanted),
        }
    })
}
