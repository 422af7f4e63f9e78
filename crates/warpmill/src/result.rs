//! A job's result.

use std::fmt;
use std::io::Write;

use table::output::{self, Rows, Writer};
use table::{Exact, Spaces};

use crate::{Error, Output, Result};

/// The rows that a job gave.
pub struct Table(pub(crate) groupby::Answer);

/// One cell of a [`Table`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value.
    Missing,
    /// Text, as every key is.
    Text(&'a str),
    /// A count, or a sum or extreme of a column of integers.
    Integer(i128),
    /// The double nearest to any other result, or to an integer that does not fit 128 bits.
    Float(f64),
}

impl Table {
    /// The names of its columns.
    pub fn columns(&self) -> &[String] {
        self.0.names().all()
    }

    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.0.count()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One cell. Rows and columns count from 0.
    ///
    /// # Panics
    /// If there is no such row or column.
    pub fn value(&self, row: usize, column: usize) -> Value<'_> {
        match self.0.value(row, column) {
            output::Value::Missing => Value::Missing,
            output::Value::Text(text) => Value::Text(text),
            output::Value::Number(number) => match &number {
                Exact::Integer(whole) => {
                    whole.try_into().map_or(Value::Float(number.to_f64()), Value::Integer)
                }
                _ => Value::Float(number.to_f64()),
            },
        }
    }

    /// Writes it as text, in large pieces, so `out` needs no buffer.
    pub fn write(&self, mut out: impl Write, output: &Output) -> Result<()> {
        let writer = Writer::new(&output.0, self.0.names()).map_err(Error)?;
        let written = writer.write(&self.0, &self.0.pool, &mut out);
        written.map_err(|error| Error(table::Error::Io { file: "the output".into(), error }))
    }

    /// What the job's user should know, such as how many rows were left out.
    pub fn notices(&self) -> &[String] {
        &self.0.report.notices
    }

    /// Lines that tell the dialect, each device's share of the work and each phase's time. They
    /// are for people, and their words may change.
    pub fn account(&self) -> Vec<String> {
        let report = &self.0.report;
        let mut lines = Vec::from_iter(report.dialect.map(|dialect| {
            let byte = |byte: Option<u8>| {
                byte.map_or("none".into(), |byte| format!("'{}'", byte.escape_ascii()))
            };
            let spaces = match dialect.spaces {
                Spaces::Kept => "kept",
                Spaces::Leading => "dropped after delimiters",
                Spaces::Both => "dropped around cells",
            };
            let [delimiter, quote, comment] =
                [Some(dialect.delimiter), dialect.quote, dialect.comment].map(byte);
            let quote = quote.replace("\\\"", "\"");
            format!(
                "dialect: delimiter {delimiter}, quote {quote}, comment {comment}, spaces {spaces}"
            )
        }));
        let total = (report.cpu_bytes + report.gpu_bytes).max(1) as f64;
        let share = |bytes: u64| format!("{bytes} bytes ({:.1}%)", 100.0 * bytes as f64 / total);
        let (threads, vectors) = (self.0.pool.current_num_threads(), table::Vectors::best().name());
        lines.push(format!("cpu: {}; threads {threads}, {vectors}", share(report.cpu_bytes)));
        lines.push(match (&report.gpu, &report.gpu_fault) {
            (Some(name), _) => format!(
                "gpu: {}; {name}, memory {:.0} MB, rows left to the CPU {}, moves of groups to the host {}",
                share(report.gpu_bytes),
                report.gpu_memory as f64 / 1e6,
                report.deferred_rows,
                report.spills,
            ),
            (None, Some(fault)) => format!("gpu: not used; {fault}"),
            (None, None) => "gpu: not used".into(),
        });
        lines.extend(
            report.phases.iter().map(|(name, time)| format!("{name}: {:.3} s", time.as_secs_f64())),
        );
        lines
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Table")
            .field("columns", &self.columns())
            .field("rows", &self.len())
            .finish()
    }
}
