//! The headers of Parquet's pages, which are in Thrift's compact form. The `parquet` crate reads them only
//! together with their bodies.

use super::{take_varint, take_zigzag};

/// The fields that are numbered up to this are all that the format has.
const FIELDS: usize = 9;
/// A header has a struct for its kind of page, and that may have one for statistics.
const MOST_DEPTH: usize = 3;

/// The integers and bools of a struct, by their fields' numbers.
#[derive(Default, Clone, Copy)]
pub struct Fields([Option<Value>; FIELDS]);

#[derive(Clone, Copy)]
enum Value {
    Integer(i64),
    Bool(bool),
    Other,
}

/// What a page says of itself.
pub struct Header {
    pub own: Fields,
    /// The struct for its kind, and that one's number.
    pub of_kind: Fields,
    pub kind_field: usize,
    /// How many bytes it takes.
    pub length: usize,
}

impl Fields {
    pub fn has(&self, number: usize) -> bool {
        self.0[number].is_some()
    }

    /// A field that is there, and is no negative number.
    pub fn get(&self, number: usize) -> Option<u32> {
        let Value::Integer(value) = self.0[number]? else { return None };
        i32::try_from(value).ok()?.try_into().ok()
    }

    /// A bool that is true where it is left out.
    pub fn flag(&self, number: usize) -> Option<bool> {
        match self.0[number] {
            None => Some(true),
            Some(Value::Bool(flag)) => Some(flag),
            Some(_) => None,
        }
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    inner: Option<(usize, Fields)>,
}

impl Reader<'_> {
    fn fields(&mut self, depth: usize) -> Option<Fields> {
        const TRUE: u8 = 1;
        const FALSE: u8 = 2;
        const INT32: u8 = 5;
        const INT64: u8 = 6;
        const BINARY: u8 = 8;
        const STRUCT: u8 = 12;

        let mut fields = Fields::default();
        let mut number = 0;
        loop {
            let tag = *self.bytes.split_off_first()?;
            if tag == 0 {
                return Some(fields);
            }
            // Fields come in order, so each has the distance from the last.
            number += usize::from(Some(tag >> 4).filter(|&distance| distance > 0)?);
            let value = match tag & 0xF {
                TRUE => Value::Bool(true),
                FALSE => Value::Bool(false),
                INT32 | INT64 => Value::Integer(take_zigzag(&mut self.bytes)?),
                BINARY => {
                    let length = take_varint(&mut self.bytes)?.try_into().ok()?;
                    self.bytes.split_off(..length)?;
                    Value::Other
                }
                STRUCT if depth < MOST_DEPTH => {
                    let inner = self.fields(depth + 1)?;
                    if depth == 1 && self.inner.replace((number, inner)).is_some() {
                        return None;
                    }
                    Value::Other
                }
                _ => return None,
            };
            if depth < MOST_DEPTH {
                *fields.0.get_mut(number)? = Some(value);
            }
        }
    }
}

impl Header {
    /// The one that these bytes start with, if they have all of it and it is of the usual form.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader { bytes, inner: None };
        let own = reader.fields(1)?;
        let (kind_field, of_kind) = reader.inner?;
        Some(Self { own, of_kind, kind_field, length: bytes.len() - reader.bytes.len() })
    }
}
