//! Gives each object of a text a line of its own. The items of an array at the top count as such objects.
//!
//! The text's own line ends become carriage returns, which are spaces to JSON. Those count its lines.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use column::{bits_of_flags, odd_prefixes};
use fsm::Vectors;

const BUFFER_BYTES: usize = 256 << 10;
const BLOCK_BYTES: usize = 64;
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

/// A bit for each byte of a block that passes a test.
#[inline(always)]
fn bits_where(block: &[u8; BLOCK_BYTES], test: impl Fn(u8) -> bool) -> u64 {
    let mut flags = [0; BLOCK_BYTES];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = test(byte).into();
    }
    bits_of_flags(flags)
}

/// The bytes that these backslashes escape, unless one of those lies in the next block.
#[inline(always)]
fn escaped_by(mut backslashes: u64) -> Option<u64> {
    let mut escaped = 0;
    while backslashes != 0 {
        let next = 1u64.checked_shl(backslashes.trailing_zeros() + 1)?;
        escaped |= next;
        backslashes &= (backslashes - 1) & !next;
    }
    Some(escaped)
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

    /// Appends what a byte becomes, and a line end if it closes an object that is in no array.
    #[inline(always)]
    fn push(&mut self, byte: u8, out: &mut Vec<u8>) {
        out.push(self.step(byte));
        if byte == b'}' && self.depth == 0 && !self.is_in_array && !self.is_in_string {
            out.push(b'\n');
        }
    }

    /// Does what [`Self::push`] does for each byte of a block, but visits only those that may change. It
    /// declines a block that has a stray quote or backslash, or an escape across one of its ends.
    #[inline(always)]
    fn push_block(&mut self, block: &[u8; BLOCK_BYTES], out: &mut Vec<u8>) -> Option<()> {
        let backslashes = bits_where(block, |byte| byte == b'\\');
        let quotes = bits_where(block, |byte| byte == b'"') & !escaped_by(backslashes)?;
        let in_strings = odd_prefixes(quotes) ^ if self.is_in_string { u64::MAX } else { 0 };
        let line_ends = bits_where(block, |byte| matches!(byte, b'\n' | b'\r'));
        if self.is_escaped || line_ends & in_strings != 0 || backslashes & !in_strings != 0 {
            return None;
        }
        // This bit is all that tells a square bracket from a curly one.
        let brackets = bits_where(block, |byte| matches!(byte | 0x20, b'{' | b'}'));
        let commas = bits_where(block, |byte| byte == b',');

        self.is_in_string = false;
        let mut copied = 0;
        loop {
            let stops = brackets | line_ends | if self.depth == 0 { commas } else { 0 };
            let ahead = stops & !in_strings & u64::MAX.unbounded_shl(copied as u32);
            let at = ahead.trailing_zeros() as usize;
            if at > copied {
                out.extend_from_slice(&block[copied..at]);
                self.is_after_return = false;
            }
            let Some(&byte) = block.get(at) else { break };
            self.push(byte, out);
            copied = at + 1;
        }
        self.is_in_string = in_strings >> (BLOCK_BYTES - 1) == 1;
        Some(())
    }

    #[inline(always)]
    fn reframe(&mut self, text: &[u8], out: &mut Vec<u8>) {
        let (blocks, rest) = text.as_chunks();
        for block in blocks {
            if self.push_block(block, out).is_none() {
                block.iter().for_each(|&byte| self.push(byte, out));
            }
        }
        rest.iter().for_each(|&byte| self.push(byte, out));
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
            Vectors::best().run(
                #[inline(always)]
                || self.state.reframe(text, out),
            );
            self.input.consume(length);
            self.has_ended = length == 0;
            if self.has_ended && self.state.is_in_array {
                out.extend_from_slice(UNCLOSED);
            }
        }
        self.output.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_become_what_their_bytes_do() {
        let sound =
            ["{", "}", "[", "]", ",", "\n", "\r\n", " 12", "\"a,]\\\"}\\\\\"", "\"long text\""];
        let stray = ["\"", "\\", "\r"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut text = Vec::new();
            for _ in 0..random.usize(..200) {
                let parts = if random.u8(..100) == 0 { &stray[..] } else { &sound[..] };
                text.extend(random.choice(parts).unwrap().bytes());
            }
            let mut found = Vec::new();
            State::default().reframe(&text, &mut found);
            let mut expected = Vec::new();
            let mut state = State::default();
            text.iter().for_each(|&byte| state.push(byte, &mut expected));
            assert_eq!(String::from_utf8(found), String::from_utf8(expected));
        }
    }
}
