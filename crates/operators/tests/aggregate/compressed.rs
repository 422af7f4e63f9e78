//! bzip2 input, which the GPU decodes and scans in place once the first rows have been read.

use crate::common::{Setup, ask, compressed};

/// Long cells take the reader past the rows that it samples, at little cost to the emulator.
fn table(rest: &str) -> String {
    format!("k,x,note\n{}{rest}", format!("a,1,{}\n", "-".repeat(3000)).repeat(100))
}

/// Checks that these bytes give what `plain` gives, or this error.
fn check(file: &[u8], plain: &str, error: Option<&str>) {
    let case = |bytes: &[u8]| {
        let mut case = ask(bytes, "k", "count(*), sum(x)");
        case.options.max_record = 60_000;
        // Batches this small are less than what is held back for a footer.
        case.options.footer = Some(0);
        case
    };
    let expected = case(plain.as_bytes()).run(&Setup::on(None)).map(|(text, _)| text);
    for device in emulator::devices() {
        // With one thread, the GPU has every block that comes after the sample.
        for threads in [1, 3].into_iter().take(if emulator::is_sanitized() { 1 } else { 2 }) {
            let mut setup = Setup { threads, ..Setup::on(Some(device.clone())) };
            setup.tuning.batch_bytes = 20_000 + threads;
            let outcome = case(file).run(&setup);
            if let Ok((_, report)) = &outcome {
                assert!(report.resident_bytes > 10_000 && (report.gpu_blocks > 0 || threads > 1));
            }
            match error {
                Some(words) => assert!(outcome.unwrap_err().contains(words)),
                None => assert_eq!(outcome.map(|(text, _)| text), expected),
            }
        }
    }
}

#[test]
fn records_and_lines_are_those_of_the_plain_text() {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |number: usize| {
        let length = if number == 200 { 30_000 } else { random.usize(..150) };
        let end = ["\n", "\r\n", "\r"][number % 3];
        format!("{},{number},\"{}{end}\"{end}", number % 5, " ".repeat(length))
    };
    let rows = String::from_iter((0..600).map(row));
    let too_long = format!("b,1,{}\n", "x".repeat(61_000));
    for ending in ["b,2,no line end", "b,ragged\nb,2,\n", "b,2,\"open", &too_long] {
        let plain = table(&(rows.clone() + ending));
        check(&compressed(&plain), &plain, None);
    }
}

#[test]
fn damage_and_trailing_bytes_are_errors() {
    let plain = table("");
    let file = compressed(&plain);
    check(&file[..file.len() - 20], &plain, Some("cut short"));
    check(&[&file[..], b"more"].concat(), &plain, Some("other bytes follow"));
}
