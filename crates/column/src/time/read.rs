//! Reads a time by a pattern of strptime codes. A pattern that names only a day also takes a clock
//! and an offset after it, and ISO 8601 is read whatever the pattern.

use super::day_number;
use crate::layout::*;
use crate::notation::trim;

/// The pattern of ISO 8601.
pub const ISO: &[u8] = b"%Y-%m-%d";
const MONTHS: &[u8] =
    b"january february march april may june july august september october november december ";
const SHORTEST_MONTHS: [i64; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/// Reduces a user's pattern to the codes that the devices know.
pub fn compile_pattern(typed: &str) -> Result<Vec<u8>, String> {
    const SPELLINGS: [(&str, &str); 14] = [
        ("%F", "%Y-%m-%d"),
        ("%D", "%m/%d/%y"),
        ("%T", "%H:%M:%S"),
        ("%R", "%H:%M"),
        ("%-", "%"),
        ("%S.%f", "%S"),
        ("%S,%f", "%S"),
        ("%S%.f", "%S"),
        ("%e", "%d"),
        ("%I", "%H"),
        ("%B", "%b"),
        ("%h", "%b"),
        ("%A", "%a"),
        ("%Z", "%z"),
    ];
    let respell = |piece: &str| {
        SPELLINGS.iter().fold(piece.to_owned(), |text, (from, to)| text.replace(from, to))
    };
    let pieces = Vec::from_iter(typed.split("%%").map(respell));
    let codes = String::from_iter(
        pieces
            .iter()
            .flat_map(|piece| piece.split('%').skip(1))
            .map(|rest| rest.chars().next().unwrap_or(' ')),
    );
    if let Some(code) = codes.chars().find(|&code| !"YymdjbaHMSpz".contains(code)) {
        return Err(format!("the date format {typed:?} has %{code}, which is not a known code"));
    }
    match codes.contains(['Y', 'y']) {
        true => Ok(pieces.join("%%").into_bytes()),
        false => Err(format!("the date format {typed:?} has no year, as in %d/%m/%Y")),
    }
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a [u8],
    year: i64,
    month: i64,
    day: i64,
    day_of_year: i64,
    hour: i64,
    minute: i64,
    micros: i64,
    offset: i64,
    form: u32,
}

impl Reader<'_> {
    fn take(&mut self, word: &[u8]) -> bool {
        let found =
            self.text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        self.text = &self.text[if found { word.len() } else { 0 }..];
        found
    }

    fn spaces(&mut self) {
        while self.take(b" ") {}
    }

    /// From `least` to `most` digits whose value is below `limit`.
    #[inline]
    fn number(&mut self, least: usize, most: usize, limit: i64) -> Option<i64> {
        let count = self.text.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let value =
            self.text[..count].iter().fold(0, |value, byte| value * 10 + i64::from(byte - b'0'));
        self.text = &self.text[count..];
        (count >= least && value < limit).then_some(value)
    }

    fn letters(&mut self) -> &[u8] {
        let count = self.text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        self.text.split_off(..count).unwrap_or_default()
    }

    fn seconds(&mut self) -> Option<()> {
        self.micros = self.number(2, 2, 60)? * SECOND_MICROS;
        if let [b'.' | b',', b'0'..=b'9', ..] = self.text {
            self.text = &self.text[1..];
            let mut scale = SECOND_MICROS;
            while let Some(digit) = self.number(1, 1, 10) {
                scale /= 10;
                self.micros += digit * scale;
                self.form |= if scale == 0 && digit != 0 { FORM_FINE } else { 0 };
            }
        }
        Some(())
    }

    /// Reads AM or PM, if it is there and the hour allows it.
    fn half_day(&mut self) -> bool {
        let allowed = (1..=12).contains(&self.hour);
        let afternoon = allowed && self.take(b"pm");
        let found = afternoon || allowed && self.take(b"am");
        if found {
            self.hour = self.hour % 12 + if afternoon { 12 } else { 0 };
        }
        found
    }

    fn zone(&mut self) -> Option<()> {
        self.form = self.form & FORM_FINE | FORM_ZONED;
        if self.take(b"z") || self.take(b"utc") || self.take(b"gmt") {
            return Some(());
        }
        let sign = if self.take(b"-") { -1 } else { self.take(b"+").then_some(1)? };
        let hours = self.number(2, 2, 24)?;
        let more = self.take(b":") || self.text.first().is_some_and(u8::is_ascii_digit);
        self.offset = sign * (60 * hours + if more { self.number(2, 2, 60)? } else { 0 });
        Some(())
    }

    fn clock(&mut self) -> Option<()> {
        (self.take(b"t") || self.take(b", ") || self.take(b" ")).then_some(())?;
        self.hour = self.number(1, 2, 24)?;
        self.form = FORM_LOCAL;
        self.minute = self.take(b":").then(|| self.number(2, 2, 60))??;
        if self.take(b":") {
            self.seconds()?;
        }
        self.spaces();
        self.half_day();
        self.spaces();
        if self.text.is_empty() { Some(()) } else { self.zone() }
    }

    fn code(&mut self, code: u8) -> Option<()> {
        match code {
            b'Y' => self.year = self.number(4, 4, 10_000)?,
            b'y' => {
                self.year =
                    self.number(2, 2, 100).map(|year| year + if year < 69 { 2000 } else { 1900 })?
            }
            b'm' => self.month = self.number(1, 2, 13)?,
            b'd' => self.day = self.number(1, 2, 32)?,
            b'j' => self.day_of_year = self.number(1, 3, 367).filter(|&day| day > 0)?,
            b'b' => {
                let word = Some(self.letters()).filter(|word| word.len() >= 3)?;
                let starts = |name: &[u8]| {
                    name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
                };
                self.month = MONTHS.split(|&byte| byte == b' ').position(starts)? as i64 + 1;
            }
            b'a' => (self.letters().len() >= 3).then_some(())?,
            b'H' => (self.hour, self.form) = (self.number(1, 2, 24)?, self.form.max(FORM_LOCAL)),
            b'M' => self.minute = self.number(2, 2, 60)?,
            b'S' => self.seconds()?,
            b'p' => self.half_day().then_some(())?,
            b'z' => self.zone()?,
            _ => self.take(b"%").then_some(())?,
        }
        Some(())
    }
}

/// The time of a real day that is written just as `2024-01-31` is. Most dates are.
#[inline(always)]
fn read_plain_day(text: &[u8]) -> Option<i64> {
    let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = text else { return None };
    let digits = [y1, y2, y3, y4, m1, m2, d1, d2].map(|byte| byte.wrapping_sub(b'0'));
    let number =
        |digits: &[u8]| digits.iter().fold(0, |value, &digit| 10 * value + i64::from(digit));
    let [year, month, day] = [&digits[..4], &digits[4..6], &digits[6..]].map(number);
    if digits.iter().any(|&digit| digit > 9) || year < 1 || !(1..=12).contains(&month) || day < 1 {
        return None;
    }
    let days = day_number(year, month, day);
    let is_in_every_year = day <= SHORTEST_MONTHS[month as usize - 1];
    (is_in_every_year || days < day_number(year, month + 1, 1)).then_some(days * DAY_MICROS)
}

/// A cell's time and its form, by a compiled pattern alone.
#[inline(always)]
pub fn read_by_pattern(text: &[u8], pattern: &[u8]) -> Option<(i64, u32)> {
    if pattern == ISO
        && let Some(time) = read_plain_day(text)
    {
        return Some((time, FORM_DAY));
    }
    read_by_codes(text, pattern)
}

fn read_by_codes(text: &[u8], mut pattern: &[u8]) -> Option<(i64, u32)> {
    let mut reader =
        Reader { text: trim(text), month: 1, day: 1, form: FORM_DAY, ..Reader::default() };
    while let Some(&byte) = pattern.split_off_first() {
        match byte {
            b'%' => reader.code(*pattern.split_off_first()?)?,
            b' ' => reader.take(b" ").then(|| reader.spaces())?,
            _ => reader.take(&[byte]).then_some(())?,
        }
    }
    if reader.form == FORM_DAY && !reader.text.is_empty() {
        reader.clock()?;
    }
    let Reader { text: [], year: year @ 1.., month: month @ 1.., day: day @ 1.., .. } = reader
    else {
        return None;
    };
    let (days, end) = match reader.day_of_year {
        0 => (day_number(year, month, day), day_number(year, month + 1, 1)),
        day => (day_number(year, 1, day), day_number(year + 1, 1, 1)),
    };
    let minutes = (days * 24 + reader.hour) * 60 + reader.minute - reader.offset;
    let time = minutes * 60 * SECOND_MICROS + reader.micros;
    (days < end && (FIRST_TIME..=LAST_TIME).contains(&time)).then_some((time, reader.form))
}

/// A cell's time and its form, by a compiled pattern or else as ISO 8601.
#[inline(always)]
pub fn read(text: &[u8], pattern: &[u8]) -> Option<(i64, u32)> {
    read_by_pattern(text, pattern).or_else(|| read_by_pattern(text, ISO))
}
