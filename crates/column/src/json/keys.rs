//! The keys that a job seeks in each object.

use std::collections::HashMap;

use indexmap::IndexMap;

/// Up to so many keys of one object are compared one by one.
const FEW_KEYS: usize = 8;

/// One key. Its number among all is the column of its slot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    /// Its name in its object.
    pub name: Vec<u8>,
    /// The number of the key that holds that object.
    pub parent: usize,
    /// The number after those of all keys within it, which follow it.
    pub end: usize,
    /// Whether the job reads its value.
    pub is_read: bool,
    /// Whether the job takes its values for numbers, bools or times, without having seen them all.
    pub is_presumed: bool,
    has_many: bool,
}

/// A tree of keys, each before those within it. The first stands for the row.
#[derive(Debug, PartialEq, Eq)]
pub struct Keys {
    /// Them all.
    pub all: Vec<Key>,
    /// Whether a row may have no other keys, since their values would be lost.
    pub is_closed: bool,
    /// For each key with many within it, those by their names.
    by_name: HashMap<usize, HashMap<Vec<u8>, usize>>,
}

impl Keys {
    /// The number of the key at the end of a path that was added.
    pub fn number_of(&self, path: &[String]) -> usize {
        let within =
            |parent, name: &String| self.find(parent, 0, name.as_bytes()).expect("it was added");
        path.iter().fold(0, within)
    }

    /// The key of this name within another. It is likely to be the one after the `previous`.
    #[inline(always)]
    pub(super) fn find(&self, parent: usize, previous: usize, name: &[u8]) -> Option<usize> {
        // Most names differ in their lengths or their last bytes, which spares a call.
        let has_name = |key: &Key| {
            key.name.len() == name.len() && key.name.last() == name.last() && key.name == name
        };
        let outer = &self.all[parent];
        if outer.has_many {
            let likely = if previous > parent { self.all[previous].end } else { parent + 1 };
            if likely < outer.end && has_name(&self.all[likely]) {
                return Some(likely);
            }
            return self.by_name[&parent].get(name).copied();
        }
        let mut number = parent + 1;
        while number < outer.end {
            if has_name(&self.all[number]) {
                return Some(number);
            }
            number = self.all[number].end;
        }
        None
    }
}

/// A key, and those within it so far.
#[derive(Default)]
pub struct KeysBuilder {
    is_read: bool,
    is_presumed: bool,
    within: IndexMap<String, KeysBuilder>,
}

impl KeysBuilder {
    /// Adds a key that rows may have.
    pub fn allow(&mut self, path: &[String]) -> &mut Self {
        path.iter().fold(self, |outer, name| outer.within.entry(name.clone()).or_default())
    }

    /// Adds one that is read. See [`Key::is_presumed`].
    pub fn read(&mut self, path: &[String], is_presumed: bool) {
        let key = self.allow(path);
        key.is_read = true;
        key.is_presumed = is_presumed;
    }

    /// See [`Keys::is_closed`].
    pub fn finish(self, is_closed: bool) -> Keys {
        let mut keys = Keys { all: Vec::new(), is_closed, by_name: HashMap::new() };
        self.add_to(&mut keys, String::new(), 0);
        keys
    }

    fn add_to(self, keys: &mut Keys, name: String, parent: usize) {
        let Self { is_read, is_presumed, within } = self;
        let number = keys.all.len();
        let has_many = within.len() > FEW_KEYS;
        keys.all.push(Key {
            name: name.into_bytes(),
            parent,
            end: 0,
            is_read,
            is_presumed,
            has_many,
        });
        for (name, inner) in within {
            if has_many {
                keys.by_name
                    .entry(number)
                    .or_default()
                    .insert(name.clone().into_bytes(), keys.all.len());
            }
            inner.add_to(keys, name, number);
        }
        keys.all[number].end = keys.all.len();
    }
}
