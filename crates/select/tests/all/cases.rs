use fastrand::Rng;
use warpmill_select::{Error, METHODS, Method, Nans, Order, Segments, Selector, Values};

use crate::common::*;

const WHOLE: Segments = Segments::Rows(1);

fn expect_median<T: Plain>(values: &[T], expected: f64) {
    everywhere(values, WHOLE, tiny(), |selector, values, device| {
        let found = selector.quantiles(values, &[0.5], Method::Linear, Nans::Spread).unwrap();
        assert_eq!(places(&found), places(&[expected]), "{found:?} on {device}");
    });
}

#[test]
fn medians_neither_overflow_nor_turn_to_nan() {
    let infinity = f64::INFINITY;
    expect_median(&[1.0, 2.0, 3.0, infinity, infinity], 3.0);
    expect_median(&[1.0, infinity, infinity, infinity], infinity);
    expect_median(&[-infinity, 1.0], -infinity);
    expect_median(&[32767i16, -1], 16383.0);
    expect_median(&[f64::MIN, f64::MAX], 0.0);
    expect_median(&[u64::MAX, u64::MAX], u64::MAX as f64);
    expect_median::<f32>(&[], f64::NAN);
}

#[test]
fn equals_come_in_the_order_of_their_indices() {
    everywhere(&[5, 4, 5, 4], WHOLE, tiny(), |selector, values, _| {
        assert_eq!(selector.top(values, 2, Order::Largest), Ok((vec![5, 5], vec![0, 2])));
    });
}

#[test]
fn every_nan_is_one_value_that_sorts_last() {
    let values = [0xFFC0_0001, 0, 0x7F80_0001, 0x8000_0000, 0x7F80_0000].map(f32::from_bits);
    everywhere(&values, WHOLE, tiny(), |selector, values, _| {
        let (top, indices) = selector.top(values, 5, Order::Smallest).unwrap();
        assert_eq!(indices, [3, 1, 4, 0, 2]);
        assert_eq!([top[3].to_bits(), top[4].to_bits()], [0x7FC0_0000; 2]);
        assert_eq!(selector.top(values, 3, Order::Largest).unwrap().1, [0, 2, 4]);
    });
}

#[test]
fn percentiles_never_decrease_nor_leave_the_data() {
    let fractions = Vec::from_iter((0..=100).map(|step| f64::from(step) / 100.0));
    let random = &mut Rng::with_seed(1);
    let hard = [f64::NEG_INFINITY, f64::MIN, -0.1, 0.0, 5e-324, 0.1, 0.3, f64::MAX, f64::INFINITY];
    for round in 0..200 {
        let values = Vec::from_iter((0..=round % 5).map(|_| random.choice(hard).unwrap()));
        let least = values.iter().copied().fold(f64::INFINITY, f64::min);
        let greatest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for (method, name) in METHODS {
            let on_host = Values::on_host(&values);
            let found =
                Selector::on_cpu().quantiles(on_host, &fractions, method, Nans::Skip).unwrap();
            assert!(found.is_sorted(), "{name} of {values:?}: {found:?}");
            assert_eq!((found[0], found[100]), (least, greatest), "{name} of {values:?}");
        }
    }
    let values = shaped::<f32>("normal", 20_000, random);
    let mut answers = Vec::new();
    everywhere(&values, WHOLE, tiny(), |selector, values, _| {
        answers.push(selector.quantiles(values, &fractions, Method::Linear, Nans::Skip).unwrap());
    });
    assert!(answers.iter().all(|found| found.is_sorted() && *found == answers[0]));
}

#[test]
fn each_method_has_its_own_definition() {
    // The quantiles 0.25, 0.3 and 0.5 of 10, 20, ... 60, in the order of `METHODS`.
    let expected = [
        [20.0, 20.0, 30.0],
        [20.0, 20.0, 35.0],
        [20.0, 20.0, 30.0],
        [15.0, 18.0, 30.0],
        [20.0, 23.0, 35.0],
        [17.5, 21.0, 35.0],
        [22.5, 25.0, 35.0],
        [115.0 / 6.0, 67.0 / 3.0, 35.0],
        [19.375, 22.5, 35.0],
        [20.0, 20.0, 30.0],
        [30.0, 30.0, 40.0],
        [25.0, 25.0, 35.0],
        [20.0, 30.0, 30.0],
    ];
    everywhere(&[60, 10, 50, 20, 40, 30], WHOLE, tiny(), |selector, values, _| {
        for ((method, name), expected) in METHODS.into_iter().zip(expected) {
            let found =
                selector.quantiles(values, &[0.25, 0.3, 0.5], method, Nans::Spread).unwrap();
            let near = found
                .iter()
                .zip(expected)
                .all(|(found, expected)| (found - expected).abs() < 1e-12);
            assert!(near, "{name}: {found:?}");
        }
    });
}

#[test]
fn a_rank_or_fraction_out_of_range_gives_the_range() {
    let mut selector = Selector::on_cpu();
    let values = Values::on_host(&[1, 2, 3]);
    for k in [0, 4] {
        let message = format!("K is {k}, but it must be from 1 to 3, the number of values");
        assert_eq!(selector.kth(values, &[k], Order::Smallest).unwrap_err().to_string(), message);
        assert_eq!(
            selector.top(values, k as usize, Order::Largest).unwrap_err().to_string(),
            message
        );
    }
    for p in [-0.1, 1.5, f64::NAN] {
        let error = selector.quantiles(values, &[p], Method::Linear, Nans::Skip).unwrap_err();
        assert_eq!(error.to_string(), format!("P is {p}, but it must be from 0 to 1"));
    }
    let none = selector.kth(Values::<u8>::on_host(&[]), &[1], Order::Smallest);
    assert_eq!(none.unwrap_err().to_string(), "K is 1, but there are no values");
    for segments in
        [Segments::Rows(2), Segments::Rows(0), Segments::Bounds(&[2, 1]), Segments::Bounds(&[0, 4])]
    {
        assert!(matches!(values.divided(segments), Err(Error::Segments(_))), "{segments:?}");
    }
}

#[test]
fn ranks_past_32_bits_are_exact() {
    // Pages of zeros that are never written take no memory.
    let count = (1 << 32) + 1000;
    let mut values = vec![0u8; count];
    for (at, value) in [(7, 1), (1 << 31, 2), (count - 2, 3)] {
        values[at] = value;
    }
    let check = |mut selector: Selector, values: Values<u8>| {
        let ks = [3, 2, 1, 0].map(|from_end| (count - from_end) as u64);
        assert_eq!(selector.kth(values, &ks, Order::Smallest), Ok(vec![0, 1, 2, 3]));
        assert_eq!(selector.top(values, 4, Order::Largest).unwrap().1, [count - 2, 1 << 31, 7, 0]);
    };
    check(Selector::on_cpu(), Values::on_host(&values));
    if let Some(device) = emulator::real_gpu().filter(|_| !emulator::is_sanitized()) {
        check(Selector::on_gpu(&device), resident(&upload(&device, &values)));
    }
}
