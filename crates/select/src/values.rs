//! What is selected from: an array on the host or on a GPU, and its segments.

use std::marker::PhantomData;
use std::ops::Range;

use crate::{Element, Error, Result};

/// Where values lie, whatever their type.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// Aligned as a value is.
    Host(&'a [u8]),
    Gpu(u64),
}

/// An array of numbers. It is never changed.
#[derive(Clone, Copy)]
pub struct Values<'a, T> {
    pub(crate) place: Place<'a>,
    pub(crate) count: usize,
    pub(crate) segments: Segments<'a>,
    elements: PhantomData<&'a [T]>,
}

/// How an array is divided into parts that each get an answer.
#[derive(Debug, Clone, Copy)]
pub enum Segments<'a> {
    /// So many rows of one length.
    Rows(usize),
    /// Segment i runs from bound i up to bound i + 1.
    Bounds(&'a [usize]),
}

impl<'a, T: Element> Values<'a, T> {
    /// Values in host memory, as one segment.
    pub fn on_host(values: &'a [T]) -> Self {
        Self::new(Place::Host(bytemuck::cast_slice(values)), values.len())
    }

    /// Values in GPU memory, as one segment.
    ///
    /// # Safety
    /// `address` is aligned as a `T` is, and leads to `count` of them on the selector's GPU. The
    /// work that writes them is done, and they stay as they are for `'a`.
    pub unsafe fn on_gpu(address: u64, count: usize) -> Self {
        Self::new(Place::Gpu(address), count)
    }

    fn new(place: Place<'a>, count: usize) -> Self {
        Self { place, count, segments: Segments::Rows(1), elements: PhantomData }
    }

    /// The same values, divided.
    pub fn divided(self, segments: Segments<'a>) -> Result<Self> {
        let count = self.count;
        let fault = match segments {
            Segments::Rows(rows) if !count.is_multiple_of(rows) => {
                format!("{count} values do not make {rows} rows of one length")
            }
            Segments::Bounds(bounds) if !bounds.is_sorted() || bounds.last() > Some(&count) => {
                format!("the bounds of segments must not decrease, nor pass the {count} values")
            }
            _ => return Ok(Self { segments, ..self }),
        };
        Err(Error::Segments(fault))
    }

    pub(crate) fn parts(&self) -> Parts<'a> {
        Parts { place: self.place, values: self.count, segments: self.segments }
    }
}

/// The segments of values whose type has been put aside.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub place: Place<'a>,
    pub values: usize,
    segments: Segments<'a>,
}

impl Parts<'_> {
    pub fn count(&self) -> usize {
        match self.segments {
            Segments::Rows(rows) => rows,
            Segments::Bounds(bounds) => bounds.len().saturating_sub(1),
        }
    }

    /// The length of the shortest segment, if there is one.
    pub fn shortest(&self) -> Option<u64> {
        let alike = if let Segments::Rows(_) = self.segments { 1 } else { usize::MAX };
        (0..self.count().min(alike)).map(|number| self.range(number).len() as u64).min()
    }

    pub fn range(&self, number: usize) -> Range<usize> {
        match self.segments {
            Segments::Rows(rows) => {
                number * (self.values / rows)..(number + 1) * (self.values / rows)
            }
            Segments::Bounds(bounds) => bounds[number]..bounds[number + 1],
        }
    }
}

/// Puts in each slot the rank from 0 that is wanted there, given a segment's length, which is not
/// 0, and its number of NaNs.
pub type Choose<'a> = &'a (dyn Fn(u64, u64, &mut [u64]) + Sync);

/// What is asked of every segment that is not empty. The answers are slots of equal number.
#[derive(Clone, Copy)]
pub enum Question<'a> {
    /// A key for each slot.
    Ranks(Choose<'a>),
    /// The least keys in order, each followed by its index in the segment.
    Top,
}
