//! Public files, against their published answers and an independent reader.

use std::fs;

use crate::common::{convert, explode};
use serde_json::Value;

#[test]
fn csv_spectrum_matches_its_json() {
    let Some(folder) = emulator::test_data("csv-spectrum") else { return };
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let samples = Vec::from_iter(paths.filter(|path| path.extension() == Some("csv".as_ref())));
    assert_eq!(samples.len(), 11);
    for path in samples {
        let lines = convert(fs::read(&path).unwrap())
            .json()
            .with(|case| case.options.all_text = true)
            .everywhere()
            .unwrap();
        let found = Value::from_iter(lines.lines().map(|line| line.parse::<Value>().unwrap()));
        assert_eq!(
            found,
            fs::read_to_string(path.with_extension("json")).unwrap().parse::<Value>().unwrap(),
            "{path:?}"
        );
    }
}

fn cells(text: &[u8], decode: fn(&[u8]) -> String) -> Vec<Vec<String>> {
    let mut reader = csv::Reader::from_reader(text);
    // Delimiters at the end of the header add no columns.
    let names = reader.byte_headers().unwrap();
    let named = Vec::from_iter(names).iter().rposition(|name| !name.is_empty()).unwrap() + 1;
    let row = |record: csv::ByteRecord| {
        assert!(record.iter().skip(named).all(<[u8]>::is_empty));
        record.iter().take(named).map(decode).collect()
    };
    reader.byte_records().map(Result::unwrap).map(row).collect()
}

#[test]
fn real_files_have_the_cells_that_the_csv_crate_finds() {
    let Some(folder) = emulator::test_data("csv-real") else { return };
    let as_utf8: fn(&[u8]) -> String = |cell| String::from_utf8(cell.into()).unwrap();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let text = fs::read(&path).unwrap();
        let mut case = convert(&text)
            .with(|case| (case.options.all_text, case.options.keep_blank) = (true, true));
        let mut decode = as_utf8;
        if str::from_utf8(&text).is_err() {
            assert!(case.everywhere().unwrap_err().contains("--encoding"));
            case.options.encoding = Some("windows-1252".into());
            decode = |cell: &[u8]| cell.iter().copied().map(char::from).collect();
        }
        assert!(
            cells(case.everywhere().unwrap().as_bytes(), as_utf8) == cells(&text, decode),
            "{path:?}"
        );
    }
}

#[test]
fn the_taxi_trips_give_their_points_in_both_spellings() {
    let Some(path) = emulator::test_data("porto/trips.csv") else { return };
    let text = fs::read(path).unwrap();
    let mut expected = String::new();
    let mut quoted =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    for record in csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(&text[..])
        .records()
        .map(Result::unwrap)
    {
        let packed = record[8].replace(' ', "");
        for (lon, lat) in
            packed.trim_matches(['[', ']']).split("],[").filter_map(|point| point.split_once(','))
        {
            expected += &format!("{}[{lat}, {lon}]\n", &record[0]);
        }
        quoted.write_record(record.iter().take(8).chain([&*packed])).unwrap();
    }
    assert!(
        expected.starts_with("T1[41.148522, -8.585676]\n") && expected.lines().count() == 14_438
    );
    for text in [text, quoted.into_inner().unwrap()] {
        explode(text, "POLYLINE")
            .spread("lon,lat")
            .template("{TRIP_ID}[{lat}, {lon}]")
            .runs_on_the_gpu()
            .gives(&expected);
    }
}
