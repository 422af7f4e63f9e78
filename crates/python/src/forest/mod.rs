//! A trained forest, and the work on it. The types that come in are those of `_forest.py`.

mod parameters;

use std::sync::Arc;

use column::Kind;
use exec::{Interrupt, Job, Report, thread_pool};
use forest::{Data, Devices, Feature, Matrix, Nature, OutOfBag, Targets};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use warpmill::internal::job_of;

use crate::array::Array;
use crate::jobs::{Told, told};
use crate::keywords::Keywords;
use crate::request::Resources;
use crate::{errors, waiting};
use parameters::Parameters;

/// How many rows are predicted between two looks for Ctrl-C.
const BATCH_ROWS: usize = 1 << 18;
/// So many walks down a tree are worth a thread.
const THREAD_WALKS: usize = 1 << 12;

fn type_name(kind: Kind) -> &'static str {
    if kind == Kind::Utc { "timestamp[UTC]" } else { kind.name() }
}

/// A column's name, the name of its type, and its categories if that is text.
#[derive(FromPyObject, IntoPyObject)]
pub struct Column(String, String, Vec<String>);

impl Column {
    fn of(feature: &Feature) -> Self {
        let categories = if let Nature::Categories(texts) = &feature.nature {
            texts.clone()
        } else {
            Vec::new()
        };
        Self(feature.name.clone(), type_name(feature.kind()).into(), categories)
    }

    fn into_feature(self) -> Feature {
        use Kind::*;
        let mut kinds = [Bool, Integer, Float, Date, Timestamp, Utc].into_iter();
        let kind = kinds.find(|&kind| type_name(kind) == self.1);
        Feature {
            name: self.0,
            expression: None,
            nature: kind.map_or(Nature::Categories(self.2), Nature::Typed),
        }
    }
}

/// Rows of float32 features, with targets that are uint32 classes or else float64.
#[derive(FromPyObject)]
pub struct Examples {
    features: Vec<Column>,
    target: Column,
    classes: Vec<String>,
    values: Py<Array>,
    targets: Py<Array>,
    weights: Option<Py<Array>>,
}

impl Examples {
    fn data(&self) -> column::Result<Data> {
        let matrix = Matrix { values: self.values.get().as_slice(), features: self.features.len() };
        let targets = match self.classes.is_empty() {
            true => Targets::Values(self.targets.get().as_slice()),
            false => Targets::Classes(self.targets.get().as_slice(), &self.classes),
        };
        Data::new(
            matrix,
            targets,
            self.weights.as_ref().map(|weights| weights.get().as_slice()),
            None,
        )
    }
}

/// Runs work on a pool of at most so many threads, until it ends or Ctrl-C.
fn run<R: Send + 'static>(
    py: Python<'_>,
    (resources, most_threads): (Resources, usize),
    work: impl FnOnce(&Job, &Interrupt) -> column::Result<R> + Send + 'static,
) -> PyResult<R> {
    let resources = resources.get()?;
    let outcome = waiting::run(py, move |interrupt| {
        let job = job_of(&resources);
        thread_pool(job.threads.min(most_threads))?.install(|| work(&job, &interrupt))
    });
    outcome?.map_err(errors::of_job)
}

/// The devices' notices, and which device did what.
fn told_by(devices: Devices<'_>, what: &str) -> Told {
    let (device, mut report) = (if devices.is_on_gpu() { "GPU" } else { "CPU" }, Report::default());
    devices.report(&mut report);
    let (notices, _) = told(&report, &Keywords::default());
    (notices, vec![format!("{what} the trees on the {device}")])
}

#[pyclass(frozen, module = "warpmill._native")]
pub struct Model(Arc<forest::Model>);

impl Model {
    /// The results of `apply` on each batch of rows in turn.
    fn apply<T: Send + numpy::Element + 'static>(
        &self,
        py: Python<'_>,
        (values, resources): (Py<Array>, Resources),
        apply: fn(&mut forest::Predictor<'_, '_>, Matrix<'_>) -> column::Result<Vec<T>>,
    ) -> PyResult<(Py<PyArray1<T>>, Told)> {
        let (model, features) = (self.0.clone(), self.0.features.len());
        let walks = values.get().extent().count / features * model.forest.trees().len();
        let (results, told) =
            run(py, (resources, walks / THREAD_WALKS + 1), move |job, interrupt| {
                let (mut devices, mut results) = (Devices::new(job)?, Vec::new());
                let mut predictor = devices.predictor(&model.forest);
                for values in values.get().as_slice().chunks(BATCH_ROWS * features) {
                    interrupt.check()?;
                    results.append(&mut apply(&mut predictor, Matrix { values, features })?);
                }
                drop(predictor);
                Ok((results, told_by(devices, "applied")))
            })?;
        Ok((PyArray1::from_vec(py, results).unbind(), told))
    }
}

#[pymethods]
impl Model {
    /// Grows the trees from one number up to another.
    #[staticmethod]
    fn grow(
        py: Python<'_>,
        examples: Examples,
        parameters: Parameters,
        numbers: (u64, u64),
        resources: Resources,
    ) -> PyResult<(Self, Told)> {
        let parameters = forest::Parameters::try_from(parameters)?;
        run(py, (resources, usize::MAX), move |job, interrupt| {
            let mut devices = Devices::new(job)?;
            devices.interrupt = Some(interrupt);
            let forest =
                devices.grow((&examples.data()?, &parameters), numbers.0..numbers.1, &|_| ())?;
            let Examples { features, target, classes, .. } = examples;
            let (features, target) =
                (features.into_iter().map(Column::into_feature).collect(), target.into_feature());
            let model = forest::Model { target, classes, features, forest, notes: Vec::new() };
            Ok((Self(model.into()), told_by(devices, "grew")))
        })
    }

    /// The model that has the trees of both.
    fn join(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        let joined = py.detach(|| forest::Model::join((*self.0).clone(), (*other.0).clone()));
        Ok(Self(joined.map_err(errors::of_job)?.into()))
    }

    /// The model that has the trees of all these files, which messages call `name`.
    #[staticmethod]
    fn read(
        py: Python<'_>,
        name: String,
        files: Vec<PyBackedBytes>,
        resources: Resources,
    ) -> PyResult<Self> {
        run(py, (resources, usize::MAX), move |_, _| {
            let models = files.iter().map(|file| forest::Model::read(&name, &mut &file[..]));
            Ok(Self(models.reduce(|all, next| all?.join(next?)).expect("there is a file")?.into()))
        })
    }

    /// The bytes of its file.
    fn write(&self, py: Python<'_>, resources: Resources) -> PyResult<Vec<u8>> {
        let (model, mut file) = (self.0.clone(), Vec::new());
        Ok(run(py, (resources, usize::MAX), move |_, _| {
            Ok(model.write(&mut file).map(|()| file))
        })??)
    }

    /// Each row's value, or the probability of each of its classes.
    fn predict(
        &self,
        py: Python<'_>,
        values: Py<Array>,
        resources: Resources,
    ) -> PyResult<(Py<PyArray1<f64>>, Told)> {
        self.apply(py, (values, resources), |predictor, matrix| predictor.predict(matrix))
    }

    /// Each row's leaf in each tree.
    fn leaves(
        &self,
        py: Python<'_>,
        values: Py<Array>,
        resources: Resources,
    ) -> PyResult<(Py<PyArray1<u32>>, Told)> {
        self.apply(py, (values, resources), |predictor, matrix| predictor.leaves(matrix))
    }

    /// The target and then the prediction of each example that some tree's sample lacks, and a notice
    /// if there are others.
    fn out_of_bag<'py>(
        &self,
        py: Python<'py>,
        examples: Examples,
        resources: Resources,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, Option<String>)> {
        let model = self.0.clone();
        let OutOfBag { outcomes, notice } = run(py, (resources, usize::MAX), move |_, _| {
            model.forest.out_of_bag(&examples.data()?)
        })?;
        let pairs = outcomes.into_iter().flat_map(<[f64; 2]>::from);
        let notice = notice.map(|notice| Keywords::default().respell(&notice));
        Ok((PyArray1::from_iter(py, pairs), notice))
    }

    fn importances<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_vec(py, self.0.forest.importances())
    }

    fn parameters(&self) -> Parameters {
        self.0.forest.parameters().clone().into()
    }

    fn features(&self) -> Vec<Column> {
        self.0.features.iter().map(Column::of).collect()
    }

    fn target(&self) -> Column {
        Column::of(&self.0.target)
    }

    fn classes(&self) -> Vec<String> {
        self.0.classes.clone()
    }

    /// How many trees it has, and the number after that of its last.
    fn trees(&self) -> (usize, u64) {
        (self.0.forest.trees().len(), self.0.forest.next_number())
    }
}
