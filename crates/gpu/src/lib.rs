//! Everything that Warpmill's engines share about a GPU. Internal: use the `warpmill` crate.
//!
//! A [`Device`] owns [`Buffer`]s and launches [`Kernel`]s through a [`Backend`], which is the CUDA
//! driver or, in tests, the emulator. A [`Feed`] carries chunks from many host threads into large
//! device batches by way of a pinned [`Ring`], a [`StagingPool`] carries whole arrays, and [`Staging`]
//! queues one thread's copies. A [`Pool`] keeps memory between queries.
//! [`primitives`] has the device-wide scan, compaction and radix sort.

mod backend;
mod buffer;
mod cache;
mod device;
mod driver;
mod feed;
mod layout;
mod libcuda;
mod module;
mod patience;
mod pinned;
mod pool;
mod power;
pub mod primitives;
pub mod queues;
mod ring;
mod staging;
mod staging_pool;

pub use backend::{Backend, Info, Launch, Stream};
pub use buffer::{Buffer, Pointer};
pub use device::{Device, Event, Kernel, Lender};
pub use driver::survey;
pub use feed::{Batch, Feed};
pub use module::Module;
pub use patience::Patience;
pub use pinned::Pinned;
pub use pool::{LazyPool, Pool};
pub use power::Power;
pub use ring::{Lane, Ring};
pub use staging::Staging;
pub use staging_pool::StagingPool;

/// Why a GPU could not do what was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// There is no driver, no such device, or one that is too old.
    #[error("no usable GPU: {0}")]
    Unavailable(String),
    /// The device, or the job's budget on it, has no room for this many more bytes.
    #[error("out of GPU memory: no room for {0} more bytes")]
    OutOfMemory(usize),
    /// A call failed on a device that was open.
    #[error("the GPU failed: {0}")]
    Failed(String),
}

/// A result whose error is the GPU's.
pub type Result<T> = std::result::Result<T, Error>;
