//! Puts a whole input on the GPU, so that kernels can be timed alone.

use std::sync::Arc;

use gpu::{Buffer, Device, Feed};

use crate::input::{Part, Source};

/// A batch in device memory, its length and its part.
pub type Loaded = (Buffer<u8>, usize, Arc<Part>);

/// Loads all of a started source onto the device, so that kernels can be timed alone.
pub fn load(device: &Device, source: &Source, batch_bytes: usize) -> column::Result<Vec<Loaded>> {
    let mut slot = vec![0; batch_bytes];
    let mut spare = Vec::new();
    let mut batches = Vec::new();
    while let Some(taken) = source.take(&mut slot, &mut spare) {
        if let Some(failure) = taken.failure {
            return Err(failure.into_error());
        }
        if let Some(chunk) = taken.chunk {
            let typed = || column::Error::Usage("only text can be loaded".into());
            let bytes = chunk.rows.text().ok_or_else(typed)?.bytes();
            let mut buffer = Buffer::new(device, bytes.len() + Feed::PADDING)?;
            buffer.write(0, bytes)?;
            batches.push((buffer, bytes.len(), chunk.place.part));
        }
    }
    Ok(batches)
}
