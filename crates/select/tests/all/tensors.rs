//! Selection along an axis of a tensor, with answers that stay on the device.

use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use emulator::Emulator;
use fastrand::Rng;
use gpu::{Buffer, Device};
use warpmill_select::*;

use crate::common::*;

/// Values, and the axes that lead from one of them through some of the others.
struct Tensor<T> {
    memory: Vec<T>,
    start: usize,
    kept: Vec<Axis>,
    along: Axis,
}

impl<T: Plain> Tensor<T> {
    /// So many rows, which lie in one of several ways.
    fn random(rows: usize, length: usize, shape: &str, random: &mut Rng) -> Self {
        let axis = |length: usize, stride: usize| Axis { length, stride: stride as isize };
        let (start, kept, along) = match random.u8(..5) {
            0 => (0, vec![axis(rows, 1)], axis(length, rows)),
            1 => (length - 1, vec![axis(rows, length)], Axis { length, stride: -1 }),
            2 if rows.is_multiple_of(2) => {
                (0, vec![axis(rows / 2, 2 * length), axis(2, 1)], axis(length, 2))
            }
            2 | 3 => (0, vec![axis(rows, length + 3)], axis(length, 1)),
            _ => (0, vec![axis(rows, length)], axis(length, 1)),
        };
        Self { memory: shaped(shape, rows * (length + 3), random), start, kept, along }
    }

    fn rows(&self) -> Vec<Vec<T>> {
        let steps = |axis: Axis, from: isize| {
            (0..axis.length as isize).map(move |at| from + at * axis.stride)
        };
        let mut starts = vec![self.start as isize];
        for &axis in &self.kept {
            starts = starts.into_iter().flat_map(|start| steps(axis, start)).collect();
        }
        let row = |start| steps(self.along, start).map(|at| self.memory[at as usize]).collect();
        starts.into_iter().map(row).collect()
    }

    /// Has `ask` queue work as a guest of the device, and fetches the two results that it has room for.
    fn ask<A: Pod, B: Pod>(
        &self,
        device: &Device,
        order: Order,
        counts: [usize; 2],
        ask: impl FnOnce(&TensorRows, &Device, u64, u64) -> Result<()>,
    ) -> (Vec<A>, Vec<B>) {
        let memory = upload(device, &self.memory);
        let lent = Mutex::new(Vec::new());
        let owner = device.clone();
        let lender = Arc::new(move |bytes| {
            let buffer = Buffer::<u8>::new(&owner, bytes)?;
            let address = buffer.pointer().address();
            lent.lock().unwrap().push(buffer);
            Ok(address)
        });
        let first = Buffer::<A>::new(device, counts[0]).unwrap();
        let second = Buffer::<B>::new(device, counts[1]).unwrap();
        // SAFETY: the stream is the device's own, and the axes stay within the values.
        let (guest, rows) = unsafe {
            let address = memory.pointer_at(1 + self.start).address();
            let guest = device.as_guest(device.compute_stream().unwrap_or(0), lender);
            (guest.unwrap(), TensorRows::new::<T>(address, &self.kept, &[self.along], order))
        };
        let mut rows = rows.unwrap();
        rows.tuning = tiny();
        ask(&rows, &guest, first.pointer().address(), second.pointer().address()).unwrap();
        (first.to_vec(0..counts[0]).unwrap(), second.to_vec(0..counts[1]).unwrap())
    }

    fn check_top(&self, device: &Device, k: usize, order: Order) {
        let mut values = Vec::new();
        let mut indices = Vec::new();
        for row in self.rows() {
            let first = &sorted(&row, order)[..k];
            values.extend(first.iter().map(|&at| row[at].place()));
            indices.extend_from_slice(first);
        }
        // SAFETY: there is room for each winner.
        let top = |rows: &TensorRows, device: &Device, values, indices| unsafe {
            rows.top(device, k, values, indices)
        };
        let found = self.ask::<T, usize>(device, order, [values.len(); 2], top);
        assert!(
            (places(&found.0), found.1) == (values, indices),
            "top {k} of {:?} {:?}",
            self.kept,
            self.along
        );
    }

    fn answers<A: Pod>(&self, device: &Device, order: Order, asked: Asked<'_>) -> Vec<A> {
        // SAFETY: there is room for each answer.
        let answer = |rows: &TensorRows, device: &Device, answers, _| unsafe {
            rows.answer(device, asked, answers)
        };
        self.ask::<A, u8>(device, order, [self.rows().len() * asked.count(), 0], answer).0
    }

    fn check_ranks(&self, device: &Device, ranks: &[u64], order: Order) {
        let in_order =
            |row: Vec<T>| Vec::from_iter(sorted(&row, order).into_iter().map(|at| row[at].place()));
        let rows = Vec::from_iter(self.rows().into_iter().map(in_order));
        let expected =
            ranks.iter().flat_map(|&rank| rows.iter().map(move |row| row[rank as usize]));
        let found = self.answers::<T>(device, order, Asked::Ranks(ranks));
        assert!(
            places(&found).into_iter().eq(expected),
            "{ranks:?} of {:?} {:?}",
            self.kept,
            self.along
        );
    }

    /// The CPU's quantiles are tested against their definitions.
    fn check_quantiles(&self, device: &Device, fractions: &[f64], method: Method, nans: Nans) {
        let rows = self.rows();
        let asked = Asked::Quantiles(fractions, method, nans);
        let questions = || {
            fractions.iter().flat_map(|&p| rows.iter().map(move |row| (Values::on_host(row), [p])))
        };
        let mut cpu = Selector::on_cpu();
        let (found, expected): (_, Vec<i128>) = if method.picks() {
            let pick = |(row, p): (_, [f64; 1])| cpu.neighbours(row, &p, method, nans).unwrap()[0];
            let expected =
                questions().map(pick).map(|own| own.map_or(i128::MAX, |own| own.lower.place()));
            (places(&self.answers::<T>(device, Order::Smallest, asked)), expected.collect())
        } else {
            let expected = questions()
                .map(|(row, p)| cpu.quantiles(row, &p, method, nans).unwrap()[0].place());
            (places(&self.answers::<f64>(device, Order::Smallest, asked)), expected.collect())
        };
        assert!(
            found == expected,
            "{method} {fractions:?} {nans:?} of {:?} {:?}",
            self.kept,
            self.along
        );
    }
}

/// Rows, their length, and k. Between them they take every route.
const SIZES: [(usize, usize, usize); 14] = [
    (600, 1, 1),
    (70, 7, 7),
    (34, 64, 8),
    (9, 129, 1),
    (10, 1100, 40),
    (9, 600, 256),
    (3, 2049, 2049),
    (8, 2100, 200),
    (4, 3000, 300),
    (3, 9000, 2048),
    (1, 12_000, 20),
    (2, 21_000, 260),
    (2, 5000, 4097),
    (1, 4500, 4500),
];

fn every_route<T: Plain>(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let emulator = Arc::new(Emulator::new(seed));
    let emulated = (!emulator::is_sanitized()).then(|| Device::new(emulator.clone()));
    for (device, rounds) in
        emulated.iter().map(|own| (own, 1)).chain(emulator::real_gpu().iter().map(|own| (own, 8)))
    {
        for (rows, length, k) in SIZES.repeat(if emulator::is_sanitized() { 1 } else { rounds }) {
            let tensor = Tensor::<T>::random(rows, length, random.choice(SHAPES).unwrap(), random);
            let order = if random.bool() { Order::Smallest } else { Order::Largest };
            tensor.check_top(device, k, order);
            let ranks = Vec::from_iter(
                (0..random.choice([1, 2, 7]).unwrap()).map(|_| random.u64(..length as u64)),
            );
            tensor.check_ranks(device, &ranks, order);
            let nans = if random.bool() { Nans::Skip } else { Nans::Spread };
            tensor.check_quantiles(
                device,
                &[random.f64()],
                random.choice(METHODS).unwrap().0,
                nans,
            );
        }
    }
    let by_rows = ["sort_rows", "select_by_warp", "select_by_block", "merge_pieces"];
    for kernel in by_rows.into_iter().chain(["count_piece", "list_winners"]) {
        assert!(emulated.is_none() || emulator.has_run(kernel), "{kernel}");
    }
}

macro_rules! types {
    ($($test:ident: $element:ty,)*) => {$(
        #[test]
        fn $test() {
            every_route::<$element>(stringify!($test).bytes().map(u64::from).sum());
        }
    )*};
}

types! {
    every_route_for_i8: i8,
    every_route_for_bf16: Bfloat16,
    every_route_for_f32: f32,
    every_route_for_f64: f64,
}

#[test]
fn equal_values_win_by_their_indices_on_every_route() {
    let random = &mut Rng::with_seed(1);
    for device in emulator::devices() {
        for (rows, length, k) in [(2, 1500, 3), (3, 9000, 70), (1, 9000, 9), (2, 6000, 4200)] {
            Tensor::<u32>::random(rows, length, "two-valued", random).check_top(
                &device,
                k,
                Order::Largest,
            );
        }
    }
}

#[test]
fn every_method_agrees_with_the_cpu() {
    fn with<T: Plain>(device: &Device, random: &mut Rng) {
        // More than one launch holds, and among them those at which a method jumps.
        let fractions = Vec::from_iter((0..=40).map(|step| f64::from(step) / 40.0));
        for (method, _) in METHODS {
            let tensor =
                Tensor::<T>::random(4, random.choice([1, 2, 5, 20]).unwrap(), "any bits", random);
            tensor.check_quantiles(device, &fractions, method, Nans::Skip);
            tensor.check_quantiles(device, &[0.5], method, Nans::Spread);
        }
    }
    let random = &mut Rng::with_seed(2);
    for device in emulator::devices() {
        with::<Float16>(&device, random);
        with::<f64>(&device, random);
        with::<i64>(&device, random);
        with::<u64>(&device, random);

        let mut extremes = Tensor::<f64>::random(30, 2, "uniform", random);
        let hard = [f64::NEG_INFINITY, f64::MIN, 0.0, f64::MAX, f64::INFINITY, f64::NAN];
        extremes.memory.fill_with(|| random.choice(hard).unwrap());
        extremes.check_quantiles(&device, &[0.0, 0.3, 0.5, 0.8], Method::Linear, Nans::Skip);
    }
}

#[test]
fn a_small_budget_sorts_a_few_rows_at_a_time() {
    let tensor = Tensor::<i64>::random(3, 2200, "many-valued", &mut Rng::with_seed(3));
    let long = Tensor::<f32>::random(3, 4200, "any bits", &mut Rng::with_seed(3));
    let short = Tensor::<f32>::random(200, 30, "any bits", &mut Rng::with_seed(3));
    let fractions = Vec::from_iter((0..=64).map(|step| f64::from(step) / 64.0));
    for device in emulator::devices() {
        let small = &device.with_budget(500_000);
        tensor.check_top(small, 2100, Order::Smallest);
        for floats in [&long, &short] {
            floats.check_quantiles(small, &fractions, Method::Linear, Nans::Skip);
            floats.check_quantiles(small, &fractions, Method::Lower, Nans::Skip);
        }
    }
}

#[test]
fn many_rows_and_long_ones_on_a_real_gpu() {
    let Some(device) = emulator::real_gpu().filter(|_| !emulator::is_sanitized()) else { return };
    let random = &mut Rng::with_seed(4);
    for (rows, length, k) in [(1500, 3000, 100), (300, 20_000, 5000), (2, 1_000_000, 300_000)] {
        let tensor = Tensor::<f32>::random(rows, length, "any bits", random);
        tensor.check_top(&device, k, Order::Largest);
        tensor.check_ranks(&device, &[0, k as u64], Order::Smallest);
    }
}
