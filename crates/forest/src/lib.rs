//! Extra Trees (Geurts, Ernst and Wehenkel, 2006). Internal: use the `warpmill` crate.
//!
//! A [`Forest`] grows from [`Data`] as its [`Parameters`] say, on the `cpu` or the `gpu`,
//! between which [`Devices`] chooses. Each tree has a `bag` of rows, and each node's `choices` follow from the seed, the tree's number and the
//! node's place. Counts are integers, so a [`Tree`] is the same on every device. A [`Model`] is a
//! forest with the names and categories of its table. It is kept as a `file`, or exported to
//! `onnx`, and [`tables`] has the jobs that train, predict and score on raw files.

mod bag;
mod choices;
mod cpu;
mod data;
mod devices;
mod file;
mod forest;
mod gpu;
mod layout;
mod model;
mod onnx;
mod parameters;
pub mod tables;
mod tree;

pub use data::{Data, Matrix, Targets};
pub use devices::{Devices, Predictor};
pub use forest::{Forest, OutOfBag, Workers};
pub use model::{Feature, Model, Nature};
pub use parameters::{ClassWeight, Criterion, MaxFeatures, Parameters, Size};
pub use tree::Tree;
