//! `warpmill forest`.

use std::fs;
use std::path::Path;

use crate::common::*;

/// Runs a line of words in a folder.
fn forest(folder: &Path, line: &str) -> Ran {
    let mut command = command(&Vec::from_iter(["forest"].into_iter().chain(line.split(' '))));
    command.current_dir(folder);
    run(command, "")
}

#[track_caller]
fn gives(folder: &Path, line: &str) -> String {
    let ran = forest(folder, line);
    assert_eq!(ran.status, 0, "{ran:?}");
    ran.out
}

fn folder_with_table() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let rows =
        (0..60).map(|row| format!("{row},{},{}\n", row % 7, if row < 30 { "low" } else { "high" }));
    fs::write(folder.path().join("t.csv"), format!("x,noise,y\n{}", String::from_iter(rows)))
        .unwrap();
    folder
}

#[test]
fn the_iris_example_prints_its_test_accuracy() {
    let Some(data) = emulator::test_data("forest") else { return };
    let model = tempfile::NamedTempFile::new().unwrap();
    for device in devices() {
        let line = "train -n c5 iris_train.data --trees 200 --test iris_test.data --device";
        let scores = gives(&data, &format!("{line} {device} -o {}", model.path().display()));
        let accuracy =
            scores.strip_prefix("metric,value\naccuracy,").unwrap().lines().next().unwrap();
        assert!(accuracy.parse::<f64>().unwrap() >= 0.94, "{scores}");
    }
}

#[test]
fn a_model_is_the_same_however_it_was_grown() {
    let folder = folder_with_table();
    let model = |line: &str| {
        gives(folder.path(), line);
        fs::read(folder.path().join(line.rsplit(' ').next().unwrap())).unwrap()
    };
    let whole = model("train y t.csv --seed 3 --bootstrap --trees 6 -o whole");
    for device in devices() {
        assert!(
            model(&format!(
                "train y t.csv --random-state 3 --bootstrap --n-estimators 6 --threads 1 --device {device} -o m"
            )) == whole
        );
    }
    assert!(model("train y t.csv --seed 3 --bootstrap --trees 2 -o first") != whole);
    assert!(model("train y t.csv --warm-start first --trees 6 -o m") == whole);
    model("train y t.csv --seed 3 --bootstrap --criterion gini --trees 4 --first-tree 2 -o rest");
    assert!(model("join rest first -o m") == whole);
    for (line, words) in [
        ("train y t.csv --warm-start first --holdout 0.2 -o m", "trained on other rows"),
        ("join first whole -o m", "both forests have tree 0"),
        ("train y t.csv --warm-start first --seed 4 -o m", "the parameters are the model's"),
        ("train y t.csv --warm-start first -x noise -o m", "of the feature \"noise\""),
        ("train y t.csv --warm-start whole --trees 6 -o m", "--trees is the new total"),
    ] {
        let ran = forest(folder.path(), line);
        assert!(ran.status == 2 && ran.said.contains(words), "{ran:?}");
    }
}

#[test]
fn a_model_is_scored_inspected_and_exported() {
    let folder = folder_with_table();
    let gives = |line| gives(folder.path(), line);
    let scores = gives("train y t.csv --holdout 0.2 --bootstrap --oob --template {metric} -o m");
    assert_eq!(
        scores.replace('\n', " "),
        "accuracy balanced_accuracy macro_f1 rows oob_accuracy oob_balanced_accuracy oob_macro_f1 oob_rows "
    );
    assert_eq!(gives("train y t.csv -o m"), "");
    assert_eq!(
        gives("predict m t.csv --where x>28 --limit 2 --keep x --proba --round 2"),
        "x,prediction,proba_high,proba_low\n29,low,0.00,1.00\n30,high,1.00,0.00\n"
    );
    assert!(gives("score m t.csv").starts_with("metric,value\naccuracy,1.0\n"));
    assert!(gives("score m t.csv --to table").contains("│ low                │    0 │  30 │"));
    assert_eq!(gives("inspect m --template {feature}:{type}"), "x:int64\nnoise:int64\n");
    assert!(gives("inspect m --to table").contains(&"█".repeat(30)));
    assert!(gives("inspect m --properties").contains("\ntrees,100\n"));
    gives("export m -o m.onnx");
    let onnx = fs::read(folder.path().join("m.onnx")).unwrap();
    assert!(String::from_utf8_lossy(&onnx).contains("TreeEnsembleRegressor"));
}

#[test]
fn a_failure_harms_no_file() {
    let folder = folder_with_table();
    fs::write(folder.path().join("m"), "old").unwrap();
    for (line, status, words) in [
        ("train z t.csv -o m", 1, "there is no column \"z\""),
        ("train y t.csv --test none.csv -o m", 1, "none.csv"),
        ("train y t.csv -o t.csv", 2, "would replace the input"),
        ("train y t.csv", 2, "--output <MODEL>"),
        ("train y t.csv --trees 0 -o m", 2, "--trees is from 1"),
        ("train y t.csv --min-split 1 -o m", 2, "--min-split is a count from 2"),
        ("train y t.csv --holdout 20 -o m", 2, "between 0 and 1"),
        ("train y t.csv --oob -o m", 2, "needs --bootstrap"),
        ("train y t.csv --class-weight mid:2 -o m", 2, "there is no class \"mid\""),
        ("train x t.csv --criterion gini -o m", 2, "squared_error for a regression"),
        ("predict m t.csv -o m", 2, "would replace the input"),
        ("score m t.csv -o t.csv", 2, "would replace the input"),
        ("export m -o m", 2, "would replace the input"),
        ("train y t.csv --holdout 0.00001 -o m", 2, "too small"),
        ("predict m t.csv", 1, "m: this is not a model"),
    ] {
        let ran = forest(folder.path(), line);
        assert!(ran.status == status && ran.said.contains(words), "{line}: {ran:?}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    assert_eq!(fs::read(folder.path().join("m")).unwrap(), b"old");
}

#[test]
fn a_weighted_model_is_the_same_however_it_was_grown() {
    let folder = folder_with_table();
    let model = |line: &str| {
        gives(folder.path(), &format!("{line} -o m"));
        fs::read(folder.path().join("m")).unwrap()
    };
    let train =
        "train y t.csv --weight noise/3 --class-weight balanced --bootstrap --max-samples 1.5";
    let whole = model(&format!("{train} --trees 6"));
    for device in devices() {
        assert!(model(&format!("{train} --trees 6 --threads 1 --device {device}")) == whole);
    }
    gives(folder.path(), &format!("{train} --trees 2 -o first"));
    gives(folder.path(), &format!("{train} --trees 4 --first-tree 2 -o rest"));
    assert!(model("join rest first") == whole);
    assert!(model("train y t.csv --weight noise/3 --warm-start first --trees 6 --oob") == whole);
}

#[test]
fn a_table_without_a_header_must_have_the_columns_of_training() {
    let folder = tempfile::tempdir().unwrap();
    // The first feature is 1 and the second 10 in the class a, and they are 9 and 90 in b.
    let target_last = ("1,10,a\n9,90,b\n", "c3");
    let target_first = ("a,1,10\nb,9,90\n", "c1");
    let with_id = ("7,1,10,a\n8,9,90,b\n", "c4 -x c1");
    let with_weight = ("1,10,a,1\n9,90,b,1\n", "c3 --weight c4");
    let computed = ("a,1,10\nb,9,90\n", "c1 -s c2+c3");
    for ((table, flags), action, row, works) in [
        (target_last, "predict", "9,90,a", true),
        (target_last, "predict", "9,90", true),
        (target_last, "predict", "1,9,90,b", false),
        (target_last, "predict", "9", false),
        (target_last, "score", "9,90,b", true),
        (target_last, "score", "9,90,b,1", false),
        (target_last, "score", "9,90", false),
        (target_first, "predict", "a,9,90", true),
        (target_first, "predict", "9,90", true),
        (target_first, "score", "9,90", false),
        (with_id, "predict", "1,9,90,a", true),
        (with_id, "predict", "9,90", true),
        // This could lack the id or the target.
        (with_id, "predict", "1,9,90", false),
        (with_id, "score", "9,90,b", false),
        (with_weight, "predict", "9,90,a", true),
        (with_weight, "predict", "9,90", true),
        (with_weight, "score", "9,90,b", true),
        (computed, "predict", "a,9,90", true),
        (computed, "predict", "9,90", false),
    ] {
        fs::write(folder.path().join("t.csv"), table).unwrap();
        fs::write(folder.path().join("new.csv"), row).unwrap();
        gives(folder.path(), &format!("train -n {flags} t.csv -o m"));
        let ran = forest(folder.path(), &format!("{action} -n m new.csv"));
        let is_right = match (works, action) {
            (false, _) => ran.status == 1 && ran.said.contains("but training had"),
            (true, "predict") => ran.out == "prediction\nb\n",
            (true, _) => ran.out.contains("\naccuracy,1.0\n"),
        };
        assert!(is_right, "{flags}, {action} {row}: {ran:?}");
    }
}

#[test]
fn a_stored_expression_keeps_its_meaning_and_an_unknown_width_gets_a_notice() {
    // It has no count of its three columns, and its feature is `0 < c1 < 1`, which is `c1 <= 0`.
    let folder = tempfile::tempdir().unwrap();
    let model = include_bytes!("../../../forest/tests/version-1-places.forest");
    fs::write(folder.path().join("m"), model).unwrap();
    for (rows, has_notice) in [("-5,0,a\n5,0,a\n", false), ("-5,0,a,0\n5,0,a,0\n", true)] {
        fs::write(folder.path().join("new.csv"), rows).unwrap();
        let ran = forest(folder.path(), "predict -n m new.csv");
        assert_eq!(ran.out, "prediction\na\nb\n");
        assert_eq!(ran.said.contains("the table has 4 columns"), has_notice, "{ran:?}");
    }
}
