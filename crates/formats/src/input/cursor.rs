//! Where the reading of an input stands.

use super::{file, stream, typed};

/// The rows of a part that have yet to be read.
pub(super) enum Cursor {
    File(file::Cursor),
    Stream(stream::Cursor),
    Typed(typed::Cursor),
}
