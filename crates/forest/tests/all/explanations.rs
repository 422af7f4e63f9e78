//! Shapley values and quantiles, against their definitions.

use column::Vectors;
use exec::{Job, Target};
use warpmill_forest::{
    Devices, Explainer, Forest, Matrix, Nodes, Parameters, Predictor, Size, Workers,
};

use crate::common::*;

/// What a tree expects of a row, if it knows only the features whose bits are set.
fn expectation(nodes: &Nodes, node: usize, row: &[f32], known: usize, value: usize) -> f64 {
    let [left, right] = [nodes.left[node], nodes.right[node]].map(|child| child as usize);
    let below = |child| expectation(nodes, child, row, known, value);
    let Ok(feature) = usize::try_from(nodes.features[node]) else {
        return nodes.values[node * (nodes.values.len() / nodes.left.len()) + value];
    };
    if known >> feature & 1 == 0 {
        let weighted = nodes.weights[left] * below(left) + nodes.weights[right] * below(right);
        return weighted / nodes.weights[node];
    }
    let goes_left = match row[feature].is_nan() {
        true => nodes.missing_left[node],
        false => f64::from(row[feature]) <= nodes.thresholds[node],
    };
    below(if goes_left { left } else { right })
}

/// The mean over all orders of the features of what this one adds, given what each set is worth.
fn shapley(worth: &[f64], features: usize, feature: usize) -> f64 {
    let factorial = |count: usize| (1..=count).product::<usize>() as f64;
    let gain = |known: usize| {
        let before = known.count_ones() as usize;
        let orders = factorial(before) * factorial(features - before - 1);
        orders / factorial(features) * (worth[known | 1 << feature] - worth[known])
    };
    (0..worth.len()).filter(|known| known >> feature & 1 == 0).map(gain).sum()
}

#[test]
fn shapley_values_are_those_of_the_definition() {
    emulator::fuzz(12, |random, round| {
        let features = random.usize(2..=7);
        let classes = [0, 2, 4][round as usize % 3];
        let mut sample = Sample::random(random.u64(..), random.usize(1..120), features, classes);
        if random.bool() {
            sample.weights = Some(sample.targets.iter().map(|_| random.f64() + 0.01).collect());
        }
        let parameters = Parameters {
            max_depth: random.choice([None, Some(1), Some(5)]).unwrap(),
            bootstrap: random.bool(),
            max_leaves: (round % 4 == 3).then_some(9),
            ..Parameters::default()
        };
        let model = sample.model(sample.grow(&parameters, 2));
        let trees = [0, 1].map(|place| model.nodes(place).unwrap());
        let new = Sample::random(random.u64(..), 35, features, classes);

        let explainer = Explainer::new(&model.forest).unwrap();
        let explain = |vectors, matrix| {
            explainer.explain(matrix, Workers { vectors, ..Workers::new(None) }).unwrap()
        };
        let found = explain(Vectors::best(), new.matrix());
        assert!(Vectors::available().all(|vectors| explain(vectors, new.matrix()) == found));
        if round % 3 == 0 || emulator::real_gpu().is_some() {
            explains_alike_on_gpus(&model.forest, new.matrix(), usize::MAX);
        }
        let last = Matrix { values: new.matrix().row(34), features };
        assert!(found.ends_with(&explain(Vectors::best(), last)));

        let values = model.forest.values();
        let predictions = new.predict(&model.forest);
        let base = explainer.base();
        for (row, value) in (0..35).step_by(3).flat_map(|row| (0..values).map(move |at| (row, at)))
        {
            let worth_of = |known| {
                let cells = new.matrix().row(row);
                trees.iter().map(|tree| expectation(tree, 0, cells, known, value)).sum::<f64>()
                    / 2.0
            };
            let worth = Vec::from_iter((0..1 << features).map(worth_of));
            assert!((base[value] - worth[0]).abs() < 1e-9);
            assert!((predictions[row * values + value] - worth[worth.len() - 1]).abs() < 1e-9);
            for feature in 0..features {
                let own = found[(row * features + feature) * values + value];
                assert!((own - shapley(&worth, features, feature)).abs() < 1e-9, "round {round}");
            }
        }
    });
}

/// Checks that each GPU, within a budget, gives the bytes that the CPU does.
fn explains_alike_on_gpus(forest: &Forest, matrix: Matrix<'_>, budget: usize) {
    let explainer = Explainer::new(forest).unwrap();
    let expected = explainer.explain(matrix, Workers::new(None)).unwrap();
    for device in emulator::devices() {
        let job = Job { target: Target::this_gpu(device.with_budget(budget)), ..Job::on_cpu(2) };
        let mut devices = Devices::new(&job).unwrap();
        let found = Predictor::new(&mut devices, forest).explain(&explainer, matrix).unwrap();
        assert!(devices.is_on_gpu());
        assert!(found.iter().map(|one| one.to_bits()).eq(expected.iter().map(|one| one.to_bits())));
    }
}

#[test]
fn a_gpu_explains_in_several_waves_and_launches() {
    let grow = |sample: &Sample, trees| {
        Forest::grow(&sample.data().unwrap(), &Parameters::default(), 0..trees, Workers::new(None))
            .unwrap()
    };
    let small = Sample::random(1, 70, 5, 3);
    explains_alike_on_gpus(&grow(&small, 5), small.matrix(), 150_000);
    // With so many classes, a launch takes few steps.
    let wide = Sample::random(2, 260, 3, 150);
    explains_alike_on_gpus(
        &grow(&wide, 1),
        Matrix { values: &wide.values[..6], features: 3 },
        usize::MAX,
    );
}

#[test]
fn shapley_values_of_a_very_deep_tree_add_up() {
    // Each feature sets one row apart, so the tree is a chain through all of them.
    const ROWS: usize = 300;
    let values = Vec::from_iter((0..ROWS * ROWS).map(|cell| f32::from(cell % (ROWS + 1) == 0)));
    let targets = Vec::from_iter((0..ROWS).map(|row| 1e9 + row as f64));
    let sample = Sample::new(&values, &targets, 0);
    let workers = Workers::new(None);
    let forest =
        Forest::grow(&sample.data().unwrap(), &Parameters::default(), 0..1, workers).unwrap();
    assert_eq!(forest.trees()[0].depth(), ROWS - 1);
    let explainer = Explainer::new(&forest).unwrap();
    let parts = explainer.explain(sample.matrix(), workers).unwrap();
    if emulator::real_gpu().is_some() {
        explains_alike_on_gpus(
            &forest,
            Matrix { values: &values[..2 * ROWS], features: ROWS },
            usize::MAX,
        );
    }
    for (parts, target) in parts.chunks(ROWS).zip(targets) {
        assert!((parts.iter().sum::<f64>() - (target - explainer.base()[0])).abs() < 1e-6);
    }
}

fn quantiles(forest: &Forest, sample: &Sample, fractions: &[f64]) -> Vec<f64> {
    let leaves = forest.leaves(sample.matrix(), Workers::new(None)).unwrap();
    forest.quantiles(&leaves, fractions).unwrap()
}

#[test]
fn quantiles_are_meinshausens_where_leaves_are_small() {
    const TREES: usize = 5;
    let mut sample = Sample::random(1, 200, 3, 0);
    let weights = Vec::from_iter((0..200).map(|row| f64::from(1 + row % 3)));
    sample.weights = Some(weights.clone());
    let parameters = Parameters { min_split: Size::Count(17), ..Parameters::default() };
    let forest = sample.grow(&parameters, TREES as u64);
    let leaves = forest.leaves(sample.matrix(), Workers::new(None)).unwrap();
    let fractions = [0.0, 0.1234, 0.5678, 1.0];
    let found = quantiles(&forest, &sample, &fractions);
    for (row, found) in found.chunks(fractions.len()).enumerate() {
        let share_up_to = |is_counted: &dyn Fn(f64) -> bool| {
            let of_tree = |tree: usize| {
                let leaf = leaves[row * TREES + tree];
                let mates = || (0..200).filter(|mate| leaves[mate * TREES + tree] == leaf);
                let counted = mates().filter(|&mate| is_counted(sample.targets[mate]));
                counted.map(|mate| weights[mate]).sum::<f64>()
                    / mates().map(|mate| weights[mate]).sum::<f64>()
            };
            (0..TREES).map(of_tree).sum::<f64>() / TREES as f64
        };
        for (&quantile, fraction) in found.iter().zip(fractions) {
            let at_or_below = share_up_to(&|target| target <= quantile);
            let below = share_up_to(&|target| target < quantile);
            assert!(at_or_below >= fraction && at_or_below > below);
            assert!(below < fraction || below == 0.0);
        }
    }
}

#[test]
fn large_leaves_keep_a_fair_sample() {
    // The targets repeat with the step that a leaf's sample takes.
    let targets = Vec::from_iter((0..1600).map(|row| f64::from(row % 100)));
    let mut sample = Sample::new(&[1.0; 1600], &targets, 0);
    for (is_weighted, expected) in [(false, [10.0, 50.0, 90.0]), (true, [31.0, 70.0, 94.0])] {
        sample.weights = is_weighted.then(|| targets.clone());
        let data = sample.data().unwrap();
        let forest =
            Forest::grow(&data, &Parameters::default(), 0..900, Workers::new(None)).unwrap();
        let found = quantiles(&forest, &Sample::new(&[1.0], &[0.0], 0), &[0.1, 0.5, 0.9]);
        assert!(found.iter().zip(expected).all(|(own, due)| (own - due).abs() < 5.0), "{found:?}");
    }
}
