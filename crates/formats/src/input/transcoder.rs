//! A reader that takes a text encoding off.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{DecoderResult, Encoding};

const BUFFER_BYTES: usize = 64 << 10;

/// Text in some encoding, as UTF-8.
///
/// What the encoding lacks becomes the byte 0xFF, which UTF-8 lacks too. Its cell is then refused
/// with its line and column, as in any file, where U+FFFD would pass for text.
pub(super) struct Transcoder {
    input: BufReader<Box<dyn Read + Send>>,
    /// Gone once the input has ended.
    decoder: Option<encoding_rs::Decoder>,
    decoded: Cursor<Vec<u8>>,
}

impl Transcoder {
    pub fn new(reader: Box<dyn Read + Send>, encoding: &'static Encoding) -> Self {
        Self {
            input: BufReader::with_capacity(BUFFER_BYTES, reader),
            decoder: Some(encoding.new_decoder_with_bom_removal()),
            decoded: Cursor::default(),
        }
    }
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        /// Room for any one character, and for the mark of a bad one.
        const LEAST_ROOM: usize = 16;
        loop {
            let count = self.decoded.read(buffer)?;
            let Some(decoder) = &mut self.decoder else { return Ok(count) };
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let bytes = self.input.fill_buf()?;
            let is_last = bytes.is_empty();
            // A tiny buffer is served from one of our own.
            let mut spare = [0; LEAST_ROOM];
            let is_direct = buffer.len() >= LEAST_ROOM;
            let out = if is_direct { &mut *buffer } else { &mut spare[..] };
            let room = out.len() - 1;
            let (result, read, mut written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut out[..room], is_last);
            self.input.consume(read);
            match result {
                DecoderResult::Malformed(..) => {
                    out[written] = 0xFF;
                    written += 1;
                }
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                _ => {}
            }
            if !is_direct {
                self.decoded = Cursor::new(spare[..written].into());
            } else if written > 0 {
                return Ok(written);
            }
        }
    }
}
