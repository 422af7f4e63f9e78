//! Forests on raw files. `read` gives the columns that a job uses a piece at a time, [`train`] holds
//! them all, and [`predict`] and [`score`] work on one `batch` of rows after another. They read
//! as `habits` says, and find columns without names by their `places`.

mod batch;
mod habits;
mod places;
mod predict;
mod read;
mod score;
mod train;

pub use predict::{Prediction, predict};
pub use score::{Scores, score};
pub use train::{Task, Trained, Training, train};
