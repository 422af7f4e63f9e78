//! The columns of a table of JSON. The keys of its rows come first. Then each member of an object within
//! them is a column too, named as in `a.b`, which `*` leaves out.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
use column::json;

use super::JsonOutline;
use super::outline::{Node, kind};

/// Any more members are reached through the text of their objects.
const MOST_MEMBER_COLUMNS: usize = 1 << 16;
/// Readers of Parquet and Arrow refuse types that are much deeper.
const MOST_TYPE_DEPTH: usize = 15;

const NESTED: u16 = kind::LIST | kind::OBJECT | kind::MAP;

pub(in crate::input) struct Column {
    /// The keys that lead to it.
    pub path: Vec<String>,
    /// Whether it is text whatever its cells look like.
    pub is_text: bool,
    pub has_only_bools: bool,
    /// The type that it is stored in, if it has only arrays or objects.
    pub nested: Option<FieldRef>,
}

pub(in crate::input) struct Columns {
    pub names: Vec<String>,
    pub all: Vec<Column>,
    /// How many are the keys of rows.
    pub own: usize,
    /// Whether they are those of all rows, and not just of the first.
    pub is_whole: bool,
    places: HashMap<String, usize>,
}

/// The one type that holds a node's values, within so many levels.
fn type_of(node: &Node, levels: usize) -> Option<DataType> {
    let has_only = |kinds: u16| node.kinds & !kinds == 0;
    let field =
        |name: &str, node| Some(Field::new(name, type_of(node, levels.checked_sub(1)?)?, true));
    Some(match node.kinds {
        _ if has_only(kind::STRING | kind::TIME) => DataType::Utf8,
        kind::BOOL => DataType::Boolean,
        _ if has_only(kind::SMALL_INTEGER | kind::LARGE_INTEGER) => DataType::Int64,
        _ if has_only(kind::SMALL_INTEGER | kind::FLOAT) => DataType::Float64,
        kind::LIST => {
            DataType::List(field(Field::LIST_FIELD_DEFAULT_NAME, node.items.as_ref()?)?.into())
        }
        // Parquet has no empty structs.
        kind::OBJECT if !node.members.is_empty() => {
            let members = node.members.iter().map(|member| field(&member.name, &member.node));
            DataType::Struct(members.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

impl Column {
    fn new(path: Vec<String>, node: &Node) -> Self {
        let has_only = |kinds: u16| node.kinds != 0 && node.kinds & !kinds == 0;
        let nested = has_only(NESTED).then(|| match type_of(node, MOST_TYPE_DEPTH) {
            Some(data_type) => Field::new(&path[path.len() - 1], data_type, true),
            None => json::text_field(),
        });
        let is_text =
            node.kinds & (kind::STRING | kind::TIME | NESTED) != 0 && !has_only(kind::TIME);
        Self { path, is_text, has_only_bools: has_only(kind::BOOL), nested: nested.map(Arc::new) }
    }
}

impl Columns {
    pub fn new(outline: &JsonOutline) -> Self {
        let own = outline.root.members.len();
        let mut columns = Self {
            names: Vec::new(),
            all: Vec::new(),
            own,
            is_whole: outline.is_whole,
            places: HashMap::new(),
        };
        let mut objects = VecDeque::from([(Vec::new(), &outline.root)]);
        while let Some((outer, node)) = objects.pop_front()
            && columns.all.len() <= own + MOST_MEMBER_COLUMNS
        {
            for member in &node.members {
                let path = [&outer[..], std::slice::from_ref(&member.name)].concat();
                let name = path.join(".");
                // A key whose own name has a point comes first.
                if !columns.places.contains_key(&name) {
                    columns.places.insert(name.clone(), columns.all.len());
                    columns.names.push(name);
                    columns.all.push(Column::new(path.clone(), &member.node));
                }
                objects.push_back((path, &member.node));
            }
        }
        columns
    }

    /// The column of just this name.
    pub fn find(&self, name: &str) -> Option<&Column> {
        self.places.get(name).map(|&place| &self.all[place])
    }
}
