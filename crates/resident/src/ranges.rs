//! Tests of a column against a constant, which need no interpreter.

use column::Number;
use column::rank::reorder;

use crate::launch::Entry;
use crate::layout::*;
use crate::tree::Tree;
use crate::{Column, Gpu, Mask, Meaning, Result};

/// The test that a column's word is present and lies within bounds, or outside them.
#[derive(Clone)]
pub(crate) struct Range {
    pub column: Column,
    least: i128,
    greatest: i128,
    is_outside: bool,
}

/// The greatest word of a column that is not above a constant, and the least that is not below it.
fn words_around(meaning: Meaning, constant: Number) -> Option<(i128, i128)> {
    let (scale, places) = match meaning {
        _ if !constant.is_present() => return None,
        Meaning::Double => {
            let word = reorder((constant.to_f64() + 0.0).to_bits() as i64).into();
            return (!constant.is_nan()).then_some((word, word));
        }
        _ if constant.kind == KIND_DOUBLE => return None,
        Meaning::Decimal(places) => (1, places),
        Meaning::Time(micros) => (micros.into(), 0),
        Meaning::Bool => (1, 0),
        Meaning::Text | Meaning::Opaque => return None,
    };
    let top = i128::from(constant.bits) * 10i128.pow(places);
    let bottom: i128 = scale * 10i128.pow(constant.kind);
    let below = top.div_euclid(bottom);
    Some((below, below + i128::from(top % bottom != 0)))
}

impl Range {
    pub fn between(column: &Column, least: i64, greatest: i64) -> Self {
        Self {
            column: column.clone(),
            least: least.into(),
            greatest: greatest.into(),
            is_outside: false,
        }
    }

    /// That of a tree, if it is such a test.
    pub fn of(tree: &Tree, columns: &[Column]) -> Option<Self> {
        let [left, right] = match &tree.operands[..] {
            [] if tree.instruction.operation == PUSH_NUMBER => {
                let zero = Self::between(&columns[tree.instruction.slot as usize], 0, 0);
                return Some(Self { is_outside: true, ..zero });
            }
            [left, right] if tree.instruction.operation == TEST => {
                [left.instruction, right.instruction]
            }
            _ => return None,
        };
        if (left.operation, right.operation) != (PUSH_NUMBER, PUSH_CONSTANT) {
            return None;
        }
        let column = columns[left.slot as usize].clone();
        let constant = Number { bits: right.bits, kind: right.operand };
        let (below, above) = words_around(column.meaning(), constant)?;
        let test = tree.instruction.test;
        let is_outside = test == LESS | GREATER;
        let test = if is_outside { EQUAL } else { test };
        let has = |outcome: u32| test & outcome != 0;
        let least = match (has(LESS), has(EQUAL)) {
            (true, _) => i128::MIN,
            (false, true) => above,
            (false, false) => below + 1,
        };
        let greatest = match (has(GREATER), has(EQUAL)) {
            (true, _) => i128::MAX,
            (false, true) => below,
            (false, false) => above - 1,
        };
        Some(Self { column, least, greatest, is_outside })
    }

    fn test(&self) -> RangeTest {
        let least = self.least.max(i64::MIN.into());
        let greatest = self.greatest.min(i64::MAX.into());
        let (least, greatest) =
            if least <= greatest { (least as i64, greatest as i64) } else { (1, 0) };
        RangeTest { view: self.column.view(), least, greatest, is_outside: self.is_outside.into() }
    }

    /// Which of so many rows pass all of a few tests.
    pub fn all(gpu: &Gpu, ranges: &[Self], rows: usize) -> Result<Mask> {
        let mask = Mask::unfilled(gpu, rows)?;
        let mut arguments = TestArguments {
            tests: bytemuck::Zeroable::zeroed(),
            mask: mask.pointer(),
            test_count: ranges.len() as u32,
            rows: rows as u32,
        };
        for (place, range) in ranges.iter().enumerate() {
            assert!(range.column.row_count() >= rows);
            arguments.tests[place] = range.test();
        }
        // SAFETY: each column has those rows, and the mask a bit for each.
        unsafe { gpu.launch(Entry::of_rows("test_ranges"), rows, &arguments)? };
        Ok(mask)
    }
}

impl Column {
    /// Which of its rows have a value.
    pub fn presence(&self) -> Result<Mask> {
        if self.entries.on_host.is_some() {
            return crate::decline("a type that stays on the host");
        }
        self.rows_between(i64::MIN, i64::MAX)
    }

    /// Which of its rows have a word from the least to the greatest, or any text.
    pub fn rows_between(&self, least: i64, greatest: i64) -> Result<Mask> {
        Range::all(self.gpu(), &[Range::between(self, least, greatest)], self.len)
    }
}
