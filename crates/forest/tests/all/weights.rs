//! Weights of rows and classes, with and without a bootstrap.

use warpmill_forest::{ClassWeight, Forest, Model, Parameters, Size, Workers};

use crate::common::*;

/// Rows that no feature tells apart, so that each tree is one leaf with its bag's shares of classes.
fn alike(targets: &[f64], weights: &[f64]) -> Sample {
    let sample = Sample::new(&vec![0.0; targets.len()], targets, 2);
    Sample { weights: Some(weights.into()), ..sample }
}

fn bootstrap(max_samples: Size, class_weight: Option<ClassWeight>) -> Parameters {
    Parameters {
        bootstrap: true,
        max_samples: Some(max_samples),
        class_weight,
        ..Parameters::default()
    }
}

fn share_of_class_1(sample: &Sample, parameters: &Parameters) -> f64 {
    sample.predict(&sample.grow(parameters, 2))[1]
}

#[test]
fn balanced_classes_have_equal_weighted_totals() {
    for weights in [[1.0, 2.0, 3.0, 50.0], [1e308, 1e308, 1e308, 1e-300]] {
        let sample = alike(&[0.0, 0.0, 0.0, 1.0], &weights);
        for class_weight in [ClassWeight::Balanced, ClassWeight::BalancedSubsample] {
            let parameters = Parameters { class_weight: Some(class_weight), ..Default::default() };
            assert!((share_of_class_1(&sample, &parameters) - 0.5).abs() < 1e-6);
        }
    }
    let balanced = Parameters { class_weight: Some(ClassWeight::Balanced), ..Default::default() };
    assert_eq!(share_of_class_1(&alike(&[0.0, 1.0], &[1.0, 0.0]), &balanced), 0.0);
}

#[test]
fn a_bootstrap_draws_rows_by_weight_and_then_only_counts_them() {
    let sample = alike(&[0.0, 0.0, 0.0, 1.0], &[1.0, 0.0, 1.0, 6.0]);
    let given = ClassWeight::Given(vec![("0".into(), 9.0)]);
    for (class_weight, expected, slack) in [
        (None, 0.75, 0.01),
        (Some(given), 0.25, 0.01),
        (Some(ClassWeight::Balanced), 0.5, 0.01),
        (Some(ClassWeight::BalancedSubsample), 0.5, 1e-4),
    ] {
        let found = share_of_class_1(&sample, &bootstrap(Size::Count(20_000), class_weight));
        assert!((found - expected).abs() < slack, "{found} for {expected}");
    }
    // A tree that draws one row has only its class, so the trees' mean is the chance of that.
    let one_row = bootstrap(Size::Count(1), None);
    let forest = Forest::grow(&sample.data().unwrap(), &one_row, 0..4000, Workers::new(None));
    assert!((sample.predict(&forest.unwrap())[1] - 0.75).abs() < 0.03);
}

#[test]
fn a_share_is_one_of_the_total_weight_and_may_pass_1() {
    let mut sample = Sample::random(1, 100, 3, 2);
    for (weight, class_weight, draws) in
        [(None, None, 150), (Some(2.0), None, 300), (Some(2.0), Some(ClassWeight::Balanced), 300)]
    {
        sample.weights = weight.map(|weight| vec![weight; 100]);
        let fit = |size| sample.predict(&sample.grow(&bootstrap(size, class_weight.clone()), 2));
        assert_eq!(fit(Size::Share(1.5)), fit(Size::Count(draws)));
        assert_ne!(fit(Size::Share(1.5)), fit(Size::Count(100)));
    }
}

#[test]
fn rows_that_every_tree_has_seen_get_a_notice() {
    let sample = alike(&[0.0, 1.0, 1.0], &[1.0, 0.0, 0.0]);
    let forest = sample.grow(&bootstrap(Size::Count(1), None), 3);
    let (outcomes, notice) = sample.out_of_bag(&forest).unwrap();
    assert_eq!(outcomes, [(1.0, 0.0); 2]);
    assert!(notice.unwrap().contains("leave out 1 of the 3 rows"));
}

#[test]
fn trees_that_were_drawn_otherwise_predict_and_join_but_are_not_scored_out_of_bag() {
    // Its two trees drew these rows evenly, and weighed them afterwards.
    let mut file = &include_bytes!("../version-1-weighted.forest")[..];
    let old = Model::read("m", &mut file).unwrap();
    let mut sample = Sample::new(&[1.0, 1.0, 2.0, 2.0], &[0.0, 1.0, 0.0, 1.0], 2);
    sample.weights = Some(vec![1.0, 3.0, 2.0, 5.0]);
    assert_eq!(
        format!("{:.4?}", sample.predict(&old.forest)),
        "[0.7500, 0.2500, 0.7500, 0.2500, 0.2500, 0.7500, 0.2500, 0.7500]"
    );

    let data = sample.data().unwrap();
    let new = Forest::grow(&data, old.forest.parameters(), 2..4, Workers::new(None)).unwrap();
    assert!(sample.out_of_bag(&new).is_ok() && sample.out_of_bag(&old.forest).is_err());
    let joined = bytes(&sample.model(old.forest.join(new).unwrap()));
    let joined = Model::read("m", &mut &joined[..]).unwrap().forest;
    assert!(joined.trees().len() == 4 && sample.out_of_bag(&joined).is_err());
}
