//! Trees on a GPU. They are grown in batches that fit its memory, and applied one at a time.

pub mod apply;
pub mod grow;
