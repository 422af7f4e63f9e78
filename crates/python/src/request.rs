//! What a call asks for. Each type is read from the one of its name in `_request.py`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use formats::input::{Options, Origin};
use operators::aggregate::{self, ranks};
use operators::rows;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmill::{Device, internal};

use crate::errors;
use crate::reading::{Reading, parsed};
use crate::table::Table;

#[derive(FromPyObject)]
enum Place {
    /// A file, a folder or a pattern.
    Path(PathBuf),
    /// A name for messages, a regular file, and where the source starts and ends in it.
    Open(String, RawFd, u64, u64),
    Table(Py<Table>),
}

#[derive(FromPyObject)]
pub struct Input {
    places: Vec<Place>,
    reading: Reading,
    kept_text: Option<TextStore>,
}

#[derive(FromPyObject)]
struct TextStore {
    native: Py<KeptText>,
}

/// The text that the surveys of a shared job have decoded in this process.
#[pyclass(frozen, module = "warpmill._native")]
pub struct KeptText(formats::input::KeptText);

#[pymethods]
impl KeptText {
    #[new]
    fn new(resources: Resources) -> PyResult<Self> {
        Ok(Self(formats::input::KeptText::new(&internal::job_of(&resources.get()?).memory)))
    }

    /// Whether it has the input at this place.
    fn has(&self, input: usize) -> bool {
        self.0.has(input)
    }
}

fn files_at(py: Python<'_>, path: &Path) -> PyResult<Vec<PathBuf>> {
    py.detach(|| formats::input::discover(path)).map_err(errors::of_job)
}

/// The files that a path stands for.
#[pyfunction]
pub fn discover(py: Python<'_>, path: PathBuf) -> PyResult<Vec<OsString>> {
    Ok(files_at(py, &path)?.into_iter().map(PathBuf::into_os_string).collect())
}

impl Input {
    /// What a job reads and how. That needs nothing more of the caller.
    pub fn open(self, py: Python<'_>) -> PyResult<(Vec<Origin>, Options)> {
        let mut options = self.reading.options()?;
        if let Some(kept) = self.kept_text {
            options.kept_text = kept.native.get().0.clone();
        }
        // Many sources may lie in one file, and must not take a descriptor each.
        let mut files = HashMap::new();
        let mut origins = Vec::new();
        for place in self.places {
            match place {
                Place::Path(path) => {
                    origins.extend(files_at(py, &path)?.into_iter().map(Origin::Path));
                }
                Place::Table(table) => {
                    origins.push(table.get().origin("the table").map_err(errors::of_job)?);
                }
                Place::Open(name, descriptor, start, end) => {
                    if let Entry::Vacant(entry) = files.entry(descriptor) {
                        // SAFETY: the caller keeps the file open during the call.
                        let borrowed = unsafe { BorrowedFd::borrow_raw(descriptor) };
                        entry.insert(Arc::new(File::from(borrowed.try_clone_to_owned()?)));
                    }
                    origins.push(Origin::Open(name, files[&descriptor].clone(), start..end));
                }
            }
        }
        Ok((origins, options))
    }
}

#[derive(FromPyObject, Clone, PartialEq)]
pub struct Resources {
    device: String,
    threads: usize,
    memory: Option<String>,
    temp_dir: Option<PathBuf>,
    gpu_memory: Option<String>,
}

impl Resources {
    pub fn get(&self) -> PyResult<warpmill::Resources> {
        let device: Device = self.device.parse().map_err(errors::of_library)?;
        let mut resources = warpmill::Resources::new().device(device).threads(self.threads);
        if let Some(size) = &self.memory {
            resources = resources.memory(parsed("memory", size, internal::size)?);
        }
        if let Some(folder) = &self.temp_dir {
            resources = resources.temp_dir(folder);
        }
        if let Some(size) = &self.gpu_memory {
            resources = resources.gpu_memory(parsed("gpu_memory", size, internal::size)?);
        }
        Ok(resources)
    }
}

/// Which rows and columns a result has.
#[derive(FromPyObject)]
pub struct Choice {
    pub filter: Option<String>,
    pub limit: Option<usize>,
    pub select: Option<String>,
    pub exclude: Option<String>,
}

#[derive(FromPyObject)]
pub struct Grouping {
    keys: Option<String>,
    aggregates: String,
    having: Option<String>,
    sort: Option<String>,
    choice: Choice,
}

impl From<Grouping> for aggregate::Query {
    fn from(Grouping { keys, aggregates, having, sort, choice }: Grouping) -> Self {
        let Choice { filter, limit, select, exclude } = choice;
        Self { keys, aggregates, filter, having, sort, limit, select, exclude, ..Self::default() }
    }
}

#[derive(FromPyObject)]
pub struct Explosion {
    column: String,
    separator: Option<String>,
    into: Option<String>,
    index: Option<String>,
    keep_empty: bool,
}

#[derive(FromPyObject)]
pub struct Top {
    column: String,
    rows: usize,
    smallest: bool,
    by: Option<String>,
}

#[derive(FromPyObject)]
pub struct Conversion {
    choice: Choice,
    explosion: Option<Explosion>,
    top: Option<Top>,
}

impl From<Conversion> for rows::Query {
    fn from(Conversion { choice, explosion, top }: Conversion) -> Self {
        let Choice { filter, limit, select, exclude } = choice;
        let list = explosion.map(|Explosion { column, separator, into, index, keep_empty }| {
            operators::List { column, separator, into, index, keep_empty }
        });
        let top = top.map(|Top { column, rows, smallest, by }| operators::Top {
            column,
            rows,
            smallest,
            by,
        });
        Self { list, top, filter, limit, select, exclude, ..Self::default() }
    }
}

#[derive(FromPyObject)]
pub struct Quantiles {
    column: String,
    fractions: Vec<f64>,
    method: String,
    filter: Option<String>,
}

impl Quantiles {
    pub fn query(self) -> PyResult<ranks::Query> {
        use column::rank::Fraction;
        use column::rank::Rank;
        let Self { column, fractions, method, filter } = self;
        let method = method.parse().map_err(PyValueError::new_err)?;
        let rank = |p| Fraction::new(p).map(|p| Rank::Quantile(p, method)).map_err(errors::of_job);
        let ranks: Vec<_> = fractions.into_iter().map(rank).collect::<PyResult<_>>()?;
        match ranks.is_empty() {
            true => Err(PyValueError::new_err("no P is given")),
            false => Ok(ranks::Query { column, ranks, filter, ..Default::default() }),
        }
    }
}
