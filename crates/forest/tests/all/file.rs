use warpmill_forest::{Explainer, Forest, Matrix, Model, Parameters, Workers};

use crate::common::*;

fn read(mut bytes: &[u8]) -> Result<Model, String> {
    Model::read("m", &mut bytes).map_err(|error| error.to_string())
}

fn small(classes: usize) -> (Sample, Vec<u8>) {
    let sample = Sample::random(1, 40, 5, classes);
    let parameters = Parameters { max_depth: Some(3), ..Parameters::default() };
    let forest =
        Forest::grow(&sample.data().unwrap(), &parameters, 0..2, Workers::new(None)).unwrap();
    let file = bytes(&sample.model(forest));
    (sample, file)
}

#[test]
fn models_of_version_1_open_whole() {
    let rows = Matrix { values: &[0.0, 1.0, 3.1, 2.0, f32::NAN, 12.45], features: 3 };
    for (file, classes, expected) in [
        (
            &include_bytes!("../version-1-classes.forest")[..],
            &["Aachen", "Bonn", "Köln"][..],
            "[0.1619, 0.3238, 0.5143, 0.0000, 0.6667, 0.3333]",
        ),
        (include_bytes!("../version-1-regression.forest"), &[], "[5.4967, 6.6917]"),
    ] {
        let model = read(file).unwrap();
        assert_eq!(model.classes, classes);
        assert_eq!(
            format!("{:.4?}", model.forest.predict(rows, Workers::new(None)).unwrap()),
            expected
        );
        // Format 2 only adds to each record.
        let again = read(&bytes(&model)).unwrap();
        assert_eq!(again.forest.importances(), model.forest.importances());
        assert_eq!(
            format!("{:.4?}", again.forest.predict(rows, Workers::new(None)).unwrap()),
            expected
        );
        assert!((&again.features, &again.notes) == (&model.features, &model.notes));
        let refusal = Explainer::new(&again.forest).err().unwrap().to_string();
        assert!(refusal.ends_with("which a model of format 1 lacks; train it again"));
    }
}

#[test]
fn a_model_of_version_2_opens_whole() {
    let model = read(include_bytes!("../version-2-regression.forest")).unwrap();
    let row = Matrix { values: &[0.0, 1.0], features: 2 };
    let workers = Workers::new(None);
    let explainer = Explainer::new(&model.forest).unwrap();
    let leaves = model.forest.leaves(row, workers).unwrap();
    let found = [
        model.forest.predict(row, workers).unwrap(),
        explainer.base(),
        explainer.explain(row, workers).unwrap(),
        model.forest.quantiles(&leaves, &[0.1, 0.9]).unwrap(),
    ];
    let expected = "[[4.8167], [4.6550], [-0.4461, 0.6078], [0.5000, 12.4500]]";
    assert_eq!(format!("{found:.4?}"), expected);
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let (_, file) = small(3);
    assert!(bytes(&read(&file).unwrap()) == file);
    for length in 8..file.len() {
        assert_eq!(read(&file[..length]).err().unwrap(), "m: the model is cut short, or damaged");
    }
    for bit in 0..8 * file.len() {
        let mut damaged = file.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(read(&damaged).is_err(), "bit {bit}");
    }
    assert!(read(b"a,b\n1,2\n").err().unwrap().contains("is not a model"));
    assert!(read(&[&file[..], b"x"].concat()).err().unwrap().contains("bytes follow"));
    assert!(
        read(&[&file[..8], &[3, 0, 0, 0]].concat())
            .err()
            .unwrap()
            .contains("needs a newer Warpmill")
    );
}

#[test]
fn fuzz_files_with_good_checksums() {
    let models = [small(0), small(3)];
    let devices = emulator::devices();
    let mut opened = 0;
    emulator::fuzz(6000, |random, round| {
        let (sample, file) = &models[random.usize(..2)];
        let length_at = |at: usize| u64::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize;
        let starts = Vec::from_iter(std::iter::successors(Some(12), |&at| {
            Some(at + 12 + length_at(at)).filter(|&at| at < file.len())
        }));
        let mut changed = file.clone();
        for _ in 0..random.choice([1, 1, 2, 5]).unwrap() {
            let start = random.choice(&starts).unwrap() + 8;
            let body = start..start + length_at(start - 8);
            let bytes = [random.u8(..8), random.u8(..), 0x7F, 0xFF];
            changed[random.usize(body.clone())] = random.choice(bytes).unwrap();
            let checksum = crc32fast::hash(&changed[body.clone()]);
            changed[body.end..][..4].copy_from_slice(&checksum.to_le_bytes());
        }
        let model = read(&changed).ok().filter(|model| model.features.len() == sample.features);
        let Some(model) = model else { return };
        let expected = sample.predict(&model.forest);
        assert!(expected.iter().all(|value| value.is_finite()));
        let _ = (model.to_onnx(), model.properties(), model.importances(true), model.nodes(0));
        let row = Matrix { values: sample.matrix().row(0), ..sample.matrix() };
        let _ =
            model.forest.quantiles(&model.forest.leaves(row, Workers::new(None)).unwrap(), &[0.5]);
        if let Ok(explainer) = Explainer::new(&model.forest) {
            let parts = explainer.explain(row, Workers::new(None)).unwrap();
            assert!(parts.iter().all(|part| part.is_finite()));
        }
        for device in devices.iter().filter(|_| round % 50 == 0) {
            let found = model.forest.predict(sample.matrix(), Workers::new(Some(device)));
            assert_eq!(found.unwrap(), expected);
        }
        opened += 1;
    });
    assert!(opened > 500, "{opened}");
}
