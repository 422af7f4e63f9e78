//! Training rows as trees want them: keys feature by feature, and rows in the order of their
//! classes. Splitting keeps that order, so each class of a node is one run of its rows.

use std::borrow::Cow;
use std::sync::Arc;

use column::{Error, Result};
use rayon::prelude::*;

use crate::GpuMatrix;
use crate::choices::key_of;

/// Slots and leaves are numbered in 31 bits.
const MOST_ROWS: usize = (1 << 31) - 1;
pub(crate) const MOST_FEATURES: usize = 1 << 20;
/// The square of a larger target, summed, could overflow.
pub(crate) const GREATEST_TARGET: f64 = 1e100;
const NO_TARGET: &str = "no target that can be learnt";

/// Rows of features, one after another. NaN is a missing value.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    /// How many a row has, which is at least one.
    pub features: usize,
}

/// What is to be predicted for each row.
#[derive(Clone, Copy)]
pub enum Targets<'a> {
    /// The number of its class, and the classes' labels.
    Classes(&'a [u32], &'a [String]),
    Values(&'a [f64]),
}

#[derive(Clone)]
pub struct Data {
    pub(crate) rows: usize,
    pub(crate) features: usize,
    /// There are none if the features are on a GPU.
    pub(crate) keys: Vec<u32>,
    pub(crate) on_gpu: Option<Arc<GpuMatrix>>,
    /// For each row, its target as a double's bits, or else the first row of the next class.
    pub(crate) targets: Vec<u64>,
    /// The labels, of which a regression has none, and the row after each one's last.
    pub(crate) classes: Vec<String>,
    pub(crate) class_ends: Vec<u32>,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) target_range: f64,
    /// For each row, its place in the matrix.
    pub(crate) order: Vec<usize>,
    /// The outputs after the first.
    further: Vec<Output>,
}

#[derive(Clone)]
struct Output {
    /// For each row, its target or the number of its class.
    targets: Vec<f64>,
    classes: usize,
}

impl Targets<'_> {
    fn can_be_learnt(self, row: usize) -> bool {
        match self {
            Self::Classes(classes, labels) => (classes[row] as usize) < labels.len(),
            Self::Values(values) => (0.0..=GREATEST_TARGET).contains(&values[row].abs()),
        }
    }
}

impl<'a> Matrix<'a> {
    pub fn rows(&self) -> usize {
        self.values.len() / self.features
    }

    pub fn row(&self, row: usize) -> &'a [f32] {
        &self.values[row * self.features..][..self.features]
    }
}

impl Data {
    /// All rows, or only those that are `chosen`. There is a target and perhaps a weight for each
    /// row of the matrix.
    pub fn new(
        matrix: Matrix<'_>,
        targets: Targets<'_>,
        weights: Option<&[f64]>,
        chosen: Option<&[usize]>,
    ) -> Result<Self> {
        let order = chosen.map_or_else(|| Vec::from_iter(0..matrix.rows()), Vec::from);
        let is_infinite = |row| matrix.row(row).iter().any(|value| value.is_infinite());
        let data = Self::without_keys(order, matrix.features, &is_infinite, targets, weights)?;
        Ok(Self { keys: transpose(matrix, &data.order), ..data })
    }

    /// All rows of a matrix that stays on its GPU.
    pub fn on_gpu(
        matrix: Arc<GpuMatrix>,
        targets: Targets<'_>,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let order = Vec::from_iter(0..matrix.rows());
        let data = Self::without_keys(order, matrix.features, &|_| false, targets, weights)?;
        Ok(Self { on_gpu: Some(matrix), ..data })
    }

    /// The same with its keys on the host.
    pub(crate) fn on_host(&self) -> Result<Cow<'_, Self>> {
        let Some(matrix) = &self.on_gpu else { return Ok(Cow::Borrowed(self)) };
        let values = matrix.fetch(0..matrix.rows())?;
        let keys = transpose(Matrix { values: &values, features: self.features }, &self.order);
        Ok(Cow::Owned(Self { keys, on_gpu: None, ..self.clone() }))
    }

    fn without_keys(
        mut order: Vec<usize>,
        features: usize,
        is_infinite: &(dyn Fn(usize) -> bool + Sync),
        targets: Targets<'_>,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let rows = order.len();
        let refuse = |cause: String| Err(Error::data("the input", None, cause));
        if !(1..=MOST_ROWS).contains(&rows) || features > MOST_FEATURES {
            return refuse(format!(
                "there are {rows} rows of {features} features, and a forest takes from 1 to {MOST_ROWS} rows of at most {MOST_FEATURES}"
            ));
        }
        let first_bad = |what: &str, is_bad: &(dyn Fn(usize) -> bool + Sync)| {
            let row = order.par_iter().find_first(|&&row| is_bad(row));
            row.map(|row| format!("the row with index {row} has {what}"))
        };
        let fault = first_bad("an infinite feature", is_infinite)
            .or_else(|| first_bad(NO_TARGET, &|row| !targets.can_be_learnt(row)))
            .or_else(|| {
                first_bad("a weight that is not a number from 0 on", &|row| {
                    weights.is_some_and(|weights| !(0.0..f64::INFINITY).contains(&weights[row]))
                })
            });
        if let Some(fault) = fault {
            return refuse(fault);
        }

        let (targets, classes, class_ends, target_range) = match targets {
            Targets::Classes(classes, labels) => {
                order.par_sort_by_key(|&row| classes[row]);
                let end = |class| order.partition_point(|&row| classes[row] <= class) as u32;
                let ends = Vec::from_iter((0..labels.len() as u32).map(end));
                (
                    order.iter().map(|&row| ends[classes[row] as usize].into()).collect(),
                    labels.into(),
                    ends,
                    1.0,
                )
            }
            Targets::Values(values) => {
                let values = || order.iter().map(|&row| values[row] + 0.0);
                let range = values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min);
                (values().map(f64::to_bits).collect(), Vec::new(), Vec::new(), range)
            }
        };
        let weights = weights.map(|weights| order.iter().map(|&row| weights[row]).collect());
        Ok(Self {
            rows,
            features,
            keys: Vec::new(),
            on_gpu: None,
            targets,
            classes,
            class_ends,
            weights,
            target_range,
            order,
            further: Vec::new(),
        })
    }

    /// Adds an output for the same trees to predict. It has classes if the first has.
    pub fn add_output(&mut self, targets: Targets<'_>) -> Result<()> {
        if let Some(row) = self.order.iter().filter(|&&row| !targets.can_be_learnt(row)).min() {
            let cause = format!("the row with index {row} has {NO_TARGET}");
            return Err(Error::data("the input", None, cause));
        }
        let rows = self.order.iter();
        let output = match targets {
            Targets::Classes(classes, labels) => Output {
                targets: rows.map(|&row| classes[row].into()).collect(),
                classes: labels.len(),
            },
            Targets::Values(values) => {
                Output { targets: rows.map(|&row| values[row] + 0.0).collect(), classes: 0 }
            }
        };
        assert_eq!(output.classes == 0, self.classes.is_empty());
        self.further.push(output);
        Ok(())
    }

    pub(crate) fn outputs(&self) -> usize {
        1 + self.further.len()
    }

    /// How many classes each output has.
    pub(crate) fn class_counts(&self) -> Vec<usize> {
        let further = self.further.iter().map(|output| output.classes);
        [self.classes.len()].into_iter().chain(further).collect()
    }

    /// A row's target in one output, or the number of its class there.
    pub(crate) fn output(&self, output: usize, row: u32) -> f64 {
        match output {
            0 if self.classes.is_empty() => self.target(row),
            0 => self.class_of(row).into(),
            _ => self.further[output - 1].targets[row as usize],
        }
    }

    /// A checksum of its rows.
    pub(crate) fn checksum(&self) -> String {
        let keys = crc32fast::hash(bytemuck::cast_slice(&self.keys));
        format!(
            "{}:{keys:08x}{:08x}",
            self.rows,
            crc32fast::hash(bytemuck::cast_slice(&self.targets))
        )
    }

    pub(crate) fn column(&self, feature: usize) -> &[u32] {
        &self.keys[feature * self.rows..][..self.rows]
    }

    /// Fills `keys` with rows from `first` on, `pitch` keys apart.
    pub(crate) fn copy_rows(&self, first: usize, pitch: usize, keys: &mut [u32]) {
        const TILE_ROWS: usize = 64;
        for (tile, keys) in keys.chunks_mut(TILE_ROWS * pitch).enumerate() {
            for feature in 0..self.features {
                let column = &self.column(feature)[first + tile * TILE_ROWS..];
                keys.chunks_exact_mut(pitch).zip(column).for_each(|(row, key)| row[feature] = *key);
            }
        }
    }

    pub(crate) fn class_of(&self, row: u32) -> u32 {
        self.class_ends.partition_point(|&end| end <= row) as u32
    }

    pub(crate) fn target(&self, row: u32) -> f64 {
        f64::from_bits(self.targets[row as usize])
    }
}

/// The keys of these rows, feature by feature.
fn transpose(matrix: Matrix<'_>, order: &[usize]) -> Vec<u32> {
    const TILE_ROWS: usize = 256;
    let mut keys = vec![0; order.len() * matrix.features];
    let piece = order.len().div_ceil(64);
    let mut pieces = Vec::from_iter(order.chunks(piece).map(|rows| (rows, Vec::new())));
    for column in keys.chunks_mut(order.len()) {
        pieces
            .iter_mut()
            .zip(column.chunks_mut(piece))
            .for_each(|((_, columns), part)| columns.push(part));
    }
    pieces.into_par_iter().for_each(|(rows, mut columns)| {
        for (tile, rows) in rows.chunks(TILE_ROWS).enumerate() {
            for (feature, column) in columns.iter_mut().enumerate() {
                let keys = column[tile * TILE_ROWS..].iter_mut().zip(rows);
                keys.for_each(|(key, &row)| *key = key_of(matrix.row(row)[feature]));
            }
        }
    });
    keys
}
