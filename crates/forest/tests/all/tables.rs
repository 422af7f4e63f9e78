//! Training, predicting and scoring on raw files.

#[path = "../../../formats/tests/harness/mod.rs"]
mod harness;

use exec::{Job, Report, thread_pool};
use formats::input::{Options, Origin};
use formats::output::{Destination, Format, write_rows};

use warpmill_forest::tables::{Prediction, Scores, Task, Training, predict, score, train};

/// Trains on the files, and then applies the model to `other`, or else gives its own scores.
#[derive(Debug, Clone)]
struct TrainAndApply {
    training: Training,
    other: Option<&'static str>,
    /// Without one, the model is scored.
    prediction: Option<Prediction>,
}

impl harness::Engine for TrainAndApply {
    fn run(
        &self,
        job: &Job,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        let trained = train(job, &self.training, None, origins, options, &|_| ())?;
        let write = |scores: &Scores, to| {
            write_rows(&Scores::listing(&[("", scores)]), &thread_pool(1)?, to)
        };
        let Some(other) = self.other else {
            trained.holdout.iter().zip([to]).try_for_each(|(scores, to)| write(scores, to))?;
            return Ok(trained.report);
        };
        let origins = vec![Origin::Reader("new.csv".into(), Box::new(other.as_bytes()))];
        let options = Options::default();
        match &self.prediction {
            Some(prediction) => predict(job, &trained.model, prediction, origins, options, to),
            None => score(job, &trained.model, None, origins, options)
                .and_then(|(scores, report)| write(&scores, to).map(|()| report)),
        }
    }
}

type Case = harness::Case<TrainAndApply>;

fn learn(text: impl AsRef<[u8]>, target: &str) -> Case {
    let training = Training { target: target.into(), trees: 0..3, ..Training::default() };
    Case::new(text, TrainAndApply { training, other: None, prediction: None })
}

impl Case {
    fn training(self, change: impl FnOnce(&mut Training)) -> Self {
        self.with(|case| change(&mut case.query.training))
    }

    fn predict(self, other: &'static str, change: impl FnOnce(&mut Prediction)) -> Self {
        self.with(|case| change(case.query.prediction.insert(Prediction::default())))
            .with(|case| case.query.other = Some(other))
    }

    fn score(self, other: &'static str) -> Self {
        self.with(|case| case.query.other = Some(other))
    }
}

const PETS: &str = "kg,sound,pet\n4,purr,cat\n4,,cat\n4,,cat\n4,bark,dog\n";

#[test]
fn columns_are_matched_by_name_and_an_unseen_category_is_missing() {
    learn(PETS, "pet")
        .predict("id,SOUND,kg\n07,bark,\n08,moo,4\n", |query| {
            (query.selection.keep, query.probabilities) = (Some("id".into()), true)
        })
        .gives(
            "id,prediction,proba_cat,proba_dog\n07,dog,0.0,1.0\n08,cat,1.0,0.0\n\
             ! took 1 cell of \"sound\" as missing, for a text that training did not have\n",
        );
    learn(PETS, "pet").predict("kg,sound\n", |_| ()).gives("prediction\n");
    learn(PETS, "pet")
        .predict("kg\n1\n", |_| ())
        .fails("new.csv: line 1: there is no column \"sound\"");
    learn(PETS, "pet")
        .predict("kg,sound\nheavy,\n", |_| ())
        .fails("new.csv: line 2, column 1 (\"kg\"): \"heavy\" is not a number");
}

#[test]
fn the_target_decides_the_task_and_keeps_its_type() {
    let counting = |rows: usize| {
        String::from_iter(
            ["x,y\n".into()].into_iter().chain((0..rows).map(|row| format!("{row},{row}\n"))),
        )
    };
    learn(counting(20), "y").gives("! classifying \"y\"; classes 20, features 1, rows 20\n");
    learn(counting(21), "y").gives("! regressing \"y\"; features 1, rows 21\n");
    let typed = |text: &str, task| {
        learn(text, "y")
            .training(|query| query.task = task)
            .predict("x\n2\n", |_| ())
            .to(Format::JsonLines)
    };
    typed("x,y\n1,10\n2,9\n", None).gives("{\"prediction\":9}\n");
    typed("x,y\n1,10\n2,9\n", Some(Task::Regress)).gives("{\"prediction\":9.0}\n");
    typed("x,y\n1,true\n2,FALSE\n", None).gives("{\"prediction\":false}\n");
    typed("x,y\n1,1\n2,2.50\n", Some(Task::Classify)).gives("{\"prediction\":2.5}\n");
    typed("x,y\n1,01\n2,02\n", None).gives("{\"prediction\":\"02\"}\n");
    typed("x,y\n1,2024-01-01\n2,2024-01-02\n", Some(Task::Classify))
        .gives("{\"prediction\":\"2024-01-02\"}\n");
    typed("x,y\n1,a\n", Some(Task::Regress))
        .fails("1.csv: line 2, column 2 (\"y\"): \"a\" is not a number");
}

#[test]
fn features_may_be_expressions_times_and_numbers_as_people_write_them() {
    let text = "day;price;late;w\n25/04/2024;1,5;20;1\n26/05/2024;1,5;0;1\n26/05/2024;1,5;30;0\n";
    let model = |select: &str| {
        learn(text, "late > 15 as y").training(|query| {
            (query.select, query.weight) = (Some(select.into()), Some("w".into()))
        })
    };
    let rows = "price;day\n1,5;2024-04-25\n1,5;2024-05-26\n";
    model("*").predict(rows, |_| ()).gives("prediction\ntrue\nfalse\n");
    model("month(day) as m")
        .predict(rows, |query| (query.leaves, query.selection.limit) = (true, Some(1)))
        .gives("prediction,leaf_0,leaf_1,leaf_2\ntrue,0,0,0\n");
}

#[test]
fn new_rows_are_read_as_those_of_training_were() {
    let plain = |case: Case, rows| case.predict(rows, |_| ());
    plain(
        learn("x,y\n-999,none\n1,low\n1,low\n", "y")
            .with(|case| case.options.nulls = vec!["-999".into()]),
        "x\n-999\n",
    )
    .gives("prediction\nnone\n");
    plain(learn("day,y\n03/04/2024,april\n25/03/2024,march\n", "y"), "day\n03/04/2024\n")
        .gives("prediction\napril\n");
    let german = |rows| plain(learn("x;y\n1.500;big\n2,25;small\n", "y"), rows);
    german("x;y\n1.500;big\n").gives("prediction\nbig\n");
    assert!(
        german("x;y\n1.5;small\n").everywhere().unwrap().contains("but those of training had ','")
    );
}

#[test]
fn a_stray_text_among_numbers_is_named() {
    let text =
        format!("x,y\n{}?,?\n", String::from_iter((0..30).map(|row| format!("{row},{row}\n"))));
    learn(&text, "y").fails(
        "the input: the target \"y\" is mostly numbers, but \"?\" makes it text; --null '?'",
    );
    let regression = learn(&text, "y").training(|query| query.task = Some(Task::Regress));
    regression.fails("1.csv: line 32, column 2");
    assert!(
        learn(&text, "y = '1'")
            .everywhere()
            .unwrap()
            .starts_with("! the column \"x\" is mostly numbers")
    );
    assert!(
        learn("x,y\n1,a\n2,NA\n", "y").everywhere().unwrap().starts_with("! \"NA\" is a class")
    );
}

#[test]
fn scores_have_their_usual_meanings() {
    let rounded = |case: Case| case.with(|case| case.style.round = Some(4));
    rounded(learn(PETS, "pet"))
        .score("kg,sound,pet\n4,bark,dog\n4,bark,cat\n4,purr,cat\n4,purr,cat\n4,purr,eel\n")
        .gives(
            "metric,value\naccuracy,0.6000\nbalanced_accuracy,0.5556\nmacro_f1,0.4444\nauc,0.8750\nlog_loss,14.4175\nrows,5\n\
         ! 1 row has a class that training did not have, such as \"eel\"\n",
        );
    let line = || rounded(learn("x,y\n1,1.5\n2,3.5\n", "y"));
    line()
        .score("x,y\n1,0.5\n2,6.5\n")
        .gives("metric,value\nr2,0.4444\nrmse,2.2361\nmae,2.0000\nrows,2\n");
    line().score("x,y\n").gives("metric,value\nr2,\nrmse,\nmae,\nrows,0\n");
}

#[test]
fn a_holdout_takes_its_share_of_each_class() {
    let text = format!("x,y\n{}{}", "0,a\n".repeat(30), "0,b\n".repeat(10));
    learn(text, "y").training(|query| query.holdout = Some(0.2)).template("{metric}={value}").gives(
        "accuracy=0.75\nbalanced_accuracy=0.5\nmacro_f1=0.42857142857142855\nauc=0.5\nlog_loss=0.5623351446188083\nrows=8\n! classifying \"y\"; classes 2, features 1, rows 32\n",
    );
}

#[test]
fn a_row_that_cannot_be_used_gets_its_line_and_a_way_past() {
    let text = "x,my y\n1,a\n2,\n1e39,b\n";
    learn(text, "my y").fails("1.csv: line 3, column 2 (\"my y\"): the target \"my y\" is missing; --where '\"my y\" is not null'");
    let filtered =
        |filter: &str| learn(text, "my y").training(|query| query.filter = Some(filter.into()));
    filtered("\"my y\" is not null").fails("1.csv: line 4, column 1 (\"x\"): the feature \"x\" is infinite as a float32; --where 'x is null or abs(x) < 3e38'");
    filtered("x > 1e40").fails("the input: there are no rows to train on");
    learn(text, "my y")
        .with(|case| case.options.skip_bad = true)
        .gives("! left out 2 bad rows\n! classifying \"my y\"; classes 1, features 1, rows 1\n");
    learn(text, "z").fails("1.csv: line 1: there is no column \"z\"");
    learn("y\n1\n", "y").fails("the table has no column besides the target");
}

#[test]
fn data_too_large_for_the_gpu_trains_on_the_cpu() {
    let case = learn(format!("x,y\n{}", "1,a\n2,b\n".repeat(500)), "y");
    for device in emulator::devices() {
        let setup = harness::Setup { gpu_memory: Some(20_000), ..harness::Setup::on(Some(device)) };
        assert!(case.run(&setup).unwrap().0.ends_with("so the CPU grew the trees\n"));
    }
}

#[test]
fn under_auto_the_cpu_grows_the_trees_of_a_lost_gpu() {
    let case = learn(format!("x,y\n{}", "1,a\n2,b\n".repeat(50)), "y");
    let lost = gpu::Device::new(std::sync::Arc::new(emulator::Emulator::new(1).lost_after(1)));
    let mut setup = harness::Setup::on(Some(lost));
    assert!(case.run(&setup).is_err());
    setup.auto = true;
    assert!(!case.run(&setup).unwrap().0.contains("GPU"), "so little work wakes no GPU");
    setup.tuning.wake_at_once = true;
    // On a busy machine the CPU may be done before the GPU is ready, and then nobody finds it lost.
    let mut outputs = (0..1000).map(|_| case.run(&setup).unwrap().0);
    let told = outputs.find(|output| output.contains("GPU")).unwrap();
    assert!(told.ends_with("; the CPU grew the trees\n"), "{told}");
}

#[test]
fn every_fault_of_the_gpu_is_survived() {
    let case = learn(format!("x,y\n{}", "1,a\n2,b\n3,a\n".repeat(15)), "y");
    let case = case.training(|training| training.trees = 0..1);
    case.predict("x\n1\n2\n", |query| query.leaves = true).survives_faults();
}

#[test]
fn a_column_that_gives_the_answer_away_gets_a_notice() {
    let text =
        format!("id,y\n{}", String::from_iter((0..60).map(|row| format!("{row},{}\n", row / 30))));
    let told = learn(&text, "y").everywhere().unwrap();
    assert!(
        told.contains("! the feature \"id\" only numbers the rows; -x 'id' leaves it out"),
        "{told}"
    );
    let leaking = learn(&text, "y").training(|query| query.select = Some("y".into()));
    assert!(leaking.everywhere().unwrap().contains("! the target is among the features"));
    learn(&text, "2")
        .fails("TARGET is the constant 2, and uses no column: column 2 is named \"y\"");
}
