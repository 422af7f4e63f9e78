//! Groups and held values in temporary files.

use column::{Error, Result};
use exec::{Extent, Memory};

use crate::aggregate::groups::{Entries, Group, Groups, OwnedEntries};
use crate::aggregate::layout::HELD_DOUBLE;
use crate::aggregate::log::{Page, Sealed};

/// All entries of one table.
pub struct SavedGroups {
    words: Extent,
    arena: Extent,
    terms: Extent,
    texts: Extent,
}

/// Held values, whose tags number the saved entries of one shard.
pub struct SavedPage {
    tags: Extent,
    words: Extent,
}

/// What one shard has saved. A key may have an entry in each of its runs.
#[derive(Default)]
pub struct SavedShard {
    pub runs: Vec<SavedGroups>,
    /// How many entries those have together.
    pub entries: u32,
    /// For each held measure that has any values, their pages.
    pages: Vec<Vec<SavedPage>>,
}

impl SavedGroups {
    pub fn new(groups: &Groups, memory: &Memory) -> Result<Self> {
        let Entries { words, arena, terms, texts, .. } = groups.entries();
        let texts = postcard::to_stdvec(texts).expect("every list has a length");
        Ok(Self {
            words: memory.save(words)?,
            arena: memory.save(arena)?,
            terms: memory.save(terms)?,
            texts: memory.save(&texts)?,
        })
    }

    pub fn load(&self) -> Result<OwnedEntries> {
        let texts = postcard::from_bytes(&self.texts.load::<u8>()?);
        Ok(OwnedEntries {
            words: self.words.load()?,
            arena: self.arena.load()?,
            terms: self.terms.load()?,
            texts: texts
                .map_err(|error| Error::data("a temporary file", None, error.to_string()))?,
        })
    }
}

impl SavedPage {
    pub fn load(&self) -> Result<Page> {
        Ok(Page { tags: self.tags.load()?, words: self.words.load()? })
    }
}

impl SavedShard {
    pub fn add_groups(&mut self, groups: &Groups, memory: &Memory) -> Result<()> {
        if groups.count() > 0 {
            self.entries += groups.count() as u32;
            assert!(self.entries < HELD_DOUBLE, "a shard saves fewer than 2^31 entries");
            self.runs.push(SavedGroups::new(groups, memory)?);
        }
        Ok(())
    }

    pub fn add_values(&mut self, held: usize, page: &Page, memory: &Memory) -> Result<()> {
        let saved = SavedPage { tags: memory.save(&page.tags)?, words: memory.save(&page.words)? };
        self.pages.resize_with(self.pages.len().max(held + 1), Vec::new);
        self.pages[held].push(saved);
        Ok(())
    }

    /// The values of one held measure.
    pub fn pages(&self, held: usize) -> &[SavedPage] {
        self.pages.get(held).map_or(&[], Vec::as_slice)
    }
}

/// One measure's values for each of so many shards, tagged with their entries' numbers there.
pub fn values_by_shard(sealed: &Sealed, held: usize, shards: usize) -> Vec<Page> {
    let mut pages = Vec::from_iter((0..shards).map(|_| Page::default()));
    for Page { tags, words } in &sealed.logs[held].0 {
        for (&tag, &word) in tags.iter().zip(words) {
            let Group(shard, number) = sealed.groups[(tag & !HELD_DOUBLE) as usize - 1];
            pages[shard as usize].tags.push(number | tag & HELD_DOUBLE);
            pages[shard as usize].words.push(word);
        }
    }
    pages
}
