//! One block on one thread. Going in, it passes `sort`, `symbols`, `tables` and `encode`; coming
//! out, `decode` with `code`, then `unsort`. Both ways keep a move-to-front list, `recent`.
//! `skim` finds the end of a block that comes in parts.

mod code;
mod decode;
mod encode;
mod period;
mod randomised;
mod recent;
mod skim;
mod sort;
mod symbols;
mod tables;
mod unsort;

pub(crate) use decode::{BlockDecoder, Decoded, Header};
pub(crate) use encode::BlockEncoder;
pub(crate) use period::short_period;
pub(crate) use randomised::GAPS;
pub use skim::Skimmer;
pub use sort::{rotations, transform};
pub use unsort::{MOST_TRANSFORMED, inverse};
