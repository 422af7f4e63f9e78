//! gzip, decoded by one thread.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

const BUFFER_BYTES: usize = 64 << 10;

type Input = BufReader<Box<dyn Read + Send>>;

/// All members of a gzip file. Zeros may follow them, as tapes and some writers pad to a block.
pub struct Gzip {
    member: Option<GzDecoder<Input>>,
}

impl Gzip {
    pub fn new(reader: Box<dyn Read + Send>) -> Self {
        Self { member: Some(GzDecoder::new(BufReader::with_capacity(BUFFER_BYTES, reader))) }
    }
}

/// Passes over zeros, and says whether anything follows them.
fn skip_zeros(input: &mut Input) -> io::Result<bool> {
    loop {
        let bytes = input.fill_buf()?;
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(!bytes.is_empty());
        }
        input.consume(zeros);
    }
}

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_more = skip_zeros(member.get_mut())?;
            let ended = self.member.take();
            if has_more {
                self.member = ended.map(|member| GzDecoder::new(member.into_inner()));
            }
        }
        Ok(0)
    }
}
