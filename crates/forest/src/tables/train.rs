//! From a table to a model. Each column has the type that holds all its cells, and texts are
//! numbered in the order of their bytes.

use std::time::Instant;

use column::{Cell, Error, Kind, Number, Result, quoted};
use exec::{Job, Report, thread_pool};
use expr::{Catalog, Compiler, Expr, Item, exclude, parse_items};
use formats::input::{Options, Origin, Source};

use super::Scores;
use super::batch::Columns;
use super::held::{Dictionary, TrainingRows};
use super::read::{Role, for_shell, label};
use super::validation::{Division, stratified};
use crate::{
    Data, Devices, Feature, Forest, Matrix, Model, Nature, Parameters, Predictor, Targets,
};

/// About how many bytes a cell takes in a file, for a first guess at its rows.
const CELL_BYTES: usize = 10;

/// A target of integers with no more values than this is taken for classes.
const MOST_INTEGER_CLASSES: usize = 20;
/// A float32 tells no more categories apart.
const MOST_CATEGORIES: usize = 1 << 24;
/// The note that has the checksum of the rows that were trained on.
const ROWS: &str = "rows";
const MOST_TREES: u64 = 1 << 20;
/// About how many features and probabilities are scored at a time.
const SCORED_VALUES: usize = 1 << 23;

/// What is predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// One of the target's values.
    Classify,
    /// A number.
    Regress,
}

/// A job of training, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Training {
    pub target: String,
    pub task: Option<Task>,
    pub filter: Option<String>,
    /// How many rows are read.
    pub limit: Option<usize>,
    /// The features, if not all other columns.
    pub select: Option<String>,
    pub exclude: Option<String>,
    /// The column or expression of the rows' weights.
    pub weight: Option<String>,
    /// The share of rows that is kept for scoring.
    pub holdout: Option<f64>,
    /// How many folds a cross-validation has.
    pub folds: Option<usize>,
    pub out_of_bag: bool,
    /// The numbers of the trees.
    pub trees: std::ops::Range<u64>,
    pub parameters: Parameters,
}

pub struct Trained {
    pub model: Model,
    /// On the rows that were held out, or on those of all folds.
    pub holdout: Option<Scores>,
    pub out_of_bag: Option<Scores>,
    pub report: Report,
}

/// The features, the target and the weight if there is one, with their types, and the columns that
/// they use.
fn choose(query: &Training, source: &mut Source) -> Result<(Vec<Feature>, Vec<usize>)> {
    let only = |text: &str| match <[Item; 1]>::try_from(parse_items(text, source.names())?) {
        Ok([item]) => Ok(item),
        Err(_) => Err(Error::Usage(format!(
            "{} is not one column or expression",
            quoted(text.as_bytes())
        ))),
    };
    let others = [Some(&query.target), query.weight.as_ref()]
        .into_iter()
        .flatten()
        .map(|text| only(text))
        .collect::<Result<Vec<_>>>()?;
    let compiler = Compiler::new(source, false);
    compiler.refuse_constant("TARGET", others[0].expression(), &others[0].expr)?;
    let columns_of = |items: &[Item]| {
        let mut columns = Vec::new();
        items.iter().for_each(|item| {
            item.expr.each_part(&mut |part| {
                columns.extend(if let Expr::Column(name) = part {
                    Some(source.find(name))
                } else {
                    None
                })
            })
        });
        columns.into_iter().collect::<Result<Vec<_>>>()
    };
    let used = columns_of(&others)?;
    let mut items = Vec::new();
    for item in parse_items(query.select.as_deref().unwrap_or("*"), source.names())? {
        match item.expr {
            Expr::Everything => {
                let rest = source.all_columns()?.into_iter().filter(|at| !used.contains(at));
                items.extend(rest.map(|at| Item::column(&source.names().all()[at])));
            }
            _ => items.push(item),
        }
    }
    let named = items.into_iter().map(|item| (item.name.clone(), item)).collect();
    let mut items =
        Vec::from_iter(exclude(named, query.exclude.as_deref())?.into_iter().map(|(_, item)| item));
    if items.is_empty() {
        return Err(Error::Usage(
            "the table has no column besides the target to learn from".into(),
        ));
    }
    let target = compiler.cell_of(&others[0].expr)?;
    for item in &items {
        if !item.renamed {
            compiler.refuse_constant("a feature", item.expression(), &item.expr)?;
        }
        if target.is_some() && compiler.cell_of(&item.expr)? == target {
            source.notice("the target is among the features, so scores say nothing".into());
        }
    }
    items.extend(others);
    let used = columns_of(&items)?;
    source.survey(&used)?;
    let feature = |item: Item| {
        let nature = match Compiler::new(source, false).stored(&item.expr)?.kind {
            Kind::Text => Nature::Categories(Vec::new()),
            kind => Nature::Typed(kind),
        };
        Ok(match &item.expr {
            Expr::Column(name) if !item.renamed => Feature {
                name: source.names().all()[source.find(name)?].clone(),
                expression: None,
                nature,
            },
            _ => Feature { expression: Some(item.expression().into()), name: item.name, nature },
        })
    };
    Ok((items.into_iter().map(feature).collect::<Result<_>>()?, used))
}

/// The classes' labels and each row's class, unless the task is a regression.
fn classes(
    task: Option<Task>,
    kind: Kind,
    targets: &[Number],
    dictionary: Dictionary,
) -> Option<(Vec<String>, Vec<u32>)> {
    if kind == Kind::Text {
        let (labels, places) = dictionary.sorted();
        return Some((labels, targets.iter().map(|target| places[target.bits as usize]).collect()));
    }
    if task == Some(Task::Regress) || task.is_none() && kind == Kind::Float {
        return None;
    }
    let same_type =
        |&value: &Number| if kind == Kind::Float { Number::double(value.to_f64()) } else { value };
    let mut values = Vec::from_iter(targets.iter().map(same_type));
    values.sort_unstable_by(|a, b| a.compare(*b));
    values.dedup_by(|a, b| a.compare(*b).is_eq());
    if task.is_none() && kind == Kind::Integer && values.len() > MOST_INTEGER_CLASSES {
        return None;
    }
    let class =
        |target: Number| values.partition_point(|value| value.compare(target).is_lt()) as u32;
    Some((
        values.iter().map(|&value| label(value, kind)).collect(),
        targets.iter().map(same_type).map(class).collect(),
    ))
}

/// What to say of a target whose different texts are mostly numbers, but not all.
fn stray_text(name: &str, spelling: &str, texts: &[String]) -> Option<String> {
    let strays =
        Vec::from_iter(texts.iter().filter(|text| Cell::parse(text.as_bytes()) == Cell::Text));
    let stray = strays.first()?;
    let numbers = texts.len() - strays.len();
    if numbers <= strays.len().max(MOST_INTEGER_CLASSES) {
        return None;
    }
    let name = quoted(name.as_bytes());
    let shown = quoted(stray.as_bytes());
    Some(format!(
        "the target {name} is mostly numbers, but {shown} makes it text; {}",
        leaving_out(stray, spelling)
    ))
}

/// The advice for a text that stands for a missing target. `--null` alone would be refused next,
/// since every row needs a target.
fn leaving_out(text: &str, target_spelling: &str) -> String {
    let condition = format!("{target_spelling} is not null");
    format!("--null {} --where {} leaves out such rows", for_shell(text), for_shell(&condition))
}

impl Training {
    fn check(&self, extend: Option<&Model>) -> Result<()> {
        let cause = match self.holdout {
            Some(share) if !(share > 0.0 && share < 1.0) => "--holdout is a share between 0 and 1",
            Some(_) if self.folds.is_some() => "--cv and --holdout are two ways to score; give one",
            _ if self.folds.is_some_and(|folds| folds < 2) => "--cv is a count of folds from 2",
            _ if self.folds.is_some() && extend.is_some() => {
                "--cv would score rows that the trees of --warm-start may have seen; use --test"
            }
            _ if extend.is_some_and(|model| {
                model.forest.parameters != self.parameters.resolved(model.classes.is_empty())
            }) =>
            {
                "with --warm-start the seed and the parameters are the model's"
            }
            _ if extend.is_some() && self.trees.is_empty() => {
                "with --warm-start, --trees is the new total, and must be more than the model has"
            }
            _ if self.out_of_bag && !self.parameters.bootstrap && extend.is_some() => {
                "--oob needs a model that was trained with --bootstrap; use --test"
            }
            _ if self.out_of_bag && !self.parameters.bootstrap => "--oob needs --bootstrap",
            _ if !(1..=MOST_TREES).contains(&self.trees.end.saturating_sub(self.trees.start)) => {
                "--trees is from 1 to 1048576"
            }
            _ => return self.parameters.check(),
        };
        Err(Error::Usage(cause.into()))
    }
}

/// Trains a model. If one is given to `extend`, the result has its trees too. `progress` is told
/// how many new ones are done, with those of a cross-validation.
pub fn train(
    job: &Job,
    query: &Training,
    extend: Option<&Model>,
    origins: Vec<Origin>,
    options: Options,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Trained> {
    query.check(extend)?;
    extend.map_or(Ok(()), |model| model.check_one_output("--warm-start"))?;
    let mut devices = Devices::new(job)?;
    let lists = [&query.weight, &query.select, &query.exclude, &query.filter].map(Option::as_deref);
    let options = options.mentioning(lists.into_iter().chain([Some(query.target.as_str())]));
    let mut source =
        Source::open(origins, options.keeping_text(&job.memory), job.tuning.vectors, job.threads)?;
    let (mut features, used) = choose(query, &mut source)?;
    let mut notes = super::read_options::notes(&source, &used)?;
    notes.extend(super::places::note(&source));
    let weight = query.weight.as_ref().and_then(|_| features.pop());
    let mut target = features.pop().expect("there is a target");
    if query.task == Some(Task::Regress) && target.kind() == Kind::Text {
        target.nature = Nature::Typed(Kind::Float);
    }
    let name = quoted(target.name.as_bytes());
    if query.task == Some(Task::Regress) && !target.kind().is_numeric()
        || query.task.is_none() && target.kind().is_time()
    {
        let cause = format!(
            "the target {name} is {}, so it can only be classified, with --task classify",
            target.kind().noun()
        );
        return Err(Error::Usage(cause));
    }
    let mut columns = Columns::new(&source);
    features.iter().try_for_each(|feature| columns.add(feature, Role::Feature))?;
    columns.add(&target, Role::Target)?;
    let target_spelling = columns.wanted[features.len()].spelling.clone();
    weight
        .map(|weight| {
            columns.add(&Feature { nature: Nature::Typed(Kind::Float), ..weight }, Role::Weight)
        })
        .transpose()?;
    let compiled = columns.finish(query.filter.as_deref())?;

    let mut rows = TrainingRows::new(features.len());
    let limit = query.limit.unwrap_or(usize::MAX);
    if let (Some(bytes), None) = (source.size(), &query.filter) {
        let rows = (bytes as usize / (CELL_BYTES * source.names().all().len())).min(limit);
        devices.expect(rows as f64, features.len() as f64, query.trees.clone().count() as f64);
    }
    let mut report = compiled.reader(&mut source)?.run(job, |mut piece| {
        piece.truncate(limit - rows.targets.len());
        rows.add(&piece);
        refuse_too_many_texts(&features, &rows)?;
        Ok(rows.targets.len() < limit)
    })?;
    report.phases.insert(0, ("survey types", source.survey_time()));
    let pool = thread_pool(job.threads)?;
    for (at, feature) in features.iter_mut().enumerate() {
        let earlier = extend.and_then(|model| model.features.get(at));
        pool.install(|| rows.keep_apart(at, feature, earlier));
    }
    let TrainingRows { mut values, targets, weights, mut dictionaries, .. } = rows;
    let classes = classes(
        query.task,
        target.kind(),
        &targets,
        dictionaries.pop().expect("the target has one"),
    );
    let count = features.len();
    if let Some((labels, _)) = &classes
        && target.kind() == Kind::Text
    {
        if query.task.is_none()
            && let Some(cause) = stray_text(&target.name, &target_spelling, labels)
        {
            return Err(Error::data(
                "the input",
                None,
                format!("{cause}, and --task classify takes it as it is"),
            ));
        }
        let word = labels.iter().find(|label| Cell::parse(label.as_bytes()) == Cell::Word);
        report.notices.extend(word.map(|word| {
            format!(
                "{} is a class of the target; {}",
                quoted(word.as_bytes()),
                leaving_out(word, &target_spelling)
            )
        }));
    }
    for (at, (feature, dictionary)) in features
        .iter_mut()
        .zip(dictionaries)
        .enumerate()
        .filter(|(_, (feature, _))| feature.kind() == Kind::Text)
    {
        let (texts, places) = dictionary.sorted();
        let name = quoted(feature.name.as_bytes());
        if texts.len() > 50 && 2 * texts.len() > targets.len() {
            report.notices.push(format!("the feature {name} is text that mostly differs from row to row; -x {} leaves it out", for_shell(&feature.name)));
        }
        let known = values.iter_mut().skip(at).step_by(count).filter(|value| !value.is_nan());
        known.for_each(|value| *value = places[*value as usize] as f32);
        feature.nature = Nature::Categories(texts);
    }

    if targets.len() > 50 {
        for (at, feature) in features.iter().enumerate() {
            // The first rows tell, and a float32 could not count all of a long table.
            let column = values.iter().skip(at).step_by(count).take(1 << 20);
            if feature.kind() == Kind::Integer
                && (0..).zip(column).all(|(row, &value)| value == values[at] + row as f32)
            {
                let name = quoted(feature.name.as_bytes());
                report.notices.push(format!(
                    "the feature {name} only numbers the rows; -x {} leaves it out",
                    for_shell(&feature.name)
                ));
            }
        }
    }

    let numbers: Vec<f64> = match &classes {
        Some((_, classes)) => classes.iter().map(|&class| class.into()).collect(),
        None => targets.iter().map(|target| target.to_f64()).collect(),
    };
    let seed = query.parameters.seed;
    let parts =
        query.holdout.map(|share| Division::hold_out(&stratified(seed, &numbers), share, seed));
    let chosen = parts.as_ref().map(|parts| &parts.trained[..]);
    let trained_on = chosen.map_or(numbers.len(), <[_]>::len);
    if trained_on > 0 && trained_on == numbers.len() && parts.is_some() {
        return Err(Error::Usage(format!(
            "--holdout is too small to take any of the {trained_on} rows"
        )));
    } else if trained_on == 0 {
        return Err(Error::data("the input", None, "there are no rows to train on".into()));
    } else if query.folds > Some(trained_on) {
        return Err(Error::Usage(format!("--cv has more folds than the {trained_on} rows")));
    }
    report.notices.push(match &classes {
        Some((labels, _)) => format!(
            "classifying {name}; classes {}, features {count}, rows {trained_on}",
            labels.len()
        ),
        None => format!("regressing {name}; features {count}, rows {trained_on}"),
    });
    pool.install(|| {
        let began = Instant::now();
let matrix = Matrix { values: &values, features: count };
        let targets = classes.as_ref().map_or(Targets::Values(&numbers), |(labels, classes)| {
            Targets::Classes(classes, labels)
        });
        let weights = query.weight.is_some().then_some(&weights[..]);
        let data = Data::new(matrix, targets, weights, chosen)?;
        notes.push((ROWS.into(), data.checksum()));
        if let Some(model) = extend {
            model.check_columns(&target, &data.classes, &features)?;
            if (parts.is_some() || query.out_of_bag) && !model.noted(ROWS).eq([data.checksum()]) {
                let cause = "the model was trained on other rows, so --holdout and --oob could score rows that it has seen; use --test";
                return Err(Error::Usage(cause.into()));
            }
            // The scores would fail in the same way, but only after the trees have grown.
            if query.out_of_bag {
                model.forest.sampler(&data)?;
            }
        }
        let forest = devices.grow(&data, &query.parameters, query.trees.clone(), progress)?;
        report.phases.push((
            if devices.is_on_gpu() {
                "grow the trees on the GPU"
            } else {
                "grow the trees on the CPU"
            },
            began.elapsed(),
        ));
        let model = Model { target, classes: data.classes.clone(), further: Vec::new(), features, forest, notes };
        let model = extend.cloned().into_iter().try_fold(model, Model::join)?;

        let mut out_of_bag = None;
        if query.out_of_bag {
            let scores = out_of_bag.insert(Scores::new(&model.classes));
            let add = |row: usize, prediction: &[f64]| scores.add(numbers[row], prediction);
            report.notices.extend(model.forest.out_of_bag(&data, add)?);
        }
        drop(data);

        let mut holdout = None;
        let mut score = |devices: &mut Devices<'_>, forest: &Forest, rows: &[usize]| {
            let scores = holdout.get_or_insert_with(|| Scores::new(&model.classes));
            let mut predictor = Predictor::new(devices, forest);
            for rows in rows.chunks(SCORED_VALUES.div_ceil(count + forest.values())) {
                let values = Vec::from_iter(rows.iter().flat_map(|&row| matrix.row(row)).copied());
                let predictions = predictor.predict(Matrix { values: &values, ..matrix })?;
                scores.add_all(rows.iter().map(|&row| numbers[row]), &predictions);
            }
            Result::<()>::Ok(())
        };
        if let Some(parts) = &parts {
            score(&mut devices, &model.forest, &parts.scored)?;
        }
        if let Some(folds) = query.folds {
            let order = stratified(seed, &numbers);
            for fold in 0..folds {
                let parts = Division::fold(&order, fold, folds);
                let data = Data::new(matrix, targets, weights, Some(&parts.trained))?;
                let trees_before = (fold as u64 + 1) * (query.trees.end - query.trees.start);
                let progress = |done| progress(trees_before + done);
                let forest = devices.grow(&data, &query.parameters, query.trees.clone(), &progress)?;
                score(&mut devices, &forest, &parts.scored)?;
            }
        }
        devices.report(&mut report);
        Ok(Trained { model, holdout, out_of_bag, report })
    })
}

/// Fails once a feature has more texts than a float32 can number.
fn refuse_too_many_texts(features: &[Feature], rows: &TrainingRows) -> Result<()> {
    let mut all = features.iter().zip(&rows.dictionaries);
    let Some((feature, _)) = all.find(|(_, texts)| texts.count() > MOST_CATEGORIES) else {
        return Ok(());
    };
    let cause = format!(
        "the feature {} has more than {MOST_CATEGORIES} different texts; -x {} leaves it out",
        quoted(feature.name.as_bytes()),
        for_shell(&feature.name)
    );
    Err(Error::data("the input", None, cause))
}
