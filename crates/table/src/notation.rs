//! Numbers with decimal commas, thousands marks and currency signs. `kernels/notation.cuh` must
//! agree.

use crate::layout::{KIND_DOUBLE, Notation};
use crate::{Cell, Kind, Number};

const MINUS: u32 = Notation::mark('\u{2212}');
const NO_BREAK_SPACE: u32 = Notation::mark('\u{A0}');

/// The bytes of a mark.
fn bytes_of(mark: &u32) -> &[u8] {
    &bytemuck::bytes_of(mark)[..4 - mark.leading_zeros() as usize / 8]
}

fn after(text: &[u8], mark: u32) -> Option<&[u8]> {
    text.strip_prefix(bytes_of(&mark)).filter(|_| mark != 0)
}

fn before(text: &[u8], mark: u32) -> Option<&[u8]> {
    text.strip_suffix(bytes_of(&mark)).filter(|_| mark != 0)
}

/// `text` without the spaces and tabs around it.
#[inline]
pub(crate) fn trim(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] | [rest @ .., b' ' | b'\t'] = text {
        text = rest;
    }
    text
}

fn leading_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

impl Notation {
    /// A decimal point, and commas between thousands where they can be nothing else.
    pub const PLAIN: Self =
        Self { point: b'.' as u32, thousands: b',' as u32, currency: 0, doubtful: 1, rewritten: 0 };

    /// A character as a mark.
    pub const fn mark(letter: char) -> u32 {
        let mut bytes = [0; 4];
        letter.encode_utf8(&mut bytes);
        u32::from_le_bytes(bytes)
    }

    /// The character of a mark.
    pub(crate) fn show(mark: u32) -> String {
        String::from_utf8_lossy(bytes_of(&mark)).into_owned()
    }

    /// Reads a cell.
    #[inline]
    pub fn parse(&self, text: &[u8]) -> Cell {
        match if self.point == u32::from(b'.') { Cell::parse(text) } else { Cell::Text } {
            Cell::Text if !text.is_empty() => self.parse_marked(text),
            Cell::Text => Cell::Number(Number::MISSING),
            cell => cell,
        }
    }

    fn parse_marked(&self, text: &[u8]) -> Cell {
        let (mut short, mut long) = ([0; 48], Vec::new());
        let plain = if text.len() <= short.len() {
            &mut short[..]
        } else {
            long.resize(text.len(), 0);
            &mut long[..]
        };
        match self.write_plainly(trim(text), plain) {
            Some(0) => Cell::Word,
            Some(length) => Cell::parse(&plain[..length]),
            None => Cell::Text,
        }
    }

    /// Writes the cell with a point and no other marks, and gives the length.
    fn write_plainly(&self, mut text: &[u8], out: &mut [u8]) -> Option<usize> {
        let mut length = 0;
        let mut push = |bytes: &[u8]| {
            out[length..][..bytes.len()].copy_from_slice(bytes);
            length += bytes.len();
        };
        for round in 0..2 {
            if let Some(rest) = after(text, b'-'.into()).or(after(text, MINUS)) {
                push(b"-");
                text = rest;
            }
            if let Some(rest) = after(text, self.currency).filter(|_| round == 0) {
                text = trim(after(rest, NO_BREAK_SPACE).unwrap_or(rest));
            }
        }
        if let Some(rest) = before(text, self.currency) {
            text = trim(before(rest, NO_BREAK_SPACE).unwrap_or(rest));
        }
        if let [b'+', rest @ ..] = text {
            push(b"+");
            text = rest;
        }

        let (mut digits, mut marks) = (leading_digits(text), 0);
        while let Some(rest) = after(&text[digits..], self.thousands).filter(|_| digits > 0) {
            // In India the groups before the last have two digits.
            let fits = match marks {
                0 => digits <= 3 && text[0] != b'0',
                _ => digits == 3 || digits == 2 && self.thousands == u32::from(b','),
            };
            push(&text[..digits]);
            (text, digits, marks) = (fits.then_some(rest)?, leading_digits(rest), marks + 1);
        }
        if marks > 0 && (digits != 3 || marks == 1 && self.doubtful != 0 && digits == text.len()) {
            return None;
        }
        for &byte in text {
            match u32::from(byte) == self.point {
                true => push(b"."),
                false => push(&[(byte != b'.').then_some(byte)?]),
            }
        }
        Some(length)
    }

    /// Appends a cell that passes through. A number with a decimal comma gets a point, and loses
    /// its thousands marks.
    pub(crate) fn undo(&self, mut text: &[u8], out: &mut Vec<u8>) {
        if self.rewritten == 0 || !matches!(self.parse(text), Cell::Number(_)) {
            return out.extend_from_slice(text);
        }
        while let [byte, rest @ ..] = text {
            out.push(if *byte == b',' { b'.' } else { *byte });
            let grouped = |next: &&[u8]| byte.is_ascii_digit() && leading_digits(next) > 0;
            text = after(rest, self.thousands).filter(grouped).unwrap_or(rest);
        }
    }

    /// Whether a column of this type keeps all that a cell says. A leading zero, a telephone number's plus,
    /// an integer past
    /// 64 bits and one that no double equals would be lost.
    pub(crate) fn keeps(&self, kind: Kind, text: &[u8], number: Number) -> bool {
        let is_point = |byte: u8| u32::from(byte) == self.point;
        let first = text.iter().position(|&byte| byte.is_ascii_digit() || is_point(byte));
        if let Some([b'0', b'0'..=b'9', ..]) = first.map(|at| &text[at..]) {
            return false;
        }
        match (number.kind, kind) {
            (0, _) if matches!(trim(text), [b'+', _, _, _, _, _, _, _, ..]) => false,
            (KIND_DOUBLE, _) => {
                text.iter().any(|&byte| is_point(byte) || byte.is_ascii_alphabetic())
            }
            (0, Kind::Float) => number.bits as f64 as i128 == i128::from(number.bits),
            _ => true,
        }
    }
}
