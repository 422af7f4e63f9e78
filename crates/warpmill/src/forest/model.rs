//! A trained forest, and its file.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;

use exec::{Report, thread_pool};

use super::table_of;
use crate::{Error, Output, Resources, Result, Table};

/// A forest, with the names, types and categories of its columns. Clones share their trees.
#[derive(Clone)]
pub struct Model(pub(super) Arc<forest::Model>);

fn failed(file: &str) -> impl Fn(std::io::Error) -> Error {
    move |error| Error(column::Error::Io { file: file.into(), error })
}

impl Model {
    /// Reads a model file. One that is damaged, cut short or newer is refused with the reason.
    pub fn load(path: impl AsRef<Path>, resources: &Resources) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        Self::read(&name, BufReader::new(File::open(path).map_err(failed(&name))?), resources)
    }

    /// The same for any reader, which messages call `name`.
    pub fn read(name: &str, mut reader: impl Read + Send, resources: &Resources) -> Result<Self> {
        let pool = thread_pool(resources.thread_count()).map_err(Error)?;
        pool.install(|| forest::Model::read(name, &mut reader))
            .map(|model| Self(model.into()))
            .map_err(Error)
    }

    /// Writes its file, in large pieces, so `out` needs no buffer.
    pub fn write(&self, mut out: impl Write + Send, resources: &Resources) -> Result<()> {
        let pool = thread_pool(resources.thread_count()).map_err(Error)?;
        pool.install(|| self.0.write(&mut out)).map_err(failed("the model"))
    }

    /// The bytes of an ONNX file that makes the same predictions from a matrix of its features.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        self.0.to_onnx().map_err(Error)
    }

    /// What to tell whoever uses that file, if its float32 input cannot tell apart all that the model does.
    pub fn onnx_notice(&self) -> Option<String> {
        self.0.float32_notice()
    }

    /// The model that has the trees of both. They must have the same columns, seed and parameters,
    /// and no tree in common.
    pub fn join(self, other: Self) -> Result<Self> {
        let [own, other] = [self.0, other.0].map(Arc::unwrap_or_clone);
        own.join(other).map(|model| Self(model.into())).map_err(Error)
    }

    /// The labels of its classes, in order. A regression has none.
    pub fn classes(&self) -> &[String] {
        &self.0.classes
    }

    /// Each feature's name and its share of the fall in impurity, in the order of the features.
    pub fn importances(&self) -> Vec<(&str, f64)> {
        self.0
            .features
            .iter()
            .map(|feature| &*feature.name)
            .zip(self.0.forest.importances())
            .collect()
    }

    /// The columns `feature`, `type` and `importance`, the most important first. If they will be
    /// written as a [`crate::Format::Table`], the column `bar` draws them.
    pub fn feature_table(&self, output: &Output) -> Result<Table> {
        table_of(
            self.0.importances(output.style().format == formats::output::Format::Aligned),
            Report::default(),
        )
    }

    /// Its task, size and parameters, as the columns `property` and `value`.
    pub fn property_table(&self) -> Result<Table> {
        table_of(self.0.properties(), Report::default())
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = &self.0.target.name;
        let trees = self.0.forest.trees().len();
        out.debug_struct("Model")
            .field("target", target)
            .field("trees", &trees)
            .finish_non_exhaustive()
    }
}
