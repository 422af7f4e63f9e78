//! The block sort and its inverse, against a sort of whole rotations.

use fastrand::Rng;
use warpmill_bzip2::{inverse, rotations, transform};

use crate::common::*;

fn check(block: &[u8]) {
    let twice = block.repeat(2);
    let length = block.len();
    let mut order = Vec::from_iter(0..length as u32);
    order.sort_by_key(|&start| &twice[start as usize..][..length]);
    let last = Vec::from_iter(order.iter().map(|&start| twice[start as usize + length - 1]));
    let origin = order.iter().position(|&start| start == 0).unwrap();
    assert_eq!(rotations(block), order, "{block:?}");
    assert_eq!(inverse(&last, origin), block);
    assert_eq!(transform(block), (last, origin), "{block:?}");
}

#[test]
fn every_short_word_of_two_letters_sorts_as_its_rotations_do() {
    for length in 1..=12 {
        for word in 0..1u32 << length {
            check(&Vec::from_iter((0..length).map(|bit| (word >> bit & 1) as u8)));
        }
    }
    assert_eq!((transform(b""), rotations(b"")), ((vec![], 0), vec![]));
}

#[test]
fn periodic_and_nearly_periodic_blocks_sort_as_their_rotations_do() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let period = random.usize(1..200);
        let copies = random.usize(1..8);
        let mut block = mixture(random, period).repeat(copies);
        check(&block);
        block.truncate(random.usize(1..=block.len()));
        check(&block);
    }
    check(&fibonacci_word(20_000));
    check(&noise(1, 9_000).repeat(3));
}

#[test]
fn many_copies_of_any_short_word_sort_as_their_rotations_do_wherever_they_are_cut() {
    for (letters, longest) in [(2u32, 9), (3, 5)] {
        for period in 1..=longest {
            for word in 0..letters.pow(period) {
                let word =
                    Vec::from_iter((0..period).map(|at| (word / letters.pow(at) % letters) as u8));
                let copies = word.repeat(10);
                (1..=word.len()).for_each(|cut| check(&copies[..copies.len() - cut]));
            }
        }
    }
}

#[test]
fn many_copies_of_a_long_word_sort_as_their_rotations_do_with_or_without_a_flaw() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let period = random.usize(10..150);
        let word = if seed % 4 == 0 { fibonacci_word(period) } else { mixture(random, period) };
        let mut block = word.repeat(random.usize(9..14));
        block.truncate(block.len() - random.usize(..period));
        check(&block);
        let flaw = random.usize(..block.len());
        block[flaw] ^= 1;
        check(&block);
    }
}

/// Other encoders may write a column that no sort gives, and bzip2 reads it by walking forward.
#[test]
fn the_inverse_of_any_column_is_what_a_forward_walk_spells() {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let length = random.usize(1..60_000);
        let last = mixture(random, length);
        let origin = random.usize(..length);
        let mut next = Vec::from_iter(0..length);
        next.sort_by_key(|&row| last[row]);
        let walk = std::iter::successors(Some(next[origin]), |&row| Some(next[row]));
        let spelled = Vec::from_iter(walk.take(length).map(|row| last[row]));
        assert!(inverse(&last, origin) == spelled, "seed {seed}");
    }
}
