use fastrand::Rng;
use warpmill_select::{Error, Order, Segments, Selector, Values};

use crate::common::*;

#[test]
fn values_larger_than_the_budget_pass_through() {
    let values = shaped::<f64>("normal", 60_000, &mut Rng::with_seed(1));
    for rows in [1, 2, 300] {
        let values = Values::on_host(&values).divided(Segments::Rows(rows)).unwrap();
        let ask = |mut selector: Selector| {
            (
                selector.kth(values, &[1, 77, 200], Order::Largest),
                selector.top(values, 50, Order::Smallest),
            )
        };
        for device in emulator::devices() {
            assert_eq!(
                ask(Selector::on_gpu(&device.with_budget(200_000))),
                ask(Selector::on_cpu())
            );
        }
    }
}

#[test]
fn a_few_ranks_take_under_a_twentieth_more_memory() {
    let values = shaped::<f64>("normal", 1_500_000, &mut Rng::with_seed(2));
    let expected = Selector::on_cpu().kth(Values::on_host(&values), &[750_000], Order::Smallest);
    for device in emulator::devices() {
        let buffer = upload(&device, &values);
        let extra = device.with_budget(usize::MAX);
        let mut selector = Selector::on_gpu(&extra);
        selector.tuning.few_keys = 1000;
        assert_eq!(selector.kth(resident(&buffer), &[750_000], Order::Smallest), expected);
        assert!(extra.peak() < size_of_val(&values[..]) / 20 + 200_000, "{}", extra.peak());
    }
}

#[test]
fn no_room_at_all_is_an_error() {
    for device in emulator::devices() {
        let found = Selector::on_gpu(&device.with_budget(1000)).kth(
            Values::on_host(&[1]),
            &[1],
            Order::Smallest,
        );
        assert!(matches!(found, Err(Error::Gpu(gpu::Error::OutOfMemory(_)))));
    }
}

#[test]
fn every_fault_of_the_gpu_is_an_error_after_which_it_serves_again() {
    let values = Vec::from_iter((0..3000u32).map(|at| at * 7919 % 3000));
    let ask = |selector: &mut Selector| {
        let values = Values::on_host(&values).divided(Segments::Bounds(&[0, 9, 400, 3000]))?;
        selector.tuning = tiny();
        Ok((selector.kth(values, &[5], Order::Smallest)?, selector.top(values, 3, Order::Largest)?))
    };
    let expected: Result<_, Error> = ask(&mut Selector::on_cpu());
    emulator::each_fault(|device| {
        let selector = &mut Selector::on_gpu(&device);
        let first = ask(selector);
        for found in [first.clone(), first.or_else(|_| ask(selector))] {
            assert!(found == expected || matches!(found, Err(Error::Gpu(_))), "{found:?}");
        }
    });
}
