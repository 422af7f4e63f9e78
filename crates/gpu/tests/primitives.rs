//! The device-wide primitives against plain loops, at sizes around every tile boundary.

use warpmill_gpu::primitives::{Key, Scan, Sort};
use warpmill_gpu::{Buffer, Device, Error};

const SIZES: [usize; 12] = [0, 1, 31, 33, 4095, 4096, 5121, 8191, 8192, 8193, 20_000, 300_000];

#[test]
fn exclusive_sums_match_a_loop() {
    let mut random = fastrand::Rng::with_seed(1);
    for device in emulator::devices() {
        let mut scan = Scan::new(&device, 300_000).unwrap();
        let mut total = Buffer::new(&device, 1).unwrap();
        for size in SIZES {
            let values: Vec<u32> = (0..size).map(|_| random.u32(..)).collect();
            let mut sum = 0u32;
            let mut expected = Vec::new();
            for &value in &values {
                expected.push(sum);
                sum = sum.wrapping_add(value);
            }
            let mut buffer = Buffer::from_slice(&device, &values).unwrap();
            scan.exclusive_sums(&mut buffer, size, &mut total).unwrap();
            assert!(buffer.to_vec(0..size).unwrap() == expected, "{size} values");
            assert_eq!(total.get(0).unwrap(), sum);
        }
    }
}

#[test]
fn compaction_matches_a_filter() {
    let mut random = fastrand::Rng::with_seed(2);
    for device in emulator::devices() {
        let mut scan = Scan::new(&device, 300_000).unwrap();
        let mut kept = Buffer::new(&device, 1).unwrap();
        for (size, (mask, wanted)) in SIZES.into_iter().zip([(3, 2), (0, 0), (1023, 7)].repeat(4)) {
            let words: Vec<u32> = (0..size).map(|_| random.u32(..)).collect();
            let expected: Vec<u32> =
                (0..size as u32).filter(|&at| words[at as usize] & mask == wanted).collect();
            let words = Buffer::from_slice(&device, &words).unwrap();
            let count = Buffer::from_slice(&device, &[size as u32]).unwrap();
            let mut indices = Buffer::new(&device, size).unwrap();
            // SAFETY: the count is `size`.
            unsafe {
                scan.compact((&words, &count), size, (mask, wanted), (&mut indices, &mut kept))
            }
            .unwrap();
            let kept = kept.get(0).unwrap() as usize;
            assert!(indices.to_vec(0..kept).unwrap() == expected, "{size} words");
        }
    }
}

fn check_sort<K: Key + Ord>(device: &Device, keys: Vec<K>, bits: u32) {
    let size = keys.len();
    let mut expected: Vec<(K, u32)> = keys.iter().copied().zip(0..).collect();
    expected.sort_by_key(|pair| pair.0);
    let mut keys = Buffer::from_slice(device, &keys).unwrap();
    let mut values = Buffer::from_slice(device, &Vec::from_iter(0..size as u32)).unwrap();
    Sort::new(device, size).unwrap().sort((&mut keys, &mut values), size, bits).unwrap();
    let sorted = keys.to_vec(0..size).unwrap().into_iter().zip(values.to_vec(0..size).unwrap());
    assert!(sorted.eq(expected), "{size} keys of {bits} bits");
}

#[test]
fn the_sort_is_a_stable_sort() {
    let mut random = fastrand::Rng::with_seed(3);
    for device in emulator::devices() {
        for size in [0, 1, 33, 4096, 5121, 20_000] {
            check_sort(&device, (0..size).map(|_| random.u32(..)).collect(), 32);
            check_sort(&device, (0..size).map(|_| random.u32(..100)).collect(), 7);
            check_sort(&device, (0..size).map(|_| random.u64(..)).collect(), 64);
            check_sort(&device, (0..size).map(|_| u64::MAX - random.u64(..2)).collect(), 64);
        }
    }
}

#[test]
fn a_budget_refuses_what_would_pass_it_and_takes_back_what_is_freed() {
    for device in emulator::devices() {
        let device = device.with_budget(1000);
        let first = Buffer::<u64>::new(&device, 100).unwrap();
        assert_eq!(Buffer::<u8>::new(&device, 201).err(), Some(Error::OutOfMemory(201)));
        drop(first);
        let _all = Buffer::<u8>::new(&device, 1000).unwrap();
        assert_eq!((device.room().unwrap(), device.peak()), (0, 1000));
    }
}
