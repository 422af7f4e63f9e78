//! `warpmill forest train`.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use warpmill::forest::{Model, Task, Training};

use super::parameters::ParameterFlags;
use super::{ROWS, open_binary, spare, tables, write_scores};
use crate::cli::Usage;
use crate::cli::destination::fit_to_terminal;
use crate::cli::flags::{InputFlags, OutputFlags, ResourceFlags};
use crate::cli::job::tell;
use crate::cli::progress::Progress;

const EXAMPLES: &str = "\
Examples:
  warpmill forest train -n c5 iris_train.data --trees 200 --test iris_test.data -o iris.forest
  warpmill forest train price houses.parquet -x id --min-leaf 5 --holdout 0.2 -o price.forest
  warpmill forest train 'delay > 15 as late' flights.csv.gz -s 'carrier, origin, month(day)' -o late.forest";

#[derive(Clone, Copy, ValueEnum)]
enum Aim {
    Classify,
    Regress,
}

/// Grow a forest, and write it to a model file
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("output", |flag| {
    flag.required(true).value_name("MODEL").help("The model file, which is replaced only once it is whole")
}))]
pub struct Arguments {
    /// The column or expression to predict
    target: String,
    /// The files, which are one table with columns matched by name. None, or -, is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// [default: classify text, bools and integers of at most 20 values, and regress other numbers]
    #[arg(long, ignore_case = true)]
    task: Option<Aim>,
    /// Score the model on this file
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Keep this share of the rows out of training, and score the model on them
    #[arg(long, value_name = "FRACTION", conflicts_with = "test")]
    holdout: Option<f64>,
    /// Score by cross-validation with K folds. The model is still trained on all rows
    #[arg(long, value_name = "K", conflicts_with_all = ["test", "holdout"])]
    cv: Option<usize>,
    /// Score each row by the trees whose samples lack it. It needs --bootstrap
    #[arg(long, alias = "oob-score")]
    oob: bool,
    /// Add to this model's trees, with its parameters, until there are --trees
    #[arg(long, value_name = "MODEL")]
    warm_start: Option<PathBuf>,
    /// Use only the rows for which this is true, in --test too
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true, help_heading = ROWS)]
    filter: Option<String>,
    /// Train on only the first N rows
    #[arg(long, value_name = "N", help_heading = ROWS)]
    limit: Option<usize>,
    /// The features, as columns or expressions [default: all other columns]
    #[arg(short, long, value_name = "COLUMNS", allow_hyphen_values = true, help_heading = ROWS)]
    select: Option<String>,
    /// Leave these features out
    #[arg(short = 'x', long, value_name = "COLUMNS", help_heading = ROWS)]
    exclude: Option<String>,
    /// The column or expression of the rows' weights
    #[arg(long, value_name = "COLUMN", alias = "sample-weight", help_heading = ROWS)]
    weight: Option<String>,
    #[command(flatten)]
    parameters: ParameterFlags,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    resources: ResourceFlags,
}

pub fn run(mut flags: Arguments) -> Result<()> {
    let Some(path) = flags.output.take_path() else {
        bail!(Usage(
            "the model needs a file, since the scores go to standard output; give -o FILE".into()
        ));
    };
    spare(Some(&path), flags.test.iter().chain(tables(&flags.files)))?;
    if path.extension().is_some_and(|extension| extension == "onnx") {
        bail!(Usage("this writes a model file, of which `forest export` makes ONNX".into()));
    }
    for test in flags.test.iter().filter(|test| test.as_os_str() != "-") {
        test.metadata().with_context(|| test.display().to_string())?;
    }
    let style = fit_to_terminal(flags.output.style()?, io::stdout());
    let destination = open_binary(Some(&path))?;
    let progress = Progress::new(flags.resources.quiet);
    let resources = progress.watch(flags.resources.get());

    let start = flags.warm_start.map(|model| Model::load(model, &resources)).transpose()?;
    let training = start.into_iter().fold(Training::new(flags.target), Training::warm_start);
    let task =
        flags.task.map(|aim| if let Aim::Classify = aim { Task::Classify } else { Task::Regress });
    let training = task.into_iter().fold(flags.parameters.apply(training), Training::task);
    let training = flags.holdout.into_iter().fold(training, Training::holdout);
    let training = flags.cv.into_iter().fold(training, Training::cross_validate);
    let training = flags.filter.into_iter().fold(training, Training::filter);
    let training = flags.limit.into_iter().fold(training, Training::limit);
    let training = flags.select.into_iter().fold(training, Training::select);
    let training = flags.exclude.into_iter().fold(training, Training::exclude);
    let training = flags.weight.into_iter().fold(training, Training::weight);
    let training = training.out_of_bag(flags.oob).progress(progress.count("trees"));
    let trained = training.run(flags.input.clone().open(&flags.files)?, &resources)?;
    drop(progress);
    // A fault in the test's file must not cost the model.
    trained.model().write(destination.file(), &resources)?;
    destination.finish()?;
    tell(&trained.summary(), &flags.resources);

    let mut scores = trained.scores().clone();
    if let Some(test) = &flags.test {
        let input = flags.input.open(std::slice::from_ref(test))?;
        scores = trained.test(input, &flags.resources.get())?;
        tell(&scores.summary(), &flags.resources);
    }
    if flags.test.is_some() || flags.holdout.is_some() || flags.cv.is_some() || flags.oob {
        write_scores(&scores, &mut io::stdout(), &style, flags.output.is_for_people())?;
    }
    Ok(())
}
