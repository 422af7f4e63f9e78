//! The flags that table commands share.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use warpmill::{Compression, Device, Format, Input, Output, Resources};

use crate::cli::Usage;
use crate::files;
use crate::read_options::{Types, one_byte, size, typed_columns};

/// Reads a number, given what it is called and what it must be.
pub fn item<T: FromStr>(text: &str, name: &str, wanted: &str) -> Result<T> {
    Ok(text
        .trim()
        .parse()
        .map_err(|_| Usage(format!("{name} is {text:?}, but it must be {wanted}")))?)
}

/// Reads such numbers with commas between them.
pub fn list<T: FromStr>(text: &str, name: &str, wanted: &str) -> Result<Vec<T>> {
    text.split(',').map(|text| item(text, name, wanted)).collect()
}

/// The files as one input. None, or -, is standard input.
pub fn input_of(files: &[PathBuf]) -> Result<Input> {
    let is_stdin = |path: &&PathBuf| path.as_os_str() == "-";
    if files.iter().filter(is_stdin).count() > 1 {
        bail!(Usage("standard input can be read only once".into()));
    }
    let add = |input: Input, path| if is_stdin(&path) { input.stdin() } else { input.path(path) };
    Ok(if files.is_empty() { Input::new().stdin() } else { files.iter().fold(Input::new(), add) })
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// The byte between cells [default: a guess among comma, semicolon, tab, bar and space]
    #[arg(short, long, value_name = "BYTE", value_parser = one_byte)]
    delimiter: Option<u8>,
    /// The first row is names [default: a guess]
    #[arg(long)]
    header: bool,
    /// The first row is data, and the columns are c1, c2 and so on
    #[arg(short, long, conflicts_with = "header")]
    no_header: bool,
    /// Leave out the last N rows of each file [default: totals and notes, if there are any]
    #[arg(long, value_name = "N")]
    footer: Option<usize>,
    /// Give short rows missing cells, and later files the columns that they lack
    #[arg(long)]
    pad: bool,
    /// The byte that quotes cells
    #[arg(long, value_name = "BYTE", value_parser = one_byte, default_value = "\"")]
    quote: u8,
    /// Quotes are ordinary text
    #[arg(long, conflicts_with = "quote")]
    no_quote: bool,
    /// Leave out the lines that start with this byte
    #[arg(long, value_name = "BYTE", value_parser = one_byte)]
    comment: Option<u8>,
    /// The byte that makes text of a delimiter, quote, escape or line end after it
    #[arg(long, value_name = "BYTE", value_parser = one_byte)]
    escape: Option<u8>,
    /// Pass over N lines at the start of each file [default: a title, if there is one]
    #[arg(long, value_name = "N")]
    skip: Option<u64>,
    /// The decimal mark, a point or a comma [default: a guess]
    #[arg(long, value_name = "BYTE", value_parser = one_byte)]
    decimal: Option<u8>,
    /// The mark between thousands [default: a guess]
    #[arg(long, value_name = "CHARACTER")]
    thousands: Option<char>,
    /// The encoding of files with no byte order mark, as in windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// A workbook's sheet [default: the one that holds a table]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The spelling of dates in strptime codes, as in %d/%m/%Y [default: a guess]
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// Keep the rows that have delimiters but no text
    #[arg(long)]
    keep_blank_rows: bool,
    /// A text that means a missing value. It may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// Give columns the type int64, float64, bool, date, timestamp or text, as in zip:text,price:float64
    #[arg(long, value_name = "NAME:TYPE,…", value_parser = typed_columns)]
    types: Vec<Types>,
    /// Columns without a type of their own are text
    #[arg(long)]
    all_text: bool,
    /// Add a column of this name that holds each row's path
    #[arg(long, value_name = "COLUMN")]
    filename: Option<String>,
    /// Drop the spaces around cells
    #[arg(long)]
    trim: bool,
    /// Leave out ragged rows and rows with bad cells, and say how many
    #[arg(long)]
    skip_bad: bool,
    /// The length of the longest record
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "64MiB")]
    max_record: usize,
}

impl InputFlags {
    pub fn open(self, files: &[PathBuf]) -> Result<Input> {
        let input = self.delimiter.into_iter().fold(input_of(files)?, Input::delimiter);
        let input = self.escape.into_iter().fold(input, Input::escape);
        let input = self.skip.into_iter().fold(input, Input::skip);
        let input = self.decimal.into_iter().fold(input, Input::decimal);
        let input = self.thousands.into_iter().fold(input, Input::thousands);
        let input = self.encoding.into_iter().fold(input, Input::encoding);
        let input = self.sheet.into_iter().fold(input, Input::sheet);
        let input = self.date_format.into_iter().fold(input, Input::date_format);
        let input = self.comment.into_iter().fold(input, Input::comment);
        let input = self.null.into_iter().fold(input, Input::null);
        let input = self
            .types
            .into_iter()
            .flat_map(|types| types.0)
            .fold(input, |input, (name, kind)| input.column_type(name, kind));
        let input = self.filename.into_iter().fold(input, Input::filename);
        let input = self.footer.into_iter().fold(input, Input::footer);
        let input = if self.header || self.no_header { input.header(self.header) } else { input };
        Ok(input
            .pad(self.pad)
            .quote((!self.no_quote).then_some(self.quote))
            .keep_blank_rows(self.keep_blank_rows)
            .all_text(self.all_text)
            .trim(self.trim)
            .skip_bad(self.skip_bad)
            .max_record(self.max_record))
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum To {
    Csv,
    Tsv,
    Json,
    Jsonl,
    Table,
    Parquet,
    Arrow,
    #[value(name = "1brc")]
    OneBrc,
}

#[derive(Clone, Copy, ValueEnum)]
enum Codec {
    Snappy,
    Zstd,
    None,
}

// What every command on a table takes. `Rows` are its own flags for rows and columns.
#[derive(Args)]
pub struct TableFlags<Rows: Args> {
    /// Files, folders or quoted patterns, which are one table with columns matched by name. None, or
    /// -, is standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub rows: Rows,
    #[command(flatten)]
    pub input: InputFlags,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub resources: ResourceFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Write this file, which is replaced only once the result is whole. Its extension picks the format, and .gz, .zst or .bz2 compresses it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format [default: table on a terminal, and csv elsewhere]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<To>,
    /// Write this line for each row, with each {name} replaced
    #[arg(long, value_name = "TEXT", conflicts_with = "to", allow_hyphen_values = true)]
    template: Option<String>,
    /// How Parquet is compressed [default: snappy]
    #[arg(long, value_name = "CODEC", ignore_case = true)]
    compression: Option<Codec>,
    /// Write key=value folders of Parquet by these columns, under the new folder that -o names
    #[arg(long, value_name = "COLUMNS", conflicts_with = "template")]
    partition_by: Option<String>,
    /// Write computed non-integers with N places
    #[arg(long, value_name = "N")]
    round: Option<u8>,
    /// Put an apostrophe before text that a spreadsheet would run as a formula
    #[arg(long)]
    escape_formulas: bool,
}

impl OutputFlags {
    /// The file to write, unless that is standard output.
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    /// The folder to write and the columns to partition by, if the result is partitioned.
    pub fn partitioning(&self) -> Option<(&Path, &str)> {
        self.path().zip(self.partition_by.as_deref())
    }

    /// Takes the file for another use. The result then goes to standard output.
    pub fn take_path(&mut self) -> Option<PathBuf> {
        self.output.take().filter(|path| path.as_os_str() != "-")
    }

    /// Whether the result is an aligned table, which other tables may follow.
    pub fn is_for_people(&self) -> bool {
        self.template.is_none()
            && self.to.map_or_else(|| self.is_terminal(), |to| matches!(to, To::Table))
    }

    /// Whether the result goes to a terminal.
    pub fn is_terminal(&self) -> bool {
        let is_device =
            |path: &Path| path.metadata().is_ok_and(|file| file.file_type().is_char_device());
        let opens_terminal = |path: &Path| {
            File::options().append(true).open(path).is_ok_and(|file| file.is_terminal())
        };
        self.path().map_or_else(
            || io::stdout().is_terminal(),
            |path| is_device(path) && opens_terminal(path),
        )
    }

    /// The format of a partitioned folder, unless the flags or its name ask for another.
    fn partitioned_format(&self) -> Result<Format> {
        let Some(folder) = self.path() else {
            bail!(Usage("--partition-by writes a table to a folder; give -o FOLDER".into()));
        };
        let extension = folder.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_other = match self.to {
            Some(to) => !matches!(to, To::Parquet),
            None => ["csv", "tsv", "jsonl", "json", "arrow", "feather"].contains(&&*extension),
        };
        if is_other {
            bail!(Usage("--partition-by writes only Parquet".into()));
        }
        Ok(Format::Parquet)
    }

    /// The format that the flags and the file's name ask for.
    pub fn format(&self) -> Result<Format> {
        let given = match (&self.template, self.to) {
            (Some(template), _) => Some(Format::Template(template.clone())),
            (None, Some(To::Csv)) => Some(Format::Csv),
            (None, Some(To::Tsv)) => Some(Format::Tsv),
            (None, Some(To::Json)) => Some(Format::Json),
            (None, Some(To::Jsonl)) => Some(Format::JsonLines),
            (None, Some(To::Table)) => Some(Format::Table),
            (None, Some(To::OneBrc)) => Some(Format::OneBrc),
            (None, Some(To::Parquet)) => Some(Format::Parquet),
            (None, Some(To::Arrow)) => Some(Format::Arrow),
            (None, None) => None,
        };
        let chosen = match self.path() {
            _ if self.partition_by.is_some() => Some(self.partitioned_format()?),
            Some(path) => files::format_for(path, given).map_err(Usage)?,
            None => given,
        };
        Ok(chosen.unwrap_or_else(|| if self.is_terminal() { Format::Table } else { Format::Csv }))
    }

    pub fn style(&self) -> Result<Output> {
        let to_terminal = self.is_terminal();
        let format = self.format()?;
        if to_terminal && matches!(format, Format::Parquet | Format::Arrow) {
            bail!(Usage("Parquet and Arrow are not text for a terminal; give -o FILE".into()));
        }
        let compression = match self.compression {
            Some(_) if format != Format::Parquet => {
                bail!(Usage("--compression is for Parquet".into()))
            }
            Some(Codec::Zstd) => Compression::Zstd,
            Some(Codec::None) => Compression::None,
            _ => Compression::Snappy,
        };
        let output = Output::new(format)
            .compression(compression)
            .escape_formulas(self.escape_formulas)
            .escape_controls(to_terminal);
        Ok(self.round.into_iter().fold(output, Output::round))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct ResourceFlags {
    /// auto, cpu, gpu or gpu:N
    #[arg(long, env = "WARPMILL_DEVICE", default_value = "auto", hide_env_values = true)]
    device: Device,
    /// How many threads work [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The memory for groups, quantiles, sorts and joins, as in 8GB [default: most of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    /// Where the rest goes [default: TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
    /// The most GPU memory to allocate, as in 500MB or 2GiB [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    gpu_memory: Option<usize>,
    /// Show no progress and no notices
    #[arg(short, long)]
    pub quiet: bool,
    /// Tell the dialect, each device's share of the work, and each phase's time
    #[arg(short, long, conflicts_with = "quiet")]
    pub verbose: bool,
}

impl ResourceFlags {
    pub fn get(&self) -> Resources {
        let resources = Resources::new().device(self.device).ending_the_process();
        let resources = self.threads.into_iter().fold(resources, Resources::threads);
        let resources = self.memory.into_iter().fold(resources, Resources::memory);
        let resources = self.temp_dir.iter().fold(resources, Resources::temp_dir);
        self.gpu_memory.into_iter().fold(resources, Resources::gpu_memory)
    }
}
