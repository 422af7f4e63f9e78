//! `key=value` folders.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use arrow_array::{ArrayRef, Int32Array, StringArray};
use warpmill_formats::output::{Destination, Partitioning, Style};

use crate::common::*;

/// The files under a folder, by their paths from `root`.
fn collect(root: &Path, folder: &Path, files: &mut BTreeMap<String, Vec<u8>>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            collect(root, &path, files);
        } else {
            let name = path.strip_prefix(root).unwrap().display().to_string();
            files.insert(name, fs::read(&path).unwrap());
        }
    }
}

/// Partitions the columns `k` and `v` by the first.
fn partitioned(pieces: &[Vec<ArrayRef>], threads: usize) -> BTreeMap<String, Vec<u8>> {
    let root = tempfile::tempdir().unwrap();
    let partitioning = Some(Partitioning { root: root.path().into(), columns: "k".into() });
    let style = Style { partitioning, ..Style::new(PARQUET) };
    let fields = [field_of("k", &pieces[0][0]), field_of("v", &pieces[0][1])];
    send(Destination::Bytes(&mut io::sink(), &style), &fields, pieces, threads).unwrap();
    let mut files = BTreeMap::new();
    collect(root.path(), root.path(), &mut files);
    files
}

#[test]
fn each_value_has_a_folder_of_its_own() {
    let keys = [Some("../a=1%"), None, Some(""), Some("__HIVE_DEFAULT_PARTITION__"), None];
    let keys = Arc::new(StringArray::from(keys.to_vec()));
    let files = partitioned(&[vec![keys, Arc::new(Int32Array::from_iter_values(0..5))]], 2);
    let mut found = Vec::new();
    for (name, file) in files {
        let table = read(&PARQUET, file);
        assert_eq!(table.schema.fields().len(), 1);
        found.push(format!("{name} {}", table.shown(0).join(" ")));
    }
    let expected = [
        "k=%5F_HIVE_DEFAULT_PARTITION__/part-00000.parquet 3",
        "k=..%2Fa%3D1%25/part-00000.parquet 0",
        "k=/part-00000.parquet 2",
        "k=__HIVE_DEFAULT_PARTITION__/part-00000.parquet 1 4",
    ];
    assert_eq!(found, expected);
}

#[test]
fn rows_past_the_budget_keep_their_order_whatever_the_cuts_and_threads() {
    const ROWS: usize = 30_000;
    let keys: ArrayRef =
        Arc::new(Int32Array::from_iter_values((0..ROWS as i32).map(|row| row % 20)));
    let text = |row: usize| format!("{row:10000}");
    let values: ArrayRef = Arc::new(StringArray::from_iter_values((0..ROWS).map(text)));
    let cut = |length: usize| {
        let piece = |start| vec![keys.slice(start, length), values.slice(start, length)];
        Vec::from_iter((0..ROWS).step_by(length).map(piece))
    };
    let files = partitioned(&cut(ROWS), 1);
    assert!(files == partitioned(&cut(750), 3));
    assert_eq!(files.len(), 20);
    let table = read(&PARQUET, files["k=7/part-00000.parquet"].clone());
    assert!(table.shown(0) == Vec::from_iter((7..ROWS).step_by(20).map(text)));
}
