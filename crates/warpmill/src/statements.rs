//! SQL's front door.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use exec::{Interrupt, Report};
use formats::input::Options;
use formats::output::{Destination, Format, Style};
use operators::on_gpu::Frame;
use sql::{Context, CopyTarget, Session, Statement};

use crate::files::TableFile;
use crate::read_options::set_option;
use crate::{Batches, Error, Input, Output, Resources, Result, Summary};

/// Statements of SQL, and the tables that they know by name. Their result is that of the last.
///
/// ```
/// use warpmill::{Format, Input, Output, Resources, Sql};
///
/// let sales = Input::new().reader("sales", "shop,total\n1,0.1\n2,7.25\n1,0.2\n".as_bytes());
/// let shops = Input::new().reader("shops", "shop,town\n1,Bonn\n2,Köln\n".as_bytes());
/// let query = "select town, sum(total) as total from sales join shops using (shop) group by town";
///
/// let mut csv = Vec::new();
/// let sql = Sql::new(query).table("sales", sales).table("shops", shops);
/// sql.write(&mut csv, &Output::new(Format::Csv), &Resources::new())?;
/// assert_eq!(csv, "town,total\nBonn,0.3\nKöln,7.25\n".as_bytes());
/// # Ok::<(), warpmill::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Sql {
    text: String,
    tables: Vec<(String, Input)>,
    folders: Vec<PathBuf>,
    options: Options,
}

impl Sql {
    /// One statement, or several with semicolons between them.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            tables: Vec::new(),
            folders: Vec::new(),
            options: Options::default(),
        }
    }

    /// Gives an input a name.
    pub fn table(mut self, name: impl Into<String>, input: Input) -> Self {
        self.tables.push((name.into(), input));
        self
    }

    /// Makes a table of each data file and each folder in a folder. Its name ends at the first point.
    pub fn tables(mut self, folder: impl AsRef<Path>) -> Self {
        self.folders.push(folder.as_ref().into());
        self
    }

    /// Reads those tables, and the files that the statements name, with the options of this input.
    pub fn read_like(mut self, input: &Input) -> Self {
        self.options = input.options.clone();
        self
    }

    /// Runs the statements and writes the result, in large pieces, so `out` needs no buffer. After an
    /// error, `out` may hold the start of the result.
    pub fn write(
        self,
        mut out: impl Write + Send,
        output: &Output,
        resources: &Resources,
    ) -> Result<Summary> {
        self.run(None, resources, Destination::Bytes(&mut out, &output.style()))
            .map(Summary)
            .map_err(Error)
    }

    /// Runs the statements, and gives the result as Arrow batches.
    pub fn batches(self, resources: &Resources) -> Result<Batches> {
        let resources = resources.clone();
        Batches::start(move |destination| self.run(None, &resources, destination))
    }

    /// Runs the statements in a session, or else in a new one.
    pub(crate) fn run(
        self,
        session: Option<Session>,
        resources: &Resources,
        destination: Destination<'_>,
    ) -> column::Result<Report> {
        let statements = Statement::parse_all(&self.text)?;
        let mut session = session.unwrap_or_else(|| Session::new(Options::default(), set_option));
        session.read_with(self.options);
        for folder in &self.folders {
            session.define_folder(folder)?;
        }
        for (name, input) in self.tables {
            session.define_input(&name, input.origins, input.options);
        }
        let resources = &resources.with_counted_threads();
        let interrupt = Interrupt::default();
        Ok(run_script(&mut session, &statements, resources, &interrupt, destination, false)?.1)
    }
}

/// Runs statements, of which only the last may give rows. If it gives none, the result has no columns. If the
/// rows `may_stay` on the GPU and can, it gives them, and the `destination` gets none.
pub fn run_script(
    session: &mut Session,
    statements: &[Statement],
    resources: &Resources,
    interrupt: &Interrupt,
    destination: Destination<'_>,
    may_stay: bool,
) -> column::Result<(Option<Frame>, Report)> {
    let usage = |cause: &str| Err(column::Error::Usage(cause.into()));
    let Some((last, earlier)) = statements.split_last() else {
        return usage("the query has no statement");
    };
    if earlier.iter().any(Statement::has_rows) {
        return usage("only the last statement may give rows; `copy … to` writes others to files");
    }
    let mut report = Report::default();
    for statement in earlier {
        report.add(run_without_rows(session, statement, resources, interrupt)?);
    }
    if last.has_rows() {
        let context =
            Context { new_job: &|| resources.job(), interrupt: interrupt.clone(), output: None };
        let (frame, own) = match may_stay {
            true => session.keep(last, &context, destination)?,
            false => (None, session.run(last, &context, destination)?),
        };
        report.add(own);
        return Ok((frame, report));
    }
    report.add(run_without_rows(session, last, resources, interrupt)?);
    if let Destination::Batches(send) = destination {
        send(RecordBatch::new_empty(Arc::new(Schema::empty())))
            .map_err(column::Error::io("the result"))?;
    }
    Ok((None, report))
}

/// Runs a statement that gives its caller no rows.
pub fn run_without_rows(
    session: &mut Session,
    statement: &Statement,
    resources: &Resources,
    interrupt: &Interrupt,
) -> column::Result<Report> {
    let target = statement.copy_target();
    let context = Context {
        new_job: &|| resources.job(),
        interrupt: interrupt.clone(),
        output: target.map(|target| target.path.as_path()),
    };
    let Some(CopyTarget { path, format, compression }) = target.cloned() else {
        let unused = Style::new(Format::JsonLines);
        return session.run(statement, &context, Destination::Bytes(&mut io::sink(), &unused));
    };
    let file = TableFile { path, format, compression };
    file.write(&resources.job(), |destination| session.run(statement, &context, destination))
}
