//! The queue of chunks for text that is no table. Chunks end at any byte, and each comes with the
//! state that a machine is in at its start.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Cursor, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use column::{Error, Result};
use fsm::{Machine, StateMap, Vectors};
use parking_lot::Mutex;

use super::ahead::Ahead;
use super::fill::fill;
use super::open::Opened;
use super::relay::Relay;
use super::{Options, Origin};

/// Some bytes of one input.
#[derive(Debug)]
pub struct RawChunk {
    /// Its input's place among the inputs.
    pub input: usize,
    /// Where it starts in that input, once decompressed and decoded.
    pub offset: u64,
    /// How many bytes were read into the slot.
    pub length: usize,
    /// The machine's state before the first.
    pub state: u8,
}

enum Unread {
    File(Arc<File>, u64),
    Stream(Box<dyn Read + Send>),
}

struct Open {
    input: usize,
    rest: Unread,
    offset: u64,
    shares: u64,
    relay: Arc<Relay>,
}

struct Queue {
    origins: VecDeque<(usize, Origin)>,
    open: Option<Open>,
    taken: u64,
}

/// Inputs that a machine runs over, from state 0 in each.
pub struct Raw {
    /// What messages call the inputs.
    pub names: Vec<String>,
    /// Their size, if all are files.
    pub size: Option<u64>,
    options: Options,
    threads: usize,
    queue: Mutex<Queue>,
}

impl Raw {
    /// Of the options, the encoding and the lines to skip count.
    pub fn open(origins: Vec<Origin>, options: Options, threads: usize) -> Result<Self> {
        options.check()?;
        let names = origins.iter().map(Origin::name).collect();
        let size = Origin::total_size(&origins)?;
        let queue =
            Queue { origins: origins.into_iter().enumerate().collect(), open: None, taken: 0 };
        Ok(Self { names, size, options, threads, queue: queue.into() })
    }

    fn start(&self, input: usize, origin: Origin) -> Result<Open> {
        let Opened::Text(stream) = origin.open(&self.options, self.threads)? else {
            return Err(Error::data(
                &self.names[input],
                None,
                "this is Parquet, Arrow or a workbook, not text".into(),
            ));
        };
        let mut ahead = Ahead::new(self.names[input].clone(), stream)?;
        ahead.skip_lines(self.options.skip.unwrap_or(0))?;
        let rest = match ahead.file {
            _ if ahead.ended => Unread::Stream(Box::new(Cursor::new(ahead.bytes))),
            Some((file, end)) => Unread::File(file, end),
            None => Unread::Stream(Box::new(Cursor::new(ahead.bytes).chain(ahead.reader))),
        };
        Ok(Open { input, rest, offset: ahead.offset, shares: 0, relay: Arc::default() })
    }

    /// Reads the next chunk into `slot`, and gives its number among all. The last chunk of each
    /// input is shorter than the slot, and may be empty.
    pub fn take(
        &self,
        slot: &mut [u8],
        machine: &Machine,
        vectors: Vectors,
    ) -> Option<(u64, Result<RawChunk>)> {
        let mut queue = self.queue.lock();
        let opened = match queue.open.take() {
            Some(open) => Ok(open),
            None => queue.origins.pop_front().map(|(input, origin)| self.start(input, origin))?,
        };
        let number = queue.taken;
        queue.taken += 1;
        let mut open = match self.options.interrupt.check().and(opened) {
            Ok(open) => open,
            Err(error) => return Some((number, Err(error))),
        };
        let input = open.input;
        let offset = open.offset;
        let share = open.shares;
        let relay = open.relay.clone();
        let (mut length, file) = match &mut open.rest {
            Unread::File(file, end) => {
                (Ok(end.saturating_sub(offset).min(slot.len() as u64) as usize), Some(file.clone()))
            }
            Unread::Stream(reader) => (fill(reader, slot), None),
        };
        if length.as_ref().is_ok_and(|&length| length == slot.len()) {
            queue.open =
                Some(Open { offset: offset + slot.len() as u64, shares: share + 1, ..open });
        }
        drop(queue);

        if let Some(file) = file {
            length = length.and_then(|length| {
                file.read_exact_at(&mut slot[..length], offset).map(|()| length)
            });
        }
        let map = length
            .as_ref()
            .map_or(StateMap::IDENTITY, |&length| machine.map_from_end(&slot[..length], vectors));
        let state = relay.start_state(share, map);
        let chunk = length.map(|length| RawChunk { input, offset, length, state });
        Some((number, chunk.map_err(Error::io(&self.names[input]))))
    }
}
