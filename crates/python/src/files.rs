//! Writes files as the command's `-o` does. An old file is replaced only by a whole one that is on
//! the disk.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use column::Error;
use exec::Report;
use formats::output;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use warpmill::bzip2::Encoder;
use warpmill::internal::{Destination, format_for, is_bzip2, style_of};
use warpmill::{Compression, Device, Format, Output, Resources};

/// A file to write a table to. It is read from the tuple of this name in `_request.py`.
#[derive(FromPyObject)]
pub struct OutputFile {
    path: PathBuf,
    to: Option<String>,
    compression: Option<String>,
}

fn format_named(name: &str) -> Result<Format, String> {
    match name {
        "csv" => Ok(Format::Csv),
        "tsv" => Ok(Format::Tsv),
        "jsonl" => Ok(Format::JsonLines),
        "table" => Ok(Format::Table),
        "parquet" => Ok(Format::Parquet),
        "arrow" => Ok(Format::Arrow),
        _ => {
            Err(format!("to is {name:?}, but it must be csv, tsv, jsonl, table, parquet or arrow"))
        }
    }
}

impl OutputFile {
    fn output(&self) -> Result<Output, String> {
        let given = self.to.as_deref().map(format_named).transpose()?;
        let format = format_for(&self.path, given)?.unwrap_or(Format::Csv);
        let compression = match self.compression.as_deref() {
            Some(_) if format != Format::Parquet => return Err("compression is for Parquet".into()),
            Some("snappy") | None => Compression::Snappy,
            Some("zstd") => Compression::Zstd,
            Some("none") => Compression::None,
            Some(_) => return Err("the compression is snappy, zstd or none".into()),
        };
        Ok(Output::new(format).compression(compression))
    }

    /// Has a job with so many threads fill it.
    pub fn write(
        &self,
        threads: usize,
        job: impl FnOnce(output::Destination<'_>) -> column::Result<Report>,
    ) -> column::Result<Report> {
        let style = style_of(&self.output().map_err(Error::Usage)?);
        let name = self.path.display().to_string();
        let destination = Destination::open(&self.path).map_err(Error::io(&name))?;
        let mut file = destination.file();
        let report = if is_bzip2(&self.path) {
            // The GPU and its memory are the job's own.
            let resources = Resources::new().device(Device::Cpu).threads(threads);
            let mut encoder = Encoder::new(file, 9, &resources).map_err(Error::io(&name))?;
            let report = job(output::Destination::Bytes(&mut encoder, &style))?;
            encoder.finish().map_err(Error::io(&name))?;
            report
        } else {
            job(output::Destination::Bytes(&mut file, &style))?
        };
        destination.finish().map_err(Error::io(&name))?;
        Ok(report)
    }
}

fn write_bytes(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let destination = Destination::open(path)?;
    destination.file().write_all(bytes)?;
    destination.finish()
}

#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    let Err(error) = py.detach(|| write_bytes(&path, bytes)) else { return Ok(()) };
    let Some(number) = error.raw_os_error() else { return Err(error.into()) };
    // These are the arguments that Python's own `open` gives its errors.
    let cause: String = py.import("os")?.call_method1("strerror", (number,))?.extract()?;
    Err(PyOSError::new_err((number, cause, path.into_os_string())))
}
