//! Writes a table to a file as `-o` does, for Python's `write` and SQL's `copy`.

use std::path::PathBuf;

use column::Error;
use exec::{Job, Report};
use formats::output;

use super::{Destination, Packing, format_for};
use crate::{Compression, Format, Output};

/// A file to write a table to.
pub struct TableFile {
    /// Where it is.
    pub path: PathBuf,
    /// The name of its format, if its extension is not to say.
    pub format: Option<String>,
    /// The name of Parquet's codec.
    pub compression: Option<String>,
}

fn format_named(name: &str) -> Result<Format, String> {
    match name {
        "csv" => Ok(Format::Csv),
        "tsv" => Ok(Format::Tsv),
        "json" => Ok(Format::Json),
        "jsonl" => Ok(Format::JsonLines),
        "table" => Ok(Format::Table),
        "parquet" => Ok(Format::Parquet),
        "arrow" => Ok(Format::Arrow),
        _ => Err(format!(
            "the format is {name:?}, but it must be csv, tsv, json, jsonl, table, parquet or arrow"
        )),
    }
}

impl TableFile {
    fn output(&self) -> Result<Output, String> {
        let given = self.format.as_deref().map(format_named).transpose()?;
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

    /// Has the `work` of a job fill it.
    pub fn write(
        &self,
        job: &Job,
        work: impl FnOnce(output::Destination<'_>) -> column::Result<Report>,
    ) -> column::Result<Report> {
        let style = self.output().map_err(Error::Usage)?.style();
        let name = self.path.display().to_string();
        let destination = Destination::open(&self.path).map_err(Error::io(&name))?;
        let mut file = destination.file();
        let report = if let Some(packing) = Packing::of(&self.path) {
            let mut packer = packing.start(file, job).map_err(Error::io(&name))?;
            let report = work(output::Destination::Bytes(packer.writer(), &style))?;
            packer.finish().map_err(Error::io(&name))?;
            report
        } else {
            work(output::Destination::Bytes(&mut file, &style))?
        };
        destination.finish().map_err(Error::io(&name))?;
        Ok(report)
    }
}
