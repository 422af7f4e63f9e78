//! The bzip2 decoder, as a table's input needs it.

use std::io::{self, Read};
use std::ops::Range;

use exec::Job;
use gpu::{Buffer, Device};

use crate::lent::{DeviceDecoder, Receipt};
use crate::{Reader, Whereabouts, damaged};

pub struct Decoder(bzip2::Decoder<Reader>);

impl Decoder {
    pub fn new(reader: Reader, file: Whereabouts<'_>, job: &Job) -> io::Result<Self> {
        let job = bzip2::Job { target: job.target.clone(), ..bzip2::Job::new(job.threads) };
        let mut decoder = bzip2::Decoder::new(reader, &job)?;
        if let Some((file, range)) = file {
            decoder.know_file((file, range.start), drop);
        }
        Ok(Self(decoder))
    }
}

impl DeviceDecoder for Decoder {
    fn add_gpu(&mut self, device: &Device, room: usize) {
        self.0.add_gpu(device, room);
    }

    fn gpu_blocks(&self) -> u64 {
        self.0.gpu_blocks()
    }

    fn read_on_device(
        &mut self,
        target: &mut Buffer<u8>,
        room: Range<usize>,
        receipt: Option<&mut Receipt>,
    ) -> gpu::Result<usize> {
        let Some(receipt) = receipt else { return self.0.read_on_device(target, room, None) };
        let mut own = bzip2::Receipt::default();
        let count = self.0.read_on_device(target, room, Some(&mut own));
        receipt.add(move || Ok(own.redeem()));
        count
    }
}

impl Read for Decoder {
    /// Where bzip2 itself would ignore other bytes after a stream, a table could lose rows.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.0.has_trailing_bytes() {
            return Err(damaged(
                "other bytes follow its end; `warpmill bzip2 -dc` leaves them out",
            ));
        }
        Ok(count)
    }
}
