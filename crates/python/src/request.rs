//! What a call asks for. Each type is read from the one of its name in `_request.py`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};
use std::path::PathBuf;
use std::sync::Arc;

use exec::Interrupt;
use formats::input::{Options, Origin};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmill::{Device, internal};

use crate::errors;

#[derive(FromPyObject)]
enum Place {
    Path(PathBuf),
    /// A name for messages, a regular file, and where the source starts and ends in it.
    Open(String, RawFd, u64, u64),
}

#[derive(FromPyObject)]
pub struct Input {
    places: Vec<Place>,
    /// The command line's input flags.
    flags: Vec<String>,
}

/// An [`Input`] that needs nothing more of its caller.
pub struct Opened(pub Vec<Origin>, pub Options);

impl Input {
    pub fn open(self) -> PyResult<Opened> {
        // Many sources may lie in one file, and must not take a descriptor each.
        let mut files = HashMap::new();
        let mut origins = Vec::new();
        for place in self.places {
            match place {
                Place::Path(path) => origins.push(Origin::Path(path)),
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
        Ok(Opened(origins, internal::options(&self.flags).map_err(PyValueError::new_err)?))
    }
}

impl Opened {
    pub fn until(self, interrupt: Interrupt) -> (Vec<Origin>, Options) {
        (self.0, Options { interrupt, ..self.1 })
    }
}

#[derive(FromPyObject, Clone, PartialEq)]
pub struct Resources {
    device: String,
    threads: usize,
    gpu_memory: Option<String>,
}

impl Resources {
    pub fn get(&self) -> PyResult<warpmill::Resources> {
        let device: Device = self.device.parse().map_err(errors::of_library)?;
        let memory = self.gpu_memory.as_deref().map(internal::size).transpose();
        let resources = warpmill::Resources::new().device(device).threads(self.threads);
        let memory =
            memory.map_err(|cause| PyValueError::new_err(format!("gpu_memory: {cause}")))?;
        Ok(memory.into_iter().fold(resources, warpmill::Resources::gpu_memory))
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

impl From<Grouping> for groupby::Query {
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
pub struct Conversion {
    choice: Choice,
    explosion: Option<Explosion>,
}

impl From<Conversion> for convert::Query {
    fn from(Conversion { choice, explosion }: Conversion) -> Self {
        let Choice { filter, limit, select, exclude } = choice;
        let list = explosion.map(|Explosion { column, separator, into, index, keep_empty }| {
            convert::List { column, separator, into, index, keep_empty }
        });
        Self { list, filter, limit, select, exclude, ..Self::default() }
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
    pub fn query(self) -> PyResult<groupby::ranks::Query> {
        use column::rank::Fraction;
        use column::rank::Rank;
        let Self { column, fractions, method, filter } = self;
        let method = method.parse().map_err(PyValueError::new_err)?;
        let rank = |p| Fraction::new(p).map(|p| Rank::Quantile(p, method)).map_err(errors::of_job);
        let ranks: Vec<_> = fractions.into_iter().map(rank).collect::<PyResult<_>>()?;
        match ranks.is_empty() {
            true => Err(PyValueError::new_err("no P is given")),
            false => Ok(groupby::ranks::Query { column, ranks, filter, ..Default::default() }),
        }
    }
}
