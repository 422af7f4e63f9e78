//! A hash table of groups on the host: dense entries, and an index of their numbers.
//!
//! Entry 0 is scrap. Empty index slots lead to it, so a lookup can compare keys without a branch,
//! and rows that must not count can be added to it.

use std::num::NonZero;

use column::prefetch;
use serde::{Deserialize, Serialize};

use crate::aggregate::key::{self, Hasher, Inline, SCRAP};
use crate::aggregate::layout::{LEAST, LONG_KEY, Term};
use crate::aggregate::plan::Plan;

/// A group's shard, and its number there. That goes on from those of the shard's saved entries.
#[derive(Debug, Clone, Copy)]
pub struct Group(pub u32, pub u32);

/// A sparse index spends this many slots on each group, so that few keys collide, up to this size.
const SPARSE: (usize, usize) = (32, 1 << 17);
/// How many entries are made at a time.
const ZEROED_AHEAD: usize = 32;

/// Consecutive entries of a table, on either device, with all that they refer to.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub words: &'a [u64],
    /// The number of the first.
    pub first: u32,
    pub arena: &'a [u64],
    /// In any order. Those of other entries are passed over.
    pub terms: &'a [Term],
    /// The extremes of text, if there are any: so many for each entry in turn.
    pub texts: &'a [Option<Vec<u8>>],
}

/// A copy of all entries of a table.
#[derive(Serialize, Deserialize)]
pub struct OwnedEntries {
    pub words: Vec<u64>,
    pub arena: Vec<u64>,
    pub terms: Vec<[u64; 6]>,
    pub texts: Vec<Option<Vec<u8>>>,
}

impl OwnedEntries {
    pub fn new(groups: &Groups) -> Self {
        let Entries { words, arena, terms, texts, .. } = groups.entries();
        let terms = bytemuck::cast_slice(terms).into();
        Self { words: words.into(), arena: arena.into(), terms, texts: texts.into() }
    }

    pub fn entries(&self) -> Entries<'_> {
        let Self { words, arena, terms, texts } = self;
        Entries { words, first: 1, arena, terms: bytemuck::cast_slice(terms), texts }
    }
}

#[derive(Debug)]
pub struct Groups {
    stride: usize,
    measures: usize,
    hasher: Hasher,
    sparse: bool,
    entries: Vec<u64>,
    count: usize,
    /// Its length is a power of two. A slot holds an entry's number in the bits that count slots,
    /// and part of its hash in the rest.
    index: Vec<u32>,
    /// Whether any slot is in use.
    indexed: bool,
    arena: Vec<u64>,
    /// For each entry and measure, one more than the index of its first term. It grows on demand.
    heads: Vec<u32>,
    terms: Vec<Term>,
    /// For each entry, scrap too, and each extreme of text, that text. It grows on demand.
    texts: Vec<Option<Vec<u8>>>,
    text_extremes: usize,
    text_bytes: usize,
}

/// The bits of a hash that choose neither a shard nor a slot in a small index.
#[inline(always)]
fn tag(hash: u64) -> u32 {
    (hash >> 24) as u32
}

impl Groups {
    /// An empty table. A `sparse` one trades memory for lookups that hit at once.
    pub fn new(plan: &Plan, sparse: bool) -> Self {
        let mut entries = vec![0; plan.stride];
        entries[..2].copy_from_slice(&SCRAP);
        Self {
            stride: plan.stride,
            measures: plan.measures.len(),
            hasher: plan.hasher,
            sparse,
            entries,
            count: 0,
            index: vec![0; 8],
            indexed: false,
            arena: Vec::new(),
            heads: Vec::new(),
            terms: Vec::new(),
            texts: Vec::new(),
            text_extremes: plan.text_extremes.len(),
            text_bytes: 0,
        }
    }

    /// A table of these entries, whose first has the number 1. No search finds them.
    pub fn of_entries(
        plan: &Plan,
        Entries { words, arena, terms, texts, .. }: Entries<'_>,
    ) -> Self {
        let mut groups = Self::new(plan, false);
        groups.count = words.len() / plan.stride;
        groups.entries.extend_from_slice(words);
        groups.arena = arena.into();
        for term in terms {
            groups.add_term(term.entry, term.measure, (term.tag, term.limbs));
        }
        groups.texts = vec![None; groups.text_extremes];
        groups.texts.extend_from_slice(texts);
        groups
    }

    /// Adds a copy of a group of another table. No search finds it.
    pub fn append_copy(&mut self, other: &Self, original: u32) {
        let entry = other.entry(original);
        let copy = self.append(entry[0], other.key(original));
        self.entry_mut(copy)[2..].copy_from_slice(&entry[2..]);
        for measure in 0..self.measures {
            for term in other.terms(original, measure) {
                self.add_term(copy, term.measure, (term.tag, term.limbs));
            }
        }
        for extreme in 0..self.text_extremes {
            if let Some(text) = other.text(original, extreme) {
                self.reach_text(copy, extreme, LEAST, text);
            }
        }
    }

    /// How many groups it has. They are numbered from 1.
    pub fn count(&self) -> usize {
        self.count
    }

    /// How many bytes its groups take.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..])
            + size_of_val(&self.arena[..])
            + size_of_val(&self.terms[..])
            + self.text_bytes
    }

    pub fn clear(&mut self) {
        self.count = 0;
        self.entries.truncate(self.stride);
        if std::mem::take(&mut self.indexed) {
            self.index.fill(0);
        }
        self.arena.clear();
        self.heads.clear();
        self.terms.clear();
        self.texts.clear();
        self.text_bytes = 0;
    }

    pub fn entries(&self) -> Entries<'_> {
        Entries {
            words: &self.entries[self.stride..][..self.count * self.stride],
            first: 1,
            arena: &self.arena,
            terms: &self.terms,
            texts: self.texts.get(self.text_extremes..).unwrap_or_default(),
        }
    }

    /// All words, scrap included.
    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.entries
    }

    /// The group whose entry starts at this word.
    #[inline(always)]
    pub fn group_at(&self, start: u32) -> u32 {
        start / self.stride as u32
    }

    #[inline(always)]
    pub fn entry(&self, group: u32) -> &[u64] {
        &self.entries[group as usize * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn entry_mut(&mut self, group: u32) -> &mut [u64] {
        &mut self.entries[group as usize * self.stride..][..self.stride]
    }

    #[inline]
    pub fn key(&self, group: u32) -> &[u64] {
        key::words(self.entry(group), &self.arena)
    }

    fn mask(&self) -> usize {
        self.index.len() - 1
    }

    /// Asks for the cache line where a search for this hash starts.
    #[inline(always)]
    pub fn prefetch_slot(&self, hash: u64) {
        prefetch(&self.index[hash as usize & self.mask()]);
    }

    /// Asks for the cache lines of an entry.
    #[inline(always)]
    pub fn prefetch_entry(&self, group: u32) {
        const LINE_WORDS: usize = 8;
        let entry = self.entry(group);
        entry.iter().step_by(LINE_WORDS).for_each(prefetch);
        prefetch(&entry[self.stride - 1]);
    }

    /// Asks for the cache lines of a long key.
    #[inline(always)]
    pub fn prefetch_key(&self, group: u32) {
        if let Some(offset) = key::offset(self.entry(group)) {
            [0, 7].into_iter().filter_map(|word| self.arena.get(offset + word)).for_each(prefetch);
        }
    }

    /// The first group that may have a key with this hash and that `accept` takes.
    #[inline(always)]
    pub fn search(&self, hash: u64, accept: impl Fn(u32) -> bool) -> Option<u32> {
        let mask = self.mask();
        let mut at = hash as usize;
        loop {
            let slot = NonZero::new(self.index[at & mask])?.get();
            if (slot ^ tag(hash)) & !mask as u32 == 0 && accept(slot & mask as u32) {
                return Some(slot & mask as u32);
            }
            at = at.wrapping_add(1);
        }
    }

    /// Tries each key's first slot. For each row it writes the first word of the entry there, or 0
    /// if that is not the key's.
    #[inline(always)]
    pub fn probe(&self, keys: impl Iterator<Item = Inline>, starts: &mut [u32]) {
        let stride = self.stride;
        let hasher = self.hasher;
        let mask = self.mask();
        let entries = self.entries.as_ptr();
        let index = self.index.as_ptr();
        for (start, key) in starts.iter_mut().zip(keys) {
            // SAFETY: the mask keeps to the index, and leaves of a slot the number of an entry.
            let (word, held) = unsafe {
                let word = (*index.add(hasher.short(key) as usize & mask) as usize & mask) * stride;
                (word, entries.add(word).cast::<Inline>().read())
            };
            let equal = (held[0] ^ key[0]) | (held[1] ^ key[1]) == 0;
            *start = std::hint::select_unpredictable(equal, word as u32, 0);
        }
    }

    /// Gives each row that has a key an entry of its own, which no search will find. It writes the first word
    /// of that, or else 0.
    #[inline(always)]
    pub fn append_each(&mut self, keys: impl Iterator<Item = Option<Inline>>, starts: &mut [u32]) {
        let stride = self.stride;
        let mut count = self.count;
        self.entries.resize(self.entries.len().max((count + 1 + starts.len()) * stride), 0);
        for (start, key) in starts.iter_mut().zip(keys) {
            *start = 0;
            if let Some(key) = key {
                count += 1;
                self.entries[count * stride..][..2].copy_from_slice(&key);
                *start = (count * stride) as u32;
            }
        }
        self.count = count;
    }

    /// The first word of the entry with this key, which is added if it is new.
    #[inline(always)]
    pub fn start_of(&mut self, hash: u64, words: &[u64]) -> u32 {
        self.find_or_insert(hash, words) * self.stride as u32
    }

    #[inline(always)]
    pub fn find_or_insert(&mut self, hash: u64, words: &[u64]) -> u32 {
        self.find(hash, words).unwrap_or_else(|| self.insert(hash, words))
    }

    /// The group with this key of at least two words, if there is one.
    #[inline(always)]
    pub fn find(&self, hash: u64, words: &[u64]) -> Option<u32> {
        self.search(
            hash,
            #[inline(always)]
            |group| match (words, self.entry(group)) {
                ([first, second], entry) => entry[0] == *first && entry[1] == *second,
                (_, entry) => {
                    entry[0] == hash && key::are_equal(key::words(entry, &self.arena), words)
                }
            },
        )
    }

    /// Adds a group that no search will find. Its key may be that of others.
    #[inline(always)]
    pub fn append(&mut self, hash: u64, words: &[u64]) -> u32 {
        self.count += 1;
        let start = self.count * self.stride;
        if start == self.entries.len() {
            self.entries.resize(start + self.stride * self.count.min(ZEROED_AHEAD), 0);
        }
        let inline = <Inline>::try_from(words).unwrap_or_else(|_| {
            let place = LONG_KEY | self.arena.len() as u64;
            self.arena.push(words.len() as u64);
            self.arena.extend_from_slice(words);
            [hash, place]
        });
        self.entries[start..start + 2].copy_from_slice(&inline);
        self.count as u32
    }

    /// Adds a group for a key that it lacks.
    #[inline]
    pub fn insert(&mut self, hash: u64, words: &[u64]) -> u32 {
        self.append(hash, words);
        self.indexed = true;
        let sparse = if self.sparse { (self.count * SPARSE.0).min(SPARSE.1) } else { 0 };
        if self.index.len() < sparse.max(2 * self.count) {
            self.grow_index();
        } else {
            self.link(hash, self.count as u32);
        }
        self.count as u32
    }

    #[cold]
    fn grow_index(&mut self) {
        self.index =
            vec![0; self.index.len() * if self.index.len() < SPARSE.1 / 2 { 4 } else { 2 }];
        for group in 1..=u32::try_from(self.count).expect("fewer than 2^32 groups in a shard") {
            self.link(self.hasher.entry(self.entry(group)), group);
        }
    }

    #[inline(always)]
    fn link(&mut self, hash: u64, group: u32) {
        let mask = self.mask();
        let mut at = hash as usize & mask;
        while self.index[at] != 0 {
            at = (at + 1) & mask;
        }
        self.index[at] = tag(hash) & !mask as u32 | group;
    }

    /// Merges limbs into the group's term with this tag.
    #[inline]
    pub fn add_term(&mut self, group: u32, measure: u32, (tag, limbs): (u32, [u64; 4])) {
        let head = group as usize * self.measures + measure as usize;
        if head >= self.heads.len() {
            self.heads.resize((self.count + 1) * self.measures, 0);
        }
        let mut link = self.heads[head];
        while let Some(term) = self.terms.get_mut((link as usize).wrapping_sub(1)) {
            if term.tag == tag {
                return term.merge(&limbs);
            }
            link = term.next;
        }
        self.terms.push(Term { limbs, entry: group, measure, tag, next: self.heads[head] });
        self.heads[head] =
            u32::try_from(self.terms.len()).expect("fewer than 2^32 terms in a shard");
    }

    /// Takes a text into one of a group's extremes, which is of this part.
    #[inline]
    pub fn reach_text(&mut self, group: u32, extreme: usize, part: u32, text: &[u8]) {
        self.texts.resize(self.texts.len().max((self.count + 1) * self.text_extremes), None);
        let held = &mut self.texts[group as usize * self.text_extremes + extreme];
        if held.as_deref().is_none_or(|held| (text < held) == (part == LEAST)) {
            let held = held.get_or_insert_default();
            self.text_bytes += text.len().saturating_sub(held.capacity());
            text.clone_into(held);
        }
    }

    pub fn text(&self, group: u32, extreme: usize) -> Option<&[u8]> {
        self.texts.get(group as usize * self.text_extremes + extreme)?.as_deref()
    }

    pub fn terms(&self, group: u32, measure: usize) -> impl Iterator<Item = &Term> {
        let follow = |link: u32| self.terms.get((link as usize).wrapping_sub(1));
        let head = self.heads.get(group as usize * self.measures + measure);
        std::iter::successors(head.and_then(|&link| follow(link)), move |term| follow(term.next))
    }
}
