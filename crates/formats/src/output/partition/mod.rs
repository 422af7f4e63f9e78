//! Writes `key=value` folders of Parquet files, as Hive lays them out.
//!
//! Rows are first cut into groups whose ends depend on the rows alone, and all that follows is
//! decided group by group. So the files do not depend on batches or threads.
//!
//! ```text
//! batches -> groups -> split by key -> held for each folder -> row groups, appended to its file
//!                      (all threads)   (within a budget)       (all threads)
//! ```

mod draft;
mod folder;
mod names;
mod split;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use arrow_schema::SchemaRef;
use column::{Error, Names, Result};
use expr::{Expr, parse_items};
use rayon::prelude::*;

use super::grouping::Grouper;
use super::parquet::Encoder;
use super::{Batch, Compression};
pub use draft::FolderDraft;
use folder::Folder;
use split::Splitter;

/// About how many bytes of rows may wait for their row groups to fill.
const HELD_BYTES: usize = 256 << 20;
/// A file's footer is held until its end, with an entry for each column of each row group. When
/// there are this many in all, the files end and new ones start.
const MOST_FOOTER_ENTRIES: usize = 200_000;

/// Where the folders go, and which columns name them.
#[derive(Debug, Clone)]
pub struct Partitioning {
    /// A folder that is there and empty, such as a [`FolderDraft`]'s.
    pub root: PathBuf,
    /// The names of the result's columns, with commas between them.
    pub columns: String,
}

impl Partitioning {
    /// The places of its columns in a result.
    pub(super) fn keys(&self, names: &Names) -> Result<Vec<usize>> {
        let refuse = |cause: &str| Error::Usage(format!("cannot partition the result: {cause}"));
        let mut keys = Vec::new();
        for item in parse_items(&self.columns, names)? {
            let name = match &item.expr {
                Expr::Column(name) if !item.renamed => name,
                _ => return Err(refuse("give only the names of its columns; select others first")),
            };
            let key = names.find(name).ok_or_else(|| refuse(&names.explain_unknown(name)))?;
            if keys.contains(&key) {
                return Err(refuse(&format!("{} is named twice", column::quoted(name.as_bytes()))));
            }
            keys.push(key);
        }
        if keys.is_empty() {
            return Err(refuse("name at least one column"));
        }
        if keys.len() == names.all().len() {
            return Err(refuse("no column would be left for the files"));
        }
        Ok(keys)
    }
}

pub(super) struct PartitionWriter {
    root: PathBuf,
    pool: rayon::ThreadPool,
    splitter: Splitter,
    encoder: Encoder,
    grouper: Grouper,
    /// Groups that wait until there is one for each thread to split.
    unsplit: Vec<Vec<Batch>>,
    folders: Vec<Folder>,
    /// Each folder's place in that list, by its path under the root.
    places: HashMap<String, usize>,
    held_bytes: usize,
}

impl PartitionWriter {
    pub fn new(
        root: PathBuf,
        schema: SchemaRef,
        keys: Vec<usize>,
        compression: Compression,
        threads: usize,
    ) -> io::Result<Self> {
        let splitter = Splitter::new(schema.clone(), keys);
        Ok(Self {
            root,
            pool: exec::thread_pool(threads).map_err(io::Error::other)?,
            encoder: Encoder::new(&splitter.stored, compression)?,
            splitter,
            grouper: Grouper::new(schema),
            unsplit: Vec::new(),
            folders: Vec::new(),
            places: HashMap::new(),
            held_bytes: 0,
        })
    }

    pub fn push(&mut self, batch: Batch) -> io::Result<()> {
        self.unsplit.extend(self.grouper.push(batch));
        if self.unsplit.len() >= self.pool.current_num_threads() {
            self.split()?;
        }
        Ok(())
    }

    fn split(&mut self) -> io::Result<()> {
        let groups = std::mem::take(&mut self.unsplit).into_par_iter();
        let split = groups.map(|group| self.splitter.split(&group));
        let split: Vec<_> = self.pool.install(|| split.collect());
        for parts in split {
            for (path, batch) in parts? {
                self.hold(path, batch);
            }
            if self.held_bytes > HELD_BYTES {
                self.make_room()?;
            }
        }
        Ok(())
    }

    fn hold(&mut self, path: String, batch: Batch) {
        let place = *self.places.entry(path).or_insert_with_key(|path| {
            self.folders.push(Folder::new(path.into(), self.splitter.stored.clone()));
            self.folders.len() - 1
        });
        let folder = &mut self.folders[place];
        let before = folder.held_bytes();
        folder.push(batch);
        self.held_bytes = self.held_bytes - before + folder.held_bytes();
    }

    /// Writes the row groups that are full, and ends the largest others until half the room is free.
    fn make_room(&mut self) -> io::Result<()> {
        let mut by_size = Vec::from_iter(&mut self.folders);
        by_size.sort_by_key(|folder| std::cmp::Reverse(folder.open_bytes()));
        self.held_bytes = by_size.iter().map(|folder| folder.open_bytes()).sum();
        for folder in by_size {
            if self.held_bytes <= HELD_BYTES / 2 {
                break;
            }
            self.held_bytes -= folder.open_bytes();
            folder.close_group();
        }
        self.for_each_folder(|folder, root, encoder| folder.write_groups(root, encoder))?;

        let groups: usize = self.folders.iter().map(Folder::groups_in_file).sum();
        if groups * self.encoder.leaves() > MOST_FOOTER_ENTRIES {
            self.for_each_folder(|folder, root, _| folder.finish_file(root))?;
        }
        Ok(())
    }

    fn for_each_folder(
        &mut self,
        work: impl Fn(&mut Folder, &Path, &Encoder) -> io::Result<()> + Sync,
    ) -> io::Result<()> {
        let folders = self.folders.par_iter_mut();
        self.pool.install(|| folders.try_for_each(|folder| work(folder, &self.root, &self.encoder)))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.unsplit.extend(self.grouper.close());
        self.split()?;
        self.for_each_folder(|folder, root, encoder| {
            folder.close_group();
            folder.write_groups(root, encoder)?;
            folder.finish_file(root)
        })
    }
}
