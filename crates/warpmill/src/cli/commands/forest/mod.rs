//! `warpmill forest`: all but `train`, which has its own file.

mod parameters;
mod train;

use std::fs::Metadata;
use std::io::{IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use warpmill::forest::{Explain, Model, Predict, Scores};
use warpmill::{Output, Resources};

use crate::cli::Usage;
use crate::cli::destination::Destination;
use crate::cli::flags::{InputFlags, OutputFlags, ResourceFlags};

const EXAMPLES: &str = "\
Examples:
  warpmill forest train species penguins.csv --holdout 0.2 -o penguins.forest
  warpmill forest predict penguins.forest new.csv --keep id --proba
  warpmill forest explain penguins.forest new.csv --limit 1
  warpmill forest score penguins.forest labelled.csv
  warpmill forest inspect penguins.forest
  warpmill forest export penguins.forest -o penguins.onnx";

/// Train Extra Trees on a table, and use the model
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Train(Box<train::Arguments>),
    /// Write a prediction for each row
    Predict {
        #[command(flatten)]
        applied: Applied,
        /// Write these columns or expressions before the prediction. * is all columns
        #[arg(long, value_name = "COLUMNS", help_heading = ROWS)]
        keep: Option<String>,
        /// Write each class's probability too
        #[arg(long, help_heading = ROWS)]
        proba: bool,
        /// Write these quantiles of a regression's target too. 0.1,0.9 is an interval that should hold 80% of the rows
        #[arg(long, value_name = "P,...", value_delimiter = ',', help_heading = ROWS)]
        quantiles: Vec<f64>,
        /// Write the row's leaf in each tree too
        #[arg(long, help_heading = ROWS)]
        leaves: bool,
        /// Keep only the first N rows
        #[arg(long, value_name = "N", help_heading = ROWS)]
        limit: Option<usize>,
    },
    /// Write each feature's part in each row's prediction, as Shapley values
    Explain {
        #[command(flatten)]
        applied: Applied,
        /// Write these columns or expressions first. * is all columns
        #[arg(long, value_name = "COLUMNS", help_heading = ROWS)]
        keep: Option<String>,
        /// Explain the probability of this class [default: the second of two, or else each row's likeliest]
        #[arg(long, value_name = "LABEL", allow_hyphen_values = true, help_heading = ROWS)]
        class: Option<String>,
        /// Keep only the first N rows
        #[arg(long, value_name = "N", help_heading = ROWS)]
        limit: Option<usize>,
    },
    /// Compare the predictions with a table's targets
    Score(Applied),
    /// List a model's features by their importance
    Inspect {
        /// The model file
        model: PathBuf,
        /// List its task, size and parameters instead
        #[arg(long)]
        properties: bool,
        #[command(flatten)]
        output: OutputFlags,
        #[command(flatten)]
        resources: ResourceFlags,
    },
    /// Write a model as ONNX
    Export {
        /// The model file
        model: PathBuf,
        /// The file to write [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Join models that were trained with different --first-tree
    Join {
        /// The model files
        #[arg(value_name = "MODEL", required = true, num_args = 2..)]
        models: Vec<PathBuf>,
        /// The model file to write
        #[arg(short, long, value_name = "MODEL")]
        output: PathBuf,
    },
}

const ROWS: &str = "Rows and columns";

#[derive(Args)]
struct Applied {
    /// The model file
    model: PathBuf,
    /// The files, which are one table with columns matched by name. None, or -, is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Use only the rows for which this is true
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true, help_heading = ROWS)]
    filter: Option<String>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    resources: ResourceFlags,
}

/// Opens a file for bytes that are no text. None, or -, is standard output.
fn open_binary(path: Option<&Path>) -> Result<Destination> {
    let path = path.filter(|path| path.as_os_str() != "-");
    let destination = Destination::open(path)?;
    if destination.file().is_terminal() {
        bail!(Usage("a model is not text for a terminal; give -o FILE".into()));
    }
    Ok(destination)
}

/// The paths of a command's tables, with that of standard input where it is one.
fn tables(files: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    static STDIN: LazyLock<PathBuf> = LazyLock::new(|| "/dev/stdin".into());
    let reads_stdin = files.is_empty() || files.iter().any(|file| file.as_os_str() == "-");
    files.iter().chain(reads_stdin.then(|| &*STDIN))
}

/// Refuses an output that would replace one of these files.
fn spare<'a>(output: Option<&Path>, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let identity = |path: &Path| {
        path.metadata().ok().filter(Metadata::is_file).map(|file| (file.dev(), file.ino()))
    };
    let Some((output, own)) = output.zip(output.and_then(identity)) else { return Ok(()) };
    if inputs.into_iter().any(|input| identity(input) == Some(own)) {
        bail!(Usage(format!("the output would replace the input {}", output.display())));
    }
    Ok(())
}

/// Writes the metrics, and for people the confusion matrix too.
fn write_scores(
    scores: &Scores,
    out: &mut (dyn Write + Send),
    style: &Output,
    for_people: bool,
) -> warpmill::Result<()> {
    scores.table()?.write(&mut *out, style)?;
    if for_people && let Some(confusion) = scores.confusion()? {
        confusion.write(out, style)?;
    }
    Ok(())
}

pub fn run(Arguments { action }: Arguments) -> Result<()> {
    match &action {
        Action::Predict { applied, .. }
        | Action::Explain { applied, .. }
        | Action::Score(applied) => {
            spare(applied.output.path(), tables(&applied.files).chain([&applied.model]))?
        }
        Action::Inspect { model, output, .. } => spare(output.path(), [model])?,
        Action::Export { model, output } => spare(output.as_deref(), [model])?,
        Action::Train(_) | Action::Join { .. } => {}
    }
    match action {
        Action::Train(arguments) => train::run(*arguments),
        Action::Predict { applied, keep, proba, quantiles, leaves, limit } => {
            let Applied { model, files, filter, input, output, resources } = applied;
            let query = Predict::new(&Model::load(model, &resources.get())?)
                .probabilities(proba)
                .quantiles(quantiles)
                .leaves(leaves);
            let query = filter.into_iter().fold(query, Predict::filter);
            let query = keep.into_iter().fold(query, Predict::keep);
            let query = limit.into_iter().fold(query, Predict::limit);
            let input = input.open(&files)?;
            crate::cli::job::run(&output, &resources, true, |out, style, resources, _progress| {
                query.write(input, out, style, resources)
            })
        }
        Action::Explain { applied, keep, class, limit } => {
            let Applied { model, files, filter, input, output, resources } = applied;
            let query = Explain::new(&Model::load(model, &resources.get())?);
            let query = filter.into_iter().fold(query, Explain::filter);
            let query = keep.into_iter().fold(query, Explain::keep);
            let query = class.into_iter().fold(query, Explain::class);
            let query = limit.into_iter().fold(query, Explain::limit);
            let input = input.open(&files)?;
            crate::cli::job::run(&output, &resources, true, |out, style, resources, _progress| {
                query.write(input, out, style, resources)
            })
        }
        Action::Score(Applied { model, files, filter, input, output, resources }) => {
            let model = Model::load(model, &resources.get())?;
            let input = input.open(&files)?;
            crate::cli::job::run(&output, &resources, false, |out, style, resources, progress| {
                let scores = filter
                    .into_iter()
                    .fold(Predict::new(&model), Predict::filter)
                    .score(input, resources)?;
                drop(progress);
                write_scores(&scores, out, style, output.is_for_people()).map(|()| scores.summary())
            })
        }
        Action::Inspect { model, properties, output, resources } => {
            let model = Model::load(model, &resources.get())?;
            let for_people = output.is_for_people();
            crate::cli::job::run(&output, &resources, false, |out, style, _, _| {
                let table = model.property_table()?;
                if properties || for_people {
                    table.write(&mut *out, style)?;
                }
                if !properties {
                    model.feature_table(style)?.write(out, style)?;
                }
                Ok(table.summary())
            })
        }
        Action::Export { model, output } => {
            let destination = open_binary(output.as_deref())?;
            let model = Model::load(model, &Resources::new())?;
            destination.file().write_all(&model.to_onnx()?)?;
            model.onnx_notice().iter().for_each(crate::cli::say);
            destination.finish()
        }
        Action::Join { models, output } => {
            let destination = open_binary(Some(&output))?;
            let resources = Resources::new();
            let load = |path| Model::load(path, &resources);
            let joined = models[1..]
                .iter()
                .try_fold(load(&models[0])?, |joined, path| joined.join(load(path)?))?;
            joined.write(destination.file(), &resources)?;
            destination.finish()
        }
    }
}
