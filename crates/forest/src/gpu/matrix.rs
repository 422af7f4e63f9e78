//! Rows in device memory. The host side of `kernels/matrix.cu`.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice};
use gpu::{Buffer, Device, Kernel, Module, Pointer, Result, StagingPool};
use rayon::prelude::*;

use crate::Matrix;
use crate::layout::{APPLY_THREADS, ForeignColumn, MatrixArguments};

static MODULE: Module = gpu::module!("matrix");

/// How many values a thread carries at a time.
const PIECE: usize = 1 << 18;

/// Rows of features that were made on a GPU, and need never leave it.
pub struct GpuMatrix {
    values: Buffer<f32>,
    /// How many a row has, which is at least one.
    pub features: usize,
}

impl GpuMatrix {
    /// A copy of some columns. It gives nothing if they have an infinite cell, or one that may be a whole number
    /// which a float does not hold. The host deals with those.
    ///
    /// # Safety
    /// Each column has so many aligned cells on that GPU, and the work that writes them is on its stream.
    pub unsafe fn new(
        device: &Device,
        columns: &[ForeignColumn],
        rows: usize,
    ) -> Result<Option<Self>> {
        let features = columns.len();
        let columns = Buffer::from_slice(device, columns)?;
        let values = Buffer::new(device, rows * features)?;
        let is_unusual = Buffer::<u32>::zeroed(device, 1)?;
        let arguments = MatrixArguments {
            columns: columns.pointer(),
            values: values.pointer().cast(),
            is_unusual: is_unusual.pointer(),
            rows: rows as u64,
            features: features as u32,
            ..Zeroable::zeroed()
        };
        let kernel = Kernel::load(device, &MODULE, "fill_matrix", APPLY_THREADS)?;
        // SAFETY: the caller vouches for the columns, and each cell has room.
        unsafe { kernel.launch(values.len().div_ceil(APPLY_THREADS as usize), &arguments)? };
        Ok((is_unusual.get(0)? == 0).then_some(Self { values, features }))
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.features
    }

    /// Writes the keys of these rows in turn, `pitch` apart.
    pub(crate) fn arrange(&self, order: &[usize], pitch: usize, keys: &Buffer<u32>) -> Result<()> {
        assert!(keys.len() == order.len() * pitch && order.iter().all(|&row| row < self.rows()));
        let order = Buffer::<u64>::from_slice(keys.device(), cast_slice(order))?;
        let arguments = MatrixArguments {
            values: self.values.pointer().cast(),
            order: order.pointer(),
            keys: keys.pointer(),
            rows: order.len() as u64,
            features: self.features as u32,
            pitch: pitch as u32,
            ..Zeroable::zeroed()
        };
        let kernel = Kernel::load(keys.device(), &MODULE, "arrange_keys", APPLY_THREADS)?;
        // SAFETY: the rows and the room were just checked.
        unsafe { kernel.run(keys.len().div_ceil(APPLY_THREADS as usize), &arguments) }
    }

    /// Some of its rows on the host, for work that only the CPU can do.
    pub(crate) fn fetch(&self, rows: Range<usize>) -> Result<Vec<f32>> {
        self.values.to_vec(rows.start * self.features..rows.end * self.features)
    }
}

/// Rows to apply a forest to, wherever they are.
#[derive(Clone, Copy)]
pub enum AnyMatrix<'a> {
    OnHost(Matrix<'a>),
    /// Those from the first number up to the second.
    OnGpu(&'a GpuMatrix, usize, usize),
}

impl<'a> From<Matrix<'a>> for AnyMatrix<'a> {
    fn from(matrix: Matrix<'a>) -> Self {
        Self::OnHost(matrix)
    }
}

impl<'a> From<&'a GpuMatrix> for AnyMatrix<'a> {
    fn from(matrix: &'a GpuMatrix) -> Self {
        Self::OnGpu(matrix, 0, matrix.rows())
    }
}

impl AnyMatrix<'_> {
    pub fn rows(&self) -> usize {
        match *self {
            Self::OnHost(matrix) => matrix.rows(),
            Self::OnGpu(_, first, end) => end - first,
        }
    }

    pub fn features(&self) -> usize {
        match self {
            Self::OnHost(matrix) => matrix.features,
            Self::OnGpu(matrix, ..) => matrix.features,
        }
    }

    fn slice(self, rows: Range<usize>) -> Self {
        match self {
            Self::OnHost(Matrix { values, features }) => Self::OnHost(Matrix {
                values: &values[rows.start * features..rows.end * features],
                features,
            }),
            Self::OnGpu(matrix, first, _) => {
                Self::OnGpu(matrix, first + rows.start, first + rows.end)
            }
        }
    }

    /// Its first `most` rows, and the others.
    pub(crate) fn split(self, most: usize) -> (Self, Self) {
        let middle = most.min(self.rows());
        (self.slice(0..middle), self.slice(middle..self.rows()))
    }

    /// Its rows, `most` at a time.
    pub fn chunks(self, most: usize) -> impl Iterator<Item = Self> {
        let rows = self.rows();
        (0..rows).step_by(most).map(move |first| self.slice(first..rows.min(first + most)))
    }

    /// Room on a device for so many of its rows, unless they are there already.
    pub(crate) fn room_on(&self, device: &Device, rows: usize) -> Result<Buffer<f32>> {
        Buffer::new(device, if let Self::OnHost(_) = self { rows * self.features() } else { 0 })
    }

    /// Its values on the GPU. Those on the host go to that room, by the threads of the current pool.
    pub(crate) fn on_gpu(
        &self,
        staging_pool: &StagingPool,
        room: &Buffer<f32>,
    ) -> Result<Pointer<u32>> {
        match *self {
            Self::OnGpu(matrix, first, _) => {
                Ok(matrix.values.pointer_at(first * matrix.features).cast())
            }
            Self::OnHost(matrix) => {
                let pieces = matrix.values.par_chunks(PIECE).enumerate();
                pieces.try_for_each(|(number, piece)| {
                    staging_pool.write(room, number * PIECE, piece)
                })?;
                Ok(room.pointer().cast())
            }
        }
    }

    /// Has the CPU work on its rows.
    pub(crate) fn on_host<T>(
        &self,
        work: impl FnOnce(Matrix<'_>) -> column::Result<T>,
    ) -> column::Result<T> {
        match *self {
            Self::OnHost(matrix) => work(matrix),
            Self::OnGpu(matrix, first, end) => {
                work(Matrix { values: &matrix.fetch(first..end)?, features: matrix.features })
            }
        }
    }
}
