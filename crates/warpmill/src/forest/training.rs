//! From a table to a model.

use std::fmt;
use std::sync::Arc;

use forest::tables::{self, train};

use super::{ClassWeight, Criterion, MaxFeatures, Model, Predict, Scores, Size, Task};
use crate::{Error, Input, Resources, Result, Summary};

/// How a forest is trained. The parameters have the meanings and defaults of scikit-learn's Extra
/// Trees, whose names are given. Each setter replaces what it was given before.
#[derive(Clone)]
#[must_use]
pub struct Training {
    query: tables::Training,
    trees: u64,
    first_tree: u64,
    start: Option<Model>,
    progress: Arc<dyn Fn(u64, u64) + Send + Sync>,
}

/// A model, and what its training found.
#[derive(Debug, Clone)]
pub struct Trained {
    model: Model,
    scores: Scores,
    filter: Option<String>,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($argument:ident: $type:ty) $($field:ident).+ = $value:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $argument: $type) -> Self {
            self.$($field).+ = $value;
            self
        }
    )*};
}

impl Training {
    /// 100 trees that predict a column or an expression from all other columns.
    pub fn new(target: impl Into<String>) -> Self {
        let query = tables::Training { target: target.into(), ..Default::default() };
        Self { query, trees: 100, first_tree: 0, start: None, progress: Arc::new(|_, _| ()) }
    }

    /// Adds to a model's trees until there are [`Training::trees`] (`warm_start`). The seed and the
    /// parameters must be the model's, and become so if none has been set.
    pub fn warm_start(mut self, model: Model) -> Self {
        if self.query.parameters == forest::Parameters::default() {
            self.query.parameters = model.0.forest.parameters().clone();
        }
        self.query.task =
            Some(if model.classes().is_empty() { Task::Regress } else { Task::Classify });
        Self { start: Some(model), ..self }
    }

    setters! {
        /// Sets the task. By default text, bools and integers of at most 20 values are classified.
        task(task: Task) query.task = Some(task);
        /// Trains only on the rows for which `condition` is true, as SQL's `where` does.
        filter(condition: impl Into<String>) query.filter = Some(condition.into());
        /// Reads only the first of those rows.
        limit(rows: usize) query.limit = Some(rows);
        /// Lists the features, as names or expressions. `*` is all columns but the target's and the weight's.
        select(columns: impl Into<String>) query.select = Some(columns.into());
        /// Lists features to leave out.
        exclude(columns: impl Into<String>) query.exclude = Some(columns.into());
        /// Names the column or expression of the rows' weights (`sample_weight`).
        weight(column: impl Into<String>) query.weight = Some(column.into());
        /// Keeps this share of the rows out of training, and scores the model on them. They are
        /// drawn by the seed, in proportion from each class or from the range of the target.
        holdout(share: f64) query.holdout = Some(share);
        /// Scores the parameters by cross-validation: each of so many folds is predicted by a forest
        /// of the others. The model itself is trained on all rows.
        cross_validate(folds: usize) query.folds = Some(folds);
        /// Says whether each row is scored by the trees whose samples lack it (`oob_score`).
        out_of_bag(score: bool) query.out_of_bag = score;
        /// Sets how many trees there are (`n_estimators`).
        trees(count: u64) trees = count;
        /// Sets the number of the first tree, so that forests can be grown apart and then joined.
        first_tree(number: u64) first_tree = number;
        /// Sets the seed (`random_state`), which is 0 by default.
        seed(seed: u64) query.parameters.seed = seed;
        /// Sets what makes a split good (`criterion`).
        criterion(criterion: Criterion) query.parameters.criterion = Some(criterion);
        /// Sets the most splits on the way to a leaf (`max_depth`).
        max_depth(depth: usize) query.parameters.max_depth = Some(depth);
        /// Sets how many features a node tries (`max_features`).
        max_features(count: MaxFeatures) query.parameters.max_features = Some(count);
        /// Sets the fewest rows of a node that is split (`min_samples_split`).
        min_split(rows: Size) query.parameters.min_split = rows;
        /// Sets the fewest rows of a leaf (`min_samples_leaf`).
        min_leaf(rows: Size) query.parameters.min_leaf = rows;
        /// Sets a leaf's least share of the weight (`min_weight_fraction_leaf`).
        min_leaf_weight(share: f64) query.parameters.min_leaf_weight = share;
        /// Sets the least fall in impurity that is worth a split (`min_impurity_decrease`).
        min_decrease(fall: f64) query.parameters.min_decrease = fall;
        /// Says whether each tree has its own sample of the rows, drawn with replacement and in
        /// proportion to their weights (`bootstrap`).
        bootstrap(bootstrap: bool) query.parameters.bootstrap = bootstrap;
        /// Sets the size of that sample (`max_samples`). A share is one of the total weight.
        max_samples(rows: Size) query.parameters.max_samples = Some(rows);
        /// Sets the classes' weights (`class_weight`).
        class_weight(weight: ClassWeight) query.parameters.class_weight = Some(weight);
        /// Sets the most leaves of a tree, whose best splits are then made first (`max_leaf_nodes`).
        max_leaves(count: usize) query.parameters.max_leaves = Some(count);
        /// Sets the cost of a leaf in cost-complexity pruning (`ccp_alpha`).
        ccp_alpha(cost: f64) query.parameters.ccp_alpha = cost;
        /// Says for each feature that the prediction never falls as it rises (1), never rises (-1),
        /// or is free (0) (`monotonic_cst`).
        monotonic(signs: Vec<i8>) query.parameters.monotonic = signs;
        /// Has `report` told, on any thread, how many trees have been grown, and of how many.
        progress(report: impl Fn(u64, u64) + Send + Sync + 'static) progress = Arc::new(report);
    }

    /// Reads the input and grows the trees.
    pub fn run(&self, input: Input, resources: &Resources) -> Result<Trained> {
        let start = self.start.as_ref().map(|model| &*model.0);
        let (first, count) = match start.map(|model| &model.forest) {
            Some(forest) => (
                forest.next_number().max(self.first_tree),
                self.trees.saturating_sub(forest.trees().len() as u64),
            ),
            None => (self.first_tree, self.trees),
        };
        let query =
            tables::Training { trees: first..first.saturating_add(count), ..self.query.clone() };
        let forests = (query.folds.unwrap_or(0) as u64).saturating_add(1);
        let progress = |done| (self.progress)(done, count.saturating_mul(forests));
        let tables::Trained { model, holdout, out_of_bag, report } =
            train(&resources.job(), &query, start, input.origins, input.options, &progress)
                .map_err(Error)?;
        Ok(Trained {
            model: Model(model.into()),
            filter: query.filter,
            scores: Scores { main: holdout, out_of_bag, report },
        })
    }
}

impl Trained {
    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The model alone.
    pub fn into_model(self) -> Model {
        self.model
    }

    /// Its scores on the rows that were held out, in folds or out of the bag, where those were asked for.
    pub fn scores(&self) -> &Scores {
        &self.scores
    }

    /// Its scores on another table, whose rows are filtered as those of training were, and then any
    /// on the rows that were out of the bag.
    pub fn test(&self, input: Input, resources: &Resources) -> Result<Scores> {
        let query = self.filter.iter().fold(Predict::new(&self.model), Predict::filter);
        Ok(Scores { out_of_bag: self.scores.out_of_bag.clone(), ..query.score(input, resources)? })
    }

    /// How the job went. Its notices say what the task was.
    pub fn summary(&self) -> Summary {
        self.scores.summary()
    }
}

impl fmt::Debug for Training {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Training")
            .field("target", &self.query.target)
            .field("trees", &self.trees)
            .finish_non_exhaustive()
    }
}
