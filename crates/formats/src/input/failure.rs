//! Faults in the input. Threads find them in any order, so each carries its place, and the first
//! in the input is the one reported. Lines are counted only then.

use column::{Error, Fault};

use super::Place;

/// An error, and how far into the input it arose.
#[derive(Debug)]
pub struct Failure {
    order: (usize, u64),
    error: Box<Error>,
    /// The chunk's place, if its line has yet to be added to the error's.
    uncounted: Option<Place>,
}

impl Failure {
    /// A fault in the chunk at `place`, which starts with `text` at least up to the fault, unless
    /// it is typed.
    pub fn in_chunk(place: &Place, text: &[u8], fault: Fault) -> Self {
        let part = &place.part;
        let line = match part.fields {
            Some(_) => fault.offset as u64,
            None => part.count_lines(&text[..fault.offset]),
        };
        let error = part.wording.error(&part.name, line, fault.column, &fault.cause);
        let order = (part.index, place.offset + fault.offset as u64);
        Self { order, error: error.into(), uncounted: Some(place.clone()) }
    }

    pub(super) fn at(part: usize, offset: u64, error: Error) -> Self {
        Self { order: (part, offset), error: error.into(), uncounted: None }
    }

    /// Keeps whichever of this and `first` comes first in the input.
    pub fn keep_if_first(self, first: &mut Option<Self>) {
        if first.as_ref().is_none_or(|first| self.order < first.order) {
            *first = Some(self);
        }
    }

    /// The error, with its line.
    pub fn into_error(self) -> Error {
        match (*self.error, self.uncounted) {
            (Error::Data(mut error), Some(place)) => {
                error.line = error.line.zip(place.line().ok()).map(|(a, b)| a + b);
                Error::Data(error)
            }
            (error, _) => error,
        }
    }

    /// Goes on if there is none, and else gives its error.
    pub fn check(failure: Option<Self>) -> column::Result<exec::Flow> {
        failure.map_or(Ok(exec::Flow::Continue), |failure| Err(failure.into_error()))
    }
}
