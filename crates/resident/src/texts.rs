//! Packs texts side by side, and gives them the integers by which they are grouped and sorted.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use gpu::{Buffer, Device, Feed, Pointer};
use rayon::prelude::*;

use crate::download::Copying;
use crate::launch::Entry;
use crate::layout::{PackArguments, StoredText};
use crate::{Column, Entries, Index, Meaning, Missing, Result, Words};

/// Arrow's offsets have 31 bits.
const MOST_PACKED_BYTES: u64 = i32::MAX as u64;
/// The host ranks so many texts in the time of a few kernels.
const QUICKLY_RANKED: usize = 1 << 16;

/// Consecutive texts, end to end.
pub(crate) struct Packed {
    pub rows: Range<usize>,
    /// Where each starts, and where the last ends.
    pub offsets: Buffer<u32>,
    pub bytes: Buffer<u8>,
    pub size: usize,
}

impl Column {
    /// Packs some rows' texts, in as few parts as hold them. `texts` takes their new places, unless it is null.
    pub(crate) fn pack(
        &self,
        device: &Device,
        rows: Range<usize>,
        texts: Pointer<StoredText>,
    ) -> Result<Vec<Packed>> {
        let gpu = self.gpu();
        let mut offsets = Buffer::<u32>::new(device, rows.len() + 1)?;
        offsets.zero(rows.len()..rows.len() + 1)?;
        let total = Buffer::<u64>::zeroed(gpu.reserve(), 1)?;
        let mut arguments = PackArguments {
            view: self.view(),
            offsets: offsets.pointer(),
            total: total.pointer(),
            bytes: Pointer::NULL,
            texts,
            first: rows.start as u32,
            count: rows.len() as u32,
        };
        // SAFETY: the view has those rows, and each has an offset.
        unsafe { gpu.launch(Entry::of_rows("measure_texts"), rows.len(), &arguments)? };
        let size = total.get(0)?;
        if size > MOST_PACKED_BYTES && rows.len() > 1 {
            let middle = rows.start.midpoint(rows.end);
            let skipped = ((middle - rows.start) * size_of::<StoredText>()) as u64;
            let later =
                if texts.address() == 0 { texts } else { Pointer::at(texts.address() + skipped) };
            let mut parts = self.pack(device, rows.start..middle, texts)?;
            parts.extend(self.pack(device, middle..rows.end, later)?);
            return Ok(parts);
        }
        gpu.exclusive_sums(&mut offsets)?;
        let bytes = Buffer::new(device, size as usize + Feed::PADDING)?;
        arguments.bytes = bytes.pointer();
        // SAFETY: there is room for what was measured, and this crate's callers give it for `texts`.
        unsafe { gpu.launch(Entry::of_rows("pack_texts"), rows.len(), &arguments)? };
        Ok(vec![Packed { rows, offsets, bytes, size: size as usize }])
    }

    /// The same texts as entries of their own, which keep no other bytes alive.
    pub(crate) fn packed(&self) -> Result<Self> {
        let gpu = self.gpu();
        let stored = gpu.buffer::<StoredText>(self.len)?;
        let parts = self.pack(gpu.device(), 0..self.len, stored.pointer())?;
        let size = parts.iter().map(|part| part.size).sum();
        let validity =
            self.copy_to(gpu.device(), &(0..self.len), Copying::default(), Pointer::NULL)?;
        let entries = Entries::new(gpu, self.len, Words::signed(stored))
            .with_validity(validity.map(Into::into))
            .with_texts(parts.into_iter().map(|part| part.bytes.into()).collect(), size);
        Ok(entries.into_column(DataType::Utf8View))
    }

    /// Ranks its entries on the threads of the current pool, unless that has been done.
    pub(crate) fn rank_entries(&self) -> Result<&Self> {
        if let Some(ranks) = self.entries.ranks.get() {
            return Ok(ranks);
        }
        let array = self.dictionary().download(0..self.entries.count)?;
        let texts = array.as_string_view();
        let mut order = Vec::from_iter((0..texts.len()).map(|entry| (texts.value(entry), entry)));
        order.par_sort_unstable_by_key(|&(text, _)| text);
        let mut ranks = vec![0i32; texts.len()];
        for (rank, equals) in (0..).zip(order.chunk_by(|left, right| left.0 == right.0)) {
            equals.iter().for_each(|&(_, entry)| ranks[entry] = rank);
        }
        let entries =
            Entries::new(self.gpu(), ranks.len(), Words::signed(self.gpu().send(&ranks)?));
        let ranks =
            entries.with_validity(self.entries.validity.clone()).into_column(DataType::Int32);
        Ok(self.entries.ranks.get_or_init(|| ranks))
    }

    /// Integers that order as its texts do, if those are known or quick to find.
    pub fn ranks(&self) -> Result<Option<Self>> {
        if self.entries.ranks.get().is_some() || self.entries.count <= QUICKLY_RANKED.min(self.len)
        {
            return Ok(Some(self.through(self.rank_entries()?)));
        }
        if self.len > QUICKLY_RANKED {
            return Ok(None);
        }
        Ok(Some(self.packed()?.rank_entries()?.clone()))
    }

    /// A column whose values are equal where its own are, and quicker to compare if that can be.
    pub fn identities(&self) -> Result<Self> {
        if self.meaning() != Meaning::Text {
            return Ok(self.clone());
        }
        if let Some(ranks) = self.entries.ranks.get() {
            return Ok(self.through(ranks));
        }
        if !self.repeats_its_entries() {
            return Ok(self.clone());
        }
        // The number of the first entry with each text stands for all.
        let gpu = self.gpu();
        let count = self.entries.count;
        let index = Index::new(gpu, vec![self.dictionary()], count, Missing::IsAValue, 0)?;
        let words = Column::of_rows(gpu, &index.firsts).entries.words.clone();
        let firsts = Entries::new(gpu, count, words).with_validity(self.entries.validity.clone());
        Ok(self.through(&firsts.into_column(DataType::Int64)))
    }
}
