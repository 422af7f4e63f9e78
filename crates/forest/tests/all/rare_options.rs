//! The general grower.

use warpmill_forest::{Criterion, Forest, Model, Nodes, Parameters, Size, Targets, Workers};

use crate::common::*;

fn only_tree(sample: &Sample, parameters: &Parameters) -> Nodes {
    let file = bytes(&sample.model(sample.grow(parameters, 1)));
    Model::read("m", &mut &file[..]).unwrap().nodes(0).unwrap()
}

fn leaves(nodes: &Nodes) -> impl Iterator<Item = usize> {
    (0..nodes.left.len()).filter(|&node| nodes.left[node] < 0)
}

/// The tree's impurity, which is that of its leaves.
fn impurity(nodes: &Nodes) -> f64 {
    leaves(nodes).map(|leaf| nodes.weights[leaf] * nodes.impurities[leaf]).sum::<f64>()
        / nodes.weights[0]
}

#[test]
fn with_no_limit_that_binds_it_grows_the_usual_trees() {
    let criteria = [(0, Criterion::SquaredError), (3, Criterion::Gini), (3, Criterion::Entropy)];
    for (seed, (classes, criterion)) in (0..).zip(criteria) {
        // Large leaves and uneven weights leave no ties, which rounding would settle.
        let mut sample = Sample::random(seed, 900, 6, classes);
        sample.weights = Some((0..900).map(|row| f64::from(100 + row * row % 997)).collect());
        let usual = Parameters {
            criterion: Some(criterion),
            min_leaf: Size::Count(20),
            ..Parameters::default()
        };
        let general = Parameters { max_leaves: Some(1000), ..usual.clone() };
        let [usual, general] = [usual, general].map(|parameters| only_tree(&sample, &parameters));
        assert!(usual.left.len() > 10);
        assert_eq!((&usual.features, &usual.thresholds), (&general.features, &general.thresholds));
        assert_eq!((&usual.rows, &usual.missing_left), (&general.rows, &general.missing_left));
        let all = |nodes: Nodes| [nodes.values, nodes.impurities].concat();
        for (one, other) in all(usual).into_iter().zip(all(general)) {
            assert!((one - other).abs() <= 1e-9 * one.abs().max(1.0), "{one} and {other}");
        }
    }
}

#[test]
fn each_further_leaf_lowers_the_impurity() {
    let sample = Sample::random(1, 200, 3, 0);
    let mut last = f64::INFINITY;
    for count in 2..12 {
        let nodes =
            only_tree(&sample, &Parameters { max_leaves: Some(count), ..Parameters::default() });
        assert_eq!(leaves(&nodes).count(), count);
        assert!(impurity(&nodes) < last);
        last = impurity(&nodes);
    }
}

#[test]
fn pruning_keeps_the_subtree_of_least_cost() {
    let sample = Sample::random(2, 150, 3, 3);
    let alphas = [1e-9, 0.006, 0.008, 0.01, 1.0];
    let trees = alphas
        .map(|ccp_alpha| only_tree(&sample, &Parameters { ccp_alpha, ..Parameters::default() }));
    let counts = trees.each_ref().map(|tree| leaves(tree).count());
    assert!(counts.is_sorted_by(|a, b| a > b) && counts[4] == 1, "{counts:?}");
    for (alpha, own) in alphas.into_iter().zip(&trees) {
        let cost = |tree: &Nodes| impurity(tree) + alpha * leaves(tree).count() as f64;
        assert!(trees.iter().all(|other| cost(own) <= cost(other)));
    }
}

#[test]
fn constrained_predictions_are_monotonic() {
    for classes in [0, 2] {
        // The target rises with both features, so the second constraint goes against the data.
        let parameters = Parameters { monotonic: vec![1, -1, 0], ..Parameters::default() };
        let forest = Sample::random(3, 300, 3, classes).grow(&parameters, 5);
        let start = Sample::random(4, 300, 3, classes);
        let level = |sample: &Sample| {
            Vec::from_iter(
                sample.predict(&forest).chunks(classes.max(1)).map(|row| row[row.len() - 1]),
            )
        };
        for (feature, step) in [(0, 0.1), (1, -0.1)] {
            let mut moved = start.clone();
            moved.values.iter_mut().skip(feature).step_by(3).for_each(|value| *value += step);
            let pairs = Vec::from_iter(level(&start).into_iter().zip(level(&moved)));
            assert!(pairs.iter().all(|(before, after)| *after >= before - 1e-9));
            assert!(feature == 1 || pairs.iter().any(|(before, after)| after > before));
        }
    }
}

#[test]
fn the_other_criteria_have_their_values_and_impurities() {
    let sample = Sample::new(&[1.0; 4], &[0.0, 1.0, 3.0, 12.0], 0);
    let root = |criterion| {
        let nodes =
            only_tree(&sample, &Parameters { criterion: Some(criterion), ..Parameters::default() });
        format!("{} {:.6}", nodes.values[0], nodes.impurities[0])
    };
    assert_eq!(root(Criterion::SquaredError), "4 22.500000");
    assert_eq!(root(Criterion::AbsoluteError), "2 3.500000");
    assert_eq!(root(Criterion::Poisson), "4 2.733502");

    let poisson = Parameters { criterion: Some(Criterion::Poisson), ..Parameters::default() };
    let counts = Sample::new(&[1.0, 2.0, 3.0], &[0.0, 0.0, 6.0], 0);
    assert!(counts.predict(&counts.grow(&poisson, 9)).iter().all(|&value| value > 0.0));
    let negative = Sample::new(&[1.0, 2.0], &[-1.0, 5.0], 0).data().unwrap();
    assert!(Forest::grow(&negative, &poisson, 0..1, Workers::new(None)).is_err());
}

#[test]
fn several_outputs_are_learnt_and_stored() {
    let labels = ["a", "b", "c"].map(String::from);
    let second_classes = Vec::from_iter((0..50).map(|row| row % 3));
    let second_values = Vec::from_iter(second_classes.iter().map(|&class| f64::from(class) / 10.0));
    for classes in [0, 2] {
        let sample = Sample::random(5, 50, 3, classes);
        let mut data = sample.data().unwrap();
        let (second, labels) = match classes {
            0 => (Targets::Values(&second_values), &[][..]),
            _ => (Targets::Classes(&second_classes, &labels), &labels[..]),
        };
        data.add_output(second).unwrap();
        let forest = Forest::grow(&data, &Parameters::default(), 0..3, Workers::new(None)).unwrap();
        let mut model = sample.model(forest);
        model.further.push((model.target.clone(), labels.into()));
        let forest = Model::read("m", &mut &bytes(&model)[..]).unwrap().forest;

        let found = sample.predict(&forest);
        for (row, found) in found.chunks(forest.values()).enumerate() {
            if classes == 0 {
                assert_eq!(found, [sample.targets[row], second_values[row]]);
            } else {
                assert_eq!([found[sample.targets[row] as usize], found[2 + row % 3]], [1.0; 2]);
            }
        }
        for device in emulator::devices() {
            assert_eq!(
                forest.predict(sample.matrix(), Workers::new(Some(&device))).unwrap(),
                found
            );
        }
    }
}
