//! The model file, which `docs/model-file.md` describes. A record has the fields of the `first` format,
//! and then those that the `second` added.
//!
//! All that is read is checked, so that no file can make a walk loop or leave its tree.

mod first;
mod second;

use std::io::{self, Read, Write};

use column::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Forest, Model, Tree};

const MAGIC: &[u8; 8] = b"\x89FOREST\n";
const VERSION: u32 = 2;

/// A record: its length, its bytes and their checksum.
fn record(value: &impl Serialize) -> Vec<u8> {
    let body = postcard::to_stdvec(value).expect("every list has a length");
    [&(body.len() as u64).to_le_bytes()[..], &body, &crc32fast::hash(&body).to_le_bytes()].concat()
}

/// The fields of format 1 in a record's body, and those of format 2 if the file has that.
fn parse<'a, First, Second>(body: &'a [u8], version: u64) -> Option<(First, Option<Second>)>
where
    First: Deserialize<'a>,
    Second: Deserialize<'a>,
{
    let (first, rest) = postcard::take_from_bytes(body).ok()?;
    if version == 1 {
        return rest.is_empty().then_some((first, None));
    }
    let (second, rest) = postcard::take_from_bytes(rest).ok()?;
    rest.is_empty().then_some((first, Some(second)))
}

/// The model, as yet with no trees.
fn read_head(first: first::Head, second: Option<second::Head>) -> Option<Model> {
    let model = first.read()?;
    match second {
        Some(second) => second.read(model),
        None => Some(model),
    }
}

fn read_tree(body: &[u8], version: u64, forest: &Forest) -> Option<Tree> {
    let (stored, statistics) = parse::<first::Stored, Option<second::Statistics>>(body, version)?;
    let mut tree = stored.read(forest)?;
    if let Some(statistics) = statistics.flatten() {
        tree.statistics = Some(statistics.read(&tree)?);
    }
    Some(tree)
}

impl Model {
    /// Writes it, with the threads of the current pool.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let head = record(&(first::Head::of(self), second::Head::of(self)));
        out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes(), &head].concat())?;
        let classes = self.forest.outputs.iter().sum::<usize>() as u32;
        for trees in self.forest.trees.chunks(2 * rayon::current_num_threads()) {
            let stored = |tree: &Tree| {
                let statistics = tree.statistics.as_ref().map(second::Statistics::of);
                record(&(first::Stored::of(tree, classes), statistics))
            };
            Vec::from_par_iter(trees.par_iter().map(stored))
                .iter()
                .try_for_each(|record| out.write_all(record))?;
        }
        out.flush()
    }

    /// Reads a file, which messages call `name`, with the threads of the current pool.
    pub fn read(name: &str, from: &mut dyn Read) -> Result<Self> {
        let refused = |cause: &str| Error::data(name, None, cause.into());
        let damaged = |part: &str| refused(&format!("the model is damaged: {part}"));
        let mut take = |count: u64| {
            let mut bytes = Vec::new();
            from.take(count)
                .read_to_end(&mut bytes)
                .map_err(|error| Error::Io { file: name.into(), error })?;
            Result::<_>::Ok(Some(bytes).filter(|bytes| bytes.len() as u64 == count))
        };
        if take(8)?.is_none_or(|start| start != MAGIC) {
            return Err(refused("this is not a model that `warpmill forest train` wrote"));
        }
        let mut whole =
            |count| take(count)?.ok_or_else(|| refused("the model is cut short, or damaged"));
        let number =
            |bytes: Vec<u8>| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
        let version = number(whole(4)?);
        match version {
            1 | 2 => {}
            0 => return Err(damaged("its version is 0")),
            _ => {
                return Err(refused(&format!(
                    "the model has format {version}, and needs a newer Warpmill; this one reads up to {VERSION}"
                )));
            }
        }
        let mut next = || {
            let length = number(whole(8)?);
            let body = whole(length)?;
            let matches = number(whole(4)?) == u64::from(crc32fast::hash(&body));
            matches.then_some(body).ok_or_else(|| damaged("a checksum does not match"))
        };
        let (first, second): (first::Head, _) =
            parse(&next()?, version).ok_or_else(|| damaged("its head cannot be read"))?;
        let mut left = first.trees;
        let mut model =
            read_head(first, second).ok_or_else(|| damaged("its head makes no sense"))?;
        while left > 0 {
            let wave = left.min(2 * rayon::current_num_threads() as u64);
            let bodies = (0..wave).map(|_| next()).collect::<Result<Vec<_>>>()?;
            let trees: Option<Vec<_>> =
                bodies.par_iter().map(|body| read_tree(body, version, &model.forest)).collect();
            model.forest.trees.extend(trees.ok_or_else(|| damaged("a tree makes no sense"))?);
            left -= wave;
        }
        if !model.forest.trees.is_sorted_by(|a, b| a.number < b.number) {
            return Err(damaged("its trees are out of order"));
        }
        take(1)?.map_or(Ok(model), |_| Err(damaged("bytes follow its last tree")))
    }
}
