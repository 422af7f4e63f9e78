//! The place and the type of an array in another library's memory.

/// A type of number: NumPy's letter for its kind, and its bytes.
pub type Code = (u8, usize);

/// The kind of bfloat16, which NumPy lacks.
pub const BFLOAT: u8 = b'E';

/// Where an array's numbers are.
#[derive(Clone, Copy)]
pub struct Extent {
    /// The number of their GPU, unless they are on the host.
    pub gpu: Option<usize>,
    pub address: u64,
    pub count: usize,
    pub code: Code,
}
