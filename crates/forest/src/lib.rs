//! Extra Trees (Geurts, Ernst and Wehenkel, 2006). Internal: use the `warpmill` crate.
//!
//! A [`Forest`] grows from [`Data`] as its [`Parameters`] say, on the `cpu` or the `gpu`, between
//! which [`Devices`] chooses. Rare options have a `general` grower. Each tree has a `bag` of rows, and
//! each node's `choices` follow from the seed, the tree's number and the node's place. Counts are
//! integers, so a [`Tree`] is the same on every device. What its `leaves` remember of their rows gives
//! `shapley` values, `quantiles`, and the [`Nodes`] of other libraries.
//!
//! A [`Model`] is a forest with the names and categories of its table, and the `precision` of its
//! times. It is kept as a `file`, or exported to `onnx`, and [`tables`] has the jobs on raw files.

mod bag;
mod choices;
mod cpu;
mod data;
mod devices;
mod feature;
mod file;
mod forest;
mod general;
mod gpu;
mod layout;
mod leaves;
mod listings;
mod model;
mod nodes;
mod onnx;
mod out_of_bag;
mod parameters;
pub mod precision;
mod predictor;
mod quadrature;
mod quantiles;
mod shapley;
pub mod tables;
mod tree;

pub use self::gpu::matrix::{AnyMatrix, GpuMatrix};
pub use data::{Data, Matrix, Targets};
pub use devices::Devices;
pub use feature::{Feature, Nature};
pub use forest::{Forest, Workers};
pub use layout::{FLOAT_CELLS, ForeignColumn, SIGNED_CELLS, UNSIGNED_CELLS};
pub use model::{Model, Target};
pub use nodes::Nodes;
pub use parameters::{CRITERIA, ClassWeight, Criterion, MaxFeatures, Parameters, Size};
pub use predictor::Predictor;
pub use shapley::Explainer;
pub use tree::Tree;
