//! The rows that fit and apply forests, as library calls from and to host memory.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use forest::{Data, Forest, Matrix, Parameters, Targets, Workers};
use gpu::Device;

use crate::Bench;
use crate::peers::{is_installed, warpmill};

const SCRIPT: &str = include_str!("../forests.py");

fn script(bench: &Bench, words: &[&dyn ToString]) -> Result<String> {
    let mut command = Command::new(&bench.python);
    let output = command
        .args(["-c", SCRIPT])
        .args(words.iter().map(|word| word.to_string()))
        .stderr(Stdio::inherit())
        .output()?;
    let printed = String::from_utf8(output.stdout)?;
    ensure!(output.status.success(), "scikit-learn's side failed\n{printed}");
    Ok(printed)
}

/// Scores on real tables beside scikit-learn's, and the ONNX export beside onnxruntime.
pub fn check(bench: &Bench) -> Result<()> {
    let data = std::env::var_os("WARPMILL_TEST_DATA").map(PathBuf::from);
    let Some(data) = data.filter(|_| is_installed(bench, "sklearn")) else {
        println!(
            "\nThe forests of real tables are left out: they need WARPMILL_TEST_DATA and scikit-learn."
        );
        return Ok(());
    };
    println!("\nAccuracy or R2 on a quarter of each table, over five seeds");
    let program = PathBuf::from(warpmill()?.get_program());
    let device = if bench.has_gpu { "gpu" } else { "cpu" };
    for (file, target, task) in [
        ("iris_train.data", "c5", "classify"),
        ("penguins.csv", "species", "classify"),
        ("letter.csv", "lettr", "classify"),
        ("spambase.csv", "type", "classify"),
        ("california_housing.csv", "median_house_value", "regress"),
    ] {
        let file = data.join("forest").join(file);
        print!(
            "{}",
            script(
                bench,
                &[
                    &"real",
                    &program.display(),
                    &device,
                    &file.display(),
                    &target,
                    &task,
                    &bench.folder.display()
                ]
            )?
        );
    }
    Ok(())
}

/// Accuracy, or for a regression R2.
fn score(targets: &[f64], predicted: &[f64]) -> f64 {
    let rows = targets.len() as f64;
    if predicted.len() > targets.len() {
        let classes = predicted.chunks(2).map(|shares| Forest::likeliest(shares) as f64);
        return classes.zip(targets).filter(|(class, target)| class == *target).count() as f64
            / rows;
    }
    let mean = targets.iter().sum::<f64>() / rows;
    let errors: f64 =
        targets.iter().zip(predicted).map(|(target, value)| (target - value).powi(2)).sum();
    1.0 - errors / targets.iter().map(|target| (target - mean).powi(2)).sum::<f64>()
}

/// Fits `rows` rows, and predicts 200,000 more, both at the bench's scale.
pub fn time(bench: &Bench, task: &str, rows: f64, features: usize) -> Result<()> {
    if !is_installed(bench, "sklearn") {
        println!("\nA row of forests is left out: scikit-learn makes its workload.");
        return Ok(());
    }
    let [rows, more] =
        [rows, 2e5f64.min(rows / 5.0)].map(|rows| ((rows * bench.scale) as usize).max(100));
    let stem = bench.folder.join(format!("forest-{task}-{rows}-{features}-{}", bench.seed));
    if !stem.with_extension("y").exists() {
        script(bench, &[&"make", &stem.display(), &task, &(rows + more), &features, &bench.seed])?;
    }
    let values: Vec<f32> = bytemuck::pod_collect_to_vec(&fs::read(stem.with_extension("x"))?);
    let targets: Vec<f64> = bytemuck::pod_collect_to_vec(&fs::read(stem.with_extension("y"))?);
    let classes = Vec::from_iter(targets.iter().map(|&class| class as u32));
    let labels = ["0".into(), "1".into()];
    let known = if task == "classify" {
        Targets::Classes(&classes, &labels)
    } else {
        Targets::Values(&targets)
    };
    let (train, test) = values.split_at(rows * features);
    let [train, test] = [train, test].map(|values| Matrix { values, features });

    println!(
        "\nForest: {task}, {} trees on {rows} rows of {features}, then {more} predictions",
        bench.trees
    );
    // The seconds to fit and to predict, scaled to all trees, and the predictions.
    let run = |gpu: Option<&Device>, trees: u64| {
        let start = Instant::now();
        let data = Data::new(train, known, None, None)?;
        let forest = Forest::grow(&data, &Parameters::default(), 0..trees, Workers::new(gpu))?;
        let fitted = Instant::now();
        let answer = forest.predict(test, Workers::new(gpu))?;
        let scale = bench.trees as f64 / trees as f64;
        anyhow::Ok((
            [fitted - start, fitted.elapsed()].map(|time| scale * time.as_secs_f64()),
            answer,
        ))
    };
    let device = bench.open_gpu()?;
    let mut ours = Vec::new();
    let trees = bench.peer_trees.unwrap_or(bench.trees);
    let on_cpu = (trees > 0).then_some(("cpu", None, trees, bench.peer_runs));
    let on_gpu = device.as_ref().map(|device| ("gpu", Some(device), bench.trees, bench.runs));
    for (name, gpu, trees, runs) in on_cpu.into_iter().chain(on_gpu) {
        let (mut best, answer) = run(gpu, trees)?;
        for _ in 1..runs {
            let (times, again) = run(gpu, trees)?;
            ensure!(again == answer, "two runs differ");
            best = [0, 1].map(|at| best[at].min(times[at]));
        }
        if gpu.is_none() && device.is_some() {
            ensure!(run(device.as_ref(), trees)?.1 == answer, "the devices differ");
        }
        let [fit, predict] = best;
        let score = score(&targets[rows..], &answer);
        println!(
            "  {name:20} fit {fit:7.3} s, predict {predict:6.3} s, score {score:.4}, from {trees} trees"
        );
        ours.push((name, best));
    }
    if bench.peer_runs > 0 && trees > 0 {
        let printed = script(bench, &[&"fit", &stem.display(), &task, &rows, &trees])?;
        let (version, figures) = printed.trim().split_once(' ').context("a version and figures")?;
        let figures = figures.split(' ').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let [fit, predict] = [0, 1].map(|at| figures[at] * bench.trees as f64 / trees as f64);
        println!(
            "  scikit-learn {version:7} fit {fit:7.3} s, predict {predict:6.3} s, score {:.4}, from {trees} trees",
            figures[2]
        );
        ours.iter().for_each(|(name, best)| {
            println!("    {:.2} and {:.2} times {name}", fit / best[0], predict / best[1])
        });
    }
    Ok(())
}
