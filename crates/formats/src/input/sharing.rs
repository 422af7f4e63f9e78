//! One job shared among machines. Each opens all the inputs, so that all make the same plan from the
//! same first rows, but reads only the records that start in its own [`Portion`].
//!
//! A portion of a file starts at any byte. The maps of the portions before it give its state there.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use column::{Error, Result};
use fsm::{StateMap, Vectors};
use parking_lot::Mutex;

use super::fits::Fits;
use super::head::Head;
use super::{Options, Origin};

/// How many bytes are mapped at a time.
const PIECE: usize = 256 << 10;

/// Some records of one input.
#[derive(Debug, Clone)]
pub struct Portion {
    /// That input's place among the inputs.
    pub input: usize,
    /// Unless it has all: where they start, and the grammar's state at the first of those bytes.
    pub bytes: Option<(Range<u64>, u8)>,
}

/// Which records are read.
#[derive(Debug, Clone, Default)]
pub enum Scope {
    /// Those of all inputs.
    #[default]
    All,
    /// Only these.
    Only(Portion),
    /// None.
    Nothing,
}

impl Scope {
    pub(super) fn has_input(&self, index: usize) -> bool {
        match self {
            Self::All => true,
            Self::Only(portion) => portion.input == index,
            Self::Nothing => false,
        }
    }

    pub(super) fn bytes(&self) -> Option<&(Range<u64>, u8)> {
        if let Self::Only(portion) = self { portion.bytes.as_ref() } else { None }
    }

    /// About how many bytes it has, of inputs that have so many.
    pub(super) fn size(&self, of_all: Option<u64>) -> Option<u64> {
        match self {
            Self::All => of_all,
            Self::Only(_) => self.bytes().map(|(range, _)| range.end - range.start),
            Self::Nothing => Some(0),
        }
    }
}

/// One machine's part in a job. By default that is all of it.
#[derive(Debug, Clone, Default)]
pub struct Sharing {
    /// The records that the job works on.
    pub rows: Scope,
    /// The records that a survey of types reads.
    pub surveyed: Scope,
    /// Where surveys are looked up first, and recorded.
    pub surveys: Option<Arc<Surveys>>,
}

/// What surveys found, by column and by whether they were thorough.
#[derive(Debug, Default)]
pub struct Surveys(pub(super) Mutex<BTreeMap<(usize, bool), Fits>>);

impl Surveys {
    /// What holds for all of some portions, given the bytes of each one's surveys. A survey that
    /// one of them lacks is left out.
    pub fn merged(portions: &[impl AsRef<[u8]>]) -> Result<Self> {
        let mut all: Option<BTreeMap<_, Fits>> = None;
        for bytes in portions {
            let mut own: BTreeMap<_, Fits> = postcard::from_bytes(bytes.as_ref())
                .map_err(|error| Error::Usage(format!("a survey cannot be read: {error}")))?;
            if let Some(all) = &all {
                own.retain(|key, fits| all.get(key).map(|other| fits.merge(other)).is_some());
            }
            all = Some(own);
        }
        Ok(Self(all.unwrap_or_default().into()))
    }

    /// Its bytes, which only this version reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(&*self.0.lock()).expect("a map has a length")
    }
}

/// The head of one of the inputs, as a source of them all would read it.
fn head_of(origins: Vec<Origin>, index: usize, options: &Options) -> Result<Option<Head>> {
    options.check()?;
    let mut later_options = None;
    for (at, origin) in origins.into_iter().enumerate() {
        if at == index {
            return Head::read(origin, at, later_options.as_ref().unwrap_or(options), 1);
        } else if later_options.is_none() {
            later_options =
                Head::read(origin, at, options, 1)?.map(|head| head.options_for_later(options));
        }
    }
    Ok(None)
}

impl Portion {
    /// The bytes that hold an input's rows, if it is a file of plain text. Their first starts a
    /// record. Those of Parquet are counted from its first row group, and a portion has the groups that
    /// start in it.
    pub fn divisible_rows(
        origins: Vec<Origin>,
        input: usize,
        options: &Options,
    ) -> Result<Option<Range<u64>>> {
        Ok(match head_of(origins, input, options)? {
            Some(Head::Text(head)) => head.plain_rows().map(|(_, rows)| rows),
            Some(Head::Typed(head)) => head.divisible_bytes().map(|bytes| 0..bytes),
            None => None,
        })
    }

    /// The state of its grammar after some of those bytes, for each state before them.
    pub fn end_states(
        origins: Vec<Origin>,
        input: usize,
        options: &Options,
        bytes: Range<u64>,
    ) -> Result<Vec<u8>> {
        let name = origins[input].name();
        let changed = || Error::data(&name, None, "the file changed as it was read".into());
        let head = head_of(origins, input, options)?.ok_or_else(changed)?;
        // Typed rows have no grammar, and so one state.
        let Some(head) = head.text() else { return Ok(vec![0]) };
        let (file, _) = head.plain_rows().ok_or_else(changed)?;
        let machine = &head.grammar.machine;
        let mut map = StateMap::IDENTITY;
        let mut buffer = vec![0; PIECE];
        for start in Vec::from_iter(bytes.clone().step_by(PIECE)).into_iter().rev() {
            if machine.settled(map).is_some() {
                break;
            }
            let piece = &mut buffer[..(bytes.end - start).min(PIECE as u64) as usize];
            file.read_exact_at(piece, start).map_err(Error::io(&name))?;
            map = head.grammar.map(piece, Vectors::best()).then(map);
        }
        Ok((0..machine.states()).map(|state| map.apply(state)).collect())
    }
}
