//! A trained forest, and the work on it. The types that come in are those of the package's `_forest`.

pub mod examples;
mod parameters;
pub mod rows;

use std::sync::Arc;

use exec::{Interrupt, Job, Report, thread_pool};
use forest::{AnyMatrix, Devices, Explainer, Nodes, Predictor};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use rayon::prelude::*;
use warpmill::internal::job_of;

use crate::jobs::{Told, told};
use crate::keywords::Keywords;
use crate::request::Resources;
use crate::{errors, waiting};
use examples::{Column, Examples};
use parameters::Parameters;
use rows::Rows;

/// How many rows are predicted between two looks for Ctrl-C.
const BATCH_ROWS: usize = 1 << 18;
/// So many walks down a tree are worth a thread.
const THREAD_WALKS: usize = 1 << 12;

/// Runs work on a pool of at most so many threads, until it ends or Ctrl-C.
fn run<R: Send + 'static>(
    py: Python<'_>,
    resources: Resources,
    most_threads: usize,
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
    let device = if devices.is_on_gpu() { "GPU" } else { "CPU" };
    let mut account = vec![format!("{what} the trees on the {device}")];
    account.extend(devices.cpu_only().map(|cause| Keywords::default().respell(&cause)));
    let mut report = Report::default();
    devices.report(&mut report);
    let (notices, _) = told(&report, &Keywords::default());
    (notices, account)
}

/// The predictions of the rows that some tree's sample lacks, without their zeros.
#[derive(Default)]
struct OutOfBag {
    rows: Vec<usize>,
    /// Where each row's numbers start, and then where the last one's end.
    starts: Vec<usize>,
    /// Each number's place in its prediction.
    places: Vec<u32>,
    numbers: Vec<f64>,
}

#[pyclass(frozen, module = "warpmill._native")]
pub struct Model(Arc<forest::Model>);

impl Model {
    /// How many threads a walk of each row down each tree is worth.
    fn threads_for(&self, rows: &Rows) -> usize {
        rows.matrix(self.0.features.len()).rows() * self.0.forest.trees().len() / THREAD_WALKS + 1
    }

    /// The results of `apply` on each batch of rows in turn.
    fn apply<T: Send + numpy::Element + 'static>(
        &self,
        py: Python<'_>,
        rows: Rows,
        resources: Resources,
        most_threads: usize,
        apply: impl Fn(&mut Predictor<'_, '_>, AnyMatrix<'_>) -> column::Result<Vec<T>> + Send + 'static,
    ) -> PyResult<(Py<PyArray1<T>>, Told)> {
        let model = self.0.clone();
        let (results, told) = run(py, resources, most_threads, move |job, interrupt| {
            rows.refuse_infinities()?;
            let mut devices = Devices::new(job)?;
            devices.interrupt = Some(interrupt);
            let mut predictor = Predictor::new(&mut devices, &model.forest);
            let mut results = Vec::new();
            for batch in rows.matrix(model.features.len()).chunks(BATCH_ROWS) {
                interrupt.check()?;
                results.append(&mut apply(&mut predictor, batch)?);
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
        run(py, resources, usize::MAX, move |job, interrupt| {
            let mut devices = Devices::new(job)?;
            devices.interrupt = Some(interrupt);
            let forest =
                devices.grow(&examples.data()?, &parameters, numbers.0..numbers.1, &|_| ())?;
            let features = examples.features.into_iter().map(Column::into_feature).collect();
            let outputs = examples.outputs.into_iter();
            let mut further =
                Vec::from_iter(outputs.map(|one| (one.column.into_feature(), one.classes)));
            let (target, classes) = further.remove(0);
            let model =
                forest::Model { target, classes, further, features, forest, notes: Vec::new() };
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
        run(py, resources, usize::MAX, move |_, _| {
            let models = files.iter().map(|file| forest::Model::read(&name, &mut &file[..]));
            Ok(Self(models.reduce(|all, next| all?.join(next?)).expect("there is a file")?.into()))
        })
    }

    /// The bytes of its file.
    fn write(&self, py: Python<'_>, resources: Resources) -> PyResult<Vec<u8>> {
        let model = self.0.clone();
        let mut file = Vec::new();
        Ok(run(py, resources, usize::MAX, move |_, _| Ok(model.write(&mut file).map(|()| file)))??)
    }

    /// Each row's value, or the probability of each of its classes.
    fn predict(
        &self,
        py: Python<'_>,
        rows: Rows,
        resources: Resources,
    ) -> PyResult<(Py<PyArray1<f64>>, Told)> {
        let threads = self.threads_for(&rows);
        self.apply(py, rows, resources, threads, |predictor, matrix| predictor.predict(matrix))
    }

    /// Each row's leaf in each tree, by its number among the leaves or among all nodes.
    fn leaves(
        &self,
        py: Python<'_>,
        rows: Rows,
        as_nodes: bool,
        resources: Resources,
    ) -> PyResult<(Py<PyArray1<u32>>, Told)> {
        let model = self.0.clone();
        let threads = self.threads_for(&rows);
        self.apply(py, rows, resources, threads, move |predictor, matrix| {
            let mut leaves = predictor.leaves(matrix)?;
            if as_nodes {
                let trees = model.forest.trees();
                let nodes = Vec::from_par_iter(trees.par_iter().map(|tree| tree.leaf_nodes()));
                leaves.par_chunks_mut(trees.len()).for_each(|row| {
                    for (leaf, nodes) in row.iter_mut().zip(&nodes) {
                        *leaf = nodes[*leaf as usize];
                    }
                });
            }
            Ok(leaves)
        })
    }

    /// Each row's quantiles.
    fn quantiles(
        &self,
        py: Python<'_>,
        rows: Rows,
        fractions: Vec<f64>,
        resources: Resources,
    ) -> PyResult<(Py<PyArray1<f64>>, Told)> {
        self.0.forest.check_quantiles(&fractions).map_err(errors::of_job)?;
        let model = self.0.clone();
        let threads = self.threads_for(&rows);
        self.apply(py, rows, resources, threads, move |predictor, matrix| {
            model.forest.quantiles(&predictor.leaves(matrix)?, &fractions)
        })
    }

    /// For each row and feature, its part in each number of the prediction.
    fn shapley(
        &self,
        py: Python<'_>,
        rows: Rows,
        resources: Resources,
    ) -> PyResult<(Py<PyArray1<f64>>, Told)> {
        let model = self.0.clone();
        self.apply(py, rows, resources, usize::MAX, move |predictor, matrix| {
            predictor.explain(&Explainer::new(&model.forest)?, matrix)
        })
    }

    /// The prediction to which those add.
    fn base(&self, py: Python<'_>, resources: Resources) -> PyResult<Vec<f64>> {
        let model = self.0.clone();
        run(py, resources, usize::MAX, move |_, _| Ok(Explainer::new(&model.forest)?.base()))
    }

    /// The fields of an [`OutOfBag`], and a notice if it lacks some rows.
    fn out_of_bag<'py>(
        &self,
        py: Python<'py>,
        examples: Examples,
        resources: Resources,
    ) -> PyResult<([Bound<'py, PyAny>; 4], Option<String>)> {
        let model = self.0.clone();
        let (found, notice) = run(py, resources, usize::MAX, move |_, _| {
            let mut found = OutOfBag { starts: vec![0], ..OutOfBag::default() };
            let notice = model.forest.out_of_bag(&examples.data()?, |row, prediction| {
                for (place, &number) in (0..).zip(prediction).filter(|(_, number)| **number != 0.0)
                {
                    found.places.push(place);
                    found.numbers.push(number);
                }
                found.rows.push(row);
                found.starts.push(found.numbers.len());
            })?;
            Ok((found, notice))
        })?;
        let fields = [
            PyArray1::from_vec(py, found.rows).into_any(),
            PyArray1::from_vec(py, found.starts).into_any(),
            PyArray1::from_vec(py, found.places).into_any(),
            PyArray1::from_vec(py, found.numbers).into_any(),
        ];
        Ok((fields, notice.map(|notice| Keywords::default().respell(&notice))))
    }

    /// The rows that were drawn for each tree. Of the examples only the targets and weights count.
    fn samples<'py>(
        &self,
        py: Python<'py>,
        examples: Examples,
        resources: Resources,
    ) -> PyResult<Vec<Bound<'py, PyArray1<i32>>>> {
        let model = self.0.clone();
        let draw = move |_: &Job, _: &Interrupt| model.forest.samples(&examples.data()?);
        let samples = run(py, resources, usize::MAX, draw)?;
        Ok(samples.into_iter().map(|rows| PyArray1::from_vec(py, rows)).collect())
    }

    /// The nodes of the tree at this place, under the names of scikit-learn's fields.
    fn nodes<'py>(&self, py: Python<'py>, place: usize) -> PyResult<Bound<'py, PyDict>> {
        let nodes: Nodes = py.detach(|| self.0.nodes(place)).map_err(errors::of_job)?;
        let fields = PyDict::new(py);
        fields.set_item("left_child", PyArray1::from_vec(py, nodes.left))?;
        fields.set_item("right_child", PyArray1::from_vec(py, nodes.right))?;
        fields.set_item("feature", PyArray1::from_vec(py, nodes.features))?;
        fields.set_item("threshold", PyArray1::from_vec(py, nodes.thresholds))?;
        fields.set_item("missing_go_to_left", PyArray1::from_vec(py, nodes.missing_left))?;
        fields.set_item("n_node_samples", PyArray1::from_vec(py, nodes.rows))?;
        fields.set_item("weighted_n_node_samples", PyArray1::from_vec(py, nodes.weights))?;
        fields.set_item("impurity", PyArray1::from_vec(py, nodes.impurities))?;
        fields.set_item("values", PyArray1::from_vec(py, nodes.values))?;
        Ok(fields)
    }

    /// The number and the depth of the tree at this place.
    fn tree(&self, place: usize) -> (u64, usize) {
        let tree = &self.0.forest.trees()[place];
        (tree.number(), tree.depth())
    }

    fn has_statistics(&self) -> bool {
        self.0.forest.has_statistics()
    }

    fn float32_notice(&self) -> Option<String> {
        self.0.float32_notice()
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

    /// Each output's column, and the labels of its classes.
    fn outputs(&self) -> Vec<(Column, Vec<String>)> {
        let mut outputs = vec![(Column::of(&self.0.target), self.0.classes.clone())];
        outputs.extend(
            self.0.further.iter().map(|(column, labels)| (Column::of(column), labels.clone())),
        );
        outputs
    }

    /// How many trees it has, and the number after that of its last.
    fn trees(&self) -> (usize, u64) {
        (self.0.forest.trees().len(), self.0.forest.next_number())
    }
}
