//! One partition: its rows that wait, and the file that they go to.
//!
//! The file is open only while something is appended to it, so any number of partitions take no
//! more descriptors than there are threads.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow_schema::SchemaRef;
use rayon::prelude::*;

use crate::output::Batch;
use crate::output::grouping::Grouper;
use crate::output::parquet::{self, Encoder};

/// About what an array takes besides its values.
const ARRAY_BYTES: usize = 256;

pub struct Folder {
    /// Where it lies under the root.
    path: PathBuf,
    grouper: Grouper,
    /// Row groups that have ended but are not written.
    closed: Vec<Vec<Batch>>,
    closed_bytes: usize,
    /// The file that has no footer yet. Its bytes pass through a buffer.
    file: Option<Box<parquet::File<Vec<u8>>>>,
    finished_files: usize,
}

fn bytes_of(weight: usize, batches: &[Batch]) -> usize {
    let arrays = batches.len() * batches.first().map_or(0, |batch| batch.columns.len());
    weight / Batch::BYTE_WEIGHT + ARRAY_BYTES * arrays
}

impl Folder {
    pub fn new(path: PathBuf, schema: SchemaRef) -> Self {
        let grouper = Grouper::new(schema);
        Self { path, grouper, closed: Vec::new(), closed_bytes: 0, file: None, finished_files: 0 }
    }

    /// About how much memory the rows of its open group take.
    pub fn open_bytes(&self) -> usize {
        bytes_of(self.grouper.open_weight(), self.grouper.open_batches())
    }

    /// The same for all its rows that are not written.
    pub fn held_bytes(&self) -> usize {
        self.closed_bytes + self.open_bytes()
    }

    pub fn groups_in_file(&self) -> usize {
        self.file.as_ref().map_or(0, |file| file.groups())
    }

    pub fn push(&mut self, batch: Batch) {
        for group in self.grouper.push(batch) {
            self.add_closed(group);
        }
    }

    /// Ends its open group, full or not.
    pub fn close_group(&mut self) {
        if let Some(group) = self.grouper.close() {
            self.add_closed(group);
        }
    }

    fn add_closed(&mut self, group: Vec<Batch>) {
        self.closed_bytes += bytes_of(group.iter().map(|batch| batch.weight).sum(), &group);
        self.closed.push(group);
    }

    /// Writes the groups that have ended.
    pub fn write_groups(&mut self, root: &Path, encoder: &Encoder) -> io::Result<()> {
        let closed = std::mem::take(&mut self.closed).into_par_iter();
        self.closed_bytes = 0;
        let groups: Vec<_> = closed.map(|batches| encoder.encode(&batches)).collect();
        for group in groups {
            let mut file = match self.file.take() {
                Some(file) => file,
                None => parquet::File::new(Vec::new(), encoder.clone())?.into(),
            };
            file.write(group?)?;
            self.append(root, &std::mem::take(file.out()))?;
            self.file = Some(file);
        }
        Ok(())
    }

    /// Writes the footer of its file, if it has one. Later rows go to a new file.
    pub fn finish_file(&mut self, root: &Path) -> io::Result<()> {
        if let Some(file) = self.file.take() {
            // Otherwise a loss of power could leave the folder with files whose bytes never arrived.
            self.append(root, &file.finish()?)?.sync_all()?;
            self.finished_files += 1;
        }
        Ok(())
    }

    fn append(&self, root: &Path, bytes: &[u8]) -> io::Result<File> {
        let append = || {
            let name = format!("part-{:05}.parquet", self.finished_files);
            let path = self.create(root)?.join(name);
            let mut file = File::options().create(true).append(true).open(path)?;
            file.write_all(bytes)?;
            Ok(file)
        };
        append().map_err(|error: io::Error| {
            let path = column::quoted(self.path.as_os_str().as_encoded_bytes());
            io::Error::new(error.kind(), format!("in the folder {path}: {error}"))
        })
    }

    /// Makes the folder if it is not there. The root is never made anew, since a signal's handler
    /// may just have removed it.
    fn create(&self, root: &Path) -> io::Result<PathBuf> {
        let mut folder = root.to_owned();
        for name in &self.path {
            folder.push(name);
            match fs::create_dir(&folder) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        Ok(folder)
    }
}
