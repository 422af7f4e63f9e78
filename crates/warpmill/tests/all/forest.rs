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
        "accuracy balanced_accuracy macro_f1 auc log_loss rows \
         oob_accuracy oob_balanced_accuracy oob_macro_f1 oob_auc oob_log_loss oob_rows "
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
        ("train x t.csv --criterion gini -o m", 2, "poisson for a regression"),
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

/// The numbers of some CSV, row by row.
fn numbers(csv: &str) -> Vec<Vec<f64>> {
    let row = |line: &str| line.split(',').filter_map(|cell| cell.parse().ok()).collect();
    csv.lines().skip(1).map(row).collect()
}

fn metric(scores: &str, name: &str) -> f64 {
    let line = scores.lines().find_map(|line| line.strip_prefix(&format!("{name},")));
    line.unwrap().parse().unwrap()
}

#[test]
fn an_explanation_adds_up_to_the_prediction() {
    let folder = folder_with_table();
    let folder = folder.path();
    for (target, flag, header, proba) in [
        ("y", "", "base,x,noise\n", 1),
        ("y", " --class high", "base,x,noise\n", 0),
        ("x", "", "base,noise,y\n", 0),
    ] {
        gives(folder, &format!("train {target} t.csv --trees 5 --max-depth 3 -o m"));
        let explained = gives(folder, &format!("explain m t.csv{flag}"));
        assert!(explained.starts_with(header), "{explained}");
        let predict = if target == "y" { "predict m t.csv --proba" } else { "predict m t.csv" };
        let predicted = numbers(&gives(folder, predict));
        assert_eq!(predicted.len(), numbers(&explained).len());
        for (parts, predicted) in numbers(&explained).iter().zip(predicted) {
            assert!((parts.iter().sum::<f64>() - predicted[proba]).abs() < 1e-12);
        }
    }
    assert!(forest(folder, "explain m t.csv --class low").said.contains("is a regression"));
    gives(folder, "train noise t.csv --trees 5 -o m");
    let of_many = gives(folder, "explain m t.csv --keep x+1 --where x=9 --round 9");
    assert!(of_many.starts_with("x+1,base,x,y,prediction\n10,") && of_many.ends_with(",2\n"));
    assert!((numbers(&of_many)[0][1..4].iter().sum::<f64>() - 1.0).abs() < 1e-8);
    assert!(forest(folder, "explain m t.csv --class 7").said.contains("has no class \"7\""));
}

#[test]
fn people_get_a_bar_for_each_feature() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("t.csv"), "a,b,y\n0,0,0.0\n0,1,2.0\n1,0,6.0\n1,1,8.0\n").unwrap();
    gives(folder.path(), "train y t.csv --trees 1 -o m");
    let table = gives(folder.path(), "explain m t.csv --where y=2 --to table --round 3");
    let words = |line: &str| Vec::from_iter(line.replace('│', "").split_whitespace()).join(" ");
    let lines = Vec::from_iter(table.lines().skip(3).take(4).map(words));
    let expected = [
        "1 (base) 4.000",
        "1 a -3.000 ███████████████┊",
        "1 b 1.000 ┊█████",
        "1 (prediction) 2.000",
    ];
    assert_eq!(lines, expected, "{table}");
}

#[test]
fn intervals_cover_their_share_of_real_rows() {
    let Some(data) = emulator::test_data("forest") else { return };
    let model = tempfile::NamedTempFile::new().unwrap();
    let model = model.path().display();
    let table = "california_housing.csv --null NA --where";
    for leaf in [1, 5] {
        let train = format!("train median_house_value {table} population%5>0 --min-leaf {leaf}");
        gives(&data, &format!("{train} --trees 50 -o {model}"));
        let predict = format!("predict {model} {table} population%5=0 --keep median_house_value");
        let rows = gives(&data, &format!("{predict} --quantiles 0.1,0.9"));
        assert!(rows.starts_with("median_house_value,prediction,q0.1,q0.9\n"));
        let rows = numbers(&rows);
        let covered = rows.iter().filter(|row| (row[2]..=row[3]).contains(&row[0])).count();
        let share = covered as f64 / rows.len() as f64;
        assert!((0.76..0.88).contains(&share), "{share} with leaves of {leaf}");
    }
}

#[test]
fn cross_validation_scores_every_row_once_and_leaves_the_model_alone() {
    let folder = folder_with_table();
    let folder = folder.path();
    gives(folder, "train y t.csv --trees 9 -o plain");
    let scores = gives(folder, "train y t.csv --trees 9 --cv 4 -o m");
    assert_eq!(fs::read(folder.join("m")).unwrap(), fs::read(folder.join("plain")).unwrap());
    assert!(metric(&scores, "rows") == 60.0 && metric(&scores, "auc") > 0.95, "{scores}");
    // A tree that had seen a row would know its noise.
    assert!(metric(&gives(folder, "train noise t.csv --trees 9 --cv 4 -o m"), "accuracy") < 0.2);
    for (flags, words) in [("--cv 1", "from 2"), ("--cv 61", "more folds than the 60 rows")] {
        assert!(forest(folder, &format!("train y t.csv {flags} -o m")).said.contains(words));
    }
}

#[test]
fn close_times_and_large_integers_stay_apart() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let time = |step: u64| format!("2026-03-01 12:00:00.{step:06}");
    let integer = |step: u64| (if step < 2 { step } else { (1 << 60) + step }).to_string();
    for cell in [&time as &dyn Fn(u64) -> String, &integer] {
        let write = |name: &str, steps: std::ops::Range<u64>| {
            let rows = steps.map(|step| format!("{},{}\n", cell(step), step % 2));
            fs::write(folder.join(name), format!("x,y\n,0\n{}", String::from_iter(rows))).unwrap();
        };
        write("first.csv", 0..20);
        write("later.csv", 20..40);
        write("coarse.csv", 1..2);
        let accuracy = |line: &str| metric(&gives(folder, &format!("score {line}")), "accuracy");
        gives(folder, "train y first.csv --trees 3 -o first");
        assert_eq!(accuracy("first first.csv"), 1.0);
        gives(folder, "train y later.csv --warm-start first --trees 10 -o more");
        assert_eq!(accuracy("more later.csv"), 1.0);
        assert!(forest(folder, "export first -o x.onnx").said.contains("as a float32"));

        // Each model ranks its own values, or none, and a join must not move any cut.
        gives(folder, "train y later.csv --first-tree 3 --trees 1 -o later");
        gives(folder, "train y coarse.csv --first-tree 4 --trees 1 -o coarse");
        gives(folder, "join first later coarse -o all");
        let leaves = |model: &str| {
            let rows =
                numbers(&gives(folder, &format!("predict {model} first.csv later.csv --leaves")));
            Vec::from_iter(rows.into_iter().map(|row| row[1..].to_vec()))
        };
        let parts = ["first", "later", "coarse"].map(leaves);
        for (row, all) in leaves("all").into_iter().enumerate() {
            assert_eq!(all, parts.each_ref().map(|part| &part[row][..]).concat());
        }
    }
}
