//! A job may open a Parquet file several times: to learn its names, to weigh it, and to scan it. Reading the
//! footer each time would be a good part of a short job.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::typed::Table;

/// The first Parquet file that was opened with some options. Clones share it, and the default keeps nothing.
#[derive(Clone, Default)]
pub struct KeptFooter(Option<Arc<OnceLock<NamedTable>>>);

type NamedTable = (PathBuf, Arc<dyn Table>);

impl KeptFooter {
    /// One that keeps a file, which is this one if it does.
    #[must_use]
    pub fn or_new(&self) -> Self {
        Self(Some(self.0.clone().unwrap_or_default()))
    }

    /// The table at a path, if that is the one.
    pub(super) fn get(&self, path: &Path) -> Option<Arc<dyn Table>> {
        let (own_path, table) = self.0.as_ref()?.get()?;
        (own_path == path).then(|| table.clone())
    }

    pub(super) fn keep(&self, path: &Path, table: &Arc<dyn Table>) {
        if let (Some(kept), Some(_)) = (&self.0, table.as_parquet()) {
            kept.get_or_init(|| (path.into(), table.clone()));
        }
    }
}

impl fmt::Debug for KeptFooter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("KeptFooter").finish_non_exhaustive()
    }
}
