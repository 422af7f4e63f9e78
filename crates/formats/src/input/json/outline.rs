//! The keys that rows have, and the kinds of their values. What two stretches of rows show merges.

use std::collections::HashMap;

use column::json::{Flaw, Parser, Token};
use column::layout::Notation;
use column::{AsDouble, Cell, Error, Result, time};
use serde::{Deserialize, Serialize};

use crate::input::MOST_COLUMNS;

/// An object with more keys than this within a row is a map, whose keys are data.
const MOST_MEMBERS: usize = 256;

/// The kinds of values, as bits.
pub(super) mod kind {
    pub const BOOL: u16 = 1;
    /// An integer that a double equals too.
    pub const SMALL_INTEGER: u16 = 1 << 1;
    pub const LARGE_INTEGER: u16 = 1 << 2;
    pub const FLOAT: u16 = 1 << 3;
    /// A number that neither type keeps.
    pub const WIDE_NUMBER: u16 = 1 << 4;
    /// A string that is a time.
    pub const TIME: u16 = 1 << 5;
    pub const STRING: u16 = 1 << 6;
    pub const LIST: u16 = 1 << 7;
    pub const OBJECT: u16 = 1 << 8;
    /// An object whose keys are not all listed.
    pub const MAP: u16 = 1 << 9;
}

/// The values that stand in one place of the rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Node {
    pub kinds: u16,
    /// The keys of its objects, in the order in which they first come.
    pub members: Vec<Member>,
    places: HashMap<Vec<u8>, usize>,
    /// The items of its lists.
    pub items: Option<Box<Node>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Member {
    pub name: String,
    pub node: Node,
    /// The number of the first stretch that has it, and its place among the keys that were known then.
    /// The first rows are stretch 0.
    first_seen: (u64, usize),
}

/// The keys of a table of JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct JsonOutline {
    pub(super) root: Node,
    /// Whether it has seen all rows, and not just the first.
    pub(super) is_whole: bool,
}

/// A look at one stretch of rows.
struct Look<'a> {
    stretch: u64,
    date_pattern: Option<&'a [u8]>,
    /// Whether it changes the outline, or only notes that it would.
    is_adding: bool,
    has_news: bool,
}

fn kind_of_number(written: &[u8], token: Token) -> u16 {
    let is_integer = token == Token::Integer;
    if written.len() <= column::DOUBLE_DIGITS as usize {
        return if is_integer { kind::SMALL_INTEGER } else { kind::FLOAT };
    }
    match Cell::parse(written) {
        Cell::Number(number) if is_integer && number.kind == 0 => {
            if number.bits.unsigned_abs() <= 1 << 53 {
                kind::SMALL_INTEGER
            } else {
                kind::LARGE_INTEGER
            }
        }
        Cell::Number(number)
            if !is_integer && Notation::PLAIN.as_double(written, number) < AsDouble::Rounded =>
        {
            kind::FLOAT
        }
        _ => kind::WIDE_NUMBER,
    }
}

impl Look<'_> {
    fn note(&mut self, node: &mut Node, kinds: u16) {
        self.has_news |= kinds & !node.kinds != 0;
        if self.is_adding {
            node.kinds |= kinds;
        }
    }

    fn is_time(&self, text: &[u8]) -> bool {
        let reads = |pattern| time::read_by_pattern(text, pattern).is_some();
        reads(time::ISO) || self.date_pattern.is_some_and(reads)
    }

    fn value(&mut self, parser: &mut Parser<'_>, node: &mut Node) -> std::result::Result<(), Flaw> {
        let start = parser.at;
        let kinds = match parser.peek() {
            b'{' => self.members(parser, node, MOST_MEMBERS).map(|()| kind::OBJECT)?,
            b'[' => self.items(parser, node).map(|()| kind::LIST)?,
            _ => match parser.value()? {
                Token::Missing => 0,
                Token::Bool => kind::BOOL,
                token @ (Token::Integer | Token::Float) => {
                    kind_of_number(parser.since(start), token)
                }
                _ if node.kinds & kind::STRING != 0 => kind::STRING,
                token if self.is_time(&parser.string_since(start, token)) => kind::TIME,
                _ => kind::STRING,
            },
        };
        self.note(node, kinds);
        Ok(())
    }

    fn items(&mut self, parser: &mut Parser<'_>, node: &mut Node) -> std::result::Result<(), Flaw> {
        if self.is_adding {
            node.items.get_or_insert_default();
        }
        parser.items(|parser| match &mut node.items {
            Some(items) => self.value(parser, items),
            None => parser.value().map(drop),
        })
    }

    fn members(
        &mut self,
        parser: &mut Parser<'_>,
        node: &mut Node,
        most: usize,
    ) -> std::result::Result<(), Flaw> {
        let mut likely = 0;
        parser.members(|parser, name| {
            let is_likely =
                node.members.get(likely).is_some_and(|own| own.name.as_bytes() == &*name);
            let known = if is_likely { Some(likely) } else { node.places.get(&*name).copied() };
            match known.or_else(|| self.add_member(node, &name, most)) {
                Some(place) => {
                    likely = place + 1;
                    self.value(parser, &mut node.members[place].node)
                }
                None => parser.value().map(drop),
            }
        })
    }

    /// The place of a new key, if it is listed now.
    fn add_member(&mut self, node: &mut Node, name: &[u8], most: usize) -> Option<usize> {
        let (Ok(name), true) = (str::from_utf8(name), node.members.len() <= most) else {
            self.note(node, kind::MAP);
            return None;
        };
        self.has_news = true;
        let first_seen = (self.stretch, node.members.len());
        self.is_adding
            .then(|| node.push(Member { name: name.into(), node: Node::default(), first_seen }))
    }
}

impl Node {
    fn push(&mut self, member: Member) -> usize {
        self.places.insert(member.name.clone().into_bytes(), self.members.len());
        self.members.push(member);
        self.members.len() - 1
    }

    fn merge(&mut self, other: Self) {
        self.kinds |= other.kinds;
        if let Some(items) = other.items {
            self.items.get_or_insert_default().merge(*items);
        }
        for member in other.members {
            let Some(&place) = self.places.get(member.name.as_bytes()) else {
                self.push(member);
                continue;
            };
            let own = &mut self.members[place];
            own.first_seen = own.first_seen.min(member.first_seen);
            own.node.merge(member.node);
        }
    }

    /// Puts the keys in order. A map keeps only those of the first rows, which every look has followed.
    fn settle(&mut self, most: usize) {
        let mut members = std::mem::take(&mut self.members);
        members.sort_by_key(|member| member.first_seen);
        if members.len() > most {
            self.kinds |= kind::MAP;
            members.retain(|member| member.first_seen.0 == 0);
        }
        self.places.clear();
        for mut member in members {
            member.node.settle(MOST_MEMBERS);
            self.push(member);
        }
        if let Some(items) = &mut self.items {
            items.settle(MOST_MEMBERS);
        }
    }
}

impl JsonOutline {
    /// Takes in whole lines, which are the stretch of this number. Bad ones are passed over.
    pub(in crate::input) fn add(
        &mut self,
        lines: &[u8],
        stretch: u64,
        date_pattern: Option<&[u8]>,
    ) {
        let mut start = 0;
        while start < lines.len() {
            let mut look = Look { stretch, date_pattern, is_adding: false, has_news: false };
            let mut parser = Parser::new(lines, start);
            let is_good =
                parser.line(|parser| look.members(parser, &mut self.root, MOST_COLUMNS)).is_ok();
            // Few lines show anything new, and only a good one may count.
            if is_good && look.has_news {
                look.is_adding = true;
                let _ = Parser::new(lines, start)
                    .line(|parser| look.members(parser, &mut self.root, MOST_COLUMNS));
            }
            start = parser.end_of_line() + 1;
        }
    }

    /// What some looks have seen together.
    pub(super) fn of_all(looks: impl IntoIterator<Item = Self>, name: &str) -> Result<Self> {
        let mut root = Node::default();
        looks.into_iter().for_each(|look| root.merge(look.root));
        if root.members.len() > MOST_COLUMNS {
            let cause =
                format!("the table has more than {MOST_COLUMNS} columns, which is the limit");
            return Err(Error::data(name, None, cause));
        }
        root.settle(MOST_COLUMNS);
        Ok(Self { root, is_whole: true })
    }

    /// What some machines have seen, given the bytes of each one's outline.
    pub fn merged(portions: &[impl AsRef<[u8]>]) -> Result<Self> {
        let unreadable = |error| Error::Usage(format!("an outline cannot be read: {error}"));
        let looks =
            portions.iter().map(|bytes| postcard::from_bytes(bytes.as_ref()).map_err(unreadable));
        Self::of_all(looks.collect::<Result<Vec<_>>>()?, "the input")
    }

    /// Its bytes, which only this version reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("its lists have lengths")
    }

    /// Whether it has seen all rows, and not just the first.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }
}
