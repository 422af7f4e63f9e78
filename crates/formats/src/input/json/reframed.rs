//! Gives each object of a text a line of its own. The items of an array at the top count as such objects.
//!
//! The text's own line ends become carriage returns, which are spaces to JSON. Those count its lines.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use column::json::string_stop;

const BUFFER_BYTES: usize = 256 << 10;
/// What follows an array that is not closed. As a row, it gets the error that says so.
const UNCLOSED: &[u8] = b"\n[\n";

pub(super) struct Reframed<R> {
    input: BufReader<R>,
    output: Cursor<Vec<u8>>,
    state: State,
    has_ended: bool,
}

#[derive(Default)]
struct State {
    is_in_array: bool,
    /// How many brackets are open within a row.
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    is_after_return: bool,
}

impl State {
    /// What a byte becomes.
    #[inline(always)]
    fn step(&mut self, byte: u8) -> u8 {
        let is_escaped = std::mem::take(&mut self.is_escaped);
        let is_after_return = std::mem::replace(&mut self.is_after_return, byte == b'\r');
        match byte {
            // No string holds a line end, so one stray quote spoils no more than its row.
            b'\n' | b'\r' => {
                self.is_in_string = false;
                return if byte == b'\n' && is_after_return { b' ' } else { b'\r' };
            }
            _ if is_escaped => {}
            b'"' => self.is_in_string = !self.is_in_string,
            _ if self.is_in_string => self.is_escaped = byte == b'\\',
            b'[' if self.depth == 0 && !self.is_in_array => {
                self.is_in_array = true;
                return b' ';
            }
            b']' if self.depth == 0 && self.is_in_array => {
                self.is_in_array = false;
                return b'\n';
            }
            b',' if self.depth == 0 => return b'\n',
            b'[' | b'{' => self.depth += 1,
            b']' | b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        byte
    }

    fn reframe(&mut self, text: &[u8], out: &mut Vec<u8>) {
        // All bytes up to here are in the output, and only some of the later ones will change.
        let mut copied = 0;
        let mut at = 0;
        while at < text.len() {
            if self.is_in_string && !self.is_escaped {
                at = string_stop(text, at);
            }
            let Some(&byte) = text.get(at) else { break };
            let changed = self.step(byte);
            let ends_row =
                byte == b'}' && self.depth == 0 && !self.is_in_array && !self.is_in_string;
            at += 1;
            if changed != byte || ends_row {
                out.extend_from_slice(&text[copied..at - 1]);
                out.push(changed);
                out.extend(ends_row.then_some(b'\n'));
                copied = at;
            }
        }
        out.extend_from_slice(&text[copied..]);
    }
}

impl<R: Read> Reframed<R> {
    pub fn new(reader: R) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, reader);
        Self { input, output: Cursor::default(), state: State::default(), has_ended: false }
    }
}

impl<R: Read> Read for Reframed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.output.fill_buf()?.is_empty() && !self.has_ended {
            let text = self.input.fill_buf()?;
            let length = text.len();
            self.output.set_position(0);
            let out = self.output.get_mut();
            out.clear();
            self.state.reframe(text, out);
            self.input.consume(length);
            self.has_ended = length == 0;
            if self.has_ended && self.state.is_in_array {
                out.extend_from_slice(UNCLOSED);
            }
        }
        self.output.read(buffer)
    }
}
