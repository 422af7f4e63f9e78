//! Encodes flat columns on one thread, a page at a time. The bytes depend on the rows alone.

use std::io;

use super::bounds::Bounds;
use super::chunk::{Chunk, ChunkWriter, Contents};
use super::dictionary::Dictionary;
use super::packing::{put_runs, width_of};
use super::plain::{FlatColumn, Page, Physical};
use super::snappy::Compressor;
use crate::output::Compression;

/// The memory that serves all columns of a group.
pub struct CpuEncoder {
    compression: Compression,
    page: Page,
    body: Vec<u8>,
    stored: Vec<u8>,
    snappy: Compressor,
}

/// A page whose values are places in a dictionary.
struct NumberedPage {
    rows: usize,
    levels: Vec<u8>,
    numbers: Vec<u16>,
}

impl CpuEncoder {
    pub fn new(compression: Compression) -> Self {
        Self {
            compression,
            page: Page::default(),
            body: Vec::new(),
            stored: Vec::new(),
            snappy: Compressor::default(),
        }
    }

    /// Encodes a column that has at least one row.
    pub fn encode(&mut self, column: &FlatColumn<'_>) -> io::Result<Chunk> {
        match self.number(column) {
            Some((dictionary, pages, bounds)) => {
                self.with_dictionary(column, &dictionary, &pages, bounds)
            }
            None => self.plainly(column),
        }
    }

    /// Compresses the body, and adds it to a chunk as a page.
    fn add_page(&mut self, contents: Contents, chunk: &mut ChunkWriter) -> io::Result<()> {
        self.stored.clear();
        match self.compression {
            Compression::None => self.stored.extend_from_slice(&self.body),
            Compression::Snappy => self.snappy.compress(&self.body, &mut self.stored),
            Compression::Zstd => self.stored = zstd::bulk::compress(&self.body, 1)?,
        }
        chunk.begin_page(contents, self.body.len(), self.stored.len())?;
        chunk.bytes.extend_from_slice(&self.stored);
        self.body.clear();
        Ok(())
    }

    /// Numbers all of a column's values, if it has any and they fit a dictionary.
    fn number(
        &mut self,
        column: &FlatColumn<'_>,
    ) -> Option<(Dictionary, Vec<NumberedPage>, Bounds)> {
        if column.physical == Physical::Bool {
            return None;
        }
        // The entries have the same bounds unless some are unused, but NaNs must be counted by row.
        let is_float = matches!(column.physical, Physical::Float32 | Physical::Float64);
        let entries_have_bounds = !is_float && !column.is_ordered;
        let mut bounds = Bounds::new(column.physical);
        let mut dictionary = Dictionary::new(column)?;
        let mut numbered = Vec::new();
        let mut pages = column.pages();
        while pages.read(&mut self.page) {
            let numbers = dictionary.number(&self.page)?;
            let mut levels = Vec::new();
            column.put_levels(&mut self.page, &mut levels);
            numbered.push(NumberedPage { rows: self.page.rows, levels, numbers });
            if !entries_have_bounds {
                bounds.add(&self.page);
            }
        }
        if entries_have_bounds {
            bounds.add(&dictionary.entries);
        }
        (dictionary.entries.count > 0).then_some((dictionary, numbered, bounds))
    }

    fn with_dictionary(
        &mut self,
        column: &FlatColumn<'_>,
        Dictionary { entries, .. }: &Dictionary,
        pages: &[NumberedPage],
        bounds: Bounds,
    ) -> io::Result<Chunk> {
        let mut chunk = ChunkWriter::default();
        self.body.extend_from_slice(entries.values());
        self.add_page(Contents::Entries(entries.count), &mut chunk)?;

        let width = width_of(entries.count as u64 - 1).max(1);
        for page in pages {
            self.body.extend_from_slice(&page.levels);
            self.body.push(width as u8);
            put_runs(&page.numbers, width, &mut self.body);
            self.add_page(Contents::Rows(page.rows), &mut chunk)?;
        }
        chunk.finish(column, pages.iter().map(|page| page.numbers.len()).sum(), bounds)
    }

    fn plainly(&mut self, column: &FlatColumn<'_>) -> io::Result<Chunk> {
        let mut chunk = ChunkWriter::default();
        let mut bounds = Bounds::new(column.physical);
        let mut count = 0;
        let mut pages = column.pages();
        while pages.read(&mut self.page) {
            bounds.add(&self.page);
            column.put_levels(&mut self.page, &mut self.body);
            if column.physical == Physical::Bool {
                let byte = |eight: &[u8]| eight.iter().rfold(0, |byte, bit| byte << 1 | bit);
                self.body.extend(self.page.values().chunks(8).map(byte));
            } else {
                self.body.extend_from_slice(self.page.values());
            }
            self.add_page(Contents::Rows(self.page.rows), &mut chunk)?;

            // The first page tells about how much room the others need, so they are seldom moved.
            if count == 0 && self.page.count > 0 {
                let expected = chunk.bytes.len() * (column.rows - self.page.rows) / self.page.rows;
                chunk.bytes.reserve(expected.min(column.plain_bytes) * 17 / 16);
            }
            count += self.page.count;
        }
        chunk.finish(column, count, bounds)
    }
}
