//! Every test runs on the CPU, the emulator and a real GPU, against a full sort.

mod cases;
mod common;
mod properties;
mod resources;
mod tensors;
