//! A forest with what it must remember of its table, and the description of that.

use column::{Error, Exact, Kind, Result, Value};
use formats::output::Listing;

use crate::{ClassWeight, Criterion, Forest, MaxFeatures, Size};

/// How many characters wide the bar of the most important feature is.
const BAR_WIDTH: f64 = 30.0;

#[derive(Clone)]
pub struct Model {
    pub target: Feature,
    /// The labels in their order, of which a regression has none.
    pub classes: Vec<String>,
    pub features: Vec<Feature>,
    pub forest: Forest,
    /// Keys and values that say more of its table. A key may repeat.
    pub notes: Vec<(String, String)>,
}

/// A column that a model reads.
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
    /// It is text, and its number is its place among these, which are in the order of their bytes.
    Categories(Vec<String>),
}

impl Feature {
    pub fn kind(&self) -> Kind {
        if let Nature::Typed(kind) = self.nature { kind } else { Kind::Text }
    }
}

fn text(text: impl Into<String>) -> Value<'static> {
    Some(text.into())
        .filter(|text| !text.is_empty())
        .map_or(Value::Missing, |text| Value::Text(text.into()))
}

impl Model {
    /// The values that it has for a key.
    pub(crate) fn noted<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.notes.iter().filter(move |note| note.0 == key).map(|note| &*note.1)
    }

    /// Fails unless its trees can stand beside those of a model with these columns.
    pub(crate) fn check_columns(
        &self,
        target: &Feature,
        classes: &[String],
        features: &[Feature],
    ) -> Result<()> {
        let places = 0..self.features.len().max(features.len());
        let differing =
            places.map(|at| [self.features.get(at), features.get(at)]).find(|[a, b]| a != b);
        let what = match differing.and_then(|[a, b]| a.or(b)) {
            _ if self.target != *target => "the name or type of their target".into(),
            _ if self.classes != classes => "their classes".into(),
            Some(feature) => format!(
                "the place, type or categories of the feature {}",
                column::quoted(feature.name.as_bytes())
            ),
            None => return Ok(()),
        };
        Err(Error::Usage(format!("the two models differ in {what}")))
    }

    /// The model that has the trees of both, and the notes that they share.
    pub fn join(mut self, other: Self) -> Result<Self> {
        self.check_columns(&other.target, &other.classes, &other.features)?;
        self.notes.retain(|note| other.notes.contains(note));
        Ok(Self { forest: self.forest.join(other.forest)?, ..self })
    }

    /// A row for each feature, the most important first, and with `bars` a drawing of that.
    pub fn importances(&self, bars: bool) -> Listing {
        let mut rows = Vec::from_iter(self.features.iter().zip(self.forest.importances()));
        rows.sort_by(|a, b| b.1.total_cmp(&a.1));
        let bar = |share: f64| {
            let eighths = (8.0 * BAR_WIDTH * share / rows[0].1).round() as usize;
            text("█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8])
        };
        let columns = [
            ("feature", Kind::Text, rows.iter().map(|row| text(&row.0.name)).collect()),
            ("type", Kind::Text, rows.iter().map(|row| text(row.0.kind().name())).collect()),
            (
                "importance",
                Kind::Float,
                rows.iter().map(|row| Value::Number(Exact::Double(row.1))).collect(),
            ),
        ];
        let bars = bars.then(|| ("bar", Kind::Text, rows.iter().map(|row| bar(row.1)).collect()));
        Listing::new(columns.into_iter().chain(bars))
    }

    /// What it predicts, its size and its parameters, as the columns `property` and `value`.
    pub fn properties(&self) -> Listing {
        let (trees, parameters, classifies) =
            (self.forest.trees(), &self.forest.parameters, !self.classes.is_empty());
        let size = |size: Size| match size {
            Size::Count(count) => count.to_string(),
            Size::Share(share) => format!("{share:?}"),
        };
        let criterion = match parameters.criterion {
            Some(Criterion::Entropy) => "entropy",
            _ if classifies => "gini",
            _ => "squared_error",
        };
        let max_features = match parameters.max_features {
            None if !classifies => "1.0".into(),
            None | Some(MaxFeatures::Sqrt) => "sqrt".into(),
            Some(MaxFeatures::Log2) => "log2".into(),
            Some(MaxFeatures::Count(count)) => size(Size::Count(count)),
            Some(MaxFeatures::Share(share)) => size(Size::Share(share)),
        };
        let class_weight = parameters.class_weight.as_ref().map(|weight| match weight {
            ClassWeight::Balanced => "balanced".into(),
            ClassWeight::BalancedSubsample => "balanced_subsample".into(),
            ClassWeight::Given(given) => {
                Vec::from_iter(given.iter().map(|(label, weight)| format!("{label}:{weight}")))
                    .join(",")
            }
        });
        let rows = [
            ("task", Some(if classifies { "classify" } else { "regress" }.into())),
            ("target", Some(self.target.name.clone())),
            ("classes", classifies.then(|| self.classes.len().to_string())),
            ("features", Some(self.features.len().to_string())),
            ("trees", Some(trees.len().to_string())),
            ("leaves", Some(trees.iter().map(|tree| tree.leaves()).sum::<usize>().to_string())),
            ("depth", trees.iter().map(|tree| tree.depth()).max().map(|depth| depth.to_string())),
            ("seed", Some(parameters.seed.to_string())),
            ("criterion", Some(criterion.into())),
            ("max-features", Some(max_features)),
            ("max-depth", parameters.max_depth.map(|depth| depth.to_string())),
            ("min-split", Some(size(parameters.min_split))),
            ("min-leaf", Some(size(parameters.min_leaf))),
            ("min-leaf-weight", Some(parameters.min_leaf_weight.to_string())),
            ("min-decrease", Some(parameters.min_decrease.to_string())),
            ("bootstrap", Some(parameters.bootstrap.to_string())),
            ("max-samples", parameters.max_samples.map(size)),
            ("class-weight", class_weight),
        ];
        let (names, values) =
            rows.into_iter().filter_map(|(name, value)| Some((text(name), text(value?)))).unzip();
        Listing::new([("property", Kind::Text, names), ("value", Kind::Text, values)])
    }
}
