//! The grammar of JSON (RFC 8259), with the `NaN` and `Infinity` that Python writes. A line feed ends
//! the text. `expr/kernels/json.cu` must accept nothing that this refuses.

use std::borrow::Cow;

use crate::layout::MOST_JSON_DEPTH;
use crate::quoted;

/// What a value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token {
    /// `null` or `NaN`.
    Missing,
    /// `true` or `false`.
    Bool,
    /// A number without a point or an exponent.
    Integer,
    /// Any other number.
    Float,
    /// A string that is the text between its quotes.
    PlainString,
    /// One with escapes.
    EscapedString,
    /// An array.
    List,
    /// An object.
    Object,
}

/// What is wrong at a parser's place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// Something else stands where this must.
    Expected(&'static str),
    /// A string has a control character.
    Control,
    /// Arrays and objects lie too deep in each other.
    TooDeep,
}

type Result<T> = std::result::Result<T, Flaw>;

/// A member's name.
pub type Name<'a> = Cow<'a, [u8]>;

/// A place in a text.
#[derive(Clone, Copy)]
pub struct Parser<'a> {
    text: &'a [u8],
    /// The offset of the next byte.
    pub at: usize,
    /// The offset after the last space that it has passed outside a string.
    pub after_space: usize,
    depth: u32,
}

/// The offset from `at` on of the first quote, backslash or control character, or else the text's length.
#[inline(always)]
fn string_stop(text: &[u8], mut at: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    while let Some(bytes) = text.get(at..at + 16) {
        use std::arch::x86_64::*;
        let bytes: __m128i = bytemuck::pod_read_unaligned(bytes);
        // SAFETY: every x86-64 CPU has these instructions.
        let stops = unsafe {
            let quotes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'"' as i8));
            let backslashes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'\\' as i8));
            let controls = _mm_cmpeq_epi8(bytes, _mm_min_epu8(bytes, _mm_set1_epi8(0x1F)));
            _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(quotes, backslashes), controls))
        };
        if stops != 0 {
            return at + stops.trailing_zeros() as usize;
        }
        at += 16;
    }
    while text.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')) {
        at += 1;
    }
    at
}

/// The code unit of an escape such as `\u00e9` that a text starts with.
fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.first_chunk::<4>()?;
    digits
        .iter()
        .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

fn escaped_byte(letter: u8) -> Option<u8> {
    Some(match letter {
        b'"' | b'\\' | b'/' => letter,
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        _ => return None,
    })
}

/// Appends the text of a good string, which is given without its quotes. Half of a surrogate pair
/// becomes a byte that UTF-8 lacks, and so is an error wherever the text is used.
pub fn unescape(mut written: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(b'\\', written) {
        out.extend_from_slice(&written[..at]);
        written = &written[at..];
        let mut length = 6;
        match char::decode_utf16(written.chunks(6).map_while(code_unit)).next() {
            Some(Ok(letter)) => {
                out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
                length *= letter.len_utf16();
            }
            Some(Err(_)) => out.push(0xFF),
            None => {
                out.extend(escaped_byte(written[1]));
                length = 2;
            }
        }
        written = &written[length..];
    }
    out.extend_from_slice(written);
}

/// Appends a good value without the spaces outside its strings.
pub fn minify(written: &[u8], out: &mut Vec<u8>) {
    let mut parser = Parser::new(written, 0);
    while parser.at < written.len() {
        let start = parser.at;
        if written[start] != b'"' || parser.string().is_err() {
            parser.at = start + 1;
        }
        out.extend_from_slice(&written[start..parser.at]);
        parser.skip_spaces();
    }
}

impl<'a> Parser<'a> {
    /// Starts at an offset.
    pub fn new(text: &'a [u8], at: usize) -> Self {
        Self { text, at, after_space: 0, depth: 0 }
    }

    /// The next byte.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text.get(self.at).copied().unwrap_or(b'\n')
    }

    /// What it has passed since an offset.
    #[inline(always)]
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.text[start..self.at]
    }

    /// The text of a string that it has just passed, which began at `start`.
    #[inline(always)]
    pub fn string_since(&self, start: usize, token: Token) -> Cow<'a, [u8]> {
        let written = &self.text[start + 1..self.at - 1];
        if token == Token::PlainString {
            return written.into();
        }
        let mut text = Vec::new();
        unescape(written, &mut text);
        text.into()
    }

    /// Passes over spaces, and gives the next byte.
    #[inline(always)]
    pub fn skip_spaces(&mut self) -> u8 {
        loop {
            let byte = self.peek();
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\r') {
                return byte;
            }
            self.at += 1;
            self.after_space = self.at;
        }
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        if is_there {
            self.at += 1;
        }
        is_there
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Token> {
        let mut token = Token::PlainString;
        self.at += 1;
        loop {
            self.at = string_stop(self.text, self.at);
            match self.peek() {
                b'"' => break,
                b'\\' => self.escape()?,
                b'\n' | b'\r' => return Err(Flaw::Expected("the quote that ends a string")),
                _ => return Err(Flaw::Control),
            }
            token = Token::EscapedString;
        }
        self.at += 1;
        Ok(token)
    }

    fn escape(&mut self) -> Result<()> {
        let rest = &self.text[self.at..];
        self.at += match rest.get(1).copied().and_then(escaped_byte) {
            Some(_) => 2,
            None if code_unit(rest).is_some() => 6,
            None => return Err(Flaw::Expected("an escape such as \\\\, \\n or \\u00e9")),
        };
        Ok(())
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<()> {
        let start = self.at;
        while self.peek().is_ascii_digit() {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(Flaw::Expected("a digit")) }
    }

    #[inline(always)]
    fn number(&mut self) -> Result<Token> {
        if self.take(b'-') && self.peek() == b'I' {
            return self.word();
        }
        if !self.take(b'0') {
            self.digits()?;
        }
        let end_of_whole = self.at;
        if self.take(b'.') {
            self.digits()?;
        }
        if self.peek() | 32 == b'e' {
            self.at += 1;
            self.at += usize::from(matches!(self.peek(), b'+' | b'-'));
            self.digits()?;
        }
        Ok(if self.at == end_of_whole { Token::Integer } else { Token::Float })
    }

    fn word(&mut self) -> Result<Token> {
        const WORDS: [(&[u8], Token); 5] = [
            (b"null", Token::Missing),
            (b"true", Token::Bool),
            (b"false", Token::Bool),
            (b"NaN", Token::Missing),
            (b"Infinity", Token::Float),
        ];
        let rest = &self.text[self.at..];
        let found = WORDS.iter().find(|(word, _)| rest.starts_with(word));
        let (word, token) = found.ok_or(Flaw::Expected("a value"))?;
        self.at += word.len();
        Ok(*token)
    }

    /// Passes over the value that starts here.
    #[inline(always)]
    pub fn value(&mut self) -> Result<Token> {
        match self.peek() {
            b'"' => self.string(),
            b'-' | b'0'..=b'9' => self.number(),
            b'{' | b'[' => self.nested(),
            _ => self.word(),
        }
    }

    fn nested(&mut self) -> Result<Token> {
        match self.peek() {
            b'{' => self.members(|parser, _| parser.value().map(drop)).map(|()| Token::Object),
            _ => self.items(|parser| parser.value().map(drop)).map(|()| Token::List),
        }
    }

    /// Passes over an opening bracket, what lies between commas after it, and the `closing` one.
    #[inline(always)]
    fn between(
        &mut self,
        closing: u8,
        mut each: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.depth == MOST_JSON_DEPTH {
            return Err(Flaw::TooDeep);
        }
        self.depth += 1;
        self.at += 1;
        if self.skip_spaces() != closing {
            loop {
                each(self)?;
                match self.skip_spaces() {
                    b',' => self.at += 1,
                    byte if byte == closing => break,
                    _ if closing == b'}' => return Err(Flaw::Expected("a comma or }")),
                    _ => return Err(Flaw::Expected("a comma or ]")),
                }
                self.skip_spaces();
            }
        }
        self.at += 1;
        self.depth -= 1;
        Ok(())
    }

    /// Passes over the array that starts here. `each` must pass over each item.
    #[inline(always)]
    pub fn items(&mut self, each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.between(b']', each)
    }

    /// Passes over the object that starts here. `each` is given each name, and must pass over its value.
    #[inline(always)]
    pub fn members(
        &mut self,
        mut each: impl FnMut(&mut Self, Name<'a>) -> Result<()>,
    ) -> Result<()> {
        self.between(
            b'}',
            #[inline(always)]
            |parser| {
                if parser.peek() != b'"' {
                    return Err(Flaw::Expected("a key in double quotes"));
                }
                let start = parser.at;
                let token = parser.string()?;
                let name = parser.string_since(start, token);
                if parser.skip_spaces() != b':' {
                    return Err(Flaw::Expected("a colon"));
                }
                parser.at += 1;
                parser.skip_spaces();
                each(parser, name)
            },
        )
    }

    /// Passes over a line up to its line feed, and says whether it has a row. `object` must pass over that.
    #[inline(always)]
    pub fn line(&mut self, object: impl FnOnce(&mut Self) -> Result<()>) -> Result<bool> {
        match self.skip_spaces() {
            b'\n' => return Ok(false),
            b'{' => object(self)?,
            _ => return Err(Flaw::Expected("an object")),
        }
        match self.skip_spaces() {
            b'\n' => Ok(true),
            _ => Err(Flaw::Expected("the end of the row")),
        }
    }

    /// The offset of the line feed that comes next.
    pub fn end_of_line(&self) -> usize {
        memchr::memchr(b'\n', &self.text[self.at..]).map_or(self.text.len(), |at| self.at + at)
    }

    /// The words for a flaw at its place.
    pub fn explain(&self, flaw: Flaw) -> String {
        const SHOWN_BYTES: usize = 20;
        let rest = &self.text[self.at..self.end_of_line()];
        let rest = rest.split(|&byte| byte == b'\r').next().unwrap_or_default().trim_ascii_end();
        let is_letter_start = |&end: &usize| rest.get(end).is_none_or(|byte| byte & 0xC0 != 0x80);
        let shown =
            quoted(&rest[..(rest.len().min(SHOWN_BYTES)..).find(is_letter_start).unwrap_or(0)]);
        match flaw {
            Flaw::Expected("an object") if rest == b"[" => "the array of rows is not closed".into(),
            Flaw::Expected(wanted) if rest.is_empty() => {
                format!("the JSON ends where {wanted} must follow")
            }
            Flaw::Expected(wanted) => format!("the JSON has {shown} where {wanted} must be"),
            Flaw::Control => {
                format!("a string has a control character that is not escaped, at {shown}")
            }
            Flaw::TooDeep => {
                format!(
                    "its arrays and objects lie more than {MOST_JSON_DEPTH} deep, which is the limit"
                )
            }
        }
    }
}
