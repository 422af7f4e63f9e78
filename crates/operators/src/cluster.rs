//! Has other machines run the pipelines that scan large files. Each gets the same [`Scan`] and a portion of
//! the files, and the batches that come back are those that one machine would have made.

use std::io;
use std::path::{self, Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use column::{Error, Result};
use formats::input::{Options, Origin};
use serde::{Deserialize, Serialize};

use crate::{Plan, Summary, aggregate, rows};

/// Machines that see the same files.
pub trait Cluster: Send + Sync {
    /// Whether files of so many bytes are worth dividing.
    fn divides(&self, bytes: u64) -> bool;
    /// Runs a scan, and gives `send` its batches in order. The first has no rows.
    fn run(&self, scan: &Scan, send: &mut dyn FnMut(RecordBatch) -> io::Result<()>) -> Result<()>;
}

/// A pipeline of SQL over files, in a form that can travel.
#[derive(Serialize, Deserialize)]
pub struct Scan {
    /// Its files. They travel with the portions.
    #[serde(skip)]
    pub paths: Vec<PathBuf>,
    /// The most rows that it gives.
    pub limit: Option<usize>,
    options: Options,
    /// Those of the options, as Arrow writes them.
    stored_types: Vec<(String, String)>,
    clauses: Clauses,
}

#[derive(Serialize, Deserialize)]
enum Clauses {
    Rows(Box<rows::Parsed>),
    Groups(Box<aggregate::Parsed>),
}

/// What a machine does with its portion.
pub enum Work {
    /// It gives rows, which follow those of the portion before.
    Rows(rows::Query),
    /// It gives groups, which merge.
    Groups(aggregate::Query),
}

/// How many `key=value` folders a path may have.
fn keys_in(path: &Path) -> usize {
    path.to_string_lossy().matches('=').count()
}

impl Scan {
    /// The scan that a plan is, if the cluster should run it.
    pub(crate) fn of_plan(plan: &Plan, cluster: &dyn Cluster) -> Option<Self> {
        let (before, limit, clauses) = match plan {
            Plan::Rows(before, rows::Query { parsed: Some(parsed), top: None, limit, .. }) => {
                (before, *limit, Clauses::Rows(parsed.clone()))
            }
            Plan::Summary(before, Summary::Aggregate(query)) => {
                (before, query.limit, Clauses::Groups(query.parsed.clone()?))
            }
            _ => return None,
        };
        let Plan::Read(origins, options) = &**before else { return None };
        if !cluster.divides(Origin::total_size(origins).ok()??) {
            return None;
        }
        let mut paths = Vec::new();
        for origin in origins {
            let Origin::Path(path) = origin else { return None };
            // Another machine has another working folder, whose name must not show in a column.
            let absolute = path::absolute(path).ok()?;
            let would_show = options.filename.is_some() || keys_in(&absolute) != keys_in(path);
            if path.is_relative() && would_show {
                return None;
            }
            paths.push(absolute);
        }
        let stored_types = options.stored_types.iter();
        let stored_types =
            stored_types.map(|(name, own)| (name.clone(), own.to_string())).collect();
        Some(Self { paths, limit, options: options.clone(), stored_types, clauses })
    }

    /// Whether its work is [`Work::Groups`].
    pub fn has_groups(&self) -> bool {
        matches!(self.clauses, Clauses::Groups(_))
    }

    /// Its bytes, which only this version reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("its lists have lengths")
    }

    /// The work and the options of the scan that has these bytes.
    pub fn unpack(bytes: &[u8]) -> Result<(Work, Options)> {
        let unreadable = |cause: String| Error::Usage(format!("a scan cannot be read: {cause}"));
        let Self { limit, mut options, stored_types, clauses, .. } =
            postcard::from_bytes(bytes).map_err(|error| unreadable(error.to_string()))?;
        for (name, text) in stored_types {
            let data_type =
                text.parse::<DataType>().map_err(|error| unreadable(error.to_string()))?;
            options.stored_types.push((name, data_type));
        }
        let work = match clauses {
            Clauses::Rows(parsed) => {
                Work::Rows(rows::Query { parsed: Some(parsed), limit, ..Default::default() })
            }
            Clauses::Groups(parsed) => {
                let parsed = Some(parsed);
                Work::Groups(aggregate::Query { parsed, limit, ..Default::default() })
            }
        };
        Ok((work, options))
    }
}
