//! A table that a query reads. It is opened once for its names, and again for each scan.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use column::{Error, Kind, Result};
use exec::Memory;
use expr::Catalog;
use formats::input::{
    JsonOutline, KeptFooter, KeptText, Mentions, Options, Origin, Presumption, Source, discover,
    refuse_own_output,
};
use operators::join::fits_int64;
use parking_lot::Mutex;

use crate::Context;

/// Files, streams or batches that are read as one table.
pub struct Input {
    /// What `explain` calls it.
    pub name: String,
    origins: Mutex<Vec<Origin>>,
    options: Options,
}

impl Input {
    pub fn new(name: String, origins: Vec<Origin>, options: Options) -> Self {
        Self { name, origins: Mutex::new(origins), options }
    }

    /// The files that these paths, folders and patterns stand for now.
    pub fn of_paths(paths: &[&Path], options: Options, context: &Context<'_>) -> Result<Self> {
        let mut origins = Vec::new();
        for path in paths {
            if let Some(output) = context.output {
                refuse_own_output(path, output)?;
            }
            origins.extend(discover(path)?.into_iter().map(Origin::Path));
        }
        let names = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
        Ok(Self::new(names.join(", "), origins, options))
    }

    /// How many bytes it has, if that is known.
    pub fn size(&self) -> Option<u64> {
        Origin::total_size(&self.origins.lock()).ok().flatten()
    }

    /// Whether rows with bad cells are left out, so that its rows depend on the columns that are read.
    pub fn skips_bad_rows(&self) -> bool {
        self.options.skip_bad
    }

    /// Whether it lies on a GPU.
    pub fn is_resident(&self) -> bool {
        self.origins.lock().iter().any(Origin::is_resident)
    }

    /// One more way to its bytes.
    fn origins(&self, context: &Context<'_>) -> Result<Vec<Origin>> {
        let mut origins = self.origins.lock();
        let mut again = Vec::new();
        for origin in origins.iter_mut() {
            if origin.again().is_none() {
                *origin = spool(origin, &(context.new_job)().memory)?;
            }
            again.extend(origin.again());
        }
        Ok(again)
    }
}

/// Copies a stream to a temporary file that has no name, and so vanishes however the job ends.
fn spool(origin: &mut Origin, memory: &Memory) -> Result<Origin> {
    let name = origin.name();
    let mut stream: Box<dyn Read> = match origin {
        Origin::Path(path) => Box::new(File::open(path).map_err(Error::io(&name))?),
        Origin::Reader(_, reader) => Box::new(reader),
        _ => Box::new(io::stdin().lock()),
    };
    let mut file = memory.new_file()?;
    match io::copy(&mut stream, &mut file) {
        Ok(length) => Ok(Origin::Open(name, Arc::new(file), 0..length)),
        Err(error) => {
            drop(stream);
            // What is left of the stream must not pass for all of it later.
            *origin = Origin::Reader(name.clone(), Box::new(Spent));
            let is_full = error.kind() == io::ErrorKind::StorageFull;
            Err(if is_full { memory.failure(error) } else { Error::io(&name)(error) })
        }
    }
}

/// A stream whose reading has failed.
struct Spent;

impl Read for Spent {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("an earlier reading of it failed"))
    }
}

/// One use of an input by a query.
pub struct Reading {
    pub input: Arc<Input>,
    /// The names that the query seeks in it. They settle what a text file leaves open.
    pub mentions: Mutex<Mentions>,
    /// Whether `*` stands for its columns, so that a later file's other columns would be lost.
    pub is_exhaustive: AtomicBool,
    /// What lets the keys of its first rows of JSON stand for all, unless the query needs a survey.
    presumption: Mutex<Option<Presumption>>,
    /// What that survey has found.
    json_outline: OnceLock<Arc<JsonOutline>>,
    /// What it has decoded, until the scan takes that.
    kept_text: Mutex<KeptText>,
    kept_footer: KeptFooter,
}

/// A column as its file has it.
#[derive(Debug, Clone)]
pub struct Heading {
    pub name: String,
    /// Whether the file states its type.
    pub is_stated: bool,
    /// Whether that is one of integers that fit 64 bits.
    pub has_integers: bool,
    /// Whether its first cells show that it is text.
    pub is_text: bool,
    /// See [`Source::first_date_pattern`].
    pub date_pattern: Option<u32>,
    /// Its type, if it has times that are not written in ISO form.
    pub respelled_time: Option<Kind>,
}

impl Reading {
    pub fn new(input: Arc<Input>) -> Self {
        Self {
            input,
            mentions: Mutex::default(),
            is_exhaustive: AtomicBool::new(false),
            presumption: Some(Presumption::default()).into(),
            json_outline: OnceLock::new(),
            kept_text: Mutex::default(),
            kept_footer: KeptFooter::default().or_new(),
        }
    }

    /// Has it find the keys of all rows of JSON from now on, and says whether it has done without so far.
    pub fn stop_presuming(&self) -> bool {
        self.presumption.lock().take().is_some_and(|presumption| presumption.was_made())
    }

    /// What a plan reads, and how.
    pub fn parts(&self, context: &Context<'_>) -> Result<(Vec<Origin>, Options)> {
        let mut options = self.input.options.clone().mentioning([]);
        options.mentions.add_all(&self.mentions.lock());
        options.interrupt = context.interrupt.clone();
        options.json_outline = self.json_outline.get().cloned();
        options.kept_text = std::mem::take(&mut self.kept_text.lock());
        options.kept_footer = self.kept_footer.clone();
        Ok((self.input.origins(context)?, options))
    }

    /// Reads as far as the first row.
    pub fn open(&self, context: &Context<'_>) -> Result<Source> {
        let (origins, mut options) = self.parts(context)?;
        options.presumption = self.presumption.lock().clone();
        let job = (context.new_job)();
        let options = options.keeping_text(&job.memory);
        *self.kept_text.lock() = options.kept_text.clone();
        let source = Source::open(origins, options, job.tuning.vectors, job.threads)?;
        if let Some(outline) = source.options().json_outline.as_ref().filter(|own| own.is_whole()) {
            self.json_outline.get_or_init(|| outline.clone());
        }
        Ok(source)
    }
}

/// These columns of a source.
pub fn headings(source: &Source, columns: impl IntoIterator<Item = usize>) -> Vec<Heading> {
    let columns = Vec::from_iter(columns);
    // Only text has spellings. A look at any other input's first rows would be wasted.
    let is_spelled = |column: usize| !source.is_typed(column);
    source.sample(&Vec::from_iter(columns.iter().copied().filter(|&column| is_spelled(column))));
    let heading = |column: usize| {
        let date_pattern =
            if is_spelled(column) { source.first_date_pattern(column) } else { None };
        let is_respelled =
            is_spelled(column) && date_pattern != Some(0) && source.leaning(column).is_time();
        Heading {
            name: source.names().all()[column].clone(),
            is_stated: source.is_typed(column),
            is_text: is_spelled(column) && source.key_kind(column) == Some(Kind::Text),
            date_pattern,
            respelled_time: is_respelled.then(|| source.leaning(column)),
            has_integers: source
                .stated_field(column)
                .is_some_and(|field| fits_int64(field.data_type())),
        }
    };
    columns.into_iter().map(heading).collect()
}
