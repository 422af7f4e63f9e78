//! A table's column names, and how what a user types finds one.

use std::collections::{HashMap, HashSet};

use crate::quoted;

/// Column names, in order.
#[derive(Debug, Clone, Default)]
pub struct Names {
    names: Vec<String>,
    exact: HashMap<String, usize>,
    /// By lower-case name. `None` marks one that several columns have.
    loose: HashMap<String, Option<usize>>,
}

/// A name without what may differ in one that still finds it.
pub fn loosen(name: &str) -> String {
    name.trim().to_lowercase()
}

/// Whether a name loosens to this. A wide table asks that of each of its names, so it seldom makes a copy.
pub fn is_loosely(name: &str, loose: &str) -> bool {
    if name.is_ascii() { name.trim().eq_ignore_ascii_case(loose) } else { loosen(name) == loose }
}

impl Names {
    /// Takes names as they are. Of two that are equal, the first is found.
    pub fn new(names: Vec<String>) -> Self {
        let mut exact = HashMap::new();
        let mut loose = HashMap::new();
        for (index, name) in names.iter().enumerate() {
            exact.entry(name.clone()).or_insert(index);
            loose.entry(loosen(name)).and_modify(|only| *only = None).or_insert(Some(index));
        }
        Self { names, exact, loose }
    }

    /// `c1`, `c2` and so on.
    pub fn numbered(count: usize) -> Self {
        Self::new((1..=count).map(|number| format!("c{number}")).collect())
    }

    /// Makes names that differ: an empty one is numbered, and a repeated one gains `_1`, `_2`, ….
    pub fn distinct(written: &[String]) -> Self {
        let reserved: HashSet<&str> = written.iter().map(String::as_str).collect();
        let mut taken = HashSet::new();
        let mut repeats = HashMap::new();
        let name_column = |(index, written): (usize, &String)| {
            let stem = if written.is_empty() { format!("c{}", index + 1) } else { written.clone() };
            let mut name = stem.clone();
            while taken.contains(&name) || name != *written && reserved.contains(name.as_str()) {
                let count = repeats.entry(stem.clone()).or_insert(0);
                *count += 1;
                name = format!("{stem}_{count}");
            }
            taken.insert(name.clone());
            name
        };
        Self::new(written.iter().enumerate().map(name_column).collect())
    }

    /// All the names.
    pub fn all(&self) -> &[String] {
        &self.names
    }

    /// The column with this name, or else the only one that differs just in case and outer spaces.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.loose.get(&loosen(name))?)
    }

    /// Says that `name` was not found, and which names are nearest.
    pub fn explain_unknown(&self, name: &str) -> String {
        const SHOWN: usize = 8;
        let short = |name: &str| loosen(name).chars().take(100).collect::<String>();
        let wanted = short(name);
        let mut nearest = Vec::from_iter(&self.names);
        let mut message = format!("there is no column {}", quoted(name.as_bytes()));
        if nearest.len() > SHOWN {
            nearest.sort_by_cached_key(|other| strsim::osa_distance(&wanted, &short(other)));
            nearest.truncate(3);
            message += "; the nearest names are ";
        } else if !nearest.is_empty() {
            message += "; the columns are ";
        }
        message + &Vec::from_iter(nearest.iter().map(|name| quoted(name.as_bytes()))).join(", ")
    }
}

/// A column's name as its user knows it. SQL numbers the columns that share one, as in `year:2`.
pub fn without_number(name: &str) -> &str {
    match name.rsplit_once(':') {
        Some((shared, number)) if number.parse::<usize>().is_ok() => shared,
        _ => name,
    }
}
