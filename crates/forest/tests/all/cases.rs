use warpmill_forest::{Forest, Parameters, Workers};

use crate::common::*;

fn usual(sample: &Sample) -> Forest {
    sample.grow(&Parameters::default(), 3)
}

#[test]
fn identical_rows_with_different_labels_share_a_leaf() {
    let sample = Sample::new(&[1.0, 1.0, 1.0, 1.0, 2.0], &[0.0, 1.0, 1.0, 1.0, 0.0], 2);
    let forest = usual(&sample);
    assert!(forest.trees().iter().all(|tree| tree.leaves() == 2));
    assert_eq!(sample.predict(&forest)[6..], [0.25, 0.75, 1.0, 0.0]);
}

#[test]
fn being_missing_is_a_split() {
    let sample = Sample::new(&[0.0, 0.0, -0.0, f32::NAN, -f32::NAN], &[0.0, 0.0, 0.0, 1.0, 1.0], 2);
    let forest = usual(&sample);
    assert_eq!(sample.fitted(&forest), sample.targets);
    assert_eq!(Sample::new(&[5.0, f32::NAN], &[0.0; 2], 2).fitted(&forest), [0.0, 1.0]);
}

#[test]
fn a_value_that_was_never_missing_goes_with_the_most_rows() {
    let forest = usual(&Sample::new(&[0.0, 1.0, 1.0], &[5.0, 7.0, 7.0], 0));
    assert_eq!(Sample::new(&[f32::NAN], &[0.0], 0).fitted(&forest), [7.0]);
}

#[test]
fn the_widest_and_narrowest_ranges_are_cut() {
    let tiny = f32::from_bits(1);
    for ends in
        [[-3e38, 3e38], [f32::MIN, f32::MAX], [1.0, 1.0f32.next_up()], [-tiny, 0.0], [0.0, tiny]]
    {
        let sample = Sample::new(&ends, &[0.0, 1.0], 2);
        assert_eq!(sample.predict(&sample.grow(&Parameters::default(), 8)), [1.0, 0.0, 0.0, 1.0]);
    }
}

#[test]
fn a_node_is_pure_only_when_its_targets_are_equal() {
    for targets in [[0.0, 1e-9, 0.1], [1e100, -1e100, 5e-324], [0.0, 5e-324, 0.0]] {
        let sample = Sample::new(&[1.0, 2.0, 3.0], &targets, 0);
        assert_eq!(sample.fitted(&usual(&sample)), targets);
    }
}

#[test]
fn one_unlimited_tree_has_no_training_error() {
    for classes in [0, 3] {
        let sample = Sample::random(1, 700, 6, classes);
        assert_eq!(sample.fitted(&sample.grow(&Parameters::default(), 1)), sample.targets);
    }
}

#[test]
fn the_smallest_and_widest_tables_give_a_model() {
    let one_class = Sample::new(&[1.0, 2.0], &[0.0, 0.0], 1);
    assert_eq!(one_class.predict(&usual(&one_class)), [1.0, 1.0]);
    let one_row = Sample::new(&[1.0], &[2.5], 0);
    assert_eq!(one_row.fitted(&usual(&one_row)), [2.5]);
    assert_eq!(usual(&one_row).importances(), [0.0]);
    let wide = Sample::random(2, 8, 10_000, 2);
    assert_eq!(wide.fitted(&wide.grow(&Parameters::default(), 1)), wide.targets);
    let numbers = Vec::from_iter((0..1000).map(f64::from));
    let many = Sample::new(&Vec::from_iter(numbers.iter().map(|&x| x as f32)), &numbers, 1000);
    assert_eq!(
        many.fitted(&many.grow(&Parameters { max_depth: Some(2), ..Parameters::default() }, 1))[0],
        0.0
    );
    let whole =
        Forest::grow(&many.data().unwrap(), &Parameters::default(), 0..2, Workers::new(None));
    assert_eq!(many.fitted(&whole.unwrap()), numbers);
}

#[test]
fn depth_has_no_limit() {
    // Nearly every cut takes off only the largest value.
    let values =
        Vec::from_iter((0..60).flat_map(|at| (0..5).map(move |feature| (at, feature))).flat_map(
            |(at, feature)| {
                (0..5).map(move |own| if own == feature { 2f32.powi(4 * at - 120) } else { 0.0 })
            },
        ));
    let sample = Sample::new(&values, &Vec::from_iter((0..300).map(|row| f64::from(row % 2))), 2);
    let forest = sample.grow(&Parameters::default(), 1);
    assert!(forest.trees()[0].depth() > 200 && sample.fitted(&forest) == sample.targets);
}

#[test]
fn fifty_fits_leave_the_memory_as_it_was() {
    let data = Sample::random(3, 20, 4, 2).data().unwrap();
    for device in emulator::devices().into_iter().map(|device| device.with_budget(1 << 20)) {
        for _ in 0..50 {
            Forest::grow(&data, &Parameters::default(), 0..1, Workers::new(Some(&device))).unwrap();
            assert_eq!(device.room(), Ok(1 << 20));
        }
    }
}

#[test]
fn what_cannot_be_learnt_is_refused() {
    let refusal = |sample: Sample| sample.data().err().unwrap().to_string();
    assert!(
        refusal(Sample::new(&[0.0, f32::INFINITY], &[0.0, 1.0], 2))
            .ends_with("index 1 has an infinite feature")
    );
    assert!(refusal(Sample::new(&[0.0], &[f64::NAN], 0)).ends_with("no target that can be learnt"));
    let weighted =
        |weight| Sample { weights: Some(vec![weight]), ..Sample::new(&[0.0], &[0.0], 0) };
    assert!(refusal(weighted(-1.0)).contains("a weight that is not"));
    let grown = Forest::grow(
        &weighted(0.0).data().unwrap(),
        &Parameters::default(),
        0..1,
        Workers::new(None),
    );
    assert!(grown.err().unwrap().to_string().ends_with("every row has a weight of zero"));
}
