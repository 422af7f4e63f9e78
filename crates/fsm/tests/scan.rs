//! Random machines over random text: every parallel form agrees with running byte by byte.

use gpu::{Buffer, Feed};
use warpmill_fsm::{Machine, Scanner, StateMap, Step, Vectors};

/// Each byte permutes the states, so a wrong start state is never forgotten.
fn random_machine(random: &mut fastrand::Rng, states: u8, emit_one_in: u8) -> Machine {
    let row = |_| {
        let mut next = Vec::from_iter(0..states);
        random.shuffle(&mut next);
        let mut label = || if random.u8(..emit_one_in) == 0 { random.u8(1..16) } else { 0 };
        Vec::from_iter(next.into_iter().map(|next| Step { next, label: label() }))
    };
    let table = Vec::from_iter((0..256).map(row));
    Machine::new(states, |state, byte| table[byte as usize][state as usize])
}

#[test]
fn maps_compose_to_what_a_run_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for states in 1..=16 {
        let machine = random_machine(&mut random, states, 4);
        let text = Vec::from_iter((0..300).map(|_| random.u8(..)));
        for vectors in Vectors::available() {
            let pieces = text.chunks(random.usize(1..100)).map(|piece| machine.map(piece, vectors));
            let map = pieces.fold(StateMap::IDENTITY, StateMap::then);
            for state in 0..states {
                assert_eq!(map.apply(state), machine.run(state, &text, |_, _| ()));
            }
            assert_eq!(machine.settled(map).is_some(), states == 1);
        }
    }
}

#[test]
fn the_gpu_finds_the_emissions_of_a_serial_run() {
    let mut random = fastrand::Rng::with_seed(2);
    for device in emulator::devices() {
        for (states, emit_one_in) in [(1, 3), (7, 1), (8, 9), (9, 2), (16, 200)] {
            let machine = random_machine(&mut random, states, emit_one_in);
            let longest = if states == 8 { 4_300_000 } else { 50_000 };
            let mut scanner = Scanner::new(&device, &machine, longest).unwrap();
            for length in [0, 1, 63, 64, 65, 16_383, 16_384, 16_385, longest] {
                let text = Vec::from_iter((0..length + Feed::PADDING).map(|_| random.u8(..)));
                let start = random.u8(..states);
                let mut expected = Vec::new();
                let note = |at, label| expected.push((at as u32) << 4 | u32::from(label));
                machine.run(start, &text[..length], note);

                let text = Buffer::from_slice(&device, &text).unwrap();
                scanner.scan(&text, length, start).unwrap();
                let (marks, count) = scanner.marks();
                let marks = marks.to_vec(0..count.get(0).unwrap() as usize).unwrap();
                assert!(marks == expected, "{states} states, {length} bytes");
            }
        }
    }
}

#[test]
fn marks_are_right_whether_or_not_the_guess_of_the_state_is() {
    let step = |state, byte| match (state, byte) {
        (_, b'"') => Step { next: 1 - state, label: 0 },
        _ => Step { next: state, label: u8::from(state == 0 && byte == b',') },
    };
    let machine = Machine::new(2, step);
    let plain = b"ab,".repeat(20_000);
    for (device, quote) in emulator::devices()
        .into_iter()
        .flat_map(|device| [0, 63, 64, 16_383, 59_000, 59_990].map(|at| (device.clone(), at)))
    {
        let mut scanner = Scanner::new(&device, &machine, plain.len()).unwrap();
        for quoted in [false, true, false] {
            let mut text = [&plain[..], &[0; Feed::PADDING]].concat();
            let mut expected = Vec::new();
            text[quote] = if quoted { b'"' } else { b'x' };
            machine.mark(0, &text[..plain.len()], Vectors::best(), &mut expected);
            scanner.scan(&Buffer::from_slice(&device, &text).unwrap(), plain.len(), 0).unwrap();
            let (marks, count) = scanner.marks();
            assert!(
                marks.to_vec(0..count.get(0).unwrap() as usize).unwrap() == expected,
                "{quote}"
            );
        }
    }
}
