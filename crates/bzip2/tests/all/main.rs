//! The tests of the encoder and the decoder, as one program so that they link once.

mod by_hand;
mod common;
mod damage;
mod devices;
mod encoding;
mod files;
mod samples;
mod sharing;
mod streams;
mod transform;
