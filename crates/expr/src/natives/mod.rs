//! The functions that are plain Rust, and so run on the CPU: those of `numbers`, `texts`, `lists` and `times`.
//! One instruction, `CALL`, runs any of them.

mod lists;
mod numbers;
mod texts;
mod times;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::LazyLock;

use column::time::Zone;
use column::{Kind, Number};
use regex::bytes::{CaptureLocations, Regex};

pub(crate) use times::with_full_fractions;

/// In the place of a native's number, it makes its operand missing where that is refused.
pub(crate) const TRY: i32 = -1;

/// The greatest width that a text is padded to. A block of wider ones would take gigabytes.
pub(crate) const MOST_WIDTH: i64 = 1 << 20;

/// The operands of one row, all of which are present.
pub(crate) struct Call<'a> {
    pub numbers: [Number; 3],
    pub texts: [&'a [u8]; 3],
    /// That of the first operand, or the one that is named.
    pub zone: &'a Zone,
    pub finder: Option<&'a Finder<'a>>,
}

/// A pattern with room for its groups. New room for each row would have the threads contend for the pattern's
/// count of references.
pub(crate) struct Finder<'a> {
    regex: &'a Regex,
    groups: RefCell<CaptureLocations>,
}

impl<'a> Finder<'a> {
    pub fn new(regex: &'a Regex) -> Self {
        Self { regex, groups: regex.capture_locations().into() }
    }

    /// The place of the first match from byte `from` on.
    fn find(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let found = self.regex.captures_read_at(&mut self.groups.borrow_mut(), text, from)?;
        Some(found.range())
    }

    /// A group of the match that was last found in this text. It is empty if the match has no such group.
    fn group<'t>(&self, text: &'t [u8], number: usize) -> &'t [u8] {
        self.groups.borrow().get(number).map_or(&[], |(start, end)| &text[start..end])
    }
}

impl Call<'_> {
    fn double(&self, at: usize) -> f64 {
        self.numbers[at].to_f64()
    }

    /// An operand that counts something. It is cut to a size that sums of a few cannot overflow.
    fn count(&self, at: usize) -> i64 {
        self.double(at).clamp(-1e15, 1e15) as i64
    }

    fn finder(&self) -> &Finder<'_> {
        self.finder.expect("the compiler has read the pattern")
    }
}

/// What works a result out. It gives nothing where that is missing, or where a time or a width passes its limit.
#[derive(Clone, Copy)]
pub(crate) enum Body {
    Number(Kind, fn(&Call<'_>) -> Option<Number>),
    Text(fn(&Call<'_>, &mut Vec<u8>) -> Option<()>),
}

/// What a function's second operand is, if it must be a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Constant {
    None,
    Regex,
    Zone,
    TimeFormat,
    /// It may also differ from row to row.
    Width,
}

/// One form of a function. Those of one name follow each other, and differ in their first operand.
#[derive(Clone, Copy)]
pub(crate) struct Native {
    pub name: &'static str,
    pub operands: &'static [Kind],
    pub constant: Constant,
    pub body: Body,
}

const fn native(name: &'static str, operands: &'static [Kind], body: Body) -> Native {
    Native { name, operands, constant: Constant::None, body }
}

pub(crate) static NATIVES: LazyLock<Vec<Native>> =
    LazyLock::new(|| [numbers::NUMBERS, texts::TEXTS, lists::LISTS, times::TIMES].concat());

impl Native {
    const fn with(self, constant: Constant) -> Self {
        Self { constant, ..self }
    }

    /// The number of a function's first form.
    pub fn number_of(name: &str) -> usize {
        NATIVES.iter().position(|native| native.name == name).expect("the table names a native")
    }

    /// The number of the form of that function that takes this first operand, or else of its last.
    pub fn form_for(number: usize, first: Kind) -> usize {
        let takes = |wanted: Kind| match wanted {
            Kind::Utc => first == Kind::Utc,
            _ => wanted.is_time() == first.is_time(),
        };
        let is_last =
            |at: usize| NATIVES.get(at + 1).is_none_or(|next| next.name != NATIVES[at].name);
        (number..).find(|&at| takes(NATIVES[at].operands[0]) || is_last(at)).unwrap_or(number)
    }

    /// The type of the value that it may find to be past a limit: a time or a width.
    pub fn limited_kind(&self) -> Option<Kind> {
        match self.constant {
            _ if self.kind().is_time() => Some(Kind::Timestamp),
            Constant::Width => Some(Kind::Integer),
            _ => None,
        }
    }

    pub fn kind(&self) -> Kind {
        match self.body {
            Body::Number(kind, _) => kind,
            Body::Text(_) => Kind::Text,
        }
    }
}
