//! A forest's columns and training rows as Python has them, in `_forest/columns.py` and `examples.py`.

use column::Kind;
use forest::{Data, Feature, Matrix, Nature, Targets, precision};
use pyo3::prelude::*;

use super::rows::Rows;
use crate::array::Array;

fn type_name(kind: Kind) -> &'static str {
    if kind == Kind::Utc { "timestamp[UTC]" } else { kind.name() }
}

fn kind_of(name: &str) -> Kind {
    use Kind::*;
    let mut kinds = [Bool, Integer, Float, Date, Timestamp, Utc].into_iter();
    kinds.find(|&kind| type_name(kind) == name).unwrap_or(Text)
}

/// A column's name, the name of its type, its categories, and the bytes of its int64 bounds.
#[derive(FromPyObject, IntoPyObject)]
pub struct Column(String, String, Vec<String>, Vec<u8>);

impl Column {
    pub fn of(feature: &Feature) -> Self {
        let bounds = bytemuck::cast_slice(feature.bounds()).into();
        let type_name = type_name(feature.kind()).into();
        Self(feature.name.clone(), type_name, feature.categories().into(), bounds)
    }

    pub fn into_feature(self) -> Feature {
        let Self(name, type_name, categories, bounds) = self;
        let nature = match kind_of(&type_name) {
            Kind::Text => Nature::Categories(categories),
            kind => Nature::with_bounds(kind, integers(&bounds)),
        };
        Feature { name, expression: None, nature }
    }
}

fn integers(bytes: &[u8]) -> Vec<i64> {
    bytes.as_chunks().0.iter().map(|&word| i64::from_ne_bytes(word)).collect()
}

/// The bounds that keep a column's int64 values apart, if it needs any, with the `earlier` ones.
#[pyfunction]
pub fn bounds(
    py: Python<'_>,
    values: Py<Array>,
    type_name: &str,
    earlier: &[u8],
) -> PyResult<Vec<u8>> {
    let values = values.get().as_slice().into();
    // A pool of its own, since the global one would not survive a fork.
    let pool = exec::thread_pool(1).map_err(crate::errors::of_job)?;
    let find = || precision::bounds(values, kind_of(type_name), &integers(earlier));
    Ok(bytemuck::cast_slice(&py.detach(|| pool.install(find))).into())
}

/// One output. Its targets are uint32 places among its classes, or float64 if it has none.
#[derive(FromPyObject)]
pub struct Output {
    pub column: Column,
    pub classes: Vec<String>,
    targets: Py<Array>,
}

impl Output {
    fn targets(&self) -> Targets<'_> {
        match self.classes.is_empty() {
            true => Targets::Values(self.targets.get().as_slice()),
            false => Targets::Classes(self.targets.get().as_slice(), &self.classes),
        }
    }
}

/// Rows of float32 features, with at least one output.
#[derive(FromPyObject)]
pub struct Examples {
    pub features: Vec<Column>,
    pub outputs: Vec<Output>,
    values: Rows,
    weights: Option<Py<Array>>,
}

impl Examples {
    pub fn data(&self) -> column::Result<Data> {
        let weights = self.weights.as_ref().map(|weights| weights.get().as_slice());
        let targets = self.outputs[0].targets();
        let mut data = match &self.values {
            Rows::OnGpu(rows) => Data::on_gpu(rows.get().0.clone(), targets, weights)?,
            Rows::OnHost(values) => {
                let matrix =
                    Matrix { values: values.get().as_slice(), features: self.features.len() };
                Data::new(matrix, targets, weights, None)?
            }
        };
        for output in &self.outputs[1..] {
            data.add_output(output.targets())?;
        }
        Ok(data)
    }
}
