//! Public test files, on every device.

use formats::output::Format;

use crate::common::ask;

#[test]
fn the_challenges_samples_match_byte_for_byte() {
    let Some(folder) = emulator::test_data("1brc") else { return };
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let samples =
        Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|kind| kind == "txt")));
    assert_eq!(samples.len(), 12);
    for path in samples {
        ask(std::fs::read(&path).unwrap(), "c1", "min(c2), mean(c2), max(c2)")
            .with(|case| {
                case.options.header = Some(false);
                case.options.delimiter = Some(b';');
                case.style.format = Format::Challenge;
                case.query.keys_by_bytes = true;
            })
            .gives(&std::fs::read_to_string(path.with_extension("out")).unwrap());
    }
}

#[test]
fn real_files_have_the_rows_that_the_csv_crate_finds() {
    for (file, key) in [
        ("csv-real/bom_crlf_cabinet-turnover.csv", "president"),
        ("csv-real/cr_only_bachelorette.csv", "SHOW"),
        ("csv-real/crlf_embedded_newlines_2024_polls.csv", "sponsor_names"),
        ("porto/trips.csv", "POLYLINE"),
    ] {
        let Some(path) = emulator::test_data(file) else { return };
        let mut reader = csv::Reader::from_path(&path).unwrap();
        let column = reader.headers().unwrap().iter().position(|name| name == key).unwrap();
        let rows = reader.records().map(Result::unwrap).filter(|row| !row.as_slice().is_empty());
        let mut expected = Vec::from_iter(rows.map(|row| row[column].to_owned()));
        expected.sort_by_key(|key| (key.is_empty(), key.clone()));

        let answer = ask(std::fs::read(path).unwrap(), key, "count(*)").everywhere().unwrap();
        let mut reader =
            csv::Reader::from_reader(answer.split("! left out").next().unwrap().as_bytes());
        let rows = reader.records().map(Result::unwrap);
        assert!(
            rows.flat_map(|row| vec![row[0].to_owned(); row[1].parse().unwrap()]).eq(expected),
            "{file}"
        );
    }
}
