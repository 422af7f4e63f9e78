//! Selection along axes of a tensor, from and to device memory. It reads the values where they lie, and only
//! queues work.

use gpu::{Device, Pointer};

use super::quantiles::{Asked, Questions};
use super::rows::{DeviceRows, Winners};
use crate::layout::{Coding, Rows};
use crate::selector::check_fractions;
use crate::{Element, Error, Order, Result, Tuning};

/// One axis of a tensor.
#[derive(Debug, Clone, Copy)]
pub struct Axis {
    /// How many values lie along it.
    pub length: usize,
    /// How many values apart they are in memory.
    pub stride: isize,
}

/// A tensor as rows.
#[derive(Clone, Copy)]
pub struct TensorRows {
    rows: Rows,
    /// Sizes that never show in an answer.
    pub tuning: Tuning,
}

/// The fewest axes that visit the same values in the same order.
fn merged(axes: &[Axis]) -> Vec<Axis> {
    let mut merged: Vec<Axis> = Vec::new();
    for &axis in axes.iter().filter(|axis| axis.length != 1) {
        match merged.last_mut() {
            Some(outer) if outer.stride == axis.length as isize * axis.stride => {
                *outer = Axis { length: outer.length * axis.length, stride: axis.stride };
            }
            _ => merged.push(axis),
        }
    }
    merged
}

impl TensorRows {
    /// A row has fewer values than this.
    const TOO_LONG: usize = 1 << 30;

    /// A row for each place along the `kept` axes, with the values along the `reduced` ones. It gives nothing if
    /// there are no values, if rows are too long, or if their strides are too irregular for the kernels.
    ///
    /// # Safety
    /// The address is aligned, and those axes lead from it to values in device memory, which stay as they are
    /// until all work on them is done.
    pub unsafe fn new<T: Element>(
        address: u64,
        kept: &[Axis],
        reduced: &[Axis],
        order: Order,
    ) -> Option<Self> {
        const ONE: Axis = Axis { length: 1, stride: 1 };
        let (outer, inner) = match merged(kept)[..] {
            [] => (ONE, ONE),
            [outer] => (outer, ONE),
            [outer, inner] => (outer, inner),
            _ => return None,
        };
        let along = match merged(reduced)[..] {
            [] => ONE,
            [along] => along,
            _ => return None,
        };
        let count = outer.length * inner.length;
        let rows = Rows {
            inner_count: inner.length as u64,
            outer_stride: outer.stride as i64,
            inner_stride: inner.stride as i64,
            step: along.stride as i64,
            ..Rows::compact(Pointer::at(address), Coding::of::<T>(order), count, along.length)
        };
        (count > 0 && (1..Self::TOO_LONG).contains(&along.length))
            .then(|| Self { rows, tuning: Tuning::default() })
    }

    fn on<'a>(&self, device: &'a Device) -> DeviceRows<'a> {
        DeviceRows { device, rows: self.rows, piece: self.tuning.piece }
    }

    fn check_rank(&self, k: u64) -> Result<()> {
        let count = self.rows.length;
        if (1..=count).contains(&k) { Ok(()) } else { Err(Error::Rank { k, count }) }
    }

    /// Queues the writing of each row's first `k` values and their indices, the earlier first among equals.
    ///
    /// # Safety
    /// Those two addresses are aligned, and lead to room for so many values, and indices of 64 bits.
    pub unsafe fn top(&self, device: &Device, k: usize, values: u64, indices: u64) -> Result<()> {
        self.check_rank(k as u64)?;
        let winners = Winners { values: Pointer::at(values), indices: Pointer::at(indices) };
        // SAFETY: the caller vouches for the room.
        Ok(unsafe { self.on(device).top(k, winners) }?)
    }

    /// Queues the writing of all rows' answers to one question after another. For quantiles its order must be
    /// [`Order::Smallest`].
    ///
    /// # Safety
    /// The address is aligned, and leads to room for those.
    pub unsafe fn answer(&self, device: &Device, asked: Asked<'_>, answers: u64) -> Result<()> {
        match asked {
            Asked::Ranks(ranks) => {
                ranks.iter().try_for_each(|&rank| self.check_rank(rank.wrapping_add(1)))?
            }
            Asked::Quantiles(fractions, ..) => check_fractions(fractions)?,
        }
        if asked.count() > 0 {
            // SAFETY: the caller vouches for the room, and the ranks are checked.
            unsafe { Questions::new(&self.on(device), asked)?.answer(Pointer::at(answers))? };
        }
        Ok(())
    }
}
