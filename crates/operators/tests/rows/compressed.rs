//! bzip2 input, which the GPU decodes and scans in place once the first rows have been read.

use exec::Memory;
use formats::output::Format;
use warpmill_operators::Top;

use crate::common::{Case, Setup, compressed, convert, explode};

/// Long cells take the reader past the rows that it samples, at little cost to the emulator.
fn table(rows: usize, ending: &str) -> String {
    let first = format!("0,[],{}\n", "-".repeat(3000)).repeat(100);
    let row = |number: usize| {
        let end = ["\n", "\r\n", "\r"][number % 3];
        let note = " ".repeat(if number == 200 { 30_000 } else { number * 7 % 150 });
        format!("{},\"[{number},1]\",\"{note}{end}\"{end}", number * 37 % 601)
    };
    format!("x,list,note\n{first}{}{ending}", String::from_iter((0..rows).map(row)))
}

fn cases(file: &[u8]) -> [Case; 3] {
    let top = Top { column: "x".into(), rows: 3, smallest: false, by: None };
    [convert(file), explode(file, "list"), convert(file).with(|case| case.query.top = Some(top))]
}

#[test]
fn rows_and_errors_are_those_of_the_plain_text() {
    let ragged = format!("1,ragged\n{}", "2,[3],more\n".repeat(3000));
    for plain in ["700,[2],no line end", &ragged].map(|ending| table(600, ending)) {
        for (plain, case) in cases(plain.as_bytes()).into_iter().zip(cases(&compressed(&plain))) {
            let expected = plain.run(&Setup::on(None)).map(|(text, _)| text);
            for (device, threads) in emulator::devices().into_iter().zip([3, 1].iter().cycle()) {
                let mut setup = Setup { threads: *threads, ..Setup::on(Some(device)) };
                setup.tuning.gpu_chunk_bytes = 10_001;
                // Chunks this small are less than what is held back for a footer.
                let outcome = case.clone().with(|case| case.options.footer = Some(0)).run(&setup);
                if let Ok((_, report)) = &outcome {
                    assert!(report.resident_bytes > 10_000, "{report:?}");
                }
                assert!(outcome.map(|(text, _)| text) == expected, "{:?}", case.query);
            }
        }
    }
}

#[test]
fn with_one_thread_the_gpu_decodes_the_blocks_that_follow_the_first_rows() {
    let plain = table(50, "");
    for device in emulator::devices() {
        let setup = Setup { threads: 1, ..Setup::on(Some(device)) };
        let (_, report) = convert(compressed(&plain)).run(&setup).unwrap();
        assert!(report.gpu_blocks > 0 && report.resident_bytes > 0, "{report:?}");
    }
}

#[test]
fn text_that_is_lost_with_the_gpu_is_decoded_again() {
    convert(compressed(&table(50, ""))).survives_faults();
}

#[test]
fn text_that_a_survey_has_decoded_is_not_decoded_again() {
    // The last row changes a type, and each file is longer than what its head reads.
    let plain = table(5000, "0.5,[],last\n");
    let typed = |file: &[u8]| {
        convert(file).to(Format::JsonLines).with(|case| case.files = vec![file.into(); 2])
    };
    let (expected, _) = typed(plain.as_bytes()).run(&Setup::on(None)).unwrap();
    let case = typed(&compressed(&plain));
    for device in emulator::devices().into_iter().take(1) {
        // Only a decoder would give the GPU blocks to decode.
        let mut setup = Setup { threads: 1, ..Setup::on(Some(device)) };
        let (text, report) = case.run(&setup).unwrap();
        assert!(text == expected && report.gpu_blocks == 0, "{report:?}");

        // A small budget sends the text to the folder, unless that lies in memory too.
        setup.memory = 3000;
        if Memory::new(Some(0), None).can_spare(1 << 26) {
            let (text, report) = case.run(&setup).unwrap();
            assert!(text == expected && report.gpu_blocks == 0, "{report:?}");
        }

        setup.temp_dir = Some("/a folder that is not there");
        let (text, report) = case.run(&setup).unwrap();
        assert!(text == expected && report.gpu_blocks > 0, "{report:?}");
    }
}
