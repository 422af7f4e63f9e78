//! The inputs after the first. Their heads are read side by side, and so is the start of each small
//! compressed file, which is often all of it.

use std::iter::{Enumerate, Peekable};
use std::sync::Arc;

use column::{Error, Result};
use exec::ThreadQueue;

use super::head::Head;
use super::{Options, Origin};

/// A compressed file of up to this size is decoded by one thread, beside the others.
const SMALL_BYTES: u64 = 4 << 20;
/// So much of its text is decoded before its turn.
const EARLY_BYTES: usize = 16 << 20;

/// An input's place among all, and its head unless it is empty.
type Read = (usize, Result<Option<Head>>);

pub(super) struct Later {
    origins: Peekable<Enumerate<std::vec::IntoIter<Origin>>>,
    options: Arc<Options>,
    threads: usize,
    /// Those that have been begun.
    heads: ThreadQueue<Read>,
}

fn is_small_file(origin: &Origin) -> bool {
    let Origin::Path(path) = origin else { return false };
    path.metadata().is_ok_and(|file| file.is_file() && file.len() <= SMALL_BYTES)
}

impl Later {
    pub fn new(
        origins: Enumerate<std::vec::IntoIter<Origin>>,
        options: Options,
        threads: usize,
    ) -> Result<Self> {
        let heads = ThreadQueue::new(threads).map_err(Error::io("the input"))?;
        Ok(Self { origins: origins.peekable(), options: options.into(), threads, heads })
    }

    /// Whether any has yet to be begun.
    pub fn has_more(&self) -> bool {
        self.origins.len() > 0
    }

    /// The next of those in the scope. Unless all are sure to be read, it decodes no more than heads early.
    pub fn next(&mut self, are_all_read: bool) -> Option<Read> {
        let scope = &self.options.sharing.rows;
        while !self.heads.is_full()
            && let Some((index, origin)) = self
                .origins
                .next_if(|(index, origin)| !scope.has_input(*index) || is_small_file(origin))
        {
            if !scope.has_input(index) {
                continue;
            }
            let options = self.options.clone();
            let decodes_early = are_all_read && !options.kept_text.has(index);
            self.heads.push(move || {
                let mut head = Head::read(origin, index, &options, 1);
                if let (Ok(Some(Head::Text(head))), true) = (&mut head, decodes_early) {
                    head.decode_start(EARLY_BYTES);
                }
                (index, head)
            });
        }
        self.heads.next_result().or_else(|| {
            let (index, origin) = self.origins.next()?;
            Some((index, Head::read(origin, index, &self.options, self.threads)))
        })
    }
}
