//! Numbers with decimal commas, thousands marks, units and the signs of accounting.
//! `expr/kernels/notation.cuh` must agree.

use crate::layout::{DOUBTFUL_POINT, KIND_DOUBLE, MOST_PLACES, Notation};
use crate::{AsDouble, Cell, DOUBLE_DIGITS, Kind, Number, Wide};

const MINUS: u32 = Notation::mark('\u{2212}');
const NO_BREAK_SPACE: u32 = Notation::mark('\u{A0}');
const NARROW_SPACE: u32 = Notation::mark('\u{202F}');
/// How much longer a cell may become when it is written plainly.
const PLAIN_GROWTH: usize = 2;

/// The bytes of a mark.
fn bytes_of(mark: &u32) -> &[u8] {
    &bytemuck::bytes_of(mark)[..4 - mark.leading_zeros() as usize / 8]
}

fn after(text: &[u8], mark: u32) -> Option<&[u8]> {
    if mark == 0 { None } else { text.strip_prefix(bytes_of(&mark)) }
}

fn before(text: &[u8], mark: u32) -> Option<&[u8]> {
    if mark == 0 { None } else { text.strip_suffix(bytes_of(&mark)) }
}

/// `text` without the spaces and tabs around it.
#[inline]
pub fn trim(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] | [rest @ .., b' ' | b'\t'] = text {
        text = rest;
    }
    text
}

fn leading_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// `text` without a unit and the space that sets it off, if it has one at either end.
fn without_unit(text: &[u8], unit: u32) -> Option<&[u8]> {
    let rest = match after(text, unit) {
        Some(rest) => after(rest, NO_BREAK_SPACE).or(after(rest, NARROW_SPACE)).unwrap_or(rest),
        None => {
            let rest = before(text, unit)?;
            before(rest, NO_BREAK_SPACE).or(before(rest, NARROW_SPACE)).unwrap_or(rest)
        }
    };
    Some(trim(rest))
}

impl Notation {
    /// A decimal point, and commas between thousands where they can be nothing else.
    pub const PLAIN: Self = Self {
        point: b'.' as u32,
        thousands: b',' as u32,
        unit: 0,
        accounting: 0,
        doubtful: 1,
        rewritten: 0,
    };

    /// The unit that divides by a hundred.
    pub const PERCENT: u32 = Self::mark('%');

    /// A character as a mark.
    pub const fn mark(letter: char) -> u32 {
        let mut bytes = [0; 4];
        letter.encode_utf8(&mut bytes);
        u32::from_le_bytes(bytes)
    }

    /// The character of a mark.
    pub fn show(mark: u32) -> String {
        String::from_utf8_lossy(bytes_of(&mark)).into_owned()
    }

    /// Reads a cell.
    #[inline]
    pub fn parse(&self, text: &[u8]) -> Cell {
        match if self.point == u32::from(b'.') { Cell::parse(text) } else { Cell::Text } {
            Cell::Number(number) if self.doubts(number, text) => Cell::Text,
            Cell::Text if !text.is_empty() => self.parse_marked(text),
            Cell::Text => Cell::Number(Number::MISSING),
            cell => cell,
        }
    }

    /// The exact value of a cell that was read as `number`, if that is only the nearest to it.
    #[inline]
    pub fn wide(&self, text: &[u8], number: Number) -> Option<Wide> {
        if number.kind != KIND_DOUBLE || text.len() <= MOST_PLACES as usize {
            return None;
        }
        let text = trim(text);
        let is_plain = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'e' | b'E' | b'+');
        if self.point == u32::from(b'.') && self.accounting == 0 && text.iter().all(is_plain) {
            return Wide::parse(text);
        }
        let mut plain = vec![0; text.len() + PLAIN_GROWTH];
        let length = self.write_plainly(text, &mut plain)?;
        Wide::parse(&plain[..length])
    }

    /// What a double makes of a cell that was read as `number`. It does not speak for integers.
    #[inline]
    pub fn as_double(&self, text: &[u8], number: Number) -> AsDouble {
        if number.kind == 0 || text.len() <= DOUBLE_DIGITS as usize {
            return AsDouble::Shortest;
        }
        match Wide::of_number(number).or_else(|| self.wide(text, number)) {
            Some(value) if value.places > 0 => value.as_double(),
            _ => AsDouble::Shortest,
        }
    }

    /// Whether a number that was read from `text` could as well be a thousand times as large.
    #[inline]
    fn doubts(&self, number: Number, text: &[u8]) -> bool {
        self.doubtful == DOUBTFUL_POINT
            && number.kind == 3
            && (1_000..1_000_000).contains(&number.bits.abs())
            && !text.iter().any(u8::is_ascii_alphabetic)
    }

    fn parse_marked(&self, text: &[u8]) -> Cell {
        let mut short = [0; 48];
        let mut long = Vec::new();
        let plain = if text.len() + PLAIN_GROWTH <= short.len() {
            &mut short[..]
        } else {
            long.resize(text.len() + PLAIN_GROWTH, 0);
            &mut long[..]
        };
        match self.write_plainly(trim(text), plain) {
            Some(0) => Cell::Word,
            Some(length) => match Cell::parse(&plain[..length]) {
                Cell::Number(number) if self.doubts(number, &plain[..length]) => Cell::Text,
                cell => cell,
            },
            None => Cell::Text,
        }
    }

    /// `text` without whatever makes it negative, if it is.
    fn without_minus<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let leading = after(text, b'-'.into()).or(after(text, MINUS));
        match text {
            _ if leading.is_some() || self.accounting == 0 => leading,
            [b'(', inner @ .., b')'] => Some(trim(inner)),
            _ => before(text, b'-'.into()).or(before(text, MINUS)),
        }
    }

    /// Writes the cell with a point and no other marks, and gives the length.
    fn write_plainly(&self, mut text: &[u8], out: &mut [u8]) -> Option<usize> {
        let mut length = 0;
        let mut push = |bytes: &[u8]| {
            out[length..][..bytes.len()].copy_from_slice(bytes);
            length += bytes.len();
        };
        // The sign may stand outside the unit, or within it.
        let outer_minus = self.without_minus(text);
        text = outer_minus.unwrap_or(text);
        let bare = without_unit(text, self.unit);
        text = bare.unwrap_or(text);
        let inner_minus = if outer_minus.is_none() { self.without_minus(text) } else { None };
        text = inner_minus.unwrap_or(text);
        let is_negative = outer_minus.or(inner_minus).is_some();
        if is_negative {
            push(b"-");
        }
        if let [b'+', rest @ ..] = text {
            push(b"+");
            text = rest;
        } else if self.accounting != 0 && bare.is_some() && is_negative && text.is_empty() {
            // A spreadsheet's accounting format writes zero as `$ -`.
            push(b"0");
        } else if self.accounting != 0 && !is_negative {
            text = text.strip_suffix(b"+").filter(|rest| !rest.is_empty()).unwrap_or(text);
        }

        let mut digits = leading_digits(text);
        let mut marks = 0;
        while digits > 0
            && let Some(rest) = after(&text[digits..], self.thousands)
        {
            // In India the groups before the last have two digits.
            let fits = match marks {
                0 => digits <= 3 && text[0] != b'0',
                _ => digits == 3 || digits == 2 && self.thousands == u32::from(b','),
            };
            push(&text[..digits]);
            text = fits.then_some(rest)?;
            digits = leading_digits(rest);
            marks += 1;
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
        if bare.is_some() && self.unit == Self::PERCENT {
            push(b"e-2");
        }
        Some(length)
    }

    /// Appends a number that has a decimal comma with a point, and without thousands marks.
    pub fn undo(&self, mut text: &[u8], out: &mut Vec<u8>) {
        while let [byte, rest @ ..] = text {
            out.push(if *byte == b',' { b'.' } else { *byte });
            let grouped = |next: &&[u8]| byte.is_ascii_digit() && leading_digits(next) > 0;
            text = after(rest, self.thousands).filter(grouped).unwrap_or(rest);
        }
    }

    /// Whether a column of this type keeps all that a cell says. A leading zero, a telephone
    /// number's plus, an integer past 64 bits and one that no double equals would be lost.
    pub fn keeps(&self, kind: Kind, text: &[u8], number: Number) -> bool {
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
