//! Every forest grows on the CPU, the emulator and a real GPU, and all must write the same file.

mod cases;
mod common;
mod explanations;
mod file;
mod properties;
mod rare_options;
mod resident;
mod tables;
mod weights;
