//! Tables that stay on the GPU from one query to the next.

use std::fmt;
use std::io::{self, Write};

use formats::input::Options;
use formats::output::Destination;

use crate::read_options::set_option;
use crate::{Batches, Error, Format, Output, Resources, Result, Sql, Summary};

/// Keeps the GPU open, and on it the tables that `create table` makes. Threads may share it, and dropping it
/// frees its tables.
///
/// ```
/// use warpmill::{Format, Input, Output, Resources, Session, Sql};
///
/// let session = Session::new(&Resources::new())?;
/// let file = Input::new().reader("file", "town,total\nBonn,0.1\nKöln,7.25\nBonn,0.2\n".as_bytes());
/// session.execute(Sql::new("create table sales as from file").table("file", file))?;
///
/// let mut csv = Vec::new();
/// let query = Sql::new("select town, sum(total) as total from sales group by town");
/// session.write(query, &mut csv, &Output::new(Format::Csv))?;
/// assert_eq!(csv, "town,total\nBonn,0.3\nKöln,7.25\n".as_bytes());
/// # Ok::<(), warpmill::Error>(())
/// ```
pub struct Session {
    tables: sql::Session,
    resources: Resources,
}

impl Session {
    /// Opens the GPU that the resources name. With [`Device::Auto`](crate::Device::Auto) and no GPU, the
    /// tables lie in the host's memory. [`Resources::gpu_memory`] bounds the tables and the queries together.
    pub fn new(resources: &Resources) -> Result<Self> {
        let tables = sql::Session::new(Options::default(), set_option);
        tables.open_gpu(resources.job()).map_err(Error)?;
        Ok(Self { tables, resources: resources.with_counted_threads() })
    }

    /// Runs statements for the tables and files that they make.
    pub fn execute(&self, sql: Sql) -> Result<Summary> {
        self.write(sql, io::sink(), &Output::new(Format::Arrow))
    }

    /// As [`Sql::write`], with the session's tables too.
    pub fn write(&self, sql: Sql, mut out: impl Write + Send, output: &Output) -> Result<Summary> {
        let style = output.style();
        let destination = Destination::Bytes(&mut out, &style);
        sql.run(Some(self.tables.clone()), &self.resources, destination).map(Summary).map_err(Error)
    }

    /// As [`Sql::batches`], with the session's tables too.
    pub fn batches(&self, sql: Sql) -> Result<Batches> {
        let tables = self.tables.clone();
        let resources = self.resources.clone();
        Batches::start(move |destination| sql.run(Some(tables), &resources, destination))
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Session").field("resources", &self.resources).finish_non_exhaustive()
    }
}
