//! The questions that can be asked, and the choice of a device for them.

use gpu::Device;
use rayon::prelude::*;

use crate::gpu::Workspace;
use crate::layout::Coding;
use crate::passes::Tuning;
use crate::values::{Choose, Parts, Place, Question};
use crate::work::Work;
use crate::{
    Element, Error, Method, Order, Result, Values, cpu, interpolate, position, weighted_quantiles,
};

/// What a NaN does to a quantile.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nans {
    /// It makes every quantile of its segment NaN.
    Spread,
    /// It is left out.
    Skip,
}

/// The two values that a quantile lies between.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbours<T> {
    /// The lesser. A method that picks a value has picked this one.
    pub lower: T,
    /// The greater.
    pub upper: T,
    /// How far the quantile is toward the greater, from 0 up to 1.
    pub weight: f64,
}

/// Answers on the threads of the current rayon pool, or on a GPU. Answers come segment by segment.
pub struct Selector {
    gpu: Option<Workspace>,
    /// Sizes that never show in an answer.
    pub tuning: Tuning,
}

impl Selector {
    /// A selector for values on the host.
    pub fn on_cpu() -> Self {
        Self { gpu: None, tuning: Tuning::default() }
    }

    /// A selector that does all its work on `device`, and keeps its memory there between calls.
    /// Values on the host pass through within the device's budget.
    pub fn on_gpu(device: &Device) -> Self {
        Self { gpu: Some(Workspace::new(device)), tuning: Tuning::default() }
    }

    /// Each segment's slots, and its number of NaNs.
    fn ask(
        &mut self,
        parts: Parts,
        coding: Coding,
        question: Question,
        width: usize,
    ) -> Result<(Vec<u64>, Vec<u64>)> {
        let mut slots = vec![0; parts.count() * width];
        let mut nans = vec![0; parts.count()];
        let work = Work { parts, coding, question, tuning: self.tuning, width };
        match (&mut self.gpu, parts.place) {
            _ if width == 0 => {}
            (Some(workspace), _) => workspace.answer(&work, &mut slots, &mut nans)?,
            (None, Place::Host(bytes)) => cpu::answer(&work, bytes, &mut slots, &mut nans),
            (None, Place::Gpu(_)) => {
                Err(gpu::Error::Unavailable("the values are on a GPU, but none is open".into()))?
            }
        }
        Ok((slots, nans))
    }

    /// The values of `width` ranks in each segment, and its number of NaNs. `choose` names the
    /// ranks, from 0, given its length and that number. An empty segment's values mean nothing.
    pub fn ranked<T: Element>(
        &mut self,
        values: Values<T>,
        order: Order,
        width: usize,
        choose: Choose,
    ) -> Result<(Vec<T>, Vec<u64>)> {
        let coding = Coding::of::<T>(order);
        let (keys, nans) = self.ask(values.parts(), coding, Question::Ranks(choose), width)?;
        Ok((keys.par_iter().with_min_len(1 << 16).map(|&key| coding.value(key)).collect(), nans))
    }

    /// The k-th value for each of `ks`, which count from 1.
    pub fn kth<T: Element>(
        &mut self,
        values: Values<T>,
        ks: &[u64],
        order: Order,
    ) -> Result<Vec<T>> {
        check_ranks(&values.parts(), ks)?;
        let choose = |_, _, slots: &mut [u64]| {
            slots.iter_mut().zip(ks).for_each(|(slot, k)| *slot = k - 1);
        };
        Ok(self.ranked(values, order, ks.len(), &choose)?.0)
    }

    /// The first `k` values and their indices in the segment, the earlier first among equals.
    pub fn top<T: Element>(
        &mut self,
        values: Values<T>,
        k: usize,
        order: Order,
    ) -> Result<(Vec<T>, Vec<usize>)> {
        check_ranks(&values.parts(), &[k as u64])?;
        let coding = Coding::of::<T>(order);
        let (slots, _) = self.ask(values.parts(), coding, Question::Top, k.saturating_mul(2))?;
        let pairs = || slots.as_chunks::<2>().0.par_iter().with_min_len(1 << 16);
        let found = pairs().map(|&[key, _]| coding.value::<T>(key)).collect();
        Ok((found, pairs().map(|&[_, index]| index as usize).collect()))
    }

    /// The quantile for each of `fractions`. With no values it is NaN.
    pub fn quantiles<T: Element>(
        &mut self,
        values: Values<T>,
        fractions: &[f64],
        method: Method,
        nans: Nans,
    ) -> Result<Vec<f64>> {
        self.map_neighbours(values, fractions, method, nans, |found| match found {
            Some(found) => interpolate(found.lower.double(), found.upper.double(), found.weight),
            None => f64::NAN,
        })
    }

    /// The values around each of those quantiles, unless it is NaN for want of values or by a NaN.
    pub fn neighbours<T: Element>(
        &mut self,
        values: Values<T>,
        fractions: &[f64],
        method: Method,
        nans: Nans,
    ) -> Result<Vec<Option<Neighbours<T>>>> {
        self.map_neighbours(values, fractions, method, nans, |found| found)
    }

    /// [`weighted_quantiles`] of each segment. The values are on the host, and each has a weight.
    pub fn weighted<T: Element>(
        values: Values<T>,
        weights: &[f64],
        fractions: &[f64],
        nans: Nans,
    ) -> Result<Vec<Option<T>>> {
        check_fractions(fractions)?;
        let parts = values.parts();
        let Place::Host(bytes) = parts.place else {
            return Err(Error::Weights("values with weights must be on the host".into()));
        };
        if weights.len() != parts.values {
            let cause = format!("there are {} weights for {} values", weights.len(), parts.values);
            return Err(Error::Weights(cause));
        }
        let values: &[T] = bytemuck::cast_slice(bytes);
        let mut found = vec![None; parts.count() * fractions.len()];
        let segments = found.par_chunks_mut(fractions.len().max(1)).enumerate();
        let faults = segments.map(|(number, found)| {
            let range = parts.range(number);
            let own = weighted_quantiles(&values[range.clone()], &weights[range], fractions, nans)?;
            for (slot, value) in found.iter_mut().zip(own.unwrap_or_default()) {
                *slot = Some(value);
            }
            Ok(())
        });
        faults.find_first(Result::is_err).transpose()?;
        Ok(found)
    }

    fn map_neighbours<T: Element, R: Send>(
        &mut self,
        values: Values<T>,
        fractions: &[f64],
        method: Method,
        nans: Nans,
        answer: impl Fn(Option<Neighbours<T>>) -> R + Sync,
    ) -> Result<Vec<R>> {
        check_fractions(fractions)?;
        let counted = |length: u64, found: u64| match nans {
            Nans::Skip => length - found,
            Nans::Spread => length,
        };
        let choose = |length, found, slots: &mut [u64]| {
            for (ranks, &p) in slots.chunks_mut(2).zip(fractions) {
                let position = position(method, counted(length, found).max(1), p);
                ranks.copy_from_slice(&[position.lower, position.upper()]);
            }
        };
        let parts = values.parts();
        let coding = Coding::of::<T>(Order::Smallest);
        let (keys, found) =
            self.ask(parts, coding, Question::Ranks(&choose), 2 * fractions.len())?;
        let quantile = |(at, keys): (usize, &[u64])| {
            let segment = at / fractions.len();
            let p = fractions[at % fractions.len()];
            let count = counted(parts.range(segment).len() as u64, found[segment]);
            if count == 0 || nans == Nans::Spread && found[segment] > 0 {
                return answer(None);
            }
            let [lower, upper] = [0, 1].map(|side| coding.value::<T>(keys[side]));
            answer(Some(Neighbours { lower, upper, weight: position(method, count, p).weight }))
        };
        Ok(keys.par_chunks(2).with_min_len(1 << 12).enumerate().map(quantile).collect())
    }
}

pub(crate) fn check_fractions(fractions: &[f64]) -> Result<()> {
    match fractions.iter().find(|&p| !(0.0..=1.0).contains(p)) {
        Some(&p) => Err(Error::Fraction(p)),
        None => Ok(()),
    }
}

fn check_ranks(parts: &Parts, ks: &[u64]) -> Result<()> {
    let Some(count) = parts.shortest() else {
        return Ok(());
    };
    match ks.iter().find(|&k| !(1..=count).contains(k)) {
        Some(&k) => Err(Error::Rank { k, count }),
        None => Ok(()),
    }
}
