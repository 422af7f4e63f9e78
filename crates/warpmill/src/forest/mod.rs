//! Extra Trees on tables: classification and regression, exact and repeatable.
//!
//! A [`Training`] gives a [`Model`], which remembers its columns' names, types and categories.
//! [`Predict`] applies it to a table, or gives its [`Scores`], and [`Explain`] tells each feature's
//! part. A seed gives the same model on every device and with any number of threads.
//!
//! ```
//! use warpmill::forest::{Predict, Training};
//! use warpmill::{Format, Input, Output, Resources};
//!
//! let (resources, table) = (Resources::new(), |text: &'static str| Input::new().reader("pets", text.as_bytes()));
//! let pets = table("kg,sound,pet\n4,purr,cat\n3,,cat\n30,bark,dog\n25,bark,dog\n");
//! let model = Training::new("pet").trees(20).run(pets, &resources)?.into_model();
//!
//! let mut csv = Vec::new();
//! Predict::new(&model).write(table("sound,kg\nbark,28\n"), &mut csv, &Output::new(Format::Csv), &resources)?;
//! assert_eq!(csv, b"prediction\ndog\n");
//! # Ok::<(), warpmill::Error>(())
//! ```

mod explain;
mod model;
mod predict;
mod scores;
mod training;

pub use explain::Explain;
pub use forest::tables::Task;
pub use forest::{ClassWeight, Criterion, MaxFeatures, Size};
pub use model::Model;
pub use predict::Predict;
pub use scores::Scores;
pub use training::{Trained, Training};

use exec::{Report, thread_pool};
use formats::output::Listing;

use crate::{Error, Result, Table};

fn table_of(listing: Listing, report: Report) -> Result<Table> {
    Ok(Table(operators::Answer::new(listing, thread_pool(1).map_err(Error)?, report)))
}
