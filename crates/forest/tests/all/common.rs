use column::{Kind, Vectors};

use warpmill_forest::{Data, Feature, Forest, Matrix, Model, Nature, Parameters, Targets, Workers};

/// Rows to learn from. With no classes it is a regression, and otherwise a target is a class.
#[derive(Clone)]
pub struct Sample {
    pub values: Vec<f32>,
    pub features: usize,
    pub targets: Vec<f64>,
    pub classes: usize,
    pub weights: Option<Vec<f64>>,
}

impl Sample {
    pub fn new(values: &[f32], targets: &[f64], classes: usize) -> Self {
        Self {
            values: values.into(),
            features: values.len() / targets.len(),
            targets: targets.into(),
            classes,
            weights: None,
        }
    }

    /// Features of several sorts, of which the first two decide the target but for some noise.
    pub fn random(seed: u64, rows: usize, features: usize, classes: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut values = Vec::new();
        let mut targets = Vec::new();
        for _ in 0..rows {
            let row = Vec::from_iter((0..features).map(|feature| match feature % 6 {
                2 => f32::from(random.u8(..3)) - 1.0,
                3 => 7.0,
                4 if random.u8(..4) == 0 => f32::NAN,
                5 => -0.0 * random.f32() + if random.bool() { f32::NAN } else { 0.0 },
                _ => random.f32(),
            }));
            let signal = f64::from(row[0] + row[1]) / 2.0 + random.f64() / 10.0;
            targets.push(if classes == 0 {
                1e3 * signal - 7.0
            } else {
                (signal * classes as f64).floor() % classes as f64
            });
            values.extend(row);
        }
        Self::new(&values, &targets, classes)
    }

    pub fn matrix(&self) -> Matrix<'_> {
        Matrix { values: &self.values, features: self.features }
    }

    fn labels(&self) -> Vec<String> {
        (0..self.classes).map(|class| class.to_string()).collect()
    }

    pub fn data(&self) -> column::Result<Data> {
        let classes = Vec::from_iter(self.targets.iter().map(|&class| class as u32));
        let labels = self.labels();
        let targets = if self.classes == 0 {
            Targets::Values(&self.targets)
        } else {
            Targets::Classes(&classes, &labels)
        };
        Data::new(self.matrix(), targets, self.weights.as_deref(), None)
    }

    pub fn model(&self, forest: Forest) -> Model {
        let column =
            |name: String, kind| Feature { name, expression: None, nature: Nature::Typed(kind) };
        let features = (0..self.features).map(|at| column(format!("x{at}"), Kind::Float)).collect();
        Model {
            target: column("y".into(), Kind::Integer),
            classes: self.labels(),
            further: Vec::new(),
            features,
            forest,
            notes: Vec::new(),
        }
    }

    /// The forest that every device grows. They must also agree on what it says of these rows.
    #[track_caller]
    pub fn grow(&self, parameters: &Parameters, trees: u64) -> Forest {
        let data = self.data().unwrap();
        let devices = emulator::devices();
        let on_cpu = Vectors::available().map(|vectors| Workers { vectors, ..Workers::new(None) });
        let mut first = None;
        for workers in on_cpu.chain(devices.iter().map(|device| Workers::new(Some(device)))) {
            let forest = Forest::grow(&data, parameters, 0..trees, workers).unwrap();
            let said = (
                forest.predict(self.matrix(), workers).unwrap(),
                forest.leaves(self.matrix(), workers).unwrap(),
            );
            let found = (bytes(&self.model(forest.clone())), said);
            let (_, expected) = first.get_or_insert((forest, found.clone()));
            assert!(
                found == *expected,
                "{:?} differs with {parameters:?}",
                workers.gpu.map(|device| device.info())
            );
        }
        first.unwrap().0
    }

    pub fn predict(&self, forest: &Forest) -> Vec<f64> {
        forest.predict(self.matrix(), Workers::new(None)).unwrap()
    }

    fn pick(&self, prediction: &[f64]) -> f64 {
        if self.classes == 0 { prediction[0] } else { Forest::likeliest(prediction) as f64 }
    }

    /// Each row's predicted value or class.
    pub fn fitted(&self, forest: &Forest) -> Vec<f64> {
        self.predict(forest).chunks(self.classes.max(1)).map(|row| self.pick(row)).collect()
    }

    /// The target and that for each row that some tree has not seen, and any notice.
    pub fn out_of_bag(&self, forest: &Forest) -> column::Result<(Vec<Outcome>, Option<String>)> {
        let mut outcomes = Vec::new();
        let add = |row: usize, found: &[f64]| outcomes.push((self.targets[row], self.pick(found)));
        let notice = forest.out_of_bag(&self.data()?, add)?;
        Ok((outcomes, notice))
    }
}

type Outcome = (f64, f64);

pub fn bytes(model: &Model) -> Vec<u8> {
    let mut bytes = Vec::new();
    model.write(&mut bytes).unwrap();
    bytes
}
