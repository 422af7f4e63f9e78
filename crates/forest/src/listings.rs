//! A model's description, as tables for people.

use column::{Exact, Kind, Value};
use formats::output::Listing;

use crate::{CRITERIA, ClassWeight, MaxFeatures, Model, Size};

/// How many characters wide the bar of the most important feature is.
const BAR_WIDTH: f64 = 30.0;

fn text(text: impl Into<String>) -> Value<'static> {
    Some(text.into())
        .filter(|text| !text.is_empty())
        .map_or(Value::Missing, |text| Value::Text(text.into()))
}

impl Model {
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
        let trees = self.forest.trees();
        let parameters = &self.forest.parameters;
        let classifies = !self.classes.is_empty();
        let size = |size: Size| match size {
            Size::Count(count) => count.to_string(),
            Size::Share(share) => format!("{share:?}"),
        };
        let criterion = parameters.resolved(!classifies).criterion;
        let criterion = CRITERIA.iter().find(|(known, _)| Some(*known) == criterion);
        let signs = Vec::from_iter(parameters.monotonic.iter().map(i8::to_string));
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
        let outputs = self.forest.outputs.len();
        let rows = [
            ("task", Some(if classifies { "classify" } else { "regress" }.into())),
            ("target", Some(self.target.name.clone())),
            ("classes", classifies.then(|| self.classes.len().to_string())),
            ("features", Some(self.features.len().to_string())),
            ("trees", Some(trees.len().to_string())),
            ("leaves", Some(trees.iter().map(|tree| tree.leaves()).sum::<usize>().to_string())),
            ("depth", trees.iter().map(|tree| tree.depth()).max().map(|depth| depth.to_string())),
            ("seed", Some(parameters.seed.to_string())),
            ("criterion", criterion.map(|&(_, name)| name.into())),
            ("max-features", Some(max_features)),
            ("max-depth", parameters.max_depth.map(|depth| depth.to_string())),
            ("min-split", Some(size(parameters.min_split))),
            ("min-leaf", Some(size(parameters.min_leaf))),
            ("min-leaf-weight", Some(parameters.min_leaf_weight.to_string())),
            ("min-decrease", Some(parameters.min_decrease.to_string())),
            ("bootstrap", Some(parameters.bootstrap.to_string())),
            ("max-samples", parameters.max_samples.map(size)),
            ("class-weight", class_weight),
            ("max-leaves", parameters.max_leaves.map(|count| count.to_string())),
            ("ccp-alpha", (parameters.ccp_alpha > 0.0).then(|| parameters.ccp_alpha.to_string())),
            ("monotonic", (!signs.is_empty()).then(|| signs.join(","))),
            ("outputs", (outputs > 1).then(|| outputs.to_string())),
        ];
        let (names, values) =
            rows.into_iter().filter_map(|(name, value)| Some((text(name), text(value?)))).unzip();
        Listing::new([("property", Kind::Text, names), ("value", Kind::Text, values)])
    }
}
