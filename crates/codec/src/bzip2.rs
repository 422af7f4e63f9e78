//! A bzip2 input. Its decoder is reached in two ways: as a reader, and by the job that lends it a
//! GPU and may take its text from there.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bzip2::{Decoder, Job, Receipt};
use exec::Target;
use gpu::{Buffer, Device};
use parking_lot::Mutex;

/// Clones share the decoder.
#[derive(Clone)]
pub struct Bzip2 {
    decoder: Arc<Mutex<Decoder<Box<dyn Read + Send>>>>,
    is_long: Arc<AtomicBool>,
}

impl Bzip2 {
    /// `file` is what the reader reads, with its first offset, if that is known.
    pub(crate) fn new(
        reader: Box<dyn Read + Send>,
        file: Option<(&File, u64)>,
        threads: usize,
    ) -> io::Result<Self> {
        let is_long = Arc::new(AtomicBool::new(false));
        // The GPU is the job's to open, so the decoder's wish for one is only noted.
        let wish = is_long.clone();
        let open = Arc::new(move || {
            wish.store(true, Relaxed);
            Err(gpu::Error::Unavailable("the job has not lent one".into()))
        });
        let job = Job { target: Target::Auto { open, warm: false }, ..Job::new(threads) };
        let mut decoder = Decoder::new(reader, &job)?;
        file.inspect(|&file| decoder.know_file(file, drop));
        Ok(Self { decoder: Arc::new(decoder.into()), is_long })
    }

    /// Whether decoding it is by itself worth waking a GPU for.
    pub fn is_long(&self) -> bool {
        self.is_long.load(Relaxed)
    }

    /// See [`Decoder::add_gpu`].
    pub fn add_gpu(&self, device: &Device, room: usize) {
        self.decoder.lock().add_gpu(device, room);
    }

    /// See [`Decoder::gpu_blocks`].
    pub fn gpu_blocks(&self) -> u64 {
        self.decoder.lock().gpu_blocks()
    }

    /// See [`Decoder::read_on_device`].
    pub fn read_on_device(
        &self,
        target: &mut Buffer<u8>,
        room: Range<usize>,
        receipt: Option<&mut Receipt>,
    ) -> gpu::Result<usize> {
        self.decoder.lock().read_on_device(target, room, receipt)
    }
}

impl Read for Bzip2 {
    /// Where bzip2 itself would ignore other bytes after a stream, a table could lose rows.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut decoder = self.decoder.lock();
        let count = decoder.read(buffer)?;
        if decoder.has_trailing_bytes() {
            let cause = "other bytes follow its end; `warpmill bzip2 -dc` leaves them out";
            return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        }
        Ok(count)
    }
}
