//! Threads and a spare GPU on one job.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use emulator::Emulator;
use exec::Target;
use fastrand::Rng;
use gpu::Device;
use warpmill_bzip2::{Decoder, Encoder, Job};

use crate::common::*;

/// Makes the round trip with a GPU that joins part of the way through each direction. Gives how
/// many blocks it decoded, and in which directions it was lost.
fn share(threads: usize, device: impl Fn() -> Device) -> (u64, [bool; 2]) {
    // The blocks of the run are too long to be unpacked together.
    let data = [noise(1, 900), vec![5; 70_000], mixture(&mut Rng::with_seed(4), 3000)].concat();
    let job = Job { level_bytes: 400, batch_blocks: 2, ..Job::new(threads) };
    let mut encoder = Encoder::new(Vec::new(), 1, &job).unwrap();
    encoder.write_all(&data[..500]).unwrap();
    encoder.add_gpu(&device(), usize::MAX);
    encoder.write_all(&data[500..]).and_then(|()| encoder.flush()).unwrap();
    let fault = encoder.gpu_fault();
    let stream = encoder.finish().unwrap();
    assert!(stream == compress_with(&job, &data, 1));

    let mut decoder = Decoder::new(&stream[..], &job).unwrap();
    let mut found = vec![0; 100];
    decoder.read_exact(&mut found).unwrap();
    decoder.add_gpu(&device(), usize::MAX);
    decoder.read_to_end(&mut found).unwrap();
    assert!(found == data);
    (decoder.gpu_blocks(), [fault.is_some(), decoder.gpu_fault().is_some()])
}

#[test]
fn a_gpu_that_joins_changes_no_byte() {
    for device in emulator::devices() {
        for threads in [1, 2, 9] {
            let (blocks, lost) = share(threads, || device.clone());
            assert!(lost == [false; 2] && (blocks > 5 || threads > 1));
        }
        assert_eq!(share(2, || device.with_budget(1000)), (0, [false; 2]));
    }
}

#[test]
fn the_threads_take_over_from_a_gpu_that_is_lost() {
    for launches in (0..30).filter(|_| !emulator::is_sanitized()) {
        let device = || Device::new(Arc::new(Emulator::new(1).lost_after(launches)));
        let threads = if launches % 4 == 0 { 3 } else { 1 };
        assert!(share(threads, device).1 == [true; 2] || threads > 1);
    }
}

/// A job whose spare GPU is missing, and how often it has looked for that.
fn with_missing_gpu() -> (Job, Arc<AtomicUsize>) {
    let looks = Arc::new(AtomicUsize::new(0));
    let counter = looks.clone();
    let open = Arc::new(move || {
        counter.fetch_add(1, Relaxed);
        Err(gpu::Error::Unavailable("there is none".into()))
    });
    (Job { target: Target::Auto { open, warm: false }, ..Job::new(1) }, looks)
}

#[test]
fn only_a_long_job_looks_for_its_gpu_and_does_without() {
    let (job, looks) = with_missing_gpu();
    for (length, is_long) in [(1000, false), (3_000_000, true)] {
        let data = noise(1, length);
        let mut encoder = Encoder::new(Vec::new(), 1, &job).unwrap();
        encoder.expect(if is_long { 1 << 26 } else { length as u64 });
        encoder.write_all(&data).unwrap();
        let stream = encoder.finish().unwrap();
        assert!(their_decompress(&stream).as_ref() == Some(&data));
        assert_eq!(looks.swap(0, Relaxed), usize::from(is_long));

        let mut decoder = Decoder::new(&stream[..], &job).unwrap();
        let mut found = Vec::new();
        decoder.expect(if is_long { 1 << 30 } else { stream.len() as u64 });
        decoder.read_to_end(&mut found).unwrap();
        drop(decoder);
        assert_eq!((found, looks.swap(0, Relaxed)), (data, usize::from(is_long)));
    }
}

#[test]
fn periodic_data_is_no_reason_to_look_for_a_gpu() {
    let (job, looks) = with_missing_gpu();
    let data = noise(1, 777).repeat(4000);
    let mut encoder = Encoder::new(Vec::new(), 1, &job).unwrap();
    encoder.expect(1 << 40);
    encoder.write_all(&data).unwrap();
    assert!(their_decompress(&encoder.finish().unwrap()) == Some(data));
    assert_eq!(looks.load(Relaxed), 0);
}

#[test]
fn auto_never_waits_for_a_module() {
    let data = noise(1, 400_000);
    for threads in [1, 3] {
        emulator::each_stall(|device| {
            let open = Arc::new(move || Ok(device.clone()));
            let job = Job { target: Target::Auto { open, warm: true }, ..Job::new(threads) };
            let mut encoder = Encoder::new(Vec::new(), 1, &job).unwrap();
            encoder.expect(1 << 40);
            encoder.write_all(&data).unwrap();
            assert!(their_decompress(&encoder.finish().unwrap()).as_ref() == Some(&data));
        });
    }
}

#[test]
fn beside_another_job_it_takes_a_third_of_what_is_free_and_none_of_a_budget() {
    let gpu_beside = |device: Device| {
        let other = exec::Job { target: Target::this_gpu(device), ..exec::Job::on_cpu(1) };
        let Target::Auto { open, .. } = other.target_beside() else { panic!("it is a spare") };
        open()
    };
    let device = Device::new(Arc::new(Emulator::new(1)));
    let spare = gpu_beside(device.clone()).unwrap();
    assert_eq!(spare.capacity(), device.room().unwrap() / 3);
    assert!(gpu_beside(device.with_budget(device.capacity() / 2)).is_err());
    assert!(matches!(exec::Job::on_cpu(1).target_beside(), Target::Cpu));
}
