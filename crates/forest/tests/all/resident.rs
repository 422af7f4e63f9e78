//! Rows and trees that stay on a GPU.

use std::sync::Arc;

use emulator::Emulator;
use exec::{Job, Target};
use gpu::{Backend, Buffer, Device};
use warpmill_forest::*;

use crate::common::*;

fn job_on(device: &Device) -> Job {
    Job { target: Target::this_gpu(device.clone()), ..Job::on_cpu(2) }
}

/// Rows of so many cells, which are numbers of this kind.
fn matrix_of<T: bytemuck::Pod>(
    device: &Device,
    cells: &[T],
    features: usize,
    kind: u32,
) -> Option<GpuMatrix> {
    let buffer = Buffer::from_slice(device, cells).unwrap();
    let column = |place| ForeignColumn {
        cells: buffer.pointer_at(place).cast(),
        stride: features as u64,
        kind,
        bytes: size_of::<T>() as u32,
    };
    // SAFETY: the cells were just written.
    unsafe {
        GpuMatrix::new(device, &Vec::from_iter((0..features).map(column)), cells.len() / features)
    }
    .unwrap()
}

#[test]
fn rows_on_a_gpu_give_the_same_forest() {
    let sample = Sample::random(1, 150, 6, 3);
    let classes = Vec::from_iter(sample.targets.iter().map(|&class| class as u32));
    let labels = ["0", "1", "2"].map(String::from);
    let doubles = Vec::from_iter(sample.values.iter().map(|&value| f64::from(value)));
    for device in emulator::devices() {
        let matrix = Arc::new(matrix_of(&device, &doubles, 6, FLOAT_CELLS).unwrap());
        let data = Data::on_gpu(matrix.clone(), Targets::Classes(&classes, &labels), None).unwrap();
        // The second is an option that only the CPU has.
        for max_leaves in [None, Some(5)] {
            let parameters = Parameters { max_leaves, bootstrap: true, ..Parameters::default() };
            let expected =
                Forest::grow(&sample.data().unwrap(), &parameters, 0..2, Workers::new(None))
                    .unwrap();
            let job = job_on(&device);
            let mut devices = Devices::new(&job).unwrap();
            let forest = devices.grow(&data, &parameters, 0..2, &|_| ()).unwrap();
            assert!(bytes(&sample.model(forest.clone())) == bytes(&sample.model(expected)));

            let mut predictor = Predictor::new(&mut devices, &forest);
            let parts = AnyMatrix::from(&*matrix)
                .chunks(64)
                .flat_map(|part| predictor.predict(part).unwrap());
            assert_eq!(Vec::from_iter(parts), sample.predict(&forest));
            let mut unseen = 0;
            forest.out_of_bag(&data, |_, _| unseen += 1).unwrap();
            assert_eq!(unseen, sample.out_of_bag(&forest).unwrap().0.len());
        }
    }
}

#[test]
fn cells_that_a_float_would_change_are_left_to_the_host() {
    let sample = Sample::new(&[-100.0, 5.0, 100.0, 200.0], &[1.0, 2.0, 3.0, 4.0], 0);
    let forest = sample.grow(&Parameters::default(), 1);
    for device in emulator::devices() {
        let predict = |matrix: Option<GpuMatrix>| {
            let job = job_on(&device);
            Predictor::new(&mut Devices::new(&job).unwrap(), &forest)
                .predict(&matrix.unwrap())
                .unwrap()
        };
        assert_eq!(predict(matrix_of(&device, &[-100i8, 100], 1, SIGNED_CELLS)), [1.0, 3.0]);
        assert_eq!(predict(matrix_of(&device, &[200u8, 5], 1, UNSIGNED_CELLS)), [4.0, 2.0]);
        assert_eq!(predict(matrix_of(&device, &[-100i64, 200], 1, SIGNED_CELLS)), [1.0, 4.0]);
        assert_eq!(predict(matrix_of(&device, &[1e30f32], 1, FLOAT_CELLS)), [4.0]);
        assert!(matrix_of(&device, &[1, (1i32 << 24) + 1], 1, SIGNED_CELLS).is_none());
        assert!(matrix_of(&device, &[-1e10f64], 1, FLOAT_CELLS).is_none());
        assert!(matrix_of(&device, &[0.0, f32::INFINITY], 2, FLOAT_CELLS).is_none());
    }
}

#[test]
fn a_forest_stays_on_its_gpu_until_it_changes_or_is_dropped() {
    let sample = Sample::random(2, 60, 3, 0);
    let data = sample.data().unwrap();
    let grow =
        |numbers| Forest::grow(&data, &Parameters::default(), numbers, Workers::new(None)).unwrap();
    let emulator = Arc::new(Emulator::new(1));
    let taken = || emulator.info().memory - emulator.free_memory().unwrap();
    let job = job_on(&Device::new(emulator.clone()));
    let predicts_alike = |forest: &Forest| {
        let found =
            Predictor::new(&mut Devices::new(&job).unwrap(), forest).predict(sample.matrix());
        assert_eq!(found.unwrap(), sample.predict(forest));
    };

    let forest = grow(0..2);
    predicts_alike(&forest);
    let kept = taken();
    predicts_alike(&forest);
    assert!(kept > 0 && taken() == kept);

    let forest = forest.join(grow(2..3)).unwrap();
    assert_eq!(taken(), 0);
    predicts_alike(&forest);
    drop(forest);
    assert_eq!(taken(), 0);
}
