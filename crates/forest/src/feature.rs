//! A column that a model reads, and how its cells become the numbers that trees compare.

use column::Kind;

use crate::precision::{last_on_the_left, unit};

#[derive(Debug, Clone, PartialEq)]
pub struct Feature {
    pub name: String,
    /// What computes it, unless it is the column of that name.
    pub expression: Option<String>,
    pub nature: Nature,
}

/// How a cell becomes a number.
#[derive(Debug, Clone, PartialEq)]
pub enum Nature {
    /// It has this type. A time is its seconds from 1970.
    Typed(Kind),
    /// It is an integer or a time, and is ranked among these bounds, as [`crate::precision`] says.
    Ranked(Kind, Vec<i64>),
    /// It is text, and its number is its place among these, which are in the order of their bytes.
    Categories(Vec<String>),
}

impl Nature {
    /// That of a type other than text, which is ranked if there are bounds.
    pub fn with_bounds(kind: Kind, bounds: Vec<i64>) -> Self {
        if bounds.is_empty() { Self::Typed(kind) } else { Self::Ranked(kind, bounds) }
    }
}

impl Feature {
    pub fn kind(&self) -> Kind {
        match self.nature {
            Nature::Typed(kind) | Nature::Ranked(kind, _) => kind,
            Nature::Categories(_) => Kind::Text,
        }
    }

    pub fn bounds(&self) -> &[i64] {
        if let Nature::Ranked(_, bounds) = &self.nature { bounds } else { &[] }
    }

    pub fn categories(&self) -> &[String] {
        if let Nature::Categories(texts) = &self.nature { texts } else { &[] }
    }

    /// Whether two differ at most in their bounds.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.name == other.name
            && self.expression == other.expression
            && self.kind() == other.kind()
            && self.categories() == other.categories()
    }

    /// A cut for libraries that know no ranks, and take an integer as it is and a time in seconds.
    pub(crate) fn threshold(&self, cut: f32) -> f64 {
        match &self.nature {
            Nature::Ranked(kind, bounds) if (cut as usize) < bounds.len() => {
                last_on_the_left(bounds, *kind, cut) as f64 / unit(*kind)
            }
            _ => cut.into(),
        }
    }
}
