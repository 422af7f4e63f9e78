//! A model as ONNX. The messages here are the fields of `onnx.proto` that it needs.
//!
//! Classes too are a `TreeEnsembleRegressor`, with a target for each, because runtimes give the
//! classifier special rules for two classes.

use column::{Error, Result};
use prost::Message;

use crate::choices::value_of;
use crate::layout::MISSING_LEFT;
use crate::{Model, Nature};

/// A node takes up to about this many bytes, and a protocol buffer holds under 2 GiB.
const NODE_BYTES: usize = 48;
const ML: &str = "ai.onnx.ml";
const FLOAT: i32 = 1;
const STRING: i32 = 8;

macro_rules! messages {
    ($($name:ident { $($field:ident: $type:ty = ($($form:tt)*),)* })*) => {$(
        #[derive(Clone, PartialEq, Message)]
        struct $name {
            $(#[prost($($form)*)] $field: $type,)*
        }
    )*};
}

messages! {
    File {
        ir_version: i64 = (int64, tag = "1"),
        producer: String = (string, tag = "2"),
        graph: Option<Graph> = (message, optional, tag = "7"),
        operator_sets: Vec<OperatorSet> = (message, repeated, tag = "8"),
        metadata: Vec<Entry> = (message, repeated, tag = "14"),
    }
    OperatorSet {
        domain: String = (string, tag = "1"),
        version: i64 = (int64, tag = "2"),
    }
    Entry {
        key: String = (string, tag = "1"),
        value: String = (string, tag = "2"),
    }
    Graph {
        nodes: Vec<Node> = (message, repeated, tag = "1"),
        name: String = (string, tag = "2"),
        constants: Vec<Tensor> = (message, repeated, tag = "5"),
        inputs: Vec<Port> = (message, repeated, tag = "11"),
        outputs: Vec<Port> = (message, repeated, tag = "12"),
    }
    Node {
        inputs: Vec<String> = (string, repeated, tag = "1"),
        outputs: Vec<String> = (string, repeated, tag = "2"),
        operator: String = (string, tag = "4"),
        attributes: Vec<Attribute> = (message, repeated, tag = "5"),
        domain: String = (string, tag = "7"),
    }
    Attribute {
        name: String = (string, tag = "1"),
        integer: Option<i64> = (int64, optional, tag = "3"),
        floats: Vec<f32> = (float, repeated, tag = "7"),
        integers: Vec<i64> = (int64, repeated, tag = "8"),
        strings: Vec<String> = (string, repeated, tag = "9"),
        kind: i32 = (int32, tag = "20"),
    }
    Tensor {
        shape: Vec<i64> = (int64, repeated, tag = "1"),
        element: i32 = (int32, tag = "2"),
        floats: Vec<f32> = (float, repeated, tag = "4"),
        strings: Vec<String> = (string, repeated, tag = "6"),
        name: String = (string, tag = "8"),
    }
    Port {
        name: String = (string, tag = "1"),
        kind: Option<PortType> = (message, optional, tag = "2"),
    }
    PortType {
        tensor: Option<TensorType> = (message, optional, tag = "1"),
    }
    TensorType {
        element: i32 = (int32, tag = "1"),
        shape: Option<Shape> = (message, optional, tag = "2"),
    }
    Shape {
        dimensions: Vec<Dimension> = (message, repeated, tag = "1"),
    }
    Dimension {
        size: Option<i64> = (int64, optional, tag = "1"),
        name: Option<String> = (string, optional, tag = "2"),
    }
}

/// An input or output with a row for each of the caller's, of so many columns if it has any.
fn port(name: &str, element: i32, columns: Option<usize>) -> Port {
    let rows = Dimension { size: None, name: Some("rows".into()) };
    let columns = columns.map(|size| Dimension { size: Some(size as i64), name: None });
    let shape = Some(Shape { dimensions: [rows].into_iter().chain(columns).collect() });
    Port { name: name.into(), kind: Some(PortType { tensor: Some(TensorType { element, shape }) }) }
}

fn node(operator: &str, inputs: &[&str], output: &str, attributes: Vec<Attribute>) -> Node {
    let inputs = inputs.iter().map(|&name| name.into()).collect();
    Node {
        inputs,
        outputs: vec![output.into()],
        operator: operator.into(),
        attributes,
        domain: String::new(),
    }
}

fn attribute(name: &str, kind: i32) -> Attribute {
    Attribute { name: name.into(), kind, ..Attribute::default() }
}

fn integer(name: &str, value: usize) -> Attribute {
    Attribute { integer: Some(value as i64), ..attribute(name, 2) }
}

impl Model {
    /// The node that sums the trees' leaves.
    fn ensemble(&self) -> Node {
        let mut nodes = [
            "treeids",
            "nodeids",
            "featureids",
            "truenodeids",
            "falsenodeids",
            "missing_value_tracks_true",
        ]
        .map(|name| attribute(&format!("nodes_{name}"), 7));
        let mut targets =
            ["treeids", "nodeids", "ids"].map(|name| attribute(&format!("target_{name}"), 7));
        let mut cuts = attribute("nodes_values", 6);
        let mut weights = attribute("target_weights", 6);
        let mut modes = attribute("nodes_modes", 8);
        let push = |lists: &mut [Attribute], values: &[u32]| {
            lists
                .iter_mut()
                .zip(values)
                .for_each(|(list, &value)| list.integers.push(value.into()));
        };
        for (place, tree) in (0..).zip(self.forest.trees()) {
            tree.visit(|subtree, _| {
                let own = subtree.node();
                if subtree.size > 0 {
                    let split = &tree.splits[subtree.first as usize];
                    let right = own + 2 * split.left + 2;
                    let missing_left = split.feature / MISSING_LEFT;
                    push(
                        &mut nodes,
                        &[place, own, split.column() as u32, own + 1, right, missing_left],
                    );
                    let feature = &self.features[split.column()];
                    cuts.floats.push(feature.threshold(value_of(split.cut)) as f32);
                    return modes.strings.push("BRANCH_LEQ".into());
                }
                push(&mut nodes, &[place, own, 0, 0, 0, 0]);
                cuts.floats.push(0.0);
                modes.strings.push("LEAF".into());
                let mut add = |target, weight: f64| {
                    push(&mut targets, &[place, own, target]);
                    weights.floats.push(weight as f32);
                };
                match tree.means.get(subtree.leaf as usize) {
                    Some(&mean) => add(0, mean),
                    None => tree.each_share(subtree.leaf, add),
                }
            });
        }
        let rest = [cuts, weights, modes, integer("n_targets", self.classes.len().max(1))];
        let attributes = nodes.into_iter().chain(targets).chain(rest).collect();
        Node {
            domain: ML.into(),
            ..node("TreeEnsembleRegressor", &["features"], "totals", attributes)
        }
    }

    /// The bytes of an ONNX file.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        self.check_one_output("the export to ONNX")?;
        let trees = self.forest.trees();
        let count: usize = trees.iter().map(|tree| 2 * tree.leaves() + tree.shares.len() / 3).sum();
        if count * NODE_BYTES > i32::MAX as usize {
            let cause = "an ONNX file holds under 2 GiB, and this model would not fit; train with fewer --trees or a larger --min-leaf";
            return Err(Error::data("the model", None, cause.into()));
        }
        if trees
            .iter()
            .flat_map(|tree| &tree.means)
            .any(|mean| (mean.abs() * trees.len() as f64) > f32::MAX.into())
        {
            return Err(Error::data(
                "the model",
                None,
                "its values are too large for ONNX's float32".into(),
            ));
        }
        let mut graph = Graph {
            name: "forest".into(),
            nodes: vec![self.ensemble()],
            constants: vec![Tensor {
                element: FLOAT,
                floats: vec![trees.len() as f32],
                name: "trees".into(),
                ..Tensor::default()
            }],
            inputs: vec![port("features", FLOAT, Some(self.features.len()))],
            outputs: vec![port("prediction", FLOAT, Some(1))],
        };
        let classes = self.classes.len();
        let means = if classes == 0 { "prediction" } else { "probabilities" };
        graph.nodes.push(node("Div", &["totals", "trees"], means, Vec::new()));
        if classes > 0 {
            graph.nodes.push(node(
                "ArgMax",
                &["totals"],
                "class",
                vec![integer("axis", 1), integer("keepdims", 0)],
            ));
            graph.nodes.push(node("Gather", &["labels", "class"], "prediction", Vec::new()));
            let shape = vec![classes as i64];
            let strings = self.classes.clone();
            graph.constants.push(Tensor {
                shape,
                element: STRING,
                strings,
                name: "labels".into(),
                ..Tensor::default()
            });
            graph.outputs =
                vec![port("prediction", STRING, None), port(means, FLOAT, Some(classes))];
        }
        let features = self.features.iter().map(|feature| {
            let categories = if let Nature::Categories(texts) = &feature.nature { Some(texts) } else { None };
            serde_json::json!({"name": feature.name, "expression": feature.expression, "type": feature.kind().name(), "categories": categories})
        });
        let file = File {
            ir_version: 8,
            producer: "warpmill".into(),
            graph: Some(graph),
            operator_sets: [("", 17), (ML, 3)]
                .map(|(domain, version)| OperatorSet { domain: domain.into(), version })
                .into(),
            metadata: vec![Entry {
                key: "features".into(),
                value: serde_json::Value::from_iter(features).to_string(),
            }],
        };
        Ok(file.encode_to_vec())
    }
}
