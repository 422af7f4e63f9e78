use std::collections::BTreeMap;

use fastrand::Rng;
use warpmill_forest::{ClassWeight, Criterion, Forest, MaxFeatures, Parameters, Size, Workers};

use crate::common::*;

/// The rows of each leaf of a forest of one tree, from left to right.
fn leaves(sample: &Sample, forest: &Forest) -> Vec<Vec<usize>> {
    let mut leaves = BTreeMap::<_, Vec<_>>::new();
    for (row, leaf) in
        forest.leaves(sample.matrix(), Workers::new(None)).unwrap().into_iter().enumerate()
    {
        leaves.entry(leaf).or_default().push(row);
    }
    leaves.into_values().collect()
}

fn weight(sample: &Sample, rows: &[usize]) -> f64 {
    rows.iter().map(|&row| sample.weights.as_ref().map_or(1.0, |weights| weights[row])).sum()
}

/// The mean target of some rows, or each class's share of them.
fn means(sample: &Sample, rows: &[usize]) -> Vec<f64> {
    let mean = |value: &dyn Fn(f64) -> f64| {
        rows.iter().map(|&row| weight(sample, &[row]) * value(sample.targets[row])).sum::<f64>()
            / weight(sample, rows)
    };
    match sample.classes {
        0 => vec![mean(&|target| target)],
        classes => {
            (0..classes).map(|class| mean(&|target| f64::from(target == class as f64))).collect()
        }
    }
}

/// The rows' weight times their impurity, by the textbook.
fn impurity(sample: &Sample, rows: &[usize], criterion: Criterion) -> f64 {
    let means = means(sample, rows);
    let whole = weight(sample, rows);
    match criterion {
        Criterion::Gini => whole * (1.0 - means.iter().map(|share| share * share).sum::<f64>()),
        Criterion::Entropy => {
            -whole
                * means
                    .iter()
                    .filter(|&&share| share > 0.0)
                    .map(|share| share * share.log2())
                    .sum::<f64>()
        }
        _ => rows
            .iter()
            .map(|&row| weight(sample, &[row]) * (sample.targets[row] - means[0]).powi(2))
            .sum(),
    }
}

const TASKS: [(usize, Criterion); 3] =
    [(3, Criterion::Gini), (4, Criterion::Entropy), (0, Criterion::SquaredError)];

#[test]
fn a_split_is_the_best_of_its_candidates() {
    // A feature of two values has one cut, so with all features the best split is known.
    let random = &mut Rng::with_seed(1);
    for ((classes, criterion), weighted) in
        TASKS.into_iter().flat_map(|task| [(task, false), (task, true)])
    {
        let mut sample = Sample::random(random.u64(..), 300, 8, classes);
        sample.values.iter_mut().for_each(|value| *value = f32::from(random.bool()));
        sample.weights = weighted.then(|| (0..300).map(|_| f64::from(random.u8(1..9))).collect());
        let all = Vec::from_iter(0..300);
        let fall = |feature: usize| {
            let sides: (Vec<_>, Vec<_>) =
                all.iter().partition(|&&row| sample.matrix().row(row)[feature] == 0.0);
            let rest =
                impurity(&sample, &sides.0, criterion) + impurity(&sample, &sides.1, criterion);
            (impurity(&sample, &all, criterion) - rest) / weight(&sample, &all)
        };
        let best = (0..8).max_by(|&a, &b| fall(a).total_cmp(&fall(b))).unwrap();
        let stump = |min_decrease| {
            let criterion = Some(criterion);
            let max_features = Some(MaxFeatures::Share(1.0));
            sample.grow(
                &Parameters {
                    criterion,
                    max_features,
                    max_depth: Some(1),
                    min_decrease,
                    ..Parameters::default()
                },
                1,
            )
        };
        assert_eq!(stump(0.999_999 * fall(best)).importances()[best], 1.0, "{criterion:?}");
        assert_eq!(stump(1.000_001 * fall(best)).trees()[0].leaves(), 1, "{criterion:?}");
    }
}

#[test]
fn leaves_keep_to_the_limits_and_hold_their_rows_means() {
    let random = &mut Rng::with_seed(2);
    for round in 0..9 {
        let (classes, criterion) = TASKS[round % 3];
        let mut sample = Sample::random(random.u64(..), random.usize(300..700), 7, classes);
        let all = Vec::from_iter(0..sample.targets.len());
        sample.weights = (round % 2 == 0).then(|| all.iter().map(|_| 0.1 + random.f64()).collect());
        let least = random.usize(1..9);
        let depth = random.usize(3..12);
        let share = random.f64() / 50.0;
        let parameters = Parameters {
            seed: random.u64(..),
            criterion: Some(criterion),
            max_depth: Some(depth),
            min_split: Size::Share(0.03),
            min_leaf: Size::Count(least),
            min_leaf_weight: share,
            max_features: Some(MaxFeatures::Count(3)),
            ..Parameters::default()
        };
        let forest = sample.grow(&parameters, 1);
        let leaves = leaves(&sample, &forest);
        let predicted = sample.predict(&forest);
        assert!(
            leaves.len() == forest.trees()[0].leaves()
                && leaves.len() > 3
                && forest.trees()[0].depth() <= depth
        );
        for rows in leaves {
            assert!(
                rows.len() >= least
                    && weight(&sample, &rows) >= 0.999 * share * weight(&sample, &all)
            );
            let found = &predicted[rows[0] * classes.max(1)..];
            assert!(
                means(&sample, &rows)
                    .iter()
                    .zip(found)
                    .all(|(a, b)| (a - b).abs() < 1e-6 * a.abs().max(1.0))
            );
        }
    }
}

#[test]
fn a_node_that_tries_many_features_takes_the_same_ones_on_every_device() {
    let sample = Sample::random(7, 12, 100, 0);
    let forest = sample.grow(
        &Parameters { max_features: Some(MaxFeatures::Count(70)), ..Parameters::default() },
        2,
    );
    assert_eq!(sample.fitted(&forest), sample.targets);
}

#[test]
fn nodes_of_every_size_split_the_same_on_every_device() {
    // A block, a warp and a line each get nodes, with and without gathering their keys.
    for (round, (classes, criterion)) in TASKS.into_iter().cycle().take(6).enumerate() {
        let (features, candidates) = [(14, 9), (13, 13), (40, 7)][round / 2];
        let mut sample = Sample::random(round as u64, 1400, features, classes);
        sample.weights = (round % 2 == 1).then(|| (1..=1400).map(f64::from).collect());
        let parameters = Parameters {
            criterion: Some(criterion),
            max_features: Some(MaxFeatures::Count(candidates)),
            min_split: Size::Count(20),
            ..Parameters::default()
        };
        assert!(sample.grow(&parameters, 1).trees()[0].leaves() > 20);
    }
}

#[test]
fn subtrees_that_grow_from_copies_are_the_same() {
    // With so many keys the CPU copies the nodes that are small enough, and the GPU never does.
    for classes in [0, 3] {
        let mut sample = Sample::random(8, 9000, 60, classes);
        sample.weights = Some(
            (0..9000)
                .map(|row| f64::from(u8::from(row % 15 == 0) * (1 + (row % 4) as u8)))
                .collect(),
        );
        let parameters = Parameters {
            max_depth: Some(5),
            max_features: Some(MaxFeatures::Sqrt),
            ..Parameters::default()
        };
        assert!(sample.grow(&parameters, 1).trees()[0].leaves() > 16);
    }
}

#[test]
fn cuts_are_uniform() {
    let sample = Sample::new(&[-1.0, 3.0], &[0.0, 1.0], 0);
    let forest =
        Forest::grow(&sample.data().unwrap(), &Parameters::default(), 0..4000, Workers::new(None))
            .unwrap();
    let shares = Sample::new(&[0.0, 1.0, 2.0], &[0.0; 3], 0).predict(&forest);
    assert!(shares.iter().zip([0.25, 0.5, 0.75]).all(|(a, b)| (a - b).abs() < 0.03), "{shares:?}");
}

#[test]
fn it_learns_and_knows_from_which_features() {
    for classes in [0, 2] {
        let train = Sample::random(3, 3000, 12, classes);
        let test = Sample::random(4, 1000, 12, classes);
        let parameters = Parameters { bootstrap: true, ..Parameters::default() };
        let forest =
            Forest::grow(&train.data().unwrap(), &parameters, 0..30, Workers::new(None)).unwrap();
        let error = |pairs: Vec<(f64, f64)>| {
            pairs.iter().map(|(a, b)| (a - b).abs()).sum::<f64>() / pairs.len() as f64
        };
        let tested = error(test.targets.iter().copied().zip(test.fitted(&forest)).collect());
        let out_of_bag = error(train.out_of_bag(&forest).unwrap().0);
        assert!(
            tested < if classes == 0 { 30.0 } else { 0.09 }
                && (0.7..1.4).contains(&(out_of_bag / tested)),
            "{tested} {out_of_bag}"
        );
        let importances = forest.importances();
        assert!(importances[0] + importances[1] > 0.7 && importances[3] == 0.0, "{importances:?}");
    }
}

#[test]
fn samples_and_class_weights_are_the_same_on_every_device() {
    let mut sample = Sample::random(5, 400, 6, 3);
    sample.weights = Some((0..400).map(|row| f64::from(row % 3)).collect());
    let given = ClassWeight::Given(vec![("1".into(), 0.0), ("2".into(), 2.5)]);
    for (class_weight, bootstrap) in
        [(ClassWeight::Balanced, false), (ClassWeight::BalancedSubsample, true), (given, true)]
    {
        let max_samples = bootstrap.then_some(Size::Share(0.99));
        let parameters = Parameters {
            class_weight: Some(class_weight),
            bootstrap,
            max_samples,
            max_depth: Some(4),
            ..Parameters::default()
        };
        let has_class_1 = sample.fitted(&sample.grow(&parameters, 2)).contains(&1.0);
        assert_eq!(has_class_1, !matches!(parameters.class_weight, Some(ClassWeight::Given(_))));
    }
    let uneven = Sample::new(&[0.0; 4], &[0.0, 0.0, 0.0, 1.0], 2);
    let balanced = uneven.grow(
        &Parameters { class_weight: Some(ClassWeight::Balanced), ..Parameters::default() },
        1,
    );
    assert!((uneven.predict(&balanced)[0] - 0.5).abs() < 1e-7);
}

#[test]
fn a_tree_depends_only_on_the_seed_its_number_and_the_data() {
    let sample = Sample::random(6, 20_000, 9, 2);
    let data = sample.data().unwrap();
    let parameters = Parameters { max_depth: Some(3), seed: 9, ..Parameters::default() };
    let grow = |numbers, workers| Forest::grow(&data, &parameters, numbers, workers).unwrap();
    let cpu = Workers::new(None);
    let file = |forest| bytes(&sample.model(forest));
    let whole = file(grow(0..3, cpu));
    assert!(file(grow(2..3, cpu).join(grow(0..2, cpu)).unwrap()) == whole);
    assert!(grow(0..2, cpu).join(grow(1..3, cpu)).is_err());
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert!(file(one_thread.install(|| grow(0..3, cpu))) == whole);
    for device in emulator::devices() {
        // This has room for one tree at a time, and the next for only some of the rows.
        let small = device.with_budget(2_900_000);
        let smaller = device.with_budget(400_000);
        let forest = Forest::grow(&data, &parameters, 0..3, Workers::new(Some(&small))).unwrap();
        assert!(
            forest.predict(sample.matrix(), Workers::new(Some(&smaller))).unwrap()
                == sample.predict(&forest)
        );
        assert!(file(forest) == whole);
    }
}
