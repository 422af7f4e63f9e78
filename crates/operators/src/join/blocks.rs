//! A join of two relations that are too large for the memory, or whose result is. Both are partitioned by
//! their keys in the equalities, as in a Grace hash join. Each block of a partition on the left then meets
//! those on the right in which it may have partners, as a rule only one. The rows come in no order.

use std::ops::Range;

use arrow_schema::DataType;
use column::Result;
use expr::Expr;
use foldhash::fast::RandomState;

use super::held::most_pairs;
use super::kind::{JoinKind, Wanted};
use super::matching::{find_pairs, sides_of_equality};
use super::tuples::Tuples;
use super::zones::{Zone, Zones};
use crate::index::Pairs;
use crate::keys::common_type;
use crate::partition::{by_hash, fan_out};
use crate::relation::{Relation, Spiller};
use crate::table::{NO_ROW, Table};
use crate::{Executor, name_of};

struct Join<'a> {
    executor: &'a Executor<'a>,
    /// Without one, it is an inner join.
    kind: Option<JoinKind>,
    conditions: &'a [Expr],
    /// The columns by which each side is partitioned, and the types in which they compare.
    keys: [Vec<(&'a str, DataType)>; 2],
    /// How large a block of either side may be.
    block_bytes: usize,
    /// The columns of the result on each side.
    headers: [Table; 2],
    result: Spiller,
}

/// The rows of the join, with the columns that are `wanted`.
pub fn join(
    executor: &Executor<'_>,
    kind: Option<JoinKind>,
    [left, right]: [Relation; 2],
    conditions: &[Expr],
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Relation> {
    let gives_pairs = kind.is_none_or(|kind| kind.wanted() != Wanted::Any);
    let outputs = [left.only(wanted), right.only(|name| gives_pairs && wanted(name))];
    let result = Spiller::new(outputs.iter().flat_map(Relation::fields), &executor.memory);
    let headers = outputs.map(|own| own.header());

    let [left_header, right_header] = [left.header(), right.header()];
    let sides = [Tuples::of(0, &left_header), Tuples::of(1, &right_header)];
    let equalities =
        conditions.iter().filter_map(|own| sides_of_equality(own, &sides[0], &sides[1]));
    let (mut left_keys, mut right_keys): (Vec<Expr>, Vec<Expr>) =
        equalities.map(|[left, right]| (left.clone(), right.clone())).unzip();
    let left = executor.compute(left, &mut left_keys, "#left key ")?;
    let right = executor.compute(right, &mut right_keys, "#right key ")?;

    let type_of = |relation: &Relation, key: &Expr| {
        let field = relation.fields().find(|field| field.name() == name_of(key));
        field.expect("it was computed").data_type().clone()
    };
    let mut keys = [Vec::new(), Vec::new()];
    for (left_key, right_key) in left_keys.iter().zip(&right_keys) {
        // If there is none, one side has no values, or the blocks will find the fault.
        if let Some(common) = common_type(&type_of(&left, left_key), &type_of(&right, right_key)) {
            keys[0].push((name_of(left_key), common.clone()));
            keys[1].push((name_of(right_key), common));
        }
    }
    let block_bytes = executor.memory.share() / 2;
    let mut join = Join { executor, kind, conditions, keys, block_bytes, headers, result };
    join.by_partitions(left, right)?;
    Ok(join.result.finish())
}

impl Join<'_> {
    fn by_partitions(&mut self, left: Relation, right: Relation) -> Result<()> {
        if self.keys[0].is_empty() || left.fits(self.block_bytes) || right.fits(self.block_bytes) {
            return self.by_blocks([left, right]);
        }
        let count = fan_out(left.bytes().min(right.bytes()), self.block_bytes);
        let hasher = RandomState::default();
        let rows = left.rows + right.rows;
        let lefts = by_hash(self.executor, &left, &self.keys[0], count, &hasher)?;
        drop(left);
        let rights = by_hash(self.executor, &right, &self.keys[1], count, &hasher)?;
        drop(right);
        for (left, right) in lefts.into_iter().zip(rights) {
            match left.rows + right.rows {
                0 => {}
                // They have a single key.
                own if own == rows => self.by_blocks([left, right])?,
                _ => self.by_partitions(left, right)?,
            }
        }
        Ok(())
    }

    fn by_blocks(&mut self, mut sides: [Relation; 2]) -> Result<()> {
        let zones = match sides.iter().any(|side| side.fits(self.block_bytes)) {
            true => Zones::none(),
            false => Zones::new(self.executor, &mut sides, self.conditions)?,
        };
        let [left, right] = &sides;
        let right_waves = right.waves(self.block_bytes);
        let right_zones: Vec<Zone> =
            right_waves.iter().map(|rows| zones.of(1, right, rows)).collect::<Result<_>>()?;
        let wants_nearest = self.wanted() == Wanted::Nearest && self.conditions.len() == 1;
        // The one block of a small side is read once.
        let right = match right_waves.len() {
            1 => &right.load(0..right.rows)?.into(),
            _ => right,
        };
        let mut right_paired = vec![false; right.rows];
        for rows in left.waves(self.block_bytes) {
            let met = zones.met_by(&zones.of(0, left, &rows)?, &right_zones, wants_nearest)?;
            let mut met = Vec::from_iter(met.into_iter().map(|block| right_waves[block].clone()));
            // A faulty condition is refused even without partners.
            if met.is_empty() {
                met.push(0..0);
            }
            let block = left.load(rows)?;
            let mut paired = vec![false; block.rows];
            if self.wanted() == Wanted::Nearest {
                let nearest = self.nearest(&block, right, &met)?;
                self.pair(&block, 0..block.rows, &nearest, &mut paired, &mut right_paired)?;
            } else {
                for rows in &met {
                    let others = right.load(rows.clone())?;
                    self.pair(
                        &block,
                        0..block.rows,
                        &others,
                        &mut paired,
                        &mut right_paired[rows.clone()],
                    )?;
                }
            }
            if self.kind == Some(JoinKind::Semi) {
                self.add_alone(0, &block, &paired, true)?;
            } else if self.kind.is_some_and(JoinKind::keeps_lone_left) {
                self.add_alone(0, &block, &paired, false)?;
            }
        }
        if self.kind.is_some_and(JoinKind::keeps_lone_right) {
            for rows in right_waves {
                self.add_alone(1, &right.load(rows.clone())?, &right_paired[rows], false)?;
            }
        }
        Ok(())
    }

    fn wanted(&self) -> Wanted {
        self.kind.map_or(Wanted::All, JoinKind::wanted)
    }

    fn find_pairs(&self, left: &Table, right: &Table) -> Result<Option<Pairs>> {
        self.executor.interrupt.check()?;
        let most = most_pairs(self.executor, &[left, right]);
        let [left, right] = [Tuples::of(0, left), Tuples::of(1, right)];
        find_pairs(self.executor, &left, &right, self.conditions, self.wanted(), most)
    }

    /// Rows of the right, in order, among which each row of a block has its nearest.
    fn nearest(&self, block: &Table, right: &Relation, waves: &[Range<usize>]) -> Result<Table> {
        let mut nearest = right.load(waves[0].clone())?;
        for rows in &waves[1..] {
            let mut kept = self.find_pairs(block, &nearest)?.expect("a row has one partner").right;
            kept.sort_unstable();
            kept.dedup();
            nearest = nearest.take(&kept)?.compacted().above(right.load(rows.clone())?)?;
        }
        Ok(nearest)
    }

    /// Adds the pairs of some rows of a block with `others`, and marks the rows that are in any.
    fn pair(
        &mut self,
        block: &Table,
        rows: Range<usize>,
        others: &Table,
        paired: &mut [bool],
        others_paired: &mut [bool],
    ) -> Result<()> {
        let own = block.clone().slice(rows.start, rows.len());
        let Some(pairs) = self.find_pairs(&own, others)? else {
            let middle = rows.start + rows.len() / 2;
            self.pair(block, rows.start..middle, others, paired, others_paired)?;
            return self.pair(block, middle..rows.end, others, paired, others_paired);
        };
        pairs.left.iter().for_each(|&row| paired[rows.start + row as usize] = true);
        pairs.right.iter().for_each(|&row| others_paired[row as usize] = true);
        if self.wanted() == Wanted::Any {
            return Ok(());
        }
        self.add([(&own, &pairs.left), (others, &pairs.right)])
    }

    /// Adds the rows of one side's block that are paired, or those that are not.
    fn add_alone(
        &mut self,
        side: usize,
        block: &Table,
        paired: &[bool],
        is_paired: bool,
    ) -> Result<()> {
        let rows =
            Vec::from_iter((0..block.rows as u32).filter(|&row| paired[row as usize] == is_paired));
        let none = vec![NO_ROW; rows.len()];
        let other = self.headers[1 - side].clone();
        let mut sides = [(block, &rows), (&other, &none)];
        sides.rotate_left(side);
        self.add(sides)
    }

    /// Adds these rows of each side, beside each other.
    fn add(&mut self, sides: [(&Table, &Vec<u32>); 2]) -> Result<()> {
        let mut both = Table { rows: sides[0].1.len(), columns: Vec::new() };
        for ((table, rows), header) in sides.into_iter().zip(&self.headers) {
            both.columns
                .extend(table.only(|name| header.column(name).is_some()).take(rows)?.columns);
        }
        self.result.push(&both)
    }
}
