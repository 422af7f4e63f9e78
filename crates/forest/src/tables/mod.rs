//! Forests on raw files. `read` gives the columns that a job uses a piece at a time. For [`train`] they
//! are all `held`, and `validation` sets some aside. [`predict`], [`explain`] and [`score`] work on one
//! `batch` of rows after another, and the first two `append` their results to it. They read with the
//! `read_options` of training, and find columns without names by their `places`.

mod append;
mod batch;
mod explain;
mod held;
mod metrics;
mod places;
mod predict;
mod read;
mod read_options;
mod score;
mod train;
mod validation;

pub use append::Selection;
pub use explain::explain;
pub use metrics::Scores;
pub use predict::{Prediction, predict};
pub use score::score;
pub use train::{Task, Trained, Training, train};
