//! The tables and views that have names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use column::names::loosen;
use column::{Error, Result, quoted};
use formats::input::{Options, discover};
use sqlparser::ast;

use crate::input::Input;
use crate::statement::Tree;

/// Sets the option of this name in `read(…)` to a value, or says why it cannot.
pub type SetOption = fn(Options, &str, &str) -> std::result::Result<Options, String>;

/// What a name stands for.
#[derive(Clone)]
pub enum Entry {
    /// A file, a folder or a pattern. Its files are listed when a query reads it.
    Path(PathBuf),
    Input(Arc<Input>),
    /// A query, and new names for its first columns.
    View(Arc<Tree>, Vec<ast::Ident>),
    /// Two things in a folder of tables that have the same name.
    Ambiguous(PathBuf, PathBuf),
}

#[derive(Clone)]
pub struct Catalog {
    /// By their names in lower case.
    entries: BTreeMap<String, Entry>,
    /// How files are read, unless `read(…)` says otherwise.
    pub options: Options,
    pub set_option: SetOption,
}

impl Catalog {
    pub fn new(options: Options, set_option: SetOption) -> Self {
        Self { entries: BTreeMap::new(), options, set_option }
    }

    /// Its own names and options, and the names of another that it does not have.
    pub fn over(&self, other: &Self) -> Self {
        let mut entries = other.entries.clone();
        entries.extend(self.entries.clone());
        Self { entries, options: self.options.clone(), set_option: self.set_option }
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.entries.get(&loosen(name))
    }

    pub fn insert(&mut self, name: &str, entry: Entry) {
        self.entries.insert(loosen(name), entry);
    }

    pub fn remove(&mut self, name: &str) -> Option<Entry> {
        self.entries.remove(&loosen(name))
    }

    /// Makes a table of each data file and folder in a folder. Its name ends at the first point.
    pub fn insert_folder(&mut self, folder: &Path) -> Result<()> {
        if !folder.is_dir() {
            let cause = format!("{} is not a folder of tables", folder.display());
            return Err(Error::Usage(cause));
        }
        let mut paths = Vec::new();
        for file in discover(folder)? {
            let within = file.strip_prefix(folder).unwrap_or(&file);
            paths.extend(within.iter().next().map(|first| folder.join(first)));
        }
        paths.dedup();

        let mut found = BTreeMap::new();
        for path in paths {
            let whole = path.file_name().unwrap_or_default().to_string_lossy();
            let name = loosen(whole.split('.').next().unwrap_or_default());
            let entry = match found.remove(&name) {
                Some(Entry::Path(other) | Entry::Ambiguous(other, _)) => {
                    Entry::Ambiguous(other, path)
                }
                _ => Entry::Path(path),
            };
            found.insert(name, entry);
        }
        self.entries.extend(found);
        Ok(())
    }

    /// Those that the user has given, in order.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.entries.keys().filter(|name| *name != "stdin")
    }

    /// Says that there is no table of a name, and which there are.
    pub fn explain_unknown(&self, name: &str) -> String {
        const SHOWN: usize = 12;
        let unknown = format!("there is no table {}", quoted(name.as_bytes()));
        let names = Vec::from_iter(self.names().map(|name| quoted(name.as_bytes())));
        match names.len() {
            1..=SHOWN => format!("{unknown}; the tables are {}", names.join(", ")),
            _ => format!("{unknown}; a file's name goes in single quotes, as in from 'sales.csv'"),
        }
    }
}
