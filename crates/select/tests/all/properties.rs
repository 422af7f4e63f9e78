use std::sync::Arc;

use emulator::Emulator;
use fastrand::Rng;
use gpu::Device;
use warpmill_select::{
    Bfloat16, Float16, Method, Nans, Order, Segments, Selector, Tuning, Values, interpolate,
};

use crate::common::*;

fn any_order(random: &mut Rng) -> Order {
    if random.bool() { Order::Smallest } else { Order::Largest }
}

fn every_shape<T: Plain>(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    for shape in SHAPES {
        let count = random.usize(9000..20_000);
        let values = shaped::<T>(shape, count, random);
        let middle = count as u64 / 2;
        let ks = match random.u8(..3) {
            0 => vec![middle, middle + 1],
            1 => vec![count as u64, 1, middle],
            _ => (0..20).map(|_| random.u64(1..=count as u64)).collect(),
        };
        let k = random.choice([1, 100, count / 3]).unwrap();
        check(&values, &[0, count], &ks, k, any_order(random), tiny(), shape);
    }
}

macro_rules! types {
    ($($test:ident: $element:ty,)*) => {$(
        #[test]
        fn $test() {
            every_shape::<$element>(stringify!($test).bytes().map(u64::from).sum());
        }
    )*};
}

types! {
    every_shape_of_u8: u8,
    every_shape_of_i16: i16,
    every_shape_of_u32: u32,
    every_shape_of_i64: i64,
    every_shape_of_f16: Float16,
    every_shape_of_f32: f32,
    every_shape_of_f64: f64,
}

#[test]
fn the_other_types_sort_as_their_values() {
    fn both_ends<T: Plain>() {
        let values = shaped::<T>("any bits", 3000, &mut Rng::with_seed(1));
        for order in [Order::Smallest, Order::Largest] {
            check(&values, &[0, 3000], &[1, 1500, 3000], 10, order, tiny(), "any bits");
        }
    }
    both_ends::<i8>();
    both_ends::<u16>();
    both_ends::<Bfloat16>();
    both_ends::<i32>();
    both_ends::<u64>();
}

#[test]
fn a_long_array_at_the_usual_sizes() {
    let random = &mut Rng::with_seed(2);
    let count = if emulator::real_gpu().is_some() { 2_000_000 } else { 300_000 };
    for shape in ["normal", "two-valued", "high sample"] {
        let values = shaped::<f32>(shape, count, random);
        let ks = [count as u64 / 2, count as u64 / 2 + 1];
        check(&values, &[0, count], &ks, 100, Order::Largest, Tuning::default(), shape);
    }
}

#[test]
fn percentiles_are_found_among_nans_and_outliers() {
    fn with<T: Plain>(odd: &[T], order: Order) {
        let mut values = shaped::<T>("normal", 20_000, &mut Rng::with_seed(6));
        values.iter_mut().step_by(250).zip(odd.iter().cycle()).for_each(|(to, from)| *to = *from);
        let ks = Vec::from_iter((0..=100).map(|step| 1 + step * 19_999 / 100));
        let tuning = Tuning { few_keys: 1000, ..tiny() };
        check(&values, &[0, values.len()], &ks, 1, order, tuning, "percentiles");

        let emulator = Arc::new(Emulator::new(1));
        let mut selector = Selector::on_gpu(&Device::new(emulator.clone()));
        selector.tuning = tuning;
        selector.kth(Values::on_host(&values), &ks, order).unwrap();
        assert!(emulator.has_run("count_grid") && emulator.has_run("keep_grid"));
    }
    with(&[f32::NAN, f32::INFINITY, -0.0, f32::MIN], Order::Smallest);
    with(&[f64::NAN, 1e300], Order::Largest);
    with(&[i16::MIN, i16::MAX], Order::Smallest);
}

#[test]
fn every_rank_at_once() {
    let random = &mut Rng::with_seed(3);
    for shape in ["normal", "many-valued"] {
        let values = shaped::<f64>(shape, 3000, random);
        let ks = Vec::from_iter(1..=3000);
        check(&values, &[0, 3000], &ks, 3000, Order::Smallest, tiny(), shape);
    }
}

#[test]
fn segments_of_every_length() {
    fn mixed<T: Plain>(random: &mut Rng) {
        for shape in ["any bits", "many-valued", "constant"] {
            let mut lengths = vec![3, 16, 17, 128, 129, 256, 257, 700, 701, 2500];
            lengths.extend((0..30).map(|_| random.usize(3..40)));
            random.shuffle(&mut lengths);
            let mut bounds = vec![5];
            lengths.iter().for_each(|length| bounds.push(bounds[bounds.len() - 1] + length));
            let values = shaped::<T>(shape, bounds[lengths.len()] + 2, random);
            check(&values, &bounds, &[3, 1, 2], 3, any_order(random), tiny(), shape);
        }
        let values = shaped::<T>("many-valued", 1300, random);
        check(&values, &[0, 600, 1300], &[600, 300], 400, any_order(random), tiny(), "deep");
    }
    let random = &mut Rng::with_seed(4);
    mixed::<u8>(random);
    mixed::<f32>(random);
    mixed::<i64>(random);
}

#[test]
fn segments_with_more_winners_than_a_block_sorts() {
    let values = shaped::<f64>("many-valued", 7000, &mut Rng::with_seed(8));
    let tuning = Tuning { piece: 500, ..Tuning::default() };
    check(&values, &[1, 2200, 4900, 7000], &[2100], 2100, Order::Largest, tuning, "many winners");
}

#[test]
fn quantiles_skip_or_spread_nans_in_each_segment() {
    let random = &mut Rng::with_seed(5);
    let bounds = [0, 0, 1, 3, 9, 40, 400, 1000, 6000, 7000, 12_000];
    let mut values = shaped::<f64>("normal", 12_000, random);
    for (ends, share) in bounds.windows(2).zip([0.0, 1.0, 0.5, 0.0, 0.3, 0.3, 0.0, 0.6, 1.0, 0.0]) {
        for value in values[ends[0]..ends[1]].iter_mut().filter(|_| random.f64() < share) {
            *value = f64::from_bits(f64::NAN.to_bits() | (*value).to_bits());
        }
    }
    let fractions = [0.0, 0.25, 0.5, 0.999, 1.0];
    for nans in [Nans::Skip, Nans::Spread] {
        let mut expected = Vec::new();
        for segment in bounds.windows(2).map(|ends| &values[ends[0]..ends[1]]) {
            let mut numbers = Vec::from_iter(segment.iter().copied().filter(|x| !x.is_nan()));
            numbers.sort_by(f64::total_cmp);
            let none = numbers.is_empty() || nans == Nans::Spread && numbers.len() < segment.len();
            expected.extend(fractions.map(|p| {
                let at = (numbers.len() as f64 - 1.0) * p;
                let around = |at: f64| numbers[at as usize];
                if none { f64::NAN } else { interpolate(around(at), around(at.ceil()), at.fract()) }
            }));
        }
        everywhere(&values, Segments::Bounds(&bounds), tiny(), |selector, values, device| {
            let found = selector.quantiles(values, &fractions, Method::Linear, nans).unwrap();
            assert_eq!(places(&found), places(&expected), "{nans:?} on {device}");
        });
    }
}

#[test]
fn short_rows_of_every_length_on_the_cpu() {
    fn with<T: Plain>(random: &mut Rng, length: usize) {
        let values = shaped::<T>(random.choice(SHAPES).unwrap(), length, random);
        let order = any_order(random);
        let expected = sorted(&values, order);
        let most = random.choice([3, length]).unwrap().min(length);
        let k = random.usize(1..=most);
        for vectors in fsm::Vectors::available() {
            let mut selector = Selector::on_cpu();
            selector.tuning.vectors = vectors;
            let (_, indices) = selector.top(Values::on_host(&values), k, order).unwrap();
            assert_eq!(indices, expected[..k], "{values:?}");
            let kth = selector.kth(Values::on_host(&values), &[k as u64], order).unwrap();
            assert_eq!(kth[0].place(), values[expected[k - 1]].place(), "{values:?}");
        }
    }
    let random = &mut Rng::with_seed(7);
    for length in (1..=80).cycle().take(800).chain((81..3000).step_by(13)) {
        with::<u8>(random, length);
        with::<f32>(random, length);
        with::<f64>(random, length);
    }
}
